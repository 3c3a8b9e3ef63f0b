package checkout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	stripego "github.com/stripe/stripe-go/v85"
)

// Check implements store.Checker. It only reads, so it can't show that the key may open a checkout.
func (c *Client) Check(ctx context.Context) error {
	one := stripego.ListParams{Limit: new(int64(1)), Single: true}
	_, sessions := list(ctx, c.api.V1CheckoutSessions.List, &stripego.CheckoutSessionListParams{ListParams: one, Expand: []*string{new("data.payment_intent")}})
	if sessions != nil && sessions.status != http.StatusForbidden {
		return fmt.Errorf("the call to Stripe failed (%w): check the key and the network", sessions)
	}
	_, refunds := list(ctx, c.api.V1Refunds.List, &stripego.RefundListParams{ListParams: one})
	_, disputes := list(ctx, c.api.V1Disputes.List, &stripego.DisputeListParams{ListParams: one})
	_, events := list(ctx, c.api.V1Events.List, &stripego.EventListParams{ListParams: one})
	problems := []error{
		unreadable("Checkout Sessions and Payment Intents", sessions), unreadable("Charges and Refunds", refunds),
		unreadable("Disputes", disputes), unreadable("Events", events),
	}
	switch tests := c.cfg.TestPurchases; {
	case c.testMode && !tests.Only && len(tests.Unlimited) == 0:
		problems = append(problems, errors.New("the key is a test key, so no payment gives coins: use a live key, or list your testers in testPurchases.unlimited"))
	case !c.testMode && tests.Only:
		problems = append(problems, errors.New("the key is a live one, and testPurchases.only is set, so every checkout is refused: use a test key"))
	}
	for _, id := range slices.Sorted(maps.Keys(c.cfg.Products)) {
		if priceID := c.cfg.Products[id].StripePrice; priceID != "" {
			problems = append(problems, c.checkPrice(ctx, id, priceID))
		}
	}
	return errors.Join(problems...)
}

func unreadable(resource string, f *failure) error {
	if f == nil {
		return nil
	}
	return fmt.Errorf("the key can't read %s (%w): give it that permission in Stripe's Dashboard", resource, f)
}

func (c *Client) checkPrice(ctx context.Context, productID, priceID string) error {
	p, f := call(ctx, func(ctx context.Context) (*stripego.Price, error) { return c.api.V1Prices.Retrieve(ctx, priceID, nil) })
	switch {
	case f != nil && f.status == http.StatusNotFound:
		return fmt.Errorf("the stripePrice of %s is not in the key's account: test mode and live mode each have their own prices", productID)
	case f != nil:
		return unreadable("Prices", f)
	case !p.Active || p.Type != stripego.PriceTypeOneTime:
		return fmt.Errorf("the stripePrice of %s is archived or recurring: name an active one-time price", productID)
	}
	return nil
}
