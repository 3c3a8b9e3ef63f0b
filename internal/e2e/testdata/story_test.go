package e2e

// This is the story that every format's database has. It compiles only in the
// released commits. See README.md.

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/db"
	"github.com/coinledger/coinledger/shared/doc"
)

const fixtureConfig = `accountNamespace: 6f1c2a0e-8b7d-4c3a-9e55-0d2b7a4c1f90
creditFrom: 2026-01-01T00:00:00Z
products:
  coins_100: {paid: 100}
  coins_500: {paid: 500, bonus: 50}
  monthly_pass: {kind: subscription, paid: 300, trial: 20, entitlement: pass}
  gold_pass: {kind: subscription, paid: 900, entitlement: gold}
  royal_pass: {kind: subscription, paid: 2000, entitlement: royal}
  remove_ads: {kind: permanent, entitlement: no_ads}
  starter: {kind: permanent, paid: 70, entitlement: badge}
items:
  theme_noir: {price: 100}
  story_manor: {price: 280}
  hint: {price: 10, repeatable: true}
testPurchases: {perProduct: 3, only: false}
`

type recorder struct {
	*World
	format   int
	stores   *backend.Stores
	receipts map[string]Receipt
	orders   []string // pairs of an order id and the one that Play reports in its place
}

// generate tells the story, and saves it. A format can add to its start, and to its last day.
func generate(t *testing.T, format int, first, last func(*recorder)) {
	w := New(t, memdb.New())
	w.Configure(fixtureConfig)
	liftLimits(w)
	// Another seed than the tests', so that their new purchases get other ids.
	g := &recorder{World: w, format: format, stores: backend.NewStores(w.Config, w.Now, 2026), receipts: map[string]Receipt{}}
	w.Play, w.Apple = g.stores.Play, g.stores.Apple
	w.Change(func(o *backend.Options) { o.Stores = g.stores })
	rewrite(w, func(_ string, status int, body string) (int, string) {
		return status, strings.NewReplacer(g.orders...).Replace(body)
	})

	first(g)
	g.subscriptions()
	g.settled()
	last(g)
	g.unfinished()
	w.TakeNotifications()

	documents, receipts, answers := w.Dump(), Fields{}, Fields{}
	for _, fields := range documents {
		for name, value := range fields {
			if bytes, ok := value.([]byte); ok {
				fields[name] = Fields{"bytes": bytes}
			}
		}
	}
	for name, r := range g.receipts {
		receipts[name] = g.describe(r)
		g.record(r, answers)
	}
	fixture := Fields{"config": fixtureConfig, "at": w.Now(), "receipts": receipts, "answers": answers}
	fixture["events"] = g.later()
	w.Must(os.WriteFile(os.Getenv("FIXTURE")+"/documents.json", []byte(g.layOut(documents, 1)+"\n"), 0o644))
	w.Must(os.WriteFile(os.Getenv("FIXTURE")+"/stores.json", []byte(g.layOut(fixture, 2)+"\n"), 0o644))
}

// layOut returns JSON with a line for each member of an object, to a depth.
func (g *recorder) layOut(value any, depth int) string {
	text, err := json.Marshal(value)
	g.Must(err)
	var members map[string]json.RawMessage
	if depth == 0 || json.Unmarshal(text, &members) != nil {
		return string(text)
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(members)) {
		lines = append(lines, g.layOut(name, 0)+": "+g.layOut(members[name], depth-1))
	}
	return "{\n" + strings.Join(lines, ",\n") + "\n}"
}

func (g *recorder) keep(name string, r Receipt) Receipt {
	g.receipts[name] = r
	return r
}

// buy has a player buy a product and present it.
func (g *recorder) buy(name, uid, store, product string) Receipt {
	return g.keep(name, buy(g.Player(uid), store, product))
}

func (g *recorder) hints(uid, key string, n int) {
	g.Player(uid).Call("spendCoins", Fields{"idempotencyKey": key, "items": []Fields{{"itemId": "hint", "quantity": n}}}).OK()
}

