package e2e

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/meter"
	"github.com/coinledger/coinledger/internal/fake/playsim"
)

type object = map[string]any

func TestANewPlayersWallet(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("alice")
		empty := Fields{"now": "2026-06-01T12:00:00Z", "accountToken": "b275d1b5-766b-5738-b785-0acef9143b9e", "balances": object{"coins": 0.0}, "paidBalances": object{"coins": 0.0}, "pending": []any{}}
		same(t, "the first answer", a.Wallet().OK().Result, empty)
		w.Meter.Reset()
		same(t, "the second answer", a.Wallet().OK().Result, empty)
		same(t, "a launch", w.Meter.Reset(), meter.Counts{Gets: 1, Queries: 1, Reads: 2})
		same(t, "with includes", a.Wallet("entitlements", "history").OK().Result, empty.With("entitlements", object{}).With("history", []any{}))
		same(t, "store calls", w.StoreCalls(), 0)
		same(t, "log lines", len(w.Logs()), 3)
	})
}

func TestGetWalletIncludesWhatIsAskedFor(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, b := w.Player("alice"), w.Player("bob")
		a.Verify(a.Buy(Apple, "monthly_pass")).OK()
		a.Spend("k", "theme_noir").OK()
		b.Verify(b.Buy(Play, "remove_ads")).OK()
		noExpiry := object{"expiresAt": nil}

		all := a.Wallet("prices", "history", "entitlements", "prices").OK().Result
		same(t, "balances", all.Int("balances.coins"), 200)
		same(t, "prices", all.Map("prices"), Fields{"theme_noir": 100.0, "story_manor": 280.0, "hint": 10.0})
		same(t, "entitlements", all.Map("entitlements"), Fields{"theme_noir": noExpiry, "pass": object{"expiresAt": "2026-07-01T12:00:00Z"}})
		var history []string
		for _, e := range all.List("history") {
			history = append(history, fmt.Sprint(e["seq"], " ", e["kind"], " ", e["paid"], " ", e["at"], " ", e["attempt"]))
		}
		same(t, "history", history, []string{"2 spend -100 2026-06-01T12:00:00Z <nil>", "1 purchase 300 2026-06-01T12:00:00Z <nil>"})

		w.Advance(30 * Day)
		later := a.Wallet("entitlements").OK().Result
		same(t, "live entitlements", later.Map("entitlements"), Fields{"theme_noir": noExpiry})
		same(t, "fields", slices.Sorted(maps.Keys(later)), []string{"accountToken", "balances", "entitlements", "now", "paidBalances", "pending"})
	})
}

func TestHistoryIsTheLatestFifty(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("alice")
		w.Grant("alice", "start", 1000)
		Together(59, func(i int) Answer { return a.Spend(fmt.Sprint(i), "hint") })
		history := a.Wallet("history").OK().Result.List("history")
		same(t, "length, first and last", []int64{int64(len(history)), history[0].Int("seq"), history[len(history)-1].Int("seq")}, []int64{50, 60, 11})
	})
}

func TestGetWalletsRefusals(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, b := w.Player("alice"), w.Player("bob")
		refused := func(answer Answer, reason, status string, terminal bool) {
			t.Helper()
			same(t, reason, []any{answer.Want(reason).Status, answer.Terminal, answer.Finish}, []any{status, terminal, false})
		}
		refused(w.Nobody().Wallet(), "unauthenticated", "UNAUTHENTICATED", false)
		refused(a.Wallet("everything"), "invalid_request", "INVALID_ARGUMENT", true)
		refused(a.Call("getWallet", Fields{"include": "prices"}), "invalid_request", "INVALID_ARGUMENT", true)
		refused(w.Player("alice/ledger/x").Wallet(), "invalid_request", "INVALID_ARGUMENT", true)
		same(t, "RPCs", w.Meter.Reset().RPCs(), 0)

		w.Configure("limits: {requestsPerMinute: 2}")
		a.Wallet().OK()
		a.Spend("k", "hint").Want("insufficient_funds")
		limited := a.Wallet()
		refused(limited, "rate_limited", "RESOURCE_EXHAUSTED", false)
		b.Wallet().OK()
		w.Advance(time.Duration(limited.Details.Int("retryAfterMs")) * time.Millisecond)
		a.Wallet().OK()

		w.Configure("appCheck: enforce")
		refused(a.Wallet(), "unauthenticated", "UNAUTHENTICATED", false)
		attested := a.Request("getWallet", nil)
		attested.Header.Set("X-Firebase-AppCheck", "attested")
		w.Send(attested).OK()
	})
}

