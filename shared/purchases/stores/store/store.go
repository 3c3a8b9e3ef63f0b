// Package store has the one value that each store's folder gives to the rest of
// the product. It is apart from package stores, which imports those folders.
package store

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/rules"
)

// Store is a place where players pay.
type Store struct {
	Name    purchase.Store // as it is stored, and as requests give it
	Label   string         // as people read it
	Setting string         // its key in the configuration
	// OrderNumber matches the numbers in the store's emails, so that support's search knows whom to ask. It may be nil.
	OrderNumber *regexp.Regexp
	// UpperCaseOrders is set if those numbers have no small letters, so that a retyped one can be mended.
	UpperCaseOrders bool
	// Sells reports whether the configuration sells in this store.
	Sells func(*config.Config) bool
	// Names is set if this value is a kind of store, of which the configuration
	// names several. Each is then a store of its own, with its name as its label.
	Names func(*config.Config) []purchase.Store

	// Connect returns the store's client, and makes no call. It is nil if there is
	// nobody to ask, and what was recorded of a purchase is the last word.
	Connect func(Access) (Client, error)
	// Driver is the folder of a package that Connect needs, but doesn't import. A
	// deployment adds it only if the configuration sells here. It may be empty.
	Driver string
	// Environments lists the store's APIs, if it has several. Each can fail while another works.
	Environments []string
	// GoogleScope is set if the store is called as the functions' own Google account.
	GoogleScope string
	// Credentials names what the store accepts if its client's check passes, for "coinledger doctor".
	Credentials func(*config.Config) string
	// CheckSettings reports settings that are valid, but would do harm in production. It may be nil.
	CheckSettings func(*config.Config) error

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

// Access is what a client is made from.
type Access struct {
	Config *config.Config
	Now    func() time.Time
	Secret func(setup.Secret) redact.Secret
	// HTTP carries every call. If it is nil, the client uses its library's default.
	HTTP *http.Client
}

// List is some stores, or kinds of store.
type List []Store

// For returns the stores, with each kind replaced by those that the configuration names.
func (l List) For(cfg *config.Config) (all List) {
	for _, s := range l {
		if s.Names == nil {
			all = append(all, s)
			continue
		}
		for _, name := range s.Names(cfg) {
			s.Name, s.Label = name, string(name)
			all = append(all, s)
		}
	}
	return all
}

// Selling returns the stores that a configuration sells in.
func (l List) Selling(cfg *config.Config) List {
	return slices.DeleteFunc(l.For(cfg), func(s Store) bool { return !s.Sells(cfg) })
}

// Connected is a store with its client, which is nil if it has none or isn't configured.
type Connected struct {
	Store
	Client Client
}

// Connect returns all the stores in the order of their names, with a client for those that are configured.
func (l List) Connect(a Access) (all []Connected, err error) {
	for _, s := range l.For(a.Config) {
		if slices.ContainsFunc(all, func(other Connected) bool { return other.Name == s.Name }) {
			return nil, fmt.Errorf("two stores are named %s", s.Name)
		}
		c := Connected{Store: s}
		if s.Connect != nil && s.Sells(a.Config) {
			if c.Client, err = s.Connect(a); err != nil {
				return nil, fmt.Errorf("the client for %s: %w", s.Label, err)
			}
			if err := c.check(); err != nil {
				return nil, err
			}
		}
		all = append(all, c)
	}
	slices.SortFunc(all, func(a, b Connected) int { return cmp.Compare(a.Name, b.Name) })
	return all, nil
}

// check refuses a client of which a part would silently do nothing.
func (c Connected) check() error {
	if _, finishes := c.Client.(Finisher); finishes != rules.Of[c.Name].RefundsUnfinished {
		return fmt.Errorf("%s must have both a Finish method and the rule RefundsUnfinished, or neither", c.Label)
	}
	if reader, ok := c.Client.(FeedReader); ok {
		cursors := map[[2]string]bool{}
		for _, feed := range reader.Feeds() {
			cursor := [2]string{feed.App, feed.Environment}
			if feed.Reach <= 0 || cursors[cursor] {
				return fmt.Errorf("each feed of %s must have a Reach, and its own App or Environment", c.Label)
			}
			cursors[cursor] = true
		}
	}
	return nil
}

// APIs returns the name of each of the store's environments, as purchase.API gives it.
func (s Store) APIs() (apis []string) {
	for _, environment := range s.Environments {
		apis = append(apis, purchase.API(s.Name, environment))
	}
	if apis == nil {
		return []string{purchase.API(s.Name, "")}
	}
	return apis
}
