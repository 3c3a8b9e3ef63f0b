// Package appstorenotification is the appStoreNotification function: the
// webhook for App Store Server Notifications V2. Apple's signature is its only
// authentication.
package appstorenotification

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/coinledger/coinledger/shared/ledger/endpoint"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/service"
	"github.com/coinledger/coinledger/shared/purchases/stores"
	"github.com/coinledger/coinledger/shared/purchases/stores/apple"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

// New returns the handler.
func New(s *service.Service) http.Handler {
	return endpoint.Post(s.Env, "appStoreNotification", func(ctx context.Context, r *http.Request) (any, error) {
		var body struct {
			SignedPayload redact.Secret `json:"signedPayload"`
		}
		if err := endpoint.ReadJSON(r, &body); err != nil {
			return nil, err
		}
		client, err := service.Client[store.NoticeReader](s, apple.Name, "notifications")
		if err != nil {
			return nil, err
		}
		notice, err := client.ReadNotice([]byte(body.SignedPayload))
		switch {
		case fault.Is(err, fault.InvalidReceipt): // not from Apple
			return nil, err
		case fault.Is(err, fault.AppNotAllowed):
			// Refused, it stays in Apple's history until the configuration is mended.
			logs.Add(ctx, slog.Bool("dropped", true))
			return nil, err
		case err != nil:
			return nil, service.DropIfTerminal(ctx, err)
		}
		return nil, s.Notify(ctx, notice)
	})
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc {
	return New(service.Must(configJSON, stores.WithReceipts)).ServeHTTP
}
