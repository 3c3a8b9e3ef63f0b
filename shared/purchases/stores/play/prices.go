package play

import (
	"context"
	"slices"

	publisher "google.golang.org/api/androidpublisher/v3"

	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// Prices implements store.Pricer.
func (c *Client) Prices(ctx context.Context, purchases []purchase.Purchase) (map[string]purchase.Price, error) {
	if !slices.Contains(c.packages, purchases[0].App) {
		return nil, nil // an app that is no longer configured may refuse every call, which would hold up the rest
	}
	var ids []string
	for _, p := range purchases {
		ids = append(ids, p.OrderID)
	}
	slices.Sort(ids)
	orders := map[string]*publisher.Order{}
	if err := c.getOrders(ctx, purchases[0].App, slices.Compact(ids), orders); err != nil {
		return nil, err
	}
	prices := map[string]purchase.Price{}
	for _, p := range purchases {
		order := orders[p.OrderID]
		if order == nil {
			continue
		}
		total := order.Total
		// A bundle is one purchase, but each item of a subscription is its own.
		if line := orderLine(order, p.ProductID()); p.Kind == purchase.Subscription && line != nil && line.Total != nil {
			total = line.Total
		}
		if total != nil {
			prices[p.ID] = *priceOf(total)
		}
	}
	return prices, nil
}

// getOrders fetches the orders that Play knows. One unknown id fails a whole
// batch, so a batch that fails is tried again in halves.
func (c *Client) getOrders(ctx context.Context, app string, ids []string, into map[string]*publisher.Order) error {
	answer, failed := get(ctx, c.api.Orders.Batchget(app).OrderIds(ids...))
	switch {
	case failed == nil:
		for _, order := range answer.Orders {
			if order != nil {
				into[order.OrderId] = order
			}
		}
		return nil
	case !failed.unknown():
		return c.outage(failed)
	case len(ids) == 1:
		return nil
	}
	if err := c.getOrders(ctx, app, ids[:len(ids)/2], into); err != nil {
		return err
	}
	return c.getOrders(ctx, app, ids[len(ids)/2:], into)
}
