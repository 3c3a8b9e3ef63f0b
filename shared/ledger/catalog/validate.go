package catalog

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// Limits on a catalog.
const (
	// MaxAmount keeps the total of 200 lines of 10,000 units below 2^53.
	MaxAmount     = 1_000_000_000
	MaxCurrencies = 100
	MaxItems      = 50_000 // and as many products
	maxPlans      = 250    // Play's own limit
)

var (
	currencyID = regexp.MustCompile(`^[a-z][a-z0-9_]{0,31}$`)
	planID     = regexp.MustCompile(`^([a-z0-9][a-z0-9_.-]{0,62}|P[0-9]+[DWMY])$`)
)

type checker struct{ *Catalog }

// Check returns the catalog's first mistake, or nil.
func Check(whole *Catalog) *Mistake {
	c := checker{whole}
	entitlements := map[string]bool{}
	for _, product := range c.Products {
		entitlements[product.Entitlement] = true
	}
	_, zoneErr := time.LoadLocation(c.TimeZone)
	m := cmp.Or(
		MistakeIf(zoneErr != nil || c.TimeZone == "Local", "can't be %.48q; write a zone's IANA name, such as Asia/Seoul", c.TimeZone).In("timeZone"),
		each(c.Currencies, MaxCurrencies, checkCurrency).In("currencies"),
		each(c.Products, MaxItems, c.checkProduct).In("products"),
		each(c.Items, MaxItems, func(id string, item Item) *Mistake { return c.checkItem(id, item, entitlements[id]) }).In("items"))
	for i := 0; m == nil && i < len(c.Sales); i++ {
		m = c.checkSale(c.Sales[i]).In("sales", strconv.Itoa(i))
	}
	return m
}

func checkCurrency(id string, currency Currency) *Mistake {
	return cmp.Or(
		MistakeIf(!currencyID.MatchString(id), "is not a currency's id; write up to 32 lower-case letters, digits and underscores, starting with a letter"),
		MistakeIf(id == Coins && !currency.EndsAt.IsZero(), "can't end; remove endsAt, and add another currency for the event"))
}

func (c checker) checkAmounts(a Amounts) *Mistake {
	return each(a, MaxCurrencies+1, func(id string, n int64) *Mistake {
		return cmp.Or(MistakeIf(!c.HasCurrency(id), "is not a currency; check its spelling, or add it to currencies"), CheckRange(n, 0, MaxAmount))
	})
}

func (c checker) checkProduct(id string, p Product) *Mistake {
	var entitlement *Mistake
	if p.Entitlement != "" {
		entitlement = cmp.Or(CheckID(p.Entitlement),
			MistakeIf(p.Kind == Consumable, "is not for consumables; remove it, or add kind: subscription or kind: permanent"))
	}
	return cmp.Or(CheckID(id), entitlement.In("entitlement"),
		MistakeIf(!slices.Contains([]Kind{Consumable, Subscription, Permanent}, p.Kind),
			"can't be %.48q; write consumable, subscription or permanent", p.Kind).In("kind"),
		c.checkTerms(p, p.Terms, p.Terms),
		each(p.Plans, maxPlans, func(id string, plan Terms) *Mistake {
			return cmp.Or(MistakeIf(!planID.MatchString(id), "is not a plan's id; write a Play base plan or purchase option id, "+
				"in lower case, or the period of an Apple offer, such as P6M"), c.checkTerms(p, plan, p.TermsOf(id, ProductSale{})))
		}).In("plans"))
}

// checkTerms checks the amounts written in one place, and what the buyer gets as a result.
func (c checker) checkTerms(p Product, written, result Terms) *Mistake {
	return cmp.Or(c.checkAmounts(written.Paid).In("paid"), c.checkAmounts(written.Bonus).In("bonus"),
		c.checkAmounts(written.Trial).In("trial"), c.checkAmounts(written.FirstBonus).In("firstBonus"),
		MistakeIf(written.Trial != nil && p.Kind != Subscription, "is only for subscriptions; remove it, or add kind: subscription").In("trial"),
		MistakeIf(len(result.Paid)+len(result.Bonus) == 0 && p.Entitlement == "", "gives the buyer nothing; add paid, bonus or entitlement"),
		each(written.Paid, MaxCurrencies+1, func(id string, _ int64) *Mistake {
			return MistakeIf(!c.Currencies[id].EndsAt.IsZero(), "has endsAt, and paid coins must never expire; give it as a bonus")
		}).In("paid"),
		MistakeIf(result.Paid[Coins]+result.Bonus[Coins] > MaxAmount, "gives too many coins; keep paid and bonus together at or below %d", MaxAmount))
}

