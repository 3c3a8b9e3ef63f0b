package starter

import (
	"errors"
	"slices"
	"strings"

	"github.com/coinledger/coinledger/shared/ledger/config"
)

// ErrNoStore is the fault of a configuration whose stores are still commented out.
var ErrNoStore = errors.New("no store is configured: add googlePlay or appStore")

// Placeholders names the stores' made-up ids, from the starter or the example,
// that cfg still has. With any of them, real purchases fail.
func Placeholders(cfg *config.Config) error {
	var problems []error
	problem := func(found bool, text string) {
		if found {
			problems = append(problems, errors.New(text))
		}
	}
	example := func(app string) bool { return strings.HasPrefix(app, "com.example.") }
	if play := cfg.GooglePlay; play != nil {
		problem(slices.ContainsFunc(play.PackageNames, example), "googlePlay.packageNames has an example: list your own apps")
	}
	if apple := cfg.AppStore; apple != nil {
		problem(apple.IssuerID == "00000000-0000-0000-0000-000000000000" || apple.KeyID == "ABC123DEFG",
			"appStore has the example's issuerId or keyId: copy yours from App Store Connect")
		for _, app := range apple.Apps {
			problem(example(app.BundleID) || app.AppAppleID == 1234567890, "appStore.apps has the example's bundleId or appAppleId: list your own apps")
		}
	}
	return errors.Join(problems...)
}
