package credit_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/fake/txtest"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

func TestApplesRefundsOfACreditedPurchase(t *testing.T) {
	for _, c := range []struct {
		name, product string
		percents      []int64 // an hour apart; 0 is a reversal
		want          []string
		status        string
		refunds       int64
	}{
		{"in full", "coins_500", []int64{100}, []string{"refund coins -500 -50"}, "refunded", 1},
		{"heard twice", "coins_500", []int64{100, 100}, []string{"refund coins -500 -50"}, "refunded", 1},
		{"each part is rounded down", "coins_500", []int64{33}, []string{"refund coins -165 -16"}, "credited", 1},
		{"a share is cumulative", "coins_500", []int64{33, 50}, []string{"refund coins -165 -16", "refund coins -85 -9"}, "credited", 1},
		{"in every currency", "starter", []int64{50}, []string{"refund coins -150 0", "refund gold 0 -2500"}, "credited", 1},
		{"reversed", "coins_500", []int64{100, 0}, []string{"refund coins -500 -50", "refund_reversal coins 500 50"}, "credited", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t)
			p := s.sale(apple, "p", c.product)
			s.present(alice, p)
			credits := len(s.entries(alice))
			s.cfg = Config(t, "") // a refund doesn't need the catalog
			for i, percent := range c.percents {
				s.notifySigned(refunded(p, percent, time.Duration(i+1)*time.Hour))
			}
			Same(t, "entries", s.entries(alice)[credits:], c.want)
			Same(t, "status", string(s.record(p).Status), c.status)
			Same(t, "the wallet's count of refunds", s.wallet(alice).Refunds, c.refunds)
		})
	}
}

func TestEventsGiveOneResultInAnyOrder(t *testing.T) {
	type event func(*scene)
	present := func(p purchase.Purchase) event { return func(s *scene) { s.present(alice, p) } }
	signed := func(p purchase.Purchase) event { return func(s *scene) { s.notifySigned(p) } }
	void := func(p purchase.Purchase, units int64, after time.Duration) event {
		return func(s *scene) { s.void(p, units, start.Add(after)) }
	}
	takesOver := func(p *purchase.Purchase) { p.TakesOver = true }
	upgraded := func(p *purchase.Purchase) { p.Upgraded = true }

	s := newScene(t)
	four, coins, ads := with(s.sale(play, "p", "coins_500"), quantity(4)), s.sale(apple, "p", "coins_500"), s.sale(apple, "p", "remove_ads")
	playPass, pass := s.period(play, "sub", "pass", 0), s.period(apple, "sub", "pass", 0)
	gold := with(s.period(apple, "sub", "gold_pass", 10*day), takesOver)
	bundle := with(s.period(apple, "bundle", "gold_pass", 10*day), takesOver, func(p *purchase.Purchase) { p.Replaces = "sub" })
	for _, c := range []struct {
		name   string
		events []event
		want   wallet.Balance
		access access // of what is live after 15 days
	}{
		{"Play refunds three units of four, one of them heard twice", []event{present(four), void(four, 1, day), void(four, 1, day), void(four, 2, 2*day)}, wallet.Balance{Paid: 500, Free: 50}, nil},
		{"and then the rest", []event{present(four), void(four, 1, day), void(four, 0, 2*day)}, wallet.Balance{}, nil},
		{"the latest of Apple's shares stands", []event{present(coins), signed(refunded(coins, 60, day)), signed(refunded(coins, 0, 2*day)), signed(refunded(coins, 20, 3*day))}, wallet.Balance{Paid: 400, Free: 40}, nil},
		{"at the same time, the reversal is the later", []event{present(coins), signed(refunded(coins, 60, day)), signed(refunded(coins, 0, day))}, wallet.Balance{Paid: 500, Free: 50}, nil},
		{"any Apple refund ends access", []event{present(ads), signed(refunded(ads, 50, day))}, wallet.Balance{Paid: 10}, nil},
		{"a partial one on Play doesn't", []event{
			present(with(playPass, func(p *purchase.Purchase) { p.PartialRefund = &purchase.Refund{Parts: 1, Of: 3} })), void(playPass, 0, day),
		}, wallet.Balance{Paid: 200}, access{"pass": month}},
		{"an upgrade after 10 days of 30", []event{present(pass), present(gold)}, wallet.Balance{Paid: 100 + 1000}, access{"gold_pass": 40 * day}},
		{"a move into a bundle", []event{present(pass), present(bundle)}, wallet.Balance{Paid: 100 + 1000}, access{"gold_pass": 40 * day}},
		{"and a return after 3 more", []event{present(pass), present(gold), present(with(s.period(apple, "sub", "pass", 13*day), takesOver))}, wallet.Balance{Paid: 100 + 100 + 300}, access{"pass": 43 * day}},
		{"a smaller refund than the cut", []event{present(pass), present(gold), signed(refunded(with(pass, upgraded), 50, 11*day))}, wallet.Balance{Paid: 100 + 1000}, access{"gold_pass": 40 * day}},
		{"a greater one", []event{present(pass), present(gold), signed(refunded(with(pass, upgraded), 90, 11*day))}, wallet.Balance{Paid: 30 + 1000}, access{"gold_pass": 40 * day}},
		{"a period refunded before the next purchase isn't cut", []event{present(pass), signed(refunded(pass, 10, day)), present(gold)}, wallet.Balance{Paid: 270 + 1000}, access{"gold_pass": 40 * day}},
		{"nor is a trial", []event{present(with(pass, source(purchase.Trial))), present(gold)}, wallet.Balance{Paid: 1000, Free: 20}, access{"gold_pass": 40 * day}},
		{"an early renewal cuts nothing", []event{present(pass), present(s.period(apple, "sub", "pass", 29*day))}, wallet.Balance{Paid: 600}, access{"pass": 59 * day}},
	} {
		t.Run(c.name, func(t *testing.T) {
			for i, order := range permutations(c.events) {
				s := newScene(t)
				for _, happen := range order {
					happen(s)
				}
				live := s.access(alice)
				for id, end := range live {
					if end != forever && end <= 15*day {
						delete(live, id)
					}
				}
				Same(t, fmt.Sprint("coins in order ", i), s.wallet(alice).Balances["coins"], c.want)
				Same(t, fmt.Sprint("access in order ", i), fmt.Sprint(live), fmt.Sprint(c.access))
			}
		})
	}
}

