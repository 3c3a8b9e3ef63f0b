package books

import (
	"cmp"
	"context"
	"math/big"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
)

// Note goes with every form of the report.
const Note = "Money figures are estimates. They come from the prices that the stores say buyers paid, before fees and with any tax " +
	"that the store includes. Use them to apportion the totals in the stores' financial reports."

// The lines of a roll-forward of coins, in order. Opening and the signed flows add up to closing.
var flows = []string{
	"opening", "purchased", "granted", "refilled", "imported", "received", "spent", "charged", "refunded", "refundsReversed",
	"expired", "adjusted", "reversed", "settled", "transferred", "test", "closing",
}

// The same for the money that unspent paid coins cost.
var revenueFlows = []string{"opening", "sold", "imported", "refunded", "recognised", "closing"}

// The causes of recognised revenue.
var causes = []string{"spentOn", "adjustments", "imports", "refundsAndDebts"}

// Report is a period's books. docs/reports.md explains each figure.
type Report struct {
	Project string `json:"project"`
	Period
	Open         bool                 `json:"open"` // the period has not ended
	Note         string               `json:"note"`
	Wallets      int64                `json:"wallets"`
	Currencies   map[string]*Currency `json:"currencies"`
	UnspentValue Value                `json:"unspentValue"`
	ErasedValue  Value                `json:"unspentValueInErasedWallets"` // part of UnspentValue
	Recognised   map[string]Value     `json:"recognisedFrom"`              // by one of causes
	Revenue      map[string]Value     `json:"deferredRevenue"`             // by line of revenueFlows
}

// Currency is the books of one of the game's currencies.
type Currency struct {
	Paid    Sums             `json:"paid"` // by line of flows
	Free    Sums             `json:"free"`
	Debt    Sums             `json:"debt"` // wallets, and their paid and free parts, at the end
	Unspent *Holding         `json:"unspent"`
	By      map[string]Group `json:"unspentBy"` // valueCurrency, country, store, age and wallet
	Items   map[string]*Item `json:"spentOn"`
}

// Group splits unspent coins by one property.
type Group map[string]*Holding

// Holding is some unspent paid coins.
type Holding struct {
	Coins        *big.Int `json:"coins"`
	WithoutPrice *big.Int `json:"withoutPrice"` // those of them that Value leaves out
	Value        Value    `json:"value"`
}

// Item is what was spent on one item.
type Item struct {
	Quantity *big.Int `json:"quantity"`
	Paid     *big.Int `json:"paid"`
	Free     *big.Int `json:"free"`
	Value    Value    `json:"value"`
}

// Build reads a period's report. It calls progress with the number of wallets read.
func Build(ctx context.Context, source Source, p Period, progress func(wallets int64)) (*Report, error) {
	r := &Report{
		Project: source.Project, Period: p, Open: p.Until.After(source.Now), Note: Note, Currencies: map[string]*Currency{},
		ErasedValue: Value{}, Revenue: newValues(revenueFlows), Recognised: newValues(causes),
	}
	r.currency(catalog.Coins)
	agesAt := slices.MinFunc([]time.Time{p.Until, source.Now}, time.Time.Compare)
	var read int64
	err := eachAccount(ctx, source, p, statements, func(statements []statement) error {
		if len(statements) > 0 {
			r.Wallets++
		}
		for _, s := range statements {
			r.add(s, agesAt)
		}
		read++
		progress(read)
		return nil
	})
	r.UnspentValue = r.Revenue["closing"]
	return r, err
}

func (r *Report) currency(id string) *Currency {
	if r.Currencies[id] == nil {
		c := &Currency{Paid: Sums{}, Free: Sums{}, Debt: Sums{}, Unspent: newHolding(), By: map[string]Group{}, Items: map[string]*Item{}}
		for _, name := range flows {
			c.Paid[name], c.Free[name] = new(big.Int), new(big.Int)
		}
		for _, name := range []string{"wallets", "paid", "free"} {
			c.Debt[name] = new(big.Int)
		}
		for _, name := range groupings {
			c.By[name] = Group{}
		}
		r.Currencies[id] = c
	}
	return r.Currencies[id]
}

var groupings = []string{"valueCurrency", "country", "store", "age", "wallet"}

func (r *Report) add(s statement, now time.Time) {
	c := r.currency(s.currency)
	c.Paid.addAll(s.paid)
	c.Free.addAll(s.free)
	for name, value := range s.revenue {
		r.Revenue[name].add(value)
	}
	for name, value := range s.recognised {
		r.Recognised[name].add(value)
	}
	owner := "active"
	if wallet.IsErased(s.uid) {
		owner = "erased"
		r.ErasedValue.add(s.revenue["closing"])
	}
	if s.closing.Total() < 0 {
		c.Debt.addInt("wallets", 1)
	}
	c.Debt.addInt("paid", min(s.closing.Paid, 0))
	c.Debt.addInt("free", min(s.closing.Free, 0))
	for _, lot := range s.unspent {
		c.Unspent.add(lot)
		for i, name := range []string{lot.cost.Currency, lot.cost.Country, lot.cost.Store, age(lot.At, now), owner} {
			group, name := c.By[groupings[i]], cmp.Or(name, unknown)
			if group[name] == nil {
				group[name] = newHolding()
			}
			group[name].add(lot)
		}
	}
	for _, sale := range s.sales {
		if c.Items[sale.itemID] == nil {
			c.Items[sale.itemID] = &Item{new(big.Int), new(big.Int), new(big.Int), Value{}}
		}
		item := c.Items[sale.itemID]
		item.Quantity.Add(item.Quantity, sale.Quantity)
		item.Paid.Add(item.Paid, sale.Paid)
		item.Free.Add(item.Free, sale.Free)
		item.Value.add(sale.Value)
	}
}

func newHolding() *Holding { return &Holding{new(big.Int), new(big.Int), Value{}} }

func (h *Holding) add(lot costedLot) {
	h.Coins.Add(h.Coins, big.NewInt(lot.Unspent))
	h.Value.add(valueOf(lot.cost, lot.Unspent))
	if lot.cost.Currency == "" {
		h.WithoutPrice.Add(h.WithoutPrice, big.NewInt(lot.Unspent))
	}
}

const unknown = "unknown"

var ages = []string{"0-29 days", "30-89 days", "90-179 days", "180-364 days", "365 days or more", unknown}

func age(creditedAt, now time.Time) string {
	if creditedAt.IsZero() {
		return unknown
	}
	band, _ := slices.BinarySearch([]int64{29, 89, 179, 364}, int64(now.Sub(creditedAt)/(24*time.Hour)))
	return ages[band]
}
