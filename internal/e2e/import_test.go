package e2e

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/cli/importer"
	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/platform/db"
)

func tryImport(w *World, d db.DB, text string, dryRun bool) (importer.Result, error) {
	file, err := importer.Check(strings.NewReader(text), w.Config.Catalog)
	w.Must(err)
	file.WritesPerSecond = 1_000_000
	return file.Run(w.T.Context(), boot.New(w.Config, slog.New(slog.DiscardHandler), nil, d, nil, w.Now), dryRun, func(int) {})
}

func importPlayers(w *World, text string) importer.Result {
	w.T.Helper()
	result, err := tryImport(w, w.Meter, text, false)
	w.Must(err)
	return result
}

func TestASecondImportPostsTheDifferenceAndLeavesPlayAlone(t *testing.T) {
	withEconomy(t, func(t *testing.T, w *World, a User) {
		const header = "uid,paid,free,gold.free,entitlements,paidValue,valueCurrency\n"
		first := header + "a,1200,50,70,theme_noir crown pass=2026-06-10T00:00:00Z,1200,JPY\ndebtor,-30,10\nnobody\n"
		wantNoWrites(w, func() {
			result, err := tryImport(w, w.Meter, first, true)
			w.Must(err)
			same(t, "paid coins in a dry run", result.Posted["coins"].Paid.Int64(), 1170)
		})
		importPlayers(w, first)
		w.Player("debtor").WantBalance(-20, 0)
		w.WantCount("coinWallets", 3)
		a.Spend("k", "theme_noir").Want("already_owned")
		spendHints(a, "k", 100)
		wantNoWrites(w, func() { same(t, "unchanged", importPlayers(w, first).Unchanged, 3) })

		second := importPlayers(w, header+"a,1000,50,,theme_noir story_manor pass=2026-07-10T00:00:00Z,1000,JPY\n")
		same(t, "entitlements taken away", second.Revoked, 1)
		importPlayers(w, "uid,accountToken\na,old-id\n") // a column that is left out changes nothing
		wantBalances(w, a, parts{"coins": {950, 0}})
		wantAccess(w, a, access{"theme_noir": forGood, "story_manor": forGood, "pass": time.Date(2026, 7, 10, 0, 0, 0, 0, time.UTC)})
		w.Player("debtor").WantBalance(-20, 0)
	})
}

func TestAnImportedAccountIDFindsItsPurchases(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		a := w.Player("a")
		w.BuyPlay(playsim.BuyOptions{AccountToken: "player-17"})
		pass := w.BuyPlay(playsim.BuyOptions{Product: "monthly_pass", AccountToken: "player-17"})
		w.Deliver()
		importPlayers(w, "uid,accountToken\na,player-17\n")
		w.Player("thief").Verify(pass).Want("ownership_mismatch")
		a.Wallet().OK()
		a.WantBalance(400, 0)
		wantAccess(w, a, access{"pass": w.Now().Add(month)})
	})
}

func TestASecondImportFollowsTransfersAndRespectsErasure(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, b, c := w.Player("a"), w.Player("b"), w.Player("c")
		importPlayers(w, "uid,paid,accountToken\na,100,a\ngone,5,gone\n")
		transfer(w, a, b, "1").OK()
		transfer(w, b, c, "2").OK()
		erase(w, w.Player("gone")).OK()
		same(t, "erased", importPlayers(w, "uid,paid\na,130\ngone,6\n").Erased, 1)
		a.WantBalance(0, 0)
		c.WantBalance(130, 0)
		same(t, "documents that name the erased player", len(mentions(w, "gone")), 0)
	})
}

func TestARowOfZerosIsRememberedThroughAnErasureOrATransfer(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		importPlayers(w, "uid,paid\ngone,0\nmoved,0\nidle,0\n")
		erase(w, w.Player("gone")).OK()
		transfer(w, w.Player("moved"), w.Player("heir"), "1").OK()
		transfer(w, w.Player("late"), w.Player("heir"), "2").OK() // before its first row
		same(t, "erased", importPlayers(w, "uid,paid\ngone,500\nmoved,500\nidle,500\nlate,7\n").Erased, 1)
		same(t, "documents that name the erased player", len(mentions(w, "gone")), 0)
		for uid, paid := range map[string]int64{"moved": 0, "late": 0, "heir": 507, "idle": 500} {
			w.Player(uid).WantBalance(paid, 0)
		}
	})
}

func TestALaterImportLeavesOutAnErasedPlayerWhoCameBack(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		importPlayers(w, "uid,paid\nless,100\nmore,100\nmoved,100\n")
		transfer(w, w.Player("moved"), w.Player("heir"), "k").OK()
		uids := []string{"less", "more", "moved"}
		for _, uid := range uids {
			erase(w, w.Player(uid)).OK()
			w.Grant(uid, "welcome", 7).OK()
		}
		same(t, "erased", importPlayers(w, "uid,paid\nless,40\nmore,500\nmoved,130\n").Erased, 2)
		for _, uid := range uids {
			w.Player(uid).WantBalance(0, 7)
		}
		w.Player("heir").WantBalance(130, 0)
	})
}

