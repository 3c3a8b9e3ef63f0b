package simulation

import (
	"slices"
	"time"
)

// movement is what one operation did to a wallet's coins. The lots are part of the free change.
type movement struct {
	at     time.Time
	change balances
	lots   []lot
}

// journal is the movements that still stand. The model never undoes anything:
// it strikes the operation out, and works the wallet out again from the start.
type journal struct {
	movements []*movement
	// unsure is set when a commit undid something that the journal doesn't have
	// whole, such as a refund from before a transfer. It then starts again from what is stored.
	unsure bool
	// partial is set once coins have come with a history of their own: by a transfer, or from what was stored.
	partial bool
	// giftTaken is set once a server has taken a gift back. A debt may then stand in either part.
	giftTaken bool
}

func (j *journal) note(at time.Time, change balances, lots ...lot) *movement {
	j.movements = append(j.movements, &movement{at, change, lots})
	return j.movements[len(j.movements)-1]
}

// clone returns a journal to try things out on, and the copy of each movement.
func (j *journal) clone() (journal, map[*movement]*movement) {
	trial, copies := journal{unsure: j.unsure, giftTaken: j.giftTaken}, map[*movement]*movement{}
	for _, m := range j.movements {
		copies[m] = trial.note(m.at, m.change, slices.Clone(m.lots)...)
	}
	return trial, copies
}

// strikeOut undoes all or part of a movement. Coins that come back were never
// taken, and coins that go are taken now.
func (j *journal) strikeOut(m *movement, at time.Time, change balances, lots []lot) {
	if !slices.Contains(j.movements, m) {
		j.unsure, m = true, new(movement)
	}
	now := j.note(at, balances{})
	side := func(n int64) *movement {
		if n > 0 {
			return m
		}
		j.giftTaken = j.giftTaken || n < 0
		return now
	}
	for _, l := range lots {
		into := side(l.amount)
		into.lots = append(slices.Clip(into.lots), l)
		into.change[l.currency].Free += l.amount
		change[l.currency].Free -= l.amount
	}
	for c, lasting := range change {
		side(lasting.Paid).change[c].Paid += lasting.Paid
		side(lasting.Free).change[c].Free += lasting.Free
	}
}

// erase undoes all of a movement, gifts too, as an operator's reversal does. The
// backend can do that only from a whole history, and not for a currency that has ended.
func (j *journal) erase(m *movement, at time.Time, gaveEnded bool) {
	j.unsure = j.unsure || !slices.Contains(j.movements, m) || j.partial || j.giftTaken || gaveEnded
	if j.note(at, balances{}); m != nil {
		m.change, m.lots = balances{}, nil
	}
}

// replay returns the holdings that the movements leave.
func (w *world) replay(j *journal) (h holdings) {
	for _, m := range j.movements {
		w.dropExpired(&h, m.at)
		h.balance = h.balance.plus(m.change)
		// A lot that isn't there any more was spent, and the next ones pay for it.
		h.drawLots(h.addLots(m.lots...))
		for c := range h.balance {
			b := &h.balance[c]
			if b.mixed() && b.total() > 0 == (b.Paid > 0) {
				*b = coins{Paid: b.total()}
			} else if b.mixed() {
				*b = coins{Free: b.total()}
			}
		}
		excess := h.expiringBy(forGood)
		for c, b := range h.balance {
			excess[c] -= max(b.Free, 0)
		}
		h.drawLots(excess)
		w.dropExpired(&h, m.at)
	}
	return h
}

func (w *world) dropExpired(h *holdings, at time.Time) {
	gone := w.expired(*h, at)
	h.drawLots(gone.totals())
	h.balance = h.balance.plus(gone.negated())
}

// judgeHoldings holds what is stored against the wallet that the remaining operations alone give.
func (w *world) judgeHoldings(id string, books *wallet, got holdings) {
	want, restart := w.replay(&books.journal), books.unsure
	for c, b := range got.balance {
		if books.giftTaken && b.total() < 0 && b != want.balance[c] && b.total() == want.balance[c].total() {
			want.balance[c], restart = b, true
		}
	}
	sameLot := func(a, b lot) bool { return a.currency == b.currency && a.amount == b.amount && a.at.Equal(b.at) }
	if !books.unsure && (got.balance != want.balance || !slices.EqualFunc(got.lots, want.lots, sameLot)) {
		w.fail("%s has %v, of which %v expire, and its remaining operations give %v and %v", id, got.balance, got.lots, want.balance, want.lots)
	}
	if books.lots = got.lots; restart {
		books.journal = journal{partial: true}
		books.note(books.entries[len(books.entries)-1].At, got.balance, got.lots...)
	}
}
