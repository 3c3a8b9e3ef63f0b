package e2e

// This file compiles only in commit 94c30df. See ../README.md.

import (
	"net/http"
	"os"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/playsim"
)

func TestGenerateFixture(t *testing.T) {
	generate(t, 2, func(g *recorder) {
		g.publish("")
		g.imports()
	}, func(g *recorder) {
		g.publish(harmful)
		g.economy()
		g.expiry()
		g.reversals()
		g.moves()
		g.pause()
	})
}

// harmful is what that release let a studio publish: exchanges that gain as a
// cycle during a sale, and a sale that gives less.
const harmful = `  buy_gold: {price: 100, gives: {gold: 1000}, repeatable: true}
  sell_gold: {price: {gold: 1000}, gives: 80, repeatable: true}
sales:
  - {from: 2026-07-11T00:00:00Z, until: 2026-07-12T00:00:00Z, items: {buy_gold: {price: 50}}}
  - {from: 2026-11-01T00:00:00Z, until: 2026-11-02T00:00:00Z, products: {bundle: {bonus: 50}}}
`

var december = time.Date(2026, time.December, 1, 0, 0, 0, 0, time.UTC)

func (g *recorder) publish(more string) {
	text, err := os.ReadFile(os.Getenv("FIXTURE") + "/catalog.yaml")
	g.Must(err)
	g.Nobody().Call("publishCatalog", Fields{"catalog": string(text) + more}).OK()
	g.Restart()
}

func (g *recorder) undo(u User, key string, what Answer) {
	adjust(g.World, thousand, u, key, Fields{"reverse": what.OK().Result.Text("entryId")}).OK()
}

func (g *recorder) imports() {
	g.Configure("currencies: {gold: {}}") // the test helper checks a file against the deployed catalog
	const header = "uid,paid,free,gold.free,entitlements,accountToken,paidValue,valueCurrency\n"
	importPlayers(g.World, header+`imported,1200,50,70,theme_noir pass=2027-02-01T00:00:00Z,old-17,1200,JPY
imported-debtor,-30,10
imported-token,,,,,old-18
imported-moved,100,,,story_manor,,1.99,USD
imported-erased,40
`)
	g.hints("imported", "hints", 10)
	importPlayers(g.World, header+"imported,1000,50,70,theme_noir pass=2027-02-01T00:00:00Z,old-17,1100,JPY\n")
}

func (g *recorder) economy() {
	w, trader := g.World, g.Player("trader")
	g.buy("chest", "trader", Apple, "chest")
	g.buy("bundle", "trader", Play, "bundle")
	trader.Call("spendCoins", Fields{"idempotencyKey": "packs", "itemId": "gold_pack", "quantity": 2}).OK()
	trader.Spend("castle", "castle").OK()
	trader.Spend("daily", "daily").OK()
	trader.Spend("sale", "buy_gold").OK()
	trader.Call("spendCoins", Fields{"idempotencyKey": "late", "itemId": "hint", "expiresAt": w.Now().Add(-time.Second)}).Want("expired")
	give(w, trader, "prize", Fields{"amount": Fields{"coins": 25, "gold": 7}, "unlocks": []string{"cape"}, "metadata": Fields{"rank": 1}}).OK()
	w.Nobody().Call("chargeCoins", Fields{
		"uid": "trader", "idempotencyKey": "fee", "reason": "entry fee", "amount": 70, "paidOnly": true, "gives": Fields{"gold": 5}, "unlocks": []string{"arena"},
	}).OK()
	adjust(w, thousand, trader, "apology", Fields{"amount": 400, "ticket": "T-2"}).OK()
	adjust(w, thousand, trader, "too much", Fields{"amount": -100}).OK()
	adjust(w, thousand, trader, "far too much", Fields{"amount": 900}).Want("over_allowance")
}

func (g *recorder) expiry() {
	w, saver := g.World, g.Player("saver")
	g.buy("saver's", "saver", Play, "coins_100")
	give(w, saver, "brief", Fields{"amount": 30, "expiresAt": w.Now().Add(time.Second)}).OK()
	give(w, saver, "soon", Fields{"amount": 40, "expiresAt": december}).OK()
	give(w, saver, "late", Fields{"amount": 50, "expiresAt": december.Add(5 * Day)}).OK()
	// Nothing opens this wallet again, so its expiry has no entry.
	w.Grant("overdue", "lasting", 5)
	give(w, w.Player("overdue"), "brief", Fields{"amount": 70, "expiresAt": w.Now().Add(time.Second)}).OK()
	w.Advance(time.Second)
	g.hints("saver", "hints", 6)
}

func (g *recorder) reversals() {
	w, undone, halfUndone := g.World, g.Player("undone"), g.Player("half-undone")
	g.buy("undone's", "undone", Apple, "coins_500")
	g.undo(undone, "spend", undone.Call("spendCoins", Fields{"idempotencyKey": "order", "items": []Fields{{"itemId": "theme_noir"}, {"itemId": "gold_pack"}}}))
	g.undo(undone, "grant", give(w, undone, "oops", Fields{"amount": 20, "unlocks": []string{"cape"}}))

	// The gift is spent and then reversed, so paid coins settle its debt.
	g.buy("half-undone's", "half-undone", Play, "coins_100")
	gift := give(w, halfUndone, "gift", Fields{"amount": 60, "expiresAt": december})
	g.hints("half-undone", "hints", 6)
	g.undo(halfUndone, "gift", gift)
	halfUndone.WantBalance(40, 0)
}

func (g *recorder) moves() {
	w := g.World
	for _, uid := range []string{"rich-moved", "rich-erased"} {
		u := w.Player(uid)
		g.buy(uid+"'s chest", uid, Apple, "chest")
		u.Call("spendCoins", Fields{"idempotencyKey": "packs", "itemId": "gold_pack", "quantity": 3}).OK()
		give(w, u, "gift", Fields{"amount": 15, "expiresAt": december}).OK()
		g.undo(u, uid, u.Spend("hint", "hint"))
	}
	transfer(w, w.Player("rich-moved"), w.Player("rich-receiver"), "rich").OK()
	transfer(w, w.Player("imported-moved"), w.Player("imported-receiver"), "imported").OK()
	erase(w, w.Player("rich-erased")).OK()
	erase(w, w.Player("imported-erased")).OK()
	w.Deliver()
}

// pause has Play ask for a wait, which is over when the database is saved.
func (g *recorder) pause() {
	g.Play.Down(playsim.Fault{Status: http.StatusTooManyRequests, Reason: "rateLimitExceeded", RetryAfter: time.Second})
	g.ReconcileNow()
	g.StoresUp()
	g.Advance(time.Second)
}
