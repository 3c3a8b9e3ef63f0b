package simulation

import (
	"slices"
	"strings"
	"time"
)

// settlement is a call to settleCharge.
type settlement struct {
	uid, key string
	amount   *amount // nil keeps all
}

func (s *settlement) slot() string { return s.uid + "/chargeCoins/" + s.key }

func (s *settlement) undoes() bool { return s.amount != nil && *s.amount == amount{} }

// cost is what the settlement leaves of a charge.
func (s *settlement) cost(charged amount) amount {
	if s.amount == nil {
		return charged
	}
	return *s.amount
}

// fate is what has become of an order since it landed. A transfer takes an open reservation along.
type fate struct {
	holder, heldAs string // its wallet, and its entry there
	heldSince      time.Time
	movedAt        time.Time // when it first left its own wallet
	settleBy       time.Time // zero unless it is an open reservation
	lapsed         bool
	final          *settlement
	returned       amount // by a settlement for less
	firstSettled   int    // successes that weren't replays
}

// lapsedBy reports whether a reservation had run out at a time, even if no commit says so yet.
func (o *order) lapsedBy(at time.Time) bool {
	return o.lapsed || !o.settleBy.IsZero() && !at.Before(o.settleBy)
}

// undoneBy reports whether an order no longer stood in its own wallet at a time.
func (o *order) undoneBy(at time.Time) bool {
	return o.reversed || !o.movedAt.IsZero() || o.lapsedBy(at)
}

func (w *world) reserve() bool {
	o := &order{function: "chargeCoins", key: w.newKey(), uid: w.focus.user.uid, reserveSeconds: pick(w.dice, 1, 3, 8, 60, 3600, 20_000, 86_400)}
	switch w.IntN(8) {
	case 0:
		o.items = w.someItems()
	case 1:
		o.items = w.someTimedItem()
	case 2:
		o.take, o.give, o.unlocks = w.someAmount(40), w.someAmount(30), w.someUnlocks()
	default:
		o.take, o.paidOnly = w.someAmount(60), w.percent(10)
	}
	return w.place(o)
}

// settleSome settles the charge that is in flight, an open reservation, or any recent charge.
func (w *world) settleSome() bool {
	var recent, open []*order
	for _, o := range slices.Backward(w.orders) {
		if o.function == "chargeCoins" && len(recent) < 4 {
			recent = append(recent, o)
		}
		if !o.settleBy.IsZero() {
			open = append(open, o)
		}
	}
	if len(open) > 0 && w.percent(65) {
		recent = open
	}
	o := pick(w.dice, recent...)
	if o != nil && w.alive(o.holder) && w.percent(20) { // something else gets there first
		if w.percent(50) {
			w.transferFrom(o.holder)
		} else if w.alive(o.uid) {
			w.undoAsOperator(o)
		}
	}
	return w.settleAnyhow(o)
}

func (w *world) settleAnyhow(o *order) bool {
	if o == nil || !w.alive(o.uid) {
		return false
	}
	s := &settlement{uid: o.uid, key: o.key}
	if n := w.IntN(10); n > 1 {
		s.amount = new(amount)
		for c, charged := range o.take {
			if n > 4 && charged > 0 {
				s.amount[c] = w.Int64N(charged + 2)
			}
		}
	}
	if a := w.settle(s); !a.settled() || w.percent(15) {
		w.settle(s)
	}
	return true
}

// raceReservation does, in the middle of a reservation or a settlement, one of the things that could undo it.
func (w *world) raceReservation() bool {
	r := w.current()
	if r.order != nil && r.order.reserveSeconds > 0 {
		return w.settleAnyhow(r.order)
	}
	if r.settlement == nil || w.landed[r.settlement.slot()] == nil || !w.alive(w.landed[r.settlement.slot()].holder) {
		return false
	}
	o := w.landed[r.settlement.slot()]
	w.count("race: a settlement is overtaken")
	switch w.IntN(8) {
	case 0, 1:
		return w.alive(o.uid) && w.undoAsOperator(o)
	case 2, 3:
		return w.transferFrom(o.holder)
	case 4:
		w.deleteAccount(w.account(o.holder))
		return true
	case 5:
		w.refund()
		return w.deliver()
	case 6:
		if left := o.settleBy.Sub(w.now()); left > 0 && left < 10*time.Second {
			w.advance(left)
		}
		return w.cleanUp()
	}
	return w.settleAnyhow(o)
}

