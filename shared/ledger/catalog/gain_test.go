package catalog_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
)

func TestMixesThatGainAreRefused(t *testing.T) {
	const shop = `currencies: {gold: {}, ore: {}, candy: {endsAt: 2027-01-05T00:00:00Z}}
items:
  buy: {price: 100, gives: {gold: 1000}, repeatable: true}
  sell: {price: {gold: 1000}, gives: 80, repeatable: true}
`
	sale := func(from, until int, items string) string {
		return fmt.Sprintf("- {from: 2027-01-%02dT00:00:00Z, until: 2027-01-%02dT00:00:00Z, items: {%s}}\n", from, until, items)
	}
	const sweets = "  sweet: {price: 10, gives: {candy: 1}, repeatable: true}\n  back: {price: {candy: 1}, gives: 9, repeatable: true}\nsales:\n"
	for more, want := range map[string]string{
		"": "",
		"sales:\n" + sale(1, 2, "buy: {price: 80}"):                                   "",
		"sales:\n" + sale(1, 2, "buy: {price: 50}, sell: {gives: 40}"):                "",
		"sales:\n" + sale(1, 3, "buy: {price: 85}") + sale(3, 4, "sell: {gives: 90}"): "",
		"sales:\n" + sale(2, 4, "sell: {gives: 90}") + sale(1, 3, "buy: {price: 85}"): `^line 6: sales.0.items.sell .* together with buy `,
		"sales:\n" + sale(1, 2, "buy: {price: 50}"):                                   `^line 6: sales.0.items.buy .* with sell \(buying (1 of buy and 1 of sell gains 30 coins|8 of buy and 5 of sell gains 3000 gold)\).* limit`,
		sweets + sale(4, 6, "sweet: {price: 8}"):                                      `^line 8: sales.0.items.sweet .* with back `,
		sweets + sale(5, 6, "sweet: {price: 8}"):                                      "",
		// No two of these make a cycle.
		"  mine: {price: 10, gives: {ore: 1}, repeatable: true}\n  forge: {price: {gold: 1000, ore: 2}, gives: 121, repeatable: true}": `^line 3: items.buy .* with forge, mine `,
		"  mine: {price: 10, gives: {ore: 1}, repeatable: true}\n  forge: {price: {gold: 1000, ore: 2}, gives: 120, repeatable: true}": "",
		// These differ by one part in 10^18, which floating point can't see.
		"  a: {price: 999999999, gives: {ore: 1000000000}, repeatable: true}\n  b: {price: {ore: 999999999}, gives: 999999998, repeatable: true}": "",
		"  a: {price: 999999998, gives: {ore: 999999999}, repeatable: true}\n  b: {price: {ore: 1000000000}, gives: 999999999, repeatable: true}": `^line 5: items.a .* with b `,
	} {
		_, err := configfile.ParseCatalog([]byte(shop+more), time.Time{})
		if (err == nil) != (want == "") || !regexp.MustCompile(want).MatchString(fmt.Sprint(err)) {
			t.Errorf("%s\ngot %v, want %q", more, err, want)
		}
	}
}

// gainsByTrial tries every mix of up to 8 of each item. That is enough for three currencies and net
// amounts from -2 to 2: by Cramer's rule, the smallest mix that gains counts in 2 by 2 determinants.
func gainsByTrial(nets [][3]int64, total [3]int64) bool {
	if len(nets) == 0 {
		return slices.Min(total[:]) >= 0 && slices.Max(total[:]) > 0
	}
	for range 9 {
		if gainsByTrial(nets[1:], total) {
			return true
		}
		for i := range total {
			total[i] += nets[0][i]
		}
	}
	return false
}

