package wallet

import (
	"cmp"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
)

// maxExpiring keeps a wallet's document small. It is more than there can be
// currencies, so there are always two of one currency to merge.
const maxExpiring = 400

// Expiring is free coins that expire at one time. They are part of the free
// balance, and never add up to more than that.
type Expiring struct {
	Currency  string    `firestore:"currency"`
	Amount    int64     `firestore:"amount"`
	ExpiresAt time.Time `firestore:"expiresAt"`
}

func (e Expiring) compare(other Expiring) int {
	return cmp.Or(e.ExpiresAt.Compare(other.ExpiresAt), cmp.Compare(e.Currency, other.Currency))
}

func (w *Wallet) setExpiring(list []Expiring) {
	w.Expiring, w.ExpiresAt = nil, time.Time{}
	if len(list) > 0 {
		w.Expiring, w.ExpiresAt = list, list[0].ExpiresAt
	}
}

// addExpiring marks free coins as expiring or, with a negative amount, takes them
// away. A date that falls below zero is a debt, which the caller settles.
func (w *Wallet) addExpiring(coins []Expiring) {
	if len(coins) == 0 {
		return
	}
	list := slices.Clone(w.Expiring)
	for _, e := range coins {
		if i, found := slices.BinarySearchFunc(list, e, Expiring.compare); found {
			list[i].Amount += e.Amount
		} else {
			list = slices.Insert(list, i, e)
		}
	}
	w.setExpiring(slices.DeleteFunc(list, func(e Expiring) bool { return e.Amount == 0 }))
}

func (w *Wallet) replaceExpiring(currency string, coins []Expiring) {
	w.setExpiring(slices.DeleteFunc(slices.Clone(w.Expiring), func(e Expiring) bool { return e.Currency == currency }))
	w.addExpiring(coins)
}

func (w *Wallet) limitExpiring() {
	for len(w.Expiring) > maxExpiring {
		w.setExpiring(mergeClosest(w.Expiring))
	}
}

// mergeClosest gives the two closest dates of one currency the later of them, so
// that no coin expires early.
func mergeClosest(list []Expiring) []Expiring {
	previous, from, to := map[string]int{}, -1, -1
	for i, e := range list {
		if p, ok := previous[e.Currency]; ok && (from < 0 || e.ExpiresAt.Sub(list[p].ExpiresAt) < list[to].ExpiresAt.Sub(list[from].ExpiresAt)) {
			from, to = p, i
		}
		previous[e.Currency] = i
	}
	list[to].Amount += list[from].Amount
	return slices.Delete(list, from, from+1)
}

// soonest returns up to an amount of a currency's expiring coins, those that a spend takes.
func (w *Wallet) soonest(currency string, amount int64) (coins []Expiring) {
	for _, e := range w.Expiring {
		if e.Currency == currency && amount > 0 {
			e.Amount = min(e.Amount, amount)
			amount -= e.Amount
			coins = append(coins, e)
		}
	}
	return coins
}

func (e Expiring) negated() Expiring { return Expiring{e.Currency, -e.Amount, e.ExpiresAt} }

// expire writes off the coins whose time has come, with an entry for each date.
// A currency that has ended loses all of its free part, even a debt. Coins that
// arrive too late expire when they arrive.
func (t Tx) expire(uid string, w *Wallet, arrived time.Time) {
	writeOff := func(currency string, amount int64, due time.Time) {
		if due.Before(arrived) {
			due = arrived
		}
		t.writeAutomatic(uid, w, Entry{Kind: Expiry, Currency: currency, Balance: Balance{Free: -amount}, Due: due.UTC()})
		w.windClocks(t.Catalog)
	}
	for len(w.Expiring) > 0 && !w.Expiring[0].ExpiresAt.After(t.present()) {
		if arrived.IsZero() {
			t.refill(uid, w, w.Expiring[0].ExpiresAt, false) // the coins took up room until then
		}
		e := w.Expiring[0]
		w.setExpiring(w.Expiring[1:])
		if !t.Catalog.HasEnded(e.Currency, e.ExpiresAt) {
			writeOff(e.Currency, e.Amount, e.ExpiresAt)
		}
	}
	var ended []string
	for currency, balance := range w.Balances {
		if balance.Free != 0 && t.Catalog.HasEnded(currency, t.present()) {
			ended = append(ended, currency)
		}
	}
	slices.Sort(ended)
	for _, currency := range ended {
		w.replaceExpiring(currency, nil)
		writeOff(currency, w.Balances[currency].Free, t.Catalog.EndOf(currency))
	}
}

// noteEnds copies the ends of the wallet's currencies from the catalog, which an app can't read.
// An empty balance counts if a refill or a reservation may fill it again.
func (w *Wallet) noteEnds(c *catalog.Catalog) {
	w.Ends = nil
	for currency, balance := range w.Balances {
		if end := c.EndOf(currency); !end.IsZero() && (balance.Free != 0 || w.Refills[currency].Amount > 0 || w.Reserving) {
			if w.Ends == nil {
				w.Ends = map[string]time.Time{}
			}
			w.Ends[currency] = end.UTC()
		}
	}
}
