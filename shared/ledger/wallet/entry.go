package wallet

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Kind says why a balance changed.
type Kind string

// The kinds of entry.
const (
	Purchase       Kind = "purchase"
	Refund         Kind = "refund"
	RefundReversal Kind = "refund_reversal"
	Spend          Kind = "spend"
	Grant          Kind = "grant"
	Transfer       Kind = "transfer"
	Settlement     Kind = "settlement"
	Expiry         Kind = "expiry"
	Charge         Kind = "charge"
	Adjustment     Kind = "adjustment"
	Import         Kind = "import"
	Reversal       Kind = "reversal"
	Refilled       Kind = "refill"
)

// Entry is one change to the balance of one currency. It is never changed: a
// correction is a new entry.
type Entry struct {
	Format   int64  `firestore:"format,omitempty"` // absent in format 1
	Seq      int64  `firestore:"seq"`
	Kind     Kind   `firestore:"kind"`
	Currency string `firestore:"currency"`
	Balance
	At time.Time `firestore:"at"`
	// Due is when an expiry's coins expired, or a reservation ran out. The entry
	// follows with the wallet's next write. Older entries lack it.
	Due time.Time `firestore:"dueAt,omitempty"`

	// Operation is the id of the first entry, if there are entries in several currencies.
	Operation string   `firestore:"operation,omitempty"`
	Others    []string `firestore:"others,omitempty"` // in the first: the other currencies

	Lines        []Line     `firestore:"lines,omitempty"`
	Reason       string     `firestore:"reason,omitempty"`
	Given        int64      `firestore:"given,omitempty"`        // free coins that a spend or a charge gave; Free includes them
	Drawn        []Expiring `firestore:"drawn,omitempty"`        // expiring coins that it took
	ExpiresAt    time.Time  `firestore:"expiresAt,omitempty"`    // of the coins that it gave
	Unlocks      []string   `firestore:"unlocks,omitempty"`      // entitlements that it gave, besides those of Lines
	UnlocksUntil time.Time  `firestore:"unlocksUntil,omitempty"` // when a grant's Unlocks end
	Metadata     string     `firestore:"metadata,omitempty"`     // the caller's JSON
	Reverses     string     `firestore:"reverses,omitempty"`     // the entry that a reversal undoes

	SettleBy time.Time `firestore:"settleBy,omitempty"` // of a charge that is a reservation
	// Origin is set on a reservation that a transfer brought, and is where the first charge stood.
	Origin *Position `firestore:"origin,omitempty"`

	// PaidBefore is set on a transfer into a wallet, so that its lots can be found without reading every later entry.
	PaidBefore *int64 `firestore:"paidBefore,omitempty"`

	UpTo     int64     `firestore:"upTo,omitempty"` // of a refill: the balance that it could not pass
	Imported *Imported `firestore:"imported,omitempty"`

	// For a purchase and its refunds.
	Source    string `firestore:"source,omitempty"`
	ReceiptID string `firestore:"receiptId,omitempty"`
	Store     string `firestore:"store,omitempty"`

	// Content is a hash of what a request to Post asked for.
	Content string `firestore:"content,omitempty"`
	// Attempt names the request that wrote the entry. If its commit landed but
	// reported failure, it finds its own entry and doesn't call that a replay.
	Attempt string `firestore:"attempt,omitempty"`
}

// Imported is all the paid coins that have been imported for a player, as of one
// import entry, and what they cost.
type Imported struct {
	ID    string `firestore:"id"` // the same in each import of that player
	Paid  int64  `firestore:"paid"`
	Value Money  `firestore:"value,omitempty"` // zero if it is unknown
	// ValueBefore is the Value of the import before, whose entry may be in another wallet.
	ValueBefore Money  `firestore:"valueBefore,omitempty"`
	Country     string `firestore:"country,omitempty"` // where they were bought, in two letters, if that is known
}

// Money is an amount of real money.
type Money struct {
	Micros   int64  `firestore:"micros"`
	Currency string `firestore:"currency"` // ISO 4217
}

// Line is an item bought with coins, or a product bought with money.
type Line struct {
	ItemID    string `firestore:"itemId,omitempty"`
	ProductID string `firestore:"productId,omitempty"`
	Quantity  int64  `firestore:"quantity"`
	Price     int64  `firestore:"price,omitempty"`   // of one item, in the entry's currency
	Unlocks   bool   `firestore:"unlocks,omitempty"` // the item became an entitlement

	// Of an item, where the catalog gave it these.
	Entitlement string    `firestore:"entitlement,omitempty"` // what it unlocked, if not its own id
	Until       time.Time `firestore:"until,omitempty"`       // when a rental ends
	Millis      int64     `firestore:"millis,omitempty"`      // the time that a pass adds
	Group       string    `firestore:"group,omitempty"`       // whose limit it counted against
}

