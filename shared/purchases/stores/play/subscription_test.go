package play_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/play"
)

const linked = `,"linkedPurchaseToken":"old"`

func plan(state, items, more string) reply {
	return ok(fmt.Sprintf(`{"subscriptionState":"SUBSCRIPTION_STATE_%s","startTime":"2026-01-01T00:00:00Z","regionCode":"KR",
		"lineItems":[%s]%s}`, state, items, more))
}

func item(orderID, more string) string {
	return fmt.Sprintf(`{"productId":"pass","latestSuccessfulOrderId":%q,"expiryTime":"2026-07-01T00:00:00Z"%s}`, orderID, more)
}

// order is dated by its renewal's number.
func order(id, state string, units int, phase, more string) reply {
	var renewal int
	_, _ = fmt.Sscanf(id, "GPA.1..%d", &renewal)
	return ok(fmt.Sprintf(`{"orderId":%q,"state":%q,"purchaseToken":%q,"createTime":"2026-05-01T00:%02d:00Z",
		"total":{"currencyCode":"KRW","units":"%d"},"lineItems":[{"productId":"pass","subscriptionDetails":
		{"offerPhaseDetails":{"%sDetails":{}},"servicePeriodEndTime":"2026-05-31T00:00:00Z"}}]%s}`, id, state, token, renewal, units, phase, more))
}

func TestSubscriptionFields(t *testing.T) {
	c, _ := serve(t, routes{
		subPath: plan("IN_GRACE_PERIOD", `{"productId":"gold"},`+item("GPA.1..2", ""), `,"outOfAppPurchaseContext":
			{"expiredPurchaseToken":"old","expiredExternalAccountIdentifiers":{"obfuscatedExternalAccountId":"`+mark+`"}}`),
		"orders/GPA.1..2": order("GPA.1..2", "PROCESSED", 5500, "base", ""),
	})
	got, err := c.Lookup(t.Context(), ref(purchase.Unknown), purchase.Known{})
	check(t, err, "")
	want := purchase.Purchase{
		Ref: ref(purchase.Subscription), State: purchase.Paid, Source: purchase.Sale, Lines: []purchase.Line{{ProductID: "pass", Quantity: 1}},
		AccountToken: mark, PurchasedAt: time.Date(2026, 5, 1, 0, 2, 0, 0, time.UTC), ExpiresAt: now.AddDate(0, 1, 0), Country: "KR",
		Price: &purchase.Price{Micros: 5500e6, Currency: "KRW"}, Replaces: play.Key("old"), AsOf: now,
		StartedAt: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), InGrace: true, RenewalOff: true,
	}
	want.ID, want.OrderID = play.PeriodKey("GPA.1..2", "pass"), "GPA.1..2"
	same(t, got, purchase.Report{Purchases: []purchase.Purchase{want}, Upcoming: []string{"gold"}})
}

