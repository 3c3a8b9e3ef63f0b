package e2e

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/cli/books"
	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/applesim"
)

func exported(w *World, name string, p books.Period) (rows []Fields) {
	var out strings.Builder
	w.Must(books.Exports[name].Write(w.T.Context(), booksOf(w, w.Meter), p, &out, false))
	for line := range strings.Lines(out.String()) {
		var row Fields
		w.Must(json.Unmarshal([]byte(line), &row))
		rows = append(rows, row)
	}
	return rows
}

func sumOf(rows []Fields, column string) (sum int64) {
	for _, row := range rows {
		sum += row.Int(column)
	}
	return sum
}

// payYen buys 100 paid coins on the App Store.
func payYen(w *World, u User, yen int64) {
	u.Verify(w.BuyApple(applesim.BuyOptions{AccountToken: u.Token(), Storefront: "JPN", Currency: "JPY", PriceMicros: yen * 1e6})).OK()
}

func chargeAmount(w *World, u User, key string, amount any) (entryID string) {
	return w.Nobody().Call("chargeCoins", Fields{"uid": u.UID, "idempotencyKey": key, "amount": amount, "reason": "test"}).OK().Result.Text("entryId")
}

func TestAReportShowsTheValueInErasedWallets(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		payYen(w, w.Player("a"), 1000)
		payYen(w, w.Player("b"), 160)
		erase(w, w.Player("a")).OK()
		wantFigures(w, report(w, monthOf(w, 0)), map[string]any{
			"unspentValue.JPY": "1160", "unspentValueInErasedWallets.JPY": "1000",
			"currencies.coins.unspentBy.wallet.erased.coins": 100, "currencies.coins.unspentBy.wallet.active.value.JPY": "160",
		})
	})
}

func TestAReversedChargeEarnsNothing(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		payYen(w, a, 100)
		payYen(w, a, 800)
		undone, late := chargeAmount(w, a, "undone", 90), chargeAmount(w, a, "undone later", 20)
		spendHints(a, "k", 50)
		adjust(w, thousand, a, "undo", Fields{"reverse": undone}).OK()
		adjust(w, thousand, a, "take", Fields{"amount": -10}).OK()
		june := report(w, monthOf(w, 0))
		wantFigures(w, june, map[string]any{
			"currencies.coins.paid.charged": -110, "currencies.coins.paid.reversed": 90,
			"currencies.coins.spentOn.(no item)":      "map[free:0 paid:20 quantity:1 value:map[JPY:20]]",
			"currencies.coins.spentOn.hint.value.JPY": "50", // the cheap coins, as if there had been no charge of 90
			"recognisedFrom.spentOn.JPY":              "70", "recognisedFrom.adjustments.JPY": "10", "deferredRevenue.recognised.JPY": "-80",
		})

		w.Advance(31 * Day)
		adjust(w, thousand, a, "undo later", Fields{"reverse": late}).OK()
		same(t, "June's items", report(w, monthOf(w, -1)).Get("currencies"), june.Get("currencies"))
		wantFigures(w, report(w, monthOf(w, 0)), map[string]any{
			"currencies.coins.spentOn.(no item)": "map[free:0 paid:-20 quantity:-1 value:map[JPY:-20]]", "deferredRevenue.recognised.JPY": "20",
		})
	})
}

func TestAReversedOrderInTwoCurrenciesLeavesBothListsOfItems(t *testing.T) {
	withEconomy(t, func(_ *testing.T, w *World, a User) {
		w.Grant("a", "k", 1000)
		a.Spend("kept", "gold_pack").OK()
		pack, castle := a.Spend("k", "gold_pack").OK().Result.Text("entryId"), a.Spend("c", "castle").OK().Result.Text("entryId")
		adjust(w, thousand, a, "pack", Fields{"reverse": pack}).OK()
		w.Advance(31 * Day)
		adjust(w, `{"coins": 1000, "gold": 1000}`, a, "castle", Fields{"reverse": castle}).OK()
		wantFigures(w, report(w, monthOf(w, -1)), map[string]any{"currencies.coins.spentOn.gold_pack.free": 50, "currencies.gold.spentOn.gold_pack": nil})
		wantFigures(w, report(w, monthOf(w, 0)), map[string]any{"currencies.coins.spentOn.castle.free": -10, "currencies.gold.spentOn.castle.free": -400})
	})
}

