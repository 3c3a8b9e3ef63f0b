package credit_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/fake/txtest"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

type change func(*purchase.Purchase)

func quantity(n int64) change { return func(p *purchase.Purchase) { p.Lines[0].Quantity = n } }

func plan(id string) change { return func(p *purchase.Purchase) { p.Lines[0].Plan = id } }

func source(s purchase.Source) change { return func(p *purchase.Purchase) { p.Source = s } }

func boughtAt(at time.Time) change { return func(p *purchase.Purchase) { p.PurchasedAt = at } }

func portion(from, to, of int64) change {
	return func(p *purchase.Purchase) { p.Portion = purchase.Portion{From: from, To: to, Of: of} }
}

func bundledWith(productID string) change {
	return func(p *purchase.Purchase) {
		p.Lines = append(p.Lines, purchase.Line{ProductID: productID, Quantity: 1})
	}
}

func asTest(p *purchase.Purchase) { p.Test = true }

func familyShared(p *purchase.Purchase) { p.Shared = true }

func unmarked(p *purchase.Purchase) { p.AccountToken = "" }

func with(p purchase.Purchase, changes ...change) purchase.Purchase {
	p.Lines = append([]purchase.Line(nil), p.Lines...)
	for _, c := range changes {
		c(&p)
	}
	return p
}

func TestWhatAPurchaseGives(t *testing.T) {
	s := newScene(t)
	coins100, coins500, ads := s.sale(play, "p", "coins_100"), s.sale(play, "p", "coins_500"), s.sale(apple, "p", "remove_ads")
	pass, planned, applePlanned := s.period(play, "sub", "pass", 0), s.period(play, "sub", "planned", 0), s.period(apple, "sub", "planned", 0)
	saleStart := time.Date(2027, time.January, 2, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		name     string
		purchase purchase.Purchase
		want     string // the entries, or the refusal
		access   access
	}{
		{"a sale", coins500, "[purchase coins 500 50]", nil},
		{"times the quantity", with(coins500, quantity(3)), "[purchase coins 1500 150]", nil},
		{"a code", with(coins500, source(purchase.Promo)), "[purchase coins 0 550]", nil},
		{"a test", with(coins500, asTest), "[purchase coins 0 550]", nil},
		{"a test, for the units under the cap", with(coins500, asTest, quantity(10)), "[purchase coins 0 1650]", nil},
		{"two currencies", s.sale(apple, "p", "starter"), "[purchase coins 300 0 purchase gold 0 5001]", nil},
		{"a bundle", with(coins100, bundledWith("remove_ads")), "[purchase coins 120 0]", access{"no_ads": forever}},
		{"a bundle with an unknown product", with(coins100, bundledWith("new")), "unknown_product", nil},
		{"during a sale that has since ended", with(coins100, boughtAt(saleStart)), "[purchase coins 100 40]", nil},
		{"at the end of it", with(coins100, boughtAt(saleStart.Add(day))), "[purchase coins 100 0]", nil},
		{"ordered in it, and paid later", with(coins100, func(p *purchase.Purchase) { p.OrderedAt = saleStart }), "[purchase coins 100 40]", nil},
		{"a permanent product", ads, "[purchase coins 20 0]", access{"no_ads": forever}},
		{"from before creditFrom", with(ads, boughtAt(beforeCreditFrom)), "[]", access{"no_ads": forever}},
		{"shared by a family member", with(ads, familyShared, source(purchase.Promo)), "[]", access{"no_ads": forever}},
		{"rented", with(ads, func(p *purchase.Purchase) { p.Lines[0].Rental = true }), "unknown_product", nil},
		{"any purchase option, if none is listed", with(coins100, plan("buy")), "[purchase coins 100 0]", nil},
		{"a period", pass, "[purchase coins 300 0]", access{"pass": month}},
		{"a trial", with(pass, source(purchase.Trial)), "[purchase coins 0 20]", access{"pass": month}},
		{"a plan change that charged nothing", with(pass, source(purchase.PlanChange)), "[]", access{"pass": month}},
		{"a third of the price, rounded down by part", with(planned, plan("monthly"), portion(0, 5, 15)), "[purchase coins 100 1]", nil},
		{"a plan overrides only what it sets", with(planned, plan("yearly")), "[purchase coins 3600 5]", nil},
		{"a Play plan that isn't listed", with(planned, plan("weekly")), "unknown_product", nil},
		{"an Apple offer", with(applePlanned, plan("P6M")), "[purchase coins 1500 5]", nil},
		{"an Apple offer that isn't listed", with(applePlanned, plan("P3M")), "unknown_product", nil},
		{"a subscription that the store sold as one-time", s.sale(apple, "p", "pass"), "unknown_product", nil},
		{"and the reverse", s.period(apple, "sub", "coins_100", 0), "unknown_product", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t)
			out := s.present(alice, c.purchase)
			got := fmt.Sprint(s.entries(alice))
			if out.Refusal != nil && got == "[]" {
				got = answer(out)
			}
			Same(t, "the result", got, c.want)
			Same(t, "access", fmt.Sprint(s.access(alice)), fmt.Sprint(c.access))
			Same(t, "the answer's coins", out.Credited["coins"], s.coins(alice))
		})
	}
}

