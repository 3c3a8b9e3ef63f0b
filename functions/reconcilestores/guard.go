package reconcilestores

import (
	"context"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/boot"
	"github.com/coinledger/coinledger/shared/boot/stores"
	"github.com/coinledger/coinledger/shared/fault"
	"github.com/coinledger/coinledger/shared/ledger"
	"github.com/coinledger/coinledger/shared/purchase"
)

// After this many failures in a row, an API is left alone for the rest of the
// pass, so that its timeouts don't use up the other store's time.
const maxFailuresInARow = 10

// guarded is a store's client that honours Retry-After, across passes too.
type guarded struct {
	purchase.Client
	pass  *pass
	store purchase.Store
	apis  map[string]*api // by Apple's environment: one can fail while the other works
}

type api struct {
	pausedUntil time.Time
	failures    int
}

func (p *pass) guard(clients stores.Clients) stores.Clients {
	guards := stores.Clients{}
	for store, client := range clients {
		guards[store] = &guarded{Client: client, pass: p, store: store, apis: map[string]*api{}}
	}
	return guards
}

func (g *guarded) call(ctx context.Context, environment string, call func() error) (err error) {
	name := strings.TrimSuffix(string(g.store)+"-"+environment, "-")
	pause := func(wait time.Duration) (time.Time, error) {
		return boot.Decide(ctx, g.pass.Env, name, func(b ledger.Books) (time.Time, error) { return b.PauseStore(name, wait), nil })
	}
	a := g.apis[environment]
	if a == nil {
		a = &api{}
		if a.pausedUntil, err = pause(0); err != nil {
			return err
		}
		g.apis[environment] = a
	}
	if wait := a.pausedUntil.Sub(g.pass.Now()); wait > 0 || a.failures >= maxFailuresInARow {
		return fault.New(fault.StoreUnavailable, "%s is being left alone", name).After(max(wait, time.Second))
	}

	if err = call(); !fault.Is(err, fault.StoreUnavailable) {
		a.failures = 0
		return err
	}
	a.failures++
	g.pass.StoreFailures++
	g.pass.Log.WarnContext(ctx, "a call to "+name+" failed", "error", err.Error())
	if wait := fault.From(err).RetryAfter; wait > 0 {
		a.pausedUntil = g.pass.Now().Add(wait)
		_, _ = pause(wait) // if it isn't stored, the store will say it again
	}
	return err
}

func (g *guarded) Lookup(ctx context.Context, ref purchase.Ref, known purchase.Known) (report purchase.Report, err error) {
	err = g.call(ctx, ref.Environment, func() (err error) {
		report, err = g.Client.Lookup(ctx, ref, known)
		return err
	})
	return report, err
}

func (g *guarded) Finish(ctx context.Context, p purchase.Purchase, consume []string) error {
	return g.call(ctx, p.Environment, func() error { return g.Client.Finish(ctx, p, consume) })
}

func (g *guarded) ReadFeed(ctx context.Context, feed purchase.Feed, from, to time.Time, page string) (notices []purchase.Notice, next string, err error) {
	err = g.call(ctx, feed.Environment, func() (err error) {
		notices, next, err = g.Client.ReadFeed(ctx, feed, from, to, page)
		return err
	})
	return notices, next, err
}
