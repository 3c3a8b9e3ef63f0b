package wallet

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Entitlement is access to an item or a product. Its document exists while it
// has a cause, even an expired one.
type Entitlement struct {
	ExpiresAt *time.Time `firestore:"expiresAt"` // the latest of its causes'; nil is forever
	Causes    []Cause    `firestore:"causes"`
}

// Cause is what gave an entitlement: a license, an entry, or the purchase of a pass.
type Cause struct {
	LicenseID string    `firestore:"licenseId,omitempty"`
	EntryID   string    `firestore:"entryId,omitempty"`
	ReceiptID string    `firestore:"receiptId,omitempty"`
	ExpiresAt time.Time `firestore:"expiresAt,omitempty"` // zero is forever

	// A pass runs for so many milliseconds: from when it was bought, or from the
	// end of the pass before it. Its ExpiresAt follows from that.
	From   time.Time `firestore:"from,omitempty"`
	Millis int64     `firestore:"millis,omitempty"`

	Count int64 `firestore:"count,omitempty"` // with an EntryID below: how many causes it stands for
}

// A server may grant one prize any number of times. Past maxCauses, those that have
// ended are dropped, and grants and charges are only counted, which keeps the document small.
const (
	maxCauses   = 20
	moreForever = "more"
	moreUntil   = "more-until" // it ends with the latest of them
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

// subscribed reports whether a subscription gives an entitlement now. Imported time
// is taken for one if the catalog sells one, and is otherwise a rental or a pass.
func (t Tx) subscribed(e *Entitlement, id string) bool {
	sellsOne := func(p catalog.Product) bool { return p.Kind == catalog.Subscription && p.Entitlement == id }
	return slices.ContainsFunc(e.Causes, func(c Cause) bool {
		return c.ExpiresAt.After(t.Now) && (c.LicenseID != "" || c.from(Import) && slices.ContainsFunc(slices.Collect(maps.Values(t.Catalog.Products)), sellsOne))
	})
}

// running counts the causes that have yet to end.
func (e *Entitlement) running(now time.Time) (n int) {
	for _, c := range e.Causes {
		if c.ExpiresAt.After(now) {
			n++
		}
	}
	return n
}

func (c Cause) isPass() bool { return !c.From.IsZero() }

func (c Cause) from(kinds ...Kind) bool {
	kind, _, _ := strings.Cut(c.EntryID, "-")
	return slices.Contains(kinds, Kind(kind))
}

func (c Cause) compare(d Cause) int {
	rank := func(c Cause) int {
		if c.isPass() {
			return 1
		}
		return 0
	}
	order := cmp.Or(cmp.Compare(c.LicenseID, d.LicenseID), cmp.Compare(c.EntryID, d.EntryID), cmp.Compare(c.ReceiptID, d.ReceiptID), rank(c)-rank(d))
	if order == 0 && c.from(Transfer) {
		return c.From.Compare(d.From) // one transfer may bring several passes
	}
	return order
}

func (e *Entitlement) find(c Cause) (int, bool) {
	return slices.BinarySearchFunc(e.Causes, c, Cause.compare)
}

// Add gives the entitlement a cause, or extends one that it has.
func (e *Entitlement) Add(c Cause) {
	if i, found := e.find(c); found {
		same := &e.Causes[i]
		same.ExpiresAt, same.Millis, same.Count = laterExpiry(same.ExpiresAt, c.ExpiresAt), same.Millis+c.Millis, same.Count+c.Count
	} else {
		e.Causes = slices.Insert(e.Causes, i, c)
	}
	e.updateExpiry()
}

// Give is Add for a cause that can come any number of times.
func (e *Entitlement) Give(c Cause, now time.Time) {
	if e.Add(c); len(e.Causes) <= maxCauses {
		return
	}
	all := e.Causes
	e.Causes = nil
	var passesEnded time.Time
	for _, c := range all {
		if c.isPass() && !c.ExpiresAt.After(now) && c.ExpiresAt.After(passesEnded) {
			passesEnded = c.ExpiresAt
		}
	}
	for _, c := range all {
		switch ended := !c.ExpiresAt.IsZero() && !c.ExpiresAt.After(now); {
		case ended && c.LicenseID == "" && !c.from(Import):
			continue
		case c.isPass():
			// It still waits for the passes that are dropped, and moves up if one that stays is refunded.
			c.From = slices.MaxFunc([]time.Time{c.From, passesEnded}, time.Time.Compare)
		case c.from(Grant, Charge, moreForever):
			c = c.counted()
			c.Count = max(c.Count, 1)
		}
		e.Add(c)
	}
}

// counted returns the cause that stands for c once it isn't listed.
func (c Cause) counted() Cause {
	if c.EntryID = moreUntil; c.ExpiresAt.IsZero() {
		c.EntryID = moreForever
	}
	return c
}

// left returns a cause as a transfer takes it along. Of a pass, only the time that is left joins the receiver's.
func (c Cause) left(now time.Time) Cause {
	if c.isPass() {
		c.From, c.Millis = now, min(c.Millis, max(c.ExpiresAt.UnixMilli()-now.UnixMilli(), 0))
	}
	return c
}

// leftOf is left for an operation's cause. A pass that isn't listed any more has ended.
func (e *Entitlement) leftOf(c Cause, now time.Time) Cause {
	if i, listed := e.find(c); listed {
		c = e.Causes[i]
	}
	return c.left(now)
}

// takeBack removes the cause of an operation that is undone, or counts one less.
func (e *Entitlement) takeBack(c Cause, now time.Time) {
	if _, listed := e.find(c); !listed && (c.ExpiresAt.IsZero() || c.ExpiresAt.After(now)) {
		c = c.counted()
		if i, counted := e.find(c); counted && e.Causes[i].Count > 1 {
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

// ChangePass adds time to a purchase's pass, or takes it away. The passes after it move with its end.
// pass is what it then amounts to, in case it had ended and been dropped.
func (e *Entitlement) ChangePass(pass Cause, millis int64) {
	if i, listed := e.find(pass); listed {
		e.Causes[i].Millis += millis
		e.updateExpiry()
	} else if millis > 0 {
		e.Add(pass)
	}
}

func (e *Entitlement) updateExpiry() {
	if len(e.Causes) == 0 {
		*e = Entitlement{}
		return
	}
	var passes []*Cause
	var end time.Time
	for i, c := range e.Causes {
		if c.isPass() {
			passes = append(passes, &e.Causes[i])
		} else if c.from(Import) && c.ExpiresAt.After(end) {
			end = c.ExpiresAt // it may be a pass that the previous backend sold
		}
	}
	slices.SortStableFunc(passes, func(a, b *Cause) int { return a.From.Compare(b.From) })
	for _, pass := range passes {
		if pass.From.After(end) {
			end = pass.From
		}
		end = catalog.Later(end, max(pass.Millis, 0))
		pass.ExpiresAt = end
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

// CarryEntitlement takes an entitlement of a moving wallet across. Licenses take their own causes along.
func (t Tx) CarryEntitlement(uid, id string) {
	m := t.Wallet(uid).Move
	from, to := t.Entitlement(uid, id), t.Entitlement(m.MovingTo, id)
	for i, c := range slices.SortedStableFunc(slices.Values(from.Causes), func(a, b Cause) int { return a.From.Compare(b.From) }) {
		if c.LicenseID != "" {
			continue
		}
		from.Remove(c)
		if !IsErased(m.MovingTo) {
			// The entry stays in the old wallet. An import's cause keeps its id, by which a later import finds it.
			if c.EntryID != "" && !c.from(Import) {
				c.EntryID, c.Count = m.MoveID, 0
			}
			c = c.left(t.Now.Add(time.Duration(min(i, 999)) * time.Microsecond)) // too little to count, but it keeps the passes in order
		}
		to.Add(c)
	}
}
