// Package reconcile does whatever is due, so that the ledger follows the stores
// when the app is shut and notifications are lost. It reads nothing that is settled.
//
// A pass is made of steps, one for each kind of work. They run side by side and
// take turns at the stores' quotas, so a lone backlog gets the whole pass and
// none starves another. Every piece of work is a decision that may be repeated,
// so two passes can overlap.
package reconcile

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/outbox"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/move"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/service"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

// No work starts this close to the end of a pass, so that what has started can finish.
const windDown = 20 * time.Second

// Options say how a pass uses time, and where it publishes.
type Options struct {
	Sleep  func(context.Context, time.Duration) // waits for a share of a quota; nil never waits
	Events outbox.Topic                         // needed if events are on
}

// Reconciler runs passes. Those that overlap share the stores' quotas.
type Reconciler struct {
	Service *service.Service
	Options
	limiters sync.Map // a *rate.Limiter for each purchase.Quota
}

// Report is what a pass did, and what it left.
type Report struct {
	Done         map[string]int `json:"done"` // by step
	Postponed    int            `json:"postponed"`
	PostponedFor map[string]int `json:"postponedFor"` // by reason
	// Stopped says why a step left work unread. That work isn't in Postponed.
	Stopped            map[string]string `json:"stopped"`
	StoreFailures      int               `json:"storeFailures"`
	OldestOwedSeconds  int64             `json:"oldestOwedSeconds"`
	OldestEventSeconds int64             `json:"oldestEventSeconds,omitempty"`
}

// pass is one run.
type pass struct {
	Options
	env    *boot.Env
	stores []store.Connected
	eager  bool // take what is still backing off, too
	began  time.Time

	mu sync.Mutex // guards the rest, and the steps' counts
	Report
	failures    []error
	pausedUntil map[string]time.Time     // by API
	working     map[string]chan struct{} // a lock for each purchase
}

// Run makes one pass. An eager one also takes the work that is still backing off.
func (r *Reconciler) Run(ctx context.Context, eager bool) (Report, error) {
	p := &pass{
		Options: r.Options, env: r.Service.Env, stores: r.Service.Stores, eager: eager, began: r.Service.Now(),
		Report:      Report{Done: map[string]int{}, PostponedFor: map[string]int{}, Stopped: map[string]string{}},
		pausedUntil: map[string]time.Time{}, working: map[string]chan struct{}{},
	}
	p.run(purchase.WithPacer(ctx, r.pace))
	logs.Add(ctx, slog.Any("done", p.Done), slog.Int("postponedCount", p.Postponed), slog.Any("postponedFor", p.PostponedFor),
		slog.Any("stopped", p.Stopped), slog.Int("storeFailures", p.StoreFailures), slog.Int64("oldestOwedSeconds", p.OldestOwedSeconds),
		slog.Int64("oldestEventSeconds", p.OldestEventSeconds))
	return p.Report, errors.Join(p.failures...)
}

func (p *pass) run(ctx context.Context) {
	var apis []string
	var feeds []func()
	for _, seller := range p.stores {
		if seller.Client != nil {
			apis = append(apis, seller.APIs()...)
		}
		if client, ok := seller.Client.(store.FeedReader); ok {
			for _, feed := range client.Feeds() {
				feeds = append(feeds, func() {
					p.step(ctx, "notices", func(s *step) error { return s.readFeed(ctx, seller.Name, client, feed) })
				})
			}
		}
	}
	p.step(ctx, "pauses", func(*step) error { return p.readPauses(ctx, apis) })

	due := p.began
	if p.eager {
		due = due.AddDate(100, 0, 0)
	}
	steps := []func(){
		func() { p.review(ctx, "purchases", credit.DueRecords(due)) },
		func() { p.drain(ctx, credit.DueFormat1Inbox(due)) },
	}
	for _, api := range apis {
		queue := func(q credit.InboxQueue) doc.Query { return credit.DueInbox(api, q, due) }
		steps = append(steps, func() { p.drain(ctx, queue(credit.PriorityQueue), queue(credit.NewQueue), queue(credit.RetryQueue)) })
	}
	steps = append(steps,
		func() { p.reviewBlocked(ctx) },
		func() { p.completeMoves(ctx, due) })
	steps = append(append(steps, feeds...), func() { p.renew(ctx, due, p.eager) }, func() { p.publishEvents(ctx) })

	var running sync.WaitGroup
	for _, step := range steps {
		if p.env.Serial {
			step()
		} else {
			running.Go(step)
		}
	}
	running.Wait()
	if p.Done["notices"] > 0 { // a refund makes its subscription due
		p.renew(ctx, p.env.Now(), false)
	}
	p.step(ctx, "prices", func(s *step) error { return s.fetchPrices(ctx, due) })
	p.step(ctx, "owed", func(*step) error { return p.measureOwed(ctx) })
}

