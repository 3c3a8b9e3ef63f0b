// Package purchase is what a store confirms, in words that fit every store,
// with the rules for its owner.
package purchase

import (
	"math/big"
	"time"

	"github.com/coinledger/coinledger/shared/platform/redact"
)

// MaxQuantity bounds one line of a purchase or of a spend.
const MaxQuantity = 10_000

// Store is a store's name, as it is stored and as requests give it.
type Store string

// Kind says which of a store's APIs knows a purchase.
type Kind string

// The kinds. Some receipts don't show their kind, so a Ref's may be Unknown.
const (
	Unknown      Kind = ""
	OneTime      Kind = "one_time"
	Subscription Kind = "subscription"
)

// State says whether the buyer has paid. A refund doesn't change it.
type State string

// The states.
const (
	Paid      State = "paid"
	Pending   State = "pending"
	Cancelled State = "cancelled" // never paid
)

// Source says what a purchase cost the buyer.
type Source string

// The sources.
const (
	Sale       Source = "sale"
	Promo      Source = "promo"       // a code, a zero price or a shared purchase: worth its coins, as free ones
	Trial      Source = "trial"       // worth the product's trial coins
	PlanChange Source = "plan_change" // a switch that charged nothing: worth no coins
)

// Ref is what it takes to ask a store about a purchase.
type Ref struct {
	// ID is the receiptId: a doc.Key of the store's name and of ids that never
	// change for one payment. It is the LicenseID while the period isn't known.
	ID string `firestore:"receiptId"`
	// LicenseID is the key that all periods of a subscription share. Otherwise it equals ID.
	LicenseID string `firestore:"licenseId"`

	Store Store  `firestore:"store"`
	App   string `firestore:"app"` // package name or bundle id, if the store has apps
	Kind  Kind   `firestore:"kind"`

	// A store sets those of the following that it needs for a lookup. When a
	// subscription is due, it is asked about by Token, OriginalID and Environment alone.

	// Token is a secret that proves the purchase. It is kept only while there is work to do.
	Token redact.Secret `firestore:"token,omitempty"`
	// Support's search finds a purchase by its OrderID, which the buyer sees, or its TransactionID.
	OrderID       string `firestore:"orderId,omitempty"`
	TransactionID string `firestore:"transactionId,omitempty"` // empty asks for a subscription's latest
	OriginalID    string `firestore:"originalId,omitempty"`    // the TransactionID of the first payment
	Environment   string `firestore:"environment,omitempty"`   // which of the store's APIs knows it, if there are several
	// ReissuedAt is the date of an unrevoked permanent product that came under a
	// later transaction id: a restore, or a new payment after a refund.
	ReissuedAt time.Time `firestore:"reissuedAt,omitempty"`
}

// Line is one product of a purchase. Only a bundle has several.
type Line struct {
	ProductID string `firestore:"productId"`
	Quantity  int64  `firestore:"quantity"` // 1-10,000; always 1 for a subscription
	// Plan names the terms of the sale, such as a base plan or the period of an offer.
	Plan   string `firestore:"plan,omitempty"`
	Rental bool   `firestore:"rental,omitempty"`
}

// Price is what the store says that the buyer paid, before the store's fee.
type Price struct {
	Micros   int64  `firestore:"micros"`
	Currency string `firestore:"currency"`
}

