package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/playsim"
)

var timelineOfA = Fields{"view": "timeline", "uid": "a"}

// entryRow describes an entry's row, and any other as its key.
func entryRow(row Fields) string {
	for _, key := range []string{"action", "refund"} {
		if row.Get(key) != nil {
			return key
		}
	}
	if row.Get("entry") == nil {
		return "other"
	}
	return fmt.Sprint(row.Text("entry.kind"), " ", row.Int("entry.paid")+row.Int("entry.free"), " ", row.Text("entry.currency"), " = ", row.Int("balance"))
}

func TestSupportSeesTheExpiryDatesThatTheAppIsTold(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		w.Configure("currencies: {candy: {endsAt: 2026-07-01T00:00:00Z}}")
		a := w.Player("a")
		give(w, a, "k", Fields{"amount": Fields{"candy": 40}}).OK()
		expiring := lookUp(w, Fields{"view": "player", "uid": "a"}).OK().Result.List("expiring")
		same(t, "expiring", expiring, []Fields{{"currency": "candy", "amount": 40.0, "expiresAt": "2026-07-01T00:00:00Z"}})
		same(t, "the app's", a.Wallet().OK().Result.List("expiring"), expiring)
	})
}

func TestAnExpiryHasARowAtItsTimeBeforeAndAfterItIsWritten(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, due := w.Player("a"), w.Now().Add(time.Hour)
		give(w, a, "1", Fields{"amount": 30, "expiresAt": due}).OK()
		w.Grant("a", "2", 5)
		w.Advance(Day)
		dated := func(row Fields) string { return entryRow(row) + " " + row.Time("at").Format("Jan 2 15:04") }
		want := []string{"expiry -30 coins = 5 Jun 1 13:00", "grant 5 coins = 35 Jun 1 12:00", "grant 30 coins = 30 Jun 1 12:00"}
		wantNoWrites(w, func() {
			for _, size := range []int{1, 50} {
				same(t, "before it is written", viewRows(w, timelineOfA, size, dated), want)
			}
		})
		chart := lookUp(w, Fields{"view": "player", "uid": "a"}).OK().Result.List("history.coins")
		same(t, "the chart falls", chart[len(chart)-2], Fields{"at": due.Format(time.RFC3339), "total": 5.0})

		w.Grant("a", "3", 1)
		same(t, "afterwards", viewRows(w, timelineOfA, 50, dated), append([]string{"grant 1 coins = 6 Jun 2 12:00"}, want...))
	})
}

func TestNoPageOfTheTimelineEndsInsideAnOperation(t *testing.T) {
	withEconomy(t, func(t *testing.T, w *World, a User) {
		w.Grant("a", "k", 100)
		a.Spend("k", "gold_pack").OK()
		w.Advance(time.Minute)
		adjust(w, thousand, a, "k", Fields{"amount": 5}).OK()
		var pages [][]string
		for token := ""; len(pages) == 0 || token != ""; {
			page := lookUp(w, timelineOfA.With("pageSize", 1).With("pageToken", token)).OK().Result
			var rows []string
			for _, row := range page.List("rows") {
				rows = append(rows, entryRow(row))
			}
			pages, token = append(pages, rows), page.Text("nextPageToken")
		}
		same(t, "pages", pages, [][]string{
			{"adjustment 5 coins = 55", "action"}, {"spend 1000 gold = 1000", "spend -50 coins = 50"}, {"grant 100 coins = 100"},
		})
	})
}

