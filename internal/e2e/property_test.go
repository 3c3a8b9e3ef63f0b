package e2e

import (
	"cmp"
	"slices"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/platform/db"
)

// story is one purchase's life, and what becomes of its notifications.
type story struct {
	Store, Product string
	Events         []string // one that the store finds impossible is passed over
	PresentedAfter int      // so many events
	// For each notification, the delay of each copy in thirds of an event.
	// With no copy it is lost.
	Delays [][]int
}

const (
	mostEvents = 6
	// Short, so that a whole story fits in the window of Play's voided list.
	storyPeriod = 2 * Day
)

var stories = rapid.Custom(func(t *rapid.T) story {
	s := story{
		Store:   rapid.SampledFrom([]string{Play, Apple}).Draw(t, "store"),
		Product: rapid.SampledFrom([]string{"monthly_pass", "monthly_pass", "coins_500", "remove_ads"}).Draw(t, "product"),
	}
	events := []string{"refund", "refund part"}
	if s.Store == Apple {
		events = append(events, "reverse")
	}
	if s.Product == "monthly_pass" {
		events = slices.Concat([]string{"renew", "renew", "grace"}, events, []string{"refund first", "lapse"})
	}
	s.Events = rapid.SliceOfN(rapid.SampledFrom(events), 1, mostEvents).Draw(t, "events")
	s.PresentedAfter = rapid.IntRange(0, len(s.Events)).Draw(t, "presented after")
	s.Delays = rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, 3*mostEvents), 0, 3), 2*mostEvents+1, 2*mostEvents+1).Draw(t, "delays")
	return s
})

type ending struct {
	Paid, Free int64
	Access     access
}

func (s story) buy(w *World, u User) Receipt {
	if s.Store == Apple {
		return w.BuyApple(applesim.BuyOptions{Product: s.Product, AccountToken: u.Token(), Period: storyPeriod})
	}
	o := playsim.BuyOptions{Product: s.Product, AccountToken: u.Token(), Period: storyPeriod}
	if s.Product == "coins_500" {
		o.Quantity = 3
	}
	return w.BuyPlay(o)
}

func happen(w *World, r Receipt, event string) {
	play, _ := w.Play.Get(r.ID)
	apple, _ := w.Apple.Get(r.ID)
	w.Advance(time.Minute)
	if slices.Contains([]string{"renew", "grace", "lapse"}, event) {
		w.Advance(max(cmp.Or(play.Expiry, apple.Expiry).Sub(w.Now()), 0))
	}
	// The other store doesn't know the purchase, and refuses.
	switch event {
	case "renew":
		_, _ = w.Play.Renew(r.ID)
		_, _ = w.Apple.Renew(r.ID)
	case "grace":
		if !play.InGrace && !apple.InGrace {
			_, _ = w.Play.Grace(r.ID, Day), w.Apple.Grace(r.ID, Day)
		}
	case "lapse":
		_, _ = w.Play.Lapse(r.ID), w.Apple.Lapse(r.ID)
	case "refund":
		_, _ = w.Play.Refund(r.ID, playsim.RefundOptions{Revoke: true}), w.Apple.Refund(r.ID, applesim.RefundOptions{})
	case "refund first":
		_, _ = w.Play.Refund(r.ID, playsim.RefundOptions{Period: 1}), w.Apple.Refund(r.ID, applesim.RefundOptions{Period: 1})
	case "refund part":
		_, _ = w.Play.Refund(r.ID, playsim.RefundOptions{Quantity: 1}), w.Apple.Refund(r.ID, applesim.RefundOptions{Share: 40_000})
	case "reverse":
		_ = w.Apple.Reverse(r.ID, 0)
	}
}

// tell plays the story out, and returns how it ends and what the store says was kept.
func (s story) tell(t *testing.T, d db.DB) (got ending, owed [2]int64) {
	w := New(t, d)
	a := w.Player("a")
	r := s.buy(w, a)
	var sent int
	due := map[int][]Notification{}
	for step := range len(s.Events) + mostEvents + 1 {
		if step > 0 && step <= len(s.Events) {
			happen(w, r, s.Events[step-1])
		}
		if step == s.PresentedAfter {
			a.Verify(r)
		}
		for _, n := range w.TakeNotifications() {
			for _, delay := range s.Delays[sent%len(s.Delays)] {
				due[3*step+delay] = append(due[3*step+delay], n)
			}
			sent++
		}
		notifyAll(w, due[3*step], due[3*step+1], due[3*step+2])
	}
	nextPass(w)
	if s.PresentedAfter > 0 {
		a.Wallet().OK() // a receipt that was refunded by then recorded no owner
	}
	got.Paid, got.Free = a.Balance()
	got.Access = liveAccess(w, a)

	product := w.Config.Products[s.Product]
	keep := func(units, refunded, of int) {
		for i, coins := range []int64{product.Paid["coins"] * int64(units), product.Bonus["coins"] * int64(units)} {
			owed[i] += coins - coins*int64(refunded)/int64(of)
		}
	}
	play, _ := w.Play.Get(r.ID)
	for _, p := range play.Periods {
		keep(play.Quantity, p.RefundedUnits, play.Quantity)
	}
	apple, _ := w.Apple.Get(r.ID)
	for _, p := range apple.Periods {
		keep(1, p.RefundedShare, applesim.Whole)
	}
	return got, owed
}

func (s story) check(t *testing.T, d db.DB, fail func(string, ...any)) {
	orderly := s
	orderly.PresentedAfter, orderly.Delays = 0, [][]int{{0}}
	want, _ := orderly.tell(t, memdb.New())
	got, owed := s.tell(t, d)
	if diff := gocmp.Diff(want, got); diff != "" {
		fail("%+v\nends otherwise than with every notification on time (-want +got):\n%s", s, diff)
	}
	if [2]int64{got.Paid, got.Free} != owed {
		fail("%+v\nends in %+v, and the store's books make it %v", s, got, owed)
	}
}

func TestAnyFateOfTheNotificationsEndsTheSame(t *testing.T) {
	t.Parallel()
	t.Run("memory", func(t *testing.T) {
		rapid.Check(t, func(rt *rapid.T) { stories.Draw(rt, "story").check(t, memdb.New(), rt.Fatalf) })
	})
	t.Run("firestore", func(t *testing.T) {
		for seed := range 3 {
			stories.Example(seed).check(t, dbtest.Firestore(t), t.Fatalf)
		}
	})
}
