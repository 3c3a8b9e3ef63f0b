package credit_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/fake/txtest"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

const importedToken = "0b9f6c1e-52d4-4a7b-8c33-7e1d2f4a5b60"

var creditFrom = beforeCreditFrom.Add(time.Second)

// newImportedScene starts with Alice's account token and 2,000 paid and 200 free coins from a previous backend.
func newImportedScene(t *testing.T) *scene {
	s := newScene(t)
	s.do(func(t credit.Tx) {
		w := t.Wallet(alice)
		w.Tokens, w.Balances = []string{importedToken}, wallet.Balances{"coins": {Paid: 2000, Free: 200}}
	})
	return s
}

// importAccess gives Alice an entitlement as an import does. A zero end is forever.
func (s *scene) importAccess(name string, end time.Time) {
	s.t.Helper()
	s.do(func(t credit.Tx) { t.Entitlement(alice, name).Add(wallet.Cause{EntryID: "import-1", ExpiresAt: end}) })
}

// previous makes a purchase one that the previous backend delivered, five days before the cut-over.
func previous(p *purchase.Purchase) {
	p.AccountToken, p.PurchasedAt, p.Acknowledged = importedToken, creditFrom.Add(-5*day), true
}

func (s *scene) unmatchedReasons() (reasons []string) {
	for _, refund := range All[credit.UnmatchedRefund](s.docs, "coinUnmatchedRefunds") {
		reasons = append(reasons, refund.Why)
	}
	return reasons
}

func TestApplesRefundsOfAPreviousBackendsPurchase(t *testing.T) {
	for _, c := range []struct {
		name     string
		percents []int64 // an hour apart; 0 is a reversal
		entries  []string
		left     wallet.Balance
	}{
		{"no refund", nil, nil, wallet.Balance{Paid: 2000, Free: 200}},
		{"in full", []int64{100}, []string{"refund coins -500 -50"}, wallet.Balance{Paid: 1500, Free: 150}},
		{"heard twice", []int64{100, 100}, []string{"refund coins -500 -50"}, wallet.Balance{Paid: 1500, Free: 150}},
		{"a share is cumulative", []int64{20, 50}, []string{"refund coins -100 -10", "refund coins -150 -15"}, wallet.Balance{Paid: 1750, Free: 175}},
		{"a reversal gives the coins back once", []int64{100, 0}, []string{"refund coins -500 -50", "refund_reversal coins 500 50"}, wallet.Balance{Paid: 2000, Free: 200}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newImportedScene(t)
			p := with(s.sale(apple, "p", "coins_500"), previous)
			s.present(alice, p)
			for i, percent := range c.percents {
				latest := refunded(p, percent, time.Duration(i+1)*time.Hour)
				s.notifySigned(latest)
				s.present(alice, latest)
			}
			Same(t, "entries", s.entries(alice), c.entries)
			Same(t, "coins", s.wallet(alice).Balances["coins"], c.left)
			Same(t, "unmatched refunds", s.unmatchedReasons(), nil)
		})
	}
}

func TestOnlyUnitsRefundedSinceTheCutOverAreTakenBack(t *testing.T) {
	s := newImportedScene(t)
	p := with(s.sale(play, "p", "coins_500"), previous, quantity(4))
	s.present(alice, p)
	s.void(p, 1, creditFrom.Add(-2*day))
	Same(t, "entries after an old refund", s.entries(alice), nil)
	s.void(p, 0, start)
	Same(t, "entries after the rest", s.entries(alice), []string{"refund coins -1500 -150"})
}

