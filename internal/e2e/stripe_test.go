package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/check/audit"
	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/stripesim"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

const webShop = `
stripe: {successUrl: "https://shop.test/thanks", cancelUrl: "https://shop.test/", promotionCodes: true}
externalStores: [xsolla, one_store]
products:
  web_500: {paid: 500, bonus: 100, stripePrice: price_500}
  remove_ads: {stripePrice: price_ads}
`

func withWebShop(t *testing.T, test func(t *testing.T, w *World, a User)) {
	each(t, func(t *testing.T, w *World) {
		w.Configure(webShop)
		w.Stripe().SetPrice("price_500", stripesim.Price{Amount: 1000, Currency: "usd"})
		test(t, w, w.Player("ada"))
	})
}

// payOnWeb buys web_500, for 10 dollars, and delivers the events.
func payOnWeb(w *World, u User) (session string) {
	session = u.Checkout("web_500", 1)
	w.AtStripe(w.Stripe().Pay(session, stripesim.Payment{}))
	return session
}

func TestAWebSaleGivesPaidCoinsWithNoCallFromTheApp(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		w.Configure("products: {web_500: {firstBonus: 7}}")
		var session string
		wantNoWrites(w, func() { session = a.Checkout("web_500", 2) })
		w.AtStripe(w.Stripe().Pay(session, stripesim.Payment{Country: "JP"}))
		a.WantBalance(1000, 207)
		wantFigures(w, w.Only("coinReceipts"), map[string]any{
			"store": "stripe", "owner": "ada", "transactionId": session, "country": "JP", "price.micros": 20_000_000, "price.currency": "USD",
		})
		payOnWeb(w, a)
		a.WantBalance(1500, 307)
		same(t, "documents with the buyer's email", len(mentions(w, "buyer@example.com")), 0)
	})
}

func TestTwentyCopiesOfStripesEventCreditOnce(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		w.Scale(4)
		w.Must(w.Stripe().Pay(a.Checkout("web_500", 1), stripesim.Payment{}))
		events := w.Stripe().TakeEvents()
		answers := Together(20, func(int) Answer { return w.NotifyStripe(events[len(events)-1].Body) })
		same(t, "answers", Tally(answers), map[string]int{"ok": 20})
		a.WantBalance(500, 100)
		w.WantCount(a.Path("ledger"), 1)
	})
}

func TestDelayedAndFreeCheckouts(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		sim := w.Stripe()
		arrives, fails := a.Checkout("web_500", 1), a.Checkout("web_500", 1)
		w.AtStripe(sim.Pay(arrives, stripesim.Payment{Delayed: true}))
		w.AtStripe(sim.Pay(fails, stripesim.Payment{Delayed: true}))
		same(t, "statuses", column(w, "coinReceipts", "status"), []string{"pending", "pending"})
		a.WantBalance(0, 0)

		w.Advance(3 * Day)
		w.AtStripe(sim.Settle(arrives))
		w.AtStripe(sim.Fail(fails))
		same(t, "statuses", column(w, "coinReceipts", "status"), []string{"cancelled", "credited"})
		a.WantBalance(500, 100)

		w.AtStripe(sim.Pay(a.Checkout("web_500", 1), stripesim.Payment{PercentOff: 100}))
		a.WantBalance(500, 700) // nobody paid for these
	})
}

func TestTheWalletFollowsStripesRefundsAndDisputes(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		sim, session := w.Stripe(), payOnWeb(w, a)
		// The clock stands still, so only Stripe's own state can order these.
		for _, step := range []struct {
			do         func() error
			paid, free int64
		}{
			{func() error { return sim.Refund(session, 200) }, 400, 80},
			{func() error { return sim.Refund(session, 300) }, 250, 50},
			{func() error { return sim.FailRefund(session) }, 400, 80},
			{func() error { return sim.Dispute(session, "warning_needs_response") }, 400, 80},
			{func() error { return sim.Dispute(session, "needs_response") }, 0, 0}, // for the whole amount, on top of the refund
			{func() error { return sim.Dispute(session, "lost") }, 0, 0},
			{func() error { return sim.Dispute(session, "won") }, 400, 80},
			{func() error { return sim.FailRefund(session) }, 500, 100},
			{func() error { return sim.Dispute(session, "lost") }, 0, 0},
		} {
			w.AtStripe(step.do())
			a.WantBalance(step.paid, step.free)
		}
	})
}

