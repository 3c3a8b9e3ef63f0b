package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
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
	currencyID  = regexp.MustCompile(`^[a-z][a-z0-9_]{0,31}$`)
	stripePrice = regexp.MustCompile(`^price_\w{1,200}$`)
	planID      = regexp.MustCompile(`^([a-z0-9][a-z0-9_.-]{0,62}|P[0-9]+[DWMY])$`)
)

type checker struct {
	*Catalog
	now time.Time
}

// Check returns the catalog's first mistake, or nil. What is over by now can't
// hurt any more, so only its form is checked.
func Check(whole *Catalog, now time.Time) *Mistake {
	c := checker{whole, now}
	entitlements := map[string]bool{}
	for _, product := range c.Products {
		entitlements[product.Entitlement] = true
	}
	_, zoneErr := time.LoadLocation(c.TimeZone)
	m := cmp.Or(
		MistakeIf(zoneErr != nil || c.TimeZone == "Local", "can't be %.48q; write a zone's IANA name, such as Asia/Seoul", c.TimeZone).In("timeZone"),
		each(c.Currencies, MaxCurrencies, checkCurrency).In("currencies"),
		each(c.Products, MaxItems, c.checkProduct).In("products"),
		each(c.Items, MaxItems, func(id string, item Item) *Mistake { return c.checkItem(id, item, entitlements[id]) }).In("items"),
		c.checkGroups().In("items"))
	for i := 0; m == nil && i < len(c.Sales); i++ {
		m = c.checkSale(c.Sales[i]).In("sales", strconv.Itoa(i))
	}
	if m != nil {
		return m
	}
	return c.checkGains()
}

func checkCurrency(id string, currency Currency) *Mistake {
	return cmp.Or(
		MistakeIf(!currencyID.MatchString(id), "is not a currency's id; write up to 32 lower-case letters, digits and underscores, starting with a letter"),
		MistakeIf(id == Coins && !currency.EndsAt.IsZero(), "can't end; remove endsAt, and add another currency for the event"),
		currency.Refill.check().In("refill"))
}

func checkName(name string) *Mistake {
	return MistakeIf(utf8.RuneCountInString(name) > 200 || strings.ContainsFunc(name, unicode.IsControl), "is too long for a name, or has a line break or another control character; write one line of at most 200 characters").In("name")
}

// optional checks a value only if it is set.
func optional[T comparable](key string, value T, check func(T) *Mistake) *Mistake {
	if value == *new(T) {
		return nil
	}
	return check(value).In(key)
}

func checkLasts(lasts Per) *Mistake { return lasts.check() }

func (c checker) checkAmounts(a Amounts) *Mistake {
	return each(a, MaxCurrencies+1, func(id string, n int64) *Mistake {
		return cmp.Or(MistakeIf(!c.HasCurrency(id), "is not a currency; check its spelling, or add it to currencies"), CheckRange(n, 0, MaxAmount))
	})
}

func (c checker) checkProduct(id string, p Product) *Mistake {
	return cmp.Or(CheckID(id), checkName(p.Name), optional("entitlement", p.Entitlement, CheckID), optional("lasts", p.Lasts, checkLasts),
		MistakeIf(p.Entitlement != "" && p.Kind == Consumable && p.Lasts == "",
			"is not for consumables without lasts; add lasts for a pass, or kind: subscription or kind: permanent").In("entitlement"),
		MistakeIf(p.Lasts != "" && p.Kind != Consumable, "is only for consumables, since the store says how long any other product lasts; remove it").In("lasts"),
		MistakeIf(p.Lasts != "" && p.Entitlement == "", "doesn't say what lasts; add entitlement").In("lasts"),
		MistakeIf(!slices.Contains([]Kind{Consumable, Subscription, Permanent}, p.Kind),
			"can't be %.48q; write consumable, subscription or permanent", p.Kind).In("kind"),
		MistakeIf(p.StripePrice != "" && !stripePrice.MatchString(p.StripePrice),
			"can't be %.48q; write the id of a price in Stripe, which starts with price_", p.StripePrice).In("stripePrice"),
		MistakeIf(p.StripePrice != "" && p.Kind == Subscription, "is only for one-time products; remove it, or sell a pass with lasts").In("stripePrice"),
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
			l.Per.check(Day, Week, Month, Ever).In("per"), optional("group", l.Group, CheckID),
			MistakeIf(!item.Repeatable && item.Lasts == "" && l.Group == "" && l != Limit{Count: 1, Per: Ever},
				"is on an item that can be bought only once; add repeatable: true, or remove the limit"))
	}
	return cmp.Or(CheckID(id), checkName(item.Name), c.checkAmounts(item.Price).In("price"), c.checkAmounts(item.Gives).In("gives"), limit.In("limit"),
		optional("entitlement", item.Entitlement, CheckID), optional("lasts", item.Lasts, checkLasts), optional("requires", item.Requires, CheckID),
		MistakeIf(item.Entitlement != "" && item.Unlocks(id) == "", "is on a repeatable item without lasts; add lasts for a pass, or remove repeatable").In("entitlement"),
		MistakeIf(!item.Until.IsZero() && !item.From.Before(item.Until), "is not after from; check both dates").In("until"),
		MistakeIf(item.Unlocks(id) == "" && isEntitlement,
			"is named after a product's entitlement, which a repeatable item doesn't unlock; rename it, or remove repeatable"))
}