func (g *recorder) refund(r Receipt) {
	refund(g.World, r, 0)
	g.Deliver()
}

func (g *recorder) upgrade(r Receipt, product string) Receipt { return switchPlan(g.World, r, product) }

func (g *recorder) subscriptions() {
	w := g.World
	renewing := g.buy("play subscription", "play-subscriber", Play, "monthly_pass")
	trial := w.BuyApple(applesim.BuyOptions{Product: "monthly_pass", AccountToken: w.Player("apple-subscriber").Token(), FreeTrial: true})
	w.Player("apple-subscriber").Verify(trial).OK()
	lapsing := g.buy("lapsed", "lapsed", Apple, "monthly_pass")
	w.Deliver()
	renew(w, renewing)
	g.keep("apple subscription", renewNow(w, trial))
	lapse(w, lapsing)
	w.Deliver()

	up, back := g.buy("before upgrade", "upgraded", Apple, "monthly_pass"), g.buy("before leaving", "returned", Apple, "monthly_pass")
	g.buy("running", "running", Apple, "monthly_pass")
	g.buy("before unheard upgrade", "unheard", Apple, "monthly_pass")
	old := g.buy("before plan change", "plan-changer", Play, "monthly_pass")
	w.Advance(3 * Day)
	w.Player("upgraded").Verify(g.keep("upgrade", g.upgrade(up, "gold_pass"))).WantCredit(900, false)
	w.Player("returned").Verify(g.keep("leaving", g.upgrade(back, "gold_pass"))).WantCredit(900, false)
	w.Advance(3 * Day)
	w.Player("returned").Verify(g.keep("return", g.upgrade(back, "monthly_pass"))).OK()
	changed := w.FromPlay(w.Play.ChangePlan(old.ID, playsim.PlanChange{Product: "gold_pass", Mode: playsim.ChargeProratedPrice}))
	w.Player("plan-changer").Verify(g.keep("plan change", changed)).OK()
	w.Deliver()
	w.Advance(4 * Day)
}

func (g *recorder) settled() {
	w := g.World
	regular := w.Player("regular")
	regular.Wallet().OK()
	g.buy("play coins", "regular", Play, "coins_500")
	g.buy("apple coins", "regular", Apple, "coins_100")
	g.buy("play permanent", "regular", Play, "remove_ads")
	regular.Verify(g.keep("promo", w.BuyPlay(playsim.BuyOptions{Promo: true}))).OK()
	regular.Spend("theme", "theme_noir").OK()
	g.hints("regular", "hints", 3)
	w.Grant("regular", "welcome", 25)

	// Format 1 leaves 150 paid coins and -50 free ones. Format 2 settles them.
	opposite := func(uid string) {
		r := g.buy(uid+"'s refunded", uid, Play, "coins_500")
		g.hints(uid, "first", 5)
		g.refund(r)
		g.buy(uid+"'s second", uid, Play, "coins_100")
		g.hints(uid, "second", 5)
		g.buy(uid+"'s third", uid, Apple, "coins_100")
	}
	opposite("owes-free")
	opposite("half-moved")
	opposite("half-erased")
	r := g.buy("owes-paid's refunded", "owes-paid", Apple, "coins_100")
	g.hints("owes-paid", "first", 10)
	g.refund(r)
	w.Grant("owes-paid", "gift", 130)
	r = g.buy("debtor's refunded", "debtor", Apple, "coins_500")
	w.Player("debtor").Spend("story", "story_manor").OK()
	g.refund(r)

	partial := w.Player("partial")
	r = g.keep("play partial", w.BuyPlay(playsim.BuyOptions{Product: "coins_500", Quantity: 3, AccountToken: partial.Token()}))
	partial.Verify(r).OK()
	w.Must(w.Play.Refund(r.ID, playsim.RefundOptions{Quantity: 1}))
	nextPass(w) // found in the feed
	r = g.buy("apple partial", "partial", Apple, "coins_500")
	w.Advance(time.Minute)
	w.Must(w.Apple.Refund(r.ID, applesim.RefundOptions{Share: 40_000}))
	w.Deliver()
	r = g.buy("reversed", "partial", Apple, "coins_100")
	g.refund(r)
	reverse(w, r)
	r = g.buy("bought again", "rebuyer", Apple, "starter")
	g.refund(r)
	w.Advance(time.Minute)
	w.Player("rebuyer").Verify(g.keep("bought again", w.FromApple(w.Apple.BuyAgain(r.ID, "")))).OK()

	for _, uid := range []string{"moved", "erased", "half-moved", "half-erased"} {
		g.buy(uid+"'s permanent", uid, Apple, "remove_ads")
		if !strings.HasPrefix(uid, "half") {
			g.buy(uid+"'s coins", uid, Play, "coins_500")
		}
		w.Player(uid).Spend("theme", "theme_noir").OK()
		g.buy(uid+"'s subscription", uid, Apple, "monthly_pass")
	}
	w.Deliver()
	transfer(w, w.Player("moved"), w.Player("receiver"), "done").OK()
	erase(w, w.Player("erased")).OK()

	r = g.keep("vouched", w.BuyPlay(playsim.BuyOptions{AccountToken: w.Player("lost").Token()}))
	subject := Fields{"store": Play, "orderId": r.OrderID}
	credit(w, w.Player("vouched"), subject.With("dryRun", true)).OK()
	credit(w, w.Player("vouched"), subject.With("ticket", "T-1")).OK()
	credit(w, w.Player("regular"), subject).Want("already_claimed")
	w.Deliver()
	nextPass(w)
}

