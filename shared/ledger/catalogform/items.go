package catalogform

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/sheet"
)

// MaxFileSize is the longest spreadsheet that ReadItems reads, in bytes.
const MaxFileSize = 8 << 20

const idColumn = "id"

// Object is a catalog's file, or a part of one, as decoded JSON. In that form it keeps every key.
type Object = map[string]any

// ReadItems applies a spreadsheet to the items of a catalog, which is JSON as the
// action show gives it. It returns the whole catalog, and the items that changed.
//
// A row adds or changes the item with its id. An empty cell clears a field. An
// item without a row, and a field without a column, stay as they are.
func ReadItems(catalogJSON, file []byte) (whole, changed Object, err error) {
	if len(file) > MaxFileSize {
		return nil, nil, errors.New("the file is larger than 8 MiB; split it, and upload one part at a time")
	}
	if err := json.Unmarshal(catalogJSON, &whole); err != nil || whole == nil {
		return nil, nil, errors.New("the catalog must be a JSON object, as the action show gives it")
	}
	zoneName, _ := whole["timeZone"].(string)
	zone, err := time.LoadLocation(zoneName)
	if err != nil {
		return nil, nil, fmt.Errorf("the catalog's timeZone %.48q is unknown", zoneName)
	}
	currencies, _ := whole["currencies"].(Object)
	r := reader{items: child(whole, "items"), changed: Object{}, lines: map[string]int{}, zone: zone, unpadded: map[string]string{}}
	r.fields = Fields()["items"]
	r.known = columnsOf(r.fields, nil, slices.Sorted(maps.Keys(currencies)))
	for id := range r.items {
		if short := strings.TrimLeft(id, "0"); short != id && strings.Trim(id, "0123456789") == "" {
			r.unpadded[short] = id
		}
	}
	if err := sheet.Read(bytes.NewReader(file), idColumn, "catalog item", r.read); err != nil {
		return nil, nil, err
	}
	if len(r.lines) == 0 {
		return nil, nil, errors.New("the file has a header and no items; add a row for each item")
	}
	return whole, r.changed, nil
}

type reader struct {
	fields         []Field
	known          []column
	zone           *time.Location
	items, changed Object
	lines          map[string]int    // where each id was read
	unpadded       map[string]string // ids such as 007, by what a spreadsheet makes of them

	header  []string // the names of the last row's cells, in order
	columns []column // what those mean
}

func (r *reader) read(row sheet.Row) error {
	if err := r.apply(row); err != nil {
		return fmt.Errorf("line %d: %w", row.Line, err)
	}
	return nil
}

func (r *reader) apply(row sheet.Row) (err error) {
	if names := slices.Sorted(maps.Keys(row.Cells)); !slices.Equal(names, r.header) {
		if r.columns, err = match(names, r.known); err != nil {
			return err
		}
		r.header = names
	}
	var id string
	for name, text := range row.Cells {
		if sheet.Simplify(name) == idColumn {
			id = withoutGuard(text)
		}
	}
	if err := r.checkID(id); err != nil {
		return err
	}
	r.lines[id] = row.Line

	before, _ := r.items[id].(Object)
	item := clone(before)
	for _, c := range r.columns {
		text := row.Cells[c.name]
		if c.kind == Text && get(before, c.path) == text {
			continue // a name such as Null or #WIN! comes back as it was downloaded
		}
		value, err := c.read(row, text, r.zone)
		if err != nil {
			return fmt.Errorf("%s can't be %.48q: %w", c.name, text, err)
		}
		set(item, c.path, value)
	}
	for _, f := range r.fields {
		tidy(item, before, f)
		if f.Required && item[f.Key] == nil {
			return fmt.Errorf("%s has no %s; fill that column in, with 0 for nothing", id, f.Key)
		}
	}
	if !reflect.DeepEqual(before, item) {
		r.items[id], r.changed[id] = item, item
	}
	return nil
}

func (r *reader) checkID(id string) error {
	_, exists := r.items[id]
	switch {
	case id == "":
		return errors.New("the row has no id; fill it in, or remove the row")
	case r.lines[id] != 0:
		return fmt.Errorf("the item %s is also on line %d; remove one of the rows", id, r.lines[id])
	case exists:
		return nil
	case len(r.items) >= catalog.MaxItems:
		return fmt.Errorf("the catalog would have more than %d items; remove some first", catalog.MaxItems)
	case r.unpadded[id] != "":
		return fmt.Errorf("the id %s is probably %s without its zeros; format the column as text, and type it again", id, r.unpadded[id])
	}
	if err := sheet.CheckKey(id); err != nil {
		return fmt.Errorf("the id can't be %.48q: %w", id, err)
	}
	if m := catalog.CheckID(id); m != nil {
		return m.In("the id")
	}
	return nil
}

// child returns the object under a key, which it adds if there is none.
func child(o Object, key string) Object {
	inner, ok := o[key].(Object)
	if !ok {
		inner = Object{}
		o[key] = inner
	}
	return inner
}

func clone(o Object) Object {
	copied := make(Object, len(o))
	for key, value := range o {
		if inner, ok := value.(Object); ok {
			value = clone(inner)
		}
		copied[key] = value
	}
	return copied
}

// get returns the value at a path, or nil.
func get(value any, path []string) any {
	for _, key := range path {
		o, _ := value.(Object)
		value = o[key]
	}
	return value
}

// set puts a value at a path. Nil removes it, with any object that this leaves empty.
func set(o Object, path []string, value any) {
	key := path[0]
	if len(path) > 1 {
		inner := child(o, key)
		if set(inner, path[1:], value); len(inner) == 0 {
			delete(o, key)
		}
	} else if o[key] = value; value == nil {
		delete(o, key)
	}
}

// tidy writes amounts as a published catalog has them, so that an equal item is seen to be equal.
func tidy(item, before Object, f Field) {
	amounts, isSet := item[f.Key].(Object)
	if f.Type != Amounts || !isSet {
		return
	}
	maps.DeleteFunc(amounts, func(_ string, n any) bool { return n == 0.0 })
	if len(amounts) == 0 && !f.Required && before[f.Key] == nil {
		delete(item, f.Key)
	}
}
