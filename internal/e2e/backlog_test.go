package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/meter"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// buyInOutage leaves each of n new players with a claim and a notification in
// the inbox. Play stays down.
func buyInOutage(w *World, n int) (buyers []User) {
	storeDown(w, Play)
	for i := range n {
		u := w.Player(fmt.Sprint("buyer", i))
		u.Verify(u.Buy(Play, "coins_100"))
		buyers = append(buyers, u)
	}
	w.Deliver()
	return buyers
}

func credited(users []User) (n int) {
	for _, u := range users {
		if paid, _ := u.Balance(); paid == 100 {
			n++
		}
	}
	return n
}

func madeUp(name ...any) Receipt {
	return Receipt{Store: Play, Receipt: "made-up-" + strings.ReplaceAll(fmt.Sprint(name...), " ", "-"), ProductID: "coins_100"}
}

// inVirtualTime runs a test in which sleeping takes no real time.
func inVirtualTime(t *testing.T, test func(t *testing.T, w *World)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(t, New(t, memdb.New())) })
}

// paceAsDeployed has passes wait for their quota, and stores take latency over
// each call. The result lists when one-time purchases were asked about.
func paceAsDeployed(w *World, latency time.Duration) *[]time.Time {
	var mu sync.Mutex
	var calls []time.Time
	w.Intercept(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.Contains(r.URL.Path, "/purchases/products") {
			mu.Lock()
			calls = append(calls, time.Now())
			mu.Unlock()
		}
		select {
		case <-time.After(latency):
			return next.RoundTrip(r)
		case <-r.Context().Done():
			return nil, r.Context().Err()
		}
	})
	began := time.Now()
	w.Change(func(o *backend.Options) {
		o.Now = func() time.Time { return w.Now().Add(time.Since(began)) }
		o.Sleep = func(_ context.Context, d time.Duration) { time.Sleep(d) }
	})
	return &calls
}

func TestABacklogIsCreditedAtHalfOfPlaysQuota(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *World) {
		const n, perCall = 250, time.Minute / 1500
		// Earlier buyers' claims lie next to their notifications, which must not idle a worker.
		var buyers []User
		for i := range n {
			u := w.Player(fmt.Sprint("buyer", i))
			w.StoresUp()
			buy(u, Play, "remove_ads")
			w.TakeNotifications()
			storeDown(w, Play)
			u.Verify(u.Buy(Play, "coins_100"))
			w.Deliver()
			w.Advance(time.Millisecond)
			buyers = append(buyers, u)
		}
		w.StoresUp()
		w.WrapDB(func(d db.DB) db.DB { return meter.New(d, 30*time.Millisecond) })
		calls, began := paceAsDeployed(w, 200*time.Millisecond), time.Now()
		same(t, "postponed", nextPass(w).Int("postponed"), 0)

		same(t, "credited", credited(buyers), n)
		w.WantCount("coinInbox", 0)
		same(t, "a lookup and a consume each", len(*calls), 2*n)
		for i, at := range (*calls)[1:] {
			if gap := at.Sub((*calls)[i]); gap < perCall {
				t.Fatalf("calls %d and %d were %v apart", i, i+1, gap)
			}
		}
		// At this rate, 5,000 fit in a pass.
		if took, most := (*calls)[2*n-1].Sub(began), 2*n*perCall*11/10; took > most {
			t.Errorf("the calls took %v, want at most %v", took, most)
		}
	})
}

