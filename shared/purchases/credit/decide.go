package credit

import (
	"cmp"
	"slices"

	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// decide records one purchase, and credits it if it can. Every way to a credit
// ends here: the app, notifications, reconciliation and operators.
func (t Tx) decide(who claimant, p purchase.Purchase, e evidence) (out Outcome) {
	r := t.Record(p.ID)
	if p.State == purchase.Cancelled && r.ID == "" {
		return Outcome{Refusal: t.refusal(who, &Record{Purchase: p}, &License{})}
	}
	if p.Buyer != "" {
		t.Wallet(p.Buyer) // to be read together with the record
	}
	earlierOwner := t.removePlaceholder(p)
	// A recorded period stays with its license, unless p's license has replaced that one.
	licenseID := p.LicenseID
	if r.ID != "" && p.Replaces != r.LicenseID {
		licenseID = r.LicenseID
	}
	if !t.hasLicense(p.Kind, p.Lines, r) {
		licenseID = ""
	}
	l := t.license(licenseID)
	before := l.Ownership
	if r.refundsEarlierPayment(p.Refund) {
		e = unconfirmed // this report is about the refunded payment, so it doesn't confirm the new one
	}

	t.updateRecord(p.ID, licenseID, l, func(r *Record) {
		t.merge(r, l, p)
		if r.Owner = cmp.Or(r.Owner, earlierOwner); r.Owner == "" {
			r.Owner = t.walletOfBuyer(p.Buyer)
		}
		out = t.creditOrRefuse(who, r, l, e)
	})
	if r.TakesOver {
		t.cutEarlierPeriodsShort(r)
	}
	if licenseID != "" && licenseID != p.LicenseID && p.Ended {
		t.endAllPeriods(p.LicenseID)
	}
	if t.mayRenew(l) && (e == confirmed || l.DueAt.IsZero()) {
		t.scheduleCheck(l)
	}

	out.ReceiptID, out.Uncollected, out.ToMatch = r.ID, t.uncollected(r, l), t.toMatch(r)
	if !r.OwedSince.IsZero() {
		out.ToFinish = append(out.ToFinish, Delivery{r.Purchase, t.toConsume(r)})
	}
	if l.Owner != who.uid && l.worthRestoring() && r.Status != Refunded {
		out.LicenseOwner = l.Owner
	}
	if l.Owner != before.Owner || l.Unclaimed != before.Unclaimed {
		out.ToConfirm = append(out.ToConfirm, t.reassignHeldPeriods(l, r.ID)...)
	}
	return out
}

// creditOrRefuse answers a claim on a record whose facts are up to date.
func (t Tx) creditOrRefuse(who claimant, r *Record, l *License, e evidence) Outcome {
	if r.status() == Cancelled {
		return Outcome{Refusal: t.refusal(who, r, l)}
	}
	takesLicense := who.mayTake(r, l)
	if takesLicense && l.Replaced && who.byOperator {
		return refuse(fault.InvalidRequest, "a plan change has replaced this subscription; name its latest order")
	}
	if takesLicense {
		l.Owner = who.uid
	}
	t.assignOwner(who, r, l)

	switch refusal := t.refusal(who, r, l); {
	case refusal != nil && refusal.Reason == fault.UnknownProduct && !who.byOperator:
		return Outcome{Refusal: refusal, ToConfirm: t.giveHeldAccess(r, l, e)}
	case refusal != nil:
		return Outcome{Refusal: refusal}
	case r.Credit != nil && takesLicense:
		return Outcome{} // the coins stay where they were credited
	case r.Credit != nil:
		return who.replay(r)
	case e != confirmed && who.byOperator:
		return refuse(fault.Refunded, "this transaction was refunded, and the product was bought again; name the later order")
	case e != confirmed:
		return Outcome{Refusal: fault.New(fault.StoreUnavailable, "the store has not confirmed the purchase"), ToConfirm: []purchase.Ref{r.Ref}}
	}
	t.credit(r, l, who.receiver(r), who.attempt)
	if who.byOperator && r.Kind == purchase.Subscription {
		l.Owner = who.uid
	}
	return Outcome{Credited: r.Credit.firstAnswer()}
}

// giveHeldAccess lets a period give its access while the catalog can't say how many
// coins it gives, unless the store is going to refund it. Like a credit, that needs
// the store's confirmation, so without one it returns the period to ask about.
func (t Tx) giveHeldAccess(r *Record, l *License, e evidence) (toConfirm []purchase.Ref) {
	switch access := t.value(r, l, r.Owner).entitlements; {
	case r.Kind != purchase.Subscription || !t.storeKeepsMoney(r) || slices.Equal(access, r.HeldAccess):
	case e == confirmed:
		r.HeldAccess = access
	default:
		return []purchase.Ref{r.Ref}
	}
	return nil
}

// refusal says why a claim on a record fails, or returns nil. The order of its
// cases is the precedence that docs/api.md gives. CachedAnswer uses it too, but
// never sets wrongProduct.
func (t Tx) refusal(who claimant, r *Record, l *License) *fault.Error {
	receiver := who.receiver(r)
	switch {
	case r.status() == Cancelled:
		return fault.New(fault.Cancelled, "the purchase was cancelled before it was paid")
	case r.status() == Refunded:
		return fault.New(fault.Refunded, "the purchase was refunded")
	case who.wrongProduct:
		return fault.New(fault.ProductMismatch, "the store says that this receipt is for %q", r.ProductID())
	case r.Credit != nil && !slices.Contains([]string{"", r.Owner, l.Owner}, who.uid):
		return fault.New(fault.AlreadyClaimed, "the purchase was credited to another account")
	case r.Credit != nil:
		return nil
	case t.Config.TestPurchases.Only && !r.Test:
		return fault.New(fault.AppNotAllowed, "this project takes test purchases only")
	case receiver == "" || who.uid != "" && who.uid != receiver:
		return t.held(r, fault.OwnershipMismatch, "the purchase belongs to another account, and is held for it")
	case r.State == purchase.Pending:
		return fault.New(fault.Pending, "the store has not been paid yet")
	case t.locksOrder(r) && t.order(r.Ref).Credited != "":
		return fault.New(fault.OrderConflict, "this order was credited under another purchase token")
	}
	v := t.value(r, l, receiver)
	// creditFrom and the cap on test purchases withhold only coins. A purchase that also gives access is credited without them.
	withheld := v.hasCoins && len(v.coins.NonZero()) == 0 && len(v.entitlements)+len(v.passes) == 0
	switch {
	case v.unknown != "":
		return t.held(r, fault.UnknownProduct, v.unknown)
	case withheld && t.tooOld(r, receiver):
		return t.held(r, fault.TooOld, "the purchase was made before creditFrom")
	case withheld:
		return fault.New(fault.TestLimitReached, "a wallet gets coins for %d units of %s in test purchases", t.Config.TestPurchases.PerProduct, r.ProductID())
	}
	return t.Wallet(receiver).CheckRoom(v.coins)
}

// held refuses a purchase that stays recorded. The app may finish it only if the
// store keeps the money anyway. Otherwise finishing it would cancel the automatic
// refund, which the buyer needs if the purchase is never credited.
func (t Tx) held(r *Record, reason fault.Reason, message string) *fault.Error {
	refusal := fault.New(reason, "%s", message)
	refusal.Finish = t.storeKeepsMoney(r)
	return refusal
}

// storeKeepsMoney reports whether the store will not refund a purchase by itself.
func (t Tx) storeKeepsMoney(r *Record) bool {
	return !t.Rules[r.Store].RefundsUnfinished || r.Acknowledged || r.Consumed
}

// receiver returns the player who would get the credit.
func (who claimant) receiver(r *Record) string {
	if who.byOperator {
		return who.uid
	}
	return r.Owner
}

// replay answers a claim on a purchase that is credited already.
func (who claimant) replay(r *Record) Outcome {
	if who.uid != "" && who.uid != r.Owner {
		return Outcome{Replayed: true} // they restored the access, and the coins stayed with the first owner
	}
	return Outcome{Credited: r.Credit.firstAnswer(), Replayed: who.attempt == "" || who.attempt != r.Credit.Attempt}
}

// removePlaceholder deletes the record that stood for a subscription while it
// was pending and had no period, and returns its owner.
func (t Tx) removePlaceholder(p purchase.Purchase) (owner string) {
	if t.Rules[p.Store].OneReceiptPerSubscription && p.ID != p.LicenseID {
		t.updateStored(p.LicenseID, func(r *Record, _ *License) {
			if r.Status == Pending {
				owner, *r = r.Owner, Record{}
			}
		})
	}
	return owner
}
