package api

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
)

// Item is a line of an order.
type Item struct {
	ItemID   string `json:"itemId"`
	Quantity *Int   `json:"quantity"` // 1 if left out
}

// OrderLines checks an order's items.
func OrderLines(items []Item) ([]wallet.Line, error) {
	lines := make([]wallet.Line, len(items))
	for i, item := range items {
		lines[i] = wallet.Line{ItemID: item.ItemID, Quantity: int64(*cmp.Or(item.Quantity, new(Int(1))))}
	}
	return wallet.MergeLines(lines)
}

// Spent is the answer of spendCoins and chargeCoins.
type Spent struct {
	Charged  catalog.Amounts `json:"charged"`
	Given    catalog.Amounts `json:"given,omitempty"`
	Balances catalog.Amounts `json:"balances"`
	Replayed bool            `json:"replayed"`
	EntryID  string          `json:"entryId"`
	Metadata json.RawMessage `json:"metadata,omitempty"`
	SettleBy time.Time       `json:"settleBy,omitzero"`
}

// NewSpent answers a spend or a charge.
func NewSpent(p wallet.Posted) Spent {
	return Spent{p.Given.Plus(p.Changes.Totals(), -1).WithCoins(), p.Given, p.Balances.Totals(), p.Replayed, p.EntryID, json.RawMessage(p.Metadata), p.SettleBy}
}
