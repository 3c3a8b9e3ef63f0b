package simulation

import (
	"fmt"
	"slices"

	"github.com/coinledger/coinledger/shared/platform/auth"
)

var operator = auth.Caller{UID: "operator", Operator: true}

// allowances has what each operator who adjusts may give and take in a day.
var allowances = map[string]amount{"senior": {600, 400, 50, 20}, "junior": {150}, "trainee": {}}

func (w *world) newAdjustment(uid string) *order {
	by := pick(w.dice, "senior", "senior", "senior", "senior", "senior", "junior", "junior", "junior", "trainee")
	return &order{function: "adminAdjust", key: w.newKey(), uid: uid, operator: by, allowance: allowances[by], dryRun: w.percent(8)}
}

// adjust gives coins, takes them, or does each in one currency.
func (w *world) adjust() bool {
	o := w.newAdjustment(w.someone().uid)
	for c, n := range w.someAmount(120) {
		if w.percent(65) {
			o.give[c] = n
		} else {
			o.take[c] = n
		}
	}
	return w.place(o)
}

// reverseOrder undoes a recent order, or the one that a request in flight is undoing.
func (w *world) reverseOrder() bool {
	var landed []*order
	for _, o := range slices.Backward(w.orders) {
		if o.entryID != "" && w.alive(o.uid) && len(landed) < 6 {
			landed = append(landed, o)
		}
	}
	undone := pick(w.dice, landed...)
	if len(w.inFlight) > 0 && w.current().order != nil && w.current().order.undoes != nil {
		undone = w.current().order.undoes
	}
	return undone != nil && w.undoAsOperator(undone)
}

func (w *world) undoAsOperator(undone *order) bool {
	o := w.newAdjustment(undone.uid)
	o.undoes, o.entryNamed = undone, undone.entryID
	if undone.changed[coin] != (coins{}) && undone.changed[gold] != (coins{}) && w.percent(30) {
		o.entryNamed += "-gold" // any entry stands for its operation
	}
	return w.place(o)
}

// vouch has an operator credit a receipt, whatever its state, to anybody.
func (w *world) vouch() bool {
	target, proof := w.someone(), pick(w.dice, w.focus.seen...)
	if len(w.focus.unfinished) > 0 && w.percent(60) {
		proof = pick(w.dice, w.focus.unfinished...)
	}
	if proof == nil || w.percent(10) {
		proof = w.forge()
	}
	data, by := proof.fields(), "receipt"
	switch pay := proof.payment; {
	case pay != nil && pay.orderID != "" && w.percent(30):
		data, by = object{"store": proof.store, "orderId": pay.orderID}, "order"
		if pay.of.kind == subscription && len(pay.of.payments) > pay.of.latest().period {
			data["productId"] = pay.products[0] // its orders have add-ons
		}
	case pay != nil && w.percent(30):
		data, by = object{"receiptId": pay.recordID}, "record"
	}
	r := &request{function: "adminCredit", caller: operator, uid: target.uid, receipt: proof, dryRun: w.percent(15)}
	if w.percent(8) {
		r.caller = auth.Caller{UID: "impostor"}
	}
	data["uid"], data["reason"], data["dryRun"] = target.uid, target.uid+" wrote to support", r.dryRun
	a := w.call(r, fmt.Sprintf("%s by its %s to %s, as %s, dry: %t", proof.name, by, target.uid, r.caller.UID, r.dryRun), data)
	if a.ok() && (!r.caller.Operator || proof.of == nil || len(proof.of.payments) == 0) {
		w.fail("promise 6: adminCredit by %s accepted %s", r.caller.UID, proof.name)
	}
	if a.ok() && !r.dryRun && !slices.ContainsFunc(proof.of.payments, func(pay *payment) bool { return pay.credits > 0 }) {
		w.fail("adminCredit reported a credit of %s that is not stored", proof.name)
	}
	return true
}

// erase deletes an account and then its wallet, or tries again for an earlier one.
func (w *world) erase() bool {
	i := slices.IndexFunc(w.accounts, func(a *account) bool { return a.deleted && !a.erased })
	if i >= 0 && w.percent(70) {
		w.eraseWallet(w.accounts[i])
		return true
	}
	w.deleteAccount(w.someone())
	return true
}

func (w *world) deleteAccount(a *account) {
	w.trace("%s is deleted from Auth", a.uid)
	a.deleted = true
	for _, on := range w.phones {
		if on.user == a {
			w.signIn(on, w.newAccount(on))
		}
	}
	w.eraseWallet(a)
}

func (w *world) eraseWallet(a *account) {
	// A request that names the uid can outlast the erasure and store it again.
	// That takes a second call.
	outlasted := slices.ContainsFunc(w.inFlight, func(r *request) bool {
		return r.function != "eraseWallet" && (r.uid == a.uid || r.order != nil && r.order.from == a.uid)
	})
	r := &request{function: "eraseWallet", uid: a.uid, again: func() { w.eraseWallet(a) }}
	if w.call(r, a.uid, object{"uid": a.uid}).ok() && !outlasted {
		a.erased = true
	}
}
