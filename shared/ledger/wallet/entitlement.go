package wallet

import (
	"cmp"
	"slices"
	"strings"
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
	Count     int64     `firestore:"count,omitempty"`     // with the EntryID "more": how many causes it stands for
}

// A server may grant one prize any number of times. Past maxCauses, further
// grants and charges are only counted, which keeps the document small.
const (
	maxCauses  = 20
	moreCauses = "more"
)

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
	if len(e.Causes) > maxCauses {
		e.countCauses()
	}
	e.updateExpiry()
}

// countCauses replaces the causes that servers gave by their number.
func (e *Entitlement) countCauses() {
	more := Cause{EntryID: moreCauses}
	e.Causes = slices.DeleteFunc(e.Causes, func(c Cause) bool {
		kind, _, _ := strings.Cut(c.EntryID, "-")
		if !c.ExpiresAt.IsZero() || kind != moreCauses && Kind(kind) != Grant && Kind(kind) != Charge {
			return false
		}
		more.Count += max(c.Count, 1)
		return true
	})
	if more.Count > 0 {
		i, _ := slices.BinarySearchFunc(e.Causes, more, Cause.compare)
		e.Causes = slices.Insert(e.Causes, i, more)
	}
}

// takeBack removes the cause of an operation that is undone, or counts one less.
func (e *Entitlement) takeBack(c Cause) {
	if _, listed := slices.BinarySearchFunc(e.Causes, c, Cause.compare); !listed {
		c = Cause{EntryID: moreCauses}
		if i, counted := slices.BinarySearchFunc(e.Causes, c, Cause.compare); counted && e.Causes[i].Count > 1 {
			e.Causes[i].Count--
			return
		}
	}
	e.Remove(c)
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