func TestTheWalletFollowsADisputeThatGoesBack(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		sim, session := w.Stripe(), payOnWeb(w, a)
		w.AtStripe(sim.Dispute(session, "needs_response"))
		for _, status := range []string{"won", "lost", "won", "under_review", "warning_closed", "lost", "won"} {
			w.AtStripe(sim.Overturn(session, status))
			if status == "lost" || status == "under_review" {
				a.WantBalance(0, 0)
			} else {
				a.WantBalance(500, 100)
			}
		}
		w.AtStripe(sim.Refund(session, 500))
		a.WantBalance(250, 50)
	})
}

func TestAWebSaleTakesOneLookupAtStripe(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		sim, session := w.Stripe(), a.Checkout("web_500", 1)
		calls := sim.Calls()
		w.AtStripe(sim.Pay(session, stripesim.Payment{}))
		same(t, "calls to Stripe", sim.Calls()-calls, 1)
		a.WantBalance(500, 100)

		for range 11 { // more than come with the charge
			w.Must(sim.Refund(session, 50))
		}
		w.NotifyStripe(sim.TakeEvents()[0].Body).OK()
		a.WantBalance(225, 45)
	})
}

func TestAChargebackOfSpentCoinsIsADebt(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		session := payOnWeb(w, a)
		a.Spend("k", "story_manor").OK()
		w.AtStripe(w.Stripe().Dispute(session, "needs_response"))
		paid, free := a.Balance()
		same(t, "balance", paid+free, -280)
		w.AtStripe(w.Stripe().Dispute(session, "won"))
		a.WantBalance(320, 0)
	})
}

func TestAnOldReadingOfStripeThatCommitsLastChangesNothing(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		session := payOnWeb(w, a)
		w.Must(w.Stripe().Refund(session, 0))
		slow, overtaken := w.Stripe().TakeEvents()[0], false
		w.Intercept(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			response, err := next.RoundTrip(r)
			if strings.HasSuffix(r.URL.Path, session) && !overtaken {
				overtaken = true
				w.Advance(-time.Minute) // the other instance's clock is behind
				w.AtStripe(w.Stripe().FailRefund(session))
			}
			return response, err
		})
		w.NotifyStripe(slow.Body).OK()
		same(t, "overtaken", overtaken, true)
		a.WantBalance(500, 100)
		w.WantCount(a.Path("ledger"), 1)
	})
}

func TestASecondReadingOfStripeCanBeOvertakenToo(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		sim, session := w.Stripe(), payOnWeb(w, a)
		w.Must(sim.Refund(session, 0))
		slow, nested := sim.TakeEvents()[0], false
		changes := []func() error{func() error { return sim.FailRefund(session) }, func() error { return sim.Refund(session, 500) }}
		w.Intercept(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			response, err := next.RoundTrip(r)
			if strings.HasSuffix(r.URL.Path, session) && !nested && len(changes) > 0 {
				nested = true
				w.AtStripe(changes[0]())
				changes, nested = changes[1:], false
			}
			return response, err
		})
		w.NotifyStripe(slow.Body).OK()
		same(t, "changes left", len(changes), 0)
		a.WantBalance(250, 50)
	})
}

func TestReconciliationFindsWhatStripesEventsMissed(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		sim, refunded := w.Stripe(), payOnWeb(w, a)
		w.Must(sim.Refund(refunded, 500))
		w.Must(sim.Pay(a.Checkout("web_500", 1), stripesim.Payment{}))
		for range 120 { // more than a page
			w.Must(sim.Pay(sim.OpenOther(map[string]string{}), stripesim.Payment{}))
		}
		sim.TakeEvents()
		w.Advance(29 * Day)
		w.Reconcile().OK()
		a.WantBalance(750, 150)
	})
}

