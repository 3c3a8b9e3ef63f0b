package catalog

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
)

// index is what lookups need, worked out on a catalog's first use.
type index struct {
	refilling               []string
	currencyIDs             []string
	zone                    *time.Location
	productSales, itemSales map[string][]*Sale // by id, in order of start
	fingerprints            map[string]string  // by product
	fingerprintOfAll        string
}

func (c *Catalog) indexed() *index {
	c.indexOnce.Do(func() {
		zone, _ := time.LoadLocation(c.TimeZone) // Check reports the error
		x := index{zone: cmp.Or(zone, time.UTC), productSales: map[string][]*Sale{}, itemSales: map[string][]*Sale{}, fingerprints: map[string]string{}}
		x.currencyIDs = slices.AppendSeq([]string{Coins}, maps.Keys(c.Currencies))
		x.currencyIDs = slices.Compact(slices.Sorted(slices.Values(x.currencyIDs)))
		x.refilling = slices.DeleteFunc(slices.Clone(x.currencyIDs), func(id string) bool { return c.Currencies[id].Refill.Amount == 0 })
		for _, sale := range slices.SortedStableFunc(slices.Values(c.Sales), func(a, b Sale) int { return a.From.Compare(b.From) }) {
			for id := range sale.Products {
				x.productSales[id] = append(x.productSales[id], &sale)
			}
			for id := range sale.Items {
				x.itemSales[id] = append(x.itemSales[id], &sale)
			}
		}
		// Past definitions count, because one that has come and gone can still credit a purchase.
		for _, id := range slices.AppendSeq(slices.Collect(maps.Keys(c.History)), maps.Keys(c.Products)) {
			var definitions []string
			current := Fingerprint(c.Products[id])
			for _, past := range c.History[id] {
				definitions = append(definitions, Fingerprint(past.Product))
				if _, listed := c.Products[id]; !listed {
					current = Fingerprint(past.Until) // it may have come and gone again unchanged
				}
			}
			x.fingerprints[id] = Fingerprint(slices.Compact(append(definitions, current)))
		}
		x.fingerprintOfAll = Fingerprint(x.fingerprints)
		c.index = x
	})
	return &c.index
}

// ProductSales returns the sales that change a product, in order of start.
func (c *Catalog) ProductSales(id string) []*Sale { return c.indexed().productSales[id] }

// ItemSales is ProductSales for an item.
func (c *Catalog) ItemSales(id string) []*Sale { return c.indexed().itemSales[id] }

// ProductsFingerprint changes when one of the products is added, changed or
// removed, and not with sales. With no ids, it covers every product.
func (c *Catalog) ProductsFingerprint(ids ...string) string {
	if len(ids) == 0 {
		return c.indexed().fingerprintOfAll
	}
	fingerprints := map[string]string{}
	for _, id := range ids {
		fingerprints[id] = c.indexed().fingerprints[id]
	}
	return Fingerprint(fingerprints)
}

// Fingerprint is a short hash of a plain value's JSON.
func Fingerprint(value any) string {
	text, _ := json.Marshal(value) // can't fail for plain values, and sorts the keys of maps
	return fmt.Sprintf("%.12x", sha256.Sum256(text))
}
