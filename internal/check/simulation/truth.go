package simulation

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/playsim"
)

// purchase is one Play token, or one of Apple's original transactions.
type purchase struct {
	name, store, kind string
	id                string // the simulator's
	licenseID         string
	phone             *phone
	previous          *purchase // the Play token that this one replaced, or the Apple subscription
	payments          []*payment
	unpaid            *payment // stands for a Play purchase until it is paid

	// As the store has it.
	test, shared, hidden                  bool
	pending, cancelled, revoked, finished bool
	autoRenew, inGrace, ended, replaced   bool
	prepaid, committed                    bool
	began, expiry, paidAt                 time.Time
	quantity, purchases                   int // purchases: how often a permanent product was paid for

	// As the model has it.
	holder      string // of a subscription or permanent product
	holderSince time.Time
	inInbox     map[string]bool // uids whose claim may have been kept
	appFinished bool
	abandoned   bool // the app consumed it early, and never got through
	announced   bool // a notification about it was accepted

	refundAnnounced bool // and one of those was Apple's REFUND
}

// payment is what credits once: a one-time purchase, or a subscription's period.
type payment struct {
	name, recordID, orderID string
	of                      *purchase
	products                []string
	markedFor               string // the uid whose account token it carries
	inheritedMark           string // the same, of the expired subscription that the Play Store sold again
	plan                    string // a base plan, a purchase option, or the length of a pay-up-front offer
	period, installment     int    // from 1: among its purchase's periods, and among a commitment's
	paid, offer, promo      bool   // offer: an Apple offer code; promo: a Play promo code
	rental, trial, gratis   bool
	portion                 float64 // of its plan's coins that it pays for
	madeAt, start, end      time.Time
	orderedAt               time.Time // which decides its worth; before start, if the payment was slow
	refunds                 []share   // every share so far; the last one stands
	refundChangedAt         time.Time
	forgiven                bool // refunded without a revocation, which is no part of refunds
	upgraded                bool
	unused                  float64 // the share that Apple refunded because a new purchase replaced it
	voidedUnread            bool    // Play's void was three days old, and taken for a full refund since the order couldn't be read
	seemsReturned           float64 // the most that may seem returned to somebody who has heard only a part

	// As the model has it.
	owner, status    string
	recorded         bool
	hadFirstBonus    bool // of a subscription
	heldAccess       bool // it gives access while its coins are held
	credits          int
	credited         bool
	creditedAt       time.Time // as its record says, which tells one credit from the next
	landedAt         time.Time
	given            worth    // before refunds
	net              balances // the sum of its entries
	first            amount
	pass             *cause
	passNet          time.Duration   // what refunds have left of it
	formerOwner      string          // of a refunded credit that a new payment replaces,
	formerNet        balances        // and what is yet to be taken back from them
	shownBy, dueFrom map[string]bool // who presented it; who of them may count on it
}

type share struct{ parts, of int64 }

func (s share) whole() bool { return s.parts == s.of }

func (s share) value() float64 { return float64(s.parts) / float64(s.of) }

// leftAt is the share of a period that lies after a moment.
func (p *payment) leftAt(moment time.Time) float64 {
	return min(max(float64(p.end.Sub(moment))/float64(p.end.Sub(p.start)), 0), 1)
}

// prompt reports whether a payment is dated when it was begun, and not made ahead, late or again.
func (p *payment) prompt() bool {
	return p.of.paidAt.IsZero() && p.of.purchases == 1 && p == p.of.payments[0]
}

func (p *payment) refund() share { return p.refunds[len(p.refunds)-1] }

func (p *payment) everRefunded() bool { return slices.ContainsFunc(p.refunds, share.whole) }

// keepsMoney reports whether the store will not refund a purchase by itself.
func (w *world) keepsMoney(p *purchase) bool {
	if p.store == appStore {
		return true
	}
	truth, err := w.stores.Play.Get(p.id) // the backend may have acknowledged it a moment ago
	w.must(err)
	return truth.Acknowledged
}

func (p *purchase) latest() *payment {
	if len(p.payments) == 0 {
		return p.unpaid
	}
	return p.payments[len(p.payments)-1]
}

// chain lists the payments of p and of the tokens before it, oldest first.
func (p *purchase) chain() []*payment {
	if p == nil {
		return nil
	}
	return append(p.previous.chain(), p.payments...)
}

// recordID is a record's id. These ids are locks, so they may never change.
func recordID(parts ...string) string {
	var input []byte
	for _, part := range parts {
		input = fmt.Appendf(input, "%d:%s", len(part), part)
	}
	return fmt.Sprintf("%x", sha256.Sum256(input))
}

func (w *world) newPurchase(on *phone, kind, id string, previous *purchase) *purchase {
	p := &purchase{name: w.newID("p"), store: on.store, kind: kind, id: id, phone: on, previous: previous, inInbox: map[string]bool{}}
	w.purchases = append(w.purchases, p)
	w.learn(p)
	w.licenses[p.licenseID] = p
	return p
}

func (w *world) payment(p *purchase, id, name string) *payment {
	if w.payments[id] == nil {
		w.payments[id] = &payment{
			name: name, recordID: id, of: p, madeAt: w.now(), refunds: []share{{0, 1}},
			shownBy: map[string]bool{}, dueFrom: map[string]bool{},
		}
	}
	return w.payments[id]
}

