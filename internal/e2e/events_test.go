package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/coinledger/coinledger/internal/check/audit"
	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/shared/ledger/event"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// eventReader returns a function that checks the events which were stored since
// its last call. Each is written as its type, its uid, and its paid and free coins.
func eventReader(t *testing.T, w *World) func(want ...string) []Fields {
	seen := map[string]bool{}
	return func(want ...string) (events []Fields) {
		t.Helper()
		for id, stored := range w.Collection("coinEvents") {
			if !seen[id] {
				var e Fields
				w.Must(json.Unmarshal([]byte(stored.Text("json")), &e))
				seen[id], events = true, append(events, e)
			}
		}
		slices.SortFunc(events, func(a, b Fields) int {
			return cmp.Or(cmp.Compare(a.Text("uid"), b.Text("uid")), cmp.Compare(a.Int("version"), b.Int("version")), cmp.Compare(a.Int("seq"), b.Int("seq")))
		})
		var got []string
		for _, e := range events {
			got = append(got, fmt.Sprint(e.Text("type"), " ", e.Text("uid"), " ", e.Int("changes.coins.paid"), e.Int("changes.coins.free")))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("the new events are %q, want %q", got, want)
		}
		return events
	}
}

// wantInEvent compares some of an event's fields with JSON.
func wantInEvent(t *testing.T, e Fields, format string, args ...any) {
	t.Helper()
	var want map[string]any
	if err := json.Unmarshal(fmt.Appendf(nil, format, args...), &want); err != nil {
		t.Fatal(err)
	}
	for name, value := range want {
		if diff := gocmp.Diff(value, e[name]); diff != "" {
			t.Errorf("%s of the %s event (-want +got):\n%s", name, e["type"], diff)
		}
	}
}

func TestEachOperationIsOneEvent(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		w.Configure("events: {}\ncurrencies: {gold: {}}\nitems: {gold_pack: {price: 50, gives: {gold: 7}, repeatable: true}}")
		alice, next := w.Player("alice"), eventReader(t, w)

		receipt := alice.Buy(Apple, "coins_100")
		receiptID := alice.Verify(receipt).OK().Result.Text("receiptId")
		wantInEvent(t, next("purchase alice 100 0")[0], `{"receiptId": %q, "orderId": %q, "store": "app_store", "productId": "coins_100",
			"country": "US", "price": {"amount": "0.99", "currency": "USD"}, "share": 1, "time": "2026-06-01T12:00:00Z", "version": %d,
			"balances": {"coins": {"paid": 100, "free": 0}}}`, receiptID, w.Doc("coinReceipts/"+receiptID).Text("transactionId"), w.Doc("coinWallets/alice").Int("version"))

		spent := alice.Spend("theme", "theme_noir").OK().Result.Text("entryId")
		wantInEvent(t, next("spend alice -100 0")[0], `{"entryId": %q, "items": [{"itemId": "theme_noir", "quantity": 1}],
			"entitlements": {"theme_noir": {"active": true, "expiresAt": null}}}`, spent)

		alice.Verify(receipt).WantCredit(100, true)
		alice.Spend("theme", "theme_noir").OK()
		alice.Spend("too dear", "hint").Want("insufficient_funds")
		alice.Wallet().OK()
		next()

		w.Grant("alice", "gift", 200)
		alice.Spend("exchange", "gold_pack").OK()
		wantInEvent(t, next("grant alice 0 200", "spend alice 0 -50")[1],
			`{"changes": {"coins": {"paid": 0, "free": -50}, "gold": {"paid": 0, "free": 7}}}`)

		// The bought coins are gone, so free ones pay for the refund.
		refund(w, receipt, 0)
		w.Deliver()
		wantInEvent(t, next("refund alice -100 0")[0], `{"receiptId": %q, "share": -1, "refundedPercent": 100,
			"settlement": {"coins": {"paid": 100, "free": -100}},
			"balances": {"coins": {"paid": 0, "free": 50}, "gold": {"paid": 0, "free": 7}}}`, receiptID)

		reversal := Fields{"uid": "alice", "idempotencyKey": "undo", "reverse": spent, "reason": "a mistake", "dryRun": true}
		support := w.Operator("support")
		support.Allowance = `{"coins": 1000}`
		support.Call("adminAdjust", reversal).OK()
		next()
		delete(reversal, "dryRun")
		support.Call("adminAdjust", reversal).OK()
		wantInEvent(t, next("reversal alice 100 0")[0], `{"reverses": %q, "items": [{"itemId": "theme_noir", "quantity": 1}],
			"entitlements": {"theme_noir": {"active": false, "expiresAt": null}}}`, spent)

		for i := range 3 {
			expiresAt := w.Now().Add(time.Duration(i+1) * time.Hour)
			w.Nobody().Call("grantCoins", Fields{"uid": "alice", "idempotencyKey": fmt.Sprint(i), "amount": 5, "reason": "x", "expiresAt": expiresAt}).OK()
		}
		next("grant alice 0 5", "grant alice 0 5", "grant alice 0 5")
		w.Advance(Day)
		alice.Spend("later", "hint").OK()
		next("expiry alice 0 -15", "spend alice 0 -10")
	})
}