func TestTheCheckForGainsAgreesWithTryingEveryMix(t *testing.T) {
	currencies := [3]string{"coins", "gold", "ore"}
	hour := func(n int) time.Time { return time.Date(2027, 1, 1, n, 0, 0, 0, time.UTC) }
	var refused, mixes int
	const worlds = 1500
	for seed := range uint64(worlds) {
		random := rand.New(rand.NewPCG(seed, 1))
		terms := func() (price, gives catalog.Amounts) {
			price, gives = catalog.Amounts{}, catalog.Amounts{}
			order := random.Perm(3)
			price[currencies[order[0]]], gives[currencies[order[1]]] = 1+random.Int64N(2), 1+random.Int64N(2)
			if random.IntN(2) == 0 {
				[]catalog.Amounts{price, price, gives}[random.IntN(3)][currencies[order[2]]] = 1 + random.Int64N(2)
			}
			return price, gives
		}
		c := &catalog.Catalog{Currencies: map[string]catalog.Currency{"gold": {}, "ore": {}}, Items: map[string]catalog.Item{}}
		for i := range 2 + random.IntN(4) {
			id, item := fmt.Sprint("item", i), catalog.Item{Repeatable: true, ServerOnly: random.IntN(10) == 0}
			item.Price, item.Gives = terms()
			c.Items[id] = item
			for from := random.IntN(10); from < 5; from += 2 + random.IntN(6) {
				price, gives := terms()
				c.Sales = append(c.Sales, catalog.Sale{From: hour(from), Until: hour(from + 1 + random.IntN(2)), Items: map[string]catalog.ItemSale{id: {Price: price, Gives: gives}}})
			}
		}
		gains := func(included func(id string) bool) bool {
			for at := range 7 {
				var nets [][3]int64
				for id := range c.Items {
					if item, _, _ := c.ItemAt(id, hour(at)); !item.ServerOnly && included(id) {
						net := item.Gives.Plus(item.Price, -1)
						nets = append(nets, [3]int64{net["coins"], net["gold"], net["ore"]})
					}
				}
				if gainsByTrial(nets, [3]int64{}) {
					return true
				}
			}
			return false
		}
		m := catalog.Check(c, time.Time{})
		if want := gains(func(string) bool { return true }); want != (m != nil) {
			t.Fatalf("seed %d: a mix gains: %t, and the check says %v", seed, want, m)
		}
		if m == nil {
			continue
		}
		if !gains(func(id string) bool { return strings.Contains(m.Error(), id) }) || !regexp.MustCompile(`gains \d+ \w+( and \d+ \w+)*\)`).MatchString(m.Text) {
			t.Fatalf("seed %d: the items that are named gain nothing: %v", seed, m)
		}
		if refused++; strings.Count(m.Text, " of item") > 2 {
			mixes++
		}
	}
	if refused < worlds/5 || refused > worlds*4/5 || mixes < 20 {
		t.Errorf("%d of %d catalogs were refused, %d of them for three items or more; that tests too little", refused, worlds, mixes)
	}
}

// market has items that each cost two currencies and give a third, at a loss of about
// a fifth by hidden values. Each sale lasts an hour, and sells one item nearly at cost.
func market(currencies, items, sales int) *catalog.Catalog {
	random := rand.New(rand.NewPCG(1, 2))
	c := &catalog.Catalog{Currencies: map[string]catalog.Currency{}, Items: map[string]catalog.Item{}}
	values := make([]int64, currencies)
	for i := range values {
		c.Currencies["c"+strconv.Itoa(i)], values[i] = catalog.Currency{}, 1+random.Int64N(100)
	}
	for i := range items {
		order := random.Perm(currencies)
		first, second, given := "c"+strconv.Itoa(order[0]), "c"+strconv.Itoa(order[1]), "c"+strconv.Itoa(order[2])
		price := catalog.Amounts{first: 200 + random.Int64N(1000), second: 200 + random.Int64N(1000)}
		atCost := (price[first]*values[order[0]] + price[second]*values[order[1]]) / values[order[2]]
		id := "i" + strconv.Itoa(i)
		c.Items[id] = catalog.Item{Price: price, Gives: catalog.Amounts{given: atCost * 4 / 5}, Repeatable: true}
		if i < sales {
			from := time.Date(2027, 1, 1, i, 0, 0, 0, time.UTC)
			c.Sales = append(c.Sales, catalog.Sale{From: from, Until: from.Add(time.Hour), Items: map[string]catalog.ItemSale{id: {Gives: catalog.Amounts{given: atCost}}}})
		}
	}
	return c
}

