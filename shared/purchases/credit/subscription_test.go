package credit_test

import (
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/fake/txtest"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

func ended(p *purchase.Purchase) { p.Ended = true }

func TestHeldPeriodsFollowTheFirstOwner(t *testing.T) {
	s := newScene(t)
	first, second := s.period(apple, "sub", "pass", 0), s.period(apple, "sub", "pass", month)
	out := s.lookUp(first)
	Same(t, "what waits for the token", out.Uncollected, credit.Uncollected{Token: s.token(alice), BoughtAt: start})
	Same(t, "to confirm", s.present(alice, second).ToConfirm, []purchase.Ref{first.Ref})
	s.lookUp(first)
	Same(t, "coins", s.coins(alice), 600)
}

func TestOnePlayTokenCoversEveryPeriod(t *testing.T) {
	s := newScene(t)
	first, second, third := s.period(play, "sub", "pass", 0), s.period(play, "sub", "pass", month), s.period(play, "sub", "pass", 2*month)
	pending := with(first, unmarked, func(p *purchase.Purchase) { p.ID, p.OrderID, p.State = "sub", "", purchase.Pending })
	s.present(alice, pending)
	s.lookUp(with(first, unmarked))
	Same(t, "coins, and the pending record", []any{s.coins(alice), s.record(pending).ID}, []any{int64(300), ""})

	Same(t, "the answers without the store", []string{s.cached(s.claim(alice, third)), s.cached(s.claim(bob, third))}, []string{"", "already_claimed"})
	Same(t, "the answer includes the missed period", s.creditClaim(s.claim(alice, third), second, third).Credited["coins"], 600)
	known := decide(s, func(t credit.Tx) purchase.Known { return t.KnownPeriods(s.claim(alice, third).Ref) })
	Same(t, "known orders", known.OrderIDs, []string{first.OrderID, second.OrderID, third.OrderID})

	s.lookUp(with(third, ended))
	s.void(third, 0, start)
	Same(t, "once it has ended in a refund", s.cached(s.claim(alice, third)), "refunded")
	Same(t, "coins", s.coins(alice), 600)
}

func TestALinkedTokenTakesOverTheOwnerAndTheTrial(t *testing.T) {
	s := newScene(t)
	s.present(alice, with(s.period(play, "old", "pass", 0), source(purchase.Trial)))
	s.lookUp(with(s.period(play, "new", "gold_pass", day), unmarked, source(purchase.Trial), func(p *purchase.Purchase) { p.Replaces = "old" }))
	Same(t, "entries", s.entries(alice), []string{"purchase coins 0 20"})
	Same(t, "access", s.access(alice), access{"gold_pass": 31 * day})
	Same(t, "an operator who names the old one", answer(s.creditByOperator(bob, s.period(play, "old", "pass", 0))), "invalid_request")
}

func TestWhenASubscriptionIsChecked(t *testing.T) {
	for _, c := range []struct {
		name    string
		ended   bool
		checks  []time.Duration // after the start
		want    []bool
		hasNext bool
	}{
		{"not before its expiry", false, []time.Duration{month - time.Millisecond}, []bool{false}, true},
		{"at its expiry, and then with back-off", false, []time.Duration{month, month, month + time.Second}, []bool{true, false, true}, true},
		{"not after the store has called it ended", true, []time.Duration{month}, []bool{false}, false},
		{"for 180 days, however late the last check is", false, []time.Duration{month + 400*day, month + 402*day}, []bool{true, false}, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t)
			s.present(alice, with(s.period(play, "sub", "pass", 0), func(p *purchase.Purchase) { p.Ended = c.ended }))
			var got []bool
			for _, after := range c.checks {
				s.now = start.Add(after)
				got = append(got, decide(s, func(t credit.Tx) purchase.Ref { return t.StartCheck("sub", false) }).Token != "")
			}
			l := s.license("sub")
			Same(t, "the store is asked", got, c.want)
			Same(t, "a next check, and the token for it", []bool{!l.DueAt.IsZero(), l.Ref.Token != ""}, []bool{c.hasNext, c.hasNext})
		})
	}
}
