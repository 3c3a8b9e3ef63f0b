package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/meter"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

func TestPurchaseIsCreditedOnceAndRecorded(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a, b := w.Player("alice"), w.Player("bob")
		r := a.Buy(store, "coins_500")
		first := fresh(w, a, r).WantCredit(550, false)
		same(t, "finish", first.Finish, true)
		same(t, "balances", first.Result.Int("balances.coins"), 550)
		a.WantBalance(500, 50)

		id := first.Result.Text("receiptId")
		entry := w.Only(a.Path("ledger"))
		for field, value := range (Fields{
			"seq": int64(1), "kind": "purchase", "currency": "coins", "paid": int64(500), "free": int64(50),
			"at": w.Now(), "source": "sale", "receiptId": id, "store": store,
		}) {
			same(t, "the entry's "+field, entry[field], value)
		}
		same(t, "lines", entry.List("lines"), []Fields{{"productId": "coins_500", "quantity": int64(1)}})
		same(t, "the player's copy", w.Doc(a.Path("purchases/"+id)), Fields{"productId": "coins_500", "status": "credited", "store": store})
		same(t, "format", w.Doc("coinWallets/alice").Int("format"), 2)

		record := w.Doc("coinReceipts/" + id)
		same(t, "status", record.Text("status"), "credited")
		same(t, "purchasedAt", record.Time("purchasedAt"), w.Now())
		same(t, "has a country", record.Text("country") != "", true)
		same(t, "expireAt", record["expireAt"], nil)
		if store == Play {
			same(t, "orderId", record.Text("orderId"), r.OrderID)
			same(t, "consumed", w.AtPlay(r).Consumed, true)
		} else {
			same(t, "price", record.Int("price.micros"), 990_000)
		}
		same(t, "the receipt is still stored", strings.Contains(fmt.Sprint(w.Dump()), r.Receipt), false)

		// A replay repeats the credit and gives today's balance, for ever.
		a.Spend("k", "theme_noir").OK()
		w.Advance(400 * Day)
		w.Configure("products: {coins_500: {paid: 1}}")
		again := remembered(w, a, r).WantCredit(550, true)
		same(t, "the replay", again.Result, first.Result.With("replayed", true).With("balances", map[string]any{"coins": 450.0}))
		refusal := remembered(w, b, r).Want("already_claimed")
		same(t, "the owner is named", strings.Contains(fmt.Sprint(refusal.Message, refusal.Details), a.UID), false)
		a.WantBalance(450, 0)
		b.WantBalance(0, 0)
	})
}

func TestCostOfAFirstCredit(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a := w.Player("alice")
		a.Wallet().OK() // as an app does at launch
		w.Meter.Reset()
		r := a.Buy(store, "coins_100")
		a.Verify(r).WantCredit(100, false)
		// Play's consume is noted afterwards.
		costs := map[string]meter.Counts{
			Apple: {Gets: 2, Commits: 1, Reads: 6, Writes: 4},
			Play:  {Gets: 2, Commits: 2, Reads: 8, Writes: 6},
		}
		same(t, "the cost", w.Meter.Reset(), costs[store])
		a.Verify(r).WantCredit(100, true)
		same(t, "the cost of a replay", w.Meter.Reset(), meter.Counts{Gets: 1, Reads: map[string]int{Apple: 3, Play: 4}[store]})

		r = a.Buy(store, "coins_100")
		w.Deliver()
		w.Meter.Reset()
		a.Verify(r).WantCredit(100, false)
		same(t, "the cost after its notification", w.Meter.Reset(), costs[store])
	})
}

func TestQuantityMultiplies(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a := w.Player("alice")
		a.Verify(buyAt(w, store, sale{token: a.Token(), quantity: 3})).WantCredit(300, false)
		a.WantBalance(300, 0)
	})
}

func TestPurchaseConsumedByTheAppIsCreditedOnce(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("alice")
		r := w.BuyPlay(playsim.BuyOptions{AccountToken: a.Token(), Consumed: true})
		a.Verify(r).WantCredit(100, false)
		remembered(w, a, r).WantCredit(100, true)
		a.WantBalance(100, 0)
		same(t, "consumes", w.Play.Calls(playsim.Finishes), 0)
	})
}

