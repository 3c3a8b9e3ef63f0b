package credit

import (
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// License is the part of a subscription or a permanent product that can change
// hands: its entitlements and its later periods. Coins stay where they were credited.
type License struct {
	Ref purchase.Ref `firestore:"ref"`
	purchase.Ownership
	Periods   []Period  `firestore:"periods,omitempty"` // oldest first; a permanent product has one
	TrialUsed bool      `firestore:"trialUsed,omitempty"`
	Replaced  bool      `firestore:"replaced,omitempty"` // a newer license took its place, so it gives no access
	DueAt     time.Time `firestore:"dueAt,omitempty"`    // when to ask the store next
	// SupersededAt says when each bundle that followed it began, by license id.
	// Unlike a replaced one, such a subscription can be resumed.
	SupersededAt map[string]time.Time `firestore:"supersededAt,omitempty"`
	// MoreMissed is set while the store has missed periods that are yet to be fetched.
	MoreMissed bool `firestore:"moreMissed,omitempty"`
}

// OwnerUID implements operator.Owned.
func (l *License) OwnerUID() string { return l.Owner }

// Period repeats what a license needs of one purchase's record, so that the
// license can move in one commit however many there are.
type Period struct {
	ReceiptID    string    `firestore:"receiptId"`
	OrderID      string    `firestore:"orderId,omitempty"`
	ProductID    string    `firestore:"productId"`
	Status       Status    `firestore:"status"`
	Entitlements []string  `firestore:"entitlements,omitempty"` // what it gives now
	From         time.Time `firestore:"from"`
	Until        time.Time `firestore:"until,omitempty"` // zero is forever
	Ended        bool      `firestore:"ended,omitempty"`
	TakesOver    bool      `firestore:"takesOver,omitempty"`
	Format       int64     `firestore:"format,omitempty"` // absent if format 1 credited it
}

// hasLicense reports whether a purchase can change hands. A consumable can't,
// so no license is read for it. r is its record, which may be zero.
func (t Tx) hasLicense(kind purchase.Kind, lines []purchase.Line, r *Record) bool {
	permanent := func(line purchase.Line) bool {
		for product := range catalog.AsSold(t.Catalog, line.ProductID, "", time.Time{}) {
			if product.Kind == catalog.Permanent {
				return true
			}
		}
		return false
	}
	return kind != purchase.OneTime || r.Rebuys > 0 || r.Credit != nil && r.Credit.Permanent || slices.ContainsFunc(lines, permanent)
}

// license opens a license. For the id "" it returns an empty one that isn't stored.
func (t Tx) license(id string) *License {
	if id == "" {
		return &License{}
	}
	return open[License](t, licenses, id)
}

// updateLicense is the way that a license changes. It takes the entitlements
// from the owner before and gives them to the owner after, so change needn't
// know about them.
func (t Tx) updateLicense(id string, l *License, change func()) {
	formerOwner := l.Owner
	for name := range t.access(l) {
		t.Entitlement(l.Owner, name).Remove(wallet.Cause{LicenseID: id})
	}
	l.Owner = t.currentWallet(l.Owner)

	change()

	for name, until := range t.access(l) {
		t.Entitlement(l.Owner, name).Add(wallet.Cause{LicenseID: id, ExpiresAt: until})
	}
	if l.Owner != formerOwner && l.Owner != "" {
		// Writing the wallet makes this commit conflict with a move, which would otherwise miss the license.
		t.Wallet(l.Owner)
		t.Touch(wallet.Path(l.Owner))
	}
	if !t.mayRenew(l) {
		l.DueAt, l.Ref.Token = time.Time{}, ""
	}
}

// access yields the entitlements that each period gives the owner, and until when.
func (t Tx) access(l *License) func(yield func(name string, until time.Time) bool) {
	return func(yield func(string, time.Time) bool) {
		if l.Owner == "" || l.Replaced {
			return
		}
		ends := endsByProduct(l.Periods)
		if !t.Rules[l.Ref.Store].OneReceiptPerSubscription {
			ends = endsInSequence(l.Periods)
		}
		for i, p := range l.Periods {
			for _, name := range p.Entitlements {
				if !yield(name, l.supersededDuring(p, ends[i])) {
					return
				}
			}
		}
	}
}

// endsByProduct gives each period's end. Access to a product ends with its
// latest period, even if an earlier one was to last longer.
func endsByProduct(periods []Period) []time.Time {
	ends, limits := make([]time.Time, len(periods)), map[string]time.Time{}
	for i, p := range slices.Backward(periods) {
		ends[i] = earlier(p.Until, limits[p.ProductID])
		limits[p.ProductID] = ends[i]
	}
	return ends
}

// endsInSequence gives each period's end. A new purchase or another product ends
// the period before it, and nothing outlasts the end of the subscription.
func endsInSequence(periods []Period) []time.Time {
	ends := make([]time.Time, len(periods))
	var limit time.Time
	for i, p := range slices.Backward(periods) {
		if i+1 < len(periods) && (periods[i+1].TakesOver || periods[i+1].ProductID != p.ProductID) {
			limit = earlier(periods[i+1].From, limit)
		}
		ends[i] = earlier(p.Until, limit)
		if p.Ended {
			limit = ends[i]
		}
	}
	return ends
}

// worthRestoring is false for a replaced license, unless it has a period that is still to be credited.
func (l *License) worthRestoring() bool {
	return !l.Replaced || slices.ContainsFunc(l.Periods, func(p Period) bool { return p.Status == Held })
}

func (l *License) latest() Period {
	if len(l.Periods) == 0 {
		return Period{}
	}
	return l.Periods[len(l.Periods)-1]
}

func (r *Record) period() Period {
	period := Period{
		ReceiptID: r.ID, OrderID: r.OrderID, ProductID: r.ProductID(), Status: r.Status,
		From: r.PurchasedAt, Until: r.ExpiresAt, Ended: r.Ended, TakesOver: r.TakesOver, Format: wallet.Format,
	}
	if r.Credit != nil {
		period.Format = r.Credit.Format
	}
	return period
}

// revoked reports whether a refund has ended the purchase's access.
func (r *Record) revoked(rules purchase.Rules) bool {
	return r.Refunded.Full() || r.Refunded.Parts > 0 && rules.AnyRefundEndsAccess
}

// setPeriod copies a paid record into its license, if its kind has one.
func (l *License) setPeriod(r *Record, rules purchase.Rules) {
	i := slices.IndexFunc(l.Periods, func(p Period) bool { return p.ReceiptID == r.ID })
	licensed := r.Kind == purchase.Subscription || r.Credit != nil && r.Credit.Permanent
	if i < 0 && (!licensed || r.State != purchase.Paid) {
		return
	}
	period := r.period()
	switch {
	case r.revoked(rules):
	case r.Credit != nil:
		period.Entitlements = r.Credit.Entitlements
	default:
		period.Entitlements = r.HeldAccess
	}
	if i < 0 {
		l.Periods = append(l.Periods, period)
	} else {
		l.Periods[i] = period
	}
	slices.SortStableFunc(l.Periods, Period.compare)

	token := l.Ref.Token
	if r.Token != "" {
		token = r.Token
	}
	l.Ref = purchase.Ref{
		ID: r.LicenseID, LicenseID: r.LicenseID, Store: r.Store, App: r.App, Kind: r.Kind,
		Token: token, Environment: r.Environment, OriginalID: r.OriginalID,
	}
}
