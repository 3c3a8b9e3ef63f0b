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

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/catalogstore"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
)

type callerKey struct{}

// New returns the handler.
func New(env *boot.Env) http.Handler {
	handler := callable.Handle(env.Gate, "publishCatalog", callable.Upload, func(ctx context.Context, _ auth.Caller, r catalogstore.Request) (any, error) {
		return catalogstore.Answer(ctx, env, r, ctx.Value(callerKey{}).(string))
	})
	return catalogstore.OneAtATime(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, callerOf(r.Header))))
	}))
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

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc { return New(boot.Must(configJSON)).ServeHTTP }
