package db_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

// wantPages follows q to its end at several page sizes.
func wantPages(t *testing.T, d db.DB, q doc.Query, want string) {
	t.Helper()
	for _, limit := range []int{1, 2, 100} {
		var got []string
		page := q
		page.Limit = limit
		for len(got) < 100 {
			found, err := d.Query(t.Context(), page)
			if err != nil || len(found) > limit {
				t.Fatalf("%+v: %d documents, %v", page, len(found), err)
			}
			for _, s := range found {
				var fields object
				if err := s.Decode(&fields); err != nil || s.UpdateTime.IsZero() {
					t.Fatal(s, err)
				}
				got = append(got, string(s.Path))
				page.After = s.Path
				page.AfterValue, _ = db.Field(fields, q.OrderBy)
			}
			if len(found) < limit {
				break
			}
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%+v by %d:\n got %v\nwant [%s]", q, limit, got, want)
		}
	}
}

func TestQueriesFilterOrderAndPage(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d db.DB) {
		for path, value := range map[doc.Path]any{
			"c/a": &holder[int64]{10}, "c/b": &holder[int64]{-2}, "c/c": &holder[int64]{10},
			"c/d": &holder[string]{"x"}, "c/e": &holder[string]{""}, "c/f": &holder[bool]{true},
			"c/g": &holder[time.Time]{noon}, "c/h": &holder[time.Time]{noon.Add(time.Microsecond)},
			"c/i": &holder[*time.Time]{}, "c/j": &holder[[]string]{[]string{"x", "y", "x"}}, "c/k": &number{},
			"c/l": &holder[number]{}, "w/u/c/a": &holder[string]{"x"}, "w/u-2/c/a": &holder[string]{"x"},
			"cc/a": &holder[string]{"x"}, "c/a/other/a": &holder[string]{"x"},
		} {
			mustCommit(t, d, doc.Write{Path: path, Value: value})
		}
		where := func(op doc.Op, value any) doc.Query {
			q := doc.Query{Collection: "c", Field: "v", Op: op, Value: value}
			if op.IsRange() {
				q.OrderBy = "v"
			}
			return q
		}
		group := func(q doc.Query) doc.Query { q.Group = true; return q }
		down := func(q doc.Query) doc.Query { q.Descending = true; return q }

		wantPages(t, d, doc.Query{Collection: "c"}, "c/a c/b c/c c/d c/e c/f c/g c/h c/i c/j c/k c/l")
		wantPages(t, d, doc.Query{Collection: "w/u/c"}, "w/u/c/a")
		wantPages(t, d, doc.Query{Collection: "w"}, "")
		wantPages(t, d, where(doc.Equal, 10), "c/a c/c")
		wantPages(t, d, where(doc.Equal, true), "c/f")
		wantPages(t, d, where(doc.Equal, redact.Secret("x")), "c/d")
		wantPages(t, d, where(doc.Equal, noon.Add(1).Local()), "c/g")
		wantPages(t, d, where(doc.AtMost, int64(10)), "c/b c/a c/c")
		wantPages(t, d, down(where(doc.AtMost, int64(10))), "c/c c/a c/b")
		wantPages(t, d, where(doc.AtMost, noon), "c/g")
		wantPages(t, d, where(doc.Below, int64(10)), "c/b")
		wantPages(t, d, where(doc.AtLeast, noon), "c/g c/h")
		wantPages(t, d, where(doc.Above, noon), "c/h")
		wantPages(t, d, doc.Where("c", "v.n", doc.AtLeast, 0), "c/l")
		wantPages(t, d, where(doc.In, []string{"", "x", "x", "y"}), "c/d c/e")
		wantPages(t, d, where(doc.Contains, "x"), "c/j")
		wantPages(t, d, group(where(doc.Equal, "x")), "c/d w/u/c/a w/u-2/c/a")
		wantPages(t, d, down(group(where(doc.AtMost, "x"))), "w/u-2/c/a w/u/c/a c/d c/e")

		replace(t, d, "c/a", nil)
		replace(t, d, "c/b", &holder[int64]{10})
		replace(t, d, "c/j", &holder[[]string]{[]string{"y"}})
		replace(t, d, "w/u/c/a", &holder[string]{"z"})
		wantPages(t, d, where(doc.AtMost, 10), "c/b c/c")
		wantPages(t, d, where(doc.Contains, "x"), "")
		wantPages(t, d, group(where(doc.Equal, "x")), "c/d w/u-2/c/a")
		afterDeleted := where(doc.Equal, 10)
		afterDeleted.After = "c/a"
		wantPages(t, d, afterDeleted, "c/b c/c")

		// A list or a map can't be a cursor.
		replace(t, d, "c/j", nil)
		replace(t, d, "c/l", nil)
		wantPages(t, d, doc.Query{Collection: "c", OrderBy: "v"}, "c/i c/f c/b c/c c/g c/h c/e c/d")
		wantPages(t, d, doc.Query{Collection: "c", OrderBy: "v", Descending: true}, "c/d c/e c/h c/g c/c c/b c/f c/i")
	})
}

func TestBadQueriesAreRefused(t *testing.T) {
	d := memdb.New()
	for name, q := range map[string]doc.Query{
		"no limit":           {Collection: "c"},
		"a document":         {Collection: "c/d", Limit: 1},
		"a path as a group":  {Collection: "c/d/e", Group: true, Limit: 1},
		"a foreign cursor":   {Collection: "c", After: "other/d", Limit: 1},
		"descending paths":   {Collection: "c", Descending: true, Limit: 1},
		"a forgotten field":  {Collection: "c", Op: doc.Equal, Value: 1, Limit: 1},
		"an unknown op":      {Collection: "c", Field: "v", Op: "~", Value: 1, Limit: 1},
		"order by an equal":  {Collection: "c", Field: "v", Op: doc.Equal, Value: 1, OrderBy: "v", Limit: 1},
		"an unordered range": {Collection: "c", Field: "v", Op: doc.AtMost, Value: 1, Limit: 1},
		"equal to null":      {Collection: "c", Field: "v", Op: doc.Equal, Limit: 1},
		"a range to null":    {Collection: "c", Field: "v", Op: doc.AtMost, OrderBy: "v", Limit: 1},
		"in nothing":         {Collection: "c", Field: "v", Op: doc.In, Value: []string{}, Limit: 1},
		"in 31":              {Collection: "c", Field: "v", Op: doc.In, Value: make([]string, 31), Limit: 1},
	} {
		_, err := d.Query(t.Context(), q)
		wantRefusal(t, name, err)
	}
}

func TestAQueryWithABadPathIsRefused(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d db.DB) {
		for _, q := range []doc.Query{{Collection: "c/d"}, {Collection: "c/../e"}, {Collection: "c", After: "c/a/b"}, {Collection: "c", After: "c/"}} {
			q.Limit = 1
			_, err := d.Query(t.Context(), q)
			wantRefusal(t, q.Collection+" after "+string(q.After), err)
		}
	})
}
