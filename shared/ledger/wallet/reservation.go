package wallet

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// These keep a wallet's document small.
const (
	maxReservations  = 100
	maxReservedDates = 2000
)

// Reservation is a charge that undoes itself unless it is settled in time. Its
// coins have left the balance. It repeats what the entries say, for the app's listener.
type Reservation struct {
	EntryID  string          `firestore:"entryId"`
	SettleBy time.Time       `firestore:"settleBy"`
	Amounts  catalog.Amounts `firestore:"amounts,omitempty"`
	Given    catalog.Amounts `firestore:"given,omitempty"`
	Drawn    []Expiring      `firestore:"drawn,omitempty"`
	// Withheld is the refills that came while it was open, and have room only if reserved coins stay away.
	Withheld catalog.Amounts `firestore:"withheld,omitempty"`
}

// net is how much undoing the reservation would add to a balance.
func (r Reservation) net(currency string) int64 { return max(r.Amounts[currency]-r.Given[currency], 0) }

// Reserved adds up what the open reservations have taken.
func (w *Wallet) Reserved() (reserved catalog.Amounts) {
	for _, r := range w.Reservations {
		reserved = reserved.Plus(r.Amounts, 1)
	}
	return reserved
}

func (w *Wallet) setReservations(open []Reservation) {
	if w.Reservations, w.Reserving = open, len(open) > 0; len(open) == 0 {
		w.Reservations = nil
	}
}

func (w *Wallet) checkRoomToReserve() error {
	dates := 0
	for _, r := range w.Reservations {
		dates += len(r.Drawn)
	}
	if len(w.Reservations) < maxReservations && dates < maxReservedDates {
		return nil
	}
	return fault.New(fault.RateLimited, "the player has %d open reservations, which is all that a wallet holds; settle one first", len(w.Reservations))
}

func (w *Wallet) reserve(id string, entries []Entry, withheld catalog.Amounts) {
	r := Reservation{EntryID: id, SettleBy: entries[0].SettleBy, Amounts: cost(entries), Withheld: withheld}
	for _, e := range entries {
		r.Given, r.Drawn = r.Given.Plus(catalog.Amounts{e.Currency: e.Given}, 1), append(r.Drawn, e.Drawn...)
	}
	w.setReservations(append(slices.Clone(w.Reservations), r))
	w.Format = Format // older code would let an operator undo it a second time
}

// closeReservation takes a reservation off the wallet. It returns it, or zero if it wasn't open.
func (w *Wallet) closeReservation(id string) (closed Reservation) {
	if i := slices.IndexFunc(w.Reservations, func(r Reservation) bool { return r.EntryID == id }); i >= 0 {
		closed = w.Reservations[i]
		w.setReservations(slices.Delete(slices.Clone(w.Reservations), i, i+1))
	}
	return closed
}

// reservedBy reads the charge behind a reservation. It is nil until it has been fetched.
func (t Tx) reservedBy(uid string, r Reservation) []Entry {
	entries, _ := t.Operation(uid, r.EntryID), t.Outcome(uid, r.EntryID)
	if slices.ContainsFunc(entries, func(e Entry) bool { return e.Seq == 0 }) {
		t.Fail(fmt.Errorf("the reservation %s has no entry", r.EntryID))
		return nil
	}
	return entries
}

// ReleaseAll undoes every open reservation now, before the wallet is erased.
func (t Tx) ReleaseAll(uid string) {
	for w := t.Wallet(uid); len(w.Reservations) > 0; {
		t.release(uid, w, w.Reservations[0])
	}
}

// release undoes a reservation that was not settled in time.
func (t Tx) release(uid string, w *Wallet, r Reservation) {
	entries := t.reservedBy(uid, r)
	if entries == nil {
		w.closeReservation(r.EntryID) // so that the caller goes on, and one read fetches all the charges
		return
	}
	template := Entry{}
	if r.SettleBy.Before(t.Now) {
		template.Due = r.SettleBy
	}
	t.refill(uid, w, t.present(), false)
	t.applyUndo(uid, reversalOf(r.EntryID), template, undo(r.EntryID, entries, cost(entries), nil))
	t.Outcome(uid, r.EntryID).Lapsed = true
}

