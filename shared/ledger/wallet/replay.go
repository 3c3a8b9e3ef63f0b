package wallet

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// A gift that was spent is paid for by the coins that were at hand at that time.
// The wallet can't know those, since it doesn't know that a gift will be taken
// back. So an operator's reversal of one works the coins out again from the entries.

// MaxReplayed bounds the entries that one reversal reads.
const MaxReplayed = 10_000

// ErrNeedsEntries says that Replay must be given the entries that it lacks.
var ErrNeedsEntries = errors.New("the wallet's entries have not all been read")

// replayed is one currency, as a wallet's operations leave it.
type replayed struct {
	coins purse
	debts []Debt
}

// Replay has an undoing that takes a gift back end in the wallet that the other
// operations alone give. read has entries of the wallet, by id. Where they don't
// explain its coins, as after a transfer of expiring ones, the coins at hand pay for the gift.
func (t Tx) Replay(uid string, u *Undo, read map[string]Entry) error {
	w, gifts := t.Wallet(uid), false
	for _, change := range u.changes {
		gifts = gifts || len(change.debts()) > 0
	}
	if !gifts || w.Seq-w.EmptiedSeq > MaxReplayed {
		return nil
	}
	t.WriteRefills(uid)
	entries := doc.Opened[Entry](t.Tx, Under(uid, Entries))
	maps.Copy(entries, read)
	maps.DeleteFunc(entries, func(_ string, e Entry) bool { return e.Seq <= w.EmptiedSeq || e.Seq > w.Seq })
	if int64(len(entries)) < w.Seq-w.EmptiedSeq {
		return ErrNeedsEntries
	}
	u.replayed = map[string]replayed{}
	for currency := range u.changes {
		steps, have := standing(entries, currency), purseOf(currency, w.Balances[currency], w.Expiring)
		if maps.Equal(replay(steps, currency, t.Now).coins, have) && !t.Catalog.HasEnded(currency, t.Now) {
			u.replayed[currency] = replay(slices.DeleteFunc(steps, func(s *step) bool { return s.id == u.ID }), currency, t.Now)
		}
	}
	return nil
}

// step is what one operation does to a currency, less what has been undone of it.
type step struct {
	id string
	Position
	change purse
	gave   purse // a part of change
}

// standing lists a currency's operations in order. Settlements and expiries follow from them.
func standing(entries map[string]Entry, currency string) (steps []*step) {
	byID, refunds := map[string]*step{}, map[string]*step{}
	for _, id := range slices.SortedFunc(maps.Keys(entries), func(a, b string) int { return cmp.Compare(entries[a].Seq, entries[b].Seq) }) {
		e := entries[id]
		if e.Currency != currency || e.Kind == Settlement || e.Kind == Expiry {
			continue
		}
		s := &step{id: cmp.Or(e.Operation, id), Position: Position{e.Seq, cmp.Or(e.Due, e.At)}, change: purseOf(currency, e.Balance, nil)}
		switch undone, refund := byID[e.Reverses], refunds[e.ReceiptID]; {
		case slices.Contains([]Kind{Spend, Charge, Grant, Adjustment}, e.Kind):
			s.change, s.gave = e.gave().plus(e.took(), -1), e.gave()
		case e.Kind == Reversal && undone != nil && strings.HasPrefix(id, string(Adjustment)):
			undone.change, s.change = nil, nil
		case e.Kind == Reversal && undone != nil: // a settlement takes a charge's gift back at its own time
			took := undone.gave.plus(undone.change, -1)
			change := took.plus(took.first(took.total()-e.Total()-undone.gave.total()), -1).plus(undone.gave, -1)
			undone.change, s.change = undone.change.plus(change.coins(), 1), change.debts()
		case e.Kind == Refund && (refund == nil || refund.done()):
			refunds[e.ReceiptID] = s
		case e.Kind == RefundReversal && refund != nil:
			refund.change, s.change = refund.change.plus(s.change, 1), nil
		}
		steps, byID[s.id] = append(steps, s), s
	}
	return steps
}

// done reports whether nothing is left of what a step took.
func (s *step) done() bool { return len(s.change.debts()) == 0 }

// replay returns what the steps leave at a time.
func replay(steps []*step, currency string, now time.Time) (r replayed) {
	expire := func(at time.Time) {
		due := expiringPart(at)
		maps.DeleteFunc(r.coins, func(part string, _ int64) bool { return part <= due })
	}
	r.coins = purse{}
	for _, s := range steps {
		expire(s.At)
		for part, amount := range s.change {
			r.coins.add(part, amount)
		}
		if len(s.change) > 0 && len(r.coins.debts()) > 0 {
			debt := Debt{Position: s.Position, Currency: currency}
			r.coins = debt.with(r.coins)
			r.debts = append(r.debts, debt)
		}
	}
	expire(now)
	return r
}

// adopt makes a currency what a replay has left. Coins that would have been spent
// before their date, had the gift never come, turn out not to have expired.
func (t Tx) adopt(uid string, w *Wallet, currency string, r replayed) {
	balance, expiring := r.coins.balance(currency)
	change := balance.Minus(w.Balances[currency])
	t.writeAutomatic(uid, w, Entry{Kind: Settlement, Currency: currency, Balance: Balance{change.Paid, -change.Paid}})
	t.writeAutomatic(uid, w, Entry{Kind: Expiry, Currency: currency, Balance: Balance{Free: change.Total()}, Due: t.Now})
	w.replaceExpiring(currency, expiring)
	debts := append(slices.DeleteFunc(slices.Clone(w.Debts), func(d Debt) bool { return d.Currency == currency && !d.Inherited }), r.debts...)
	slices.SortStableFunc(debts, func(a, b Debt) int { return cmp.Compare(a.Seq, b.Seq) })
	w.setDebts(debts)
}
