package audit

import (
	"maps"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// No rule of the calendar waits longer than a month.
const longestWait = 32 * 24 * time.Hour

// checkRefill checks that a refill gives free coins, and stops at its top.
func checkRefill(v *view, e entry, before coins) {
	if e.Paid != 0 || e.Free < 1 {
		v.report("refill", e.path, "it changes the balance by %v, and a refill gives free coins only", e.coins())
	} else if after := before.total() + e.Free; after > e.UpTo {
		v.report("refill", e.path, "it takes the balance to %d, past its top of %d", after, e.UpTo)
	}
}

// checkTimers checks that a timer runs just while there is room, and that its next tick is neither past nor too far ahead.
func checkTimers(v *view, path doc.Path, w *wallet, replayed map[string]running) {
	for _, currency := range slices.Sorted(maps.Keys(replayed)) {
		if _, has := w.Refills[currency]; replayed[currency].refilled && !has && !nameless(path.ID()) {
			v.report("refill", path, "%q has been refilled and has no timer, so it would start full again", currency)
		}
	}
	for _, currency := range slices.Sorted(maps.Keys(w.Refills)) {
		t, balance, withheld := w.Refills[currency], w.Balances[currency].total(), int64(0)
		for _, r := range w.Reservations {
			withheld += r.Withheld[currency]
		}
		wait := longestWait
		if t.Seconds > 0 {
			wait = time.Duration(t.Seconds) * time.Second
		}
		switch runs := !t.NextAt.IsZero(); {
		case runs && (t.Amount < 1 || balance >= t.UpTo):
			v.report("refill", path, "the timer of %q runs, and there is nothing to refill", currency)
		case !runs && t.Amount > 0 && balance+withheld < t.UpTo:
			v.report("refill", path, "the timer of %q stands still below its top", currency)
		case runs && (!t.NextAt.After(t.At) || t.NextAt.Sub(t.At) > wait):
			v.report("refill", path, "the next tick of %q has been given already, or is more than an interval away", currency)
		}
	}
}
