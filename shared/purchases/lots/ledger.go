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

const maxPage = 500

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
	expected  int             // see ExpectLots
	transfers map[int64][]Lot // the lots just after each, by its entry's number

	recent []numbered      // the newest entries of every kind, newest first and without gaps
	before wallet.Balances // the balances before the oldest of those
}

// numbered is an entry with the balance of its currency after it.
type numbered struct {
	Entry
	after wallet.Balance
}

// reader is shared with the ledgers of the wallets that were transferred in.
type reader struct {
	ctx     context.Context
	db      db.DB
	err     error
	records map[string]credit.Record
	ledgers map[string]*Ledger
}

// Open returns the ledger of a wallet as it was read. Later entries are ignored.
func Open(ctx context.Context, d db.DB, id string, w wallet.Wallet) *Ledger {
	return (&reader{ctx: ctx, db: d, records: map[string]credit.Record{}, ledgers: map[string]*Ledger{}}).open(id, w)
}

func (r *reader) open(id string, w wallet.Wallet) *Ledger {
	r.ledgers[id] = &Ledger{ID: id, Wallet: w, reader: r, unreadSeq: w.Seq, transfers: map[int64][]Lot{}, before: wallet.Balances{}.Plus(w.Balances)}
	return r.ledgers[id]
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
	q.Limit = min(limit, maxPage)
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

// Entry returns the entry with an id, which is zero if there is none.
func (l *Ledger) Entry(id string) (e Entry) {
	for _, place := range l.places() {
		if e = (Entry{id, get[wallet.Entry](l.reader, doc.PathOf(wallet.Under(place, wallet.Entries), id))}); e.Seq != 0 {
			break
		}
	}
	return e
}

// remember adds entries, newest first, to the recent ones, as far as they leave no gap.
func (l *Ledger) remember(entries []Entry) {
	for _, e := range entries {
		if e.Seq == l.Wallet.Seq-int64(len(l.recent)) {
			l.recent = append(l.recent, numbered{e, l.before[e.Currency]})
			l.before[e.Currency] = l.before[e.Currency].Minus(e.Balance)
		}
	}
}

// readBackTo makes the recent entries reach the one with a number, and reports whether they do.
func (l *Ledger) readBackTo(seq int64) bool {
	oldest := func() int64 { return l.Wallet.Seq - int64(len(l.recent)) + 1 }
	if seq < oldest() && l.err == nil {
		q := doc.Query{OrderBy: "seq", Descending: true, AfterValue: oldest()}
		if l.remember(l.Find(q, int(oldest()-seq))); seq < oldest() {
			l.err = cmp.Or(l.err, fmt.Errorf("entry %d of wallet %q is missing; run 'coinledger audit'", oldest()-1, l.ID))
		}
	}
	return seq >= oldest() && seq <= l.Wallet.Seq
}

func (l *Ledger) numbered(seq int64) numbered {
	if !l.readBackTo(seq) {
		return numbered{}
	}
	return l.recent[l.Wallet.Seq-seq]
}

// Back yields the entries from a number back, each with the balance of its currency after it.
func (l *Ledger) Back(from int64) iter.Seq2[Entry, wallet.Balance] {
	return func(yield func(Entry, wallet.Balance) bool) {
		for seq := from; seq > 0; seq-- {
			if seq <= l.Wallet.Seq-int64(len(l.recent)) {
				l.readBackTo(max(seq-(from-seq)-3, 1)) // each page is longer than all before it
			}
			if e := l.numbered(seq); e.Seq == 0 || !yield(e.Entry, e.after) {
				return
			}
		}
	}
}

// Since returns the entries from the first one that is dated at or after a time,
// oldest first. Instances' clocks differ a little, so a few of them may be dated
// earlier. No entry that is written later can move that cut. Call it first, or not at all.
func (l *Ledger) Since(from time.Time) (entries []Entry) {
	q := doc.Where("", "at", doc.AtLeast, from)
	q.Descending = true // the only order in which it is indexed
	if found := l.Find(q, math.MaxInt); len(found) > 0 {
		l.unreadSeq = found[len(found)-1].Seq - 1
		l.remember(found)
		l.readBackTo(l.unreadSeq + 1)
	}
	for _, e := range l.recent {
		if entries = append(entries, e.Entry); slices.Contains(sourceKinds, string(e.Kind)) {
			l.sources = append(l.sources, e.Entry)
		}
	}
	slices.Reverse(entries)
	return entries
}

var sourceKinds = []string{
	string(wallet.Purchase), string(wallet.Refund), string(wallet.RefundReversal), string(wallet.Import), string(wallet.Transfer),
}

// sourceUpTo returns the newest entry up to a number that adds or removes lots, or a zero one.
// Spends are not read, so a long history of them costs nothing.
func (l *Ledger) sourceUpTo(seq int64) Entry {
	for {
		i, _ := slices.BinarySearchFunc(l.sources, seq, func(e Entry, seq int64) int { return cmp.Compare(seq, e.Seq) })
		if i < len(l.sources) {
			return l.sources[i]
		}
		if !l.readSources() {
			return Entry{}
		}
	}
}

// ExpectLots is for a caller that somebody waits for, and that will need about so many
// lots. It makes pages long, which takes more reads and fewer round trips.
func (l *Ledger) ExpectLots(n int64) { l.expected = int(min(2*max(n, 0)+4, maxPage)) }

// readSources reads some more, and reports whether there were any. Pages start
// small, since most balances are part of one purchase.
func (l *Ledger) readSources() bool {
	if l.unreadSeq == 0 || l.err != nil {
		return false
	}
	q := doc.Where("", "kind", doc.In, sourceKinds)
	q.OrderBy, q.Descending, q.AfterValue = "seq", true, l.unreadSeq+1
	l.pageSize = max(l.pageSize+1+l.pageSize/2, l.expected)
	l.expected = min(8*l.expected, maxPage)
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
