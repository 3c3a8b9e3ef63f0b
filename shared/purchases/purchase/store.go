package purchase

import (
	"context"
	"time"

	"github.com/coinledger/coinledger/shared/platform/redact"
)

// Rules is how a store differs from the others in what package credit decides.
type Rules struct {
	// RefundsUnfinished is set if the store refunds a purchase that isn't consumed or acknowledged.
	RefundsUnfinished bool
	// RefundsByOrder is set if its refunds name an order, as a Void, and not a purchase.
	RefundsByOrder bool
	// OneReceiptPerSubscription is set if one receipt stands for every period,
	// and a change of plan replaces it for good.
	OneReceiptPerSubscription bool
	// OneProductAtATime is set if a subscription's new product ends the one before.
	OneProductAtATime bool
	// AnyRefundEndsAccess is set if a partial refund ends access too.
	AnyRefundEndsAccess bool
	// AlwaysNamesPlan is set if the store names a plan for every sale, and not only
	// for one that differs from the product's usual terms.
	AlwaysNamesPlan bool
	// Merge returns the newer of two reports of a purchase, with what only the older one shows.
	Merge func(newer, older Purchase) Purchase
}

// Client speaks to one store. Every error is a *fault.Error that holds no
// secret. A client never retries, and puts a deadline on each call.
type Client interface {
	// Identify checks a receipt without the network, and says how to ask about
	// it. app may be empty; it and kind matter to Play alone.
	Identify(receipt redact.Secret, app string, kind Kind) (Ref, error)

	// Lookup asks the store. For a subscription the report also holds the
	// periods that were missed since the known ones.
	Lookup(ctx context.Context, ref Ref, known Known) (Report, error)

	// FindOrder resolves the order number in a buyer's email.
	FindOrder(ctx context.Context, orderID string) ([]Ref, error)

	// Prices returns, by receiptId, the prices that Lookup leaves out. The
	// purchases are of one app. One that the store doesn't know is left out.
	Prices(ctx context.Context, purchases []Purchase) (map[string]Price, error)

	// Finish consumes the products named, or acknowledges the purchase when
	// none is. It succeeds if nothing is left to do.
	Finish(ctx context.Context, p Purchase, consume []string) error

	// ReadNotice reads a notification: the data of Play's Pub/Sub message, or
	// Apple's signedPayload.
	ReadNotice(payload []byte) (Notice, error)

	// Feeds lists the store's records of what its notifications should have said.
	Feeds() []Feed

	// ReadFeed returns one page of a feed's notices between two times, and the
	// next page's token or "".
	ReadFeed(ctx context.Context, feed Feed, from, to time.Time, page string) (notices []Notice, next string, err error)
}

// Known is what the books know, and so how far a lookup must dig.
type Known struct {
	OrderIDs []string  // Play: the orders of a subscription's recorded periods
	Until    time.Time // their latest expiry
	Since    time.Time // earlier periods were another backend's
	// AllRefunds asks Play to report a refund that a developer made without
	// revoking, which only the order shows.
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
	// Upcoming are products on a Play subscription that aren't paid for yet.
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

	Void    *Void     // a Play refund to record
	Refresh *Ref      // a Play purchase to ask about
	Signed  *Purchase // Apple's own account of a purchase
}

// Void is Play's word that an order was refunded. It doesn't name the product.
type Void struct {
	Ref                // the token, and the order
	Quantity int64     // units in this event; 0 is all that is left
	At       time.Time // tells partial refunds of one order apart
}

// Feed is one app's voided list on Play, or its notification history in one of
// Apple's environments.
type Feed struct {
	App         string
	Environment string
	Reach       time.Duration // how far back it may safely be asked
}
