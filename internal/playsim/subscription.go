package playsim

import (
	"cmp"
	"fmt"
	"time"
)

// Mode is a plan change's replacement mode.
type Mode string

// The replacement modes. Only the two named Charge cost anything at once.
const (
	WithTimeProration   Mode = "WITH_TIME_PRORATION"
	WithoutProration    Mode = "WITHOUT_PRORATION"
	Deferred            Mode = "DEFERRED"
	ChargeProratedPrice Mode = "CHARGE_PRORATED_PRICE"
	ChargeFullPrice     Mode = "CHARGE_FULL_PRICE"
)

// PlanChange describes the plan to change to.
type PlanChange struct {
	Product      string
	Mode         Mode          // default WithTimeProration
	Period       time.Duration // default the old plan's
	PriceMicros  int64         // default twice the old plan's daily rate
	AccountToken string        // not inherited: the app sets it anew, or doesn't
}

func (p *purchase) checkLive() error {
	switch {
	case p.Kind != Subscription:
		return impossible("it is not a subscription")
	case p.State != Purchased:
		return impossible("the subscription was never paid")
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

func (p *purchase) nextOrderID() string {
	return fmt.Sprintf("%s..%d", p.OrderID, len(p.Periods)-1)
}

func (p *purchase) end(now time.Time) {
	p.Ended, p.AutoRenew, p.InGrace = true, false, false
	if p.Expiry.After(now) {
		p.Expiry = now
	}
}

// Renew pays for a period that starts where the last one ends, whatever the
// clock says. It ends any grace.
func (s *Sim) Renew(id string) (Purchase, error) {
	return s.derive(id, func(p *purchase) (*purchase, error) {
		if err := p.checkRenewing(); err != nil {
			return nil, err
		}
		start := p.latest().End
		s.addPeriod(p, Period{
			OrderID: p.nextOrderID(), Product: p.Product, Ordered: s.now(),
			Start: start, End: start.Add(p.length), Phase: BasePrice, PriceMicros: p.price,
		})
		p.InGrace = false
		s.notifySubscription(p, subRenewed)
		return p, nil
	})
}

// Grace fails a renewal and moves the expiry d later, unpaid.
func (s *Sim) Grace(id string, d time.Duration) error {
	return s.update(id, func(p *purchase) error {
		if err := p.checkRenewing(); err != nil {
			return err
		}
		if d <= 0 {
			return impossible("grace must have a length")
		}
		p.InGrace, p.Expiry = true, p.Expiry.Add(d)
		s.notifySubscription(p, subInGrace)
		return nil
	})
}

// Lapse makes a subscription expire now, for good.
func (s *Sim) Lapse(id string) error {
	return s.update(id, func(p *purchase) error {
		if err := p.checkLive(); err != nil {
			return err
		}
		p.end(s.now())
		s.notifySubscription(p, subExpired)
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
		if on {
			s.notifySubscription(p, subRestarted)
		} else {
			s.notifySubscription(p, subCancelled)
		}
		return nil
	})
}

// ChangePlan ends an acknowledged, running subscription and returns the new,
// linked purchase that replaces it.
func (s *Sim) ChangePlan(id string, c PlanChange) (Purchase, error) {
	return s.derive(id, func(old *purchase) (*purchase, error) {
		now := s.now()
		if err := old.checkLive(); err != nil {
			return nil, err
		}
		switch {
		case c.Product == "" || c.Period < 0 || c.PriceMicros < 0:
			return nil, impossible("a plan needs a product, and no negative period or price")
		case !old.Acknowledged:
			return nil, impossible("the old plan is not acknowledged")
		case !old.latest().End.After(now):
			return nil, impossible("the old plan has no paid time left")
		}
		c.Mode, c.Period = cmp.Or(c.Mode, WithTimeProration), cmp.Or(c.Period, old.length)
		c.PriceMicros = cmp.Or(c.PriceMicros, max(1, int64(2*float64(old.price)*(float64(c.Period)/float64(old.length)))))
		first, err := c.firstPeriod(old, now)
		if err != nil {
			return nil, err
		}
		p := s.add(BuyOptions{
			App: old.App, Product: c.Product, Kind: Subscription, AccountToken: c.AccountToken,
			Period: c.Period, Test: old.Test, PriceMicros: c.PriceMicros, Currency: old.currency, Time: now,
		})
		p.mode, p.previous, p.replaced, p.Linked = c.Mode, old, old.latest().Product, old.ID
		old.ReplacedBy = p.ID
		old.end(now)
		s.pay(p, first)
		return p, nil
	})
}

// firstPeriod prices the change, given what is left of the old plan.
func (c PlanChange) firstPeriod(old *purchase, now time.Time) (Period, error) {
	first := Period{Product: c.Product, Ordered: now, Start: now, End: old.latest().End, Phase: Proration}
	left := float64(first.End.Sub(now))
	oldRate, newRate := float64(old.price)/float64(old.length), float64(c.PriceMicros)/float64(c.Period)
	credit := time.Duration(left * oldRate / newRate).Round(time.Millisecond)
	switch c.Mode {
	case WithoutProration:
	case WithTimeProration:
		first.End = now.Add(credit)
	case Deferred:
		first.Product = old.latest().Product
	case ChargeProratedPrice:
		if newRate <= oldRate {
			return first, impossible("a prorated charge needs a dearer plan")
		}
		first.PriceMicros = max(1, int64(left*(newRate-oldRate))/10_000) * 10_000
	case ChargeFullPrice:
		first.End, first.Phase, first.PriceMicros = now.Add(c.Period+credit), BasePrice, c.PriceMicros
	default:
		return first, impossible("unknown replacement mode")
	}
	return first, nil
}

// Resubscribe buys an expired subscription again in the Play Store. The new
// purchase is unlinked and unmarked, and names the old one until it is acknowledged.
func (s *Sim) Resubscribe(id string) (Purchase, error) {
	return s.derive(id, func(old *purchase) (*purchase, error) {
		now := s.now()
		if old.Kind != Subscription || old.State != Purchased || old.Expiry.After(now) || old.ReplacedBy != "" {
			return nil, impossible("it is not an expired subscription without a successor")
		}
		p := s.add(BuyOptions{
			App: old.App, Product: old.Product, Kind: Subscription, Time: now,
			Period: old.length, Test: old.Test, PriceMicros: old.price, Currency: old.currency,
		})
		p.previous, p.outOfApp, old.ReplacedBy = old, true, p.ID
		old.end(now)
		s.pay(p, p.firstPeriod(now))
		return p, nil
	})
}
