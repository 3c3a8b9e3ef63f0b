// Package memdb is a db.DB in memory that behaves as Firestore does.
//
// Nothing is locked between a read and a commit, and every call first yields
// to other goroutines, so concurrent callers really interleave and conflict.
// Times come from a logical clock: the same calls in the same order give the
// same results.
package memdb

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"sync"
	"time"

	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/db/codec"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// DB is safe for concurrent use.
type DB struct {
	mu     sync.Mutex
	now    time.Time
	tables map[scope]*table
	before map[doc.Path]*record // what the latest commit replaced; nil for what it created
	tear   func([]doc.Path) int
}

// record is one version of a document. It never changes, so snapshots share it.
type record struct {
	path    doc.Path
	fields  map[string]any
	updated time.Time
}

// New returns an empty database.
func New() *DB {
	return &DB{
		now:    time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC),
		tables: map[scope]*table{},
		before: map[doc.Path]*record{},
	}
}

// Tear makes every Get ask choose for an index. The paths before it are read
// as they were before the latest commit, the rest as they are now, all with one
// read time, as Google's emulator does under load. Zero leaves that Get whole,
// and a nil choose ends the tearing.
//
// choose runs before the read and without the lock, so it may itself commit.
func (d *DB) Tear(choose func(paths []doc.Path) int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tear = choose
}

// Get implements db.DB.
func (d *DB) Get(ctx context.Context, paths []doc.Path) ([]doc.Snapshot, error) {
	if err := codec.CheckPaths(paths); err != nil || len(paths) == 0 {
		return nil, err
	}
	if err := travel(ctx); err != nil {
		return nil, err
	}
	stale := d.stalePaths(paths)
	d.mu.Lock()
	defer d.mu.Unlock()
	snapshots := make([]doc.Snapshot, len(paths))
	for i, path := range paths {
		r := d.find(path)
		if old, changed := d.before[path]; changed && i < stale {
			r = old
		}
		snapshots[i] = d.snapshot(path, r)
	}
	return snapshots, nil
}

func (d *DB) stalePaths(paths []doc.Path) int {
	d.mu.Lock()
	choose := d.tear
	d.mu.Unlock()
	if choose == nil {
		return 0
	}
	return choose(paths)
}

// Commit implements db.DB.
func (d *DB) Commit(ctx context.Context, writes []doc.Write) error {
	encoded, err := codec.Writes(writes)
	if err != nil || len(writes) == 0 {
		return err
	}
	if err := travel(ctx); err != nil {
		return err
	}
	return d.commit(encoded, writes)
}

// commit applies the encoded form of writes.
func (d *DB) commit(encoded []codec.Write, writes []doc.Write) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	olds := make([]*record, len(encoded))
	for i, w := range encoded {
		old := d.find(w.Path)
		if old == nil && !w.UpdateTime.IsZero() || old != nil && !old.updated.Equal(w.UpdateTime) {
			return fmt.Errorf("%w: %s", db.ErrConflict, w.Path)
		}
		olds[i] = old
	}
	d.now = d.now.Add(time.Microsecond)
	clear(d.before)
	for i, w := range encoded {
		old, next := olds[i], apply(olds[i], w, d.now)
		if d.before[w.Path] = old; next != nil {
			writes[i].Committed = next.updated
		}
		for _, s := range scopesOf(w.Path) {
			if d.tables[s] == nil {
				d.tables[s] = &table{records: recordSet{}}
			}
			d.tables[s].replace(old, next)
		}
	}
	return nil
}

// apply returns the document after a write, or nil if it is deleted.
func apply(old *record, w codec.Write, now time.Time) *record {
	if w.Fields == nil {
		return nil
	}
	if old == nil {
		return &record{w.Path, w.Fields, now}
	}
	fields := maps.Clone(old.fields)
	maps.Copy(fields, w.Fields)
	for _, name := range w.Omitted {
		delete(fields, name)
	}
	if maps.EqualFunc(fields, old.fields, reflect.DeepEqual) {
		return old // Firestore keeps the update time of a write that changes nothing.
	}
	return &record{w.Path, fields, now}
}

// Dump returns a copy of every document.
func (d *DB) Dump() map[doc.Path]map[string]any {
	d.mu.Lock()
	defer d.mu.Unlock()
	all := map[doc.Path]map[string]any{}
	for s, t := range d.tables {
		if !s.group {
			continue
		}
		for path, r := range t.records {
			var fields map[string]any
			_ = r.decode(&fields) // decoding into a map can't fail
			all[path] = fields
		}
	}
	return all
}

func (d *DB) find(path doc.Path) *record {
	if t := d.tables[scopesOf(path)[0]]; t != nil {
		return t.records[path]
	}
	return nil
}

func (d *DB) snapshot(path doc.Path, r *record) doc.Snapshot {
	if r == nil {
		return doc.Snapshot{Path: path, ReadTime: d.now}
	}
	return doc.Snapshot{Path: path, ReadTime: d.now, UpdateTime: r.updated, Decode: r.decode}
}

func (r *record) decode(into any) error { return codec.Decode(r.fields, into) }

// travel stands for the network, where other requests can overtake this one.
func travel(ctx context.Context) error {
	runtime.Gosched()
	if err := ctx.Err(); err != nil {
		return fault.New(fault.Busy, "the database is out of reach").Because(err)
	}
	return nil
}
