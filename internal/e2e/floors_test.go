package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/meter"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

// These tests hold each call to the fewest round trips in sequence, and reads, that its
// job allows. Counts don't depend on the database, so they run in memory.

const roundTrip = time.Millisecond

// distantAuth takes a round trip for whatever Firebase's library can't answer by itself.
type distantAuth struct {
	auth.Users
	calls *atomic.Int64
}

func (a distantAuth) Find(ctx context.Context, uid string) (auth.Account, error) {
	a.calls.Add(1)
	time.Sleep(roundTrip)
	return a.Users.Find(ctx, uid)
}

func (a distantAuth) Verify(ctx context.Context, token redact.Secret, checkRevoked bool) (auth.Caller, error) {
	if checkRevoked {
		a.calls.Add(1)
		time.Sleep(roundTrip)
	}
	return a.Users.Verify(ctx, token, checkRevoked)
}

// callCost is what one call took.
type callCost struct {
	Answer
	trips, reads, authCalls int
}

// stopwatch returns a function that measures calls. They run on a clock that moves only while
// everything waits, so the time that one takes is exactly its round trips in sequence.
func stopwatch(w *World) func(what string, mostTrips int, call func() Answer) callCost {
	var authCalls atomic.Int64
	var users auth.Users
	w.WrapUsers(func(u auth.Users) auth.Users { users = u; return u })
	return func(what string, mostTrips int, call func() Answer) (c callCost) {
		w.T.Helper()
		w.WrapDB(func(d db.DB) db.DB { return meter.New(d, roundTrip) })
		w.WrapUsers(func(auth.Users) auth.Users { return distantAuth{users, &authCalls} })
		w.Meter.Reset()
		synctest.Test(w.T, func(*testing.T) {
			start := time.Now()
			c.Answer = call()
			c.trips = int(time.Since(start) / roundTrip)
		})
		c.reads, c.authCalls = w.Meter.Reset().Reads, int(authCalls.Swap(0))
		mend(w)
		w.WrapUsers(func(auth.Users) auth.Users { return users })
		c.OK()
		w.T.Logf("%s: %d round trips, %d reads", what, c.trips, c.reads)
		atMost(w.T, "round trips of "+what, c.trips, mostTrips)
		return c
	}
}

func atMost(t *testing.T, what string, got, most int) {
	t.Helper()
	if got > most {
		t.Errorf("%s: %d, want at most %d", what, got, most)
	}
}

func spendMany(w *World, u User, prefix string, n int) {
	w.T.Helper()
	for from := 0; from < n; from += 500 {
		answers := Together(min(500, n-from), func(i int) Answer { return u.Spend(fmt.Sprint(prefix, from+i), "crumb") })
		same(w.T, "answers", Tally(answers), map[string]int{"ok": len(answers)})
	}
}

const crumbs = "items: {crumb: {price: 1, repeatable: true}}"

func TestTheRoundTripsOfServersAndApps(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		w.Configure("currencies: {gems: {}}")
		a, measure := w.Player("a"), stopwatch(w)
		server := func(function string, data Fields) func() Answer {
			return func() Answer { return w.Nobody().Call(function, data.With("uid", "a")) }
		}
		order := func(key string) Fields {
			return Fields{"idempotencyKey": key, "reason": "test", "amount": object{"coins": 50, "gems": 50}}
		}
		same(t, "calls to Auth without a wallet", measure("a first grant", 4, server("grantCoins", order("first"))).authCalls, 1)
		same(t, "calls to Auth", measure("a grant", 2, server("grantCoins", order("second"))).authCalls, 0)
		same(t, "calls to Auth", measure("a charge", 2, server("chargeCoins", order("k").With("reserveSeconds", 60))).authCalls, 0)
		measure("a settlement in two currencies", 2, server("settleCharge", Fields{"idempotencyKey": "k", "amount": object{"coins": 5, "gems": 5}}))
		measure("a spend", 2, func() Answer { return a.Spend("k", "hint") })
		measure("readWallet", 1, server("readWallet", Fields{}))
		a.Wallet().OK()
		measure("getWallet", 1, func() Answer { return a.Wallet() })
		a.WantBalance(0, 85)
	})
}

