package e2e

import (
	"fmt"
	"sync/atomic"
	"testing"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

func TestTwentyCopiesAskTheStoreOnce(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a := w.Player("alice")
		r := a.Buy(store, "coins_100")
		answers := Together(20, func(int) Answer { return a.Verify(r) })
		same(t, "answers", Tally(answers), map[string]int{"ok": 1, "replayed": 19})
		for _, answer := range answers {
			same(t, "credited", answer.Result.Int("credited.coins"), 100)
			same(t, "balances", answer.Result.Int("balances.coins"), 100)
		}
		same(t, "lookups", w.Lookups(), 1)
		a.WantBalance(100, 0)
	})
}

func TestTwentyCopiesOverFourInstances(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a := w.Player("alice")
		w.Scale(4)
		r := a.Buy(store, "coins_100")
		same(t, "answers", Tally(Together(20, func(int) Answer { return a.Verify(r) })), map[string]int{"ok": 1, "replayed": 19})
		a.WantBalance(100, 0)
	})
}

func TestTwentyPlayersRaceForAPromo(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		w.Scale(4)
		r := w.BuyPlay(playsim.BuyOptions{Promo: true})
		player := func(i int) User { return w.Player(fmt.Sprint("player", i)) }
		answers := Together(20, func(i int) Answer { return player(i).Verify(r) })
		same(t, "answers", Tally(answers), map[string]int{"ok": 1, "already_claimed": 19})
		for i, answer := range answers {
			player(i).WantBalance(0, answer.Result.Int("credited.coins"))
		}
		w.Only("coinWallets")
	})
}

func TestTwoTokensRaceForOneOrder(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, b := w.Player("alice"), w.Player("bob")
		r := w.BuyPlay(playsim.BuyOptions{})
		players, receipts := []User{a, b}, []Receipt{r, twin(w, r)}
		answers := Together(2, func(i int) Answer { return players[i].Verify(receipts[i]) })
		same(t, "answers", Tally(answers), map[string]int{"ok": 1, "order_conflict": 1})
		same(t, "entries", len(a.Entries())+len(b.Entries()), 1)
	})
}

func TestRacingTestPurchasesKeepTheCap(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("alice")
		w.Scale(4)
		var receipts []Receipt
		for range 8 {
			receipts = append(receipts, buyAt(w, Apple, sale{token: a.Token(), test: true}))
		}
		answers := Together(8, func(i int) Answer { return a.Verify(receipts[i]) })
		same(t, "answers", Tally(answers), map[string]int{"ok": 3, "test_limit_reached": 5})
		a.WantBalance(0, 300)
	})
}

// The read may show the credit's record together with the wallet from before it.
func TestTornReadNeverReplaysAnOldBalance(t *testing.T) {
	for cut := 1; cut <= 6; cut++ {
		memory := memdb.New()
		w := New(t, memory)
		a := w.Player("alice")
		a.Wallet().OK()
		r := a.Buy(Apple, "coins_100")
		a.Verify(r).OK()
		var reads atomic.Int32
		memory.Tear(func([]doc.Path) int {
			if reads.Add(1) == 1 {
				return cut
			}
			return 0
		})
		answer := a.Verify(r).WantCredit(100, true)
		same(t, fmt.Sprint("the balance with a tear at ", cut), answer.Result.Int("balances.coins"), 100)
		a.WantBalance(100, 0)
	}
}
