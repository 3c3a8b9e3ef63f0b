package simulation

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/internal/check/audit"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// quietPeriod turns the faults off, and lets everybody finish their business.
func (w *world) quietPeriod() {
	w.trace("the quiet period begins")
	w.weather = weather{}
	w.catchUp()
	for _, c := range w.claims {
		if c.receipt.of == nil {
			w.present(c.user, c.receipt) // starts Play's three days, if a fault hid the first try
		}
	}
	w.pass(3*day + time.Hour)
	w.catchUp()
	w.resendDeadReceipts()
	w.cleanUp()
	w.pass(2 * time.Hour)
	w.catchUp()
}

func (w *world) catchUp() {
	for _, p := range w.purchases {
		if p.hidden {
			w.hide(p, false)
		}
	}
	w.advance(time.Hour + time.Minute) // past every back-off
	for _, a := range w.accounts {
		if a.deleted && !a.erased {
			w.eraseWallet(a)
		}
	}
	for _, l := range slices.Clone(w.mail) {
		if !w.send(l) {
			w.fail("a notification was refused though nothing is wrong")
		}
	}
	w.reconcile()
	for _, w.focus = range w.phones {
		w.launch()
	}
	for _, a := range w.accounts {
		w.getWallet(a)
	}
	w.advance(time.Minute)
	w.reconcile()
}

// resendDeadReceipts checks that a refusal for good, once given, is free.
func (w *world) resendDeadReceipts() {
	for _, c := range slices.Clone(w.claims) {
		if c.user.deleted {
			continue
		}
		first := w.present(c.user, c.receipt)
		p := c.receipt.of
		if !first.terminal && (p == nil || p.cancelled) {
			w.fail("promise 3: %s can never succeed, and is answered %s", c.receipt.name, first.reason)
		}
		// A Play subscription's token covers many periods, so its holder's call
		// does ask, and the refund of one period doesn't make the token dead.
		manyPeriods := p != nil && p.store == googlePlay && p.kind == subscription &&
			(p.holder == c.user.uid || first.reason == "refunded" && (p.running() || len(p.payments) > 1))
		if !first.terminal || manyPeriods {
			continue
		}
		if again, storeCalls := w.presentCounting(c.user, c.receipt); again.terminal && storeCalls > 0 {
			w.fail("promise 3: %s was refused as %s, and again as %s after %d store calls", c.receipt.name, first.reason, again.reason, storeCalls)
		}
	}
}

// verdict checks that nothing is left undone, and that the database holds
// exactly what the model does.
func (w *world) verdict() {
	for _, p := range w.purchases {
		w.learn(p)
		w.judgePurchase(p)
	}
	all := w.memory.Dump()
	paths := slices.Sorted(maps.Keys(all))
	for _, path := range paths {
		text := fmt.Sprint(path, all[path])
		w.digest.Write([]byte(text))
		for _, a := range w.accounts {
			if a.deleted && strings.Contains(text, a.uid) {
				w.fail("%s was erased, and is named in %s", a.uid, text)
			}
		}
	}
	snapshots, err := w.memory.Get(context.Background(), paths)
	w.must(err)
	w.judgeWallets(snapshots)
	w.judgePastRefunds(snapshots)
	if err := audit.Check(context.Background(), w.memory); err != nil {
		w.fail("the auditor objects: %v", err)
	}
}

func (w *world) judgePurchase(p *purchase) {
	for i, pay := range p.payments {
		if first := i + 1 - applesim.CommitmentPayments; pay.installment == applesim.CommitmentPayments {
			w.judgeCommitment(p.payments[first : i+1])
		}
		switch {
		case pay.credited:
			w.countIf(pay.unused > 0, "books: period cut short")
			if back := pay.returned(); !pay.leaves(back, back) {
				w.fail("%s is worth %v, and the store kept %.5f of it, but it has left %v in the books", pay.name, pay.given, 1-back, pay.net)
			}
		case !pay.recorded && w.tooOld(pay) && (p.kind == consumable || !pay.end.IsZero() && pay.end.Before(w.now())): // it has nothing to give
		case pay.refund().whole():
		case !pay.recorded && p.abandoned && !p.announced:
			w.count("books: consumed early, and never heard of")
		case !pay.recorded:
			w.fail("promise 2: %s was paid, and is not recorded", pay.name)
		case !w.heldRightly(pay):
			w.fail("promise 2: %s is still held, though its owner came for it", pay.name)
		case p.store == appStore && p.kind == subscription && w.alive(pay.owner) && !w.listed(w.catalog, pay) && !pay.heldAccess &&
			pay.end.After(w.creditFrom): // a period that ended under the previous backend has no access to give
			w.fail("%s is held for its coins, and gives no access", pay.name)
		default:
			w.count("books: held at the end")
			w.countIf(pay.owner != "" && !w.listed(w.catalog, pay), "books: held as unlisted")
		}
	}
	if p.store != googlePlay || len(p.payments) == 0 {
		return
	}
	credited := slices.ContainsFunc(p.payments, func(pay *payment) bool { return pay.credited })
	if p.finished && !p.appFinished && !credited {
		w.fail("promise 2: %s was consumed or acknowledged without a credit", p.name)
	}
	if !p.finished && p.latest().credited && !p.latest().refund().whole() && !p.ended {
		w.fail("%s was credited, and Play was never told", p.name)
	}
}

