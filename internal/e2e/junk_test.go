package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

func junk(n int, productID string) Receipt {
	return Receipt{Store: Play, Receipt: fmt.Sprint("made-up-token-", n), ProductID: productID}
}

// flood has guests use up the instance's budget for junk.
func flood(w *World) {
	const guests, tokens = 8, 20
	for i := range guests * tokens {
		w.Guest(fmt.Sprint("guest", i%guests)).Verify(junk(i, "coins_100"))
	}
	w.Guest("last").Verify(junk(-1, "coins_100")).Want("rate_limited")
}

// slowStores makes every call take 200 ms of a synctest bubble's time, so that calls overlap.
func slowStores(w *World) {
	w.Intercept(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		time.Sleep(200 * time.Millisecond)
		return next.RoundTrip(r)
	})
}

func TestAMinuteOfJunkCostsAtMost150Calls(t *testing.T) {
	for _, productID := range []string{"coins_100", "not_in_the_catalog"} {
		t.Run(productID, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := New(t, memdb.New())
				slowStores(w)
				const guests, rounds = 200, 3
				for round := range rounds {
					for _, a := range Together(guests, func(i int) Answer {
						return w.Guest(fmt.Sprint("guest", i)).Verify(junk(round*guests+i, productID))
					}) {
						same(t, "terminal", a.Terminal, false)
					}
					w.Advance(29 * time.Second)
				}
				same(t, "calls", w.StoreCalls(), 150)
				w.WantCount("coinInbox", guests*rounds)
				w.Guest("late").Verify(junk(-1, productID)).Want("receipt_not_found")
			})
		})
	}
}

func TestABurstOfRealPurchasesIsNeverHeldBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := New(t, memdb.New())
		slowStores(w)
		const buyers, perBuyer = 5, 40 // over the budgets of a uid and of the instance
		buyer := func(i int) User { return w.Guest(fmt.Sprint("buyer", i%buyers)) }
		Together(buyers*perBuyer, func(i int) Answer { return buyer(i).Verify(buyer(i).Buy(Play, "coins_100")) })
		for i := range buyers {
			buyer(i).WantBalance(perBuyer*100, 0)
		}
	})
}

func TestFailedLookupsAreLimitedPerPlayer(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, b := w.Player("alice"), w.Player("bob")
		w.Configure("limits: {storeLookupsPerMinute: 2}")
		for range 3 {
			a.Verify(a.Buy(Play, "coins_100")).OK()
		}
		a.Verify(junk(1, "coins_100")).Want("receipt_not_found")
		w.Advance(20 * time.Second)
		a.Verify(junk(2, "coins_100")).Want("receipt_not_found")
		notified := a.Buy(Play, "coins_100")
		w.Deliver()
		held := a.Buy(Play, "coins_100")
		lookups := w.Lookups()
		same(t, "retryAfterMs", a.Verify(held).Want("rate_limited").Details.Int("retryAfterMs"), 40_000)
		same(t, "lookups", w.Lookups(), lookups)

		a.Verify(notified).OK()
		a.Verify(a.Buy(Apple, "coins_100")).OK()
		b.Verify(b.Buy(Play, "coins_100")).OK()
		a.WantBalance(500, 0)
		w.Advance(40 * time.Second)
		a.Verify(held).OK()
		a.WantBalance(600, 0)
	})
}

func TestOnePendingTokenCannotBeRepeatedWithoutLimit(t *testing.T) {
	w := New(t, memdb.New())
	r := w.BuyPlay(playsim.BuyOptions{Pending: true})
	for i := range 100 {
		w.Guest(fmt.Sprint("guest", i)).Verify(r.As(fmt.Sprint("product", i)))
	}
	same(t, "lookups: the first, and 30 of a known purchase", w.Lookups(), 31)
}

func TestJunkDoesNotHoldBackBuyersOrNotifiedTokens(t *testing.T) {
	w := New(t, memdb.New())
	buyer, format1, tester := w.Guest("buyer"), w.Guest("format1"), w.Guest("tester")
	buyer.Verify(buyer.Buy(Play, "remove_ads")).OK()
	tester.Verify(w.BuyPlay(playsim.BuyOptions{AccountToken: tester.Token(), Test: true})).OK()
	format1.Verify(format1.Buy(Play, "coins_100")).OK()
	stored, err := w.Raw.Get(t.Context(), []doc.Path{wallet.Path(format1.UID)})
	w.Must(err)
	var wallet wallet.Wallet
	w.Must(stored[0].Decode(&wallet))
	wallet.Purchased = false
	w.Must(w.Raw.Commit(t.Context(), []doc.Write{{Path: stored[0].Path, Value: &wallet, UpdateTime: stored[0].UpdateTime}}))

	recorded, subscriber, inInbox, apple := w.Guest("recorded"), w.Guest("subscriber"), w.Guest("inInbox"), w.Guest("apple")
	receipts := map[User]Receipt{recorded: recorded.Buy(Play, "coins_100"), subscriber: subscriber.Buy(Play, "monthly_pass")}
	w.Deliver()
	receipts[inInbox] = inInbox.Buy(Play, "coins_100")
	storesDown(w)
	w.Deliver()
	w.StoresUp()
	receipts[buyer], receipts[format1], receipts[apple] = buyer.Buy(Play, "coins_100"), format1.Buy(Play, "coins_100"), apple.Buy(Apple, "coins_100")

	flood(w)
	for u, paid := range map[User]int64{buyer: 100, format1: 200, recorded: 100, subscriber: 300, inInbox: 100, apple: 100} {
		u.Verify(receipts[u])
		u.WantBalance(paid, 0)
	}
	tester.Verify(tester.Buy(Play, "coins_100")).Want("rate_limited")
}

func TestAHeldBackBuyerIsCreditedWithoutAskingAgain(t *testing.T) {
	for name, rescue := range map[string]func(*World){
		"by the notification": func(w *World) {
			lookups := w.Lookups()
			w.Deliver()
			same(w.T, "lookups", w.Lookups()-lookups, 1)
		},
		"by the next pass": func(w *World) { w.Reconcile().OK() },
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t, memdb.New())
			flood(w)
			a := w.Guest("alice")
			r := a.Buy(Play, "coins_100")
			same(t, "finish", a.Verify(r).Want("rate_limited").Finish, false)
			a.WantBalance(0, 0)
			rescue(w)
			a.WantBalance(100, 0)
			same(t, "consumed", w.AtPlay(r).Consumed, true)
		})
	}
}
