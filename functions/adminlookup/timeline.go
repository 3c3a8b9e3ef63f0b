package adminlookup

import (
	"cmp"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/purchases/credit"
)

// Event is one row of a player's timeline. It has one of its pointers, except
// that an entry also has the purchase that caused it.
type Event struct {
	At        time.Time  `json:"at"`
	Entry     *api.Entry `json:"entry,omitempty"`
	Purchase  *Purchase  `json:"purchase,omitempty"`
	Rejection *Rejection `json:"rejection,omitempty"`
	Inbox     *InboxRow  `json:"inbox,omitempty"`
	Action    *Action    `json:"action,omitempty"`

	id string // orders the events of one instant, apart from entries
}

func (e Event) position() position { return position{ID: e.id, At: e.At} }

func newestFirst(a, b position) int { return cmp.Or(b.At.Compare(a.At), cmp.Compare(a.ID, b.ID)) }

// timeline merges two lists, each with its own place in the token. Entries can be
// very many, and are read a page at a time. The other events are few, and are
// read whole: ordering them in Firestore would need composite indexes.
func timeline(p *pager, cfg *config.Config, uid string) Page[Event] {
	latest := wallet.History(uid)
	if at, ok := p.from["entries"]; ok {
		latest.After, latest.AfterValue = doc.PathOf(latest.Collection, at.ID), at.Seq
		p.to["entries"] = at
	}
	latest.Limit = p.size + 1
	entries := fetch[api.Entry](p, latest)

	others, purchases := otherEvents(p, cfg, uid)
	if at, ok := p.from["others"]; ok {
		others = slices.DeleteFunc(others, func(e Event) bool { return newestFirst(e.position(), at) <= 0 })
		p.to["others"] = at
	}

	rows := []Event{}
	for len(rows) < p.size && len(entries)+len(others) > 0 {
		if len(entries) == 0 || len(others) > 0 && others[0].At.After(entries[0].At) {
			p.to["others"] = others[0].position()
			rows, others = append(rows, others[0]), others[1:]
			continue
		}
		e := &entries[0]
		p.to["entries"] = position{ID: e.ID, Seq: e.Seq}
		rows, entries = append(rows, Event{At: e.At, Entry: e, Purchase: purchases[e.ReceiptID]}), entries[1:]
	}
	if len(entries)+len(others) == 0 {
		clear(p.to)
	}
	return newPage(p, rows)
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
