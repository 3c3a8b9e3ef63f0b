package ledger

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/coinledger/coinledger/shared/fault"
)

const maxNoteLength = 1000

// Audit is an operator's attempt, whether or not it succeeded.
type Audit struct {
	ID       string `firestore:"-" json:"-"`
	Action   string `firestore:"action" json:"action"`
	Operator string `firestore:"operator" json:"operator"`
	UID      string `firestore:"uid" json:"uid"`                       // who was to receive
	From     string `firestore:"from,omitempty" json:"from,omitempty"` // a transfer's source
	Reason   string `firestore:"reason" json:"reason"`
	Ticket   string `firestore:"ticket,omitempty" json:"ticket,omitempty"`
	DryRun   bool   `firestore:"dryRun,omitempty" json:"dryRun,omitempty"`

	ReceiptID string    `firestore:"receiptId,omitempty" json:"receiptId,omitempty"`
	LicenseID string    `firestore:"licenseId,omitempty" json:"licenseId,omitempty"`
	Outcome   string    `firestore:"outcome" json:"outcome"` // "ok" or the refusal's reason
	Coins     int64     `firestore:"coins" json:"coins"`
	At        time.Time `firestore:"at" json:"at"`
	Parties   []string  `firestore:"parties" json:"-"` // every uid above, for queries
	Attempt   string    `firestore:"attempt,omitempty" json:"-"`
}

// Check refuses an attempt that doesn't explain itself.
func (a Audit) Check() error {
	if err := checkNote("reason", a.Reason, true); err != nil {
		return err
	}
	return checkNote("ticket", a.Ticket, false)
}

func checkNote(field, text string, required bool) error {
	if required && strings.TrimSpace(text) == "" {
		return fault.New(fault.InvalidRequest, "%s is required", field)
	}
	if utf8.RuneCountInString(text) > maxNoteLength {
		return fault.New(fault.InvalidRequest, "%s may have at most %d characters", field, maxNoteLength)
	}
	return nil
}

func (b Books) auditRow(id string) *Audit { return open[Audit](b, audit, id) }

// Audit records how an attempt ended, unless its commit has done so already.
func (b Books) Audit(a Audit, refusal error) {
	row := b.auditRow(a.ID)
	if row.Action != "" {
		return
	}
	a.ID, a.At, a.Outcome, a.Parties = "", b.now, "ok", a.parties()
	if refusal != nil {
		a.Outcome = string(fault.From(refusal).Reason)
	}
	*row = a
}

func (a Audit) parties() []string {
	parties := union([]string{a.Operator}, a.UID)
	if a.From != "" {
		parties = union(parties, a.From)
	}
	return parties
}
