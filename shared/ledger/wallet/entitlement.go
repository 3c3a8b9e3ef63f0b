package wallet

import (
	"cmp"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Entitlement is access to an item or a product. Its document exists while it
// has a cause, even an expired one.
type Entitlement struct {
	ExpiresAt *time.Time `firestore:"expiresAt"` // the latest of its causes'; nil is forever
	Causes    []Cause    `firestore:"causes"`
}

// Cause is what gave an entitlement: a license, or an entry.
type Cause struct {
	LicenseID string    `firestore:"licenseId,omitempty"`
	EntryID   string    `firestore:"entryId,omitempty"`
	ExpiresAt time.Time `firestore:"expiresAt,omitempty"` // zero is forever
}

// Entitlement opens one of uid's entitlements, which is zero if there is none.
func (t Tx) Entitlement(uid, id string) *Entitlement {
	t.Wallet(uid)
	return doc.Open[Entitlement](t.Tx, doc.PathOf(Under(uid, Entitlements), id))
}

// AllEntitlements lists a wallet's entitlements, expired ones too.
func AllEntitlements(uid string) doc.Query { return doc.All(Under(uid, Entitlements)) }

// Live reports whether the entitlement gives access now.
func (e *Entitlement) Live(now time.Time) bool {
	return len(e.Causes) > 0 && (e.ExpiresAt == nil || e.ExpiresAt.After(now))
}

func (c Cause) compare(d Cause) int {
	return cmp.Or(cmp.Compare(c.LicenseID, d.LicenseID), cmp.Compare(c.EntryID, d.EntryID))
}

// Add gives the entitlement a cause, or extends one that it has.
func (e *Entitlement) Add(c Cause) {
	if i, found := slices.BinarySearchFunc(e.Causes, c, Cause.compare); found {
		e.Causes[i].ExpiresAt = laterExpiry(e.Causes[i].ExpiresAt, c.ExpiresAt)
	} else {
		e.Causes = slices.Insert(e.Causes, i, c)
	}
	e.updateExpiry()
}

// Remove takes a cause away. Without any, the entitlement is deleted.
func (e *Entitlement) Remove(c Cause) {
	e.Causes = slices.DeleteFunc(e.Causes, func(d Cause) bool { return c.compare(d) == 0 })
	e.updateExpiry()
}

func (e *Entitlement) updateExpiry() {
	if len(e.Causes) == 0 {
		*e = Entitlement{}
		return
	}
	latest := e.Causes[0].ExpiresAt
	for _, c := range e.Causes {
		latest = laterExpiry(latest, c.ExpiresAt)
	}
	e.ExpiresAt = nil
	if !latest.IsZero() {
		e.ExpiresAt = &latest
	}
}

// laterExpiry takes the zero time as forever.
func laterExpiry(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && a.After(b) {
		return a
	}
	return b
}