func TestAPurchaseWithoutCoinsHasEvents(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		w.Configure("events: {}")
		alice, next := w.Player("alice"), eventReader(t, w)
		receipt := alice.Buy(Apple, "remove_ads")
		alice.Verify(receipt).OK()
		w.Deliver()
		wantInEvent(t, next("purchase alice 0 0")[0], `{"entitlements": {"no_ads": {"active": true, "expiresAt": null}}}`)

		w.Advance(time.Hour)
		refund(w, receipt, 0)
		for _, n := range w.Deliver() {
			w.Notify(n).OK()
		}
		wantInEvent(t, next("refund alice 0 0")[0], `{"share": -1, "entitlements": {"no_ads": {"active": false, "expiresAt": null}}}`)

		w.Advance(time.Hour)
		w.Must(w.Apple.Reverse(receipt.ID, 0))
		w.Deliver()
		wantInEvent(t, next("refund_reversal alice 0 0")[0], `{"share": 1, "refundedPercent": 0}`)

		pass := alice.Buy(Play, "monthly_pass")
		alice.Verify(pass).OK()
		ends := alice.Wallet("entitlements").Result.Text("entitlements.pass.expiresAt")
		e := next("purchase alice 300 0")[0]
		wantInEvent(t, e, `{"orderId": %q, "entitlements": {"pass": {"active": true, "expiresAt": %q}}}`, pass.OrderID, ends)
		if strings.Contains(fmt.Sprint(e), pass.Receipt) {
			t.Error("the event has Play's token")
		}
	})
}

func TestEventsOfATransferAndAnErasure(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		w.Configure("events: {}")
		alice, next := w.Player("alice"), eventReader(t, w)
		receipt := alice.Buy(Apple, "coins_100")
		alice.Verify(receipt).OK()
		w.Player("bob").Wallet().OK()
		w.Nobody().Call("chargeCoins", Fields{"uid": "alice", "idempotencyKey": "chat", "amount": 30, "reason": "chat", "reserveSeconds": 60,
			"metadata": Fields{"message": "m1"}}).OK()
		wantInEvent(t, next("purchase alice 100 0", "charge alice -30 0")[1], `{"settleBy": "2026-06-01T12:01:00Z", "reason": "chat"}`)

		w.Operator("support").Call("adminTransfer", Fields{"from": "alice", "to": "bob", "idempotencyKey": "move", "reason": "lost"}).OK()
		wantInEvent(t, next("transfer alice -70 0", "transfer bob 70 0")[1], `{"from": "alice", "to": "bob", "balances": {"coins": {"paid": 70, "free": 0}}}`)
		w.Nobody().Call("settleCharge", Fields{"uid": "alice", "idempotencyKey": "chat", "amount": 10}).OK()
		// The charge's free text may name alice, and erasing her wouldn't reach it in bob's event.
		wantInEvent(t, next("reversal bob 20 0")[0], `{"reason": null, "metadata": null}`)

		for range 2 {
			w.Nobody().Call("eraseWallet", Fields{"uid": "bob"}).OK()
		}
		wantInEvent(t, next("erasure bob -90 0")[0], `{"balances": {"coins": {"paid": 0, "free": 0}}}`)
		refund(w, receipt, 0)
		w.Deliver()
		next("refund erased: -100 0")

		w.Reconcile().OK()
		if all := fmt.Sprint(w.Dump()); strings.Contains(all, "bob") {
			t.Errorf("the database still names the erased player: %s", all)
		}
	})
}

func TestEventsOfPassesRentalsRefillsAndLapses(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		w.Configure(`
events: {}
currencies: {lives: {refill: {amount: 1, every: 30m, upTo: 5}}}
products: {pass_30: {paid: 300, entitlement: vip, lasts: 30d}}
items: {rent: {price: {lives: 2}, entitlement: ep12, lasts: 72h}}`)
		alice, next := w.Player("alice"), eventReader(t, w)
		receipt := alice.Buy(Apple, "pass_30")
		alice.Verify(receipt).OK()
		events := next("refill alice 0 0", "purchase alice 300 0")
		wantInEvent(t, events[0], `{"changes": {"coins": {"paid": 0, "free": 0}, "lives": {"paid": 0, "free": 5}}}`)
		wantInEvent(t, events[1], `{"entitlements": {"vip": {"active": true, "expiresAt": "2026-07-01T12:00:00Z"}}}`)

		alice.Spend("rent", "rent").OK()
		wantInEvent(t, next("spend alice 0 0")[0], `{"entitlements": {"ep12": {"active": true, "expiresAt": "2026-06-04T12:00:00Z"}}}`)

		charge := w.Nobody().Call("chargeCoins", Fields{"uid": "alice", "idempotencyKey": "chat", "amount": 30, "reason": "chat", "reserveSeconds": 1,
			"metadata": Fields{"message": "m1"}}).OK()
		next("charge alice -30 0")
		refund(w, receipt, 0) // a minute later
		w.Deliver()
		events = next("reversal alice 30 0", "refund alice -300 0")
		wantInEvent(t, events[0], `{"reverses": %q, "reason": "chat", "metadata": {"message": "m1"}}`, charge.Result.Text("entryId"))
		if events[1].Get("entitlements.vip.active") != false {
			t.Errorf("the refund doesn't say that the pass has ended: %v", events[1])
		}
	})
}

