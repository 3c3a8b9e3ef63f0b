// Package admincredit is the adminCredit function: an operator says who owns
// a purchase that the store confirms.
package admincredit

import (
	"cmp"
	"context"
	"net/http"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/purchases/service"
	"github.com/coinledger/coinledger/shared/purchases/stores"
)

type request struct {
	UID string `json:"uid"`
	service.Subject
	api.Justification
}

// New returns the handler.
func New(s *service.Service) http.Handler {
	return callable.Handle(s.Gate, "adminCredit", callable.Operator, func(ctx context.Context, caller auth.Caller, r request) (api.Credited, error) {
		if err := cmp.Or(callable.CheckUID("uid", r.UID), r.Check()); err != nil {
			return api.Credited{}, err
		}
		action := operator.Action{Name: "credit", Operator: caller.UID, UID: r.UID}
		credited, effect, err := service.Act(ctx, s, action, r.Justification, func(a *service.Attempt) (api.Credited, error) {
			return s.CreditByOperator(ctx, a, r.Subject)
		})
		credited.Rehearsal = api.Rehearsal{DryRun: r.DryRun, Effect: effect}
		return credited, err
	})
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc {
	return New(service.Must(configJSON, stores.All)).ServeHTTP
}
