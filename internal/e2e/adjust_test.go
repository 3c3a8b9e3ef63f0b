package e2e

import (
	"context"
	"fmt"
	"testing"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

func adjust(w *World, allowance string, u User, key string, what Fields) Answer {
	op := w.Operator("op")
	op.Allowance = allowance
	return op.Call("adminAdjust", what.With("uid", u.UID).With("idempotencyKey", key).With("reason", "an apology"))
}

const thousand = `{"coins": 1000}`

func TestGiftsAndTakeBacksStayWithinTheDaysAllowance(t *testing.T) {
	withEconomy(t, func(t *testing.T, w *World, a User) {
		adjust(w, "", a, "k", Fields{"amount": 1}).Want("over_allowance")
		adjust(w, thousand, a, "k", Fields{"amount": Fields{"gold": 1}}).Want("over_allowance")
		adjust(w, thousand, w.Player("op"), "k", Fields{"amount": 1}).Want("not_operator")
		wantNoWrites(w, func() { adjust(w, thousand, a, "k", Fields{"amount": 600, "dryRun": true}).OK() })
		for range 2 {
			same(t, "changed", adjust(w, thousand, a, "k", Fields{"amount": 600, "ticket": "T-1"}).OK().Result.Int("changed.coins"), 600)
		}
		adjust(w, thousand, a, "k", Fields{"amount": 601}).Want("key_reused")
		adjust(w, thousand, a, "back", Fields{"amount": -401}).Want("over_allowance")
		adjust(w, thousand, a, "back", Fields{"amount": -400}).OK()
		w.Advance(Day / 2)
		adjust(w, thousand, a, "too much", Fields{"amount": -201}).Want("insufficient_funds")
		adjust(w, thousand, a, "tomorrow", Fields{"amount": 1000}).OK()
		wantEntries(w, a, "adjustment 0 600", "adjustment 0 -400", "adjustment 0 1000")
		same(t, "the operator's reason, where the player can read it", a.Entries()[0].Text("reason"), "")
	})
}

func TestAnAllowanceHoldsWhenAnOperatorRacesOverFourInstances(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		w.Scale(4)
		answers := Together(12, func(i int) Answer {
			return adjust(w, thousand, w.Player(fmt.Sprint("p", i)), "k", Fields{"amount": 300})
		})
		same(t, "answers", Tally(answers), map[string]int{"ok": 3, "over_allowance": 9})
		w.WantCount("coinWallets", 3)
		w.WantCount("coinAudit", 12)
	})
}

func TestAGiftIsNotRepeatedWhenItsWalletIsErasedBeforeTheRetry(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		a, landed := w.Player("a"), false
		w.WrapDB(func(d db.DB) db.DB {
			return Hooks{DB: d, OnCommit: func(ctx context.Context, writes []doc.Write) error {
				if err := d.Commit(ctx, writes); err != nil || landed {
					return err
				}
				landed = true
				w.Restart()
				erase(w, a).OK()
				return db.ErrConflict
			}}
		})
		adjust(w, thousand, a, "k", Fields{"amount": 600}).Want("busy")
		same(t, "documents that name the player", len(mentions(w, "coinWallets/a")), 0)
	})
}

func TestAReplayThatAnErasureOvertakesIsNotRecordedAsOne(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		undo := Fields{"reverse": w.Grant("a", "gift", 50).OK().Result.Text("entryId")}
		adjust(w, thousand, a, "k", undo).OK()
		beforeCommit(w, "coinAudit/", func() { erase(w, a).OK() })
		adjust(w, thousand, a, "k", undo).Want("unknown_order")
		same(t, "outcomes", column(w, "coinAudit", "outcome"), []string{"ok", "unknown_order"})
	})
}

