package play

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

const notificationTopic = "coinledger-play"

// Store is Google Play. It has no secret, because Play Console invites the functions' own account.
var Store = store.Store{
	Name:        purchase.GooglePlay,
	Label:       "Google Play",
	Setting:     "googlePlay",
	OrderNumber: regexp.MustCompile(`^(?i:GPA\.[0-9.-]+|\d{10,}\.\d{10,}[0-9.]*)$`),
	Sells:       func(cfg *config.Config) bool { return cfg.GooglePlay != nil },
	Needs:       setup.Needs{APIs: []string{"androidpublisher.googleapis.com"}, Placeholders: placeholders, ToDo: consoleSteps},
	Notifications: store.Endpoint{Function: "playNotification", Trigger: setup.Trigger{
		Kind: setup.OnMessage, Topic: notificationTopic, Publisher: "google-play-developer-notifications@system.gserviceaccount.com",
	}},
}

func placeholders(cfg *config.Config) error {
	if slices.ContainsFunc(cfg.GooglePlay.PackageNames, func(app string) bool { return strings.HasPrefix(app, "com.example.") }) {
		return errors.New("googlePlay.packageNames has an example: list your own apps")
	}
	return nil
}

func consoleSteps(cfg *config.Config) []string {
	return []string{
		"In Play Console, under Users and permissions, invite " + setup.Stores.Email(cfg) + ". For " +
			strings.Join(cfg.GooglePlay.PackageNames, " and ") + ", let it view financial data, and manage orders and subscriptions.",
		"Under Monetization setup, send real-time developer notifications, including those for one-time products, to " +
			"projects/" + cfg.Project + "/topics/" + notificationTopic,
		"Create each product under the id that it has in your catalog.",
	}
}