func (p *pass) review(ctx context.Context, name string, query doc.Query) {
	walk(ctx, p, name, query, map[string]bool{}, func(s *step, id string, r credit.Record) task {
		t := task{ref: r.Ref, call: service.LookupCall, run: func(ctx context.Context) error { return s.service.Review(ctx, "", id, p.eager) }}
		if !r.OwedSince.IsZero() {
			t.call = service.FinishCall
		}
		return t
	})
}

// reviewBlocked reviews the held purchases that a change of the settings or the
// catalog concerns. Of each other group it reads one record.
func (p *pass) reviewBlocked(ctx context.Context) {
	var changed []string
	p.step(ctx, "unblocked", func(*step) error {
		inForce, err := p.env.LatestCatalog(ctx)
		if err != nil {
			return err
		}
		for last := ""; ; {
			page, err := p.env.DB.Query(ctx, credit.NextBlocked(last))
			found, undecodable := db.Decode[credit.Record](page)
			if len(found) == 0 {
				return cmp.Or(err, undecodable)
			}
			if last = found[0].BlockedBy; last != found[0].Basis(p.env.Config, inForce) {
				changed = append(changed, last)
			}
		}
	})
	for _, basis := range changed {
		p.review(ctx, "unblocked", credit.BlockedBy(basis))
	}
}

// drain works through queues of the inbox, one after another.
func (p *pass) drain(ctx context.Context, queues ...doc.Query) {
	tried := map[string]bool{} // a row that fails moves to a later queue
	for _, queue := range queues {
		walk(ctx, p, "inbox", queue, tried, func(s *step, id string, row credit.InboxRow) task {
			// An outage fills the inbox, and reading all of it at every pass would be costly.
			return task{ref: row.Ref, call: service.LookupCall, endsStep: true, run: func(ctx context.Context) error { return s.service.RetryInboxRow(ctx, id, p.eager) }}
		})
	}
}

func (p *pass) renew(ctx context.Context, due time.Time, early bool) {
	walk(ctx, p, "subscriptions", credit.DueLicenses(due), map[string]bool{}, func(s *step, id string, l credit.License) task {
		return task{ref: l.Ref, call: service.LookupCall, run: func(ctx context.Context) error { return s.service.CheckSubscription(ctx, id, early) }}
	})
}

func (p *pass) completeMoves(ctx context.Context, due time.Time) {
	walk(ctx, p, "moves", move.Unfinished(due), map[string]bool{}, func(s *step, uid string, _ struct{}) task {
		return task{run: func(ctx context.Context) error { return s.service.CompleteMove(ctx, uid) }}
	})
}

func (p *pass) measureOwed(ctx context.Context) error {
	page, err := p.env.DB.Query(ctx, credit.OldestOwed(p.env.Now()))
	oldest, undecodable := db.Decode[credit.Record](page)
	if len(oldest) > 0 {
		p.OldestOwedSeconds = int64(p.env.Now().Sub(oldest[0].OwedSince).Seconds())
	}
	return cmp.Or(err, undecodable)
}
