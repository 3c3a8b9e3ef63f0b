package credit

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

const (
	inboxRowsPerPlayer = 20
	// Play lags a new purchase by seconds, and made-up tokens must not cost store calls for days.
	unknownClaimKept = 2 * time.Hour
	// However long an outage lasts, the first pass after it finds every row due.
	outageRetry = 5 * time.Minute
)

// InboxRow is a claim that the store couldn't be asked about. The device may
// have consumed the purchase already, and then never sends it again.
type InboxRow struct {
	purchase.Ref
	UID       string    `firestore:"uid,omitempty"` // empty for a notification
	ProductID string    `firestore:"productId,omitempty"`
	At        time.Time `firestore:"at"`
	DueAt     time.Time `firestore:"retryAt"`
	ExpireAt  time.Time `firestore:"expireAt"`

	UnknownSince time.Time `firestore:"unknownSince,omitempty"` // when the store first didn't know it

	Priority bool   `firestore:"priority,omitempty"` // see PriorityQueue
	Position string `firestore:"position"`           // see inboxPosition
	// Format 1's rows have this and no position, until they are first tried.
	Format1DueAt time.Time `firestore:"dueAt,omitempty"`
}

// InboxTicket is a row as it was when its claim was taken up. It is zero for a
// claim that didn't come from the inbox.
type InboxTicket struct {
	ID string
	Claim
	UID string
	At  time.Time
}

// InboxQueue is a part of the inbox that is read on its own, so that junk in
// one part can't keep reconciliation from another. Each store's API has all three.
type InboxQueue string

// The queues, most urgent first.
const (
	PriorityQueue InboxQueue = "priority" // claims of earlier buyers, and purchases that the store has named
	NewQueue      InboxQueue = "new"      // other claims, until they are first tried
	RetryQueue    InboxQueue = "retry"    // other claims, after their first try
)

// triedTurn comes after the turns of new rows.
const triedTurn = inboxRowsPerPlayer

// inboxPosition is a text that sorts rows in the order to try them. The turn of
// a new row is the number of its player's slot, so that every player's first
// row comes before anyone's second. Being one field, it needs no composite index.
func inboxPosition(api string, queue InboxQueue, turn int, due time.Time) string {
	return fmt.Sprintf("%s/%s/%02d/%s", api, queue, turn, due.UTC().Format("2006-01-02T15:04:05.000"))
}

func (row *InboxRow) schedule(queue InboxQueue, turn int, due time.Time) {
	if row.Priority {
		queue = PriorityQueue
	}
	row.DueAt, row.Format1DueAt = due, time.Time{}
	row.Position = inboxPosition(purchase.API(row.Store, row.Environment), queue, turn, due)
}

func (t Tx) inboxRow(id string) *InboxRow { return open[InboxRow](t, inbox, id) }

func (row *InboxRow) has(uid string, c Claim) bool {
	return row.UID == uid && Claim{row.Ref, row.ProductID}.Key() == c.Key()
}

// KeepNotification puts a purchase that a store has named in the inbox.
func (t Tx) KeepNotification(ref purchase.Ref) {
	row := t.inboxRow(Claim{Ref: ref}.Key())
	*row = InboxRow{Ref: ref, At: t.Now, ExpireAt: t.Now.Add(keptFor), Priority: true}
	row.schedule(NewQueue, 0, t.Now)
}

// NotificationWaits reports whether a notification of the purchase is in the inbox.
func (t Tx) NotificationWaits(ref purchase.Ref) (waits bool) {
	for _, ref.Kind = range []purchase.Kind{purchase.OneTime, purchase.Subscription} {
		waits = t.inboxRow(Claim{Ref: ref}.Key()).ExpireAt.After(t.Now) || waits
	}
	return waits
}

