package lots

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/purchases/credit"
)

// Entry is a stored entry with its id.
type Entry struct {
	ID string
	wallet.Entry
}

// Ledger reads one wallet's history, and remembers what it has read. After a
// failure its methods return nothing of use, and Err says why.
type Ledger struct {
	ID     string
	Wallet wallet.Wallet

	*reader
	sources   []Entry // the entries that add or remove lots, newest first, as far as they were needed
	unreadSeq int64   // entries up to this number have not been searched for sources
	pageSize  int
	transfers map[int64][]Lot // the lots just after each, by its entry's number
}

// reader is shared with the ledgers of the wallets that were transferred in.
type reader struct {
	ctx     context.Context
	db      db.DB
	err     error
	records map[string]credit.Record
}

// Open returns the ledger of a wallet as it was read. Later entries are ignored.
func Open(ctx context.Context, d db.DB, id string, w wallet.Wallet) *Ledger {
	return (&reader{ctx: ctx, db: d, records: map[string]credit.Record{}}).open(id, w)
}

func (r *reader) open(id string, w wallet.Wallet) *Ledger {
	return &Ledger{ID: id, Wallet: w, reader: r, unreadSeq: w.Seq, transfers: map[int64][]Lot{}}
}

// Err returns the first failure.
func (l *Ledger) Err() error { return l.err }

func get[T any](r *reader, p doc.Path) (value T) {
	if r.err == nil {
		var found []doc.Snapshot
		if found, r.err = r.db.Get(r.ctx, []doc.Path{p}); r.err == nil && found[0].Exists() {
			r.err = found[0].Decode(&value)
		}
	}
	return value
}

// places lists the wallets that hold the entries. During an erasure there are two,
// and an entry can't be missed if they are read in the order in which it moves.
func (l *Ledger) places() []string {
	if wallet.IsErased(l.ID) {
		return append(slices.Clone(l.Wallet.Incoming), l.ID)
	}
	return []string{l.ID}
}

// Find returns up to limit of the entries that a query finds, newest first.
// The query must be ordered by seq if limit can cut it short.
func (l *Ledger) Find(q doc.Query, limit int) (entries []Entry) {
	q.Limit = min(limit, 500)
	for _, id := range l.places() {
		if q.Collection = wallet.Under(id, wallet.Entries); q.AfterValue != nil {
			q.After = doc.PathOf(q.Collection, "0") // sorts before every entry's id
		}
		count := 0
		for page, err := range db.Pages(l.ctx, l.db, q) {
			values, undecodable := db.Decode[wallet.Entry](page)
			l.err = cmp.Or(l.err, err, undecodable)
			for i, e := range values {
				entries = append(entries, Entry{page[i].Path.ID(), e})
			}
			if count += len(page); count >= limit || l.err != nil {
				break
			}
		}
	}
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Seq > l.Wallet.Seq })
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(b.Seq, a.Seq) })
	entries = slices.CompactFunc(entries, func(a, b Entry) bool { return a.Seq == b.Seq })
	return entries[:min(len(entries), limit)]
}

// after returns the entries after the one with a number, newest first.
func (l *Ledger) after(seq int64) []Entry {
	return l.Find(doc.Where("", "seq", doc.Above, seq), math.MaxInt)
}

// Since returns the entries from the first one that is dated at or after a time,
// newest first. Instances' clocks differ a little, so a few of them may be dated
// earlier. No entry that is written later can move that cut. Call it first, or not at all.
func (l *Ledger) Since(from time.Time) []Entry {
	entries := l.Find(doc.Where("", "at", doc.AtLeast, from), math.MaxInt)
	if len(entries) > 0 {
		l.unreadSeq = entries[len(entries)-1].Seq - 1
	}
	if int64(len(entries)) < l.Wallet.Seq-l.unreadSeq {
		entries = l.after(l.unreadSeq)
	}
	if missing := l.Wallet.Seq - l.unreadSeq - int64(len(entries)); missing != 0 {
		l.err = cmp.Or(l.err, fmt.Errorf("%d of its entries are missing; run 'coinledger audit'", missing))
	}
	for _, e := range entries {
		if slices.Contains(sourceKinds, string(e.Kind)) {
			l.sources = append(l.sources, e)
		}
	}
	return entries
}

var sourceKinds = []string{
	string(wallet.Purchase), string(wallet.Refund), string(wallet.RefundReversal), string(wallet.Import), string(wallet.Transfer),
}

// sourcesUpTo yields the entries that add or remove lots, from a number back.
// Spends are not read, so a long history of them costs nothing.
func (l *Ledger) sourcesUpTo(seq int64) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		i, _ := slices.BinarySearchFunc(l.sources, seq, func(e Entry, seq int64) int { return cmp.Compare(seq, e.Seq) })
		for ; i < len(l.sources) || l.readSources(); i++ {
			if e := l.sources[i]; e.Seq <= seq && !yield(e) {
				return
			}
		}
	}
}

// readSources reads some more, and reports whether there were any. Pages start
// small, since most balances are part of one purchase.
func (l *Ledger) readSources() bool {
	if l.unreadSeq == 0 || l.err != nil {
		return false
	}
	q := doc.Where("", "kind", doc.In, sourceKinds)
	q.OrderBy, q.Descending, q.AfterValue = "seq", true, l.unreadSeq+1
	l.pageSize += 1 + l.pageSize/2
	page := l.Find(q, l.pageSize)
	if l.sources, l.unreadSeq = append(l.sources, page...), 0; len(page) == l.pageSize {
		l.unreadSeq = page[len(page)-1].Seq - 1
	}
	return len(page) > 0
}

// Cost returns what a lot's coins cost, if that is known.
func (l *Ledger) Cost(lot Lot, currency string) Cost {
	switch {
	case lot.Imported != nil:
		return Cost{Money: lot.Imported.Value, Coins: lot.Imported.Paid, Store: "imported", Country: lot.Imported.Country}
	case lot.ReceiptID == "":
		return Cost{}
	}
	if _, known := l.records[lot.ReceiptID]; !known {
		l.records[lot.ReceiptID] = get[credit.Record](l.reader, credit.RecordPath(lot.ReceiptID))
	}
	return costOf(l.records[lot.ReceiptID], currency)
}
