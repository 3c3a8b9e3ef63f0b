package wallet

import (
	"maps"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
)

// maxListedTicks is how many midnights a wallet lists for the app's listener.
const maxListedTicks = 31

// Refill is the clock of a currency that refills. What it has accrued counts at
// once, but is only written before the wallet's next entry, so waiting costs nothing.
type Refill struct {
	// The rule, as of the catalog's Version. An app can't read the catalog. It is
	// zero once the rule is gone. The clock stays, so that no wallet starts full twice.
	catalog.Refill
	Version int64 `firestore:"version,omitempty"`

	At     time.Time `firestore:"at"`               // the balance has all that was due by then
	NextAt time.Time `firestore:"nextAt,omitempty"` // zero while the balance is full

	// The ticks after NextAt, for an app that knows no time zones: the length between
	// them or, for a window of the calendar, their times.
	Seconds int64       `firestore:"seconds,omitempty"`
	Later   []time.Time `firestore:"later,omitempty"`
}

func divideUp(n, by int64) int64 { return (n + by - 1) / by }

// wind stops the clock of a full balance, and starts that of one which has dropped.
func (r *Refill) wind(c *catalog.Catalog, balance int64) {
	if r.Amount == 0 || balance >= r.UpTo {
		r.NextAt = time.Time{}
	} else if fresh := c.After(r.Every, r.At, 1); r.NextAt.IsZero() || fresh.Before(r.NextAt) { // a new rule may tick sooner
		r.NextAt = fresh
	}
}

// level is a balance while a clock runs. Reserved coins may come back, so they take
// up room. What the clock would have given in their place is withheld until that is known.
type level struct {
	balance, reserved, withheld int64
	upTo                        int64 // the highest of the rules that gave something
}

func (w *Wallet) level(currency string) level {
	l := level{balance: w.Balances[currency].Total()}
	for _, r := range w.Reservations {
		l.reserved, l.withheld = l.reserved+r.net(currency), max(l.withheld, r.Withheld[currency])
	}
	l.withheld = min(l.withheld, l.reserved)
	return l
}

// ifKept is the balance if no reserved coin comes back. The clock goes by it.
func (l level) ifKept() int64 { return l.balance + l.withheld }

// give adds as much of an amount as there is room for, and returns the rest.
func (l *level) give(amount, upTo int64) (rest int64) {
	gain := min(amount, max(upTo-l.balance-l.reserved, 0))
	if gain > 0 {
		l.balance, l.upTo = l.balance+gain, max(l.upTo, upTo)
	}
	return amount - gain
}

// run moves the clock on to a time, and raises the level.
func (r *Refill) run(c *catalog.Catalog, until time.Time, l *level) {
	if r.wind(c, l.ifKept()); !r.NextAt.IsZero() {
		due := c.Ticks(r.Every, r.NextAt, until)
		l.withheld += l.give(min(r.UpTo-l.ifKept(), due*r.Amount), r.UpTo)
		r.NextAt = c.After(r.Every, r.NextAt, due)
	}
	r.At = until
	r.wind(c, l.ifKept())
}

// FullAt returns when a balance will be full, or zero if it is.
func (r Refill) FullAt(c *catalog.Catalog, balance int64) time.Time {
	if r.NextAt.IsZero() {
		return time.Time{}
	}
	return c.After(r.Every, r.NextAt, divideUp(r.UpTo-balance, r.Amount)-1)
}

// accrued returns a currency's level at a time, under each rule in its turn, and
// its clock then. A wallet that has no clock yet starts full, but keeps its debt.
func (t Tx) accrued(w *Wallet, currency string, until time.Time) (level, Refill) {
	c, l := t.Catalog, w.level(currency)
	r, started := w.Refills[currency]
	if c.HasEnded(currency, until) {
		return l, Refill{Version: r.Version, At: r.At}
	}
	rule := c.Currencies[currency].Refill
	if !started {
		l.give(rule.UpTo, rule.UpTo)
		r = Refill{Refill: rule, Version: c.Version, At: until}
	}
	if until.Before(r.At) {
		until = r.At // this instance's clock is behind, and no tick may come twice
	}
	if c.Version > r.Version {
		for _, past := range c.PastRefills {
			if past.Currency != currency || !past.Until.After(r.At) {
				continue
			}
			r.Refill = past.Refill
			r.run(c, slices.MinFunc([]time.Time{past.Until, until}, time.Time.Compare), &l)
			if past.Until.After(until) {
				return l, r
			}
		}
		r.Refill, r.Version = rule, c.Version
	}
	r.run(c, until, &l)
	// A deployment doesn't say when it changed the rule, so the wallet's own holds until now.
	if c.Version == r.Version && !until.Before(t.Now) {
		r.Refill = rule
		r.wind(c, l.ifKept())
	}
	return l, r
}