// KeepPlayerClaim puts a claim in the inbox, and reports false if the player's
// share of it is full. A player's rows have fixed ids, so the limit needs no counter.
func (t Tx) KeepPlayerClaim(c PlayerClaim) bool {
	if t.wasErased(c.claimant()) {
		t.KeepNotification(c.Ref) // the payment must still be recorded, though for nobody
		return true
	}
	recorded, licensed := t.Record(c.Ref.ID).ID != "", t.license(c.Ref.LicenseID).Ref.ID != ""
	row := InboxRow{Ref: c.Ref, UID: c.UID, ProductID: c.ProductID, At: t.Now, ExpireAt: t.Now.Add(keptFor)}
	row.Priority = t.isSigned(c.Ref) || recorded || licensed || t.hasPaid(c.UID)
	var free *InboxRow
	for n := range inboxRowsPerPlayer {
		slot := t.inboxRow(doc.Key("inbox", c.UID, strconv.Itoa(n)))
		if taken := slot.ExpireAt.After(t.Now); taken && slot.has(c.UID, c.Claim) {
			return true
		} else if !taken && free == nil {
			free = slot
			row.schedule(NewQueue, n, t.Now)
		}
	}
	if free != nil {
		*free = row
	}
	return free != nil
}

// TakeFromInbox returns the claim in a row, and puts off the next try in case
// this one fails. The ticket is zero if the row is gone or has expired, or if it
// isn't due and early is false.
func (t Tx) TakeFromInbox(id string, early bool) InboxTicket {
	row := t.inboxRow(id)
	if !row.ExpireAt.After(t.Now) {
		*row = InboxRow{}
		return InboxTicket{}
	}
	if row.DueAt.After(t.Now) && !early {
		return InboxTicket{}
	}
	row.Priority = row.Priority || row.UID == "" || t.isSigned(row.Ref) // format 1 didn't store it
	due := t.nextTry(row.At)
	if row.UnknownSince.IsZero() {
		due = earlier(due, t.Now.Add(outageRetry))
	}
	row.schedule(RetryQueue, triedTurn, due)
	return InboxTicket{id, Claim{row.Ref, row.ProductID}, row.UID, row.At}
}

// RemoveFromInbox deletes a ticket's row, if it has one. It reports false if the
// row has changed meanwhile: its player may have been erased, or a newer
// notification may need a newer answer from the store.
func (t Tx) RemoveFromInbox(ticket InboxTicket) bool {
	if ticket.ID == "" {
		return true
	}
	row := t.inboxRow(ticket.ID)
	same := row.has(ticket.UID, ticket.Claim) && row.At.Equal(ticket.At)
	if same {
		*row = InboxRow{}
	}
	return same || !t.WasRead(doc.PathOf(inbox, ticket.ID))
}

func inboxChanged() Outcome { return refuse(fault.Busy, "the inbox changed; try again") }

// NoteUnknown notes that the store didn't know a kept claim, and reports whether
// its row is given up. A signed receipt is real, so its row never is.
func (t Tx) NoteUnknown(ticket InboxTicket) bool {
	row := t.inboxRow(ticket.ID)
	if t.isSigned(ticket.Ref) || !row.has(ticket.UID, ticket.Claim) {
		return false
	}
	row.UnknownSince = cmp.Or(row.UnknownSince, t.Now)
	limit := unknownClaimKept
	if ticket.UID == "" { // the store itself may have named the receipt
		limit = unknownForAtMost
	}
	return t.Now.Sub(row.UnknownSince) > limit && t.RemoveFromInbox(ticket)
}

// moveInboxRow hands a row to the wallet that uid's is moving to. After an erasure
// the row stays without a player, because it may be a real payment.
func (t Tx) moveInboxRow(uid, id string) {
	m, from := t.Wallet(uid).Move, t.inboxRow(id)
	if from.UID != uid {
		return
	}
	// The new id comes from the claim, because its slot can be filled again before the move ends.
	to := t.inboxRow(doc.Key("moved", m.MoveID, Claim{from.Ref, from.ProductID}.Key()))
	*to, *from = *from, InboxRow{}
	to.UID = m.MovingTo
	if to.Position == "" { // format 1 may have left it without a due time too
		to.schedule(NewQueue, 0, t.Now)
	}
	if wallet.IsErased(m.MovingTo) {
		to.UID, to.ProductID = "", ""
	}
}
