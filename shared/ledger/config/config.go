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
	CreditFrom       time.Time     `json:"creditFrom"` // zero: no limit
	GooglePlay       *GooglePlay   `json:"googlePlay"` // nil: not sold there
	AppStore         *AppStore     `json:"appStore"`   // nil: not sold there
	Stripe           *Stripe       `json:"stripe"`     // nil: not sold there
	ExternalStores   []string      `json:"externalStores"`
	AdMob            *AdMob        `json:"admob"` // nil: no rewarded ads
	CodesOnly        bool          // unbound: codes-only
	TestPurchases    TestPurchases `json:"testPurchases"`
	EnforceAppCheck  bool
	Limits           Limits  `json:"limits"`
	Events           *Events `json:"events"` // nil: off

	*catalog.Catalog // as deployed; a published one takes its place in decisions

	// Fingerprint changes with the settings that can hold or refuse a purchase,
	// so that such decisions are reviewed. Products have ProductsFingerprint.
	Fingerprint string
}

// GooglePlay lists the Android apps.
type GooglePlay struct {
	PackageNames []string `json:"packageNames" required:"true"`
}

// AppStore lists the Apple apps, and names the In-App Purchase key.
type AppStore struct {
	IssuerID string `json:"issuerId" required:"true"`
	KeyID    string `json:"keyId" required:"true"`
	Apps     []App  `json:"apps" required:"true"`
}

// App is one app on the App Store.
type App struct {
	BundleID   string `json:"bundleId" required:"true"`
	AppAppleID int64  `json:"appAppleId" required:"true"`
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