func (g *recorder) unfinished() {
	w := g.World
	play := func(name, uid string, o playsim.BuyOptions, reason string) Receipt {
		o.AccountToken = w.Player(uid).Token()
		r := g.keep(name, w.BuyPlay(o))
		w.Player(uid).Verify(r).Want(reason)
		return r
	}
	play("unknown product", "early", playsim.BuyOptions{Product: "coins_900"}, "unknown_product")
	play("too old", "veteran", playsim.BuyOptions{Time: time.Date(2025, 12, 1, 0, 0, 0, 0, time.UTC)}, "too_old")
	for _, name := range []string{"test 1", "test 2", "test 3"} {
		play(name, "tester", playsim.BuyOptions{Test: true}, "ok")
	}
	play("over the cap", "tester", playsim.BuyOptions{Test: true}, "test_limit_reached")
	twin := g.keep("order conflict", w.Player("twin").Buy(Play, "coins_100"))
	g.orders = []string{twin.OrderID, g.receipts["vouched"].OrderID}
	w.Player("twin").Verify(twin).Want("order_conflict")
	play("pending", "pending", playsim.BuyOptions{Pending: true}, "pending")
	play("pending subscription", "pending", playsim.BuyOptions{Product: "monthly_pass", Pending: true}, "pending")
	r := play("cancelled", "pending", playsim.BuyOptions{Pending: true}, "pending")
	w.Must(w.Play.Cancel(r.ID))
	w.Player("pending").Verify(r).Want("cancelled")
	unmarked := map[int]string{1: "ownership_mismatch", 2: "ok"}[g.format]
	w.Player("relative").Verify(g.keep("shared", w.BuyApple(applesim.BuyOptions{Product: "remove_ads", FamilyShared: true}))).Want(unmarked)

	const foreignToken = "0a0a0a0a-1b1b-4c2c-8d3d-4e4e4e4e4e4e"
	began := time.Date(2025, 12, 20, 0, 0, 0, 0, time.UTC)
	r = w.BuyApple(applesim.BuyOptions{Product: "monthly_pass", AccountToken: foreignToken, Time: began})
	for range 6 {
		r = renewNow(w, r)
	}
	w.Player("migrant").Verify(g.keep("previous backend's", r)).Want(unmarked)
	g.keep("unheard upgrade", g.upgrade(g.receipts["before unheard upgrade"], "gold_pass"))
	w.TakeNotifications()

	// Only notifications bring these.
	w.Guest("guest").Wallet().OK()
	w.Player("absent").Wallet().OK()
	g.keep("guest's", w.Guest("guest").Buy(Apple, "remove_ads"))
	g.keep("absent's", w.Player("absent").Buy(Apple, "remove_ads"))
	g.keep("absent's coins", w.Player("absent").Buy(Play, "coins_100"))
	g.keep("unconfirmed", w.Player("unconfirmed").Buy(Apple, "coins_100"))
	w.Deliver()
	w.Player("thief").Verify(g.receipts["absent's coins"]).Want("ownership_mismatch")
	w.Player("careless").Verify(g.receipts["absent's coins"].As("coins_500")).Want("product_mismatch")
	w.Player("thief").Verify(Receipt{Store: Play, Receipt: "made-up-token-0123456789", ProductID: "coins_100"}).Want("receipt_not_found")

	w.Play.Down(playsim.Fault{Endpoints: playsim.Finishes})
	g.buy("owed", "owed", Play, "coins_100")
	w.TakeNotifications()
	storeDown(w, Play)
	storeDown(w, Apple)
	w.Player("unconfirmed").Wallet().OK()
	play("play inbox", "outage", playsim.BuyOptions{Consumed: true}, "store_unavailable")
	w.Player("outage").Verify(g.keep("apple inbox", w.Player("outage").Buy(Apple, "coins_500"))).Want("store_unavailable")
	for _, n := range w.TakeNotifications() {
		if n.Function == "playNotification" {
			w.Notify(n)
		}
	}
	w.StoresUp()

	w.Configure("testPurchases: {only: true}")
	play("app not allowed", "staging", playsim.BuyOptions{}, "app_not_allowed")
	w.Configure(fixtureConfig)

	g.stopMove("half-moved", 1, func() { transfer(w, w.Player("half-moved"), w.Player("half-receiver"), "half") })
	g.stopMove("half-erased", 2, func() { erase(w, w.Player("half-erased")) })
}