func (w *world) settle(s *settlement) answer {
	if !w.alive(s.uid) {
		return answer{reason: "lost"}
	}
	r := &request{function: "settleCharge", uid: s.uid, settlement: s, again: func() { w.settle(s) }}
	data := object{"uid": s.uid, "idempotencyKey": s.key}
	if s.amount != nil {
		data["amount"] = s.amount
	}
	reasons, settledBefore := w.objectionsTo(s, w.now()), w.settled(s)
	a := w.call(r, string(w.encode(data)), data)
	o := w.landed[s.slot()]
	if !w.alive(s.uid) || o != nil && slices.ContainsFunc(append(o.formerHolders, o.holder), func(uid string) bool { return !w.alive(uid) }) {
		return a // erased meanwhile, keys and all
	}
	w.judgeBalance(r, a, r.began)
	if o != nil && o.reversed && o.reversedAt.After(r.began) && !o.lapsed && !s.undoes() {
		reasons = append(reasons, "already_reversed") // it was so for a moment, even if a settlement for 0 has followed
	}
	truthful := !a.terminal || slices.Contains(append(reasons, w.objectionsTo(s, w.now())...), a.reason)
	if a.ok() {
		truthful = w.settled(s) && (a.Replayed == settledBefore || r.overtaken && a.Replayed)
	}
	if a.ok() && o != nil {
		if !a.Replayed {
			o.firstSettled++
		}
		truthful = truthful && o.firstSettled <= 1 && a.Charged == s.cost(o.quote.take) && a.Charged.plus(a.Returned, 1) == o.quote.take
	}
	if !truthful {
		w.fail("promise 4: settling %q for %s was answered %s, replayed: %t, charged %v, which is not so", s.key, s.uid, a.reason, a.Replayed, a.Charged)
	}
	return a
}

// settled reports whether the same settlement has landed.
func (w *world) settled(s *settlement) bool {
	o := w.landed[s.slot()]
	if o == nil {
		return w.closedKeys[s.slot()] && s.undoes()
	}
	return o.final != nil && o.final.undoes() == s.undoes() && o.final.cost(o.quote.take) == s.cost(o.quote.take)
}

// objectionsTo lists the reasons for refusing a settlement at a time.
func (w *world) objectionsTo(s *settlement, at time.Time) (reasons []string) {
	refuse := func(applies bool, reason string) {
		if applies {
			reasons = append(reasons, reason)
		}
	}
	o := w.landed[s.slot()]
	if o == nil {
		refuse(!s.undoes() && w.closedKeys[s.slot()], "already_settled")
		refuse(!s.undoes() && !w.closedKeys[s.slot()], "unknown_order")
		return reasons
	}
	cost := s.cost(o.quote.take)
	partial := !s.undoes() && cost != o.quote.take
	refuse(!s.undoes() && o.lapsedBy(at), "expired")
	refuse(o.final != nil && !w.settled(s), "already_settled")
	refuse(!s.undoes() && o.reversed && !o.lapsed && o.final == nil, "already_reversed")
	refuse(cost.exceeds(o.quote.take) || partial && (len(o.items)+len(o.unlocks) > 0 || o.give != amount{}), "invalid_request")
	refuse((partial || s.undoes()) && !o.reversed && o.final == nil && w.wallet(o.holder).emptiedAt.After(o.heldSince), "invalid_request")
	return reasons
}