func TestPendingIsVisibleAndThenCredited(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("alice")
		r := w.BuyPlay(playsim.BuyOptions{AccountToken: a.Token(), Pending: true})
		a.Verify(r).Want("pending")
		w.WantCount("coinRejections", 0)
		a.WantBalance(0, 0)
		same(t, "the player's copy", w.Only(a.Path("purchases")).Text("status"), "pending")
		same(t, "pending", a.Wallet().OK().Result.List("pending"), []Fields{{"productId": "coins_100"}})
		same(t, "consumes", w.Play.Calls(playsim.Finishes), 0)

		w.FromPlay(w.Play.Settle(r.ID))
		a.Verify(r).WantCredit(100, false)
		a.WantBalance(100, 0)
		same(t, "the player's copy", w.Only(a.Path("purchases")).Text("status"), "credited")
		same(t, "pending", len(a.Wallet().OK().Result.List("pending")), 0)
	})
}

func TestReceiptBeforeSignInStoresNothing(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a := w.Player("alice")
		r := a.Buy(store, "coins_100")
		w.Nobody().Verify(r).Want("unauthenticated")
		same(t, "documents, RPCs and store calls", len(w.Dump())+w.Meter.Snapshot().RPCs()+w.StoreCalls(), 0)
		a.Verify(r).WantCredit(100, false)
	})
}

func TestNothingIsConsumedBeforeTheCommit(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("alice")
		r := a.Buy(Play, "coins_100")
		failCommits(w, errors.New("disk on fire"))
		same(t, "finish", a.Verify(r).Want("internal").Finish, false)
		same(t, "consumed", w.AtPlay(r).Consumed, false)
		mend(w)
		a.Verify(r).WantCredit(100, false)
	})
}

func TestLostAnswerIsReplayed(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a := w.Player("alice")
		w.WrapDB(func(d db.DB) db.DB {
			return Hooks{DB: d, OnCommit: func(ctx context.Context, writes []doc.Write) error {
				return errors.Join(d.Commit(ctx, writes), errors.New("the instance died"))
			}}
		})
		r := a.Buy(store, "coins_100")
		a.Verify(r).Want("internal")
		remembered(w, a, r).WantCredit(100, true)
		a.WantBalance(100, 0)
	})
}

func TestACreditThatLandsButReportsFailureIsTheFirstAnswer(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a := w.Player("alice")
		w.WrapDB(func(d db.DB) db.DB {
			return Hooks{DB: d, OnCommit: func(ctx context.Context, writes []doc.Write) error {
				return cmp.Or(d.Commit(ctx, writes), db.ErrConflict)
			}}
		})
		r := a.Buy(store, "coins_100")
		a.Verify(r).WantCredit(100, false)
		a.WantBalance(100, 0)
		if store == Play {
			same(t, "consumed", w.AtPlay(r).Consumed, true)
		}
	})
}

func TestAClaimIsKeptIfTheDatabaseFailsForIt(t *testing.T) {
	t.Parallel()
	for reason, hooks := range map[string]func(d db.DB, first func() bool) Hooks{
		"busy": func(d db.DB, first func() bool) Hooks {
			return Hooks{DB: d, OnGet: func(ctx context.Context, paths []doc.Path) ([]doc.Snapshot, error) {
				if first() {
					return nil, fault.New(fault.Busy, "the database is out of reach")
				}
				return d.Get(ctx, paths)
			}}
		},
		"internal": func(d db.DB, first func() bool) Hooks {
			return Hooks{DB: d, OnCommit: func(ctx context.Context, writes []doc.Write) error {
				if first() {
					return errors.New("the commit was refused")
				}
				return d.Commit(ctx, writes)
			}}
		},
	} {
		t.Run(reason, func(t *testing.T) {
			each(t, func(_ *testing.T, w *World) {
				a := w.Player("alice")
				r := a.Buy(Play, "coins_100")
				var failed atomic.Bool
				w.WrapDB(func(d db.DB) db.DB { return hooks(d, func() bool { return !failed.Swap(true) }) })
				a.Verify(r).Want(reason)
				nextPass(w)
				a.WantBalance(100, 0)
			})
		})
	}
}

