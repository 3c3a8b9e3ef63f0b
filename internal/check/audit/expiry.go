package audit

import (
	"maps"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

func (r running) mayExpireAfter(e entry) int64 {
	switch {
	case e.Kind == "expiry":
		return max(r.mayExpire+e.Free, 0)
	case e.Kind == "transfer", !e.ExpiresAt.IsZero(),
		// Undoing a debt that came by a transfer gives back the expiring coins that paid it in the old wallet.
		r.standing.transferred && slices.Contains([]string{"settlement", "refund_reversal", "reversal"}, e.Kind):
		return r.mayExpire + max(e.Free, 0)
	}
	return r.mayExpire
}

// checkExpiry checks that an expiry takes only coins that were given with one.
// When a currency ends, its whole free part goes instead, even if that is a debt.
func checkExpiry(v *view, e entry, before running) {
	switch left := before.Free + e.Free; {
	case e.Paid == 0 && e.Free > 0 && before.standing.undoing && e.Free <= before.standing.expired: // a reversal may undo an expiry
	case e.Paid == 0 && e.Free < 0 && before.standing.undoing && -e.Free <= before.mayExpire: // coins that return too late pay no debt
	case e.Paid != 0 || e.Free == 0 || !towardsZero(before.Free, left):
		v.report("expiry", e.path, "it changes %v by %v, and only free coins expire", before.coins, e.coins())
	case left != 0 && (e.Free > 0 || -e.Free > before.mayExpire):
		v.report("expiry", e.path, "it changes the free part by %d, and those coins had no expiry", e.Free)
	}
}

// checkExpiring checks a wallet's list of the coins that have yet to expire.
func checkExpiring(v *view, path doc.Path, w *wallet, replayed map[string]running) {
	listed := map[string]int64{}
	var soonest time.Time
	for i, e := range w.Expiring {
		if e.Amount < 1 || e.ExpiresAt.IsZero() || i > 0 && e.ExpiresAt.Before(w.Expiring[i-1].ExpiresAt) {
			v.report("expiry", path, "its expiring coins lack an amount or a time, or are out of order")
		}
		listed[e.Currency] += e.Amount
		soonest = w.Expiring[0].ExpiresAt
	}
	if !w.ExpiresAt.Equal(soonest) {
		v.report("expiry", path, "its expiresAt is not when its next coins expire")
	}
	for _, currency := range slices.Sorted(maps.Keys(listed)) {
		if listed[currency] > w.Balances[currency].Free {
			v.report("expiry", path, "more of %q is to expire than its free part", currency)
		} else if listed[currency] > replayed[currency].mayExpire {
			v.report("expiry", path, "more of %q is to expire than was given with an expiry", currency)
		}
	}
}
