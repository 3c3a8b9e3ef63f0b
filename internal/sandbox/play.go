package sandbox

import (
	"cmp"
	"time"

	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
)

type playStore struct {
	sim *playsim.Sim
	app string
}

func (s playStore) buy(o Order, paid payment, p *Purchase) error {
	bought, err := s.sim.Buy(playsim.BuyOptions{
		App: cmp.Or(o.App, s.app), Product: p.ProductID, Kind: playsim.Kind(p.Kind), Quantity: p.Quantity,
		AccountToken: p.AccountToken, Test: o.Test, Promo: o.Promo, FreeTrial: o.Trial, Pending: o.Pending,
		Plan: o.Plan, Period: time.Duration(o.Days) * day, Country: paid.country.String(), Currency: paid.currency, PriceMicros: paid.micros,
	})
	p.ID, p.Receipt, p.App = bought.ID, bought.Receipt, bought.App
	return err
}

func (s playStore) describe(p *Purchase) {
	truth, _ := s.sim.Get(p.ID) // the simulator forgets nothing
	p.TransactionID, p.State, p.ExpiresAt = truth.Receipt, string(truth.State), truth.Expiry
	if n := len(truth.Periods); n > 0 {
		latest := truth.Periods[n-1]
		p.OrderID = latest.OrderID
		p.State = paidState(latest.RefundedUnits >= truth.Quantity, truth.Ended, truth.InGrace)
	}
	p.Finished = truth.Consumed || truth.Acknowledged && p.Kind != catalog.Consumable
	// Play lists only what the buyer owns or is paying for.
	p.queued = !p.Finished && !truth.Revoked && !truth.Ended && truth.State != playsim.Cancelled
}

func paidState(refunded, ended, inGrace bool) string {
	switch {
	case refunded:
		return "refunded"
	case ended:
		return "expired"
	case inGrace:
		return "grace"
	}
	return "purchased"
}

func (s playStore) finish(p *Purchase) error {
	switch {
	case p.State == string(playsim.Pending):
		return impossible("a pending purchase can't be finished")
	case !p.queued:
		return nil
	}
	return s.sim.Finish(p.ID)
}

func (s playStore) settle(p *Purchase) error {
	_, err := s.sim.Settle(p.ID)
	return err
}

func (s playStore) cancel(p *Purchase) error {
	if p.Kind == catalog.Subscription && p.State != string(playsim.Pending) {
		return s.sim.SetAutoRenew(p.ID, false)
	}
	return s.sim.Cancel(p.ID)
}

func (s playStore) renew(p *Purchase) error {
	_, err := s.sim.Renew(p.ID)
	return err
}

func (s playStore) grace(p *Purchase) error { return s.sim.Grace(p.ID, graceTime) }
func (s playStore) lapse(p *Purchase) error { return s.sim.Lapse(p.ID) }

func (s playStore) refund(p *Purchase) error {
	return s.sim.Refund(p.ID, playsim.RefundOptions{Revoke: true})
}

func (playStore) reverse(*Purchase) error {
	return impossible("only the App Store reverses a refund")
}

func (s playStore) setDown(down bool) {
	if s.sim.Recover(); down {
		s.sim.Down(playsim.Fault{})
	}
}

func (s playStore) catchUp() { s.sim.AutoRefund() }

func (s playStore) takeNotifications() (all []notification) {
	for _, n := range s.sim.TakeNotifications() {
		all = append(all, notification{function: "playNotification", kind: n.Type, body: n.Body, header: n.EventarcHeader()})
	}
	return all
}
