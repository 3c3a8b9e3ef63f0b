package e2e

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/meter"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

func TestWithNoNotificationsReconciliationFollowsTheStore(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a, start := w.Player("a"), w.Now()
		coins, pass := buy(a, store, "coins_100"), buy(a, store, "monthly_pass")
		refund(w, coins, 0)
		nextPass(w)
		a.WantBalance(300, 0)

		renew(w, pass)
		nextPass(w)
		a.WantBalance(600, 0)

		w.Advance(month)
		grace(w, pass, 7*Day)
		nextPass(w)
		wantAccess(w, a, access{"pass": start.Add(2*month + 7*Day)})

		w.Advance(7 * Day)
		lapse(w, pass)
		nextPass(w)
		a.WantBalance(600, 0)
		wantAccess(w, a, access{})

		lookups := w.Lookups()
		w.Advance(2 * Day)
		nextPass(w)
		same(t, "lookups of an ended subscription", w.Lookups()-lookups, 0)
	})
}

func TestAnOwedConsumeIsRetriedAndItsAgeReported(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		w.Play.Down(playsim.Fault{Endpoints: playsim.Consume, Status: http.StatusConflict})
		older := buy(a, Play, "coins_100")
		w.Advance(45 * time.Minute)
		newer := buy(a, Play, "coins_100")
		same(t, "reported age", nextPass(w).Int("oldestOwedSeconds"), 3600)
		same(t, "logged age", w.LastLog().Int("oldestOwedSeconds"), 3600)

		w.StoresUp()
		w.Advance(time.Hour)
		same(t, "reported age", nextPass(w).Int("oldestOwedSeconds"), 0)
		for _, r := range []Receipt{older, newer} {
			same(t, "consumed", w.AtPlay(r).Consumed, true)
			same(t, "documents with the token", len(mentions(w, r.Receipt)), 0)
		}
		wantEntries(w, a, "purchase 100 0", "purchase 100 0")
	})
}

func TestAConsumeThatTheDeviceMadeIsNoLongerOwed(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		w.Play.FailNext(1, playsim.Fault{Endpoints: playsim.Consume, Status: http.StatusConflict})
		r := buy(w.Player("a"), Play, "coins_100")
		w.Must(w.Play.Finish(r.ID))
		same(t, "reported age", nextPass(w).Int("oldestOwedSeconds"), 0)
		w.Player("a").WantBalance(100, 0)
	})
}

func TestTheInboxIsDrainedAsItsCaller(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a, b := w.Player("a"), w.Player("b")
		own, others := a.Buy(store, "coins_100"), a.Buy(store, "coins_500")
		storeDown(w, store)
		a.Verify(own).Want("store_unavailable")
		b.Verify(others).Want("store_unavailable")
		nextPass(w)
		w.WantCount("coinInbox", 2)

		w.StoresUp()
		nextPass(w)
		w.WantCount("coinInbox", 0)
		a.WantBalance(100, 0)
		b.WantBalance(0, 0)
		a.Wallet().OK()
		a.WantBalance(600, 50)
	})
}

func TestPendingPurchasesAreRecheckedWithBackOff(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		order := playsim.BuyOptions{AccountToken: a.Token(), Pending: true}
		paid, abandoned := w.BuyPlay(order), w.BuyPlay(order)
		a.Verify(paid).Want("pending")
		a.Verify(abandoned).Want("pending")
		w.Advance(Day)
		nextPass(w)
		lookups := w.Lookups()
		nextPass(w)
		same(t, "lookups while backing off", w.Lookups()-lookups, 0)

		w.FromPlay(w.Play.Settle(paid.ID))
		w.Must(w.Play.Cancel(abandoned.ID))
		w.ReconcileNow().OK()
		wantEntries(w, a, "purchase 100 0")
		same(t, "consumed", w.AtPlay(paid).Consumed, true)
		same(t, "statuses", column(w, "coinReceipts", "status"), []string{"cancelled", "credited"})
	})
}

func TestAMendedCatalogReleasesWhatTheStoreStillConfirms(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a := w.Player("a")
		kept, refunded := a.Buy(store, "coins_900"), a.Buy(store, "coins_900")
		a.Verify(kept).Want("unknown_product")
		a.Verify(refunded).Want("unknown_product")
		w.Deliver()
		lookups := w.Lookups()
		w.Configure("items: {hint: {price: 11}}")
		nextPass(w)
		same(t, "lookups that could credit nothing", w.Lookups()-lookups, 0)

		refund(w, refunded, 0)
		w.Configure("products: {coins_900: {paid: 900}}")
		nextPass(w)
		a.WantBalance(900, 0)
		same(t, "statuses", column(w, "coinReceipts", "status"), []string{"credited", "refunded"})
	})
}

func TestBackgroundWorkCreditsOnlyARecordedOwner(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a := w.Player("a")
		a.Buy(store, "coins_100")
		w.Deliver()
		lookups := w.Lookups()
		w.ReconcileNow().OK()
		w.WantCount("coinWallets", 0)
		same(t, "lookups", w.Lookups()-lookups, 0)
		a.Wallet().OK()
		a.WantBalance(100, 0)
	})
}

