package audit_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coinledger/coinledger"
	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const app = "com.example.sleuth"

type object = map[string]any

// world writes a database through the real functions.
type world struct {
	t *testing.T
	*backend.Instance
	client call.Client
	ticks  atomic.Int64
}

func newWorld(t *testing.T, d db.DB) *world { return newWorldWith(t, d, "") }

// newWorldWith has more currencies.
func newWorldWith(t *testing.T, d db.DB, currencies string) *world {
	cfg, err := configfile.Parse([]byte(strings.NewReplacer(
		"\nproducts:\n", `
currencies: {gold: {}, `+currencies+`}
products:
  starter: {kind: permanent, paid: 70, entitlement: badge}
  chest: {paid: {coins: 100, gold: 10}, bonus: {gold: 500}}
  season: {paid: 100, entitlement: vip, lasts: 30d}
`, "\nitems:\n", `
items:
  gold_pack: {price: 50, gives: {gold: 1000}, repeatable: true, limit: {count: 3, per: day}}
  castle: {price: {coins: 10, gold: 400}}
  vip_day: {price: 0, repeatable: true, entitlement: vip, lasts: 1d}
  vip_moment: {price: 0, repeatable: true, entitlement: vip, lasts: 1s}
  rent: {price: 0, entitlement: episode, lasts: 1h}
`).Replace(string(coinledger.ExampleConfig))), time.Time{})
	must(t, err)
	w, start := &world{t: t}, time.Now()
	// A fast clock orders the stores' events, and keeps rate limits away.
	now := func() time.Time { return start.Add(time.Duration(w.ticks.Add(1)) * 20 * time.Millisecond) }
	w.Instance, err = backend.New(backend.Options{Config: cfg, DB: d, Now: now})
	must(t, err)
	w.client = call.Client{BaseURL: "http://in-process.invalid", HTTP: &http.Client{Transport: backend.InProcess{Handler: w.Instance}}}
	return w
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w *world) call(uid, function string, data object, result any) error {
	token := backend.IDToken(w.Config.Project, auth.Caller{UID: uid, Operator: uid == "operator", Allowance: `{"coins": 100, "gold": 100}`}, w.Now())
	return w.client.Call(w.t.Context(), function, token, data, result)
}

func (w *world) verify(uid, store, receipt, product string) (receiptID string, err error) {
	var answer struct{ ReceiptID string }
	err = w.call(uid, "verifyReceipt", object{"store": store, "receipt": receipt, "productId": product}, &answer)
	return answer.ReceiptID, err
}

func (w *world) buy(uid, product string, kind playsim.Kind, quantity int) (token, receiptID string, err error) {
	p, err := w.Simulators.Play.Buy(playsim.BuyOptions{App: app, Product: product, Kind: kind, Quantity: quantity})
	if err == nil {
		receiptID, err = w.verify(uid, "google_play", p.Receipt, product)
	}
	return p.ID, receiptID, err
}

func (w *world) refund(token string, quantity int) error {
	return errors.Join(w.Simulators.Play.Refund(token, playsim.RefundOptions{Quantity: quantity}), w.notify(),
		w.client.Post(w.t.Context(), "reconcileStores?now=1", "", nil, nil))
}

func (w *world) notify() (err error) {
	for _, n := range w.Simulators.Play.TakeNotifications() {
		if n.Type == "voidedPurchaseNotification" {
			err = errors.Join(err, w.client.Post(w.t.Context(), "playNotification", "", n.Body(), nil))
		}
	}
	for _, n := range w.Simulators.Apple.TakeNotifications() {
		if strings.HasPrefix(n.Type, "REFUND") {
			err = errors.Join(err, w.client.Post(w.t.Context(), "appStoreNotification", "", n.Body(), nil))
		}
	}
	return err
}

func (w *world) key() string { return fmt.Sprint(w.ticks.Add(1)) }

func (w *world) spend(uid, item string) error {
	return w.call(uid, "spendCoins", object{"idempotencyKey": w.key(), "itemId": item}, nil)
}

func (w *world) grant(uid string, amount int) error {
	return w.call("server", "grantCoins", object{"uid": uid, "idempotencyKey": w.key(), "amount": amount, "reason": "gift"}, nil)
}

func (w *world) transfer(from, to string) error {
	return w.call("operator", "adminTransfer", object{"from": from, "to": to, "idempotencyKey": w.key(), "reason": "lost phone"}, nil)
}

func (w *world) erase(uid string) error {
	return w.call("server", "eraseWallet", object{"uid": uid}, nil)
}

// books names the documents that populate leaves.
type books struct {
	coins, pass, moved, rebought string // receipt ids
}

// populate goes through everything that can happen to a wallet.
func (w *world) populate() (b books) {
	t := w.t
	buy := func(uid, product string, kind playsim.Kind, quantity int) (string, string) {
		token, id, err := w.buy(uid, product, kind, quantity)
		must(t, err)
		return token, id
	}
	// ann's entries: 1 purchase, 2 spend, 3 grant, 4 spend, 5 subscription.
	_, b.coins = buy("ann", "coins_500", playsim.Consumable, 1)
	must(t, errors.Join(w.spend("ann", "theme_noir"), w.grant("ann", 30), w.spend("ann", "hint")))
	_, b.pass = buy("ann", "monthly_pass", playsim.Subscription, 1)

	// A purchase whose credit stays in bob's wallet and whose refund is in dan's.
	token, id := buy("bob", "coins_500", playsim.Consumable, 3)
	b.moved = id
	buy("bob", "remove_ads", playsim.Permanent, 1)
	must(t, errors.Join(w.spend("bob", "story_manor"), w.transfer("bob", "cat"), w.transfer("cat", "dan"), w.refund(token, 1)))

	// Both ends of a transfer are erased, and a refund follows.
	token, _ = buy("eve", "coins_500", playsim.Consumable, 1)
	must(t, errors.Join(w.spend("eve", "theme_noir"), w.transfer("eve", "fay"), w.erase("eve"), w.erase("fay"), w.refund(token, 0), w.grant("eve", 5)))

	// Refunded in full, and bought again by someone else.
	apple := w.Simulators.Apple
	p, err := apple.Buy(applesim.BuyOptions{App: app, Product: "starter", Kind: applesim.Permanent})
	must(t, err)
	b.rebought, err = w.verify("gil", "app_store", p.Receipt, "starter")
	must(t, errors.Join(err, apple.Refund(p.ID, applesim.RefundOptions{}), w.notify()))
	p, err = apple.BuyAgain(p.ID, "")
	must(t, err)
	_, err = w.verify("hal", "app_store", p.Receipt, "starter")
	must(t, err)
	return b
}

// hooked runs functions around the calls of a database.
type hooked struct {
	db.DB
	beforeRead, afterCommit func()
	committing              sync.Mutex // reconciliation commits from several goroutines
}

func (h *hooked) Get(ctx context.Context, paths []doc.Path) ([]doc.Snapshot, error) {
	run(h.beforeRead)
	return h.DB.Get(ctx, paths)
}

func (h *hooked) Query(ctx context.Context, q doc.Query) ([]doc.Snapshot, error) {
	run(h.beforeRead)
	return h.DB.Query(ctx, q)
}

func (h *hooked) Commit(ctx context.Context, writes []doc.Write) error {
	h.committing.Lock()
	defer h.committing.Unlock()
	defer run(h.afterCommit)
	return h.DB.Commit(ctx, writes)
}

func run(hook func()) {
	if hook != nil {
		hook()
	}
}