// learn copies the truth about p from its store, after any change there.
func (w *world) learn(p *purchase) {
	p.payments = nil
	if p.store == googlePlay {
		w.learnFromPlay(p)
	} else {
		w.learnFromApple(p)
	}
	w.collectMail()
}

func (w *world) learnFromPlay(p *purchase) {
	truth, err := w.stores.Play.Get(p.id)
	w.must(err)
	if p.pending && truth.State != playsim.Pending {
		p.paidAt = w.now()
	}
	p.licenseID, p.test, p.quantity, p.purchases = recordID(googlePlay, p.id), truth.Test, truth.Quantity, 1
	p.pending, p.cancelled, p.revoked = truth.State == playsim.Pending, truth.State == playsim.Cancelled, truth.Revoked
	p.expiry, p.autoRenew, p.inGrace, p.ended = truth.Expiry, truth.AutoRenew, truth.InGrace, truth.Ended
	p.finished, p.replaced = truth.Consumed || truth.Acknowledged && p.kind != consumable, truth.ReplacedBy != ""
	p.prepaid, p.began = truth.Prepaid, truth.Time
	p.unpaid = w.payment(p, p.licenseID, p.name)
	p.unpaid.products, p.unpaid.markedFor = truth.Products, w.tokenOwners[truth.AccountToken]

	for i, period := range truth.Periods {
		for _, line := range period.Lines {
			pay, refund := p.unpaid, share{int64(period.RefundedUnits), int64(truth.Quantity)}
			if p.kind == subscription {
				pay = w.payment(p, recordID(googlePlay, period.OrderID, line.Product), fmt.Sprintf("%s.%d.%s", p.name, i+1, line.Product))
				pay.products, pay.markedFor, pay.period = []string{line.Product}, p.unpaid.markedFor, i+1
				if !refund.whole() && line.RefundedMicros > 0 {
					refund = share{line.RefundedMicros, line.ChargedMicros}
				}
			}
			pay.paid, pay.orderID, pay.start, pay.end = true, period.OrderID, period.Ordered, period.End
			if pay.orderedAt = period.Ordered; i == 0 && !p.paidAt.IsZero() {
				pay.orderedAt = truth.Time
			}
			pay.plan, pay.rental, pay.promo, pay.portion = line.Plan, truth.Rental, truth.Promo, 1
			pay.trial, pay.gratis = period.Phase == playsim.FreeTrial && !truth.Promo, line.ChargedMicros == 0
			if period.Phase == playsim.Proration && period.OriginalPhase == "" {
				if pay.portion = min(float64(line.ChargedMicros)/float64(line.PriceMicros), 1); p.test {
					pay.portion = 0 // a tester is charged nothing
				}
			}
			if !pay.forgiven {
				w.noteRefund(pay, refund)
			}
			if p.payments = append(p.payments, pay); p.kind != subscription {
				break // a bundle is one payment
			}
		}
	}
}

func (w *world) learnFromApple(p *purchase) {
	truth, err := w.stores.Apple.Get(p.id)
	w.must(err)
	environment := string(truth.Environment)
	p.licenseID, p.test, p.shared, p.quantity, p.purchases = recordID(appStore, environment, p.id), truth.Test, truth.FamilyShared, truth.Quantity, 1
	p.expiry, p.autoRenew, p.inGrace, p.ended = truth.Expiry, truth.AutoRenew, truth.InGrace, truth.Ended
	p.began, p.committed, p.replaced = truth.Time, truth.Committed, truth.ReplacedBy != ""
	if p.kind == permanent { // bought again, it keeps its record
		p.purchases, truth.Periods = len(truth.Periods), truth.Periods[len(truth.Periods)-1:]
	}
	for i, period := range truth.Periods {
		id, name := p.licenseID, p.name
		if p.kind == subscription {
			id, name = recordID(appStore, environment, p.id, period.LineItemID), fmt.Sprintf("%s.%d", p.name, i+1)
		}
		pay := w.payment(p, id, name)
		if p.kind == subscription {
			pay.period = i + 1
		} else {
			pay.madeAt = period.Start
		}
		pay.products, pay.markedFor = []string{period.Product}, w.tokenOwners[strings.ToLower(period.AccountToken)]
		if p.shared {
			pay.markedFor = "" // the token is that of the family member who paid
		}
		pay.paid, pay.orderID, pay.orderedAt, pay.start, pay.end = true, period.OrderID, period.Start, period.Start, period.End
		pay.offer, pay.trial, pay.gratis = period.OfferCode, period.FreeTrial, period.PriceMicros == 0
		pay.plan, pay.installment, pay.portion = period.OfferPeriod, period.Payment, 1
		if pay.installment > 0 {
			pay.portion /= applesim.CommitmentPayments
		}
		pay.upgraded, pay.unused = !period.ReplacedAt.IsZero(), 0
		if pay.upgraded && !pay.gratis && !period.RevokedByMove { // or Apple states the share itself
			pay.unused = pay.leftAt(period.ReplacedAt)
		}
		w.noteRefund(pay, share{int64(period.RefundedShare), applesim.Whole})
		p.payments = append(p.payments, pay)
	}
}

func (w *world) noteRefund(pay *payment, s share) {
	if s.value() != pay.refund().value() {
		pay.refunds, pay.refundChangedAt = append(pay.refunds, s), w.now()
	}
}
