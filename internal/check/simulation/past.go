package simulation

import (
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// A world with a previous backend begins this long before creditFrom.
const pastLength = 14 * day

// formerAccount stands for the previous backend's ids, which no account here has.
const (
	formerAccount = "former"
	formerToken   = "0b0e7c1e-5d54-4f0a-8a51-3f6c9d2e7b14"
)

func (w *world) inThePast() bool { return w.now().Before(w.creditFrom) }

func (w *world) tooOld(pay *payment) bool { return pay.start.Before(w.creditFrom) }

// beganBefore reports whether p was bought in the previous backend's time.
func (w *world) beganBefore(p *purchase) bool {
	return len(p.payments) > 0 && p.began.Before(w.creditFrom)
}

// mayContinueThePast reports whether a payment's token may have been handed
// down from a subscription of the previous backend's time.
func (w *world) mayContinueThePast(pay *payment) bool {
	return !w.creditFrom.IsZero() && pay.of.previous != nil && (pay.markedFor != "" || pay.inheritedMark != "")
}

// livePast lets players buy and renew while the previous backend serves them.
// Their apps present those purchases at the first launch after the move.
func (w *world) livePast() {
	w.tokenOwners[formerToken] = formerAccount
	for w.inThePast() {
		w.focus = pick(w.dice, w.phones...)
		b, features := w.fillBasket(w.focus)
		b.token, b.pending, b.consumeNow = pick(w.dice, formerToken, formerToken, ""), false, false
		if b.kind != consumable || w.percent(30) {
			p, proof := w.checkOut(b, features)
			w.must(w.seller(p).Finish(p.id))
			p.appFinished = true
			w.learn(p)
			w.focus.unfinished = append(w.focus.unfinished, w.newReceipt(p, proof, b.product))
			w.count("store: purchase before creditFrom")
		}
		w.pass(min(time.Duration(1+w.IntN(40))*time.Hour, w.creditFrom.Sub(w.now())))
	}
	for _, l := range w.mail {
		if l.store == appStore {
			w.must(w.stores.Apple.Delivered(l.id))
		}
	}
	w.mail = nil
	w.trace("the previous backend is replaced")
}

// judgePastRefunds checks that support's list has every refund of the previous
// backend's purchases, and of no other. Nobody is imported here, so none can be matched.
func (w *world) judgePastRefunds(snapshots []doc.Snapshot) {
	listed, listedOrders := map[string]bool{}, map[any]bool{}
	for _, s := range snapshots {
		if collection, _ := classify(s.Path); collection == "coinUnmatchedRefunds" {
			// Any purchase that the store no longer describes is listed too. A promo code's row has its record's id.
			why, pay := decode[object](w, s)["why"], w.payments[s.Path.ID()]
			listed[s.Path.ID()] = why != "unknown_purchase" || pay != nil && (pay.recorded || w.tooOld(pay))
			listedOrders[decode[object](w, s)["orderId"]] = true // all that is known if the store was down for days
		}
	}
	for _, id := range sorted(w.payments) {
		pay := w.payments[id]
		if !pay.paid || pay.of.purchases > 1 {
			continue
		}
		if listed[id] && (!w.tooOld(pay) || len(pay.refunds) == 1 && !pay.forgiven) {
			w.fail("%s is listed as a refund of the previous backend's purchase, which it is not", pay.name)
		}
		if !listed[id] && !listedOrders[pay.orderID] && w.tooOld(pay) && !pay.of.test && pay.refund().whole() && pay.refundChangedAt.After(w.creditFrom) {
			w.fail("the refund of %s, which the previous backend sold, is not listed for support", pay.name)
		}
	}
}