// breakWallet makes u's wallet undecodable, until mend.
func breakWallet(w *World, u User) {
	w.WrapDB(func(d db.DB) db.DB {
		return Hooks{DB: d, OnGet: func(ctx context.Context, paths []doc.Path) ([]doc.Snapshot, error) {
			snapshots, err := d.Get(ctx, paths)
			for i, s := range snapshots {
				if string(s.Path) == "coinWallets/"+u.UID {
					snapshots[i].Decode = func(any) error { return errors.New("a field has the wrong type") }
				}
			}
			return snapshots, err
		}}
	})
}

func TestOneBadRecordDoesNotStopTheRest(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, b := w.Player("a"), w.Player("b")
		bad, good := buy(a, Play, "monthly_pass"), buy(b, Play, "monthly_pass")
		renewNow(w, renew(w, bad))
		renewNow(w, good)
		breakWallet(w, a)
		same(t, "postponed", nextPass(w).Int("postponed"), 1)
		b.WantBalance(600, 0)
		mend(w)
		nextPass(w)
		a.WantBalance(900, 0)
	})
}

func TestOneStoresOutageDoesNotStopTheOther(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, down string) {
		var bought []Receipt
		for _, store := range []string{Play, Apple} {
			bought = append(bought, buy(w.Player(store), store, "monthly_pass"), buy(w.Player(store), store, "coins_100"))
		}
		w.Advance(month)
		for pair := range slices.Chunk(bought, 2) {
			renewNow(w, pair[0])
			refund(w, pair[1], 0)
		}
		storeDown(w, down)
		if report := nextPass(w); report.Int("storeFailures") == 0 {
			t.Errorf("the report hides the outage: %v", report)
		}
		w.Player(down).WantBalance(400, 0)
		w.Player(map[string]string{Play: Apple, Apple: Play}[down]).WantBalance(600, 0)
		w.StoresUp()
		w.Advance(Day)
		nextPass(w)
		w.Player(down).WantBalance(600, 0)
	})
}

func TestRetryAfterHoldsAcrossPassesAndInstances(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a := w.Player("a")
		unreportedRefunds(w, a, store, 1)
		calls := func() int { return w.Play.Calls(playsim.All) }
		if store == Apple {
			calls = func() int { return w.Apple.Calls(applesim.All) }
			w.Apple.Down(applesim.Fault{Status: http.StatusTooManyRequests, ErrorCode: 4290000, RetryAfter: 40 * time.Minute})
		} else {
			w.Play.Down(playsim.Fault{Status: http.StatusTooManyRequests, RetryAfter: 40 * time.Minute})
		}
		nextPass(w)
		w.StoresUp()
		w.Restart()
		before := calls()
		nextPass(w)
		nextPass(w)
		same(t, "calls within the wait", calls()-before, 0)
		nextPass(w)
		a.WantBalance(0, 0)
	})
}

func TestTwoPassesAtOnce(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		w.Play.SetPageSize(2)
		w.Apple.SetPageSize(2)
		a := w.Player("a")
		renew(w, buy(a, store, "monthly_pass"))
		unreportedRefunds(w, a, store, 3)
		r := a.Buy(store, "coins_500")
		storeDown(w, store)
		a.Verify(r).Want("store_unavailable")
		w.StoresUp()
		w.Advance(time.Minute)
		w.Scale(2)
		same(t, "answers", Tally(Together(2, func(int) Answer { return w.Reconcile() })), map[string]int{"ok": 2})
		a.WantBalance(1100, 50)
		same(t, "entries", len(a.Entries()), 9)
	})
}

func TestAPassTakesMoreThanAPageOfDueWork(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		liftLimits(w)
		a := w.Player("a")
		w.Play.Down(playsim.Fault{Endpoints: playsim.Consume})
		Together(overAPage, func(int) Answer { return a.Verify(a.Buy(Play, "coins_100")) })
		w.StoresUp()
		same(t, "done", nextPass(w).Int("done.purchases"), overAPage)
		w.Advance(4 * Day)
		same(t, "refunded by Google", len(w.Play.AutoRefund()), 0)
	})
}

func TestAnIdlePassCostsTheSameHoweverMuchIsSettled(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		liftLimits(w)
		a := w.Player("a")
		idleAfter := func(rounds int) (meter.Counts, int) {
			for range rounds {
				for _, store := range []string{Play, Apple} {
					buy(a, store, "monthly_pass")
					refund(w, buy(a, store, "coins_100"), 0)
				}
			}
			w.Advance(Day) // out of the overlap between a feed's windows
			nextPass(w)
			w.Meter.Reset()
			calls := w.StoreCalls()
			nextPass(w)
			cost := w.Meter.Reset()
			cost.Gets, cost.Commits = 0, 0 // steps that happen to meet share them
			return cost, w.StoreCalls() - calls
		}
		few, fewCalls := idleAfter(1)
		many, manyCalls := idleAfter(9)
		same(t, "the database's work", many, few)
		same(t, "store calls", manyCalls, fewCalls)
		t.Logf("an idle pass: %+v, %d store calls", many, manyCalls)
	})
}
