// Package erasewallet is the eraseWallet function, for account deletion. It is
// safe to repeat, and IAM alone guards it.
package erasewallet

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/service"
)

type request struct {
	UID string `json:"uid"`
}

type result struct {
	Erased bool `json:"erased"`
}

// New returns the handler. It keeps the uid out of its own log line.
func New(s *service.Service) http.Handler {
	return callable.Handle(s.Gate, "eraseWallet", callable.Server, func(ctx context.Context, _ auth.Caller, r request) (result, error) {
		if err := callable.CheckUID("uid", r.UID); err != nil {
			return result{}, err
		}
		logs.Add(ctx, slog.String("uidFingerprint", s.Redactor.Fingerprint(redact.Secret(r.UID))))
		return result{Erased: true}, s.Erase(ctx, r.UID)
	})
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc {
	return New(service.New(boot.Must(configJSON), nil)).ServeHTTP
}