// stopMove lets a move start and carry so many pages.
func (g *recorder) stopMove(uid string, pages int, move func()) {
	g.WrapDB(func(d db.DB) db.DB {
		return Hooks{DB: d, OnCommit: func(ctx context.Context, writes []doc.Write) error {
			if g.Doc("coinWallets/"+uid).Text("movingTo") != "" {
				if pages--; pages < 0 {
					return errBroken
				}
			}
			return d.Commit(ctx, writes)
		}}
	})
	move()
	mend(g.World)
}

// later records what happens in the stores after the database was saved.
func (g *recorder) later() Fields {
	w, events, of := g.World, Fields{}, g.receipts
	event := func(name string, r Receipt, err error) {
		w.Must(err)
		answers, notifications := Fields{}, []Fields{}
		g.record(r, answers)
		for _, n := range w.TakeNotifications() {
			notifications = append(notifications, Fields{"function": n.Function, "body": g.parse(string(n.Body))})
		}
		events[name] = Fields{"at": w.Now(), "receipt": g.describe(r), "answers": answers, "notifications": notifications}
	}
	w.Advance(time.Hour)
	event("payment", w.FromPlay(w.Play.Settle(of["pending"].ID)), nil)
	event("subscription's payment", w.FromPlay(w.Play.Settle(of["pending subscription"].ID)), nil)
	event("second unit refunded", of["play partial"], w.Play.Refund(of["play partial"].ID, playsim.RefundOptions{Quantity: 1}))
	event("partial refund reversed", of["apple partial"], w.Apple.Reverse(of["apple partial"].ID, 0))
	event("full refund reversed", of["debtor's refunded"], w.Apple.Reverse(of["debtor's refunded"].ID, 0))
	for _, name := range []string{"moved's coins", "erased's coins", "half-moved's second", "half-erased's second"} {
		event(name+" refunded", of[name], w.Play.Refund(of[name].ID, playsim.RefundOptions{}))
	}

	// These subscriptions began 10 days and some minutes before the database was saved.
	began := w.Doc("coinWallets/running/entitlements/pass").Time("expiresAt").Add(-month)
	w.Advance(began.Add(18 * Day).Sub(w.Now()))
	event("running is upgraded", g.upgrade(of["running"], "gold_pass"), nil)
	event("upgraded is upgraded", g.upgrade(of["upgrade"], "royal_pass"), nil)
	event("returned is upgraded", g.upgrade(of["return"], "royal_pass"), nil)
	if g.format > 1 {
		event("bundle refunded", of["bundle"], w.Play.Refund(of["bundle"].ID, playsim.RefundOptions{}))
	}
	w.Advance(12 * Day)
	event("play renewal", renewNow(w, of["play subscription"]), nil)
	event("apple renewal", renewNow(w, of["apple subscription"]), nil)
	return events
}

