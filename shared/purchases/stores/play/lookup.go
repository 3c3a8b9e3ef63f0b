package play

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"

	publisher "google.golang.org/api/androidpublisher/v3"

	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

var orderPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$`)

// Lookup implements store.Client.
func (c *Client) Lookup(ctx context.Context, ref purchase.Ref, known purchase.Known) (purchase.Report, error) {
	if err := c.admit(ref); err != nil {
		return purchase.Report{}, err
	}
	if ref.Kind == purchase.Subscription {
		return c.lookUpSubscription(ctx, ref, known)
	}
	report, asProduct := c.lookUpProduct(ctx, ref, known)
	if ref.Kind == purchase.OneTime || !fault.Is(asProduct, fault.ReceiptNotFound, fault.InvalidReceipt) {
		return report, asProduct
	}
	report, err := c.lookUpSubscription(ctx, ref, known)
	if fault.Is(err, fault.InvalidReceipt) {
		// The wrong endpoint may refuse a token that is too fresh for the right one.
		return report, asProduct
	}
	return report, err
}

func (c *Client) getProduct(ctx context.Context, ref purchase.Ref) (*publisher.ProductPurchaseV2, *failure) {
	return get(ctx, c.api.Purchases.Productsv2.Getproductpurchasev2(ref.App, string(ref.Token)))
}

func (c *Client) getSubscription(ctx context.Context, ref purchase.Ref) (*publisher.SubscriptionPurchaseV2, *failure) {
	return get(ctx, c.api.Purchases.Subscriptionsv2.Get(ref.App, string(ref.Token)))
}

func (c *Client) lookUpProduct(ctx context.Context, ref purchase.Ref, known purchase.Known) (purchase.Report, error) {
	asOf := tidy(c.now())
	answer, failed := c.getProduct(ctx, ref)
	if failed != nil {
		return purchase.Report{}, c.aboutToken(failed)
	}
	p, err := translateProduct(ref, answer, asOf)
	if err != nil {
		return purchase.Report{}, err
	}
	if p.State == purchase.Paid && (p.OrderID == "" || p.AccountToken == "") {
		// Only v1 tells a promo code from a sale.
		old, failed := get(ctx, c.api.Purchases.Products.Get(ref.App, p.Lines[0].ProductID, string(ref.Token)))
		switch {
		case failed == nil:
			if p, err = withPurchaseType(p, old); err != nil {
				return purchase.Report{}, err
			}
		case failed.refused() && p.OrderID != "":
			// v1 may refuse a bundle for good, and a promo code has no order: a sale.
		default:
			return purchase.Report{}, c.outage(failed)
		}
	}
	needsOrderTime := func(line purchase.Line) bool {
		return known.NeedsOrderTime != nil && known.NeedsOrderTime(line.ProductID, p.PurchasedAt)
	}
	if p.OrderID != "" && (known.AllRefunds || slices.ContainsFunc(p.Lines, needsOrderTime)) {
		order, failed := get(ctx, c.api.Orders.Get(ref.App, p.OrderID))
		if failed != nil && !failed.unknown() {
			return purchase.Report{}, c.outage(failed)
		}
		if failed == nil {
			p.OrderedAt, p.Price = firstTime(order.CreateTime), priceOf(order.Total)
		}
		if failed == nil && order.State == "REFUNDED" && known.AllRefunds {
			p.Refund = &purchase.Refund{Parts: 1, Of: 1, Unrevoked: true}
		}
	}
	return purchase.Report{Purchases: []purchase.Purchase{p}}, nil
}

func (c *Client) lookUpSubscription(ctx context.Context, ref purchase.Ref, known purchase.Known) (purchase.Report, error) {
	asOf := tidy(c.now())
	answer, failed := c.getSubscription(ctx, ref)
	if failed != nil {
		return purchase.Report{}, c.aboutToken(failed)
	}
	sub, err := readSubscription(ref, answer, asOf)
	if err != nil {
		return purchase.Report{}, err
	}
	latestIDs := sub.orderIDs()
	latest := map[string]*publisher.Order{}
	for _, id := range latestIDs {
		order, failed := get(ctx, c.api.Orders.Get(ref.App, id))
		// Without its order a real period may have been free; a test is free anyway.
		if failed != nil && (!failed.unknown() || !sub.common.Test) {
			return purchase.Report{}, c.outage(failed)
		}
		latest[id] = order
	}
	earlier, more, err := c.earlierOrders(ctx, ref, latestIDs, known)
	if err != nil {
		return purchase.Report{}, err
	}
	sub.allRefunds = known.AllRefunds
	report, err := sub.report(latest, earlier)
	// Asking again helps only if this lookup got further than the last.
	report.More = more && slices.ContainsFunc(report.Purchases, func(p purchase.Purchase) bool { return p.Past && !slices.Contains(known.OrderIDs, p.OrderID) })
	return report, err
}

// earlierOrders fetches the order that ref names and some of those that were
// missed, and reports whether more of them are left.
func (c *Client) earlierOrders(ctx context.Context, ref purchase.Ref, latest []string, known purchase.Known) (orders []*publisher.Order, more bool, err error) {
	const perLookup = 12
	unknownInARow := 0
	fetch := func(id string) (*publisher.Order, error) {
		order, failed := get(ctx, c.api.Orders.Get(ref.App, id))
		if failed == nil {
			unknownInARow = 0
			return order, nil
		}
		if unknownInARow++; failed.unknown() {
			return nil, nil
		}
		return nil, c.outage(failed)
	}
	if orderPattern.MatchString(ref.OrderID) && !slices.Contains(latest, ref.OrderID) {
		order, err := fetch(ref.OrderID)
		if err != nil {
			return nil, false, err
		}
		if order != nil {
			orders = append(orders, order)
		}
	}
	for id := range missedOrderIDs(latest, append(slices.Clip(known.OrderIDs), ref.OrderID)) {
		if len(orders) == perLookup || unknownInARow == perLookup {
			return orders, len(orders) == perLookup, nil
		}
		switch order, err := fetch(id); {
		case err != nil:
			return nil, false, err
		case order == nil || orderStates[order.State] != purchase.Paid || order.PurchaseToken != string(ref.Token):
		case orderTime(order).Before(known.Since):
			return orders, false, nil // the rest are older still
		default:
			orders = append(orders, order)
		}
	}
	return orders, false, nil
}

// FindOrder implements store.OrderFinder.
func (c *Client) FindOrder(ctx context.Context, orderID string) ([]purchase.Ref, error) {
	orderID = strings.TrimSpace(orderID)
	if !orderPattern.MatchString(orderID) {
		return nil, fault.New(fault.UnknownOrder, "a Google Play order number looks like GPA.1234-5678-9012-34567")
	}
	var err error = fault.New(fault.UnknownOrder, "Google Play knows no such order in the configured apps")
	for _, app := range c.packages {
		order, failed := get(ctx, c.api.Orders.Get(app, orderID))
		if failed == nil {
			return orderRefs(app, order)
		}
		if !failed.unknown() {
			err = c.outage(failed) // stands unless another app has the order
		}
	}
	return nil, err
}

// Finish implements store.Finisher.
func (c *Client) Finish(ctx context.Context, p purchase.Purchase, consume []string) error {
	if err := c.admit(p.Ref); err != nil {
		return err
	}
	token := string(p.Token)
	for _, product := range consume {
		failed := post(ctx, c.api.Purchases.Products.Consume(p.App, product, token))
		if err := c.settle(ctx, p.Ref, product, failed); err != nil {
			return err
		}
	}
	if len(consume) > 0 || p.Acknowledged || len(p.Lines) == 0 {
		return nil
	}
	product := p.Lines[0].ProductID
	if p.Kind == purchase.Subscription {
		request := &publisher.SubscriptionPurchasesAcknowledgeRequest{}
		return c.settle(ctx, p.Ref, "", post(ctx, c.api.Purchases.Subscriptions.Acknowledge(p.App, product, token, request)))
	}
	request := &publisher.ProductPurchasesAcknowledgeRequest{}
	return c.settle(ctx, p.Ref, "", post(ctx, c.api.Purchases.Products.Acknowledge(p.App, product, token, request)))
}

// settle judges a consume of a product, or an acknowledgement if that is empty.
// Play answers 400 to a repeat, after a refund, and now and then for no reason,
// so only reading the purchase again tells whether anything is left to do.
func (c *Client) settle(ctx context.Context, ref purchase.Ref, product string, failed *failure) error {
	if failed == nil {
		return nil
	}
	if failed.status != http.StatusBadRequest {
		return c.aboutToken(failed)
	}
	var done bool
	if ref.Kind == purchase.Subscription {
		answer, again := c.getSubscription(ctx, ref)
		if again != nil {
			return c.aboutToken(again)
		}
		done = answer.AcknowledgementState == acknowledged ||
			slices.Contains([]string{stateExpired, statePendingCancelled}, answer.SubscriptionState)
	} else {
		answer, again := c.getProduct(ctx, ref)
		if again != nil {
			return c.aboutToken(again)
		}
		done = productFinished(answer, product)
	}
	if !done {
		return c.outage(failed)
	}
	return nil
}
