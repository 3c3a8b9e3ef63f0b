package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// viewRows reads every page of a view, and describes each row.
func viewRows(w *World, request Fields, pageSize int, describe func(Fields) string) (rows []string) {
	w.T.Helper()
	for token, pages := "", 0; pages == 0 || token != ""; pages++ {
		page := lookUp(w, request.With("pageSize", pageSize).With("pageToken", token)).OK().Result
		for _, row := range page.List("rows") {
			rows = append(rows, describe(row))
		}
		if token = page.Text("nextPageToken"); pages > 30 {
			w.T.Fatalf("the pages don't end: %v", rows)
		}
	}
	return rows
}

func rowID(row Fields) string { return row.Text("id") }

func TestSearchTellsWhatItsTextIs(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		a := w.Player("ann")
		play, apple := buy(a, Play, "coins_100"), buy(a, Apple, "coins_100")
		record := lookUp(w, byOrder(play)).OK().Result.List("purchases")[0].Text("id")
		w.Grant("with space", "k", 1)
		w.Grant("ann@example.com", "k", 1)
		for query, want := range map[string]string{
			" ann\n":                 "uid: ann",
			"with space":             "uid: with space",
			"bob @example.com\u200e": "email: bob",
			"ann@example.com":        "email: ann ann@example.com", // a uid can't hide the address's owner
			"bob@example.org":        "email:",
			strings.ToLower(strings.ReplaceAll(play.OrderID, "-", "-\u00a0")): "google_play_order: " + play.OrderID,
			"GPA.0000-0000-0000-00000":                                        "google_play_order:",
			" " + strings.ToLower(apple.OrderID):                              "app_store_order: " + apple.OrderID,
			"MXXXXXXXXX":                                                      "app_store_order:",
			strings.ToUpper(record):                                           "receipt_id: " + record,
			strings.Repeat("0", 64):                                           "receipt_id:",
			"a/b":                                                             ":",
		} {
			found := lookUp(w, Fields{"view": "search", "query": query}).OK().Result
			got := found.Text("kind") + ":"
			for _, m := range found.List("matches") {
				got += " " + m.Text("uid") + m.Text("orderId") + m.Text("receiptId")
			}
			same(t, strconv.Quote(query), got, want)
		}

		lookUp(w, Fields{"view": "search", "query": "bob@example.com"}).OK()
		same(t, "who looked up whom", w.LastLog().Text("uid")+" "+w.LastLog().Text("target"), "op bob")
		same(t, "the address is logged", strings.Contains(fmt.Sprint(w.LastLog()), "bob@"), false)

		storeDown(w, Apple) // an outage must not read as "no such order"
		lookUp(w, Fields{"view": "search", "query": apple.OrderID}).Want("store_unavailable")
	})
}

func TestLookupDescribesAnOrderThatHasNoRecord(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a := w.Player("a")
		a.Wallet().OK()
		for _, product := range []string{"coins_500", "monthly_pass"} {
			r := a.Buy(store, product)
			wantNoWrites(w, func() {
				story := lookUp(w, byOrder(r)).OK().Result
				p := story.List("unrecorded")[0]
				same(t, "the purchase", p.Text("state")+" "+p.List("lines")[0].Text("productId"), "paid "+product)
				same(t, "its buyer", story.Map("buyers").Text(a.Token()), "a")
			})
			a.Verify(r).OK()
			story := lookUp(w, byOrder(r)).OK().Result
			same(t, "unrecorded after the credit", story.Get("unrecorded"), nil)
			same(t, "named", story.List("purchases")[0].Bool("named"), true)
		}
	})
}

func TestTheTimelineIsInTimeOrderAtEveryPageSize(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, b := w.Player("a"), w.Player("b")
		var bought Receipt
		for _, step := range []func(){
			func() { bought = buy(a, Play, "coins_100") },
			func() { a.Verify(b.Buy(Play, "coins_100")).Want("ownership_mismatch") },
			func() { a.Spend("k", "hint").OK() },
			func() { buy(a, Apple, "remove_ads") },
			func() { refund(w, bought, 0); w.Deliver() },
			func() {
				a.Verify(w.BuyPlay(playsim.BuyOptions{AccountToken: a.Token(), Pending: true})).Want("pending")
			},
			func() { credit(w, a, Fields{"receiptId": strings.Repeat("0", 64)}).Want("unknown_order") },
			func() { storeDown(w, Play); a.Verify(a.Buy(Play, "coins_100")).Want("store_unavailable") },
		} {
			w.Advance(time.Minute)
			step()
		}
		describe := func(e Fields) string {
			return strings.Join(strings.Fields(strings.Join([]string{
				e.Text("entry.kind"), e.Text("purchase.status"), e.Text("rejection.reason"), e.Text("action.outcome"), e.Text("inbox.store"),
			}, " ")), " ")
		}
		want := []string{"google_play", "unknown_order", "pending", "refund refunded", "credited", "spend", "ownership_mismatch", "purchase refunded"}
		for _, size := range []int{1, 2, 3, 8, 50} {
			same(t, fmt.Sprint("pages of ", size), viewRows(w, Fields{"view": "timeline", "uid": "a"}, size, describe), want)
		}
		same(t, "the logged target", w.LastLog().Text("target"), "a")
	})
}

