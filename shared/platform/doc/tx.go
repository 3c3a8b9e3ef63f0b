package doc

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"
)

// Guard is a document whose version covers the documents under it. It is
// written with every one of them, which closes two holes that preconditions
// leave: a document that was only read changing before the commit, and a write
// that changes nothing keeping its update time.
type Guard interface {
	// Bump changes the value, so that writing it moves the update time.
	Bump()
}

// Tx is a decision's view of the database: values to read and change in place.
// An absent document is its type's zero value, and a value set to zero is deleted.
//
// A decision needn't say in advance what it will read. A document that wasn't
// fetched looks absent and makes the Tx incomplete; the caller then fetches
// Paths and decides again.
type Tx struct {
	Now time.Time

	read   map[Path]Snapshot
	opened map[Path]*opened
	order  []*opened
	err    error
	torn   bool
}

type opened struct {
	path    Path
	value   any
	touched bool
	isNew   bool // expected to be absent, so it needn't be read
}

// NewTx returns a view of the snapshots at the given time.
func NewTx(snapshots []Snapshot, now time.Time) *Tx {
	tx := &Tx{
		Now:    now.UTC().Truncate(time.Millisecond),
		read:   make(map[Path]Snapshot, len(snapshots)),
		opened: make(map[Path]*opened, len(snapshots)),
	}
	for _, s := range snapshots {
		tx.read[s.Path] = s
	}
	return tx
}

// Open returns the document's value, the same pointer each time. A document
// under another may be changed only if that one is open too.
func Open[T any](tx *Tx, path Path) *T {
	value := OpenNew[T](tx, path)
	tx.opened[path].isNew = false
	return value
}

// OpenNew is Open for a document that the decision expects to create. It saves
// the read: if the document does exist, the commit fails, and then it is read.
func OpenNew[T any](tx *Tx, path Path) *T {
	if o, ok := tx.opened[path]; ok {
		return o.value.(*T)
	}
	o := &opened{path: path, value: new(T), isNew: true}
	tx.decode(path, o.value)
	tx.opened[path] = o
	tx.order = append(tx.order, o)
	return o.value.(*T)
}

// Opened returns the present values of a collection's documents that are open, by id.
func Opened[T any](tx *Tx, collection string) map[string]T {
	values := map[string]T{}
	for _, o := range tx.order {
		if value, ok := o.value.(*T); ok && o.path.Collection() == collection {
			values[o.path.ID()] = *value
		}
	}
	return values
}

func (tx *Tx) decode(path Path, into any) {
	if s := tx.read[path]; s.Exists() {
		if err := s.Decode(into); err != nil {
			tx.Fail(fmt.Errorf("decoding %s: %w", path, err))
		}
	}
}

// Touch has an open Guard written even if nothing under it changes.
func (tx *Tx) Touch(path Path) { tx.opened[path].touched = true }

// Fail voids the decision: what is stored can't be acted on.
func (tx *Tx) Fail(err error) { tx.err = cmp.Or(tx.err, err) }

// Err returns the first failure.
func (tx *Tx) Err() error { return tx.err }

// WasRead reports whether a document was fetched. If not, it only looks absent.
func (tx *Tx) WasRead(path Path) bool {
	_, read := tx.read[path]
	return read
}

// Complete reports whether every document that the decision needs was fetched.
func (tx *Tx) Complete() bool {
	return !slices.ContainsFunc(tx.order, func(o *opened) bool { return !o.isNew && !tx.WasRead(o.path) })
}

// Paths lists the documents to read, with those from OpenNew if withNew is set.
// Their order is the reverse of that of Writes, so a read that sees part of a
// commit sees a document that is newer than its guard.
func (tx *Tx) Paths(withNew bool) []Path {
	var paths []Path
	for _, o := range slices.Backward(tx.inWriteOrder()) {
		if withNew || !o.isNew {
			paths = append(paths, o.path)
		}
	}
	return paths
}

// MarkTorn is for a decision that can tell that it sees part of a commit.
func (tx *Tx) MarkTorn() { tx.torn = true }

// MaybeTorn reports whether the snapshots may show part of a commit.
func (tx *Tx) MaybeTorn() bool {
	var readAt time.Time
	for path, s := range tx.read {
		guard, guarded := tx.read[path.Parent()]
		if readAt = cmp.Or(readAt, s.ReadTime); guarded && s.UpdateTime.After(guard.UpdateTime) || !s.ReadTime.Equal(readAt) {
			return true
		}
	}
	return tx.torn
}

// Writes returns what changed, each on condition that it is as it was read.
// It bumps the guards, so call it once.
func (tx *Tx) Writes() []Write {
	var writes []Write
	for _, o := range tx.inWriteOrder() {
		value := reflect.ValueOf(o.value).Elem()
		before := reflect.New(value.Type()).Interface()
		tx.decode(o.path, before)
		if !o.touched && reflect.DeepEqual(before, o.value) {
			continue
		}
		if parent := o.path.Parent(); parent != "" {
			tx.Touch(parent)
		}
		write := Write{Path: o.path, Value: o.value, UpdateTime: tx.read[o.path].UpdateTime}
		if value.IsZero() && tx.read[o.path].Exists() {
			write.Value = nil
		} else if guard, ok := o.value.(Guard); ok {
			guard.Bump()
		}
		writes = append(writes, write)
	}
	return writes
}

// inWriteOrder puts guarded documents first and guards last.
func (tx *Tx) inWriteOrder() []*opened {
	rank := func(o *opened) int {
		if o.path.Parent() != "" {
			return 0
		}
		if _, ok := o.value.(Guard); ok {
			return 2
		}
		return 1
	}
	return slices.SortedStableFunc(slices.Values(tx.order), func(a, b *opened) int { return rank(a) - rank(b) })
}
