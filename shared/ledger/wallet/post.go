package wallet

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

const (
	maxKeyLength  = 255
	maxNoteLength = 1000
)

// ErrNoWallet says that a request would create a wallet, and wasn't allowed to.
var ErrNoWallet = errors.New("the player has no wallet")

// Request says who asks for a change, and under which idempotency key.
type Request struct {
	UID      string
	Kind     Kind // each kind has its own keys
	Key      string
	Reason   string
	Metadata string // not part of the content: a replay returns the first one
	Attempt  string // see Entry.Attempt
	// MayCreate is set once the account is known to exist. Otherwise a request
	// could bring back the wallet of an account that was just erased.
	MayCreate bool
}

// Change is what a request does to a wallet.
type Change struct {
	Take      catalog.Amounts // expiring coins first, then other free ones, then paid; never more than there is
	TakePaid  catalog.Amounts // the part of Take that only paid coins may cover
	Give      catalog.Amounts // as free coins
	ExpiresAt time.Time       // of those, unless it is zero
	Unlock    []Unlock
	Lines     []PricedLine
	Reserve   time.Duration // how long the change waits to be settled, unless it is zero
	Conditions

	// An import sets balances part by part, even into debt, and says what they cost.
	Exact    Balances
	Imported map[string]*Imported

	Undo *Undo // in place of all the above
}

// Unlock is an entitlement that a change gives.
type Unlock struct {
	ID     string
	Until  time.Time // zero is forever
	Millis int64     // in place of Until: the time that a pass adds
}

func (u Unlock) cause(entryID string, now time.Time) Cause {
	if u.Millis > 0 {
		return Cause{EntryID: entryID, From: now, Millis: u.Millis}
	}
	return Cause{EntryID: entryID, ExpiresAt: u.Until}
}

// Unlocks returns entitlements that last until one time.
func Unlocks(ids []string, until time.Time) (unlocks []Unlock) {
	for _, id := range ids {
		unlocks = append(unlocks, Unlock{ID: id, Until: until})
	}
	return unlocks
}

// PricedLine is a line of an order, with the price of one item.
type PricedLine struct {
	Line
	Prices   catalog.Amounts
	Limit    catalog.Limit // the line counts against it, unless it is zero
	Requires string        // an entitlement that must be live, unless it is empty
}

// Posted is the result of a request. But for Balances, a replay has the first one's.
type Posted struct {
	EntryID  string
	Changes  Balances
	Given    catalog.Amounts // the part of Changes that a spend or a charge gave
	Metadata string
	SettleBy time.Time // of a reservation
	Balances Balances
	Replayed bool
}

// EntryID derives an entry's id from an idempotency key. Hashing makes any text a valid id.
func EntryID(kind Kind, key string) (string, error) {
	if n := utf8.RuneCountInString(key); n < 1 || n > maxKeyLength {
		return "", fault.New(fault.InvalidRequest, "idempotencyKey must have 1 to %d characters, not %d", maxKeyLength, n)
	}
	return string(kind) + "-" + doc.Key(key), nil
}

// CheckNote refuses free text that is too long, or is required and missing.
func CheckNote(field, text string, required bool) error {
	if required && strings.TrimSpace(text) == "" {
		return fault.New(fault.InvalidRequest, "%s is required", field)
	}
	if utf8.RuneCountInString(text) > maxNoteLength {
		return fault.New(fault.InvalidRequest, "%s may have at most %d characters", field, maxNoteLength)
	}
	return nil
}

// Post makes a change once per key. The same key with the same content is a
// replay, and with other content is key_reused. Only a new request calls plan,
// so a replay doesn't depend on today's prices. A refusal stores nothing. A spend
// or a charge that has been undone is already_reversed, so nobody delivers its goods.
func (t Tx) Post(r Request, content string, plan func() (Change, error)) (Posted, error) {
	id, err := EntryID(r.Kind, r.Key)
	if err != nil {
		return Posted{}, err
	}
	entries := t.Operation(r.UID, id)
	if entries[0].Seq == 0 {
		change, err := plan()
		if err == nil {
			entries, err = t.apply(r, id, content, change) // opening them again would cost a read
		}
		if err != nil {
			return Posted{}, err
		}
	} else if entries[0].Reverses == id {
		return Posted{}, errReversed(&Outcome{By: id}) // it was settled for 0 before it came
	} else if later := entries[len(entries)-1].Seq < t.Wallet(r.UID).Seq; later && (r.Kind == Spend || r.Kind == Charge) {
		// A reversal is a later entry. Most retries meet none, and so save this read.
		if outcome := t.Outcome(r.UID, id); outcome.By != "" && entries[0].content() == content {
			return Posted{}, errReversed(outcome)
		}
	}
	entry := entries[0]
	if entry.content() != content {
		return Posted{}, fault.New(fault.KeyReused, "this idempotencyKey was used for another %s", r.Kind)
	}
	posted := Posted{EntryID: id, Changes: changesOf(entries), Metadata: entry.Metadata, SettleBy: entry.SettleBy, Balances: t.Shown(r.UID), Replayed: entry.Attempt != r.Attempt}
	for _, e := range entries {
		posted.Given = posted.Given.Plus(catalog.Amounts{e.Currency: e.Given}, 1)
	}
	return posted, nil
}

// Content hashes the parts of a request that a replay must repeat.
func Content(parts ...any) string {
	text, _ := json.Marshal(parts) // plain values always marshal, and maps do so in order
	return doc.Key(string(text))[:32]
}