func TestAnEventDuringAnOutageAtStripeIsNotLost(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		sim, session := w.Stripe(), a.Checkout("web_500", 1)
		sim.SetDown(true)
		a.Call("startCheckout", Fields{"productId": "web_500"}).Want("store_unavailable")
		w.AtStripe(sim.Pay(session, stripesim.Payment{}))
		w.WantCount("coinInbox", 1)
		sim.SetDown(false)
		w.ReconcileNow().OK()
		a.WantBalance(500, 100)

		w.Must(sim.Refund(session, 0))
		sim.SetDown(true)
		same(t, "status", w.NotifyStripe(sim.TakeEvents()[0].Body).HTTP, http.StatusServiceUnavailable) // so Stripe sends it again
	})
}

func TestTheAccountsOtherSalesAreLeftAlone(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		sim := w.Stripe()
		wantNoWrites(w, func() {
			for _, metadata := range []map[string]string{nil, {}, {"coinledger": "other-game/coins", "coinledger_uid": "ada", "coinledger_product": "web_500"}} {
				other := sim.OpenOther(metadata)
				w.AtStripe(sim.Pay(other, stripesim.Payment{}))
				w.AtStripe(sim.Refund(other, 1))
			}
		})
		for _, line := range w.Logs() {
			same(t, "an alert", line.Bool("dropped"), false)
		}
	})
}

func TestAnEventIsOnlyAPrompt(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		event := `{"id": "evt_1", "object": "event", "type": "checkout.session.completed", "data": {"object": {"id": %q, "status": "complete", "payment_status": "paid",
			"metadata": {"coinledger": "demo-coinledger/coins", "coinledger_uid": "ada", "coinledger_product": "web_500"}}}}`
		other := w.Stripe().OpenOther(map[string]string{"coinledger_uid": "ada", "coinledger_product": "web_500"})
		w.Must(w.Stripe().Pay(other, stripesim.Payment{}))
		for _, session := range []string{a.Checkout("web_500", 1), "cs_live_unknown", other} {
			w.NotifyStripe(fmt.Appendf(nil, event, session)).OK()
		}
		w.WantCount("coinReceipts", 0)
	})
}

func TestStripesTestCardsBuyNothingForThePublic(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		w.Stripe().SetTestMode(true)
		payOnWeb(w, a)
		same(t, "an alert", w.LastLog().Bool("dropped"), true)
		w.AtStripe(w.Stripe().Pay(a.Checkout("remove_ads", 1), stripesim.Payment{}))
		w.ReconcileNow().OK()
		w.WantCount("coinWallets", 0)

		w.Configure("testPurchases: {unlimited: [ada]}")
		payOnWeb(w, a)
		a.WantBalance(0, 600)

		w.Configure("testPurchases: {only: true}")
		w.Stripe().SetTestMode(false)
		a.Call("startCheckout", Fields{"productId": "web_500"}).Want("app_not_allowed")
	})
}

func TestBadRequestsToStripesWebhook(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		w.Must(w.Stripe().Pay(a.Checkout("web_500", 1), stripesim.Payment{}))
		body, calls := w.Stripe().TakeEvents()[1].Body, w.Stripe().Calls()
		right := stripesim.Signature(body, stripesim.WebhookSecret, time.Now())
		for _, signature := range []string{
			"", "t=1", stripesim.Signature(body, "", time.Now()), stripesim.Signature(body, "whsec_other", time.Now()),
			stripesim.Signature(body, stripesim.WebhookSecret, time.Now().Add(-6*time.Minute)), strings.Replace(right, "v1=", "v0=", 1),
		} {
			same(t, "status", w.SendStripe(body, signature).Want("invalid_receipt").HTTP, http.StatusBadRequest)
		}
		w.SendStripe(append(body, ' '), right).Want("invalid_receipt")
		w.NotifyStripe(append(bytes.Repeat([]byte(" "), 256<<10), body...)).Want("invalid_request")
		w.NotifyStripe([]byte(`{"id": "evt_1", "object": "v2.core.event", "type": "v1.checkout.session.completed"}`)).Want("invalid_request")
		same(t, "calls to Stripe", w.Stripe().Calls(), calls)
		w.WantCount("coinReceipts", 0)

		w.SendStripe(body, right+",v1="+strings.Repeat("0", 64)).OK() // while a secret is rolled, both sign
		a.WantBalance(500, 100)
	})
}

