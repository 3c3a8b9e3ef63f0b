package simulation

import (
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/playsim"
)

// The price is high, as in won, so that the stores' own rounding is negligible.
const price = 9_900_000_000

// basket is what a player takes to the store.
type basket struct {
	product, kind, token                           string
	plan                                           string // as in payment
	quantity                                       int
	bundle                                         []string
	addOns                                         []playsim.Item
	introPrice                                     int64
	test, code, trial, pending, shared, consumeNow bool
	rental, prepaid, commitment                    bool
}

func (w *world) fillBasket(on *phone) (b basket, features []string) {
	b.product = pick(w.dice, "coins_100", "coins_100", "coins_100", "coins_500", "coins_500", newProduct, "pass", "pass", "pass", "gold_pass", "remove_ads", "starter", "season", "season")
	b.kind, b.token, b.quantity = fullShop.products[b.product].kind, on.user.token, 1
	has := func(feature string, percent int, possible bool) bool {
		if possible = possible && w.percent(percent); possible {
			features = append(features, feature)
		}
		return possible
	}
	play := on.store == googlePlay
	has(b.kind, 100, b.kind != consumable)
	b.test = has("test", 15, true) || has("test", 10, b.product == "coins_100")
	b.code = has("promo code", 10, play && !b.test) || has("offer code", 10, !play && !b.test)
	b.trial = has("trial", 25, b.kind == subscription && !b.code)
	b.pending = has("pending", 15, play && !b.code && !b.trial) || has("pending", 25, play && b.product == "coins_100" && !b.code)
	b.shared = has("family sharing", 12, !play && b.kind != consumable && !b.code && !b.trial)
	b.consumeNow = has("early consume", 100, play && on.consumesEarly && b.kind == consumable && !b.pending)
	b.rental = has("rental", 12, play && b.kind == permanent)
	if play {
		b.plan = pick(w.dice, playPlans[b.product]...)
	}
	switch paysAtOnce := b.kind == subscription && !b.code && !b.trial; {
	case has("quantity", 25, b.kind == consumable && !b.code):
		b.quantity = 2 + w.IntN(3)
	case has("bundle", 15, play && b.product == "coins_100" && !b.code && !b.test):
		b.bundle = []string{pick(w.dice, "coins_500", newProduct)}
	case has("prepaid plan", 15, play && paysAtOnce):
		b.prepaid = true
	case has("add-on", 25, play && paysAtOnce):
		b.addOns = []playsim.Item{{Product: otherPass(b.product), PriceMicros: pick[int64](w.dice, price, 4*price)}}
	case has("introductory price", 15, play && paysAtOnce):
		b.introPrice = price / 5
	case has("commitment", 25, !play && paysAtOnce):
		b.commitment = true
	case has("pay-up-front offer", 20, !play && paysAtOnce):
		b.plan = pick(w.dice, "P1W", "P2W")
	}
	if has("unmarked", 12, true) || has("unmarked", 15, w.codesOnly) || has("unmarked", 70, b.code) {
		b.token = ""
	} else if !play && w.percent(20) {
		b.token = strings.ToUpper(b.token)
	}
	return b, features
}

// checkOut pays for a basket on the phone in focus, and returns the proof.
func (w *world) checkOut(b basket, features []string) (p *purchase, proof string) {
	on := w.focus
	var id string
	if on.store == googlePlay {
		bought, err := w.stores.Play.Buy(playsim.BuyOptions{
			App: app, Product: b.product, Bundle: b.bundle, Kind: playsim.Kind(b.kind), Quantity: b.quantity, AccountToken: b.token,
			Period: playPeriod(b.plan), Test: b.test, Promo: b.code, FreeTrial: b.trial, Pending: b.pending, Consumed: b.consumeNow,
			Plan: b.plan, Rental: b.rental, Prepaid: b.prepaid, AddOns: b.addOns,
			PriceMicros: price, IntroMicros: b.introPrice, TaxPercent: pick(w.dice, 0, 10, 25), TaxInclusive: w.percent(50),
		})
		w.must(err)
		id, proof = bought.ID, bought.Receipt
	} else {
		bought, err := w.stores.Apple.Buy(applesim.BuyOptions{
			App: app, Product: b.product, Kind: applesim.Kind(b.kind), Quantity: b.quantity, AccountToken: b.token,
			Period: w.applePeriod(b.commitment), Test: b.test, OfferCode: b.code, FreeTrial: b.trial, FamilyShared: b.shared,
			OfferPeriod: b.plan, Commitment: b.commitment,
		})
		w.must(err)
		id, proof = bought.ID, bought.Receipt
	}
	p = w.newPurchase(on, b.kind, id, nil)
	for _, feature := range features {
		w.count("store: " + feature)
	}
	w.trace("%s buys %s on %s: %d of %s, plan %q %q", on.user.uid, p.name, on.store, b.quantity, b.product, b.plan, features)
	return p, proof
}

