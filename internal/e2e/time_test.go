package e2e

import (
	"fmt"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
)

// The world's clock starts on 1 June 2026, at 21:00 in Seoul.
const timed = `
timeZone: Asia/Seoul
currencies:
  lives: {refill: {amount: 1, every: 30m, upTo: 5}}
  chats: {refill: {amount: 10, every: day, upTo: 10}}
products:
  pass_30: {name: 30-day pass, paid: 300, entitlement: vip, lasts: 30d}
items:
  play: {price: {lives: 1}, repeatable: true}
  chat: {price: {chats: 1}, repeatable: true}
  daily: {price: 0, gives: 20, repeatable: true, requires: vip, limit: {count: 1, per: day}}
  ep12: {name: Episode 12, price: 3, from: 2026-06-02T00:00:00+09:00}
  ep12_rent: {price: 1, entitlement: ep12, lasts: 72h}
  ep12_wait: {price: 0, entitlement: ep12, lasts: 72h, limit: {count: 1, per: 23h, group: series_7}}
  ep13_wait: {price: 0, entitlement: ep13, lasts: 72h, limit: {count: 1, per: 23h, group: series_7}}
  apology: {price: 0, gives: 100, repeatable: true, limit: {count: 1, per: ever}, until: 2026-06-08T00:00:00Z}`

// buyer orders items under new keys.
type buyer struct {
	User
	orders int
}

func (b *buyer) order(itemID string, quantity int) Answer {
	b.orders++
	return b.Call("spendCoins", Fields{"idempotencyKey": fmt.Sprint(b.orders), "itemId": itemID, "quantity": quantity})
}

func withTime(t *testing.T, test func(t *testing.T, w *World, a *buyer)) {
	each(t, func(t *testing.T, w *World) {
		w.Configure(timed)
		test(t, w, &buyer{User: w.Player("a")})
	})
}

func storedFree(w *World, u User, currency string) int64 {
	return w.Doc("coinWallets/" + u.UID).Int("balances." + currency + ".free")
}

func TestLivesRefillAndASpendKeepsThePartOfAnInterval(t *testing.T) {
	withTime(t, func(t *testing.T, w *World, a *buyer) {
		began := w.Now()
		wantNoWrites(w, func() { a.order("play", 6).Want("insufficient_funds") })
		a.order("play", 2).OK()
		w.Advance(20 * time.Minute)
		a.order("play", 3).OK()
		w.Advance(10 * time.Minute)
		a.Wallet().OK()
		wantNoWrites(w, func() {
			shown := a.Wallet().OK().Result
			same(t, "lives", shown.Int("balances.lives"), 1)
			same(t, "the timer", []time.Time{shown.Time("refills.lives.nextAt"), shown.Time("refills.lives.fullAt")}, []time.Time{began.Add(time.Hour), began.Add(150 * time.Minute)})
		})

		w.Advance(365 * Day)
		entries := len(a.Entries())
		w.Meter.Reset()
		a.order("play", 1).OK()
		same(t, "round trips after a year", w.Meter.Reset().RPCs(), 2)
		same(t, "new entries, and lives", []int64{int64(len(a.Entries()) - entries), storedFree(w, a.User, "lives")}, []int64{2, 4})
	})
}

func TestAnAllowanceRefillsAtMidnightAndNeverPastItsTop(t *testing.T) {
	withTime(t, func(t *testing.T, w *World, a *buyer) {
		a.order("chat", 7).OK()
		take(w, a.User, "k", Fields{"amount": Fields{"chats": 2}, "reserveSeconds": 86400}).OK()
		w.Advance(3*time.Hour - time.Second)
		a.order("chat", 2).Want("insufficient_funds")
		w.Advance(time.Second)
		settle(w, a.User, "k", 0).OK()
		same(t, "chats", storedFree(w, a.User, "chats"), 10)
	})
}

func TestATransferMakesNoLives(t *testing.T) {
	withTime(t, func(t *testing.T, w *World, a *buyer) {
		a.order("play", 4).OK()
		transfer(w, w.Player("fresh"), a.User, "1").OK()
		same(t, "lives", storedFree(w, a.User, "lives"), 1)
	})
}

func TestPassesAddUpAndARefundTakesItsOwnTime(t *testing.T) {
	withTime(t, func(t *testing.T, w *World, a *buyer) {
		began := w.Now()
		a.order("daily", 1).Want("requirement_missing")
		first := buy(a.User, Apple, "pass_30")
		a.order("daily", 1).OK()
		w.Advance(10 * Day)
		buy(a.User, Play, "pass_30")
		wantAccess(w, a.User, access{"vip": began.Add(60 * Day)})
		refund(w, first, 0)
		w.Deliver()
		wantAccess(w, a.User, access{"vip": began.Add(40 * Day)})
		reverse(w, first)
		w.Deliver()

		b := w.Player("b")
		buy(b, Play, "pass_30")
		w.Advance(20 * Day)
		ends := w.Now().Add(10 * Day).Add(began.Add(60 * Day).Sub(w.Now()))
		transfer(w, a.User, b, "k").OK()
		wantAccess(w, b, access{"vip": ends})
		wantAccess(w, a.User, access{})
	})
}

func TestRentingWaitingAndBuyingForGood(t *testing.T) {
	withTime(t, func(t *testing.T, w *World, a *buyer) {
		began := w.Now()
		w.Grant("a", "gift", 10).OK()
		a.order("ep12", 1).Want("not_available")
		same(t, "a price before its release", a.Wallet("prices").OK().Result.Get("prices.ep12"), nil)
		waited := a.order("ep12_wait", 1)
		a.order("ep12_rent", 1).Want("already_owned")
		same(t, "the next ticket", a.order("ep13_wait", 1).Want("limit_reached").Details.Time("resetsAt"), began.Add(23*time.Hour))
		undo(w, a.User, waited).OK()
		a.order("ep13_wait", 1).OK()
		w.Advance(23 * time.Hour)
		a.order("ep12_wait", 1).OK()
		wantAccess(w, a.User, access{"ep12": w.Now().Add(3 * Day), "ep13": began.Add(3 * Day)})
		a.order("ep12", 1).OK()
		a.order("ep12", 1).Want("already_owned")
		give(w, a.User, "trial", Fields{"unlocks": []string{"vip"}, "unlocksUntil": began.Add(9 * Day)}).OK()
		w.Advance(7 * Day)
		wantAccess(w, a.User, access{"ep12": forGood, "vip": began.Add(9 * Day)})
		a.order("apology", 1).Want("not_available")
		a.WantBalance(0, 7)
	})
}
