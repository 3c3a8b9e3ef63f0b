package e2e

import (
	"fmt"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

const plainPacks = "products: {coins_500: {paid: 500, bonus: 0}}"

func undo(w *World, u User, done Answer) Answer {
	id := done.OK().Result.Text("entryId")
	return adjust(w, `{"coins": 100000}`, u, "undo "+id, Fields{"reverse": id})
}

func take(w *World, u User, key string, more Fields) Answer {
	return w.Nobody().Call("chargeCoins", more.With("uid", u.UID).With("idempotencyKey", key).With("reason", "test"))
}

func waitAndOpen(w *World, u User, d time.Duration) {
	w.Advance(d)
	u.Wallet().OK()
}

func TestAGrantAndItsSpendAreUndoneInEitherOrder(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		w.Configure(plainPacks)
		for first := range 2 {
			a := w.Player(fmt.Sprint("p", first))
			buy(a, Play, "coins_500")
			done := []Answer{give(w, a, "gift", Fields{"amount": 100, "expiresAt": w.Now().Add(Day)}), a.Spend("k", "theme_noir")}
			undo(w, a, done[first]).OK()
			undo(w, a, done[1-first]).OK()
			waitAndOpen(w, a, Day)
			a.WantBalance(500, 0)
		}
	})
}

func TestAGrantWhoseDateWasMergedIsUndoneFromExpiringCoins(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		w.Grant("a", "lasting", 5000).OK()
		_, err := db.Run(t.Context(), db.NewLoop(w.Meter, w.Now), "a", func(tx *doc.Tx) (posted wallet.Posted, err error) {
			for i := 1; i <= 400 && err == nil; i++ { // in one commit, to save time
				gift := wallet.Gift{Amount: map[string]int64{"coins": 1}, ExpiresAt: tx.Now.Add(time.Duration(i) * time.Hour)}
				posted, err = wallet.Tx{Tx: tx, Catalog: w.Config.Catalog}.Grant(wallet.Request{UID: "a", Kind: wallet.Grant, Key: fmt.Sprint(i)}, gift)
			}
			return posted, err
		})
		w.Must(err)
		undo(w, a, give(w, a, "prize", Fields{"amount": 1000, "expiresAt": w.Now().Add(7*time.Hour - time.Minute)})).OK()
		waitAndOpen(w, a, month)
		a.WantBalance(0, 5000)
	})
}

func TestAReversedRefundGivesBackTheFreeCoinsThatPaidForIt(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		w.Configure(plainPacks)
		for _, moved := range []bool{false, true} {
			a, b := w.Player(fmt.Sprint("a", moved)), w.Player(fmt.Sprint("b", moved))
			receipt := buy(a, Apple, "coins_500")
			take(w, a, "all", Fields{"amount": 500}).OK()
			refund(w, receipt, 0)
			w.Deliver()
			give(w, a, "gift", Fields{"amount": 200, "expiresAt": w.Now().Add(Day)}).OK()
			if moved {
				w.Grant(b.UID, "gift", 70).OK()
				transfer(w, a, b, "k").OK()
				a = b
			} else {
				w.Grant(a.UID, "more", 70).OK()
			}
			reverse(w, receipt)
			w.Deliver()
			a.WantBalance(0, 270)
			waitAndOpen(w, a, Day)
			a.WantBalance(0, 70)
		}
	})
}

func TestAReversedRefundUndoesTheSettlementsOfFormat2(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		w.Configure(plainPacks)
		a := w.Player("a")
		receipt := buy(a, Apple, "coins_500")
		take(w, a, "all", Fields{"amount": 500}).OK()
		w.Grant("a", "before", 200).OK()
		refund(w, receipt, 0)
		w.Deliver()
		w.Grant("a", "after", 70).OK()

		stored := w.Dump()
		for _, fields := range stored {
			delete(fields, "debts")
			for _, part := range []Fields{fields, Fields(fields).Map("credit")} {
				if delete(part, "takenBack"); part["format"] != nil {
					part["format"] = int64(2)
				}
			}
		}
		dbtest.Put(t, w.Raw, stored)

		reverse(w, receipt)
		w.Deliver()
		a.WantBalance(0, 270)
	})
}

func TestAnOrderThatWasReversedIsNotReplayedAsASuccess(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		w.Grant("a", "gift", 300).OK()
		for _, order := range []func() Answer{
			func() Answer { return a.Spend("k", "theme_noir") },
			func() Answer { return take(w, a, "k", Fields{"amount": 30, "unlocks": []string{"hat"}}) },
		} {
			undo(w, a, order()).OK()
			wantNoWrites(w, func() { order().Want("already_reversed") })
			a.WantBalance(0, 300)
			wantAccess(w, a, access{})
		}
	})
}

