package ledger

import (
	"cmp"
	"slices"
	"time"
)

// Entitlement is access to something. It exists while it has a cause, even an
// expired one.
type Entitlement struct {
	ExpiresAt *time.Time `firestore:"expiresAt" json:"expiresAt"` // the latest of its causes'; nil is for good
	Causes    []Cause    `firestore:"causes" json:"causes"`
}

// Cause is what gave an entitlement: a license, or the entry of a spend or transfer.
type Cause struct {
	LicenseID string    `firestore:"licenseId,omitempty" json:"licenseId,omitempty"`
	EntryID   string    `firestore:"entryId,omitempty" json:"entryId,omitempty"`
	ExpiresAt time.Time `firestore:"expiresAt,omitempty" json:"expiresAt,omitzero"` // zero is for good
}

// Live reports whether the entitlement gives access now.
func (e *Entitlement) Live(now time.Time) bool {
	return len(e.Causes) > 0 && (e.ExpiresAt == nil || e.ExpiresAt.After(now))
}

func (b Books) entitlement(uid, id string) *Entitlement {
	return openUnder[Entitlement](b, uid, entitlements, id)
}

func (c Cause) compare(d Cause) int {
	return cmp.Or(cmp.Compare(c.LicenseID, d.LicenseID), cmp.Compare(c.EntryID, d.EntryID))
}

// add gives the entitlement a cause, or extends one that it has.
func (e *Entitlement) add(c Cause) {
	if i, found := slices.BinarySearchFunc(e.Causes, c, Cause.compare); found {
		e.Causes[i].ExpiresAt = laterExpiry(e.Causes[i].ExpiresAt, c.ExpiresAt)
	} else {
		e.Causes = slices.Insert(e.Causes, i, c)
	}
	e.sum()
}

func (e *Entitlement) remove(c Cause) {
	e.Causes = slices.DeleteFunc(e.Causes, func(d Cause) bool { return c.compare(d) == 0 })
	e.sum()
}

func (e *Entitlement) sum() {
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

// laterExpiry takes the zero time as never.
func laterExpiry(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && a.After(b) {
		return a
	}
	return b
}
