package audit

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// One document's findings are held until they are confirmed, so they have a limit.
const maxFindings = 100

// view is one reading of what a check needs. After a failure to read, every
// document looks absent and the findings are void.
type view struct {
	wait       func(*request) bool       // returns once the request is answered, or false after a failure
	stopped    bool                      // there was a failure
	confirming bool                      // an earlier reading looked wrong
	read       map[doc.Path]doc.Snapshot // what must stay unchanged for the findings to count
	histories  *histories
	findings   []Finding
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

func (v *view) ask(r request) []doc.Snapshot {
	if v.stopped = v.stopped || !v.wait(&r); v.stopped {
		return make([]doc.Snapshot, len(r.paths))
	}
	return r.answer
}

func (v *view) fetch(paths ...doc.Path) []doc.Snapshot { return v.ask(request{paths: paths}) }

// load reads, in one round, those documents that this reading hasn't seen yet.
func (v *view) load(paths ...doc.Path) {
	unread := slices.DeleteFunc(slices.Clone(paths), func(path doc.Path) bool {
		_, seen := v.read[path]
		return seen || path == ""
	})
	if len(unread) > 0 {
		for i, s := range v.fetch(unread...) {
			v.read[unread[i]] = s
		}
	}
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
	v.load(path)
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

// entries yields those of uid's entries that q selects, in order of seq or of
// id. They are not watched for change: whoever writes one also writes the wallet.
func (v *view) entries(uid string, q doc.Query) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		if q.Collection = string(walletPath(uid)) + "/" + entries; q.Limit == 0 {
			q.Limit = pageSize
		}
		for doc.ValidID(uid) {
			page := v.ask(request{query: q})
			for _, s := range page {
				if e, ok := asEntry(s); ok && !yield(e) {
					return
				}
			}
			if len(page) < q.Limit {
				return
			}
			last := page[len(page)-1]
			q.After = last.Path
			if q.OrderBy != "" {
				var cursor struct {
					Seq int64 `firestore:"seq"`
				}
				if last.Decode(&cursor) != nil {
					return // checkEntry reports it
				}
				q.AfterValue = cursor.Seq
			}
		}
	}
}

// asEntry returns false for an entry that is absent or malformed, which checkEntry reports.
func asEntry(s doc.Snapshot) (e entry, ok bool) {
	e.path = s.Path
	ok = s.Exists() && s.Decode(&e.entryFields) == nil
	return e, ok
}
