// Package checkout is the client for Stripe Checkout, on Stripe's own library.
//
// A purchase is a Checkout Session that Start has marked as this ledger's. An event
// only says which session to read. Everything else comes from Stripe's API, so
// the order of events doesn't matter.
package checkout

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	stripego "github.com/stripe/stripe-go/v85"

	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
	"github.com/coinledger/coinledger/shared/purchases/stores/stripe"
)

const callTimeout = 10 * time.Second

// The keys of a session's metadata. Unlike its client_reference_id, a buyer can't set those.
const (
	ledgerKey  = "coinledger"
	uidKey     = "coinledger_uid"
	productKey = "coinledger_product"
)

// Stripe allows 25 calls a second to each endpoint, and as many in all in test mode.
var quota = purchase.Quota{Name: "Stripe", PerMinute: 25 * 60}

func init() {
	stripe.Open = func(a store.Access) (store.Client, error) { return New(a) }
}

// Client speaks to one Stripe account.
type Client struct {
	api           *stripego.Client
	cfg           *config.Config
	now           func() time.Time
	webhookSecret redact.Secret
	testMode      bool
}

// New returns a client.
func New(a store.Access) (*Client, error) {
	key, webhookSecret := stripe.Bare(string(a.Secret(stripe.KeySecret))), stripe.Bare(string(a.Secret(stripe.WebhookSecret)))
	if key == "" || webhookSecret == "" { // the library would take an empty secret, with which anyone can sign
		return nil, fmt.Errorf("set both %s and %s", stripe.KeySecret.Variable, stripe.WebhookSecret.Variable)
	}
	backends := stripego.NewBackendsWithConfig(&stripego.BackendConfig{
		HTTPClient: a.HTTP, MaxNetworkRetries: new(int64(0)), EnableTelemetry: new(false),
		LeveledLogger: &stripego.LeveledLogger{Level: stripego.LevelNull}, // it would print Stripe's answers
	})
	return &Client{
		api: stripego.NewClient(key, stripego.WithBackends(backends)), cfg: a.Config, now: a.Now,
		webhookSecret: redact.Secret(webhookSecret), testMode: strings.Contains(key, "_test_"),
	}, nil
}

// Order is what a player wants to buy.
type Order struct {
	UID, ProductID string
	Price          string // its id at Stripe
	Quantity       int64
}

// Start opens a Checkout Session, and returns its id and the address of its page.
func (c *Client) Start(ctx context.Context, o Order) (id, url string, err error) {
	metadata := map[string]string{ledgerKey: c.mark(), uidKey: o.UID, productKey: o.ProductID}
	params := &stripego.CheckoutSessionCreateParams{
		Mode: new("payment"), SuccessURL: &c.cfg.Stripe.SuccessURL, CancelURL: &c.cfg.Stripe.CancelURL, ClientReferenceID: &o.UID, Metadata: metadata,
		LineItems:         []*stripego.CheckoutSessionCreateLineItemParams{{Price: &o.Price, Quantity: &o.Quantity}},
		PaymentIntentData: &stripego.CheckoutSessionCreatePaymentIntentDataParams{Metadata: metadata}, // the Dashboard shows a payment's
	}
	if c.cfg.Stripe.PromotionCodes {
		params.AllowPromotionCodes = new(true)
	}
	session, f := call(ctx, func(ctx context.Context) (*stripego.CheckoutSession, error) {
		return c.api.V1CheckoutSessions.Create(ctx, params)
	})
	switch {
	case f == nil && session.Livemode && c.cfg.TestPurchases.Only:
		return "", "", fault.New(fault.AppNotAllowed, "this project takes test purchases only, and its Stripe key is a live one")
	case f == nil:
		return session.ID, session.URL, nil
	case f.code == stripego.ErrorCodeAmountTooLarge || f.code == stripego.ErrorCodeAmountTooSmall:
		return "", "", fault.New(fault.InvalidRequest, "the total for this quantity is more or less than Stripe can charge").Because(f)
	case f.status == http.StatusBadRequest && strings.HasPrefix(f.param, "line_items"):
		return "", "", fault.New(fault.UnknownProduct, "Stripe has no active one-time price for %q", o.ProductID).Because(f)
	}
	return "", "", f.outage()
}

// mark tells this ledger's sessions from those of the account's other products.
func (c *Client) mark() string { return c.cfg.Project + "/" + c.cfg.Database }

// failure is all that is kept of a failed call. Stripe's message may quote part of the key.
type failure struct {
	status int // 0 without an answer from Stripe
	code   stripego.ErrorCode
	param  string
}

func (f *failure) Error() string {
	if f.status == 0 {
		return "no readable answer in time"
	}
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s %s", f.status, f.code, f.param))
}

// outage is the fault for a failure that says nothing about a purchase.
func (f *failure) outage() error {
	return fault.New(fault.StoreUnavailable, "Stripe can't be asked now").Because(f)
}

func call[T any](ctx context.Context, request func(context.Context) (T, error)) (T, *failure) {
	purchase.Pace(ctx, quota)
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	answer, err := request(ctx)
	if refusal, ok := errors.AsType[*stripego.Error](err); ok {
		return answer, &failure{refusal.HTTPStatusCode, refusal.Code, refusal.Param}
	} else if err != nil {
		return answer, &failure{}
	}
	return answer, nil
}

// list reads every page of a list, or only the first if its parameters say Single.
func list[P, T any](ctx context.Context, method func(context.Context, P) *stripego.V1List[T], params P) ([]T, *failure) {
	return call(ctx, func(ctx context.Context) (all []T, _ error) {
		for item, err := range method(ctx, params).All(ctx) {
			if err != nil {
				return nil, err
			}
			all = append(all, item)
		}
		return all, nil
	})
}