func TestStartCheckoutRefusesWhatWouldGiveNothing(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		w.AtStripe(w.Stripe().Pay(a.Checkout("remove_ads", 1), stripesim.Payment{}))
		wantAccess(w, a, access{"no_ads": {}})
		w.Configure("products: {gone: {paid: 1, stripePrice: price_gone}}")
		w.Stripe().SetPrice("price_gone", stripesim.Price{Missing: true})
		w.Stripe().SetPrice("price_500", stripesim.Price{Amount: 100_000, Currency: "usd"})
		for reason, requests := range map[string][]Fields{
			"unknown_product": {{"productId": "nope"}, {"productId": "coins_100"}, {"productId": "gone"}},
			"already_owned":   {{"productId": "remove_ads"}},
			"invalid_request": {
				{}, {"productId": "web_500", "quantity": 0}, {"productId": "web_500", "quantity": 10_001}, {"productId": "web_500", "quantity": 10_000},
				{"productId": "remove_ads", "quantity": 2}, {"productId": "web_500", "uid": "bob"},
			},
		} {
			for _, data := range requests {
				a.Call("startCheckout", data).Want(reason)
			}
		}
		w.Nobody().Call("startCheckout", Fields{"productId": "web_500"}).Want("unauthenticated")
		w.Configure("creditFrom: 2027-01-01T00:00:00Z")
		a.Call("startCheckout", Fields{"productId": "web_500"}).Want("not_available")
	})
}

func TestGuestsCannotUseUpStripesLimit(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		w.Configure(webShop)
		buyer, data := w.Guest("buyer"), Fields{"productId": "web_500"}
		payOnWeb(w, buyer)
		w.Advance(time.Minute)
		calls := w.Stripe().Calls()
		for i := range 200 {
			w.Guest(fmt.Sprint("guest", i%50)).Call("startCheckout", data)
		}
		same(t, "calls to Stripe", w.Stripe().Calls()-calls, 60)
		w.Guest("late").Call("startCheckout", data).Want("rate_limited")
		buyer.Call("startCheckout", data).OK()
		w.Player("signed-up").Call("startCheckout", data).OK()
	})
}

func TestAWebPaymentThatCannotBeCreditedIsHeldWithTheAlert(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		gone := w.Player("gone")
		retired, orphaned := a.Checkout("web_500", 1), gone.Checkout("remove_ads", 1)
		w.Configure("products: {web_500: null}")
		deleteAccount(w, "gone")
		w.AtStripe(w.Stripe().Pay(retired, stripesim.Payment{}))
		same(t, "held", w.LastLog().Text("held"), "unknown_product")
		w.AtStripe(w.Stripe().Pay(orphaned, stripesim.Payment{}))
		same(t, "held", w.LastLog().Text("held"), "ownership_mismatch")
		same(t, "statuses", column(w, "coinReceipts", "status"), []string{"held", "held"})
		same(t, "the deleted account's wallet", w.Doc("coinWallets/gone"), nil)

		w.Configure(webShop)
		w.Reconcile().OK()
		a.WantBalance(500, 100)
		credit(w, a, Fields{"store": "stripe", "orderId": orphaned}).OK()
		wantAccess(w, a, access{"no_ads": {}})
	})
}

