package sandbox

import (
	"cmp"
	"time"

	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
)

var errNeverPending = impossible("only Google Play has pending purchases: the App Store issues no transaction until it is paid")

type appStore struct {
	sim *applesim.Sim
	app string
}

func (s appStore) buy(o Order, paid payment, p *Purchase) error {
	if o.Pending {
		return errNeverPending
	}
	bought, err := s.sim.Buy(applesim.BuyOptions{
		App: cmp.Or(o.App, s.app), Product: p.ProductID, Kind: applesim.Kind(p.Kind), Quantity: p.Quantity,
		AccountToken: p.AccountToken, Test: o.Test, OfferCode: o.Promo, FreeTrial: o.Trial,
		OfferPeriod: o.Plan, Period: time.Duration(o.Days) * day, Storefront: paid.country.ISO3(), Currency: paid.currency, PriceMicros: paid.micros,
	})
	p.ID, p.Receipt, p.App = bought.ID, bought.Receipt, bought.App
	return err
}

// describe leaves the receipt as it was signed at payment, so that after a
// refund it is as stale as a device's.
func (s appStore) describe(p *Purchase) {
	truth, _ := s.sim.Get(p.ID) // the simulator forgets nothing
	latest := truth.Periods[len(truth.Periods)-1]
	p.TransactionID, p.OrderID, p.ExpiresAt = truth.TransactionID, truth.OrderID, truth.Expiry
	p.State = paidState(latest.RefundedShare == applesim.Whole, truth.Ended, truth.InGrace)
	p.Finished, p.queued = truth.Finished, !truth.Finished
}

func (s appStore) finish(p *Purchase) error { return s.sim.Finish(p.ID) }
func (appStore) settle(*Purchase) error     { return errNeverPending }

func (s appStore) cancel(p *Purchase) error {
	if p.Kind != catalog.Subscription {
		return errNeverPending
	}
	return s.sim.SetAutoRenew(p.ID, false)
}

func (s appStore) renew(p *Purchase) error {
	renewed, err := s.sim.Renew(p.ID)
	if err == nil {
		p.Receipt = renewed.Receipt
	}
	return err
}

func (s appStore) grace(p *Purchase) error   { return s.sim.Grace(p.ID, graceTime) }
func (s appStore) lapse(p *Purchase) error   { return s.sim.Lapse(p.ID) }
func (s appStore) refund(p *Purchase) error  { return s.sim.Refund(p.ID, applesim.RefundOptions{}) }
func (s appStore) reverse(p *Purchase) error { return s.sim.Reverse(p.ID, 0) }

func (s appStore) setDown(down bool) {
	if s.sim.Recover(); down {
		s.sim.Down(applesim.Fault{})
	}
}

func (appStore) catchUp() {}

func (s appStore) takeNotifications() (all []notification) {
	for _, n := range s.sim.TakeNotifications() {
		accepted := func() { _ = s.sim.Delivered(n.ID) } // the id is the simulator's own
		all = append(all, notification{function: "appStoreNotification", kind: n.Type, body: n.Body, accepted: accepted})
	}
	return all
}
