package reconcile

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/service"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

// readFeed replays what a store says its notifications were, from the saved
// cursor. The cursor passes a page only once all of it is durably dealt with.
func (s *step) readFeed(ctx context.Context, name purchase.Store, client store.FeedReader, feed purchase.Feed) error {
	cursor, err := boot.Decide(ctx, s.env, feed.App, func(t wallet.Tx) (feedCursor, error) { return nextWindow(t, name, feed), nil })
	if err != nil {
		return err
	}
	save := func() (bool, error) {
		next := cursor
		cursor.Revision++
		return boot.Decide(ctx, s.env, feed.App, func(t wallet.Tx) (bool, error) { return saveCursor(t, name, feed, next), nil })
	}

	// After a notice fails the later ones are still read, but the next pass
	// starts this window again, and takes it up to its own time.
	var stuck error
	token := cursor.Page
	for page := range cmp.Or(feed.MaxPages, math.MaxInt) {
		var notices []purchase.Notice
		var next string
		err := s.service.Call(ctx, service.Call{API: purchase.API(name, feed.Environment), Kind: service.FeedCall}, func() (err error) {
			notices, next, err = client.ReadFeed(ctx, feed, cursor.From, cursor.To, token)
			return err
		})
		if err != nil {
			if page == 0 && token != "" && fault.From(err).RetryAfter == 0 {
				cursor.Page = "" // saved by an earlier pass, so it may have expired
				_, err = save()
			}
			return cmp.Or(stuck, err)
		}
		done, failure := s.replay(ctx, notices, cursor.Seen)
		cursor, token = cursor.afterNotices(done), next
		if stuck = cmp.Or(stuck, failure); stuck == nil {
			cursor = cursor.afterPage(next)
		} else if !errors.Is(stuck, errOutOfTime) { // a pass that only ran out of time keeps its page
			cursor.Page = ""
		}
		if saved, err := save(); err != nil || !saved || next == "" || s.outOfTime(ctx) {
			return cmp.Or(stuck, err)
		}
	}
	return stuck
}

// replay returns the ids of the notices that it dealt with, and the first failure.
func (s *step) replay(ctx context.Context, notices []purchase.Notice, seen []string) (done []string, failure error) {
	for _, n := range notices {
		if n.ID != "" && slices.Contains(seen, n.ID) {
			continue
		}
		if s.outOfTime(ctx) {
			s.stop(outOfTime)
			return done, cmp.Or(failure, errOutOfTime)
		}
		err := s.do(ctx, n.ID, func(ctx context.Context) error { return s.service.Notify(ctx, n) })
		if err == nil {
			done = append(done, n.ID)
		}
		failure = cmp.Or(failure, err)
	}
	return done, failure
}
