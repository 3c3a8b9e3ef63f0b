package credit

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// This file is about the purchases of the backend that a studio had before. Their
// coins come with an import, so they give none here.

// handover is how far from creditFrom a renewal or a refund may have gone to
// either backend. Stores charge up to a day early, and their notifications are
// moved within the last day.
const handover = 24 * time.Hour

// tooOld reports whether the previous backend gave a purchase's coins. uid is
// its owner, or empty if that isn't known.
func (t Tx) tooOld(r *Record, uid string) bool {
	if r.takesBackImport() {
		return true
	}
	end, boughtBefore := t.importedEnd(r, uid), r.boughtAt().Before(t.Config.CreditFrom)
	if end.IsZero() || boughtBefore && t.Now.Before(t.Config.CreditFrom) { // the import may be only a rehearsal
		return boughtBefore
	}
	// Near the cut-over either backend may have credited a period. The previous one did
	// if the imported access covers more than half of it.
	return r.coveredBy(end)
}

// coveredBy reports whether an imported end of access includes a period.
func (r *Record) coveredBy(end time.Time) bool {
	until := cmp.Or(r.PaidFor.Until, r.ExpiresAt)
	return end.After(r.PurchasedAt.Add(until.Sub(r.PurchasedAt) / 2))
}

// PaidHereAlready reports whether importing an end for one of uid's entitlements
// would claim a period for the previous backend that has had its coins here.
func (t Tx) PaidHereAlready(uid, name string, end time.Time) bool {
	for _, c := range t.Entitlement(uid, name).Causes {
		if c.LicenseID == "" {
			continue
		}
		for _, p := range t.license(c.LicenseID).Periods {
			if !p.From.Before(end) || !p.From.Before(t.Config.CreditFrom.Add(handover)) {
				continue
			}
			r := t.Record(p.ReceiptID)
			if r.Kind == purchase.Subscription && r.gaveCoins() && MayBePrevious(r.Purchase, t.Config.CreditFrom) && r.coveredBy(end) {
				return true
			}
		}
	}
	return false
}

func (r *Record) gaveCoins() bool { return r.Credit != nil && len(r.Credit.worth()) > 0 }

// MayBePrevious reports whether the previous backend can have credited a purchase.
func MayBePrevious(p purchase.Purchase, creditFrom time.Time) bool {
	if creditFrom.IsZero() || p.PurchasedAt.IsZero() {
		return false
	}
	renewal := p.Kind == purchase.Subscription && cmp.Or(p.StartedAt, p.PurchasedAt).Before(creditFrom)
	return p.PurchasedAt.Before(creditFrom) || renewal && p.PurchasedAt.Before(creditFrom.Add(handover))
}

// importedEnd is when the access to a period's product ends by uid's import, or
// zero if the import doesn't say.
func (t Tx) importedEnd(r *Record, uid string) (end time.Time) {
	if uid == "" || r.Kind != purchase.Subscription || !MayBePrevious(r.Purchase, t.Config.CreditFrom) {
		return end
	}
	product, _ := t.product(r, r.Lines[0])
	t.eachImportedCause(uid, product.Entitlement, func(_ *wallet.Entitlement, c wallet.Cause) {
		if c.ExpiresAt.After(end) {
			end = c.ExpiresAt
		}
	})
	return end
}

// eachImportedCause visits the causes that an import gave one of uid's
// entitlements. Those that a transfer carried before format 3 name the transfer instead.
func (t Tx) eachImportedCause(uid, name string, visit func(*wallet.Entitlement, wallet.Cause)) {
	if name == "" {
		return
	}
	for _, holder := range append(slices.Clone(t.Wallet(uid).Incoming), uid) {
		e := t.Entitlement(holder, name)
		for _, c := range slices.Clone(e.Causes) {
			if kind, _, _ := strings.Cut(c.EntryID, "-"); kind == string(wallet.Import) ||
				kind == string(wallet.Transfer) && t.Entry(holder, c.EntryID).Format < 3 {
				visit(e, c)
			}
		}
	}
}
