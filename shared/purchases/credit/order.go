package credit

import (
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// storeOrder is an order of a store that refunds by order. It locks a one-time
// order to one receipt, and keeps refunds where a purchase finds them,
// whichever of the two is heard of first.
type storeOrder struct {
	Receipts []string        `firestore:"receipts,omitempty"`
	Credited string          `firestore:"credited,omitempty"` // the one-time purchase that has the lock
	Voided   bool            `firestore:"voided,omitempty"`
	VoidedAt time.Time       `firestore:"voidedAt,omitempty"` // absent before format 3
	Partials []refundedUnits `firestore:"partials,omitempty"`
}

type refundedUnits struct {
	At       time.Time `firestore:"at"`
	Quantity int64     `firestore:"quantity"`
}

func (t Tx) order(ref purchase.Ref) *storeOrder { return open[storeOrder](t, orders, orderKey(ref)) }

// orderKey identifies a purchase's order. A promo code has none, so its license id stands in.
func orderKey(ref purchase.Ref) string {
	if ref.OrderID == "" {
		return ref.LicenseID
	}
	return doc.Key(string(ref.Store), "order", ref.OrderID)
}

func (t Tx) locksOrder(r *Record) bool {
	return t.Rules[r.Store].RefundsByOrder && r.Kind == purchase.OneTime && r.OrderID != ""
}

// joinOrder lists a record in its order. Since that writes the order, a refund
// that races with the first credit conflicts with it, and can't be missed.
func (t Tx) joinOrder(r *Record) {
	o := t.order(r.Ref)
	if len(o.Receipts) == 0 && ConcernsUs(o.VoidedAt, t.Config.CreditFrom) {
		*open[UnmatchedRefund](t, unmatchedRefunds, orderKey(r.Ref)) = UnmatchedRefund{} // its purchase is no longer unknown
	}
	o.Receipts = with(o.Receipts, r.ID)

	units, latest := int64(0), o.VoidedAt
	for _, partial := range o.Partials {
		if units += partial.Quantity; partial.At.After(latest) {
			latest = partial.At
		}
	}
	switch bought := r.Lines[0].Quantity; {
	case o.Voided && r.PartialRefund != nil:
		r.Refunded = *r.PartialRefund
	case o.Voided:
		r.noteRefund(purchase.Refund{Parts: 1, Of: 1})
	case units > 0:
		r.noteRefund(purchase.Refund{Parts: min(units, bought), Of: bought})
	}
	if r.Refunded.Parts > 0 && !latest.IsZero() {
		r.Refunded.RevokedAt = latest
	}
	if !o.VoidedAt.IsZero() {
		r.RefundFormat = wallet.Format
	}
}

// refundedBefore returns the share of a purchase whose units were refunded before a time.
func (t Tx) refundedBefore(r *Record, at time.Time) purchase.Refund {
	refund := purchase.Refund{Of: r.Lines[0].Quantity}
	if t.Rules[r.Store].RefundsByOrder {
		for _, partial := range t.order(r.Ref).Partials {
			if partial.At.Before(at) {
				refund.Parts += partial.Quantity
			}
		}
	}
	return refund
}

// PredatesVoid reports whether a report's period is new here, and was described
// before its order was voided. A void doesn't say how much of a period it is
// for, so such a report would pass for one of a full refund.
func (t Tx) PredatesVoid(report purchase.Report) bool {
	return slices.ContainsFunc(report.Purchases, func(p purchase.Purchase) bool {
		if p.Kind != purchase.Subscription || p.State != purchase.Paid || p.Refund != nil || !t.Rules[p.Store].RefundsByOrder {
			return false
		}
		o := t.order(p.Ref)
		return p.AsOf.Before(o.VoidedAt.Add(clockSkew)) && !slices.Contains(o.Receipts, p.ID)
	})
}

// Voided is what became of a void.
type Voided struct {
	NeedsOrder bool // it is not recorded yet, because the store must first say how much it is for
	Recorded   bool // a purchase of its order has a record
	Stale      bool // that record may lack an acknowledgement, which only the store can tell
	ToMatch    []Match
}

// lacksDelivery reports whether a voided order may be the previous backend's, and was last seen
// unacknowledged. The store sends no notification when that backend acknowledges it.
func (t Tx) lacksDelivery(receipts []string) bool {
	return slices.ContainsFunc(receipts, func(id string) bool {
		r := t.Record(id)
		return t.mayRefundImport(r) && !t.storeKeepsMoney(r)
	})
}

// RecordVoid records the refund of an order, and takes back what that credited.
func (t Tx) RecordVoid(v purchase.Void) Voided {
	o := t.order(v.Ref)
	out := Voided{Recorded: len(o.Receipts) > 0}
	switch {
	case o.Voided || slices.ContainsFunc(o.Partials, func(p refundedUnits) bool { return v.Quantity > 0 && p.At.Equal(v.At) }):
		out.Stale = t.lacksDelivery(o.Receipts) // the store may have been down the first time
		return out
	case v.Quantity > 0:
		o.Partials = append(o.Partials, refundedUnits{v.At, v.Quantity})
	default:
		o.Voided, o.VoidedAt = true, v.At
	}
	for _, id := range o.Receipts {
		t.updateStored(id, func(r *Record, l *License) {
			t.joinOrder(r)
			if t.mayRenew(l) {
				l.DueAt = t.Now // the refund may have ended the subscription
			}
		})
		out.ToMatch = append(out.ToMatch, t.toMatch(t.Record(id))...)
	}
	out.Stale = t.lacksDelivery(o.Receipts)
	return out
}
