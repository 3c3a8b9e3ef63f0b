// Package stripenotification is the stripeNotification function: the webhook for
// Stripe's events. Stripe's signature is its only authentication.
package stripenotification

import (
	"context"
	"net/http"

	"github.com/coinledger/coinledger/shared/ledger/endpoint"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/purchases/service"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
	"github.com/coinledger/coinledger/shared/purchases/stores/stripe"
	"github.com/coinledger/coinledger/shared/purchases/stores/stripe/checkout"
)

// New returns the handler.
func New(s *service.Service) http.Handler {
	return endpoint.Post(s.Env, "stripeNotification", func(ctx context.Context, r *http.Request) (any, error) {
		body, err := callable.ReadBody(r, callable.MaxBody)
		if err != nil {
			return nil, err
		}
		client, err := service.Client[*checkout.Client](s, stripe.Name, "notifications")
		if err != nil {
			return nil, err
		}
		notice, err := client.ReadEvent(ctx, body, r.Header.Get("Stripe-Signature"))
		if err != nil {
			return nil, err
		}
		return nil, s.Notify(ctx, notice)
	})
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc {
	return New(service.Must(configJSON, store.List{stripe.Store})).ServeHTTP
}
