package playsim

import (
	"net/http"
	"strconv"
	"strings"
)

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// shownState is what a one-time purchase reads as. A consumed one stays purchased.
func (p *purchase) shownState() State { return pick(p.Revoked && !p.Consumed, Cancelled, p.State) }

func (p *purchase) refundable() int {
	if p.State != Purchased {
		return p.Quantity
	}
	return p.Quantity - p.Periods[0].RefundedUnits
}

func (p *purchase) acknowledgement() string {
	return pick(p.Acknowledged, "ACKNOWLEDGEMENT_STATE_ACKNOWLEDGED", "ACKNOWLEDGEMENT_STATE_PENDING")
}

func (p *purchase) money(micros int64) object {
	return object{"currencyCode": p.currency}.
		when(micros >= 1e6, "units", strconv.FormatInt(micros/1e6, 10)).
		when(micros%1e6 != 0, "nanos", micros%1e6*1000)
}

func (p *purchase) account() object { return object{"obfuscatedExternalAccountId": p.AccountToken} }

func productV2(p *purchase) reply {
	var lines []object
	for _, product := range p.Products {
		lines = append(lines, object{"productId": product, "productOfferDetails": object{
			"purchaseOptionId": "buy", "quantity": p.Quantity,
			"consumptionState": pick(p.Consumed, "CONSUMPTION_STATE_CONSUMED", "CONSUMPTION_STATE_YET_TO_BE_CONSUMED"),
		}.when(p.refundable() > 0, "refundableQuantity", p.refundable())})
	}
	body := object{
		"kind": "androidpublisher#productPurchaseV2", "productLineItem": lines, "regionCode": "US",
		"purchaseStateContext": object{"purchaseState": strings.ToUpper(string(p.shownState()))},
		"acknowledgementState": p.acknowledgement(),
	}
	if p.State == Purchased {
		body["purchaseCompletionTime"] = stamp(p.Periods[0].Ordered)
	}
	return reply{200, body.
		when(p.OrderID != "", "orderId", p.OrderID).
		when(p.AccountToken != "", "obfuscatedExternalAccountId", p.AccountToken).
		when(p.Test, "testPurchaseContext", object{"fopType": "TEST"})}
}

func productV1(p *purchase) reply {
	body := object{
		"kind": "androidpublisher#productPurchase", "regionCode": "US", "developerPayload": "",
		"purchaseTimeMillis":   millis(p.Time),
		"purchaseState":        map[State]int{Purchased: 0, Cancelled: 1, Pending: 2}[p.shownState()],
		"consumptionState":     pick(p.Consumed, 1, 0),
		"acknowledgementState": pick(p.Acknowledged, 1, 0),
	}
	return reply{200, body.
		when(p.OrderID != "", "orderId", p.OrderID).
		when(p.AccountToken != "", "obfuscatedExternalAccountId", p.AccountToken).
		when(p.Quantity > 1, "quantity", p.Quantity).
		when(p.refundable() > 0, "refundableQuantity", p.refundable()).
		when(p.Test, "purchaseType", 0).
		when(p.Promo, "purchaseType", 1)}
}

func (s *Sim) subscriptionState(p *purchase) string {
	switch {
	case p.State == Pending:
		return "PENDING"
	case p.State == Cancelled:
		return "PENDING_PURCHASE_CANCELED"
	case p.Ended || !p.Expiry.After(s.now()):
		return "EXPIRED"
	case !p.AutoRenew:
		return "CANCELED"
	case p.InGrace:
		return "IN_GRACE_PERIOD"
	}
	return "ACTIVE"
}

func (s *Sim) subscriptionV2(p *purchase) reply {
	state := s.subscriptionState(p)
	body := object{
		"kind": "androidpublisher#subscriptionPurchaseV2", "regionCode": "US", "lineItems": p.subscriptionLines(),
		"subscriptionState": "SUBSCRIPTION_STATE_" + state, "acknowledgementState": p.acknowledgement(),
	}
	if p.State == Purchased {
		body["startTime"] = stamp(p.Periods[0].Start)
	}
	if state == "IN_GRACE_PERIOD" {
		body["inGracePeriodStateContext"] = object{"renewalDeclined": object{"pendingOrderId": p.nextOrderID()}}
	}
	if state == "CANCELED" || state == "EXPIRED" {
		cause := "userInitiatedCancellation"
		switch {
		case p.ReplacedBy != "" && !s.tokens[p.ReplacedBy].outOfApp:
			cause = "replacementCancellation"
		case p.Revoked:
			cause = "developerInitiatedCancellation"
		case p.AutoRenew:
			cause = "systemInitiatedCancellation"
		}
		body["canceledStateContext"] = object{cause: object{}}
	}
	if p.outOfApp && !p.Acknowledged {
		body["outOfAppPurchaseContext"] = object{"expiredPurchaseToken": p.previous.Receipt}.
			when(p.previous.AccountToken != "", "expiredExternalAccountIdentifiers", p.previous.account())
	}
	return reply{200, body.
		when(p.Linked != "", "linkedPurchaseToken", p.Linked).
		when(p.AccountToken != "", "externalAccountIdentifiers", p.account()).
		when(p.Test, "testPurchase", object{})}
}

