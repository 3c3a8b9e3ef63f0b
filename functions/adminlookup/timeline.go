package adminlookup

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/service"
)

// Event is one row of a player's timeline. It has one of its pointers, except
// that an entry also has the purchase that caused it.
type Event struct {
	At        time.Time  `json:"at"`
	Entry     *api.Entry `json:"entry,omitempty"`
	Purchase  *Purchase  `json:"purchase,omitempty"`
	Refund    *Purchase  `json:"refund,omitempty"` // the refund of a purchase, if it moved no coins
	Rejection *Rejection `json:"rejection,omitempty"`
	Inbox     *InboxRow  `json:"inbox,omitempty"`
	Action    *Action    `json:"action,omitempty"`

	// With an entry.
	Balance    *int64 `json:"balance,omitempty"` // of its currency, afterwards
	Reversible bool   `json:"reversible,omitempty"`
	Reversed   bool   `json:"reversed,omitempty"`
	Settles    bool   `json:"settles,omitempty"` // it gives back what a charge didn't finally cost

	id string // orders the events of one instant, apart from entries
}

func (e Event) position() position { return position{ID: e.id, At: e.At} }

func newestFirst(a, b position) int { return cmp.Or(b.At.Compare(a.At), cmp.Compare(a.ID, b.ID)) }

// kind is an entry's kind, or what a filter calls another event.
func (e Event) kind() string {
	switch {
	case e.Settles:
		return string(wallet.Charge)
	case e.Entry != nil:
		return e.Entry.Kind
	case e.Purchase != nil:
		return string(wallet.Purchase)
	case e.Refund != nil:
		return string(wallet.Refund)
	case e.Action != nil:
		return "action"
	}
	return "receipt"
}

// filter selects events. A field that is empty selects all.
type filter struct {
	Kinds    []string `json:"kinds"`
	Currency string   `json:"currency"`
	From     api.Time `json:"from"`
	Until    api.Time `json:"until"` // the first moment that is left out
}

func (f filter) isSet() bool {
	return len(f.Kinds) > 0 || f.Currency != "" || !f.From.IsZero() || !f.Until.IsZero()
}

func (f filter) keeps(e Event) bool {
	return (len(f.Kinds) == 0 || slices.Contains(f.Kinds, e.kind())) &&
		(f.Currency == "" || e.Entry != nil && e.Entry.Currency == f.Currency) &&
		!e.At.Before(f.From.Time) && (f.Until.IsZero() || e.At.Before(f.Until.Time))
}

// timeline merges the entries and the other events, each with their own place in the token.
//
// A page never ends inside an operation. It reads at most maxRows entries, so
// under a filter it may be short, or empty, and still have a next one.
func timeline(p *pager, s *service.Service, uid string, f filter) Page[Event] {
	now := readPresent(p, s, uid)
	entries, others := openLedger(p, uid, now), openOthers(p, uid, uncollected(s.Config, uid, now.Tokens))

	rows, kept := []Event{}, 0
	for {
		next, more := entries.peek()
		other, isOther := others.peek(next.At)
		if isOther {
			next, more = other, true
		}
		if !more || next.At.Before(f.From.Time) {
			clear(p.to)
			break
		}
		// An operator's action says who wrote an entry, and why, so it goes wherever that does.
		explains := next.Action != nil && len(rows) > 0 && rows[len(rows)-1].Entry != nil && rows[len(rows)-1].At.Equal(next.At)
		if !explains && (kept >= p.size || entries.taken >= maxRows) {
			p.to["entries"] = entries.position
			break
		}
		events := []Event{next}
		if isOther {
			others.take(next)
		} else {
			events = entries.takeOperation()
		}
		if explains || slices.ContainsFunc(events, f.keeps) {
			rows, kept = append(rows, events...), kept+1
		}
	}
	p.together(func(p *pager) { others.addPurchases(p, rows) }, func(p *pager) { markReversible(p, s, uid, now, rows) })
	return newPage(p, rows)
}

// markReversible asks the ledger which of the entries it would undo.
func markReversible(p *pager, s *service.Service, uid string, now present, rows []Event) {
	firsts := map[string]wallet.Entry{} // by operation
	for i := range rows {
		// What a store or the clock caused can't be undone.
		if e := rows[i].Entry; e != nil && e.ID == operationOf(e) && e.ReceiptID == "" && e.DueAt.IsZero() && e.Reverses == "" {
			firsts[e.ID] = wallet.Entry{Seq: e.Seq, Kind: wallet.Kind(e.Kind), ExpiresAt: e.ExpiresAt}
		}
	}
	outcomes := readOutcomes(p, s, uid, now, slices.Sorted(maps.Keys(firsts)))
	for i := range rows {
		if rows[i].Entry == nil {
			continue
		}
		id := operationOf(rows[i].Entry)
		if first, asked := firsts[id]; asked {
			refusal := now.CheckReversible(first, outcomes[id], s.Now())
			rows[i].Reversible, rows[i].Reversed = refusal == nil, fault.Is(refusal, fault.AlreadyReversed)
		}
	}
}

// readOutcomes reads the outcomes of those operations that a reversal names, which are few.
func readOutcomes(p *pager, s *service.Service, uid string, now present, ids []string) (outcomes map[string]wallet.Outcome) {
	reversals := slices.Clone(now.unwritten)
	for chunk := range slices.Chunk(ids, doc.MaxIn) {
		reversals = append(reversals, fetchAll[api.Entry](p, wallet.ReversalsOf(uid, chunk))...)
	}
	reversals = slices.DeleteFunc(reversals, func(e api.Entry) bool { return !slices.Contains(ids, e.Reverses) })
	if len(reversals) > 0 && p.err == nil {
		outcomes, p.err = boot.Preview(p.ctx, s.Env, func(t wallet.Tx) (map[string]wallet.Outcome, error) {
			outcomes := map[string]wallet.Outcome{}
			for _, e := range reversals {
				outcomes[e.Reverses] = *t.Outcome(uid, e.Reverses)
			}
			return outcomes, nil
		})
	}
	return outcomes
}
