// Package stores lists the stores. A new one needs a folder here, a place in All
// and in Rules, and a few lines in New.
package stores

import (
	"context"
	"fmt"
	"os"
	"slices"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/androidpublisher/v3"
	"google.golang.org/api/option"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/apple"
	"github.com/coinledger/coinledger/shared/purchases/stores/play"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

// All has every store, whether or not it is configured.
var All = []store.Store{play.Store, apple.Store}

// Selling returns the stores that a configuration sells in.
func Selling(cfg *config.Config) []store.Store {
	return slices.DeleteFunc(slices.Clone(All), func(s store.Store) bool { return !s.Sells(cfg) })
}

// Rules has every store, whether or not it is configured: its purchases stay on record.
var Rules = map[purchase.Store]purchase.Rules{purchase.GooglePlay: play.Rules, purchase.AppStore: apple.Rules}

// Clients holds a client for each store that the configuration names.
type Clients = map[purchase.Store]purchase.Client

// New returns the clients, with the given ways to reach each store.
func New(env *boot.Env, playOptions []option.ClientOption, appleOptions apple.Options) (Clients, error) {
	clients := Clients{}
	if cfg := env.Config.GooglePlay; cfg != nil {
		client, err := play.New(context.Background(), cfg, env.Now, playOptions...)
		if err != nil {
			return nil, err
		}
		clients[purchase.GooglePlay] = client
	}
	if cfg := env.Config.AppStore; cfg != nil {
		appleOptions.Now = env.Now
		client, err := apple.New(cfg, appleOptions)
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
		apple.Options{Key: redact.Secret(os.Getenv(apple.KeySecret.Variable))})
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
