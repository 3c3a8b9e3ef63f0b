package configfile_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
)

func TestACatalogReadsTheSameInEveryForm(t *testing.T) {
	const yaml = `
currencies: {gold: {}, candy: {endsAt: 2027-01-15T09:00:00+09:00}}
products:
  starter: {bonus: {gold: 5000, candy: 0}, firstBonus: 100}
  pass: {kind: Subscription, paid: 300, bonus: 5, plans: {yearly: {bonus: 0}}}
items:
  pack: {price: 50, gives: {gold: 9}, repeatable: true, paidOnly: true, serverOnly: true, limit: {count: 3, per: day}}
sales:
  - {from: 2027-01-09T00:00:00Z, until: 2027-01-11T00:00:00Z, products: {pass: {plans: {yearly: {paid: 700}}}}, items: {pack: {price: 0}}}
timeZone: Asia/Seoul
`
	day := func(n int) time.Time { return time.Date(2027, 1, n, 0, 0, 0, 0, time.UTC) }
	want := &catalog.Catalog{
		Currencies: map[string]catalog.Currency{"gold": {}, "candy": {EndsAt: day(15)}},
		Products: map[string]catalog.Product{
			"starter": {Kind: catalog.Consumable, Terms: catalog.Terms{Bonus: catalog.Amounts{"gold": 5000}, FirstBonus: coins(100)}},
			"pass": {Kind: catalog.Subscription, Terms: catalog.Terms{Paid: coins(300), Bonus: coins(5)},
				Plans: map[string]catalog.Terms{"yearly": {Bonus: catalog.Amounts{}}}},
		},
		Items: map[string]catalog.Item{"pack": {Price: coins(50), Gives: catalog.Amounts{"gold": 9},
			Repeatable: true, PaidOnly: true, ServerOnly: true, Limit: catalog.Limit{Count: 3, Per: catalog.Day}}},
		Sales: []catalog.Sale{{From: day(9), Until: day(11),
			Products: map[string]catalog.ProductSale{"pass": {Plans: map[string]catalog.Terms{"yearly": {Paid: coins(700)}}}},
			Items:    map[string]catalog.ItemSale{"pack": {Price: catalog.Amounts{}}}}},
		TimeZone: "Asia/Seoul",
	}
	values := map[string]any{"currencies": want.Currencies, "products": want.Products, "items": want.Items, "sales": want.Sales, "timeZone": want.TimeZone}
	compact, _ := json.Marshal(values)
	indented, _ := json.MarshalIndent(values, "", "\t")
	got := map[string]*catalog.Catalog{"the configuration": parse(t, minimal+yaml).Catalog}
	for _, text := range []string{yaml, "project: Not Checked\nlimits: [1]" + yaml, string(compact), string(indented)} {
		var err error
		if got[text], err = configfile.ParseCatalog([]byte(text), time.Time{}); err != nil {
			t.Fatalf("%s\n%v", text, err)
		}
	}
	for text, c := range got {
		if diff := cmp.Diff(want, c, cmpopts.IgnoreUnexported(catalog.Catalog{})); diff != "" {
			t.Errorf("%s\n(-want +got)\n%s", text, diff)
		}
	}
}

