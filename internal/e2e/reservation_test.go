package e2e

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/applesim"
)

func reserve(w *World, u User, key string, amount any) Answer {
	return take(w, u, key, Fields{"amount": amount, "reserveSeconds": 60})
}

// settle keeps all of the charge if amount is nil.
func settle(w *World, u User, key string, amount any) Answer {
	return w.Nobody().Call("settleCharge", Fields{"uid": u.UID, "idempotencyKey": key, "amount": amount})
}

func read(w *World, u User, more Fields) Answer {
	return w.Nobody().Call("readWallet", more.With("uid", u.UID))
}

// withMixedCoins gives a player 500 paid coins, 30 free ones that last, and 20 that expire tomorrow.
func withMixedCoins(t *testing.T, test func(t *testing.T, w *World, a User)) {
	each(t, func(t *testing.T, w *World) {
		w.Configure(plainPacks)
		a := w.Player("a")
		buy(a, Apple, "coins_500")
		w.Grant("a", "lasting", 30).OK()
		give(w, a, "expiring", Fields{"amount": 20, "expiresAt": w.Now().Add(Day)}).OK()
		test(t, w, a)
	})
}

func TestASettledChargeEndsAsIfOnlyItsFinalAmountHadBeenCharged(t *testing.T) {
	for _, c := range []struct {
		amount                   any
		paid, free, freeTomorrow int64
	}{{nil, 450, 0, 0}, {100, 450, 0, 0}, {60, 490, 0, 0}, {35, 500, 15, 15}, {5, 500, 45, 30}, {0, 500, 50, 30}} {
		t.Run(fmt.Sprint(c.amount), func(t *testing.T) {
			withMixedCoins(t, func(t *testing.T, w *World, a User) {
				w.Meter.Reset()
				same(t, "settleBy", reserve(w, a, "k", 100).OK().Result.Time("settleBy"), w.Now().Add(time.Minute))
				same(t, "round trips of a reservation", w.Meter.Reset().RPCs(), 2)
				shown := a.Wallet().OK().Result
				same(t, "balance and reserved", []int64{shown.Int("balances.coins"), shown.Int("reserved.coins")}, []int64{450, 100})

				w.Meter.Reset()
				first := settle(w, a, "k", c.amount).OK().Result
				same(t, "round trips of a settlement", w.Meter.Reset().RPCs(), 2)
				same(t, "charged and returned", []int64{first.Int("charged.coins"), first.Int("returned.coins")}, []int64{550 - c.paid - c.free, c.paid + c.free - 450})
				w.Advance(time.Hour)
				wantNoWrites(w, func() {
					same(t, "the same again", settle(w, a, "k", c.amount).OK().Result, first.With("replayed", true))
					settle(w, a, "k", 1).Want("already_settled")
				})
				a.WantBalance(c.paid, c.free)
				waitAndOpen(w, a, Day)
				a.WantBalance(c.paid, c.freeTomorrow)
			})
		})
	}
}

func TestAReservationThatRunsOutIsUndoneWithAllThatItGave(t *testing.T) {
	withEconomy(t, func(t *testing.T, w *World, a User) {
		w.Grant("a", "gift", 300).OK()
		order := Fields{"items": []Fields{{"itemId": "theme_noir"}, {"itemId": "gold_pack", "quantity": 3}}, "unlocks": []string{"hat"}, "reserveSeconds": 60}
		take(w, a, "k", order).OK()
		settle(w, a, "k", 10).Want("invalid_request")
		w.Advance(time.Minute)
		wantNoWrites(w, func() {
			seen := read(w, a, Fields{"include": []string{"entitlements", "prices"}}).OK().Result
			same(t, "what a server reads", []any{seen.Int("balances.coins"), seen.Get("reserved"), len(seen.Map("entitlements")), seen.Int("offers.gold_pack.remaining")}, []any{int64(300), nil, 0, int64(3)})
		})
		same(t, "wallets that cleanup changed", w.Post("cleanupExpired", nil).OK().Result.Int("wallets"), 1)
		wantBalances(w, a, parts{"coins": {0, 300}})
		wantAccess(w, a, access{})
		settle(w, a, "k", nil).Want("expired")
		take(w, a, "k", order).Want("already_reversed")
		same(t, "returned", settle(w, a, "k", 0).OK().Result.Int("returned.coins"), 250)
		settle(w, a, "k", nil).Want("expired")
		a.WantBalance(0, 300)
	})
}

func TestSettlingForZeroBeforeTheChargeClosesItsKey(t *testing.T) {
	withMixedCoins(t, func(t *testing.T, w *World, a User) {
		wantNoWrites(w, func() {
			settle(w, a, "k", 5).Want("unknown_order")
			settle(w, a, "k", nil).Want("unknown_order")
		})
		settle(w, a, "k", 0).OK()
		reserve(w, a, "k", 100).Want("already_reversed")
		same(t, "replayed", settle(w, a, "k", 0).OK().Result.Bool("replayed"), true)
		settle(w, a, "k", 5).Want("already_settled")
		a.WantBalance(500, 50)

		deleteAccount(w, "gone")
		settle(w, w.Player("gone"), "k", 0).Want("unknown_user")
		read(w, w.Player("gone"), nil).Want("unknown_user")
		same(t, "a new player's balance", read(w, w.Player("new"), nil).OK().Result.Map("balances"), Fields{"coins": 0.0})
		w.WantCount("coinWallets", 1)
	})
}

