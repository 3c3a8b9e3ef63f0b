package event

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Log collects the events of one run of one decision.
type Log struct {
	drafts   []*draft
	latest   map[string]*draft  // by uid
	returned map[string]float64 // the share of each purchase that was given back, as last seen
}

// draft is an event whose decision isn't over.
type draft struct {
	Event
	changes, settlement, balances wallet.Balances
	entitlements                  []string
}

// Record runs a decision, and adds its events to the same commit. nonce must be
// random, and the same in each run of that decision.
func Record[T any](t wallet.Tx, settings *config.Events, nonce string, decide func(wallet.Tx) (T, error)) (T, error) {
	log := &Log{latest: map[string]*draft{}, returned: map[string]float64{}}
	t.Observer = log
	answer, refusal := decide(t) // a refusal is committed too, with any expiry that came before it
	for i, d := range log.drafts {
		// An erased wallet is nobody's, but a refund of its purchases still changes revenue.
		if wanted(settings, d.Type) && (!wallet.IsErased(d.UID) || d.Purchase != nil) {
			d.store(t.Tx, nonce+"/"+strconv.Itoa(i))
		}
	}
	return answer, refusal
}

// LogOf returns the log of a decision, or nil if events are off.
func LogOf(t wallet.Tx) *Log {
	log, _ := t.Observer.(*Log)
	return log
}

func (l *Log) begin(uid, eventType string, seq int64, balances wallet.Balances) *draft {
	d := &draft{Event: Event{Type: eventType, UID: uid, Seq: seq}, balances: balances}
	l.drafts, l.latest[uid] = append(l.drafts, d), d
	return d
}

// Wrote implements wallet.Observer. An entry begins an event, unless it is part of the one before it.
func (l *Log) Wrote(uid, id string, e wallet.Entry, after wallet.Balances) {
	d, change := l.latest[uid], wallet.Balances{e.Currency: e.Balance}
	switch {
	case e.Kind == wallet.Settlement && d == nil:
		return // of a debt from format 1, which no operation of this commit caused
	case e.Kind == wallet.Settlement:
		d.settlement = d.settlement.Plus(change)
	case d != nil && e.Operation != "" && e.Operation == d.EntryID,
		d != nil && e.Kind == wallet.Expiry && d.Type == string(wallet.Expiry): // hundreds of dates can pass at once
		d.changes = d.changes.Plus(change)
	default:
		d = l.begin(uid, string(e.Kind), e.Seq, after)
		d.changes = change
		d.describe(id, e)
	}
	d.Seq, d.balances = e.Seq, after
}

// describe copies the details of an operation's first entry.
func (d *draft) describe(id string, e wallet.Entry) {
	d.EntryID, d.Reverses, d.ExpiresAt, d.SettleBy = id, e.Reverses, e.ExpiresAt, e.SettleBy
	d.describePurpose(e)
}

// describePurpose copies what an operation was for. A reversal repeats that of the operation which it undoes.
func (d *draft) describePurpose(e wallet.Entry) {
	d.Reason, d.Metadata = e.Reason, json.RawMessage(e.Metadata)
	if e.ReceiptID != "" {
		return // its lines are products, and Purchased describes them
	}
	d.entitlements = e.EntitlementIDs()
	for _, line := range e.Lines {
		d.Items = append(d.Items, api.Line{ItemID: line.ItemID, Quantity: line.Quantity})
	}
}

// Transfer is t.Transfer between two open wallets, with one event for each. The
// entries that take open reservations across are copies, and are part of those.
func Transfer(t wallet.Tx, from, to, id string) (wallet.Balances, error) {
	l := LogOf(t)
	if l == nil {
		return t.Transfer(from, to, id)
	}
	start := len(l.drafts)
	moved, err := t.Transfer(from, to, id)
	written, joined := l.drafts[start:], map[string]*draft{}
	l.drafts = l.drafts[:start:start]
	for _, part := range written {
		d := joined[part.UID]
		switch wallet.Kind(part.Type) {
		case wallet.Transfer, wallet.Reversal, wallet.Charge:
			if d == nil {
				d = l.begin(part.UID, string(wallet.Transfer), 0, nil)
				d.EntryID, d.From, d.To, joined[part.UID] = id, from, to, d
			}
			d.changes, d.settlement = d.changes.Plus(part.changes), d.settlement.Plus(part.settlement)
			d.Seq, d.balances = part.Seq, part.balances
		default:
			l.drafts, l.latest[part.UID] = append(l.drafts, part), part
		}
	}
	return moved, err
}

// Erasing notes that uid's wallet is about to be erased.
func Erasing(t wallet.Tx, uid string, w *wallet.Wallet) {
	if l := LogOf(t); l != nil && w.Exists() {
		l.begin(uid, Erasure, w.Seq, nil).changes = w.Balances.Negated()
	}
}

// store writes the event. It only looks at documents that the decision has
// opened, so that it never costs a read.
func (d *draft) store(tx *doc.Tx, nonce string) {
	// Writing the wallet makes the version true, and lets only one try of the commit land.
	tx.Touch(wallet.Path(d.UID))
	d.Version = doc.Peek[wallet.Wallet](tx, wallet.Path(d.UID)).Version + 1
	d.ID, d.Time = doc.Key(nonce, d.UID, strconv.FormatInt(d.Version, 10))[:32], tx.Now

	coins := wallet.Balances{catalog.Coins: {}}
	d.Changes, d.Balances = shown(d.changes.NonZero().Plus(coins)), shown(d.balances.Plus(coins))
	d.Settlement = shown(d.settlement.NonZero())
	if d.Reverses != "" {
		if undone := doc.Peek[wallet.Entry](tx, doc.PathOf(wallet.Under(d.UID, wallet.Entries), d.Reverses)); undone != nil {
			d.describePurpose(*undone)
		}
	}
	d.Entitlements = map[string]Entitlement{}
	for _, id := range d.entitlements {
		if e := doc.Peek[wallet.Entitlement](tx, doc.PathOf(wallet.Under(d.UID, wallet.Entitlements), id)); e != nil {
			d.Entitlements[id] = Entitlement{e.Live(tx.Now), e.ExpiresAt}
		}
	}
	if wallet.IsErased(d.UID) {
		d.UID = doc.ErasedPrefix // with the receiptId, the whole id would link the wallet to its former player
	}

	text, err := json.Marshal(d.Event)
	if err != nil {
		tx.Fail(fmt.Errorf("encoding the event of entry %s: %w", d.EntryID, err))
	}
	*doc.OpenNew[Waiting](tx, doc.PathOf(Collection, d.ID)) = Waiting{d.Type, d.Time, string(text)}
}

func shown(balances wallet.Balances) Balances {
	parts := make(Balances, len(balances))
	for currency, b := range balances {
		parts[currency] = api.Balance(b)
	}
	return parts
}