func (g *recorder) describe(r Receipt) Fields {
	return Fields{"store": r.Store, "productId": r.ProductID, "receipt": unsign(r.Receipt)}
}

// record adds every answer that a store would now give about a purchase.
func (g *recorder) record(r Receipt, answers Fields) {
	var paths []string
	if app := backend.PlayPath + "/androidpublisher/v3/applications/" + App; r.Store == Play {
		p := g.AtPlay(r)
		paths = []string{app + "/purchases/subscriptionsv2/tokens/" + p.ID}
		if p.Kind != playsim.Subscription {
			paths = []string{app + "/purchases/productsv2/tokens/" + p.ID, app + "/purchases/products/" + p.Product + "/tokens/" + p.ID}
		}
		for _, period := range p.Periods {
			if period.OrderID != "" {
				paths = append(paths, app+"/orders/"+period.OrderID)
			}
		}
	} else {
		p, err := g.Apple.Get(r.ID)
		g.Must(err)
		api := backend.ApplePath + "/inApps"
		if p.Kind == applesim.Subscription {
			paths = []string{api + "/v1/subscriptions/" + p.ID, api + "/v2/history/" + p.ID}
		}
		for _, period := range p.Periods {
			paths = append(paths, api+"/v1/transactions/"+period.TransactionID)
		}
	}
	for _, path := range paths {
		request, response := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+g.bearer())
		g.stores.ServeHTTP(response, request)
		body, _ := io.ReadAll(response.Body)
		if response.Code != http.StatusOK {
			g.T.Fatalf("%s: %d %s", path, response.Code, body)
		}
		// Without the simulators' own prefix.
		answers["/"+strings.SplitN(path, "/", 4)[3]] = g.parse(strings.NewReplacer(g.orders...).Replace(string(body)))
	}
}

// bearer is a token for Apple's API, whose simulator doesn't check the signature.
func (g *recorder) bearer() string {
	token := jwt.NewWithClaims(jwt.SigningMethodES256, jwt.MapClaims{
		"iss": "issuer", "iat": g.Now().Unix(), "exp": g.Now().Add(time.Minute).Unix(), "aud": "appstoreconnect-v1", "bid": App,
	})
	token.Header["kid"] = "key"
	text, err := token.SigningString()
	g.Must(err)
	return text + "." + base64.RawURLEncoding.EncodeToString(make([]byte, 64))
}

func (g *recorder) parse(text string) any {
	var value any
	g.Must(json.Unmarshal([]byte(text), &value))
	return unsign(value)
}

// unsign replaces each JWS with {"signed": its payload}.
func unsign(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for name := range v {
			v[name] = unsign(v[name])
		}
	case []any:
		for i := range v {
			v[i] = unsign(v[i])
		}
	case string:
		if parts := strings.Split(v, "."); len(parts) == 3 && strings.HasPrefix(v, "eyJ") {
			var payload any
			if text, err := base64.RawURLEncoding.DecodeString(parts[1]); err != nil || json.Unmarshal(text, &payload) != nil {
				panic("a JWS has no JSON payload")
			}
			return map[string]any{"signed": unsign(payload)}
		}
	}
	return value
}
