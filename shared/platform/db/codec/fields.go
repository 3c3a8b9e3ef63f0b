// Package codec turns structs into stored fields and back, and checks paths
// and writes. Every database goes through it, so they all accept and
// return the same things.
//
// A stored value is nil, a string, an int64, a bool, a time.Time (in UTC, to
// the microsecond), a []any or a map[string]any.
package codec

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"
)

var timeType = reflect.TypeFor[time.Time]()

type field struct {
	name      string
	index     []int
	omitEmpty bool
}

var fieldCache sync.Map // reflect.Type to []field

// fieldsOf lists a struct's stored fields, those of embedded structs included.
func fieldsOf(t reflect.Type) ([]field, error) {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]field), nil
	}
	fields, err := appendFields(nil, t, nil)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", t, err)
	}
	fieldCache.Store(t, fields)
	return fields, nil
}

func appendFields(fields []field, t reflect.Type, at []int) ([]field, error) {
	for f := range t.Fields() {
		tag := f.Tag.Get("firestore")
		name, option, _ := strings.Cut(tag, ",")
		index := slices.Concat(at, f.Index)
		var err error
		switch {
		case tag == "-":
		case f.Anonymous && name == "" && f.Type.Kind() == reflect.Struct && f.Type != timeType:
			fields, err = appendFields(fields, f.Type, index)
		case f.Anonymous && name == "":
			err = fmt.Errorf("embedded %v needs a name in its tag: only a struct can be flattened", f.Type)
		case !f.IsExported():
		case option != "" && option != "omitempty":
			err = fmt.Errorf("field %s has the unknown option %q", f.Name, option)
		default:
			name = cmp.Or(name, f.Name)
			// Letting one field shadow another would silently drop its value.
			if slices.ContainsFunc(fields, func(other field) bool { return other.name == name }) {
				return nil, fmt.Errorf("two fields are stored as %q", name)
			}
			err = checkName(name)
			fields = append(fields, field{name, index, option == "omitempty"})
		}
		if err != nil {
			return nil, err
		}
	}
	return fields, nil
}
