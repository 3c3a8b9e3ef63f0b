// Package publishcatalog is the publishCatalog function: it replaces the catalog
// without a deploy, and shows its versions. IAM alone guards it.
package publishcatalog

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// Request is the function's data.
type Request struct {
	Action          string   `json:"action,omitempty"` // publish (the default), show or history
	Catalog         string   `json:"catalog,omitempty"`
	Version         *api.Int `json:"version,omitempty"`
	ExpectedVersion *api.Int `json:"expectedVersion,omitempty"`
	Reason          string   `json:"reason,omitempty"`
	DryRun          bool     `json:"dryRun,omitempty"`
}

type callerKey struct{}

// New returns the handler.
func New(env *boot.Env) http.Handler {
	s := store{env}
	handler := callable.Handle(env.Gate, "publishCatalog", callable.Upload, func(ctx context.Context, _ auth.Caller, r Request) (any, error) {
		switch {
		case r.Action == "" || r.Action == "publish":
			return s.publish(ctx, r, ctx.Value(callerKey{}).(string))
		case r != Request{Action: r.Action, Version: r.Version}:
			return nil, invalid("only version goes with the actions show and history")
		case r.Action == "show":
			return s.show(ctx, r.Version)
		case r.Action == "history":
			return s.history(ctx, r.Version)
		}
		return nil, invalid("action must be publish, show or history")
	})
	// The largest catalog takes most of an instance's memory to parse, so calls take turns.
	turn := make(chan struct{}, 1)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
			handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, callerOf(r.Header))))
		case <-r.Context().Done():
		}
	})
}

// callerOf names the account in the token that IAM has checked, for the audit.
// Cloud Run checks X-Serverless-Authorization if it is there, and else Authorization.
func callerOf(header http.Header) string {
	var claims struct{ Email, Sub string }
	if parts := strings.Split(cmp.Or(header.Get("X-Serverless-Authorization"), header.Get("Authorization")), "."); len(parts) > 1 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &claims) // the sandbox has no IAM, and so no token
	}
	return cmp.Or(claims.Email, claims.Sub, "unknown")
}

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidRequest, format, args...)
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc { return New(boot.Must(configJSON)).ServeHTTP }
