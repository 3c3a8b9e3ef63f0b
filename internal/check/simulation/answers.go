package simulation

import (
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// judgeBalance checks that an answer shows a balance that the wallet really
// had, during the request and after the change that the answer reports.
func (w *world) judgeBalance(r *request, a answer, changedAt time.Time) {
	since := r.began
	if changedAt.After(since) {
		since = changedAt
	}
	shown := func(b balances) bool {
		return b.totals() == a.Balances && (r.function != "getWallet" && r.function != "readWallet" || b.paid() == a.PaidBalances)
	}
	if books := w.wallet(r.uid); a.ok() && !w.had(books, r, since, shown) {
		w.fail("%s told %s a balance of %v, and it is %v", r.function, r.uid, a.Balances, books.balance)
	}
}

// judgePrices checks that a price list is that of one edition at one moment.
func (w *world) judgePrices(r *request, a answer) {
	lists := func(e edition, at time.Time) bool {
		listed := 0
		for id := range e.shop().items {
			i, _ := e.item(id, at)
			price, shown := a.Prices[id]
			if shown != e.available(i, at) || shown && price != i.price {
				return false
			} else if shown {
				listed++
			}
		}
		return len(a.Prices) == listed
	}
	if !slices.ContainsFunc(w.pricedBy(r), func(e edition) bool { return lists(e, r.began) || lists(e, w.now()) }) {
		w.fail("getWallet showed the prices %v, which are not in force", a.Prices)
	}
}

// judgeVerification checks that verifyReceipt told the truth, and notes what
// the player may now count on.
func (w *world) judgeVerification(r *request, a answer) {
	proof, p := r.receipt, r.receipt.of
	if c := (claim{w.account(r.uid), proof}); (a.terminal || p == nil) && !slices.Contains(w.claims, c) {
		w.claims = append(w.claims, c)
	}
	if p == nil {
		if a.finish {
			w.fail("%s was answered %s, with finish", proof.name, a.reason)
		}
		return
	}
	kept := a.reason == "store_unavailable" || a.reason == "receipt_not_found" && p.store == googlePlay
	if !a.settled() {
		p.inInbox[r.uid] = true
	}
	if !proof.misnamed && (a.settled() || kept && !r.dbFailed && !r.inboxFull) {
		p.abandoned, proof.payment.dueFrom[r.uid] = false, true
	}

	// A Play token stands for all its periods, a JWS for one.
	meant := p.payments
	if p.store == appStore {
		meant = []*payment{proof.payment}
	}
	credited := slices.ContainsFunc(meant, func(pay *payment) bool { return pay.credits > 0 })
	refunded := slices.ContainsFunc(meant, func(pay *payment) bool { return pay.everRefunded() || pay.voidedUnread })
	truthful, checked := map[string]bool{
		"ok":                 credited,
		"already_claimed":    credited,
		"refunded":           refunded,
		"cancelled":          p.cancelled || p.revoked,
		"pending":            p.pending || !p.paidAt.Before(r.began),
		"product_mismatch":   proof.misnamed || p.kind == subscription,
		"ownership_mismatch": r.overtaken || !w.withheld(proof.payment),
		"unknown_product":    p.kind == subscription || w.maySeemUnlisted(r, proof.payment),
		"too_old":            w.tooOld(proof.payment),
		"invalid_receipt":    false,
		"order_conflict":     false,
	}[a.reason]
	if checked && !truthful {
		w.fail("promise 2: %s was answered %s, which is not so", proof.name, a.reason)
	}
	if durable := w.keepsMoney(p) && slices.ContainsFunc(meant, func(pay *payment) bool { return pay.recorded }); a.finish && !credited && !refunded && !durable && !p.cancelled && !p.test {
		w.fail("promise 2: the app was told to finish %s, which is neither credited nor safe", proof.name)
	}
	if p.kind != consumable {
		w.judgeBalance(r, a, r.began)
		return
	}
	pay := proof.payment
	w.judgeBalance(r, a, pay.landedAt)
	if a.ok() && (a.Credited != pay.first || !r.overtaken && pay.owner != r.uid) {
		w.fail("%s was told of %v for %s, which gave %s %v", r.uid, a.Credited, pay.name, pay.owner, pay.first)
	}
}

// maySeemUnlisted reports whether the catalog doesn't list a payment. A
// remembered refusal lapses only when its instance follows a publication.
func (w *world) maySeemUnlisted(r *request, pay *payment) bool {
	oldest := len(r.catalog)
	if r.storeCalls == 0 {
		oldest = len(w.oldestSeenBy(r))
	}
	for n := oldest; n <= len(r.catalog); n++ {
		if !w.listed(r.catalog[:n], pay) {
			return true
		}
	}
	return false
}

// judgeOrder checks the answer to a request with an idempotency key.
func (w *world) judgeOrder(r *request, a answer, landedBefore bool) {
	o := r.order
	landed := w.landed[o.slot()]
	if !w.canSubmit(o) {
		return // erased meanwhile, keys and all
	}
	if landed != nil && !o.dryRun {
		w.judgeBalance(r, a, landed.landedAt)
	}
	truthful := true
	switch {
	case a.ok() && o.dryRun:
	case a.ok():
		truthful = landed != nil && landed.same(o) && landed.reportedBy(a) && !landed.refundedBefore(r)
		if truthful && !a.Replayed {
			landed.firstAnswers++
			truthful = landed.firstAnswers == 1 && !landedBefore
		} else if truthful {
			truthful = landedBefore || r.overtaken
		}
	case a.reason == "already_reversed" && o.undoes == nil:
		w.count("books: repeat of a reversed order")
		if !w.closedKeys[o.slot()] && (landed == nil || !landed.same(o) || !landed.undoneBy(w.now())) {
			w.fail("promise 4: %s %q was answered already_reversed, which is not so", o.function, o.key)
		}
		return
	case a.reason == "key_reused":
		truthful = landed != nil && !landed.same(o)
	case a.terminal:
		truthful = !landedBefore && o.function != "adminTransfer" && w.mayRefuse(r, a.reason)
	}
	// Past its deadline, the answer is final whatever is still in flight. An order
	// for candy gets the same answer when candy has ended.
	if a.reason == "expired" && !o.deadline.IsZero() && (!o.deadline.After(r.began) || o.items["candy_bag"] == 0) {
		o.closed, truthful = true, truthful && landed != o
		w.count("books: order closed by its deadline")
	}
	if !truthful || a.terminal && landed == o && !r.overtaken {
		w.fail("promise 4: %s %q for %s was answered %s, replayed: %t, which is not so", o.function, o.key, o.uid, a.reason, a.Replayed)
	}
}

// refundedBefore reports whether an order's price had been given back when a request began.
func (o *order) refundedBefore(r *request) bool {
	lapsed := !o.settleBy.IsZero() && o.lapsedBy(r.began)
	return (o.reversed && o.reversedAt.Before(r.began) || lapsed) && (o.function == "spendCoins" || o.function == "chargeCoins")
}

// reportedBy reports whether an answer says what an order did when it landed.
func (o *order) reportedBy(a answer) bool {
	if o.function != "adminTransfer" && (a.EntryID != o.entryID || a.Metadata.Roll != o.metadata) {
		return false
	}
	if o.function == "spendCoins" || o.function == "chargeCoins" {
		return a.Charged == o.quote.take && a.Given == o.quote.give
	}
	return a.Credited.plus(a.Moved, 1).plus(a.Changed, 1) == o.changed.totals()
}

// inboxFull reports whether a read shows all of a caller's 20 rows taken.
func inboxFull(read []doc.Snapshot) bool {
	rows := 0
	for _, s := range read {
		if s.Exists() && strings.HasPrefix(string(s.Path), "coinInbox/") {
			rows++
		}
	}
	return rows >= 20
}
