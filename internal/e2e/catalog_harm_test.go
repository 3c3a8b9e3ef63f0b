package e2e

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/catalogstore"
	"github.com/coinledger/coinledger/shared/ledger/livecatalog"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// wantUnpublished expects a publication to be refused, and to store nothing.
func wantUnpublished(w *World, data Fields, pattern string) {
	w.T.Helper()
	wantNoWrites(w, func() {
		if got := w.Nobody().Call("publishCatalog", data).Want("invalid_request").Message; !regexp.MustCompile(pattern).MatchString(got) {
			w.T.Errorf("got %q, want %s", got, pattern)
		}
	})
}

func saleOf(w *World, what string) string {
	return fmt.Sprintf("sales:\n- {from: %s, until: %s, %s}\n", w.Now().Format(time.RFC3339), w.Now().Add(Day).Format(time.RFC3339), what)
}

func endingIn(w *World, currency string, d time.Duration) string {
	return fmt.Sprintf("currencies:\n  %s:\n    endsAt: %s\n", currency, w.Now().Add(d).Format(time.RFC3339))
}

const goldExchange = `currencies: {gold: {}}
items:
  buy_gold: {price: 100, gives: {gold: 1000}, repeatable: true}
  sell_gold: {price: {gold: 1000}, gives: 80, repeatable: true}
`

func TestASaleCannotMakeAnExchangeGain(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		publishElsewhere(w, goldExchange).OK()
		wantUnpublished(w, Fields{"catalog": goldExchange + saleOf(w, "items: {buy_gold: {price: 50}}")}, `^line 6: .*buy_gold .*sell_gold.* limit`)
		w.Advance(time.Minute)
		a := w.Player("a")
		w.Grant("a", "k", 200).OK()
		a.Spend("there", "buy_gold").OK()
		a.Spend("back", "sell_gold").OK()
		a.WantBalance(0, 180)
	})
}

func TestAHarmfulSaleIsRefusedOnlyUntilItIsOver(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		const shop = goldExchange + "products: {chest: {bonus: 200}}\n"
		gaining, givingLess := saleOf(w, "items: {buy_gold: {price: 50}}"), saleOf(w, "products: {chest: {bonus: 50}}")
		w.Advance(Day - time.Second)
		wantUnpublished(w, Fields{"catalog": shop + gaining}, "gives more than it costs")
		wantUnpublished(w, Fields{"catalog": shop + givingLess}, "less than usual")
		w.Advance(time.Second)
		publishElsewhere(w, shop+gaining).OK()
		publishElsewhere(w, shop+givingLess).OK()
	})
}

func TestASaleCannotGiveBuyersLess(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		const shop = "currencies: {gold: {}}\nproducts: {coins_100: {paid: 100, bonus: {coins: 200, gold: 5000}}}\n"
		publishElsewhere(w, shop).OK()
		wantUnpublished(w, Fields{"catalog": shop + saleOf(w, "products: {coins_100: {bonus: 50}}")}, `^line 4: .* write bonus: \{coins: 250, gold: 5000\}`)
		publishElsewhere(w, shop+saleOf(w, "products: {coins_100: {bonus: {coins: 250, gold: 5000}}}")).OK()
		a := w.Player("a")
		a.Verify(a.Buy("google_play", "coins_100")).OK()
		a.WantBalance(100, 250)
		same(t, "gold", w.Doc("coinWallets/a").Int("balances.gold.free"), 5000)
	})
}

func TestAnEndCannotDestroyBalancesAtOnce(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		publishElsewhere(w, "currencies: {candy: {}}").OK()
		const inThePast = `^line 3: currencies.candy.endsAt is in the past`
		wantUnpublished(w, Fields{"catalog": endingIn(w, "candy", -time.Hour)}, inThePast)
		w.Nobody().Call("grantCoins", Fields{"uid": "a", "idempotencyKey": "k", "amount": Fields{"candy": 5}, "reason": "event"}).OK()
		publishElsewhere(w, "currencies: {}").OK()
		wantUnpublished(w, Fields{"catalog": endingIn(w, "candy", -time.Hour)}, inThePast)

		// Going back would do the same, once the end has been put off.
		publishElsewhere(w, endingIn(w, "candy", time.Hour)).OK()
		later := endingIn(w, "candy", Day)
		publishElsewhere(w, later).OK()
		w.Advance(2 * time.Hour)
		wantUnpublished(w, Fields{"version": 3}, `^version 3 .*is in the past`)
		w.Post("cleanupExpired", nil).OK()
		same(t, "candy", w.Doc("coinWallets/a").Int("balances.candy.free"), 5)

		w.Advance(Day)
		publishElsewhere(w, later+shopWith(1, 1)).OK()
		same(t, "the version after the end has passed", w.Doc("coinCatalog/head").Int("version"), 5)
	})
}

