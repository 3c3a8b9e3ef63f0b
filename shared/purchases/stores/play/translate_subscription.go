package play

import (
	"cmp"
	"slices"
	"time"

	publisher "google.golang.org/api/androidpublisher/v3"

	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

const (
	chargeFull            = "CHARGE_FULL_PRICE"
	chargeProrated        = "CHARGE_PRORATED_PRICE"
	stateActive           = "SUBSCRIPTION_STATE_ACTIVE"
	stateInGrace          = "SUBSCRIPTION_STATE_IN_GRACE_PERIOD"
	stateExpired          = "SUBSCRIPTION_STATE_EXPIRED"
	statePendingCancelled = "SUBSCRIPTION_STATE_PENDING_PURCHASE_CANCELED"
)

// Whether a subscription was ever paid. CANCELED only turns its renewal off.
var subscriptionStates = map[string]purchase.State{
	"SUBSCRIPTION_STATE_PENDING":  purchase.Pending,
	statePendingCancelled:         purchase.Cancelled,
	stateActive:                   purchase.Paid,
	"SUBSCRIPTION_STATE_PAUSED":   purchase.Paid,
	stateInGrace:                  purchase.Paid,
	"SUBSCRIPTION_STATE_ON_HOLD":  purchase.Paid,
	"SUBSCRIPTION_STATE_CANCELED": purchase.Paid,
	stateExpired:                  purchase.Paid,
}

// subscription is a checked answer about a token, before its orders are known.
type subscription struct {
	common     purchase.Purchase // what all its periods share
	running    bool              // Play says that the subscriber should have access
	inGrace    bool
	linked     bool // it took over from a subscription that was still running
	replaced   bool // a plan change or a top-up ended it
	owned      []*publisher.SubscriptionPurchaseLineItem
	upcoming   []string
	allRefunds bool // see purchase.Known
}

func readSubscription(ref purchase.Ref, answer *publisher.SubscriptionPurchaseV2, asOf time.Time) (subscription, error) {
	s := subscription{
		common: purchase.Purchase{
			Ref:          tokenRef(ref.App, ref.Token, purchase.Subscription),
			State:        subscriptionStates[answer.SubscriptionState],
			Source:       purchase.Sale,
			Test:         answer.TestPurchase != nil,
			AccountToken: accountToken(answer.ExternalAccountIdentifiers),
			Country:      answer.RegionCode,
			Ended:        answer.SubscriptionState == stateExpired,
			Acknowledged: answer.AcknowledgementState == acknowledged,
			AsOf:         asOf,
			StartedAt:    firstTime(answer.StartTime),
		},
		running:  answer.SubscriptionState == stateActive || answer.SubscriptionState == stateInGrace,
		inGrace:  answer.SubscriptionState == stateInGrace,
		linked:   answer.LinkedPurchaseToken != "",
		replaced: answer.CanceledStateContext != nil && answer.CanceledStateContext.ReplacementCancellation != nil,
	}
	if s.common.State == "" {
		return subscription{}, senseless("a subscription in an unknown state")
	}
	replaced := answer.LinkedPurchaseToken
	if outside := answer.OutOfAppPurchaseContext; outside != nil {
		replaced = cmp.Or(replaced, outside.ExpiredPurchaseToken)
		s.common.AccountToken = cmp.Or(s.common.AccountToken, accountToken(outside.ExpiredExternalAccountIdentifiers))
	}
	// A plan change that was never paid leaves the old token in force.
	if replaced != "" && s.common.State != purchase.Cancelled {
		s.common.Replaces = Key(redact.Secret(replaced))
	}
	for _, item := range answer.LineItems {
		switch {
		case item == nil || item.ProductId == "":
			return subscription{}, senseless("a line item without a product")
		case item.LatestSuccessfulOrderId == "" || item.ExpiryTime == "":
			s.upcoming = append(s.upcoming, item.ProductId)
		default:
			s.owned = append(s.owned, item)
		}
	}
	if len(s.owned) == 0 && (s.common.State == purchase.Paid || s.common.State == purchase.Pending && len(s.upcoming) == 0) {
		return subscription{}, senseless("a subscription without an owned line item")
	}
	return s, nil
}

func accountToken(ids *publisher.ExternalAccountIdentifiers) string {
	if ids == nil {
		return ""
	}
	return purchase.ParseAccountToken(ids.ObfuscatedExternalAccountId)
}

func (s subscription) ownedItem(product string) *publisher.SubscriptionPurchaseLineItem {
	for _, item := range s.owned {
		if item.ProductId == product {
			return item
		}
	}
	return nil
}

// orderIDs lists the latest order of each owned line item, without repeats.
func (s subscription) orderIDs() []string {
	var ids []string
	for _, item := range s.owned {
		ids = append(ids, item.LatestSuccessfulOrderId)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// report joins the subscription with its latest orders, of which a test's may
// be nil, and with orders that may have paid for earlier periods.
func (s subscription) report(latest map[string]*publisher.Order, earlier []*publisher.Order) (purchase.Report, error) {
	if len(s.owned) == 0 {
		unpaid := s.common
		for _, product := range s.upcoming {
			unpaid.Lines = append(unpaid.Lines, purchase.Line{ProductID: product, Quantity: 1})
		}
		return purchase.Report{Purchases: []purchase.Purchase{unpaid}}, nil
	}
	var periods []purchase.Purchase
	for _, order := range earlier {
		periods = append(periods, s.pastPeriods(order)...)
	}
	for _, id := range s.orderIDs() {
		for _, p := range s.pastPeriods(latest[id]) {
			switch item := s.ownedItem(p.ProductID()); {
			case item == nil && p.Refund != nil: // a revoked add-on may have left the subscription, and show only in its order
				p.ExpiresAt = p.PurchasedAt
				periods = append(periods, p)
			case item != nil && item.LatestSuccessfulOrderId != id: // this item has renewed since, and another has not
				periods = append(periods, p)
			}
		}
	}
	slices.SortStableFunc(periods, func(a, b purchase.Purchase) int { return a.PurchasedAt.Compare(b.PurchasedAt) })
	for _, item := range s.owned {
		p := s.period(item, latest[item.LatestSuccessfulOrderId])
		p.ExpiresAt = s.accessEnd(item)
		p.InGrace, p.RenewalOff = s.inGrace, item.AutoRenewingPlan == nil || !item.AutoRenewingPlan.AutoRenewEnabled
		if p.Refund != nil && p.Refund.Unrevoked && !s.allRefunds {
			p.Refund = nil // the buyer keeps it
		}
		switch {
		case p.State == "" || p.State == purchase.Cancelled && s.common.State != purchase.Cancelled:
			return purchase.Report{}, senseless("a successful order that is neither paid nor pending")
		case p.ExpiresAt.IsZero() || p.State == purchase.Paid && p.PurchasedAt.IsZero():
			return purchase.Report{}, senseless("a period without its times")
		}
		periods = append(periods, p)
	}
	return purchase.Report{Purchases: periods, Upcoming: s.upcoming}, nil
}

// accessEnd is when an item's access ends. Play retries a late renewal for at least
// a day, during which the subscription is active and its expiry may not have moved.
func (s subscription) accessEnd(item *publisher.SubscriptionPurchaseLineItem) time.Time {
	const silentGrace = 24 * time.Hour
	expiry, renews := firstTime(item.ExpiryTime), item.AutoRenewingPlan != nil && item.AutoRenewingPlan.AutoRenewEnabled
	if s.running && renews && !expiry.IsZero() && !expiry.After(s.common.AsOf) {
		return expiry.Add(silentGrace)
	}
	return expiry
}

// pastPeriods is empty unless Play confirms that the order was paid with this token.
func (s subscription) pastPeriods(order *publisher.Order) []purchase.Purchase {
	if order == nil || order.OrderId == "" || order.PurchaseToken != string(s.common.Token) || orderStates[order.State] != purchase.Paid {
		return nil
	}
	var periods []purchase.Purchase
	for _, line := range order.LineItems {
		if line == nil || line.ProductId == "" || line.SubscriptionDetails == nil {
			continue
		}
		// The line item's phase is today's, and says nothing of this order.
		item := publisher.SubscriptionPurchaseLineItem{ProductId: line.ProductId, LatestSuccessfulOrderId: order.OrderId}
		for _, owned := range s.owned {
			if owned.ProductId == line.ProductId {
				item.SignupPromotion, item.ItemReplacement = owned.SignupPromotion, owned.ItemReplacement
				item.PrepaidPlan, item.AutoRenewingPlan, item.OfferDetails = owned.PrepaidPlan, owned.AutoRenewingPlan, owned.OfferDetails
			}
		}
		p := s.period(&item, order)
		p.Past = true
		if p.ExpiresAt = firstTime(line.SubscriptionDetails.ServicePeriodEndTime); p.ExpiresAt.IsZero() {
			p.ExpiresAt = p.PurchasedAt // worth its coins, but no access
		}
		if !p.PurchasedAt.IsZero() {
			periods = append(periods, p)
		}
	}
	return periods
}

// period is what one order bought of one line item, apart from its expiry.
func (s subscription) period(item *publisher.SubscriptionPurchaseLineItem, order *publisher.Order) purchase.Purchase {
	p := s.common
	p.OrderID = item.LatestSuccessfulOrderId
	p.ID = PeriodKey(p.OrderID, item.ProductId)
	p.Lines = []purchase.Line{{ProductID: item.ProductId, Quantity: 1}}
	_, renewal := splitOrderID(p.OrderID)
	switched := s.linked && renewal < 0

	var line *publisher.LineItem
	var total, tax *publisher.Money
	paidAt := p.StartedAt
	if order != nil {
		p.State, p.Refund, paidAt = orderStates[order.State], s.refundOf(order, item.ProductId), orderTime(order)
		if ordered := firstTime(order.CreateTime); ordered.Before(paidAt) {
			p.OrderedAt = ordered
		}
		if p.Refund != nil && order.State != "REFUNDED" {
			p.PartialRefund = &purchase.Refund{Parts: p.Refund.Parts, Of: p.Refund.Of}
			if p.Refund.Parts == 0 {
				p.Refund = nil
			}
		}
		line, total, tax = orderLine(order, item.ProductId), order.Total, order.Tax
		switch {
		case line != nil && line.Total != nil && len(order.LineItems) > 1:
			total, tax = line.Total, line.Tax // an add-on may be free beside a paid plan
		case line == nil && len(order.LineItems) > 0 && s.linked:
			total, switched = nil, true // the order paid for another item
		}
	}
	if p.State == purchase.Paid {
		p.PurchasedAt = paidAt
	}
	p.Price = priceOf(total)
	if p.Test || micros(total) <= 0 {
		p.Source, p.PromoCode = unpricedSource(item, line, switched, p.Test)
	} else if chargeWasProrated(item, line, switched) {
		// A few cents for the last hour of a period must not buy a whole period's coins.
		charge := micros(total)
		if order.OrderDetails == nil || !order.OrderDetails.TaxInclusive {
			charge -= micros(tax) // the plan's price has none
		}
		if p.Portion = portionPaid(charge, item); p.Portion.Of == 0 {
			p.Source = purchase.PlanChange
		}
	}
	p.Lines[0].Plan = basePlan(item, line)
	return p
}
