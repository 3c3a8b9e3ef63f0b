package e2e

import (
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/playsim"
)

// What a payment is worth depends on more than its product id.

const dollar = 1_000_000

func wantHeld(w *World, u User, r Receipt) {
	w.T.Helper()
	u.Verify(r).Want("unknown_product")
	same(w.T, "the alert", w.LastLog().Text("held"), "unknown_product")
	same(w.T, "acknowledged", w.AtPlay(r).Acknowledged, false)
}

func TestASecondBasePlanIsHeldUntilItIsListed(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		tester, a, b := w.Player("tester"), w.Player("a"), w.Player("b")
		subscribe := func(u User, plan string, test bool) Receipt {
			return w.BuyPlay(playsim.BuyOptions{Product: "monthly_pass", Plan: plan, Test: test, AccountToken: u.Token()})
		}
		tester.Verify(subscribe(tester, "trying-it-out", true)).OK() // a test doesn't choose the plan
		a.Verify(subscribe(a, "monthly", false)).OK()
		wantHeld(w, b, subscribe(b, "yearly", false))
		b.WantBalance(0, 0)

		w.Configure("products: {monthly_pass: {plans: {monthly: {}, yearly: {paid: 3600, bonus: 60}}}}")
		nextPass(w)
		a.WantBalance(300, 0)
		b.WantBalance(3600, 60)
		wantHeld(w, a, subscribe(a, "weekly", false))
	})
}

func TestPurchaseOptions(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		a := w.Player("a")
		option := func(product, plan string, rental bool) Receipt {
			return w.BuyPlay(playsim.BuyOptions{Product: product, Plan: plan, Rental: rental, AccountToken: a.Token()})
		}
		w.Configure("products: {coins_500: {plans: {buy: {}, double: {paid: 1000}}}, remove_ads: {plans: {rent: {}}}}")
		a.Verify(option("coins_100", "any", false)).OK()
		a.Verify(option("coins_500", "double", false)).OK()
		wantHeld(w, a, option("coins_500", "triple", false))
		wantHeld(w, a, option("remove_ads", "rent", true))
		a.WantBalance(1100, 50)
		wantAccess(w, a, access{})
	})
}

func TestAPayUpFrontOfferGivesItsPlansCoins(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		w.Configure("products: {monthly_pass: {plans: {P6M: {paid: 1800}}}}")
		a, b := w.Player("a"), w.Player("b")
		r := w.BuyApple(applesim.BuyOptions{Product: "monthly_pass", OfferPeriod: "P6M", AccountToken: a.Token()})
		a.Verify(r).OK()
		w.Advance(6 * month)
		a.Verify(renewNow(w, r)).OK()
		wantEntries(w, a, "purchase 1800 0", "purchase 300 0")
		buy(b, Play, "monthly_pass") // listing Apple's offer holds nothing on Play
	})
}

func TestACommitmentsPaymentsShareTheProductsCoins(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		w.Configure("products: {yearly: {kind: subscription, paid: 3600, bonus: 100, entitlement: pass}}")
		a := w.Player("a")
		r := w.BuyApple(applesim.BuyOptions{Product: "yearly", Commitment: true, AccountToken: a.Token()})
		a.Verify(r).OK()
		a.WantBalance(300, 8)
		for range 11 {
			renew(w, r)
			w.Deliver()
		}
		a.WantBalance(3600, 100)
	})
}