func TestTheRoundTripsOfPurchasesAndOperators(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		w.Configure("externalStores: [xsolla]")
		a, b, measure := w.Player("a"), w.Player("b"), stopwatch(w)
		measure("a new player's getWallet", 5, func() Answer { return a.Wallet() })
		play, apple := a.Buy(Play, "coins_100"), a.Buy(Apple, "coins_100")
		w.TakeNotifications()
		measure("a Play receipt", 4, func() Answer { return a.Verify(play) })
		measure("that again", 1, func() Answer { return a.Verify(play) })
		measure("an App Store receipt", 3, func() Answer { return a.Verify(apple) })
		pass := a.Buy(Apple, "monthly_pass")
		measure("a subscription", 4, func() Answer { return a.Verify(pass) })
		for i, percent := range []int{0, 50} {
			measure([]string{"recordOrder", "its refund"}[i], 2+i, func() Answer {
				return w.Nobody().Call("recordOrder", Fields{"store": "xsolla", "orderId": "1", "uid": "a", "productId": "coins_100", "refundedPercent": percent})
			})
		}
		w.TakeNotifications()
		a.Buy(Play, "coins_100")
		notification := w.TakeNotifications()[0]
		measure("a notification", 3, func() Answer { return w.Notify(notification) })
		measure("getWallet that collects it", 9, func() Answer { return a.Wallet() })
		given := measure("an adjustment", 4, func() Answer { return adjust(w, `{"coins": 9}`, a, "k", Fields{"amount": 5}) })
		measure("a gift's reversal", 7, func() Answer {
			return adjust(w, `{"coins": 9}`, a, "k2", Fields{"reverse": given.Result.Text("entryId")})
		})
		for _, query := range []string{"a", play.OrderID, "a@example.com"} {
			measure("a search for "+query, 2, func() Answer { return w.Operator("op").Call("adminLookup", Fields{"view": "search", "query": query}) })
		}
		for view, trips := range map[string]int{"operator": 2, "held": 2, "debts": 4, "refunders": 2, "actions": 2} {
			measure("the view "+view, trips, func() Answer { return w.Operator("op").Call("adminLookup", Fields{"view": view}) })
		}
		measure("a small transfer", 20, func() Answer { return transfer(w, a, b, "k") })
		measure("a small erasure", 26, func() Answer { return erase(w, b) })
		measure("an idle cleanup", 5, func() Answer { return w.Post("cleanupExpired", nil) })
		measure("a publication", 8, func() Answer { return w.Nobody().Call("publishCatalog", Fields{"catalog": shopWith(100, 12)}) })
	})
}

