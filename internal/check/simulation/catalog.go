package simulation

import (
	"maps"
	"slices"
	"time"
)

const (
	newProduct = "coins_new" // on sale before the catalog has it
	newItem    = "lantern"   // likewise

	consumable   = "consumable"
	permanent    = "permanent"
	subscription = "subscription"
)

// passBonus is more gold than any period gives, so a record shows whether it had the bonus.
const passBonus = 1000

// terms is what one unit or period gives.
type terms struct{ paid, bonus, trial amount }

type product struct {
	kind string
	terms
	firstBonus  amount
	entitlement string
	lasts       time.Duration // of a pass
	plans       map[string]terms
}

type item struct {
	price, gives                     amount
	repeatable, paidOnly, serverOnly bool
	limit                            int64
	per                              time.Duration // a day or a week; zero is for ever. In a group, a length
	group                            string

	entitlement, requires    string // among timedNames
	lasts                    time.Duration
	awaitsRelease, withdrawn bool // it has the calendar's from, or its until
}

// shop is the products and items of one edition, outside sales.
type shop struct {
	products map[string]product
	items    map[string]item
}

// The amounts are odd, so that a share of them has to be rounded.
var firstShop = shop{
	map[string]product{
		"coins_100": {kind: consumable, terms: terms{paid: amount{100}}, firstBonus: amount{100, 11}},
		"coins_500": {kind: consumable, terms: terms{paid: amount{503}, bonus: amount{51, 77, 23}}, plans: map[string]terms{
			"buy": {paid: amount{503}, bonus: amount{51, 77, 23}}, "large": {paid: amount{1009, 101}},
		}},
		"pass": {kind: subscription, terms: terms{paid: amount{301}, trial: amount{31, 7}}, entitlement: "pass", plans: map[string]terms{
			"base": {paid: amount{301}, trial: amount{31, 7}},
			"long": {paid: amount{907}, bonus: amount{7, 59}},
			"P2W":  {paid: amount{653}, bonus: amount{5}},
		}},
		"gold_pass":  {kind: subscription, terms: terms{paid: amount{701, 211}, bonus: amount{13, 0, 17}}, firstBonus: amount{gold: passBonus}, entitlement: "gold"},
		"season":     {kind: consumable, terms: terms{paid: amount{61}}, entitlement: "vip", lasts: 2 * day},
		"remove_ads": {kind: permanent, entitlement: "no_ads"},
		"starter":    {kind: permanent, terms: terms{paid: amount{41, 203}, bonus: amount{candy: 19}}, firstBonus: amount{gold: 37}, entitlement: "starter"},
	},
	map[string]item{
		"theme":     {price: amount{100}},
		"story":     {price: amount{280}},
		"finale":    {price: amount{900}},
		"castle":    {price: amount{10, 150}},
		"hint":      {price: amount{30}, repeatable: true},
		"gold_pack": {price: amount{50}, gives: amount{gold: 200}, repeatable: true, limit: 3, per: day},
		"booster":   {price: amount{gold: 20}, repeatable: true, limit: 4, per: week},
		"candy_bag": {price: amount{20}, gives: amount{candy: 30}, repeatable: true, limit: 3},
		"mask":      {price: amount{coin: 5, candy: 15}, repeatable: true},
		"ticket":    {price: amount{45}, gives: amount{5}, repeatable: true, paidOnly: true},
		"gacha":     {price: amount{60}, repeatable: true, paidOnly: true, serverOnly: true},

		"play":         {price: amount{life: 1}, repeatable: true},
		"heart":        {price: amount{10}, gives: amount{life: 2}, repeatable: true},
		"daily":        {gives: amount{20}, repeatable: true, requires: "vip", limit: 1, per: day},
		"vip_day":      {price: amount{25}, repeatable: true, entitlement: "vip", lasts: day},
		"episode":      {price: amount{14}, entitlement: "episode", awaitsRelease: true},
		"episode_rent": {price: amount{8}, entitlement: "episode", lasts: 9 * time.Hour},
		"episode_wait": {entitlement: "episode", lasts: 2 * time.Hour, limit: 1, per: 11 * time.Hour, group: "series"},
		"sequel_wait":  {entitlement: "sequel", lasts: 2 * time.Hour, limit: 1, per: 11 * time.Hour, group: "series"},
		"apology":      {gives: amount{30}, repeatable: true, limit: 1, withdrawn: true},
	},
}

// extended adds a product, an item, a first bonus, and plans that were on sale before they were listed.
func (s shop) extended() shop {
	s = shop{maps.Clone(s.products), maps.Clone(s.items)}
	list := func(id string, plans map[string]terms) {
		p := s.products[id]
		maps.Copy(plans, p.plans)
		p.plans = plans
		s.products[id] = p
	}
	s.products[newProduct] = product{kind: consumable, terms: terms{paid: amount{77, 9}}}
	s.items[newItem] = item{price: amount{15}, repeatable: true}
	chest := s.products["coins_500"] // it was on sale before it had a first bonus
	chest.firstBonus = amount{gold: 61}
	s.products["coins_500"] = chest
	list("coins_500", map[string]terms{"later": {paid: amount{251}, bonus: amount{3}}})
	list("pass", map[string]terms{"later": {paid: amount{151}, trial: amount{11}}, "P1W": {paid: amount{353}}})
	list("gold_pass", map[string]terms{"base": s.products["gold_pass"].terms, "later": {paid: amount{1409}, bonus: amount{29}}})
	return s
}