func (w *world) judgeWallets(snapshots []doc.Snapshot) {
	stored, entries, access := map[string]balances{}, map[string][]entry{}, map[string]time.Time{}
	for _, s := range snapshots {
		switch collection, id := classify(s.Path); collection {
		case "coinWallets":
			stored[id] = w.holdingsOf(decode[walletDoc](w, s)).balance
			w.wallet(id)
		case "ledger":
			entries[id] = append(entries[id], decode[entry](w, s))
		case "entitlements":
			// Each commit has judged the timed ones.
			if until := w.storedAccess(s); until.After(w.now()) && !slices.Contains(timedNames, s.Path.ID()) {
				access[id+"/"+s.Path.ID()] = until
			}
		case "coinReceipts":
			w.judgeStatus(w.payments[s.Path.ID()], decode[recordDoc](w, s).Status)
		}
	}
	for _, id := range sorted(w.wallets) {
		want := w.wallets[id]
		slices.SortFunc(entries[id], func(a, b entry) int { return cmp.Compare(a.Seq, b.Seq) })
		var sum balances
		for _, e := range entries[id] {
			sum = sum.plus(w.changeOf(e))
		}
		if stored[id] != want.balance || sum != want.balance || !slices.Equal(entries[id], want.entries) || want.movingTo != "" {
			w.fail("promise 5: %s has %v and %d entries of %v; it should have %v and %d entries, and is moving to %q",
				id, stored[id], len(entries[id]), sum, want.balance, len(want.entries), want.movingTo)
		}
	}
	want, atMost := w.access(false), w.access(true)
	for _, name := range append(sorted(want), sorted(access)...) {
		if access[name].Before(want[name]) || access[name].After(atMost[name]) {
			w.fail("the entitlement %s lasts until %v, and should until %v", name, access[name], want[name])
		}
	}
}

func (w *world) judgeStatus(pay *payment, status string) {
	p := pay.of
	var want []string
	switch {
	case p.pending:
		want = []string{"pending"}
	case !pay.paid:
		want = []string{"cancelled"}
	case pay.refund().whole() && !pay.credited && p.revoked:
		want = []string{"refunded", "cancelled"}
	case pay.refund().whole():
		want = []string{"refunded"}
	case pay.credited:
		want = []string{"credited"}
	default:
		want = []string{"held"}
	}
	if !slices.Contains(want, status) {
		w.fail("promise 2: %s is recorded as %s, and should be %s", pay.name, status, want[0])
	}
}

var forGood = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// access is every live entitlement that there should be, as "wallet/id". Apple
// doesn't say whether a period gives access again if its refund is reversed after
// the player subscribed anew, so such periods count only if generous is set. So does
// Play's day of silent grace, which the backend sees only if it asks during it.
func (w *world) access(generous bool) map[string]time.Time {
	access := map[string]time.Time{}
	for id, books := range w.wallets {
		for item := range books.items {
			access[id+"/"+item] = forGood
		}
	}
	for _, p := range w.purchases {
		for _, pay := range p.payments {
			// Apple ends access with any refund, and Play with a full one.
			revoked := pay.refund().whole() || p.store == appStore && pay.refund().parts > 0
			if p.kind == consumable || !pay.credited && !pay.heldAccess || revoked || pay.upgraded || p.replaced {
				continue
			}
			if p.store == appStore && pay.seemsReturned > 0 && !generous {
				continue
			}
			until := pay.end
			if p.kind == permanent {
				until = forGood
			} else if pay.period == p.latest().period {
				until = p.expiry
			}
			if generous && p.store == googlePlay && p.running() && !until.After(w.now()) {
				until = until.Add(day)
			}
			if name := p.holder + "/" + fullShop.products[pay.products[0]].entitlement; until.After(w.now()) && until.After(access[name]) {
				access[name] = until
			}
		}
	}
	return access
}
