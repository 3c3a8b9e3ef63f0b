package catalogform

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/width"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/sheet"
)

// column holds one value of each item.
type column struct {
	name string
	path []string // the keys that lead to the value
	kind Type
}

// columnsOf names each column by its path, as in limit.count or price.gold. The coins of an amount are also just price.
func columnsOf(fields []Field, parent, currencies []string) (columns []column) {
	for _, f := range fields {
		path := append(slices.Clip(parent), f.Key)
		name := strings.Join(path, ".")
		switch f.Type {
		case Group:
			columns = append(columns, columnsOf(f.Fields, path, currencies)...)
		case Amounts:
			columns = append(columns, column{name, append(slices.Clip(path), catalog.Coins), Number})
			for _, currency := range append([]string{catalog.Coins}, currencies...) {
				columns = append(columns, column{name + "." + currency, append(slices.Clip(path), currency), Number})
			}
		case Map:
		default:
			columns = append(columns, column{name, path, f.Type})
		}
	}
	return columns
}

var pathMarks = strings.NewReplacer(".", "", "(", "", ")", "", ":", "")

// match finds the columns that a file's names mean. A name that means none is
// refused, since it may be a misspelt price. Only notes are passed over.
func match(names []string, known []column) (columns []column, err error) {
	simple := func(name string) string { return pathMarks.Replace(sheet.Simplify(name)) }
	taken := map[string]string{}
	for _, name := range names {
		i := slices.IndexFunc(known, func(c column) bool { return c.name == name })
		if i < 0 {
			i = slices.IndexFunc(known, func(c column) bool { return simple(c.name) == simple(name) })
		}
		meaning := idColumn
		switch {
		case i >= 0:
			meaning = strings.Join(known[i].path, ".")
			columns = append(columns, column{name, known[i].path, known[i].kind})
		case slices.Contains([]string{"note", "notes", "comment", "comments", "remarks", "memo"}, simple(name)):
			continue
		case sheet.Simplify(name) != idColumn:
			var all []string
			for _, c := range known {
				all = append(all, c.name)
			}
			return nil, fmt.Errorf("the column %.48q is unknown; remove it, or call it notes, or use one of %.600s", name, strings.Join(slices.Compact(all), ", "))
		}
		if other, twice := taken[meaning]; twice {
			return nil, fmt.Errorf("the columns %q and %q mean the same; remove one", other, name)
		}
		taken[meaning] = name
	}
	return columns, nil
}

var (
	failedFormula = regexp.MustCompile(`^(#[A-Z/0]+[!?]|#N/A)$`)
	guarded       = regexp.MustCompile(`^'[=+@'-]`)
	switches      = map[string]any{"true": true, "yes": true, "y": true, "on": true, "1": true, "x": true, "false": nil, "no": nil, "n": nil, "off": nil, "0": nil}
)

// withoutGuard removes the apostrophe that keeps a spreadsheet from running text as a formula.
func withoutGuard(text string) string {
	if guarded.MatchString(text) {
		return text[1:]
	}
	return text
}

// read returns a cell's value as decoded JSON, or nil if it has none.
func (c column) read(row sheet.Row, text string, zone *time.Location) (any, error) {
	switch {
	case text == "" || sheet.IsNull(text):
		return nil, nil
	case failedFormula.MatchString(text):
		return nil, errors.New("a formula has failed; correct it")
	case strings.ContainsFunc(text, unicode.IsControl):
		return nil, errors.New("it has a line break, a tab or another control character; remove that")
	case strings.ContainsRune(text, unicode.ReplacementChar):
		return nil, errors.New("it is not UTF-8; save the file as CSV UTF-8")
	}
	if c.kind != Text {
		text = width.Narrow.String(text) // an East Asian keyboard types wide digits
	}
	switch c.kind {
	case Number:
		n, err := row.Whole(text)
		return float64(n), err
	case Switch:
		on, known := switches[strings.ToLower(text)]
		if !known {
			return nil, errors.New("write yes or no")
		}
		return on, nil
	case Time:
		t, err := readTime(text, zone)
		return t.UTC().Format(time.RFC3339Nano), err
	}
	return withoutGuard(text), nil
}

// readTime takes a time without a zone as the catalog's. The year must come first, since 1/2/2027 is two dates.
func readTime(text string, zone *time.Location) (time.Time, error) {
	if t, err := sheet.Time(text); err == nil {
		return t, nil
	}
	text = strings.NewReplacer("/", "-", "T", " ").Replace(text)
	for _, layout := range []string{"2006-1-2 15:04:05", "2006-1-2 15:04", "2006-1-2"} {
		typed, err := time.Parse(layout, text)
		if err != nil {
			continue
		}
		t, _ := time.ParseInLocation(layout, text, zone) // it has parsed once
		if t.Format(time.DateTime) != typed.Format(time.DateTime) {
			return t, fmt.Errorf("the clocks in %s skip that time; choose another", zone)
		}
		return t, nil
	}
	return time.Time{}, fmt.Errorf("write the year first, as in 2027-02-01 09:00, which is a time in %s; in a spreadsheet, give the column the format yyyy-mm-dd hh:mm", zone)
}