func TestSubscription(t *testing.T) {
	const (
		code   = `,"signupPromotion":{"oneTimeCode":{}}`
		tester = `,"testPurchase":{}`
		back   = `,"orderHistory":{"partialRefundEvents":[{"state":"PROCESSED_SUCCESSFULLY","refundDetails":{"total":{"units":"100000000"}}},
			{"state":"PENDING","refundDetails":{"total":{"units":"100000000"}}}]}`
	)
	mode := func(m string) string { return `,"itemReplacement":{"replacementMode":"` + m + `"}` }
	active := func(onItem, onPlan string) reply { return plan("ACTIVE", item("GPA.1", onItem), onPlan) }
	cost := func(units int, phase string) reply { return order("GPA.1", "PROCESSED", units, phase, "") }
	revoked := plan("EXPIRED", strings.Replace(item("GPA.1", ""), "07-01", "05-20", 1), "")
	unknown := refuse(404, "notFound")
	for name, tc := range map[string]struct {
		plan, order reply
		want        string // empty: store_unavailable
	}{
		"renewal turned off":    {plan("CANCELED", item("GPA.1", ""), ""), cost(5, "base"), "paid sale [{pass 1}]"},
		"expired":               {plan("EXPIRED", item("GPA.1", ""), ""), cost(5, "base"), "paid sale [{pass 1}] ended"},
		"trial":                 {active("", ""), cost(0, "freeTrial"), "paid trial [{pass 1}]"},
		"trial, then grace":     {active(`,"offerPhase":{"basePrice":{}}`, ""), cost(0, "freeTrial"), "paid trial [{pass 1}]"},
		"code":                  {active(code, ""), cost(0, "freeTrial"), "paid promo [{pass 1}] code"},
		"paid after a code":     {active(code, ""), cost(5, "base"), "paid sale [{pass 1}]"},
		"code carried over":     {active(code, linked), cost(0, "freeTrial"), "paid plan_change [{pass 1}]"},
		"proration":             {active("", ""), cost(0, "prorationPeriod"), "paid plan_change [{pass 1}]"},
		"paid proration":        {active(mode("CHARGE_PRORATED_PRICE"), linked), cost(2, "prorationPeriod"), "paid plan_change [{pass 1}]"}, // of an unknown price
		"prorated to nothing":   {active(mode("CHARGE_PRORATED_PRICE"), linked), cost(0, "base"), "paid plan_change [{pass 1}]"},
		"free switch":           {active(mode("WITHOUT_PRORATION"), linked), cost(0, "base"), "paid plan_change [{pass 1}]"},
		"signup before expiry":  {active("", linked), cost(0, "base"), "paid plan_change [{pass 1}]"},
		"zero price":            {active("", ""), cost(0, "introductoryPrice"), "paid promo [{pass 1}]"},
		"test":                  {active("", tester), cost(0, "base"), "paid sale [{pass 1}] test"},
		"test trial with total": {active("", tester), cost(5, "freeTrial"), "paid trial [{pass 1}] test"},
		"test without order":    {active(`,"offerPhase":{"freeTrial":{}}`, tester), unknown, "paid trial [{pass 1}] test"},
		"test top-up":           {active(`,"prepaidPlan":{}`, tester+linked), unknown, "paid sale [{pass 1}] test"},
		"test upgrade":          {active(mode("CHARGE_FULL_PRICE"), tester+linked), unknown, "paid sale [{pass 1}] test"},
		"refunded":              {revoked, order("GPA.1", "REFUNDED", 5, "base", ""), "paid sale [{pass 1}] ended refund 1/1"},
		"refunded, not revoked": {active("", ""), order("GPA.1", "REFUNDED", 5, "base", ""), "paid sale [{pass 1}]"},
		"refund only asked for": {active("", ""), order("GPA.1", "PENDING_REFUND", 5, "base", ""), "paid sale [{pass 1}]"},
		"two thirds of a lot":   {revoked, order("GPA.1", "PARTIALLY_REFUNDED", 3e8, "base", back), "paid sale [{pass 1}] ended refund 200000000000000/300000000000000"},
		"pending order":         {active("", ""), order("GPA.1", "PENDING", 5, "base", ""), "pending sale [{pass 1}]"},
		"pending":               {plan("PENDING", `{"productId":"pass"}`, ""), unknown, "pending sale [{pass 1}]"},
		"abandoned":             {plan("PENDING_PURCHASE_CANCELED", `{"productId":"pass"}`, ""), unknown, "cancelled sale [{pass 1}]"},
		"kept beside an add-on": {
			active(mode("KEEP_EXISTING"), linked),
			ok(`{"state":"PROCESSED","createTime":"2026-05-01T00:00:00Z","total":{"units":"5"},"lineItems":[{"productId":"extra"}]}`),
			"paid plan_change [{pass 1}]",
		},
		"unknown order":   {plan: active("", ""), order: unknown},
		"orders are down": {plan: active("", tester), order: refuse(503, "backendError")},
		"empty order":     {plan: active("", ""), order: ok(`{}`)},
		"cancelled order": {plan: active("", ""), order: order("GPA.1", "CANCELED", 5, "base", "")},
		"nothing owned":   {plan: plan("ACTIVE", `{"productId":"pass"}`, "")},
		"empty":           {plan: ok(`{}`)},
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := serve(t, routes{subPath: tc.plan, "orders/GPA.1": tc.order})
			got, err := c.Lookup(t.Context(), ref(purchase.Subscription), purchase.Known{})
			if tc.want == "" {
				check(t, err, fault.StoreUnavailable)
				return
			}
			check(t, err, "")
			same(t, digest(got), tc.want)
		})
	}
}

