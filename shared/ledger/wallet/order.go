package wallet

import (
	"cmp"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

const (
	maxLines       = 200
	maxQuantity    = 10_000
	maxItemIDBytes = 4 * 128 // a catalog's ids have at most 128 characters
)

// Order is what a spend or a charge pays for.
type Order struct {
	Lines []Line // from MergeLines

	// These guard an app's order, and are no part of its content.
	ExpectedTotal catalog.Amounts // unless it is nil
	ExpectedGives catalog.Amounts // unless it is nil
	ExpiresAt     time.Time       // unless it is zero

	// Only a server's charge has these.
	Amount, Gives catalog.Amounts
	Unlocks       []string
	PaidOnly      bool
	Reserve       time.Duration // no part of the content either
}

// MergeLines checks an order's lines. It adds up those for one item and sorts
// them, so that their order doesn't matter.
func MergeLines(lines []Line) (merged []Line, err error) {
	if len(lines) < 1 || len(lines) > maxLines {
		return nil, fault.New(fault.InvalidRequest, "items must have 1 to %d lines, not %d", maxLines, len(lines))
	}
	for _, line := range slices.SortedFunc(slices.Values(lines), func(a, b Line) int { return cmp.Compare(a.ItemID, b.ItemID) }) {
		if line.ItemID == "" {
			return nil, fault.New(fault.InvalidRequest, "every line of items needs an itemId")
		}
		if len(line.ItemID) > maxItemIDBytes { // before the id is copied and hashed
			return nil, fault.New(fault.UnknownItem, "the catalog has no item %.100q", line.ItemID)
		}
		if len(merged) == 0 || merged[len(merged)-1].ItemID != line.ItemID {
			merged = append(merged, Line{ItemID: line.ItemID})
		}
		sum := &merged[len(merged)-1]
		if line.Quantity < 1 || line.Quantity > maxQuantity-sum.Quantity {
			return nil, fault.New(fault.InvalidRequest, "the quantity of an item must be 1 to %d", maxQuantity)
		}
		sum.Quantity += line.Quantity
	}
	return merged, nil
}

func (o Order) content() string {
	parts := []any{o.Amount.Brief(), o.Gives.Brief(), o.Unlocks, o.PaidOnly}
	for _, line := range o.Lines {
		parts = append(parts, line.ItemID, line.Quantity)
	}
	return Content(parts...)
}

// Spend charges an order once per key, for an app (Spend) or a server (Charge).
func (t Tx) Spend(r Request, o Order) (Posted, error) {
	return t.Post(r, o.content(), func() (Change, error) {
		w := t.Wallet(r.UID)
		if !o.ExpiresAt.IsZero() && (!o.ExpiresAt.After(t.Now) || !o.ExpiresAt.After(w.OrdersClosedAt)) {
			// This write makes the refusal final. A copy of the order that is still
			// being committed fails on it, whatever that instance's clock says.
			if w.Exists() && o.ExpiresAt.After(w.OrdersClosedAt) {
				w.OrdersClosedAt = t.Now
			}
			return Change{}, fault.New(fault.Expired, "the order has expired, and was not charged")
		}
		return t.price(r, o)
	})
}

// price works out an order's change. Its refusals, and then those of the
// change's conditions, come in the order that docs/api.md gives.
func (t Tx) price(r Request, o Order) (Change, error) {
	c := Change{Take: o.Amount, Give: o.Gives, Unlock: Unlocks(o.Unlocks, time.Time{}), Reserve: o.Reserve}
	c.Conditions = Conditions{ExpectedTake: o.ExpectedTotal, ExpectedGive: o.ExpectedGives}
	var serverOnly, unavailable error
	for _, line := range o.Lines {
		item, _, known := t.Catalog.ItemAt(line.ItemID, t.Now)
		if !known {
			return c, fault.New(fault.UnknownItem, "the catalog has no item %.100q", line.ItemID)
		}
		if item.ServerOnly && r.Kind == Spend {
			serverOnly = cmp.Or(serverOnly, itemFault(fault.ServerOnly, "only a server can charge for %s", line.ItemID))
		}
		if !item.Available(t.Now) {
			unavailable = cmp.Or(unavailable, itemFault(fault.NotAvailable, "%s is not on sale at this time", line.ItemID))
		}
		if !item.Repeatable && line.Quantity > 1 {
			return c, fault.New(fault.InvalidRequest, "the quantity of %s must be 1, as it isn't repeatable", line.ItemID)
		}
		line.Unlocks, line.Entitlement, line.Group = item.Unlocks(line.ItemID) != "", item.Entitlement, item.Limit.Group
		if lasts := item.Lasts.Length(); item.Repeatable {
			line.Millis = lasts.Milliseconds() * line.Quantity
		} else if lasts > 0 {
			line.Until = t.Now.Add(lasts)
		}
		c.Lines = append(c.Lines, PricedLine{line, item.Price, item.Limit, item.Requires})
		c.Take, c.Give = c.Take.Plus(item.Price, line.Quantity), c.Give.Plus(item.Gives, line.Quantity)
		if item.PaidOnly {
			c.TakePaid = c.TakePaid.Plus(item.Price, line.Quantity)
		}
	}
	if o.PaidOnly {
		c.TakePaid = c.Take
	}
	return c, cmp.Or(t.CheckCurrencies(o.Amount, o.Gives), serverOnly, unavailable)
}

func itemFault(reason fault.Reason, format, itemID string) error {
	return fault.New(reason, format, itemID).With(map[string]any{"itemId": itemID})
}
