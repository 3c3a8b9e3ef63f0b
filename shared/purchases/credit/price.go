package credit

import (
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// A new order may take a while to show at the store. An old one that is unknown stays so.
const (
	priceRetry          = time.Hour
	priceAbandonedAfter = 3 * 24 * time.Hour
)

// LacksPrice reports whether the store's order could tell what a credited purchase cost.
func (r Record) LacksPrice() bool {
	return r.Credit != nil && r.Price == nil && r.OrderID != "" && !r.Test
}

// NotePrice records the store's answer about a purchase's price, if it had one.
// Otherwise the store is asked again for a while, if mayCome is set.
func (t Tx) NotePrice(receiptID string, prices map[string]purchase.Price, mayCome bool) {
	r := t.Record(receiptID)
	if price, known := prices[receiptID]; known && r.LacksPrice() {
		r.Price = &price
		t.announcePrice(r)
	}
	r.PriceDueAt = time.Time{}
	if mayCome && r.LacksPrice() && t.Now.Sub(r.Credit.At) < priceAbandonedAfter {
		r.PriceDueAt = t.Now.Add(priceRetry)
	}
}

// DuePrices finds the purchases whose price is to be fetched.
func DuePrices(by time.Time) doc.Query { return doc.Where(records, "priceDueAt", doc.AtMost, by) }
