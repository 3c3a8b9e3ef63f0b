package checkout

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	stripego "github.com/stripe/stripe-go/v85"

	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/stripe"
)

const pageSize int64 = 100 // Stripe's largest

// RefOf identifies the purchase of a Checkout Session.
func RefOf(sessionID string) purchase.Ref {
	id := doc.Key(string(stripe.Name), sessionID)
	return purchase.Ref{ID: id, LicenseID: id, Store: stripe.Name, Kind: purchase.OneTime, TransactionID: sessionID}
}

// Lookup implements store.Client.
func (c *Client) Lookup(ctx context.Context, ref purchase.Ref, _ purchase.Known) (none purchase.Report, _ error) {
	askedAt := c.now()
	session, f := c.session(ctx, ref.TransactionID)
	switch {
	case f != nil && f.status != http.StatusNotFound:
		return none, f.outage()
	case f != nil || session.Status == stripego.CheckoutSessionStatusOpen:
		return none, fault.New(fault.ReceiptNotFound, "Stripe knows no such finished checkout yet")
	case !c.isOurs(session):
		return none, fault.New(fault.AppNotAllowed, "startCheckout did not open this checkout")
	// Stripe's test cards are public, unlike the stores' test accounts.
	case !session.Livemode && !c.cfg.TestPurchases.Only && !slices.Contains(c.cfg.TestPurchases.Unlimited, session.Metadata[uidKey]):
		return none, fault.New(fault.AppNotAllowed, "a test payment at Stripe counts only for a uid in testPurchases.unlimited, or with testPurchases.only")
	}
	p := translate(session)
	p.AsOf = askedAt
	paid := p.State == purchase.Paid && p.OrderID != ""
	if paid { // a session still reads as paid after its money has gone back
		if p.Refund, f = c.refundOf(ctx, session); f != nil {
			return none, f.outage()
		}
	}
	return purchase.Report{Purchases: []purchase.Purchase{p}, RefundUndated: paid}, nil
}

// refundOf asks Stripe only for what the session's charge doesn't show: it has its first ten refunds, and no disputes.
func (c *Client) refundOf(ctx context.Context, s *stripego.CheckoutSession) (_ *purchase.Refund, f *failure) {
	whole, payment := stripego.ListParams{Limit: new(pageSize)}, s.PaymentIntent
	charge := cmp.Or(payment.LatestCharge, &stripego.Charge{})
	var refunds []*stripego.Refund
	var disputes []*stripego.Dispute
	if charge.Refunds != nil && !charge.Refunds.HasMore {
		refunds = charge.Refunds.Data
	} else if refunds, f = list(ctx, c.api.V1Refunds.List, &stripego.RefundListParams{ListParams: whole, PaymentIntent: &payment.ID}); f != nil {
		return nil, f
	}
	if charge.Disputed || !charge.Paid {
		if disputes, f = list(ctx, c.api.V1Disputes.List, &stripego.DisputeListParams{ListParams: whole, PaymentIntent: &payment.ID}); f != nil {
			return nil, f
		}
	}
	return returned(s.AmountTotal, refunds, disputes), nil
}

func (c *Client) session(ctx context.Context, id string) (*stripego.CheckoutSession, *failure) {
	return call(ctx, func(ctx context.Context) (*stripego.CheckoutSession, error) {
		expand := stripego.StringSlice([]string{"line_items", "payment_intent", "payment_intent.latest_charge", "payment_intent.latest_charge.refunds"})
		return c.api.V1CheckoutSessions.Retrieve(ctx, id, &stripego.CheckoutSessionRetrieveParams{Expand: expand})
	})
}

func (c *Client) isOurs(s *stripego.CheckoutSession) bool {
	return s.Metadata[ledgerKey] == c.mark() && s.Mode == stripego.CheckoutSessionModePayment
}

// FindOrder implements store.OrderFinder, for the id of a payment or of a Checkout Session.
func (c *Client) FindOrder(ctx context.Context, id string) ([]purchase.Ref, error) {
	var sessions []*stripego.CheckoutSession
	var f *failure
	if strings.HasPrefix(id, "cs_") {
		sessions = make([]*stripego.CheckoutSession, 1)
		sessions[0], f = c.session(ctx, id)
	} else if strings.HasPrefix(id, "pi_") {
		sessions, f = list(ctx, c.api.V1CheckoutSessions.List, &stripego.CheckoutSessionListParams{PaymentIntent: &id})
	}
	if f != nil && f.status != http.StatusNotFound && f.code != stripego.ErrorCodeResourceMissing {
		return nil, f.outage()
	}
	for _, session := range sessions {
		if f == nil && c.isOurs(session) && session.Status == stripego.CheckoutSessionStatusComplete {
			return []purchase.Ref{RefOf(session.ID)}, nil
		}
	}
	return nil, fault.New(fault.UnknownOrder, "Stripe has no finished checkout of this game with this id, which starts with pi_ or cs_")
}