func TestCreditOutlivesAnAppThatHangsUp(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("alice")
		ctx, hangUp := context.WithCancel(t.Context())
		defer hangUp()
		w.Intercept(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			hangUp()
			return next.RoundTrip(r)
		})
		w.Send(a.Request("verifyReceipt", a.Buy(Play, "coins_100").Fields()).WithContext(ctx))
		a.WantBalance(100, 0)
	})
}

func TestAppleTransactionUnderSeveralSignatures(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("alice")
		r := a.Buy(Apple, "coins_100")
		a.Verify(r).WantCredit(100, false)
		for range 3 {
			w.Advance(time.Minute)
			jws, err := w.Apple.Receipt(r.ID, 0)
			w.Must(err)
			same(t, "the same JWS", jws == r.Receipt, false)
			r.Receipt = jws
			remembered(w, a, r).WantCredit(100, true)
		}
		a.WantBalance(100, 0)
	})
}

func TestReviewerIsCreditedBeforeTheAppIsReleased(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("alice")
		w.Apple.Down(applesim.Fault{Environment: applesim.Production, Status: 401})
		fresh(w, a, buyAt(w, Apple, sale{token: a.Token(), test: true})).WantCredit(100, false)
		a.WantBalance(0, 100)
	})
}

func TestLeafThatExpiredAfterSigningIsAccepted(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("alice")
		r := a.Buy(Apple, "coins_100")
		w.Advance(3 * Day)
		var err error
		r.Receipt, err = w.Apple.ExpiredLeafReceipt(r.ID)
		w.Must(err)
		a.Verify(r).WantCredit(100, false)
		a.WantBalance(100, 0)
	})
}

func TestJWSSavedBeforeARefundEarnsNothing(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, b := w.Player("alice"), w.Player("bob")
		r := a.Buy(Apple, "coins_100")
		w.Advance(time.Hour)
		w.Must(w.Apple.Refund(r.ID, applesim.RefundOptions{}))
		a.Verify(r).Want("refunded")
		remembered(w, a, r).Want("refunded")
		remembered(w, b, r).Want("refunded")
		w.WantCount("coinRejections", 0)
		w.WantCount(a.Path("ledger"), 0)
	})
}

func TestBundleIsHeldAndCreditedWhole(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("alice")
		r := w.BuyPlay(playsim.BuyOptions{AccountToken: a.Token(), Bundle: []string{"coins_500", "coins_new"}})
		a.Verify(r).Want("unknown_product")
		a.WantBalance(0, 0)
		same(t, "consumes", w.Play.Calls(playsim.Finishes), 0)

		w.Configure("products: {coins_new: {paid: 7}}")
		a.Verify(r.As("coins_500")).WantCredit(657, false)
		remembered(w, a, r).WantCredit(657, true)
		a.WantBalance(607, 50)
		same(t, "lines", len(w.Only(a.Path("ledger")).List("lines")), 3)
		same(t, "consumed", w.AtPlay(r).Consumed, true)
	})
}

func TestSecondTokenForACreditedOrder(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, b := w.Player("alice"), w.Player("bob")
		r := w.BuyPlay(playsim.BuyOptions{})
		second := twin(w, r)
		a.Verify(r).WantCredit(100, false)
		b.Verify(second).Want("order_conflict")
		remembered(w, b, second).Want("order_conflict")
		w.Configure("products: {coins_new: {paid: 1}}")
		b.Wallet().OK()
		w.ReconcileNow().OK()
		a.WantBalance(100, 0)
		b.WantBalance(0, 0)
	})
}

// These ids are the locks on a purchase, so they must outlast every upgrade.
func TestLocksAreKeyedOnTheStoresIDs(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("alice")
		play, apple := a.Buy(Play, "coins_100"), a.Buy(Apple, "coins_100")
		playID := a.Verify(play).OK().Result.Text("receiptId")
		same(t, "Play", playID, doc.Key("google_play", play.Receipt))
		same(t, "its order", w.Doc("coinOrders/"+doc.Key("google_play", "order", play.OrderID)).Text("credited"), playID)
		same(t, "Apple", a.Verify(apple).OK().Result.Text("receiptId"), doc.Key("app_store", "Production", apple.ID))
	})
}