func TestAWebPurchaseFollowsATransferAndSurvivesAnErasure(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		b, session := w.Player("bob"), payOnWeb(w, a)
		transfer(w, a, b, "k").OK()
		w.AtStripe(w.Stripe().Refund(session, 500))
		a.WantBalance(0, 0)
		b.WantBalance(250, 50)
		erase(w, a).OK()
		erase(w, b).OK()
		w.AtStripe(w.Stripe().FailRefund(session))
		same(t, "wallets", []Fields{w.Doc("coinWallets/ada"), w.Doc("coinWallets/bob")}, []Fields{nil, nil})
	})
}

func TestSupportAndTheBooksKnowTheWebStores(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		w.Stripe().SetPrice("price_500", stripesim.Price{Amount: 1500, Currency: "jpy"})
		session, lost := payOnWeb(w, a), a.Checkout("web_500", 1)
		w.Must(w.Stripe().Pay(lost, stripesim.Payment{}))
		w.Stripe().TakeEvents()
		recordOrder(w, order(a, "X-1").With("price", Fields{"amount": "4.99", "currency": "USD"})).OK()
		recordOrder(w, order(a, "X-1").With("store", "one_store").With("price", Fields{"amount": "1100", "currency": "KRW"})).OK()

		payment := func(session string) string {
			found, err := w.Stripe().Find(session)
			w.Must(err)
			return found.PaymentIntent
		}
		for query, want := range map[string]int{payment(session): 1, session: 1, payment(lost): 1, lost: 1, "X-1": 2, "pi_nobodyspayment": 0} {
			matches := w.Operator("op").Call("adminLookup", Fields{"view": "search", "query": query}).OK().Result.List("matches")
			same(t, "matches of "+query, len(matches), want)
			for _, match := range matches {
				delete(match, "kind")
				found := w.Operator("op").Call("adminLookup", match).OK().Result
				same(t, "purchases for "+query, len(found.List("purchases"))+len(found.List("unrecorded")), 1)
			}
		}
		w.Advance(time.Minute)
		const byStore = "currencies.coins.unspentBy.store."
		wantFigures(w, report(w, monthOf(w, 0)), map[string]any{
			"currencies.coins.paid.purchased": 1500, "deferredRevenue.sold": "map[JPY:1500 KRW:1100 USD:4.99]",
			byStore + "stripe.value": "map[JPY:1500]", byStore + "xsolla.value": "map[USD:4.99]", byStore + "one_store.value": "map[KRW:1100]",
		})
		w.AtStripe(w.Stripe().Refund(session, 300))
		recordOrder(w, order(a, "X-1").With("refundedPercent", 100)).Want("refunded")
		w.Advance(time.Minute)
		wantFigures(w, report(w, monthOf(w, 0)), map[string]any{"deferredRevenue.closing": "map[JPY:1200 KRW:1100]"})
	})
}

func TestTheAuditorChecksWebPurchases(t *testing.T) {
	for name, damage := range map[string]func(record map[string]any){
		"a refund that took nothing": func(r map[string]any) { r["refunded"] = map[string]any{"parts": int64(1), "of": int64(2)} },
		"paid coins for a test":      func(r map[string]any) { r["test"] = true },
		"a record of another order":  func(r map[string]any) { r["orderId"], r["transactionId"] = "other", "other" },
	} {
		for _, store := range []string{"stripe", "xsolla"} {
			w := New(t, memdb.New())
			w.Configure(webShop)
			if w.SkipBooks = true; store == "stripe" {
				payOnWeb(w, w.Player("ada"))
			} else {
				recordOrder(w, order(w.Player("ada"), "1")).OK()
			}
			w.Must(audit.Check(t.Context(), w.Raw))
			record := w.Only("coinReceipts")
			damage(record)
			dbtest.Put(t, w.Raw, map[doc.Path]map[string]any{doc.PathOf("coinReceipts", record.Text("receiptId")): record})
			if audit.Check(t.Context(), w.Raw) == nil {
				t.Errorf("%s: the auditor accepts %s", store, name)
			}
		}
	}
}