// atPar has no loss anywhere, so that only one valuation fits, and rounding can't find it.
func atPar(currencies, items int) *catalog.Catalog {
	c := market(currencies, items, 0)
	value := func(currency string) int64 {
		n, _ := strconv.ParseInt(currency[1:], 10, 64)
		return 1 + n*n
	}
	for _, item := range c.Items {
		for given := range item.Gives {
			item.Gives[given] = 0
			for currency, n := range item.Price {
				item.Price[currency], item.Gives[given] = n*value(given), item.Gives[given]+n*value(currency)
			}
		}
	}
	return c
}

// withRivalSales makes every sale one that would gain together with the next, so that each moment needs its own answer.
func withRivalSales(c *catalog.Catalog) *catalog.Catalog {
	var there catalog.Item
	for i, sale := range c.Sales {
		id := "i" + strconv.Itoa(i)
		if i%2 == 0 {
			there = c.Items[id]
			there.Gives = sale.Items[id].Gives
			continue
		}
		c.Items[id] = catalog.Item{Price: there.Gives.Plus(there.Gives, 1), Gives: there.Price, Repeatable: true}
		sale.Items[id] = catalog.ItemSale{Price: there.Gives.Plus(there.Gives, 49), Gives: there.Price.Plus(there.Price, 50)}
	}
	return c
}

func TestOneGainIsFoundAmongManyCurrencies(t *testing.T) {
	c := withRivalSales(market(20, 2000, 40))
	if m := catalog.Check(c, time.Time{}); m != nil {
		t.Fatal(m)
	}
	c = withRivalSales(market(20, 2000, 40))
	c.Sales[30].Until = c.Sales[30].Until.Add(time.Second)
	if m := catalog.Check(c, time.Time{}); m == nil || !strings.HasPrefix(m.Error(), "sales.31.items.i31 gives more") {
		t.Errorf("got %v", m)
	}
}

func TestTooManyRivalSalesAreRefusedUntilSomeAreOver(t *testing.T) {
	c := withRivalSales(market(catalog.MaxCurrencies, 100, 100))
	if m := catalog.Check(c, time.Time{}); m == nil || !strings.HasPrefix(m.Error(), "sales has too many periods") {
		t.Errorf("got %v", m)
	}
	if m := catalog.Check(c, c.Sales[90].From); m != nil {
		t.Error(m)
	}
}

// The values span 10^450, which is more than floating point holds.
func TestARingThroughEveryCurrencyIsJudgedExactly(t *testing.T) {
	for _, extra := range []int64{0, 1} {
		c := market(catalog.MaxCurrencies, 0, 0)
		for i := range catalog.MaxCurrencies {
			price, gives := int64(1), int64(catalog.MaxAmount-1)
			if i >= catalog.MaxCurrencies/2 {
				price, gives = gives, price
			} else if i == 7 {
				gives += extra
			}
			c.Items[fmt.Sprint("i", i)] = catalog.Item{Repeatable: true,
				Price: catalog.Amounts{fmt.Sprint("c", i): price}, Gives: catalog.Amounts{fmt.Sprint("c", (i+1)%catalog.MaxCurrencies): gives}}
		}
		if m := catalog.Check(c, time.Time{}); (m != nil) != (extra > 0) {
			t.Errorf("with %d extra: %.200v", extra, m)
		}
	}
}

// The first case has no unlimited item, so the others can be read as multiples of it.
func BenchmarkCheckOf50000Items(b *testing.B) {
	limited := market(100, 50_000, 5000)
	for id, item := range limited.Items {
		item.ServerOnly = true
		limited.Items[id] = item
	}
	run := func(name string, c *catalog.Catalog) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if m := catalog.Check(c, time.Time{}); m != nil {
					b.Fatal(m)
				}
			}
		})
	}
	run("no exchanges", limited)
	run("5 currencies, 5000 sales", market(5, 50_000, 5000))
	run("100 currencies, 5000 sales", market(100, 50_000, 5000))
	run("5 currencies, 1000 rival sales", withRivalSales(market(5, 50_000, 1000)))
	run("100 currencies, 30 rival sales", withRivalSales(market(100, 50_000, 30)))
	b.Run("100 currencies, 5000 rival sales, refused", func(b *testing.B) {
		for c := withRivalSales(market(100, 50_000, 5000)); b.Loop(); {
			if catalog.Check(c, time.Time{}) == nil {
				b.Fatal("it was accepted")
			}
		}
	})
	run("100 currencies, all at par", atPar(100, 50_000))
}
