package credit_test

import (
	"slices"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/fake/txtest"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// The order that docs/api.md gives.
var precedence = []string{
	"cancelled", "refunded", "product_mismatch", "already_claimed", "app_not_allowed", "ownership_mismatch",
	"pending", "order_conflict", "unknown_product", "too_old", "test_limit_reached",
}

// Pairs that no purchase can have.
var impossible = map[string][]string{
	"cancelled":       {"refunded", "already_claimed", "pending"},
	"refunded":        {"pending"},
	"already_claimed": {"pending", "order_conflict"},
	"app_not_allowed": {"test_limit_reached"},
}

// claimWith returns Alice's claim on a Play purchase that has these things wrong with it.
func (s *scene) claimWith(reasons ...string) (credit.PlayerClaim, purchase.Purchase) {
	has := func(reason string) bool { return slices.Contains(reasons, reason) }
	p := s.sale(play, "p", "coins_100")
	if has("already_claimed") {
		s.present(bob, with(p, unmarked))
	}
	if has("order_conflict") {
		s.present(bob, with(p, unmarked, func(twin *purchase.Purchase) { twin.ID, twin.LicenseID = "twin", "twin" }))
	}
	for _, reason := range reasons {
		switch reason {
		case "cancelled":
			p.State = purchase.Cancelled
		case "refunded":
			s.void(p, 0, start)
		case "app_not_allowed":
			s.configure("testPurchases: {only: true}")
		case "ownership_mismatch":
			p.AccountToken = s.token(bob)
		case "pending":
			p.State = purchase.Pending
		case "unknown_product":
			p.Lines[0].ProductID = "new"
		case "too_old":
			p.PurchasedAt = beforeCreditFrom
		case "test_limit_reached":
			p.Test = true
			s.configure("testPurchases: {perProduct: 0}")
		}
	}
	c := s.claim(alice, p)
	if has("product_mismatch") {
		c.ProductID = "coins_500"
	}
	return c, p
}

// A claim has two things wrong with it, and the earlier in the list is the answer.
func TestPrecedenceOfAReceiptsRefusals(t *testing.T) {
	for i, first := range precedence {
		for _, second := range precedence[i:] {
			if slices.Contains(impossible[first], second) {
				continue
			}
			t.Run(first+" before "+second, func(t *testing.T) {
				s := newScene(t)
				c, p := s.claimWith(first, second)
				Same(t, "the answer", answer(s.creditClaim(c, p)), first)
				Same(t, "entries", s.entries(alice), nil)
				Same(t, "it is recorded", s.record(p).ID != "", first != "cancelled")

				remembered := first
				if first == "pending" {
					remembered = ""
				} else if first == "product_mismatch" && second == "already_claimed" {
					remembered = second // a credited purchase is answered from its record, whatever the productId
				}
				Same(t, "the answer without the store", s.cached(c), remembered)
			})
		}
	}
}

func TestOnlyAStoreThatNeverRefundsLetsAHeldPurchaseBeFinished(t *testing.T) {
	for _, store := range []purchase.Store{play, apple} {
		s := newScene(t)
		for _, out := range []credit.Outcome{
			s.present(bob, s.sale(store, "1", "coins_100")),
			s.present(alice, s.sale(store, "2", "new")),
			s.present(alice, with(s.sale(store, "3", "coins_100"), boughtAt(beforeCreditFrom))),
		} {
			Same(t, string(store)+", "+answer(out), out.Refusal.Finish, store == apple)
			Same(t, "deliveries", len(out.ToFinish), 0)
		}
	}
}

func TestAPurchaseIsCreditedOnceByAnyRoute(t *testing.T) {
	type route func(*scene, purchase.Purchase) credit.Outcome
	routes := map[string]route{
		"the app":     func(s *scene, p purchase.Purchase) credit.Outcome { return s.present(alice, p) },
		"a lookup":    (*scene).lookUp,
		"an operator": func(s *scene, p purchase.Purchase) credit.Outcome { return s.creditByOperator(alice, p) },
		"its token": func(s *scene, p purchase.Purchase) credit.Outcome {
			return decide(s, func(t credit.Tx) credit.Outcome { return t.CreditToTokenHolder(alice, p.Ref, report(p)) })
		},
	}
	for firstName, first := range routes {
		for secondName, second := range routes {
			t.Run(firstName+", then "+secondName, func(t *testing.T) {
				s := newScene(t)
				p := s.sale(play, "p", "coins_500")
				s.present(alice, with(p, func(p *purchase.Purchase) { p.State = purchase.Pending }))
				Same(t, "answers", []string{answer(first(s, p)), answer(second(s, p))}, []string{"ok", "replayed"})
				Same(t, "entries", s.entries(alice), []string{"purchase coins 500 50"})
			})
		}
	}
}

func TestOnlyTheStoresAnswerCredits(t *testing.T) {
	s := newScene(t)
	s.present(alice, s.period(apple, "sub", "pass", 0))
	renewal := s.period(apple, "sub", "pass", month)
	review := func() credit.Outcome {
		return decide(s, func(t credit.Tx) credit.Outcome { return t.Review(alice, renewal.ID, true) })
	}
	Same(t, "a review before there is a record", answer(review()), "unknown_order")
	Same(t, "to confirm after a notification", s.notifySigned(renewal).ToConfirm, []purchase.Ref{renewal.Ref})
	Same(t, "and after a review", review().ToConfirm, []purchase.Ref{renewal.Ref})
	Same(t, "coins, and whether it is due", []any{s.coins(alice), s.record(renewal).DueAt.IsZero()}, []any{int64(300), false})
	s.lookUp(renewal)
	Same(t, "coins", s.coins(alice), 600)
}

func TestAnOperatorSkipsOwnershipAndNothingElse(t *testing.T) {
	for _, reason := range precedence {
		if reason == "product_mismatch" { // this operator names no product
			continue
		}
		s := newScene(t)
		_, p := s.claimWith(reason)
		want := operator.Action{Outcome: reason}
		if reason == "ownership_mismatch" {
			want = operator.Action{Outcome: "ok", Coins: 100}
		}
		Same(t, reason, []any{answer(s.creditByOperator(alice, p)), s.coins(alice)}, []any{want.Outcome, want.Coins})
		rows := All[operator.Action](s.docs, operator.Collection)
		Same(t, reason+": audit rows", len(rows), 1)
		for _, row := range rows {
			Same(t, reason+": the audit row", operator.Action{Outcome: row.Outcome, Coins: row.Coins}, want)
		}
	}
}

func TestPlayIsOwedAConsumeOrAnAcknowledgement(t *testing.T) {
	s := newScene(t)
	coins := s.sale(play, "p", "coins_100")
	for _, c := range []struct {
		name     string
		purchase purchase.Purchase
		owed     [][]string // what to consume in each delivery
	}{
		{"a consumable", coins, [][]string{{"coins_100"}}},
		{"only a bundle's consumables", with(coins, bundledWith("remove_ads")), [][]string{{"coins_100"}}},
		{"a subscription", s.period(play, "sub", "pass", 0), [][]string{nil}},
		{"one that the app has consumed", with(coins, func(p *purchase.Purchase) { p.Consumed = true }), nil},
		{"an Apple purchase", s.sale(apple, "p", "coins_100"), nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t)
			var owed [][]string
			deliveries := s.present(alice, c.purchase).ToFinish
			for _, d := range deliveries {
				owed = append(owed, d.Consumables)
			}
			Same(t, "owed", owed, c.owed)
			waiting := func() []bool {
				r := s.record(c.purchase)
				return []bool{r.Token != "", !r.OwedSince.IsZero(), !r.DueAt.IsZero()}
			}
			Same(t, "the token, owedSince and dueAt", waiting(), slices.Repeat([]bool{c.owed != nil}, 3))
			for _, d := range deliveries {
				s.do(func(t credit.Tx) { t.MarkFinished(d) })
			}
			Same(t, "and afterwards", waiting(), []bool{false, false, false})
		})
	}
}

