package simulation

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// The model's own reading of the documents.
type (
	walletDoc struct {
		Balances    map[string]coins `firestore:"balances"`
		Expiring    []lotDoc         `firestore:"expiring"`
		MovingTo    string           `firestore:"movingTo"`
		MovingSince time.Time        `firestore:"movingSince"`

		Reservations []reservationDoc `firestore:"reservations"`
		Refills      map[string]struct {
			Amount int64     `firestore:"amount"`
			UpTo   int64     `firestore:"upTo"`
			At     time.Time `firestore:"at"`
			NextAt time.Time `firestore:"nextAt"`
		} `firestore:"refills"`
	}
	reservationDoc struct {
		EntryID  string    `firestore:"entryId"`
		SettleBy time.Time `firestore:"settleBy"`
	}
	outcomeDoc struct {
		Final *struct{} `firestore:"final"`
	}
	lotDoc struct {
		Currency  string    `firestore:"currency"`
		Amount    int64     `firestore:"amount"`
		ExpiresAt time.Time `firestore:"expiresAt"`
	}
	entry struct {
		Seq       int64     `firestore:"seq"`
		Kind      string    `firestore:"kind"`
		Currency  string    `firestore:"currency"`
		Paid      int64     `firestore:"paid"`
		Free      int64     `firestore:"free"`
		Operation string    `firestore:"operation"`
		ReceiptID string    `firestore:"receiptId"`
		At        time.Time `firestore:"at"`
		Due       time.Time `firestore:"dueAt"`
		Reverses  string    `firestore:"reverses"`
	}
	recordDoc struct {
		Owner      string   `firestore:"owner"`
		Status     string   `firestore:"status"`
		Rebuys     int64    `firestore:"rebuys"`
		HeldAccess []string `firestore:"heldAccess"`
		Credit     *struct {
			At     time.Time `firestore:"at"`
			Worth  coins     `firestore:"worth"`
			Others map[string]struct {
				Worth coins `firestore:"worth"`
			} `firestore:"others"`
			Passes []struct {
				Net int64 `firestore:"net"`
			} `firestore:"passes"`
		} `firestore:"credit"`
	}
	planDoc struct {
		ProductID string `firestore:"productId"`
		Plan      string `firestore:"plan"`
	}
	licenseDoc struct {
		Owner string `firestore:"owner"`
	}
)

// written is a document as a commit left it.
type written struct {
	doc.Snapshot
	wallet  string // that it is, or lies under
	created bool
}

func decode[T any](w *world, s doc.Snapshot) (value T) {
	if s.Exists() {
		w.must(s.Decode(&value))
	}
	return value
}

// classify returns a path's collection, and the wallet that it belongs to.
func classify(path doc.Path) (collection, walletID string) {
	parts := strings.Split(string(path), "/")
	if parts[0] == "coinWallets" {
		walletID = parts[1]
	}
	return parts[len(parts)-2], walletID
}

// commit is what landed, by collection.
type commit map[string][]written

func (w *world) readBack(ctx context.Context, writes []doc.Write) commit {
	paths := make([]doc.Path, len(writes))
	for i, write := range writes {
		paths[i] = write.Path
	}
	snapshots, err := w.memory.Get(ctx, paths)
	w.must(err)
	c := commit{}
	for i, s := range snapshots {
		collection, walletID := classify(s.Path)
		c[collection] = append(c[collection], written{s, walletID, writes[i].UpdateTime.IsZero()})
		if walletID != "" {
			w.keepSecret(string(s.Path), fmt.Append(nil, s.Path, decode[object](w, s)))
		}
	}
	return c
}

