// Package catalog describes a game's economy as plain values: its currencies,
// the products that the stores sell, the items that coins buy, and sales. It
// knows nothing of the file that they are read from.
//
// A Catalog and the maps in it are shared between requests. Never change them.
package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

// Coins is the currency that exists without being listed.
const Coins = "coins"

// ErrUnknownCurrency is the cause of a refusal that a newer catalog might not give.
var ErrUnknownCurrency = errors.New("unknown currency")

// Catalog is one version of the economy. A field's json tag is its key in the file.
type Catalog struct {
	Version    int64               // 0: the deployed file's catalog
	Currencies map[string]Currency `json:"currencies,omitzero"`
	Products   map[string]Product  `json:"products,omitzero"`
	Items      map[string]Item     `json:"items,omitzero"` // read them with Item and ItemIDs
	Sales      []Sale              `json:"sales,omitzero"`
	TimeZone   string              `json:"timeZone,omitzero"` // empty: UTC

	// EncodedItems replaces Items in a published catalog. As JSON, an item takes a fifth of the memory.
	EncodedItems map[string]string `json:"-"`
	// History has what publications have replaced, by product, oldest first.
	History map[string][]Revision
	// PastRefills has the refills that publications have replaced, oldest first.
	PastRefills []PastRefill `json:",omitzero"`
	// Removed has the currencies with an end that are no longer listed. They still end.
	Removed map[string]Currency

	indexOnce sync.Once
	index     index
}

// Currency is anything that players hold and use up.
type Currency struct {
	EndsAt time.Time `json:"endsAt,omitzero"` // all of it expires then; zero: never
	Refill Refill    `json:"refill,omitzero"`
}

// HasCurrency reports whether the currency exists, even if it has ended.
func (c *Catalog) HasCurrency(id string) bool {
	_, listed := c.Currencies[id]
	return listed || id == Coins
}

// EndOf returns when all of a currency expires, or zero if it never does.
func (c *Catalog) EndOf(currency string) time.Time {
	return cmp.Or(c.Currencies[currency], c.Removed[currency]).EndsAt
}

// HasEnded reports whether all of a currency has expired.
func (c *Catalog) HasEnded(currency string, now time.Time) bool {
	end := c.EndOf(currency)
	return !end.IsZero() && !now.Before(end)
}

// CurrencyIDs returns every currency, including coins, in order.
func (c *Catalog) CurrencyIDs() []string { return slices.Clone(c.indexed().currencyIDs) }

// Amounts is a quantity of each currency, without zeros. In a plan or a sale,
// nil leaves the usual amounts in place, and an empty map replaces them with nothing.
type Amounts map[string]int64

// UnmarshalJSON reads an object by currency, or a bare number, which means coins.
func (a *Amounts) UnmarshalJSON(text []byte) error {
	if text[0] != '{' && text[0] != 'n' {
		text = []byte(`{"` + Coins + `":` + string(text) + `}`)
	}
	err := json.Unmarshal(text, (*map[string]int64)(a))
	maps.DeleteFunc(*a, func(_ string, n int64) bool { return n == 0 })
	return err
}

// Plus returns a new sum of a and so many times b.
func (a Amounts) Plus(b Amounts, times int64) Amounts {
	sum := Amounts{}
	maps.Copy(sum, a)
	for currency, n := range b {
		sum[currency] += n * times
	}
	maps.DeleteFunc(sum, func(_ string, n int64) bool { return n == 0 })
	return sum
}

// NonZero returns a copy without zeros.
func (a Amounts) NonZero() Amounts { return a.Plus(nil, 0) }

// WithCoins returns a copy that has coins even if there are none, as apps expect.
func (a Amounts) WithCoins() Amounts {
	all := Amounts{Coins: 0}
	maps.Copy(all, a)
	return all
}

// Brief returns a for an answer: a bare number if it is only coins.
func (a Amounts) Brief() any {
	if n, ok := a[Coins]; len(a) == 0 || len(a) == 1 && ok {
		return n
	}
	return a
}

// or returns a, or usual if a isn't set.
func (a Amounts) or(usual Amounts) Amounts {
	if a == nil {
		return usual
	}
	return a
}

// Sale changes some products and items from From until just before Until.
type Sale struct {
	From     time.Time              `json:"from" required:"true"`
	Until    time.Time              `json:"until" required:"true"`
	Products map[string]ProductSale `json:"products,omitzero"`
	Items    map[string]ItemSale    `json:"items,omitzero"`
}

// SaleAt searches sales that are in order and don't overlap. It returns an
// empty Sale if none is on.
func SaleAt(sales []*Sale, at time.Time) Sale {
	i, found := slices.BinarySearchFunc(sales, at, func(s *Sale, at time.Time) int { return s.From.Compare(at) })
	if !found {
		i--
	}
	if i < 0 || !at.Before(sales[i].Until) {
		return Sale{}
	}
	return *sales[i]
}