func TestCoinsThatComeBackAfterATransferKeepTheirPrice(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		guest, account := w.Player("guest"), w.Player("account")
		refunded := w.BuyApple(applesim.BuyOptions{AccountToken: guest.Token(), Storefront: "JPN", Currency: "JPY", PriceMicros: 5000e6})
		guest.Verify(refunded).OK()
		refund(w, refunded, 0)
		w.Deliver()
		payYen(w, guest, 100)
		payYen(w, account, 200)
		payYen(w, account, 400)
		charge := chargeAmount(w, account, "k", 150)
		transfer(w, guest, account, "k").OK()
		adjust(w, thousand, account, "undo", Fields{"reverse": charge}).OK()
		wantFigures(w, report(w, monthOf(w, 0)), map[string]any{"unspentValue.JPY": "700", "deferredRevenue.recognised.JPY": "0"})

		w.Advance(31 * Day)
		reverse(w, refunded)
		w.Deliver()
		account.WantBalance(400, 0)
		wantFigures(w, report(w, monthOf(w, 0)), map[string]any{
			"deferredRevenue.opening.JPY": "700", "unspentValue.JPY": "5700", "currencies.coins.unspent.withoutPrice": 0,
		})
	})
}

func TestTheRefundOfAnImportedPurchaseIsNoRevenue(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		cutOverIn(w, time.Hour)
		r := buyEarlier(w, Play, sale{token: oldID})
		w.Advance(2 * time.Hour)
		importPlayers(w, "uid,paid,paidValue,valueCurrency,accountToken\na,150,300,JPY,"+oldID+"\n")
		refund(w, r, 0)
		w.Deliver()
		w.Player("a").WantBalance(50, 0)
		wantFigures(w, report(w, monthOf(w, 0)), map[string]any{
			"deferredRevenue.refunded.JPY": "-200", "deferredRevenue.recognised": "map[]", "unspentValue.JPY": "100",
		})
	})
}

func reserveAmount(w *World, u User, key string, amount int64, d time.Duration) {
	w.Nobody().Call("chargeCoins", Fields{"uid": u.UID, "idempotencyKey": key, "amount": amount, "reason": "test", "reserveSeconds": d.Seconds()}).OK()
}

func TestAReservationThatRanOutIsUndoneInItsOwnPeriodWheneverTheReportRuns(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, june, july := w.Player("a"), monthOf(w, 0), monthOf(w, 1)
		payYen(w, a, 200)
		give(w, a, "k", Fields{"amount": 20, "expiresAt": june.Until.Add(-time.Minute)}).OK()
		w.Advance(june.Until.Sub(w.Now()) - time.Hour)
		reserveAmount(w, a, "runs out in June", 50, time.Minute)
		reserveAmount(w, a, "runs out in July", 10, Day)
		w.Advance(40 * Day)
		for i := range 2 {
			wantFigures(w, report(w, june), map[string]any{
				"currencies.coins.paid.charged": -10, "currencies.coins.free.expired": -20, "currencies.coins.free.closing": 0,
				"currencies.coins.spentOn.(no item).quantity": 1, "unspentValue.JPY": "180",
			})
			wantFigures(w, report(w, july), map[string]any{
				"currencies.coins.paid.charged": 10, "deferredRevenue.opening.JPY": "180", "unspentValue.JPY": "200",
			})
			w.Grant("a", fmt.Sprint("writes the wallet ", i), 1)
			a.WantBalance(100, int64(i+1))
		}
	})
}

func TestAReportCountsWhatWasFinallyCharged(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		payYen(w, a, 200)
		w.Grant("a", "k", 20)
		reserveAmount(w, a, "k", 100, time.Minute)
		w.Nobody().Call("settleCharge", Fields{"uid": "a", "idempotencyKey": "k", "amount": 30}).OK()
		a.WantBalance(90, 0)
		wantFigures(w, report(w, monthOf(w, 0)), map[string]any{
			"currencies.coins.paid.charged": -10, "currencies.coins.free.charged": -20, "currencies.coins.paid.reversed": 0,
			"currencies.coins.spentOn.(no item)": "map[free:20 paid:10 quantity:1 value:map[JPY:20]]", "deferredRevenue.recognised.JPY": "-20",
		})
	})
}