// checkGroups refuses items that share a count and disagree about its limit.
func (c checker) checkGroups() *Mistake {
	firsts := map[string]string{}
	return each(c.Items, MaxItems, func(id string, item Item) *Mistake {
		group := item.Limit.Group
		firsts[group] = cmp.Or(firsts[group], id)
		first := c.Items[firsts[group]].Limit
		return MistakeIf(group != "" && (first.Count != item.Limit.Count || first.Per != item.Limit.Per),
			"differs from that of %s, in the same group; write count: %d and per: %s in both", firsts[group], first.Count, first.Per).In("limit")
	})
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
			if !s.Until.After(c.now) {
				return m
			}
			for _, plan := range append([]string{""}, slices.Sorted(maps.Keys(p.Plans))...) {
				m = cmp.Or(m, c.checkNoLess(p, plan, sale, s.From))
			}
			return m
		}).In("products"),
		each(s.Items, MaxItems, func(id string, sale ItemSale) *Mistake {
			_, known := c.Items[id]
			return cmp.Or(alone(known, c.ItemSales(id)), c.checkAmounts(sale.Price).In("price"), c.checkAmounts(sale.Gives).In("gives"))
		}).In("items"))
}

// checkNoLess refuses a sale in which some buyer of a plan gets less of a currency than
// usual. The store's price is not ours to change, so nothing would make up for it.
func (c checker) checkNoLess(p Product, plan string, sale ProductSale, from time.Time) *Mistake {
	byKey := func(t Terms) map[string]Amounts {
		return map[string]Amounts{"paid": t.Paid, "bonus": t.Bonus, "firstBonus": t.FirstBonus, "trial": t.Trial}
	}
	usual, onSale := byKey(p.TermsOf(plan, ProductSale{})), byKey(p.TermsOf(plan, sale))
	// What any buyer gets, what a first buyer gets, and what a trial gives.
	for _, keys := range [][]string{{"paid", "bonus"}, {"paid", "bonus", "firstBonus"}, {"trial"}} {
		var before, during Amounts
		for _, key := range keys {
			before, during = before.Plus(usual[key], 1), during.Plus(onSale[key], 1)
		}
		for _, currency := range slices.Sorted(maps.Keys(before)) {
			if during[currency] >= before[currency] || c.HasEnded(currency, from) {
				continue
			}
			key := keys[slices.IndexFunc(keys, func(key string) bool { return onSale[key][currency] < usual[key][currency] })]
			buyers, path := "buyers", []string{key}
			if byKey(sale.Plans[plan])[key] != nil {
				path = []string{"plans", plan, key}
			} else if plan != "" {
				buyers = "buyers of the plan " + plan
			}
			return MistakeIf(true, "gives %s less than usual: %d %s in all, instead of %d; a sale's amount replaces the usual one, so to add it on top, write %s: %s",
				buyers, during[currency], currency, before[currency], key, usual[key].Plus(onSale[key], 1).inFileForm()).In(path...)
		}
	}
	return nil
}

func (a Amounts) inFileForm() string {
	var pairs []string
	for _, currency := range slices.Sorted(maps.Keys(a)) {
		pairs = append(pairs, fmt.Sprintf("%s: %d", currency, a[currency]))
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}