func TestAPassThatRunsOutOfTimePostponesAndStarvesNoStep(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *World) {
		w.Play.Down(playsim.Fault{Endpoints: playsim.Consume})
		var owed []Receipt
		for range 150 {
			owed = append(owed, buy(w.Player("a"), Play, "coins_100"))
		}
		w.TakeNotifications()
		w.StoresUp()
		buyers := buyInOutage(w, 150)
		w.StoresUp()
		w.Advance(time.Hour)
		paceAsDeployed(w, 200*time.Millisecond)
		logged := len(w.Logs())

		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		report := w.Send(httptest.NewRequestWithContext(ctx, http.MethodPost, "/reconcileStores", nil)).OK().Result
		synctest.Wait()
		same(t, "store failures", report.Int("storeFailures"), 0)
		same(t, "postponed for time", report.Int("postponedFor.out_of_time"), report.Int("postponed"))
		same(t, "stopped", []string{report.Text("stopped.inbox"), report.Text("stopped.purchases")}, []string{"out_of_time", "out_of_time"})
		for _, line := range w.Logs()[logged:] {
			same(t, "a line raises the alert", line.Text("outcome") == "store_unavailable", false)
		}
		consumed := len(slices.DeleteFunc(owed, func(r Receipt) bool { return !w.AtPlay(r).Consumed }))
		if n := credited(buyers); n < 25 || consumed < 25 || report.Int("postponed") == 0 {
			t.Errorf("of 125 calls, %d credited and %d consumed what was owed: %v", n, consumed, report)
		}

		nextPass(w)
		same(t, "credited in the end", credited(buyers), len(buyers))
	})
}

func TestAPassStopsStartingWorkBeforeItsTimeIsUp(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *World) {
		buyers := buyInOutage(w, 450)
		w.StoresUp()
		paceAsDeployed(w, 9*time.Second)
		began := time.Now()
		report := nextPass(w)
		same(t, "stopped", report.Text("stopped.inbox"), "out_of_time")
		same(t, "store failures", report.Int("storeFailures"), 0)
		same(t, "consumes", w.Play.Calls(playsim.Consume), credited(buyers))
		if took := time.Since(began); took < 450*time.Second || took >= 480*time.Second {
			t.Errorf("a lone backlog had %v of the 8 minutes", took)
		}
	})
}

func TestAnOutageCostsLittleAndDoesNotStopTheOtherStore(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		buyers := buyInOutage(w, 300)
		w.Advance(Day)
		storeDown(w, Apple)
		a := w.Player("a")
		a.Verify(a.Buy(Apple, "coins_100")).Want("store_unavailable")
		w.Apple.Recover()
		for range 3 {
			w.Meter.Reset()
			report := nextPass(w)
			if cost := w.Meter.Reset(); cost.Reads >= 500 || cost.Writes >= 500 {
				t.Errorf("a pass cost %+v", cost)
			}
			same(t, "stopped", report.Text("stopped.inbox"), "store_unavailable")
			a.WantBalance(100, 0)
		}
		w.WantCount("coinInbox", 600)
		w.StoresUp()
		nextPass(w)
		same(t, "credited by the first pass after it", credited(buyers), len(buyers))
	})
}

func TestTokensThatFailDoNotStopAnotherCallersPurchase(t *testing.T) {
	for _, guests := range []int{1, 10} {
		t.Run(fmt.Sprint(guests, " guests"), func(t *testing.T) {
			inMemory(t, func(_ *testing.T, w *World) {
				w.Intercept(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
					if strings.Contains(r.URL.Path, "made-up") {
						return &http.Response{StatusCode: http.StatusInternalServerError, Body: http.NoBody}, nil
					}
					return next.RoundTrip(r)
				})
				w.Change(func(o *backend.Options) { o.Serial = true }) // so that no call is already on its way
				for pass := range 8 {
					for i := range 10 {
						w.Guest(fmt.Sprint("guest", i%guests)).Verify(madeUp(pass, i)).Want("store_unavailable")
					}
					w.Advance(time.Second)
					a := w.Player(fmt.Sprint("buyer", pass))
					w.Play.FailNext(1, playsim.Fault{})
					a.Verify(a.Buy(Play, "coins_100")).Want("store_unavailable")
					nextPass(w)
					a.WantBalance(100, 0)
				}
			})
		})
	}
}

