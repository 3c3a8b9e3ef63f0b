package publish_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/ledger/publish"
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

func soldOn(c *catalog.Catalog, n int) catalog.Sold {
	for sold := range catalog.AsSold(c, "p", "", day(n)) {
		return sold
	}
	return catalog.Sold{}
}

// The newest catalog must value every purchase as the catalog of its day did.
func TestNoPublicationChangesWhatAnEarlierPurchaseIsWorth(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var current *catalog.Catalog
		var worth []catalog.Terms // by day, from day 1
		for today := 1; today <= 12; today++ {
			text, from := "products: {}", random.IntN(4)*3
			if random.IntN(6) > 0 {
				text = fmt.Sprintf("products: {p: {paid: %d}}\n", 1+random.IntN(4)/3)
				if from > 0 {
					text += fmt.Sprintf("sales: [{from: %s, until: %s, products: {p: {bonus: %d}}}]", day(from).Format(time.RFC3339), day(from+4).Format(time.RFC3339), 1+random.IntN(2))
				}
			}
			next := parse(t, text)
			sold := soldOn(parse(t, text), today)
			if worth = append(worth, sold.Terms); current != nil {
				next.History, _ = publish.History(current, next, day(today))
			}
			current = next
			for i, want := range worth {
				got := soldOn(current, i+1)
				if want.Paid == nil { // unknown until now, so the next version that has it decides
					if worth[i].Paid = sold.Paid; !cmp.Equal(got.Paid, sold.Paid) {
						t.Fatalf("seed %d, day %d: a purchase of day %d got %v, not the first version's %v", seed, today, i+1, got, sold)
					}
					worth[i].Bonus = got.Bonus
				} else if !cmp.Equal(got.Terms, want) {
					t.Fatalf("seed %d, day %d: a purchase of day %d got %v, want %v", seed, today, i+1, got.Terms, want)
				}
			}
		}
	}
}

func TestHistoryGrowsOnlyWithWhatConcernsPastPurchases(t *testing.T) {
	before := parse(t, "products: {a: {paid: 1}, b: {paid: 1}}")
	after := parse(t, `
products: {a: {paid: 1}, b: {paid: 2}, c: {paid: 1}}
items: {i: {price: 1}}
sales: [{from: 2027-01-09T00:00:00Z, until: 2027-01-11T00:00:00Z, products: {a: {bonus: 1}}}]`)
	if history, _ := publish.History(before, after, day(5)); len(history) != 1 || len(history["b"]) != 1 {
		t.Errorf("got %v, want one revision of b", history)
	}
}

func TestTheOldestHistoryGoesFirst(t *testing.T) {
	c := parse(t, "products: {p: {paid: 1}}")
	large := catalog.Product{Entitlement: strings.Repeat("x", 900_000)}
	c.History = map[string][]catalog.Revision{"old": {{Until: day(1), Product: large}}, "p": {{Until: day(2), Product: large}, {Until: day(3), Product: large}}}
	history, forgotten := publish.History(c, parse(t, "products: {}"), day(4))
	if len(history) != 1 || len(history["p"]) != 3 || !forgotten.Equal(day(1)) {
		t.Errorf("kept %d products and %d revisions of p, and forgot until %v", len(history), len(history["p"]), forgotten)
	}
}

func TestCurrenciesKeepTheirPromises(t *testing.T) {
	first := parse(t, "currencies: {candy: {endsAt: 2027-01-05T00:00:00Z}, gems: {}, gold: {}}\nproducts: {p: {paid: 1, plans: {a: {paid: {gems: 1}}}}}")
	holders := map[string]publish.Holders{"imported": {Paid: true}, "unlisted": {Free: true}}
	for _, test := range []struct {
		now        time.Time
		next, want string
	}{
		{day(4), "candy: {}", ""},
		{day(5).Add(-time.Second), "candy: {endsAt: 2027-01-09T00:00:00Z}", "can't be brought back"},
		{day(6), "candy: {}", "keep its endsAt: 2027-01-05T00:00:00Z"},
		{day(6), "candy: {endsAt: 2027-01-05T09:00:00+09:00}", ""},
		{day(6), "gold: {endsAt: 2027-01-09T00:00:00Z}", ""},
		{day(6), "gems: {endsAt: 2027-01-09T00:00:00Z}", "sold or imported as paid"},
		{day(6), "imported: {endsAt: 2027-01-09T00:00:00Z}", "sold or imported as paid"},
		{day(6), "gold: {endsAt: 2027-01-06T00:00:00Z}", "is in the past"},
		{day(4), "candy: {endsAt: 2027-01-03T00:00:00Z}", "is in the past"},
		{day(6), "unlisted: {endsAt: 2027-01-03T00:00:00Z}", "is in the past"},
		{day(6), "unused: {endsAt: 2027-01-03T00:00:00Z}", ""},
	} {
		past := publish.Currencies{}.After(first)
		for _, past := range []publish.Currencies{past, past.After(parse(t, "currencies: {}"))} {
			if err := past.Check(first, parse(t, "currencies: {"+test.next+"}"), holders, test.now); (err == nil) != (test.want == "") || !strings.Contains(fmt.Sprint(err), test.want) {
				t.Errorf("%s at %v: got %v, want %q", test.next, test.now, err, test.want)
			}
		}
	}
}

func TestChanges(t *testing.T) {
	before := parse(t, `
currencies: {candy: {}, gold: {}}
products: {gone: {paid: 1}, p: {paid: 1, plans: {a: {}}}}
items: {i: {price: 5}, same: {price: 1}}`)
	after := parse(t, `
currencies: {candy: {endsAt: 2027-01-01T00:00:00Z}}
products: {p: {paid: 1}}
items: {i: {price: 6, repeatable: true}, same: {price: 1}}
sales: [{from: 2027-01-09T00:00:00Z, until: 2027-01-11T00:00:00Z, items: {i: {price: 3}}}]
timeZone: Asia/Seoul`)
	want := []string{
		"Warning: currency gold disappears", "Warning: product gone disappears", "Warning: plan a of product p disappears",
		"Changes timeZone from UTC to Asia/Seoul.", "Changes currency candy from {} to {endsAt: 2027-01-01T00:00:00Z}.", "Removes currency gold.",
		"Removes product gone.", "Changes product p from",
		"Adds the sale of item i from 2027-01-09T00:00:00Z until 2027-01-11T00:00:00Z: {price: {coins: 3}}.",
		"Changes item i from {price: {coins: 5}} to {price: {coins: 6}, repeatable: true}.",
	}
	got := publish.Changes(before, after)
	if diff := cmp.Diff(want, got, cmp.Comparer(func(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) })); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
	if got := publish.Changes(after, after); len(got) != 0 {
		t.Errorf("the same catalog: %v", got)
	}

	many := &catalog.Catalog{Items: map[string]catalog.Item{}}
	for i := range 600 {
		many.Items[fmt.Sprint(i)] = catalog.Item{}
	}
	if got := publish.Changes(&catalog.Catalog{}, many); len(got) != 501 || got[500] != "There are 100 more changes." {
		t.Errorf("%d lines, ending in %q", len(got), got[len(got)-1])
	}
}
