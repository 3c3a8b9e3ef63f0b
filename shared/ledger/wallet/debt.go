package wallet

import (
	"cmp"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// maxDebtParts keeps a wallet's document small. It is more than every currency's paid and free parts.
const maxDebtParts = 400

// Debt is a moment at which a wallet owed coins, after a refund or a reversal
// had taken more of a part than there was. The wallet remembers it, so that
// undoing an earlier operation can settle it again as if that had never happened.
type Debt struct {
	Position
	Currency string `firestore:"currency"`
	Parts    purse  `firestore:"parts"` // what was owed, and the coins that paid for it
	// OwedAsPaid is how much of a debt in free coins was really one in paid
	// coins: the free coins had paid that debt, and were then taken back.
	OwedAsPaid int64 `firestore:"owedAsPaid,omitempty"`
	// Inherited is set if a transfer brought the debt. Seq is then that transfer's.
	Inherited bool `firestore:"inherited,omitempty"`
}

// Position is a place in a wallet's history. For something that happened in
// another wallet, Seq is that of the transfer from there.
type Position struct {
	Seq int64     `firestore:"seq"`
	At  time.Time `firestore:"at"`
}

// follows reports whether something at a position can have had a part in the debt.
func (d Debt) follows(p Position) bool {
	if d.Inherited {
		return d.Seq == p.Seq && !d.At.Before(p.At)
	}
	return d.Seq >= p.Seq
}

// after returns what the settlement left of Parts.
func (d Debt) after() purse {
	p := d.Parts.settled(d.At)
	p.move(paidPart, freePart, max(min(d.OwedAsPaid, -p[freePart]), 0))
	return p
}

// with settles the debt again with more coins at hand. It returns what
// the wallet then has more of, and forgets the coins that weren't needed.
func (d *Debt) with(more purse) purse {
	before := d.after()
	d.Parts = d.Parts.plus(more, 1)
	after := d.after()
	d.Parts = d.Parts.plus(after.coins(), -1)
	return after.plus(before, -1)
}

// settle pays a currency's debts out of its coins, after a change. If the change
// undoes something, undone is where that stands. The coins that come back then
// first go through each debt since, where they set free the coins that paid it.
func (t Tx) settle(uid string, w *Wallet, currency string, change purse, undone *Position) {
	have := purseOf(currency, w.Balances[currency], w.Expiring)
	debt := Debt{Position: Position{w.Seq, t.present()}, Currency: currency}
	debts := slices.Clone(w.Debts)
	if undone != nil {
		returned := change.coins()
		have = have.plus(returned, -1)
		for i := range debts {
			if d := &debts[i]; d.Currency == currency && d.follows(*undone) {
				returned = d.with(returned)
				debt.OwedAsPaid += d.after()[paidPart] - d.Parts[paidPart]
			}
		}
		have = have.plus(returned, 1)
		debt.OwedAsPaid = max(min(debt.OwedAsPaid, -change.debts().total()), 0)
	}
	have = debt.with(have)
	w.setDebts(append(debts, debt))

	balance, expiring := have.balance(currency)
	w.replaceExpiring(currency, expiring)
	t.writeAutomatic(uid, w, Entry{Kind: Settlement, Currency: currency, Balance: balance.Minus(w.Balances[currency])})
}

// Settlements finds uid's settlement entries.
func Settlements(uid string) doc.Query {
	q := History(uid) // kind has an index only in this order
	q.Field, q.Op, q.Value = "kind", doc.Equal, string(Settlement)
	return q
}

// Recall makes debts of the settlements that format 2 wrote, which remembered none.
func (w *Wallet) Recall(settlements []Entry) {
	debts, known := slices.Clone(w.Debts), max(w.RecalledSeq, w.EmptiedSeq)
	for _, e := range settlements {
		if e.Format == 2 && e.Seq > known && e.Seq <= w.Seq {
			parts := purseOf(e.Currency, Balance{}.Minus(e.Balance), nil)
			debts = append(debts, Debt{Position: Position{e.Seq, e.At}, Currency: e.Currency, Parts: parts})
			w.RecalledSeq = max(w.RecalledSeq, e.Seq)
		}
	}
	slices.SortStableFunc(debts, func(a, b Debt) int { return cmp.Compare(a.Seq, b.Seq) })
	w.setDebts(debts)
}

// owes reports whether any part of a currency is below zero.
func (w *Wallet) owes(currency string) bool {
	lasting := w.Balances[currency].Free
	for _, e := range w.Expiring {
		if e.Currency == currency {
			if lasting -= e.Amount; e.Amount < 0 {
				return true
			}
		}
	}
	return lasting < 0 || w.Balances[currency].Paid < 0
}

// setDebts drops the debts that undoing has removed. If the rest are too many,
// the oldest are joined and lose their dates: coins that return from them last.
func (w *Wallet) setDebts(debts []Debt) {
	debts = slices.DeleteFunc(debts, func(d Debt) bool { return len(d.Parts) == 0 })
	size := 0
	for _, d := range debts {
		size += len(d.Parts)
	}
	for i := 0; size > maxDebtParts && i < len(debts); {
		d := &debts[i]
		balance, _ := d.Parts.balance(d.Currency)
		size -= len(d.Parts)
		d.Parts = purseOf(d.Currency, balance, nil)
		next := i + 1 + slices.IndexFunc(debts[i+1:], func(e Debt) bool { return e.Currency == d.Currency })
		if next == i {
			size += len(d.Parts)
			i++
			continue
		}
		// What d left unpaid is in the next debt too, and must count once.
		size -= len(debts[next].Parts)
		debts[next].Parts = debts[next].Parts.plus(d.Parts, 1).plus(d.after(), -1)
		size += len(debts[next].Parts)
		debts = slices.Delete(debts, i, i+1)
	}
	if w.Debts = debts; len(debts) == 0 {
		w.Debts = nil
	}
}
