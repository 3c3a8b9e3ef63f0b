package e2e

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/cli/books"
	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// monthOf returns the month that the world is in, or one that is so many away.
func monthOf(w *World, away int) books.Period {
	p, err := books.ParsePeriod(w.Now().AddDate(0, away, 0).Format("2006-01"), "", "", "UTC")
	w.Must(err)
	return p
}

func booksOf(w *World, d db.DB) books.Source {
	return books.Source{Project: w.Config.Project, DB: d, Catalog: w.Config.Catalog, Now: w.Now()}
}

func buildReport(w *World, d db.DB, p books.Period) *books.Report {
	r, err := books.Build(w.T.Context(), booksOf(w, d), p, func(int64) {})
	w.Must(err)
	return r
}

func report(w *World, p books.Period) (fields Fields) {
	text, err := json.Marshal(buildReport(w, w.Meter, p))
	w.Must(err)
	w.Must(json.Unmarshal(text, &fields))
	return fields
}

func wantFigures(w *World, r Fields, want map[string]any) {
	w.T.Helper()
	for path, value := range want {
		same(w.T, path, fmt.Sprint(r.Get(path)), fmt.Sprint(value))
	}
}

// payFor buys 100 paid coins on Play, for so many dollars.
func payFor(w *World, u User, dollars int64) Receipt {
	r := w.BuyPlay(playsim.BuyOptions{PriceMicros: dollars * 1e6, AccountToken: u.Token()})
	u.Verify(r).OK()
	w.Advance(time.Minute)
	return r
}

func unused(w *World, u User, r Receipt) any {
	for _, p := range w.Operator("op").Call("adminLookup", Fields{"uid": u.UID}).OK().Result.List("purchases") {
		if p.Text("orderId") == w.AtPlay(r).OrderID {
			return p.Get("unused.coins")
		}
	}
	return nil
}

func TestTheOldestCoinsAreSpentFirstAndALateRefundBelongsToItsOwnMonth(t *testing.T) {
	withEconomy(t, func(t *testing.T, w *World, a User) {
		cheap, dear := payFor(w, a, 1), payFor(w, a, 8) // and 100 free coins as a first bonus
		spendHints(a, "hints", 80)
		a.Spend("gold", "gold_pack").OK()
		wantFigures(w, report(w, monthOf(w, 0)), map[string]any{"currencies.coins.unspent.withoutPrice": 170, "unspentValue": "map[]", "open": true})
		w.Reconcile().OK()
		same(t, "unused", fmt.Sprint(unused(w, a, cheap), unused(w, a, dear)), "70 100")
		w.Advance(31 * 24 * time.Hour)
		first := report(w, monthOf(w, -1))
		wantFigures(w, first, map[string]any{
			"currencies.coins.paid.purchased": 200, "currencies.coins.paid.spent": -30, "currencies.coins.paid.closing": 170,
			"currencies.coins.free.spent": -100, "currencies.gold.free.received": 1000, "currencies.gold.free.spent": 0,
			"unspentValue.USD": "8.70", "deferredRevenue.sold.USD": "9.00", "deferredRevenue.recognised.USD": "-0.30",
			"currencies.coins.spentOn.gold_pack.value.USD": "0.30", "currencies.coins.spentOn.gold_pack.free": 20,
			"currencies.coins.unspentBy.country.US.coins": 170, "currencies.coins.unspentBy.store.google_play.value.USD": "8.70",
		})

		refund(w, cheap, 0)
		w.Deliver()
		same(t, "the month before", report(w, monthOf(w, -1)), first)
		wantFigures(w, report(w, monthOf(w, 0)), map[string]any{
			"currencies.coins.paid.opening": 170, "currencies.coins.paid.refunded": -100, "deferredRevenue.opening.USD": "8.70",
			"deferredRevenue.refunded.USD": "-1.00", "deferredRevenue.recognised.USD": "-7.70",
			// The refund takes the first bonus too, which the other purchase's coins don't cover.
			"currencies.coins.paid.settled": -70, "currencies.coins.debt.wallets": 1, "currencies.coins.debt.free": -30,
		})
	})
}

