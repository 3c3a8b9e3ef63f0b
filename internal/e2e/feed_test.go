package e2e

import (
	"context"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/ledger/endpoint"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// unreportedRefunds credits a with n purchases, and has each refunded without a notification.
func unreportedRefunds(w *World, a User, store string, n int) {
	for range n {
		r := buy(a, store, "coins_100")
		w.Deliver()
		refund(w, r, 0)
		w.TakeNotifications()
	}
}

func feedCalls(w *World) int { return w.Play.Calls(playsim.Feeds) + w.Apple.Calls(applesim.Feeds) }

// interruptFeed leaves a player's seven refunds in a feed, two to a page, and calls
// interrupt just before the nth is committed.
func interruptFeed(w *World, store string, nth int, interrupt func()) User {
	w.Play.SetPageSize(2)
	w.Apple.SetPageSize(2)
	a := w.Player("a")
	unreportedRefunds(w, a, store, 7)
	refunds := 0
	w.WrapDB(func(d db.DB) db.DB {
		return Hooks{DB: d, OnCommit: func(ctx context.Context, writes []doc.Write) error {
			if writesUnder(writes, a.Path("ledger")) {
				if refunds++; refunds == nth {
					interrupt()
				}
			}
			return d.Commit(ctx, writes)
		}}
	})
	return a
}

func TestAFeedResumesFromItsSavedPage(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a := interruptFeed(w, store, 4, func() { storeDown(w, store) })
		nextPass(w)
		a.WantBalance(300, 0)

		w.StoresUp()
		w.Restart()
		calls := feedCalls(w)
		nextPass(w)
		a.WantBalance(0, 0)
		same(t, "the two pages left, and one of each other feed", feedCalls(w)-calls, 4)
	})
}

// Only the latest notices are remembered, so a long feed that began again at every pass would never end.
func TestAFeedKeepsItsPageWhenThePassRunsOutOfTime(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a := interruptFeed(w, store, 5, func() { w.Advance(endpoint.JobTime) }) // in the middle of the third page
		same(t, "stopped", nextPass(w).Text("stopped.notices"), "out_of_time")
		a.WantBalance(200, 0)

		calls := feedCalls(w)
		nextPass(w)
		a.WantBalance(0, 0)
		same(t, "the two pages left, and one of each other feed", feedCalls(w)-calls, 4)
	})
}

func TestAFeedsCursorWaitsForARefundThatFailed(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a, b := w.Player("a"), w.Player("b")
		unreportedRefunds(w, a, store, 1)
		unreportedRefunds(w, b, store, 1)
		w.Advance(Day) // beyond any overlap between windows
		breakWallet(w, a)
		w.Reconcile()
		a.WantBalance(100, 0)
		b.WantBalance(0, 0)
		mend(w)
		nextPass(w)
		a.WantBalance(0, 0)
	})
}

func TestABadRecordDoesNotHoldUpAFeedsLaterPages(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		w.Play.SetPageSize(1)
		w.Apple.SetPageSize(1)
		a, b := w.Player("a"), w.Player("b")
		unreportedRefunds(w, a, store, 1)
		unreportedRefunds(w, b, store, 2)
		breakWallet(w, a)
		for range 2 {
			w.Advance(time.Hour)
			w.Reconcile()
		}
		b.WantBalance(0, 0)
		mend(w)
		nextPass(w)
		a.WantBalance(0, 0)
	})
}