func TestWhatLaterPurchasesGive(t *testing.T) {
	s := newScene(t)
	buy := func(id, productID string, changes ...change) purchase.Purchase {
		return with(s.sale(apple, id, productID), changes...)
	}
	subscribe := func(licenseID string, after time.Duration, changes ...change) purchase.Purchase {
		return with(s.period(play, licenseID, "pass", after), changes...)
	}
	var commitment []purchase.Purchase
	for n := range int64(12) {
		commitment = append(commitment, with(s.period(apple, "sub", "gold_pass", time.Duration(n)*month), portion(n, n+1, 12)))
	}
	type purchases = []purchase.Purchase
	for _, c := range []struct {
		name, settings string
		purchases      purchases
		want           []int64 // what each one changes
	}{
		{"a first bonus comes once, whatever the quantity", "", purchases{buy("1", "doubled", quantity(2)), buy("2", "doubled")}, []int64{270, 100}},
		{"a test doesn't use it up", "", purchases{buy("1", "doubled", asTest), buy("2", "doubled"), buy("3", "doubled")}, []int64{170, 170, 100}},
		{"nor does a code", "", purchases{buy("1", "doubled", source(purchase.Promo)), buy("2", "doubled")}, []int64{100, 170}},
		{"a refund doesn't restore it", "", purchases{buy("1", "doubled"), refunded(buy("1", "doubled"), 100, day), buy("2", "doubled")}, []int64{170, -170, 100}},
		{"the cap on tests counts units of each product", "", purchases{
			buy("1", "coins_100", asTest, quantity(2)), buy("2", "coins_100", asTest, quantity(2)), buy("3", "coins_100", asTest), buy("4", "coins_500", asTest), buy("5", "coins_100"),
		}, []int64{200, 100, 0, 550, 100}},
		{"an unlimited tester", "testPurchases: {unlimited: [alice]}", purchases{buy("1", "coins_100", asTest, quantity(9))}, []int64{900}},
		{"one trial for each subscription", "", purchases{subscribe("sub", 0, source(purchase.Trial)), subscribe("sub", month, source(purchase.Trial))}, []int64{20, 0}},
		{"with no plans listed, the first is the only one", "", purchases{
			subscribe("a", 0, plan("monthly")), subscribe("b", 0, plan("yearly")), subscribe("c", 0, plan("monthly")),
		}, []int64{300, 0, 300}},
		{"a test doesn't set it", "", purchases{subscribe("a", 0, plan("yearly"), asTest), subscribe("b", 0, plan("monthly"))}, []int64{300, 300}},
		{"a commitment's payments add up to the product", "", commitment, []int64{83, 83, 84, 83, 83, 84, 83, 83, 84, 83, 83, 84}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t)
			s.configure(c.settings)
			var got []int64
			for _, p := range c.purchases {
				before := s.coins(alice)
				s.present(alice, p)
				got = append(got, s.coins(alice)-before)
			}
			Same(t, "coins", got, c.want)
		})
	}
}

func TestAPurchaseIsValuedByTheCatalogOfItsTime(t *testing.T) {
	paying := func(n int64, kind catalog.Kind) catalog.Product {
		return catalog.Product{Kind: kind, Terms: catalog.Terms{Paid: catalog.Amounts{"coins": n}}}
	}
	// The product was published with the wrong kind, corrected, and then changed to 100.
	history := []catalog.Revision{
		{Until: start.Add(-3 * day), Product: paying(1, catalog.Subscription)},
		{Until: start.Add(-day), Product: paying(80, catalog.Consumable)},
	}
	for ago, want := range map[time.Duration]int64{7 * day / 2: 80, 2 * day: 80, day: 100} {
		s := newScene(t)
		s.cfg.Catalog = &catalog.Catalog{Products: s.cfg.Products, History: map[string][]catalog.Revision{"coins_100": history}}
		s.present(alice, with(s.sale(apple, "p", "coins_100"), boughtAt(start.Add(-ago))))
		Same(t, fmt.Sprint("bought ", ago, " ago"), s.coins(alice), want)
	}
}
