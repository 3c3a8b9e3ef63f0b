package wallet_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/fake/txtest"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
)

// rule is a refill as the model reads it. Without seconds it ticks when the local date changes.
type rule struct{ amount, seconds, upTo int64 }

func (r rule) refill() catalog.Refill {
	if r.seconds > 0 {
		return catalog.Refill{Amount: r.amount, Every: catalog.Per(fmt.Sprint(r.seconds, "s")), UpTo: r.upTo}
	} else if r.amount > 0 {
		return catalog.Refill{Amount: r.amount, Every: catalog.Day, UpTo: r.upTo}
	}
	return catalog.Refill{}
}

var rules = []rule{{1, 1800, 5}, {2, 4321, 7}, {3, 600, 4}, {10, 0, 10}, {3, 0, 8}, {}}

// stepper is one balance that is stepped through every second. It knows no reservations: it is
// told at once what a charge will finally cost.
type stepper struct {
	rule
	lasting   int64
	expiring  []int64 // the second at which each coin expires, soonest first
	countdown int64   // zero while no length is being counted
	midnight  bool    // it waits for one
}

func (s *stepper) balance() int64 { return s.lasting + int64(len(s.expiring)) }

// wind follows a change. An interval that is running ends no later than it would have.
func (s *stepper) wind() {
	switch {
	case s.balance() >= s.upTo:
		s.countdown, s.midnight = 0, false
	case s.seconds == 0:
		s.midnight = true
	case s.countdown == 0 || s.countdown > s.seconds:
		s.countdown = s.seconds
	}
}

func (s *stepper) step(second int64, newDate bool) {
	ticks := s.countdown == 1 || s.midnight && newDate
	if s.countdown = max(s.countdown-1, 0); ticks {
		s.lasting += min(s.amount, s.upTo-s.balance())
		s.countdown, s.midnight = 0, false
		s.wind()
	}
	for len(s.expiring) > 0 && s.expiring[0] == second {
		s.expiring = s.expiring[1:]
		s.wind()
	}
}

func (s *stepper) take(n int64) {
	expiring := min(n, int64(len(s.expiring)))
	s.expiring, s.lasting = s.expiring[expiring:], s.lasting-(n-expiring)
	s.wind()
}

// timeline drives a wallet and the model side by side.
type timeline struct {
	*player
	*rand.Rand
	model stepper
	zone  *time.Location
	date  int
}

func (l *timeline) pass(seconds int64) {
	for range seconds {
		l.now = l.now.Add(time.Second)
		newDate := false
		if l.now.Unix()%900 == 0 { // every zone's offset is a multiple of this
			date := l.now.In(l.zone).YearDay()
			newDate, l.date = date != l.date, date
		}
		l.model.step(l.now.Unix(), newDate)
	}
}

func (l *timeline) setRule(r rule, published bool) {
	next := &catalog.Catalog{TimeZone: l.zone.String(), Currencies: map[string]catalog.Currency{"lives": {Refill: r.refill()}}}
	if published {
		past := catalog.PastRefill{Currency: "lives", Until: l.now, Refill: l.model.refill()}
		next.Version, next.PastRefills = l.catalog.Version+1, append(slices.Clip(l.catalog.PastRefills), past)
	}
	if l.catalog = next; !published {
		l.do(func(t wallet.Tx) { t.PublishRefills(uid) }) // the wallet's next use
	}
	l.model.rule = r
	l.model.wind()
}

func newTimeline(t *testing.T, seed uint64) *timeline {
	// The clocks change in each of these: at 02:00, by half an hour, and so that midnight is skipped or comes twice.
	changes := [][2]string{
		{"America/New_York", "2027-03-13"}, {"Europe/Berlin", "2027-10-30"}, {"Australia/Lord_Howe", "2027-10-02"},
		{"America/Santiago", "2027-09-04"}, {"America/Santiago", "2027-04-03"}, {"America/Havana", "2027-11-06"},
		{"Asia/Beirut", "2027-03-27"}, {"Atlantic/Azores", "2027-10-30"},
	}
	change := changes[seed%uint64(len(changes))]
	zone, err := time.LoadLocation(change[0])
	if err != nil {
		t.Fatal(err)
	}
	now, _ := time.Parse(time.DateOnly, change[1])
	l := &timeline{player: &player{t: t, docs: Docs{}, now: now}, Rand: rand.New(rand.NewPCG(seed, 0)), zone: zone, date: now.In(zone).YearDay()}
	first := rules[l.IntN(len(rules)-1)]
	l.model.lasting = first.upTo
	l.setRule(first, false)
	return l
}

// reserve has a reservation stay open for a while, and end in any way.
func (l *timeline) reserve(amount int64) {
	key, open, final := fmt.Sprint("reserved", l.calls), 1+l.Int64N(20_000), l.Int64N(amount+1)
	// Reserved coins take up room even past their date, which the model can't follow, so those are kept.
	if len(l.model.expiring) > 0 && l.model.expiring[0] <= l.now.Unix()+open {
		final = amount
	}
	lapses := final == 0 && l.IntN(2) == 0
	order := wallet.Order{Amount: lives(amount), Reserve: time.Duration(open+1) * time.Second}
	l.want("ok", l.charge(key, order))
	l.model.take(final)
	if l.pass(open); lapses {
		l.pass(1)
	} else if final == amount && l.IntN(2) == 0 {
		l.want("ok", l.settle(key, nil))
	} else {
		l.want("ok", l.settle(key, lives(final)))
	}
}

func TestRefillsMatchAModelThatStepsThroughEverySecond(t *testing.T) {
	for seed := range uint64(48) {
		l, published := newTimeline(t, seed), seed/8%2 == 0
		for step := range 40 {
			l.pass([]int64{1, 1 + l.Int64N(2000), 1 + l.Int64N(30_000), max(l.model.countdown-l.Int64N(2), 1)}[l.IntN(4)])
			switch n, have := 1+l.Int64N(4), l.model.balance(); l.IntN(8) {
			case 0:
				l.setRule(rules[l.IntN(len(rules))], published)
			case 1:
				expires := l.now.Add(time.Duration(1+l.IntN(40_000)) * time.Second)
				_, err := l.grant("", wallet.Gift{Amount: lives(n), ExpiresAt: expires})
				l.want("ok", err)
				l.model.expiring = slices.Sorted(slices.Values(append(l.model.expiring, slices.Repeat([]int64{expires.Unix()}, int(n))...)))
				l.model.wind()
			case 2, 3:
				if n <= have {
					l.reserve(n)
				}
			case 4, 5, 6:
				if err := l.charge("", wallet.Order{Amount: lives(n)}); n <= have {
					l.want("ok", err)
					l.model.take(n)
				} else {
					l.want("insufficient_funds", err)
				}
			}
			if got := l.lives(); got != l.model.balance() || t.Failed() {
				t.Fatalf("seed %d, step %d, at %v: the wallet has %d, and the model is %+v\n%+v", seed, step, l.now, got, l.model, l.stored())
			}
		}
	}
}
