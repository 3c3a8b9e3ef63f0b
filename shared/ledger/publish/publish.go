// Package publish has the pure rules for replacing one catalog with another:
// what may change, what has changed, and what the products were before.
package publish

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
)

// followTime is how long an instance may go on using a replaced catalog.
const followTime = time.Minute

// Content is what a catalog's file says. As JSON, it is such a file.
type Content struct {
	Currencies map[string]catalog.Currency `json:"currencies,omitempty"`
	Products   map[string]catalog.Product  `json:"products,omitempty"`
	Items      map[string]catalog.Item     `json:"items,omitempty"`
	Sales      []catalog.Sale              `json:"sales,omitempty"`
	TimeZone   string                      `json:"timeZone"`
}

// ContentOf leaves out a catalog's version and history.
func ContentOf(c *catalog.Catalog) Content {
	items := map[string]catalog.Item{}
	for _, id := range c.ItemIDs() {
		items[id], _ = c.Item(id)
	}
	return Content{c.Currencies, c.Products, items, salesInOrder(c), cmp.Or(c.TimeZone, "UTC")}
}

// Fingerprint is the same for catalogs with the same content.
func Fingerprint(c *catalog.Catalog) string { return catalog.Fingerprint(ContentOf(c)) }

func salesInOrder(c *catalog.Catalog) []catalog.Sale {
	return slices.SortedStableFunc(slices.Values(c.Sales), func(a, b catalog.Sale) int { return a.From.Compare(b.From) })
}

// Currencies is what wallets may hold because of earlier versions. It outlasts
// a currency's removal, since the wallets do.
type Currencies struct {
	EndsAt map[string]time.Time `firestore:"currencyEnds,omitempty"`
	Paid   map[string]bool      `firestore:"paidCurrencies,omitempty"`
}

// After adds what a catalog leaves behind when it is replaced.
func (past Currencies) After(c *catalog.Catalog) Currencies {
	next := Currencies{map[string]time.Time{}, map[string]bool{}}
	maps.Copy(next.EndsAt, past.EndsAt)
	maps.Copy(next.Paid, past.Paid)
	for id, currency := range c.Currencies {
		if delete(next.EndsAt, id); !currency.EndsAt.IsZero() {
			next.EndsAt[id] = currency.EndsAt.Truncate(time.Microsecond) // as the database does
		}
	}
	sold := func(terms catalog.Terms, plans map[string]catalog.Terms) {
		for _, t := range append(slices.Collect(maps.Values(plans)), terms) {
			for id := range t.Paid {
				next.Paid[id] = true
			}
		}
	}
	for _, product := range c.Products {
		sold(product.Terms, product.Plans)
	}
	for _, sale := range c.Sales {
		for _, product := range sale.Products {
			sold(product.Terms, product.Plans)
		}
	}
	return next
}

// RemovedFrom returns the currencies with an end that a catalog doesn't list.
func (past Currencies) RemovedFrom(c *catalog.Catalog) map[string]catalog.Currency {
	removed := map[string]catalog.Currency{}
	for id, endsAt := range past.EndsAt {
		if !c.HasCurrency(id) {
			removed[id] = catalog.Currency{EndsAt: endsAt}
		}
	}
	return removed
}

// Holders says which parts of a currency some wallet holds.
type Holders struct{ Paid, Free bool }

// NewEnds lists the currencies to which a catalog gives an end that they didn't have.
func (past Currencies) NewEnds(c *catalog.Catalog) []string {
	return slices.DeleteFunc(c.CurrencyIDs(), func(id string) bool {
		endsAt := c.Currencies[id].EndsAt.Truncate(time.Microsecond)
		return endsAt.IsZero() || endsAt.Equal(past.EndsAt[id])
	})
}

// Check refuses a catalog that would bring expired coins back, end paid ones, or
// destroy free ones without notice. It needs the holders of the currencies in NewEnds.
func (past Currencies) Check(previous, next *catalog.Catalog, holders map[string]Holders, now time.Time) *catalog.Mistake {
	newEnds := past.NewEnds(next)
	for _, id := range next.CurrencyIDs() {
		endsAt := next.Currencies[id].EndsAt.Truncate(time.Microsecond)
		ended, hadEnd := past.EndsAt[id]
		isNew := slices.Contains(newEnds, id)
		m := cmp.Or(
			// An instance that hasn't followed yet would still end it at the old time.
			catalog.MistakeIf(hadEnd && ended.Before(now.Add(followTime)) && !endsAt.Equal(ended),
				"has ended, or is about to, and can't be brought back; keep its endsAt: %s, and give the new currency another id", ended.Format(time.RFC3339Nano)),
			catalog.MistakeIf(isNew && (past.Paid[id] || holders[id].Paid),
				"is on a currency that has been sold or imported as paid, and paid coins must never expire; remove it").In("endsAt"),
			// While a currency is listed, a player may get some at any moment.
			catalog.MistakeIf(isNew && !endsAt.After(now) && (previous.HasCurrency(id) || holders[id].Free),
				"is in the past, so players would lose all of their %s at once, for good; write a time that is still ahead", id).In("endsAt"))
		if m != nil {
			return m.In("currencies", id)
		}
	}
	return nil
}
