// Package setup has the words in which a function or a store says what it needs
// from a Google Cloud project. It only describes. "coinledger deploy" reads the
// descriptions and provides what they ask for, so a new function, store or
// secret needs no deployment code.
package setup

import (
	"github.com/coinledger/coinledger/shared/ledger/config"
)

// Needs is what a function or a store needs beyond what every function has.
// Any field may be empty.
type Needs struct {
	APIs    []string // to switch on, such as "androidpublisher.googleapis.com"
	Secrets []Secret
	// Topics lists the Pub/Sub topics to publish to. Several functions may name the same one.
	Topics func(*config.Config) []Topic
	// Placeholders names the made-up ids, from the starter or the example, that
	// the configuration still has. A deployment refuses them.
	Placeholders func(*config.Config) error
	// ToDo lists the steps that only a person can take, with the studio's own values filled in.
	ToDo func(*config.Config) []string
}

// Secret is a value that Secret Manager keeps, and that a function gets as an environment variable.
type Secret struct {
	// Name is also the option of "coinledger deploy" that takes the secret's
	// file, as in --apple-key FILE.
	Name     string
	Variable string
	Label    string // what "coinledger doctor" calls it
	About    string // completes "a file that holds ..."
	// Check refuses a value of the wrong kind. Its error must not quote the value.
	Check func(value string) error
}

// LogKey keys the fingerprints in the logs. A deployment generates it, and every function but a page gets it.
var LogKey = Secret{Name: "log-key", Variable: "COINLEDGER_LOG_KEY", Label: "log key"}

// ID is the secret's name in Secret Manager.
func (s Secret) ID() string { return "coinledger-" + s.Name }

// Topic is a Pub/Sub topic that functions publish to.
type Topic struct {
	Name     string
	BigQuery *Export // nil: none
}

// Export is a subscription that copies a topic's messages to a BigQuery table.
// The table has Pub/Sub's own columns: data and attributes, which are JSON, and
// message_id, publish_time and subscription_name.
type Export struct {
	Dataset, Table string
	Views          []View // in the same dataset, and created in this order
}

// View is a BigQuery view. Its query names tables in full, as `project.dataset.table`.
type View struct{ Name, Query string }

// Account is a service account. Each kind of work has one, with only the roles that it needs.
type Account string

// The accounts that functions run as.
const (
	Wallets Account = "wallets" // has the database and the log key
	Users   Account = "users"   // also reads Firebase Auth's users
	Stores  Account = "stores"  // also has whatever the configured stores need
	Console Account = "console" // has nothing, since it only serves a page
)

// ID is the part of the account's address before the @.
func (a Account) ID() string { return "coinledger-" + string(a) }

// Email is the account's address.
func (a Account) Email(cfg *config.Config) string {
	return a.ID() + "@" + cfg.Project + ".iam.gserviceaccount.com"
}

// Host is the domain at which the deployed functions answer.
func Host(cfg *config.Config) string {
	return cfg.Region + "-" + cfg.Project + ".cloudfunctions.net"
}

// URL is the address of a deployed function.
func URL(cfg *config.Config, function string) string { return "https://" + Host(cfg) + "/" + function }
