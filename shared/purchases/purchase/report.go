package purchase

import "time"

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
}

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
