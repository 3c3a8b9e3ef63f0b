package simulation

import (
	"cmp"
	"slices"
	"time"
)

// lot is free coins that expire at one time.
type lot struct {
	currency int
	amount   int64
	at       time.Time
}

// holdings is a wallet's coins. The lots are part of the free ones, soonest
// first. The list is replaced and never changed, so that a copy stays as it was.
type holdings struct {
	balance balances
	lots    []lot
}

// addLots marks coins as expiring or, with a negative amount, unmarks them. It
// returns how many of those it didn't have.
func (h *holdings) addLots(more ...lot) (missing amount) {
	lots := slices.Clone(h.lots)
	for _, m := range more {
		if i := slices.IndexFunc(lots, func(l lot) bool { return l.currency == m.currency && l.at.Equal(m.at) }); i >= 0 {
			lots[i].amount += m.amount
		} else {
			lots = append(lots, m)
		}
	}
	for _, l := range lots {
		missing[l.currency] -= min(l.amount, 0)
	}
	h.lots = slices.DeleteFunc(lots, func(l lot) bool { return l.amount <= 0 })
	slices.SortFunc(h.lots, func(a, b lot) int { return cmp.Or(a.at.Compare(b.at), a.currency-b.currency) })
	return missing
}

// drawLots takes up to an amount from the coins that expire soonest, and returns what it took.
func (h *holdings) drawLots(a amount) (drawn []lot) {
	var left []lot
	for _, l := range h.lots {
		n := min(l.amount, a[l.currency])
		if n > 0 {
			drawn, a[l.currency], l.amount = append(drawn, lot{l.currency, n, l.at}), a[l.currency]-n, l.amount-n
		}
		if l.amount > 0 {
			left = append(left, l)
		}
	}
	h.lots = left
	return drawn
}

// expiringBy adds up the lots that expire by a time.
func (h *holdings) expiringBy(at time.Time) (sum amount) {
	for _, l := range h.lots {
		if !l.at.After(at) {
			sum[l.currency] += l.amount
		}
	}
	return sum
}

// expired returns the coins in h that no longer count at a time.
func (w *world) expired(h holdings, at time.Time) (gone balances) {
	for c, n := range h.expiringBy(at) {
		gone[c].Free = n
	}
	if !at.Before(w.calendar.candyEnds) {
		gone[candy].Free = h.balance[candy].Free
	}
	return gone
}

// expire takes in an expiry entry. The journal judges its amount.
func (w *world) expire(books *wallet, p posting) {
	if c := w.currency(p.Currency); c == candy && !p.At.Before(w.calendar.candyEnds) {
		w.countIf(p.Free < 0, "books: expiry of a currency")
		w.countIf(p.Free > 0, "books: debt in an ended currency written off")
	} else {
		w.count("books: expiry of a grant")
	}
	w.countIf(w.current().function == "cleanupExpired", "books: expiry by cleanup")
	if p.Paid != 0 || p.Due.IsZero() || p.Due.After(p.At) {
		w.fail("an expiry of %s takes %v that were due at %v", p.wallet, p.change, p.Due)
	}
	books.note(p.Due, balances{})
	books.drawLots(books.expiringBy(p.Due).only(w.currency(p.Currency)))
}

func (w *world) cleanUp() bool {
	r := &request{function: "cleanupExpired"}
	if !w.post(r, "", nil).ok() || r.overtaken {
		return true
	}
	for _, id := range sorted(w.wallets) {
		if left := w.expired(w.wallets[id].holdings, r.began).totals(); left.exceeds(amount{}) {
			w.fail("cleanupExpired left %s with %v that have expired", id, left)
		}
		if slices.ContainsFunc(w.wallets[id].open, func(o *order) bool { return o.lapsedBy(r.began) }) {
			w.fail("cleanupExpired left %s with a reservation that has run out", id)
		}
	}
	return true
}
