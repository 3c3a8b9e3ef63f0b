package simulation

import (
	"slices"
	"time"
)

// A purchase that is paid this soon after a transfer may have been begun before it.
const transferSlack = time.Hour

// holds reports whether a payment's account token is uid's.
func (w *world) holds(uid string, pay *payment) bool {
	return pay.markedFor != "" && (pay.markedFor == uid || !w.wallet(uid).tokens[pay.markedFor].IsZero())
}

// collects reports whether uid gets a payment without presenting it. A token
// that came by a transfer finds only what was bought until about then.
func (w *world) collects(uid string, pay *payment, slack time.Duration) bool {
	until := w.wallet(uid).tokens[pay.markedFor].Add(slack)
	return w.holds(uid, pay) && (pay.markedFor == uid || !pay.madeAt.After(until))
}

// presents reports whether the request shows p on uid's behalf.
func (w *world) presents(r *request, p *purchase, uid string) bool {
	if r.function == "verifyReceipt" {
		return r.receipt.of == p && r.uid == uid
	}
	// Background work acts for those whose claims were kept.
	return (r.function == "reconcileStores" || r.function == "playNotification") &&
		slices.ContainsFunc(sorted(p.inInbox), func(kept string) bool { return kept == uid || w.home(kept) == uid })
}

func (r *request) vouches(p *purchase, uid string) bool {
	return r.function == "adminCredit" && r.caller.Operator && r.receipt.of == p && r.uid == uid
}

// claimsAlone reports whether a payment, taken alone, is uid's.
func (w *world) claimsAlone(r *request, pay *payment, uid string) bool {
	p, unowned := pay.of, pay.owner == "" || !pay.credited && nameless(w.home(pay.owner))
	switch {
	case r.vouches(p, uid):
		return true
	case w.presents(r, p, uid) && unowned && w.adoptable(r, pay):
		return true
	case p.unpaid != nil && p.unpaid != pay && uid == w.home(p.unpaid.owner):
		return true // it was theirs while pending
	case pay.markedFor != "" && !pay.offer && p.kind == consumable && r.function == "getWallet":
		return w.collects(uid, pay, transferSlack)
	case pay.markedFor != "" && !pay.offer:
		return w.holds(uid, pay)
	}
	// Bought again in the Play Store, it carries the old token's mark for a while.
	inherited := p.previous != nil && p.store == googlePlay && w.holds(uid, p.previous.unpaid)
	return (unowned || p.purchases > 1) && (w.presents(r, p, uid) && w.goesToFirstCaller(pay) || inherited)
}

// goesToFirstCaller reports whether presenting a payment without a usable token makes it one's own.
func (w *world) goesToFirstCaller(pay *payment) bool {
	return !w.codesOnly || pay.offer || pay.promo || pay.of.shared || w.beganBefore(pay.of) && pay.of.kind != consumable || w.mayContinueThePast(pay)
}

// tokenHolders lists the accounts whose wallets were certainly given a payment's token.
func (w *world) tokenHolders(pay *payment) []*account {
	return slices.DeleteFunc(slices.Clone(w.accounts), func(a *account) bool {
		books := w.wallet(a.uid)
		return books.tokens[pay.markedFor].IsZero() && (a.uid != pay.markedFor || !books.hasOwnToken)
	})
}

// adoptable reports whether a subscription or permanent product may go to its
// presenter whatever its token, since nobody is left to come for it.
func (w *world) adoptable(r *request, pay *payment) bool {
	if pay.markedFor == "" && pay.inheritedMark != "" { // Play shows the expired subscription's token as this one's
		shown := *pay
		shown.markedFor = pay.inheritedMark
		pay = &shown
	}
	erased := !pay.madeAt.After(w.erasedTokens[pay.markedFor])
	return pay.of.kind != consumable && (w.beganBefore(pay.of) || w.mayContinueThePast(pay) || erased) && !slices.ContainsFunc(w.tokenHolders(pay), func(a *account) bool {
		transferredIt := erased && a.uid == pay.markedFor
		paidLater := a.uid != pay.markedFor && pay.of.paidAt.After(w.wallet(a.uid).tokens[pay.markedFor]) // it was pending at their transfer
		return w.collects(a.uid, pay, 0) && !transferredIt && !paidLater && !w.restorable(r, a.uid)
	})
}

// withheld reports whether a payment is one that its presenter must get access to.
func (w *world) withheld(pay *payment) bool {
	p := pay.of
	if p.kind == consumable || pay.status != "held" || pay.owner != "" || p.holder != "" || pay.everRefunded() || contested(p) {
		return false
	}
	if p.previous != nil {
		return pay.inheritedMark == formerAccount && p.previous.holder == "" && w.listed(w.catalog, pay)
	}
	switch {
	case !w.listed(w.catalog, pay):
		return false
	case pay.markedFor == "" || pay.markedFor == formerAccount:
		return w.goesToFirstCaller(pay) && (pay.markedFor == "" || w.beganBefore(p))
	}
	return len(w.tokenHolders(pay)) > 0 && !slices.ContainsFunc(w.accounts, func(a *account) bool {
		collects := a.uid == pay.markedFor || pay.prompt() && w.collects(a.uid, pay, 0)
		return w.holds(a.uid, pay) && (!a.guest || w.wallet(a.uid).movingTo != "" || !collects)
	})
}

