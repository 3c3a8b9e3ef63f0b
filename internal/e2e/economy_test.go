package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

const economy = `
currencies: {gold: {}, booster: {}}
products:
  coins_100: {firstBonus: 100}
  starter: {paid: 300, bonus: {gold: 5000, booster: 3}}
items:
  gold_pack: {price: 50, gives: {gold: 1000}, repeatable: true, limit: {count: 3, per: day}}
  castle: {price: {coins: 10, gold: 400}, repeatable: true}
  crown: {price: {gold: 100}}`

func withEconomy(t *testing.T, test func(t *testing.T, w *World, a User)) {
	each(t, func(t *testing.T, w *World) {
		w.Configure(economy)
		test(t, w, w.Player("a"))
	})
}

func give(w *World, u User, key string, more Fields) Answer {
	return w.Nobody().Call("grantCoins", more.With("uid", u.UID).With("idempotencyKey", key).With("reason", "test"))
}

func TestALimitHoldsOverFourInstances(t *testing.T) {
	withEconomy(t, func(t *testing.T, w *World, a User) {
		w.Grant("a", "gift", 1000)
		w.Scale(4)
		answers := Together(12, func(i int) Answer { return a.Spend(fmt.Sprint(i), "gold_pack") })
		same(t, "answers", Tally(answers), map[string]int{"ok": 3, "limit_reached": 9})
		wantBalances(w, a, parts{"coins": {0, 850}, "gold": {0, 3000}})
	})
}

func TestAFirstBonusIsGivenOnceOverFourInstances(t *testing.T) {
	withEconomy(t, func(t *testing.T, w *World, a User) {
		a.Verify(w.BuyPlay(playsim.BuyOptions{Test: true, AccountToken: a.Token()})).WantCredit(200, false)
		a.Verify(w.BuyPlay(playsim.BuyOptions{Promo: true})).WantCredit(100, false)
		var receipts []Receipt
		for range 8 {
			receipts = append(receipts, a.Buy(Apple, "coins_100"))
		}
		w.Scale(4)
		same(t, "answers", Tally(Together(8, func(i int) Answer { return a.Verify(receipts[i]) })), map[string]int{"ok": 8})
		a.WantBalance(800, 300+100)
	})
}

func TestAPriceInTwoCurrenciesIsAllOrNothingOverFourInstances(t *testing.T) {
	withEconomy(t, func(t *testing.T, w *World, a User) {
		give(w, a, "gift", Fields{"amount": Fields{"coins": 1000, "gold": 1300}}).OK()
		w.Scale(4)
		answers := Together(12, func(i int) Answer { return a.Spend(fmt.Sprint(i), "castle") })
		same(t, "answers", Tally(answers), map[string]int{"ok": 3, "insufficient_funds": 9})
		wantBalances(w, a, parts{"coins": {0, 970}, "gold": {0, 100}})
	})
}

func TestASpendInSeveralCurrenciesTakesTwoRPCs(t *testing.T) {
	withEconomy(t, func(t *testing.T, w *World, a User) {
		w.Grant("a", "gift", 100)
		for _, item := range []string{"gold_pack", "castle", "crown"} {
			w.Meter.Reset()
			a.Spend(item, item).OK()
			same(t, "RPCs for "+item, w.Meter.Reset().RPCs(), 2)
		}
		stale := a.Call("spendCoins", Fields{"idempotencyKey": "k", "itemId": "castle", "expectedTotal": 10}).Want("price_changed")
		same(t, "the message", stale.Message, `the order costs {"coins":10,"gold":400}, which is not its expectedTotal`)
		same(t, "charged by a replay", a.Spend("castle", "castle").OK().Result.Map("charged"), Fields{"coins": 10.0, "gold": 400.0})
		wantBalances(w, a, parts{"coins": {0, 40}, "gold": {0, 500}})
	})
}

func TestASlowPaymentIsValuedAsWhenItWasOrdered(t *testing.T) {
	t.Parallel()
	for _, seenPending := range []bool{true, false} {
		t.Run(fmt.Sprint("seen pending ", seenPending), func(t *testing.T) {
			each(t, func(_ *testing.T, w *World) {
				w.Configure("sales: [{from: 2026-06-02T00:00:00Z, until: 2026-06-03T00:00:00Z, products: {coins_100: {bonus: 50}}}]")
				orderAndPayADayLater := func(u User) {
					r := w.BuyPlay(playsim.BuyOptions{Pending: true, AccountToken: u.Token()})
					if seenPending {
						u.Verify(r).Want("pending")
					}
					w.Advance(Day)
					_, err := w.Play.Settle(r.ID)
					w.Must(err)
					u.Verify(r).OK()
				}
				before, during := w.Player("before"), w.Player("during")
				orderAndPayADayLater(before)
				orderAndPayADayLater(during)
				before.WantBalance(100, 0)
				during.WantBalance(100, 50)
			})
		})
	}
}

