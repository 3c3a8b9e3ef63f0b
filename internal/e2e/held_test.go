package e2e

import (
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/playsim"
)

func TestAPurchaseThatWouldGiveNothingIsHeld(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a := w.Player("a")
		w.Configure("{currencies: {candy: {endsAt: " + w.Now().Add(time.Hour).Format(time.RFC3339) + "}}, products: {candy_bag: {bonus: {candy: 40}}}}")
		w.Advance(time.Hour + time.Second)
		r := a.Buy(store, "candy_bag")
		a.Verify(r).Want("unknown_product")
		nextPass(w)
		same(t, "the status", w.Only("coinReceipts")["status"], any("held"))
		same(t, "entries", len(a.Entries()), 0)
		if store == Play {
			same(t, "acknowledged", w.AtPlay(r).Acknowledged, false)
		}

		w.Configure("products: {candy_bag: {bonus: {coins: 9}}}")
		nextPass(w)
		a.WantBalance(0, 9)
	})
}

func TestAnUnlistedOfferGivesAccessAtOnceAndCoinsOnceListed(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		r := w.BuyApple(applesim.BuyOptions{Product: "monthly_pass", OfferPeriod: "P6M", AccountToken: a.Token()})
		a.Verify(r).Want("unknown_product")
		same(t, "the alert's field", w.LastLog()["held"], any("unknown_product"))
		a.WantBalance(0, 0)
		wantAccess(w, a, access{"pass": w.Now().Add(6 * month)})

		end := w.Now().Add(6 * month)
		w.Configure("products: {monthly_pass: {plans: {P6M: {paid: 1800}}}}")
		nextPass(w)
		a.WantBalance(1800, 0)
		wantAccess(w, a, access{"pass": end})
	})
}

func TestARefundEndsTheAccessOfAHeldOffer(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		a := w.Player("a")
		r := w.BuyApple(applesim.BuyOptions{Product: "monthly_pass", OfferPeriod: "P6M", AccountToken: a.Token()})
		a.Verify(r).Want("unknown_product")
		refund(w, r, 0)
		w.Deliver()
		wantAccess(w, a, access{})
	})
}

func TestAMoveIntoABundleIsNoRefundByThePlayer(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		r := buy(a, Apple, "monthly_pass")
		w.Advance(15 * Day)
		moved := w.FromApple(w.Apple.MoveToBundle(r.ID, applesim.PlanChange{Product: "monthly_pass", RevokeOld: true}))
		w.Deliver()
		a.Verify(moved).OK()
		a.WantBalance(450, 0)
		same(t, "refunds", w.Doc("coinWallets/a").Int("refunds"), 0)

		refund(w, moved, 0)
		w.Deliver()
		same(t, "refunds", w.Doc("coinWallets/a").Int("refunds"), 1)
	})
}

func TestAProratedRevocationThatOvertakesItsCreditLeavesTheRest(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		w.Configure("creditFrom: null")
		a := w.Player("a")
		r := a.Buy(Play, "monthly_pass")
		w.Must(w.Play.Finish(r.ID))
		w.TakeNotifications()
		w.Advance(10 * Day)
		w.Scale(2)
		beforeCommit(w, "coinReceipts/", func() { // Play has already described the period
			w.Must(w.Play.RevokeProrated(r.ID, playsim.RevokeOptions{}))
			for _, n := range w.TakeNotifications() {
				if n.Type == "voidedPurchaseNotification" {
					w.Notify(n).OK()
				}
			}
		})
		a.Verify(r).OK()
		same(t, "the status", w.Only("coinReceipts")["status"], any("credited"))
		a.WantBalance(100, 0)
	})
}
