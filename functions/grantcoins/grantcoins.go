// Package grantcoins is the grantCoins function: free coins from the studio's
// own servers, once per key. IAM alone guards it.
package grantcoins

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"

	"github.com/coinledger/coinledger/shared/boot"
	"github.com/coinledger/coinledger/shared/callable"
	"github.com/coinledger/coinledger/shared/ledger"
	"github.com/coinledger/coinledger/shared/logs"
)

type request struct {
	UID            string       `json:"uid"`
	IdempotencyKey string       `json:"idempotencyKey"`
	Amount         callable.Int `json:"amount"`
	Reason         string       `json:"reason"`
}

// New returns the handler.
func New(env *boot.Env) http.Handler {
	return callable.Handle(env.Gate, "grantCoins", callable.Server, func(ctx context.Context, _ callable.Caller, r request) (none ledger.Granted, err error) {
		grant, err := ledger.NewGrant(r.UID, r.IdempotencyKey, env.NewID(), r.Reason, int64(r.Amount))
		if err := cmp.Or(callable.CheckUID("uid", r.UID), err); err != nil {
			return none, err
		}
		logs.Add(ctx, slog.String("uid", r.UID), slog.Int64("coins", int64(r.Amount)))
		// This also keeps a late reward from bringing back a deleted account's wallet.
		if err := callable.CheckExists(ctx, env.Users, r.UID); err != nil {
			return none, err
		}
		return boot.Decide(ctx, env, r.UID, func(b ledger.Books) (ledger.Granted, error) { return b.Grant(grant) })
	})
}

// Entry returns the deployed function.
func Entry(configYAML []byte) http.HandlerFunc { return New(boot.Must(configYAML)).ServeHTTP }
