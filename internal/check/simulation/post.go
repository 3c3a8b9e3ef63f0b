package simulation

import (
	"slices"
	"time"
)

// quote is what an order does under one edition at one moment, whatever the wallet holds.
type quote struct {
	take, paidOnly, give amount
	counted              amount   // against the operator's allowance
	owned                []string // items that are bought only once
	unlocks              []string // those, and the order's own
	limited              map[string]item
	causes               []cause
	requires             []string
	refusals             []string
}

func (w *world) quote(o *order, e edition, at time.Time) (q quote) {
	refuse := func(applies bool, reason string) {
		if applies {
			q.refusals = append(q.refusals, reason)
		}
	}
	passed := func(t time.Time) bool { return !t.IsZero() && !at.Before(t) }
	q.take, q.give, q.limited = o.take, o.give, map[string]item{}
	for _, id := range sorted(o.items) {
		i, known := e.item(id, at)
		refuse(!known, "unknown_item")
		refuse(i.serverOnly && o.function == "spendCoins", "server_only")
		q.take, q.give = q.take.plus(i.price, o.items[id]), q.give.plus(i.gives, o.items[id])
		if i.paidOnly {
			q.paidOnly = q.paidOnly.plus(i.price, o.items[id])
		}
		refuse(!e.available(i, at), "not_available")
		if i.requires != "" {
			q.requires = append(q.requires, i.requires)
		}
		switch {
		case i.lasts > 0 && i.repeatable:
			q.causes = append(q.causes, cause{name: i.entitlement, from: at, length: i.lasts * time.Duration(o.items[id])})
		case i.lasts > 0:
			q.causes = append(q.causes, cause{name: i.entitlement, until: at.Add(i.lasts)})
		case i.entitlement != "":
			q.causes = append(q.causes, cause{name: i.entitlement, until: forGood})
		case known && !i.repeatable:
			q.owned = append(q.owned, id)
		}
		if i.limit > 0 {
			q.limited[id] = i
		}
	}
	if o.paidOnly {
		q.paidOnly = q.take
	}
	q.unlocks = slices.Compact(slices.Sorted(slices.Values(slices.Concat(q.owned, o.unlocks))))
	refuse(o.expectedTotal != nil && *o.expectedTotal != q.take, "price_changed")
	refuse(passed(o.deadline) || passed(o.expiresAt) || passed(o.vipUntil) || q.give[candy] > 0 && passed(e.candyEnds), "expired")
	if o.function != "adminAdjust" {
		return q
	}
	q.counted = q.take.plus(q.give, 1)
	if undone := o.undoes; undone != nil {
		q.counted = undone.quote.take.plus(undone.returned, -1)
		refuse(undone.undoneBy(at), "already_reversed")
		refuse(passed(undone.expiresAt), "expired")
		refuse(w.irreversible(undone), "invalid_request")
	}
	refuse(o.allowance == amount{} || w.used[o.usageKey(at)].plus(q.counted, 1).exceeds(o.allowance), "over_allowance")
	return q
}

// irreversible reports whether an order is a reversal, or its wallet has moved since.
func (w *world) irreversible(o *order) bool {
	return o.undoes != nil || w.wallet(o.uid).emptiedAt.After(o.landedAt)
}

// operatorDay is what an allowance is counted by.
type operatorDay struct {
	uid string
	day time.Time
}

func (o *order) usageKey(at time.Time) operatorDay { return operatorDay{o.operator, at.Truncate(day)} }

// overLimit reports whether an order would pass a limit, after the orders of some
// wallets. A group's limit is of one unit, and counts the orders after a time.
func (w *world) overLimit(o *order, q quote, at, groupsSince time.Time, wallets ...*wallet) bool {
	for id, i := range q.limited {
		units := o.items[id]
		for _, books := range wallets {
			for _, earlier := range books.limited {
				switch {
				case earlier.reversed:
				case i.group == "" && w.calendar.window(i.per, earlier.decidedAt) == w.calendar.window(i.per, at):
					units += earlier.items[id]
				case i.group != "" && earlier.decidedAt.After(latest(at.Add(-i.per), groupsSince)):
					for _, other := range earlier.quote.limited {
						if other.group == i.group {
							units++
						}
					}
				}
			}
		}
		if units > i.limit {
			return true
		}
	}
	return false
}