func TestThePlayersViewHasTheBalanceOverTime(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		buy(a, Play, "coins_100")
		w.Advance(time.Minute)
		a.Spend("k", "hint").OK()
		w.Advance(time.Minute)
		w.Nobody().Call("grantCoins", Fields{"uid": "a", "idempotencyKey": "k", "amount": 7, "reason": "r", "expiresAt": w.Now().Add(time.Minute)}).OK()
		w.Advance(2 * time.Minute)

		wantNoWrites(w, func() {
			player := lookUp(w, Fields{"view": "player", "uid": "a"}).OK().Result
			var points []string
			for _, p := range player.List("history.coins") {
				points = append(points, fmt.Sprint(w.Now().Sub(p.Time("at")).Minutes(), ":", p.Int("total")))
			}
			same(t, "minutes ago, and the balance", points, []string{"4:0", "4:100", "3:90", "2:97", "1:90", "0:90"})
			same(t, "free coins after their expiry", player.Int("balances.coins.free"), 0)
			same(t, "email", player.Text("account.email"), "a@example.com")
		})
	})
}

func TestAnOperatorSeesWhatIsLeftOfTheirAllowance(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		op := w.Operator("op")
		op.Allowance = `{"coins": 100}`
		left := func() int64 {
			return op.Call("adminLookup", Fields{"view": "operator"}).OK().Result.Int("remaining.coins")
		}
		op.Call("adminAdjust", Fields{"uid": "a", "idempotencyKey": "k", "amount": 30, "reason": "r"}).OK()
		same(t, "today", left(), 70)
		w.Advance(24 * time.Hour)
		same(t, "tomorrow", left(), 100)
	})
}

func TestWorkLists(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		for refunds, uid := range []string{"none", "once", "twice", "thrice"} {
			u := w.Player(uid)
			w.Advance(time.Minute)
			u.Buy(Play, "coins_500") // never presented
			for i := range refunds {
				r := buy(u, Play, "coins_100")
				if i == 0 && uid != "twice" {
					u.Spend("k", "hint").OK()
				}
				refund(w, r, 0)
			}
			w.Deliver()
			credit(w, u, Fields{"receiptId": strings.Repeat("0", 64)}).Want("unknown_order")
		}
		w.SkipBooks = true // these wallets have no entries
		for uid, coins := range map[string]wallet.Balance{"old-paid": {Paid: -5}, "old-free": {Paid: 1, Free: -5}, "old-both": {Paid: -1, Free: -1}, "old-covered": {Paid: -5, Free: 9}} {
			old := &wallet.Wallet{Format: 1, Version: 1, Balances: wallet.Balances{"coins": coins}}
			w.Must(w.Raw.Commit(t.Context(), []doc.Write{{Path: wallet.Path(uid), Value: old}}))
		}

		for _, size := range []int{1, 50} {
			list := func(view string, describe func(Fields) string) []string {
				return viewRows(w, Fields{"view": view}, size, describe)
			}
			same(t, "refunders", list("refunders", rowID), []string{"thrice", "twice"})
			same(t, "actions", list("actions", func(a Fields) string { return a.Text("uid") }), []string{"thrice", "twice", "once", "none"})
			same(t, "debts", slices.Sorted(slices.Values(list("debts", rowID))), []string{"old-both", "old-free", "old-paid", "once", "thrice"})
			same(t, "held", list("held", rowID), heldIDs(w))
		}
	})
}

func heldIDs(w *World) (ids []string) {
	for id, r := range w.Collection("coinReceipts") {
		if r.Text("status") == "held" {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		w.T.Fatal("no purchase is held")
	}
	slices.Sort(ids)
	return ids
}

func TestViewsRefuseNonOperatorsAndBadRequests(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		for _, view := range []string{"search", "player", "timeline", "operator", "held", "debts", "refunders", "actions"} {
			w.Player("a").Call("adminLookup", Fields{"view": view}).Want("not_operator")
			w.Nobody().Call("adminLookup", Fields{"view": view}).Want("unauthenticated")
		}
		for _, data := range []Fields{
			{"view": "other"}, {"view": "player"}, {"view": "timeline", "uid": "a/b"}, {"view": "held", "uid": "a"}, {"view": "held", "orderId": "x"},
			{"view": "search"}, {"view": "search", "query": " \u200b"}, {"view": "search", "query": strings.Repeat("x", 513)}, {"uid": "a", "query": "a"},
			{"view": "timeline", "uid": "a", "pageToken": "junk"},
		} {
			lookUp(w, data).Want("invalid_request")
		}
	})
}
