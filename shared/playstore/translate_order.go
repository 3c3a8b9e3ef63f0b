package playstore

import (
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	play "google.golang.org/api/androidpublisher/v3"

	"github.com/coinledger/coinledger/shared/fault"
	"github.com/coinledger/coinledger/shared/purchase"
	"github.com/coinledger/coinledger/shared/redact"
)

const (
	maxMissedOrders = 12
)

var orderStates = map[string]purchase.State{
	"PENDING":            purchase.Pending,
	"PROCESSED":          purchase.Paid,
	"PENDING_REFUND":     purchase.Paid,
	"PARTIALLY_REFUNDED": purchase.Paid,
	"REFUNDED":           purchase.Paid,
	"CANCELED":           purchase.Cancelled,
}

// splitOrderID reads "base..N", a subscription's renewal N. Its first order is -1.
func splitOrderID(id string) (base string, renewal int) {
	base, suffix, _ := strings.Cut(id, "..")
	if n, err := strconv.ParseUint(suffix, 10, 31); err == nil {
		return base, int(n)
	}
	return id, -1
}

// earlierOrderIDs lists the orders to ask about beside the latest: the one
// named, and then those that were missed. Play lists no orders, so those ids
// are guesses that it has yet to confirm. The newest come first, which leaves
// the rest of a long gap for the next lookup to see.
func earlierOrderIDs(latest, known []string, named string) []string {
	var ids []string
	if orderPattern.MatchString(named) && !slices.Contains(latest, named) {
		ids = append(ids, named)
	}
	for _, id := range latest {
		base, last := splitOrderID(id)
		for n := last - 1; n >= -1 && len(ids) < maxMissedOrders; n-- {
			guess := base
			if n >= 0 {
				guess += ".." + strconv.Itoa(n)
			}
			if !slices.Contains(known, guess) && !slices.Contains(latest, guess) && !slices.Contains(ids, guess) {
				ids = append(ids, guess)
			}
		}
	}
	return ids
}

// orderRefs says how to ask about the purchases that an order paid for.
func orderRefs(app string, order *play.Order) ([]purchase.Ref, error) {
	if order.OrderId == "" {
		return nil, senseless("an order without an id")
	}
	token := redact.Secret(order.PurchaseToken)
	if !validToken(token) {
		return nil, fault.New(fault.UnknownOrder, "this Google Play order is not for an in-app purchase")
	}
	ref := tokenRef(app, token, purchase.Unknown)
	ref.OrderID = order.OrderId
	var periods []purchase.Ref
	for _, line := range order.LineItems {
		switch {
		case line == nil:
		case line.SubscriptionDetails != nil:
			period := ref
			period.Kind, period.ID = purchase.Subscription, purchase.PlayPeriodKey(order.OrderId, line.ProductId)
			periods = append(periods, period)
		case line.OneTimePurchaseDetails != nil:
			ref.Kind = purchase.OneTime
		}
	}
	if len(periods) > 0 {
		return periods, nil
	}
	return []purchase.Ref{ref}, nil
}

func orderLine(order *play.Order, product string) *play.LineItem {
	for _, line := range order.LineItems {
		if line != nil && line.ProductId == product {
			return line
		}
	}
	return nil
}

func orderTime(order *play.Order) time.Time {
	if history := order.OrderHistory; history != nil && history.ProcessedEvent != nil {
		return firstTime(history.ProcessedEvent.EventTime, order.CreateTime)
	}
	return firstTime(order.CreateTime)
}

func micros(money *play.Money) int64 {
	if money == nil {
		return 0
	}
	return money.Units*1_000_000 + money.Nanos/1_000
}

// orderRefund is the share given back so far, rounded down, or nil.
func orderRefund(order *play.Order) *purchase.Refund {
	if order.State == "REFUNDED" {
		return &purchase.Refund{Parts: 1, Of: 1}
	}
	total := micros(order.Total)
	if order.State != "PARTIALLY_REFUNDED" || order.OrderHistory == nil || total <= 0 {
		return nil
	}
	var back int64
	for _, event := range order.OrderHistory.PartialRefundEvents {
		if event != nil && event.State == "PROCESSED_SUCCESSFULLY" && event.RefundDetails != nil {
			back += micros(event.RefundDetails.Total)
		}
	}
	if parts := share(back, total); parts > 0 {
		return &purchase.Refund{Parts: parts, Of: purchase.Whole}
	}
	return nil
}

// share is part of total in parts of Whole, rounded down.
func share(part, total int64) int64 {
	// In currencies with small units, micros times Whole pass an int64.
	parts := big.NewInt(min(part, total))
	return parts.Mul(parts, big.NewInt(purchase.Whole)).Quo(parts, big.NewInt(total)).Int64()
}
