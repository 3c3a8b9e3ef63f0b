package simulation

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// The rule about money is that a payment leaves coins in a wallet in proportion
// to the money that the store kept, give or take rounding.

// worth is a number of coins of each currency, before any rounding.
type worth [len(currencies)]struct{ paid, free float64 }

func (v worth) plus(paid, free amount, times float64) worth {
	for c := range v {
		v[c].paid += times * float64(paid[c])
		v[c].free += times * float64(free[c])
	}
	return v
}

// valuer returns the first edition, from the one in force when a payment was
// ordered, that says what one of its products gives.
func (w *world) valuer(c catalog, pay *payment, id string) (edition, bool) {
	for _, v := range c.since(pay.orderedAt) {
		p, known := v.shop().products[id]
		_, planListed := p.plans[pay.plan]
		sole := w.firstPlans[id]
		anyPlan := p.plans == nil && (p.kind != subscription || sole == "" || sole == pay.plan)
		if pay.of.store == appStore { // only an offer has a plan, and a family member gets no coins to hold
			anyPlan = pay.plan == "" || pay.of.shared
		}
		if known && (planListed || anyPlan) {
			return v.edition, true
		}
	}
	return c.latest().edition, false
}

// listed reports whether a catalog says what a payment gives.
func (w *world) listed(c catalog, pay *payment) bool {
	return !pay.rental && !slices.ContainsFunc(pay.products, func(id string) bool {
		_, found := w.valuer(c, pay, id)
		return !found
	})
}

// sold reports whether money was paid for a one-time product, or would have been but for a test.
func (pay *payment) sold() bool { return !pay.of.shared && !pay.promo && !pay.offer }

// promised is what a catalog promises a payment's owner for so many units.
func (w *world) promised(c catalog, pay *payment, units int64) (total worth) {
	for _, id := range pay.products {
		e, _ := w.valuer(c, pay, id)
		t, n := e.terms(id, pay.plan, pay.orderedAt), float64(units)*pay.portion
		switch {
		case pay.of.shared:
		case pay.trial:
			total = total.plus(amount{}, t.trial, float64(units))
		case pay.gratis || pay.of.test:
			total = total.plus(amount{}, t.paid.plus(t.bonus, 1), n)
		default:
			total = total.plus(t.paid, t.bonus, n)
		}
		if units > 0 && pay.of.kind != subscription && pay.sold() && !w.wallet(pay.owner).firstBonuses[id] {
			total = total.plus(amount{}, e.shop().products[id].firstBonus, 1)
		}
	}
	return total
}

// testUnitsLeft is how many more units of a test purchase may give uid coins.
func (w *world) testUnitsLeft(pay *payment, uid string) int64 {
	return max(w.testCap-w.wallet(uid).tests[pay.products[0]], 0)
}

// mayPassForRestore reports whether a permanent product was bought again, and the
// backend may not know of the full refund that tells this from a restore.
func (pay *payment) mayPassForRestore() bool {
	refundedOnce := len(pay.refunds) == 3 // nothing, all of it, and nothing of the new payment
	return pay.of.purchases > 1 && (!pay.of.refundAnnounced || !refundedOnce)
}

// value sets what a payment that is being credited should give. If a publication
// raced the request, the coins in the record tell which came first.
func (w *world) value(r *request, pay *payment, recorded coins, takenForRestore bool) {
	// A test purchase doesn't write a first plan, so it may have been decided before one that raced it.
	if plans := w.firstPlans; pay.of.test && r.overtaken && w.firstPlanSetAt.After(r.began) {
		w.firstPlans = nil
		defer func() { w.firstPlans = plans }()
	}
	catalogs := slices.DeleteFunc(w.valuedBy(r), func(c catalog) bool { return !w.listed(c, pay) })
	if len(catalogs) == 0 {
		w.fail("%s was credited, though the catalog doesn't list %v with the plan %q; a rental: %t", pay.name, pay.products, pay.plan, pay.rental)
		return
	}
	books, units := w.wallet(pay.owner), int64(pay.of.quantity)
	if w.tooOld(pay) {
		units = 0
	}
	// A repurchase that passes for a restore of the previous backend's sale gets no
	// coins yet, and so uses up neither test units nor a first bonus.
	deferred := takenForRestore && w.beganBefore(pay.of)
	if pay.of.test && !deferred && w.promised(catalogs[0], pay, units) != (worth{}) {
		left := w.testUnitsLeft(pay, pay.owner)
		w.countIf(left > 0 && left < units, "books: test purchase credited in part")
		units = min(units, left)
		books.tests[pay.products[0]] += units
	}
	distance := func(v worth) float64 { return math.Abs(v[coin].paid + v[coin].free - float64(recorded.total())) }
	c := slices.MinFunc(catalogs, func(a, b catalog) int {
		return cmp.Compare(distance(w.promised(a, pay, units)), distance(w.promised(b, pay, units)))
	})
	pay.given = w.promised(c, pay, units)
	if takenForRestore {
		first := *pay
		first.orderedAt = pay.of.began
		pay.given = w.promised(c, &first, units)
	}
	if units == 0 && pay.of.kind == consumable {
		w.fail("%s was credited with no coins, and should be held", pay.name)
	}
	for _, id := range pay.products {
		if units > 0 && !deferred && pay.of.kind != subscription && pay.sold() && !pay.of.test && fullShop.products[id].firstBonus != (amount{}) {
			w.countIf(books.firstBonuses[id], "books: first bonus not repeated")
			w.countIf(!books.firstBonuses[id], "books: first bonus")
			books.firstBonuses[id] = true
		}
	}
	w.countCredit(c, pay)
}