// judgeCommit holds a commit against the model, and moves the model on.
func (w *world) judgeCommit(ctx context.Context, writes []doc.Write) {
	r, c := w.current(), w.readBack(ctx, writes)
	if r.dryRun && len(c["coinAudit"]) != len(writes) {
		w.fail("a dry run changed the books")
	}
	if r.function == "verifyReceipt" && r.receipt.of != nil && len(c["coinInbox"]) > 0 {
		r.receipt.of.inInbox[r.uid] = true // a pass may take the claim up before this request is answered
	}
	w.judgePublication(r, c)
	w.judgeEvents(c)
	for _, d := range c["coinWallets"] {
		books := w.wallet(d.wallet)
		books.history = append(books.history, w.stateOf(books))
		w.beginRefilling(r, books, decode[walletDoc](w, d.Snapshot))
	}
	// A wallet is brought up to the present before it moves.
	overdue, others := w.overdue(r, w.postings(r, c))
	w.judgeEntries(r, c, overdue, nil)
	transferred := map[string]balances{}
	for _, d := range c["coinWallets"] {
		if to := decode[walletDoc](w, d.Snapshot).MovingTo; to != "" && to != w.wallet(d.wallet).movingTo {
			moved := w.wallet(d.wallet).balance.plus(w.wallet(d.wallet).reserved())
			transferred[to], transferred[d.wallet] = moved, moved.negated()
			w.beginMove(r, d.wallet, to, decode[walletDoc](w, d.Snapshot).MovingSince)
		}
	}
	w.carryAccess(c)
	w.judgeFirstPlans(c)
	changed := w.judgeOwners(r, c)
	w.judgeEntries(r, c, w.settling(r, c, others), transferred)
	for _, d := range c["coinReceipts"] {
		if pay := w.payments[d.Path.ID()]; pay != nil {
			w.followPass(pay, decode[recordDoc](w, d.Snapshot))
		}
	}
	for _, pay := range changed {
		if pay.formerNet != (balances{}) || !pay.plausible() {
			w.fail("promise 1: %s is worth %v with refunds of %v, and its entries add up to %v", pay.name, pay.given, pay.refunds, pay.net)
		}
	}
	for _, d := range c["coinWallets"] {
		w.judgeWallet(r, d.wallet, decode[walletDoc](w, d.Snapshot))
		w.judgeAccess(ctx, d.wallet)
	}
}

func (w *world) judgeWallet(r *request, id string, stored walletDoc) {
	got, want := w.holdingsOf(stored), w.wallet(id)
	if want.balance.mixed() {
		w.fail("the entries of %s leave its paid and free coins with opposite signs: %v", id, want.balance)
	}
	if got.balance != want.balance {
		w.fail("promise 5: %s has %v, and should have %v", id, got.balance, want.balance)
	}
	w.judgeHoldings(id, want, got)
	w.judgeReservations(r, id, stored)
	w.endRefilling(id)
	if left := w.expired(want.holdings, r.began); left != (balances{}) {
		w.fail("%s was written, and keeps %v that have expired", id, left)
	}
	if stored.MovingTo == "" && want.movingTo != "" {
		w.endMove(id)
	}
}

// currency returns the index of a stored name.
func (w *world) currency(name string) int {
	c := slices.Index(currencies[:], name)
	if c < 0 {
		w.fail("the database has the currency %q", name)
	}
	return max(c, 0)
}

func (w *world) holdingsOf(stored walletDoc) (h holdings) {
	for name, b := range stored.Balances {
		h.balance[w.currency(name)] = b
	}
	for _, e := range stored.Expiring {
		h.addLots(lot{w.currency(e.Currency), e.Amount, e.ExpiresAt})
	}
	return h
}

// judgeFirstPlans checks that a product's sole plan is set once, by the first real sale that is recorded.
func (w *world) judgeFirstPlans(c commit) {
	var sales []*payment
	for _, d := range c["coinReceipts"] {
		if pay := w.payments[d.Path.ID()]; pay != nil && pay.paid && pay.of.store == googlePlay && pay.of.kind == subscription && !pay.of.test {
			sales = append(sales, pay)
		}
	}
	for _, d := range c["coinPlans"] {
		first := decode[planDoc](w, d.Snapshot)
		sold := slices.ContainsFunc(sales, func(pay *payment) bool { return pay.products[0] == first.ProductID && pay.plan == first.Plan })
		if known := w.firstPlans[first.ProductID]; known != first.Plan && (known != "" || !sold) {
			w.fail("the first plan of %s went from %q to %q", first.ProductID, known, first.Plan)
		}
		w.firstPlans[first.ProductID], w.firstPlanSetAt = first.Plan, w.now()
	}
	for _, pay := range sales {
		if id := pay.products[0]; w.firstPlans[id] == "" {
			w.firstPlans[id] = pay.plan
		}
	}
}

