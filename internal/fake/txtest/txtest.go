// Package txtest runs pure decisions on documents in a map, for the table tests
// beside them. It has no database, no commit loop and no concurrency.
package txtest

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/platform/db/codec"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// Docs is stored documents, by path.
type Docs map[doc.Path]map[string]any

// Decide runs a decision until it has read all that it opens, and stores what
// it changed. If the decision failed, it stores nothing and returns the failure.
func (d Docs) Decide(now time.Time, decide func(*doc.Tx)) error {
	tx := doc.NewTx(nil, now)
	for decide(tx); slices.ContainsFunc(tx.Paths(true), func(p doc.Path) bool { return !tx.WasRead(p) }); decide(tx) {
		tx = doc.NewTx(d.read(tx.Paths(true)), now)
	}
	if tx.Err() != nil {
		return tx.Err()
	}
	writes, err := codec.Writes(tx.Writes())
	for _, w := range writes {
		if d[w.Path] = w.Fields; w.Fields == nil {
			delete(d, w.Path)
		}
	}
	return err
}

func (d Docs) read(paths []doc.Path) (snapshots []doc.Snapshot) {
	for _, path := range paths {
		s := doc.Snapshot{Path: path}
		if fields := d[path]; fields != nil {
			s.UpdateTime, s.Decode = time.Unix(1, 0), func(into any) error { return codec.Decode(fields, into) }
		}
		snapshots = append(snapshots, s)
	}
	return snapshots
}

// Get returns a document, or the zero value if there is none.
func Get[T any](d Docs, path doc.Path) (value T) {
	if err := codec.Decode(d[path], &value); err != nil {
		panic(err)
	}
	return value
}

// All returns the documents of a collection, by id.
func All[T any](d Docs, collection string) map[string]T {
	all := map[string]T{}
	for path := range maps.Keys(d) {
		if path.Collection() == collection {
			all[path.ID()] = Get[T](d, path)
		}
	}
	return all
}

// Config parses settings in YAML, after adding those that are required.
func Config(t *testing.T, settings string) *config.Config {
	t.Helper()
	cfg, err := configfile.Parse([]byte("project: demo-tables\naccountNamespace: 6f1c2a0e-8b7d-4c3a-9e55-0d2b7a4c1f90\n"+settings), time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// Reason returns an error's reason as answers give it, or "ok" for nil.
func Reason(err error) string {
	if f := fault.From(err); f != nil {
		return string(f.Reason)
	}
	return "ok"
}

// Same fails the test, and goes on, unless got equals want.
func Same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
