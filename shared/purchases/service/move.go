package service

import (
	"context"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/move"
)

// A wallet is seldom blocked by more than one other move.
const maxBlockers = 10

// Transfer moves all of a.From's wallet into a.UID's.
func (s *Service) Transfer(ctx context.Context, a *Attempt, key string) (none move.Result, err error) {
	source, err := s.Users.Find(ctx, a.From)
	if err != nil {
		return none, err
	}
	transfer, err := move.NewTransfer(a.Action, key, source.Exists)
	if err != nil {
		return none, err
	}
	start := func() (move.Result, error) {
		listedAt, err := s.listMovingAccess(ctx, a)
		if err != nil {
			return none, err
		}
		uid, confirmed := a.From, a.expected != "" && !a.DryRun
		return Perform(ctx, s, a, uid, func(t wallet.Tx) (move.Result, bool, error) {
			before := *t.Wallet(uid)
			result, err := transfer.Start(s.open(t))
			if starts := before.MovingTo == "" && t.Wallet(uid).MovingTo != ""; starts && confirmed && before.Version != listedAt {
				t.Fail(operator.ErrOutcomeChanged())
			}
			return result, result.Replayed, err
		})
	}
	if a.DryRun {
		return start()
	}
	return s.move(ctx, a.From, start)
}

// listMovingAccess adds a transfer's entitlements to its effect, if anyone will look at that.
// They follow in later commits, so the first one doesn't show them. The list is right for as
// long as the source's wallet keeps the version that is returned.
func (s *Service) listMovingAccess(ctx context.Context, a *Attempt) (version int64, err error) {
	if !a.DryRun && a.expected == "" {
		return 0, nil
	}
	if from := a.From; !a.DryRun {
		version, err = boot.Read(ctx, s.Env, func(t wallet.Tx) (int64, error) { return t.Wallet(from).Version, nil })
		if err != nil {
			return 0, err
		}
	}
	q := wallet.AllEntitlements(a.From)
	q.Limit, a.later = 2000, nil
	return version, db.Each(ctx, s.DB, q, func(id string, e wallet.Entitlement) {
		if e.Live(s.Now()) {
			a.later = append(a.later, api.AccessChange{UID: a.From, ID: id, Change: "lost"}, api.AccessChange{UID: a.UID, ID: id, Change: "gained", Until: e.ExpiresAt})
		}
	})
}

// Erase moves a wallet's entries under an id that names nobody, and deletes the rest.
func (s *Service) Erase(ctx context.Context, uid string) error {
	randomID := s.NewID()
	_, err := s.move(ctx, uid, func() (move.Result, error) {
		return boot.Decide(ctx, s.Env, uid, func(t wallet.Tx) (move.Result, error) { return move.StartErase(s.open(t), uid, randomID) })
	})
	return err
}

// move completes the moves in the way, starts uid's, and completes that.
func (s *Service) move(ctx context.Context, uid string, start func() (move.Result, error)) (move.Result, error) {
	result, err := start()
	for i := 0; result.Blocker != "" && i < maxBlockers; i++ {
		if err := s.CompleteMove(ctx, result.Blocker); err != nil {
			return result, err
		}
		result, err = start()
	}
	if err != nil {
		return result, err
	}
	return result, s.CompleteMove(ctx, uid)
}

// CompleteMove finishes the move that uid's wallet is in, if any. Every step is a
// commit that may be repeated, so whoever finds a move unfinished completes it.
func (s *Service) CompleteMove(ctx context.Context, uid string) error {
	w, err := Decide(ctx, s, uid, func(t credit.Tx) wallet.Wallet { return *t.Wallet(uid) })
	if err != nil || w.MovingTo == "" {
		return err
	}
	for _, query := range move.Remaining(uid, w) {
		for page, err := range db.Pages(ctx, s.DB, query) {
			if err != nil {
				return err
			}
			for _, paths := range move.Steps(page) {
				// The receiver's lane, since that is the wallet still in use.
				inProgress, err := Decide(ctx, s, w.MovingTo, func(t credit.Tx) bool { return move.Carry(t, uid, w.Move, paths) })
				if err != nil || !inProgress {
					return err
				}
			}
		}
	}
	return Apply(ctx, s, w.MovingTo, func(t credit.Tx) { move.End(t, uid, w.Move) })
}
