package credit

import (
	"cmp"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// Status is where a purchase stands. docs/design.md has a diagram.
type Status string

// The statuses.
const (
	Pending   Status = "pending"
	Held      Status = "held" // paid, and not credited yet
	Credited  Status = "credited"
	Refunded  Status = "refunded" // in full
	Cancelled Status = "cancelled"
)

// Record is what is stored about one purchase. It is the lock that credits it once.
type Record struct {
	purchase.Purchase
	Status    Status    `firestore:"status"`
	Owner     string    `firestore:"owner,omitempty"`
	CreatedAt time.Time `firestore:"createdAt"`
	// OwnerErased is set if the holder of its account token was erased before collecting it.
	OwnerErased bool `firestore:"ownerErased,omitempty"`

	Credit *Credit `firestore:"credit,omitempty"`
	// HeldAccess is the entitlements that a period gives while it is held for its coins.
	HeldAccess []string        `firestore:"heldAccess,omitempty"`
	Previous   *Previous       `firestore:"previous,omitempty"`
	Refunded   purchase.Refund `firestore:"refunded"`
	// RefundSeenAt is when the latest refund became known, if the store gives it no date.
	RefundSeenAt time.Time `firestore:"refundSeenAt,omitempty"`
	// RefundFormat is absent if the refund was heard before format 3, when a studio
	// had to take refunds of imported coins out of its import.
	RefundFormat int64 `firestore:"refundFormat,omitempty"`
	// CutShort is the share of a period that the store gave back when a new purchase ended it early.
	CutShort purchase.Refund `firestore:"cutShort,omitempty"`
	Entries  int64           `firestore:"entries,omitempty"` // how often it has changed the wallet; numbers the entries' ids
	Rebuys   int64           `firestore:"rebuys,omitempty"`  // payments after a full refund

	// The rest are set only while there is work to do, and are how that is found.
	HeldFor    fault.Reason `firestore:"heldFor,omitempty"`
	WaitsFor   string       `firestore:"waitsFor,omitempty"`  // the owner, or else the owner's token
	BlockedBy  string       `firestore:"blockedBy,omitempty"` // the Basis under which it was held
	OwedSince  time.Time    `firestore:"owedSince,omitempty"` // the store waits for a consume or an acknowledgement
	DueAt      time.Time    `firestore:"dueAt,omitempty"`
	PriceDueAt time.Time    `firestore:"priceDueAt,omitempty"` // when to ask the store for the price
}

// summary is the part of a record that its owner can read.
type summary struct {
	ProductID string         `firestore:"productId"`
	Status    Status         `firestore:"status"`
	Store     purchase.Store `firestore:"store"`
}

// A change of configuration can release a purchase that is held for one of these.
var configurationHolds = []fault.Reason{fault.UnknownProduct, fault.TooOld, fault.TestLimitReached, fault.AppNotAllowed}

// Google refunds after three days, so a consume this late no longer matters.
const finishAbandonedAfter = 7 * 24 * time.Hour

// Record opens the record of a purchase, which is zero if there is none.
func (t Tx) Record(receiptID string) *Record { return open[Record](t, records, receiptID) }

// updateRecord is the way that a record changes. change sets the facts, the
// owner and the credit, and all that follows from those is updated here.
func (t Tx) updateRecord(id, licenseID string, l *License, change func(*Record)) {
	summaryPath := func(owner string) doc.Path {
		t.Wallet(owner)
		return doc.PathOf(wallet.Under(owner, summaries), id)
	}
	t.updateLicense(licenseID, l, func() {
		r := t.Record(id)
		if r.Owner != "" {
			*doc.Open[summary](t.Tx.Tx, summaryPath(r.Owner)) = summary{}
		}
		if owner := t.currentWallet(r.Owner); owner != r.Owner {
			former := r.Owner
			if r.Owner = owner; r.Credit != nil {
				for _, pass := range r.Credit.Passes {
					t.CarryEntitlement(former, pass.Entitlement)
				}
				r.Credit.WalletSeq = 0 // that was the old wallet's
				if !wallet.IsErased(owner) && r.Returned().Parts > 0 {
					r.Credit.TakenBack.Seq = t.Wallet(owner).ReceivedSeq
				}
			}
			if r.takesBackImport() && !wallet.IsErased(owner) && r.Returned().Parts > 0 {
				r.Previous.TakenBack.Seq = t.Wallet(owner).ReceivedSeq
			}
		}

		t.watchRefunds(id, r)
		refunded := r.Refunded
		if change(r); r.ID == "" {
			return
		}
		if r.Refunded.Exceeds(refunded) && r.Refunded.At.IsZero() {
			r.RefundSeenAt = t.Now
		}

		if !r.inBooks() && wallet.IsErased(r.Owner) {
			r.Owner = ""
		}
		r.CutShort = l.cutShort(r)
		t.followRefunds(r)
		t.updateStatus(r, l)
		l.setPeriod(r, t.Rules[r.Store])
		t.updateDueWork(r)
		if r.Owner != "" {
			*doc.OpenNew[summary](t.Tx.Tx, summaryPath(r.Owner)) = summary{r.ProductID(), r.Status, r.Store}
		}
	})
}

// updateStored updates a record, if there is one.
func (t Tx) updateStored(id string, change func(*Record, *License)) {
	r := t.Record(id)
	if r.ID == "" {
		return
	}
	var licenseID string
	if t.hasLicense(r.Kind, r.Lines, r) {
		licenseID = r.LicenseID
	}
	l := t.license(licenseID)
	t.updateRecord(id, licenseID, l, func(r *Record) { change(r, l) })
}

// inBooks reports whether the purchase has changed its owner's wallet. After that its owner is fixed.
func (r *Record) inBooks() bool { return r.Credit != nil || r.takesBackImport() }

func (r *Record) status() Status {
	switch {
	case r.Refunded.Full():
		return Refunded
	case r.Credit != nil:
		return Credited
	case r.State == purchase.Cancelled:
		return Cancelled
	case r.State == purchase.Pending:
		return Pending
	}
	return Held
}

// updateStatus sets the status, and the fields by which a waiting purchase is found.
func (t Tx) updateStatus(r *Record, l *License) {
	if status := r.status(); status != r.Status {
		r.Status, r.DueAt = status, time.Time{}
	}
	if r.Status != Held {
		r.HeldFor = ""
	}
	if !slices.Contains(configurationHolds, r.HeldFor) {
		r.BlockedBy = ""
	}
	switch {
	case r.Owner != "" && r.HeldFor != "":
		r.WaitsFor, t.Wallet(r.Owner).BlockedBy = blocked(r.Owner), t.basis()
	case r.Status == Held || r.Status == Pending:
		r.WaitsFor = cmp.Or(r.Owner, r.OwnersToken(l.Ownership))
	default:
		r.WaitsFor = t.awaitedToken(r)
	}
}

// blocked is the WaitsFor of a purchase that is uid's and can't be credited yet.
// It can't be mistaken for a uid, which never has a slash.
func blocked(uid string) string { return uid + "/blocked" }

// updateDueWork sets the fields by which reconciliation finds a record, and
// drops the store's token once nothing needs it.
func (t Tx) updateDueWork(r *Record) {
	r.OwedSince = cmp.Or(r.OwedSince, t.Now)
	if !t.awaitsFinish(r) || t.Now.Sub(r.OwedSince) > finishAbandonedAfter {
		r.OwedSince = time.Time{}
	}
	awaitsConfirmation := r.Status == Held && r.Owner != "" && r.HeldFor == ""
	if r.Status == Pending || awaitsConfirmation || !r.OwedSince.IsZero() {
		r.DueAt = cmp.Or(r.DueAt, t.nextTry(t.Now))
	} else {
		r.DueAt = time.Time{}
	}
	if r.DueAt.IsZero() && r.Status != Held {
		r.Token = ""
	}
}

// awaitsFinish reports whether the store waits to hear that the purchase was delivered.
func (t Tx) awaitsFinish(r *Record) bool {
	switch {
	case !t.Rules[r.Store].RefundsUnfinished || r.Past || r.Token == "" || r.Status != Credited && r.Status != Held:
		return false
	case len(t.toConsume(r)) > 0:
		return !r.Consumed
	}
	return r.Status == Credited && !r.Acknowledged
}

// toConsume lists the products to consume, so that they can be bought again. A
// held purchase is usually left for the store to refund. The store never refunds an
// acknowledged one, so that is consumed too, unless its owner has yet to send it.
func (t Tx) toConsume(r *Record) (products []string) {
	if r.Credit != nil {
		return r.Credit.Consumables
	}
	previous := MayBePrevious(r.Purchase, t.Config.CreditFrom)
	settled := previous || r.Owner != "" && r.HeldFor != ""
	if !r.Acknowledged || !settled || t.Now.Before(t.Config.CreditFrom) { // until then the previous backend may need it
		return nil
	}
	for _, line := range r.Lines {
		if product, _ := t.product(r, line); product.Kind == catalog.Consumable && r.Kind == purchase.OneTime {
			products = append(products, line.ProductID)
		}
	}
	return products
}

// MarkFinished records that the store was told of a delivery.
func (t Tx) MarkFinished(d Delivery) {
	// A newer license that took the period over needs its own acknowledgement.
	if r := t.Record(d.Purchase.ID); r.LicenseID == d.Purchase.LicenseID {
		r.Consumed, r.Acknowledged = len(d.Consumables) > 0, true
		t.updateDueWork(r)
	}
}

// WorthReview reports whether a purchase that waits for a player may get further now that they are here.
func (r Record) WorthReview(cfg *config.Config, c *catalog.Catalog, now time.Time) bool {
	switch {
	case r.Owner == "":
		return true
	case r.Status == Pending:
		return !r.DueAt.After(now)
	}
	return r.BlockedBy != r.Basis(cfg, c)
}