func (w *world) buy() bool {
	on := w.focus
	b, features := w.fillBasket(on)
	p, proof := w.checkOut(b, features)
	if w.strikes(w.storeFailure/2, "store lags") {
		w.hide(p, true)
	}
	if b.consumeNow {
		// The device has one chance to send it.
		p.appFinished, p.abandoned = true, true
		w.present(on.user, w.newReceipt(p, proof, b.product))
	} else {
		w.handOver(p, proof, b.product)
	}
	return true
}

func (w *world) hide(p *purchase, hidden bool) {
	if p.hidden = hidden; p.store == googlePlay {
		w.must(w.stores.Play.Hide(p.id, hidden))
	} else {
		w.must(w.stores.Apple.Hide(p.id, hidden))
	}
}

// choose picks a purchase that suits, as a rule from the phone in focus.
func (w *world) choose(suits func(*purchase) bool) *purchase {
	anywhere := w.percent(20)
	var found []*purchase
	for _, p := range w.purchases {
		if (anywhere || p.phone == w.focus) && suits(p) {
			found = append(found, p)
		}
	}
	if len(w.inFlight) > 0 {
		if r := w.current().receipt; r != nil && slices.Contains(found, r.of) && w.percent(60) {
			return r.of
		}
	}
	return pick(w.dice, found...)
}

func (w *world) settlePending() bool {
	p := w.choose(func(p *purchase) bool { return p.pending })
	if p == nil {
		return false
	}
	if wait := w.nextSaleEdge().Sub(w.now()); p.unpaid.products[0] == "coins_100" && w.mayWait() && wait > 0 && wait < 2*day {
		w.pass(wait)
	}
	if w.percent(70) {
		w.trace("%s is paid", p.name)
		_, err := w.stores.Play.Settle(p.id)
		w.must(err)
	} else {
		w.trace("%s is cancelled", p.name)
		w.must(w.stores.Play.Cancel(p.id))
	}
	w.learn(p)
	return true
}

// seller is what both simulators can do.
type seller interface {
	SetAutoRenew(id string, on bool) error
	Grace(id string, d time.Duration) error
	Lapse(id string) error
	Finish(id string) error
}

func (w *world) seller(p *purchase) seller {
	if p.store == googlePlay {
		return w.stores.Play
	}
	return w.stores.Apple
}

// buyAgain pays for a lapsed subscription, or for what Apple has refunded.
func (w *world) buyAgain() bool {
	p := w.choose(func(p *purchase) bool {
		return !p.shared && !p.replaced && (p.ended || p.store == appStore && p.kind != consumable && p.latest().refund().whole() && p.latest().start.Before(w.now()))
	})
	if p == nil {
		return false
	}
	if p.store == googlePlay {
		bought, err := w.stores.Play.Resubscribe(p.id)
		w.must(err)
		w.learn(p)
		next := w.newPurchase(p.phone, subscription, bought.ID, p)
		next.latest().inheritedMark = p.unpaid.markedFor
		w.trace("%s is bought again in the Play Store as %s", p.name, next.name)
		w.handOver(next, bought.Receipt, bought.Product)
		return true
	}
	var bought applesim.Purchase
	var err error
	switch {
	case p.kind == permanent:
		token := "" // which keeps the old one
		if p.latest().markedFor == formerAccount {
			token = p.phone.user.token
		}
		bought, err = w.stores.Apple.BuyAgain(p.id, token)
	case p.ended && !p.test && w.percent(50):
		w.count("store: offer code")
		bought, err = w.stores.Apple.RedeemOfferCode(p.id, 0)
	default:
		w.noteOverlap(p)
		bought, err = w.stores.Apple.Resubscribe(p.id, p.phone.user.token)
	}
	w.must(err)
	w.learn(p)
	w.trace("%s buys %s again, by an offer code: %t", p.phone.user.uid, p.latest().name, p.latest().offer)
	w.handOver(p, bought.Receipt, bought.Product)
	return true
}
