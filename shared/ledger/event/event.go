// Package event turns what a decision did into events for a studio's servers.
//
// An event is a document in its operation's own commit, so there is one exactly
// if the operation happened. Package outbox then publishes it and removes it.
// Everything here is pure.
package event

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/config"
)

// Collection holds the events that wait to be published. Their ids are random and
// no field is indexed, so Firestore can spread any rate of them over its servers.
const Collection = "coinEvents"

// Waiting is an event as it is stored.
type Waiting struct {
	Type string    `firestore:"type"`
	At   time.Time `firestore:"at"`
	JSON string    `firestore:"json"` // the Event
}

// The types that aren't an entry's kind.
const (
	Erasure = "erasure"
	Price   = "price" // the store has told a purchase's price after its credit
)

// Types lists every type of event.
var Types = []string{
	"purchase", "refund", "refund_reversal", "spend", "charge", "grant", "adjustment",
	"reversal", "transfer", "import", "expiry", "refill", Erasure, Price,
}

// wanted reports whether the settings ask for a type. A late price is no
// operation, so by default only the view of revenue in BigQuery calls for it.
func wanted(settings *config.Events, eventType string) bool {
	if settings.Types != nil {
		return slices.Contains(*settings.Types, eventType)
	}
	return eventType != Price || settings.BigQuery != ""
}

// Event is what a listener gets. docs/api.md describes the fields.
type Event struct {
	ID      string    `json:"id"`
	Type    string    `json:"type"`
	UID     string    `json:"uid"`
	Time    time.Time `json:"time"`
	Version int64     `json:"version"` // of the wallet, after the commit
	Seq     int64     `json:"seq"`     // of the wallet's last entry, after the operation

	Changes    Balances `json:"changes"`
	Settlement Balances `json:"settlement,omitempty"` // what then moved between the parts, because of a debt
	Balances   Balances `json:"balances"`

	EntryID      string                 `json:"entryId,omitempty"`
	Items        []api.Line             `json:"items,omitempty"`
	Entitlements map[string]Entitlement `json:"entitlements,omitempty"`
	Reason       string                 `json:"reason,omitempty"`
	Metadata     json.RawMessage        `json:"metadata,omitempty"`
	ExpiresAt    time.Time              `json:"expiresAt,omitzero"`
	SettleBy     time.Time              `json:"settleBy,omitzero"`
	Reverses     string                 `json:"reverses,omitempty"`
	From         string                 `json:"from,omitempty"`
	To           string                 `json:"to,omitempty"`

	*Purchase
}

// Balances is an amount in paid and free parts, by currency.
type Balances map[string]api.Balance

// Entitlement is the access that a player has after the commit.
type Entitlement struct {
	Active    bool       `json:"active"`
	ExpiresAt *time.Time `json:"expiresAt"` // nil if it is for ever, or has been taken away
}

// Purchase is the payment that an event is about.
type Purchase struct {
	ReceiptID   string     `json:"receiptId"`
	Store       string     `json:"store"`
	ProductID   string     `json:"productId"`
	Products    []api.Line `json:"products"`
	OrderID     string     `json:"orderId,omitempty"`
	Source      string     `json:"source"`
	Test        bool       `json:"test"`
	PurchasedAt time.Time  `json:"purchasedAt,omitzero"`
	Country     string     `json:"country,omitempty"`
	Price       *Money     `json:"price,omitempty"`

	RefundedPercent float64 `json:"refundedPercent"` // in all, so far
	// Share is the part of the price that this event adds to revenue: 1 for a
	// purchase, and -0.5 for a refund of half of it.
	Share float64 `json:"share"`
}

// Money is an amount of real money, as decimal text so that nothing is rounded.
type Money struct {
	Amount   string `json:"amount"`
	Currency string `json:"currency"`
}
