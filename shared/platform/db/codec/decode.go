package codec

import (
	"fmt"
	"reflect"
	"time"
)

// Decode replaces what into points to, a struct or a map[string]any, with a
// copy of the stored fields. It ignores fields that a struct doesn't have.
func Decode(stored map[string]any, into any) error {
	if m, ok := into.(*map[string]any); ok && m != nil {
		*m = clone(stored).(map[string]any)
		return nil
	}
	v := reflect.ValueOf(into)
	if v.Kind() != reflect.Pointer || v.Elem().Kind() != reflect.Struct {
		return fmt.Errorf("a document decodes into a non-nil pointer to a struct or a map[string]any, not this %T", into)
	}
	v.Elem().SetZero()
	return decode(stored, v.Elem())
}

// decode fills v, which is zero.
func decode(stored any, v reflect.Value) error {
	if stored == nil {
		return nil
	}
	kind := v.Kind()
	if kind == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		return decode(stored, v.Elem())
	}
	switch s := stored.(type) {
	case string:
		if kind == reflect.String {
			v.SetString(s)
			return nil
		}
	case int64:
		if v.CanInt() && !v.OverflowInt(s) {
			v.SetInt(s)
			return nil
		}
	case bool:
		if kind == reflect.Bool {
			v.SetBool(s)
			return nil
		}
	case time.Time:
		if t, ok := reflect.TypeAssert[*time.Time](v.Addr()); ok {
			*t = s.UTC()
			return nil
		}
	case []any:
		if kind == reflect.Slice {
			return decodeList(s, v)
		}
	case map[string]any:
		if kind == reflect.Struct && v.Type() != timeType {
			return decodeStruct(s, v)
		}
		if kind == reflect.Map && v.Type().Key().Kind() == reflect.String {
			return decodeMap(s, v)
		}
	}
	return fmt.Errorf("a stored %T doesn't fit a %v", stored, v.Type())
}

func decodeList(stored []any, v reflect.Value) error {
	v.Set(reflect.MakeSlice(v.Type(), len(stored), len(stored)))
	for i, element := range stored {
		if err := decode(element, v.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func decodeStruct(stored map[string]any, v reflect.Value) error {
	fields, err := fieldsOf(v.Type())
	if err != nil {
		return err
	}
	for _, f := range fields {
		if err := decode(stored[f.name], v.FieldByIndex(f.index)); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
	}
	return nil
}

func decodeMap(stored map[string]any, v reflect.Value) error {
	v.Set(reflect.MakeMapWithSize(v.Type(), len(stored)))
	key, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
	for name, value := range stored {
		key.SetString(name)
		element.SetZero()
		if err := decode(value, element); err != nil {
			return err
		}
		v.SetMapIndex(key, element)
	}
	return nil
}

func clone(stored any) any {
	switch s := stored.(type) {
	case []any:
		list := make([]any, len(s))
		for i, element := range s {
			list[i] = clone(element)
		}
		return list
	case map[string]any:
		fields := make(map[string]any, len(s))
		for name, value := range s {
			fields[name] = clone(value)
		}
		return fields
	case time.Time:
		return s.UTC()
	}
	return stored
}
