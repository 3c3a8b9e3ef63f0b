package desk

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/cli/console"
	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// Credit is a request to credit a purchase to Subject.UID.
type Credit struct {
	Subject
	api.Justification
}

type credited api.Credited

func (c credited) table(uid string) console.Table {
	t := console.Table{Title: "Credited"}
	if c.Replayed {
		t.Title = "Already credited; nothing changes"
	} else if c.DryRun {
		t.Title = "Dry run: would credit"
	}
	t.Add("player", uid)
	addChanges(&t, c.Credited, c.Balances)
	addEffect(&t, c.Effect)
	t.Add("receiptId", c.ReceiptID)
	return t
}

// Credit shows the dry run, asks, and credits.
func (d *Desk) Credit(ctx context.Context, r Credit) error {
	var preview, done credited
	dry := r
	dry.DryRun = true
	if _, err := d.try(ctx, "adminCredit", dry, &preview); err != nil {
		return err
	}
	if r.DryRun || preview.Replayed {
		return d.Result(preview, preview.table(r.UID))
	}
	if err := d.Show(preview.table(r.UID)); err != nil {
		return err
	}
	if isZero(preview.Credited) {
		d.Say("There are no coins to give. A subscription or a permanent product goes to this player, even if another has it now.")
	}
	if err := d.Confirm(ctx, fmt.Sprintf("Credit this in %s?", d.Where)); err != nil {
		return err
	}
	r.ExpectedEffect = preview.Fingerprint()
	// Never repeated: an order can hold a product twice, and a repeat would credit the second unasked.
	if unsure, err := d.try(ctx, "adminCredit", r, &done); unsure {
		return fmt.Errorf("%w; see with 'coinledger lookup --receipt-id %s' whether it was credited", err, preview.ReceiptID)
	} else if err != nil {
		return err
	}
	return d.Result(done, done.table(r.UID))
}

// Transfer is a request to move all of one wallet into another.
type Transfer struct {
	From string `json:"from"`
	To   string `json:"to"`
	Key  string `json:"idempotencyKey"` // empty: a new one
	api.Justification
}

type moved struct {
	api.Moved
	Key string `json:"idempotencyKey"`
}

func (m moved) table(r Transfer) console.Table {
	t := console.Table{Title: "Transferred"}
	if m.DryRun && m.Replayed {
		t.Title = "Dry run: this key's coins have moved; would move only what is left"
	} else if m.DryRun {
		t.Title = "Dry run: would move these coins, with all entitlements, purchases and subscriptions"
	}
	t.Add("from", r.From)
	t.Add("to", r.To)
	addChanges(&t, m.Moved.Moved, m.Balances)
	addEffect(&t, m.Effect)
	t.Add("key", m.Key)
	return t
}

// Transfer shows the dry run, asks, and sees the move through under one key.
func (d *Desk) Transfer(ctx context.Context, r Transfer) error {
	if r.Key == "" {
		r.Key = rand.Text()
	}
	preview, done := moved{Key: r.Key}, moved{Key: r.Key}
	dry := r
	dry.DryRun = true
	if _, err := d.try(ctx, "adminTransfer", dry, &preview); call.Reason(err) == string(fault.Busy) {
		return fmt.Errorf("%w; resume an unfinished transfer with its --key, or wait for reconcileStores to finish it", err)
	} else if err != nil {
		return err
	}
	if isZero(preview.Moved.Moved) && !preview.Replayed {
		var source story
		if _, err := d.try(ctx, "adminLookup", Subject{UID: r.From}, &source); err != nil {
			return err
		} else if source.Wallet == nil {
			d.Say("%q has no wallet, so there are no coins to move. Is --from mistyped?", r.From)
		}
	}
	if r.DryRun {
		return d.Result(preview, preview.table(r))
	}
	if err := d.Show(preview.table(r)); err != nil {
		return err
	}
	if err := d.Confirm(ctx, fmt.Sprintf("Transfer this in %s?", d.Where)); err != nil {
		return err
	}
	r.ExpectedEffect = preview.Fingerprint()
	if err := d.insist(ctx, "adminTransfer", r, &done); err != nil {
		return fmt.Errorf("%w; to resume, run this again with --key %q", err, r.Key)
	}
	return d.Result(done, done.table(r))
}

// Erase asks, and sees the erasure of a wallet through.
func (d *Desk) Erase(ctx context.Context, uid string) error {
	question := fmt.Sprintf("Erase the wallet of %q in %s? Its coins and unlocked items are lost for good.", uid, d.Where)
	if err := d.Confirm(ctx, question); err != nil {
		return err
	}
	var done struct {
		Erased bool `json:"erased"`
	}
	if err := d.insist(ctx, "eraseWallet", Subject{UID: uid}, &done); err != nil {
		return fmt.Errorf("the erasure is not complete, and is safe to run again: %w", err)
	}
	return d.Result(done, console.Sentence("Erased: nothing in the database names %s now.", uid))
}
