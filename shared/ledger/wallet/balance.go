package wallet

import (
	"maps"
	"slices"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// MaxAmount is the largest integer that a JavaScript client reads exactly.
const MaxAmount = 1<<53 - 1

// Balance is an amount of one currency, in two signed parts. Free coins are
// those that nobody paid for.
type Balance struct {
	Paid int64 `firestore:"paid"`
	Free int64 `firestore:"free"`
}

// Total is what the player sees.
func (b Balance) Total() int64 { return b.Paid + b.Free }

// Plus adds part by part.
func (b Balance) Plus(c Balance) Balance { return Balance{b.Paid + c.Paid, b.Free + c.Free} }

// Minus subtracts part by part.
func (b Balance) Minus(c Balance) Balance { return Balance{b.Paid - c.Paid, b.Free - c.Free} }

// Balances is a Balance for each currency.
type Balances map[string]Balance

// Plus returns a new map with the changes added.
func (b Balances) Plus(changes Balances) Balances {
	sum := make(Balances, max(len(b), len(changes)))
	maps.Copy(sum, b)
	for currency, change := range changes {
		sum[currency] = sum[currency].Plus(change)
	}
	return sum
}

// Negated returns the changes that would bring b to zero.
func (b Balances) Negated() Balances {
	negated := Balances{}
	for currency, balance := range b {
		negated[currency] = Balance{}.Minus(balance)
	}
	return negated
}

// Totals adds up the parts. Coins are always there, as apps expect.
func (b Balances) Totals() catalog.Amounts {
	totals := catalog.Amounts{catalog.Coins: 0}
	for currency, balance := range b {
		totals[currency] = balance.Total()
	}
	return totals
}

func (b Balances) inDebt() bool {
	for _, balance := range b {
		if balance.Total() < 0 {
			return true
		}
	}
	return false
}

// Shown returns uid's balances for an answer: every currency of the catalog, and any other that isn't zero.
func (t Tx) Shown(uid string) Balances {
	shown := Balances{}
	for _, currency := range t.Catalog.CurrencyIDs() {
		shown[currency] = Balance{}
	}
	balances, _ := t.Refilled(uid)
	maps.Copy(shown, balances.NonZero())
	return shown
}

// NonZero returns a copy without the currencies whose parts are both zero.
func (b Balances) NonZero() Balances {
	b = b.Plus(nil)
	maps.DeleteFunc(b, func(_ string, balance Balance) bool { return balance == Balance{} })
	return b
}

// currencies lists the keys in a fixed order, with coins first.
func (b Balances) currencies() []string {
	ids := slices.Sorted(maps.Keys(b))
	if i := slices.Index(ids, catalog.Coins); i > 0 {
		ids = slices.Insert(slices.Delete(ids, i, i+1), 0, catalog.Coins)
	}
	return ids
}

// CheckRoom refuses changes that would take a balance past what every client reads exactly.
func (w *Wallet) CheckRoom(changes Balances) *fault.Error {
	for currency, change := range changes {
		b := w.Balances[currency].Plus(change)
		if max(b.Paid, b.Free, b.Total()) > MaxAmount || min(b.Paid, b.Free, b.Total()) < -MaxAmount {
			return fault.New(fault.InvalidRequest, "the amount would take the balance past %d", MaxAmount)
		}
	}
	return nil
}
