package applesim

import (
	"encoding/json"
	"time"
)

// object is a JSON object under construction.
type object map[string]any

func (o object) when(condition bool, key string, value any) object {
	if condition {
		o[key] = value
	}
	return o
}

func (o object) encode() []byte { return must(json.Marshal(o)) }

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// kindNames has each kind's name in a payload and in the history's filter.
var kindNames = map[Kind]struct{ payload, filter string }{
	Consumable:   {"Consumable", "CONSUMABLE"},
	Permanent:    {"Non-Consumable", "NON_CONSUMABLE"},
	Subscription: {"Auto-Renewable Subscription", "AUTO_RENEWABLE"},
	NonRenewing:  {"Non-Renewing Subscription", "NON_RENEWABLE"},
}

// subscriptionGroup is the group of every subscription.
const subscriptionGroup = "21000001"

const (
	statusActive = iota + 1
	statusExpired
	statusBillingRetry
	statusGrace
	statusRevoked
)

// snapshot is a transaction as it stood at one signedDate. It can be signed
// later, without the lock, and always gives the same bytes.
type snapshot struct {
	authority *Authority
	id        string
	of        *purchase // only for fields that never change
	period    Period
	signedMs  int64

	status             int
	plan               string
	paidUntil, expiry  time.Time
	autoRenew, inGrace bool
}

// snapshot takes the purchase's next signedDate. These strictly increase per
// purchase, not per store, or a busy store would sign far ahead of its clock.
func (s *Sim) snapshot(t transaction) snapshot {
	p, now := t.of, s.now()
	p.signedMs = max(p.signedMs+1, now.UnixMilli())
	return snapshot{
		authority: s.Authority, id: t.id, of: p, period: p.Periods[t.period], signedMs: p.signedMs,
		status: p.status(now), plan: p.Product, paidUntil: p.latest().End, expiry: p.Expiry,
		autoRenew: p.AutoRenew, inGrace: p.InGrace,
	}
}

func (p *purchase) status(now time.Time) int {
	switch running := !p.Ended && p.Expiry.After(now); {
	case p.latest().RefundedShare > 0:
		return statusRevoked
	case p.InGrace:
		return pick(running, statusGrace, statusBillingRetry)
	default:
		return pick(running, statusActive, statusExpired)
	}
}

func (p *purchase) ownership() string { return pick(p.FamilyShared, "FAMILY_SHARED", "PURCHASED") }

func (n snapshot) sign(payload object) string { return must(n.authority.Sign(payload)) }

func (n snapshot) transaction() string { return n.sign(n.transactionPayload()) }

func (n snapshot) transactionPayload() object {
	p, period := n.of, n.period
	o := object{
		"transactionId": n.id, "originalTransactionId": p.ID, "bundleId": p.App, "productId": period.Product,
		"purchaseDate": period.Start.UnixMilli(), "originalPurchaseDate": p.Time.UnixMilli(), "signedDate": n.signedMs,
		"quantity": p.Quantity, "type": kindNames[p.Kind].payload, "environment": p.Environment,
		"inAppOwnershipType": p.ownership(), "transactionReason": pick(period.Renewal, "RENEWAL", "PURCHASE"),
		"storefront": "USA", "storefrontId": "143441", "currency": p.currency,
		"price": period.PriceMicros * int64(pick(p.Kind == Consumable, p.Quantity, 1)) / 1000,
	}
	if p.Kind == Subscription {
		o["webOrderLineItemId"], o["expiresDate"] = period.LineItemID, period.End.UnixMilli()
		o["subscriptionGroupIdentifier"] = subscriptionGroup
	}
	if period.FreeTrial {
		o["offerType"], o["offerDiscountType"] = 1, "FREE_TRIAL"
	}
	if period.OfferCode {
		o["offerType"], o["offerIdentifier"] = 3, "simulated-offer"
		o["offerDiscountType"] = pick(p.Kind != Subscription, "ONE_TIME", pick(period.PriceMicros == 0, "FREE_TRIAL", "PAY_UP_FRONT"))
	}
	if period.RefundedShare > 0 {
		o["revocationDate"], o["revocationType"] = period.RefundedAt.UnixMilli(), "FAMILY_REVOKE"
		if !p.FamilyShared {
			o["revocationReason"], o["revocationPercentage"] = 0, period.RefundedShare
			o["revocationType"] = pick(period.RefundedShare == Whole, "REFUND_FULL", "REFUND_PRORATED")
		}
	}
	return o.when(period.AccountToken != "", "appAccountToken", period.AccountToken).when(period.Upgraded, "isUpgraded", true)
}

func (n snapshot) renewalInfo() string {
	return n.sign(object{
		"originalTransactionId": n.of.ID, "productId": n.plan, "autoRenewProductId": n.plan,
		"autoRenewStatus": pick(n.autoRenew, 1, 0), "environment": n.of.Environment, "signedDate": n.signedMs,
		"recentSubscriptionStartDate": n.of.Time.UnixMilli(), "renewalDate": n.paidUntil.UnixMilli(),
	}.when(n.status == statusExpired, "expirationIntent", 1).
		when(n.inGrace, "expirationIntent", 2).
		when(n.inGrace, "isInBillingRetryPeriod", true).
		when(n.inGrace, "gracePeriodExpiresDate", n.expiry.UnixMilli()))
}
