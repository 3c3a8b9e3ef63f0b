// Package reconcilestores is the reconcileStores function: one pass of package reconcile.
package reconcilestores

import (
	"context"
	"net/http"

	"github.com/coinledger/coinledger/shared/ledger/endpoint"
	"github.com/coinledger/coinledger/shared/ledger/outbox"
	"github.com/coinledger/coinledger/shared/purchases/reconcile"
	"github.com/coinledger/coinledger/shared/purchases/service"
	"github.com/coinledger/coinledger/shared/purchases/stores"
)

// New returns the handler.
func New(s *service.Service, o reconcile.Options) http.Handler {
	reconciler := &reconcile.Reconciler{Service: s, Options: o}
	return endpoint.Job(s.Env, "reconcileStores", func(ctx context.Context, r *http.Request) (reconcile.Report, error) {
		return reconciler.Run(ctx, r.URL.Query().Get("now") == "1")
	})
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc {
	s := service.Must(configJSON, stores.All)
	return New(s, reconcile.Options{Sleep: s.Pause, Events: outbox.MustOpen(s.Env)}).ServeHTTP
}
