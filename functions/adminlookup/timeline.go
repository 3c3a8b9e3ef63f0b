package adminlookup

import (
	"cmp"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/credit"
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

// timeline merges two lists, each with its own place in the token. Entries can be
// very many, and are read as they are needed. The other events are few, and are
// read whole: ordering them in Firestore would need composite indexes.
//
// A page never ends inside an operation. It reads at most maxRows entries, so
// under a filter it may be short, or empty, and still have a next one.
func timeline(p *pager, s *service.Service, uid string, f filter) (Page[Event], error) {
	entries, err := openLedger(p, s, uid)
	if err != nil {
		return Page[Event]{}, err
	}
	others, purchases := otherEvents(p, s.Config, uid)
	if at, ok := p.from["others"]; ok {
		others = slices.DeleteFunc(others, func(e Event) bool { return newestFirst(e.position(), at) <= 0 })
		p.to["others"] = at
	}

	rows, kept := []Event{}, 0
	for {
		next, more := entries.peek()
		isOther := len(others) > 0 && (!more || others[0].At.After(next.At))
		if isOther {
			next, more = others[0], true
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
			p.to["others"], others = next.position(), others[1:]
		} else {
			events = entries.takeOperation()
		}
		if explains || slices.ContainsFunc(events, f.keeps) {
			rows, kept = append(rows, events...), kept+1
		}
	}
	for i, row := range rows {
		if row.Entry != nil {
			rows[i].Purchase = purchases[row.Entry.ReceiptID]
		}
	}
	return newPage(p, rows), markReversible(p, s, uid, rows)
}

// markReversible asks the ledger which of the entries it would undo.
func markReversible(p *pager, s *service.Service, uid string, rows []Event) error {
	var ids []string
	for _, row := range rows {
		// What a store or the clock caused can't be undone, which saves reading it again.
		if e := row.Entry; e != nil && e.ReceiptID == "" && e.DueAt.IsZero() {
			ids = append(ids, operationOf(row.Entry))
		}
	}
	if len(ids) == 0 || p.err != nil {
		return nil
	}
	refusals, err := boot.Preview(p.ctx, s.Env, func(t wallet.Tx) (map[string]error, error) {
		refusals := map[string]error{}
		for _, id := range ids {
			_, refusals[id] = t.Reverse(uid, id)
		}
		return refusals, nil
	})
	for i, row := range rows {
		if row.Entry == nil {
			continue
		}
		if refusal, asked := refusals[operationOf(row.Entry)]; asked {
			rows[i].Reversible, rows[i].Reversed = refusal == nil, fault.Is(refusal, fault.AlreadyReversed)
		}
	}
	return err
}

// otherEvents returns what isn't an entry, newest first, and the player's purchases by id.
func otherEvents(p *pager, cfg *config.Config, uid string) (events []Event, purchases map[string]*Purchase) {
	related := credit.OfPlayer(uid)
	purchases = map[string]*Purchase{}
	for _, q := range append(uncollected(cfg, uid, get[Wallet](p, wallet.Path(uid))), related.Purchases) {
		for _, r := range fetchAll[Purchase](p, q) {
			purchases[r.ID] = &r
		}
	}
	for _, r := range purchases {
		if r.Entries == 0 { // otherwise its entries stand for it
			events = append(events, Event{At: cmp.Or(r.PurchasedAt, r.CreatedAt), Purchase: r, id: "purchase-" + r.ID})
		}
		tookCoins := r.Entries > 1 || r.Entries == 1 && r.Credit == nil // any entry but the credit's
		if at := cmp.Or(r.Refunded.At, r.RefundSeenAt); r.Refunded.Parts > 0 && !tookCoins && !at.IsZero() {
			events = append(events, Event{At: at, Refund: r, id: "later-refund-" + r.ID})
		}
	}
	for _, r := range fetchAll[Rejection](p, related.Rejections) {
		events = append(events, Event{At: r.At, Rejection: &r, id: "rejection-" + r.ID})
	}
	for _, r := range fetchAll[InboxRow](p, related.Inbox) {
		r.DueAt = cmp.Or(r.RetryAt, r.DueAt)
		events = append(events, Event{At: r.At, Inbox: &r, id: "inbox-" + r.ID})
	}
	for _, r := range fetchAll[Action](p, related.Actions) {
		events = append(events, Event{At: r.At, Action: &r, id: "action-" + r.ID})
	}
	slices.SortFunc(events, func(a, b Event) int { return newestFirst(a.position(), b.position()) })
	return events, purchases
}
