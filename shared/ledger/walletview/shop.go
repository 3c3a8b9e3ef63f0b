package walletview

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Up to this many limits are read by id. Of more, a player has most likely used only a few.
const fewLimits = 8

// shop is what an app needs to draw its shop.
type shop struct {
	// PricesVersion is a hash of the list that all players share, a dot, and a hash of this player's counts.
	PricesVersion string             `json:"pricesVersion,omitempty"`
	Products      map[string]product `json:"products,omitempty"`
	items         []callable.Text    // prices and offers
}

// Prefix implements callable.Prefixed.
func (s shop) Prefix() []callable.Text { return s.items }

// product is one that has a name, is a pass, is on sale, or whose first bonus the player has yet to get.
type product struct {
	Name string `json:"name,omitempty"`
	terms
	Paid       any       `json:"paid"`
	Bonus      any       `json:"bonus"`
	FirstBonus any       `json:"firstBonus,omitempty"`
	SaleEndsAt time.Time `json:"saleEndsAt,omitzero"`
}

// count is what a limit leaves to a player.
type count struct {
	Remaining int64     `json:"remaining"`
	ResetsAt  time.Time `json:"resetsAt,omitzero"`
}

// readShop lists the items and products that the request names, or all of them. It leaves out what the app already has.
func (a Account) readShop(ctx context.Context, env *boot.Env, lists *PriceLists, r Request) (shop, error) {
	list := lists.list(a.catalog, r.IDs, a.now)
	usage, err := a.readUsage(ctx, env, list.counters)
	if err != nil {
		return shop{}, err
	}
	counts := a.encodeCounts(list.counters, usage)
	s, has := shop{Products: a.products(r.IDs)}, ""
	if r.IDs == nil {
		s.PricesVersion, has = fmt.Sprintf("%s.%.8x", list.version, sha256.Sum256(bytes.Join(counts, nil))), r.PricesVersion
		if has == s.PricesVersion {
			return s, nil
		}
	}
	var text []byte
	offers := list.plainOffers
	if strings.HasPrefix(has, list.version+".") {
		text, offers = []byte(offersStart), 0
	} else {
		s.items = append(s.items, list.text)
	}
	for _, o := range list.limited {
		if offers++; offers > 1 {
			text = append(text, ',')
		}
		text = append(append(text, o.start...), counts[o.counter]...)
	}
	if offers > 0 {
		s.items = append(s.items, callable.NewText(append(text, "},"...)))
	}
	return s, nil
}

// encodeCounts returns the end of the offers of each counter. Most are alike, and are encoded once.
func (a Account) encodeCounts(counters []counter, usage map[string]wallet.Usage) [][]byte {
	texts, unused := make([][]byte, len(counters)), map[catalog.Limit][]byte{}
	for i, k := range counters {
		u, used := usage[k.usageID]
		if texts[i] = unused[k.limit]; used || texts[i] == nil {
			var c count
			c.Remaining, c.ResetsAt = u.Remaining(a.catalog, k.limit, a.now)
			text, _ := json.Marshal(c) // can't fail for plain values
			if texts[i] = text[1:]; !used {
				unused[k.limit] = texts[i]
			}
		}
	}
	return texts
}

// readUsage reads at most twice as many counts as there are limits now, however many have come and gone.
func (a Account) readUsage(ctx context.Context, env *boot.Env, counters []counter) (map[string]wallet.Usage, error) {
	usage, ids := map[string]wallet.Usage{}, []string{}
	for _, k := range counters {
		ids = append(ids, k.usageID)
	}
	if len(ids) > fewLimits {
		q := doc.All(wallet.Under(a.uid, wallet.Limits))
		q.Limit = len(ids)
		page, err := env.DB.Query(ctx, q)
		if err != nil {
			return nil, err
		}
		values, err := db.Decode[wallet.Usage](page)
		if err != nil {
			return nil, err
		}
		for i, value := range values {
			usage[page[i].Path.ID()] = value
		}
		ids = slices.DeleteFunc(ids, func(id string) bool { return len(page) < q.Limit || id <= page[len(page)-1].Path.ID() })
	}
	rest, err := readUnder[wallet.Usage](ctx, env, a.uid, wallet.Limits, ids)
	maps.Copy(usage, rest)
	maps.Copy(usage, a.usage)
	return usage, err
}

// products lists the products with the ids, or all of them if ids is nil.
func (a Account) products(ids []string) map[string]product {
	if ids == nil {
		ids = slices.Collect(maps.Keys(a.catalog.Products))
	}
	products := map[string]product{}
	for _, id := range ids {
		for sold := range catalog.AsSold(a.catalog, id, "", a.now) {
			p := product{Name: sold.Name, Paid: sold.Paid.Brief(), Bonus: a.withoutEnded(sold.Bonus).Brief(), SaleEndsAt: sold.SaleEndsAt}
			if first := a.withoutEnded(sold.FirstBonus); len(first) > 0 && !slices.Contains(a.Bought, id) {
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
	return products
}

// withoutEnded keeps a shop from promising a currency that would expire on delivery.
func (a Account) withoutEnded(amounts catalog.Amounts) catalog.Amounts {
	amounts = maps.Clone(amounts)
	maps.DeleteFunc(amounts, func(currency string, _ int64) bool { return a.catalog.HasEnded(currency, a.now) })
	return amounts
}
