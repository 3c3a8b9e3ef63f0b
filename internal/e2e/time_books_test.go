package e2e

import (
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/cli/books"
	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
)

func TestARefillThatIsNotWrittenCountsOnlyInTheOpenPeriod(t *testing.T) {
	withTime(t, func(t *testing.T, w *World, a *buyer) {
		june := monthOf(w, 0)
		a.order("play", 4).OK()
		w.Advance(31 * Day)
		now, err := books.ParseEnd("", "", "", "UTC", w.Now())
		w.Must(err)
		for range 2 {
			wantFigures(w, report(w, june), map[string]any{"currencies.lives.free.refilled": 5, "currencies.lives.free.closing": 1})
			wantFigures(w, report(w, monthOf(w, 0)), map[string]any{"currencies.lives.free.refilled": 4, "currencies.lives.free.closing": 5})
			same(t, "July's entries", sumOf(exported(w, "entries", monthOf(w, 0)), "free"), 4)
			same(t, "lives and chats now", sumOf(exported(w, "balances", now), "free"), 15)
			give(w, a.User, "writes the wallet", Fields{"unlocks": []string{"hat"}}).OK()
		}
	})
}

func TestAReportCountsAChargeOnceAcrossATransfer(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		a, b, june := w.Player("a"), w.Player("b"), monthOf(w, 0)
		payYen(w, a, 200)
		settle(w, a, "closed before its charge", 0).OK()
		reserveAmount(w, a, "settled", 50, time.Hour)
		reserveAmount(w, a, "runs out", 20, time.Hour)
		transfer(w, a, b, "k").OK()
		settle(w, a, "settled", 30).OK()
		w.Advance(Day)
		for range 2 {
			wantFigures(w, report(w, june), map[string]any{
				"currencies.coins.paid.charged": -30, "currencies.coins.paid.reversed": 0, "currencies.coins.paid.transferred": 0,
				"currencies.coins.spentOn.(no item)": "map[free:0 paid:30 quantity:1 value:map[JPY:60]]",
				"deferredRevenue.recognised.JPY":     "-60", "unspentValue.JPY": "140",
			})
			w.Post("cleanupExpired", nil).OK()
		}
		b.WantBalance(70, 0)
	})
}

func TestTheBooksShowAPassAndARental(t *testing.T) {
	withTime(t, func(t *testing.T, w *World, a *buyer) {
		w.Configure("products: {only_time: {entitlement: vip, lasts: 7d}}")
		buy(a.User, Apple, "pass_30")
		buy(a.User, Apple, "only_time")
		wantAccess(w, a.User, access{"vip": w.Now().Add(37 * Day)})
		a.order("ep12_rent", 1).OK()
		june := monthOf(w, 0)
		wantFigures(w, report(w, june), map[string]any{"currencies.coins.paid.purchased": 300, "currencies.coins.spentOn.ep12_rent.paid": 1})
		purchases, entries := exported(w, "purchases", june), exported(w, "entries", june)
		same(t, "purchases, and their paid coins", []int64{int64(len(purchases)), sumOf(purchases, "paidCoins")}, []int64{2, 300})
		same(t, "the rental", entries[len(entries)-1].Text("lines"),
			`[{"itemId":"ep12_rent","quantity":1,"price":1,"entitlement":"ep12","until":"2026-06-04T12:00:00Z"}]`)
	})
}

func TestImportedLivesCountTowardsAFullStart(t *testing.T) {
	withTime(t, func(_ *testing.T, w *World, a *buyer) {
		importPlayers(w, "uid,lives.free\na,2\nrich,8\n")
		rich := buyer{User: w.Player("rich")}
		a.order("play", 1).OK()
		rich.order("play", 1).OK()
		wantBalances(w, a.User, parts{"lives": {0, 4}, "chats": {0, 10}})
		wantBalances(w, rich.User, parts{"lives": {0, 7}, "chats": {0, 10}})
	})
}

func TestImportedTimeIsAPassOrARentalUnlessASubscriptionGivesIt(t *testing.T) {
	withTime(t, func(_ *testing.T, w *World, a *buyer) {
		w.Configure("items: {pass: {price: 1}}") // a subscription gives this entitlement too
		w.Advance(Day)
		end := time.Date(2026, 6, 20, 0, 0, 0, 0, time.UTC)
		importPlayers(w, "uid,entitlements\na,vip=2026-06-20T00:00:00Z ep12=2026-06-20T00:00:00Z pass=2026-06-20T00:00:00Z\n")
		buy(a.User, Play, "pass_30")
		a.order("ep12", 1).OK()
		a.order("pass", 1).Want("already_owned")
		wantAccess(w, a.User, access{"vip": end.Add(30 * Day), "ep12": forGood, "pass": end})
	})
}

func TestAnEmptyBalanceThatRefillsTellsTheListenerItsEnd(t *testing.T) {
	withTime(t, func(t *testing.T, w *World, a *buyer) {
		w.Configure("currencies: {lives: {endsAt: 2026-06-20T00:00:00Z}}")
		a.order("play", 5).OK()
		same(t, "the end", w.Doc("coinWallets/a").Time("ends.lives"), time.Date(2026, 6, 20, 0, 0, 0, 0, time.UTC))
	})
}
