// Package wallet is the core of coinledger: balances, the entries that change
// them, and entitlements. It knows nothing of stores or purchases.
//
// Everything here is a pure decision. It reads and changes documents through a
// Tx, and package db does the reading before and the commit after. A balance
// changes only in Append, together with a new entry. Spends, charges,
// grants, adjustments and imports go through Post, which makes them idempotent.
package wallet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// Format is the version of the stored data that this code writes. It reads every earlier one.
const Format = 3

// plainFormat marks a wallet that uses nothing which the code of that format
// would damage, so that it can go on serving during a deployment.
const plainFormat = 2

// The collections. docs/data.md describes them.
const (
	Collection = "coinWallets"

	// Under a wallet.
	Entries      = "ledger"
	Entitlements = "entitlements"
	Limits       = "limits"
	Reversals    = "reversals"
)

// IsErased reports whether id names what is left of an erased wallet.
func IsErased(id string) bool { return strings.HasPrefix(id, doc.ErasedPrefix) }

// Wallet is a player's balances. It is written with every document under it,
// so its version covers those too.
type Wallet struct {
	Format   int64    `firestore:"format"`
	Version  int64    `firestore:"version"`
	Seq      int64    `firestore:"seq"` // of the last entry
	Balances Balances `firestore:"balances"`

	// Expiring are those of the free coins that expire, soonest first.
	Expiring  []Expiring `firestore:"expiring,omitempty"`
	ExpiresAt time.Time  `firestore:"expiresAt,omitempty"` // the soonest, by which cleanup finds the wallet
	DebtSince time.Time  `firestore:"debtSince,omitempty"` // set while a balance is negative
	Debts     []Debt     `firestore:"debts,omitempty"`
	// RecalledSeq is the last settlement of format 2 that Debts has taken in.
	RecalledSeq int64 `firestore:"recalledSeq,omitempty"`
	// Ends has the catalog's endsAt of each currency that it holds, for the app's listener.
	Ends         map[string]time.Time `firestore:"ends,omitempty"`
	Reservations []Reservation        `firestore:"reservations,omitempty"`
	// Reserving is set while there are any, and is how cleanup finds the wallet. An
	// index on their times would limit how fast the whole game can reserve.
	Reserving bool              `firestore:"reserving,omitempty"`
	Refills   map[string]Refill `firestore:"refills,omitempty"`
	// OrdersClosedAt is when an order was last refused as expired. See Tx.Spend.
	OrdersClosedAt time.Time `firestore:"ordersClosedAt,omitempty"`

	Buyer

	EmptiedSeq  int64 `firestore:"emptiedSeq,omitempty"`  // its last entry when it was last transferred
	ReceivedSeq int64 `firestore:"receivedSeq,omitempty"` // the entry of the last transfer into it
	Transfers   int64 `firestore:"transfers,omitempty"`   // in and out
	Move
	Incoming []string `firestore:"incoming,omitempty"` // wallets that are still moving into this one
}

// Move is set on a wallet while it is being transferred or erased. See package move.
type Move struct {
	MovingTo    string    `firestore:"movingTo,omitempty"`
	MoveID      string    `firestore:"moveId,omitempty"` // a transfer's entries have this id
	MovingSince time.Time `firestore:"movingSince,omitempty"`
}

// Exists reports whether the wallet has ever been written.
func (w *Wallet) Exists() bool { return w.Format != 0 }

// Bump implements doc.Guard. Code refuses a wallet of a later format than its own.
func (w *Wallet) Bump() {
	if w.Version == 0 && !w.Purchased && w.Transfers == 0 {
		w.BoughtComplete = true // a new wallet has no past to look up
	}
	w.Format = max(w.Format, plainFormat)
	w.Version++
	// Apps listen for balances.coins, so it is there from the start.
	if _, ok := w.Balances[catalog.Coins]; !ok {
		w.Balances = w.Balances.Plus(Balances{catalog.Coins: {}})
	}
}

// ErrMoving is the answer to a change of a wallet that is being moved.
func ErrMoving() *fault.Error { return fault.New(fault.Busy, "the wallet is being moved; try again") }

// Tx is the stored wallets and the catalog, as one decision sees them.
type Tx struct {
	*doc.Tx
	Catalog  *catalog.Catalog
	Observer Observer // nil unless events are on

	// asOf is set while a wallet catches up with something that was due in the past.
	asOf time.Time
}

// present is the moment that the wallet is being brought up to.
func (t Tx) present() time.Time { return cmp.Or(t.asOf, t.Now) }

// Path names uid's wallet.
func Path(uid string) doc.Path { return doc.PathOf(Collection, uid) }

// Under names a collection under uid's wallet.
func Under(uid, collection string) string { return string(Path(uid)) + "/" + collection }

// Wallet opens uid's wallet, which is zero if there is none, as it is now.
func (t Tx) Wallet(uid string) *Wallet {
	w := doc.Open[Wallet](t.Tx, Path(uid))
	if w.Format > Format {
		t.Fail(fmt.Errorf("a wallet has format %d, and this version reads up to %d", w.Format, Format))
	} else if t.asOf.IsZero() {
		t.catchUp(uid, w)
	}
	return w
}

// catchUp brings a wallet up to the present, so that no decision sees it as it was.
// It goes in the order of time, so the result doesn't depend on when the wallet is opened.
// Refills are written only along with something else, and Refilled adds the rest.
func (t Tx) catchUp(uid string, w *Wallet) {
	if b := w.Balances[catalog.Coins]; w.Format == 1 && min(b.Paid, b.Free) < 0 && max(b.Paid, b.Free) > 0 {
		t.settle(uid, w, catalog.Coins, nil, nil) // format 1 let a debt stand beside coins
	}
	for len(w.Reservations) > 0 {
		r := slices.MinFunc(w.Reservations, func(a, b Reservation) int { return a.SettleBy.Compare(b.SettleBy) })
		if r.SettleBy.After(t.Now) {
			break
		}
		then := t
		then.asOf = r.SettleBy
		then.expire(uid, w, time.Time{})
		then.release(uid, w, r)
	}
	t.expire(uid, w, time.Time{})
}

// History lists a wallet's entries, newest first.
func History(uid string) doc.Query {
	q := doc.All(Under(uid, Entries))
	q.OrderBy, q.Descending = "seq", true
	return q
}
