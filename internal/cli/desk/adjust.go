package desk

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/cli/console"
	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

const alreadyDone = "Already done under this key; nothing changes"

// Adjustment is a request to give or take an amount, or to undo an entry.
type Adjustment struct {
	UID     string      `json:"uid"`
	Amount  api.Amounts `json:"amount,omitempty"`
	Reverse string      `json:"reverse,omitempty"`
	Key     string      `json:"idempotencyKey"` // empty: a new one
	api.Justification
}

type adjusted struct {
	api.Adjusted
	Key string `json:"idempotencyKey"`
}

func (a adjusted) table(r Adjustment) console.Table {
	t := console.Table{Title: "Adjusted"}
	switch {
	case a.Replayed && a.DryRun:
		t.Title = alreadyDone
	case a.DryRun && r.Reverse != "":
		t.Title = "Dry run: would undo this entry, with whatever it unlocked"
	case a.DryRun:
		t.Title = "Dry run: would adjust"
	case r.Reverse != "":
		t.Title = "Reversed"
	}
	if t.Add("player", r.UID); r.Reverse != "" {
		t.Add("undoes", r.Reverse)
	}
	addChanges(&t, a.Changed, a.Balances)
	addEffect(&t, a.Effect)
	t.Add("entryId", a.EntryID)
	t.Add("key", a.Key)
	return t
}

// Adjust shows the dry run, asks, and acts once.
func (d *Desk) Adjust(ctx context.Context, r Adjustment) error {
	r.Key = cmp.Or(r.Key, rand.Text())
	preview, done := adjusted{Key: r.Key}, adjusted{Key: r.Key}
	dry := r
	dry.DryRun = true
	if _, err := d.try(ctx, "adminAdjust", dry, &preview); err != nil {
		return err
	}
	if r.DryRun || preview.Replayed {
		return d.Result(preview, preview.table(r))
	}
	r.ExpectedEffect = preview.Fingerprint()
	if err := d.post(ctx, preview.table(r), "adminAdjust", r.Key, r, &done); err != nil {
		return err
	}
	return d.Result(done, done.table(r))
}

// Grant is a request for free coins or entitlements.
type Grant struct {
	UID          string      `json:"uid"`
	Amount       api.Amounts `json:"amount,omitempty"`
	Unlocks      []string    `json:"unlocks,omitempty"`
	UnlocksUntil time.Time   `json:"unlocksUntil,omitzero"`
	ExpiresAt    time.Time   `json:"expiresAt,omitzero"`
	Reason       string      `json:"reason"`
	Key          string      `json:"idempotencyKey"`   // empty: a new one
	DryRun       bool        `json:"dryRun,omitempty"` // never sent: grantCoins has no dry run
}

func (r Grant) table(title string, balances api.Amounts) console.Table {
	t := console.Table{Title: title}
	t.Add("player", r.UID)
	addChanges(&t, r.Amount, balances)
	if !r.ExpiresAt.IsZero() {
		t.Add("expires", moment(r.ExpiresAt))
	}
	if len(r.Unlocks) > 0 {
		t.Add("unlocks", strings.Join(r.Unlocks, ", "))
	}
	if !r.UnlocksUntil.IsZero() {
		t.Add("until", moment(r.UnlocksUntil))
	}
	t.Add("key", r.Key)
	return t
}

// Grant shows the request, asks, and grants once.
func (d *Desk) Grant(ctx context.Context, r Grant) error {
	r.Key = cmp.Or(r.Key, rand.Text())
	preview := r.table("Would grant; the backend has not checked this yet", nil)
	if r.DryRun {
		return d.Result(r, preview)
	}
	done := struct {
		api.Granted
		Key string `json:"idempotencyKey"`
	}{Key: r.Key}
	if err := d.post(ctx, preview, "grantCoins", r.Key, r, &done); err != nil {
		return err
	}
	t := r.table("Granted", done.Balances)
	if t.Add("entryId", done.EntryID); done.Replayed {
		t.Title = "Granted once: an earlier try under this key had succeeded"
	}
	return d.Result(done, t)
}

// post shows a preview, asks, and repeats a request under its key until it is answered.
func (d *Desk) post(ctx context.Context, preview console.Table, function, key string, request, result any) error {
	if err := d.Show(preview); err != nil {
		return err
	}
	if err := d.Confirm(ctx, fmt.Sprintf("Do this in %s?", d.Where)); err != nil {
		return err
	}
	err := d.insist(ctx, function, request, result)
	// An operator who lost the claim between two tries can't tell whether the first succeeded.
	refusal, refused := errors.AsType[*call.Refusal](err)
	if err == nil || refused && refusal.Details.Terminal && refusal.Details.Reason != string(fault.NotOperator) {
		return err
	}
	return fmt.Errorf("%w; to try again without acting twice, add --key %q", err, key)
}
