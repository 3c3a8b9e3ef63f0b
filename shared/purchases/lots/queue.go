package lots

import (
	"github.com/coinledger/coinledger/shared/ledger/wallet"
)

// Queue is the lots of one currency at a moment, and can follow the entries
// after it. An entry costs as much time as the lots that it changes.
//
// Lots have positions, which rise from old to new. Those above the front are
// whole, and those below it are spent. Older lots are read when the front reaches them.
type Queue struct {
	older   *walk
	changed func(lot Lot, before int64)

	lots                  map[int]*supply
	positions             map[string]int // of each purchase's newest lot
	oldest, front, newest int
	paid, unspent         int64
}

// Queue returns the lots of a currency just after the entry with a number, when
// the paid balance was paid. It calls changed whenever a lot's unspent coins change,
// with their number before. That begins now, from zero.
func (l *Ledger) Queue(currency string, paid, seq int64, changed func(lot Lot, before int64)) *Queue {
	q := &Queue{
		older: l.walkFrom(currency, seq), changed: changed,
		lots: map[int]*supply{0: {}}, positions: map[string]int{}, paid: paid,
	}
	q.moveFront()
	return q
}

// Unspent returns the lots that a paid balance was made of just after the entry with a number, newest first.
func (l *Ledger) Unspent(currency string, paid, seq int64) []Lot {
	return l.Queue(currency, paid, seq, func(Lot, int64) {}).Unspent()
}

// Unspent returns the lots that have coins left, newest first.
func (q *Queue) Unspent() (unspent []Lot) {
	for i := q.newest; i >= q.front; i-- {
		if lot := q.lots[i].Lot; lot.Unspent > 0 {
			unspent = append(unspent, lot)
		}
	}
	return unspent
}

// Apply follows the next entry of the queue's currency.
func (q *Queue) Apply(e Entry) {
	q.paid += e.Paid
	isRefund := e.ReceiptID != "" && e.Kind != wallet.Purchase
	switch at, known := q.positions[e.ReceiptID]; {
	case bringsLots(e) || e.Imported != nil || isRefund && q.older.beforeTransfer != nil:
		// These can put lots among the older ones, so start again.
		for i := q.front; i <= q.newest; i++ {
			q.set(q.lots[i], 0)
		}
		*q = *q.older.ledger.Queue(e.Currency, q.paid, e.Seq, q.changed)
	case e.ReceiptID == "":
	case e.Kind == wallet.Purchase:
		q.newest++
		q.lots[q.newest], q.positions[e.ReceiptID] = supplyOf(purchased(e)), q.newest
		q.set(q.lots[q.newest], max(e.Paid, 0))
	case known:
		if q.lots[at].change(e.Paid); at >= q.front {
			q.set(q.lots[at], q.lots[at].most())
		}
	default:
		q.older.later[e.ReceiptID] += e.Paid
	}
	q.moveFront()
}

// moveFront makes the unspent coins add up to the paid balance.
func (q *Queue) moveFront() {
	for want := max(q.paid, 0); ; {
		s := q.lots[q.front]
		q.set(s, min(max(s.Unspent+want-q.unspent, 0), s.most()))
		switch {
		case q.unspent == want:
			return
		case q.unspent > want:
			q.front++
		default:
			q.stepBack()
		}
	}
}

// takeSpent returns the newest spent coins that it has not returned yet, as a lot's unspent ones.
func (q *Queue) takeSpent() Lot {
	for ; ; q.stepBack() {
		if s := q.lots[q.front]; s.Unspent < s.most() {
			lot := s.Lot
			lot.Unspent, s.Unspent = s.most()-s.Unspent, s.most()
			return lot
		}
	}
}

func (q *Queue) stepBack() {
	if q.front--; q.front >= q.oldest {
		return
	}
	s := q.older.next()
	q.oldest--
	q.lots[q.oldest] = s
	if _, known := q.positions[s.ReceiptID]; !known {
		q.positions[s.ReceiptID] = q.oldest
	}
}

func (q *Queue) set(s *supply, unspent int64) {
	if before := s.Unspent; unspent != before {
		s.Unspent, q.unspent = unspent, q.unspent+unspent-before
		q.changed(s.Lot, before)
	}
}
