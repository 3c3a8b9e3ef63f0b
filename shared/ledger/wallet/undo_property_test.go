package wallet_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/fake/txtest"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
)

// step is one operation of a story, as the wallet recorded it.
type step struct {
	id     string
	entry  wallet.Entry
	undone bool
}

// story makes random operations on one wallet.
type story struct {
	*player
	*rand.Rand
	steps []*step
}

func newStory(t *testing.T, seed int) *story {
	p := &player{t: t, docs: Docs{}, catalog: plainCatalog, now: start}
	return &story{player: p, Rand: rand.New(rand.NewPCG(uint64(seed), 19))}
}

func (s *story) amount() int64 { return 10 * (1 + s.Int64N(12)) }

func (s *story) keep(id string) {
	if e := s.entries()[id]; e.Seq != 0 {
		s.steps = append(s.steps, &step{id: id, entry: e})
	}
}

func (s *story) post(kind wallet.Kind, paid, free int64) {
	id := fmt.Sprint("entry", s.calls+1)
	s.do(func(t wallet.Tx) {
		t.Append(uid, id, wallet.Entry{Kind: kind, ReceiptID: id}.PerCurrency(wallet.Balances{"coins": {Paid: paid, Free: free}}))
	})
	s.keep(id)
}

func (s *story) earn() {
	if s.IntN(3) == 0 {
		s.post(wallet.Purchase, s.amount(), s.amount()*s.Int64N(2))
		return
	}
	gift := wallet.Gift{Amount: coins(s.amount())}
	if days := s.IntN(5); days > 0 {
		gift.ExpiresAt = s.now.Add(time.Duration(days) * day)
	}
	s.do(func(t wallet.Tx) { t.Wallet(uid).Format = 2 }) // so that the grant may go ahead
	posted, _ := s.grant("", gift)
	s.keep(posted.EntryID)
}

func (s *story) lose() {
	if s.IntN(3) == 0 {
		s.post(wallet.Refund, -s.amount(), -s.amount()*s.Int64N(2))
		return
	}
	posted, _ := s.order(wallet.Charge, "", wallet.Order{Amount: coins(s.amount()), PaidOnly: s.IntN(6) == 0})
	s.keep(posted.EntryID)
}

func (s *story) undo(st *step) {
	if e := st.entry; e.Kind == wallet.Refund {
		s.do(func(t wallet.Tx) {
			back := wallet.Entry{Kind: wallet.RefundReversal, ReceiptID: st.id}.PerCurrency(wallet.Balances{"coins": e.Balance}.Negated())
			t.AppendUndoing(uid, st.id+"-reversed", back, wallet.Position{Seq: e.Seq, At: e.At})
		})
		st.undone = true
	} else {
		st.undone = s.reverse(st.id) == nil // a grant that has expired is refused
	}
}

// some returns about half of the steps of some kinds that still stand, in any order.
func (s *story) some(kinds ...wallet.Kind) []*step {
	some := slices.DeleteFunc(slices.Clone(s.steps), func(st *step) bool {
		return st.undone || !slices.Contains(kinds, st.entry.Kind) || s.IntN(2) == 0
	})
	s.Shuffle(len(some), func(i, j int) { some[i], some[j] = some[j], some[i] })
	return some
}

// holdings is what a player has now.
func (p *player) holdings() string {
	p.do(func(t wallet.Tx) { t.Wallet(uid) })
	w := p.stored()
	return fmt.Sprint(w.Balances["coins"], w.Expiring)
}

// remaining is the wallet of a player who made only the operations that still
// stand. Each spend takes the coins that it took, since undoing another never rewrites it.
func (s *story) remaining() *player {
	twin := &player{t: s.t, docs: Docs{}, catalog: plainCatalog}
	for _, st := range s.steps {
		e, expiring := st.entry, []wallet.Expiring(nil)
		for _, drawn := range e.Drawn {
			expiring = append(expiring, wallet.Expiring{Currency: "coins", Amount: -drawn.Amount, ExpiresAt: drawn.ExpiresAt})
		}
		if !e.ExpiresAt.IsZero() {
			expiring = append(expiring, wallet.Expiring{Currency: "coins", Amount: e.Free, ExpiresAt: e.ExpiresAt})
		}
		if twin.now = e.At; !st.undone {
			twin.do(func(t wallet.Tx) { t.Append(uid, st.id, []wallet.Entry{e}, expiring...) })
		}
	}
	twin.now = s.now
	return twin
}

const stories = 300

func TestAnyUndoingInAnyOrderLeavesNoTrace(t *testing.T) {
	for seed := range stories {
		s := newStory(t, seed)
		for range 30 {
			switch s.IntN(10) {
			case 0:
				s.now = s.now.Add(day)
			case 1:
				if some := s.some(wallet.Charge, wallet.Refund, wallet.Grant); len(some) > 0 {
					s.undo(some[0])
				}
			case 2, 3, 4, 5:
				s.earn()
			default:
				s.lose()
			}
		}
		for _, st := range s.some(wallet.Charge, wallet.Refund, wallet.Grant) {
			s.undo(st)
		}
		Same(t, fmt.Sprint("story ", seed), s.holdings(), s.remaining().holdings())
	}
}
