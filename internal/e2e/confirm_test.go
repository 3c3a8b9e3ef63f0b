package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// rehearse makes a dry run. It returns the effect as lines, and a function that confirms it.
func rehearse(w *World, function string, data Fields) (effect []string, confirm func() Answer) {
	w.T.Helper()
	op := w.Operator("op")
	op.Allowance = thousand
	data = data.With("reason", "checked")
	shown := op.Call(function, data.With("dryRun", true)).OK().Result.Map("effect")
	for _, c := range shown.List("coins") {
		effect = append(effect, fmt.Sprintf("%s %s: %d paid, %d free, %d debt", c.Text("uid"), c.Text("currency"), c.Int("paid"), c.Int("free"), c.Int("debt")))
	}
	for _, c := range shown.List("access") {
		effect = append(effect, c.Text("uid")+" "+c.Text("change")+" "+c.Text("id"))
	}
	for _, c := range shown.List("owners") {
		effect = append(effect, "from "+c.Text("from")+" to "+c.Text("to"))
	}
	return effect, func() Answer { return op.Call(function, data.With("expectedEffect", shown.Text("fingerprint"))) }
}

func TestAConfirmedCreditTakesNoPassFromTheBuyerWhoCollectedItMeanwhile(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		buyer, other := w.Player("buyer"), w.Player("other")
		pass := buyer.Buy(store, "monthly_pass")
		w.Deliver()
		effect, confirm := rehearse(w, "adminCredit", byOrder(pass).With("uid", other.UID))
		same(t, "the dry run", effect, []string{"other coins: 300 paid, 0 free, 0 debt", "other gained pass"})

		// The buyer collects after the operator's request has read the purchase, and before its commit.
		beforeCommit(w, "coinAudit/", func() { buyer.Verify(pass).OK() })
		confirm().Want("outcome_changed")
		same(t, "the buyer's entitlements", len(buyer.Entitlements()), 1)
		same(t, "the other's entitlements", len(other.Entitlements()), 0)
		buyer.WantBalance(300, 0)
		same(t, "the audit", column(w, "coinAudit", "outcome"), []string{"outcome_changed"})

		effect, confirm = rehearse(w, "adminCredit", byOrder(pass).With("uid", other.UID))
		same(t, "a new dry run", effect, []string{"buyer lost pass", "other gained pass", "from buyer to other"})
		confirm().OK()
		same(t, "the other's entitlements", len(other.Entitlements()), 1)
		same(t, "a repeat is a replay", confirm().OK().Replayed, true)
	})
}

func TestARetriedCreditIsNotGivenTheOrdersNextPurchase(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		first, second := a.Buy(Apple, "coins_100"), a.Buy(Apple, "coins_100")
		rewrite(w, func(path string, status int, body string) (int, string) {
			if strings.Contains(path, "/v1/lookup/") {
				return status, `{"status": 0, "signedTransactions": ["` + first.Receipt + `", "` + second.Receipt + `"]}`
			}
			return status, body
		})
		for _, paid := range []int64{100, 200} {
			_, confirm := rehearse(w, "adminCredit", byOrder(first).With("uid", "a"))
			confirm().WantCredit(100, false)
			confirm().WantCredit(100, true)
			a.WantBalance(paid, 0)
		}
	})
}

func TestAConfirmedAdjustmentHasTheEffectOfItsDryRun(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		buy(a, Play, "coins_100")
		grant := w.Grant("a", "g", 20).Result.Text("entryId")

		effect, takeBack := rehearse(w, "adminAdjust", Fields{"uid": "a", "idempotencyKey": "1", "amount": -25})
		same(t, "a take-back", effect, []string{"a coins: -5 paid, -20 free, 0 debt"})
		_, gift := rehearse(w, "adminAdjust", Fields{"uid": "a", "idempotencyKey": "2", "amount": 5})
		a.Spend("s", "hint").OK()
		takeBack().Want("outcome_changed") // it would now take more paid coins
		gift().OK()                        // another balance is not another effect
		a.WantBalance(100, 15)

		effect, reversal := rehearse(w, "adminAdjust", Fields{"uid": "a", "idempotencyKey": "3", "reverse": grant})
		same(t, "a reversal", effect, []string{"a coins: -10 paid, -10 free, 0 debt"}) // without the grant, paid coins bought the hint
		w.Nobody().Call("chargeCoins", Fields{"uid": "a", "idempotencyKey": "c", "amount": 110, "reason": "r"}).OK()
		reversal().Want("outcome_changed")
		a.WantBalance(5, 0)
		effect, _ = rehearse(w, "adminAdjust", Fields{"uid": "a", "idempotencyKey": "3", "reverse": grant})
		same(t, "a reversal into debt", effect, []string{"a coins: -10 paid, -10 free, 15 debt"})
	})
}

