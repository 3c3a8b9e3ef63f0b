package credit

import (
	"slices"
	"time"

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
	Partials []refundedUnits `firestore:"partials,omitempty"`
}

type refundedUnits struct {
	At       time.Time `firestore:"at"`
	Quantity int64     `firestore:"quantity"`
}

// order opens a purchase's order. A promo code has none, so its license id stands in.
func (t Tx) order(ref purchase.Ref) *storeOrder {
	if ref.OrderID == "" {
		return open[storeOrder](t, orders, ref.LicenseID)
	}
	return open[storeOrder](t, orders, doc.Key(string(ref.Store), "order", ref.OrderID))
}

func (t Tx) locksOrder(r *Record) bool {
	return t.Rules[r.Store].RefundsByOrder && r.Kind == purchase.OneTime && r.OrderID != ""
}

// joinOrder lists a record in its order. Since that writes the order, a refund
// that races with the first credit conflicts with it, and can't be missed.
func (t Tx) joinOrder(r *Record) {
	o := t.order(r.Ref)
	o.Receipts = with(o.Receipts, r.ID)

	var units int64
	for _, partial := range o.Partials {
		units += partial.Quantity
	}
	switch bought := r.Lines[0].Quantity; {
	case o.Voided && r.PartialRefund != nil:
		r.Refunded = *r.PartialRefund
	case o.Voided:
		r.noteRefund(purchase.Refund{Parts: 1, Of: 1})
	case units > 0:
		r.noteRefund(purchase.Refund{Parts: min(units, bought), Of: bought})
	}
}

// RecordVoid records the refund of an order, and takes back what that credited.
func (t Tx) RecordVoid(v purchase.Void) {
	o := t.order(v.Ref)
	switch {
	case o.Voided || slices.ContainsFunc(o.Partials, func(p refundedUnits) bool { return v.Quantity > 0 && p.At.Equal(v.At) }):
		return
	case v.Quantity > 0:
		o.Partials = append(o.Partials, refundedUnits{v.At, v.Quantity})
	default:
		o.Voided = true
	}
	for _, id := range o.Receipts {
		t.updateStored(id, func(r *Record, l *License) {
			t.joinOrder(r)
			if t.mayRenew(l) {
				l.DueAt = t.Now // the refund may have ended the subscription
			}
		})
	}
}