func TestATransferKeepsWhatEachWalletHadLeft(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		guest, account := w.Player("guest"), w.Player("account")
		kept, spent, latest := payFor(w, guest, 1), payFor(w, account, 2), payFor(w, account, 4)
		spendHints(account, "k", 100)
		w.Reconcile().OK()
		transfer(w, guest, account, "move").OK()
		erase(w, guest).OK()
		wantFigures(w, report(w, monthOf(w, 0)), map[string]any{"unspentValue.USD": "5.00", "deferredRevenue.recognised.USD": "-2.00"})
		spendHints(account, "more", 30)
		same(t, "unused", fmt.Sprint(unused(w, account, kept), unused(w, account, spent), unused(w, account, latest)), "70 0 100")
	})
}

func TestImportedCoinsAreSpentFirst(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		a := w.Player("a")
		a.Verify(w.BuyApple(applesim.BuyOptions{AccountToken: a.Token(), Storefront: "JPN", Currency: "JPY", PriceMicros: 160e6})).OK()
		importPlayers(w, "uid,paid,paidValue,valueCurrency\na,500,500,JPY\nb,40\n")
		importPlayers(w, "uid,paid,paidValue,valueCurrency\na,1000,1200,JPY\n")
		spendHints(a, "k", 100)
		wantFigures(w, report(w, monthOf(w, 0)), map[string]any{
			"currencies.coins.paid.imported": 1040, "unspentValue.JPY": "1240", "deferredRevenue.imported.JPY": "1200",
			"currencies.coins.unspent.withoutPrice": 40, "currencies.coins.unspentBy.country.JP.value.JPY": "160",
		})
		same(w.T, "the stored country", w.Only("coinReceipts").Text("country"), "JP")
	})
}

func TestImportedValueIsWhatTheFileSaidWhateverWasSpent(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		a := w.Player("a")
		importPlayers(w, "uid,paid,paidValue,valueCurrency\na,100,100,JPY\n")
		payFor(w, a, 2)
		w.Reconcile().OK()
		spendHints(a, "k", 150)
		importPlayers(w, "uid,paid,paidValue,valueCurrency\na,200,200,JPY\n")
		wantFigures(w, report(w, monthOf(w, 0)), map[string]any{
			"deferredRevenue.imported": "map[JPY:200]", "deferredRevenue.recognised.JPY": "-150", "unspentValue": "map[JPY:50 USD:2.00]",
		})
	})
}

func TestAWalletThatIsErasedDuringAReportCountsOnce(t *testing.T) {
	for _, when := range []string{"coinWallets/a/ledger", "coinWallets/z/ledger", "coinWallets"} {
		t.Run(when, func(t *testing.T) {
			inMemory(t, func(t *testing.T, w *World) {
				for _, uid := range []string{"a", "z"} {
					payFor(w, w.Player(uid), 1)
				}
				var once sync.Once
				erasing := Hooks{DB: w.Meter, OnQuery: func(ctx context.Context, q doc.Query) ([]doc.Snapshot, error) {
					if q.Collection == when && (q.After != "" || when != "coinWallets") {
						once.Do(func() { erase(w, w.Player("a")).OK(); erase(w, w.Player("z")).OK() })
					}
					return w.Meter.Query(ctx, q)
				}}
				same(t, "closing", buildReport(w, erasing, monthOf(w, 0)).Currencies["coins"].Paid["closing"].Int64(), 200)
				same(t, "what still names a", w.Doc("coinWallets/a"), nil)
			})
		})
	}
}

func TestOlderHistoryAddsNoReadsToAReport(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		liftLimits(w)
		var reads []int
		for _, history := range []int{2, 20} {
			a := w.Player("a")
			for i := range history {
				payFor(w, a, 1)
				spendHints(a, fmt.Sprint(history, i), 100)
			}
			payFor(w, a, 1)
			w.Advance(62 * 24 * time.Hour)
			spendHints(a, fmt.Sprint(history), 10)
			w.Meter.Reset()
			report(w, monthOf(w, 0))
			reads = append(reads, w.Meter.Reset().Reads)
			spendHints(a, fmt.Sprint("rest", history), 90)
		}
		same(t, "reads with ten times the history", reads[1], reads[0])
	})
}

func TestPricesComeInBatchesAndNeverDelayCoins(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		liftLimits(w)
		a := w.Player("a")
		w.Play.Down(playsim.Fault{Endpoints: playsim.OrderBatches})
		receipts := buyMany(w, a, 8)
		w.Reconcile().OK()
		a.WantBalance(800, 0)
		w.StoresUp()
		calls := w.Play.Calls(playsim.OrderBatches)
		w.Reconcile().OK()
		w.Reconcile().OK()
		same(t, "calls", w.Play.Calls(playsim.OrderBatches)-calls, 1)
		same(t, "currencies", column(w, "coinReceipts", "price.currency"), strings.Fields(strings.Repeat("USD ", 8)))
		refund(w, receipts[0], 0)
		w.Deliver()
		a.Verify(receipts[1]).OK()
		same(t, "currencies later", column(w, "coinReceipts", "price.currency"), strings.Fields(strings.Repeat("USD ", 8)))
	})
}