func TestTheTimelineIsFilteredAndKeepsItsBalances(t *testing.T) {
	withEconomy(t, func(t *testing.T, w *World, a User) {
		start := w.Now()
		for _, step := range []func(){
			func() { w.Grant("a", "1", 100) },
			func() { a.Spend("k", "gold_pack").OK() },
			func() { adjust(w, thousand, a, "k", Fields{"amount": 5}).OK() },
			func() { w.Grant("a", "2", 7) },
		} {
			step()
			w.Advance(Day)
		}
		spend := []string{"spend 1000 gold = 1000", "spend -50 coins = 50"}
		for _, c := range []struct {
			filter Fields
			want   []string
		}{
			{Fields{"kinds": []string{"grant"}}, []string{"grant 7 coins = 62", "grant 100 coins = 100"}},
			{Fields{"kinds": []string{"adjustment"}}, []string{"adjustment 5 coins = 55", "action"}},
			{Fields{"currency": "gold"}, spend},
			{Fields{"from": start.Add(Day), "until": start.Add(2 * Day)}, spend},
			{Fields{"kinds": []string{"refund"}}, nil},
		} {
			for _, size := range []int{1, 50} {
				same(t, fmt.Sprint(c.filter, size), viewRows(w, c.filter.With("view", "timeline").With("uid", "a"), size, entryRow), c.want)
			}
		}
		lookUp(w, Fields{"view": "held", "currency": "gold"}).Want("invalid_request")
	})
}

func TestTheChartSaysWhenItIsCut(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		cut := func() bool { return lookUp(w, Fields{"view": "player", "uid": "a"}).OK().Result.Bool("historyCut") }
		for i := range 500 {
			w.Grant("a", fmt.Sprint(i), 1)
		}
		same(t, "at 500 entries", cut(), false)
		w.Grant("a", "one more", 1)
		same(t, "at 501", cut(), true)
	})
}

func TestOnlyWhatCanBeReversedIsOffered(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		w.Grant("a", "before the transfer", 1)
		transfer(w, a, w.Player("b"), "k").OK()
		buy(a, Play, "coins_100")
		give(w, a, "expires", Fields{"amount": 2, "expiresAt": w.Now().Add(time.Hour)}).OK()
		w.Advance(Day)
		adjust(w, thousand, a, "k", Fields{"reverse": w.Grant("a", "undone", 3).Result.Text("entryId")}).OK()
		w.Grant("a", "open", 4)

		var offered, reversed []int64
		for _, row := range lookUp(w, timelineOfA).OK().Result.List("rows") {
			if row.Bool("reversible") {
				offered = append(offered, row.Int("entry.free"))
			} else if row.Bool("reversed") {
				reversed = append(reversed, row.Int("entry.free"))
			}
		}
		same(t, "offered", offered, []int64{4})
		same(t, "reversed", reversed, []int64{3})
	})
}

func TestARefundThatMovedNoCoinsHasADatedRow(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a := w.Player("a")
		r := buy(a, store, "remove_ads")
		w.Advance(Day)
		refund(w, r, 0)
		refundedAt := w.Now()
		w.Deliver()
		w.Advance(Day)
		rows := lookUp(w, timelineOfA).OK().Result.List("rows")
		same(t, "rows", len(rows), 2)
		same(t, "when", rows[0].Time("at"), refundedAt)
		same(t, "what was removed", rows[0].Get("refund.credit.entitlements"), any([]any{"no_ads"}))
	})
}

func TestSearchFindsWhatWasCopiedOutOfASentence(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		a := w.Player("ann")
		play, apple := buy(a, Play, "coins_100"), buy(a, Apple, "coins_100")
		record := lookUp(w, byOrder(apple)).OK().Result.List("purchases")[0]
		for query, want := range map[string]string{
			"Jane Doe <jane@example.com>":           "jane",
			`"Doe, Jane" <mailto:jane@example.com>`: "jane",
			"mailto:jane@example.com?subject=Hi":    "jane",
			"(jane@example.com).":                   "jane",
			"“ann”,":                                "ann",
			play.OrderID + ".":                      play.OrderID,
			"#" + apple.OrderID + "。":               apple.OrderID,
			record.Text("transactionId"):            record.Text("id"),
		} {
			var got []string
			for _, m := range lookUp(w, Fields{"view": "search", "query": query}).OK().Result.List("matches") {
				got = append(got, m.Text("uid")+m.Text("orderId")+m.Text("receiptId"))
			}
			same(t, query, got, []string{want})
		}
	})
}

