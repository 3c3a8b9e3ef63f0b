package e2e

import (
	"errors"
	"strings"
	"testing"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// Each refusal is given twice: what is remembered must say what the first answer did.
func TestAReceiptsRefusals(t *testing.T) {
	const never, always, appleOnly = "", "always", Apple
	type scene struct {
		*World
		a, b  User
		store string
	}
	own := func(s scene) Receipt { return s.a.Buy(s.store, "coins_100") }
	after := func(change func(s scene, r Receipt)) func(scene) Receipt {
		return func(s scene) Receipt {
			r := own(s)
			change(s, r)
			return r
		}
	}
	configured := func(yaml string) func(scene) Receipt {
		return after(func(s scene, _ Receipt) { s.Configure(yaml) })
	}
	for _, c := range []struct {
		reason, status string
		terminal       bool
		finish, only   string
		rejections     int
		setUp          func(scene) Receipt
	}{
		{"unauthenticated", "UNAUTHENTICATED", false, never, "", 0, configured("appCheck: enforce")},
		{"rate_limited", "RESOURCE_EXHAUSTED", false, never, "", 0, after(func(s scene, _ Receipt) {
			s.Configure("limits: {requestsPerMinute: 1}")
			s.a.Wallet().OK()
		})},
		{"pending", "UNAVAILABLE", false, never, Play, 0, func(s scene) Receipt { return s.BuyPlay(playsim.BuyOptions{Pending: true}) }},
		{"receipt_not_found", "UNAVAILABLE", false, never, "", 1, after(func(s scene, r Receipt) { hide(s.World, r, true) })},
		{"store_unavailable", "UNAVAILABLE", false, never, "", 0, after(func(s scene, _ Receipt) { storesDown(s.World) })},
		{"busy", "UNAVAILABLE", false, never, "", 0, after(func(s scene, _ Receipt) { failReads(s.World, fault.New(fault.Busy, "down")) })},
		{"internal", "INTERNAL", false, never, "", 0, after(func(s scene, _ Receipt) { failReads(s.World, errors.New("odd")) })},
		{"invalid_request", "INVALID_ARGUMENT", true, never, "", 0, func(s scene) Receipt { return own(s).As("") }},
		{"invalid_receipt", "INVALID_ARGUMENT", true, never, Play, 1, after(func(s scene, _ Receipt) {
			s.Play.Down(playsim.Fault{Status: 410, Reason: "purchaseTokenNoLongerValid"})
		})},
		{"invalid_receipt", "INVALID_ARGUMENT", true, never, Apple, 0, func(s scene) Receipt {
			return resign(s.World, applesim.NewAuthority(99), own(s), "quantity", 9)
		}},
		{"product_mismatch", "INVALID_ARGUMENT", true, never, "", 1, func(s scene) Receipt { return own(s).As("coins_500") }},
		{"app_not_allowed", "PERMISSION_DENIED", true, never, "", 1, configured("testPurchases: {only: true}")},
		{"app_not_allowed", "PERMISSION_DENIED", true, never, Play, 0, configured("googlePlay: null")},
		{"app_not_allowed", "PERMISSION_DENIED", true, never, Apple, 0, configured("appStore: {apps: [{bundleId: com.example.other, appAppleId: 1}]}")},
		{"ownership_mismatch", "PERMISSION_DENIED", true, appleOnly, "", 1, func(s scene) Receipt { return s.b.Buy(s.store, "coins_100") }},
		{"unknown_product", "FAILED_PRECONDITION", true, appleOnly, "", 1, configured("products: {coins_100: null}")},
		{"too_old", "FAILED_PRECONDITION", true, appleOnly, "", 1, func(s scene) Receipt { return buyAt(s.World, s.store, sale{at: beforeCreditFrom}) }},
		{"test_limit_reached", "FAILED_PRECONDITION", true, always, "", 1, func(s scene) Receipt {
			s.Configure("testPurchases: {perProduct: 0}")
			return buyAt(s.World, s.store, sale{test: true})
		}},
		{"cancelled", "FAILED_PRECONDITION", true, always, Play, 1, func(s scene) Receipt { return cancelled(s.World, s.a) }},
		{"refunded", "FAILED_PRECONDITION", true, always, "", 0, after(func(s scene, r Receipt) {
			s.a.Verify(r).OK()
			refundAndNotify(s.World, r)
		})},
		{"already_claimed", "ALREADY_EXISTS", true, always, "", 0, func(s scene) Receipt {
			r := s.b.Buy(s.store, "coins_100")
			s.b.Verify(r).OK()
			return r
		}},
		{"order_conflict", "ALREADY_EXISTS", true, never, Play, 1, func(s scene) Receipt {
			r := s.BuyPlay(playsim.BuyOptions{})
			s.b.Verify(r).OK()
			return twin(s.World, r)
		}},
	} {
		for _, store := range []string{Play, Apple} {
			if c.only != "" && c.only != store {
				continue
			}
			t.Run(c.reason+"/"+store, func(t *testing.T) {
				each(t, func(t *testing.T, w *World) {
					a, b := w.Player("alice"), w.Player("bob")
					r := c.setUp(scene{w, a, b, store})
					finishes := w.Play.Calls(playsim.Finishes)
					first := a.Verify(r).Want(c.reason)
					same(t, "status", first.Status, c.status)
					same(t, "terminal", first.Terminal, c.terminal)
					same(t, "finish", first.Finish, c.finish == always || c.finish == store)
					same(t, "the log's outcome", w.LastLog().Text("outcome"), c.reason)
					w.WantCount("coinRejections", c.rejections)

					var second Answer
					if c.rejections > 0 {
						second = remembered(w, a, r)
					} else {
						second = a.Verify(r)
					}
					same(t, "the second answer", second.Details, first.Details)
					same(t, "consumes", w.Play.Calls(playsim.Finishes), finishes)
					a.WantBalance(0, 0)
				})
			})
		}
	}
}

func cancelled(w *World, buyer User) Receipt {
	r := w.BuyPlay(playsim.BuyOptions{AccountToken: buyer.Token(), Pending: true})
	w.Must(w.Play.Cancel(r.ID))
	return r
}

// A purchase has two things wrong with it, and the earlier in the list is the answer.
func TestAReceiptsRefusalsInOrderOfPrecedence(t *testing.T) {
	reasons := []string{"cancelled", "refunded", "product_mismatch", "ownership_mismatch", "pending", "unknown_product", "too_old", "test_limit_reached"}
	for i, first := range reasons {
		for _, second := range reasons[i+1:] {
			has := func(reason string) bool { return reason == first || reason == second }
			unpaid := has("pending") || has("cancelled")
			if has("refunded") && unpaid {
				continue
			}
			t.Run(first+" before "+second, func(t *testing.T) {
				w := New(t, memdb.New())
				w.Configure("testPurchases: {perProduct: 0}")
				a := w.Player("alice")
				o := playsim.BuyOptions{AccountToken: a.Token(), Pending: unpaid, Test: has("test_limit_reached")}
				if has("ownership_mismatch") {
					o.AccountToken = w.Player("bob").Token()
				}
				if has("unknown_product") {
					o.Product = "coins_new"
				}
				if has("too_old") {
					o.Time = beforeCreditFrom
				}
				r := w.BuyPlay(o)
				if has("cancelled") {
					w.Must(w.Play.Cancel(r.ID))
				}
				if has("refunded") {
					refundAndNotify(w, r)
				}
				if has("product_mismatch") {
					r = r.As("coins_500")
				}
				a.Verify(r).Want(first)
				a.Verify(r).Want(first)
				a.WantBalance(0, 0)
				if first != "cancelled" {
					w.Only("coinReceipts") // whatever the answer, it is recorded
				}
			})
		}
	}
}

func TestBadRequestsAreRefusedWithoutAnyCall(t *testing.T) {
	w := New(t, memdb.New())
	w.Configure("googlePlay: {packageNames: [com.example.sleuth, com.example.lite]}")
	a := w.Player("alice")
	jws := a.Buy(Apple, "coins_100")
	play, apple := a.Buy(Play, "coins_100").Fields().With("packageName", App), jws.Fields()
	for _, c := range []struct {
		data            any
		reason, mention string
	}{
		{"text", "invalid_request", "data"},
		{play.With("store", "amazon"), "invalid_request", "store"},
		{play.With("store", nil), "invalid_request", "store"},
		{play.With("receipt", 7), "invalid_request", "receipt"},
		{play.With("productId", nil), "invalid_request", "productId"},
		{play.With("productId", strings.Repeat("p", 256)), "invalid_request", "productId"},
		{play.With("packageName", nil), "invalid_request", "packageName"},
		{play.With("receipt", strings.Repeat("r", 256<<10)), "invalid_request", "256"},
		{play.With("packageName", "com.example.other"), "app_not_allowed", "packageNames"},
		{play.With("receipt", ".."), "invalid_receipt", "token"},
		{play.With("receipt", strings.Repeat("r", 4097)), "invalid_receipt", "4096"},
		{apple.With("receipt", "MIIT0gYJKoZIhvcNAQcCoIITwzCCE78"), "invalid_receipt", "StoreKit 1"},
		{resign(w, applesim.NewAuthority(99), jws, "environment", "Xcode").Fields(), "invalid_receipt", "Xcode"},
		{resign(w, w.Apple.Authority, jws, "environment", "LocalTesting").Fields(), "invalid_receipt", ""},
		{resign(w, w.Apple.Authority, jws, "bundleId", "com.example.other").Fields(), "app_not_allowed", "bundle"},
	} {
		if answer := a.Call("verifyReceipt", c.data); answer.Reason != c.reason || !strings.Contains(answer.Message, c.mention) {
			t.Errorf("got %s: %s; want %s about %s", answer.Reason, answer.Message, c.reason, c.mention)
		}
	}
	same(t, "RPCs and store calls", w.Meter.Snapshot().RPCs()+w.StoreCalls(), 0)
	a.Call("verifyReceipt", play).WantCredit(100, false)
	a.Call("verifyReceipt", apple).WantCredit(100, false)
}

// refundAndNotify gives all the money back, and delivers only the notification of that.
func refundAndNotify(w *World, r Receipt) {
	w.TakeNotifications()
	refund(w, r, 0)
	w.Deliver()
}
