package apple

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

func TestAgainstSimulator(t *testing.T) {
	const day = 24 * time.Hour
	var elapsed atomic.Int64
	clock := func() time.Time { return now.Add(time.Duration(elapsed.Load())) }
	sim := applesim.New(applesim.Options{Now: clock, Apps: map[string]int64{bundle: 42}, APIKey: &apiKey.PublicKey, PageSize: 1})
	c := must(New(settings(bundle), Options{
		Key: p8, Now: clock, Roots: []string{Pin(sim.Root())},
		ProductionURL: listen(t, sim.Handler(applesim.Production)), SandboxURL: listen(t, sim.Handler(applesim.Sandbox)),
	}))
	buy := func(o applesim.BuyOptions) applesim.Purchase {
		o.App, o.Product = bundle, "a"
		return must(sim.Buy(o))
	}
	look := func(receipt string) purchase.Purchase {
		t.Helper()
		report, err := lookUp(t, c, receipt, purchase.Known{})
		check(t, err, "")
		return report.Purchases[0]
	}
	check(t, c.Check(t.Context()), "")

	coins := buy(applesim.BuyOptions{Quantity: 3, AccountToken: mark})
	p := look(coins.Receipt)
	same(t, []any{p.Lines[0].Quantity, p.AccountToken, p.Source}, []any{int64(3), mark, purchase.Sale})
	same(t, must(c.FindOrder(t.Context(), coins.OrderID)), []purchase.Ref{p.Ref})
	check(t, sim.Refund(coins.ID, applesim.RefundOptions{Share: 40_000}), "")
	same(t, look(coins.Receipt).Refund.Parts, 40_000)
	elapsed.Add(int64(time.Hour))
	check(t, sim.Reverse(coins.ID, 0), "")
	var delivered, swept []purchase.Notice
	for _, n := range sim.TakeNotifications() {
		delivered = append(delivered, must(c.ReadNotice([]byte(n.SignedPayload()))))
	}
	same(t, delivered[2].Signed.Refund, &purchase.Refund{Of: 1, At: clock()})
	elapsed.Add(int64(time.Hour))
	for _, feed := range c.Feeds() {
		for page := ""; ; {
			notices, next, err := c.ReadFeed(t.Context(), feed, clock().Add(-feed.Reach), clock(), page)
			check(t, err, "")
			if swept, page = append(swept, notices...), next; page == "" {
				break
			}
		}
	}
	same(t, swept, delivered)

	same(t, look(buy(applesim.BuyOptions{Test: true}).Receipt).Test, true)
	same(t, look(buy(applesim.BuyOptions{OfferCode: true}).Receipt).Source, purchase.Promo)
	permanent := buy(applesim.BuyOptions{Kind: applesim.Permanent})
	same(t, look(must(sim.Restore(permanent.ID)).Receipt).ID, look(permanent.Receipt).ID)

	pass := buy(applesim.BuyOptions{Kind: applesim.Subscription, FreeTrial: true})
	trial := look(pass.Receipt)
	same(t, trial.Source, purchase.Trial)
	same(t, look(must(sim.Restore(pass.ID)).Receipt).ID, trial.ID)
	for range 3 {
		elapsed.Add(int64(30 * day))
		must(sim.Renew(pass.ID))
	}
	elapsed.Add(int64(30 * day))
	check(t, sim.Grace(pass.ID, 6*day), "")
	latest := trial.Ref
	latest.TransactionID = ""
	periods := must(c.Lookup(t.Context(), latest, purchase.Known{Until: trial.ExpiresAt})).Purchases
	same(t, len(periods), 3)
	same(t, periods[len(periods)-1].ExpiresAt, must(sim.Get(pass.ID)).Expiry)
	check(t, sim.Lapse(pass.ID), "")
	same(t, must(c.Lookup(t.Context(), latest, purchase.Known{})).Purchases[0].Ended, true)
}
