package dbtest

import (
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Size returns the bytes that Firestore bills for a document and for its index entries, by
// https://cloud.google.com/firestore/docs/storage-size. It takes a map for one value, and so
// leaves out the automatic indexes of a map's own fields.
func (x Indexes) Size(path doc.Path, fields map[string]any) (document, indexes int) {
	name := func(p doc.Path) int { return len(p) + 1 + 16 } // each segment has one more byte, as the slashes do
	group, entry := doc.Path(path.Collection()).ID(), name(path)+32
	inCollection := entry
	if path.Parent() != "" {
		inCollection += name(path.Parent())
	}
	for field, value := range fields {
		values, orders := []any{value}, 2
		if list, isList := value.([]any); isList {
			values, orders = list, 1 // array-contains
		}
		for _, o := range x.FieldOverrides {
			if o.CollectionGroup == group && o.FieldPath == field {
				orders = len(o.Indexes)
			}
		}
		for _, v := range values {
			indexes += orders * (inCollection + valueSize(field) + valueSize(v))
		}
	}
	for _, c := range x.Indexes {
		size, applies := inCollection, c.CollectionGroup == group
		if c.QueryScope != "COLLECTION" {
			size = entry
		}
		for _, f := range c.Fields {
			value, has := fields[f.FieldPath]
			size, applies = size+valueSize(value), applies && has
		}
		if applies {
			indexes += size
		}
	}
	return name(path) + valueSize(fields), indexes
}

func valueSize(value any) (size int) {
	switch v := value.(type) {
	case string:
		return len(v) + 1
	case bool, nil:
		return 1
	case []any:
		for _, element := range v {
			size += valueSize(element)
		}
		return size
	case map[string]any:
		for field, inner := range v {
			size += valueSize(field) + valueSize(inner)
		}
		return size + 32
	}
	return 8
}
