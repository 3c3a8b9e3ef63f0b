// Package grantcoins is the grantCoins function: free coins from the studio's
// own servers, once per key. IAM alone guards it.
package grantcoins

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
)

type request struct {
	api.ServerRequest
	ExpiresAt    api.Time `json:"expiresAt"`
	UnlocksUntil api.Time `json:"unlocksUntil"`
}

// New returns the handler.
func New(env *boot.Env) http.Handler {
	return callable.Handle(env.Gate, "grantCoins", callable.Server, func(ctx context.Context, _ auth.Caller, r request) (none api.Granted, err error) {
		grant, err := r.Check(wallet.Grant, env.NewID())
		if err := cmp.Or(callable.CheckUID("uid", r.UID), err); err != nil {
			return none, err
		}
		if len(r.Amount) == 0 && (len(r.Unlocks) == 0 || !r.ExpiresAt.IsZero()) {
			return none, fault.New(fault.InvalidRequest, "amount must be 1 to %d, unless the grant has only unlocks", wallet.MaxAmount)
		}
		if len(r.Unlocks) == 0 && !r.UnlocksUntil.IsZero() {
			return none, fault.New(fault.InvalidRequest, "unlocksUntil needs unlocks")
		}
		logs.Add(ctx, slog.String("uid", r.UID), slog.Int64("coins", r.Amount[catalog.Coins]))
		gift := wallet.Gift{Amount: catalog.Amounts(r.Amount).NonZero(), ExpiresAt: r.ExpiresAt.Time, Unlocks: r.Unlocks, UnlocksUntil: r.UnlocksUntil.Time}
		posted, err := boot.ForServer(ctx, env, grant, func(t wallet.Tx, r wallet.Request) (wallet.Posted, error) { return t.Grant(r, gift) })
		return api.NewGranted(posted), err
	})
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc { return New(boot.Must(configJSON)).ServeHTTP }
