package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
)

// This file refuses a catalog in which a player could make coins without end, by
// buying a mix of items that gives back all that it costs, and more. It works out
// which exchanges are open at which times. Whether some of them gain together is
// decided in valuation.go.

// The times before and after any that a catalog can name.
var (
	always  = time.Time{}
	forever = time.Date(10_000, 1, 1, 0, 0, 0, 0, time.UTC)
)

// exchange is an item that a player can buy any number of times, on the terms
// that hold from one time until just before another.
type exchange struct {
	item        string
	net         []netAmount
	from, until time.Time
	sale        *Sale // nil at the usual terms
}

// netAmount is what one purchase gives of a currency, less what it costs. It is never zero.
type netAmount struct {
	currency int // an index into CurrencyIDs
	amount   int64
}

// isUnlimited reports whether nothing but its price stops a player from buying an
// item over and over. A condition that a player can meet once and for all is no limit.
// A rental, like a refill or a limit, gives only so much in a given time.
func isUnlimited(item Item) bool {
	// What an item gives is free, and so can't pay for one that takes paid coins.
	return item.Repeatable && item.Limit.Count == 0 && !item.ServerOnly && (!item.PaidOnly || len(item.Price) == 0)
}

// available returns when an item can be bought. It can't once a currency that it costs or gives has ended.
func (c checker) available(item Item) (from, until time.Time) {
	from, until = item.From, cmp.Or(item.Until, forever)
	for _, amounts := range []Amounts{item.Price, item.Gives} {
		for currency := range amounts {
			if c.HasEnded(currency, until) {
				until = c.Currencies[currency].EndsAt
			}
		}
	}
	return from, until
}

