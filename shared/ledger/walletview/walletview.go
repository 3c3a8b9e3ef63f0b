// Package walletview shows a wallet to its player or to the studio's servers: the
// balances, and on request the entitlements, the history and the shop.
package walletview

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

const (
	historyLength = 50
	maxIDs        = 200
	pageSize      = 2000 // so that a collector's entitlements come in one round trip
)

// Request says what to show besides the balances.
type Request struct {
	Include []string `json:"include"`
	IDs     []string `json:"ids"` // nil is all
	// PricesVersion is that of an earlier answer, whose prices and offers the app still has.
	PricesVersion string `json:"pricesVersion"`
}

// Check refuses a request that names something unknown, or too much.
func (r Request) Check() error {
	switch {
	case slices.ContainsFunc(r.Include, func(name string) bool { return name != "entitlements" && name != "history" && name != "prices" }):
		return fault.New(fault.InvalidRequest, "include may list entitlements, history and prices")
	case len(r.IDs) > maxIDs || slices.ContainsFunc(r.IDs, func(id string) bool { return !doc.ValidID(id) }):
		return fault.New(fault.InvalidRequest, "ids may list up to %d ids of entitlements, items and products", maxIDs)
	}
	return nil
}

// Includes reports whether the request asks for a list. With only ids, it asks for entitlements and prices.
func (r Request) Includes(name string) bool {
	return slices.Contains(r.Include, name) || r.Include == nil && r.IDs != nil && name != "history"
}

// Account is a wallet as one decision saw it.
type Account struct {
	wallet.Wallet
	uid     string
	now     time.Time
	catalog *catalog.Catalog
	shown   wallet.Balances
	clocks  map[string]wallet.Refill
	// Bringing the wallet up to the present may have changed these, and a read doesn't store that.
	entitlements map[string]wallet.Entitlement
	usage        map[string]wallet.Usage
}

// Open is the part of showing a wallet that runs in a decision.
func Open(t wallet.Tx, uid string) Account {
	_, clocks := t.Refilled(uid)
	return Account{
		Wallet: *t.Wallet(uid), uid: uid, now: t.Now, catalog: t.Catalog, shown: t.Shown(uid), clocks: clocks,
		entitlements: doc.Opened[wallet.Entitlement](t.Tx, wallet.Under(uid, wallet.Entitlements)),
		usage:        doc.Opened[wallet.Usage](t.Tx, wallet.Under(uid, wallet.Limits)),
	}
}

// View is the answer.
type View struct {
	Now          time.Time              `json:"now"`
	Balances     api.Amounts            `json:"balances"`
	PaidBalances api.Amounts            `json:"paidBalances"`
	Reserved     api.Amounts            `json:"reserved,omitempty"`
	Refills      map[string]api.Refill  `json:"refills,omitempty"`
	Expiring     []api.Expiring         `json:"expiring,omitempty"`
	Entitlements map[string]entitlement `json:"entitlements,omitzero"`
	History      []api.Entry            `json:"history,omitzero"`
	shop
}

type entitlement struct {
	ExpiresAt *time.Time `json:"expiresAt"`
}

// View reads what the request includes, all at once.
func (a Account) View(ctx context.Context, env *boot.Env, lists *PriceLists, r Request) (View, error) {
	v := View{Now: a.now, Balances: a.shown.Totals(), PaidBalances: api.Amounts{}, Reserved: a.Reserved(), Expiring: api.NewExpiring(a.Wallet, a.catalog)}
	for currency, balance := range a.shown {
		v.PaidBalances[currency] = balance.Paid
	}
	v.Refills = api.NewRefills(a.clocks, a.shown, a.catalog)
	var reads []func() error
	if r.Includes("entitlements") {
		reads = append(reads, func() (err error) {
			v.Entitlements, err = a.readEntitlements(ctx, env, r.IDs)
			return err
		})
	}
	if r.Includes("history") {
		reads = append(reads, func() (err error) {
			v.History, err = a.readHistory(ctx, env)
			return err
		})
	}
	if r.Includes("prices") {
		reads = append(reads, func() (err error) {
			v.shop, err = a.readShop(ctx, env, lists, r)
			return err
		})
	}
	err := env.Together(reads...)
	return v, err
}

// readUnder reads the documents with the ids, or all of them if ids is nil, from a collection under uid's wallet.
func readUnder[T any](ctx context.Context, env *boot.Env, uid, collection string, ids []string) (map[string]T, error) {
	found := map[string]T{}
	if ids == nil {
		q := doc.All(wallet.Under(uid, collection))
		q.Limit = pageSize
		return found, db.Each(ctx, env.DB, q, func(id string, value T) { found[id] = value })
	}
	var paths []doc.Path
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		paths = append(paths, doc.PathOf(wallet.Under(uid, collection), id))
	}
	if len(paths) == 0 {
		return found, nil
	}
	read, err := env.DB.Get(ctx, paths)
	read = slices.DeleteFunc(read, func(s doc.Snapshot) bool { return !s.Exists() })
	values, undecodable := db.Decode[T](read)
	for i, value := range values {
		found[read[i].Path.ID()] = value
	}
	return found, cmp.Or(err, undecodable)
}

func (a Account) readEntitlements(ctx context.Context, env *boot.Env, ids []string) (map[string]entitlement, error) {
	// An app needs those that the items unlock and require, too, to draw their locks.
	for _, id := range slices.Clone(ids) {
		item, _ := a.catalog.Item(id)
		ids = append(slices.Clip(ids), cmp.Or(item.Entitlement, id), cmp.Or(item.Requires, id), cmp.Or(a.catalog.Products[id].Entitlement, id))
	}
	stored, err := readUnder[wallet.Entitlement](ctx, env, a.uid, wallet.Entitlements, ids)
	maps.Copy(stored, a.entitlements)
	live := map[string]entitlement{}
	for id, e := range stored {
		if e.Live(a.now) && (ids == nil || slices.Contains(ids, id)) {
			live[id] = entitlement{e.ExpiresAt}
		}
	}
	return live, err
}

func (a Account) readHistory(ctx context.Context, env *boot.Env) ([]api.Entry, error) {
	query := wallet.History(a.uid)
	query.Limit = historyLength
	page, err := env.DB.Query(ctx, query)
	if err != nil {
		return nil, err
	}
	return api.FromStored[api.Entry](page)
}
