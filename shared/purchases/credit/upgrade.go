package credit

import (
	"cmp"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// When a new purchase ends an Apple period early, Apple refunds the time that
// is left and sends no notification of that. So the share is worked out from
// the dates alone, which makes it the same in whatever order they are heard.

// Apple charges for a renewal up to this long before it begins.
const earliestRenewal = 24 * time.Hour

// cutShort returns the share of a period that was left when a purchase ended it.
func (l *License) cutShort(r *Record) purchase.Refund {
	if r.Source != purchase.Sale {
		return purchase.Refund{} // nothing was paid, so nothing comes back
	}
	end := l.supersededDuring(r.period(), r.PaidFor.Until)
	for _, next := range l.Periods {
		if r.period().compare(next) >= 0 || !next.From.Before(end) {
			continue
		}
		inFormat1 := next.Format == 0 && (next.Status == Credited || next.Status == Refunded)
		if inFormat1 && r.Credit != nil && r.Credit.Format == 0 {
			return purchase.Refund{} // format 1 settled this pair by another rule
		}
		if next.TakesOver && r.Refunded.At.After(next.From) && !r.Upgraded {
			// The store has described r since, and not as upgraded. So next was
			// bought after a refund, even if that was reversed later.
			return purchase.Refund{}
		}
		if next.TakesOver || inFormat1 && next.ProductID != r.ProductID() {
			end = next.From
		}
	}
	revokedFirst := r.Refunded.Parts > 0 && !cmp.Or(r.Refunded.RevokedAt, r.Refunded.At).After(end)
	if revokedFirst || !end.Before(r.PaidFor.Until) {
		return purchase.Refund{}
	}
	length := r.PaidFor.Until.Sub(r.PurchasedAt).Milliseconds()
	return purchase.Refund{Parts: min(r.PaidFor.Until.Sub(end).Milliseconds(), length), Of: length, RevokedAt: end}
}

// compare orders periods by when they were paid for.
func (p Period) compare(q Period) int {
	switch {
	case p.ReceiptID == q.ReceiptID:
		return 0
	case p.overtakenBy(q):
		return -1
	case q.overtakenBy(p):
		return 1
	}
	return p.From.Compare(q.From)
}

// overtakenBy reports whether p is a renewal that never began. Apple charges one
// up to a day early, and q is an upgrade that was bought in between.
func (p Period) overtakenBy(q Period) bool {
	lead := p.From.Sub(q.From)
	return q.TakesOver && !p.TakesOver && lead >= 0 && lead <= min(earliestRenewal, q.Until.Sub(q.From)/2)
}

// supersededDuring returns the moment before until at which another
// subscription took over from a period, or else until.
func (l *License) supersededDuring(p Period, until time.Time) time.Time {
	from := p.From
	if !p.TakesOver {
		from = from.Add(-earliestRenewal)
	}
	for _, at := range l.SupersededAt {
		if at.After(from) && at.Before(until) {
			until = at
		}
	}
	return until
}

// cutEarlierPeriodsShort brings up to date the periods that p may have ended early: those of
// its own subscription, and of the one that it replaces.
func (t Tx) cutEarlierPeriodsShort(p *Record) {
	t.updateRunningPeriods(p.LicenseID, p.period())
	if p.Replaces == "" {
		return
	}
	old := t.license(p.Replaces)
	t.updateLicense(p.Replaces, old, func() {
		if old.SupersededAt == nil {
			old.SupersededAt = map[string]time.Time{}
		}
		old.SupersededAt[p.LicenseID] = earlier(p.PurchasedAt, old.SupersededAt[p.LicenseID])
	})
	for _, period := range slices.Clone(old.Periods) {
		if period.Until.After(p.PurchasedAt) {
			t.updateStored(period.ReceiptID, func(*Record, *License) {})
		}
	}
}

func (t Tx) updateRunningPeriods(licenseID string, next Period) {
	for _, period := range slices.Backward(slices.Clone(t.license(licenseID).Periods)) {
		if period.compare(next) >= 0 {
			continue
		}
		if period.Until.After(next.From) {
			t.updateStored(period.ReceiptID, func(*Record, *License) {})
		}
		if period.TakesOver {
			return // it has already ended all the periods before it
		}
	}
}
