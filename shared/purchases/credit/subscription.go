package credit

import (
	"cmp"
	"time"

	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// A subscription that the store has not called ended is checked for this long
// after its expiry: longer than any pause, hold or billing retry.
const checkLapsedFor = 180 * 24 * time.Hour

// mayRenew reports whether the store may still have news of l. An overdue
// check is judged by the time when it was due, so that an outage doesn't cancel it.
func (t Tx) mayRenew(l *License) bool {
	latest := l.latest()
	return l.Ref.Kind == purchase.Subscription && (l.MoreMissed || !latest.Ended) && cmp.Or(l.DueAt, t.Now).Sub(latest.Until) < checkLapsedFor
}

// scheduleCheck sets when to ask about a subscription that the store has just
// described: at its expiry, or with back-off once that has passed.
func (t Tx) scheduleCheck(l *License) {
	l.DueAt = l.latest().Until
	if l.MoreMissed {
		l.DueAt = t.Now
	} else if !l.DueAt.After(t.Now) {
		l.DueAt = t.nextTry(l.DueAt)
	}
}

// StartCheck returns how to ask about a subscription, and puts off the next
// check in case this one fails. The Ref is zero if there is nothing to ask, or
// if the check isn't due and early is false.
func (t Tx) StartCheck(licenseID string, early bool) (ref purchase.Ref) {
	l := t.license(licenseID)
	due := !l.DueAt.After(t.Now)
	if !due && !early {
		return ref
	}
	t.updateLicense(licenseID, l, func() {
		if t.mayRenew(l) {
			ref = l.Ref
		}
		if due {
			l.DueAt = t.nextTry(l.latest().Until)
		}
	})
	return ref
}

// KnownPeriods returns what is recorded of the periods before ref's, so that the
// store's client can find those that were missed.
func (t Tx) KnownPeriods(ref purchase.Ref) purchase.Known {
	known, reached := purchase.Known{Since: t.Config.CreditFrom}, false
	for _, p := range t.license(ref.LicenseID).Periods {
		known.OrderIDs = append(known.OrderIDs, p.OrderID)
		if reached = reached || p.ReceiptID == ref.ID; !reached && p.Until.After(known.Until) {
			known.Until = p.Until
		}
	}
	return known
}

// inheritFromReplaced gives l the owner and the used trial of the subscription that p replaces.
func (t Tx) inheritFromReplaced(l *License, p purchase.Purchase) {
	old := t.license(p.Replaces)
	t.updateLicense(p.Replaces, old, func() {
		if !old.Replaced && t.Rules[p.Store].OneReceiptPerSubscription {
			old.Replaced, old.DueAt = true, t.Now // one last check, for a renewal that was missed
		}
		l.TrialUsed = l.TrialUsed || old.TrialUsed
		if l.Owner == "" && old.Covers(p) {
			l.Owner, l.AccountToken = old.Owner, old.AccountToken
		}
	})
}

func (t Tx) endAllPeriods(licenseID string) {
	l := t.license(licenseID)
	t.updateLicense(licenseID, l, func() {
		for i := range l.Periods {
			l.Periods[i].Ended = true
		}
	})
}
