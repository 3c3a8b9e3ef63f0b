// Package move holds the pure decisions that move a whole wallet: into another
// one for a transfer, or under a random id for an erasure.
//
// The first commit moves the balances and marks the wallet as moving. Its other
// documents follow in pages that anyone may repeat, and any decision that meets
// one meanwhile takes it across first. A wallet can't move while another moves
// into it, nor the reverse, so moves never form a chain or a cycle.
package move

import (
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/event"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/credit"
)

// Result says what the start of a move did.
type Result struct {
	Moved    catalog.Amounts
	Balances wallet.Balances // the receiver's
	Replayed bool
	// Blocker is a wallet whose move must be completed before this one can start.
	Blocker string
}

// Transfer is a checked request to move one wallet into another.
type Transfer struct {
	action operator.Action
	// Whether Firebase Auth knows the source. A wallet outlives its account.
	fromExists bool
}

// NewTransfer checks the shape of a transfer from a.From to a.UID.
func NewTransfer(a operator.Action, key string, fromExists bool) (Transfer, error) {
	id, err := wallet.EntryID(wallet.Transfer, key)
	if err == nil && a.From == a.UID {
		err = fault.New(fault.InvalidRequest, "from and to are the same account")
	}
	a.Attempt, a.ID = a.ID, id
	return Transfer{a, fromExists}, err
}

// Start moves the balances, once per key, and marks the rest as moving.
func (transfer Transfer) Start(t credit.Tx) (Result, error) {
	a := transfer.action
	from, to, row := t.Wallet(a.From), t.Wallet(a.UID), operator.Open(t.Tx.Tx, a.ID)
	// Reading the entry too exposes a torn read that has the row but not the balance.
	t.Entry(a.UID, a.ID)
	if row.Name == "" {
		if blocker := blocker(t, a.From, a.UID); blocker != "" {
			return Result{Blocker: blocker}, wallet.ErrMoving()
		}
		if !from.Exists() && !transfer.fromExists {
			return Result{}, fault.New(fault.UnknownUser, "from names neither an account nor a wallet")
		}
		moved, err := event.Transfer(t.Tx, a.From, a.UID, a.ID)
		if err != nil {
			return Result{}, err
		}
		moveBuyer(t, a.From, a.UID)
		to.Incoming = append(to.Incoming, a.From)
		from.Move = wallet.Move{MovingTo: a.UID, MoveID: a.ID, MovingSince: t.Now}
		a.SetAmounts(moved.Totals())
		operator.Record(t.Tx.Tx, a, nil)
	}
	if row.From != a.From || row.UID != a.UID {
		return Result{}, fault.New(fault.KeyReused, "this idempotencyKey was used for other accounts")
	}
	return Result{Moved: row.AllAmounts(), Balances: t.Shown(a.UID), Replayed: row.Attempt != a.Attempt}, nil
}

func blocker(t credit.Tx, from, to string) string {
	switch {
	case t.Wallet(from).MovingTo != "":
		return from
	case len(t.Wallet(from).Incoming) > 0:
		return t.Wallet(from).Incoming[0]
	case t.Wallet(to).MovingTo != "":
		return to
	}
	return ""
}

// StartErase starts moving uid's wallet under a random id, unless that has begun already.
func StartErase(t credit.Tx, uid, randomID string) (Result, error) {
	erasedID := doc.ErasedPrefix + randomID
	from, to := t.Wallet(uid), t.Wallet(erasedID)
	// If to exists, this request began the erasure and another one completed it.
	if wallet.IsErased(from.MovingTo) || to.Exists() {
		return Result{}, nil
	}
	if blocker := blocker(t, uid, erasedID); blocker != "" {
		return Result{Blocker: blocker}, wallet.ErrMoving()
	}
	t.ReleaseAll(uid)
	event.Erasing(t.Tx, uid, from)
	if from.Seq > 0 {
		// The entries follow, under the same ids and numbers.
		to.Seq, to.Balances, to.Incoming = from.Seq, from.Balances, []string{uid}
		to.Expiring, to.ExpiresAt, to.Debts = from.Expiring, from.ExpiresAt, from.Debts
	}
	*from = wallet.Wallet{
		Format: from.Format, Version: from.Version,
		Buyer: wallet.Buyer{Tokens: from.Tokens, Inherited: from.Inherited}, // to find the purchases that wait for them
		Move:  wallet.Move{MovingTo: erasedID, MoveID: randomID, MovingSince: t.Now},
	}
	return Result{}, nil
}

// Unfinished finds the wallets whose move began by a time and isn't complete.
func Unfinished(by time.Time) doc.Query {
	return doc.Where(wallet.Collection, "movingSince", doc.AtMost, by)
}