func TestRefundsDebtTransfersAndErasureCoverEveryCurrency(t *testing.T) {
	withEconomy(t, func(t *testing.T, w *World, a User) {
		b := w.Player("b")
		pack := buy(a, Apple, "starter")
		a.Spend("1", "crown").OK()
		a.Spend("2", "gold_pack").OK()
		give(w, a, "gift", Fields{"amount": Fields{"booster": 7}, "expiresAt": w.Now().Add(Day), "metadata": Fields{"for": "a's birthday"}}).OK()
		give(w, b, "gift", Fields{"amount": 200}).OK()
		b.Call("spendCoins", Fields{"idempotencyKey": "k", "itemId": "gold_pack", "quantity": 2}).OK()
		same(t, "moved", transfer(w, a, b, "k").OK().Result.Map("moved"), Fields{"coins": 250.0, "gold": 5900.0, "booster": 10.0})
		wantBalances(w, a, parts{})
		b.Spend("over", "gold_pack").Want("limit_reached")

		refund(w, pack, 0)
		w.Deliver()
		wantBalances(w, b, parts{"coins": {0, 50}, "gold": {0, 2900}, "booster": {0, 7}})
		erase(w, a).OK()
		erase(w, b).OK()
		same(t, "mentions", len(mentions(w, "birthday"))+len(mentions(w, "coinWallets/b")), 0)
		w.Advance(Day)
		same(t, "wallets with expired coins", w.Post("cleanupExpired", nil).OK().Result.Int("wallets"), 1)
	})
}

func TestASpendTakesTheCoinsThatExpireSoonest(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		buy(a, Play, "coins_500")
		give(w, a, "late", Fields{"amount": 40, "expiresAt": w.Now().Add(2 * Day)}).OK()
		give(w, a, "soon", Fields{"amount": 30, "expiresAt": w.Now().Add(Day)}).OK()
		spendHints(a, "k", 40)
		w.Advance(2*Day - time.Millisecond)
		same(t, "the balance", a.Wallet().OK().Result.Int("balances.coins"), 580)
		w.Advance(time.Millisecond)
		same(t, "the balance", a.Wallet().OK().Result.Int("balances.coins"), 550)
		wantEntries(w, a, "purchase 500 50", "grant 0 40", "grant 0 30", "spend 0 -40", "expiry 0 -30")
	})
}

func TestAProductNeitherPromisesNorReportsACurrencyThatHasEnded(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		w.Configure(`
currencies: {candy: {endsAt: 2026-01-02T00:00:00Z}}
products: {party: {paid: 10, bonus: {coins: 1, candy: 7}, firstBonus: {coins: 2, candy: 9}}}`)
		a := w.Player("a")
		same(t, "the product", a.Wallet("prices").OK().Result.Map("products.party"), Fields{"paid": 10.0, "bonus": 1.0, "firstBonus": 2.0})
		same(t, "credited", a.Verify(a.Buy(Apple, "party")).OK().Result.Map("credited"), Fields{"coins": 13.0})
		wantBalances(w, a, parts{"coins": {10, 3}})
	})
}

func TestCleanupReadsOnlyTheWalletsThatAreDue(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		for i := range 30 {
			give(w, w.Player(fmt.Sprint(i)), "k", Fields{"amount": 5, "expiresAt": w.Now().Add(time.Duration(i+1) * Day)}).OK()
		}
		w.Advance(2 * Day)
		w.Meter.Reset()
		same(t, "wallets", w.Post("cleanupExpired", nil).OK().Result.Int("wallets"), 2)
		if cost := w.Meter.Reset(); cost.Reads > 8 {
			t.Errorf("the run took %+v", cost)
		}
	})
}

func TestAWalletsExpiryDatesAreBounded(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		for i := range 450 {
			give(w, a, fmt.Sprint(i), Fields{"amount": 1, "expiresAt": w.Now().Add(time.Duration(i+1) * time.Hour)}).OK()
		}
		same(t, "dates", len(w.Doc("coinWallets/a").List("expiring")), 400)
		w.Advance(449 * time.Hour)
		same(t, "the balance", a.Wallet().OK().Result.Int("balances.coins"), 1)
	})
}

