package simulation

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// model is what the books should hold.
type model struct {
	wallets        map[string]*wallet
	payments       map[string]*payment    // by the id of their record
	licenses       map[string]*purchase   // by the id of their license
	landed         map[string]*order      // by slot
	closedKeys     map[string]bool        // the slots that were settled for 0 before their charge came
	tokenOwners    map[string]string      // an account token's uid
	claims         []claim                // those refused for good, or never known to the store
	firstPlans     map[string]string      // the Play base plan that each product was first sold under
	firstPlanSetAt time.Time              // when the latest of those was stored
	erasedTokens   map[string]time.Time   // by uid: what was bought with its token until then went to a wallet that was erased
	used           map[operatorDay]amount // of the allowances
	commits        int
}

type claim struct {
	user    *account
	receipt *receipt
}

func newModel() model {
	return model{
		wallets: map[string]*wallet{}, payments: map[string]*payment{}, licenses: map[string]*purchase{},
		landed: map[string]*order{}, tokenOwners: map[string]string{}, firstPlans: map[string]string{}, erasedTokens: map[string]time.Time{},
		used: map[operatorDay]amount{}, closedKeys: map[string]bool{},
	}
}

type wallet struct {
	holdings
	journal
	refunds      map[string][]*movement // by the id of their record
	history      []state
	entries      []entry
	items        map[string]int       // how many orders have unlocked each
	limited      []*order             // those with an item that has a limit
	tokens       map[string]time.Time // the uids whose account tokens it was given, and when they gave them up
	tests        map[string]int64     // units of test purchases credited, by product
	firstBonuses map[string]bool      // the products whose first bonus it has had
	movingTo     string
	emptiedAt    time.Time // when it last began to move
	hasOwnToken  bool      // getWallet gave it out, and no move has taken it since
	receivedAt   time.Time // when a transfer into it last ended
	hasOwed      bool      // it, or a wallet that was transferred into it, has had a debt

	open              []*order // its reservations
	leaving, arriving []*order // those whose entries a transfer's commit has yet to show
	causes            []*cause

	timer          timer
	timerWrittenAt time.Time
	timerRule      refill
	refilling      refilling
}

// lose takes away one order's claim to an item.
func (w *wallet) lose(id string) {
	if w.items[id]--; w.items[id] == 0 {
		delete(w.items, id)
	}
}

func (m *model) wallet(id string) *wallet {
	if m.wallets[id] == nil {
		m.wallets[id] = &wallet{refunds: map[string][]*movement{}, items: map[string]int{}, tokens: map[string]time.Time{}, tests: map[string]int64{}, firstBonuses: map[string]bool{}}
	}
	return m.wallets[id]
}

// home is where an owner's things belong: elsewhere, during a move.
func (m *model) home(owner string) string {
	if w := m.wallets[owner]; w != nil {
		return cmp.Or(w.movingTo, owner)
	}
	return owner
}

func nameless(id string) bool { return strings.HasPrefix(id, "erased:") }

func sorted[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// beginMove takes the balance across, if the request asked for just this move.
func (w *world) beginMove(r *request, fromID, toID string, at time.Time) {
	from, to := w.wallet(fromID), w.wallet(toID)
	w.trace("> %s starts moving to %s with %v", fromID, toID, from.balance)
	switch o := r.order; {
	case nameless(toID) && r.function == "eraseWallet" && r.uid == fromID:
		w.count("books: erasure")
		to.entries, from.entries = append(to.entries, from.entries...), nil
		w.erasedTokens[fromID] = forGood
		clear(from.firstBonuses)
		for uid, at := range from.tokens {
			if at = at.Add(transferSlack); at.After(w.erasedTokens[uid]) {
				w.erasedTokens[uid] = at
			}
		}
	case o != nil && o.from == fromID && o.uid == toID && w.landed[o.slot()] == nil:
		w.count("books: transfer")
		w.landed[o.slot()], o.landedAt, o.changed = o, w.now(), from.balance.plus(from.reserved())
		maps.Copy(to.firstBonuses, from.firstBonuses)
		w.countIf(len(from.lots) > 0, "books: expiring coins transferred")
		from.tokens[fromID] = w.now()
		for uid, at := range from.tokens {
			if at.After(to.tokens[uid]) {
				to.tokens[uid] = at
			}
		}
		for productID, n := range from.tests {
			to.tests[productID] += n
		}
	default:
		w.fail("%s moves to %s, which %s didn't ask for", fromID, toID, r.function)
	}
	if nameless(toID) { // the entries follow, and a transfer has its own
		to.holdings, to.journal, to.refunds, from.holdings = from.holdings, from.journal, from.refunds, holdings{}
	} else {
		w.moveReservations(from, toID, to.note(at, from.balance, from.lots...))
		to.unsure, to.partial = to.unsure || from.unsure, true
		for id := range from.refunds {
			to.refunds[id] = []*movement{nil, nil} // they aren't in its journal
		}
	}
	from.journal, from.refunds = journal{}, map[string][]*movement{}
	from.movingTo, from.emptiedAt, from.hasOwnToken = toID, w.now(), false
	clear(from.tokens)
	clear(from.tests)
}

// endMove checks that nothing was left behind.
func (w *world) endMove(fromID string) {
	from := w.wallet(fromID)
	w.trace("> %s has moved", fromID)
	to := w.wallet(from.movingTo)
	for id, n := range from.items {
		to.items[id] += n
	}
	to.limited, from.limited = append(to.limited, from.limited...), nil
	clear(from.items)
	if to.receivedAt = w.now(); len(from.causes) > 0 {
		w.fail("the move of %s left %s behind", fromID, from.causes[0].name)
	}
	if nameless(from.movingTo) {
		maps.DeleteFunc(w.landed, func(slot string, _ *order) bool { return strings.HasPrefix(slot, fromID+"/") })
		maps.DeleteFunc(w.closedKeys, func(slot string, _ bool) bool { return strings.HasPrefix(slot, fromID+"/") })
	}
	for _, p := range w.purchases {
		if p.holder == fromID || slices.ContainsFunc(p.payments, func(pay *payment) bool { return pay.owner == fromID }) {
			w.fail("the move of %s left %s behind", fromID, p.name)
		}
		if p.inInbox[fromID] {
			p.inInbox[from.movingTo] = true
			for _, pay := range p.payments {
				pay.shownBy[from.movingTo] = true
			}
		}
	}
	from.movingTo = ""
}
