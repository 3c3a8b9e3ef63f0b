package walletview

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/callable"
)

// offer is an item that has more than a price. An amount in it is a bare number if it is only coins.
type offer struct {
	Name string `json:"name,omitempty"`
	terms
	Requires     string    `json:"requires,omitempty"`
	Until        time.Time `json:"until,omitzero"`
	Group        string    `json:"group,omitempty"`
	RegularPrice any       `json:"regularPrice,omitempty"`
	Gives        any       `json:"gives,omitempty"` // during a sale
	SaleEndsAt   time.Time `json:"saleEndsAt,omitzero"`
}

// terms say what an item or a pass unlocks, and for how long.
type terms struct {
	Entitlement  string `json:"entitlement,omitempty"`
	LastsSeconds int64  `json:"lastsSeconds,omitempty"`
}

// priceList is the items on sale, as JSON that is the same for every player.
type priceList struct {
	catalog     *catalog.Catalog
	from, until time.Time // nothing in it changes between these; a zero until is never
	version     string

	// text is `"prices":{...},`. If there are offers, `"offers":{` and those without a limit follow.
	text        callable.Text
	plainOffers int
	limited     []limitedOffer
	counters    []counter
}

// limitedOffer is an offer's JSON up to where the player's count goes.
type limitedOffer struct {
	start   []byte
	counter int // in counters
}

// counter is a limit, which the items of a group share.
type counter struct {
	usageID string
	limit   catalog.Limit
}

// PriceLists keeps an instance's list of all items, until the catalog or the time changes it.
type PriceLists struct {
	mu     sync.Mutex // requests wait for one to make the list, since 80 doing so would exhaust an instance
	latest *priceList
}

// list returns the items with the ids, or all of them if ids is nil.
func (p *PriceLists) list(c *catalog.Catalog, ids []string, now time.Time) *priceList {
	if ids != nil {
		return newPriceList(c, ids, now, callable.NewText)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if l := p.latest; l == nil || l.catalog != c || now.Before(l.from) || !l.until.IsZero() && !now.Before(l.until) {
		p.latest = newPriceList(c, c.ItemIDs(), now, callable.SharedText)
	}
	return p.latest
}

func newPriceList(c *catalog.Catalog, ids []string, now time.Time, newText func([]byte) callable.Text) *priceList {
	l := &priceList{catalog: c}
	for _, sale := range c.Sales {
		l.changesAt(now, sale.From, sale.Until)
	}
	var prices, offers [][]byte
	counters, hash := map[counter]int{}, sha256.New()
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		item, saleEndsAt, known := c.ItemAt(id, now)
		if l.changesAt(now, item.From, item.Until); !known || !item.Available(now) {
			continue
		}
		prices = append(prices, member(id, item.Price.Brief()))
		switch o := newOffer(c, id, item, saleEndsAt); {
		case item.Limit.Count > 0:
			k := counter{wallet.UsageID(id, item.Limit.Group), item.Limit}
			if _, seen := counters[k]; !seen {
				counters[k], l.counters = len(l.counters), append(l.counters, k)
			}
			start := bytes.TrimSuffix(member(id, o), []byte("}"))
			if start[len(start)-1] != '{' {
				start = append(start, ',')
			}
			l.limited = append(l.limited, limitedOffer{start, counters[k]})
			hash.Write(start)
		case o != (offer{}):
			offers = append(offers, member(id, o))
		}
	}
	text := slices.Concat([]byte(`"prices":{`), bytes.Join(prices, []byte(",")), []byte("},"))
	if l.plainOffers = len(offers); len(offers)+len(l.limited) > 0 {
		text = slices.Concat(text, []byte(offersStart), bytes.Join(offers, []byte(",")))
	}
	hash.Write(text)
	l.text, l.version = newText(text), fmt.Sprintf("%.12x", hash.Sum(nil))
	return l
}

const offersStart = `"offers":{`

func newOffer(c *catalog.Catalog, id string, item catalog.Item, saleEndsAt time.Time) offer {
	o := offer{Name: item.Name, terms: terms{item.Entitlement, int64(item.Lasts.Length().Seconds())}, Requires: item.Requires,
		Until: item.Until, Group: item.Limit.Group, SaleEndsAt: saleEndsAt}
	if !saleEndsAt.IsZero() {
		regular, _ := c.Item(id)
		if o.RegularPrice = regular.Price.Brief(); len(item.Gives) > 0 {
			o.Gives = item.Gives.Brief()
		}
	}
	return o
}

// changesAt narrows the time for which the list holds.
func (l *priceList) changesAt(now time.Time, moments ...time.Time) {
	for _, at := range moments {
		if at.After(now) && (l.until.IsZero() || at.Before(l.until)) {
			l.until = at
		} else if !at.After(now) && at.After(l.from) {
			l.from = at
		}
	}
}

// member returns `"id":value`.
func member(id string, value any) []byte {
	name, _ := json.Marshal(id) // can't fail for plain values
	text, _ := json.Marshal(value)
	return slices.Concat(name, []byte(":"), text)
}
