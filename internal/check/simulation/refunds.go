package simulation

import (
	"slices"
	"time"

	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/playsim"
)

func (w *world) refund() bool {
	p := w.choose(func(p *purchase) bool { return len(p.payments) > 0 })
	if p == nil {
		return false
	}
	pay := pick(w.dice, p.payments...)
	if pay.refund().whole() || pay.orderID == "" || pay.forgiven {
		return false
	}
	var err error
	if p.store == googlePlay {
		err = w.stores.Play.Refund(p.id, playsim.RefundOptions{Period: pay.period, Quantity: w.IntN(2), Revoke: w.percent(50)})
	} else {
		err = w.stores.Apple.Refund(p.id, applesim.RefundOptions{Period: pay.period, Share: pick(w.dice, 0, 0, 0, 33_333, 70_001)})
	}
	if err != nil {
		return false
	}
	w.learn(p)
	w.trace("%s is refunded %d/%d, revoked: %t", pay.name, pay.refund().parts, pay.refund().of, p.revoked)
	return true
}

// current lists the payments of a subscription's latest period: one for each item.
func (p *purchase) current() []*payment {
	return p.payments[slices.IndexFunc(p.payments, func(pay *payment) bool { return pay.period == p.latest().period }):]
}

// refundPart is the developer taking back or giving back less than everything of a Play subscription.
func (w *world) refundPart() bool {
	needsAddOn := w.percent(50)
	p := w.choose(func(p *purchase) bool {
		return p.store == googlePlay && p.running() && !p.test && !p.latest().gratis && !p.latest().forgiven && (!needsAddOn || len(p.current()) > 1)
	})
	if p == nil {
		return false
	}
	options, pay := playsim.RevokeOptions{Unlisted: w.percent(40)}, pick(w.dice, p.current()...)
	var event string
	var err error
	// Play doesn't say whether access was revoked, and a grace period that ends with a refund looks the same.
	endsNow := p.inGrace && p.expiry.Sub(w.now()).Abs() <= time.Minute
	switch untouched := func(pay *payment) bool { return pay.credited && pay.refund().parts == 0 }; {
	case len(p.current()) > 1 && w.percent(70):
		event, err = "item revoked", w.stores.Play.RevokeItem(p.id, pay.products[0], options)
	case p.finished && !endsNow && w.percent(50) && !slices.ContainsFunc(p.current(), func(pay *payment) bool { return !untouched(pay) }):
		event, err = "refund without revocation", w.stores.Play.Refund(p.id, playsim.RefundOptions{Developer: true})
		for _, pay := range p.current() {
			pay.forgiven = true
		}
	default:
		event, err = "prorated revocation", w.stores.Play.RevokeProrated(p.id, options)
	}
	if err != nil {
		return false
	}
	// If the only sign of it were lost, it would stay unknown until the period's end.
	lostNotice := w.lostNotice
	if options.Unlisted {
		w.lostNotice = 0
	} else if !pay.forgiven {
		for _, pay := range p.current() {
			pay.seemsReturned = 1
		}
	}
	w.learn(p)
	w.lostNotice = lostNotice
	w.count("store: " + event)
	w.trace("%s: %s, unlisted: %t", pay.name, event, options.Unlisted)
	return true
}

func (w *world) reverse() bool {
	refunded := func(pay *payment) bool { return pay.refund().parts > 0 }
	p := w.choose(func(p *purchase) bool {
		return p.store == appStore && !p.shared && slices.ContainsFunc(p.payments, refunded)
	})
	if p == nil {
		return false
	}
	pay := p.payments[slices.IndexFunc(p.payments, refunded)]
	if w.stores.Apple.Reverse(p.id, pay.period) != nil {
		return false // it was no refund, but a move to a bundle
	}
	w.trace("the refund of %s is reversed", pay.name)
	w.learn(p)
	return true
}