// subscriptionLines puts a deferred change's running plan last, both before and
// after the switch, to catch a reader that takes the first line.
func (p *purchase) subscriptionLines() []object {
	line := func(product string, renews bool) object {
		return object{
			"productId": product, "offerDetails": object{"basePlanId": "base"},
			"autoRenewingPlan": object{"recurringPrice": p.money(p.price)}.when(renews, "autoRenewEnabled", true),
		}
	}
	owned := func(period *Period, expiry string, renews bool) object {
		o := line(period.Product, renews)
		o["expiryTime"], o["latestSuccessfulOrderId"] = expiry, period.OrderID
		o["offerPhase"] = object{string(period.Phase): object{}}
		return o
	}
	if p.State != Purchased {
		return []object{line(p.Product, false)}
	}
	replacement := object{"productId": p.replaced, "basePlanId": "base", "replacementMode": p.mode}
	if p.mode == Deferred && len(p.Periods) == 1 {
		coming, running := line(p.Product, p.AutoRenew), owned(p.latest(), stamp(p.Expiry), false)
		coming["itemReplacement"], running["deferredItemReplacement"] = replacement, object{"productId": p.Product}
		return []object{coming, running}
	}
	running := owned(p.latest(), stamp(p.Expiry), p.AutoRenew).
		when(p.mode != "", "itemReplacement", replacement).
		when(p.Promo, "signupPromotion", object{"oneTimeCode": object{}})
	if p.mode == Deferred {
		return []object{owned(&p.Periods[0], stamp(p.Periods[0].End), false), running}
	}
	return []object{running}
}

func (s *Sim) getOrder(r *http.Request) reply {
	o := s.orders[r.PathValue("order")]
	if o == nil || o.hidden || o.App != r.PathValue("app") {
		return failure(404, "notFound", "The order was not found.")
	}
	period := o.Periods[o.period]
	unit := period.PriceMicros * int64(len(o.Products))
	var lines, partials []object
	for _, product := range o.Products {
		line := object{"productId": product, "listingPrice": o.money(o.price), "total": o.money(period.PriceMicros * int64(o.Quantity))}
		if o.Kind == Subscription {
			phase := map[Phase]string{BasePrice: "baseDetails", FreeTrial: "freeTrialDetails", Proration: "prorationPeriodDetails"}[period.Phase]
			line["productId"], line["subscriptionDetails"] = period.Product, object{
				"basePlanId": "base", "offerPhaseDetails": object{phase: object{}},
				"servicePeriodStartTime": stamp(period.Start), "servicePeriodEndTime": stamp(period.End),
			}
		} else {
			line["oneTimePurchaseDetails"] = object{"purchaseOptionId": "buy", "quantity": o.Quantity}
		}
		lines = append(lines, line)
	}
	state, last, left := "PROCESSED", stamp(period.Ordered), o.Quantity
	history := object{"processedEvent": object{"eventTime": last}}
	for _, refund := range o.refunds {
		details := object{"total": o.money(unit * int64(refund.units))}
		last, left = stamp(refund.at), left-refund.units
		if left == 0 {
			state, history["refundEvent"] = "REFUNDED", object{"eventTime": last, "refundDetails": details, "refundReason": "OTHER"}
		} else {
			partials = append(partials, object{"createTime": last, "processTime": last, "state": "PROCESSED_SUCCESSFULLY", "refundDetails": details})
			state, history["partialRefundEvents"] = "PARTIALLY_REFUNDED", partials
		}
	}
	return reply{200, object{
		"orderId": period.OrderID, "purchaseToken": o.Receipt, "state": state, "lineItems": lines,
		"createTime": stamp(period.Ordered), "lastEventTime": last, "orderHistory": history,
		"total": o.money(unit * int64(o.Quantity)), "tax": o.money(0),
	}}
}
