// Package admincredit is the adminCredit function: an operator vouches for who
// owns a purchase that the store confirms.
package admincredit

import (
	"cmp"
	"context"
	"net/http"

	"github.com/coinledger/coinledger/shared/boot"
	"github.com/coinledger/coinledger/shared/boot/stores"
	"github.com/coinledger/coinledger/shared/callable"
	"github.com/coinledger/coinledger/shared/ledger"
	"github.com/coinledger/coinledger/shared/operator"
	"github.com/coinledger/coinledger/shared/redeem"
)

type request struct {
	UID string `json:"uid"`
	redeem.Subject
	operator.Grounds
}

type result struct {
	ledger.Redeemed
	DryRun bool `json:"dryRun,omitempty"`
}

// New returns the handler.
func New(s *redeem.Service) http.Handler {
	return callable.Handle(s.Gate, "adminCredit", callable.Operator, func(ctx context.Context, caller callable.Caller, r request) (result, error) {
		if err := cmp.Or(callable.CheckUID("uid", r.UID), r.Check()); err != nil {
			return result{}, err
		}
		attempt := ledger.Audit{Action: "credit", Operator: caller.UID, UID: r.UID}
		redeemed, err := operator.Attempt(ctx, s.Env, attempt, r.Grounds, func(a *ledger.Audit) (ledger.Redeemed, error) {
			return s.Vouch(ctx, a, r.Subject)
		})
		return result{redeemed, r.DryRun}, err
	})
}

// Entry returns the deployed function.
func Entry(configYAML []byte) http.HandlerFunc {
	env := boot.Must(configYAML)
	return New(redeem.New(env, stores.Must(env))).ServeHTTP
}
