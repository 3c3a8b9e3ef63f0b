package audit

import (
	"cmp"
	"slices"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// The audit remembers about this many transfers, and then starts afresh.
const maxRemembered = 100_000

// history is the transfers that one wallet has been part of.
type history struct {
	loaded  bool
	holders []string         // see holders
	out     []departure      // in order of seq
	arrived map[string]int64 // the seq of each transfer in, by its id

	corrections *corrections // nil until they are needed
}

// corrections are the entries of one wallet that can take an entitlement away.
type corrections struct {
	loaded     bool
	reversed   map[string]bool // by the id of what was undone
	lastImport int64           // its seq
}

type departure struct {
	seq    int64
	id, to string
}

// histories remembers wallets' transfers and corrections, so that each is read
// once however many purchases and items it concerns.
type histories struct {
	byUID map[string]*history
	size  int
}

// historyOf returns uid's transfers.
func historyOf(v *view, uid string) *history {
	known := v.histories
	if h := known.byUID[uid]; h != nil {
		for !h.loaded && !v.stopped {
			v.ask(request{}) // another check is reading it
		}
		return h
	}
	if known.byUID == nil || known.size > maxRemembered {
		*known = histories{byUID: map[string]*history{}}
	}
	h := &history{arrived: map[string]int64{}}
	known.byUID[uid] = h

	h.holders = holders(v, uid)
	var transfers []entry
	var rows []doc.Path
	for _, holder := range h.holders {
		for e := range v.entries(holder, ofKind("transfer")) {
			if e.isFirst() {
				transfers, rows = append(transfers, e), append(rows, pathOf(auditRows, e.path.ID()))
			}
		}
	}
	v.load(rows...)
	for i, e := range transfers {
		if row := get[auditRow](v, rows[i]); row.did("transfer") && slices.Contains(h.holders, row.From) {
			h.out = append(h.out, departure{e.Seq, e.path.ID(), row.To})
		} else {
			h.arrived[e.path.ID()] = e.Seq
		}
	}
	slices.SortFunc(h.out, func(a, b departure) int { return cmp.Compare(a.seq, b.seq) })
	h.loaded = true
	known.size += 1 + len(transfers)
	return h
}

func correctionsOf(v *view, uid string) *corrections {
	h := historyOf(v, uid)
	if h.corrections != nil {
		for !h.corrections.loaded && !v.stopped {
			v.ask(request{}) // another check is reading them
		}
		return h.corrections
	}
	c := &corrections{reversed: map[string]bool{}}
	h.corrections = c
	for _, holder := range h.holders {
		for e := range v.entries(holder, ofKind("reversal")) {
			c.reversed[e.Reverses] = true
		}
		for e := range v.entries(holder, ofKind("import")) {
			c.lastImport = max(c.lastImport, e.Seq)
		}
	}
	c.loaded = true
	v.histories.size += len(c.reversed)
	return c
}

// stop is a wallet on a route, and the entry by which things came to it.
type stop struct {
	holders []string
	entryID string
}

// route follows what an entry brought through the transfers that came after
// it. Entries stay where they were posted, while records and entitlements move
// on. The first stop is the entry's own wallet.
func route(v *view, e entry) []stop {
	h, seq := historyOf(v, e.uid()), e.Seq
	stops, taken := []stop{{h.holders, e.path.ID()}}, map[string]bool{}
	for {
		i, _ := slices.BinarySearchFunc(h.out, seq+1, func(d departure, seq int64) int { return cmp.Compare(d.seq, seq) })
		if i == len(h.out) || taken[h.out[i].id] { // only damage makes a circle
			return stops
		}
		next := h.out[i]
		taken[next.id] = true
		h = historyOf(v, next.to)
		stops, seq = append(stops, stop{h.holders, next.id}), h.arrived[next.id]
	}
}

// holders returns the wallets that hold uid's documents: its own and, during
// an erasure, the other end's.
func holders(v *view, uid string) []string {
	switch w := get[wallet](v, walletPath(uid)); {
	case w != nil && nameless(w.MovingTo):
		return []string{uid, w.MovingTo}
	case w != nil && nameless(uid):
		return append([]string{uid}, w.Incoming...)
	}
	return []string{uid}
}

// findEntry returns uid's entry with an id.
func findEntry(v *view, uid, id string) (entry, bool) {
	in := func(holder string) (e entry, found bool) {
		e.path = pathOf(wallets, holder, entries, id)
		fields := get[entryFields](v, e.path)
		if fields != nil {
			e.entryFields = *fields
		}
		return e, fields != nil
	}
	if e, found := in(uid); found {
		return e, true
	}
	for _, holder := range holders(v, uid) {
		if e, found := in(holder); found {
			return e, true
		}
	}
	return entry{}, false
}

// findOperation returns uid's entry with an id and those in its other currencies, or nil.
func findOperation(v *view, uid, id string) []entry {
	if first, found := findEntry(v, uid, id); found {
		return withOthers(v, first)
	}
	return nil
}

// withOthers returns each first entry, followed by those of its other currencies that exist.
func withOthers(v *view, firsts ...entry) (all []entry) {
	var paths []doc.Path
	for _, first := range firsts {
		for _, currency := range first.Others {
			paths = append(paths, pathOf(wallets, first.uid(), entries, first.path.ID()+"-"+currency))
		}
	}
	v.load(paths...)
	for _, first := range firsts {
		all = append(all, first)
		for _, currency := range first.Others {
			if e, found := findEntry(v, first.uid(), first.path.ID()+"-"+currency); found && e.Operation == first.path.ID() {
				all = append(all, e)
			}
		}
	}
	return all
}

// ofKind finds the entries of one kind, in the only order in which they are indexed.
func ofKind(kind string) doc.Query {
	return doc.Query{Field: "kind", Op: doc.Equal, Value: kind, OrderBy: "seq", Descending: true}
}