// judgeOwners checks who got what, and returns the payments whose records changed.
func (w *world) judgeOwners(r *request, c commit) (changed []*payment) {
	// In the order of purchase, since a Play token inherits from the one before it.
	holders := map[string]string{}
	for _, d := range c["coinLicenses"] {
		holders[d.Path.ID()] = decode[licenseDoc](w, d.Snapshot).Owner
	}
	formerHolders := map[*purchase]string{}
	for _, p := range w.purchases {
		if holder, ok := holders[p.licenseID]; ok && holder != p.holder {
			formerHolders[p] = w.home(p.holder)
			w.changeHolder(r, p, holder)
		}
	}

	// Which of one commit's test purchases use up the cap is the backend's choice.
	var withCoins, others []written
	for _, d := range c["coinReceipts"] {
		if credit := decode[recordDoc](w, d.Snapshot).Credit; credit != nil && credit.Worth.total() > 0 {
			withCoins = append(withCoins, d)
		} else {
			others = append(others, d)
		}
	}
	var closed []*payment
	for _, d := range append(withCoins, others...) {
		pay := w.payments[d.Path.ID()]
		switch {
		case pay == nil:
			w.fail("promise 6: %s records something that no store sold", d.Path)
		case !d.Exists() && pay.paid:
			w.fail("promise 2: the record of %s was deleted", pay.name)
		case !d.Exists():
			closed = append(closed, pay)
		default:
			w.changeRecord(r, pay, decode[recordDoc](w, d.Snapshot), formerHolders[pay.of], len(c["coinAudit"]) > 0)
			changed = append(changed, pay)
		}
	}
	for _, pay := range closed {
		pay.owner, pay.recorded = "", false
	}
	return changed
}

func (w *world) changeRecord(r *request, pay *payment, record recordDoc, formerHolder string, audited bool) {
	w.trace("> %s is %s for %q", pay.name, record.Status, record.Owner)
	// Only a permanent product that was paid for again starts afresh.
	if pay.credited && (record.Credit == nil || !record.Credit.At.Equal(pay.creditedAt)) {
		if pay.credits >= pay.of.purchases {
			w.fail("promise 1: the credit of %s was replaced", pay.name)
		}
		pay.formerOwner, pay.formerNet = w.home(pay.owner), pay.net
		pay.credited, pay.given, pay.net = false, worth{}, balances{}
	}
	if record.Owner != w.home(pay.owner) && record.Owner != pay.owner {
		dropped := record.Owner == "" && (nameless(w.home(pay.owner)) || pay.of.kind == subscription || pay.of.purchases > 1)
		if pay.credited || !dropped && !w.mayOwn(r, pay, record.Owner, formerHolder) {
			w.fail("promise 1: %s went from %q to %q, who has no right to it", pay.name, pay.owner, record.Owner)
		}
	}
	w.countIf(pay.markedFor == formerAccount && pay.owner == "" && record.Owner != "", "books: previous backend's purchase claimed")
	if record.Status == "refunded" && pay.of.store == googlePlay && pay.seemsReturned == 1 && w.now().Sub(pay.refundChangedAt) >= 3*day {
		pay.voidedUnread = pay.voidedUnread || r.storeFailed || r.dbFailed
	}
	if pay.heldAccess = len(record.HeldAccess) > 0; pay.heldAccess && (!pay.paid || !w.keepsMoney(pay.of)) {
		w.fail("%s gives access while it is held, and the store may not keep its money", pay.name)
	}
	pay.owner, pay.status, pay.recorded = record.Owner, record.Status, true
	if record.Credit != nil && !pay.credited {
		pay.creditedAt, pay.landedAt = record.Credit.At, w.now()
		w.credit(r, pay, record, audited)
	}
}

func (w *world) credit(r *request, pay *payment, record recordDoc, audited bool) {
	switch {
	case !pay.paid || pay.refund().whole() && pay.refundChangedAt.Before(r.began) && r.function == "adminCredit":
		w.fail("promise 6: %s credited %s, which the store doesn't confirm", r.function, pay.name)
	case r.storeCalls == 0:
		w.fail("promise 6: %s credited %s without asking the store", r.function, pay.name)
	case r.function == "adminCredit" && !audited && r.uid == pay.owner && pay == r.receipt.payment && pay.of.kind != subscription:
		w.fail("an operator credited %s with no audit row", pay.name)
	case w.account(pay.owner) == nil:
		w.fail("%s was credited to %q", pay.name, pay.owner)
	}
	w.count("books: credit")
	if r.function == "adminCredit" {
		w.count("books: credit by an operator")
	} else if r.uid == "" {
		w.count("books: credit in the background")
	}
	pay.credited, pay.first = true, amount{}
	pay.credits++
	if r.vouches(pay.of, pay.owner) {
		pay.of.holderSince = w.now() // the operator's word covers its token too
	}
	w.value(r, pay, record.Credit.Worth, record.Rebuys == 0 && pay.mayPassForRestore())
	if pay.of.kind == subscription && record.Credit.Others[currencies[gold]].Worth.Free >= passBonus {
		w.givePassBonus(pay)
	}
}
