// Package getwallet is the getWallet function. An app calls it at launch, for
// its account token and balance, and so collects what is held for the player.
package getwallet

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/service"
)

const (
	historyLength = 50
	maxIDs        = 200
	// Launch must not wait on a slow store, or on a long queue. What is left is
	// collected next time.
	collectTime  = 8 * time.Second
	maxCollected = 25
)

type request struct {
	Include []string `json:"include"`
	IDs     []string `json:"ids"` // nil is all
}

func (r request) check() error {
	switch {
	case slices.ContainsFunc(r.Include, func(name string) bool { return name != "entitlements" && name != "history" && name != "prices" }):
		return fault.New(fault.InvalidRequest, "include may list entitlements, history and prices")
	case len(r.IDs) > maxIDs || slices.ContainsFunc(r.IDs, func(id string) bool { return !doc.ValidID(id) }):
		return fault.New(fault.InvalidRequest, "ids may list up to %d ids of entitlements, items and products", maxIDs)
	}
	return nil
}

type pending struct {
	ProductID string `json:"productId"`
}

type entitlement struct {
	ExpiresAt *time.Time `json:"expiresAt"`
}

type result struct {
	AccountToken string                 `json:"accountToken"`
	Balances     api.Amounts            `json:"balances"`
	PaidBalances api.Amounts            `json:"paidBalances"`
	Expiring     []api.Expiring         `json:"expiring,omitempty"`
	Pending      []pending              `json:"pending"`
	Entitlements map[string]entitlement `json:"entitlements,omitzero"`
	History      []api.Entry            `json:"history,omitzero"`
	shop
}

// account is a wallet as one decision saw it.
type account struct {
	wallet.Wallet
	catalog  *catalog.Catalog
	shown    wallet.Balances
	waitsFor []string // nil if there is no wallet
}

// New returns the handler.
func New(s *service.Service) http.Handler {
	return callable.Handle(s.Gate, "getWallet", callable.Player, func(ctx context.Context, caller auth.Caller, r request) (out result, err error) {
		if err := r.check(); err != nil {
			return out, err
		}
		if r.Include == nil && r.IDs != nil {
			r.Include = []string{"entitlements", "prices"}
		}
		uid := caller.UID
		a, waiting, err := open(ctx, s, uid)
		if err != nil {
			return out, err
		}
		out = result{
			AccountToken: purchase.AccountToken(s.Config.AccountNamespace, uid), Pending: []pending{},
			Balances: a.shown.Totals(), PaidBalances: api.Amounts{}, Expiring: api.NewExpiring(a.Wallet, a.catalog),
		}
		for currency, balance := range a.shown {
			out.PaidBalances[currency] = balance.Paid
		}
		for _, r := range waiting {
			if r.Status == credit.Pending && r.Owner == uid {
				out.Pending = append(out.Pending, pending{r.ProductID()})
			}
		}
		if slices.Contains(r.Include, "entitlements") {
			out.Entitlements, err = readEntitlements(ctx, s.Env, uid, r.IDs)
		}
		if err == nil && slices.Contains(r.Include, "history") {
			out.History, err = readHistory(ctx, s.Env, uid)
		}
		if err == nil && slices.Contains(r.Include, "prices") {
			if a.Bought, err = s.Bought(ctx, uid, a.Wallet); err == nil {
				out.shop, err = readShop(ctx, s.Env, uid, a, r.IDs)
			}
		}
		return out, err
	})
}

// open makes sure that uid has a wallet, collects what waits for it, and returns what still waits.
func open(ctx context.Context, s *service.Service, uid string) (account, []credit.Record, error) {
	register := func(mayCreate bool) (account, error) {
		return service.Decide(ctx, s, uid, func(t credit.Tx) (a account) {
			w := t.Wallet(uid)
			if w.Exists() || mayCreate {
				a.waitsFor = t.Register(uid)
			}
			a.Wallet, a.catalog, a.shown = *w, t.Catalog, t.Shown(uid)
			return a
		})
	}
	a, err := register(false)
	if err == nil && a.waitsFor == nil {
		if err = auth.RefuseDeleted(ctx, s.Users, uid); err == nil {
			a, err = register(true)
		}
	}
	if err != nil {
		return a, nil, err
	}
	queries := credit.Waiting(a.waitsFor...)
	waiting, err := db.All[credit.Record](ctx, s.DB, queries...)
	if err == nil && collect(ctx, s, uid, waiting) {
		if a, err = register(false); err == nil {
			waiting, err = db.All[credit.Record](ctx, s.DB, queries...)
		}
	}
	return a, waiting, err
}

// collect reviews the purchases that may be ready, and reports whether there
// were any. A failure leaves a purchase waiting, and never fails the call.
func collect(ctx context.Context, s *service.Service, uid string, waiting []credit.Record) bool {
	ctx, cancel := context.WithTimeout(ctx, collectTime)
	defer cancel()
	reviewed := 0
	for _, r := range waiting {
		if reviewed < maxCollected && r.WorthReview(s.Config, s.Catalog(), s.Now()) {
			reviewed++
			if err := s.Review(ctx, uid, r.ID, false); err != nil {
				logs.Add(ctx, slog.String("postponed", err.Error()))
			}
		}
	}
	return reviewed > 0
}

// readUnder reads the documents with the ids, or all of them if ids is nil, from a collection under uid's wallet.
func readUnder[T any](ctx context.Context, env *boot.Env, uid, collection string, ids []string) (map[string]T, error) {
	found := map[string]T{}
	if ids == nil {
		return found, db.Each(ctx, env.DB, doc.All(wallet.Under(uid, collection)), func(id string, value T) { found[id] = value })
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

func readEntitlements(ctx context.Context, env *boot.Env, uid string, ids []string) (map[string]entitlement, error) {
	stored, err := readUnder[wallet.Entitlement](ctx, env, uid, wallet.Entitlements, ids)
	live := map[string]entitlement{}
	for id, e := range stored {
		if e.Live(env.Now()) {
			live[id] = entitlement{e.ExpiresAt}
		}
	}
	return live, err
}

func readHistory(ctx context.Context, env *boot.Env, uid string) ([]api.Entry, error) {
	query := wallet.History(uid)
	query.Limit = historyLength
	page, err := env.DB.Query(ctx, query)
	if err != nil {
		return nil, err
	}
	return api.FromStored[api.Entry](page)
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc {
	return New(service.Must(configJSON)).ServeHTTP
}
