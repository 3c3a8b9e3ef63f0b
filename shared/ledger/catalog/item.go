package catalog

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// Item is something that coins buy.
type Item struct {
	Name       string  `json:"name,omitzero"`
	Price      Amounts `json:"price,omitzero" required:"true"`
	Gives      Amounts `json:"gives,omitzero"`
	Repeatable bool    `json:"repeatable,omitzero"`
	PaidOnly   bool    `json:"paidOnly,omitzero"`
	ServerOnly bool    `json:"serverOnly,omitzero"`
	Limit      Limit   `json:"limit,omitzero"` // zero: no limit

	// Entitlement is what it unlocks, if that isn't its own id. With Lasts it is a
	// rental or, if it is repeatable, a pass whose times add up.
	Entitlement string `json:"entitlement,omitzero"`
	Lasts       Per    `json:"lasts,omitzero"`

	Requires string    `json:"requires,omitzero"` // an entitlement that must be live
	From     time.Time `json:"from,omitzero"`
	Until    time.Time `json:"until,omitzero"`
}

// Unlocks returns the entitlement that the item with the id gives, or "".
func (i Item) Unlocks(id string) string {
	if i.Repeatable && i.Lasts == "" {
		return ""
	}
	return cmp.Or(i.Entitlement, id)
}

// Available reports whether the item can be bought at a time.
func (i Item) Available(now time.Time) bool {
	return !now.Before(i.From) && (i.Until.IsZero() || now.Before(i.Until))
}

// CanReward reports whether the item is safe to give for an ad: no app can take it by itself, or without end.
func (i Item) CanReward() bool { return i.ServerOnly && i.Limit.Count > 0 }

// ItemSale replaces those of an item's amounts that it sets.
type ItemSale struct {
	Price Amounts `json:"price,omitzero"`
	Gives Amounts `json:"gives,omitzero"`
}

// Limit is how many units a wallet may buy in each window of time. A window that is
// a length of time starts with the first purchase after the last one ended.
type Limit struct {
	Count int64  `json:"count" required:"true"`
	Per   Per    `json:"per" required:"true"`
	Group string `json:"group,omitzero"` // the items of one group share a count
}

// Item returns an item as it is outside sales.
func (c *Catalog) Item(id string) (item Item, ok bool) {
	if text, encoded := c.EncodedItems[id]; encoded {
		err := json.Unmarshal([]byte(text), &item)
		return item, err == nil
	}
	item, ok = c.Items[id]
	return item, ok
}

// ItemIDs returns every item's id, in no order.
func (c *Catalog) ItemIDs() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(c.Items)), maps.Keys(c.EncodedItems))
}

// ItemAt returns an item with the values of the sale that is on, if any, and
// when that sale ends.
func (c *Catalog) ItemAt(id string, now time.Time) (item Item, saleEndsAt time.Time, ok bool) {
	item, ok = c.Item(id)
	sale := SaleAt(c.ItemSales(id), now)
	item.Price, item.Gives = sale.Items[id].Price.or(item.Price), sale.Items[id].Gives.or(item.Gives)
	return item, sale.Until, ok
}
