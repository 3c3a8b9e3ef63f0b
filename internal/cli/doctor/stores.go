package doctor

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/coinledger/coinledger/internal/cli/signin"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/service"
	"github.com/coinledger/coinledger/shared/purchases/stores"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

// storeSteps checks every store's secrets, and then each store that can be asked.
func (e *exam) storeSteps() []step {
	var secrets, asked []step
	for _, s := range stores.All {
		// Most studios sell only in the app stores, and need no line about any other.
		usual := slices.ContainsFunc(stores.WithReceipts, func(other store.Store) bool { return other.Name == s.Name })
		if !usual && (e.Config == nil || !s.Sells(e.Config)) {
			continue
		}
		for _, secret := range s.Secrets {
			secrets = append(secrets, step{secret.Label, func(ctx context.Context) (string, error) { return e.storeSecret(ctx, s, secret) }})
		}
		if s.Connect != nil {
			asked = append(asked, step{s.Label, func(ctx context.Context) (string, error) { return e.store(ctx, s) }})
		}
	}
	return append(secrets, asked...)
}

func (e *exam) storeSecret(ctx context.Context, s store.Store, secret setup.Secret) (string, error) {
	if !s.Sells(e.Config) {
		return "", unconfigured
	}
	value, source, err := e.secret(ctx, secret, "run 'coinledger deploy --"+secret.Name+" FILE'")
	if err != nil {
		return "", err
	}
	e.secrets[secret.Name] = value
	if len(s.Secrets) == 1 { // the client's own check is the strictest, and can only be about this one
		_, err = s.Connect(e.access())
	} else if secret.Check != nil {
		err = secret.Check(string(value))
	}
	if err != nil {
		delete(e.secrets, secret.Name)
		return "", fmt.Errorf("%s: %w", source, err)
	}
	return source, nil
}

func (e *exam) access() store.Access {
	secret := func(s setup.Secret) redact.Secret { return e.secrets[s.Name] }
	return store.Access{Config: e.Config, Now: time.Now, Secret: secret, HTTP: signin.Client(e.Transport)}
}

func (e *exam) store(ctx context.Context, s store.Store) (_ string, err error) {
	if !s.Sells(e.Config) {
		return "", unconfigured
	} else if e.Sandbox {
		return e.simulator(ctx, s)
	}
	for _, secret := range s.Secrets {
		if e.secrets[secret.Name] == "" {
			return "", skip("needs the " + secret.Label)
		}
	}
	access := e.access()
	if s.GoogleScope != "" { // the store has invited the functions' account, and not the user
		if access.HTTP, err = e.impersonate(ctx, string(setup.Stores), s.GoogleScope); err != nil {
			return "", err
		}
	}
	client, err := s.Connect(access)
	if err != nil {
		return "", err
	}
	checker, ok := client.(store.Checker)
	if !ok || s.Credentials == nil {
		return "", skip("it has no check")
	}
	return "accepts " + s.Credentials(e.Config), checker.Check(ctx)
}

// simulator asks the sandbox's simulator of a store, through the real client.
func (e *exam) simulator(ctx context.Context, s store.Store) (string, error) {
	outside := backend.At(e.BaseURL)
	outside.Transport = func(http.RoundTripper) http.RoundTripper { return signin.Client(e.Transport).Transport }
	in, err := backend.New(backend.Options{Config: e.Config, Outside: outside})
	if err != nil {
		return "", err
	}
	checker, err := service.Client[store.Checker](in.Service, s.Name, "check")
	if err != nil {
		return "", skip("it has no check")
	}
	return "the sandbox's simulator answers", checker.Check(ctx)
}