func TestOnlyAProratedChargeGivesAShare(t *testing.T) {
	t.Parallel()
	full, prorated := playsim.ChargeFullPrice, playsim.ChargeProratedPrice
	for name, c := range map[string]struct {
		tax       int
		inclusive bool
		change    playsim.PlanChange
		coins     int64
	}{
		"prepaid":      {change: playsim.PlanChange{Product: "monthly_pass", Mode: full, Prepaid: true, ShowsProration: true}, coins: 300},
		"introductory": {change: playsim.PlanChange{Product: "monthly_pass", Mode: full, PriceMicros: 10 * dollar, IntroMicros: 2 * dollar, ShowsProration: true}, coins: 300},
		"tax added":    {10, false, playsim.PlanChange{Product: "monthly_pass", Mode: prorated, PriceMicros: 10 * dollar, ChargeMicros: 5 * dollar}, 150},
		"tax included": {10, true, playsim.PlanChange{Product: "monthly_pass", Mode: prorated, PriceMicros: 10 * dollar, ChargeMicros: 5 * dollar}, 150},
		"a third":      {change: playsim.PlanChange{Product: "gold_pass", Mode: prorated, PriceMicros: 15 * dollar, ChargeMicros: 5 * dollar}, coins: 300},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(_ *testing.T, w *World) {
				w.Configure("products: {basic: {kind: subscription, entitlement: basic}, gold_pass: {kind: subscription, paid: 900}}")
				a := w.Player("a")
				old := w.BuyPlay(playsim.BuyOptions{Product: "basic", TaxPercent: c.tax, TaxInclusive: c.inclusive, AccountToken: a.Token()})
				a.Verify(old).OK()
				w.Advance(10 * Day)
				a.Verify(w.FromPlay(w.Play.ChangePlan(old.ID, c.change))).OK()
				a.WantBalance(c.coins, 0)
			})
		})
	}
}

func TestARevokedAddOnTakesBackOnlyItsOwnCoins(t *testing.T) {
	t.Parallel()
	for name, hear := range map[string]func(*World){
		"notified":   func(w *World) { w.Deliver() },
		"reconciled": func(w *World) { nextPass(w); w.ReconcileNow().OK() },
		"notified in an outage": func(w *World) {
			storeDown(w, Play)
			for _, n := range w.TakeNotifications() {
				w.Notify(n)
			}
			w.Player("a").WantBalance(1300, 0) // the refund waits until its order can be read
			w.StoresUp()
			nextPass(w)
		},
		"notified after three days of outage": func(w *World) {
			storeDown(w, Play)
			w.Advance(3 * Day)
			w.Deliver()
			w.StoresUp()
			nextPass(w)
		},
	} {
		for _, unlisted := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				each(t, func(_ *testing.T, w *World) {
					w.Configure(goldPass)
					a := w.Player("a")
					r := w.BuyPlay(playsim.BuyOptions{Product: "monthly_pass", PriceMicros: 2 * dollar, TaxPercent: 10, AccountToken: a.Token(),
						AddOns: []playsim.Item{{Product: "gold_pass", PriceMicros: 8 * dollar}}})
					a.Verify(r).OK()
					until := w.Now().Add(month)
					w.Advance(Day)
					w.Must(w.Play.RevokeItem(r.ID, "monthly_pass", playsim.RevokeOptions{Unlisted: unlisted}))
					hear(w)
					a.WantBalance(1000, 0)
					wantAccess(w, a, access{"gold": until})
				})
			})
		}
	}
}

func TestAnItemThatRenewsKeepsItsShareOfTheOrderThatAnotherWasRevokedFrom(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		w.Configure(goldPass)
		a := w.Player("a")
		r := w.BuyPlay(playsim.BuyOptions{Product: "monthly_pass", AccountToken: a.Token(), AddOns: []playsim.Item{{Product: "gold_pass"}}})
		a.Verify(r).OK()
		w.Advance(Day)
		w.Must(w.Play.RevokeItem(r.ID, "monthly_pass", playsim.RevokeOptions{}))
		w.FromPlay(w.Play.Renew(r.ID))
		w.Deliver()
		a.WantBalance(2000, 0)
	})
}

func TestARevokedItemsOldOrderDoesNotEndTheSearchForMissedRenewals(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		w.Configure(goldPass)
		a := w.Player("a")
		r := w.BuyPlay(playsim.BuyOptions{Product: "monthly_pass", AccountToken: a.Token(), AddOns: []playsim.Item{{Product: "gold_pass"}}})
		w.Must(w.Play.Finish(r.ID))
		renew(w, r)
		w.Advance(Day)
		w.Must(w.Play.RevokeItem(r.ID, "gold_pass", playsim.RevokeOptions{Unlisted: true}))
		w.Configure("creditFrom: " + w.Now().Format(time.RFC3339))
		renew(w, r)
		renew(w, r)
		a.Verify(r).OK()
		a.WantBalance(600, 0)
	})
}

