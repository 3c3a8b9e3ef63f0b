// Package verifyreceipt is the verifyReceipt function: it credits a store purchase once.
package verifyreceipt

import (
	"context"
	"net/http"

	"github.com/coinledger/coinledger/shared/boot"
	"github.com/coinledger/coinledger/shared/boot/stores"
	"github.com/coinledger/coinledger/shared/callable"
	"github.com/coinledger/coinledger/shared/ledger"
	"github.com/coinledger/coinledger/shared/redeem"
)

// New returns the handler.
func New(s *redeem.Service) http.Handler {
	return callable.Handle(s.Gate, "verifyReceipt", callable.Player, func(ctx context.Context, caller callable.Caller, r redeem.Receipt) (ledger.Redeemed, error) {
		return s.Verify(ctx, caller.UID, r)
	})
}

// Entry returns the deployed function.
func Entry(configYAML []byte) http.HandlerFunc {
	env := boot.Must(configYAML)
	return New(redeem.New(env, stores.Must(env))).ServeHTTP
}
