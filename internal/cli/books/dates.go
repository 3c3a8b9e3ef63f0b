package books

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/purchases/lots"
)

// dated yields a wallet's entries with the times at which they count. What time does
// to a wallet, such as an expiry, is written later, and counts when it was due.
//
// No entry counts before the operation that precedes it. Otherwise expired coins
// that a reversal gives back would change a period that is closed.
func (s Source) dated(l *lots.Ledger, entries []lots.Entry, p Period) iter.Seq2[lots.Entry, time.Time] {
	return func(yield func(lots.Entry, time.Time) bool) {
		var floor time.Time
		var previous lots.Entry
		var catchingUp bool
		for _, e := range entries {
			if e.Kind == wallet.Settlement && e.At.Equal(previous.At) { // it counts with the entry that caused it
				e.Due = cmp.Or(e.Due, previous.Due)
			}
			if !e.At.Equal(previous.At) || !catchingUp {
				floor = later(floor, previous.At)
			}
			catchingUp = catchesUp(e) || catchingUp && e.Kind == wallet.Settlement
			previous = e
			parts := []lots.Entry{e}
			crosses := func(cut time.Time) bool { return floor.Before(cut) && !e.At.Before(cut) }
			if e.Kind == wallet.Expiry && e.Due.IsZero() && (crosses(p.From) || crosses(p.Until)) {
				parts = s.splitUndated(l, e, p)
			}
			for _, part := range parts {
				if at := cmp.Or(part.Due, part.At); !at.IsZero() && !yield(part, later(floor, at)) {
					return
				}
			}
		}
	}
}

// catchesUp reports whether an entry was written to bring its wallet up to the present.
func catchesUp(e lots.Entry) bool {
	return !e.Due.IsZero() || e.Kind == wallet.Expiry || e.Kind == wallet.Refilled
}

// unwritten returns the entries that a wallet would get if it were changed now.
// They have no id, number or time of writing yet.
func (s Source) unwritten(ctx context.Context, stored doc.Snapshot, seq int64) (entries []lots.Entry, err error) {
	var tx *doc.Tx
	for read := []doc.Snapshot{stored}; ; {
		tx = doc.NewTx(read, s.Now)
		t := wallet.Tx{Tx: tx, Catalog: s.Catalog}
		t.WriteRefills(stored.Path.ID())
		if w := t.Wallet(stored.Path.ID()); tx.Complete() {
			if w.Seq == seq || tx.Err() != nil {
				return nil, tx.Err()
			}
			break
		}
		more, err := s.DB.Get(ctx, slices.DeleteFunc(tx.Paths(false), tx.WasRead))
		if err != nil {
			return nil, err
		}
		read = append(read, more...)
	}
	for _, write := range tx.Writes() {
		if e, ok := write.Value.(*wallet.Entry); ok {
			entries = append(entries, lots.Entry{Entry: *e})
		}
	}
	slices.SortFunc(entries, func(a, b lots.Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	for i := range entries {
		if entries[i].Seq, entries[i].At = 0, (time.Time{}); entries[i].Kind == wallet.Refilled {
			entries[i].Due = s.Now // a refill counts when it is written, so that a closed period stays as it is
		}
	}
	return entries, nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
