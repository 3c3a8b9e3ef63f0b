package cases

import (
	"fmt"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/applesim"
	. "github.com/coinledger/coinledger/internal/backendtest"
)

// An Apple plan gives its coins once for any stretch of time.

func switchPlan(w *World, r Receipt, product string) Receipt {
	w.T.Helper()
	return w.FromApple(w.Apple.ChangePlan(r.ID, applesim.PlanChange{Product: product}))
}

func TestReturningToAnApplePlanEarnsOnlyTheNewTime(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		w.Configure(goldPass)
		a := w.Player("a")
		r := buy(a, Apple, "monthly_pass")
		for i, coins := range []int64{1000, 60, 200, 60} { // a return adds 6 of 30 days
			w.Advance(3 * Day)
			r = switchPlan(w, r, []string{"gold_pass", "monthly_pass"}[i%2])
			a.Verify(r).WantCredit(coins, false)
		}
		a.Verify(renew(w, r)).WantCredit(300, false)
		a.WantBalance(1920, 0)
	})
}

func TestApplePlanSwitchesEarnTheSameInAnyOrder(t *testing.T) {
	t.Parallel()
	for _, order := range [][]int{{0, 1, 2, 3}, {3, 2, 1, 0}, {1, 3, 0, 2}, {3, 1, 2, 0}} {
		t.Run(fmt.Sprint(order), func(t *testing.T) {
			inMemory(t, func(_ *testing.T, w *World) {
				w.Configure(goldPass)
				a := w.Player("a")
				r := buy(a, Apple, "monthly_pass")
				var receipts []Receipt
				for i := range order {
					w.Advance(3 * Day)
					r = switchPlan(w, r, []string{"gold_pass", "monthly_pass"}[i%2])
					receipts = append(receipts, r)
				}
				for _, i := range order { // and no notification comes
					a.Verify(receipts[i]).OK()
				}
				a.WantBalance(300+1000+60+200+60, 0)
			})
		})
	}
}

func TestAnAppleTrialCoversNoTime(t *testing.T) {
	inMemory(t, func(_ *testing.T, w *World) {
		w.Configure(goldPass)
		a := w.Player("a")
		r := w.BuyApple(applesim.BuyOptions{Product: "gold_pass", AccountToken: a.Token(), FreeTrial: true})
		a.Verify(r).WantCredit(70, false)
		for _, plan := range []string{"monthly_pass", "gold_pass"} {
			w.Advance(Day)
			r = switchPlan(w, r, plan)
			a.Verify(r).OK()
		}
		a.WantBalance(1300, 70)
	})
}

// appleSubscription signs periods of one subscription of u's.
func appleSubscription(w *World, u User) func(id, product, reason string, from time.Time, length time.Duration, more Fields) Receipt {
	transaction := appleTransactions(w)
	return func(id, product, reason string, from time.Time, length time.Duration, more Fields) Receipt {
		return transaction(id, product, Fields{
			"type": "Auto-Renewable Subscription", "webOrderLineItemId": "7" + id, "transactionReason": reason, "appAccountToken": u.Token(),
			"purchaseDate": from.UnixMilli(), "expiresDate": from.Add(length).UnixMilli(),
		}, more)
	}
}

func TestAnAppleDowngradeAtRenewalEarnsOnlyTheNewTime(t *testing.T) {
	inMemory(t, func(_ *testing.T, w *World) {
		w.Configure(goldPass)
		w.Configure("products: {yearly: {kind: subscription, paid: 3640, entitlement: pass}}")
		a := w.Player("a")
		period := appleSubscription(w, a)
		a.Verify(period("900", "yearly", "PURCHASE", w.Now(), 365*Day, nil)).WantCredit(3640, false)
		w.Advance(61 * Day)
		a.Verify(period("901", "gold_pass", "PURCHASE", w.Now(), month, nil)).WantCredit(1000, false)
		w.Advance(month)
		a.Verify(period("902", "yearly", "RENEWAL", w.Now(), 365*Day, nil)).WantCredit(910, false) // 91 days more
		a.WantBalance(5550, 0)
	})
}

func TestAnAppleRenewalThatIsChargedEarlyEarnsInFull(t *testing.T) {
	inMemory(t, func(_ *testing.T, w *World) {
		a := w.Player("a")
		period := appleSubscription(w, a)
		a.Verify(period("900", "monthly_pass", "PURCHASE", w.Now(), month, nil)).OK()
		w.Advance(month - Day)
		a.Verify(period("901", "monthly_pass", "RENEWAL", w.Now(), month+Day, nil)).OK()
		a.WantBalance(600, 0)
	})
}

func TestResubscribingAfterAnUnheardRefundEarnsInFull(t *testing.T) {
	inMemory(t, func(_ *testing.T, w *World) {
		a, began := w.Player("a"), w.Now()
		period := appleSubscription(w, a)
		a.Verify(period("900", "monthly_pass", "PURCHASE", began, month, nil)).OK()
		w.Advance(Day)
		period("900", "monthly_pass", "PURCHASE", began, month, Fields{"revocationDate": w.Now().UnixMilli()})
		a.Verify(period("901", "monthly_pass", "PURCHASE", w.Now(), month, nil)).WantCredit(300, false)
		a.WantBalance(300, 0)
	})
}