// settling gives a commit's reversal the coins that its settlement calls for.
func (w *world) settling(r *request, c commit, postings []posting) []posting {
	back := w.judgeSettlement(r, c)
	if i := slices.IndexFunc(postings, func(p posting) bool { return p.Kind == "reversal" }); i >= 0 {
		postings[i].settles = back
	} else if back != (balances{}) {
		w.fail("promise 4: a settlement gave nothing back, and should give %v", back)
	}
	return postings
}

// judgeSettlement takes in a commit that may have settled a charge. It returns the coins that must come back.
func (w *world) judgeSettlement(r *request, c commit) (back balances) {
	s := r.settlement
	if s == nil || !slices.ContainsFunc(c["reversals"], func(d written) bool { return decode[outcomeDoc](w, d.Snapshot).Final != nil }) {
		return back
	}
	o := w.landed[s.slot()]
	// No other commit lies between the decision and this one, but the deadline may.
	if reasons := w.objectionsTo(s, r.began); len(reasons) > 0 || w.settled(s) {
		w.fail("promise 4: %q of %s was settled, and that should be a replay or refused as %v", s.key, s.uid, reasons)
		return back
	}
	if o == nil {
		w.count("books: settled before its charge")
		w.closedKeys[s.slot()] = true
		return back
	}
	w.countIf(!o.movedAt.IsZero(), "books: settled after a transfer")
	books := w.wallet(o.holder)
	switch o.final = s; {
	case o.reversed:
	case s.undoes():
		w.count("books: settled for nothing")
		back = o.changed.negated()
	case s.cost(o.quote.take) == o.quote.take:
		w.count("books: settled whole")
	default:
		w.count("books: settled for less")
		for c, cost := range s.cost(o.quote.take) { // a charge of that much would have taken free coins first
			free := min(-o.changed[c].Free, cost)
			back[c] = coins{Paid: free - cost - o.changed[c].Paid, Free: -free - o.changed[c].Free}
		}
	}
	books.close(o)
	return back
}

// giveBack takes in the reversal that a settlement wrote.
func (w *world) giveBack(s *settlement, p posting) {
	o, books, back := w.landed[s.slot()], w.wallet(p.wallet), p.settles
	switch {
	case p.Reverses == p.id && s.undoes(): // it closes the key
	case o == nil || o.final != s || o.reversed || o.holder != p.wallet || o.heldAs != p.Reverses:
		w.fail("promise 4: %s got a reversal that its settlement doesn't call for", p.wallet)
	case s.undoes():
		w.undo(books, o, p.At, false)
	default:
		o.changed, o.returned = o.changed.plus(back), back.totals()
		var kept amount
		for c, changed := range o.changed {
			kept[c] = -changed.Free
		}
		rest := holdings{lots: o.drawn}
		o.drawn = rest.drawLots(kept)
		books.strikeOut(o.movement, p.At, back, rest.lots)
	}
}

func (w *wallet) close(o *order) {
	o.settleBy, w.open = time.Time{}, slices.DeleteFunc(slices.Clone(w.open), func(other *order) bool { return other == o })
}

// released returns the reservation that an entry undoes because it ran out, or because its wallet is being erased.
func (w *world) released(r *request, p posting) *order {
	for _, o := range w.wallet(p.wallet).open {
		erased := r.function == "eraseWallet" && r.uid == p.wallet
		if strings.HasPrefix(p.id, "reversal-") && p.Reverses == o.heldAs && (o.lapsedBy(p.At) || erased) {
			return o
		}
	}
	return nil
}

func (w *world) release(o *order, p posting) balances {
	books, at := w.wallet(p.wallet), p.At
	if o.lapsedBy(at) {
		at = o.settleBy
	}
	w.countIf(o.lapsedBy(p.At), "books: reservation ran out")
	w.countIf(!o.lapsedBy(p.At), "books: reservation ended by an erasure")
	if !p.effective().Equal(at) {
		w.fail("a reservation of %s was undone as of %v, and ran out at %v", p.wallet, p.effective(), at)
	}
	o.lapsed = true
	w.undo(books, o, at, false)
	books.lots = w.replay(&books.journal).lots // the commit may go on to spend them
	return o.changed.negated()
}

