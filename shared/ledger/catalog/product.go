package catalog

import (
	"time"
)

// Kind says how a product is sold.
type Kind string

// The kinds of product.
const (
	Consumable   Kind = "consumable"
	Subscription Kind = "subscription"
	Permanent    Kind = "permanent"
)

// Product is something that the stores sell.
type Product struct {
	Name string `json:"name,omitzero"`
	Kind Kind   `json:"kind"`
	Terms
	Entitlement string           `json:"entitlement,omitzero"`
	Lasts       Per              `json:"lasts,omitzero"`       // a consumable adds this much time to its entitlement
	StripePrice string           `json:"stripePrice,omitzero"` // the id of the price that startCheckout charges
	Plans       map[string]Terms `json:"plans,omitzero"`       // by Play base plan or purchase option, or by the period of an Apple offer
}

// Terms are what one unit or period of a product gives.
type Terms struct {
	Paid       Amounts `json:"paid,omitzero"`
	Bonus      Amounts `json:"bonus,omitzero"`
	Trial      Amounts `json:"trial,omitzero"`
	FirstBonus Amounts `json:"firstBonus,omitzero"`
}

// or takes the amounts that t doesn't set from usual.
func (t Terms) or(usual Terms) Terms {
	return Terms{t.Paid.or(usual.Paid), t.Bonus.or(usual.Bonus), t.Trial.or(usual.Trial), t.FirstBonus.or(usual.FirstBonus)}
}

// ProductSale replaces those amounts of a product, and of its plans, that it sets.
type ProductSale struct {
	Terms
	Plans map[string]Terms `json:"plans,omitzero"`
}

// TermsOf returns what the product gives under a plan, during a sale.
func (p Product) TermsOf(plan string, sale ProductSale) Terms {
	return sale.Plans[plan].or(p.Plans[plan]).or(sale.Terms).or(p.Terms)
}

// Revision is a product and its sales as they were until a publication changed them.
type Revision struct {
	Until   time.Time `json:"until"`
	Product Product   `json:"product"`
	Sales   []*Sale   `json:"sales,omitzero"` // in order
}
