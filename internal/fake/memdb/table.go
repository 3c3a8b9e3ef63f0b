package memdb

import (
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// scope is what a query can range over: a collection, or all those with one id.
type scope struct {
	name  string
	group bool
}

func scopesOf(path doc.Path) [2]scope {
	collection := path[:len(path)-len(path.ID())-1]
	return [2]scope{{string(collection), false}, {collection.ID(), true}}
}

type recordSet map[doc.Path]*record

// table holds the documents of a scope.
type table struct {
	records recordSet
	indexes map[string]index // by field, from the first query that filters on it
}

// index groups the documents that have a field by its value.
type index map[any]recordSet

// Index keys other than plain values.
type (
	element   struct{ value any } // a list that holds value
	composite struct{}            // any list or map
)

func keyOf(value any) any {
	switch value.(type) {
	case []any, map[string]any:
		return composite{}
	}
	return value
}

func keysOf(r *record, field string) []any {
	if r == nil {
		return nil
	}
	value, ok := db.Field(r.fields, field)
	if !ok {
		return nil
	}
	keys := []any{keyOf(value)}
	list, _ := value.([]any)
	for _, v := range list {
		keys = append(keys, element{keyOf(v)})
	}
	return keys
}

// replace swaps two versions of a document, either of which may be nil.
func (t *table) replace(old, next *record) {
	if next == nil {
		delete(t.records, old.path)
	} else {
		t.records[next.path] = next
	}
	for field, ix := range t.indexes {
		ix.remove(old, field)
		ix.add(next, field)
	}
}

func (t *table) index(field string) index {
	if t.indexes == nil {
		t.indexes = map[string]index{}
	}
	if t.indexes[field] == nil {
		ix := index{}
		for _, r := range t.records {
			ix.add(r, field)
		}
		t.indexes[field] = ix
	}
	return t.indexes[field]
}

func (ix index) add(r *record, field string) {
	for _, key := range keysOf(r, field) {
		if ix[key] == nil {
			ix[key] = recordSet{}
		}
		ix[key][r.path] = r
	}
}

func (ix index) remove(r *record, field string) {
	for _, key := range keysOf(r, field) {
		delete(ix[key], r.path)
		if len(ix[key]) == 0 {
			delete(ix, key)
		}
	}
}
