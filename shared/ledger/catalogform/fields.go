// Package catalogform lets people edit a catalog without writing its file. It
// lists the fields for the console's forms, and reads items from a spreadsheet.
//
// The list comes from the catalog's own types, so a field that is added there
// gets an input and a column with no change here. Nothing is validated here
// beyond what a cell means: the result is published like any other file.
package catalogform

import (
	"encoding"
	"encoding/json"
	"reflect"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
)

// Type says how a field's value is typed and shown.
type Type string

// The types. A field of any other kind isn't listed, and editors leave it as it is.
const (
	Text    Type = "text"
	Number  Type = "number"
	Switch  Type = "switch"
	Time    Type = "time"
	Amounts Type = "amounts" // a number for each currency
	Group   Type = "group"   // its Fields
	Map     Type = "map"     // its Fields, for each of several ids
)

// Field is one key of the catalog's file.
type Field struct {
	Key      string  `json:"key"`
	Type     Type    `json:"type"`
	Required bool    `json:"required,omitempty"`
	Fields   []Field `json:"fields,omitempty"`
}

// Fields returns the fields of each kind of entry, by the key that those entries are under.
func Fields() map[string][]Field {
	return map[string][]Field{
		"currencies": fieldsOf(reflect.TypeFor[catalog.Currency]()),
		"products":   fieldsOf(reflect.TypeFor[catalog.Product]()),
		"items":      fieldsOf(reflect.TypeFor[catalog.Item]()),
		"sales":      fieldsOf(reflect.TypeFor[catalog.Sale]()),
	}
}

func fieldsOf(t reflect.Type) (fields []Field) {
	for _, f := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if field := describe(f.Type); key != "" && key != "-" && field.Type != "" {
			field.Key, field.Required = key, f.Tag.Get("required") != ""
			fields = append(fields, field)
		}
	}
	return fields
}

func describe(t reflect.Type) Field {
	writesItself := t.Implements(reflect.TypeFor[encoding.TextMarshaler]()) || t.Implements(reflect.TypeFor[json.Marshaler]())
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return describe(t.Elem())
	case t == reflect.TypeFor[time.Time]():
		return Field{Type: Time}
	case t == reflect.TypeFor[catalog.Amounts]():
		return Field{Type: Amounts}
	case kind == reflect.String || writesItself:
		return Field{Type: Text}
	case kind == reflect.Bool:
		return Field{Type: Switch}
	case reflect.Zero(t).CanInt():
		return Field{Type: Number}
	case kind == reflect.Struct:
		return Field{Type: Group, Fields: fieldsOf(t)}
	case kind == reflect.Map && t.Elem().Kind() == reflect.Struct:
		return Field{Type: Map, Fields: fieldsOf(t.Elem())}
	}
	return Field{}
}
