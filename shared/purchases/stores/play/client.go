// Package play asks Google Play about purchases.
//
// The files whose names start with "translate" turn Play's answers into
// purchases and are pure; the others make the calls. A purchase token is part
// of most URLs, so no error of Google's client leaves this package, and that
// client's own log and telemetry are off.
package play

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"time"

	publisher "google.golang.org/api/androidpublisher/v3"
	"google.golang.org/api/option"

	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

const (
	callTimeout    = 10 * time.Second
	maxTokenLength = 4096
)

// Tokens are opaque, so any visible ASCII passes. Dots alone would go out
// unescaped and change the URL's path.
var tokenPattern = regexp.MustCompile(`^\.*[!-\-/-~][!-~]*$`)

// Client is a store.Client for Google Play. It is safe for concurrent use.
type Client struct {
	api      *publisher.Service
	packages []string
	now      func() time.Time
}

var _ interface {
	store.ReceiptReader
	store.NoticeReader
	store.OrderFinder
	store.FeedReader
	store.Checker
	store.Finisher
	store.Pricer
} = (*Client)(nil)

// New returns a client for the configured apps. Without options it uses the
// application's default credentials. A nil now is the system's clock.
func New(ctx context.Context, cfg *config.GooglePlay, now func() time.Time, opts ...option.ClientOption) (*Client, error) {
	if cfg == nil || len(cfg.PackageNames) == 0 {
		return nil, errors.New("googlePlay.packageNames lists no app")
	}
	if now == nil {
		now = time.Now
	}
	// These come last so that no caller's option turns the leaks back on.
	quiet := []option.ClientOption{option.WithLogger(slog.New(slog.DiscardHandler)), option.WithTelemetryDisabled()}
	// Credentials keep the context for refreshing, long after a request that built the client.
	api, err := publisher.NewService(context.WithoutCancel(ctx), slices.Concat(opts, quiet)...)
	if err != nil {
		return nil, fmt.Errorf("setting up the Google Play client: %w", err)
	}
	return &Client{api: api, packages: slices.Clone(cfg.PackageNames), now: now}, nil
}

// Identify implements store.ReceiptReader.
func (c *Client) Identify(receipt redact.Secret, app string, kind purchase.Kind) (purchase.Ref, error) {
	if app == "" {
		if len(c.packages) > 1 {
			return purchase.Ref{}, fault.New(fault.InvalidRequest, "packageName is needed, since several apps are configured")
		}
		app = c.packages[0]
	}
	ref := tokenRef(app, receipt, kind)
	if err := c.admit(ref); err != nil {
		return purchase.Ref{}, err
	}
	return ref, nil
}

// admit refuses a Ref that must not be put in a URL.
func (c *Client) admit(ref purchase.Ref) error {
	if err := c.admitApp(ref.App); err != nil {
		return err
	}
	if !validToken(ref.Token) {
		return fault.New(fault.InvalidReceipt,
			"the receipt is not a Google Play purchase token, which has 1 to %d ASCII characters and no spaces", maxTokenLength)
	}
	return nil
}

func (c *Client) admitApp(app string) error {
	if !slices.Contains(c.packages, app) {
		return fault.New(fault.AppNotAllowed, "the package is not listed in googlePlay.packageNames")
	}
	return nil
}

func validToken(token redact.Secret) bool {
	return len(token) <= maxTokenLength && tokenPattern.MatchString(string(token))
}

// Key identifies a token: a one-time purchase, or a whole subscription.
func Key(token redact.Secret) string { return doc.Key(string(Name), string(token)) }

// PeriodKey identifies one period of a subscription.
func PeriodKey(orderID, productID string) string { return doc.Key(string(Name), orderID, productID) }

func tokenRef(app string, token redact.Secret, kind purchase.Kind) purchase.Ref {
	key := Key(token)
	return purchase.Ref{ID: key, LicenseID: key, Store: Name, App: app, Kind: kind, Token: token}
}

// Check reports whether Play accepts our credentials for every app.
func (c *Client) Check(ctx context.Context) error {
	var problems []string
	for _, app := range c.packages {
		if _, failed := get(ctx, c.voided(app).MaxResults(1)); failed != nil {
			problems = append(problems, fmt.Sprintf("%s: %v: %s", app, failed, failed.mend()))
		}
	}
	if len(problems) > 0 {
		return fault.New(fault.StoreUnavailable, "%s", strings.Join(problems, "\n"))
	}
	return nil
}