func TestTheRoundTripsOfALargeWallet(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		w.Configure(crumbs)
		w.Configure("items: {daily: {price: 0, gives: 1, repeatable: true, limit: {count: 1, per: day}}}")
		a, b, operator := w.Player("a"), w.Player("b"), w.Operator("op")
		a.Wallet().OK()
		var receipts []Receipt
		for round := range 5 { // 5,000 entries, 1,000 entitlements and 200 purchases
			unlocks := make([]string, 200)
			for i := range unlocks {
				unlocks[i] = fmt.Sprint("episode_", round, "_", i)
			}
			w.Nobody().Call("grantCoins", Fields{"uid": "a", "idempotencyKey": fmt.Sprint(round), "reason": "test", "unlocks": unlocks}).OK()
			w.Advance(time.Hour)
			receipts = append(receipts, buyMany(w, a, 40)...)
			w.Advance(time.Hour)
			spendMany(w, a, fmt.Sprint(round, "-"), 959)
		}
		measure := stopwatch(w)
		lookUp := func(data Fields) func() Answer { return func() Answer { return operator.Call("adminLookup", data) } }

		all := measure("getWallet with everything", 2, func() Answer { return a.Wallet("entitlements", "history", "prices") })
		same(t, "entitlements", len(all.Result.Map("entitlements")), 1000)
		measure("the console's player", 3, lookUp(Fields{"view": "player", "uid": "a"}))
		measure("a lookup of a player", 4, lookUp(Fields{"uid": "a"}))
		// The 4,795 coins that were spent came from the first 48 purchases.
		for i, unused := range map[int]int64{0: 0, 199: 100} {
			found := measure("the console's purchase", 5, lookUp(Fields{"store": Play, "orderId": receipts[i].OrderID}))
			same(t, "unused", found.Result.List("purchases")[0].Get("unused.coins"), any(float64(unused)))
		}
		request := Fields{"view": "timeline", "uid": "a"}
		for range 2 {
			page := measure("a page of the timeline", 6, lookUp(request))
			atMost(t, "its reads", page.reads, 2*len(page.Result.List("rows")))
			request = request.With("pageToken", page.Result.Text("nextPageToken"))
		}

		measure("a transfer", 25, func() Answer { return transfer(w, a, b, "there") })
		w.WantCount(b.Path("entitlements"), 1000)
		w.WantCount(b.Path("purchases"), 200)
		transfer(w, b, a, "back").OK()
		measure("an erasure", 60, func() Answer { return erase(w, a) })
		w.WantCount(a.Path("ledger"), 0)
		w.WantCount(a.Path("entitlements"), 0)
	})
}

func TestALookupDoesNotReadTheSpendsSinceATransfer(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		w.Configure(crumbs)
		a, b := w.Player("a"), w.Player("b")
		buyMany(w, a, 4)
		w.Advance(time.Hour)
		buyMany(w, b, 4)
		b.Spend("before", "theme_noir").OK()
		measure := stopwatch(w)
		lookUp := func() Answer { return w.Operator("op").Call("adminLookup", Fields{"uid": "b", "pageSize": 8}) }
		transfer(w, a, b, "k").OK()
		spendMany(w, b, "first", 10)
		before := measure("a lookup after a transfer", 10, lookUp)
		spendMany(w, b, "later", 300)
		after := measure("a lookup 300 spends later", 10, lookUp)
		same(t, "reads", after.reads, before.reads)
		var unused int64
		for _, r := range after.Result.List("purchases") {
			unused += r.Int("unused.coins")
		}
		same(t, "unused coins", unused, 390)

		c := w.Player("c") // has bought and spent as much, with no transfer
		buyMany(w, c, 8)
		c.Spend("before", "theme_noir").OK()
		spendMany(w, c, "all", 310)
		without := measure("a lookup without a transfer", 4, func() Answer {
			return w.Operator("op").Call("adminLookup", Fields{"uid": "c", "pageSize": 8})
		})
		// The lots that the transfer brought have to be read from the wallet that sent them.
		atMost(t, "reads that the transfer adds", after.reads-without.reads, 5)
	})
}

func TestATimelineShowsEachPurchaseOnceThoughItReadsThemInPages(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		var want []string
		for i := range 12 {
			product := "coins_100"
			if i%3 == 0 { // these give no coins, and so have no entry
				product = fmt.Sprint("skin_", i)
				w.Configure("products: {" + product + ": {kind: permanent, entitlement: " + product + "}}")
			}
			buy(a, Play, product)
			want = append([]string{product}, want...)
			w.Advance(time.Minute)
		}
		for _, size := range []int{1, 2, 50} {
			var got []string
			for request := (Fields{"view": "timeline", "uid": "a", "pageSize": size}); ; {
				page := w.Operator("op").Call("adminLookup", request).OK().Result
				for _, row := range page.List("rows") {
					got = append(got, row.List("purchase.lines")[0].Text("productId"))
				}
				if request["pageToken"] = page.Text("nextPageToken"); request["pageToken"] == "" {
					break
				}
			}
			same(t, fmt.Sprint("pages of ", size), got, want)
		}
	})
}

