package play_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

func TestAgainstSimulator(t *testing.T) {
	var elapsed atomic.Int64
	clock := func() time.Time { return now.Add(time.Duration(elapsed.Load())) }
	sim := playsim.New(playsim.Options{Now: clock, Apps: []string{app}, PageSize: 1})
	c := connect(t, sim, clock)
	must := func(p playsim.Purchase, err error) playsim.Purchase {
		t.Helper()
		check(t, err, "")
		return p
	}
	expect := func(p playsim.Purchase, want string, known ...string) purchase.Purchase {
		t.Helper()
		r, err := c.Identify(redact.Secret(p.Receipt), "", purchase.Unknown)
		check(t, err, "")
		report, err := c.Lookup(t.Context(), r, purchase.Known{OrderIDs: known})
		check(t, err, "")
		same(t, digest(report), want)
		return report.Purchases[len(report.Purchases)-1]
	}
	finish := func(p purchase.Purchase, consume ...string) {
		t.Helper()
		check(t, c.Finish(t.Context(), p, consume), "")
		check(t, c.Finish(t.Context(), p, consume), "")
		truth := must(sim.Get(string(p.Token)))
		same(t, []bool{truth.Acknowledged, truth.Consumed}, []bool{true, len(consume) > 0})
	}
	find := func(p purchase.Purchase) {
		t.Helper()
		refs, err := c.FindOrder(t.Context(), p.OrderID)
		check(t, err, "")
		same(t, refs, []purchase.Ref{p.Ref})
	}
	check(t, c.Check(t.Context()), "")

	coins := must(sim.Buy(playsim.BuyOptions{App: app, Product: "coins", Quantity: 3, AccountToken: mark}))
	p := expect(coins, "paid sale [{coins 3}]")
	notice, err := c.ReadNotice(sim.TakeNotifications()[0].Data())
	check(t, err, "")
	same(t, notice.Refresh.ID, p.ID)
	finish(p, "coins")
	find(p)
	check(t, sim.Refund(coins.ID, playsim.RefundOptions{Quantity: 1}), "")
	expect(coins, "paid sale [{coins 3}] refund 1/3")
	check(t, sim.Refund(coins.ID, playsim.RefundOptions{}), "")
	notice, err = c.ReadNotice(sim.TakeNotifications()[1].Data())
	check(t, err, "")
	same(t, notice.Void, &purchase.Void{Ref: p.Ref, At: now})

	elapsed.Add(int64(time.Hour))
	var quantities []int64
	for page := ""; ; {
		var notices []purchase.Notice
		notices, page, err = c.ReadFeed(t.Context(), c.Feeds()[0], clock().Add(-c.Feeds()[0].Reach), clock(), page)
		check(t, err, "")
		for _, n := range notices {
			quantities = append(quantities, n.Void.Quantity)
		}
		if page == "" {
			break
		}
	}
	same(t, quantities, []int64{1, 0})

	buy := func(o playsim.BuyOptions) playsim.Purchase {
		o.App, o.Product = app, "a"
		return must(sim.Buy(o))
	}
	expect(buy(playsim.BuyOptions{Promo: true}), "paid promo [{a 1}] code")
	expect(buy(playsim.BuyOptions{Pending: true}), "pending sale [{a 1}]")
	finish(expect(buy(playsim.BuyOptions{Bundle: []string{"b"}}), "paid sale [{a 1} {b 1}]"), "a", "b")
	finish(expect(buy(playsim.BuyOptions{Kind: playsim.Permanent, Test: true}), "paid sale [{a 1}] test"))
	expect(buy(playsim.BuyOptions{Kind: playsim.Subscription, Promo: true}), "paid promo [{a 1}] code")
	expect(buy(playsim.BuyOptions{Kind: playsim.Subscription, Pending: true}), "pending sale [{a 1}]")

	pass := buy(playsim.BuyOptions{Kind: playsim.Subscription, FreeTrial: true})
	p = expect(pass, "paid trial [{a 1}]")
	finish(p)
	find(p)
	must(sim.Renew(pass.ID))
	pass = must(sim.Renew(pass.ID))
	same(t, expect(pass, "paid sale [{a 1}] past; paid sale [{a 1}]", p.OrderID).ExpiresAt, pass.Expiry)

	for mode, want := range map[playsim.Mode]string{
		playsim.WithTimeProration:   "paid plan_change [{b 1}]",
		playsim.WithoutProration:    "paid plan_change [{b 1}]",
		playsim.Deferred:            "paid plan_change [{a 1}]; then [b]",
		playsim.ChargeProratedPrice: "paid sale [{b 1}]",
		playsim.ChargeFullPrice:     "paid sale [{b 1}]",
	} {
		old := buy(playsim.BuyOptions{Kind: playsim.Subscription})
		check(t, sim.Finish(old.ID), "")
		p = expect(must(sim.ChangePlan(old.ID, playsim.PlanChange{Product: "b", Mode: mode})), want)
		same(t, p.Replaces, expect(old, "paid sale [{a 1}] ended").LicenseID)
	}
}
