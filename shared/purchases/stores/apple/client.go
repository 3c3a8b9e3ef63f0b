// Package apple verifies what Apple signs and asks the App Store Server API
// about purchases.
//
// Nothing is read from a JWS before its signature has passed, whether it came
// from a device, a notification or Apple's own API. translate.go turns verified
// payloads into purchases and is pure.
package apple

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

// Apple's environments, as in purchase.Ref and purchase.Feed.
const (
	Production = "Production"
	Sandbox    = "Sandbox"
)

// Options are a client's key and surroundings. Only Key is needed.
type Options struct {
	Key  redact.Secret    // the In-App Purchase key: the PEM text of a .p8 file
	Now  func() time.Time // nil: the system's clock
	HTTP *http.Client     // nil: http.DefaultClient

	ProductionURL string // empty: Apple's
	SandboxURL    string // empty: Apple's
	// Roots are the trusted roots, each from Pin. Empty: Apple Root CA - G3.
	Roots []string
}

// Client is a store.Client for the App Store. It is safe for concurrent use.
type Client struct {
	cfg      config.AppStore
	key      *ecdsa.PrivateKey
	now      func() time.Time
	http     *http.Client
	hosts    map[string]string // by environment
	verifier *verifier
}

var _ interface {
	store.ReceiptReader
	store.NoticeReader
	store.OrderFinder
	store.FeedReader
	store.Checker
} = (*Client)(nil)

// New returns a client for the configured apps.
func New(cfg *config.AppStore, o Options) (*Client, error) {
	if cfg == nil || len(cfg.Apps) == 0 {
		return nil, errors.New("appStore.apps lists no app")
	}
	key, err := jwt.ParseECPrivateKeyFromPEM([]byte(o.Key))
	if err != nil || key.Curve != elliptic.P256() {
		return nil, errors.New("the App Store key is not a P-256 private key in PEM: give the whole .p8 file of an In-App Purchase key")
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	v, err := newVerifier(o.Roots, o.Now)
	if err != nil {
		return nil, err
	}
	return &Client{
		cfg: *cfg, key: key, now: o.Now, http: cmp.Or(o.HTTP, http.DefaultClient), verifier: v,
		hosts: map[string]string{
			Production: strings.TrimSuffix(cmp.Or(o.ProductionURL, "https://api.storekit.apple.com"), "/"),
			Sandbox:    strings.TrimSuffix(cmp.Or(o.SandboxURL, "https://api.storekit-sandbox.apple.com"), "/"),
		},
	}, nil
}

// Identify implements store.ReceiptReader.
func (c *Client) Identify(receipt redact.Secret, _ string, _ purchase.Kind) (purchase.Ref, error) {
	jws := redact.Secret(strings.TrimSpace(string(receipt)))
	if what := notJWS(string(jws)); what != "" {
		return purchase.Ref{}, fault.New(fault.InvalidReceipt, "the receipt is %s; send the StoreKit 2 transaction's jwsRepresentation", what)
	}
	var t transaction
	if err := c.verifier.read(jws, &t); err != nil {
		return purchase.Ref{}, fault.New(fault.InvalidReceipt, "the receipt is refused: %v", err)
	}
	p, err := t.purchase()
	if err != nil {
		return purchase.Ref{}, fault.New(fault.InvalidReceipt, "the receipt is signed, but is no usable transaction: %v", err)
	}
	if err := c.admit(p.App, p.Environment); err != nil {
		return purchase.Ref{}, err
	}
	return p.Ref, nil
}

// Key identifies a purchase by the ids that survive restores and other devices:
// a consumable's transactionId; otherwise the originalTransactionId, with the
// webOrderLineItemId for a subscription's period.
func Key(environment string, ids ...string) string {
	return doc.Key(append([]string{string(Name), environment}, ids...)...)
}

// notJWS names the things that store plugins hand an app in place of a JWS.
func notJWS(receipt string) string {
	switch {
	case receipt == "":
		return "empty"
	case strings.HasPrefix(receipt, "{"):
		return "unsigned JSON"
	case !strings.Contains(receipt, ".") && (strings.HasPrefix(receipt, "MI") || strings.HasPrefix(receipt, "ew")):
		return "a StoreKit 1 receipt"
	}
	return ""
}

func (c *Client) app(bundleID string) (config.App, bool) {
	i := slices.IndexFunc(c.cfg.Apps, func(app config.App) bool { return app.BundleID == bundleID })
	if i < 0 {
		return config.App{}, false
	}
	return c.cfg.Apps[i], true
}

func (c *Client) admit(bundleID, environment string) error {
	if _, ok := c.app(bundleID); !ok {
		return fault.New(fault.AppNotAllowed, "the bundle id is not listed in appStore.apps")
	}
	if c.hosts[environment] == "" {
		return fault.New(fault.InvalidRequest, "the environment must be Production or Sandbox")
	}
	return nil
}

// Check reports whether Apple accepts our key for every app and environment.
func (c *Client) Check(ctx context.Context) error {
	var problems []string
	for _, feed := range c.Feeds() {
		// Apple looks at the key before it finds that there is no such transaction.
		failed := c.call(ctx, feed.App, feed.Environment, "/v1/transactions/1", nil, &struct{}{})
		// Production refuses a good key until the app's first release. One key
		// serves both, so Sandbox is the judge of it.
		unreleased := failed != nil && failed.status == http.StatusUnauthorized && feed.Environment == Production
		if failed != nil && !failed.notFound() && !failed.badID() && !unreleased {
			problems = append(problems, fmt.Sprintf("%s (%s): %v: %s", feed.App, feed.Environment, failed, failed.mend()))
		}
	}
	if len(problems) > 0 {
		return fault.New(fault.StoreUnavailable, "%s", strings.Join(problems, "\n"))
	}
	return nil
}
