// Package getwallet is the getWallet function. An app calls it at launch, for
// its account token and balance, and so collects what is held for the player.
package getwallet

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/walletview"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/service"
	"github.com/coinledger/coinledger/shared/purchases/stores"
)

const (
	// Launch must not wait on a slow store, or on a long queue. What is left is
	// collected next time.
	collectTime  = 8 * time.Second
	maxCollected = 25
)

// account is a wallet as one decision saw it.
type account struct {
	walletview.Account
	waitsFor []string // nil if there is no wallet
	isNew    bool     // the decision registered its token
}

// New returns the handler.
func New(s *service.Service) http.Handler {
	return callable.Handle(s.Gate, "getWallet", callable.Player, func(ctx context.Context, caller auth.Caller, r walletview.Request) (out service.WalletView, err error) {
		if err := r.Check(); err != nil {
			return out, err
		}
		a, waiting, err := open(ctx, s, caller.UID)
		if err != nil {
			return out, err
		}
		return s.View(ctx, caller.UID, a.Account, waiting, r)
	})
}

// open makes sure that uid has a wallet, collects what waits for it, and returns what still waits.
func open(ctx context.Context, s *service.Service, uid string) (account, []credit.Record, error) {
	register := func(mayCreate bool) (account, error) {
		return service.Decide(ctx, s, uid, func(t credit.Tx) (a account) {
			w := t.Wallet(uid)
			if w.Exists() || mayCreate {
				a.isNew = !slices.Contains(w.Tokens, t.AccountToken(uid))
				a.waitsFor = t.Register(uid)
				t.PublishRefills(uid)
			}
			a.Account = walletview.Open(t.Tx, uid)
			return a
		})
	}
	var a account
	var waiting []credit.Record
	findWaiting := func(names []string) (err error) {
		waiting, err = db.All[credit.Record](ctx, s.DB, credit.Waiting(names...)...)
		return err
	}
	// Most wallets have only these names, so the search needn't wait for the wallet.
	usual := []string{purchase.AccountToken(s.Config.AccountNamespace, uid), uid}
	err := s.Together(func() (err error) {
		a, err = register(false)
		return err
	}, func() error { return findWaiting(usual) })
	if err == nil && a.waitsFor == nil {
		if err = auth.RefuseDeleted(ctx, s.Users, uid); err == nil {
			a, err = register(true)
		}
	}
	// A new token is searched for after its commit, to find a purchase that was parked meanwhile.
	if err == nil && (a.isNew || !slices.Equal(a.waitsFor, usual)) {
		err = findWaiting(a.waitsFor)
	}
	if names := a.waitsFor; err == nil && collect(ctx, s, uid, waiting) {
		err = s.Together(func() (err error) {
			a, err = register(false)
			return err
		}, func() error { return findWaiting(names) })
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

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc {
	return New(service.Must(configJSON, stores.All)).ServeHTTP
}
