package simulation

import (
	"encoding/json"
	"fmt"
	"slices"
)

// The currencies, as indexes. Candy is the one that ends, and lives refill.
const (
	coin = iota
	gold
	candy
	life
)

var currencies = [...]string{coin: "coins", gold: "gold", candy: "candy", life: "lives"}

// amount is a number of each currency.
type amount [len(currencies)]int64

func (a amount) plus(b amount, times int64) amount {
	for c := range a {
		a[c] += b[c] * times
	}
	return a
}

// exceeds reports whether a has more of any currency.
func (a amount) exceeds(b amount) bool {
	for c := range a {
		if a[c] > b[c] {
			return true
		}
	}
	return false
}

// String is JSON, and so YAML too.
func (a amount) String() string {
	if a == (amount{coin: a[coin]}) {
		return fmt.Sprint(a[coin])
	}
	text := ""
	for c, n := range a {
		if n != 0 {
			text += fmt.Sprintf(", %q: %d", currencies[c], n)
		}
	}
	return "{" + text[2:] + "}"
}

func (a amount) MarshalJSON() ([]byte, error) { return []byte(a.String()), nil }

func (a *amount) UnmarshalJSON(text []byte) error {
	if text[0] != '{' {
		return json.Unmarshal(text, &a[coin])
	}
	var byName map[string]int64
	err := json.Unmarshal(text, &byName)
	for name, n := range byName {
		c := slices.Index(currencies[:], name)
		if c < 0 {
			return fmt.Errorf("an answer has the currency %q", name)
		}
		a[c] = n
	}
	return err
}

// coins is a balance of one currency, or a change to it.
type coins struct {
	Paid int64 `firestore:"paid"`
	Free int64 `firestore:"free"`
}

func (c coins) total() int64 { return c.Paid + c.Free }

func (c coins) mixed() bool { return c.Paid < 0 && c.Free > 0 || c.Paid > 0 && c.Free < 0 }

// balances is coins of each currency.
type balances [len(currencies)]coins

func (b balances) plus(d balances) balances {
	for c := range b {
		b[c] = coins{b[c].Paid + d[c].Paid, b[c].Free + d[c].Free}
	}
	return b
}

func (b balances) negated() balances {
	for c := range b {
		b[c] = coins{-b[c].Paid, -b[c].Free}
	}
	return b
}

func (b balances) totals() (a amount) {
	for c := range b {
		a[c] = b[c].total()
	}
	return a
}

func (b balances) paid() (a amount) {
	for c := range b {
		a[c] = b[c].Paid
	}
	return a
}

func (b balances) mixed() bool { return slices.ContainsFunc(b[:], coins.mixed) }

// covers reports whether b can pay a price, of which a part takes only paid coins.
func (b balances) covers(price, paidOnly amount) bool {
	for c := range b {
		if price[c] > 0 && (b[c].total() < price[c] || b[c].Paid < paidOnly[c]) {
			return false
		}
	}
	return true
}

// only returns a without its other currencies.
func (a amount) only(currency int) (only amount) {
	only[currency] = a[currency]
	return only
}
