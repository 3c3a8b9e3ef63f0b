package checkout

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	stripego "github.com/stripe/stripe-go/v85"

	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/stripe"
)

// ReadEvent checks a webhook's signature, and finds the purchase that its event is about, if any.
func (c *Client) ReadEvent(ctx context.Context, body []byte, signature string) (purchase.Notice, error) {
	// ConstructEvent would refuse an endpoint whose API version is newer than the library's.
	switch err := stripego.ValidatePayload(body, signature, string(c.webhookSecret), stripego.WithTolerance(stripego.WebhookDefaultTolerance)); {
	case errors.Is(err, stripego.ErrWebhookTooOld):
		return purchase.Notice{}, fault.New(fault.InvalidReceipt, "the signature is more than five minutes old")
	case err != nil:
		return purchase.Notice{}, fault.New(fault.InvalidReceipt, "Stripe-Signature is missing, or was not made with this endpoint's signing secret")
	}
	var event struct {
		ID, Object, Type string
		Data             struct{ Object json.RawMessage }
	}
	if json.Unmarshal(body, &event) != nil || event.Object != "event" {
		return purchase.Notice{}, fault.New(fault.InvalidRequest, "the body is not a snapshot event; choose that payload style for the endpoint")
	}
	return c.notice(ctx, event.ID, event.Type, event.Data.Object)
}

// notice reads only the ids of an event's object, which are the same in every version of the API.
func (c *Client) notice(ctx context.Context, id, eventType string, object json.RawMessage) (purchase.Notice, error) {
	n := purchase.Notice{ID: id, Type: eventType}
	if !slices.Contains(stripe.EventTypes, eventType) {
		return n, nil
	}
	var about struct {
		ID       string
		Metadata map[string]string
		Payment  stripego.PaymentIntent `json:"payment_intent"`
	}
	if json.Unmarshal(object, &about) != nil || about.ID == "" {
		return n, fault.New(fault.InvalidRequest, "the event names no object")
	}
	isSession, number := strings.HasPrefix(eventType, "checkout.session."), about.Payment.ID
	switch {
	case isSession && about.Metadata[ledgerKey] == c.mark():
		n.Refresh = new(RefOf(about.ID))
		return n, nil
	case isSession && about.Metadata != nil: // another of the account's products
		return n, nil
	case isSession:
		number = about.ID
	}
	refs, err := c.FindOrder(ctx, number)
	if err == nil {
		n.Refresh = &refs[0]
	} else if !fault.Is(err, fault.UnknownOrder) {
		return n, err
	}
	return n, nil
}

// Feeds implements store.FeedReader. Stripe lists the events of the last 30 days.
func (c *Client) Feeds() []purchase.Feed {
	return []purchase.Feed{{App: c.mark(), Reach: 30 * 24 * time.Hour}}
}

// ReadFeed implements store.FeedReader. It reads all the events, and not only the
// undelivered ones, so that it also finds those that no endpoint was subscribed to.
func (c *Client) ReadFeed(ctx context.Context, _ purchase.Feed, from, to time.Time, page string) (notices []purchase.Notice, next string, err error) {
	params := &stripego.EventListParams{
		ListParams:   stripego.ListParams{Limit: new(pageSize)},
		CreatedRange: &stripego.RangeQueryParams{GreaterThanOrEqual: from.Unix(), LesserThanOrEqual: to.Unix()},
		Types:        stripego.StringSlice(stripe.EventTypes),
	}
	if page != "" {
		params.StartingAfter = &page
	}
	events, f := call(ctx, func(ctx context.Context) (*stripego.V1List[*stripego.Event], error) {
		events := c.api.V1Events.List(ctx, params)
		return events, events.Err()
	})
	if f != nil {
		return nil, "", f.outage()
	}
	for _, event := range events.Data() {
		if events.Meta().HasMore {
			next = event.ID
		}
		if event.Data == nil {
			continue
		}
		n, err := c.notice(ctx, event.ID, string(event.Type), event.Data.Raw)
		if fault.Is(err, fault.StoreUnavailable) {
			return nil, "", err
		}
		// One lookup serves all of a page's events about a purchase.
		if n.Refresh != nil && !slices.ContainsFunc(notices, func(other purchase.Notice) bool { return *other.Refresh == *n.Refresh }) {
			notices = append(notices, n)
		}
	}
	return notices, next, nil
}
