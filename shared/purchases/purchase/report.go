package purchase

import (
	"cmp"
	"time"
)

// Known is what the books know, and so how far a lookup must dig.
type Known struct {
	OrderIDs []string  // the orders of a subscription's recorded periods
	Until    time.Time // their latest expiry
	Since    time.Time // earlier periods were another backend's
	// AllRefunds asks also for refunds that left the purchase with the buyer,
	// which may cost the store another call.
	AllRefunds bool
	// NeedsOrderTime reports whether a purchase that was paid at a time could be
	// worth something else if it was ordered earlier. It may be nil.
	NeedsOrderTime func(productID string, paidAt time.Time) bool
}

// Report is a store's answer about one receipt.
type Report struct {
	// Purchases is never empty. It is oldest first, and holds several only for
	// a subscription.
	Purchases []Purchase
	// Upcoming are products on a subscription that aren't paid for yet.
	Upcoming []string
	// More is set when there are more missed periods than one lookup fetches.
	More bool

	OrderTimeSkipped bool // because Known.NeedsOrderTime said so

	// RefundUndated is set by a store that tells how much of its one purchase is refunded
	// now, but not since when. Refund.At is then only a guess at the order of its
	// reports, and a nil Refund means that nothing is refunded.
	RefundUndated bool
}

// Contradicts reports whether r has an undated refund of another share than the recorded
// one, and seems to be older. Either it is, or the store has gone back on a decision.
// Only a new lookup can tell.
func (r Report) Contradicts(recorded Refund) bool {
	reported := r.refund()
	return r.RefundUndated && !reported.At.After(recorded.At) && (reported.Exceeds(recorded) || recorded.Exceeds(reported))
}

// Overruling returns a report that wins over a refund which was recorded before the store was asked.
func (r Report) Overruling(recorded Refund) Report {
	if r.Contradicts(recorded) {
		p, refund := r.Purchases[0], r.refund()
		refund.At = recorded.At.Add(time.Millisecond)
		p.Refund = &refund
		r.Purchases = []Purchase{p}
	}
	return r
}

func (r Report) refund() Refund { return *cmp.Or(r.Purchases[0].Refund, &Refund{Of: 1}) }

// ProductOf names the product of the purchase that ref identifies, if it is there.
func (r Report) ProductOf(ref Ref) string {
	for _, p := range r.Purchases {
		if p.ID == ref.ID {
			return p.ProductID()
		}
	}
	return ""
}

// Notice is what a notification or a feed's row asks for. One that asks for
// nothing has all three pointers nil.
type Notice struct {
	ID   string // the same for repeats of a feed's row; no secret
	Type string // for the log

	Void    *Void     // a refund to record, if the store has Rules.RefundsByOrder
	Refresh *Ref      // a purchase to look up, which is all that most stores need
	Signed  *Purchase // the store's own account of a purchase; a credit still waits for a lookup
}

// Void is a store's word that an order was refunded. It doesn't name the product.
type Void struct {
	Ref                // the token, and the order
	Quantity int64     // units in this event; 0 is all that is left
	At       time.Time // tells partial refunds of one order apart
}

// Feed is a store's list of what its notifications should have said.
type Feed struct {
	App         string
	Environment string
	Reach       time.Duration // how far back it may safely be asked; required
	MaxPages    int           // the most that one pass may read; 0 leaves only the limit on time
}
