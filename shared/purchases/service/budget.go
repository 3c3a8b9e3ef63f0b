package service

import (
	"slices"
	"sync"
	"time"

	"github.com/coinledger/coinledger/shared/platform/fault"
)

// budget limits wasted work, per key and in any one minute. Whether work is
// wasted shows only afterwards, so its cost is reserved first, and then either
// spent or given back. Only the last minute's waste takes memory.
type budget struct {
	perMinute int
	now       func() time.Time

	mu      sync.Mutex
	settled *sync.Cond
	uses    map[string]budgetUse
	spends  []budgetSpend // oldest first
}

type budgetUse struct{ spent, reserved int }

type budgetSpend struct {
	key   string
	cost  int
	until time.Time
}

// newBudget allows each key to waste perMinute, which must be at least the
// cost of any one piece of work.
func newBudget(perMinute int, now func() time.Time) *budget {
	b := &budget{perMinute: perMinute, now: now, uses: map[string]budgetUse{}}
	b.settled = sync.NewCond(&b.mu)
	return b
}

// Reserve sets cost aside, or refuses as rate_limited if too much was wasted
// already. If only reservations are in the way it waits for them, so a burst
// of useful work is never refused. The caller must call settle once.
func (b *budget) Reserve(key string, cost int) (settle func(wasted bool), err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for {
		now := b.now()
		for ; len(b.spends) > 0 && !b.spends[0].until.After(now); b.spends = b.spends[1:] {
			b.add(b.spends[0].key, -b.spends[0].cost, 0)
		}
		use := b.uses[key]
		if use.spent+cost > b.perMinute {
			oldest := b.spends[slices.IndexFunc(b.spends, func(s budgetSpend) bool { return s.key == key })]
			return nil, fault.New(fault.RateLimited, "too many receipts have failed in the last minute; wait and try again").After(oldest.until.Sub(now))
		}
		if use.spent+use.reserved+cost <= b.perMinute {
			b.add(key, 0, cost)
			return func(wasted bool) { b.settle(key, cost, wasted) }, nil
		}
		b.settled.Wait()
	}
}

func (b *budget) settle(key string, cost int, wasted bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.add(key, 0, -cost)
	if wasted {
		b.add(key, cost, 0)
		b.spends = append(b.spends, budgetSpend{key, cost, b.now().Add(time.Minute)})
	}
	b.settled.Broadcast()
}

func (b *budget) add(key string, spent, reserved int) {
	b.uses[key] = budgetUse{b.uses[key].spent + spent, b.uses[key].reserved + reserved}
	if b.uses[key] == (budgetUse{}) {
		delete(b.uses, key)
	}
}
