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
	// The rule, as of the catalog's Version. An app can't read the catalog.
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

// run moves the clock on to a time, and returns what it gives. Reserved coins may
// come back, so they take up room, and the ticks that would replace them wait.
func (r *Refill) run(c *catalog.Catalog, until time.Time, balance, reserved int64) (gain int64) {
	if r.wind(c, balance); !r.NextAt.IsZero() {
		due := c.Ticks(r.Every, r.NextAt, until)
		gain = min(max(r.UpTo-balance-reserved, 0), due*r.Amount)
		r.NextAt = c.After(r.Every, r.NextAt, max(divideUp(gain, r.Amount), due-divideUp(reserved, r.Amount)))
	}
	r.At = until
	r.wind(c, balance+gain)
	return gain
}

// FullAt returns when a balance will be full, or zero if it is.
func (r Refill) FullAt(c *catalog.Catalog, balance int64) time.Time {
	if r.NextAt.IsZero() {
		return time.Time{}
	}
	return c.After(r.Every, r.NextAt, divideUp(r.UpTo-balance, r.Amount)-1)
}

// accrued returns what a currency has gained by a time, under each rule in its
// turn, and its clock then. A wallet that has no clock yet starts full.
func (w *Wallet) accrued(c *catalog.Catalog, currency string, until time.Time) (gain int64, r Refill) {
	if c.HasEnded(currency, until) {
		return 0, r
	}
	r, started := w.Refills[currency]
	balance, reserved, rule := w.Balances[currency].Total(), w.reservedNet(currency), c.Currencies[currency].Refill
	if !started {
		gain, r = max(rule.UpTo-balance-reserved, 0), Refill{Refill: rule, Version: c.Version, At: until}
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
			gain += r.run(c, slices.MinFunc([]time.Time{past.Until, until}, time.Time.Compare), balance+gain, reserved)
			if past.Until.After(until) {
				return gain, r
			}
		}
		r.Refill = rule
	}
	// A deployment doesn't say when it changed the rule, so the wallet's own holds until now.
	gain += r.run(c, until, balance+gain, reserved)
	if c.Version >= r.Version {
		r.Refill, r.Version = rule, c.Version
		r.wind(c, balance+gain)
	}
	return gain, r
}

func (w *Wallet) reservedNet(currency string) (net int64) {
	for _, r := range w.Reservations {
		net += max(r.Amounts[currency]-r.Given[currency], 0)
	}
	return net
}

// refilling lists the currencies that have a clock in a wallet or, with start, should have.
func (t Tx) refilling(uid string, w *Wallet, start bool) []string {
	currencies := slices.Collect(maps.Keys(w.Refills))
	if start && !IsErased(uid) && w.MovingTo == "" {
		currencies = append(currencies, t.Catalog.Refilling()...)
	}
	slices.Sort(currencies)
	return slices.Compact(currencies)
}

// Refilled returns uid's balances with what has accrued until now, and the clocks. It changes nothing.
func (t Tx) Refilled(uid string) (Balances, map[string]Refill) {
	w := t.Wallet(uid)
	balances, clocks := w.Balances, map[string]Refill(nil)
	for _, currency := range t.refilling(uid, w, true) {
		gain, clock := w.accrued(t.Catalog, currency, t.Now)
		balance, _ := purseOf(currency, balances[currency].Plus(Balance{Free: gain}), nil).settled(t.Now).balance(currency)
		balances = balances.Plus(Balances{currency: balance.Minus(balances[currency])})
		clocks = withClock(clocks, currency, clock)
	}
	return balances, clocks
}

// withClock returns a copy with one clock set. A clock whose rule is gone is left out.
func withClock(clocks map[string]Refill, currency string, r Refill) map[string]Refill {
	clocks = maps.Collect(maps.All(clocks))
	if clocks[currency] = r; r.Amount == 0 {
		delete(clocks, currency)
	}
	if len(clocks) == 0 {
		return nil
	}
	return clocks
}

// refill writes what has accrued by a time. It comes before anything else changes a balance.
func (t Tx) refill(uid string, w *Wallet, until time.Time, start bool) {
	for _, currency := range t.refilling(uid, w, start) {
		gain, clock := w.accrued(t.Catalog, currency, until)
		if w.Refills = withClock(w.Refills, currency, clock); w.Refills != nil {
			w.Format = Format // older code would spend without starting the clock
		}
		if t.writeAutomatic(uid, w, Entry{Kind: Refilled, Currency: currency, Balance: Balance{Free: gain}}); gain > 0 && w.owes(currency) {
			t.settle(uid, w, currency, nil, nil)
		}
	}
	w.windClocks(t.Catalog)
}

// windClocks follows a change of the balances.
func (w *Wallet) windClocks(c *catalog.Catalog) {
	for currency, r := range w.Refills {
		balance := w.Balances[currency].Total()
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
	if !maps.EqualFunc(clocks, w.Refills, func(a, b Refill) bool { return a.Refill == b.Refill }) {
		t.refill(uid, w, t.Now, true)
	}
}
