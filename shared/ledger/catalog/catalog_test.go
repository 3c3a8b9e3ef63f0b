package catalog_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
)

func parse(t *testing.T, text string) *catalog.Catalog {
	t.Helper()
	c, err := configfile.ParseCatalog([]byte(text), time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func day(n int) time.Time { return time.Date(2027, 1, n, 0, 0, 0, 0, time.UTC) }

func TestAmountsInJSON(t *testing.T) {
	for text, want := range map[string]catalog.Amounts{`5`: {"coins": 5}, `-5`: {"coins": -5}, `0`: {}, `null`: nil, `{"a": 1, "b": 0}`: {"a": 1}} {
		var got catalog.Amounts
		if err := json.Unmarshal([]byte(text), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %#v, %v", text, got, err)
		}
	}
	for _, text := range []string{`1.5`, `"5"`, `[5]`, `true`, `{"a": "1"}`} {
		if json.Unmarshal([]byte(text), new(catalog.Amounts)) == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestCoinsAlwaysExist(t *testing.T) {
	for _, text := range []string{"currencies: {gold: {}, axe: {}}", "currencies: {gold: {}, coins: {}, axe: {}}"} {
		c := parse(t, text)
		if !slices.Equal(c.CurrencyIDs(), []string{"axe", "coins", "gold"}) || !c.HasCurrency("coins") || !c.HasCurrency("axe") || c.HasCurrency("gems") {
			t.Errorf("%s: got %v", text, c.CurrencyIDs())
		}
	}
}

func TestAnItemInASale(t *testing.T) {
	c := parse(t, `
items: {i: {price: 50, gives: 1}, other: {price: 9}}
sales:
- {from: 2027-01-05T00:00:00Z, until: 2027-01-06T00:00:00Z, items: {i: {gives: 2}}}
- {from: 2027-01-03T00:00:00Z, until: 2027-01-05T00:00:00Z, items: {i: {price: 0}}}`)
	for _, want := range []struct {
		at, ends     time.Time
		price, gives int64
	}{{day(3).Add(-1), time.Time{}, 50, 1}, {day(3), day(5), 0, 1}, {day(5).Add(-1), day(5), 0, 1}, {day(5), day(6), 50, 2}, {day(6), time.Time{}, 50, 1}} {
		if item, ends, ok := c.ItemAt("i", want.at); !ok || item.Price["coins"] != want.price || item.Gives["coins"] != want.gives || !ends.Equal(want.ends) {
			t.Errorf("got %v until %v, want %+v", item, ends, want)
		}
	}
	if _, ends, ok := c.ItemAt("other", day(4)); !ok || !ends.IsZero() {
		t.Errorf("an item that isn't in the sale: %v, %v", ends, ok)
	}
	if _, _, ok := c.ItemAt("missing", day(4)); ok {
		t.Error("found a missing item")
	}
}

func TestWindows(t *testing.T) {
	seoul, sunday := &catalog.Catalog{TimeZone: "Asia/Seoul"}, day(2).Add(15*time.Hour)
	for per, want := range map[catalog.Per]string{
		catalog.Day: "2027-01-02 15 2027-01-03 15", catalog.Week: "2026-12-27 15 2027-01-03 15",
		catalog.Month: "2026-12-31 15 2027-01-31 15", catalog.Ever: "0001-01-01 00 0001-01-01 00",
	} {
		if start, end := seoul.Window(per, sunday); start.Format("2006-01-02 15 ")+end.Format("2006-01-02 15") != want {
			t.Errorf("%s: got %v to %v, want %s", per, start, end, want)
		}
	}
	// Most of these zones change their clocks at midnight.
	for _, zone := range []string{"", "America/Santiago", "America/Havana", "Asia/Beirut", "Africa/Cairo", "Atlantic/Azores", "America/Nuuk", "Australia/Lord_Howe"} {
		c := &catalog.Catalog{TimeZone: zone}
		for _, per := range []catalog.Per{catalog.Day, catalog.Week, catalog.Month} {
			for now := day(1); now.Year() == 2027; now = now.Add(30 * time.Minute) {
				start, end := c.Window(per, now)
				if next, _ := c.Window(per, end); now.Before(start) || !now.Before(end) || !next.Equal(end) {
					t.Fatalf("%s in %s at %v: %v to %v, and the next from %v", per, zone, now, start, end, next)
				}
			}
		}
	}
}

func TestASaleMeetsPlans(t *testing.T) {
	c := parse(t, `
products: {p: {kind: subscription, paid: 10, bonus: 1, plans: {plain: {}, own: {paid: 20, bonus: 0}, named: {paid: 30, bonus: 3}}}}
sales: [{from: 2027-01-03T00:00:00Z, until: 2027-01-05T00:00:00Z, products: {p: {bonus: 5, plans: {named: {bonus: 7}}}}}]`)
	for plan, want := range map[string][4]int64{"": {10, 1, 10, 5}, "plain": {10, 1, 10, 5}, "own": {20, 0, 20, 0}, "named": {30, 3, 30, 7}} {
		usual, _ := productAt(c, "p", plan, day(5))
		sale, _ := productAt(c, "p", plan, day(3))
		got := [4]int64{usual.Paid["coins"], usual.Bonus["coins"], sale.Paid["coins"], sale.Bonus["coins"]}
		if got != want || sale.PlanListed != (plan != "") || !sale.ListsBasePlans || !sale.SaleEndsAt.Equal(day(5)) || !usual.SaleEndsAt.IsZero() {
			t.Errorf("plan %q: got %v, want %v; in the sale %+v", plan, got, want, sale)
		}
	}
}

func TestAPurchaseIsValuedAsWhenItWasBought(t *testing.T) {
	revision := func(until int, product string) catalog.Revision {
		return catalog.Revision{Until: day(until), Product: parse(t, "products: {p: "+product+"}").Products["p"]}
	}
	c := parse(t, "products: {p: {paid: 3, plans: {a: {}, b: {}, c: {}, P6M: {paid: 60}}}}")
	c.History = map[string][]catalog.Revision{
		"p":       {revision(10, "{paid: 1, plans: {a: {}}}"), revision(20, "{paid: 2, plans: {a: {}, b: {}}}")},
		"removed": {revision(10, "{paid: 4}")},
	}
	for _, want := range []struct {
		id, plan string
		day      int
		paid     int64 // 0: unknown
	}{
		{"p", "a", 9, 1}, {"p", "a", 10, 2}, {"p", "a", 20, 3},
		{"p", "P6M", 9, 1}, // an Apple offer needs no listing, so it was not unknown
		{"removed", "any", 9, 4}, {"removed", "", 10, 0}, {"missing", "", 9, 0},
	} {
		if sold, ok := productAt(c, want.id, want.plan, day(want.day)); sold.Paid["coins"] != want.paid || ok != (want.paid > 0) {
			t.Errorf("got %+v, %v, want %+v", sold, ok, want)
		}
	}
}

func TestProductsFingerprint(t *testing.T) {
	const products = "products: {a: {paid: 1}, b: {paid: 2}}\n"
	before := parse(t, products)
	withHistory := func(id, like string) *catalog.Catalog {
		return &catalog.Catalog{Products: before.Products, History: map[string][]catalog.Revision{id: {{Until: day(1), Product: before.Products[like]}}}}
	}
	for name, test := range map[string]struct {
		after   *catalog.Catalog
		changed []string // "": all products
	}{
		"an item and a sale": {parse(t, products+"items: {a: {price: 1}}\nsales: [{from: 2027-01-03T00:00:00Z, until: 2027-01-05T00:00:00Z, products: {a: {bonus: 5}}}]"), nil},
		"a sale removed":     {withHistory("a", "a"), nil},
		"b changed":          {parse(t, "products: {a: {paid: 1}, b: {paid: 3}}"), []string{"", "b"}},
		"b replaced by c":    {parse(t, "products: {a: {paid: 1}, c: {paid: 2}}"), []string{"", "b", "c"}},
		"c came and went":    {withHistory("c", "a"), []string{"", "c"}},
	} {
		for id, ids := range map[string][]string{"": nil, "a": {"a"}, "b": {"a", "b"}, "c": {"c"}} {
			if changed := test.after.ProductsFingerprint(ids...) != before.ProductsFingerprint(ids...); changed != slices.Contains(test.changed, id) {
				t.Errorf("%s: for %v, changed is %v", name, ids, changed)
			}
		}
	}
}

func TestAProductThatComesAndGoesAgainChangesItsFingerprint(t *testing.T) {
	fingerprint := func(removals ...time.Time) string {
		c := &catalog.Catalog{History: map[string][]catalog.Revision{}}
		for _, at := range removals {
			c.History["a"] = append(c.History["a"], catalog.Revision{Until: at, Product: catalog.Product{Kind: catalog.Consumable}})
		}
		return c.ProductsFingerprint("a")
	}
	if fingerprint(day(1)) == fingerprint(day(1), day(3)) {
		t.Error("a purchase that was held on day 2 would never be reviewed")
	}
}

func productAt(c *catalog.Catalog, id, plan string, at time.Time) (catalog.Sold, bool) {
	for sold := range catalog.AsSold(c, id, plan, at) {
		return sold, true
	}
	return catalog.Sold{}, false
}
