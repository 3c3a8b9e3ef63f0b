// Package calls counts the calls to a simulator's endpoints, and fails them on request.
package calls

import (
	"slices"
	"sync"
)

// Gate is embedded in a simulator. E is a set of its endpoints, with a bit for
// each, and F describes an error answer. The zero value is ready for use.
type Gate[E ~uint, F any] struct {
	mu     sync.Mutex
	counts map[E]int
	faults []armed[F]
}

type armed[F any] struct {
	fault F
	left  int // negative: until Recover
}

// Arm fails the next n calls that f matches or, if n is negative, all of them
// until Recover. Faults apply in the order in which they were set.
func (g *Gate[E, F]) Arm(n int, f F) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if n != 0 {
		g.faults = append(g.faults, armed[F]{f, n})
	}
}

// Recover clears every fault.
func (g *Gate[E, F]) Recover() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.faults = nil
}

// Calls returns how many requests these endpoints have had, failed ones included.
func (g *Gate[E, F]) Calls(endpoints E) (total int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for e, n := range g.counts {
		if e&endpoints != 0 {
			total += n
		}
	}
	return total
}

// Admit counts a call, and returns the first fault that matches it, if any.
func (g *Gate[E, F]) Admit(e E, matches func(F) bool) (none F, failed bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.counts == nil {
		g.counts = map[E]int{}
	}
	g.counts[e]++
	i := slices.IndexFunc(g.faults, func(a armed[F]) bool { return matches(a.fault) })
	if i < 0 {
		return none, false
	}
	fault := g.faults[i].fault
	if g.faults[i].left--; g.faults[i].left == 0 {
		g.faults = slices.Delete(g.faults, i, i+1)
	}
	return fault, true
}
