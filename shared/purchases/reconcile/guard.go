package reconcile

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/service"
)

const (
	// After this many failures in a row, a step takes the store to be down and
	// stops making that kind of call. It is more than the 20 rows that a caller
	// has in the inbox, so no caller's tokens can pass for an outage.
	maxFailuresInARow = 30
	// A step ends when its failed lookups outnumber its good ones by this many.
	maxJunk = 500
)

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
func (s *step) obstacle(c service.Call) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.pausedUntil[c.API].After(s.env.Now()) || s.failuresInARow[c] >= maxFailuresInARow:
		return storeDown
	case c.Kind == service.LookupCall && s.junk >= maxJunk:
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
func (s *step) note(c service.Call, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.Kind == service.LookupCall && err != nil {
		s.junk++
	} else if c.Kind == service.LookupCall {
		s.junk--
	}
	if !fault.Is(err, fault.StoreUnavailable) {
		delete(s.failuresInARow, c)
		return
	}
	s.failuresInARow[c]++
	s.StoreFailures++
	if wait := fault.From(err).RetryAfter; wait > 0 && s.env.Now().Add(wait).After(s.pausedUntil[c.API]) {
		s.pausedUntil[c.API] = s.env.Now().Add(wait)
	}
}

// guard makes a call unless the store is failing, and honours Retry-After, across passes too.
func (s *step) guard(ctx context.Context, c service.Call, call func() error) error {
	if s.obstacle(c) == storeDown {
		return fault.New(fault.StoreUnavailable, "%s is being left alone", c.API).After(time.Second)
	}
	err := call()
	if err != nil && ctx.Err() != nil {
		return errOutOfTime
	}
	s.note(c, err)
	if !fault.Is(err, fault.StoreUnavailable) {
		return err
	}
	s.env.Log.WarnContext(ctx, "a call to "+c.API+" failed", "error", err.Error())
	if wait := fault.From(err).RetryAfter; wait > 0 {
		// If it isn't stored, the store will say it again.
		_ = boot.Apply(ctx, s.env, c.API, func(t wallet.Tx) { pauseStore(t, c.API, wait) })
	}
	return err
}

// pace spaces calls evenly at half of each quota. The other half is left for live purchases.
func (r *Reconciler) pace(ctx context.Context, q purchase.Quota) {
	limiter, _ := r.limiters.LoadOrStore(q, rate.NewLimiter(rate.Every(2*time.Minute/time.Duration(q.PerMinute)), 1))
	now := r.Service.Now()
	if wait := limiter.(*rate.Limiter).ReserveN(now, 1).DelayFrom(now).Round(time.Microsecond); wait > 0 && r.Sleep != nil {
		r.Sleep(ctx, wait)
	}
}