// repeat fills a format in with 0 to n-1.
func repeat(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

func TestABadCatalogIsRefusedWithItsLineAndFix(t *testing.T) {
	const goods = "products: {p: {paid: 1, bonus: 1, plans: {a: {paid: 0}}}}\nitems: {i: {price: 1}}\nsales:\n"
	sale := func(from, until int, what string) string {
		return fmt.Sprintf("- {from: 2027-01-%02dT00:00:00Z, until: 2027-01-%02dT00:00:00Z, %s}\n", from, until, what)
	}
	const item, product = "items: {i: {price: 0}}", "products: {p: {bonus: 2}}"
	for text, want := range map[string]string{
		"":                                      `^line 1: the file has no catalog`,
		minimal:                                 `^line 1: the file has no catalog`,
		"products: {}\nitmes: {}":               `^line 2: .*did you mean items\?`,
		"items: {}\nHistory: {}":                `^line 2: .*unknown key`,
		"items: {}\ntimeZone: Seoul":            `^line 2: timeZone .*Asia/Seoul`,
		"items: {}\ntimeZone: Local":            `^line 2: timeZone`,
		"currencies:\n  Gold: {}":               `^line 2: currencies.Gold .*lower-case`,
		"currencies:\n  gold:":                  `^line 2: currencies.gold has no value; write \{\}`,
		"currencies:\n  a-b: {}":                `^line 2: .*lower-case`,
		"items:\n  i:\n    price:\n      go: 1": `^line 4: items.i.price.go is not a currency`,
		"items: {i: {price: {coins: 1,000}}}":   `without commas`,
		"items: {i: {price: 1, gives: -1}}":     `gives.coins can't be -1`,
		"currencies: {coins: {endsAt: 2027-01-01T00:00:00Z}}":                                          `coins can't end`,
		"currencies: {c: {endsAt: 2027-01-01T00:00:00Z}}\nproducts: {p: {paid: {c: 1}}}":               `^line 2: .*give it as a bonus`,
		"currencies: {c: {endsAt: 9999-12-31T23:59:59-08:00}}":                                         `^line 1: currencies.c.endsAt .*1 to 9999`,
		"products: {p: {firstBonus: 1}}":                                                               `gives the buyer nothing`,
		"products: {p: {paid: 1, firstBonus: 1000000001}}":                                             `firstBonus.coins .*to 1000000000`,
		"products: {p: {paid: 1, plans: {a: {paid: 0}}}}":                                              `plans.a gives the buyer nothing`,
		"items: {i: {price: 1, limit: {count: 1, per: day}}}":                                          `add repeatable: true`,
		"items: {i: {price: 1, repeatable: true, limit: {count: 1}}}":                                  `lacks the key per`,
		"items: {i: {price: 1, repeatable: true, limit: {count: 0, per: day}}}":                        `count .*from 1 to`,
		"items: {i: {price: 1, repeatable: true, limit: {count: 1, per: year}}}":                       `day, week, month, ever, or a length`,
		goods + sale(2, 2, item):                                                                       `^line 4: sales.0.until is not after from`,
		goods + sale(5, 9, item) + sale(1, 6, item):                                                    `^line 5: sales.1.items.i is also in the sale that starts at 2027-01-05`,
		goods + sale(1, 2, product) + sale(1, 2, product):                                              `^line 4: .*also in the sale`,
		goods + sale(3, 4, item) + sale(5, 6, item) + sale(1, 9, item):                                 `^line 6: .*also in the sale`,
		goods + sale(1, 2, "items: {j: {price: 1}}"):                                                   `^line 4: .*not in the catalog`,
		goods + sale(1, 2, "items: {i: {price: {gold: 1}}}"):                                           `^line 4: .*not a currency`,
		goods + sale(1, 2, "products: {p: {plans: {b: {paid: 1}}}}"):                                   `^line 4: .*not among the product's plans`,
		goods + sale(1, 2, "products: {p: {bonus: 0}}"):                                                `^line 4: .*less than usual`,
		"currencies:\n" + repeat(101, "  c%d: {}\n"):                                                   `^line 1: currencies has 101 entries; keep it to 100`,
		"items:\n" + repeat(50_001, "  i%d: {price: 1}\n"):                                             `^line 1: items has 50001 entries`,
		"items: {}\n" + strings.Repeat(" ", 8<<20):                                                     `larger than 8 MiB`,
		"items: {i: {price: " + strings.Repeat("1", 2000) + "}}":                                       `longer than 1,024 bytes`,
		"limits: &a {" + repeat(1000, "c%d: 1,") + "}\nitems:\n" + repeat(700, "  i%d: {price: *a}\n"): `aliases written out, has more than 650,000`,
	} {
		if c, err := configfile.ParseCatalog([]byte(text), time.Time{}); c != nil || err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("%.300s\ngot %v, want %s", text, err, want)
		}
	}
	if _, err := configfile.ParseCatalog([]byte(goods+sale(1, 2, item)+sale(2, 3, item)+sale(1, 3, product)), time.Time{}); err != nil {
		t.Errorf("sales that only touch, or are of different things: %v", err)
	}
}

