package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// forgetBought leaves a wallet as format 2 did, which listed no product without a first bonus.
func forgetBought(w *World, u User) {
	path := "coinWallets/" + u.UID
	stored := w.Doc(path)
	delete(stored, "firstBonuses")
	delete(stored, "firstBonusesComplete")
	dbtest.Put(w.T, w.Raw, map[doc.Path]map[string]any{doc.Path(path): stored})
}

func TestAFirstBonusIsForTheFirstPurchase(t *testing.T) {
	for _, wallet := range []string{"new", "older", "older, shop first", "older, transferred"} {
		t.Run(wallet, func(t *testing.T) {
			eachStore(t, func(t *testing.T, w *World, store string) {
				a, b := w.Player("a"), w.Player("b")
				w.Configure("products: {chest: {paid: 10}, crate: {paid: 20}}")
				buy(a, store, "chest")
				if wallet != "new" {
					forgetBought(w, a)
				}
				w.Configure("products: {chest: {firstBonus: 7}, crate: {firstBonus: 5}}")
				switch wallet {
				case "older, shop first":
					shop := a.Wallet("prices").OK().Result
					same(t, "first bonuses shown", []int64{shop.Int("products.chest.firstBonus"), shop.Int("products.crate.firstBonus")}, []int64{0, 5})
				case "older, transferred":
					transfer(w, a, b, "k").OK()
					a = b
				}
				buy(a, store, "chest")
				a.WantBalance(20, 0)
				buy(a, store, "crate")
				a.WantBalance(40, 5)
			})
		})
	}
}

func TestASubscriptionGivesItsFirstBonusOnce(t *testing.T) {
	eachStore(t, func(_ *testing.T, w *World, store string) {
		w.Configure("products: {monthly_pass: {firstBonus: 50}}")
		r := buy(w.Guest("g0"), store, "monthly_pass")
		w.Guest("g0").WantBalance(300, 50)
		for i := 1; i < 3; i++ {
			guest := w.Guest(fmt.Sprint("g", i))
			guest.Verify(r).OK()
			r = renew(w, r)
			guest.Verify(r).OK()
			guest.WantBalance(300, 0)
		}
	})
}

func TestAnImportedSubscribersRenewalIsNoFirstPurchase(t *testing.T) {
	eachStore(t, func(_ *testing.T, w *World, store string) {
		a := w.Player("a")
		w.Configure("products: {monthly_pass: {firstBonus: 50}}")
		cutOverIn(w, time.Hour)
		r := buyEarlier(w, store, sale{product: "monthly_pass", token: oldID})
		importA(w, 300, passUntil(w.Now().Add(month)))
		for _, paid := range []int64{600, 900} {
			r = renew(w, r)
			a.Verify(r).OK()
			a.WantBalance(paid, 0)
		}
	})
}

func TestFormat2PurchasesCountAsFirstPurchases(t *testing.T) {
	withFormat2(t, func(_ *testing.T, f *fixture) {
		text, err := os.ReadFile("testdata/format2/catalog.yaml")
		f.Must(err)
		withBonus := strings.Replace(string(text), "coins_100: {paid: 100}", "coins_100: {paid: 100, firstBonus: 9}", 1)
		f.Nobody().Call("publishCatalog", Fields{"catalog": withBonus}).OK()
		f.Advance(time.Minute)
		for uid, coins := range map[string]int64{"saver": 100, "undone": 109} { // only saver has bought it before
			buy(f.Player(uid), Apple, "coins_100")
			f.expect(uid, coins, nil)
		}
		f.verify()
	})
}