func TestARefundThatCannotBeMatchedIsListedAndTakesNothing(t *testing.T) {
	voidNow := func(s *scene, p purchase.Purchase) { s.void(p, 0, start) }
	signed := func(percent int64, at time.Time) func(*scene, purchase.Purchase) {
		return func(s *scene, p purchase.Purchase) { s.notifySigned(refunded(p, percent, at.Sub(start))) }
	}
	for _, c := range []struct {
		name   string
		store  purchase.Store
		change change
		refund func(*scene, purchase.Purchase)
		want   []string
	}{
		{"without a token", play, unmarked, voidNow, []string{"no_player"}},
		{"shared by a family member", apple, familyShared, signed(100, start), []string{"no_player"}},
		{"never acknowledged", play, func(p *purchase.Purchase) { p.Acknowledged = false }, voidNow, []string{"not_delivered"}},
		{"not in the catalog", play, func(p *purchase.Purchase) { p.Lines[0].ProductID = "retired" }, voidNow, []string{"unknown_product"}},
		{"in the last day before the cut-over", apple, previous, signed(100, creditFrom.Add(-time.Hour)), []string{"before_cut_over"}},
		{"an older one is left to the previous backend", apple, previous, signed(100, creditFrom.Add(-2*day)), nil},
		{"a reversal of a refund that was never seen", apple, previous, signed(0, start), []string{"reversed"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newImportedScene(t)
			p := with(s.sale(c.store, "p", "coins_500"), previous, c.change)
			p.AsOf = p.PurchasedAt
			s.present(alice, p)
			c.refund(s, p)
			Same(t, "unmatched refunds", s.unmatchedReasons(), c.want)
			Same(t, "coins", s.coins(alice), 2200)
		})
	}
}

func TestAnUnknownVoidIsMatchedOnceItsPurchaseIsKnown(t *testing.T) {
	s := newImportedScene(t)
	p := with(s.sale(play, "p", "coins_500"), previous)
	s.void(p, 0, start)
	s.do(func(t credit.Tx) { t.ListUnknownVoid(purchase.Void{Ref: p.Ref, At: start}) })
	Same(t, "unmatched at first", s.unmatchedReasons(), []string{"unknown_purchase"})
	s.present(alice, p)
	Same(t, "unmatched afterwards", s.unmatchedReasons(), nil)
	Same(t, "entries", s.entries(alice), []string{"refund coins -500 -50"})
}

func TestARefundEndsOnlyTheImportedAccessOfItsOwnKind(t *testing.T) {
	for _, c := range []struct {
		name, entitlement string
		imported          time.Time
		want              time.Duration
	}{
		{"a permanent product", "no_ads", time.Time{}, day},
		{"a permanent product leaves a subscription's time", "no_ads", start.Add(month), month},
		{"a subscription", "pass", start.Add(20 * day), day},
		{"a subscription leaves what is owned for ever", "pass", time.Time{}, forever},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newImportedScene(t)
			s.importAccess(c.entitlement, c.imported)
			p := s.sale(apple, "p", "remove_ads")
			if c.entitlement == "pass" {
				p = s.period(apple, "sub", "pass", -10*day)
			}
			s.present(alice, refunded(with(p, previous), 100, day))
			Same(t, "access", s.access(alice), access{c.entitlement: c.want})
		})
	}
}

func TestARenewalAtTheCutOverGivesCoinsUnlessTheImportCoversIt(t *testing.T) {
	for _, renewedAt := range []time.Time{creditFrom.Add(-time.Hour), creditFrom.Add(time.Hour)} {
		for covered, want := range map[time.Duration][]string{0: {"purchase coins 300 0"}, 14 * day: {"purchase coins 300 0"}, 16 * day: nil, month: nil} {
			t.Run(fmt.Sprint(renewedAt.Sub(creditFrom), " after it, covered for ", covered), func(t *testing.T) {
				s := newImportedScene(t)
				s.importAccess("pass", renewedAt.Add(covered))
				p := s.period(apple, "sub", "pass", renewedAt.Sub(start))
				p.StartedAt = renewedAt.Add(-month)
				s.present(alice, p)
				Same(t, "entries", s.entries(alice), want)
				Same(t, "access", s.access(alice), access{"pass": p.ExpiresAt.Sub(start)})
				paidHere := decide(s, func(t credit.Tx) bool { return t.PaidHereAlready(alice, "pass", p.ExpiresAt) })
				Same(t, "a later import of the period would pay twice", paidHere, want != nil)
			})
		}
	}
}
