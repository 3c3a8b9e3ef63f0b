// Package verifyreceipt is the verifyReceipt function: it credits a store purchase once.
package verifyreceipt

import (
	"context"
	"net/http"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/purchases/service"
	"github.com/coinledger/coinledger/shared/purchases/stores"
)

// New returns the handler.
func New(s *service.Service) http.Handler {
	return callable.Handle(s.Gate, "verifyReceipt", callable.Player, func(ctx context.Context, caller auth.Caller, r api.Receipt) (api.Credited, error) {
		return s.Verify(ctx, caller.UID, r)
	})
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc {
	return New(service.Must(configJSON, stores.WithReceipts)).ServeHTTP
}
