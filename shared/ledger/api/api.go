// Package api has the requests and answers of the functions. They are apart from
// the stored documents, so that either can change without the other. docs/api.md
// describes them.
package api

import (
	"encoding/json"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

// Amounts is a total for each currency.
type Amounts = catalog.Amounts

// Receipt is verifyReceipt's request: the app's unverified proof of a purchase.
type Receipt struct {
	Store       string        `json:"store"`
	Receipt     redact.Secret `json:"receipt"`
	ProductID   string        `json:"productId"`
	PackageName string        `json:"packageName"`
}

// Credited is the answer of verifyReceipt and adminCredit.
type Credited struct {
	Credited  Amounts `json:"credited"`
	Balances  Amounts `json:"balances"`
	Replayed  bool    `json:"replayed"`
	Finish    bool    `json:"finish"`
	ReceiptID string  `json:"receiptId"`
	Rehearsal
}

// NewCredited answers a claim that succeeded.
func NewCredited(receiptID string, credited Amounts, balances wallet.Balances, replayed bool) Credited {
	return Credited{Credited: credited.WithCoins(), Balances: balances.Totals(), Replayed: replayed, Finish: true, ReceiptID: receiptID}
}

// Granted is grantCoins' answer.
type Granted struct {
	Credited Amounts         `json:"credited"`
	Balances Amounts         `json:"balances"`
	Replayed bool            `json:"replayed"`
	EntryID  string          `json:"entryId"`
	Metadata json.RawMessage `json:"metadata,omitempty"`
}

// NewGranted answers a grant.
func NewGranted(p wallet.Posted) Granted {
	return Granted{p.Changes.Totals(), p.Balances.Totals(), p.Replayed, p.EntryID, json.RawMessage(p.Metadata)}
}

// Adjusted is adminAdjust's answer.
type Adjusted struct {
	Changed  Amounts `json:"changed"`
	Balances Amounts `json:"balances"`
	Replayed bool    `json:"replayed"`
	EntryID  string  `json:"entryId"`
	Rehearsal
}

// Moved is adminTransfer's answer.
type Moved struct {
	Moved    Amounts `json:"moved"`
	Balances Amounts `json:"balances"` // the receiver's
	Replayed bool    `json:"replayed"`
	Rehearsal
}

// Justification says why an operator acts.
type Justification struct {
	Reason string `json:"reason"`
	Ticket string `json:"ticket"`
	DryRun bool   `json:"dryRun"`
	// ExpectedEffect is the fingerprint of the dry run's effect. The action is refused if it would have another.
	ExpectedEffect string `json:"expectedEffect,omitempty"`
}

// Balance is an amount of one currency in its two parts.
type Balance struct {
	Paid int64 `json:"paid"`
	Free int64 `json:"free"`
}

// Entry is one change to a balance.
type Entry struct {
	ID        string          `json:"id"`
	Seq       int64           `json:"seq"`
	Kind      string          `json:"kind"`
	Currency  string          `json:"currency"`
	Paid      int64           `json:"paid"`
	Free      int64           `json:"free"`
	At        time.Time       `json:"at"`
	DueAt     time.Time       `json:"dueAt,omitzero"` // when it happened, if it was written later
	Source    string          `json:"source,omitempty"`
	ReceiptID string          `json:"receiptId,omitempty"`
	Store     string          `json:"store,omitempty"`
	Lines     []Line          `json:"lines,omitempty"`
	Reason    string          `json:"reason,omitempty"`
	Operation string          `json:"operation,omitempty"`
	Given     int64           `json:"given,omitempty"`
	ExpiresAt time.Time       `json:"expiresAt,omitzero"`
	Unlocks   []string        `json:"unlocks,omitempty"`
	Reverses  string          `json:"reverses,omitempty"`
	SettleBy  time.Time       `json:"settleBy,omitzero"`
	Metadata  json.RawMessage `json:"metadata,omitempty"`
}

// Line is an item bought with coins, or a product bought with money.
type Line struct {
	ItemID      string    `json:"itemId,omitempty"`
	ProductID   string    `json:"productId,omitempty"`
	Quantity    int64     `json:"quantity"`
	Price       int64     `json:"price,omitempty"`
	Entitlement string    `json:"entitlement,omitempty"`
	Until       time.Time `json:"until,omitzero"`
}

// FromStored fills an answer's type from the stored fields of the same names,
// and from the document's id. Fields that the type lacks are never shown.
func FromStored[T any](page []doc.Snapshot) ([]T, error) {
	rows := make([]map[string]any, len(page))
	for i, s := range page {
		if err := s.Decode(&rows[i]); err != nil {
			return nil, err
		}
		rows[i]["id"] = s.Path.ID()
		if text, ok := rows[i]["metadata"].(string); ok { // stored as text, since Firestore can't hold every JSON value
			rows[i]["metadata"] = json.RawMessage(text)
		}
	}
	text, err := json.Marshal(rows)
	if err != nil {
		return nil, err
	}
	var answers []T
	err = json.Unmarshal(text, &answers)
	return answers, err
}
