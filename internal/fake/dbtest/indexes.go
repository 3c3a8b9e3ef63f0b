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
	field := cmp.Or(q.Field, q.OrderBy)
	if field == "" {
		return nil
	}
	needed := index{Order: "ASCENDING", QueryScope: "COLLECTION"}
	if q.Op == doc.Contains {
		needed.Order, needed.ArrayConfig = "", "CONTAINS"
	} else if q.Descending {
		needed.Order = "DESCENDING"
	}
	if q.Group {
		needed.QueryScope = "COLLECTION_GROUP"
	}
	if q.OrderBy != "" && q.OrderBy != field {
		fields := []indexedField{{field, "ASCENDING"}, {q.OrderBy, needed.Order}}
		for _, composite := range x.Indexes {
			if composite.CollectionGroup == path.Base(q.Collection) && composite.QueryScope == needed.QueryScope && slices.Equal(composite.Fields, fields) {
				return nil
			}
		}
		return fmt.Errorf("%s lacks the composite index %v", q.Collection, fields)
	}
	served := !q.Group // automatic indexes have collection scope
	for _, o := range x.FieldOverrides {
		if o.CollectionGroup == path.Base(q.Collection) && o.FieldPath == field {
			served = slices.Contains(o.Indexes, needed)
		}
	}
	if !served {
		return fmt.Errorf("%s.%s lacks the index %+v", q.Collection, field, needed)
	}
	return nil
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
