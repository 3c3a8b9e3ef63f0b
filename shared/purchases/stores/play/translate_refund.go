package play

import (
	"slices"
	"time"

	publisher "google.golang.org/api/androidpublisher/v3"

	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// A revocation and its refund are dated this close to each other.
const sameMoment = time.Minute

var never = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// refundOf returns the share of one product's line that an order has refunded,
// or nil if it has refunded nothing of any line.
func (s subscription) refundOf(order *publisher.Order, product string) *purchase.Refund {
	amount, at, pending := refundedSoFar(order)
	revoked := func(line *publisher.LineItem) bool { return s.revoked(order, line, at) }
	line := orderLine(order, product)
	if line == nil {
		line = &publisher.LineItem{ProductId: product}
	}
	refund := &purchase.Refund{Parts: 1, Of: 1, Unrevoked: !revoked(line)}
	if !refund.Unrevoked {
		refund.RevokedAt = at
	}
	if order.State == "REFUNDED" {
		return refund
	}
	// Play doesn't say which line a partial refund was for. An item that is
	// revoked alone is refunded in full, so the money goes to the lines in the
	// order in which they were revoked, and what is left to the others.
	revokedAt := func(line *publisher.LineItem) time.Time {
		if !revoked(line) {
			return never
		}
		if item := s.ownedItem(line.ProductId); item != nil {
			return firstTime(item.ExpiryTime)
		}
		return time.Time{}
	}
	refunded, total := amount, micros(order.Total)
	for _, other := range order.LineItems {
		if other == nil || len(order.LineItems) == 1 {
			continue
		}
		switch revokedAt(other).Compare(revokedAt(line)) {
		case -1:
			refunded, total = refunded-micros(other.Total), total-micros(other.Total)
		case 1:
			total -= micros(other.Total)
		}
	}
	if order.State != "PARTIALLY_REFUNDED" && !pending || amount <= 0 {
		return nil
	}
	refund.Parts, refund.Of = max(min(refunded, total), 0), max(total, 1)
	return refund
}

// refundedSoFar adds up an order's partial refunds, and dates its latest refund of any kind.
// One that is still pending counts too: otherwise its void would be taken for
// the whole order's, and the order may never be read again.
func refundedSoFar(order *publisher.Order) (amount int64, at time.Time, pending bool) {
	history := order.OrderHistory
	if history == nil {
		return 0, at, false
	}
	for _, event := range history.PartialRefundEvents {
		if event != nil && (event.State == "PROCESSED_SUCCESSFULLY" || event.State == "PENDING") && event.RefundDetails != nil {
			amount, pending = amount+micros(event.RefundDetails.Total), pending || event.State == "PENDING"
			if created := firstTime(event.CreateTime, event.ProcessTime); created.After(at) {
				at = created
			}
		}
	}
	if history.RefundEvent != nil {
		at = firstTime(history.RefundEvent.EventTime)
	}
	return amount, at, pending
}

// revoked reports whether access to an order's line was ended with its refund.
// Play has no such flag, so this is read from when access ended.
func (s subscription) revoked(order *publisher.Order, line *publisher.LineItem, refundedAt time.Time) bool {
	item := s.ownedItem(line.ProductId)
	if item == nil {
		return true // the item is gone from the subscription
	}
	ended := firstTime(item.ExpiryTime)
	// Our clock may be behind Google's.
	if item.LatestSuccessfulOrderId != order.OrderId || ended.After(s.common.AsOf.Add(sameMoment)) {
		return false
	}
	outlasts := func(other *publisher.SubscriptionPurchaseLineItem) bool {
		return firstTime(other.ExpiryTime).After(ended)
	}
	if s.replaced && !slices.ContainsFunc(s.owned, outlasts) {
		return false // it ended early because a new token took over
	}
	var paidUntil time.Time
	if line.SubscriptionDetails != nil {
		paidUntil = firstTime(line.SubscriptionDetails.ServicePeriodEndTime)
	}
	if ended.Equal(paidUntil) {
		return false // it ran to its end, however close to that the refund came
	}
	endedEarly := paidUntil.IsZero() || ended.Before(paidUntil)
	if refundedAt.IsZero() {
		return endedEarly
	}
	return ended.Sub(refundedAt).Abs() <= sameMoment || endedEarly && ended.Before(refundedAt)
}