func TestAnItemThatGivesWithoutEndIsRefused(t *testing.T) {
	const sale = "\nsales: [{from: 2027-01-09T00:00:00Z, until: 2027-01-11T00:00:00Z, items: {i: {price: 0}}}]"
	for item, line := range map[string]int{ // 0 is accepted
		"{price: 0, gives: 5, repeatable: true}":                              3,
		"{price: 5, gives: {coins: 5, gold: 1}, repeatable: true}":            3,
		"{price: 5, gives: {gold: 9}, repeatable: true}" + sale:               4,
		"{price: 5, gives: {gold: 9}, repeatable: true}":                      0,
		"{price: 0, repeatable: true}":                                        0,
		"{price: 0, gives: 5}":                                                0,
		"{price: 0, gives: 5, repeatable: true, limit: {count: 1, per: day}}": 0,
		"{price: 0, gives: 5, repeatable: true, serverOnly: true}":            0,
		"{price: 1, gives: 5, repeatable: true, paidOnly: true}":              0,
	} {
		_, err := configfile.ParseCatalog([]byte("currencies: {gold: {}}\nitems:\n  i: "+item), time.Time{})
		refused := regexp.MustCompile(fmt.Sprintf(`^line %d: .*gives more than it costs.*limit`, line)).MatchString(fmt.Sprint(err))
		if line == 0 && err != nil || line != 0 && !refused {
			t.Errorf("%s: %v", item, err)
		}
	}
}

func TestASaleThatGivesLessIsRefused(t *testing.T) {
	const shop = `currencies: {gold: {}, candy: {endsAt: 2027-01-01T00:00:00Z}}
products:
  chest: {paid: 100, bonus: {coins: 200, gold: 5000, candy: 1}, firstBonus: 30}
  pass: {kind: subscription, paid: 300, trial: 20, plans: {monthly: {}, yearly: {paid: 3600}}}
sales:
- from: 2027-01-09T00:00:00Z
  until: 2027-01-11T00:00:00Z
  products:
    `
	for sale, want := range map[string]string{
		"chest: {bonus: 50}":                                     `^line 9: sales.0.products.chest.bonus .*150 coins in all, instead of 300.* write bonus: \{candy: 1, coins: 250, gold: 5000\}`,
		"chest: {bonus: 250}":                                    `0 gold in all, instead of 5000`,
		"chest: {firstBonus: 10}":                                `chest.firstBonus .*310 coins in all, instead of 330`,
		"chest: {paid: 90, firstBonus: 100}":                     `chest.paid .*290 coins`,
		"pass: {trial: 0}":                                       `pass.trial .*0 coins`,
		"pass: {plans: {yearly: {paid: 400}}}":                   `pass.plans.yearly.paid .*400 coins in all, instead of 3600`,
		"chest: {bonus: {coins: 250, gold: 5000}}":               "",
		"chest: {paid: 330, bonus: {gold: 5000}, firstBonus: 0}": "",
		"pass: {paid: 400}":                                      "",
	} {
		_, err := configfile.ParseCatalog([]byte(shop+sale), time.Time{})
		if (err == nil) != (want == "") || !regexp.MustCompile(want).MatchString(fmt.Sprint(err)) {
			t.Errorf("%s: got %v, want %q", sale, err, want)
		}
	}
}

func TestTextThatIsCostlyToParseIsRefusedUnparsed(t *testing.T) {
	fill := func(unit string) string { return strings.Repeat(unit, 8_000_000/len(unit)) }
	for _, text := range []string{
		"[" + fill("a,"), "{" + fill("a,"), "[" + fill("a: b,"), fill("-\n"), fill("?\n"), fill("a:\n"), fill("#\n\n"), fill("-\u0085"),
		"\xff\xfe" + fill("-\x00\n\x00"),
		"%TAG !e! " + strings.Repeat("x", 1<<20) + "\n---\n[" + strings.Repeat("!e!a b,", 100),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := configfile.ParseCatalog([]byte(text), time.Time{})
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; err == nil || allocated > 20<<20 {
			t.Errorf("%.20q: allocated %d MiB, and got %v", text, allocated>>20, err)
		}
	}
}
