package adminlookup

import (
	"cmp"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/purchases/credit"
)

// others reads the events of a timeline that aren't entries, newest first.
type others struct {
	p   *pager
	uid string
	few []Event // those that are rare, and so are read whole

	// Paid purchases can be many, and are read as they are needed. Most are
	// passed over, since their entries stand for them.
	paid  []Purchase
	query doc.Query // for the next of them; its Limit is 0 after the last

	purchases map[string]*Purchase // all that have been read, by id
}

// openOthers starts where the last page ended. uncollected finds the purchases that wait for the player.
func openOthers(p *pager, uid string, uncollected []doc.Query) *others {
	o := &others{p: p, uid: uid, query: credit.LatestPaid(uid), purchases: map[string]*Purchase{}}
	o.query.Limit = 1 + p.size/10
	if at, ok := p.from["paid"]; ok {
		o.query.After, o.query.AfterValue, p.to["paid"] = credit.RecordPath(at.ID), at.At, at
	}
	related := credit.OfPlayer(uid)
	var waiting, unpaid, refunded []Purchase
	var rejections []Rejection
	var inbox []InboxRow
	var actions []Action
	p.together(o.readPaid, func(p *pager) {
		for _, q := range uncollected {
			waiting = append(waiting, fetchAll[Purchase](p, q)...)
		}
	}, func(p *pager) {
		var paths []doc.Path
		for _, summary := range fetchAll[Purchase](p, credit.Unpaid(uid)) {
			paths = append(paths, credit.RecordPath(summary.ID))
		}
		unpaid = getAll[Purchase](p, paths)
	},
		func(p *pager) { refunded = fetchAll[Purchase](p, credit.WithRefunds(uid)) },
		func(p *pager) { rejections = fetchAll[Rejection](p, related.Rejections) },
		func(p *pager) { inbox = fetchAll[InboxRow](p, related.Inbox) },
		func(p *pager) { actions = fetchAll[Action](p, related.Actions) },
	)

	for _, r := range slices.Concat(waiting, unpaid, refunded) {
		o.purchases[r.ID] = &r
		if r.Entries == 0 && (r.Owner != uid || r.PurchasedAt.IsZero()) {
			o.few = append(o.few, purchaseEvent(&r))
		}
		tookCoins := r.Entries > 1 || r.Entries == 1 && r.Credit == nil // any entry but the credit's
		if at := cmp.Or(r.Refunded.At, r.RefundSeenAt); r.Refunded.Parts > 0 && !tookCoins && !at.IsZero() {
			o.few = append(o.few, Event{At: at, Refund: &r, id: "later-refund-" + r.ID})
		}
	}
	for _, r := range rejections {
		o.few = append(o.few, Event{At: r.At, Rejection: &r, id: "rejection-" + r.ID})
	}
	for _, r := range inbox {
		r.DueAt = cmp.Or(r.RetryAt, r.DueAt)
		o.few = append(o.few, Event{At: r.At, Inbox: &r, id: "inbox-" + r.ID})
	}
	for _, r := range actions {
		o.few = append(o.few, Event{At: r.At, Action: &r, id: "action-" + r.ID})
	}
	slices.SortFunc(o.few, func(a, b Event) int { return newestFirst(a.position(), b.position()) })
	o.few = slices.CompactFunc(o.few, func(a, b Event) bool { return a.id == b.id })
	if at, ok := p.from["others"]; ok {
		o.few = slices.DeleteFunc(o.few, func(e Event) bool { return newestFirst(e.position(), at) <= 0 })
		p.to["others"] = at
	}
	return o
}

func purchaseEvent(r *Purchase) Event {
	return Event{At: cmp.Or(r.PurchasedAt, r.CreatedAt), Purchase: r, id: "purchase-" + r.ID}
}

func (o *others) readPaid(p *pager) {
	o.paid = fetch[Purchase](p, o.query)
	for _, r := range o.paid {
		o.purchases[r.ID] = &r
		o.query.After, o.query.AfterValue = credit.RecordPath(r.ID), r.PurchasedAt
	}
	if len(o.paid) < o.query.Limit {
		o.query.Limit = 0
	}
	o.query.Limit = min(2*o.query.Limit, maxPageSize)
}

// peek returns the next event, if that is later than a time.
func (o *others) peek(after time.Time) (next Event, ok bool) {
	for {
		if len(o.paid) == 0 && o.query.Limit > 0 {
			o.readPaid(o.p)
		}
		if len(o.paid) == 0 || !o.paid[0].PurchasedAt.After(after) {
			break
		}
		if o.paid[0].Entries == 0 {
			next = purchaseEvent(o.purchases[o.paid[0].ID])
			break
		}
		o.takePaid()
	}
	if len(o.few) > 0 && (next.id == "" || newestFirst(o.few[0].position(), next.position()) < 0) {
		next = o.few[0]
	}
	return next, next.At.After(after)
}

// take moves past the event that peek returned.
func (o *others) take(e Event) {
	if len(o.few) > 0 && o.few[0].id == e.id {
		o.p.to["others"], o.few = e.position(), o.few[1:]
	} else {
		o.takePaid()
	}
}

func (o *others) takePaid() {
	o.p.to["paid"], o.paid = position{ID: o.paid[0].ID, At: o.paid[0].PurchasedAt}, o.paid[1:]
}

// addPurchases gives each entry the purchase that caused it, if that is still the player's.
func (o *others) addPurchases(p *pager, rows []Event) {
	var unread []doc.Path
	for i := range rows {
		if e := rows[i].Entry; e != nil && e.ReceiptID != "" && o.purchases[e.ReceiptID] == nil {
			unread = append(unread, credit.RecordPath(e.ReceiptID))
		}
	}
	for _, r := range getAll[Purchase](p, slices.Compact(slices.Sorted(slices.Values(unread)))) {
		if r.Owner == o.uid {
			o.purchases[r.ID] = &r
		}
	}
	for i := range rows {
		if e := rows[i].Entry; e != nil {
			rows[i].Purchase = o.purchases[e.ReceiptID]
		}
	}
}
