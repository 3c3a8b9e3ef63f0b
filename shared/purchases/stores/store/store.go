// Package store has the one value that each store's folder gives to the rest of
// the product. It is apart from package stores, which imports those folders.
package store

import (
	"regexp"

	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// Store is a place where players pay.
type Store struct {
	Name    purchase.Store // as it is stored, and as requests give it
	Label   string         // as people read it
	Setting string         // its key in the configuration
	// OrderNumber matches the numbers in the store's emails, so that support's search knows whom to ask. It may be nil.
	OrderNumber *regexp.Regexp
	// Sells reports whether the configuration sells in this store.
	Sells func(*config.Config) bool

	// Needs are provided if the configuration sells here. Every function that
	// runs as setup.Stores gets the secrets.
	setup.Needs
	// Notifications is empty if the store sends none.
	Notifications Endpoint
}

// Endpoint is the function that receives a store's notifications.
type Endpoint struct {
	Function string
	Trigger  setup.Trigger
}
