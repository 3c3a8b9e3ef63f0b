package dbtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Indexes is firestore.indexes.json, which the emulator ignores.
type Indexes struct {
	Indexes []struct {
		CollectionGroup, QueryScope string
		Fields                      []indexedField
	}
	FieldOverrides []struct {
		CollectionGroup, FieldPath string
		TTL                        bool
		Indexes                    []index
	}
}

type indexedField struct{ FieldPath, Order string }

type index struct{ Order, ArrayConfig, QueryScope string }

// ReadIndexes reads the file, and refuses a misspelt key.
func ReadIndexes(t testing.TB) (indexes Indexes) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(Root(), "firestore.indexes.json"))
	if err != nil {
		t.Fatal(err)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&indexes); err != nil {
		t.Fatalf("firestore.indexes.json: %v", err)
	}
	return indexes
}

// Serve reports why production would refuse q, or nil.
func (x Indexes) Serve(q doc.Query) error {
	needed, field := Needed(q), cmp.Or(q.Field, q.OrderBy)
	// Automatic indexes have one field, and collection scope.
	automatic := !q.Group && (q.OrderBy == "" || q.OrderBy == field) && x.IsAutomatic(path.Base(q.Collection), field)
	if needed == "" || automatic || slices.Contains(x.Declared(), needed) {
		return nil
	}
	return fmt.Errorf("firestore.indexes.json lacks the index %s", needed)
}

// Root returns the folder of the repository.
var Root = sync.OnceValue(func() string {
	folder, _ := os.Getwd() // go test runs in the package's folder
	for folder != filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "firestore.rules")); err == nil {
			break
		}
		folder = filepath.Dir(folder)
	}
	return folder
})

// Declared names each index that the file asks for, as Needed does.
func (x Indexes) Declared() (names []string) {
	for _, c := range x.Indexes {
		names = append(names, indexName(c.CollectionGroup, c.QueryScope, c.Fields...))
	}
	for _, o := range x.FieldOverrides {
		for _, i := range o.Indexes {
			names = append(names, indexName(o.CollectionGroup, i.QueryScope, indexedField{o.FieldPath, i.Order + i.ArrayConfig}))
		}
	}
	return names
}

// Needed names the index that serves q, or returns "" if it needs none.
func Needed(q doc.Query) string {
	field, order, scope := cmp.Or(q.Field, q.OrderBy), "ASCENDING", "COLLECTION"
	if q.Op == doc.Contains {
		order = "CONTAINS"
	} else if q.Descending {
		order = "DESCENDING"
	}
	if q.Group {
		scope = "COLLECTION_GROUP"
	}
	switch {
	case field == "":
		return ""
	case q.OrderBy != "" && q.OrderBy != field:
		return indexName(path.Base(q.Collection), scope, indexedField{field, "ASCENDING"}, indexedField{q.OrderBy, order})
	}
	return indexName(path.Base(q.Collection), scope, indexedField{field, order})
}

func indexName(group, scope string, fields ...indexedField) string {
	return fmt.Sprint(group, " ", scope, " ", fields)
}

// IsAutomatic reports whether Firestore indexes a field as it does by default.
func (x Indexes) IsAutomatic(group, field string) bool {
	for _, o := range x.FieldOverrides {
		if o.CollectionGroup == group && (o.FieldPath == field || strings.HasPrefix(field, o.FieldPath+".")) {
			return false
		}
	}
	return true
}