func TestSearchFindsAnOrderNumberWithPunctuationOfItsOwn(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		ids := []string{"1001", "#1001", "ONE 7", "(8)"}
		for _, id := range ids {
			recordOrder(w, order(a, id)).OK()
		}
		for _, id := range ids {
			var got []string
			for _, m := range lookUp(w, Fields{"view": "search", "query": id + " "}).OK().Result.List("matches") {
				got = append(got, m.Text("orderId"))
			}
			same(t, id, got, []string{id})
		}
	})
}

func TestAnUnrecordedOrderSaysThatItsProductIsUnknown(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		for product, want := range map[string]string{"coins_9000": "unknown_product", "coins_100": ""} {
			r := w.BuyPlay(playsim.BuyOptions{Product: product, Kind: playsim.Consumable})
			same(t, product, lookUp(w, byOrder(r)).OK().Result.List("unrecorded")[0].Text("heldFor"), want)
		}
	})
}

func TestSupportSeesWhetherASubscriptionRenews(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a := w.Player("a")
		r, setRenewal := w.BuyPlay(playsim.BuyOptions{Product: "monthly_pass", FreeTrial: true, AccountToken: a.Token()}), w.Play.SetAutoRenew
		if store == Apple {
			r, setRenewal = w.BuyApple(applesim.BuyOptions{Product: "monthly_pass", FreeTrial: true, AccountToken: a.Token()}), w.Apple.SetAutoRenew
		}
		a.Verify(r).OK()
		id := lookUp(w, Fields{"view": "player", "uid": "a"}).OK().Result.List("licenses")[0].Text("id")
		state := func() string {
			answer := lookUp(w, Fields{"view": "subscription", "licenseId": id}).OK().Result
			return strings.Join(slices.DeleteFunc([]string{"trial", "inGrace", "renewalOff"}, func(flag string) bool { return !answer.Bool(flag) }), " ")
		}
		same(t, "at first", state(), "trial")
		renew(w, r)
		same(t, "once paid", state(), "")
		w.Must(setRenewal(r.ID, false))
		same(t, "turned off", state(), "renewalOff")
		w.Must(setRenewal(r.ID, true))
		w.Advance(month)
		grace(w, r, 7*Day)
		same(t, "after a failed payment", state(), "inGrace")
		lookUp(w, Fields{"view": "subscription", "licenseId": strings.Repeat("0", 64)}).Want("unknown_order")
	})
}

func TestSupportSeesRefillsAndReservationsAsTheyAreNow(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		w.Configure("currencies: {lives: {refill: {amount: 1, every: 30m, upTo: 5}}}")
		w.Grant("a", "k", 100)
		charge := func(key string, more Fields) {
			w.Nobody().Call("chargeCoins", more.With("uid", "a").With("idempotencyKey", key).With("reason", "r")).OK()
		}
		charge("lives", Fields{"amount": Fields{"lives": 4}})
		charge("runs out", Fields{"amount": 10, "unlocks": []string{"level"}, "reserveSeconds": 60})
		charge("open", Fields{"amount": 20, "reserveSeconds": 86400})
		w.Advance(time.Hour)

		player := lookUp(w, Fields{"view": "player", "uid": "a"}).OK().Result
		same(t, "coins and lives", []int64{player.Int("balances.coins.free"), player.Int("balances.lives.free")}, []int64{80, 3})
		same(t, "full at", player.Time("refills.lives.fullAt"), w.Now().Add(time.Hour))
		same(t, "reservations", len(player.List("reservations")), 1)
		same(t, "reserved", player.List("reservations")[0].Int("amounts.coins"), 20)
		same(t, "entitlements", len(player.List("entitlements")), 0)
		same(t, "the newest rows", viewRows(w, timelineOfA, 50, entryRow)[:3], []string{"refill 2 lives = 3", "reversal 10 coins = 80", "charge -20 coins = 70"})
	})
}
