package simulation

import (
	"slices"
	"time"
)

// refill is the rule by which lives come back. Every is a length, or day for midnight.
type refill struct {
	amount int64
	every  time.Duration
	upTo   int64
}

const mostLives = 6

func (e edition) refill() refill {
	if e.repriced {
		return refill{3, day, mostLives}
	}
	return refill{1, 3 * time.Hour, 5}
}

// timer is a wallet's timer for lives. It is zero until the wallet is first used.
type timer struct {
	rule     refill // as of the wallet's last use
	at, next time.Time
}

func (w *world) wind(t *timer, lives int64) {
	fresh := t.at.Add(t.rule.every)
	if t.rule.every == day {
		local := t.at.In(w.calendar.zone)
		fresh = time.Date(local.Year(), local.Month(), local.Day()+1, 0, 0, 0, 0, local.Location())
	}
	if lives >= t.rule.upTo {
		t.next = time.Time{}
	} else if t.next.IsZero() || fresh.Before(t.next) {
		t.next = fresh
	}
}

// tickUntil goes through every tick and publication up to a time, and returns the lives then.
func (w *world) tickUntil(t *timer, lives int64, until time.Time) int64 {
	for !t.at.IsZero() && !t.at.After(until) {
		stop, versions := until, w.catalog.since(t.at)
		if w.publishes {
			t.rule = versions[0].refill()
		}
		changes := len(versions) > 1 && !versions[1].from.After(until)
		if changes {
			stop = versions[1].from
		}
		if w.wind(t, lives); !t.next.IsZero() && !t.next.After(stop) {
			lives, t.at, t.next = min(lives+t.rule.amount, t.rule.upTo), t.next, time.Time{}
			w.wind(t, lives)
		} else if t.at = stop; !changes {
			break
		}
	}
	return lives
}

// startingLives is what a wallet's first use leaves. It is full, unless it was in debt.
func startingLives(lives int64, rule refill) int64 {
	return max(lives, min(lives+rule.upTo, rule.upTo))
}

// refilling follows one wallet's lives through a commit.
type refilling struct {
	stored timer // as the commit left it
	gained int64 // by the refill entries that haven't been judged yet
	// loose is set if lives are reserved, or the instance may not know the latest rule. Only
	// the top is checked then; the wallet's own property test has those cases.
	loose bool
}

func (w *wallet) holdsLives() bool {
	return slices.ContainsFunc(w.open, func(o *order) bool { return o.changed[life] != coins{} || o.quote.take[life] > 0 })
}

func (w *world) mayBeStale(r *request) bool {
	return w.publishes && len(w.oldestSeenBy(r)) < len(w.catalog)
}

func (w *world) beginRefilling(r *request, books *wallet, stored walletDoc) {
	s := stored.Refills[currencies[life]]
	books.refilling = refilling{stored: timer{at: s.At, next: s.NextAt}, loose: books.holdsLives() || w.mayBeStale(r)}
	for _, e := range []edition{{}, {repriced: true}} {
		if rule := e.refill(); rule.amount == s.Amount && rule.upTo == s.UpTo {
			books.refilling.stored.rule = rule
		}
	}
	if rule := books.refilling.stored.rule; !w.publishes && !s.At.IsZero() && rule != books.timer.rule && rule != r.catalog.latest().refill() {
		w.fail("a wallet refills by %v, which is neither its own rule nor the deployed one", rule)
	}
}

// takeRefill takes in a refill entry. The next change of the lives judges its amount.
func (w *world) takeRefill(books *wallet, p posting) {
	w.count("books: refill")
	w.countIf(books.balance[life].total() < 0, "books: refill of a debt")
	if p.change != (balances{life: {Free: p.Free}}) || p.Free < 1 || books.balance[life].total()+p.Free > mostLives {
		w.fail("a refill gives %s %v, on top of %v", p.wallet, p.change, books.balance)
	}
	books.refilling.gained += p.Free
	books.note(time.Time{}, p.change)
}

// judgeRefills checks that the refill entries so far give just what was due by a time.
func (w *world) judgeRefills(id string, until time.Time) {
	books := w.wallet(id)
	run, t, got := &books.refilling, &books.timer, books.balance[life].total()
	want := w.tickUntil(t, got-run.gained, until)
	if used := !run.stored.at.IsZero() && !until.Before(run.stored.at); used && t.at.IsZero() {
		*t, want = timer{rule: run.stored.rule, at: run.stored.at}, startingLives(want, run.stored.rule)
	} else if used && !w.publishes {
		w.countIf(t.rule != run.stored.rule, "books: refill's rule changed by a deploy")
		t.rule = run.stored.rule
	}
	if !t.at.IsZero() {
		w.wind(t, want)
	}
	if run.gained = 0; got != want && !run.loose && !books.holdsLives() {
		w.fail("%s has %d lives as of %v, and its timer gives %d", id, got, until, want)
	}
}

// endRefilling checks the timer that a commit stored.
func (w *world) endRefilling(id string) {
	books := w.wallet(id)
	run := books.refilling
	if nameless(id) || nameless(books.movingTo) {
		books.timer = timer{}
		return
	}
	if run.stored.at.Before(books.timer.at) && !run.stored.at.IsZero() {
		w.fail("the timer of %s went back from %v to %v", id, books.timer.at, run.stored.at)
	}
	// A commit that leaves the timer alone may be by an instance that hasn't looked at the rule.
	moved := run.stored.at.After(books.timerWrittenAt)
	w.judgeRefills(id, run.stored.at)
	if moved && !run.loose && !books.holdsLives() && !books.timer.next.Equal(run.stored.next) || run.stored.at.IsZero() && !books.timer.at.IsZero() {
		w.fail("the next life of %s is due at %v, and its timer gives %v", id, run.stored.next, books.timer.next)
	}
	w.countIf(w.publishes && books.timerRule != refill{} && books.timerRule != run.stored.rule, "books: refill's rule changed by a publication")
	books.timer, books.timerWrittenAt, books.timerRule = run.stored, run.stored.at, run.stored.rule
}

// livesShown returns the fewest and the most lives that a request may see in a state, of which it has so many.
func (w *world) livesShown(r *request, s state, lives int64) (least, most int64) {
	switch {
	case s.looseLives || w.mayBeStale(r):
		return lives, max(lives, mostLives)
	case s.timer.at.IsZero():
		lives = startingLives(lives, r.catalog.latest().refill())
		return lives, lives
	}
	least = w.tickUntil(&s.timer, lives, r.began)
	return least, w.tickUntil(&s.timer, least, w.now())
}
