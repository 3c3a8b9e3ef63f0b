// Package config is what coinledger.yaml says: the project, the stores and the
// catalog. Package configfile reads the file. A deployed function gets the
// checked result as JSON, and so needs neither YAML nor the checks.
package config

import (
	"time"

	"github.com/google/uuid"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
)

// Config is a checked configuration with its defaults filled in. A field's json
// tag is its key in the file.
type Config struct {
	Project          string `json:"project" required:"true"`
	Region           string `json:"region"`
	Database         string `json:"database"`
	AccountNamespace uuid.UUID
	CreditFrom       time.Time `json:"creditFrom"` // zero: no limit
	MobileStores
	Stripe          *Stripe       `json:"stripe"` // nil: not sold there
	ExternalStores  []string      `json:"externalStores"`
	AdMob           *AdMob        `json:"admob"` // nil: no rewarded ads
	CodesOnly       bool          // unbound: codes-only
	TestPurchases   TestPurchases `json:"testPurchases"`
	EnforceAppCheck bool
	Limits          Limits  `json:"limits"`
	Events          *Events `json:"events"` // nil: off

	*catalog.Catalog // as deployed; a published one takes its place in decisions

	// Fingerprint changes with the settings that can hold or refuse a purchase,
	// so that such decisions are reviewed. Products have ProductsFingerprint.
	Fingerprint string
}

// TestPurchases limits the coins from purchases that cost nothing.
type TestPurchases struct {
	PerProduct int64    `json:"perProduct"`
	Unlimited  []string `json:"unlimited"` // uids
	Only       bool     `json:"only"`
}

// Limits are per uid and instance.
type Limits struct {
	RequestsPerMinute     int `json:"requestsPerMinute"`
	StoreLookupsPerMinute int `json:"storeLookupsPerMinute"`
}
