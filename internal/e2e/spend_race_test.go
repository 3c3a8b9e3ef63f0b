package e2e

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

func overInstances(t *testing.T, coins int64, test func(t *testing.T, w *World, a User)) {
	for _, n := range []int{1, 2, 4} {
		t.Run(fmt.Sprint(n, " instances"), func(t *testing.T) {
			withCoins(t, coins, func(t *testing.T, w *World, a User) {
				w.Scale(n)
				test(t, w, a)
			})
		})
	}
}

func TestTwentyCopiesChargeOnce(t *testing.T) {
	overInstances(t, 100, func(t *testing.T, w *World, a User) {
		answers := Together(20, func(int) Answer { return a.Spend("k", "theme_noir") })
		same(t, "answers", Tally(answers), map[string]int{"ok": 1, "replayed": 19})
		for _, answer := range answers {
			same(t, "charged and left", []int64{answer.Result.Int("charged.coins"), answer.Result.Int("balances.coins")}, []int64{100, 0})
		}
		a.WantBalance(0, 0)
		w.WantCount(a.Path("ledger"), 2)
		w.Only(a.Path("entitlements"))
	})
}

func TestTwentyKeysBuyAnItemOnce(t *testing.T) {
	overInstances(t, 5000, func(t *testing.T, _ *World, a User) {
		answers := Together(20, func(i int) Answer { return a.Spend(fmt.Sprint(i), "theme_noir") })
		same(t, "answers", Tally(answers), map[string]int{"ok": 1, "already_owned": 19})
		a.WantBalance(0, 4900)
	})
}

func TestRacingSpendsNeverOverdraw(t *testing.T) {
	overInstances(t, 100, func(t *testing.T, _ *World, a User) {
		answers := Together(2, func(i int) Answer { return a.Call("spendCoins", orderOf(fmt.Sprint(i), itemLine("hint", 8))) })
		same(t, "answers", Tally(answers), map[string]int{"ok": 1, "insufficient_funds": 1})
		a.WantBalance(0, 20)
	})
}

func TestOneKeyWithTwoOrdersAtOnce(t *testing.T) {
	overInstances(t, 100, func(t *testing.T, _ *World, a User) {
		answers := Together(20, func(i int) Answer { return a.Call("spendCoins", orderOf("k", itemLine("hint", 1+i%2))) })
		same(t, "answers", Tally(answers), map[string]int{"ok": 1, "replayed": 9, "key_reused": 10})
		for i, answer := range answers {
			if answer.Reason == "ok" {
				a.WantBalance(0, int64(90-10*(i%2)))
			}
		}
	})
}

// An honest duplicate that saw the new balance without the entry would be told insufficient_funds.
func TestTornReadNeverMisanswersADuplicate(t *testing.T) {
	for cut := 1; cut <= 2; cut++ {
		memory := memdb.New()
		w := New(t, memory)
		w.Grant("alice", "start", 100)
		a := w.Player("alice")
		a.Spend("k", "theme_noir").OK()
		var reads atomic.Int32
		memory.Tear(func([]doc.Path) int {
			if reads.Add(1) == 1 {
				return cut
			}
			return 0
		})
		again := a.Spend("k", "theme_noir").OK()
		same(t, "replayed and left", []any{again.Replayed, again.Result.Int("balances.coins")}, []any{true, int64(0)})
	}
}

func TestASpendThatLandsButReportsFailureIsTheFirstAnswer(t *testing.T) {
	for name, failure := range map[string]error{"resent": db.ErrConflict, "timed out": fault.New(fault.Busy, "deadline")} {
		t.Run(name, func(t *testing.T) {
			withCoins(t, 100, func(t *testing.T, w *World, a User) {
				w.WrapDB(func(d db.DB) db.DB {
					return Hooks{DB: d, OnCommit: func(ctx context.Context, writes []doc.Write) error {
						return cmp.Or(d.Commit(ctx, writes), failure)
					}}
				})
				same(t, "replayed", []bool{a.Spend("k", "hint").OK().Replayed, a.Spend("k", "hint").OK().Replayed}, []bool{false, true})
				a.WantBalance(0, 90)
			})
		})
	}
}
