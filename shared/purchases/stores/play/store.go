package play

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/androidpublisher/v3"
	"google.golang.org/api/option"

	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

const notificationTopic = "coinledger-play"

// Name is the store's name.
const Name purchase.Store = "google_play"

// Store is Google Play. It has no secret, because Play Console invites the functions' own account.
var Store = store.Store{
	Name:            Name,
	Label:           "Google Play",
	Setting:         "googlePlay",
	OrderNumber:     regexp.MustCompile(`^(?i:GPA\.[0-9.-]+|\d{10,}\.\d{10,}[0-9.]*)$`),
	UpperCaseOrders: true,
	Sells:           func(cfg *config.Config) bool { return cfg.GooglePlay != nil },
	Connect:         connect,
	GoogleScope:     androidpublisher.AndroidpublisherScope,
	Credentials:     setup.Stores.Email,
	Needs:           setup.Needs{APIs: []string{"androidpublisher.googleapis.com"}, Placeholders: placeholders, ToDo: consoleSteps},
	Notifications: store.Endpoint{Function: "playNotification", Trigger: setup.Trigger{
		Kind: setup.OnMessage, Topic: notificationTopic, Publisher: "google-play-developer-notifications@system.gserviceaccount.com",
	}},
}

func connect(a store.Access) (store.Client, error) {
	credentials := option.WithTokenSource(oauth2.ReuseTokenSource(nil, defaultCredentials{}))
	if a.HTTP != nil {
		credentials = option.WithHTTPClient(a.HTTP)
	}
	return New(context.Background(), a.Config.GooglePlay, a.Now, credentials)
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