func TestEventTypesCanBeChosen(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		w.Configure("events: {types: [spend]}")
		next := eventReader(t, w)
		w.Grant("alice", "gift", 50)
		w.Player("alice").Spend("one", "hint").OK()
		next("spend alice 0 -10")
	})
}

func TestALatePriceIsAnEventOnlyForBigQuery(t *testing.T) {
	for setting, want := range map[string][]string{"{}": {"purchase"}, "{bigQuery: coins}": {"purchase", "price"}} {
		t.Run(setting, func(t *testing.T) {
			Each(t, func(t *testing.T, w *World) {
				server := withPubSub(t, w, setting)
				alice := w.Player("alice")
				alice.Verify(alice.Buy(Play, "coins_100")).OK()
				w.ReconcileNow().OK()
				w.ReconcileNow().OK()
				events := publishedEvents(t, server)
				var got []string
				for _, e := range events {
					got = append(got, e.Text("type"))
				}
				if !slices.Equal(got, want) {
					t.Fatalf("got %q, want %q", got, want)
				}
				if len(events) > 1 {
					wantInEvent(t, events[1], `{"receiptId": %q, "share": 0, "price": {"amount": "0.99", "currency": "USD"}}`, events[0]["receiptId"])
				}
			})
		})
	}
}

// Reconciliation asks only for the prices that are missing, so it would never announce this one.
func TestAPriceThatALaterLookupBringsIsAnEvent(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		w.Configure("events: {types: [price]}")
		alice, next := w.Player("alice"), eventReader(t, w)
		receipt := alice.Buy(Play, "coins_100")
		alice.Verify(receipt).OK()
		next()

		again := Fields{"uid": "alice", "store": "google_play", "orderId": receipt.OrderID, "reason": "says it never came"}
		w.Operator("support").Call("adminCredit", again).WantCredit(100, true)
		wantInEvent(t, next("price alice 0 0")[0], `{"orderId": %q, "price": {"amount": "0.99", "currency": "USD"}}`, receipt.OrderID)
		w.Operator("support").Call("adminCredit", again).WantCredit(100, true)
		next()
	})
}

func TestTheAuditorChecksEvents(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		w.Grant("alice", "before events", 1)
		w.Configure("events: {}")
		w.Advance(time.Hour)
		w.Grant("alice", "gift", 50)
		w.SkipBooks = true
		w.Must(audit.Check(t.Context(), w.Raw))
		for id, stored := range w.Collection("coinEvents") {
			for _, damage := range [][2]string{{`"free":50`, `"free":60`}, {`"entryId":"grant-`, `"entryId":"grant-0`}, {`{`, ``}} {
				path := doc.PathOf("coinEvents", id)
				found, err := w.Raw.Get(t.Context(), []doc.Path{path})
				w.Must(err)
				damaged := &event.Waiting{Type: "grant", At: w.Now(), JSON: strings.Replace(stored.Text("json"), damage[0], damage[1], 1)}
				w.Must(w.Raw.Commit(t.Context(), []doc.Write{{Path: path, Value: damaged, UpdateTime: found[0].UpdateTime}}))
				if err := audit.Check(t.Context(), w.Raw); err == nil || !strings.Contains(err.Error(), "event: ") {
					t.Errorf("with %s in place of %s, the audit says %v", damage[1], damage[0], err)
				}
			}
		}
	})
}

// An index on a time, or on anything else that grows, would limit the whole game to 500 events a second.
func TestNoFieldOfAnEventIsIndexed(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		w.Configure("events: {}")
		w.Grant("alice", "gift", 50)
		exempt := map[string]bool{}
		for _, o := range dbtest.ReadIndexes(t).FieldOverrides {
			exempt[o.CollectionGroup+"."+o.FieldPath] = len(o.Indexes) == 0 && !o.TTL
		}
		for field := range w.Only("coinEvents") {
			if !exempt["coinEvents."+field] {
				t.Errorf("coinEvents.%s is indexed", field)
			}
		}
	})
}