// objection says why a wallet may not land an order, if so.
func (w *world) objection(o *order, q quote, books *wallet, at time.Time) string {
	// Of two windows that a transfer brings together, only the earlier goes on.
	joinedAt := books.receivedAt
	if len(w.sources(o.uid)) > 1 {
		joinedAt = forGood
	}
	switch {
	case len(q.refusals) > 0:
		return q.refusals[0]
	case slices.ContainsFunc(q.owned, func(id string) bool { return books.items[id] > 0 }), slices.ContainsFunc(q.causes, func(c cause) bool { return books.owns(c, at) }):
		return "already_owned"
	case slices.ContainsFunc(q.requires, func(name string) bool { return books.accessUntil(name).Before(at.Add(-carrySlack)) }):
		return "requirement_missing"
	case w.overLimit(o, q, at, joinedAt, books):
		return "limit_reached"
	case !books.balance.covers(q.take, q.paidOnly):
		return "insufficient_funds"
	}
	return ""
}

// change is what an order does to a balance. Free coins go first, wherever they may.
func (o *order) change(q quote, have balances) (change balances) {
	if o.undoes != nil {
		return o.undoes.changed.negated()
	}
	for c := range change {
		free := min(max(have[c].Free, 0), q.take[c]-q.paidOnly[c])
		change[c] = coins{Paid: free - q.take[c], Free: q.give[c] - free}
	}
	return change
}

// land takes in the entries of the request's order, and returns what they must change.
func (w *world) land(r *request, c commit, p posting) balances {
	o, books := r.order, w.wallet(p.wallet)
	switch {
	case o == nil || o.uid != p.wallet || o.kind() != p.Kind || w.landed[o.slot()] != nil:
		w.fail("promise 4: %s got a %s that is repeated, or that nobody asked for", p.wallet, p.Kind)
		return balances{}
	case w.closedKeys[o.slot()]:
		w.fail("promise 4: %q was charged after it had been settled for nothing", o.key)
	case o.closed:
		w.fail("promise 4: %q was charged after it had been refused as expired", o.key)
	case books.movingTo != "" || !books.unsure && w.expired(books.holdings, p.At) != balances{}:
		w.fail("promise 4: %s got a %s while it was moving, or held coins that had expired", p.wallet, p.Kind)
	case o.function == "adminAdjust" && len(c["coinAudit"]) != 1:
		w.fail("an operator adjusted %s with no audit row", p.wallet)
	}
	editions := w.pricedBy(r)
	fitting := max(slices.IndexFunc(editions, func(e edition) bool {
		q := w.quote(o, e, p.At)
		return w.objection(o, q, books, p.At) == "" && o.change(q, books.balance) == p.change
	}), 0)
	q := w.quote(o, editions[fitting], p.At)
	if reason := w.objection(o, q, books, p.At); reason != "" {
		w.fail("promise 4: %s %q landed on %v, and should be refused as %s", o.function, o.key, books.balance, reason)
	}
	w.landed[o.slot()] = o
	o.landing = landing{landedAt: w.now(), decidedAt: p.At, entryID: p.id, metadata: r.metadata, quote: q, changed: o.change(q, books.balance)}
	o.fate = fate{holder: o.uid, heldAs: p.id, heldSince: w.now()}
	w.countLanding(o, editions[fitting], fitting > 0)
	if o.function == "adminAdjust" {
		w.used[o.usageKey(p.At)] = w.used[o.usageKey(p.At)].plus(q.counted, 1)
	}
	if o.undoes != nil {
		w.undo(books, o.undoes, p.At, true)
	} else {
		w.deliverOrder(c, books, o, p)
	}
	return o.changed
}

// deliverOrder does all that an order does, but for changing the balance.
func (w *world) deliverOrder(c commit, books *wallet, o *order, p posting) {
	var freeTaken amount
	for i, changed := range o.changed {
		freeTaken[i] = o.quote.give[i] - changed.Free
	}
	if o.drawn = books.drawLots(freeTaken); books.unsure {
		o.drawn = p.drawn
	}
	w.countIf(len(o.drawn) > 0, "books: expiring coins spent")
	lots := o.lots()
	for _, l := range o.drawn {
		lots = append(lots, lot{l.currency, -l.amount, l.at})
	}
	o.movement = books.note(o.decidedAt, o.changed, lots...)
	if o.reserveSeconds > 0 {
		o.settleBy, books.open = o.decidedAt.Add(time.Duration(o.reserveSeconds)*time.Second), append(slices.Clip(books.open), o)
	}
	for _, c := range o.quote.causes {
		c.order = o
		books.causes = append(books.causes, &c)
	}
	if !o.vipUntil.IsZero() {
		books.causes = append(books.causes, &cause{name: "vip", order: o, until: o.vipUntil})
	}
	if len(o.quote.limited) > 0 {
		books.limited = append(books.limited, o)
	}
	for _, id := range o.quote.unlocks {
		if !slices.ContainsFunc(c["entitlements"], func(d written) bool { return d.wallet == o.uid && d.Path.ID() == id && d.Exists() }) {
			w.fail("promise 4: %s didn't get %s in the commit of %q", o.uid, id, o.key)
		}
		books.items[id]++
	}
}