func TestAnItemRevokedBeforeTheRestKeepsItsFullRefund(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		w.Configure(goldPass)
		a := w.Player("a")
		r := w.BuyPlay(playsim.BuyOptions{Product: "monthly_pass", PriceMicros: 3 * dollar, AccountToken: a.Token(), AddOns: []playsim.Item{{Product: "gold_pass"}}})
		a.Verify(r).OK()
		w.Advance(Day)
		w.Must(w.Play.RevokeItem(r.ID, "gold_pass", playsim.RevokeOptions{}))
		w.Advance(9 * Day)
		w.Must(w.Play.RevokeProrated(r.ID, playsim.RevokeOptions{}))
		w.Deliver()
		a.WantBalance(100, 0)
	})
}

func TestAProratedRevocationTakesBackTheTimeLeft(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		a := w.Player("a")
		r := buy(a, Play, "monthly_pass")
		w.Advance(10 * Day)
		w.Must(w.Play.RevokeProrated(r.ID, playsim.RevokeOptions{}))
		w.Deliver()
		nextPass(w)
		wantEntries(w, a, "purchase 300 0", "refund -200 0")
		wantAccess(w, a, access{})
	})
}

func TestARefundWithoutARevocationTakesNothingBack(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		a, b := w.Player("a"), w.Player("b")
		whole, part := buy(a, Play, "monthly_pass"), buy(b, Play, "monthly_pass")
		until := w.Now().Add(month)
		w.Advance(Day)
		w.Must(w.Play.Refund(whole.ID, playsim.RefundOptions{Developer: true}))
		w.Must(w.Play.RefundPart(part.ID, dollar/2))
		w.ReconcileNow().OK()
		credit(w, a, whole.Fields()).WantCredit(300, true)
		wantAccess(w, a, access{"pass": until})

		w.Advance(month - Day)
		lapse(w, whole)
		lapse(w, part)
		w.Deliver()
		wantEntries(w, a, "purchase 300 0")
		wantEntries(w, b, "purchase 300 0")
	})
}

func TestARefundAsThePeriodEndsIsNoRevocation(t *testing.T) {
	inMemory(t, func(_ *testing.T, w *World) {
		a := w.Player("a")
		r := buy(a, Play, "monthly_pass")
		w.Advance(month - 20*time.Second)
		w.Must(w.Play.Refund(r.ID, playsim.RefundOptions{Developer: true}))
		w.Advance(20 * time.Second)
		lapse(w, r)
		w.Deliver()
		wantEntries(w, a, "purchase 300 0")
	})
}

func TestMissedRenewalsAreFollowedUntilNoneIsLeft(t *testing.T) {
	t.Parallel()
	for name, ended := range map[string]bool{"ended": true, "going on": false} {
		t.Run(name, func(t *testing.T) {
			eachStore(t, func(_ *testing.T, w *World, store string) {
				a := w.Player("a")
				r := buy(a, store, "monthly_pass")
				for range 30 {
					r = renew(w, r)
					for _, n := range w.Apple.TakeNotifications() {
						w.Must(w.Apple.Delivered(n.ID)) // and lost here
					}
				}
				if ended {
					w.Advance(month)
					lapse(w, r)
				}
				for range 3 {
					nextPass(w)
				}
				a.WantBalance(9300, 0)
			})
		})
	}
}

func TestTheTestCapCountsUnits(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a := w.Player("a")
		buyTest := func(quantity int) Answer {
			w.Advance(time.Minute)
			if store == Apple {
				return a.Verify(w.BuyApple(applesim.BuyOptions{Product: "coins_500", Quantity: quantity, Test: true, AccountToken: a.Token()}))
			}
			return a.Verify(w.BuyPlay(playsim.BuyOptions{Product: "coins_500", Quantity: 9 * quantity, Test: true, AccountToken: a.Token()}))
		}
		buyTest(10).WantCredit(1650, false) // App Review is never refused its first purchase
		buyTest(10).Want("test_limit_reached")
		buyTest(1).Want("test_limit_reached")
		a.WantBalance(0, 1650)

		a.Wallet().OK() // the first call also registers the account token
		w.Meter.Reset()
		a.Wallet().OK()
		overTheCap := w.Meter.Reset()
		w.Player("b").Wallet().OK()
		w.Meter.Reset()
		w.Player("b").Wallet().OK()
		same(t, "documents that getWallet reads", overTheCap.Reads, w.Meter.Reset().Reads)

		w.Configure("testPurchases: {perProduct: 4}")
		a.Wallet().OK()
		a.WantBalance(0, 2200)
	})
}