func (c checker) checkItem(id string, item Item, isEntitlement bool) *Mistake {
	var limit *Mistake
	if l := item.Limit; l != (Limit{}) {
		limit = cmp.Or(CheckRange(l.Count, 1, MaxAmount).In("count"),
			MistakeIf(!slices.Contains([]Per{Day, Week, Month, Ever}, l.Per), "can't be %.48q; write day, week, month or ever", l.Per).In("per"),
			MistakeIf(!item.Repeatable && l != Limit{Count: 1, Per: Ever}, "is on an item that can be bought only once; add repeatable: true, or remove the limit"))
	}
	return cmp.Or(CheckID(id), c.checkAmounts(item.Price).In("price"), c.checkAmounts(item.Gives).In("gives"), limit.In("limit"),
		MistakeIf(givesWithoutEnd(item), "gives more than it costs, and any player could repeat it without end; give it a limit, or serverOnly: true"),
		MistakeIf(item.Repeatable && isEntitlement,
			"is named after a product's entitlement, which a repeatable item doesn't unlock; rename it, or remove repeatable"))
}

// givesWithoutEnd reports whether any player could make coins by buying an item over and over.
func givesWithoutEnd(item Item) bool {
	gain := slices.Collect(maps.Values(item.Gives.Plus(item.Price, -1)))
	// What an item gives is free, and so can't pay for one that takes paid coins.
	bounded := !item.Repeatable || item.Limit.Count > 0 || item.ServerOnly || item.PaidOnly && len(item.Price) > 0
	return !bounded && len(gain) > 0 && slices.Min(gain) > 0
}

func (c checker) checkSale(s Sale) *Mistake {
	// The sales of one thing are in order of start, so any overlap shows between neighbours.
	alone := func(known bool, sales []*Sale) *Mistake {
		i, _ := slices.BinarySearchFunc(sales, s.From, func(other *Sale, from time.Time) int { return other.From.Compare(from) })
		if i+1 < len(sales) && sales[i+1].From.Before(s.Until) {
			return MistakeIf(true, "is also in the sale that starts at %s; end one before the other starts", sales[i+1].From.Format(time.RFC3339))
		}
		return MistakeIf(!known, "is not in the catalog; check its spelling, or remove it from the sale")
	}
	return cmp.Or(MistakeIf(!s.From.Before(s.Until), "is not after from; check both dates").In("until"),
		each(s.Products, MaxItems, func(id string, sale ProductSale) *Mistake {
			p, known := c.Products[id]
			m := cmp.Or(alone(known, c.ProductSales(id)), c.checkTerms(p, sale.Terms, p.TermsOf("", sale)),
				each(sale.Plans, maxPlans, func(plan string, written Terms) *Mistake {
					_, listed := p.Plans[plan]
					return cmp.Or(MistakeIf(!listed, "is not among the product's plans; add it there first"), c.checkTerms(p, written, p.TermsOf(plan, sale)))
				}).In("plans"))
			for plan := range p.Plans {
				t := p.TermsOf(plan, sale)
				m = cmp.Or(m, MistakeIf(len(t.Paid)+len(t.Bonus) == 0 && p.Entitlement == "", "leaves a plan that gives the buyer nothing; set its amounts under plans"))
			}
			return m
		}).In("products"),
		each(s.Items, MaxItems, func(id string, sale ItemSale) *Mistake {
			onSale, _, known := c.ItemAt(id, s.From)
			return cmp.Or(alone(known, c.ItemSales(id)), c.checkAmounts(sale.Price).In("price"), c.checkAmounts(sale.Gives).In("gives"),
				MistakeIf(givesWithoutEnd(onSale), "gives more than it costs in this sale, and has no limit; give the item a limit, or remove it from the sale if that is over"))
		}).In("items"))
}