// reserved is what undoing a wallet's open reservations would change.
func (w *wallet) reserved() (sum balances) {
	for _, o := range w.open {
		sum = sum.plus(o.changed.negated())
	}
	return sum
}

// moveReservations takes the open reservations along with a transfer. Undoing
// one then adds to what the transfer brought, unless a debt stands in the way.
func (w *world) moveReservations(from *wallet, toID string, arrival *movement) {
	to := w.wallet(toID)
	if from.hasOwed || to.hasOwed {
		arrival = nil
	}
	for _, o := range from.open {
		w.count("books: reservation transferred")
		for _, id := range o.quote.unlocks {
			from.lose(id)
			to.items[id]++
		}
		w.carryCauses(from, toID, func(c *cause) bool { return c.order == o })
		if o.movedAt.IsZero() {
			o.movedAt = w.now()
		}
		o.formerHolders = append(slices.Clip(o.formerHolders), o.holder)
		o.holder, o.heldSince, o.movement = toID, w.now(), arrival
	}
	to.open, to.arriving, from.leaving, from.open = slices.Concat(to.open, from.open), from.open, from.open, nil
	to.hasOwed = to.hasOwed || from.hasOwed
}

// crossing takes in an entry by which a reservation leaves a wallet or arrives in one.
func (w *world) crossing(p posting) (change balances) {
	switch books := w.wallet(p.wallet); {
	case p.Kind == "reversal" && len(books.leaving) > 0:
		change, books.leaving = books.leaving[0].changed.negated(), books.leaving[1:]
	case p.Kind == "charge" && len(books.arriving) > 0:
		books.arriving[0].heldAs = p.id
		change, books.arriving = books.arriving[0].changed, books.arriving[1:]
	default:
		w.fail("a transfer wrote a %s in %s, and no reservation accounts for it", p.Kind, p.wallet)
	}
	return change
}

// judgeReservations checks that a wallet that was written lists just the reservations that are open.
func (w *world) judgeReservations(r *request, id string, stored walletDoc) {
	open := w.wallet(id).open
	same := func(o *order, s reservationDoc) bool {
		return o.heldAs == s.EntryID && o.settleBy.Equal(s.SettleBy) && !o.lapsedBy(r.began)
	}
	if !slices.EqualFunc(open, stored.Reservations, same) {
		w.fail("%s lists the reservations %v, and should have %d that are open", id, stored.Reservations, len(open))
	}
}

// judgeReserved checks what an answer shows as reserved, if that stood still during the request.
func (w *world) judgeReserved(r *request, a answer) {
	var want amount
	for _, o := range w.wallet(r.uid).open {
		if o.lapsedBy(r.began) != o.lapsedBy(w.now()) {
			return
		} else if !o.lapsedBy(r.began) {
			want = want.plus(o.quote.take, 1)
		}
	}
	// One that ran out during the request may have been undone by a later commit of the request itself.
	lapsed := slices.ContainsFunc(w.wallet(r.uid).entries, func(e entry) bool { return e.Kind == "reversal" && e.Due.After(r.began) })
	if a.ok() && !r.overtaken && !lapsed && a.Reserved != want {
		w.fail("%s shows %v as reserved, and %v are", r.function, a.Reserved, want)
	}
}

// readWallet is a server's look at a wallet, which may write nothing.
func (w *world) readWallet() bool {
	r := &request{function: "readWallet", uid: w.someone().uid, dryRun: true}
	a := w.call(r, r.uid, object{"uid": r.uid})
	if a.terminal && w.alive(r.uid) {
		w.fail("readWallet of %s answered %s", r.uid, a.reason)
	}
	w.judgeBalance(r, a, r.began)
	w.judgeReserved(r, a)
	return true
}