func TestAnImportFindsAWalletWhoseEarlierAccountsWereErased(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, b, c := w.Player("a"), w.Player("b"), w.Player("c")
		importPlayers(w, "uid,paid\na,100\nb,10\n")
		transfer(w, a, b, "1").OK()
		transfer(w, b, c, "2").OK()
		erase(w, b).OK()
		importPlayers(w, "uid,paid\na,130\nb,11\n")
		a.WantBalance(0, 0)
		c.WantBalance(141, 0)
		erase(w, c).OK()
		same(t, "erased", importPlayers(w, "uid,paid\na,200\nb,20\n").Erased, 2)
		a.WantBalance(0, 0)
	})
}

func TestASecondImportChangesEntitlementsThatWereTransferred(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		a, b, c := w.Player("a"), w.Player("b"), w.Player("c")
		importPlayers(w, "uid,entitlements\na,cape badge kept pass=2026-08-01T00:00:00Z\n")
		give(w, a, "prize", Fields{"amount": 1, "unlocks": []string{"cape"}}).OK()
		transfer(w, a, b, "1").OK()
		transfer(w, b, c, "2").OK()
		importPlayers(w, "uid,entitlements\na,kept pass=2026-07-01T00:00:00Z\n")
		wantAccess(w, c, access{"cape": forGood, "kept": forGood, "pass": time.Date(2026, 7, 1, 0, 0, 0, 0, time.UTC)})
	})
}

func TestALaterImportKeepsWhatTheRefundOfAnOldPurchaseTookBack(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		const token, header = "0a0a0a0a-1b1b-4c2c-8d3d-4e4e4e4e4e4e", "uid,paid,entitlements,accountToken\n"
		pack := buyAt(w, Apple, sale{product: "coins_100", token: token, at: beforeCreditFrom})
		noAds := buyAt(w, Apple, sale{product: "remove_ads", token: token, at: beforeCreditFrom})
		w.TakeNotifications()
		importPlayers(w, header+"a,300,no_ads,"+token+"\n")
		heir := w.Player("heir")
		transfer(w, w.Player("a"), heir, "k").OK()
		refund(w, pack, 0)
		refund(w, noAds, 0)
		w.Deliver()
		nextPass(w)
		importPlayers(w, header+"a,280,no_ads cape,"+token+"\n")
		heir.WantBalance(280-100, 0)
		wantAccess(w, heir, access{"cape": forGood})
	})
}

func TestExportsOfRevenueCatAndBigQueryAreStoredAsMeant(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		importPlayers(w, "uid,paid,entitlements,paid_value,value_currency\na,33,['no_ads'],0.32670000000000005,USD\nb,0,pass=2027-02-01 00:00:00 UTC,,\n")
		importPlayers(w, `{"uid":"c","paid":"100","entitlements":[{"id":"pass","expiresAt":"2027-02-01 00:00:00 UTC"}],"paidValue":0.99,"valueCurrency":"USD"}`)
		february := time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC)
		wantAccess(w, w.Player("a"), access{"no_ads": forGood})
		wantAccess(w, w.Player("b"), access{"pass": february})
		wantAccess(w, w.Player("c"), access{"pass": february})
		same(w.T, "the value", w.Player("a").Entries()[0].Int("imported.value.micros"), 326_700)
		w.Player("c").WantBalance(100, 0)
	})
}

func TestImportedCoinsKeepTheirPriceAndCountry(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		importPlayers(w, "uid,paid,paidValue,valueCurrency,country\na,1000,1200,JPY,jp\nb,100,150,JPY,JPN\nc,10,20,JPY,\n")
		importPlayers(w, "uid,paid\na,500\n")
		importPlayers(w, "uid,paid,paidValue,valueCurrency\nb,200,,\n")
		importPlayers(w, "uid,country\nc,UK\n")
		wantFigures(w, report(w, monthOf(w, 0)), map[string]any{
			"unspentValue.JPY": "920", "deferredRevenue.imported.JPY": "920", "currencies.coins.unspent.withoutPrice": 0,
			"currencies.coins.unspentBy.country.JP.value.JPY": "900", "currencies.coins.unspentBy.country.GB.coins": 10,
		})
	})
}

func TestAnImportThatIsKilledGoesOnWhilePlayersPlay(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		const players = 450
		file := "uid,paid\n"
		for i := range players {
			file += fmt.Sprintf("p%d,100\n", i)
		}
		if _, err := tryImport(w, dying(w.Meter, 2), file, false); err == nil {
			t.Fatal("the import outlived its database")
		}
		Together(20, func(i int) Answer {
			if i < 2 { // two imports at once
				_, err := tryImport(w, w.Meter, file, false)
				same(t, "the error", err, nil)
				return Answer{}
			}
			return w.Grant(fmt.Sprint("p", i*20), "k", 7)
		})
		var paid, free int64
		for _, wallet := range w.WantCount("coinWallets", players) {
			paid, free = paid+wallet.Int("balances.coins.paid"), free+wallet.Int("balances.coins.free")
		}
		same(t, "coins", []int64{paid, free}, []int64{players * 100, 18 * 7})
	})
}
