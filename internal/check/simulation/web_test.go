package simulation

import "testing"

// The worlds' own runs are slow, so this runs many more web shops by themselves.
func TestAnyFateOfStripesEventsEndsInTheSameWallet(t *testing.T) {
	counts := map[string]int{}
	for number := range 40 {
		w := newWorld(Options{Seed: 1}, number)
		w.counts = counts
		if w.sellElsewhere(); w.failure != "" {
			t.Fatalf("shop %d: %s", number, w.failure)
		}
	}
	for _, kind := range webExpected {
		if counts[kind] < 5 {
			t.Errorf("%q happened %d times", kind, counts[kind])
		}
	}
}