func TestARefillCountsWhenItIsWritten(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		w.Configure("{currencies: {lives: {refill: {amount: 1, every: 30m, upTo: 5}}}, items: {level: {price: {lives: 2}, repeatable: true}}}")
		a, june := w.Player("a"), monthOf(w, 0)
		w.Grant("a", "k", 1)
		a.Spend("june", "level").OK()
		w.Advance(31 * Day)
		for range 2 {
			wantFigures(w, report(w, june), map[string]any{"currencies.lives.free.refilled": 5, "currencies.lives.free.closing": 3})
			a.Spend("july", "level").OK()
		}
		wantFigures(w, report(w, monthOf(w, 0)), map[string]any{
			"currencies.lives.free.refilled": 2, "currencies.lives.free.closing": w.Doc("coinWallets/a").Int("balances.lives.free"),
		})
	})
}

func TestExportedBalancesAddUpToTheReport(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, erased, debtor := w.Player("a"), w.Player("erased"), w.Player("debtor")
		payYen(w, a, 160)
		payFor(w, a, 3)
		payYen(w, erased, 1000)
		importPlayers(w, "uid,paid,free\nimported,40,7\n")
		spendHints(a, "k", 30)
		w.Grant("a", "k", 5)
		refunded := payFor(w, debtor, 1)
		spendHints(debtor, "k", 10)
		w.Reconcile().OK()
		refund(w, refunded, 0)
		w.Deliver()
		erase(w, erased).OK()
		june := monthOf(w, 0)
		w.Advance(31 * Day)
		spendHints(a, "later", 100)

		rows, values := exported(w, "balances", june), map[string]*big.Rat{"JPY": {}, "USD": {}}
		var got []string
		for _, row := range rows {
			uid, _, _ := strings.Cut(row.Text("uid"), ":")
			got = append(got, fmt.Sprintln(uid, row["erased"], row["paid"], row["free"], row["value"], row["valueCurrency"]))
			if value, ok := new(big.Rat).SetString(row.Text("value")); ok {
				values[row.Text("valueCurrency")].Add(values[row.Text("valueCurrency")], value)
			}
		}
		same(t, "rows", got, []string{
			"a false 70 5 112 JPY\n", "a false 100 0 3.00 USD\n", "debtor false -10 0 <nil> <nil>\n",
			"imported false 40 7 <nil> <nil>\n", "erased true 100 0 1000 JPY\n",
		})
		wantFigures(w, report(w, june), map[string]any{
			"currencies.coins.paid.closing": sumOf(rows, "paid"), "currencies.coins.free.closing": sumOf(rows, "free"),
			"unspentValue.JPY": values["JPY"].FloatString(0), "unspentValue.USD": values["USD"].FloatString(2),
		})
	})
}

func TestTheHTMLReportNamesTheProjectAndSeparatesThousands(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		w.Configure("items: {pack2027: {price: 1000}}")
		a := w.Player("a")
		importPlayers(w, "uid,paid,paidValue,valueCurrency\na,1235567,12355.67,USD\n")
		a.Spend("k", "pack2027").OK()
		var page strings.Builder
		w.Must(buildReport(w, w.Meter, monthOf(w, 0)).WriteHTML(&page))
		for _, want := range []string{
			"<h1>Coin report for " + w.Config.Project, "<td>1,234,567</td>", "<td>-1,000</td>", "<dd>12,345.67 USD</dd>", "<td>12,355.67</td>",
			"<td>pack2027</td>", "2026-06-01",
		} {
			same(t, want, strings.Contains(page.String(), want), true)
		}
	})
}

func TestTransfersBackAndForthCostAReportTheSameReadsEach(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		from, to := w.Player("a"), w.Player("b")
		payYen(w, from, 160)
		reads := map[int]int{}
		for n := 1; n <= 40; n++ {
			transfer(w, from, to, fmt.Sprint(n)).OK()
			if from, to = to, from; n == 10 || n == 40 {
				w.Meter.Reset()
				wantFigures(w, report(w, monthOf(w, 0)), map[string]any{"unspentValue.JPY": "160"})
				reads[n] = w.Meter.Reset().Reads
			}
		}
		if t.Log(reads); reads[40] > 5*reads[10] {
			t.Errorf("four times the transfers take %d reads against %d", reads[40], reads[10])
		}
	})
}