// reversalOf is the id of the entry that gives a charge's coins back. Only one
// ever does, apart from an operator's.
func reversalOf(chargeID string) string {
	return string(Reversal) + strings.TrimPrefix(chargeID, string(Charge))
}

// Final is how a charge was settled.
type Final struct {
	Cost    catalog.Amounts `firestore:"cost,omitempty"`
	Undone  bool            `firestore:"undone,omitempty"` // with all that it gave
	Attempt string          `firestore:"attempt"`          // see Entry.Attempt
}

// Settled is the result of settling a charge. But for the balances, a replay has the first one's.
type Settled struct {
	Charged, Returned catalog.Amounts
	Replayed          bool
}

// Settle sets what the charge with the id finally costs, once. A nil amount keeps
// all of it, and an empty one undoes all of it, even before the charge has arrived.
func (t Tx) Settle(r Request, id string, amount catalog.Amounts) (Settled, error) {
	w, entries, outcome := t.Wallet(r.UID), t.Operation(r.UID, id), t.Outcome(r.UID, id)
	first, charged := entries[0], cost(entries)
	final := Final{Cost: amount, Undone: amount != nil && len(amount) == 0, Attempt: r.Attempt}
	if amount == nil {
		final.Cost = charged
	}
	settled := Settled{Charged: final.Cost, Returned: charged.Plus(final.Cost, -1)}
	keepsAll := !final.Undone && len(settled.Returned) == 0
	switch {
	case outcome.Lapsed && !final.Undone:
		return settled, fault.New(fault.Expired, "the reservation was not settled by its settleBy, and has been undone")
	case outcome.Final != nil && (outcome.Final.Undone != final.Undone || !maps.Equal(outcome.Final.Cost, final.Cost)):
		return settled, fault.New(fault.AlreadySettled, "this charge has been settled for another amount").
			With(map[string]any{"charged": outcome.Final.Cost.WithCoins()})
	case outcome.Final != nil:
		settled.Replayed = outcome.Final.Attempt != r.Attempt
		return settled, nil
	case first.Seq == 0 && !final.Undone:
		return settled, fault.New(fault.UnknownOrder, "this player has no charge with this idempotencyKey")
	case outcome.By != "" && !final.Undone:
		return settled, errReversed(outcome)
	case exceeds(final.Cost, charged):
		return settled, fault.New(fault.InvalidRequest, "amount is more than was charged").With(map[string]any{"charged": charged.WithCoins()})
	case !keepsAll && !final.Undone && (len(first.Lines)+len(first.Unlocks) > 0 || slices.ContainsFunc(entries, func(e Entry) bool { return e.Given > 0 })):
		return settled, fault.New(fault.InvalidRequest, "a charge with items, gives or unlocks is settled whole or for 0")
	case !keepsAll && outcome.By == "" && first.Seq != 0 && first.Seq <= w.EmptiedSeq:
		return settled, ErrTransferred()
	}

	to := final.Cost
	if final.Undone {
		to = nil
	}
	u := undo(id, entries, charged, to)
	changes, _ := u.balances()
	if err := w.admit(r, changes); err != nil {
		return settled, err
	}
	t.refill(r.UID, w, t.Now, false)
	switch {
	case first.Seq == 0:
		// This takes the charge's place, so that Post needs no further read to refuse it.
		t.write(r.UID, w, id, Entry{Kind: Reversal, Currency: catalog.Coins, Reverses: id})
		outcome.By = id
	case !keepsAll && outcome.By == "":
		t.applyUndo(r.UID, reversalOf(id), Entry{}, u)
	}
	t.giveWithheld(r.UID, w, w.closeReservation(id), w.Balances)
	outcome.Final, w.Format = &final, Format
	return settled, nil
}

func exceeds(a, b catalog.Amounts) bool {
	for currency, n := range a {
		if n > b[currency] {
			return true
		}
	}
	return false
}