func TestAnOrderThatPlayDoesNotKnowHoldsUpNoOtherPrice(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		lost := buyMany(w, w.Player("a"), 3)[1]
		hide(w, lost, true)
		w.Reconcile().OK()
		same(t, "currencies", column(w, "coinReceipts", "price.currency"), []string{"", "USD", "USD"})
		w.Advance(73 * time.Hour)
		w.Reconcile().OK()
		calls := w.Play.Calls(playsim.OrderBatches)
		w.ReconcileNow().OK()
		same(t, "calls after it was given up", w.Play.Calls(playsim.OrderBatches), calls)
	})
}

func TestAPurchaseFromFormat1GetsItsPrice(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		payFor(w, w.Player("a"), 3)
		for path, fields := range w.Dump() {
			if path.Collection() == "coinReceipts" {
				delete(fields, "priceDueAt")
				dbtest.Put(t, w.Meter, map[doc.Path]map[string]any{path: fields})
			}
		}
		w.Reconcile().OK()
		same(t, "the price", w.Only("coinReceipts").Int("price.micros"), 3e6)
	})
}

func TestAnExportCountsAnUpgradeAsARefund(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		w.Configure("products: {small: {kind: subscription, paid: 100}, large: {kind: subscription, paid: 900}}")
		a := w.Player("a")
		r := w.BuyApple(applesim.BuyOptions{Product: "small", Period: 4 * Day, AccountToken: a.Token()})
		a.Verify(r).OK()
		w.Advance(Day)
		a.Verify(w.FromApple(w.Apple.ChangePlan(r.ID, applesim.PlanChange{Product: "large", Period: 4 * Day}))).OK()
		var out strings.Builder
		w.Must(books.Exports["purchases"].Write(t.Context(), booksOf(w, w.Meter), monthOf(w, 0), &out, false))
		var first Fields
		w.Must(json.NewDecoder(strings.NewReader(out.String())).Decode(&first))
		wantFigures(w, first, map[string]any{"productId": "small", "refundedShare": "0.75000"})
	})
}

func TestExportsFollowTheirSchemaAndKeepTextAsText(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("=cmd|a")
		payFor(w, a, 2)
		give(w, a, "k", Fields{"amount": 5}).OK()
		spendHints(a, "s", 10)
		w.Reconcile().OK()
		p := monthOf(w, 0)
		w.Advance(31 * 24 * time.Hour)
		payFor(w, a, 9)
		export := func(name string, asCSV bool) string {
			var out strings.Builder
			w.Must(books.Exports[name].Write(t.Context(), booksOf(w, w.Meter), p, &out, asCSV))
			return out.String()
		}

		rows, err := csv.NewReader(strings.NewReader(export("entries", true))).ReadAll()
		w.Must(err)
		same(t, "rows", len(rows), 1+3)
		same(t, "the spend", slices.Concat(rows[3][:1], rows[3][4:10]), []string{"'=cmd|a", "spend", "coins", "-5", "-5", "95", "0"})

		var purchase Fields
		var schema []Fields
		text, _ := json.Marshal(books.Exports["purchases"].Schema)
		w.Must(errors.Join(json.Unmarshal([]byte(export("purchases", false)), &purchase), json.Unmarshal(text, &schema)))
		wantFigures(w, purchase, map[string]any{"uid": a.UID, "price": "2.00", "priceCurrency": "USD", "paidCoins": 100, "test": false})
		same(t, "fields", len(purchase), len(schema))

		var page, table strings.Builder
		r := buildReport(w, w.Meter, p)
		r.Currencies["coins"].Items["=<b>"] = r.Currencies["coins"].Items["hint"]
		w.Must(errors.Join(r.WriteHTML(&page), r.WriteCSV(&table)))
		for text, wanted := range map[*strings.Builder][]string{&page: {"=&lt;b&gt;", "<rect", "estimates"}, &table: {"'=<b>", "movements,coins,spent,paid,-5\n", "estimates"}} {
			for _, want := range wanted {
				same(t, want, strings.Contains(text.String(), want), true)
			}
		}
	})
}
