package play

import (
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	publisher "google.golang.org/api/androidpublisher/v3"

	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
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

// missedOrderIDs lists, newest first, the orders before the latest ones that
// aren't recorded. Play lists no orders, so these ids are guesses that it has
// yet to confirm.
func missedOrderIDs(latest, known []string) iter.Seq[string] {
	return func(yield func(string) bool) {
		seen := map[string]bool{}
		for _, id := range slices.Concat(latest, known) {
			seen[id] = true
		}
		// A revoked item keeps its last order, which may be much older than the others'.
		newestFirst := slices.SortedStableFunc(slices.Values(latest), func(a, b string) int {
			_, m := splitOrderID(a)
			_, n := splitOrderID(b)
			return n - m
		})
		for _, id := range newestFirst {
			base, last := splitOrderID(id)
			for n := last - 1; n >= -1; n-- {
				guess := base
				if n >= 0 {
					guess += ".." + strconv.Itoa(n)
				}
				if !seen[guess] && !yield(guess) {
					return
				}
				seen[guess] = true
			}
		}
	}
}

// orderRefs says how to ask about the purchases that an order paid for.
func orderRefs(app string, order *publisher.Order) ([]purchase.Ref, error) {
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
			period.Kind, period.ID = purchase.Subscription, PeriodKey(order.OrderId, line.ProductId)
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

func orderLine(order *publisher.Order, product string) *publisher.LineItem {
	for _, line := range order.LineItems {
		if line != nil && line.ProductId == product {
			return line
		}
	}
	return nil
}

func orderTime(order *publisher.Order) time.Time {
	if history := order.OrderHistory; history != nil && history.ProcessedEvent != nil {
		return firstTime(history.ProcessedEvent.EventTime, order.CreateTime)
	}
	return firstTime(order.CreateTime)
}

func micros(money *publisher.Money) int64 {
	if money == nil {
		return 0
	}
	return money.Units*1_000_000 + money.Nanos/1_000
}

func priceOf(total *publisher.Money) *purchase.Price {
	if total == nil {
		return nil
	}
	return &purchase.Price{Micros: micros(total), Currency: total.CurrencyCode}
}
