package simulation

import (
	"slices"
	"time"
)

// state is a wallet as a commit left it, and all that time alone would make of it.
type state struct {
	phases     []phase // the first is what is stored, and each of the others begins when a reservation runs out
	timer      timer
	looseLives bool
	until      time.Time // when the next commit came
}

type phase struct {
	holdings
	from   time.Time
	unsure bool // the journal can't tell
}

func (w *world) stateOf(books *wallet) state {
	s := state{phases: []phase{{holdings: books.holdings}}, timer: books.timer, until: w.now()}
	s.looseLives = books.holdsLives() || books.movingTo != "" || books.expiringBy(w.now())[life] > 0
	if len(books.open) == 0 {
		return s
	}
	j, copies := books.clone()
	for _, o := range slices.SortedStableFunc(slices.Values(books.open), func(a, b *order) int { return a.settleBy.Compare(b.settleBy) }) {
		if !o.lapsedBy(w.now()) {
			break
		}
		j.strikeOut(copies[o.movement], o.settleBy, o.changed.negated(), o.drawn)
		h := w.replay(&j)
		eitherPart := j.giftTaken && amount{}.exceeds(h.balance.totals())
		s.phases = append(s.phases, phase{h, o.settleBy, j.unsure || eitherPart})
	}
	return s
}

// had reports whether a wallet met a condition in any state that it had since a time, at some moment of the request.
func (w *world) had(books *wallet, r *request, since time.Time, meets func(balances) bool) bool {
	for _, past := range slices.Backward(books.history) {
		if !past.until.After(since) {
			break
		}
		if w.met(past, r, meets) {
			return true
		}
	}
	return w.met(w.stateOf(books), r, meets)
}

func (w *world) met(s state, r *request, meets func(balances) bool) bool {
	for i, p := range s.phases {
		if i+1 < len(s.phases) && !s.phases[i+1].from.After(r.began) {
			continue
		}
		begins := latest(r.began, p.from)
		at := func(t time.Time) bool {
			if t.Before(begins) || t.After(w.now()) {
				return false
			}
			b := p.balance.plus(w.expired(p.holdings, t).negated())
			least, most := w.livesShown(r, s, b[life].total())
			for lives := least; lives <= most; lives++ {
				if b[life].Free = lives; meets(b) {
					return true
				}
			}
			return false
		}
		if p.unsure || at(begins) || at(w.calendar.candyEnds) || slices.ContainsFunc(p.lots, func(l lot) bool { return at(l.at) }) {
			return true
		}
	}
	return false
}