// undo takes back what deliverOrder did.
func (w *world) undo(books *wallet, o *order, at time.Time, byOperator bool) {
	o.reversed, o.reversedAt = true, w.now()
	if byOperator && o.quote.give != (amount{}) {
		books.erase(o.movement, at, !at.Before(w.calendar.candyEnds) && o.quote.give[candy] > 0)
	} else {
		books.strikeOut(o.movement, at, o.changed.negated(), o.drawn)
	}
	for _, id := range o.quote.unlocks {
		books.lose(id)
	}
	books.causes = slices.DeleteFunc(books.causes, func(c *cause) bool { return c.order == o })
	books.close(o)
}

// lots returns the expiring coins that a grant gives.
func (o *order) lots() (lots []lot) {
	for c, n := range o.give {
		if n > 0 && !o.expiresAt.IsZero() {
			lots = append(lots, lot{c, n, o.expiresAt})
		}
	}
	return lots
}

func (w *world) countLanding(o *order, e edition, outdated bool) {
	q := o.quote
	w.count("books: " + o.kind())
	if o.undoes != nil {
		w.count("books: reversal of " + o.undoes.kind())
	}
	w.countIf(q.take[coin] > 0 && q.take != amount{q.take[coin]}, "books: price in several currencies")
	w.countIf(len(o.items) > 0 && q.give != amount{}, "books: exchange")
	w.countIf(q.paidOnly != amount{}, "books: paid coins only")
	w.countIf(len(q.limited) > 0, "books: item with a limit")
	w.countIf(o.items["hint"] > 0 && e.onSale(o.decidedAt), "books: item on sale")
	w.countIf(!o.deadline.IsZero(), "books: spend before its deadline")
	w.countIf(!o.expiresAt.IsZero(), "books: expiring grant")
	w.countIf(o.reserveSeconds > 0, "books: reservation")
	w.countIf(!o.vipUntil.IsZero(), "books: access granted for a time")
	w.countIf(len(q.requires) > 0, "books: item with a requirement")
	w.countIf(o.items["episode_rent"] > 0, "books: rental")
	w.countIf(o.items["episode"] > 0 && w.wallet(o.uid).accessUntil("episode").After(o.decidedAt), "books: renter buys for good")
	w.countIf(outdated, "books: price of a replaced version")
}

// sources lists uid's wallet, and those whose things may have arrived in it.
func (w *world) sources(uid string) []*wallet {
	sources := []*wallet{w.wallet(uid)}
	for _, other := range w.wallets {
		if other.movingTo == uid {
			sources = append(sources, other)
		}
	}
	return sources
}

// mayRefuse reports whether a reason for refusing a new order held at some moment of the request.
func (w *world) mayRefuse(r *request, reason string) bool {
	o, books, sources := r.order, w.wallet(r.uid), w.sources(r.uid)
	holds := func(q quote, at time.Time) bool {
		switch reason {
		case "insufficient_funds":
			return w.had(books, r, r.began, func(b balances) bool { return !b.covers(q.take, q.paidOnly) })
		case "already_owned":
			return slices.ContainsFunc(q.owned, func(id string) bool {
				return r.overtaken || slices.ContainsFunc(sources, func(s *wallet) bool { return s.items[id] > 0 })
			}) || slices.ContainsFunc(q.causes, func(c cause) bool { return r.overtaken || books.owns(c, at) })
		case "requirement_missing":
			lapsing := slices.ContainsFunc(books.open, func(o *order) bool { return o.lapsedBy(at) && len(o.quote.causes) > 0 })
			return slices.ContainsFunc(q.requires, func(name string) bool {
				return r.overtaken || lapsing || books.accessUntil(name).Before(at.Add(carrySlack))
			})
		case "limit_reached":
			return r.overtaken && len(q.limited) > 0 || w.overLimit(o, q, at, time.Time{}, sources...)
		}
		return slices.Contains(q.refusals, reason)
	}
	return slices.ContainsFunc(w.pricedBy(r), func(e edition) bool {
		return holds(w.quote(o, e, r.began), r.began) || holds(w.quote(o, e, w.now()), w.now())
	})
}
