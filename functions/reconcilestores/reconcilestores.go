// Package reconcilestores is the reconcileStores function. It does whatever is
// due, so that the ledger follows the stores when the app is shut and
// notifications are lost. It reads nothing that is settled.
//
// Every step is a decision that may be repeated, so two passes can overlap.
package reconcilestores

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/boot"
	"github.com/coinledger/coinledger/shared/boot/stores"
	"github.com/coinledger/coinledger/shared/db"
	"github.com/coinledger/coinledger/shared/doc"
	"github.com/coinledger/coinledger/shared/fault"
	"github.com/coinledger/coinledger/shared/ledger"
	"github.com/coinledger/coinledger/shared/logs"
	"github.com/coinledger/coinledger/shared/move"
	"github.com/coinledger/coinledger/shared/redeem"
)

// Bounds the memory of one step. What is left stays due.
const maxPerStep = 20_000

type report struct {
	Done              map[string]int `json:"done"` // by step
	Postponed         int            `json:"postponed"`
	StoreFailures     int            `json:"storeFailures"`
	OldestOwedSeconds int64          `json:"oldestOwedSeconds"`
}

// pass is one run. It makes one store call at a time, which keeps it well
// inside the stores' quotas.
type pass struct {
	*redeem.Service
	report
	eager    bool // take what is still backing off, too
	failures []error

	pausedUntil    map[string]time.Time
	failuresInARow map[string]int // in this step
}

// New returns the handler.
func New(s *redeem.Service) http.Handler {
	return boot.Job(s.Env, "reconcileStores", func(ctx context.Context, r *http.Request) (report, error) {
		p := &pass{eager: r.URL.Query().Get("now") == "1", report: report{Done: map[string]int{}}, pausedUntil: map[string]time.Time{}}
		p.Service = redeem.New(s.Env, p.guard(s.Stores))
		p.run(ctx)
		logs.Add(ctx, slog.Any("done", p.Done), slog.Int("postponedCount", p.Postponed),
			slog.Int("storeFailures", p.StoreFailures), slog.Int64("oldestOwedSeconds", p.OldestOwedSeconds))
		return p.report, errors.Join(p.failures...)
	})
}

func (p *pass) run(ctx context.Context) {
	due := p.Now()
	if p.eager {
		due = due.AddDate(100, 0, 0)
	}
	review := func(ctx context.Context, id string) error { return p.Review(ctx, "", id, p.eager) }
	complete := func(ctx context.Context, uid string) error { return move.Complete(ctx, p.Env, uid) }

	// Owed consumes have a deadline, so they come first.
	steps := []func(context.Context){
		p.each("purchases", ledger.DueReceipts(due), review),
		p.each("inbox", ledger.DueInbox(due), p.Drain),
		p.each("unblocked", ledger.BlockedReceipts(p.Config.Fingerprint), review),
		p.each("moves", ledger.Moving(due), complete),
	}
	for _, store := range slices.Sorted(maps.Keys(p.Stores)) {
		for _, feed := range p.Stores[store].Feeds() {
			steps = append(steps, func(ctx context.Context) { p.count(ctx, "feeds", feed.App, p.readFeed(ctx, store, feed)) })
		}
	}
	// After the feeds, since a refund makes its subscription due.
	steps = append(steps, func(ctx context.Context) {
		p.each("subscriptions", ledger.DueLicenses(later(due, p.Now())), p.Renew)(ctx)
	}, p.measureOwed)

	deadline, _ := ctx.Deadline()
	for i, step := range steps {
		// A third of the time left, so that no backlog starves the steps after it.
		ctx, cancel := context.WithTimeout(ctx, time.Until(deadline)/time.Duration(min(3, len(steps)-i)))
		p.failuresInARow = map[string]int{}
		step(ctx)
		cancel()
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// each returns a step that works once on every document that a query finds.
func (p *pass) each(name string, query doc.Query, work func(ctx context.Context, id string) error) func(context.Context) {
	return func(ctx context.Context) {
		// Work that is put off can turn up again further down the query.
		seen := map[doc.Path]bool{}
		for page, err := range db.Pages(ctx, p.DB, query) {
			if err != nil {
				p.count(ctx, name, query.Collection, err)
			}
			for _, s := range page {
				if ctx.Err() != nil || len(seen) == maxPerStep {
					return
				}
				if !seen[s.Path] {
					seen[s.Path] = true
					_ = p.item(ctx, name, s.Path.ID(), func(ctx context.Context) error { return work(ctx, s.Path.ID()) })
				}
			}
		}
	}
}

// item does one piece of work under a log line of its own, by which its
// purchase can be followed. A failure doesn't stop the rest.
func (p *pass) item(ctx context.Context, step, id string, work func(context.Context) error) error {
	err := boot.Logged(ctx, p.Env, "reconcileStores/"+step, nil, func(ctx context.Context) error {
		logs.Add(ctx, slog.String("id", id))
		return work(ctx)
	})
	if err != nil {
		p.Postponed++
	} else {
		p.Done[step]++
	}
	return err
}

// count fails the pass if a whole step failed for a reason that isn't a
// store's, or the time running out.
func (p *pass) count(ctx context.Context, step, subject string, err error) {
	if ctx.Err() == nil && fault.Is(err, fault.Busy, fault.Internal) {
		p.failures = append(p.failures, fmt.Errorf("%s, %s: %w", step, subject, err))
	}
}

func (p *pass) measureOwed(ctx context.Context) {
	page, err := p.DB.Query(ctx, ledger.OldestOwed(p.Now()))
	oldest, undecodable := db.Decode[ledger.Receipt](page)
	if err = cmp.Or(err, undecodable); err != nil {
		p.count(ctx, "owed", "the oldest", err)
	} else if len(oldest) > 0 {
		p.OldestOwedSeconds = int64(p.Now().Sub(oldest[0].OwedSince).Seconds())
	}
}

// Entry returns the deployed function.
func Entry(configYAML []byte) http.HandlerFunc {
	env := boot.Must(configYAML)
	return New(redeem.New(env, stores.Must(env))).ServeHTTP
}
