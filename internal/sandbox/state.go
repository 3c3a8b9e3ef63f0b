package sandbox

import (
	"context"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
)

// state is the catalog in force and the switches, as GET /sandbox/state shows them.
type state struct {
	Project        string                      `json:"project"`
	Region         string                      `json:"region"`
	Now            time.Time                   `json:"now"`
	CatalogVersion int64                       `json:"catalogVersion"`
	Currencies     map[string]catalog.Currency `json:"currencies"`
	Products       map[string]product          `json:"products,omitzero"`
	Items          map[string]item             `json:"items,omitzero"`
	Sales          []catalog.Sale              `json:"sales,omitempty"`
	Stores         map[string]storeState       `json:"stores"`
	Notifications  string                      `json:"notifications"`
	Held           int                         `json:"held"`
}

// product and item have the regular amounts, each a bare number if it is only coins.
type product struct {
	Kind        catalog.Kind             `json:"kind"`
	Paid        any                      `json:"paid"`
	Bonus       any                      `json:"bonus"`
	Trial       any                      `json:"trial"`
	FirstBonus  any                      `json:"firstBonus,omitempty"`
	Entitlement string                   `json:"entitlement"`
	Name        string                   `json:"name,omitempty"`
	Lasts       catalog.Per              `json:"lasts,omitempty"`
	Plans       map[string]catalog.Terms `json:"plans,omitempty"`
}

type item struct {
	catalog.Item
	Price      any  `json:"price"`
	Gives      any  `json:"gives,omitempty"`
	Repeatable bool `json:"repeatable"`
}

type storeState struct {
	Down bool `json:"down"`
}

func briefIfAny(a catalog.Amounts) any {
	if len(a) == 0 {
		return nil
	}
	return a.Brief()
}

// catalog returns the catalog in force.
func (s *shop) catalog(ctx context.Context) (*catalog.Catalog, error) {
	return boot.Preview(ctx, s.observer, func(t wallet.Tx) (*catalog.Catalog, error) { return t.Catalog, nil })
}

// state leaves out the products, items and sales if brief is set, since there may be many.
func (s *shop) state(ctx context.Context, brief bool) (state, error) {
	c, err := s.catalog(ctx)
	if err != nil {
		return state{}, err
	}
	out := state{
		Project: s.backend.Config.Project, Region: s.backend.Config.Region, Now: s.clock.now().UTC(),
		CatalogVersion: c.Version, Currencies: map[string]catalog.Currency{}, Stores: map[string]storeState{},
	}
	for _, id := range c.CurrencyIDs() {
		out.Currencies[id] = c.Currencies[id]
	}
	if !brief {
		out.Products, out.Items, out.Sales = map[string]product{}, map[string]item{}, c.Sales
		for id, p := range c.Products {
			out.Products[id] = product{p.Kind, p.Paid.Brief(), p.Bonus.Brief(), p.Trial.Brief(), briefIfAny(p.FirstBonus), p.Entitlement, p.Name, p.Lasts, p.Plans}
		}
		for _, id := range c.ItemIDs() {
			i, _ := c.Item(id)
			out.Items[id] = item{i, i.Price.Brief(), briefIfAny(i.Gives), i.Repeatable}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	out.Notifications, out.Held = s.mode, len(s.held)
	for name := range s.stores {
		out.Stores[name] = storeState{s.down[name]}
	}
	return out, nil
}