func TestARefundWithoutARevocationOnlyStopsAFirstCredit(t *testing.T) {
	for creditedFirst, want := range map[bool]int64{true: 300, false: 0} {
		s := newScene(t)
		p := s.period(play, "sub", "pass", 0)
		if creditedFirst {
			s.present(alice, p)
		}
		p.Refund = &purchase.Refund{Parts: 1, Of: 1, Unrevoked: true}
		s.present(alice, p)
		Same(t, fmt.Sprint("credited first: ", creditedFirst), s.coins(alice), want)
	}
}

func TestAPermanentProductUnderANewTransactionID(t *testing.T) {
	s := newScene(t)
	ads := s.sale(apple, "p", "remove_ads")
	again := with(ads, func(p *purchase.Purchase) {
		p.TransactionID, p.ReissuedAt, p.AsOf = "again", start.Add(2*day), start.Add(2*day)
	})
	s.present(alice, ads)
	Same(t, "with no refund it is a restore", answer(s.present(alice, again)), "replayed")

	s = newScene(t)
	s.present(alice, ads)
	s.notifySigned(refunded(ads, 100, day))
	again.AccountToken = s.token(bob)
	Same(t, "the answers without the store", []string{s.cached(s.claim(alice, ads)), s.cached(s.claim(bob, again))}, []string{"refunded", ""})
	Same(t, "after a refund it is a new payment", answer(s.present(bob, again)), "ok")
	s.notifySigned(refunded(ads, 100, day))
	Same(t, "coins", []int64{s.coins(alice), s.coins(bob)}, []int64{0, 20})
	Same(t, "access", []access{s.access(alice), s.access(bob)}, []access{{}, {"no_ads": forever}})
}