func TestImportedPaidCoinsCannotBeGivenAnEnd(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		w.Configure("currencies: {gems: {}, gold: {}}")
		importPlayers(w, "uid,gems.paid,gold.free\na,70,30\n")
		wantUnpublished(w, Fields{"catalog": endingIn(w, "gems", Day)}, `^line 3: currencies.gems.endsAt .*imported as paid`)
		publishElsewhere(w, endingIn(w, "gold", Day)).OK()
		same(t, "paid gems", w.Doc("coinWallets/a").Int("balances.gems.paid"), 70)
	})
}

func TestADeploymentKeepsTheRulesOnEnds(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		w.Configure("currencies: {gems: {}, gold: {}}")
		importPlayers(w, "uid,gems.paid,gold.free\na,70,30\n")
		deploy := func(currencies, pattern string) {
			t.Helper()
			text := "project: demo-ends\naccountNamespace: 6f1c2a0e-8b7d-4c3a-9e55-0d2b7a4c1f90\n" + currencies
			err := catalogstore.CheckDeployment([]byte(text), nil, w.Now(), func(r catalogstore.Request, result any) error {
				answer := w.Nobody().Call("publishCatalog", r)
				if answer.Result == nil {
					return catalogstore.ErrRefused
				}
				data, err := json.Marshal(answer.Result)
				return errors.Join(err, json.Unmarshal(data, result))
			})
			if !regexp.MustCompile(pattern).MatchString(fmt.Sprint(err)) {
				t.Errorf("%sgot %v, want %s", currencies, err, pattern)
			}
		}
		wantNoWrites(w, func() {
			deploy(endingIn(w, "gold", -time.Hour), `^line 5: currencies.gold.endsAt is in the past`)
			deploy(endingIn(w, "gems", Day), `^line 5: currencies.gems.endsAt .*imported as paid`)
			deploy(endingIn(w, "gold", Day), "<nil>")
		})
		publishElsewhere(w, shopWith(1, 1)).OK()
		deploy(endingIn(w, "gems", Day), "<nil>") // the file's catalog is no longer in force
	})
}

// An earlier release could deploy such a catalog, and store it.
func TestACatalogThatIsNowRefusedStillServes(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		w.Configure(goldExchange)
		w.Config.Sales = []catalog.Sale{{From: w.Now(), Until: w.Now().Add(Day), Items: map[string]catalog.ItemSale{"buy_gold": {Price: catalog.Amounts{"coins": 50}}}}}
		w.Config.Catalog = &catalog.Catalog{Currencies: w.Config.Currencies, Items: w.Config.Items, Sales: w.Config.Sales}
		w.Restart()
		a := w.Player("a")
		w.Grant("a", "k", 200).OK()
		a.Spend("deployed", "buy_gold").OK()
		a.WantBalance(0, 150)
		wantUnpublished(w, Fields{"version": 0}, `^version 0 .*buy_gold .*sell_gold`)

		storeVersion1(w, w.Config.Catalog)
		w.Configure("sales: null")
		a.Spend("stored", "buy_gold").OK()
		a.WantBalance(0, 100)
		publishElsewhere(w, goldExchange).OK()
		wantUnpublished(w, Fields{"version": 1}, `^version 1 .*buy_gold .*sell_gold`)
	})
}

// storeVersion1 writes a catalog as livecatalog.Head describes it, without any check.
func storeVersion1(w *World, c *catalog.Catalog) {
	var data strings.Builder
	armor := base64.NewEncoder(base64.StdEncoding, &data)
	lines := gzip.NewWriter(armor)
	w.Must(json.NewEncoder(lines).Encode(&catalog.Catalog{Currencies: c.Currencies, Sales: c.Sales}))
	for _, id := range c.ItemIDs() {
		item, _ := c.Item(id)
		_, err := io.WriteString(lines, id+" ")
		w.Must(errors.Join(err, json.NewEncoder(lines).Encode(item)))
	}
	w.Must(errors.Join(lines.Close(), armor.Close()))
	head := &livecatalog.Head{Version: 1, PublishedAt: w.Now(), Chunks: []doc.Path{"coinCatalogChunks/old"}}
	w.Must(w.Raw.Commit(w.T.Context(), []doc.Write{
		{Path: head.Chunks[0], Value: &livecatalog.Chunk{Data: data.String()}}, {Path: "coinCatalogVersions/1", Value: head}, {Path: livecatalog.HeadPath, Value: head},
	}))
}
