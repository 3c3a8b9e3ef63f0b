package configfile

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agext/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/config"
)

const (
	maxValues     = 650_000
	tooManyValues = "has more than 650,000 keys, list elements and comments; remove past sales, and keys that only repeat their default"
)

// A capital M after a number may mean months or minutes.
var months = regexp.MustCompile(`[0-9]M$`)

var switches = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// decoder fills Go values from the parser's nodes. The library's own decoding
// can't be used for money: it reads 010 as 8, 1.5 as 1 and a forgotten value as
// 0, and its search for repeated keys is quadratic.
type decoder struct {
	line   int // of the key or list element being read
	values int // so far, counting each use of an alias
}

func (d *decoder) decode(node *yaml.Node, into reflect.Value) *catalog.Mistake {
	node = cmp.Or(node.Alias, node)
	if len(node.Value) > 1024 {
		return &catalog.Mistake{Text: "is longer than 1,024 bytes; check the quotes and indentation around it"}
	}
	expect := func(kind yaml.Kind, valid bool, expected string) *catalog.Mistake {
		switch {
		case node.ShortTag() == "!!null":
			return &catalog.Mistake{Text: "has no value; write " + expected + ", or remove it"}
		case node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!str":
			return catalog.MistakeIf(true, "has the tag %.40q; remove the tag", node.Tag)
		case node.Kind == kind && valid:
			return nil
		}
		found := map[yaml.Kind]string{yaml.MappingNode: "a set of keys", yaml.SequenceNode: "a list"}[node.Kind]
		return catalog.MistakeIf(true, "can't be %s; write %s", cmp.Or(found, fmt.Sprintf("%.48q", node.Value)), expected)
	}
	on, isSwitch := switches[strings.ToLower(node.Value)]
	switch kind := into.Kind(); {
	case kind == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return d.decode(node, into.Elem())
	case into.Type() == reflect.TypeFor[time.Time]():
		text := strings.Replace(strings.ToUpper(node.Value), " ", "T", 1)
		t, err := time.Parse(time.RFC3339, text)
		if err != nil {
			t, err = time.Parse("2006-01-02T15:04:05Z0700", text)
		}
		into.Set(reflect.ValueOf(t.UTC()))
		return cmp.Or(expect(yaml.ScalarNode, err == nil, "a date and time with its zone, such as 2026-01-01T00:00:00Z or 2026-01-01T00:00:00+09:00"),
			expect(yaml.ScalarNode, t.UTC().Year() >= 1 && t.UTC().Year() <= 9999, "a time in the years 1 to 9999 of UTC")) // no other can be stored
	case into.Type() == reflect.TypeFor[catalog.Amounts]():
		if node.Kind != yaml.MappingNode { // a bare number means coins
			node = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: catalog.Coins, Line: d.line}, node}}
		}
		defer func() {
			maps.DeleteFunc(into.Interface().(catalog.Amounts), func(_ string, n int64) bool { return n == 0 })
		}()
	case into.CanInt():
		n, _ := strconv.ParseInt(node.Value, 10, 64)
		into.SetInt(n)
		return expect(yaml.ScalarNode, strconv.FormatInt(n, 10) == node.Value, "a whole number in plain digits, without separators or leading zeros")
	case kind == reflect.Bool:
		into.SetBool(on)
		return expect(yaml.ScalarNode, isSwitch, "true or false")
	case into.Type() == reflect.TypeFor[string](): // "entitlement: no" must not grant an entitlement called "no"
		into.SetString(node.Value)
		return cmp.Or(expect(yaml.ScalarNode, node.Value != "", "one id or name"),
			expect(yaml.ScalarNode, !isSwitch || node.Style != 0, "an id, in quotes if it really is this word"))
	case kind == reflect.String: // a keyword, in any case
		into.SetString(strings.ToLower(node.Value))
		return cmp.Or(expect(yaml.ScalarNode, node.Value != "", "one word"),
			expect(yaml.ScalarNode, !months.MatchString(node.Value), "minutes with a small m, or a month as 30d"))
	case kind == reflect.Slice:
		m := expect(yaml.SequenceNode, true, "a list, such as [a, b]")
		for i := 0; m == nil && i < len(node.Content); i++ {
			d.line = node.Content[i].Line
			into.Set(reflect.Append(into, reflect.Zero(into.Type().Elem())))
			m = d.decode(node.Content[i], into.Index(i)).In(strconv.Itoa(i))
		}
		return m
	}
	expected := `"key: value" lines, indented alike`
	if into.Type() == reflect.TypeFor[catalog.Currency]() {
		expected = "{} for a plain currency"
	} else if into.Type() == reflect.TypeFor[config.Events]() {
		expected = "{} for every type of event"
	}
	if m := expect(yaml.MappingNode, true, expected); m != nil {
		return m
	}
	return d.mapping(node, into)
}

