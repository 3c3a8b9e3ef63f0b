package memdb

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// row is a document with the value that it is ordered by.
type row struct {
	value  any
	path   doc.Path
	record *record
}

// Query implements db.DB.
func (d *DB) Query(ctx context.Context, q doc.Query) ([]doc.Snapshot, error) {
	q, err := checkQuery(q)
	if err != nil {
		return nil, err
	}
	if err := travel(ctx); err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	snapshots := []doc.Snapshot{}
	if t := d.tables[scope{q.Collection, q.Group}]; t != nil {
		for _, r := range page(t.matching(q), q) {
			snapshots = append(snapshots, d.snapshot(r.path, r.record))
		}
	}
	return snapshots, nil
}

// ranges lists the results of compare that each comparison accepts.
var ranges = map[doc.Op][]int{doc.Below: {-1}, doc.AtMost: {-1, 0}, doc.AtLeast: {0, 1}, doc.Above: {1}}

// matching returns disjoint sets of the documents that pass q's filter.
func (t *table) matching(q doc.Query) []recordSet {
	if q.Field == "" {
		return []recordSet{t.records}
	}
	ix := t.index(q.Field)
	var sets []recordSet
	switch q.Op {
	case doc.Equal:
		sets = append(sets, ix[q.Value])
	case doc.Contains:
		sets = append(sets, ix[element{q.Value}])
	case doc.In:
		values := q.Value.([]any)
		for i, value := range values {
			if !slices.Contains(values[:i], value) {
				sets = append(sets, ix[value])
			}
		}
	default:
		for key, set := range ix {
			if rank(key) == rank(q.Value) && slices.Contains(ranges[q.Op], compare(key, q.Value)) {
				sets = append(sets, set)
			}
		}
	}
	return sets
}

// page returns the first q.Limit documents after q's cursor, in order. It
// trims as it goes, so that a small page of a large collection sorts little.
func page(sets []recordSet, q doc.Query) []row {
	order := func(a, b row) int {
		if q.Descending {
			a, b = b, a
		}
		if q.OrderBy != "" {
			if c := compare(a.value, b.value); c != 0 {
				return c
			}
		}
		return comparePaths(a.path, b.path)
	}
	cursor := row{value: q.AfterValue, path: q.After}
	var rows []row
	trimmed := false
	for _, set := range sets {
		for path, r := range set {
			value, ok := db.Field(r.fields, q.OrderBy)
			next := row{value, path, r}
			if !ok && q.OrderBy != "" || q.After != "" && order(next, cursor) <= 0 || trimmed && order(next, rows[q.Limit-1]) > 0 {
				continue
			}
			if rows = append(rows, next); len(rows)/2 >= q.Limit {
				slices.SortFunc(rows, order)
				rows, trimmed = rows[:q.Limit], true
			}
		}
	}
	slices.SortFunc(rows, order)
	return rows[:min(len(rows), q.Limit)]
}

// comparePaths orders segment by segment, so "a/x" comes before "a-b/x".
func comparePaths(a, b doc.Path) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return cmp.Compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}

// rank is Firestore's order of types.
func rank(value any) int {
	switch value.(type) {
	case nil:
		return 0
	case bool:
		return 1
	case int64:
		return 2
	case time.Time:
		return 3
	case string:
		return 4
	case []any:
		return 5
	}
	return 6
}

func compare(a, b any) int {
	if c := cmp.Compare(rank(a), rank(b)); c != 0 {
		return c
	}
	switch a := a.(type) {
	case bool:
		if a == b {
			return 0
		} else if a {
			return 1
		}
		return -1
	case int64:
		return cmp.Compare(a, b.(int64))
	case time.Time:
		return a.Compare(b.(time.Time))
	case string:
		return cmp.Compare(a, b.(string))
	case []any:
		return slices.CompareFunc(a, b.([]any), compare)
	case map[string]any:
		return compare(entries(a), entries(b.(map[string]any)))
	}
	return 0
}

// entries lists a map as key, value, key, value, in order of key.
func entries(m map[string]any) []any {
	var list []any
	for _, key := range slices.Sorted(maps.Keys(m)) {
		list = append(list, key, m[key])
	}
	return list
}
