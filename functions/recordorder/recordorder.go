// Package recordorder is the recordOrder function: the studio's own servers
// record an order that they have verified with another store. IAM alone guards it.
package recordorder

import (
	"context"
	"net/http"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/service"
	"github.com/coinledger/coinledger/shared/purchases/stores/external"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

// New returns the handler.
func New(s *service.Service) http.Handler {
	return callable.Handle(s.Gate, "recordOrder", callable.Server, func(ctx context.Context, _ auth.Caller, o external.Order) (api.Credited, error) {
		p, err := o.Purchase(s.Config, s.Now())
		if err != nil {
			return api.Credited{}, err
		}
		return s.Vouch(ctx, credit.Vouched{Purchase: p, NamesQuantity: o.Quantity != nil, Attempt: s.NewID()})
	})
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc {
	return New(service.Must(configJSON, store.List{external.Store})).ServeHTTP
}