// content works the hash out for an entry of format 1, which didn't store it.
func (e *Entry) content() string {
	switch {
	case e.Content != "":
		return e.Content
	case e.Kind == Grant:
		return Gift{Amount: catalog.Amounts{catalog.Coins: e.Free}}.content()
	}
	return Order{Lines: e.Lines}.content()
}

func (t Tx) apply(r Request, id, content string, c Change) ([]Entry, error) {
	w := t.Wallet(r.UID)
	if c.Undo != nil {
		changes, _ := c.Undo.balances()
		if err := w.admit(r, changes); err != nil {
			return nil, err
		}
		t.refill(r.UID, w, t.Now, true)
		return t.applyUndo(r.UID, id, Entry{Content: content, Attempt: r.Attempt}, c.Undo), nil
	}
	if err := t.check(r.UID, c); err != nil {
		return nil, err
	}
	balances, _ := t.Refilled(r.UID)
	taken, err := balances.take(c)
	if err != nil {
		return nil, err
	}
	changes := taken.Plus(c.Exact)
	for _, currency := range slices.Sorted(maps.Keys(c.Give)) {
		if t.Catalog.HasEnded(currency, t.Now) {
			return nil, fault.New(fault.Expired, "the currency %s has ended", currency)
		}
		changes[currency] = changes[currency].Plus(Balance{Free: c.Give[currency]})
	}
	if len(changes) == 0 {
		changes[catalog.Coins] = Balance{} // the entry is what makes the key count
	}
	if err := w.admit(r, changes); err != nil {
		return nil, err
	}
	if err := w.checkRoomToReserve(); err != nil && c.Reserve > 0 {
		return nil, err
	}

	t.refill(r.UID, w, t.Now, r.Kind != Import) // imported coins count towards a full start
	entries := Entry{Kind: r.Kind, Reason: r.Reason, ExpiresAt: c.ExpiresAt}.PerCurrency(changes)
	var expiring []Expiring
	for i := range entries {
		e := &entries[i]
		e.Drawn, e.Imported = w.soonest(e.Currency, -taken[e.Currency].Free), c.Imported[e.Currency]
		for _, drawn := range e.Drawn {
			expiring = append(expiring, drawn.negated())
		}
		if !c.ExpiresAt.IsZero() {
			expiring = append(expiring, Expiring{e.Currency, c.Give[e.Currency], c.ExpiresAt})
		}
		if r.Kind == Spend || r.Kind == Charge {
			e.Given = c.Give[e.Currency]
		}
		for _, line := range c.Lines {
			if line.Price = line.Prices[e.Currency]; i == 0 || line.Price > 0 {
				e.Lines = append(e.Lines, line.Line)
			}
		}
	}
	first := &entries[0]
	first.Metadata, first.Content, first.Attempt = r.Metadata, content, r.Attempt
	for _, unlock := range c.Unlock {
		first.Unlocks = append(first.Unlocks, unlock.ID)
		t.Entitlement(r.UID, unlock.ID).Give(unlock.cause(id, t.Now), t.Now)
		if r.Kind == Grant {
			first.UnlocksUntil = unlock.Until
		}
	}
	for _, line := range c.Lines {
		if line.Unlocks {
			t.Entitlement(r.UID, line.unlock().ID).Give(line.unlock().cause(id, t.Now), t.Now)
		}
		if line.Limit.Count > 0 {
			t.Usage(r.UID, UsageID(line.ItemID, line.Group)).count(t.Catalog, line.Limit, t.Now, line.Quantity)
		}
	}
	if c.Reserve > 0 {
		first.SettleBy = t.Now.Add(c.Reserve)
		w.reserve(id, entries, nil)
	}
	t.append(r.UID, id, entries, nil, expiring)
	return entries, nil
}

// admit refuses a change that the wallet can't take in, whatever it is for.
func (w *Wallet) admit(r Request, changes Balances) error {
	switch err := w.CheckRoom(changes); {
	case w.MovingTo != "":
		return ErrMoving()
	case err != nil:
		return err
	case !w.Exists() && w.Seq == 0 && !r.MayCreate:
		return ErrNoWallet
	}
	return nil
}

// take works out which parts pay for a change, and refuses it if any currency is short.
func (b Balances) take(c Change) (Balances, error) {
	taken := Balances{}
	for _, currency := range slices.Sorted(maps.Keys(c.Take)) {
		have, amount, paidOnly := b[currency], c.Take[currency], c.TakePaid[currency]
		short := func(what string, need, has int64) error {
			return fault.New(fault.InsufficientFunds, "this takes %d %s and the balance has %d", need, what, has).
				With(map[string]any{"total": need, "balance": has, "currency": currency})
		}
		if have.Total() < amount {
			return nil, short(currency, amount, have.Total())
		}
		if have.Paid < paidOnly {
			return nil, short("paid "+currency, paidOnly, have.Paid)
		}
		free := min(have.Free, amount-paidOnly)
		taken[currency] = Balance{Paid: free - amount, Free: -free}
	}
	return taken, nil
}

// CheckCurrencies refuses a currency that the catalog lacks.
func (t Tx) CheckCurrencies(amounts ...catalog.Amounts) error {
	for _, a := range amounts {
		for _, currency := range slices.Sorted(maps.Keys(a)) {
			if !t.Catalog.HasCurrency(currency) {
				return fault.New(fault.InvalidRequest, "the catalog has no currency %.100q", currency).Because(catalog.ErrUnknownCurrency)
			}
		}
	}
	return nil
}
