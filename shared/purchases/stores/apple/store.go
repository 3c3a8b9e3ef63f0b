package apple

import (
	"errors"
	"regexp"
	"strings"

	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

const notificationFunction = "appStoreNotification"

// Name is the store's name.
const Name purchase.Store = "app_store"

// Store is the App Store.
var Store = store.Store{
	Name:    Name,
	Label:   "App Store",
	Setting: "appStore",
	// Apple documents no form. Its numbers are shorter than Firebase's uids, which have 28 characters.
	OrderNumber:     regexp.MustCompile(`^[A-Za-z0-9]{8,20}$`),
	UpperCaseOrders: true,
	Sells:           func(cfg *config.Config) bool { return cfg.AppStore != nil },
	Connect: func(a store.Access) (store.Client, error) {
		return New(a.Config.AppStore, Options{Key: a.Secret(KeySecret), Now: a.Now, HTTP: a.HTTP})
	},
	Environments:  []string{Production, Sandbox},
	Credentials:   func(cfg *config.Config) string { return "the key " + cfg.AppStore.KeyID },
	CheckSettings: checkSettings,
	Needs:         setup.Needs{Secrets: []setup.Secret{KeySecret}, Placeholders: placeholders, ToDo: consoleSteps},
	Notifications: store.Endpoint{Function: notificationFunction, Trigger: setup.Trigger{Kind: setup.Webhook}},
}

// KeySecret is where a deployment keeps Options.Key.
var KeySecret = setup.Secret{
	Name:     "apple-key",
	Variable: "COINLEDGER_APPLE_KEY",
	Label:    "Apple key",
	About:    "the In-App Purchase key (.p8) from App Store Connect",
	Check: func(value string) error {
		if !strings.Contains(value, "-----BEGIN PRIVATE KEY-----") {
			return errors.New("it is not a .p8 key from App Store Connect")
		}
		return nil
	},
}

func checkSettings(cfg *config.Config) error {
	if cfg.TestPurchases.PerProduct == 0 {
		return errors.New("App Review's purchases would earn no coins: raise testPurchases.perProduct") //nolint:staticcheck // it begins with a name
	}
	return nil
}

func placeholders(cfg *config.Config) error {
	var problems []error
	if cfg.AppStore.IssuerID == "00000000-0000-0000-0000-000000000000" || cfg.AppStore.KeyID == "ABC123DEFG" {
		problems = append(problems, errors.New("appStore has the example's issuerId or keyId: copy yours from App Store Connect"))
	}
	for _, app := range cfg.AppStore.Apps {
		if strings.HasPrefix(app.BundleID, "com.example.") || app.AppAppleID == 1234567890 {
			problems = append(problems, errors.New("appStore.apps has the example's bundleId or appAppleId: list your own apps"))
		}
	}
	return errors.Join(problems...)
}

func consoleSteps(cfg *config.Config) []string {
	var apps []string
	for _, app := range cfg.AppStore.Apps {
		apps = append(apps, app.BundleID)
	}
	return []string{
		"In App Store Connect, under App Information for " + strings.Join(apps, " and ") + ", set both the production and the sandbox URL " +
			"for App Store Server Notifications, version 2, to " + setup.URL(cfg, notificationFunction),
		"Create each product under the id that it has in your catalog.",
	}
}
