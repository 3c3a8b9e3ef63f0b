package credit

import (
	"cmp"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// merge adds what a store says of a purchase to its record and license. Reports
// come late, twice and out of order, and every order must end the same.
func (t Tx) merge(r *Record, l *License, p purchase.Purchase) {
	refund := p.Refund
	if p.Buyer != "" { // so that the purchase stays marked as theirs while it has no owner
		p.AccountToken = t.AccountToken(p.Buyer)
	}
	p.Refund, p.Buyer, p.InGrace, p.RenewalOff = nil, "", false, false // these are not stored
	lackedPrice := r.LacksPrice()
	r.Purchase = r.latestFacts(p, t.Rules[p.Store])
	if lackedPrice && r.Price != nil {
		t.announcePrice(r)
	}
	r.CreatedAt = cmp.Or(r.CreatedAt, t.Now)
	if refund != nil && (!refund.Unrevoked || r.Credit == nil) {
		r.noteRefund(*refund)
	}
	// A reissue after a refund is a new payment. Any other reissue is a restore.
	if r.Refunded.Parts > 0 && r.ReissuedAt.After(r.Refunded.At) {
		t.restartAfterRefund(r, l, refund != nil)
	}

	if r.State != purchase.Paid {
		return
	}
	if t.Rules[r.Store].RefundsByOrder {
		t.joinOrder(r)
	}
	if r.Kind == purchase.Subscription {
		t.noteFirstPlan(r)
		l.NoteRedemption(r.Purchase)
		if r.Replaces != "" && r.Replaces != r.LicenseID {
			t.inheritFromReplaced(l, r.Purchase)
		}
	}
}

// restartAfterRefund clears the record of a permanent product that was paid for
// again after its refund, perhaps by someone else, so that it is credited again.
func (t Tx) restartAfterRefund(r *Record, l *License, refundCameLate bool) {
	if r.Refunded.Full() {
		t.followRefunds(r) // its entries now add up to nothing
		// If the refund came late and there is no account token, keep the owner:
		// the app has finished this purchase and will not resend it.
		r.Owner = cmp.Or(l.Owner, r.Owner)
		if !refundCameLate || r.AccountToken != "" {
			r.Owner, l.Ownership = "", purchase.Ownership{}
		}
		r.Credit = nil
		r.Rebuys++
	}
	r.closeEarlierRefunds()
}

// closeEarlierRefunds makes refunds from before the reissue count for nothing:
// they were of an earlier payment, which has nothing left in the books.
func (r *Record) closeEarlierRefunds() { r.Refunded = purchase.Refund{Of: 1, At: r.ReissuedAt} }

// latestFacts returns what the record should say, given the stored facts and the report p.
func (r *Record) latestFacts(p purchase.Purchase, rules purchase.Rules) purchase.Purchase {
	old := r.Purchase
	switch {
	case r.ID == "":
		return p
	case p.State == purchase.Cancelled && r.Credit != nil:
		// The coins stay, because only a refund takes them back. But a cancelled purchase can't be consumed.
		old.Consumed, old.Acknowledged = true, true
		return old
	case p.State == purchase.Cancelled:
		old.State, old.AsOf = p.State, p.AsOf
		return old
	case p.ReissuedAt.After(old.ReissuedAt):
		return p
	case p.ReissuedAt.Before(old.ReissuedAt),
		p.State == purchase.Pending && old.State != purchase.Pending,
		p.LicenseID != old.LicenseID && p.Replaces != old.LicenseID: // p is from a license that was replaced
		return old
	case p.LicenseID != old.LicenseID:
		return p
	}
	// Instances' clocks differ, so paid wins over pending whatever its date.
	becamePaid := old.State == purchase.Pending && p.State == purchase.Paid
	if p.AsOf.Before(old.AsOf) && !becamePaid {
		return rules.Merge(old, p)
	}
	return rules.Merge(p, old)
}

// refundsEarlierPayment reports whether a refund, which may be nil, came before the reissue.
func (r *Record) refundsEarlierPayment(refund *purchase.Refund) bool {
	return refund != nil && !refund.RevokedAt.IsZero() && refund.RevokedAt.Before(r.ReissuedAt)
}

// Contradicted returns the recorded refund if the report contradicts it, and otherwise nil.
func (t Tx) Contradicted(report purchase.Report) *purchase.Refund {
	if !report.RefundUndated {
		return nil
	}
	p := report.Purchases[0]
	r := t.Record(p.ID)
	if p.Buyer != "" {
		t.Wallet(p.Buyer) // to be read together with the record
	}
	if !report.Contradicts(r.Refunded) {
		return nil
	}
	return new(r.Refunded)
}

// noteRefund takes in a refund or a reversal. The latest wins. At the same time
// a reversal wins, since it follows its refund, and otherwise the greater share.
func (r *Record) noteRefund(refund purchase.Refund) {
	if r.refundsEarlierPayment(&refund) {
		refund.At = refund.RevokedAt // however late it is reported
	}
	refund.Unrevoked = false
	reversed := r.Refunded.Parts == 0 && !r.Refunded.At.IsZero()
	if refund.At.After(r.Refunded.At) ||
		refund.At.Equal(r.Refunded.At) && (refund.Parts == 0 || !reversed && refund.Exceeds(r.Refunded)) {
		r.Refunded, r.RefundFormat = refund, wallet.Format
	}
}
