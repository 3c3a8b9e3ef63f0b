package credit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// value is what a purchase would give a player now, before any refund.
type value struct {
	unknown string // why the catalog can't value it, if so

	coins        wallet.Balances
	hasCoins     bool     // it would give coins or a pass, if creditFrom and the cap on test purchases didn't apply
	entitlements []string // known even if only the coins are unknown
	passes       []Pass
	consumables  []string
	permanent    bool
}

// value looks a purchase up in the catalog. A bundle's lines are credited
// together or held together.
func (t Tx) value(r *Record, l *License, uid string) (v value) {
	var firstBonuses []string
	for _, line := range r.Lines {
		product, unknown := t.product(r, line)
		if product.Entitlement != "" && product.Lasts == "" && kindFits(product, r) {
			v.entitlements = with(v.entitlements, product.Entitlement)
		}
		if unknown != "" {
			return value{unknown: unknown, entitlements: v.entitlements}
		}
		each, units := unitValue(product.Terms, r, l.TrialUsed), t.creditedUnits(r, line, uid)
		v.hasCoins = v.hasCoins || len(each.NonZero()) > 0 || product.Lasts != ""
		if millis := product.Lasts.Length().Milliseconds() * units; millis > 0 {
			v.passes = append(v.passes, Pass{Entitlement: product.Entitlement, Worth: millis})
		}
		v.coins = v.coins.Plus(times(each, units))
		hasFirstBonus := r.Source == purchase.Sale && !r.Shared && units > 0 && len(product.FirstBonus) > 0
		if hasFirstBonus && !slices.Contains(firstBonuses, line.ProductID) && t.isFirstPurchase(r, l, line.ProductID, uid) {
			v.coins, firstBonuses = v.coins.Plus(balances(nil, product.FirstBonus)), append(firstBonuses, line.ProductID)
		}
		if product.Kind == catalog.Consumable {
			v.consumables = append(v.consumables, line.ProductID)
		}
		v.permanent = v.permanent || product.Kind == catalog.Permanent
	}
	return v
}

// unitValue is what one unit gives.
func unitValue(terms catalog.Terms, r *Record, trialUsed bool) (value wallet.Balances) {
	switch {
	case r.Shared: // the family member who paid gets the coins
	case r.Source == purchase.Sale && !r.Test:
		value = balances(terms.Paid, terms.Bonus)
	case r.Source == purchase.Sale, r.Source == purchase.Promo:
		value = balances(nil, terms.Paid.Plus(terms.Bonus, 1))
	case r.Source == purchase.Trial && !trialUsed:
		return balances(nil, terms.Trial)
	}
	for currency, b := range value {
		value[currency] = portion(b, r.Portion)
	}
	return value
}

func times(each wallet.Balances, units int64) wallet.Balances {
	total := wallet.Balances{}
	for currency, b := range each {
		total[currency] = wallet.Balance{Paid: b.Paid * units, Free: b.Free * units}
	}
	return total
}

func balances(paid, free catalog.Amounts) wallet.Balances {
	b := wallet.Balances{}
	for currency := range paid.Plus(free, 1) {
		b[currency] = wallet.Balance{Paid: paid[currency], Free: free[currency]}
	}
	return b
}

// creditedUnits is how many of a line's units give coins.
func (t Tx) creditedUnits(r *Record, line purchase.Line, uid string) int64 {
	switch tests := t.Config.TestPurchases; {
	case t.tooOld(r, uid):
		return 0
	case r.Test && !slices.Contains(tests.Unlimited, uid):
		return min(line.Quantity, max(tests.PerProduct-t.Wallet(uid).TestCredits[line.ProductID], 0))
	}
	return line.Quantity
}

// CountTestUnits adds to the test purchases that uid has had coins for.
func (t Tx) CountTestUnits(uid, productID string, units int64) {
	w := t.Wallet(uid)
	if w.TestCredits == nil {
		w.TestCredits = map[string]int64{}
	}
	w.TestCredits[productID] += units
}

