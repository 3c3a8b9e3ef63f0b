package credit_test

import (
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/fake/txtest"
)

func TestPassesAddUpAndRefundsTakeTheirShare(t *testing.T) {
	for _, c := range []struct {
		name     string
		percents []int64 // of the first purchase, an hour apart; 0 is a reversal
		end      time.Duration
		coins    int64
	}{
		{"no refund", nil, 90 * day, 900},
		{"in full", []int64{100}, 60 * day, 600},
		{"half, heard twice", []int64{50, 50}, 75 * day, 750},
		{"a share is cumulative", []int64{10, 50}, 75 * day, 750},
		{"reversed", []int64{100, 0}, 90 * day, 900},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t)
			s.cfg = Config(t, "products: {pass_30: {paid: 300, entitlement: vip, lasts: 30d}}")
			first := s.sale(apple, "first", "pass_30")
			s.present(alice, first)
			s.present(alice, first)
			s.now = start.Add(time.Minute)
			s.present(alice, with(s.sale(apple, "second", "pass_30"), quantity(2)))
			for i, percent := range c.percents {
				s.now = start.Add(time.Duration(i+1) * time.Hour)
				s.notifySigned(refunded(first, percent, s.now.Sub(start)))
			}
			// With the first pass gone, the second runs from its own purchase, a minute after the start.
			Same(t, "the end of access", s.access(alice)["vip"].Truncate(time.Hour), c.end)
			Same(t, "coins", s.coins(alice), c.coins)
		})
	}
}
