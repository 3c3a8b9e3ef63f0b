package e2e

import (
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// These tests are about what format 2 added. Their players' story is in
// testdata/format2/generate_test.go.

// undo reverses the operation of a kind that had an idempotency key.
func (f *fixture) undo(uid, kind, key string) Answer {
	return adjust(f.World, `{"coins": 9000, "gold": 9000}`, f.Player(uid), "undo "+key, Fields{"reverse": kind + "-" + doc.Key(key)})
}

func TestFormat2KeysLimitsAndAllowancesStillCount(t *testing.T) {
	withFormat2(t, func(t *testing.T, f *fixture) {
		trader := f.Player("trader")
		fee := Fields{"uid": "trader", "idempotencyKey": "fee", "reason": "entry fee", "amount": 70, "paidOnly": true, "gives": Fields{"gold": 5}, "unlocks": []string{"arena"}}
		same(t, "answers", Tally([]Answer{
			trader.Spend("castle", "castle"),
			trader.Call("spendCoins", Fields{"idempotencyKey": "packs", "itemId": "gold_pack", "quantity": 2}),
			give(f.World, trader, "prize", Fields{"amount": Fields{"coins": 25, "gold": 7}, "unlocks": []string{"cape"}}),
			give(f.World, f.Player("saver"), "soon", Fields{"amount": 40, "expiresAt": "2026-12-01T00:00:00Z"}),
			f.Nobody().Call("chargeCoins", fee),
			adjust(f.World, thousand, trader, "apology", Fields{"amount": 400}),
			adjust(f.World, thousand, f.Player("undone"), "grant", Fields{"reverse": "grant-" + doc.Key("oops")}),
			trader.Verify(f.receipt("bundle")),
			transfer(f.World, f.Player("rich-moved"), f.Player("rich-receiver"), "rich"),
		}), map[string]int{"replayed": 9})
		f.Nobody().Call("chargeCoins", fee.With("amount", 71)).Want("key_reused")
		adjust(f.World, thousand, trader, "more", Fields{"amount": 501}).Want("over_allowance")
		trader.Spend("again", "daily").Want("limit_reached")
		f.Player("rich-receiver").Spend("again", "gold_pack").Want("limit_reached")
		f.verify()

		// The published catalog is in force, with its sale, although it could not be published today.
		trader.Spend("in the sale", "buy_gold").OK()
		trader.Spend("third", "gold_pack").OK()
		trader.Spend("fourth", "gold_pack").Want("limit_reached")
		f.Advance(Day)
		trader.Spend("tomorrow", "daily").OK()
		f.expect("trader", -50-50+5, nil)
		f.expectOthers("trader", catalog.Amounts{"gold": 2000})

		for _, uid := range []string{"trader", "rich-receiver"} { // each has had the first bonus
			f.Player(uid).Verify(f.Player(uid).Buy(Apple, "chest")).WantCredit(200, false)
			f.expect(uid, 200, nil)
		}
	})
}

func TestFormat2OperationsAreUndone(t *testing.T) {
	withFormat2(t, func(_ *testing.T, f *fixture) {
		f.undo("undone", "spend", "order").Want("already_reversed")
		f.undo("undone", "grant", "oops").Want("already_reversed")
		f.undo("rich-moved", "spend", "packs").Want("invalid_request")

		f.undo("trader", "spend", "packs").OK()
		f.undo("trader", "spend", "castle").OK()
		f.undo("trader", "charge", "fee").OK()
		f.undo("trader", "grant", "prize").OK()
		f.expect("trader", 100+10+70-25, access{"arena": ended, "cape": ended})
		f.expectOthers("trader", catalog.Amounts{"gold": -2000 + 400 - 5 - 7})
		f.verify()
		f.Player("trader").Call("spendCoins", Fields{"idempotencyKey": "all three", "itemId": "gold_pack", "quantity": 3}).OK()
		f.expect("trader", -150, nil)
		f.expectOthers("trader", catalog.Amounts{"gold": 3000})

		f.undo("half-undone", "spend", "hints").OK()
		f.expect("half-undone", 60, nil)
		f.Player("half-undone").WantBalance(100, 0) // the bought coins that stood in for the gift are bought ones again
		f.hear("full refund reversed")
		f.Player("debtor").WantBalance(270, 0)
		f.expect("debtor", 550, nil)
		f.hear("bundle refunded")
		f.expect("trader", -300, nil)
		f.expectOthers("trader", catalog.Amounts{"gold": -5000, "candy": -40})
	})
}

func TestFormat2CoinsExpireOnTheirDates(t *testing.T) {
	withFormat2(t, func(t *testing.T, f *fixture) {
		overdue := f.Player("overdue")
		overdue.Spend("new", "hint").Want("insufficient_funds")
		same(t, "the balance", overdue.Wallet().OK().Result.Int("balances.coins"), 5)
		f.undo("saver", "spend", "hints").OK() // it took 40 coins that expire on December 1, and 20 of December 6
		f.expect("saver", 60, nil)
		transfer(f.World, f.Player("saver"), f.Player("trader"), "new").OK()
		f.expectMove("saver", "trader")
		f.verify()

		advanceTo(f.World, "2026-12-02T00:00:00Z")
		f.expect("trader", -40, nil)
		for uid, h := range f.expected {
			if h.Others["gold"] == 3000 { // rich-receiver's, and what is left of rich-erased's
				f.expect(uid, -15, nil)
			}
		}
		f.verify()
		advanceTo(f.World, "2026-12-15T00:00:00Z")
		f.Post("cleanupExpired", nil).OK()
		f.expect("trader", -50, nil)
		f.expectOthers("trader", catalog.Amounts{"candy": -40})
		wantEntries(f.World, overdue, "grant 0 5", "grant 0 70", "expiry 0 -70")
		wantBalances(f.World, f.Player("trader"), parts{"coins": {375 + 100, 325}, "gold": {0, 7612}})
	})
}

func TestFormat2ImportsGoOn(t *testing.T) {
	withFormat2(t, func(t *testing.T, f *fixture) {
		const header = "uid,paid,free,entitlements,accountToken,paidValue,valueCurrency\n"
		wantNoWrites(f.World, func() {
			importPlayers(f.World, header+"imported,1000,50,theme_noir pass=2027-02-01T00:00:00Z,old-17,1100,JPY\nimported-debtor,-30,10\n")
		})
		result := importPlayers(f.World, header+"imported,900,50,story_manor,old-17,990,JPY\nimported-moved,130,,story_manor,,2.60,USD\nimported-erased,45\n")
		same(t, "players left out", result.Erased, 1)
		f.expect("imported", -100, access{"theme_noir": ended, "pass": ended, "story_manor": forGood})
		f.expect("imported-receiver", 30, nil)

		f.Player("imported-token").Verify(buyAt(f.World, Play, sale{product: "coins_100", token: "old-18"})).OK()
		f.expect("imported-token", 100, nil)
		wantFigures(f.World, report(f.World, monthOf(f.World, -1)), map[string]any{
			"currencies.coins.paid.imported": 1000 - 30 + 100 + 40, "deferredRevenue.imported.JPY": "1100", "deferredRevenue.imported.USD": "1.99",
		})
		wantFigures(f.World, report(f.World, monthOf(f.World, 0)), map[string]any{
			"currencies.coins.paid.imported": -100 + 30, "deferredRevenue.imported.JPY": "-110", "deferredRevenue.imported.USD": "0.61",
		})
	})
}

func TestFormat2ReportsMatchAReplay(t *testing.T) {
	withFormat2(t, func(t *testing.T, f *fixture) {
		compared := map[string]int{}
		f.catchUp()
		wantReportsToMatchReplay(t, f.Meter, compared, noon(time.May, 1), noon(time.July, 1), noon(time.July, 11), noon(time.August, 1))
		same(t, "imports and reversals were compared", min(compared["imported"], compared["reversed"]) > 0, true)
	})
}
