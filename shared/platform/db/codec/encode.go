package codec

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"
)

// Firestore's limits.
const (
	maxDepth         = 20
	maxNameBytes     = 1500
	maxDocumentBytes = 1 << 20
)

// encoder counts the bytes that Firestore counts against a document's limit.
type encoder struct{ size int }

// document returns a struct's stored fields, and the names of those left out.
func (e *encoder) document(value any) (fields map[string]any, omitted []string, err error) {
	v := reflect.Indirect(reflect.ValueOf(value))
	if v.Kind() != reflect.Struct {
		return nil, nil, fmt.Errorf("a document must be a non-nil pointer to a struct, not this %T", value)
	}
	fields, err = e.structure(v, 0, &omitted)
	switch {
	case err != nil:
		return nil, nil, err
	case len(fields)+len(omitted) == 0:
		return nil, nil, fmt.Errorf("%T has no field to store", value)
	case e.size > maxDocumentBytes:
		return nil, nil, fmt.Errorf("the document has %d bytes and may have %d", e.size, maxDocumentBytes)
	}
	return fields, omitted, nil
}

func (e *encoder) structure(v reflect.Value, depth int, omitted *[]string) (map[string]any, error) {
	fields, err := fieldsOf(v.Type())
	if err != nil {
		return nil, err
	}
	stored := make(map[string]any, len(fields)/2)
	for _, f := range fields {
		value := v.FieldByIndex(f.index)
		if f.omitEmpty && isEmpty(value) {
			if omitted != nil {
				*omitted = append(*omitted, f.name)
			}
			continue
		}
		e.size += len(f.name) + 1
		if stored[f.name], err = e.value(value, depth+1); err != nil {
			return nil, fmt.Errorf("%s: %w", f.name, err)
		}
	}
	return stored, nil
}

// Errors never quote a value or a map's key, which may be a secret.
func (e *encoder) value(v reflect.Value, depth int) (any, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("values nest more than %d deep", maxDepth)
	}
	switch v.Kind() {
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			return nil, errors.New("the text is not UTF-8")
		}
		e.size += v.Len() + 1
		return v.String(), nil
	case reflect.Int, reflect.Int64:
		e.size += 8
		return v.Int(), nil
	case reflect.Bool:
		e.size++
		return v.Bool(), nil
	case reflect.Struct:
		if v.Type() != timeType {
			return e.structure(v, depth, nil)
		}
		t, _ := reflect.TypeAssert[time.Time](v)
		t = t.UTC().Truncate(time.Microsecond)
		if year := t.Year(); year < 1 || year > 9999 {
			return nil, fmt.Errorf("the year %d is outside 1-9999", year)
		}
		e.size += 8
		return t, nil
	case reflect.Pointer, reflect.Slice, reflect.Map:
		switch {
		case v.IsNil():
			e.size++
			return nil, nil
		case v.Kind() == reflect.Pointer:
			return e.value(v.Elem(), depth)
		case v.Kind() == reflect.Slice:
			return e.list(v, depth)
		case v.Type().Key().Kind() == reflect.String:
			return e.mapping(v, depth)
		}
	}
	return nil, fmt.Errorf("a %v can't be stored", v.Type())
}

func (e *encoder) list(v reflect.Value, depth int) ([]any, error) {
	stored := make([]any, v.Len())
	for i := range stored {
		var err error
		if stored[i], err = e.value(v.Index(i), depth+1); err != nil {
			return nil, err
		}
		if _, nested := stored[i].([]any); nested {
			return nil, errors.New("a list can't directly hold a list")
		}
	}
	return stored, nil
}

func (e *encoder) mapping(v reflect.Value, depth int) (map[string]any, error) {
	stored := make(map[string]any, v.Len())
	for entries := v.MapRange(); entries.Next(); {
		key := entries.Key().String()
		err := checkName(key)
		if err != nil {
			return nil, err
		}
		e.size += len(key) + 1
		if stored[key], err = e.value(entries.Value(), depth+1); err != nil {
			return nil, err
		}
	}
	return stored, nil
}

func isEmpty(v reflect.Value) bool {
	switch {
	case v.Kind() == reflect.Slice || v.Kind() == reflect.Map:
		return v.Len() == 0
	case v.Type() == timeType: // time.Time{}.Local() is a zero time, but not the zero value
		t, _ := reflect.TypeAssert[time.Time](v)
		return t.IsZero()
	}
	return v.IsZero()
}

func checkName(name string) error {
	reserved := len(name) >= 4 && strings.HasPrefix(name, "__") && strings.HasSuffix(name, "__")
	if name == "" || len(name) > maxNameBytes || reserved || !utf8.ValidString(name) {
		return fmt.Errorf("a field's name or a map's key must be 1-%d bytes of UTF-8, and not of the form __x__", maxNameBytes)
	}
	return nil
}
