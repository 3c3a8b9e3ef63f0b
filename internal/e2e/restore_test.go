package e2e

import (
	"context"
	"testing"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

func TestRestoreTakesAccessAndLaterPeriodsButNoCoins(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*World, User){
		"guest":           func(w *World, u User) { w.Guest(u.UID).Wallet().OK() },
		"erased":          func(w *World, u User) { erase(w, u).OK() },
		"deleted in Auth": func(w *World, u User) { deleteAccount(w, u.UID) },
	} {
		t.Run(name, func(t *testing.T) {
			eachStore(t, func(t *testing.T, w *World, store string) {
				old, b := w.Player("old"), w.Player("b")
				coins, pass, ads := buy(old, store, "coins_100"), buy(old, store, "monthly_pass"), buy(old, store, "remove_ads")
				b.Verify(pass).Want("already_claimed")
				leave(w, old)

				b.Verify(coins).Want("already_claimed")
				for _, r := range []Receipt{pass, ads} {
					b.Verify(r).WantCredit(0, false)
					b.Verify(r).WantCredit(0, true)
					w.Player("c").Verify(r).Want("already_claimed")
				}
				wantEntries(w, b)
				wantAccess(w, b, access{"pass": w.Now().Add(month), "no_ads": forGood})
				wantAccess(w, old, access{})

				renew(w, pass)
				refund(w, pass, 1)
				refund(w, ads, 0)
				w.Deliver()
				wantEntries(w, b, "purchase 300 0")
				same(t, "b's entitlements", len(liveAccess(w, b)), 1)
			})
		})
	}
}

func TestRestoreTakesNothingFromAGuestWhoSignedUp(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		guest, b := w.Guest("a"), w.Player("b")
		pass, ads := buy(guest, store, "monthly_pass"), buy(guest, store, "remove_ads")
		w.Player("a").Wallet().OK()
		b.Verify(pass).Want("already_claimed")
		b.Verify(ads).Want("already_claimed")
		same(t, "b's claim on a new period succeeds", b.Verify(renew(w, pass)).Reason == "ok", false)
		w.Deliver()
		guest.WantBalance(600, 0)
		wantAccess(w, guest, access{"pass": w.Now().Add(month), "no_ads": forGood})
		wantAccess(w, b, access{})
	})
}

func TestRestoringWithAnUncreditedPeriodCreditsIt(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		old, reinstalled := w.Guest("old"), w.Guest("new")
		r := renew(w, buy(old, store, "monthly_pass"))
		reinstalled.Verify(r).WantCredit(300, false)
		w.Deliver()
		old.WantBalance(300, 0)
		reinstalled.WantBalance(300, 0)
		wantAccess(w, reinstalled, access{"pass": w.Now().Add(month)})
	})
}

func TestRenewalsForAnErasedOwnerWaitForWhoeverRestores(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		old, b := w.Player("old"), w.Player("b")
		r := buy(old, store, "monthly_pass")
		erase(w, old).OK()
		for range 2 {
			r = renew(w, r)
			w.Deliver()
		}
		b.Verify(r).OK()
		b.WantBalance(600, 0)
		wantAccess(w, b, access{"pass": w.Now().Add(month)})
	})
}

func TestAPeriodHeldForAnErasedOwnerIsRestoredAfterItsTokenIsReplaced(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		old, b := w.Player("old"), w.Player("b")
		r := buy(old, Play, "monthly_pass")
		erase(w, old).OK()
		renew(w, r)
		w.Deliver()
		lapse(w, r)
		b.Verify(w.FromPlay(w.Play.Resubscribe(r.ID))).OK()
		b.Verify(r).OK()
		b.WantBalance(600, 0)
	})
}

func TestRestoreThroughALinkedToken(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		w.Configure(goldPass)
		old, b := w.Guest("old"), w.Player("b")
		r := buy(old, Play, "monthly_pass")
		w.Advance(Day)
		r = w.FromPlay(w.Play.ChangePlan(r.ID, playsim.PlanChange{Product: "gold_pass", Mode: playsim.ChargeFullPrice}))
		b.Verify(r).WantCredit(1000, false)
		wantAccess(w, b, access{"gold": w.AtPlay(r).Expiry})
		wantAccess(w, old, access{})
	})
}

func TestRestoringBackAndForthMintsNothing(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a, b := w.Guest("a"), w.Guest("b")
		r := buy(a, store, "monthly_pass")
		for _, u := range []User{b, a, b, a} {
			u.Verify(r).WantCredit(0, false)
		}
		wantEntries(w, a, "purchase 300 0")
		wantEntries(w, b)
		wantAccess(w, a, access{"pass": w.Now().Add(month)})
		wantAccess(w, b, access{})
	})
}

type authDown struct{ auth.Users }

func (authDown) Find(context.Context, string) (auth.Account, error) {
	return auth.Account{}, fault.New(fault.Busy, "Auth is out of reach")
}

func TestRestoreWaitsWhileAuthIsOutOfReach(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		r := buy(w.Guest("a"), Apple, "remove_ads")
		w.WrapUsers(func(users auth.Users) auth.Users { return authDown{users} })
		wantNoWrites(w, func() { same(t, "finish", w.Player("b").Verify(r).Want("busy").Finish, false) })
	})
}

func TestARestoreSkipsATokenHolderWhoseErasureIsUnfinished(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		guest, receiver, player := w.Guest("a"), w.Guest("z"), w.Player("new")
		guest.Wallet().OK()
		receiver.Wallet().OK()
		transfer(w, guest, receiver, "k").OK()
		guest.Wallet().OK()
		receipt := guest.Buy(Apple, "remove_ads")
		w.TakeNotifications()
		dieAfter(w, 1)
		erase(w, receiver).Want("internal")
		mend(w)
		player.Verify(receipt).OK()
		wantAccess(w, player, access{"no_ads": forGood})
	})
}
