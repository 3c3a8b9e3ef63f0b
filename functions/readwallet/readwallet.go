// Package readwallet is the readWallet function: the studio's own servers look at
// a player's wallet. It collects nothing and creates nothing. IAM alone guards it.
package readwallet

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/ledger/walletview"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/service"
)

type request struct {
	UID string `json:"uid"`
	walletview.Request
}

// New returns the handler.
func New(s *service.Service) http.Handler {
	return callable.Handle(s.Gate, "readWallet", callable.Server, func(ctx context.Context, _ auth.Caller, r request) (none service.WalletView, err error) {
		if err := cmp.Or(callable.CheckUID("uid", r.UID), r.Check()); err != nil {
			return none, err
		}
		logs.Add(ctx, slog.String("uid", r.UID))
		var account walletview.Account
		var waiting []credit.Record
		err = s.Together(func() (err error) {
			account, err = boot.Read(ctx, s.Env, func(t wallet.Tx) (walletview.Account, error) { return walletview.Open(t, r.UID), nil })
			return err
		}, func() (err error) {
			waiting, err = db.All[credit.Record](ctx, s.DB, credit.Waiting(r.UID)...)
			return err
		})
		if err == nil && !account.Exists() {
			err = auth.CheckExists(ctx, s.Users, r.UID)
		}
		if err != nil {
			return none, err
		}
		return s.View(ctx, r.UID, account, waiting, r.Request)
	})
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc {
	return New(service.New(boot.Must(configJSON), nil)).ServeHTTP
}
