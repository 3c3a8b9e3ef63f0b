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

// After this many failures in a row, a kind of call is left alone for the rest
// of the step, so that its timeouts don't use up the time of those that work.
const maxFailuresInARow = 10

// guarded is a store's client that honours Retry-After, across passes too.
// Apple's environments count apart, as one can fail while the other works.
type guarded struct {
	purchase.Client
	pass  *pass
	store purchase.Store
}

func (p *pass) guard(clients stores.Clients) stores.Clients {
	guards := stores.Clients{}
	for store, client := range clients {
		guards[store] = &guarded{Client: client, pass: p, store: store}
	}
	return guards
}

func (g *guarded) call(ctx context.Context, environment, kind string, call func() error) error {
	p, api := g.pass, strings.TrimSuffix(string(g.store)+"-"+environment, "-")
	pause := func(wait time.Duration) (time.Time, error) {
		return boot.Decide(ctx, p.Env, api, func(b ledger.Books) (time.Time, error) { return b.PauseStore(api, wait), nil })
	}
	if _, read := p.pausedUntil[api]; !read {
		until, err := pause(0)
		if err != nil {
			return err
		}
		p.pausedUntil[api] = until
	}
	if wait := p.pausedUntil[api].Sub(p.Now()); wait > 0 || p.failuresInARow[api+kind] >= maxFailuresInARow {
		return fault.New(fault.StoreUnavailable, "%s is being left alone", api).After(max(wait, time.Second))
	}

	err := call()
	if !fault.Is(err, fault.StoreUnavailable) {
		p.failuresInARow[api+kind] = 0
		return err
	}
	p.failuresInARow[api+kind]++
	p.StoreFailures++
	p.Log.WarnContext(ctx, "a call to "+api+" failed", "error", err.Error())
	if wait := fault.From(err).RetryAfter; wait > 0 {
		p.pausedUntil[api] = p.Now().Add(wait)
		_, _ = pause(wait) // if it isn't stored, the store will say it again
	}
	return err
}

func (g *guarded) Lookup(ctx context.Context, ref purchase.Ref, known purchase.Known) (report purchase.Report, err error) {
	err = g.call(ctx, ref.Environment, "lookup", func() (err error) {
		report, err = g.Client.Lookup(ctx, ref, known)
		return err
	})
	return report, err
}

func (g *guarded) Finish(ctx context.Context, p purchase.Purchase, consume []string) error {
	return g.call(ctx, p.Environment, "finish", func() error { return g.Client.Finish(ctx, p, consume) })
}

func (g *guarded) ReadFeed(ctx context.Context, feed purchase.Feed, from, to time.Time, page string) (notices []purchase.Notice, next string, err error) {
	err = g.call(ctx, feed.Environment, "feed", func() (err error) {
		notices, next, err = g.Client.ReadFeed(ctx, feed, from, to, page)
		return err
	})
	return notices, next, err
}
