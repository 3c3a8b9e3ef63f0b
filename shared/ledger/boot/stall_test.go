package boot_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

const callLimit = 20 * time.Second

// stall makes every query hang until its context ends, and with all, every read too.
func stall(w *World, all bool) {
	wait := func(ctx context.Context) ([]doc.Snapshot, error) {
		select {
		case <-ctx.Done():
		case <-time.After(callLimit + time.Second):
			w.T.Error("a database call outlasted its limit")
		}
		return nil, fault.New(fault.Busy, "the database is out of reach")
	}
	w.WrapDB(func(d db.DB) db.DB {
		hooks := Hooks{DB: d, OnQuery: func(ctx context.Context, _ doc.Query) ([]doc.Snapshot, error) { return wait(ctx) }}
		if all {
			hooks.OnGet = func(ctx context.Context, _ []doc.Path) ([]doc.Snapshot, error) { return wait(ctx) }
		}
		return hooks
	})
}

func TestAStalledDatabaseIsAnsweredAsBusy(t *testing.T) {
	for name, c := range map[string]struct {
		reads  bool // stall too
		within time.Duration
		call   func(*World) Answer
	}{
		"spendCoins":        {true, callLimit, func(w *World) Answer { return w.Player("a").Spend("key", "hint") }},
		"getWallet":         {true, callLimit, func(w *World) Answer { return w.Player("a").Wallet() }},
		"getWallet's query": {false, callLimit, func(w *World) Answer { return w.Player("a").Wallet("history") }},
		"adminLookup":       {true, callLimit, func(w *World) Answer { return w.Operator("o").Call("adminLookup", Fields{"uid": "a"}) }},
		"eraseWallet's query": {false, callLimit, func(w *World) Answer {
			w.Grant("a", "key", 1)
			return w.Nobody().Call("eraseWallet", Fields{"uid": "a"})
		}},
		"cleanupExpired": {true, callLimit, func(w *World) Answer { return w.Post("cleanupExpired", nil) }},
		// One step's failure doesn't end the pass.
		"reconcileStores": {true, 8 * time.Minute, func(w *World) Answer { return w.Reconcile() }},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := New(t, memdb.New())
				stall(w, c.reads)
				start := time.Now()
				if a := c.call(w); a.Reason != "busy" || time.Since(start) > c.within {
					t.Errorf("got %s after %v, want busy within %v", a.Reason, time.Since(start), c.within)
				}
				time.Sleep(callLimit) // a batch may outlive its caller
			})
		})
	}
}