// newlyMarked reports whether a period carries a token that none before it did.
func newlyMarked(pay *payment) bool {
	for _, earlier := range pay.of.chain() {
		if earlier == pay {
			break
		}
		if earlier.markedFor == pay.markedFor {
			return false
		}
	}
	return pay.markedFor != ""
}

// contested reports whether a subscription was paid for on behalf of several accounts.
func contested(p *purchase) bool {
	chain := p.chain()
	return slices.ContainsFunc(chain[min(1, len(chain)):], func(pay *payment) bool { return pay.offer || newlyMarked(pay) })
}

// mayOwn reports whether the request may give an uncredited payment to uid.
func (w *world) mayOwn(r *request, pay *payment, uid, formerHolder string) bool {
	p := pay.of
	if w.claimsAlone(r, pay, uid) {
		return true
	}
	if p.purchases > 1 && pay.markedFor == "" && (uid == w.home(p.holder) || uid == formerHolder) {
		return true // bought again before the refund was known, by whoever had it
	}
	if formerHolder == "" && p.previous != nil {
		formerHolder = w.home(p.previous.holder) // who inherits it, even if an operator gives it away in the same commit
	}
	if p.kind != subscription || uid != w.home(p.holder) && uid != formerHolder {
		return false
	}
	// A period with a new mark isn't the holder's, unless they got the subscription since.
	return !newlyMarked(pay) || !p.holderSince.Before(pay.madeAt) || pay == p.chain()[0]
}

// changeHolder checks that a subscription or permanent product may go to uid.
func (w *world) changeHolder(r *request, p *purchase, uid string) {
	former := w.home(p.holder)
	w.trace("> the license of %s goes to %q", p.name, uid)
	inherited := ""
	if former == "" && p.previous != nil {
		inherited = w.home(p.previous.holder)
	}
	theirs := func(pay *payment) bool { return uid == w.home(pay.owner) || w.claimsAlone(r, pay, uid) }
	switch {
	case uid == former:
		p.holder = uid
		return
	case r.vouches(p, uid), p.purchases > 1 && (uid == "" || slices.ContainsFunc(p.payments, theirs) || w.presents(r, p, uid)):
	case uid != "" && uid == inherited && !newlyMarked(p.payments[0]):
	case w.presents(r, p, uid) && (w.restorable(r, former) || w.restorable(r, inherited)):
		w.count("books: restore")
		w.countIf(!p.holderSince.Before(r.began) && !r.overtaken, "books: restore of an undelivered purchase")
	case uid != "" && (former == "" || contested(p)) && slices.ContainsFunc(p.payments, theirs):
	case contested(p) && slices.ContainsFunc(p.payments, func(pay *payment) bool { return pay.offer }) && w.presents(r, p, uid):
	case slices.ContainsFunc(p.payments, func(pay *payment) bool { return pay.offer && pay.owner == "" }) && w.presents(r, p, uid):
		// The code's first caller, though a later period went by its token first.
	default:
		w.fail("the license of %s went from %q to %q, who has no right to it", p.name, p.holder, uid)
	}
	p.holder, p.holderSince = uid, w.now()
}

// restorable reports whether the owner was a guest, or gone, during the request.
func (w *world) restorable(r *request, owner string) bool {
	a := w.account(owner)
	return nameless(owner) || a != nil && (a.guest || a.deleted || !a.signedUpAt.Before(r.began))
}

// heldRightly reports whether a payment may still be uncredited after the quiet
// period, in which every player has launched the app.
func (w *world) heldRightly(pay *payment) bool {
	p := pay.of
	if !w.listed(w.catalog, pay) || w.tooOld(pay) && p.kind == consumable {
		return true
	}
	due := func(uid string) bool {
		return w.alive(uid) && (p.kind != consumable || !p.test || w.testUnitsLeft(pay, uid) > 0)
	}
	unclaimedOffer := slices.ContainsFunc(p.payments, func(other *payment) bool { return other.offer && !other.credited })
	markTaken := slices.ContainsFunc(p.chain(), func(other *payment) bool { return other.credited && other.markedFor == pay.markedFor })
	switch {
	case pay.owner != "":
		return !due(pay.owner)
	case p.kind == subscription && p.holder != "" && !contested(p):
		return !due(p.holder)
	case p.kind == subscription && (p.holder != "" && (markTaken || pay.markedFor == "") || unclaimedOffer && !pay.offer):
		return true
	case pay.inheritedMark != "" && pay.inheritedMark != formerAccount:
		return !due(pay.inheritedMark)
	case pay.markedFor == "" && !w.goesToFirstCaller(pay):
		w.count("books: held for an operator")
		return true
	case pay.markedFor != "" && !pay.offer && (pay.markedFor != formerAccount || !w.beganBefore(p)):
		return !slices.ContainsFunc(w.accounts, func(a *account) bool {
			return w.collects(a.uid, pay, 0) && (pay.prompt() || a.uid == pay.markedFor) && due(a.uid)
		})
	}
	// The first caller's, unless one of them was erased and took the claim along.
	return !slices.ContainsFunc(sorted(pay.dueFrom), due) || slices.ContainsFunc(sorted(pay.shownBy), func(uid string) bool { return !w.alive(uid) })
}
