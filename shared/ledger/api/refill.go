package api

import (
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
)

// Refill is the timer of a currency that refills. Its times are null while the balance is full.
type Refill struct {
	Amount       int64      `json:"amount"`
	UpTo         int64      `json:"upTo"`
	EverySeconds int64      `json:"everySeconds,omitempty"` // left out if it follows the calendar
	NextAt       *time.Time `json:"nextAt"`
	FullAt       *time.Time `json:"fullAt"`
}

// NewRefills shows a wallet's clocks.
func NewRefills(clocks map[string]wallet.Refill, balances wallet.Balances, c *catalog.Catalog) map[string]Refill {
	refills := map[string]Refill{}
	for currency, clock := range clocks {
		r := Refill{Amount: clock.Amount, UpTo: clock.UpTo, EverySeconds: int64(clock.Every.Length().Seconds())}
		if !clock.NextAt.IsZero() {
			r.NextAt, r.FullAt = &clock.NextAt, new(clock.FullAt(c, balances[currency].Total()))
		}
		refills[currency] = r
	}
	return refills
}