// refilling lists the currencies that have a clock in a wallet or, with start, should have.
func (t Tx) refilling(uid string, w *Wallet, start bool) []string {
	if IsErased(uid) || w.MovingTo != "" {
		return nil
	}
	currencies := slices.Collect(maps.Keys(w.Refills))
	if start {
		currencies = append(currencies, t.Catalog.Refilling()...)
	}
	slices.Sort(currencies)
	return slices.Compact(currencies)
}

// Refilled returns uid's balances with what has accrued until now, and the clocks that have a rule. It changes nothing.
func (t Tx) Refilled(uid string) (Balances, map[string]Refill) {
	w := t.Wallet(uid)
	balances, clocks := w.Balances, map[string]Refill(nil)
	for _, currency := range t.refilling(uid, w, true) {
		l, clock := t.accrued(w, currency, t.Now)
		before := balances[currency]
		balance, _ := purseOf(currency, before.Plus(Balance{Free: l.balance - before.Total()}), nil).settled(t.Now).balance(currency)
		if balances = balances.Plus(Balances{currency: balance.Minus(before)}); clock.Amount > 0 {
			clocks = withClock(clocks, currency, clock)
		}
	}
	return balances, clocks
}

// withClock returns a copy with one clock set.
func withClock(clocks map[string]Refill, currency string, r Refill) map[string]Refill {
	clocks = maps.Collect(maps.All(clocks))
	clocks[currency] = r
	return clocks
}

// refill writes what has accrued by a time. It comes before anything else changes a balance.
func (t Tx) refill(uid string, w *Wallet, until time.Time, start bool) {
	for _, currency := range t.refilling(uid, w, start) {
		l, clock := t.accrued(w, currency, until)
		if clock.At.IsZero() {
			continue // the currency ended before this wallet had any
		}
		w.Refills, w.Format = withClock(w.Refills, currency, clock), Format // older code would spend without starting the clock
		if more := l.withheld - w.level(currency).withheld; more > 0 {
			w.changeWithheld(currency, func(n int64) int64 { return n + more })
		}
		t.writeRefill(uid, w, currency, l)
	}
	w.windClocks(t.Catalog)
}

// writeRefill raises a balance to a level.
func (t Tx) writeRefill(uid string, w *Wallet, currency string, l level) {
	gain := l.balance - w.Balances[currency].Total()
	if t.writeAutomatic(uid, w, Entry{Kind: Refilled, Currency: currency, Balance: Balance{Free: gain}, UpTo: l.upTo}); gain > 0 && w.owes(currency) {
		t.settle(uid, w, currency, nil, nil)
	}
}

// changeWithheld changes what each reservation that holds a currency has noted as withheld.
func (w *Wallet) changeWithheld(currency string, change func(int64) int64) {
	w.Reservations = slices.Clone(w.Reservations)
	for i, r := range w.Reservations {
		if n := r.Withheld[currency]; r.net(currency) > 0 {
			w.Reservations[i].Withheld = r.Withheld.Plus(catalog.Amounts{currency: change(n) - n}, 1)
		}
	}
}

// giveWithheld follows the end of a reservation, before which the wallet had some
// balances. The refills that were withheld replace the coins that didn't come back.
func (t Tx) giveWithheld(uid string, w *Wallet, closed Reservation, before Balances) {
	for _, currency := range slices.Sorted(maps.Keys(closed.Withheld)) {
		l, withheld := w.level(currency), closed.Withheld[currency]
		due := min(withheld, max(closed.net(currency)-(l.balance-before[currency].Total()), 0))
		// Reservations that were open together noted the same refills, which are given once.
		w.changeWithheld(currency, func(n int64) int64 { return min(n, max(n, withheld)-due, l.reserved) })
		l.give(due, w.Refills[currency].UpTo)
		if w.Refills[currency].Amount > 0 {
			t.writeRefill(uid, w, currency, l)
		}
	}
	w.windClocks(t.Catalog)
}

// windClocks follows a change of the balances.
func (w *Wallet) windClocks(c *catalog.Catalog) {
	for currency, r := range w.Refills {
		balance := w.level(currency).ifKept()
		r.wind(c, balance)
		r.Seconds, r.Later = int64(r.Every.Length().Seconds()), nil
		for at := r.NextAt; !at.IsZero() && r.Seconds == 0 && int64(len(r.Later)) < min(divideUp(r.UpTo-balance, r.Amount)-1, maxListedTicks); {
			at = c.After(r.Every, at, 1)
			r.Later = append(r.Later, at)
		}
		w.Refills = withClock(w.Refills, currency, r)
	}
}

// PublishRefills writes the clocks of a wallet whose document lacks the catalog's rules, for the app's listener.
func (t Tx) PublishRefills(uid string) {
	w := t.Wallet(uid)
	_, clocks := t.Refilled(uid)
	if slices.ContainsFunc(t.refilling(uid, w, true), func(currency string) bool { return clocks[currency].Refill != w.Refills[currency].Refill }) {
		t.refill(uid, w, t.Now, true)
	}
}
