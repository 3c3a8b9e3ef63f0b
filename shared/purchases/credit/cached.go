package credit

import (
	"cmp"
	"slices"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// Cached is what is already known about a player's claim.
type Cached struct {
	Outcome
	Answered bool // if not, the store must be asked

	HasWallet     bool
	HasPaid       bool // the player has bought something before
	PurchaseKnown bool // the store has confirmed the receipt, so it isn't made up
}

// CachedAnswer answers a player's claim from what is stored, if it can. A credited
// or refunded purchase comes first, and then the remembered rejections.
//
// The refusals have their usual order, except that product_mismatch is never given
// for a credited purchase: its record answers, whatever product the claim names.
func (t Tx) CachedAnswer(c PlayerClaim) Cached {
	w, r, l := t.Wallet(c.UID), t.Record(c.Ref.ID), &License{}
	if t.hasLicense(c.Ref.Kind, append([]purchase.Line{{ProductID: c.ProductID}}, r.Lines...), r) {
		l = t.license(c.Ref.LicenseID)
	}
	cached := Cached{HasWallet: w.Exists(), HasPaid: t.hasPaid(c.UID), PurchaseKnown: t.isSigned(c.Ref) || r.ID != "" || l.Ref.ID != ""}

	if settled := t.settledRecord(c, r, l); settled != nil {
		if cached.Refusal = t.refusal(c.claimant(), settled, l); cached.Refusal == nil {
			cached.Outcome = c.claimant().replay(settled)
			cached.Balances, cached.ReceiptID = t.Shown(c.UID), r.ID
			if r.Owner == c.UID && r.Credit.WalletSeq > w.Seq { // the wallet was read before the credit's commit
				t.MarkTorn()
			}
		}
		cached.Answered = true
	} else if r.Status != Refunded {
		cached.Refusal = t.rememberedRefusal(c, r, l)
		cached.Answered = cached.Refusal != nil
	}

	// The player may be able to restore the purchase even if they were refused before.
	// That doesn't help if it is refunded, or if the claim itself is wrong.
	badClaim := cached.Refusal != nil && (cached.Refusal.Reason == fault.Refunded || scopes[cached.Refusal.Reason] == thisClaim)
	if l.Owner != c.UID && l.worthRestoring() && !badClaim && r.Status != Refunded {
		cached.LicenseOwner = l.Owner
	}
	if fault.Is(cached.Err(), fault.OwnershipMismatch) {
		if t.coversAllPeriods(l) {
			r = t.Record(cmp.Or(l.latest().ReceiptID, c.Ref.ID))
		}
		cached.Uncollected = t.uncollected(r, l)
	}
	return cached
}

// settledRecord returns the record that answers a claim whatever the store would
// say now, or nil if there is none.
func (t Tx) settledRecord(c PlayerClaim, r *Record, l *License) *Record {
	reissued := c.Ref.ReissuedAt
	credited := func(p Period) bool { return p.Status == Credited }
	switch {
	case r.Status == Refunded && reissued.After(r.Refunded.At),
		r.Status == Credited && reissued.After(r.PurchasedAt) && reissued.After(r.ReissuedAt):
		return nil // it may be a new payment
	case r.Status == Refunded, r.Status == Credited:
		return r
	case !t.coversAllPeriods(l):
		return nil
	// The receipt has no record of its own, so the license stands in for one.
	case l.latest().Ended && l.latest().Status == Refunded:
		return &Record{Refunded: purchase.Refund{Parts: 1, Of: 1}}
	case l.Owner != c.UID && slices.ContainsFunc(l.Periods, credited):
		return &Record{Owner: l.Owner, Credit: &Credit{}}
	}
	return nil
}

// coversAllPeriods reports whether the license's one receipt also stands for its later periods.
func (t Tx) coversAllPeriods(l *License) bool {
	return l.Ref.Kind == purchase.Subscription && t.Rules[l.Ref.Store].OneReceiptPerSubscription
}

// isSigned reports whether ref comes from a receipt that nobody could have made up.
func (t Tx) isSigned(ref purchase.Ref) bool { return t.Rules[ref.Store].SignsReceipts }

// hasPaid reports whether uid has bought something. Format 1's wallets show that
// only while they hold paid coins, or owe some.
func (t Tx) hasPaid(uid string) bool {
	w := t.Wallet(uid)
	return w.Purchased || w.Balances[catalog.Coins].Paid != 0
}
