// Package books reads a period out of the ledger, for finance: as a report, or
// entry by entry. It only reads, and players may be playing.
//
// It works back from each wallet's balance through the entries since the period
// began, so older history costs nothing.
package books

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/purchases/lots"
)

const workers = 32

// Source is the deployment whose books are read.
type Source struct {
	Project string
	DB      db.DB
	Catalog *catalog.Catalog // the one in force
	Now     time.Time
}

// account is one wallet over a period.
type account struct {
	*lots.Ledger
	opening    wallet.Balances
	openingSeq int64        // of the last entry that was written before the period
	entries    []lots.Entry // oldest first
}

// readAccount cuts a wallet's history at both ends of a period, by the same rule.
func (s Source) readAccount(l *lots.Ledger, unwritten []lots.Entry, p Period) account {
	since := l.Since(p.From)
	a := account{Ledger: l, opening: wallet.Balances{}.Plus(l.Wallet.Balances), openingSeq: l.Wallet.Seq - int64(len(since))}
	for _, e := range since {
		a.opening[e.Currency] = a.opening[e.Currency].Minus(e.Balance)
	}
	for e, at := range s.dated(l, append(since, unwritten...), p) {
		if at.Before(p.From) {
			a.opening[e.Currency] = a.opening[e.Currency].Plus(e.Balance)
		} else if at.Before(p.Until) {
			a.entries = append(a.entries, e)
		}
	}
	return a
}

// walk visits every wallet once, even one that is erased, and so renamed, meanwhile.
// Erased wallets come last, and one that was written since the walk began is
// skipped if its first entry has been seen already.
type walk[T any] struct {
	Source
	period Period
	read   func(account) T // runs for several wallets at once
	use    func(T) error   // runs for one at a time, in order

	began time.Time
	seed  maphash.Seed
	seen  map[uint64]struct{}
}

func eachAccount[T any](ctx context.Context, s Source, p Period, read func(account) T, use func(T) error) error {
	w := &walk[T]{Source: s, period: p, read: read, use: use, seed: maphash.MakeSeed(), seen: map[uint64]struct{}{}}
	q := doc.All(wallet.Collection)
	for _, erased := range []bool{false, true} {
		for page, err := range db.Pages(ctx, s.DB, q) {
			if err != nil {
				return err
			}
			w.began = cmp.Or(w.began, page[0].ReadTime)
			wanted := slices.DeleteFunc(slices.Clone(page), func(s doc.Snapshot) bool { return wallet.IsErased(s.Path.ID()) != erased })
			if err := w.visit(ctx, wanted); err != nil {
				return err
			}
			if erased && len(wanted) < len(page) {
				break
			}
		}
		q.After = wallet.Path(doc.ErasedPrefix)
	}
	return nil
}

type visited[T any] struct {
	value       T
	fingerprint uint64
	err         error
}

func (w *walk[T]) visit(ctx context.Context, page []doc.Snapshot) error {
	if len(page) == 0 {
		return nil
	}
	wallets, err := db.Decode[wallet.Wallet](page)
	if err != nil {
		return err
	}
	results := make([]visited[T], len(page))
	var running errgroup.Group
	running.SetLimit(workers)
	for i, stored := range wallets {
		if stored.Seq > 0 {
			running.Go(func() error {
				results[i] = w.readWallet(ctx, page[i], stored)
				return nil
			})
		}
	}
	_ = running.Wait()

	// An erasure that began meanwhile has taken entries away from under us.
	again, err := w.DB.Get(ctx, db.Paths(page))
	if err != nil {
		return err
	}
	for i, result := range results {
		var now wallet.Wallet
		if again[i].Exists() {
			result.err = cmp.Or(result.err, again[i].Decode(&now))
		}
		_, seen := w.seen[result.fingerprint]
		switch {
		case wallets[i].Seq == 0 || now.Seq < wallets[i].Seq:
		case result.err != nil:
			return fmt.Errorf("wallet %q: %w", page[i].Path.ID(), result.err)
		case seen && wallet.IsErased(page[i].Path.ID()) && !page[i].UpdateTime.Before(w.began):
		default:
			w.seen[result.fingerprint] = struct{}{}
			if err := w.use(result.value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *walk[T]) readWallet(ctx context.Context, snapshot doc.Snapshot, stored wallet.Wallet) (result visited[T]) {
	l := lots.Open(ctx, w.DB, snapshot.Path.ID(), stored)
	if l.Wallet.Format > wallet.Format {
		return visited[T]{err: fmt.Errorf("it has format %d; upgrade this command", l.Wallet.Format)}
	}
	unwritten, err := w.unwritten(ctx, snapshot, stored.Seq)
	a := w.readAccount(l, unwritten, w.period)
	first := a.entries
	if len(first) == 0 || first[0].Seq != 1 {
		first = l.Find(doc.Where("", "seq", doc.Equal, int64(1)), 1)
	}
	if len(first) > 0 {
		e := first[0]
		result.fingerprint = maphash.Comparable(w.seed, fmt.Sprint(e.ID, e.At.UnixMicro(), e.Attempt))
	}
	result.value = w.read(a)
	result.err = cmp.Or(err, l.Err())
	return result
}
