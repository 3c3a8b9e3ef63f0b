package sandbox

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

func TestBuying(t *testing.T) {
	for name, tt := range map[string]struct {
		order      Order
		reason     string
		paid, free int64
	}{
		"normal":          {Order{ProductID: "coins_500", UID: "alice"}, "ok", 500, 50},
		"quantity":        {Order{ProductID: "coins_100", UID: "alice", Quantity: 3}, "ok", 300, 0},
		"another's code":  {Order{ProductID: "coins_100", UID: "bob", Promo: true}, "ok", 0, 100},
		"test":            {Order{ProductID: "coins_100", UID: "alice", Test: true}, "ok", 0, 100},
		"subscription":    {Order{ProductID: "monthly_pass", UID: "alice"}, "ok", 300, 0},
		"trial":           {Order{ProductID: "monthly_pass", UID: "alice", Trial: true}, "ok", 0, 0},
		"permanent":       {Order{ProductID: "remove_ads", UID: "alice"}, "ok", 0, 0},
		"another's":       {Order{ProductID: "coins_100", UID: "bob"}, "ownership_mismatch", 0, 0},
		"unmarked":        {Order{ProductID: "coins_100", UID: "bob", AccountToken: new("")}, "ok", 100, 0},
		"unknown product": {Order{ProductID: "coins_7", UID: "alice"}, "unknown_product", 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			eachStore(t, func(_ *testing.T, r rig, store string) {
				tt.order.Store = store
				r.verify("alice", r.buy(tt.order), tt.reason)
				r.holds("alice", tt.paid, tt.free)
			})
		})
	}
}

func TestQueue(t *testing.T) {
	eachStore(t, func(t *testing.T, r rig, store string) {
		p := r.buy(Order{Store: store, ProductID: "coins_100", UID: "alice", Device: "tablet"})
		equal(t, "on the tablet", r.queued("tablet"), 1)
		equal(t, "on her own device", r.queued("alice"), 0)
		equal(t, "the receipt is the same", strings.Contains(r.raw("GET /sandbox/queue?device=tablet", "").body, p.Receipt), true)
		r.act("finish", p)
		equal(t, "finished", r.act("finish", p).Finished, true)
		equal(t, "after finishing", r.queued("tablet"), 0)
		equal(t, "still listed", strings.Contains(r.raw("GET /sandbox/purchases?device=tablet", "").body, p.ID), true)
	})
}

func TestPending(t *testing.T) {
	r := start(t, example(t))
	order := Order{Store: play, ProductID: "coins_100", UID: "alice", Pending: true}
	paid, abandoned := r.buy(order), r.buy(order)
	r.verify("alice", paid, "pending")
	equal(t, "finishing early", r.raw("POST /sandbox/finish", `{"id": "`+paid.ID+`"}`).status, http.StatusConflict)
	equal(t, "queued", r.queued("alice"), 2)
	r.holds("alice", 0, 0)

	equal(t, "consumed by the backend", r.act("settle", paid).Finished, true)
	equal(t, "state", r.act("cancel", abandoned).State, "cancelled")
	r.verify("alice", abandoned, "cancelled")
	r.act("finish", abandoned)
	equal(t, "queued", r.queued("alice"), 0)
	r.holds("alice", 100, 0)
}

func TestSubscription(t *testing.T) {
	eachStore(t, func(t *testing.T, r rig, store string) {
		p := r.buy(Order{Store: store, ProductID: "monthly_pass", UID: "alice"})
		r.verify("alice", p, "ok")
		r.act("finish", p)
		renewed := r.act("renew", p)
		equal(t, "a new receipt", renewed.Receipt != p.Receipt, store == apple)
		equal(t, "queued again", r.queued("alice") == 1, store == apple)
		equal(t, "state", r.act("grace", p).State, "grace")
		equal(t, "entitlements", len(r.holds("alice", 600, 0).Entitlements), 1)
		r.act("renew", p)
		equal(t, "state", r.act("cancel", p).State, "purchased")
		equal(t, "state", r.act("lapse", p).State, "expired")
		equal(t, "entitlements", len(r.holds("alice", 900, 0).Entitlements), 0)
	})
}

func TestRefundAndReversal(t *testing.T) {
	eachStore(t, func(t *testing.T, r rig, store string) {
		p := r.buy(Order{Store: store, ProductID: "coins_500", UID: "alice"})
		r.verify("alice", p, "ok")
		equal(t, "state", r.act("refund", p).State, "refunded")
		r.holds("alice", 0, 0)
		if store == play {
			equal(t, "status", r.raw("POST /sandbox/reverse", `{"id": "`+p.ID+`"}`).status, http.StatusConflict)
			return
		}
		r.act("reverse", p)
		r.holds("alice", 500, 50)
	})
}

