package auth

import (
	"context"
	"errors"

	firebase "firebase.google.com/go/v4"
	"firebase.google.com/go/v4/appcheck"
	"google.golang.org/api/option"

	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

// NewAppCheck returns a check of a project's App Check tokens. It answers
// unauthenticated for a bad token, and busy until Google's keys can be fetched.
func NewAppCheck(project string) func(ctx context.Context, token redact.Secret) error {
	clients := &lazy[appcheck.Client]{build: func(ctx context.Context) (*appcheck.Client, error) {
		// The keys are public, so no credentials need be looked for.
		app, err := firebase.NewApp(ctx, &firebase.Config{ProjectID: project}, option.WithoutAuthentication())
		if err != nil {
			return nil, err
		}
		return app.AppCheck(ctx)
	}}
	return func(ctx context.Context, token redact.Secret) error {
		ctx, cancel := context.WithTimeout(ctx, authTimeout)
		defer cancel()
		client, err := clients.get(ctx)
		if err != nil {
			return fault.New(fault.Busy, "App Check is out of reach; try again").Because(err)
		}
		if err := verifyAppToken(client, token); err != nil {
			return fault.New(fault.Unauthenticated, "the App Check token is invalid or expired").Because(err)
		}
		return nil
	}
}

func verifyAppToken(client *appcheck.Client, token redact.Secret) (err error) {
	defer func() {
		if recover() != nil { // the library asserts the types of claims unchecked
			err = errors.New("a claim is missing or has the wrong type")
		}
	}()
	_, err = client.VerifyToken(string(token))
	return err
}
