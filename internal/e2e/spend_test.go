package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/meter"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// withCoins runs test on both databases, for a player with some free coins.
func withCoins(t *testing.T, coins int64, test func(t *testing.T, w *World, a User)) {
	t.Helper()
	each(t, func(t *testing.T, w *World) {
		w.Grant("alice", "start", coins)
		w.Meter.Reset()
		test(t, w, w.Player("alice"))
	})
}

func itemLine(itemID string, quantity any) Fields {
	return Fields{"itemId": itemID, "quantity": quantity}
}

func orderOf(key string, lines ...Fields) Fields {
	return Fields{"idempotencyKey": key, "items": lines}
}

func TestOrderIsChargedAndUnlockedTogether(t *testing.T) {
	withCoins(t, 50, func(t *testing.T, w *World, a User) {
		a.Verify(a.Buy(Play, "coins_100")).OK()
		spent := a.Call("spendCoins", orderOf("k", itemLine("theme_noir", 1), itemLine("hint", 3)).With("expectedTotal", 130)).OK()
		same(t, "charged", spent.Result.Int("charged.coins"), 130)
		same(t, "balances", spent.Result.Int("balances.coins"), 20)
		same(t, "replayed", spent.Result["replayed"], any(false))
		a.WantBalance(20, 0) // free coins go first

		entry := w.Doc(a.Path("ledger/" + spent.Result.Text("entryId")))
		for field, value := range (Fields{"seq": int64(3), "kind": "spend", "currency": "coins", "paid": int64(-80), "free": int64(-50), "at": w.Now()}) {
			same(t, field, entry[field], value)
		}
		same(t, "lines", entry.List("lines"), []Fields{itemLine("hint", int64(3)).With("price", int64(10)), itemLine("theme_noir", int64(1)).With("price", int64(100)).With("unlocks", true)})
		w.Only(a.Path("entitlements"))
		if expiry, stored := a.Entitlements()["theme_noir"]["expiresAt"]; !stored || expiry != nil {
			t.Errorf("entitlements: %v, want theme_noir for good", a.Entitlements())
		}
	})
}

func TestCostOfASpend(t *testing.T) {
	withCoins(t, 150, func(t *testing.T, w *World, a User) {
		a.Spend("k", "theme_noir").OK()
		same(t, "a spend", w.Meter.Reset(), meter.Counts{Gets: 1, Commits: 1, Reads: 3, Writes: 3})
		for _, c := range [][3]string{{"k", "theme_noir", "ok"}, {"k", "hint", "key_reused"}, {"l", "theme_noir", "already_owned"}, {"l", "story_manor", "insufficient_funds"}} {
			a.Spend(c[0], c[1]).Want(c[2])
			same(t, "RPCs for "+c[2], w.Meter.Reset().RPCs(), 1)
		}
		same(t, "store calls", w.StoreCalls(), 0)
	})
}

func TestReplayHoldsAfterEverythingChanged(t *testing.T) {
	withCoins(t, 200, func(t *testing.T, w *World, a User) {
		first := a.Call("spendCoins", orderOf("k", itemLine("theme_noir", 1), itemLine("hint", 2))).OK()
		a.Call("spendCoins", orderOf("rest", itemLine("hint", 8))).OK()
		w.Configure("items: {theme_noir: null, hint: {price: 99}}")
		w.Advance(400 * Day)
		again := a.Call("spendCoins", orderOf("k", itemLine("hint", 1), itemLine("theme_noir", 1), itemLine("hint", 1)).With("expectedTotal", 1)).OK()
		same(t, "the replay", again.Result, first.Result.With("replayed", true).With("balances", map[string]any{"coins": 0.0}))
		a.Call("spendCoins", orderOf("k", itemLine("theme_noir", 1), itemLine("hint", 3))).Want("key_reused")
		w.WantCount(a.Path("ledger"), 3)
	})
}

func TestASpendsKeyBelongsToOnePlayer(t *testing.T) {
	withCoins(t, 10, func(t *testing.T, w *World, a User) {
		w.Grant("bob", "start", 10)
		for _, u := range []User{a, w.Player("bob")} {
			same(t, "replayed", u.Spend("k", "hint").OK().Replayed, false)
			u.WantBalance(0, 0)
		}
	})
}

// Each order has its own fault and all of the later ones.
func TestASpendsRefusalsInOrderOfPrecedence(t *testing.T) {
	withCoins(t, 150, func(t *testing.T, w *World, a User) {
		a.Spend("used", "theme_noir").OK()
		dear, owned, unknown := itemLine("story_manor", 1), itemLine("theme_noir", 1), itemLine("zither", 1)
		before := w.Dump()
		for _, c := range []struct {
			reason, status string
			data, details  Fields
		}{
			{"invalid_request", "INVALID_ARGUMENT", orderOf("used", dear, owned, unknown, itemLine("hint", 0)).With("expectedTotal", 1), nil},
			{"key_reused", "ALREADY_EXISTS", orderOf("used", dear, owned, unknown).With("expectedTotal", 1), nil},
			{"unknown_item", "NOT_FOUND", orderOf("k", dear, owned, unknown).With("expectedTotal", 1), nil},
			{"already_owned", "ALREADY_EXISTS", orderOf("k", dear, owned).With("expectedTotal", 1), Fields{"itemId": "theme_noir"}},
			{"price_changed", "FAILED_PRECONDITION", orderOf("k", dear).With("expectedTotal", 0), Fields{"total": 280.0, "expectedTotal": 0.0}},
			{"insufficient_funds", "FAILED_PRECONDITION", orderOf("k", dear, itemLine("hint", 1)), Fields{"total": 290.0, "balance": 50.0, "currency": "coins"}},
		} {
			answer := a.Call("spendCoins", c.data).Want(c.reason)
			same(t, "status", answer.Status, c.status)
			same(t, "details", answer.Details, c.details.With("reason", c.reason).With("terminal", true).With("finish", false))
		}
		same(t, "stored state", w.Dump(), before)

		w.Grant("alice", "top-up", 230)
		a.Spend("k", "story_manor").OK()
		a.WantBalance(0, 0)
	})
}

