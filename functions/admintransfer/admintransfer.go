// Package admintransfer is the adminTransfer function: an operator moves all
// of a lost account's wallet into the player's new one.
package admintransfer

import (
	"cmp"
	"context"
	"net/http"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/purchases/move"
	"github.com/coinledger/coinledger/shared/purchases/service"
)

type request struct {
	From           string `json:"from"`
	To             string `json:"to"`
	IdempotencyKey string `json:"idempotencyKey"`
	api.Justification
}

// New returns the handler.
func New(s *service.Service) http.Handler {
	return callable.Handle(s.Gate, "adminTransfer", callable.Operator, func(ctx context.Context, caller auth.Caller, r request) (api.Moved, error) {
		if err := cmp.Or(callable.CheckUID("from", r.From), callable.CheckUID("to", r.To)); err != nil {
			return api.Moved{}, err
		}
		action := operator.Action{Name: "transfer", Operator: caller.UID, UID: r.To, From: r.From}
		result, effect, err := service.Act(ctx, s, action, r.Justification, func(a *service.Attempt) (move.Result, error) {
			return s.Transfer(ctx, a, r.IdempotencyKey)
		})
		return api.Moved{Moved: result.Moved, Balances: result.Balances.Totals(), Replayed: result.Replayed, Rehearsal: api.Rehearsal{DryRun: r.DryRun, Effect: effect}}, err
	})
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc {
	return New(service.New(boot.Must(configJSON), nil)).ServeHTTP
}