func TestJunkInTheInboxIsBoundedAndComesLast(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		buyer, notified, newcomer := w.Player("buyer"), w.Player("notified"), w.Player("newcomer")
		buy(buyer, Play, "coins_100")
		w.TakeNotifications()
		storeDown(w, Play)
		for i := range 35 * 20 {
			w.Guest(fmt.Sprint("guest", i/20)).Verify(madeUp(i))
		}
		w.Advance(time.Second)
		first := []Receipt{notified.Buy(Play, "coins_100")}
		notified.Verify(first[0])
		w.Deliver()
		first = append(first, buyer.Buy(Play, "coins_100"))
		buyer.Verify(first[1])
		newcomer.Verify(newcomer.Buy(Play, "coins_100"))
		w.StoresUp()

		var asked []string
		w.Intercept(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			if _, token, isLookup := strings.Cut(r.URL.Path, "productsv2/tokens/"); isLookup {
				asked = append(asked, token)
			}
			return next.RoundTrip(r)
		})
		w.Change(func(o *backend.Options) { o.Serial = true })
		same(t, "stopped", nextPass(w).Text("stopped.inbox"), "junk_limit")
		buyer.WantBalance(200, 0)
		notified.WantBalance(100, 0)
		newcomer.WantBalance(100, 0)
		same(t, "asked first", slices.Contains(asked[:2], first[0].Receipt) && slices.Contains(asked[:2], first[1].Receipt), true)
		same(t, "lookups: 3 real ones, and 500 more of junk than of the queue's real one", len(asked), 3+501)
		w.WantCount("coinInbox", 700)
	})
}

func TestOneLookupServesEveryRowOfAPurchase(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, b := w.Player("a"), w.Player("b")
		pass := buy(a, Play, "monthly_pass")
		w.Deliver()
		renew(w, pass)
		storeDown(w, Play)
		coins := a.Buy(Play, "coins_100")
		for _, r := range []Receipt{pass, coins, coins.As("coins_500"), madeUp()} {
			a.Verify(r)
			b.Verify(r)
		}
		w.Deliver()
		w.StoresUp()
		products, subscriptions := w.Play.Calls(playsim.ProductV2), w.Play.Calls(playsim.SubscriptionV2)
		nextPass(w)
		a.WantBalance(700, 0)
		b.WantBalance(0, 0)
		same(t, "lookups of the coins and the made-up token", w.Play.Calls(playsim.ProductV2)-products, 2)
		same(t, "lookups of the subscription", w.Play.Calls(playsim.SubscriptionV2)-subscriptions, 1)
		w.WantCount("coinInbox", 2)
	})
}

func TestInboxRowsOfFormat1StillDrain(t *testing.T) {
	type format1Row struct {
		purchase.Ref
		UID       string    `firestore:"uid"`
		ProductID string    `firestore:"productId"`
		At        time.Time `firestore:"at"`
		DueAt     time.Time `firestore:"dueAt"`
		ExpireAt  time.Time `firestore:"expireAt"`
	}
	each(t, func(_ *testing.T, w *World) {
		a := w.Player("a")
		keep := func(slot string) {
			token := redact.Secret(a.Buy(Play, "coins_100").Receipt)
			key := doc.Key("google_play", string(token))
			ref := purchase.Ref{ID: key, LicenseID: key, Store: Play, App: App, Kind: purchase.OneTime, Token: token}
			row := &format1Row{ref, a.UID, "coins_100", w.Now(), w.Now(), w.Now().Add(month)}
			w.Must(w.Raw.Commit(w.T.Context(), []doc.Write{{Path: doc.Path("coinInbox/" + doc.Key("inbox", a.UID, slot)), Value: row}}))
		}
		keep("19")
		storeDown(w, Play)
		nextPass(w)
		keep("18")
		w.StoresUp()
		nextPass(w)
		a.WantBalance(200, 0)
		w.WantCount("coinInbox", 0)
	})
}