// exchanges lists each unlimited item once for each of its sales, and once for each time between them.
func (c checker) exchanges() (all []*exchange) {
	currencies := c.CurrencyIDs()
	add := func(id string, item Item, from, until time.Time, sale *Sale) {
		if len(item.Gives) == 0 || !isUnlimited(item) {
			return
		}
		opens, closes := c.available(item)
		e := &exchange{item: id, sale: sale,
			from: slices.MaxFunc([]time.Time{from, opens, c.now}, time.Time.Compare), until: slices.MinFunc([]time.Time{until, closes}, time.Time.Compare)}
		for currency, amount := range item.Gives.Plus(item.Price, -1) {
			i, _ := slices.BinarySearch(currencies, currency)
			e.net = append(e.net, netAmount{i, amount})
		}
		slices.SortFunc(e.net, func(a, b netAmount) int { return a.currency - b.currency })
		if e.from.Before(e.until) && slices.ContainsFunc(e.net, func(n netAmount) bool { return n.amount > 0 }) {
			all = append(all, e)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(c.Items)) {
		since := always
		for _, sale := range c.ItemSales(id) {
			onSale, _, _ := c.ItemAt(id, sale.From)
			add(id, c.Items[id], since, sale.From, nil)
			add(id, onSale, sale.From, sale.Until, sale)
			since = sale.Until
		}
		add(id, c.Items[id], since, forever, nil)
	}
	return all
}

// checkGains needs a catalog that has no other mistake.
func (c checker) checkGains() *Mistake {
	exchanges := c.exchanges()
	times := []time.Time{c.now, forever}
	for _, e := range exchanges {
		times = append(times, e.from, e.until)
	}
	slices.SortFunc(times, time.Time.Compare)
	start := newValuation(len(c.CurrencyIDs()), exchanges)
	most := maxSplits(len(c.CurrencyIDs()))
	s := search{splitsLeft: most}
	if found := s.findGain(start, nil, exchanges, slices.CompactFunc(times, time.Time.Equal)); found != nil {
		return c.describeGain(withoutBystanders(start, found))
	}
	return MistakeIf(s.splitsLeft < 0, "has too many periods whose exchanges would gain if they were open together: with %d currencies, "+
		"about %d can be checked; publish the later sales nearer to their time, or give their items a limit", len(c.CurrencyIDs()), most).In("sales")
}

// maxSplits keeps the check within seconds. It bounds how often the time is halved,
// and each half takes longer with more currencies.
func maxSplits(currencies int) int { return min(5000, 400_000/(currencies*currencies)) }

// search has given up once splitsLeft is negative.
type search struct{ splitsLeft int }

// findGain returns a mix that gains at some moment between the first and the last
// of times, or nil. The standing exchanges are open all that while, and v already
// fits them. Each of the others opens and closes at one of times, or outside them.
//
// Exchanges that are never open together make no mix: what a player wins by waiting
// for the next sale is limited by the number of sales. But most catalogs would be
// safe even if all of their sales ran at once, so that is tried before the time is halved.
func (s *search) findGain(v valuation, standing, others []*exchange, times []time.Time) mix {
	from, until, fitted := times[0], times[len(times)-1], len(standing)
	var passing []*exchange
	for _, e := range others {
		switch {
		case !e.from.After(from) && !e.until.Before(until):
			standing = append(standing, e)
		case e.from.Before(until) && e.until.After(from):
			passing = append(passing, e)
		}
	}
	v, found := v.fit(standing, fitted)
	if found != nil {
		return found
	}
	together := append(standing, passing...)
	if _, found = v.fit(together, len(standing)); found == nil {
		return nil
	}
	if s.splitsLeft--; s.splitsLeft < 0 {
		return nil
	}
	standing = together[:len(standing)] // with room to append to, so that no half copies it
	if found = s.findGain(v, standing, passing, times[:len(times)/2+1]); found != nil || s.splitsLeft < 0 {
		return found
	}
	return s.findGain(v, standing, passing, times[len(times)/2:])
}

// maxExplained is the most items of a mix whose numbers a person would still follow.
const maxExplained = 12

// withoutBystanders drops the items that only pass the gain on, so that a limit on any of the rest stops it.
func withoutBystanders(start valuation, m mix) mix {
	for i := 0; i < len(m) && len(m) <= maxExplained; i++ {
		var rest []*exchange
		for _, p := range slices.Concat(m[:i], m[i+1:]) {
			rest = append(rest, p.exchange)
		}
		if _, smaller := start.fit(rest, 0); smaller != nil {
			return withoutBystanders(start, smaller)
		}
	}
	return m
}

// describeGain blames the sale that starts last, or else the mix's first item.
func (c checker) describeGain(m mix) *Mistake {
	slices.SortFunc(m, func(a, b part) int { return cmp.Compare(a.item, b.item) })
	blamed := m[0]
	for _, p := range m {
		if p.sale != nil && (blamed.sale == nil || p.sale.From.After(blamed.sale.From)) {
			blamed = p
		}
	}
	path, when, whom := []string{"items", blamed.item}, "", "it"
	if blamed.sale != nil {
		i := slices.IndexFunc(c.Sales, func(s Sale) bool {
			_, has := s.Items[blamed.item]
			return has && s.From.Equal(blamed.sale.From)
		})
		path, when = []string{"sales", strconv.Itoa(i), "items", blamed.item}, " in this sale"
	}
	var partners []string
	for _, p := range m {
		if p.exchange != blamed.exchange {
			partners = append(partners, p.item)
		}
	}
	if partners != nil {
		when, whom = when+" when it is bought together with "+strings.Join(partners, ", "), "one of them"
	}
	fix := "raise the price, or give " + whom + " a limit or serverOnly: true"
	return MistakeIf(true, "gives more than it costs%s%s, and any player could repeat that without end; %s", when, c.example(m), fix).In(path...)
}

// example spells a mix out, if that is short enough to follow.
func (c checker) example(m mix) string {
	currencies := c.CurrencyIDs()
	totals := make([]big.Int, len(currencies))
	var bought, gained []string
	for _, p := range m {
		if len(m) > maxExplained || !p.count.IsInt64() {
			return ""
		}
		bought = append(bought, fmt.Sprintf("%d of %s", p.count, p.item))
		for _, n := range p.net {
			totals[n.currency].Add(&totals[n.currency], new(big.Int).Mul(p.count, big.NewInt(n.amount)))
		}
	}
	for i, currency := range currencies {
		if totals[i].Sign() != 0 {
			gained = append(gained, fmt.Sprintf("%d %s", &totals[i], currency))
		}
	}
	return fmt.Sprintf(" (buying %s gains %s)", strings.Join(bought, " and "), strings.Join(gained, " and "))
}