func TestAnOrderThatWasRefusedAsExpiredIsNeverCharged(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		a := w.Player("a")
		w.Grant("a", "gift", 100)
		order := Fields{"idempotencyKey": "k", "itemId": "hint", "expiresAt": w.Now().Add(time.Second)}
		beforeCommit(w, a.Path("ledger"), func() {
			w.Advance(time.Second)
			a.Call("spendCoins", order).Want("expired")
			w.Advance(-time.Second) // the first instance's clock is behind
		})
		a.Call("spendCoins", order).Want("expired")
		a.WantBalance(0, 100)
	})
}

func TestGetWalletWithIDsReadsOnlyThose(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		var items []string
		var season []Fields
		for i := range 200 {
			items, season = append(items, fmt.Sprintf("episode_%d: {price: 1}", i)), append(season, Fields{"itemId": fmt.Sprint("episode_", i)})
		}
		w.Configure("items: {" + strings.Join(items, ", ") + "}")
		a := w.Player("a")
		w.Grant("a", "gift", 200)
		a.Call("spendCoins", Fields{"idempotencyKey": "k", "items": season}).OK()
		a.Wallet().OK()
		w.Meter.Reset()
		answer := a.Call("getWallet", Fields{"ids": []string{"episode_7", "theme_noir", "episode_7", "unknown"}}).OK().Result
		same(t, "reads", w.Meter.Reset().Reads, 5)
		same(t, "prices", answer.Map("prices"), Fields{"episode_7": 1.0, "theme_noir": 100.0})
		same(t, "entitlements", answer.Map("entitlements"), Fields{"episode_7": map[string]any{"expiresAt": nil}})
	})
}

func TestAChargeHasItsOwnKeysAndContent(t *testing.T) {
	withEconomy(t, func(t *testing.T, w *World, a User) {
		buy(a, Play, "coins_500")
		w.Grant("a", "k", 10)
		a.Spend("k", "hint").OK()
		charge := Fields{"uid": "a", "idempotencyKey": "k", "reason": "entry fee", "amount": 70, "gives": Fields{"gold": 5}, "unlocks": []string{"arena", "cape"}}
		call := func(data Fields) Answer { return w.Nobody().Call("chargeCoins", data) }
		call(charge).OK()
		same(t, "replayed", call(charge.With("unlocks", []string{"cape", "arena"}).With("reason", "other")).OK().Replayed, true)
		for field, value := range (Fields{"amount": 71, "gives": Fields{"gold": 6}, "unlocks": []string{"arena"}, "paidOnly": true}) {
			call(charge.With(field, value)).Want("key_reused")
		}
		fresh := charge.With("idempotencyKey", "new")
		for _, bad := range []Fields{
			fresh.With("amount", -1), fresh.With("amount", 0), fresh.With("amount", Fields{"gems": 1}), fresh.With("gives", Fields{"gold": -1}),
			fresh.With("items", []Fields{{"itemId": "hint"}}), fresh.With("unlocks", []string{"a/b"}), fresh.With("reason", " "),
			fresh.With("metadata", Fields{"text": strings.Repeat("x", 1024)}), fresh.With("metadata", 5),
		} {
			call(bad).Want("invalid_request")
		}
		wantBalances(w, a, parts{"coins": {480, 0}, "gold": {0, 5}})
		wantAccess(w, a, access{"arena": forGood, "cape": forGood})
	})
}

func TestOnlyTheHeldPurchasesThatAChangeConcernsAreReviewed(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		for _, product := range []string{"gems", "rubies", "rubies", "rubies"} {
			a.Verify(w.BuyPlay(playsim.BuyOptions{Product: product, AccountToken: a.Token()})).Want("unknown_product")
		}
		w.Configure("items: {hint: {price: 11}}\nproducts: {gems: {paid: 7}}")
		reviewed := 0
		w.WrapDB(func(d db.DB) db.DB {
			return Hooks{DB: d, OnQuery: func(ctx context.Context, q doc.Query) ([]doc.Snapshot, error) {
				page, err := d.Query(ctx, q)
				if q.Field == "blockedBy" && q.Op == doc.Equal {
					reviewed += len(page)
				}
				return page, err
			}}
		})
		nextPass(w)
		same(t, "purchases reviewed", reviewed, 1)
		a.WantBalance(7, 0)
	})
}
