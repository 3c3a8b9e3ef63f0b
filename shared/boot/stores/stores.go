// Package stores builds the stores' clients. It is apart from boot so that a
// function that never calls a store links none of them.
package stores

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/androidpublisher/v3"
	"google.golang.org/api/option"

	"github.com/coinledger/coinledger/shared/appstore"
	"github.com/coinledger/coinledger/shared/boot"
	"github.com/coinledger/coinledger/shared/playstore"
	"github.com/coinledger/coinledger/shared/purchase"
	"github.com/coinledger/coinledger/shared/redact"
)

// Clients holds a client for each store that the configuration names.
type Clients = map[purchase.Store]purchase.Client

// New returns the clients, with the given ways to reach each store.
func New(env *boot.Env, play []option.ClientOption, apple appstore.Options) (Clients, error) {
	clients := Clients{}
	if cfg := env.Config.GooglePlay; cfg != nil {
		client, err := playstore.New(context.Background(), cfg, env.Now, play...)
		if err != nil {
			return nil, err
		}
		clients[purchase.GooglePlay] = client
	}
	if cfg := env.Config.AppStore; cfg != nil {
		apple.Now = env.Now
		client, err := appstore.New(cfg, apple)
		if err != nil {
			return nil, err
		}
		clients[purchase.AppStore] = client
	}
	return clients, nil
}

// Must returns the clients for the real stores, or ends the process.
func Must(env *boot.Env) Clients {
	clients, err := New(env,
		[]option.ClientOption{option.WithTokenSource(oauth2.ReuseTokenSource(nil, defaultCredentials{}))},
		appstore.Options{Key: redact.Secret(os.Getenv("COINLEDGER_APPLE_KEY"))})
	if err != nil {
		boot.Fatal(env.Log, fmt.Errorf("the stores' clients (Apple's key is COINLEDGER_APPLE_KEY): %w", err))
	}
	return clients
}

// defaultCredentials finds the service account at the first call to Play, so
// that an instance that never makes one doesn't wait for it.
type defaultCredentials struct{}

func (defaultCredentials) Token() (*oauth2.Token, error) {
	source, err := google.DefaultTokenSource(context.Background(), androidpublisher.AndroidpublisherScope)
	if err != nil {
		return nil, err
	}
	return source.Token()
}
