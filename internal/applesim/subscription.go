package applesim

import (
	"cmp"
	"time"
)

// PlanChange describes the plan to upgrade to.
type PlanChange struct {
	Product      string
	Period       time.Duration // default the old plan's
	PriceMicros  int64         // default the old plan's
	AccountToken string        // default the old plan's
}

func (p *purchase) checkLive() error {
	switch {
	case p.Kind != Subscription:
		return impossible("it is not an auto-renewable subscription")
	case p.Ended:
		return impossible("the subscription has ended")
	}
	return nil
}

func (p *purchase) checkRenewing() error {
	if err := p.checkLive(); err != nil {
		return err
	}
	if !p.AutoRenew {
		return impossible("renewal is turned off")
	}
	return nil
}

// next is a full-price period of the current plan.
func (p *purchase) next(start time.Time) Period {
	return Period{Product: p.Product, AccountToken: p.AccountToken, Start: start, PriceMicros: p.price}
}

// running returns the index of the first of the last periods that outlast now.
func (p *purchase) running(now time.Time) int {
	i := len(p.Periods)
	for i > 0 && p.Periods[i-1].End.After(now) {
		i--
	}
	return i
}

// Renew pays for a period that starts where the last one ends, whatever the
// clock says. It ends any grace.
func (s *Sim) Renew(id string) (Purchase, error) {
	return s.transact(id, func(p *purchase) (transaction, error) {
		if err := p.checkRenewing(); err != nil {
			return transaction{}, err
		}
		period, subtype := p.next(p.latest().End), pick(p.InGrace, "BILLING_RECOVERY", "")
		period.Renewal = true
		t := s.addPeriod(p, period)
		s.notify(t, "DID_RENEW", subtype)
		return t, nil
	})
}

// Grace fails a renewal and extends access by d, unpaid. Only the renewal info shows it.
func (s *Sim) Grace(id string, d time.Duration) error {
	return s.update(id, func(p *purchase) error {
		if err := p.checkRenewing(); err != nil {
			return err
		}
		if d <= 0 {
			return impossible("grace must have a length")
		}
		p.InGrace, p.Expiry = true, p.Expiry.Add(d)
		s.notify(p.latestTransaction(), "DID_FAIL_TO_RENEW", "GRACE_PERIOD")
		return nil
	})
}

// Lapse makes a subscription expire now, cutting short the periods that would outlast it.
func (s *Sim) Lapse(id string) error {
	return s.update(id, func(p *purchase) error {
		if err := p.checkLive(); err != nil {
			return err
		}
		now, subtype := s.now(), pick(p.InGrace, "BILLING_RETRY", "VOLUNTARY")
		for i := p.running(now); i < len(p.Periods); i++ {
			p.Periods[i].End = now
		}
		p.Expiry, p.Ended, p.AutoRenew, p.InGrace = p.latest().End, true, false, false
		s.notify(p.latestTransaction(), "EXPIRED", subtype)
		return nil
	})
}

// SetAutoRenew turns renewal off or on again. Access lasts until the expiry.
func (s *Sim) SetAutoRenew(id string, on bool) error {
	return s.update(id, func(p *purchase) error {
		if err := p.checkLive(); err != nil || p.AutoRenew == on {
			return err
		}
		p.AutoRenew = on
		s.notify(p.latestTransaction(), "DID_CHANGE_RENEWAL_STATUS", pick(on, "AUTO_RENEW_ENABLED", "AUTO_RENEW_DISABLED"))
		return nil
	})
}

// ChangePlan upgrades a running subscription: a paid period starts now, and
// those that it replaces are marked as upgraded.
func (s *Sim) ChangePlan(id string, c PlanChange) (Purchase, error) {
	return s.transact(id, func(p *purchase) (transaction, error) {
		now := s.now()
		if err := p.checkLive(); err != nil {
			return transaction{}, err
		}
		switch {
		case c.Product == "" || c.Product == p.Product || c.Period < 0 || c.PriceMicros < 0:
			return transaction{}, impossible("an upgrade needs another product, and no negative period or price")
		case !p.latest().End.After(now):
			return transaction{}, impossible("the old plan has no paid time left")
		}
		for i := p.running(now); i < len(p.Periods); i++ {
			p.Periods[i].Upgraded = true
		}
		p.length, p.price = cmp.Or(c.Period, p.length), cmp.Or(c.PriceMicros, p.price)
		p.Product, p.AccountToken = c.Product, cmp.Or(c.AccountToken, p.AccountToken)
		t := s.addPeriod(p, p.next(now))
		s.notify(t, "DID_CHANGE_RENEWAL_PREF", "UPGRADE")
		return t, nil
	})
}

// Resubscribe pays for an expired subscription again, under the same
// originalTransactionId. An empty accountToken keeps the old one.
func (s *Sim) Resubscribe(id, accountToken string) (Purchase, error) {
	return s.transact(id, func(p *purchase) (transaction, error) {
		now := s.now()
		if p.Kind != Subscription || p.Expiry.After(now) {
			return transaction{}, impossible("it is not an expired subscription")
		}
		p.AccountToken = cmp.Or(accountToken, p.AccountToken)
		t := s.addPeriod(p, p.next(now))
		s.notify(t, "SUBSCRIBED", "RESUBSCRIBE")
		return t, nil
	})
}

// RedeemOfferCode adds a period at offerMicros (0 is free) to a subscription,
// from now or from the end of what is paid. As at Apple, it inherits the old
// account token, whoever redeems it.
func (s *Sim) RedeemOfferCode(id string, offerMicros int64) (Purchase, error) {
	return s.transact(id, func(p *purchase) (transaction, error) {
		if p.Kind != Subscription || offerMicros < 0 {
			return transaction{}, impossible("it needs a subscription, and no negative price")
		}
		now, end := s.now(), p.latest().End
		period := p.next(pick(end.After(now), end, now))
		period.OfferCode, period.PriceMicros = true, offerMicros
		t := s.addPeriod(p, period)
		s.notify(t, "OFFER_REDEEMED", pick(end.After(now), "", "RESUBSCRIBE"))
		return t, nil
	})
}
