package config

import (
	"cmp"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
)

// UUIDPattern matches a UUID.
const UUIDPattern = `[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`

const noApps = "is empty; add an app, or remove the whole store"

// MobileStores is the settings of the stores that sell inside an app.
type MobileStores struct {
	GooglePlay *GooglePlay `json:"googlePlay"` // nil: not sold there
	AppStore   *AppStore   `json:"appStore"`   // nil: not sold there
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

// MobileSettings lists each store's settings, for the configuration's fingerprint.
func (m MobileStores) MobileSettings() []any { return []any{m.GooglePlay, m.AppStore} }

// CheckMobileStores returns the first mistake in the settings.
func (m MobileStores) CheckMobileStores() *catalog.Mistake {
	return cmp.Or(checkGooglePlay(m.GooglePlay).In("googlePlay"), checkAppStore(m.AppStore).In("appStore"))
}

func checkGooglePlay(p *GooglePlay) *catalog.Mistake {
	if p == nil {
		return nil
	}
	return cmp.Or(catalog.MistakeIf(len(p.PackageNames) == 0, noApps), catalog.CheckList(p.PackageNames, func(name string) (string, *catalog.Mistake) {
		return name, catalog.CheckPattern(name, `[A-Za-z]\w*(\.[A-Za-z]\w*)+`, "one Android package name, such as com.example.game")
	})).In("packageNames")
}

func checkAppStore(s *AppStore) *catalog.Mistake {
	if s == nil {
		return nil
	}
	return cmp.Or(
		catalog.CheckPattern(s.IssuerID, UUIDPattern, "the issuer id from App Store Connect, which is a UUID").In("issuerId"),
		catalog.CheckPattern(s.KeyID, `[A-Z0-9]{10}`, "the In-App Purchase key's id: 10 capital letters and digits").In("keyId"),
		catalog.MistakeIf(len(s.Apps) == 0, noApps).In("apps"),
		catalog.CheckList(s.Apps, func(app App) (string, *catalog.Mistake) {
			return app.BundleID, cmp.Or(
				catalog.CheckPattern(app.BundleID, `[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*`, "one bundle id, such as com.example.game").In("bundleId"),
				catalog.CheckRange(app.AppAppleID, 1, 1<<53-1).In("appAppleId"))
		}).In("apps"))
}
