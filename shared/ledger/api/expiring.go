package api

import (
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
)

// Expiring is free coins that expire at one time.
type Expiring struct {
	Currency  string    `json:"currency"`
	Amount    int64     `json:"amount"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// NewExpiring lists the coins that expire by their grant or with their currency, soonest first.
func NewExpiring(w wallet.Wallet, c *catalog.Catalog) (list []Expiring) {
	listed := Amounts{}
	for _, e := range w.Expiring {
		if end := c.Currencies[e.Currency].EndsAt; end.IsZero() || e.ExpiresAt.Before(end) {
			list, listed[e.Currency] = append(list, Expiring(e)), listed[e.Currency]+e.Amount
		}
	}
	for _, currency := range c.CurrencyIDs() {
		if end, rest := c.Currencies[currency].EndsAt, w.Balances[currency].Free-listed[currency]; !end.IsZero() && rest > 0 {
			list = append(list, Expiring{currency, rest, end})
		}
	}
	slices.SortStableFunc(list, func(a, b Expiring) int { return a.ExpiresAt.Compare(b.ExpiresAt) })
	return list
}