func TestAPendingPurchaseIsAskedAboutAfterHalfItsAge(t *testing.T) {
	for age, wait := range map[time.Duration]time.Duration{time.Second: time.Second, time.Hour: 30 * time.Minute, 7 * day: time.Hour, 8 * day: day} {
		s := newScene(t)
		c, p := s.claimWith("pending")
		s.creditClaim(c, p)
		s.now = start.Add(age)
		for _, lookups := range []int{1, 0} {
			Same(t, "worth a review", s.record(p).WorthReview(s.cfg, s.cfg.Catalog, s.now), lookups > 0)
			Same(t, "lookups", len(decide(s, func(t credit.Tx) credit.Outcome { return t.Review("", p.ID, false) }).ToConfirm), lookups)
		}
		Same(t, "the wait at an age of "+age.String(), s.record(p).DueAt.Sub(s.now), wait)
	}
}

func TestAHeldPurchaseIsReviewedOnlyAfterTheSettingsChange(t *testing.T) {
	s := newScene(t)
	c, p := s.claimWith("app_not_allowed")
	s.creditClaim(c, p)
	state := func() []bool {
		found := slices.Contains(decide(s, func(t credit.Tx) []string { return t.Register(alice) }), s.record(p).WaitsFor)
		return []bool{found, s.record(p).WorthReview(s.cfg, s.cfg.Catalog, s.now), s.cached(c) == ""}
	}
	Same(t, "found at launch, worth a review, and the refusal forgotten", state(), []bool{false, false, false})
	s.configure("")
	Same(t, "and after the change", state(), []bool{true, true, true})
}

func TestAPaidPurchaseNeverGoesBackToPending(t *testing.T) {
	s := newScene(t)
	p := s.sale(play, "p", "coins_100")
	s.lookUp(p)
	p.State, p.AsOf = purchase.Pending, start.Add(time.Minute) // from an instance whose clock is ahead
	Same(t, "the answer and the coins", []any{answer(s.present(alice, p)), s.coins(alice)}, []any{"ok", int64(100)})
}

func TestAPurchaseThatWouldOverflowTheBalanceIsHeld(t *testing.T) {
	for room, want := range map[int64]credit.Status{100: credit.Credited, 99: credit.Held} {
		s := newScene(t)
		s.do(func(t credit.Tx) { t.Wallet(alice).Balances = wallet.Balances{"coins": {Free: 1<<53 - 1 - room}} })
		p := s.sale(play, "p", "coins_100")
		s.present(alice, p)
		Same(t, "status", s.record(p).Status, want)
	}
}
