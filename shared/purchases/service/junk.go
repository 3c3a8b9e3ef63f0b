package service

import (
	"context"

	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// An instance wastes at most this many store calls a minute on tokens that
// may be made up. Ten instances so leave half of Play's quota.
const instanceJunkPerMinute = 150

// lookUpWithinBudget asks the store about a player's claim, or refuses it as
// rate_limited. Made-up tokens must not use up the quota that buyers need, so
// failed lookups are limited for each uid and, earlier buyers aside, for the instance.
func (s *Service) lookUpWithinBudget(ctx context.Context, c credit.PlayerClaim, cached credit.Cached) (purchase.Report, error) {
	if cached.PurchaseKnown {
		return s.lookUpKnown(ctx, c)
	}
	settle, refusal := s.reserveJunk(c, cached.HasPaid)
	if refusal != nil {
		notified, err := Decide(ctx, s, c.UID, func(t credit.Tx) bool { return t.NotificationWaits(c.Ref) })
		if err != nil || !notified {
			return purchase.Report{}, refusal
		}
		return s.lookUpKnown(ctx, c)
	}
	wasted := true
	defer func() { settle(wasted) }()
	report, err := s.lookUpOnce(ctx, c)
	wasted = err != nil
	return report, err
}

func (s *Service) reserveJunk(c credit.PlayerClaim, buyer bool) (settle func(wasted bool), err error) {
	settleUID, err := s.junkByUID.Reserve(c.UID, 1)
	if err != nil || buyer {
		return settleUID, err
	}
	calls := 1
	if c.Ref.Kind == purchase.Unknown { // the store is asked about it as each kind
		calls = 2
	}
	settleInstance, err := s.junkCalls.Reserve("", calls)
	if err != nil {
		settleUID(false)
		return nil, err
	}
	return func(wasted bool) {
		settleInstance(wasted)
		settleUID(wasted)
	}, nil
}

// lookUpKnown limits only how often one purchase is asked about. A pending
// purchase costs nothing to make, and any number of guests could repeat it.
func (s *Service) lookUpKnown(ctx context.Context, c credit.PlayerClaim) (purchase.Report, error) {
	if err := s.repeats.Take(c.Ref.ID); err != nil {
		return purchase.Report{}, err
	}
	return s.lookUpOnce(ctx, c)
}

// lookUpOnce lets simultaneous claims share a lookup.
func (s *Service) lookUpOnce(ctx context.Context, c credit.PlayerClaim) (purchase.Report, error) {
	report, err, _ := s.lookups.Do(c.Key(), func() (any, error) { return s.lookUp(ctx, c.Ref, false) })
	return report.(purchase.Report), err
}