// Purchase is one payment: a one-time product, or one period of a subscription.
type Purchase struct {
	Ref
	State  State  `firestore:"state"`
	Lines  []Line `firestore:"lines"` // never empty unless Cancelled
	Source Source `firestore:"source"`
	Test   bool   `firestore:"test,omitempty"`
	// Portion is the part of the product that this payment bought. Zero is all of it.
	Portion Portion `firestore:"paidPortion,omitempty"`

	// Buyer is the uid of the player who bought it, if the store can vouch for that.
	// It is then credited with no call from the app. It is stored only as the record's owner.
	Buyer string `firestore:"-"`

	AccountToken string `firestore:"accountToken,omitempty"` // from ParseAccountToken
	Shared       bool   `firestore:"shared,omitempty"`       // by family sharing or an assigned seat
	OfferCode    bool   `firestore:"offerCode,omitempty"`    // an offer code's redemption, not its renewals
	PromoCode    bool   `firestore:"promoCode,omitempty"`    // from a promo code

	PurchasedAt time.Time `firestore:"purchasedAt,omitempty"` // set once Paid
	OrderedAt   time.Time `firestore:"orderedAt,omitempty"`   // if that may be earlier, as for a slow payment
	StartedAt   time.Time `firestore:"startedAt,omitempty"`   // when its subscription began
	Country     string    `firestore:"country,omitempty"`
	Price       *Price    `firestore:"price,omitempty"`

	ExpiresAt time.Time `firestore:"expiresAt,omitempty"` // when a period's access ends, grace included
	Ended     bool      `firestore:"ended,omitempty"`     // the store says that the subscription won't renew or recover
	PaidFor   Span      `firestore:"paidFor,omitempty"`   // the time that a period bought, without grace
	TakesOver bool      `firestore:"takesOver,omitempty"` // it is no renewal, so it ends any period that is running
	Upgraded  bool      `firestore:"upgraded,omitempty"`  // it says that an upgrade replaced this period
	Past      bool      `firestore:"past,omitempty"`      // an earlier period than the receipt's latest
	Replaces  string    `firestore:"replaces,omitempty"`  // the LicenseID of the subscription that this one follows

	// PartialRefund is this period's share of what was refunded of its order,
	// if that isn't the whole order. A void doesn't say how much it is for.
	PartialRefund *Refund `firestore:"partialRefund,omitempty"`

	Consumed     bool `firestore:"consumed,omitempty"` // every line
	Acknowledged bool `firestore:"acknowledged,omitempty"`

	// What the store says of a subscription's next payment. Only support is told, so neither is stored.
	InGrace    bool `firestore:"-"` // it has failed, and access goes on while the store tries again
	RenewalOff bool `firestore:"-"`

	// AsOf orders accounts of one purchase: when the store was asked (taken before
	// the call), or when it signed.
	AsOf time.Time `firestore:"asOf"`
	// Refund is set only by evidence of a refund or of its reversal.
	Refund *Refund `firestore:"-"`
}

// Span is a stretch of time.
type Span struct {
	From  time.Time `firestore:"from"`
	Until time.Time `firestore:"until"`
}

// Portion is the stretch from From to To of a whole that has Of parts. A
// prorated charge is its amount of the price; the third payment of twelve is 2
// to 3 of 12.
type Portion struct {
	From int64 `firestore:"from"`
	To   int64 `firestore:"to"`
	Of   int64 `firestore:"of"`
}

// ProductID names the product, or a bundle's first.
func (p Purchase) ProductID() string {
	if len(p.Lines) == 0 {
		return ""
	}
	return p.Lines[0].ProductID
}

// Refund is the share of a purchase that has been given back so far.
type Refund struct {
	Parts int64 `firestore:"parts"` // 0 for a reversal
	Of    int64 `firestore:"of"`
	// At orders the evidence, and the latest wins. A store whose refunds can be
	// reversed must set it, if only to AsOf. Without it the share only grows.
	At time.Time `firestore:"at,omitempty"`
	// RevokedAt is when the store made the refund, which a repeated notification keeps.
	RevokedAt time.Time `firestore:"revokedAt,omitempty"`
	// PlanChange is set if the money went back because another plan took over, and not at the buyer's request.
	PlanChange bool `firestore:"planChange,omitempty"`
	// Unrevoked is set when the store left the purchase with the buyer. Such a refund
	// can stop a credit, but takes nothing back.
	Unrevoked bool `firestore:"-"`
}

// Full reports whether everything was given back.
func (r Refund) Full() bool { return r.Parts > 0 && r.Parts >= r.Of }

// Exceeds reports whether r is a greater share than other.
func (r Refund) Exceeds(other Refund) bool {
	return big.NewRat(r.Parts, max(r.Of, 1)).Cmp(big.NewRat(other.Parts, max(other.Of, 1))) > 0
}