func TestAReversalUndoesASpendExactlyAndOnce(t *testing.T) {
	withEconomy(t, func(t *testing.T, w *World, a User) {
		buy(a, Play, "coins_500")
		give(w, a, "gift", Fields{"amount": 20, "expiresAt": w.Now().Add(Day)}).OK()
		order := Fields{"idempotencyKey": "k", "items": []Fields{{"itemId": "theme_noir"}, {"itemId": "gold_pack", "quantity": 3}}}
		undo := Fields{"reverse": a.Call("spendCoins", order).OK().Result.Text("entryId")}
		adjust(w, `{"coins": 249}`, a, "k", undo).Want("over_allowance")
		w.Scale(4)
		answers := Together(8, func(i int) Answer { return adjust(w, thousand, a, fmt.Sprint(i), undo) })
		same(t, "answers", Tally(answers), map[string]int{"ok": 1, "already_reversed": 7})
		wantBalances(w, a, parts{"coins": {500, 70}})
		wantAccess(w, a, access{})
		shop := a.Wallet("prices").OK().Result
		same(t, "what is left of the limit", shop.Int("offers.gold_pack.remaining"), 3)
		same(t, "expiring coins", shop.List("expiring")[0].Int("amount"), 20)
	})
}

func TestAMistakenGrantOfAnySizeCanBeUndone(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		a := w.Player("a")
		undo := Fields{"reverse": give(w, a, "oops", Fields{"amount": 5_000_000_000, "unlocks": []string{"cape"}}).OK().Result.Text("entryId")}
		a.Spend("k", "hint").OK()
		adjust(w, "", a, "k", undo).Want("over_allowance")
		adjust(w, `{"coins": 0}`, a, "k", undo).Want("over_allowance")
		adjust(w, `{"coins": 1}`, a, "k", undo).OK()
		a.WantBalance(0, -10)
		wantAccess(w, a, access{})
	})
}

func TestWhatCannotBeReversed(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		a, b := w.Player("a"), w.Player("b")
		undo := func(id string) Answer { return adjust(w, thousand, a, id, Fields{"reverse": id}) }
		purchase := a.Verify(a.Buy(Apple, "coins_100")).OK().Result.Text("receiptId") + "-1"
		grant := give(w, a, "k", Fields{"amount": 5, "expiresAt": w.Now().Add(Day)}).OK().Result.Text("entryId")
		w.Advance(Day)
		reversal := undo(a.Spend("1", "hint").OK().Result.Text("entryId")).OK().Result.Text("entryId")
		spend := a.Spend("2", "hint").OK().Result.Text("entryId")
		undo(purchase).Want("invalid_request")
		undo(reversal).Want("invalid_request")
		undo(grant).Want("expired")
		undo("spend-0").Want("unknown_order")
		transfer(w, a, b, "k").OK()
		undo(spend).Want("invalid_request")
		a.WantBalance(0, 0)
		b.WantBalance(90, 0)
	})
}

func TestFormat1EntriesCanBeReversedUnlessTheirWalletWasTransferred(t *testing.T) {
	withFormat1(t, func(_ *testing.T, f *fixture) {
		undo := func(uid, spendKey string) Answer {
			return adjust(f.World, thousand, f.Player(uid), "k", Fields{"reverse": "spend-" + doc.Key(spendKey)})
		}
		undo("moved", "theme").Want("invalid_request") // the receiver has the theme now
		f.Player("moved").WantBalance(0, 0)
		undo("regular", "hints").OK()
		f.expect("regular", 30, nil)
	})
}

func TestANonOperatorGetsNothingFromAnyOperatorFunction(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		player, guest := w.Player("p"), w.Guest("g")
		player.Allowance, guest.Allowance, guest.Operator = thousand, thousand, true
		for _, function := range []string{"adminAdjust", "adminCredit", "adminLookup", "adminTransfer"} {
			wantNoWrites(w, func() {
				player.Call(function, Fields{"uid": "a"}).Want("not_operator")
				guest.Call(function, Fields{"uid": "a"}).Want("not_operator")
				w.Nobody().Call(function, Fields{"uid": "a"}).Want("unauthenticated")
			})
		}
	})
}
