package publish

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
)

// maxHistoryBytes bounds the history, as JSON, since every instance holds it.
const maxHistoryBytes = 2 << 20

// History returns the history of a catalog that replaces previous now. A product
// gets a revision only if a purchase made before now would otherwise change value.
// If the oldest revisions had to go, forgottenUntil is when the last of them ended.
func History(previous, next *catalog.Catalog, now time.Time) (history map[string][]catalog.Revision, forgottenUntil time.Time) {
	history = map[string][]catalog.Revision{}
	maps.Copy(history, previous.History)
	salesBefore, salesAfter := salesByProduct(previous), salesByProduct(next)
	for id, product := range previous.Products {
		var since time.Time
		if past := history[id]; len(past) > 0 {
			since = past[len(past)-1].Until
		}
		sales := salesBetween(salesBefore[id], since, now)
		if !reflect.DeepEqual(product, next.Products[id]) || !reflect.DeepEqual(sales, salesBetween(salesAfter[id], since, now)) {
			history[id] = append(slices.Clip(history[id]), catalog.Revision{Until: now, Product: product, Sales: sales})
		}
	}
	return history, forgetOldest(history)
}

// salesByProduct splits the sales into one for each product, in order.
func salesByProduct(c *catalog.Catalog) map[string][]*catalog.Sale {
	sales := map[string][]*catalog.Sale{}
	for _, sale := range salesInOrder(c) {
		for id, product := range sale.Products {
			sales[id] = append(sales[id], &catalog.Sale{From: sale.From, Until: sale.Until, Products: map[string]catalog.ProductSale{id: product}})
		}
	}
	return sales
}

func salesBetween(sales []*catalog.Sale, from, until time.Time) (between []*catalog.Sale) {
	for _, sale := range sales {
		if sale.From.Before(until) && sale.Until.After(from) {
			between = append(between, sale)
		}
	}
	return between
}

func forgetOldest(history map[string][]catalog.Revision) (until time.Time) {
	all := slices.Concat(slices.Collect(maps.Values(history))...)
	slices.SortFunc(all, func(newer, older catalog.Revision) int { return older.Until.Compare(newer.Until) })
	size := 0
	for _, revision := range all {
		text, _ := json.Marshal(revision) // can't fail for plain values
		if size += len(text); size > maxHistoryBytes {
			until = revision.Until
			break
		}
	}
	for id, past := range history {
		if kept := slices.IndexFunc(past, func(r catalog.Revision) bool { return r.Until.After(until) }); kept < 0 {
			delete(history, id)
		} else {
			history[id] = past[kept:]
		}
	}
	return until
}

// maxPastRefills bounds the history of refills. A wallet that hasn't been used
// since an older change goes by the oldest rule that is left.
const maxPastRefills = 200

// PastRefills returns the history of refills of a catalog that replaces previous now.
func PastRefills(previous, next *catalog.Catalog, now time.Time) []catalog.PastRefill {
	past := slices.Clip(previous.PastRefills)
	for _, id := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(previous.Refilling(), next.Refilling())))) {
		if before := previous.Currencies[id].Refill; before != next.Currencies[id].Refill {
			past = append(past, catalog.PastRefill{Currency: id, Until: now, Refill: before})
		}
	}
	return past[max(len(past)-maxPastRefills, 0):]
}