func TestMissedPeriods(t *testing.T) {
	r := routes{subPath: plan("ACTIVE", item("GPA.1..30", ""), "")}
	for n := range 31 {
		id := fmt.Sprint("GPA.1..", n)
		r["orders/"+id] = order(id, "PROCESSED", 5, "base", "")
	}
	r["orders/GPA.1..3"] = refuse(503, "backendError")
	r["orders/GPA.1..25"] = order("GPA.1..25", "CANCELED", 5, "base", "")
	r["orders/GPA.1..26"] = ok(strings.Replace(r["orders/GPA.1..26"].body, token, "another", 1))
	delete(r, "orders/GPA.1..27")
	for name, tc := range map[string]struct {
		known []string
		since int // the first renewal after creditFrom
		named string
		want  string
		calls int
	}{
		"new subscription":  {nil, 0, "", "15 16 17 18 19 20 21 22 23 24 28 29 30", 17},
		"another backend's": {nil, 29, "", "29 30", 4},
		"up to date":        {[]string{"GPA.1..29"}, 29, "GPA.1..30", "30", 3},
		"only confirmed":    {[]string{"GPA.1..23", "GPA.1..28"}, 23, "", "24 29 30", 8},
		"named":             {nil, 30, "GPA.1..5", "5 30", 4},
		"named, not ours":   {nil, 30, "GPA.1..26", "30", 4},
		"outage":            {nil, 30, "GPA.1..3", "", 3},
	} {
		t.Run(name, func(t *testing.T) {
			c, s := serve(t, r)
			asked := ref(purchase.Subscription)
			asked.OrderID = tc.named
			got, err := c.Lookup(t.Context(), asked, purchase.Known{OrderIDs: tc.known, Since: time.Date(2026, 5, 1, 0, tc.since, 0, 0, time.UTC)})
			same(t, fault.Is(err, fault.StoreUnavailable), tc.want == "")
			var renewals []string
			for i, p := range got.Purchases {
				renewals = append(renewals, strings.TrimPrefix(p.OrderID, "GPA.1.."))
				same(t, p.Past, i < len(got.Purchases)-1)
				same(t, p.ExpiresAt.Before(now), p.Past)
			}
			same(t, strings.Join(renewals, " "), tc.want)
			same(t, len(s.requests()), tc.calls)
		})
	}
}

func TestFindOrder(t *testing.T) {
	c, _ := serve(t, routes{"orders/GPA.1": order("GPA.1", "PROCESSED", 5, "base", ""), "orders/GPA.3": refuse(500, "")}, "com.other")
	got, err := c.FindOrder(t.Context(), " GPA.1\n")
	check(t, err, "")
	want := ref(purchase.Subscription)
	want.ID, want.OrderID = play.PeriodKey("GPA.1", "pass"), "GPA.1"
	same(t, got, []purchase.Ref{want})
	for id, reason := range map[string]fault.Reason{"GPA.2": fault.UnknownOrder, "..": fault.UnknownOrder, "GPA.3": fault.StoreUnavailable} {
		_, err = c.FindOrder(t.Context(), id)
		check(t, err, reason)
	}
}
