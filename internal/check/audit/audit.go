// Package audit checks a database against the ledger's promises, from stored
// state alone. It has its own structs and its own arithmetic, so a fault in
// the ledger's rules can't agree with itself here.
//
// Every collection is read a page at a time, and each document is checked
// against those that it refers to. Both ends of a reference are checked, which
// finds orphans without remembering what has gone by. The checks of one page
// share their RPCs; see inBatches.
//
// The database may be in use. What looks wrong is only a suspicion until a
// fresh reading finds the same, and the documents behind that reading are then
// seen not to have changed.
package audit

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

const (
	pageSize = 300
	// The check of a wallet or a license holds many documents, so fewer run together.
	smallPage   = 32
	maxReadings = 10 // of one suspect document
)

// Finding is something wrong with one document.
type Finding struct {
	Check  string   `json:"check"` // a fixed name, such as "balance"
	Path   doc.Path `json:"path"`
	Detail string   `json:"detail"`
}

// String quotes the path, since a uid can be any text.
func (f Finding) String() string { return fmt.Sprintf("%s: %q: %s", f.Check, f.Path, f.Detail) }

// Summary counts what has been checked.
type Summary struct {
	Wallets      int `json:"wallets"`
	Entries      int `json:"entries"`
	Purchases    int `json:"purchases"`
	Copies       int `json:"playerCopies"` // of purchases, under wallets
	Entitlements int `json:"entitlements"`
	Limits       int `json:"limits"`
	Reversals    int `json:"reversals"`
	Licenses     int `json:"licenses"`
	AuditRows    int `json:"auditRows"`
	Events       int `json:"waitingEvents,omitempty"`

	Findings  int `json:"findings"`
	Unsettled int `json:"unsettled"`
}

func (s Summary) String() string {
	return fmt.Sprintf("wallets %d, entries %d, purchases %d, entitlements %d, licenses %d, audit rows %d; findings %d",
		s.Wallets, s.Entries, s.Purchases, s.Entitlements, s.Licenses, s.AuditRows, s.Findings)
}

// Options say how to run, and who is told. All are optional. The functions are
// called one at a time.
type Options struct {
	Found func(Finding)
	// Unsettled names a document that never read as sound and kept changing,
	// such as a large wallet during its erasure. It is not a finding.
	Unsettled func(doc.Path)
	Progress  func(Summary) // after each page
	Workers   int           // RPCs in flight at once; default 1
}

// A check reports on v what is wrong with the document at a path.
type check func(v *view, path doc.Path)

// Run checks the whole database. An error means that it could not be read.
func Run(ctx context.Context, d db.DB, o Options) (Summary, error) {
	a := auditor{db: d, Options: o}
	for _, c := range []struct {
		collection string
		inWallets  bool
		pageSize   int
		count      *int
		checks     []check
	}{
		{wallets, false, smallPage, &a.Wallets, []check{checkLedger, checkMove, checkReservations}},
		{entries, true, pageSize, &a.Entries, []check{checkEntry}},
		{receipts, false, pageSize, &a.Purchases, []check{checkRecord, checkWebOrder}},
		{copies, true, pageSize, &a.Copies, []check{checkCopy}},
		{entitlements, true, pageSize, &a.Entitlements, []check{checkEntitlement}},
		{limits, true, pageSize, &a.Limits, []check{checkUsage}},
		{reversals, true, pageSize, &a.Reversals, []check{checkMarker}},
		{licenses, false, smallPage, &a.Licenses, []check{checkLicense}},
		{auditRows, false, pageSize, &a.AuditRows, []check{checkTransfer, checkAdjustmentRow}},
		{events, false, pageSize, &a.Events, []check{checkEvent}},
	} {
		for page, err := range db.Pages(ctx, d, doc.Query{Collection: c.collection, Group: c.inWallets, Limit: c.pageSize}) {
			if err != nil {
				return a.Summary, err
			}
			var jobs []job
			var last doc.Path
			for _, s := range page {
				if c.inWallets && !inWallet(s.Path) {
					continue // the app's own collection of that name
				}
				*c.count++
				for _, check := range c.checks {
					jobs = append(jobs, job{subject: s, check: check})
				}
				if s.Path.Parent() != last {
					last = s.Path.Parent()
					jobs = append(jobs, job{subject: s, check: checkHasWallet})
				}
			}
			if err := a.do(ctx, jobs); err != nil {
				return a.Summary, err
			}
		}
	}
	return a.Summary, nil
}

// Check audits a database that is at rest. The error names the first findings.
func Check(ctx context.Context, d db.DB) error {
	var first []string
	note := func(line string) {
		if len(first) < 20 {
			first = append(first, line)
		}
	}
	s, err := Run(ctx, d, Options{
		Found:     func(f Finding) { note(f.String()) },
		Unsettled: func(path doc.Path) { note(fmt.Sprintf("kept changing: %q", path)) },
	})
	if len(first) > 0 {
		err = errors.Join(fmt.Errorf("the audit has %d findings:\n%s", s.Findings, strings.Join(first, "\n")), err)
	}
	return err
}

type auditor struct {
	db        db.DB
	histories histories
	Options
	Summary
}

type job struct {
	subject doc.Snapshot
	check   check

	findings []Finding
	settled  bool
}

// do runs a page's jobs, and reports on them in order.
func (a *auditor) do(ctx context.Context, jobs []job) error {
	tasks := make([]iter.Seq[*request], len(jobs))
	for i := range jobs {
		tasks[i] = func(wait func(*request) bool) { jobs[i].settle(wait, &a.histories) }
	}
	if err := inBatches(ctx, a.db, a.Workers, tasks); err != nil {
		return err
	}
	for _, j := range jobs {
		if !j.settled {
			if a.Summary.Unsettled++; a.Options.Unsettled != nil {
				a.Options.Unsettled(j.subject.Path)
			}
		}
		for _, f := range j.findings {
			if a.Findings++; a.Found != nil {
				a.Found(f)
			}
		}
	}
	if a.Progress != nil {
		a.Progress(a.Summary)
	}
	return nil
}

// settle repeats the check until it passes, or fails alike twice running on
// documents that didn't change. Only the first reading uses what is known already.
func (j *job) settle(wait func(*request) bool, known *histories) {
	var suspected []Finding
	for i := range maxReadings {
		v := &view{wait: wait, confirming: i > 0, read: map[doc.Path]doc.Snapshot{}, histories: new(histories)}
		if !v.confirming {
			v.read[j.subject.Path], v.histories = j.subject, known
		}
		j.check(v, j.subject.Path)
		j.settled = len(v.findings) == 0 || slices.Equal(v.findings, suspected) && v.unchanged()
		if v.stopped {
			return
		}
		if j.settled {
			j.findings = v.findings
			return
		}
		suspected = v.findings
	}
}
