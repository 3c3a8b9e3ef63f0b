package playsim

import (
	"cmp"
	"slices"
	"time"
)

// BuyOptions describes a purchase. Only App and Product are required.
type BuyOptions struct {
	App          string
	Product      string
	Bundle       []string      // further products under the same token
	Kind         Kind          // default Consumable
	Quantity     int           // default 1
	AccountToken string        // the obfuscatedAccountId, verbatim
	Period       time.Duration // of a subscription; default 30 days
	Test         bool          // by a licence tester
	Time         time.Time     // default now
	PriceMicros  int64         // of one unit; default 990,000
	Currency     string        // default USD
	Promo        bool          // a promo code: no order, or on a subscription a free first period
	FreeTrial    bool          // a subscription's first period is free
	Pending      bool          // unpaid until Settle
	Consumed     bool          // the device consumes it at once
}

func (o BuyOptions) check() error {
	switch {
	case o.App == "" || o.Product == "" || slices.Contains(o.Bundle, ""):
		return impossible("a purchase needs an app and a product")
	case o.Kind != Consumable && o.Kind != Permanent && o.Kind != Subscription:
		return impossible("unknown kind of product")
	case o.Quantity < 0 || o.Period < 0 || o.PriceMicros < 0:
		return impossible("negative quantity, period or price")
	case o.Quantity > 1 && (o.Kind != Consumable || len(o.Bundle) > 0):
		return impossible("only a single consumable has a quantity")
	case o.Kind == Subscription && len(o.Bundle) > 0:
		return impossible("a bundle holds no subscription")
	case o.Kind != Subscription && o.FreeTrial:
		return impossible("only a subscription has a free trial")
	case o.Consumed && (o.Kind != Consumable || o.Pending):
		return impossible("only a paid consumable can be consumed")
	case o.Pending && (o.Promo || o.FreeTrial):
		return impossible("nothing free is pending")
	}
	return nil
}

// Buy makes a purchase and, unless it is pending, its notification.
func (s *Sim) Buy(o BuyOptions) (Purchase, error) {
	o.Kind = cmp.Or(o.Kind, Consumable)
	if err := o.check(); err != nil {
		return Purchase{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.add(o)
	if !o.Pending {
		s.pay(p, p.firstPeriod(p.Time))
	}
	p.Consumed, p.Acknowledged = o.Consumed, o.Consumed
	return p.view(), nil
}

// add records an unpaid purchase.
func (s *Sim) add(o BuyOptions) *purchase {
	if o.Time.IsZero() {
		o.Time = s.now()
	}
	token := s.newToken()
	p := &purchase{
		Purchase: Purchase{
			ID: token, Receipt: token, App: o.App, Kind: o.Kind, State: Pending,
			Product: o.Product, Products: append([]string{o.Product}, o.Bundle...),
			Quantity: cmp.Or(o.Quantity, 1), AccountToken: o.AccountToken,
			Test: o.Test, Promo: o.Promo, Time: o.Time.UTC().Truncate(time.Millisecond),
		},
		price:    cmp.Or(o.PriceMicros, 990_000),
		currency: cmp.Or(o.Currency, "USD"),
		length:   cmp.Or(o.Period, 30*24*time.Hour),
		trial:    o.FreeTrial,
	}
	s.all, s.tokens[token] = append(s.all, p), p
	return p
}

func (p *purchase) firstPeriod(at time.Time) Period {
	first := Period{Product: p.Product, Ordered: at, Start: at, PriceMicros: p.price}
	if p.Kind == Subscription {
		first.End, first.Phase = at.Add(p.length), BasePrice
	}
	if p.Promo || p.trial {
		first.PriceMicros = 0
		if p.Kind == Subscription {
			first.Phase = FreeTrial
		}
	}
	return first
}

// pay completes a purchase with its first order.
func (s *Sim) pay(p *purchase, first Period) {
	if p.Kind == Subscription || !p.Promo {
		p.OrderID = s.newOrderID()
	}
	first.OrderID = p.OrderID
	p.State, p.AutoRenew = Purchased, p.Kind == Subscription
	s.addPeriod(p, first)
	s.unacked = append(s.unacked, p)
	s.notifyByKind(p, oneTimePurchased, subPurchased)
}

func (s *Sim) addPeriod(p *purchase, period Period) {
	if period.OrderID != "" {
		s.orders[period.OrderID] = &orderRef{purchase: p, period: len(p.Periods)}
	}
	p.Periods, p.Expiry = append(p.Periods, period), period.End
}

// Settle pays for a pending purchase, which keeps its token and gains an order.
func (s *Sim) Settle(id string) (Purchase, error) {
	return s.derive(id, func(p *purchase) (*purchase, error) {
		if p.State != Pending {
			return nil, impossible("it is not pending")
		}
		s.pay(p, p.firstPeriod(s.now()))
		return p, nil
	})
}

// Cancel abandons a pending purchase.
func (s *Sim) Cancel(id string) error {
	return s.update(id, func(p *purchase) error {
		if p.State != Pending {
			return impossible("it is not pending")
		}
		p.State = Cancelled
		s.notifyByKind(p, oneTimeCancelled, subPendingCancelled)
		return nil
	})
}

// Finish is the device consuming a consumable, or acknowledging anything else.
// Doing so again changes nothing.
func (s *Sim) Finish(id string) error {
	return s.update(id, func(p *purchase) error {
		if p.State != Purchased || p.Revoked {
			return impossible("the buyer doesn't own it")
		}
		p.Acknowledged = true
		p.Consumed = p.Consumed || p.Kind == Consumable
		return nil
	})
}