func TestASpendsRetryableRefusals(t *testing.T) {
	withCoins(t, 100, func(t *testing.T, w *World, a User) {
		retryable := func(answer Answer, reason, status string) {
			t.Helper()
			same(t, reason, []any{answer.Want(reason).Status, answer.Terminal, answer.Finish}, []any{status, false, false})
			same(t, "the log's outcome", w.LastLog().Text("outcome"), reason)
		}
		retryable(w.Nobody().Spend("k", "hint"), "unauthenticated", "UNAUTHENTICATED")
		failReads(w, errors.New("odd"))
		retryable(a.Spend("k", "hint"), "internal", "INTERNAL")
		w.Configure("limits: {requestsPerMinute: 1}")
		failReads(w, fault.New(fault.Busy, "down"))
		retryable(a.Spend("k", "hint"), "busy", "UNAVAILABLE")
		retryable(a.Spend("k", "hint"), "rate_limited", "RESOURCE_EXHAUSTED")
		same(t, "log lines, the grant's included", len(w.Logs()), 5)
		a.WantBalance(0, 100)
	})
}

func TestAnyTextIsAKey(t *testing.T) {
	keys := []string{"a/b/c", "..", ".", "__x__", "힌트 한 개", "a\x00b", " ", "k", "K", strings.Repeat("한", 255)}
	withCoins(t, int64(10*len(keys)), func(t *testing.T, w *World, a User) {
		for _, key := range keys {
			same(t, "replayed", []bool{a.Spend(key, "hint").OK().Replayed, a.Spend(key, "hint").OK().Replayed}, []bool{false, true})
		}
		a.WantBalance(0, 0)
		w.WantCount(a.Path("ledger"), 1+len(keys))
		w.WantCount(a.Path("entitlements"), 0)
	})
}

func TestQuantityInEverySDKsForm(t *testing.T) {
	withCoins(t, 60, func(t *testing.T, _ *World, a User) {
		for i, quantity := range []string{`2`, `2.0`, `{"@type": "type.googleapis.com/google.protobuf.Int64Value", "value": "2"}`} {
			spent := a.Call("spendCoins", itemLine("hint", json.RawMessage(quantity)).With("idempotencyKey", fmt.Sprint(i))).OK()
			same(t, quantity, spent.Result.Int("charged.coins"), 20)
		}
		a.WantBalance(0, 0)
	})
}

func TestASpendsLimits(t *testing.T) {
	withCoins(t, 102_000, func(t *testing.T, w *World, a User) {
		hint := itemLine("hint", 1)
		for _, c := range []struct {
			field string
			data  Fields
		}{
			{"idempotencyKey", orderOf("", hint)},
			{"idempotencyKey", orderOf(strings.Repeat("k", 256), hint)},
			{"itemId", Fields{"idempotencyKey": "k"}},
			{"itemId", orderOf("k", hint).With("itemId", "hint")},
			{"itemId", orderOf("k", itemLine("", 1))},
			{"items", orderOf("k").With("items", []any{})},
			{"items", orderOf("k", slices.Repeat([]Fields{hint}, 201)...)},
			{"quantity", orderOf("k", itemLine("hint", 0))},
			{"quantity", orderOf("k", itemLine("hint", -1))},
			{"quantity", orderOf("k", itemLine("hint", 1.5))},
			{"quantity", orderOf("k", itemLine("hint", 10_001))},
			{"quantity", orderOf("k", itemLine("hint", 10_000), hint)},
			{"quantity", orderOf("k", itemLine("hint", int64(1)<<62))},
			{"expectedTotal", orderOf("k", hint).With("expectedTotal", -1)},
		} {
			if answer := a.Call("spendCoins", c.data).Want("invalid_request"); !strings.Contains(answer.Message, c.field) {
				t.Errorf("%q doesn't name %s", answer.Message, c.field)
			}
		}
		same(t, "RPCs", w.Meter.Reset().RPCs(), 0)
		a.Call("spendCoins", orderOf("k", itemLine("theme_noir", 2))).Want("invalid_request")
		a.Spend("k", "a/b/c").Want("unknown_item")

		a.Call("spendCoins", orderOf("most lines", slices.Repeat([]Fields{hint}, 200)...)).OK()
		a.Call("spendCoins", orderOf("most units", itemLine("hint", 10_000))).OK()
		a.WantBalance(0, 0)
	})
}

// An entry's id is the lock on its key, so it must outlast every upgrade.
func TestEntryIDNeverChanges(t *testing.T) {
	withCoins(t, 10, func(t *testing.T, _ *World, a User) {
		same(t, "entryId", a.Spend("k", "hint").OK().Result.Text("entryId"), "spend-5d7c96341bc25459b2048902f8257a19b00b1dc9cd97622e7aeed7c005d51862")
	})
}
