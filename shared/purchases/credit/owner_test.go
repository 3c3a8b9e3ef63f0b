package credit_test

import (
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/fake/txtest"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

func TestWhatBobGetsByPresentingAlicesPurchase(t *testing.T) {
	s := newScene(t)
	coins, ads, pass := s.sale(apple, "p", "coins_100"), s.sale(apple, "p", "remove_ads"), s.period(apple, "sub", "pass", 0)
	migrated := with(pass, func(p *purchase.Purchase) { p.StartedAt = beforeCreditFrom })
	var none credit.Restore
	aliceIsGone, tokenIsUnheld := credit.Restore{From: alice}, credit.Restore{UnheldToken: s.token(alice)}
	for _, c := range []struct {
		name      string
		purchase  purchase.Purchase
		credited  bool // to Alice, first
		restore   credit.Restore
		want      string
		coins     int64
		hasAccess bool
	}{
		{"nothing, as a rule", ads, false, none, "ownership_mismatch", 0, false},
		{"or once she has it", ads, true, none, "already_claimed", 0, false},
		{"a gone owner's access, and no coins", ads, true, aliceIsGone, "ok", 0, true},
		{"a subscription too", pass, true, aliceIsGone, "ok", 0, true},
		{"never a consumable", coins, true, aliceIsGone, "already_claimed", 0, false},
		{"not because somebody else is gone", pass, true, credit.Restore{From: "carol"}, "already_claimed", 0, false},
		{"a family member gets access", with(pass, familyShared), false, none, "ok", 0, true},
		{"a previous backend's subscriber gets both", migrated, false, tokenIsUnheld, "ok", 300, true},
		{"unless a wallet holds the token", migrated, false, none, "ownership_mismatch", 0, false},
		{"or it began after creditFrom", pass, false, tokenIsUnheld, "ownership_mismatch", 0, false},
		{"or it is a consumable", with(coins, boughtAt(beforeCreditFrom)), false, tokenIsUnheld, "ownership_mismatch", 0, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t)
			if c.credited {
				s.present(alice, c.purchase)
			}
			hers, claim := s.coins(alice), s.claim(bob, c.purchase)
			claim.Restore = c.restore
			Same(t, "the answer", answer(s.creditClaim(claim, c.purchase)), c.want)
			Same(t, "coins", []int64{s.coins(alice), s.coins(bob)}, []int64{hers, c.coins})
			Same(t, "his access", len(s.access(bob)) > 0, c.hasAccess)
			Same(t, "both have access", c.hasAccess && len(s.access(alice)) > 0, false)
		})
	}
}

func TestAnInheritedTokenCollectsOnlyWhatWasBoughtBeforeTheTransfer(t *testing.T) {
	for after, want := range map[time.Duration]int64{time.Hour: 100, time.Hour + time.Millisecond: 0} {
		s := newScene(t)
		s.do(func(t credit.Tx) {
			t.Wallet(bob).Buyer = wallet.Buyer{Tokens: []string{s.token(alice)}, Inherited: map[string]time.Time{s.token(alice): start}}
		})
		p := with(s.sale(play, "p", "coins_100"), boughtAt(start.Add(after)))
		s.do(func(t credit.Tx) { t.CreditToTokenHolder(bob, p.Ref, report(p)) })
		Same(t, "collected "+after.String()+" later", s.coins(bob), want)
		s.present(bob, p)
		Same(t, "presented", s.coins(bob), 100)
	}
}

func TestAnErasedWalletIsNotBroughtBack(t *testing.T) {
	s := newScene(t)
	p := s.sale(play, "p", "coins_100")
	c := s.claim(alice, p)
	c.HadWallet = true
	Same(t, "the answer", answer(s.creditClaim(c, p)), "busy")
	Same(t, "a wallet", s.docs[wallet.Path(alice)] != nil, false)
	Same(t, "status", s.record(p).Status, credit.Held)
}

func TestWhatHappensDuringAMoveReachesTheNewWallet(t *testing.T) {
	s := newScene(t)
	coins, pass, kept := s.sale(play, "p", "coins_100"), s.period(apple, "sub", "pass", 0), s.sale(play, "kept", "coins_500")
	s.present(alice, coins)
	s.present(alice, pass)
	s.do(func(t credit.Tx) {
		t.Wallet(alice).Move = wallet.Move{MovingTo: bob, MoveID: "move", MovingSince: start}
	})

	s.void(coins, 0, start)
	s.lookUp(s.period(apple, "sub", "pass", month))
	Same(t, "her own claim", answer(s.present(alice, kept)), "busy")
	Same(t, "his entries", s.entries(bob), []string{"refund coins -100 0", "purchase coins 300 0"})
	Same(t, "access", []access{s.access(alice), s.access(bob)}, []access{{}, {"pass": 2 * month}})

	row := s.onlyInboxRow()
	s.do(func(t credit.Tx) {
		t.FollowMove(alice, credit.RecordPath(pass.ID))
		t.FollowMove(alice, inboxPath(row))
	})
	Same(t, "owners after the move", []string{s.record(pass).Owner, s.inbox()[s.onlyInboxRow()].UID}, []string{bob, bob})
}

func TestARestoreThatIsRefusedMovesNothing(t *testing.T) {
	for _, reason := range []string{"product_mismatch", "refunded"} {
		s := newScene(t)
		p := s.period(apple, "sub", "pass", 0)
		s.present(alice, p)
		c := s.claim(bob, p)
		if c.Restore.From = alice; reason == "refunded" {
			p = refunded(p, 100, day)
		} else {
			c.ProductID = "gold_pass"
		}
		Same(t, "the answer and the owner", []string{answer(s.creditClaim(c, p)), s.license("sub").Owner}, []string{reason, alice})
	}
}

func TestAPurchaseThatWaitedForAWalletBeingErasedGoesToItsNextCaller(t *testing.T) {
	s := newScene(t)
	paid := with(s.sale(play, "p", "remove_ads"), func(p *purchase.Purchase) { p.AccountToken = "" })
	Same(t, "alice's answer", answer(s.present(alice, with(paid, func(p *purchase.Purchase) { p.State = purchase.Pending }))), "pending")
	s.do(func(t credit.Tx) {
		t.Wallet(alice).Move = wallet.Move{MovingTo: "erased:x", MoveID: "x", MovingSince: t.Now}
	})
	s.present(bob, paid)
	Same(t, "bob's access", s.access(bob), access{"no_ads": forever})
}