// mapping fills a map or a struct.
func (d *decoder) mapping(node *yaml.Node, into reflect.Value) *catalog.Mistake {
	var keys []string
	var fields []reflect.StructField
	if into.Kind() == reflect.Map {
		into.Set(reflect.MakeMap(into.Type()))
	} else {
		keys, fields = keysOf(into.Type())
	}
	start, lines := d.line, map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		d.line = pair[0].Line
		var key string
		m := d.decode(pair[0], reflect.ValueOf(&key).Elem())
		field := slices.Index(keys, key)
		switch d.values++; {
		case d.values > maxValues:
			m = &catalog.Mistake{Text: "is where the file, with its aliases written out, " + tooManyValues}
		case m != nil:
			m.Text = "has a key that " + m.Text
		case pair[0].ShortTag() == "!!merge":
			m = &catalog.Mistake{Text: `merges with "<<", which hides what overrides what; write the keys out`}
		case lines[key] != 0:
			m = catalog.MistakeIf(true, "has the key %.48q twice, first on line %d; remove or rename one", key, lines[key])
		case pair[1].ShortTag() == "!!null" && strings.Trim(key, "0123456789") == "": // {paid: 1,000} has the keys paid and 000
			m = catalog.MistakeIf(true, "has the key %.48q without a value; write numbers in plain digits, without commas", key)
		case fields == nil:
			value := reflect.New(into.Type().Elem()).Elem()
			m = d.decode(pair[1], value).In(key)
			into.SetMapIndex(reflect.ValueOf(key), value)
		case field < 0:
			m = catalog.MistakeIf(true, "has the unknown key %.48q; %s", key, suggest(key, keys))
		default:
			m = d.decode(pair[1], into.FieldByIndex(fields[field].Index)).In(key)
		}
		if m != nil {
			return m
		}
		lines[key] = pair[0].Line
	}
	d.line = start
	for i, f := range fields {
		if f.Tag.Get("required") != "" && lines[keys[i]] == 0 {
			return catalog.MistakeIf(true, "lacks the key %s; add it", keys[i])
		}
	}
	return nil
}

// keysOf returns a struct's keys in the file, and the field of each.
func keysOf(t reflect.Type) (keys []string, fields []reflect.StructField) {
	for _, f := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(f.Tag.Get("json"), ","); key != "" && key != "-" {
			keys, fields = append(keys, key), append(fields, f)
		}
	}
	return keys, fields
}

// suggest says how to fix an unknown key.
func suggest(key string, known []string) string {
	distance := func(name string) int { return levenshtein.Distance(strings.ToLower(key), strings.ToLower(name), nil) }
	switch nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) }); {
	case strings.Contains(key, ":"):
		return "put a space after the colon"
	case distance(nearest) <= len(nearest)/2:
		return "did you mean " + nearest + "?"
	}
	return "check its indentation, or use one of " + strings.Join(known, ", ")
}