func TestWhatTimeDoesIsNoPartOfAnActionsEffect(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		w.Configure("currencies: {lives: {refill: {amount: 1, every: 30m, upTo: 5}}}")
		reservation := Fields{"uid": "a", "idempotencyKey": "r", "amount": Fields{"lives": 1}, "unlocks": []string{"level"}, "reason": "r", "reserveSeconds": 60}
		w.Nobody().Call("chargeCoins", Fields{"uid": "a", "idempotencyKey": "c", "amount": Fields{"lives": 4}, "reason": "r"}).OK()
		w.Nobody().Call("chargeCoins", reservation).OK()
		w.Nobody().Call("grantCoins", Fields{"uid": "a", "idempotencyKey": "g", "amount": 50, "reason": "r", "expiresAt": w.Now().Add(time.Hour)}).OK()
		_, gift := rehearse(w, "adminAdjust", Fields{"uid": "a", "idempotencyKey": "k", "amount": 5})
		w.Advance(2 * time.Hour)
		gift().OK()
		w.Player("a").WantBalance(0, 5)
	})
}

func TestAConfirmedTransferMovesOnlyWhatItsDryRunShowed(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		from, to := w.Player("from"), w.Player("to")
		buy(from, Play, "monthly_pass")
		effect, confirm := rehearse(w, "adminTransfer", transferData(from, to, "k"))
		same(t, "the dry run", effect, []string{"from coins: -300 paid, 0 free, 0 debt", "to coins: 300 paid, 0 free, 0 debt", "from lost pass", "to gained pass"})

		buy(from, Apple, "remove_ads") // it gives no coins
		confirm().Want("outcome_changed")
		from.WantBalance(300, 0)
		same(t, "a move has begun", w.Doc("coinWallets/from").Text("movingTo"), "")

		_, confirm = rehearse(w, "adminTransfer", transferData(from, to, "k"))
		confirm().OK()
		same(t, "a repeat is a replay", confirm().OK().Replayed, true)
		to.WantBalance(300, 0)
		same(t, "entitlements", len(to.Entitlements()), 2)
	})
}

func TestAConfirmedTransferTakesNoAccessThatArrivesJustBeforeItsCommit(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		from, to := w.Player("from"), w.Player("to")
		buy(from, Play, "coins_100")
		_, confirm := rehearse(w, "adminTransfer", transferData(from, to, "k"))
		beforeCommit(w, "coinAudit/", func() { buy(from, Apple, "remove_ads") }) // it gives no coins
		confirm().Want("outcome_changed")
		from.WantBalance(100, 0)
		same(t, "the buyer's entitlements", len(from.Entitlements()), 1)
		same(t, "the receiver's entitlements", len(to.Entitlements()), 0)
	})
}

func TestAConfirmedActionWhoseCommitLandsButReportsFailureSucceedsOnce(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		_, confirm := rehearse(w, "adminAdjust", Fields{"uid": "a", "idempotencyKey": "k", "amount": 5})
		var failed atomic.Bool
		w.WrapDB(func(d db.DB) db.DB {
			return Hooks{DB: d, OnCommit: func(ctx context.Context, writes []doc.Write) error {
				if err := d.Commit(ctx, slices.Clone(writes)); err != nil || failed.Swap(true) {
					return err
				}
				return fault.New(fault.Busy, "the answer was lost")
			}}
		})
		same(t, "replayed", confirm().OK().Replayed, false)
		w.Player("a").WantBalance(0, 5)
	})
}
