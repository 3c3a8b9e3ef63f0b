package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
)

// mixedPlay is random play in which either version may take any call, with its
// own count of what each player should have.
type mixedPlay struct {
	w        *World
	released func(func())
	random   *rand.Rand

	all, active []*mixedPlayer
	served      map[string]int // the release's answers, by reason
}

type mixedPlayer struct {
	User
	coins    int64
	spends   []string  // the ids of the entries that can still be reversed
	payments []payment // that can still be refunded or renewed
}

type payment struct {
	Receipt
	coins int64
}

func TestSideBySideRandomPlayLosesNothing(t *testing.T) {
	const steps = 250
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w, released := sideBySide(t)
			m := &mixedPlay{w: w, released: released, random: rand.New(rand.NewPCG(seed, 0)), served: map[string]int{}}
			for step := range steps {
				if step%25 == 0 || len(m.active) < 2 {
					m.join()
				}
				m.step(fmt.Sprint(step))
			}
			w.Deliver()
			w.ReconcileNow().OK()

			w.WantCount("coinInbox", 0)
			for _, p := range m.all {
				p.Wallet().OK()
				paid, free := p.Balance()
				same(t, p.UID+"'s coins", paid+free, p.coins)
			}
			if m.served["ok"] < steps/4 || m.served["internal"] > 0 {
				t.Errorf("the release should serve often and never fail, and answered %v", m.served)
			}
		})
	}
}

func (m *mixedPlay) join() {
	p := &mixedPlayer{User: m.w.Player(fmt.Sprint("player", len(m.all)))}
	m.all, m.active = append(m.all, p), append(m.active[max(len(m.active)-2, 0):], p)
}

// send gives a call to either version.
func (m *mixedPlay) send(call func() Answer) (a Answer) {
	if m.random.IntN(2) == 0 {
		return call()
	}
	m.released(func() { a = call() })
	m.served[a.Reason]++
	return a
}

func (m *mixedPlay) step(key string) {
	w, p := m.w, m.active[m.random.IntN(len(m.active))]
	switch n := m.random.IntN(20); {
	case n < 6:
		m.buy(p, n < 2)
	case n < 9:
		if spent := m.send(func() Answer { return p.Spend(key, "hint") }); spent.Reason == "ok" {
			p.coins, p.spends = p.coins-10, append(p.spends, spent.Result.Text("entryId"))
		}
	case n < 10 && len(p.spends) > 0:
		m.send(func() Answer { return adjust(w, thousand, p.User, key, Fields{"reverse": p.spends[0]}) }).OK()
		p.coins, p.spends = p.coins+10, p.spends[1:]
	case n < 11:
		m.send(func() Answer { return grant(w, grantData(p.UID, key, 7)) }).OK()
		p.coins += 7
	case n < 14 && len(p.payments) > 0:
		m.refundOrRenew(p)
	case n < 17:
		for _, notification := range w.TakeNotifications() {
			for range 1 + m.random.IntN(2) {
				m.send(func() Answer { return w.Notify(notification) }).OK()
			}
		}
	case n < 18:
		m.send(w.ReconcileNow)
	case n < 19:
		m.send(func() Answer { return p.Wallet() }).OK()
	default:
		m.active = slices.DeleteFunc(m.active, func(other *mixedPlayer) bool { return other == p })
		to := m.active[0]
		m.send(func() Answer { return transfer(w, p.User, to.User, key) }).OK()
		to.coins, to.payments, p.coins = to.coins+p.coins, append(to.payments, p.payments...), 0
	}
}

// buy presents a purchase once. In an outage, only the inbox remembers it.
func (m *mixedPlay) buy(p *mixedPlayer, inOutage bool) {
	product := []struct {
		id    string
		coins int64
	}{{"coins_100", 100}, {"coins_500", 550}, {"monthly_pass", 300}}[m.random.IntN(3)]
	r, want := p.Buy([]string{Play, Apple}[m.random.IntN(2)], product.id), "ok"
	if inOutage {
		storesDown(m.w)
		defer m.w.StoresUp()
		want = "store_unavailable"
	}
	m.send(func() Answer { return p.Verify(r) }).Want(want)
	p.coins, p.payments = p.coins+product.coins, append(p.payments, payment{r, product.coins})
}

func (m *mixedPlay) refundOrRenew(p *mixedPlayer) {
	paid := p.payments[0]
	p.payments = p.payments[1:]
	if paid.ProductID == "monthly_pass" && m.random.IntN(2) == 0 {
		renewNow(m.w, paid.Receipt)
		p.coins += paid.coins
	} else {
		refund(m.w, paid.Receipt, 0)
		p.coins -= paid.coins
	}
}
