package store

import (
	"context"
	"time"

	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// Client speaks to one store. The other interfaces in this file are optional.
//
// Every error is a *fault.Error that holds no secret: store_unavailable if it says
// nothing about the purchase, and receipt_not_found if the store may know it later.
// A client never retries, puts a deadline on each call, and calls purchase.Pace before it.
type Client interface {
	// Lookup asks the store. For a subscription the report also holds the
	// periods that were missed since the known ones.
	Lookup(ctx context.Context, ref purchase.Ref, known purchase.Known) (purchase.Report, error)
}

// ReceiptReader is the client of a store that gives the app a receipt for verifyReceipt.
type ReceiptReader interface {
	// Identify checks a receipt without the network, and says how to ask about
	// it. app and kind are hints, and may be empty.
	Identify(receipt redact.Secret, app string, kind purchase.Kind) (purchase.Ref, error)
}

// NoticeReader is the client of a store whose notifications can be read from their payload alone.
type NoticeReader interface {
	ReadNotice(payload []byte) (purchase.Notice, error)
}

// OrderFinder lets support find a purchase that has no record.
type OrderFinder interface {
	// FindOrder resolves the order number in a buyer's email, or fails as unknown_order.
	FindOrder(ctx context.Context, orderID string) ([]purchase.Ref, error)
}

// Finisher is the client of a store that must be told of a delivery.
type Finisher interface {
	// Finish consumes the products named, or acknowledges the purchase when
	// none is. It succeeds if nothing is left to do.
	Finish(ctx context.Context, p purchase.Purchase, consume []string) error
}

// FeedReader lets reconciliation find what the notifications missed.
type FeedReader interface {
	Feeds() []purchase.Feed
	// ReadFeed returns one page of a feed's notices between two times, and the
	// next page's token or "".
	ReadFeed(ctx context.Context, feed purchase.Feed, from, to time.Time, page string) (notices []purchase.Notice, next string, err error)
}

// Pricer is the client of a store whose lookups leave prices out.
type Pricer interface {
	// Prices returns prices by receiptId. The purchases are of one app, and have
	// an OrderID. One that the store doesn't know is left out.
	Prices(ctx context.Context, purchases []purchase.Purchase) (map[string]purchase.Price, error)
}

// Checker lets "coinledger doctor" find out whether the store accepts our credentials.
type Checker interface {
	Check(ctx context.Context) error
}
