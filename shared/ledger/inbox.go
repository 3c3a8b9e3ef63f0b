package ledger

import (
	"cmp"
	"strconv"
	"time"

	"github.com/coinledger/coinledger/shared/doc"
	"github.com/coinledger/coinledger/shared/purchase"
)

const (
	inboxRowsPerCaller = 20
	// Play lags a new purchase by seconds, and made-up tokens must not cost store calls for days.
	unknownClaimKept = 2 * time.Hour
)

// InboxRow is a claim that the store couldn't be asked about. The device may
// have consumed the purchase already, and then never sends it again.
type InboxRow struct {
	purchase.Ref
	UID       string    `firestore:"uid,omitempty" json:"uid,omitempty"` // empty for a notification
	ProductID string    `firestore:"productId,omitempty" json:"productId,omitempty"`
	At        time.Time `firestore:"at" json:"at"`
	DueAt     time.Time `firestore:"dueAt" json:"dueAt"`
	ExpireAt  time.Time `firestore:"expireAt" json:"expireAt"`

	UnknownSince time.Time `firestore:"unknownSince,omitempty" json:"unknownSince,omitzero"` // when Play first didn't know it
}

func (b Books) inboxRow(id string) *InboxRow { return open[InboxRow](b, inbox, id) }

func (row *InboxRow) claim(id string) Claim {
	return Claim{UID: row.UID, Ref: row.Ref, ProductID: row.ProductID, Presenting: row.UID != "", InboxID: id}
}

func (row *InboxRow) holds(c Claim) bool { return row.UID == c.UID && row.claim("").Key() == c.Key() }

// Keep puts a claim in the inbox, and reports false if the caller's share of
// it is full. A caller's rows have fixed ids, so the limit needs no counter.
func (b Books) Keep(c Claim) bool {
	if b.erased(c) {
		c = Claim{Ref: c.Ref} // it may still be a payment
	}
	row := InboxRow{Ref: c.Ref, UID: c.UID, ProductID: c.ProductID, At: b.now, DueAt: b.now, ExpireAt: b.now.Add(keptFor)}
	if c.UID == "" {
		*b.inboxRow(c.Key()) = row
		return true
	}
	var free *InboxRow
	for n := range inboxRowsPerCaller {
		slot := b.inboxRow(purchase.Key("inbox", c.UID, strconv.Itoa(n)))
		if !slot.ExpireAt.After(b.now) {
			free = slot
		} else if slot.holds(c) {
			return true
		}
	}
	if free != nil {
		*free = row
	}
	return free != nil
}

// TakeInbox returns the claim in a row, and puts off the next try in case this
// one fails. The Claim is zero if the row is gone or has expired.
func (b Books) TakeInbox(id string) Claim {
	row := b.inboxRow(id)
	if !row.ExpireAt.After(b.now) {
		*row = InboxRow{}
		return Claim{}
	}
	row.DueAt = b.backoff(row.At)
	c := row.claim(id)
	c.KeptAt = row.At
	return c
}

// LeaveInbox removes the row that a claim came from, if any. It reports false
// if that row changed meanwhile: its caller may have been erased, or a newer
// notification may need a newer answer from the store.
func (b Books) LeaveInbox(c Claim) bool {
	if c.InboxID == "" {
		return true
	}
	row := b.inboxRow(c.InboxID)
	same := row.holds(c) && row.At.Equal(c.KeptAt)
	if same {
		*row = InboxRow{}
	}
	return same
}

// MissInbox notes that the store didn't know a kept claim, and reports whether
// its row is given up. Apple signed its receipts, so those never are.
func (b Books) MissInbox(c Claim) bool {
	row := b.inboxRow(c.InboxID)
	if c.Ref.Store != purchase.GooglePlay || !row.holds(c) {
		return false
	}
	row.UnknownSince = cmp.Or(row.UnknownSince, b.now)
	limit := unknownClaimKept
	if c.UID == "" { // Google itself may have named the token
		limit = playUnknownFor
	}
	return b.now.Sub(row.UnknownSince) > limit && b.LeaveInbox(c)
}

// Expire deletes those of the rejections and inbox rows that have expired, and
// counts them. One renewed since it was listed stays.
func (b Books) Expire(paths []doc.Path) (deleted int) {
	for _, p := range paths {
		switch p {
		case path(rejections, p.ID()):
			if row := doc.Open[Rejection](b.tx, p); b.expired(row.ExpireAt) {
				*row = Rejection{}
				deleted++
			}
		case path(inbox, p.ID()):
			if row := b.inboxRow(p.ID()); b.expired(row.ExpireAt) {
				*row = InboxRow{}
				deleted++
			}
		}
	}
	return deleted
}

func (b Books) expired(at time.Time) bool { return !at.IsZero() && !at.After(b.now) }
