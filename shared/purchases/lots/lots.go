// Package lots says which purchases a wallet's paid coins came from, and what they cost.
//
// Paid coins are spent oldest first. So the unspent ones are the newest
// purchases, net of refunds, that add up to the paid balance. That needs nothing
// from a spend, and holds for any moment in a wallet's history.
package lots

import (
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// Lot is the paid coins, in one currency, that came from one purchase or from a
// player's imports. One with neither stands for coins whose origin isn't found.
type Lot struct {
	ReceiptID string
	Imported  *wallet.Imported
	At        time.Time // when it was credited; zero unless it is a purchase

	Net     int64 // its coins, less those refunded
	Unspent int64
}

// Cost is what was paid for some coins, and where. It keeps the total and the
// count, since a price per coin would have to be rounded.
type Cost struct {
	wallet.Money // its Currency is empty if the price is unknown
	Coins        int64
	Store        string
	Country      string
}

// Of returns the cost of n of the coins, in micros, rounded down.
func (c Cost) Of(n int64) *big.Int {
	value := big.NewInt(c.Micros)
	return value.Quo(value.Mul(value, big.NewInt(n)), big.NewInt(max(c.Coins, 1)))
}

// costOf returns what a purchase's paid coins in one currency cost. If it gave
// paid coins in several, each has an equal share of the price.
func costOf(r credit.Record, currency string) Cost {
	cost := Cost{Store: string(r.Store), Country: purchase.CountryCode(r.Country)}
	if r.Credit == nil || r.Price == nil {
		return cost
	}
	paid := r.Credit.PaidWorth()
	if i := slices.Index(slices.Sorted(maps.Keys(paid)), currency); i >= 0 {
		share := func(n int) int64 { return r.Price.Micros * int64(n) / int64(len(paid)) }
		cost.Coins, cost.Money = paid[currency], wallet.Money{Micros: share(i+1) - share(i), Currency: r.Price.Currency}
	}
	return cost
}