// givePassBonus checks that a period's first bonus is the first both for its wallet
// and for its subscription, whoever has had that. Which period gets it is the backend's choice.
func (w *world) givePassBonus(pay *payment) {
	id, books := pay.products[0], w.wallet(pay.owner)
	pay.given = pay.given.plus(amount{}, fullShop.products[id].firstBonus, 1)
	if pay.of.test {
		return
	}
	if books.firstBonuses[id] || pay.gratis || slices.ContainsFunc(pay.of.payments, func(other *payment) bool { return other.hadFirstBonus }) {
		w.fail("%s gave %s a first bonus, and is no first purchase", pay.name, pay.owner)
	}
	w.count("books: first bonus")
	books.firstBonuses[id], pay.hadFirstBonus = true, true
}

func (w *world) countCredit(c catalog, pay *payment) {
	id := pay.products[0]
	e, _ := w.valuer(c, pay, id)
	differsAt := func(at time.Time) bool { return e.terms(id, pay.plan, at) != e.terms(id, pay.plan, pay.orderedAt) }
	regular := edition{e.calendar, e.extended, e.repriced, false}.terms(id, pay.plan, pay.orderedAt)
	inSale := regular != e.terms(id, pay.plan, pay.orderedAt)
	w.countIf(inSale && !differsAt(w.now()), "books: credit during a sale")
	w.countIf(inSale && differsAt(w.now()), "books: credit after its sale")
	w.countIf(inSale && differsAt(pay.start), "books: slow payment across a sale's end")
	w.countIf(!inSale && differsAt(pay.start), "books: slow payment across a sale's start")
	w.countIf(c.latest().terms(id, pay.plan, pay.orderedAt) != e.terms(id, pay.plan, pay.orderedAt), "books: credit by a replaced version")
	w.countIf(!w.listed(catalog{{}}, pay) && e.extended, "books: credit once listed")
	w.countIf(pay.portion > 0 && pay.portion < 1 && pay.installment == 0, "books: prorated credit")
	w.countIf(pay.installment > 0, "books: commitment's payment")
	w.countIf(pay.of.shared, "books: access for a family member")
	w.countIf(w.tooOld(pay), "books: access from before creditFrom")
}

// returned is the share of a payment that the buyer has got back by now. Apple
// states a refund as a share of the whole payment, so the two don't add up.
func (pay *payment) returned() float64 { return max(pay.refund().value(), pay.unused) }

// leaves reports whether the payment's entries fit some share returned from least to most.
func (pay *payment) leaves(least, most float64) bool {
	const cent = 10_000
	// Each rounding may be off by less than a coin.
	var slack float64
	if pay.portion > 0 && pay.portion < 1 {
		if slack++; pay.of.test {
			slack++ // its free coins are the sum of two rounded parts
		}
	}
	if most > 0 || slack == 0 {
		slack++
	}
	fits := func(net int64, given float64) bool {
		low, high := given*(1-most), given*(1-least)
		slack := slack
		if most > 0 {
			slack += given * cent / price // the store's share includes tax, which it rounds to a cent
		}
		return net >= 0 && (high > 0 || net == 0) && low-float64(net) < slack && float64(net)-high < slack
	}
	for c, net := range pay.net {
		if !fits(net.Paid, pay.given[c].paid) || !fits(net.Free, pay.given[c].free) {
			return false
		}
	}
	return true
}

// plausible reports whether a payment's entries fit what the backend may have
// heard so far. Until it has heard of every purchase and refund of an Apple
// subscription, it can't tell which purchase ended a period. Until it has read
// a voided Play order, it can't tell that only a part was refunded.
func (pay *payment) plausible() bool {
	return slices.ContainsFunc(pay.refunds, func(s share) bool { return pay.leaves(s.value(), max(s.value(), pay.seemsReturned)) })
}

// judgeCommitment checks that the payments of a whole commitment lose no coin to
// rounding, in each currency that no sale or new catalog changed meanwhile.
func (w *world) judgeCommitment(payments []*payment) {
	var net balances
	for _, pay := range payments {
		if !pay.credited || pay.of.test || pay.given == (worth{}) || pay.returned() > 0 {
			return
		}
		net = net.plus(pay.net)
	}
	checked, n := false, float64(len(payments))
	for c, each := range payments[0].given {
		if slices.ContainsFunc(payments, func(pay *payment) bool { return pay.given[c] != each }) {
			continue
		}
		want := coins{int64(math.Round(n * each.paid)), int64(math.Round(n * each.free))}
		if checked = checked || want != (coins{}); net[c] != want {
			w.fail("the commitment from %s gave %v %s, and should have given %v", payments[0].name, net[c], currencies[c], want)
		}
	}
	w.countIf(checked, "books: whole commitment")
}
