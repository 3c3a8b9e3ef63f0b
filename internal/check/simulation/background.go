package simulation

import (
	"slices"
	"time"
)

// letter is a notification on its way.
type letter struct {
	store, id, kind string
	about           string // the simulator's id of the purchase
	body            func() []byte
}

func (w *world) collectMail() {
	var letters []*letter
	for _, n := range w.stores.Play.TakeNotifications() {
		letters = append(letters, &letter{googlePlay, n.ID, n.Type, n.Purchase, n.Body})
	}
	for _, n := range w.stores.Apple.TakeNotifications() {
		letters = append(letters, &letter{appStore, n.ID, n.Type, n.Purchase, n.Body})
	}
	for _, l := range letters {
		if !w.strikes(w.lostNotice, "notification vanishes") {
			w.mail = append(w.mail, l)
		}
	}
}

func (w *world) deliver() bool {
	if len(w.mail) == 0 {
		return false
	}
	l := pick(w.dice, w.mail...)
	if l != w.mail[0] {
		w.note("notification is reordered")
	}
	if w.send(l) && w.percent(20) {
		w.note("notification repeats")
		w.mail = append(w.mail, l)
	}
	return true
}

// send delivers a notification, which stays in the mail until it is accepted.
func (w *world) send(l *letter) (accepted bool) {
	p := w.purchases[slices.IndexFunc(w.purchases, func(p *purchase) bool { return p.id == l.about })]
	r := &request{function: "playNotification", receipt: &receipt{of: p}, again: func() { w.send(l) }}
	if l.store == appStore {
		r.function = "appStoreNotification"
	}
	a := w.post(r, l.kind+" of "+p.name, l.body())
	if a.terminal {
		w.fail("a genuine notification about %s was refused as %s", p.name, a.reason)
	}
	if !a.ok() {
		return false
	}
	if l.store == appStore {
		w.must(w.stores.Apple.Delivered(l.id))
	}
	p.announced = p.announced || l.kind == "oneTimeProductNotification"
	p.refundAnnounced = p.refundAnnounced || l.kind == "REFUND"
	w.mail = slices.DeleteFunc(w.mail, func(other *letter) bool { return other == l })
	return true
}

func (w *world) reconcile() bool {
	w.post(&request{function: "reconcileStores", again: func() { w.reconcile() }}, "", nil)
	return true
}

func (w *world) mayWait() bool { return len(w.inFlight) == 0 && w.now().Sub(epoch) <= longestLife }

func (w *world) wait() bool {
	if !w.mayWait() {
		return false
	}
	d := pick(w.dice, time.Minute, time.Hour, 10*time.Hour, day, 2*day, 2*day)
	if w.percent(25) { // the next few operations straddle it
		d = max(w.nextEdge().Sub(w.now())-time.Duration(w.IntN(4000))*time.Millisecond, 0)
	}
	w.pass(d)
	return true
}

// pass moves the clock, and lets the stores do what is due.
func (w *world) pass(d time.Duration) {
	w.advance(d)
	w.trace("%v passed", d)
	unacknowledged := w.stores.Play.AutoRefund()
	for _, p := range w.purchases {
		if p.hidden {
			w.hide(p, false)
		}
		if slices.Contains(unacknowledged, p.id) {
			w.count("store: unacknowledged refund")
			w.trace("Google refunds %s", p.name)
			w.learn(p)
		}
		for p.running() && !p.expiry.After(w.now()) && w.failure == "" {
			w.bill(p)
		}
		if p.store == appStore && p.running() && p.autoRenew && !p.inGrace && p.expiry.Sub(w.now()) < chargedAhead && w.percent(50) {
			w.count("store: renewal charged ahead")
			w.renew(p, 0)
		}
	}
}

// nextEdge returns a moment ahead at which a price, a limit or a balance changes.
func (w *world) nextEdge() time.Time {
	midnight := w.now().Truncate(day).Add(day)
	edges := []time.Time{w.calendar.candyEnds, midnight, midnight.Add(-9 * time.Hour), w.nextSaleEdge(), w.calendar.release, w.calendar.withdrawal}
	books := w.wallet(w.focus.user.uid)
	edges = append(edges, books.timer.next, books.accessUntil("vip"), books.accessUntil("episode"))
	for _, o := range books.open {
		edges = append(edges, o.settleBy)
	}
	for _, l := range books.lots {
		edges = append(edges, l.at)
	}
	return pick(w.dice, slices.DeleteFunc(edges, func(at time.Time) bool { return !at.After(w.now()) || at.Sub(w.now()) > 2*day })...)
}

// nextSaleEdge returns the zero time after the last sale.
func (w *world) nextSaleEdge() time.Time {
	if i := slices.IndexFunc(w.calendar.saleEdges, w.now().Before); i >= 0 {
		return w.calendar.saleEdges[i]
	}
	return time.Time{}
}
