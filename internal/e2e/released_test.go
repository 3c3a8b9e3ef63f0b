package e2e

import (
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/cli/books"
	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/playsim"
)

// During a deployment the last release's functions serve beside today's, on one database.

func TestSideBySideEachVersionReplaysTheKeysAndReceiptsOfTheOther(t *testing.T) {
	t.Run("the release first", func(t *testing.T) {
		w, released := sideBySide(t)
		wantReplays(w, released, func(calls func()) { calls() })
	})
	t.Run("today's code first", func(t *testing.T) {
		w, released := sideBySide(t)
		wantReplays(w, func(calls func()) { calls() }, released)
	})
}

func wantReplays(w *World, first, second func(calls func())) {
	a := w.Player("a")
	receipts := []Receipt{a.Buy(Play, "coins_100"), a.Buy(Apple, "coins_100"), a.Buy(Play, "monthly_pass"), a.Buy(Apple, "gold_pass")}
	sendAll := func() (answers []Answer) {
		for _, r := range receipts {
			answers = append(answers, a.Verify(r))
		}
		return append(answers, grant(w, grantData("a", "k", 15)), a.Spend("k", "hint"))
	}
	first(func() { same(w.T, "the first answers", Tally(sendAll()), map[string]int{"ok": 6}) })
	second(func() { same(w.T, "the second answers", Tally(sendAll()), map[string]int{"replayed": 6}) })
	w.Deliver()
	a.WantBalance(1500, 5)
}

func TestSideBySideInboxRowsSurviveTransfers(t *testing.T) {
	for name, transfers := range map[string]int{"by the release": 1, "and then by today's code": 2} {
		t.Run(name, func(t *testing.T) {
			w, released := sideBySide(t)
			players := []User{w.Player("a"), w.Player("b"), w.Player("c")}
			a := players[0]
			storesDown(w)
			for _, store := range []string{Play, Apple} {
				a.Verify(a.Buy(store, "coins_100")).Want("store_unavailable")
				released(func() { a.Verify(a.Buy(store, "coins_500")).Want("store_unavailable") })
			}
			w.TakeNotifications()
			released(func() { transfer(w, a, players[1], "first").OK() })
			if transfers == 2 {
				transfer(w, players[1], players[2], "second").OK()
			}
			w.StoresUp()
			w.ReconcileNow().OK()
			w.WantCount("coinInbox", 0)
			players[transfers].WantBalance(1200, 100)
		})
	}
}

func TestSideBySideEachVersionCreditsWhatTheOtherRecorded(t *testing.T) {
	w, released := sideBySide(t)
	a, b := w.Player("a"), w.Player("b")
	// Each upgrade leaves a little over half of the first period, and has no owner until its buyer calls.
	upgrade := func(u User) {
		r := w.BuyApple(applesim.BuyOptions{Product: "monthly_pass", AccountToken: u.Token(), Time: w.Now().Add(time.Hour - month/2)})
		switchPlan(w, r, "gold_pass")
		w.BuyPlay(playsim.BuyOptions{AccountToken: u.Token()})
		w.Deliver()
	}
	upgrade(a)
	released(func() { a.Wallet().OK(); upgrade(b) })
	b.Wallet().OK()
	w.ReconcileNow().OK()
	for _, u := range []User{a, b} {
		u.WantBalance(1250, 0)
		same(t, "entitlements", len(liveAccess(w, u)), 1)
	}
}

func TestSideBySideALimitCountsTheSpendsOfBothVersions(t *testing.T) {
	w, released := sideBySide(t)
	a := w.Player("a")
	w.Grant("a", "k", 1000)
	a.Spend("1", "gold_pack").OK()
	released(func() { a.Spend("2", "gold_pack").OK() })
	a.Spend("3", "gold_pack").OK()
	released(func() { a.Spend("4", "gold_pack").Want("limit_reached") })
	a.Spend("4", "gold_pack").Want("limit_reached")
	wantBalances(w, a, parts{"coins": {0, 850}, "gold": {0, 3000}})
}

func TestSideBySideCoinsThatTheReleaseWritesOffCountWhenTheyExpired(t *testing.T) {
	w, released := sideBySide(t)
	a := w.Player("a")
	end := w.Now().Add(3 * time.Second)
	give(w, a, "before", Fields{"amount": 70, "expiresAt": end.Add(-time.Millisecond)}).OK()
	give(w, a, "after", Fields{"amount": 5, "expiresAt": end.Add(time.Millisecond)}).OK()
	time.Sleep(time.Until(end) + 10*time.Millisecond) // the other process has the real clock
	released(func() { w.Grant("a", "k", 1) })
	a.WantBalance(0, 1)
	wantFigures(w, report(w, books.Period{From: end.Add(-Day), Until: end}), map[string]any{"currencies.coins.free.expired": -70, "currencies.coins.free.closing": 5})
}

func TestSideBySideEitherVersionErasesAWalletOfBoth(t *testing.T) {
	w, released := sideBySide(t)
	a, b := w.Player("first-player"), w.Player("second-player")
	for _, u := range []User{a, b} {
		buy(u, Play, "coins_100")
		released(func() { buy(u, Apple, "monthly_pass"); u.Spend("1", "gold_pack").OK() })
		u.Spend("2", "gold_pack").OK()
	}
	erase(w, a).OK()
	released(func() { erase(w, b).OK() })
	same(t, "what still names them", mentions(w, "-player"), nil)
	wantFigures(w, report(w, monthOf(w, 0)), map[string]any{"currencies.coins.unspentBy.wallet.erased.coins": 600})
}