// heldFor returns a purchase of a's that only b has presented.
func heldFor(a, b User, store string) Receipt {
	r := a.Buy(store, "coins_100")
	b.Verify(r).Want("ownership_mismatch")
	return r
}

func TestHeldPurchasesAreCollectedOnce(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, b := w.Player("alice"), w.Player("bob")
		r := heldFor(a, b, Play)
		heldFor(a, b, Apple)
		w.Scale(4)
		same(t, "answers", Tally(Together(8, func(int) Answer { return a.Wallet() })), map[string]int{"ok": 8})
		a.WantBalance(200, 0)
		p, err := w.Play.Get(r.ID)
		w.Must(err)
		same(t, "consumed", p.Consumed, true)

		calls := w.StoreCalls()
		same(t, "balances", a.Wallet().OK().Result.Int("balances.coins"), 200)
		same(t, "store calls", w.StoreCalls(), calls)
	})
}

func TestStoreOutageOnlyPostponesCollecting(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, b := w.Player("alice"), w.Player("bob")
		heldFor(a, b, Play)
		w.Play.Down(playsim.Fault{})
		same(t, "balances", a.Wallet().OK().Result.Int("balances.coins"), 0)
		w.Play.Recover()
		same(t, "balances", a.Wallet().OK().Result.Int("balances.coins"), 100)
		a.WantBalance(100, 0)
	})
}

func TestFailedCommitOnlyPostponesCollecting(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		a, b := w.Player("alice"), w.Player("bob")
		a.Wallet().OK()
		heldFor(a, b, Apple)
		failCommits(w, errors.New("odd"))
		a.Wallet().OK()
		a.WantBalance(0, 0)
		mend(w)
		a.Wallet().OK()
		a.WantBalance(100, 0)
	})
}

func TestPurchaseRefundedWhileHeldIsNotCollected(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, b := w.Player("alice"), w.Player("bob")
		apple, play := heldFor(a, b, Apple), heldFor(a, b, Play)
		w.Advance(4 * Day)
		w.Must(w.Apple.Refund(apple.ID, applesim.RefundOptions{}))
		same(t, "refunded by Google", w.Play.AutoRefund(), []string{play.ID})
		a.Wallet().OK()
		w.WantCount(a.Path("ledger"), 0)
		calls := w.StoreCalls()
		a.Wallet().OK()
		same(t, "store calls", w.StoreCalls(), calls)
	})
}

func TestUnknownProductWaitsForTheCatalogAtNoCost(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("alice")
		a.Wallet().OK()
		a.Verify(a.Buy(Apple, "coins_new")).Want("unknown_product")
		w.Configure("items: {hint: {price: 11}}")
		a.Wallet().OK()
		w.Meter.Reset()
		a.Wallet().OK()
		same(t, "RPCs", w.Meter.Reset().RPCs(), 2)
		same(t, "store calls", w.StoreCalls(), 1)

		w.Configure("products: {coins_new: {paid: 70}}")
		same(t, "balances", a.Wallet().OK().Result.Int("balances.coins"), 70)
		a.WantBalance(70, 0)
	})
}

func TestOfferCodeIsNeverFoundByItsToken(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		a, b := w.Player("alice"), w.Player("bob")
		r := w.BuyApple(applesim.BuyOptions{OfferCode: true, AccountToken: a.Token()})
		w.Deliver()
		w.Only("coinReceipts")
		a.Wallet().OK()
		a.WantBalance(0, 0)
		b.Verify(r).WantCredit(100, false)
	})
}

func TestGetWalletRechecksPendingPurchasesWithBackOff(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, b := w.Player("alice"), w.Player("bob")
		paid := w.BuyPlay(playsim.BuyOptions{AccountToken: a.Token(), Pending: true})
		abandoned := w.BuyPlay(playsim.BuyOptions{AccountToken: a.Token(), Pending: true, Product: "coins_500"})
		a.Verify(paid).Want("pending")
		b.Verify(abandoned).Want("ownership_mismatch")
		same(t, "bob's pending", len(b.Wallet().OK().Result.List("pending")), 0)

		w.Advance(time.Hour)
		for range 3 {
			same(t, "pending", len(a.Wallet().OK().Result.List("pending")), 2)
			w.Advance(time.Minute)
		}
		same(t, "lookups", w.Lookups(), 4)

		w.FromPlay(w.Play.Settle(paid.ID))
		w.Must(w.Play.Cancel(abandoned.ID))
		w.Advance(time.Hour)
		result := a.Wallet().OK().Result
		same(t, "pending and coins", []int64{int64(len(result.List("pending"))), result.Int("balances.coins")}, []int64{0, 100})
		a.WantBalance(100, 0)
	})
}
