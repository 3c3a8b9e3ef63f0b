package catalog

import (
	"encoding/json"
	"maps"
	"slices"
	"time"
	_ "time/tzdata" // a function's image may have no zone files
)

// Item is something that coins buy.
type Item struct {
	Price      Amounts `json:"price,omitzero" required:"true"`
	Gives      Amounts `json:"gives,omitzero"`
	Repeatable bool    `json:"repeatable,omitzero"`
	PaidOnly   bool    `json:"paidOnly,omitzero"`
	ServerOnly bool    `json:"serverOnly,omitzero"`
	Limit      Limit   `json:"limit,omitzero"` // zero: no limit
}

// ItemSale replaces those of an item's amounts that it sets.
type ItemSale struct {
	Price Amounts `json:"price,omitzero"`
	Gives Amounts `json:"gives,omitzero"`
}

// Limit is how many units a wallet may buy in each window of time.
type Limit struct {
	Count int64 `json:"count" required:"true"`
	Per   Per   `json:"per" required:"true"`
}

// Per is the length of a limit's window.
type Per string

// The lengths of a window.
const (
	Day   Per = "day"
	Week  Per = "week"
	Month Per = "month"
	Ever  Per = "ever"
)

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

// Window returns, in UTC, the calendar day, week or month of the catalog's time
// zone that contains now. Weeks start on Monday. For Ever, both times are zero.
func (c *Catalog) Window(per Per, now time.Time) (start, end time.Time) {
	now = now.In(c.indexed().zone)
	year, month, day := now.Date()
	midnight := func(month time.Month, day int) time.Time {
		t := time.Date(year, month, day, 0, 0, 0, 0, now.Location())
		if t.Hour() == 23 { // daylight saving time skipped this midnight
			_, t = t.ZoneBounds()
		}
		return t.UTC()
	}
	switch per {
	case Day:
		return midnight(month, day), midnight(month, day+1)
	case Week:
		monday := day - int(now.Weekday()+6)%7
		return midnight(month, monday), midnight(month, monday+7)
	case Month:
		return midnight(month, 1), midnight(month+1, 1)
	}
	return time.Time{}, time.Time{}
}