func TestOutage(t *testing.T) {
	eachStore(t, func(t *testing.T, r rig, store string) {
		var now state
		r.control("down", outage{store}, &now)
		equal(t, "only one is down", now.Stores[play].Down != now.Stores[apple].Down, true)
		p := r.buy(Order{Store: store, ProductID: "coins_100", UID: "alice"})
		r.verify("alice", p, "store_unavailable")
		r.holds("alice", 0, 0)
		equal(t, "status", r.raw("POST /sandbox/recover", "").status, http.StatusOK)
		r.verify("alice", p, "ok")
		r.holds("alice", 100, 0)
	})
}

func TestHeldAndDroppedNotifications(t *testing.T) {
	eachStore(t, func(t *testing.T, r rig, store string) {
		order := Order{Store: store, ProductID: "coins_100", UID: "alice"}
		late, lost := r.buy(order), r.buy(order)
		r.verify("alice", late, "ok")
		r.verify("alice", lost, "ok")

		r.notifications(hold)
		r.act("refund", late)
		equal(t, "some are held", r.notifications(hold).Held > 0, true)
		r.holds("alice", 200, 0)
		equal(t, "held", r.notifications(deliver).Held, 0)
		r.holds("alice", 100, 0)

		r.notifications(drop)
		r.act("refund", lost)
		equal(t, "delivered", len(r.notifications(deliver).Notifications), 0)
		r.holds("alice", 100, 0)
		equal(t, "status", r.raw("POST /reconcileStores?now=1", "").status, http.StatusOK)
		r.holds("alice", 0, 0)
	})
}

type flaky struct {
	db.DB
	broken atomic.Bool
}

func (f *flaky) Get(ctx context.Context, paths []doc.Path) ([]doc.Snapshot, error) {
	if f.broken.Load() {
		return nil, fault.New(fault.Busy, "the database is out of reach")
	}
	return f.DB.Get(ctx, paths)
}

func TestAFailedNotificationIsHeld(t *testing.T) {
	o, database := example(t), &flaky{DB: memdb.New()}
	o.DB = database
	r := start(t, o)
	p := r.buy(Order{Store: apple, ProductID: "coins_100", UID: "alice"})
	r.verify("alice", p, "ok")
	database.broken.Store(true)
	equal(t, "status", r.act("refund", p).Notifications[0].Status, http.StatusServiceUnavailable)
	database.broken.Store(false)
	r.holds("alice", 100, 0)
	r.notifications(deliver)
	r.holds("alice", 0, 0)
}

func TestBadControls(t *testing.T) {
	r := start(t, example(t))
	const coins = `{"store": "app_store", "productId": "coins_100"`
	for _, tt := range []struct {
		line, body string
		status     int
		says       string
	}{
		{"POST /sandbox/buy", ``, 400, "store must be"},
		{"POST /sandbox/buy", `{"store": "app_store"}`, 400, "productId"},
		{"POST /sandbox/buy", coins + `, "pendng": true}`, 400, "pendng"},
		{"POST /sandbox/buy", coins + `, "quantity": -1}`, 400, "quantity"},
		{"POST /sandbox/buy", coins + `, "quantity": 10001}`, 400, "quantity"},
		{"POST /sandbox/buy", coins + `, "uid": "a/b"}`, 400, "uid"},
		{"POST /sandbox/buy", coins + `}{}`, 400, "one JSON object"},
		{"POST /sandbox/buy", coins + `, "device": "` + strings.Repeat("x", maxControlBody) + `"}`, 400, "16 KiB"},
		{"POST /sandbox/buy", coins + `, "pending": true}`, 409, "only Google Play"},
		{"POST /sandbox/buy", coins + `, "trial": true}`, 409, "subscription"},
		{"POST /sandbox/refund", `{"id": "1"}`, 404, "id must be"},
		{"POST /sandbox/down", `{"store": "steam"}`, 400, "store must be"},
		{"POST /sandbox/notifications", `{}`, 400, "mode"},
		{"POST /sandbox/token", `{}`, 400, "uid"},
		{"GET /sandbox/wallet?uid=a%2Fledger%2Fb", ``, 400, "uid"},
		{"GET /sandbox/down", ``, 405, ""},
	} {
		if got := r.raw(tt.line, tt.body); got.status != tt.status || !strings.Contains(got.body, tt.says) {
			t.Errorf("%s %.80s: got %d %s, want %d with %q", tt.line, tt.body, got.status, got.body, tt.status, tt.says)
		}
	}
	equal(t, "purchases made", len(r.Backend.Simulators.Apple.List()), 0)
}
