package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/currency"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/sheet"
)

// The fields that a column can hold.
const (
	uidField           = "uid"
	valueCurrencyField = "valueCurrency"
	countryField       = "country"
	entitlementsField  = "entitlements"
	accountTokenField  = "accountToken"

	// Each currency has these.
	paidField      = "paid"
	freeField      = "free"
	paidValueField = "paidValue"
)

// fields is in the order of reading, since a value can't be read without its currency.
var fields = []string{uidField, valueCurrencyField, countryField, entitlementsField, accountTokenField, paidField, freeField, paidValueField}

func readRows(file io.Reader, visit func(sheet.Row) error) error {
	return sheet.Read(file, uidField, "player", visit)
}

// column says what a column holds.
type column struct{ currency, field string }

// ofCurrency matches a name such as gold.paid. It takes gold_paid too, since a database's column names have no dots.
var ofCurrency = regexp.MustCompile(`^(?:(.+?) *[._ ] *)?(paid|free|paid[ _-]*value)$`)

func parseColumn(name string, c *catalog.Catalog) (column, error) {
	found := column{field: name}
	if match := ofCurrency.FindStringSubmatch(strings.ToLower(strings.TrimSpace(name))); match != nil {
		found = column{cmp.Or(match[1], catalog.Coins), match[2]}
		if !c.HasCurrency(found.currency) {
			return column{}, fmt.Errorf("the catalog has no currency %.60q; publish it first", found.currency)
		}
	}
	for _, field := range fields {
		if sheet.Simplify(field) == sheet.Simplify(found.field) && (found.currency != "") == ofCurrency.MatchString(strings.ToLower(field)) {
			return column{found.currency, field}, nil
		}
	}
	return column{}, fmt.Errorf("remove it, or use %s, or a name such as gold.paid", strings.Join(fields, ", "))
}

// player is what the previous backend holds for one uid.
type player struct {
	uid           string
	balances      wallet.Balances
	values        map[string]int64 // of the paid coins, in micros of valueCurrency, by currency
	valueCurrency string
	country       string
	entitlements  map[string]time.Time
	tokens        []string
}

// rowParser turns rows into players, and learns which columns the file has.
type rowParser struct {
	catalog *catalog.Catalog
	columns map[string]column // by the name in the file
}

// has reports whether any row had a column. One that none has is left as it is.
func (p *rowParser) has(currency, field string) bool {
	for _, c := range p.columns {
		if c == (column{currency, field}) {
			return true
		}
	}
	return false
}

// cell returns a row's text for a field that belongs to no currency.
func (p *rowParser) cell(r sheet.Row, field string) string {
	for name, text := range r.Cells {
		if p.columns[name].field == field {
			return text
		}
	}
	return ""
}

// errBadColumn ends the check, since every row would repeat it.
var errBadColumn = errors.New("can't be imported")

// names returns the names of a row's columns, in the order of fields.
func (p *rowParser) names(r sheet.Row) ([]string, error) {
	for _, name := range slices.Collect(maps.Keys(r.Cells)) {
		if !p.catalog.HasCurrency(strings.ToLower(name)) {
			continue
		}
		if parts, ok := sheet.Object(cmp.Or(r.Cells[name], "{}")); ok { // in JSON, "gold": {"paid": 1} is gold.paid
			delete(r.Cells, name)
			for part, text := range parts {
				r.Cells[name+"."+part] = text
			}
		}
	}
	names, seen := slices.Sorted(maps.Keys(r.Cells)), map[column]string{}
	for _, name := range names {
		c, known := p.columns[name]
		if !known {
			var err error
			if c, err = parseColumn(name, p.catalog); err != nil {
				return nil, fmt.Errorf("the column %.60q %w: %w", name, errBadColumn, err)
			}
			p.columns[name] = c
		}
		if other, twice := seen[c]; twice {
			return nil, fmt.Errorf("the column %q %w: it means the same as %q; remove one", name, errBadColumn, other)
		}
		seen[c] = name
	}
	slices.SortStableFunc(names, func(a, b string) int {
		return slices.Index(fields, p.columns[a].field) - slices.Index(fields, p.columns[b].field)
	})
	return names, nil
}

func (p *rowParser) parse(r sheet.Row) (player, error) {
	names, err := p.names(r)
	if err != nil {
		return player{}, err
	}
	out := player{balances: wallet.Balances{}, values: map[string]int64{}}
	for _, name := range names {
		if err := p.set(&out, p.columns[name], r, r.Cells[name]); err != nil {
			return player{}, fmt.Errorf("line %d, column %s: %.60q: %w", r.Line, name, r.Cells[name], err)
		}
	}
	if out.uid == "" {
		return player{}, fmt.Errorf("line %d, column uid: %w", r.Line, errNoUID)
	}
	return out, nil
}

func (p *rowParser) set(out *player, c column, r sheet.Row, text string) (err error) {
	if c.field != uidField && sheet.IsNull(text) {
		text = ""
	}
	switch b := out.balances[c.currency]; c.field {
	case uidField:
		out.uid, err = text, checkUID(text)
	case valueCurrencyField:
		if _, err := currency.ParseISO(text); err != nil && text != "" {
			return errors.New("write an ISO 4217 code, such as JPY")
		}
		out.valueCurrency = strings.ToUpper(text)
	case countryField:
		out.country, err = parseCountry(text)
	case entitlementsField:
		out.entitlements, err = parseEntitlements(text)
	case accountTokenField:
		out.tokens, err = parseTokens(text)
	case paidField:
		if b.Paid, err = r.Whole(text); b.Paid != 0 && !p.catalog.Currencies[c.currency].EndsAt.IsZero() {
			return errors.New("this currency has endsAt, and paid coins must never expire; import them as free")
		}
		out.balances[c.currency] = b
	case freeField:
		b.Free, err = r.Whole(text)
		out.balances[c.currency] = b
	case paidValueField:
		return out.setValue(c.currency, r, text)
	}
	return err
}

func (p *player) setValue(currencyID string, r sheet.Row, text string) error {
	unit, noUnit := currency.ParseISO(p.valueCurrency)
	switch micros, err := r.Micros(text, unit); {
	case err != nil || text == "":
		return err
	case micros < 0:
		return errors.New("it can't be negative; leave it empty for a debt")
	case p.balances[currencyID].Paid <= 0 && micros > 0:
		return errors.New("it is the value of the paid coins that are left, and there are none; write 0")
	case p.balances[currencyID].Paid <= 0:
	case noUnit != nil:
		return errors.New("it needs a valueCurrency, such as JPY")
	default:
		p.values[currencyID] = micros
	}
	return nil
}
