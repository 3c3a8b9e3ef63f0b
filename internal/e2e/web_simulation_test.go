package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/stripesim"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// webWorld is a seeded history of web sales. What happens at Stripe follows from
// one seed, and what becomes of its events and of our calls from another.
type webWorld struct {
	*World
	story, chance *rand.Rand
	players       []User
	sales         []*webSale
	mail          []stripesim.Event
	lost, faults  int // in percent
	depth         int // of requests in flight
}

// webSale is what the studio's bank statement says of a sale, in hundredths of its price.
type webSale struct {
	buyer       int
	session     string // empty for another vendor's order
	quantity    int64
	paid, free  bool
	refunds     []int64
	chargedBack bool
}

func (s *webSale) kept() int64 {
	kept := int64(100)
	for _, refund := range s.refunds {
		kept -= refund
	}
	if !s.paid || s.chargedBack {
		return 0
	}
	return kept
}

func TestAnyFateOfStripesEventsEndsInTheSameWallet(t *testing.T) {
	for story := range uint64(8) {
		for fate, weather := range []struct{ lost, faults int }{{0, 0}, {0, 10}, {50, 10}, {100, 0}} {
			t.Run(fmt.Sprint(story, "-", fate), func(t *testing.T) {
				t.Parallel()
				w := &webWorld{World: New(t, memdb.New()), story: rand.New(rand.NewPCG(story, 0)), chance: rand.New(rand.NewPCG(story, uint64(fate)+1))}
				w.lost, w.faults = weather.lost, weather.faults
				w.open()
				for range 80 {
					w.happen()
					w.Advance(time.Duration(w.story.IntN(3)) * time.Hour)
					w.react()
				}
				w.judge()
			})
		}
	}
}

func (w *webWorld) strikes(percent int) bool { return w.chance.IntN(100) < percent }

func (w *webWorld) open() {
	w.Configure(webShop)
	w.Configure("events: {}")
	w.Stripe().SetPrice("price_500", stripesim.Price{Amount: 1000, Currency: "usd"})
	w.players = []User{w.Player("ada"), w.Player("bob")}
	w.Change(func(o *backend.Options) { o.Serial = true })
	w.Intercept(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method == http.MethodGet && w.strikes(w.faults) {
			return nil, errors.New("connection reset")
		}
		response, err := next.RoundTrip(r)
		if r.Method == http.MethodGet && w.depth == 1 && w.strikes(2*w.faults) { // the answer is outdated before it is used
			w.happen()
			w.deliver()
		}
		return response, err
	})
	w.WrapDB(func(d db.DB) db.DB {
		return Hooks{DB: d, OnCommit: func(ctx context.Context, writes []doc.Write) (err error) {
			if !w.strikes(w.faults) {
				if err = d.Commit(ctx, writes); err != nil || !w.strikes(w.faults) {
					return err
				}
			}
			return fault.New(fault.Busy, "the commit failed, or only its answer did")
		}}
	})
}

// happen takes one step at a store. A step that Stripe refuses didn't happen.
func (w *webWorld) happen() {
	sim, roll := w.Stripe(), w.story.IntN
	if len(w.sales) == 0 || roll(5) == 0 {
		s := &webSale{buyer: roll(len(w.players)), quantity: 1 + int64(roll(3)), paid: true}
		if w.sales = append(w.sales, s); roll(4) == 0 {
			w.record(s)
			return
		}
		payment := []stripesim.Payment{{}, {}, {Delayed: true}, {Delayed: true}, {PercentOff: 100}}[roll(5)]
		s.session, s.paid, s.free = w.players[s.buyer].Checkout("web_500", int(s.quantity)), !payment.Delayed, payment.PercentOff > 0
		w.Must(sim.Pay(s.session, payment))
		return
	}
	s, percent := w.sales[roll(len(w.sales))], 10*int64(1+roll(10))
	status := []string{"warning_needs_response", "warning_closed", "needs_response", "under_review", "won", "won", "lost"}[roll(7)]
	switch step := roll(10); {
	case s.session == "":
		s.refunds = []int64{percent % 100}
		w.record(s)
	case step < 2 && sim.Settle(s.session) == nil:
		s.paid = true
	case step == 2:
		_ = sim.Fail(s.session)
	case step < 5 && sim.Refund(s.session, percent*10*s.quantity) == nil:
		s.refunds = append(s.refunds, percent)
	case step < 7 && sim.FailRefund(s.session) == nil:
		s.refunds = s.refunds[:len(s.refunds)-1]
	case step >= 7 && sim.Dispute(s.session, status) == nil:
		s.chargedBack = slices.Contains([]string{"needs_response", "under_review", "lost"}, status)
	}
}

// record is the studio's server, which tries until it has an answer.
func (w *webWorld) record(s *webSale) {
	data := order(w.players[s.buyer], fmt.Sprint(slices.Index(w.sales, s))).With("quantity", s.quantity).With("refundedPercent", 100-s.kept())
	for recordOrder(w.World, data).Reason == "busy" {
	}
}

// deliver sends some of the events, in any order. Each may be lost, or come again.
func (w *webWorld) deliver() {
	w.depth++
	defer func() { w.depth-- }()
	w.mail = append(w.mail, w.Stripe().TakeEvents()...)
	for len(w.mail) > 0 && w.strikes(70) {
		i := w.chance.IntN(len(w.mail))
		event := w.mail[i]
		w.mail = slices.Delete(w.mail, i, i+1)
		if !w.strikes(w.lost) && (w.NotifyStripe(event.Body).HTTP != http.StatusOK || w.strikes(20)) {
			w.mail = append(w.mail, event)
		}
	}
}

func (w *webWorld) react() {
	if w.deliver(); w.lost > 0 && w.strikes(5) {
		w.Reconcile()
	}
}

// judge compares the wallets with the money that the studio has kept. The World's auditor follows.
func (w *webWorld) judge() {
	w.faults = 0
	for w.deliver(); len(w.mail) > 0; w.deliver() {
	}
	if w.Advance(time.Hour); w.lost > 0 || len(w.Collection("coinInbox")) > 0 {
		w.ReconcileNow().OK()
	}
	for i, u := range w.players {
		var paid, free int64
		for _, s := range w.sales {
			if hundredths := s.kept() * s.quantity; s.buyer == i && s.free {
				free += 6 * hundredths
			} else if s.buyer == i {
				paid, free = paid+5*hundredths, free+hundredths
			}
		}
		u.WantBalance(paid, free)
	}
}