// boughtAt is when the latest payment was made or, while it is pending, first heard of.
func (r *Record) boughtAt() time.Time {
	if r.Rebuys > 0 {
		return r.ReissuedAt
	}
	return cmp.Or(r.PurchasedAt, r.CreatedAt)
}

// product finds a line in the catalog that was in force when it was ordered, or
// in the first later one that can value it. Otherwise it says why none can.
func (t Tx) product(r *Record, line purchase.Line) (product catalog.Sold, unknown string) {
	unknown = fmt.Sprintf("the catalog has no product %q", line.ProductID)
	for product = range catalog.AsSold(t.Catalog, line.ProductID, line.Plan, earlier(r.boughtAt(), r.OrderedAt)) {
		switch {
		case !kindFits(product, r):
			unknown = fmt.Sprintf("the catalog has %q as %s, and the store sold it as %s", line.ProductID, product.Kind, r.Kind)
		case line.Rental:
			unknown = fmt.Sprintf("%q was sold as a rental, which coinledger doesn't support", line.ProductID)
		case t.givesNothing(product, r):
			unknown = fmt.Sprintf("%q gives only currencies that have ended; refund it, or have the product give something else", line.ProductID)
		case t.lacksPlan(product, r, line.Plan):
			unknown = fmt.Sprintf("the catalog's product %q has no plan %q; add it to the product's plans", line.ProductID, line.Plan)
		default:
			return product, ""
		}
	}
	return product, unknown
}

func kindFits(product catalog.Sold, r *Record) bool {
	return (product.Kind == catalog.Subscription) == (r.Kind == purchase.Subscription)
}

// givesNothing reports whether a buyer has paid for coins that would all expire at once, and for nothing else.
func (t Tx) givesNothing(product catalog.Sold, r *Record) bool {
	coins := product.Paid.Plus(product.Bonus, 1)
	for currency := range coins {
		if !t.Catalog.HasEnded(currency, t.Now) {
			return false
		}
	}
	return len(coins) > 0 && product.Entitlement == "" && r.Source == purchase.Sale && !r.Shared && !r.boughtAt().Before(t.Config.CreditFrom)
}

// lacksPlan reports whether a purchase was sold under a plan whose value the catalog doesn't give.
func (t Tx) lacksPlan(product catalog.Sold, r *Record, plan string) bool {
	givesCoins := len(product.Paid)+len(product.Bonus) > 0
	switch {
	case plan == "" || product.PlanListed:
		return false
	case !t.Rules[r.Store].AlwaysNamesPlan: // so this plan is not the usual one
		return givesCoins && !r.Shared
	}
	return product.ListsBasePlans || r.Kind == purchase.Subscription && givesCoins && cmp.Or(t.firstPlan(r).Plan, plan) != plan
}

// Basis is a fingerprint of the settings, products and currencies that decide on a purchase. A
// held one is worth reviewing only when this changes.
func (r *Record) Basis(cfg *config.Config, c *catalog.Catalog) string {
	var ids []string
	for _, line := range r.Lines {
		ids = append(ids, line.ProductID)
	}
	return cfg.Fingerprint + "/" + c.ProductsFingerprint(ids...) + "/" + c.EndsFingerprint()
}

// basis is Basis for any purchase.
func (t Tx) basis() string { return new(Record).Basis(t.Config, t.Catalog) }

// firstPlan is the plan of a subscription's first sale that was not a test. If the
// catalog lists no plans for the product, its coins are taken to be for this plan.
type firstPlan struct {
	App       string `firestore:"app"`
	ProductID string `firestore:"productId"`
	Plan      string `firestore:"plan"`
}

func (t Tx) firstPlan(r *Record) *firstPlan {
	return open[firstPlan](t, firstPlans, doc.Key(r.App, r.ProductID()))
}

// noteFirstPlan remembers a paid period's plan, if it is the product's first.
func (t Tx) noteFirstPlan(r *Record) {
	if plan := r.Lines[0].Plan; plan != "" && !r.Test && t.Rules[r.Store].AlwaysNamesPlan && t.firstPlan(r).Plan == "" {
		*t.firstPlan(r) = firstPlan{r.App, r.ProductID(), plan}
	}
}
