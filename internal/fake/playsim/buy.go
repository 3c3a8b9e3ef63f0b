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
	AddOns       []Item        // further items of a subscription, billed in the same orders
	Plan         string        // a base plan (default "base") or a purchase option (default "buy")
	Rental       bool          // the purchase option is a rental
	Prepaid      bool          // the base plan doesn't renew; see TopUp
	Kind         Kind          // default Consumable
	Quantity     int           // default 1
	AccountToken string        // the obfuscatedAccountId, verbatim
	Period       time.Duration // of a subscription; default 30 days
	Test         bool          // by a licence tester
	Time         time.Time     // default now
	PriceMicros  int64         // of one unit; default 990,000
	IntroMicros  int64         // an introductory price for Product's first period
	TaxPercent   int           // of the price before tax; it holds for later orders and plans too
	TaxInclusive bool          // prices include the tax; otherwise it is added to them
	Currency     string        // default USD
	Country      string        // two letters; default US
	Promo        bool          // a promo code: no order, or on a subscription a free first period
	FreeTrial    bool          // a subscription's first period is free
	Pending      bool          // unpaid until Settle
	Consumed     bool          // the device consumes it at once
	Acknowledged bool          // it is acknowledged at once and not consumed, as a Play Points purchase is
}

func (o BuyOptions) check() error {
	switch {
	case o.App == "" || o.Product == "" || slices.Contains(o.Bundle, ""):
		return impossible("a purchase needs an app and a product")
	case o.Kind != Consumable && o.Kind != Permanent && o.Kind != Subscription:
		return impossible("unknown kind of product")
	case o.Quantity < 0 || o.Period < 0 || o.PriceMicros < 0 || o.IntroMicros < 0 || o.TaxPercent < 0:
		return impossible("negative quantity, period, price or tax")
	case o.Quantity > 1 && (o.Kind != Consumable || len(o.Bundle) > 0):
		return impossible("only a single consumable has a quantity")
	case o.Kind == Subscription && len(o.Bundle) > 0:
		return impossible("a bundle holds no subscription")
	case o.Kind != Subscription && o.FreeTrial:
		return impossible("only a subscription has a free trial")
	case o.Acknowledged && o.Pending:
		return impossible("a pending purchase can't be acknowledged")
	case o.Consumed && (o.Kind != Consumable || o.Pending):
		return impossible("only a paid consumable can be consumed")
	case o.Pending && (o.Promo || o.FreeTrial):
		return impossible("nothing free is pending")
	}
	return o.checkPlan()
}

func (o BuyOptions) checkPlan() error {
	offer := o.IntroMicros > 0 || o.FreeTrial || o.Promo
	switch {
	case o.Kind == Subscription && o.Rental:
		return impossible("only a one-time product is rented")
	case o.Kind != Subscription && (o.Prepaid || o.IntroMicros > 0 || len(o.AddOns) > 0):
		return impossible("only a subscription is prepaid, or has an introductory price or add-ons")
	case o.Prepaid && (offer || len(o.AddOns) > 0):
		return impossible("a prepaid plan has no offers or add-ons")
	case o.IntroMicros > 0 && (o.FreeTrial || o.Promo), offer && len(o.AddOns) > 0:
		return impossible("an offer isn't simulated together with another offer or with add-ons")
	}
	products := map[string]bool{o.Product: true}
	for _, item := range o.AddOns {
		if item.Product == "" || item.PriceMicros < 0 || products[item.Product] {
			return impossible("each add-on needs a product of its own, and no negative price")
		}
		products[item.Product] = true
	}
	return nil
}

// items lists what is bought, with the defaults filled in.
func (o BuyOptions) items() []Item {
	items := []Item{{o.Product, o.Plan, o.PriceMicros}}
	for _, product := range o.Bundle {
		items = append(items, Item{product, o.Plan, o.PriceMicros})
	}
	items = append(items, o.AddOns...)
	for i := range items {
		items[i].Plan = cmp.Or(items[i].Plan, pick(o.Kind == Subscription, "base", "buy"))
		items[i].PriceMicros = cmp.Or(items[i].PriceMicros, 990_000)
	}
	return items
}

func (p *purchase) setItems(items []Item) {
	p.items, p.Product, p.Plan, p.PriceMicros = items, items[0].Product, items[0].Plan, items[0].PriceMicros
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
	p.Consumed, p.Acknowledged = o.Consumed, o.Consumed || o.Acknowledged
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
			Rental: o.Rental, Prepaid: o.Prepaid,
			Quantity: cmp.Or(o.Quantity, 1), AccountToken: o.AccountToken,
			Test: o.Test, Promo: o.Promo, Time: o.Time.UTC().Truncate(time.Millisecond),
		},
		intro:    o.IntroMicros,
		tax:      taxRule{int64(o.TaxPercent), o.TaxInclusive},
		currency: cmp.Or(o.Currency, "USD"),
		country:  cmp.Or(o.Country, "US"),
		length:   cmp.Or(o.Period, 30*24*time.Hour),
		trial:    o.FreeTrial,
	}
	p.setItems(o.items())
	for _, item := range p.items {
		p.Products = append(p.Products, item.Product)
	}
	s.all, s.tokens[token] = append(s.all, p), p
	return p
}

func (p *purchase) firstPeriod(at time.Time) Period {
	first := Period{Product: p.Product, Ordered: at, Start: at, PriceMicros: p.PriceMicros}
	if p.Kind == Subscription {
		first.End, first.Phase = at.Add(p.length), BasePrice
	}
	if p.intro > 0 {
		first.Phase, first.PriceMicros = Introductory, p.intro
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
	p.State, p.AutoRenew = Purchased, p.Kind == Subscription && !p.Prepaid
	s.addPeriod(p, first)
	s.unacked = append(s.unacked, p)
	s.notifyByKind(p, oneTimePurchased, subPurchased)
}

// addPeriod gives an order its lines, and makes it the latest.
func (s *Sim) addPeriod(p *purchase, period Period) {
	for i, item := range p.items {
		charged := pick(i == 0 || p.Kind != Subscription, period.PriceMicros, item.PriceMicros)
		if p.mode == Deferred && len(p.Periods) == 0 {
			item = p.replaced
		}
		period.Lines = append(period.Lines, Line{Item: item, ChargedMicros: charged * int64(p.Quantity)})
	}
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
