package catalog

import (
	"iter"
	"slices"
	"time"
)

// Sold is what a product gave under one plan at one moment.
type Sold struct {
	Kind        Kind
	Name        string
	Entitlement string
	Lasts       Per
	Terms
	PlanListed     bool
	ListsBasePlans bool
	SaleEndsAt     time.Time // zero: no sale was on
}

// AsSold yields the product as it was when it was bought, and then as
// each later version of the catalog has it. A purchase is valued by the first
// that can credit it, so a publication can release a held purchase, and can't
// change what any other is worth.
func AsSold(c *Catalog, id, plan string, boughtAt time.Time) iter.Seq[Sold] {
	sold := func(p Product, sales []*Sale) Sold {
		sale := SaleAt(sales, boughtAt)
		s := Sold{Kind: p.Kind, Name: p.Name, Entitlement: p.Entitlement, Lasts: p.Lasts, Terms: p.TermsOf(plan, sale.Products[id]), SaleEndsAt: sale.Until}
		for listed := range p.Plans {
			s.PlanListed, s.ListsBasePlans = s.PlanListed || listed == plan, s.ListsBasePlans || isBasePlan(listed)
		}
		return s
	}
	return func(yield func(Sold) bool) {
		for _, past := range c.History[id] {
			if boughtAt.Before(past.Until) && !yield(sold(past.Product, past.Sales)) {
				return
			}
		}
		if product, ok := c.Products[id]; ok {
			yield(sold(product, c.ProductSales(id)))
		}
	}
}

// ChangedBetween reports whether a publication or a sale may have changed what a
// product gives between two times.
func ChangedBetween(c *Catalog, id string, from, to time.Time) bool {
	between := func(t time.Time) bool { return t.After(from) && !t.After(to) }
	startsOrEnds := func(s *Sale) bool { return between(s.From) || between(s.Until) }
	return slices.ContainsFunc(c.ProductSales(id), startsOrEnds) || slices.ContainsFunc(c.History[id], func(past Revision) bool {
		return between(past.Until) || slices.ContainsFunc(past.Sales, startsOrEnds)
	})
}

// HasFirstBonus reports whether any product, or any sale of one, has a first bonus.
func (c *Catalog) HasFirstBonus() bool {
	for id, product := range c.Products {
		onSale := func(s *Sale) bool { return len(s.Products[id].FirstBonus) > 0 }
		if len(product.FirstBonus) > 0 || slices.ContainsFunc(c.ProductSales(id), onSale) {
			return true
		}
	}
	return false
}

// EndsFingerprint changes when a currency's end does.
func (c *Catalog) EndsFingerprint() string {
	ends := map[string]int64{}
	for id, currency := range c.Currencies {
		if !currency.EndsAt.IsZero() {
			ends[id] = currency.EndsAt.UnixMilli()
		}
	}
	return Fingerprint(ends)[:8]
}

// Play's ids are in lower case, and an Apple offer's period starts with a capital P.
func isBasePlan(id string) bool { return id != "" && id[0] != 'P' }
