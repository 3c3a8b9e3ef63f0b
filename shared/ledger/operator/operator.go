// Package operator is the audit trail: one row for each thing that an operator
// tried, written in the commit that did it.
package operator

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// Collection holds the rows.
const Collection = "coinAudit"

// Action is an operator's attempt, whether or not it succeeded.
type Action struct {
	ID       string `firestore:"-"`
	Name     string `firestore:"action"`
	Operator string `firestore:"operator"`
	UID      string `firestore:"uid"`            // who was to receive
	From     string `firestore:"from,omitempty"` // a transfer's source
	Reason   string `firestore:"reason"`
	Ticket   string `firestore:"ticket,omitempty"`
	DryRun   bool   `firestore:"dryRun,omitempty"`

	ReceiptID string          `firestore:"receiptId,omitempty"`
	LicenseID string          `firestore:"licenseId,omitempty"`
	Outcome   string          `firestore:"outcome"` // "ok" or the refusal's reason
	Coins     int64           `firestore:"coins"`
	Amounts   catalog.Amounts `firestore:"amounts,omitempty"` // by currency, without zeros; absent in format 1
	EntryID   string          `firestore:"entryId,omitempty"` // of an adjustment or a reversal
	Reverses  string          `firestore:"reverses,omitempty"`
	At        time.Time       `firestore:"at"`
	Parties   []string        `firestore:"parties"` // every uid above, for queries
	Attempt   string          `firestore:"attempt,omitempty"`
}

// SetAmounts records what the action changed.
func (a *Action) SetAmounts(amounts catalog.Amounts) {
	a.Coins, a.Amounts = amounts[catalog.Coins], amounts.NonZero()
}

// AllAmounts returns what the action changed, with coins even if there were none.
func (a Action) AllAmounts() catalog.Amounts {
	all := a.Amounts.NonZero()
	all[catalog.Coins] = a.Coins
	return all
}

// Check refuses an action that doesn't say why it is taken.
func (a Action) Check() error {
	return cmp.Or(wallet.CheckNote("reason", a.Reason, true), wallet.CheckNote("ticket", a.Ticket, false))
}

// Open opens a row, which is zero if there is none.
func Open(tx *doc.Tx, id string) *Action { return doc.Open[Action](tx, doc.PathOf(Collection, id)) }

// Record stores how an action ended, unless its own commit has done so already.
// A success replaces a failure: a request that ran out of time is recorded as
// failed, and its commit can still follow.
func Record(tx *doc.Tx, a Action, refusal error) {
	row := Open(tx, a.ID)
	if row.Outcome == "ok" || row.Name != "" && refusal != nil {
		return
	}
	a.ID, a.At, a.Outcome, a.Parties = "", tx.Now, "ok", a.parties()
	if refusal != nil {
		a.Outcome = string(fault.From(refusal).Reason)
	}
	*row = a
}

func (a Action) parties() (parties []string) {
	for _, uid := range []string{a.Operator, a.UID, a.From} {
		if uid != "" && !slices.Contains(parties, uid) {
			parties = append(parties, uid)
		}
	}
	return parties
}

// Anonymize replaces an erased uid, and removes the free text that could name the player.
func (a *Action) Anonymize(uid, erasedID string) {
	if !slices.Contains(a.Parties, uid) {
		return
	}
	if a.UID == uid || a.From == uid {
		a.Reason, a.Ticket = "erased", ""
	}
	for _, party := range []*string{&a.Operator, &a.UID, &a.From} {
		if *party == uid {
			*party = erasedID
		}
	}
	a.Reason, a.Ticket = strings.ReplaceAll(a.Reason, uid, erasedID), strings.ReplaceAll(a.Ticket, uid, erasedID)
	a.Parties = a.parties()
}

// Involving finds the rows that name uid.
func Involving(uid string) doc.Query { return doc.Where(Collection, "parties", doc.Contains, uid) }

// TransfersFrom finds the attempts to transfer uid's wallet to another.
func TransfersFrom(uid string) doc.Query { return doc.Where(Collection, "from", doc.Equal, uid) }
