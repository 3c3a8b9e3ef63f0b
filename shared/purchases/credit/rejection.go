package credit

import (
	"cmp"
	"strconv"
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

const (
	keptFor = 30 * 24 * time.Hour // rejections and inbox rows
	// Play refunds an unacknowledged purchase after three days, so an unsigned
	// receipt that its store hasn't known for that long never was one.
	unknownForAtMost = 3 * 24 * time.Hour
)

// Rejection is a remembered refusal, which spares the store the next call.
type Rejection struct {
	Reason    fault.Reason `firestore:"reason"`
	Message   string       `firestore:"message"`
	Finish    bool         `firestore:"finish"`
	ReceiptID string       `firestore:"receiptId"`
	LicenseID string       `firestore:"licenseId"`
	UID       string       `firestore:"uid,omitempty"`
	Basis     string       `firestore:"basis,omitempty"` // the settings that it was made under; it lapses when they change
	At        time.Time    `firestore:"at"`
	ExpireAt  time.Time    `firestore:"expireAt"`

	// For receipt_not_found, which is the one that isn't terminal.
	Misses  int64     `firestore:"misses,omitempty"`
	RetryAt time.Time `firestore:"retryAt,omitempty"`
}

// scope says which requests a rejection blocks. They must be only those that would
// fail for the same reason, or one bad request could block a good receipt.
type scope int

const (
	everyone scope = iota + 1
	thisClaim
	thisPlayer
)

// Refusals that aren't listed are never remembered.
var scopes = map[fault.Reason]scope{
	fault.Cancelled:         everyone,
	fault.InvalidReceipt:    thisClaim,
	fault.ReceiptNotFound:   thisClaim,
	fault.ProductMismatch:   thisClaim,
	fault.OrderConflict:     thisClaim,
	fault.OwnershipMismatch: thisPlayer,
	fault.UnknownProduct:    thisPlayer,
	fault.TooOld:            thisPlayer,
	fault.TestLimitReached:  thisPlayer,
	fault.AppNotAllowed:     thisPlayer,
}

// rejection opens the row of one scope, and returns what its basis must be.
func (t Tx) rejection(c PlayerClaim, s scope) (row *Rejection, basis string) {
	id := c.Ref.ID
	switch s {
	case thisClaim:
		id = c.Key()
	case thisPlayer:
		// A transfer moves account tokens, held purchases and the count of tests.
		id, basis = doc.Key("uid", c.Ref.ID, c.UID), t.basis()+"/"+strconv.FormatInt(t.Wallet(c.UID).Transfers, 10)
	}
	return open[Rejection](t, rejections, id), basis
}

func (t Tx) rememberedRefusal(c PlayerClaim, r *Record, l *License) *fault.Error {
	allPeriods := t.coversAllPeriods(l)
	// A player's own rejection counts only if the purchase is recorded. It doesn't count if
	// the purchase is about to become theirs, or for later periods of their own subscription.
	waitsForThem := r.ID != "" && r.Owner == "" && t.findOwner(c.claimant(), r, l) == c.UID
	mayBeRefused := (r.ID != "" || allPeriods) && !waitsForThem && (!allPeriods || l.Owner != c.UID)
	for _, s := range []scope{everyone, thisClaim, thisPlayer} {
		// A signed receipt was paid, so it is never cancelled.
		if s == everyone && t.isSigned(c.Ref) || s == thisPlayer && !mayBeRefused {
			continue
		}
		switch row, basis := t.rejection(c, s); {
		case row.Basis != basis || !cmp.Or(row.RetryAt, row.ExpireAt).After(t.Now):
		case row.Reason == fault.OwnershipMismatch && r.ID != "" && t.findOwner(c.claimant(), r, l) == c.UID: // the owner has changed
		case row.Reason == fault.InvalidReceipt && r.CreatedAt.After(row.At): // the store has confirmed it since
		case row.Reason == fault.InvalidReceipt && allPeriods && l.latest().Until.After(t.Now): // the store has confirmed a period that still runs
		default:
			return row.refusal(t.Now)
		}
	}
	return nil
}

func (row *Rejection) refusal(now time.Time) *fault.Error {
	refusal := &fault.Error{Reason: row.Reason, Message: row.Message, Finish: row.Finish}
	if !row.RetryAt.IsZero() {
		refusal.RetryAfter = row.RetryAt.Sub(now)
	}
	return refusal
}

// Reject remembers that the store refused to look a claim up, and returns the
// answer for the player.
func (t Tx) Reject(c PlayerClaim, refusal *fault.Error) *fault.Error {
	if refusal.Reason != fault.ReceiptNotFound {
		t.remember(c, refusal)
		return refusal
	}
	row, _ := t.rejection(c, thisClaim)
	if row.RetryAt.After(t.Now) {
		return row.refusal(t.Now) // a duplicate got here first
	}
	since, misses := t.Now, int64(0)
	if row.Reason == fault.ReceiptNotFound && row.ExpireAt.After(t.Now) {
		since, misses = row.At, row.Misses
	}
	if !t.isSigned(c.Ref) && t.Now.Sub(since) >= unknownForAtMost {
		return t.Reject(c, fault.New(fault.InvalidReceipt, "the store has not known this receipt for three days"))
	}
	if !t.isSigned(c.Ref) && misses == 0 && c.FromInbox.ID == "" {
		t.KeepPlayerClaim(c) // the store may only be lagging, and the app may have consumed already
	}
	t.remember(c, refusal)
	row.At, row.Misses, row.RetryAt = since, misses+1, t.Now.Add(min(time.Second<<min(misses, 12), time.Hour))
	return row.refusal(t.Now)
}

// remember stores a refusal. Without a player, it stores only one that holds for everyone.
func (t Tx) remember(c PlayerClaim, refusal *fault.Error) {
	if refusal == nil {
		return
	}
	s := scopes[refusal.Reason]
	if s == 0 || s != everyone && c.UID == "" {
		return
	}
	row, basis := t.rejection(c, s)
	*row = Rejection{
		Reason: refusal.Reason, Message: refusal.Message, Finish: refusal.Finish,
		ReceiptID: c.Ref.ID, LicenseID: c.Ref.LicenseID, Basis: basis, At: t.Now, ExpireAt: t.Now.Add(keptFor),
	}
	if s == thisPlayer {
		row.UID = c.UID
	}
}

// DeleteExpired deletes those of the rejections and inbox rows that have
// expired, and counts them. One that was renewed since it was listed stays.
func (t Tx) DeleteExpired(paths []doc.Path) (deleted int) {
	type expiring struct {
		ExpireAt time.Time `firestore:"expireAt"`
	}
	for _, p := range paths {
		if row := doc.Open[expiring](t.Tx.Tx, p); !row.ExpireAt.IsZero() && !row.ExpireAt.After(t.Now) {
			*row = expiring{}
			deleted++
		}
	}
	return deleted
}
