// Package getwallet is the getWallet function. An app calls it at launch, for
// its account token and balance, and so collects what is held for the player.
package getwallet

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/walletview"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/purchases/credit"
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
				a.waitsFor = t.Register(uid)
				t.PublishRefills(uid)
			}
			a.Account = walletview.Open(t.Tx, uid)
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

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc {
	return New(service.Must(configJSON, stores.All)).ServeHTTP
}
