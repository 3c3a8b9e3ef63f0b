package walletview

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
)

// shop is what an app needs to draw its shop. An amount in it is a bare number if it is only coins.
type shop struct {
	Prices   json.RawMessage `json:"prices,omitempty"`
	Offers   json.RawMessage `json:"offers,omitempty"`
	Products json.RawMessage `json:"products,omitempty"`
}

// listingAll makes requests for the whole shop take turns. A large catalog takes
// many times its JSON's size while it is listed, so 80 at once would exhaust an instance.
var listingAll sync.Mutex

// offer is an item that has more than a price.
type offer struct {
	Name string `json:"name,omitempty"`
	terms
	Requires     string    `json:"requires,omitempty"`
	Until        time.Time `json:"until,omitzero"`
	Group        string    `json:"group,omitempty"`
	RegularPrice any       `json:"regularPrice,omitempty"`
	Gives        any       `json:"gives,omitempty"` // during a sale
	SaleEndsAt   time.Time `json:"saleEndsAt,omitzero"`
	Remaining    *int64    `json:"remaining,omitempty"`
	ResetsAt     time.Time `json:"resetsAt,omitzero"`
}

// terms say what an item or a pass unlocks, and for how long.
type terms struct {
	Entitlement  string `json:"entitlement,omitempty"`
	LastsSeconds int64  `json:"lastsSeconds,omitempty"`
}

// product is one that has a name, is a pass, is on sale, or whose first bonus the player has yet to get.
type product struct {
	Name string `json:"name,omitempty"`
	terms
	Paid       any       `json:"paid"`
	Bonus      any       `json:"bonus"`
	FirstBonus any       `json:"firstBonus,omitempty"`
	SaleEndsAt time.Time `json:"saleEndsAt,omitzero"`
}

func (a Account) readShop(ctx context.Context, env *boot.Env, ids []string) (shop, error) {
	hasLimit := func(id string) bool {
		item, _ := a.catalog.Item(id)
		return item.Limit.Count > 0
	}
	limited := []string{}
	for _, id := range ids {
		if item, _ := a.catalog.Item(id); item.Limit.Count > 0 {
			limited = append(limited, wallet.UsageID(id, item.Limit.Group))
		}
	}
	if ids == nil && slices.ContainsFunc(a.catalog.ItemIDs(), hasLimit) {
		limited = nil // a query reads only those that the player has bought
	}
	usage, err := readUnder[wallet.Usage](ctx, env, a.uid, wallet.Limits, limited)
	maps.Copy(usage, a.usage)
	return a.shop(ids, usage, a.now), err
}

// shop lists the items and products with the ids, or all of them if ids is nil.
func (a Account) shop(ids []string, usage map[string]wallet.Usage, now time.Time) shop {
	itemIDs, productIDs := ids, ids
	if ids == nil {
		listingAll.Lock()
		defer listingAll.Unlock()
		itemIDs, productIDs = a.catalog.ItemIDs(), slices.Collect(maps.Keys(a.catalog.Products))
	}
	prices, offers, products := map[string]any{}, map[string]offer{}, map[string]product{}
	for _, id := range itemIDs {
		item, saleEndsAt, known := a.catalog.ItemAt(id, now)
		if !known || !item.Available(now) {
			continue
		}
		prices[id] = item.Price.Brief()
		o := offer{Name: item.Name, terms: terms{item.Entitlement, int64(item.Lasts.Length().Seconds())}, Requires: item.Requires,
			Until: item.Until, Group: item.Limit.Group, SaleEndsAt: saleEndsAt}
		if !saleEndsAt.IsZero() {
			regular, _ := a.catalog.Item(id)
			if o.RegularPrice = regular.Price.Brief(); len(item.Gives) > 0 {
				o.Gives = item.Gives.Brief()
			}
		}
		if item.Limit.Count > 0 {
			o.Remaining = new(int64)
			*o.Remaining, o.ResetsAt = usage[wallet.UsageID(id, item.Limit.Group)].Remaining(a.catalog, item.Limit, now)
		}
		if o != (offer{}) {
			offers[id] = o
		}
	}
	for _, id := range productIDs {
		for sold := range catalog.AsSold(a.catalog, id, "", now) {
			p := product{Name: sold.Name, Paid: sold.Paid.Brief(), Bonus: a.withoutEnded(sold.Bonus, now).Brief(), SaleEndsAt: sold.SaleEndsAt}
			if first := a.withoutEnded(sold.FirstBonus, now); len(first) > 0 && !slices.Contains(a.Bought, id) {
				p.FirstBonus = first.Brief()
			}
			if sold.Lasts != "" {
				p.terms = terms{sold.Entitlement, int64(sold.Lasts.Length().Seconds())}
			}
			if p.Name != "" || sold.Lasts != "" || p.FirstBonus != nil || !p.SaleEndsAt.IsZero() {
				products[id] = p
			}
			break
		}
	}
	return shop{encode(prices, json.RawMessage("{}")), encode(offers, nil), encode(products, nil)}
}

// withoutEnded keeps a shop from promising a currency that would expire on delivery.
func (a Account) withoutEnded(amounts catalog.Amounts, now time.Time) catalog.Amounts {
	amounts = maps.Clone(amounts)
	maps.DeleteFunc(amounts, func(currency string, _ int64) bool { return a.catalog.HasEnded(currency, now) })
	return amounts
}

func encode[V any](byID map[string]V, ifEmpty json.RawMessage) json.RawMessage {
	if len(byID) == 0 {
		return ifEmpty
	}
	text, _ := json.Marshal(byID) // can't fail for plain values
	return text
}
