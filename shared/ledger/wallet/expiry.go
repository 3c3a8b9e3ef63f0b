package wallet

import (
	"cmp"
	"slices"
	"time"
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

// addExpiring marks free coins as expiring or, with a negative amount, stops
// that.
func (w *Wallet) addExpiring(coins ...Expiring) {
	list := slices.Clone(w.Expiring)
	for _, e := range coins {
		i, found := slices.BinarySearchFunc(list, e, func(a, b Expiring) int {
			return cmp.Or(a.ExpiresAt.Compare(b.ExpiresAt), cmp.Compare(a.Currency, b.Currency))
		})
		if found {
			list[i].Amount += e.Amount
		} else {
			list = slices.Insert(list, i, e)
		}
	}
	list = slices.DeleteFunc(list, func(e Expiring) bool { return e.Amount <= 0 })
	for len(list) > maxExpiring {
		list = mergeClosest(list)
	}
	w.Expiring, w.ExpiresAt = nil, time.Time{}
	if len(list) > 0 {
		w.Expiring, w.ExpiresAt = list, list[0].ExpiresAt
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

// drawExpiring takes up to amount from a currency's expiring coins, soonest
// first, and returns what it took.
func (w *Wallet) drawExpiring(currency string, amount int64) (drawn []Expiring) {
	var removed []Expiring
	for _, e := range w.Expiring {
		if e.Currency == currency && amount > 0 {
			e.Amount = min(e.Amount, amount)
			amount -= e.Amount
			drawn, removed = append(drawn, e), append(removed, Expiring{currency, -e.Amount, e.ExpiresAt})
		}
	}
	if removed != nil {
		w.addExpiring(removed...)
	}
	return drawn
}

// expiringBy adds up a currency's coins that expire by a time. With the zero time it adds up all.
func (w *Wallet) expiringBy(currency string, by time.Time) (sum int64) {
	for _, e := range w.Expiring {
		if e.Currency == currency && (by.IsZero() || !e.ExpiresAt.After(by)) {
			sum += e.Amount
		}
	}
	return sum
}

// expire writes off the coins whose time has come. A currency that has ended
// loses all of its free part, even a debt.
func (t Tx) expire(uid string, w *Wallet) {
	var due Balances
	for currency, balance := range w.Balances {
		var amount int64
		if t.Catalog.HasEnded(currency, t.Now) {
			amount = balance.Free
		} else if !w.ExpiresAt.After(t.Now) {
			amount = w.expiringBy(currency, t.Now)
		}
		if amount != 0 {
			due = due.Plus(Balances{currency: {Free: -amount}})
		}
	}
	for _, currency := range due.currencies() {
		w.drawExpiring(currency, -due[currency].Free)
		t.writeAutomatic(uid, w, Expiry, currency, due[currency])
	}
}