func TestALimitRemembersItsDaysUnderANewWindow(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		order := func(key string, quantity int) Answer {
			return a.Call("spendCoins", Fields{"idempotencyKey": key, "itemId": "pack", "quantity": quantity})
		}
		w.Configure("items: {pack: {price: 0, gives: 1, repeatable: true, limit: {count: 10, per: ever}}}")
		for i, quantity := range []int{3, 3, 1} {
			w.Advance(Day)
			order(fmt.Sprint(i), quantity).OK()
		}
		w.Configure("items: {pack: {limit: {count: 3, per: day}}}")
		same(t, "remaining", a.Wallet("prices").OK().Result.Int("offers.pack.remaining"), 2)
		order("three", 3).Want("limit_reached")
		order("two", 2).OK()
		a.WantBalance(0, 9)
	})
}

func TestAnOrderSaysWhatItExpectsToGet(t *testing.T) {
	withEconomy(t, func(t *testing.T, w *World, a User) {
		w.Grant("a", "gift", 100).OK()
		order := Fields{"idempotencyKey": "k", "itemId": "gold_pack", "expectedTotal": 50}
		wantNoWrites(w, func() { a.Call("spendCoins", order.With("expectedGives", Fields{"gold": 1200})).Want("price_changed") })
		a.Call("spendCoins", order.With("expectedGives", Fields{"gold": 1000})).OK()
		wantBalances(w, a, parts{"coins": {0, 50}, "gold": {0, 1000}})
	})
}

func TestAPrizeThatIsGrantedOverAndOverStaysASmallDocument(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, prize := w.Player("a"), Fields{"unlocks": []string{"hat"}}
		first := give(w, a, "first", prize)
		for i := range 45 {
			give(w, a, fmt.Sprint(i), prize).OK()
		}
		undo(w, a, first).OK()
		causes, counted := a.Entitlements()["hat"].List("causes"), int64(0)
		for _, cause := range causes {
			counted += max(cause.Int("count"), 1)
		}
		same(t, "at most 20 causes stand for the 45 grants", []any{len(causes) <= 20, counted}, []any{true, int64(45)})
	})
}

func TestAReversedGiftIsPaidForByTheCoinsThatWereThereWhenItWasSpent(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		w.Configure(plainPacks)
		a := w.Player("a")
		buy(a, Play, "coins_500")
		mistake := w.Grant("a", "mistake", 100)
		spent := a.Spend("k", "theme_noir")
		give(w, a, "later", Fields{"amount": 50, "expiresAt": w.Now().Add(Day)}).OK()
		undo(w, a, mistake).OK()
		a.WantBalance(400, 50)
		undo(w, a, spent).OK()
		waitAndOpen(w, a, Day)
		a.WantBalance(500, 0)
	})
}

func TestCoinsThatWouldHaveBeenSpentInAGiftsPlaceDoNotExpire(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		w.Configure(plainPacks)
		a := w.Player("a")
		buy(a, Play, "coins_500")
		give(w, a, "short", Fields{"amount": 100, "expiresAt": w.Now().Add(Day)}).OK()
		mistake := w.Grant("a", "mistake", 100)
		first := take(w, a, "1", Fields{"amount": 100})
		take(w, a, "2", Fields{"amount": 100}).OK()
		w.Advance(Day)
		undo(w, a, first).OK()
		undo(w, a, mistake).OK()
		a.WantBalance(500, 0)
	})
}

func TestReversingTheLaterOfTwoRefundsLeavesTheEarliersSettlementAlone(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		w.Configure(plainPacks + "\nexternalStores: [shop]")
		a := w.Player("a")
		refunded := func(percent int) {
			w.Advance(time.Minute)
			w.Nobody().Call("recordOrder", Fields{"store": "shop", "orderId": "1", "uid": "a", "productId": "coins_500", "refundedPercent": percent}).OK()
		}
		refunded(0)
		take(w, a, "all", Fields{"amount": 500}).OK()
		w.Grant("a", "gift", 100).OK()
		refunded(20) // the gift pays for it
		buy(a, Apple, "coins_500")
		refunded(40)
		a.WantBalance(400, 0)
		refunded(20)
		a.WantBalance(500, 0)
	})
}