func TestAnyChargeIsSettledOnceAndSupportUndoesTheRest(t *testing.T) {
	withMixedCoins(t, func(t *testing.T, w *World, a User) {
		charged := take(w, a, "k", Fields{"amount": 100})
		settle(w, a, "k", 101).Want("invalid_request")
		settle(w, a, "k", Fields{"gold": 1}).Want("invalid_request")
		settle(w, a, "k", 25).OK()
		take(w, a, "k", Fields{"amount": 100}).OK()
		same(t, "what support gives back", undo(w, a, charged).OK().Result.Int("changed.coins"), 25)

		undo(w, a, reserve(w, a, "open", 100)).OK()
		settle(w, a, "open", 25).Want("already_reversed")
		settle(w, a, "open", 0).OK()
		waitAndOpen(w, a, Day)
		a.WantBalance(500, 30)
	})
}

func TestOpenReservationsAreBounded(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		w.Grant("a", "gift", 500).OK()
		for _, seconds := range []int{0, -1, 604_801} {
			take(w, a, "k", Fields{"amount": 1, "reserveSeconds": seconds}).Want("invalid_request")
		}
		for i := range 100 {
			reserve(w, a, fmt.Sprint(i), 1).OK()
		}
		reserve(w, a, "more", 1).Want("rate_limited")
		w.Advance(time.Minute)
		reserve(w, a, "more", 1).OK()
		a.WantBalance(0, 499)
	})
}

func TestAReservationFollowsItsWalletThroughTransfers(t *testing.T) {
	withMixedCoins(t, func(t *testing.T, w *World, a User) {
		b, c := w.Player("b"), w.Player("c")
		reserve(w, a, "used", 100).OK()
		take(w, a, "failed", Fields{"amount": 40, "unlocks": []string{"hat"}, "reserveSeconds": 60}).OK()
		transfer(w, a, b, "1").OK()
		transfer(w, b, c, "2").OK()
		same(t, "reserved", c.Wallet().OK().Result.Int("reserved.coins"), 140)
		wantAccess(w, c, access{"hat": forGood})
		settle(w, a, "used", 5).OK()
		waitAndOpen(w, c, time.Minute)
		settle(w, a, "failed", nil).Want("expired")
		a.WantBalance(0, 0)
		b.WantBalance(0, 0)
		c.WantBalance(500, 45)
		wantAccess(w, c, access{})
		waitAndOpen(w, c, Day)
		c.WantBalance(500, 30)
	})
}

func TestAnErasureUndoesOpenReservations(t *testing.T) {
	withMixedCoins(t, func(t *testing.T, w *World, a User) {
		b := w.Player("receiver")
		reserve(w, a, "k", 100).OK()
		transfer(w, a, b, "1").OK()
		deleteAccount(w, b.UID)
		erase(w, b).OK()
		settle(w, a, "k", 0).Want("unknown_user")
		same(t, "documents that name the player", len(mentions(w, b.UID)), 0)
		same(t, "coins in all wallets", coinsInAllWallets(w), 550)
	})
}

func coinsInAllWallets(w *World) (total int64) {
	for _, stored := range w.Collection("coinWallets") {
		total += stored.Int("balances.coins.paid") + stored.Int("balances.coins.free")
	}
	return total
}

// Whoever wins, and wherever an instance dies, the coins add up to what the settlement was told.
func TestASettlementsRacesNeitherLoseNorMakeACoin(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		w.Configure(plainPacks)
		liftLimits(w)
		dice, want := rand.New(rand.NewPCG(22, 22)), int64(0)
		for round := range 15 {
			a, b, rival := w.Player(fmt.Sprint("a", round)), w.Player(fmt.Sprint("b", round)), round%5
			receipt, final := buy(a, Apple, "coins_500"), 30*dice.Int64N(3)
			w.Deliver()
			var reserved Answer
			if rival != 0 {
				reserved = reserve(w, a, "k", 100).OK()
			}
			race := []func() Answer{
				func() Answer { return reserve(w, a, "k", 100) },
				func() Answer { w.Advance(time.Minute); return a.Wallet() },
				func() Answer { return undo(w, a, reserved) },
				nil, // a refund, below
				func() Answer { return transfer(w, a, b, fmt.Sprint(round)) },
			}[rival]
			if rival == 3 {
				w.Must(w.Apple.Refund(receipt.ID, applesim.RefundOptions{}))
				notice := w.TakeNotifications()[0]
				race, want = func() Answer { return w.Notify(notice) }, want-500
			}
			w.Scale(4)
			dieAfter(w, 1+dice.Int64N(2))
			Together(8, func(i int) Answer {
				if i%2 == 0 {
					return race()
				}
				return settle(w, a, "k", final)
			})
			mend(w)
			race()
			if settle(w, a, "k", final).Reason == "ok" && rival != 2 {
				want -= final
			}
			waitAndOpen(w, a, time.Minute)
			b.Wallet().OK()
			want += 500
			same(t, fmt.Sprint("coins after round ", round), coinsInAllWallets(w), want)
		}
	})
}
