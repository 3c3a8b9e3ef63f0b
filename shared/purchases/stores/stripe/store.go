// Package stripe describes Stripe as a store. Its client is in package checkout,
// because Stripe's library is large, and only a studio that sells there should link it.
package stripe

import (
	"errors"
	"regexp"
	"strings"

	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

// Name is the store's name.
const Name purchase.Store = "stripe"

const notificationFunction = "stripeNotification"

// Store is Stripe Checkout.
var Store = store.Store{
	Name:    Name,
	Label:   "Stripe",
	Setting: "stripe",
	// A payment's id, as the Dashboard shows it, or a Checkout Session's.
	OrderNumber: regexp.MustCompile(`^(pi|cs)_\w{8,200}$`),
	Sells:       func(cfg *config.Config) bool { return cfg.Stripe != nil },
	Driver:      "shared/purchases/stores/stripe/checkout",
	Connect: func(a store.Access) (store.Client, error) {
		if Open == nil {
			return nil, errors.New("this program was built without package checkout")
		}
		return Open(a)
	},
	Credentials:   func(*config.Config) string { return "the key, and knows the prices in the file" },
	Needs:         setup.Needs{Secrets: []setup.Secret{KeySecret, WebhookSecret}, Placeholders: placeholders, ToDo: dashboardSteps},
	Notifications: store.Endpoint{Function: notificationFunction, Trigger: setup.Trigger{Kind: setup.Webhook}},
}

// Open makes the client. Package checkout sets it, as a driver does for database/sql.
var Open func(store.Access) (store.Client, error)

// The secrets.
var (
	KeySecret = setup.Secret{
		Name: "stripe-key", Variable: "COINLEDGER_STRIPE_KEY", Label: "Stripe key", About: "a restricted or secret API key from Stripe",
		Check: holds(`(rk|sk)_(live|test)_\w+`, "it is not a Stripe key, which starts with rk_ or sk_"),
	}
	WebhookSecret = setup.Secret{
		Name: "stripe-webhook-secret", Variable: "COINLEDGER_STRIPE_WEBHOOK_SECRET", Label: "Stripe webhook secret", About: "the signing secret of the webhook endpoint at Stripe",
		Check: holds(`whsec_[!-~]+`, "it is not a webhook's signing secret, which starts with whsec_"),
	}
)

// Bare returns a secret without what an editor adds when it saves a file.
func Bare(value string) string { return strings.TrimSpace(strings.TrimPrefix(value, "\ufeff")) }

func holds(pattern, problem string) func(string) error {
	return func(value string) error {
		if !regexp.MustCompile(`^` + pattern + `$`).MatchString(Bare(value)) {
			return errors.New(problem)
		}
		return nil
	}
}

// EventTypes are the events after which a purchase is worth reading again.
var EventTypes = []string{
	"checkout.session.completed", "checkout.session.async_payment_succeeded", "checkout.session.async_payment_failed",
	"charge.refunded", "refund.created", "refund.updated", "refund.failed",
	"charge.dispute.created", "charge.dispute.updated", "charge.dispute.closed", "charge.dispute.funds_withdrawn", "charge.dispute.funds_reinstated",
}

func placeholders(cfg *config.Config) error {
	const example = "https://game.example/"
	if strings.HasPrefix(cfg.Stripe.SuccessURL, example) || strings.HasPrefix(cfg.Stripe.CancelURL, example) {
		return errors.New("stripe has the example's successUrl or cancelUrl: write the addresses of your own pages")
	}
	return nil
}

func dashboardSteps(cfg *config.Config) []string {
	return []string{
		"In Stripe's Dashboard, check that the webhook endpoint " + setup.URL(cfg, notificationFunction) + " gets the snapshot events " + strings.Join(EventTypes, ", ") + ".",
	}
}
