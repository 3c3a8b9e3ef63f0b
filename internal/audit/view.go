package audit

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/coinledger/coinledger/shared/db"
	"github.com/coinledger/coinledger/shared/doc"
)

// One document's findings are held until they are confirmed, so they have a limit.
const maxFindings = 100

// view is one reading of what a check needs. After a failure to read, every
// document looks absent and the findings are void.
type view struct {
	ctx        context.Context
	db         db.DB
	confirming bool                      // an earlier reading looked wrong
	read       map[doc.Path]doc.Snapshot // what must hold still for the findings to count
	findings   []Finding
	err        error
}

func (v *view) report(check string, path doc.Path, format string, args ...any) {
	f := Finding{check, path, fmt.Sprintf(format, args...)}
	if len(v.findings) == maxFindings {
		f.Detail += " (and perhaps more)"
	}
	if len(v.findings) <= maxFindings && !slices.Contains(v.findings, f) {
		v.findings = append(v.findings, f)
	}
}

func (v *view) fetch(paths ...doc.Path) []doc.Snapshot {
	if v.err == nil {
		var found []doc.Snapshot
		if found, v.err = v.db.Get(v.ctx, paths); v.err == nil {
			return found
		}
	}
	return make([]doc.Snapshot, len(paths))
}

// unchanged reports whether every document is still as it was read. If so they
// were all like that at one moment, whatever the order of reading.
func (v *view) unchanged() bool {
	return !slices.ContainsFunc(v.fetch(slices.Sorted(maps.Keys(v.read))...), func(s doc.Snapshot) bool {
		return !s.UpdateTime.Equal(v.read[s.Path].UpdateTime)
	})
}

// get returns a document, or nil if it is absent or malformed.
func get[T any](v *view, path doc.Path) *T {
	if path == "" {
		return nil
	}
	if _, ok := v.read[path]; !ok {
		v.read[path] = v.fetch(path)[0]
	}
	return decode[T](v, v.read[path])
}

func decode[T any](v *view, s doc.Snapshot) *T {
	if !s.Exists() {
		return nil
	}
	value := new(T)
	if err := s.Decode(value); err != nil {
		v.report("malformed", s.Path, "%v", err)
		return nil
	}
	return value
}

// entries yields those of uid's entries that q selects. They are not watched
// for change: whoever writes one also writes the wallet.
func (v *view) entries(uid string, q doc.Query) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		if v.err != nil || !doc.ValidID(uid) {
			return
		}
		if q.Collection = string(walletPath(uid)) + "/" + entries; q.Limit == 0 {
			q.Limit = pageSize
		}
		for page, err := range db.Pages(v.ctx, v.db, q) {
			if err != nil {
				v.err = err
			}
			for _, s := range page {
				// checkEntry reports one that is malformed.
				if e := (entry{path: s.Path}); s.Decode(&e.entryFields) == nil && !yield(e) {
					return
				}
			}
		}
	}
}
