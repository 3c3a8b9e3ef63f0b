// Package admintransfer is the adminTransfer function: an operator moves all
// of a lost account's wallet into the player's new one.
package admintransfer

import (
	"cmp"
	"context"
	"net/http"

	"github.com/coinledger/coinledger/shared/boot"
	"github.com/coinledger/coinledger/shared/callable"
	"github.com/coinledger/coinledger/shared/ledger"
	"github.com/coinledger/coinledger/shared/move"
	"github.com/coinledger/coinledger/shared/operator"
)

type request struct {
	From           string `json:"from"`
	To             string `json:"to"`
	IdempotencyKey string `json:"idempotencyKey"`
	operator.Grounds
}

type result struct {
	ledger.Moved
	DryRun bool `json:"dryRun,omitempty"`
}

// New returns the handler.
func New(env *boot.Env) http.Handler {
	return callable.Handle(env.Gate, "adminTransfer", callable.Operator, func(ctx context.Context, caller callable.Caller, r request) (result, error) {
		if err := cmp.Or(callable.CheckUID("from", r.From), callable.CheckUID("to", r.To)); err != nil {
			return result{}, err
		}
		attempt := ledger.Audit{Action: "transfer", Operator: caller.UID, UID: r.To, From: r.From}
		moved, err := operator.Attempt(ctx, env, attempt, r.Grounds, func(a *ledger.Audit) (ledger.Moved, error) {
			return transfer(ctx, env, *a, r.IdempotencyKey)
		})
		return result{moved, r.DryRun}, err
	})
}

func transfer(ctx context.Context, env *boot.Env, a ledger.Audit, key string) (none ledger.Moved, err error) {
	source, err := env.Users.Find(ctx, a.From)
	if err != nil {
		return none, err
	}
	t, err := ledger.NewTransfer(a, key, source.Exists)
	if err != nil {
		return none, err
	}
	if a.DryRun {
		return boot.Preview(ctx, env, func(b ledger.Books) (ledger.Moved, error) { return b.StartTransfer(t) })
	}
	return move.Transfer(ctx, env, a.From, t)
}

// Entry returns the deployed function.
func Entry(configYAML []byte) http.HandlerFunc { return New(boot.Must(configYAML)).ServeHTTP }
