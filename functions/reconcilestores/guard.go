package reconcilestores

import (
	"context"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

const (
	// After this many failures in a row, a step takes the store to be down and
	// stops making that kind of call. It is more than the 20 rows that a caller
	// has in the inbox, so no caller's tokens can pass for an outage.
	maxFailuresInARow = 30
	// A step ends when its failed lookups outnumber its good ones by this many.
	maxJunk = 500
)

type callKind int

const (
	lookupCall callKind = iota + 1
	finishCall
	feedCall
	priceCall
)

// apiCall is a kind of call to one API. Each can fail while the others work.
type apiCall struct {
	api  string
	kind callKind
}

// readPauses reads how long the stores told earlier passes to wait.
func (p *pass) readPauses(ctx context.Context, apis []string) error {
	pauses, err := boot.Decide(ctx, p.env, "pauses", func(t wallet.Tx) (map[string]time.Time, error) {
		pauses := map[string]time.Time{}
		for _, api := range apis {
			pauses[api] = pauseStore(t, api, 0)
		}
		return pauses, nil
	})
	if err == nil {
		p.pausedUntil = pauses
	}
	return err
}

// obstacle returns why the step shouldn't start work that needs a call, or "".
func (s *step) obstacle(c apiCall) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.pausedUntil[c.api].After(s.env.Now()) || s.failuresInARow[c] >= maxFailuresInARow:
		return storeDown
	case c.kind == lookupCall && s.junk >= maxJunk:
		return junkLimit
	}
	return ""
}

// failing reports whether the step's last call of some kind failed.
func (s *step) failing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.failuresInARow) > 0
}

// note counts a call's outcome.
func (s *step) note(c apiCall, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.kind == lookupCall && err != nil {
		s.junk++
	} else if c.kind == lookupCall {
		s.junk--
	}
	if !fault.Is(err, fault.StoreUnavailable) {
		delete(s.failuresInARow, c)
		return
	}
	s.failuresInARow[c]++
	s.StoreFailures++
	if wait := fault.From(err).RetryAfter; wait > 0 && s.env.Now().Add(wait).After(s.pausedUntil[c.api]) {
		s.pausedUntil[c.api] = s.env.Now().Add(wait)
	}
}

// guarded is a store's client that leaves a failing store alone, and honours
// Retry-After, across passes too.
type guarded struct {
	purchase.Client
	step  *step
	store purchase.Store
}

func (g *guarded) call(ctx context.Context, environment string, kind callKind, call func() error) error {
	s, c := g.step, apiCall{purchase.API(g.store, environment), kind}
	if s.obstacle(c) == storeDown {
		return fault.New(fault.StoreUnavailable, "%s is being left alone", c.api).After(time.Second)
	}
	err := call()
	if err != nil && ctx.Err() != nil {
		return errOutOfTime
	}
	s.note(c, err)
	if !fault.Is(err, fault.StoreUnavailable) {
		return err
	}
	s.env.Log.WarnContext(ctx, "a call to "+c.api+" failed", "error", err.Error())
	if wait := fault.From(err).RetryAfter; wait > 0 {
		// If it isn't stored, the store will say it again.
		_ = boot.Apply(ctx, s.env, c.api, func(t wallet.Tx) { pauseStore(t, c.api, wait) })
	}
	return err
}

func (g *guarded) Lookup(ctx context.Context, ref purchase.Ref, known purchase.Known) (report purchase.Report, err error) {
	err = g.call(ctx, ref.Environment, lookupCall, func() (err error) {
		report, err = g.Client.Lookup(ctx, ref, known)
		return err
	})
	return report, err
}

func (g *guarded) Finish(ctx context.Context, p purchase.Purchase, consume []string) error {
	return g.call(ctx, p.Environment, finishCall, func() error { return g.Client.Finish(ctx, p, consume) })
}

func (g *guarded) ReadFeed(ctx context.Context, feed purchase.Feed, from, to time.Time, page string) (notices []purchase.Notice, next string, err error) {
	err = g.call(ctx, feed.Environment, feedCall, func() (err error) {
		notices, next, err = g.Client.ReadFeed(ctx, feed, from, to, page)
		return err
	})
	return notices, next, err
}

func (g *guarded) Prices(ctx context.Context, purchases []purchase.Purchase) (prices map[string]purchase.Price, err error) {
	err = g.call(ctx, purchases[0].Environment, priceCall, func() (err error) {
		prices, err = g.Client.Prices(ctx, purchases)
		return err
	})
	return prices, err
}