// repriced changes prices, a limit, and what some products give. Its edition has another refill too.
func (s shop) repriced() shop {
	s = shop{maps.Clone(s.products), maps.Clone(s.items)}
	for _, id := range []string{"coins_100", "gold_pass", "starter"} {
		p := s.products[id]
		p.paid[coin] += 10
		s.products[id] = p
	}
	for _, id := range []string{"hint", "gold_pack", "booster", "castle", "ticket"} {
		i := s.items[id]
		i.price[coin], i.limit = i.price[coin]+3, max(i.limit-1, 0)
		s.items[id] = i
	}
	return s
}

var (
	fullShop = firstShop.extended()
	shops    = map[[2]bool]shop{{false, false}: firstShop, {true, false}: fullShop, {false, true}: firstShop.repriced(), {true, true}: fullShop.repriced()}

	// What every sale changes. A product's key is its id, or its id and a plan.
	productsOnSale = map[[2]string]terms{
		{"coins_100"}:        {paid: amount{100}, bonus: amount{50, 7}},
		{"coins_500", "buy"}: {paid: amount{601}, bonus: amount{0, 83, 23}},
		{"pass"}:             {paid: amount{401}, bonus: amount{9}, trial: amount{43, 7}},
		{"pass", "base"}:     {paid: amount{397}, trial: amount{47, 9}},
	}
	itemsOnSale = map[string]item{"hint": {price: amount{20}}, "theme": {price: amount{60, 5}}, "gold_pack": {price: amount{25}, gives: amount{gold: 250}}}
)

// playPlans has the base plans and purchase options on sale, the usual one most often.
var playPlans = map[string][]string{
	"coins_100":  {"buy", "buy", "buy", "unlisted"},
	"coins_500":  {"buy", "buy", "buy", "buy", "large", "large", "later", "unlisted"},
	newProduct:   {"buy"},
	"pass":       {"base", "base", "base", "base", "base", "long", "long", "later", "later", "unlisted"},
	"gold_pass":  {"base", "base", "base", "later"},
	"season":     {"buy"},
	"remove_ads": {"buy"},
	"starter":    {"buy"},
}

// calendar is the dates in a world's catalogs.
type calendar struct {
	zone                *time.Location // one without daylight saving time
	candyEnds           time.Time
	release, withdrawal time.Time
	saleEdges           []time.Time // the first sale's start, its end, the next one's start, and so on
}

func newCalendar(d dice) *calendar {
	hours := func(least, most int) time.Duration { return time.Duration(least+d.IntN(most-least)) * time.Hour }
	c := &calendar{zone: pick(d, time.UTC, time.FixedZone("Asia/Seoul", 9*60*60)), candyEnds: epoch.Add(hours(48, 600))}
	c.release, c.withdrawal = epoch.Add(hours(1, 200)), epoch.Add(hours(1, 200))
	for at := epoch.Add(-hours(0, 72)); at.Before(epoch.Add(longestLife)) || len(c.saleEdges)%2 == 1; at = at.Add(hours(12, 84)) {
		c.saleEdges = append(c.saleEdges, at)
	}
	return c
}

func (c *calendar) available(i item, at time.Time) bool {
	return (!i.awaitsRelease || !at.Before(c.release)) && (!i.withdrawn || at.Before(c.withdrawal))
}

// window numbers the local day or week of a moment. Go's zero time is a Monday.
func (c *calendar) window(per time.Duration, at time.Time) int64 {
	if per == 0 {
		return 0
	}
	_, offset := at.In(c.zone).Zone()
	return at.Add(time.Duration(offset) * time.Second).Truncate(per).Unix()
}

// edition is the content of a catalog file.
type edition struct {
	*calendar
	extended, repriced, hasSales bool
}

func (e edition) shop() shop { return shops[[2]bool{e.extended, e.repriced}] }

func (e edition) onSale(at time.Time) bool {
	return e.hasSales && slices.IndexFunc(e.saleEdges, at.Before)%2 == 1
}

func (e edition) item(id string, at time.Time) (item, bool) {
	i, known := e.shop().items[id]
	if sale, included := itemsOnSale[id]; included && e.onSale(at) {
		i.price, i.gives = sale.price, sale.gives
	}
	return i, known
}

func (e edition) terms(id, plan string, at time.Time) terms {
	p := e.shop().products[id]
	t, listed := p.plans[plan]
	if !listed {
		t, plan = p.terms, ""
	}
	if sale, included := productsOnSale[[2]string{id, plan}]; included && e.onSale(at) {
		return sale
	}
	return t
}

// version is an edition that was deployed or published.
type version struct {
	edition
	from     time.Time // its date of publication, which purchases go by
	landedAt time.Time
}

// catalog is the deployed version, and then each that was published.
type catalog []version

func (c catalog) latest() version { return c[len(c)-1] }

// since returns the version that was in force at a moment, and the later ones.
func (c catalog) since(at time.Time) catalog {
	for len(c) > 1 && !c[1].from.After(at) {
		c = c[1:]
	}
	return c
}