func TestPricesReadOnlyTodaysLimits(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		liftLimits(w)
		a, measure := w.Player("a"), stopwatch(w)
		offer := func(from, to int, terms string) (lines []Fields) {
			var items []string
			for i := from; i < to; i++ {
				items = append(items, fmt.Sprintf("offer_%04d: {price: 0, repeatable: true, limit: {count: 2, per: ever}%s}", i, terms))
				lines = append(lines, Fields{"itemId": fmt.Sprintf("offer_%04d", i)})
			}
			w.Configure("items: {" + strings.Join(items, ", ") + "}")
			return lines
		}
		buy := func(key string, lines []Fields) {
			a.Call("spendCoins", Fields{"idempotencyKey": key, "items": lines}).OK()
		}
		lines := offer(0, 1000, ", until: 2026-06-02T00:00:00Z")
		a.Wallet().OK()
		prices := func() Answer { return a.Wallet("prices") }
		atMost(t, "reads while 1,000 are unused", measure("prices", 2, prices).reads, 9)
		for i := 0; i < len(lines); i += 200 {
			buy(fmt.Sprint(i), lines[i:i+200])
		}
		w.Advance(Day)
		buy("few", offer(1000, 1003, "")[:1])
		few := measure("prices after 1,000 offers", 2, prices)
		atMost(t, "its reads", few.reads, 9)
		same(t, "offers", few.Result.Map("offers"), Fields{
			"offer_1000": object{"remaining": 1.0}, "offer_1001": object{"remaining": 2.0}, "offer_1002": object{"remaining": 2.0},
		})

		buy("many", offer(1003, 1030, "")[26:])
		many := measure("prices with 30 offers", 3, prices)
		atMost(t, "its reads", many.reads, 3+2*30)
		same(t, "remaining", []int64{many.Result.Int("offers.offer_1028.remaining"), many.Result.Int("offers.offer_1029.remaining")}, []int64{2, 1})
	})
}

func TestAPurchaseParkedWhileAWalletIsCreatedIsCollected(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		beforeCommit(w, "coinWallets/a", func() {
			a.Buy(Play, "coins_100")
			w.Deliver()
		})
		a.Wallet().OK()
		a.WantBalance(100, 0)
	})
}

func TestLargeOrdersTakeTurns(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		var currencies, prices, items []string
		var lines []Fields
		funds := object{}
		for i := range 60 {
			currencies, prices = append(currencies, fmt.Sprintf("c%d: {}", i)), append(prices, fmt.Sprintf("c%d: 1", i))
			funds[fmt.Sprint("c", i)] = 1000
		}
		for i := range 100 {
			items = append(items, fmt.Sprintf("i%d: {repeatable: true, price: {%s}}", i, strings.Join(prices, ", ")))
			lines = append(lines, Fields{"itemId": fmt.Sprint("i", i)})
		}
		publishElsewhere(w, fmt.Sprintf("products: {coins_100: {paid: 100}}\ncurrencies: {%s}\nitems: {%s}", strings.Join(currencies, ", "), strings.Join(items, ", "))).OK()
		a := w.Player("a")
		w.Nobody().Call("grantCoins", Fields{"uid": "a", "idempotencyKey": "k", "reason": "test", "amount": funds}).OK()
		var largest atomic.Int64
		w.WrapDB(func(d db.DB) db.DB { // the new instance has yet to see the catalog
			return Hooks{DB: d, OnCommit: func(ctx context.Context, writes []doc.Write) error {
				largest.Store(max(largest.Load(), int64(len(writes))))
				return d.Commit(ctx, writes)
			}}
		})
		answers := Together(4, func(i int) Answer {
			return a.Call("spendCoins", Fields{"idempotencyKey": fmt.Sprint(i), "items": lines})
		})
		same(t, "answers", Tally(answers), map[string]int{"ok": 4})
		same(t, "the most writes in a commit", largest.Load(), 60+1)
		same(t, "what is left", w.Doc("coinWallets/a").Int("balances.c0.free"), 600)
	})
}