// Entry opens one of uid's entries, which is zero if there is none.
func (t Tx) Entry(uid, id string) *Entry {
	t.Wallet(uid)
	return doc.Open[Entry](t.Tx, doc.PathOf(Under(uid, Entries), id))
}

// Operation reads the entry with an id and, if it is the first of several, the others.
func (t Tx) Operation(uid, id string) []Entry {
	entries := []Entry{*t.Entry(uid, id)}
	for _, currency := range entries[0].Others {
		entries = append(entries, *t.Entry(uid, id+"-"+currency))
	}
	return entries
}

// PerCurrency returns a copy of e for each of the changes, coins first.
func (e Entry) PerCurrency(changes Balances) (entries []Entry) {
	for _, e.Currency = range changes.currencies() {
		e.Balance = changes[e.Currency]
		entries = append(entries, e)
	}
	return entries
}

// Append changes uid's balances by one entry for each currency. The first has
// the given id, and the others add their currency to it. expiring says which
// of their free coins expire.
func (t Tx) Append(uid, id string, entries []Entry, expiring ...Expiring) {
	t.WriteRefills(uid)
	t.append(uid, id, entries, nil, expiring)
}

// WriteRefills adds the entries of what has accrued until now, as any change to the wallet does first.
func (t Tx) WriteRefills(uid string) { t.refill(uid, t.Wallet(uid), t.Now, true) }

// AppendUndoing is Append for entries that undo what stands at a position, such
// as a refund. The settlements that it caused are undone too.
func (t Tx) AppendUndoing(uid, id string, entries []Entry, undone Position, expiring ...Expiring) {
	t.WriteRefills(uid)
	t.append(uid, id, entries, &undone, expiring)
}

func (t Tx) append(uid, id string, entries []Entry, undone *Position, expiring []Expiring) {
	w := t.Wallet(uid)
	w.addExpiring(expiring)
	t.writeOperation(uid, w, id, entries)
	t.tidy(uid, w, entries, expiring, undone)
}

// tidy follows an operation's entries with the settlements and expiries that they call for.
func (t Tx) tidy(uid string, w *Wallet, entries []Entry, expiring []Expiring, undone *Position) {
	arrived := t.Now
	for _, e := range entries {
		arrived = cmp.Or(e.Due, arrived) // the coins of a reservation came back when it ran out
		if undone != nil || w.owes(e.Currency) {
			t.settle(uid, w, e.Currency, purseOf(e.Currency, e.Balance, expiring), undone)
		}
	}
	t.expire(uid, w, arrived)
	w.limitExpiring()
	w.windClocks(t.Catalog)
}

func (t Tx) writeOperation(uid string, w *Wallet, id string, entries []Entry) {
	for i, e := range entries {
		if e.Others = nil; len(entries) > 1 {
			e.Operation = id
		}
		if i > 0 {
			t.write(uid, w, id+"-"+e.Currency, e)
			continue
		}
		for _, other := range entries[1:] {
			e.Others = append(e.Others, other.Currency)
		}
		t.write(uid, w, id, e)
	}
}

func (t Tx) write(uid string, w *Wallet, id string, e Entry) {
	slot := doc.OpenNew[Entry](t.Tx, doc.PathOf(Under(uid, Entries), id))
	if slot.Seq != 0 {
		t.Fail(fmt.Errorf("the entry id %s is taken", id))
		return
	}
	w.Seq++
	w.Balances = w.Balances.Plus(Balances{e.Currency: e.Balance})
	e.Format, e.Seq, e.At = Format, w.Seq, t.Now
	*slot = e
	if t.Observer != nil {
		t.Observer.Wrote(uid, id, e, w.Balances)
	}

	w.noteEnds(t.Catalog)
	if w.DebtSince = cmp.Or(w.DebtSince, t.Now); !w.Balances.inDebt() {
		w.DebtSince = time.Time{}
	}
}

// writeAutomatic writes an entry that no request asked for. Its number makes its id unique.
func (t Tx) writeAutomatic(uid string, w *Wallet, e Entry) {
	if e.Balance != (Balance{}) {
		t.write(uid, w, string(e.Kind)+"-"+strconv.FormatInt(w.Seq+1, 10), e)
	}
}
