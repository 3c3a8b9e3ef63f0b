package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"

	"github.com/coinledger/coinledger/internal/cli/signin"
	"github.com/coinledger/coinledger/internal/sandbox"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

// asOperator returns a Firebase ID token. A sandbox never gets a real one.
func (o *deskOperation) asOperator(ctx context.Context, project string) (redact.Secret, error) {
	toolkit := signin.Toolkit{HTTP: signin.Client(o.transport), Emulator: authEmulatorHost()}
	email, apiKey := cmp.Or(o.email, os.Getenv("COINLEDGER_EMAIL")), cmp.Or(o.apiKey, os.Getenv("COINLEDGER_API_KEY"))
	ready := strings.TrimSpace(os.Getenv("COINLEDGER_ID_TOKEN"))
	switch {
	case o.email == "" && ready != "" && (o.sandbox == "" || isSandboxToken(ready, project)):
		return redact.Secret(ready), nil
	case o.email == "" && ready != "" && toolkit.Emulator != "":
		return "", fmt.Errorf("COINLEDGER_ID_TOKEN is not a token of the Auth emulator for %s, so it is not sent to the sandbox; unset it, or pass --email", project)
	case o.sandbox != "" && (email == "" || toolkit.Emulator == ""):
		return o.asSandboxOperator(ctx)
	case email == "":
		return "", errors.New("sign in with --email, or set COINLEDGER_EMAIL or COINLEDGER_ID_TOKEN")
	case toolkit.Emulator != "":
		o.console.Say("Signing in to the Auth emulator at %s.", toolkit.Emulator)
		apiKey = cmp.Or(apiKey, "any")
	case apiKey == "":
		return "", errors.New("pass --api-key or set COINLEDGER_API_KEY: the web API key in the Firebase console's project settings")
	}
	password, err := o.console.Password(ctx, "Password for "+email+":")
	if err != nil {
		return "", err
	} else if password == "" {
		return "", errors.New("no password was given; a script can set COINLEDGER_ID_TOKEN")
	}
	token, err := toolkit.SignIn(ctx, apiKey, email, password)
	if err != nil {
		return "", fmt.Errorf("signing in as %s: %w", email, err)
	}
	return token, nil
}

// asGoogleUser returns an identity token for IAM, which the sandbox doesn't have.
func (o *deskOperation) asGoogleUser(ctx context.Context, _ string) (redact.Secret, error) {
	if o.sandbox != "" {
		return "", nil
	}
	if ready := strings.TrimSpace(os.Getenv("COINLEDGER_GOOGLE_TOKEN")); ready != "" {
		return redact.Secret(ready), nil
	}
	return signin.GoogleIdentity(ctx)
}

// isSandboxToken reports whether an ID token is unsigned, as the Auth emulator's are, and is for the project.
func isSandboxToken(idToken, project string) bool {
	var claims jwt.RegisteredClaims
	token, _, err := jwt.NewParser().ParseUnverified(idToken, &claims)
	return err == nil && token.Method == jwt.SigningMethodNone && len(token.Signature) == 0 && slices.Contains(claims.Audience, project)
}

// asSandboxOperator has the sandbox sign in an operator with a large allowance in every currency.
func (o *deskOperation) asSandboxOperator(ctx context.Context) (redact.Secret, error) {
	allowance := catalog.Amounts{}
	for currency := range o.sandboxState.Currencies {
		allowance[currency] = 1_000_000_000
	}
	var answer struct{ IDToken redact.Secret }
	who := map[string]any{"uid": "sandbox-operator", "operator": true, "allowance": allowance}
	err := sandbox.Control(ctx, signin.Client(o.transport), strings.TrimSuffix(o.sandbox, "/"), "token", who, &answer)
	return answer.IDToken, err
}
