package wallet

import (
	"cmp"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// Outcome says what became of an operation afterwards. It has the id of the
// operation's first entry, under the same wallet.
type Outcome struct {
	By string `firestore:"by,omitempty"` // the reversal that undid all that was left of it

	// For a charge.
	Final   *Final `firestore:"final,omitempty"`
	Lapsed  bool   `firestore:"lapsed,omitempty"`  // it was a reservation, and ran out
	MovedBy string `firestore:"movedBy,omitempty"` // the transfer that took it, as an open reservation, to another wallet
}

// Outcome opens the outcome of one of uid's operations, which is zero if nothing has become of it.
func (t Tx) Outcome(uid, id string) *Outcome {
	t.Wallet(uid)
	return doc.Open[Outcome](t.Tx, doc.PathOf(Under(uid, Reversals), id))
}

// Undo is the undoing of all or part of an operation.
type Undo struct {
	ID       string // of the operation's first entry
	first    Entry
	changes  map[string]purse
	replayed map[string]replayed // see Replay
	// whole is set if the operation's entitlements and limits are undone too.
	whole bool
	// Returned is what the player gets back, before what the operation gave is taken.
	Returned catalog.Amounts
}

// took returns the coins that an entry took, and gave the free coins that it gave.
func (e Entry) took() purse {
	return purseOf(e.Currency, Balance{Paid: -e.Paid, Free: e.gave().total() - e.Free}, e.Drawn)
}

func (e Entry) gave() purse {
	amount, part := e.Given, freePart
	if e.Kind == Grant || e.Kind == Adjustment {
		amount = max(e.Free, 0)
	}
	if !e.ExpiresAt.IsZero() {
		part = expiringPart(e.ExpiresAt)
	}
	gave := purse{}
	gave.add(part, amount)
	return gave
}

// undo returns the undoing of an operation that costs `from` now, and is to
// cost `to`. A nil `to` undoes all of it. The coins that were taken last come back first.
func undo(id string, entries []Entry, from, to catalog.Amounts) *Undo {
	u := &Undo{ID: id, first: entries[0], changes: map[string]purse{}, whole: to == nil, Returned: from.Plus(to, -1)}
	for _, e := range entries {
		back := e.took().first(from[e.Currency]).plus(e.took().first(to[e.Currency]), -1)
		if u.whole {
			u.changes[e.Currency] = back.plus(e.gave(), -1)
		} else if len(back) > 0 {
			u.changes[e.Currency] = back
		}
	}
	return u
}

// cost is what an operation took.
func cost(entries []Entry) (cost catalog.Amounts) {
	for _, e := range entries {
		cost = cost.Plus(catalog.Amounts{e.Currency: e.took().total()}, 1)
	}
	return cost
}

// Reverse returns the undoing of all of the operation that an entry belongs to, for Post.
func (t Tx) Reverse(uid, id string) (*Undo, error) {
	id = cmp.Or(t.Entry(uid, id).Operation, id)
	entries, outcome := t.Operation(uid, id), t.Outcome(uid, id)
	if entries[0].Seq == 0 {
		return nil, fault.New(fault.UnknownOrder, "this player has no entry %.200q", id)
	}
	if err := t.Wallet(uid).CheckReversible(entries[0], *outcome, t.Now); err != nil {
		return nil, err
	}
	if outcome.Final != nil {
		return undo(id, entries, outcome.Final.Cost, nil), nil
	}
	return undo(id, entries, cost(entries), nil), nil
}

// CheckReversible says why the operation that starts with an entry can't be reversed, or returns nil.
func (w *Wallet) CheckReversible(first Entry, outcome Outcome, now time.Time) error {
	switch {
	case !slices.Contains([]Kind{Spend, Charge, Grant, Adjustment}, first.Kind):
		return fault.New(fault.InvalidRequest, "only a spend, a charge, a grant or an adjustment can be reversed, and this is a %s", first.Kind)
	case outcome.By != "":
		return errReversed(&outcome)
	case first.Seq <= w.EmptiedSeq:
		return ErrTransferred()
	case !first.ExpiresAt.IsZero() && !first.ExpiresAt.After(now):
		return fault.New(fault.Expired, "what was left of this grant has expired already")
	}
	return nil
}

// ReversalsOf finds the entries that undo all or part of any of at most doc.MaxIn operations.
func ReversalsOf(uid string, ids []string) doc.Query {
	return doc.Where(Under(uid, Entries), "reverses", doc.In, ids)
}

// Seq is the number of the operation's first entry.
func (u *Undo) Seq() int64 { return u.first.Seq }

// ErrTransferred refuses to undo an operation whose wallet has been emptied since.
func ErrTransferred() error {
	return fault.New(fault.InvalidRequest, "the wallet has been transferred since this entry; adjust the wallet that received it")
}

func errReversed(o *Outcome) error {
	return fault.New(fault.AlreadyReversed, "this entry has been reversed already").With(map[string]any{"entryId": o.By})
}

// balances returns what the undoing changes, and which of those free coins expire.
func (u *Undo) balances() (changes Balances, expiring []Expiring) {
	changes = Balances{}
	for currency, p := range u.changes {
		balance, dated := p.balance(currency)
		changes[currency], expiring = balance, append(expiring, dated...)
	}
	return changes, expiring
}

// applyUndo writes an undoing as a reversal with the id. template has the details of its first entry.
func (t Tx) applyUndo(uid, id string, template Entry, u *Undo) []Entry {
	changes, expiring := u.balances()
	entries := Entry{Kind: Reversal, Reverses: u.ID, Due: template.Due}.PerCurrency(changes)
	entries[0].Content, entries[0].Attempt = template.Content, template.Attempt
	w := t.Wallet(uid)
	closed, before := w.closeReservation(u.ID), w.Balances
	w.addExpiring(expiring)
	t.writeOperation(uid, w, id, entries)
	var unsettled []Entry
	for _, e := range entries {
		if r, ok := u.replayed[e.Currency]; ok {
			t.adopt(uid, w, e.Currency, r)
		} else {
			unsettled = append(unsettled, e)
		}
	}
	t.tidy(uid, w, unsettled, expiring, new(u.first.position()))
	t.giveWithheld(uid, w, closed, before)
	if !u.whole {
		return entries
	}
	t.Outcome(uid, u.ID).By = id
	for _, unlock := range u.first.unlocked() {
		t.Entitlement(uid, unlock.ID).takeBack(unlock.cause(u.ID, t.Now), t.Now)
	}
	for _, line := range u.first.Lines {
		t.Usage(uid, UsageID(line.ItemID, line.Group)).takeBack(u.first.position().At, line.Quantity)
	}
	return entries
}

func (e Entry) position() Position { return *cmp.Or(e.Origin, &Position{e.Seq, e.At}) }

// unlocked lists the entitlements that an operation gave. Its first entry has them all.
func (e Entry) unlocked() []Unlock {
	unlocks := Unlocks(e.Unlocks, e.UnlocksUntil)
	for _, line := range e.Lines {
		if line.Unlocks || e.Format < 2 { // format 1's lines don't say
			unlocks = append(unlocks, line.unlock())
		}
	}
	// What an operation unlocks twice over is one cause.
	var distinct []Unlock
	for _, u := range unlocks {
		if i := slices.IndexFunc(distinct, func(d Unlock) bool { return d.ID == u.ID && d.Millis > 0 == (u.Millis > 0) }); i < 0 {
			distinct = append(distinct, u)
		} else {
			distinct[i].Until, distinct[i].Millis = laterExpiry(distinct[i].Until, u.Until), distinct[i].Millis+u.Millis
		}
	}
	return distinct
}

func (l Line) unlock() Unlock { return Unlock{cmp.Or(l.Entitlement, l.ItemID), l.Until, l.Millis} }
