package sandbox

import (
	"context"
	"net/url"
	"strconv"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

const entriesPerPage = 100

// Wallet is what is stored for a player.
type Wallet struct {
	Balances     map[string]api.Balance `json:"balances"`          // of every currency
	Expired      api.Amounts            `json:"expired,omitempty"` // the part of Balances that waits for its expiry entry
	Spendable    map[string]api.Balance `json:"spendable"`         // Balances after what time has done since their last entry
	Reserved     api.Amounts            `json:"reserved,omitempty"`
	Refills      map[string]api.Refill  `json:"refills,omitempty"`
	Entries      []api.Entry            `json:"entries"`      // one page, newest first
	Entitlements map[string]*time.Time  `json:"entitlements"` // when each live one ends; nil is never
}

// Wallet reads what an app's Firestore listeners would see. Unlike getWallet,
// it collects nothing and moves no count.
func (s *Server) Wallet(ctx context.Context, uid string) (Wallet, error) {
	return s.walletPage(ctx, url.Values{"uid": {uid}})
}

func (s *Server) walletPage(ctx context.Context, query url.Values) (Wallet, error) {
	uid := query.Get("uid")
	if err := checkUID(uid); err != nil {
		return Wallet{}, err
	}
	history := wallet.History(uid)
	history.Limit = entriesPerPage
	if query.Has("before") {
		before, err := strconv.ParseInt(query.Get("before"), 10, 64)
		if err != nil || before < 1 {
			return Wallet{}, invalid("before must be the seq of an entry")
		}
		history.Field, history.Op, history.Value = "seq", doc.AtMost, before-1
	}
	out, err := boot.Preview(ctx, s.observer, func(t wallet.Tx) (Wallet, error) {
		out := Wallet{Balances: map[string]api.Balance{}, Spendable: map[string]api.Balance{}, Entries: []api.Entry{}, Entitlements: map[string]*time.Time{}}
		stored := doc.Open[wallet.Wallet](t.Tx, wallet.Path(uid)).Balances.Plus(nil)
		shown := t.Shown(uid)
		for currency := range shown.Plus(stored.NonZero()) {
			out.Balances[currency], out.Spendable[currency] = api.Balance(stored[currency]), api.Balance(shown[currency])
		}
		for _, e := range doc.Opened[wallet.Entry](t.Tx, wallet.Under(uid, wallet.Entries)) {
			if e.Kind == wallet.Expiry {
				out.Expired = out.Expired.Plus(catalog.Amounts{e.Currency: e.Free}, -1)
			}
		}
		_, clocks := t.Refilled(uid)
		out.Reserved, out.Refills = t.Wallet(uid).Reserved(), api.NewRefills(clocks, shown, t.Catalog)
		return out, nil
	})
	if err != nil {
		return out, err
	}
	page, err := s.observer.DB.Query(ctx, history)
	if err != nil {
		return out, err
	}
	entries, err := api.FromStored[api.Entry](page)
	if err != nil {
		return out, err
	}
	out.Entries = append(out.Entries, entries...)
	err = db.Each(ctx, s.observer.DB, wallet.AllEntitlements(uid), func(id string, e wallet.Entitlement) {
		if e.Live(s.clock.now()) {
			out.Entitlements[id] = e.ExpiresAt
		}
	})
	return out, err
}
