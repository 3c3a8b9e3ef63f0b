package dbtest

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/db/codec"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Put stores documents exactly as given, in the shape that Dump returns,
// whatever today's structs look like. Nil fields delete a document.
func Put(t testing.TB, d db.DB, docs map[doc.Path]map[string]any) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	found, err := d.Get(t.Context(), slices.Collect(maps.Keys(docs)))
	must(err)
	// An update would keep the stored fields that it doesn't name.
	var deletions, creations []doc.Write
	for _, s := range found {
		if s.Exists() {
			deletions = append(deletions, doc.Write{Path: s.Path, UpdateTime: s.UpdateTime})
		}
		if fields := docs[s.Path]; fields != nil {
			value := reflect.New(typeFor([]any{fields})).Interface()
			must(codec.Decode(fields, value))
			creations = append(creations, doc.Write{Path: s.Path, Value: value})
		}
	}
	must(d.Commit(t.Context(), deletions))
	must(d.Commit(t.Context(), creations))
}

// typeFor builds a type that can hold each of some stored values, since a
// database takes only structs.
func typeFor(values []any) reflect.Type {
	var elements []any
	members := map[string][]any{}
	for _, value := range values {
		switch value := value.(type) {
		case []any:
			elements = append(elements, value...)
		case map[string]any:
			for name, member := range value {
				members[name] = append(members[name], member)
			}
		}
	}
	i := slices.IndexFunc(values, func(value any) bool { return value != nil })
	if i < 0 {
		return reflect.TypeFor[string]()
	}
	switch values[i].(type) {
	case []any:
		return reflect.SliceOf(typeFor(elements))
	case map[string]any:
		var fields []reflect.StructField
		for i, name := range slices.Sorted(maps.Keys(members)) {
			tag := name
			if len(members[name]) < len(values) {
				tag += ",omitempty"
			}
			fields = append(fields, reflect.StructField{
				Name: fmt.Sprint("F", i), Type: reflect.PointerTo(typeFor(members[name])), Tag: reflect.StructTag(fmt.Sprintf("firestore:%q", tag)),
			})
		}
		return reflect.StructOf(fields)
	}
	return reflect.TypeOf(values[i])
}
