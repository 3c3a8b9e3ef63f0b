package apple

import (
	"context"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

const (
	maxHistoryPages = 50 // 1,000 periods: 19 years of weekly ones
	// A missed period can start this long before the known expiry, which
	// includes a grace period of up to 28 days.
	earliestRenewal = 24*time.Hour + time.Minute
	longestGrace    = 30 * 24 * time.Hour
	longestPeriod   = 367 * 24 * time.Hour
)

var idPattern = regexp.MustCompile(`^[A-Za-z0-9_-]{1,128}$`)

// Lookup implements store.Client.
func (c *Client) Lookup(ctx context.Context, ref purchase.Ref, known purchase.Known) (purchase.Report, error) {
	if err := c.admit(ref.App, ref.Environment); err != nil {
		return purchase.Report{}, err
	}
	id, ask := ref.TransactionID, c.transactionInfo
	if id == "" {
		id, ask = ref.OriginalID, c.latestPeriod
	}
	if !idPattern.MatchString(id) {
		return purchase.Report{}, fault.New(fault.InvalidReceipt, "the receipt has no usable transaction id")
	}
	p, err := ask(ctx, ref)
	if err != nil {
		return purchase.Report{}, err
	}
	var earlier []purchase.Purchase
	switch {
	case p.Kind != purchase.Subscription || known.Until.IsZero():
	case p.PurchasedAt.Sub(known.Until) > time.Minute: // some were missed
		earlier, err = c.earlierPeriods(ctx, p, known.Until, longestGrace)
	case known.Until.Sub(p.PurchasedAt) > earliestRenewal, p.TakesOver && known.Until.After(p.PurchasedAt):
		// A known period ended early, perhaps by a purchase that was missed.
		earlier, err = c.earlierPeriods(ctx, p, p.PurchasedAt, longestPeriod)
	}
	if err != nil {
		return purchase.Report{}, err
	}
	return purchase.Report{Purchases: append(earlier, p)}, nil
}

// answered reads a transaction in an answer about one app and environment.
func (c *Client) answered(jws redact.Secret, bundleID, environment string) (purchase.Purchase, error) {
	var t transaction
	if err := c.verifier.read(jws, &t); err != nil {
		return purchase.Purchase{}, senseless(err)
	}
	p, err := t.purchase()
	if err != nil {
		return purchase.Purchase{}, senseless(err)
	}
	if p.App != bundleID || p.Environment != environment {
		return purchase.Purchase{}, senseless(errors.New("a transaction of another app or environment"))
	}
	return p, nil
}

func (c *Client) transactionInfo(ctx context.Context, ref purchase.Ref) (purchase.Purchase, error) {
	var answer struct {
		Transaction redact.Secret `json:"signedTransactionInfo"`
	}
	if failed := c.call(ctx, ref.App, ref.Environment, "/v1/transactions/"+ref.TransactionID, nil, &answer); failed != nil {
		return purchase.Purchase{}, failed.aboutTransaction()
	}
	p, err := c.answered(answer.Transaction, ref.App, ref.Environment)
	if err == nil && p.ID != ref.ID {
		return purchase.Purchase{}, senseless(errors.New("another purchase than the one asked for"))
	}
	return p, err
}

// status is a subscription's state, in an answer or in a notification.
type status struct {
	OriginalID  string        `json:"originalTransactionId"` // only in an answer
	Status      int           `json:"status"`
	Transaction redact.Secret `json:"signedTransactionInfo"`
	Renewal     redact.Secret `json:"signedRenewalInfo"`
}

func (c *Client) latestPeriod(ctx context.Context, ref purchase.Ref) (purchase.Purchase, error) {
	var answer struct {
		Groups []struct {
			Latest []status `json:"lastTransactions"`
		} `json:"data"`
	}
	if failed := c.call(ctx, ref.App, ref.Environment, "/v1/subscriptions/"+ref.OriginalID, nil, &answer); failed != nil {
		return purchase.Purchase{}, failed.aboutTransaction()
	}
	if answer.Groups == nil {
		return purchase.Purchase{}, senseless(errors.New("statuses without data"))
	}
	// The answer covers all of the customer's subscriptions.
	for _, group := range answer.Groups {
		for _, s := range group.Latest {
			if s.OriginalID == ref.OriginalID {
				return c.period(ref, s)
			}
		}
	}
	return purchase.Purchase{}, fault.New(fault.ReceiptNotFound, "the App Store doesn't list this subscription yet")
}

func (c *Client) period(ref purchase.Ref, s status) (purchase.Purchase, error) {
	p, err := c.answered(s.Transaction, ref.App, ref.Environment)
	if err != nil {
		return purchase.Purchase{}, err
	}
	if p.Kind != purchase.Subscription || p.OriginalID != ref.OriginalID {
		return purchase.Purchase{}, senseless(errors.New("another subscription than the one asked for"))
	}
	r, err := c.renewalOf(p, s.Renewal)
	if err != nil {
		return purchase.Purchase{}, senseless(err)
	}
	return withStatus(p, s.Status, r), nil
}

var errOtherRenewal = errors.New("its renewal information is of another subscription")

// renewalOf verifies the renewal information that came with a period, if any did.
func (c *Client) renewalOf(p purchase.Purchase, jws redact.Secret) (renewal, error) {
	var r renewal
	if jws == "" {
		return r, nil
	}
	if err := c.verifier.read(jws, &r); err != nil {
		return renewal{}, err
	}
	if r.Environment != p.Environment || r.OriginalID != "" && r.OriginalID != p.OriginalID {
		return renewal{}, errOtherRenewal
	}
	return r, nil
}

// earlierPeriods lists, oldest first, the periods before the current one that
// last beyond until, and began at most reach before it.
func (c *Client) earlierPeriods(ctx context.Context, current purchase.Purchase, until time.Time, reach time.Duration) ([]purchase.Purchase, error) {
	query := url.Values{
		"productType": {"AUTO_RENEWABLE"},
		"sort":        {"ASCENDING"},
		"startDate":   {strconv.FormatInt(until.Add(-reach).UnixMilli(), 10)},
		"endDate":     {strconv.FormatInt(current.PurchasedAt.UnixMilli(), 10)},
	}
	var periods []purchase.Purchase
	for range maxHistoryPages {
		var page struct {
			Revision     string          `json:"revision"`
			HasMore      bool            `json:"hasMore"`
			Transactions []redact.Secret `json:"signedTransactions"`
		}
		path := "/v2/history/" + url.PathEscape(current.OriginalID) + "?" + query.Encode()
		// A lasting refusal leaves the page empty: it must not cost the current period.
		if failed := c.call(ctx, current.App, current.Environment, path, nil, &page); failed != nil && !failed.lasting() {
			return nil, failed.outage()
		}
		for _, jws := range page.Transactions {
			var t transaction
			if err := c.verifier.read(jws, &t); err != nil {
				return nil, senseless(err)
			}
			p, err := t.purchase()
			if err == nil && p.App == current.App && p.LicenseID == current.LicenseID && p.ID != current.ID &&
				p.ExpiresAt.After(until) && p.PurchasedAt.Before(current.PurchasedAt) {
				periods = addPeriod(periods, p)
			}
		}
		if !page.HasMore {
			break
		}
		query.Set("revision", page.Revision)
	}
	slices.SortStableFunc(periods, func(a, b purchase.Purchase) int { return a.PurchasedAt.Compare(b.PurchasedAt) })
	return periods, nil
}

// addPeriod keeps one transaction for each period: a refunded one, if there is one.
func addPeriod(periods []purchase.Purchase, p purchase.Purchase) []purchase.Purchase {
	i := slices.IndexFunc(periods, func(other purchase.Purchase) bool { return other.ID == p.ID })
	if i < 0 {
		return append(periods, p)
	}
	if p.Refund != nil {
		periods[i] = p
	}
	return periods
}

// FindOrder implements store.OrderFinder. Only production has order numbers.
func (c *Client) FindOrder(ctx context.Context, orderID string) ([]purchase.Ref, error) {
	orderID = strings.TrimSpace(orderID)
	if !idPattern.MatchString(orderID) {
		return nil, fault.New(fault.UnknownOrder, "an App Store order number has only letters and digits")
	}
	var refs []purchase.Ref
	var err error = fault.New(fault.UnknownOrder, "the App Store knows no such order in the configured apps")
	for _, app := range c.cfg.Apps {
		found, failure := c.orderIn(ctx, app.BundleID, orderID)
		if failure != nil {
			err = failure // stands unless another app has the order: an unreleased one always fails
		}
		refs = append(refs, found...)
	}
	if len(refs) == 0 {
		return nil, err
	}
	return refs, nil
}

func (c *Client) orderIn(ctx context.Context, bundleID, orderID string) ([]purchase.Ref, error) {
	var answer struct {
		Status       *int            `json:"status"` // an unknown order is HTTP 200 with status 1
		Transactions []redact.Secret `json:"signedTransactions"`
	}
	if failed := c.call(ctx, bundleID, Production, "/v1/lookup/"+orderID, nil, &answer); failed != nil {
		return nil, failed.outage()
	}
	if answer.Status == nil {
		return nil, senseless(errors.New("an order without a status"))
	}
	if *answer.Status != 0 {
		return nil, nil
	}
	var refs []purchase.Ref
	for _, jws := range answer.Transactions {
		ref, err := c.Identify(jws, "", purchase.Unknown)
		switch {
		case fault.Is(err, fault.AppNotAllowed):
		case err != nil:
			return nil, senseless(errors.New(fault.From(err).Message))
		case ref.App == bundleID:
			refs = append(refs, ref)
		}
	}
	return refs, nil
}
