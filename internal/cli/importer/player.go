package importer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/currency"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// The fields that a column can hold. The first three belong to a currency.
const (
	paidField          = "paid"
	freeField          = "free"
	paidValueField     = "paidValue"
	uidField           = "uid"
	valueCurrencyField = "valueCurrency"
	entitlementsField  = "entitlements"
	accountTokenField  = "accountToken"
)

const microsPerUnit = 1_000_000

// column says what a column holds.
type column struct{ currency, field string }

func parseColumn(name string, c *catalog.Catalog) (column, error) {
	prefix, field, hasCurrency := strings.Cut(name, ".")
	if !hasCurrency {
		prefix, field = catalog.Coins, name
	}
	id := strings.ToLower(strings.TrimSpace(prefix))
	for i, known := range []string{paidField, freeField, paidValueField, uidField, valueCurrencyField, entitlementsField, accountTokenField} {
		switch {
		case simplify(known) != simplify(field):
		case i < 3 && !c.HasCurrency(id):
			return column{}, fmt.Errorf("the catalog has no currency %.60q; publish it first", id)
		case i < 3:
			return column{id, known}, nil
		case !hasCurrency:
			return column{field: known}, nil
		}
	}
	return column{}, errors.New("remove it, or use uid, paid, free, paidValue, valueCurrency, entitlements, accountToken, or a name such as gold.paid")
}

// player is what the previous backend holds for one uid.
type player struct {
	uid           string
	balances      wallet.Balances
	values        map[string]int64 // of the paid coins, in micros of valueCurrency, by currency
	valueCurrency string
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
func (p *rowParser) cell(r row, field string) string {
	for name, text := range r.cells {
		if p.columns[name].field == field {
			return text
		}
	}
	return ""
}

// errBadColumn ends the check, since every row would repeat it.
var errBadColumn = errors.New("can't be imported")

func (p *rowParser) parse(r row) (player, error) {
	out, seen := player{balances: wallet.Balances{}, values: map[string]int64{}}, map[column]string{}
	bad := func(name string, err error) (player, error) {
		return player{}, fmt.Errorf("line %d, column %s: %.60q: %w", r.line, name, r.cells[name], err)
	}
	for _, name := range slices.Sorted(maps.Keys(r.cells)) {
		c, known := p.columns[name]
		if !known {
			var err error
			if c, err = parseColumn(name, p.catalog); err != nil {
				return out, fmt.Errorf("the column %.60q %w: %w", name, errBadColumn, err)
			}
			p.columns[name] = c
		}
		if other, twice := seen[c]; twice {
			return out, fmt.Errorf("the column %q %w: it means the same as %q; remove one", name, errBadColumn, other)
		}
		seen[c] = name
		if err := out.set(c, r.cells[name], r.pointIsDecimal); err != nil {
			return bad(name, err)
		}
	}
	if out.uid == "" {
		return bad(cmp.Or(seen[column{field: uidField}], uidField), errors.New("every row needs a uid; remove any row of totals"))
	}
	for c, name := range seen {
		_, valued := out.values[c.currency]
		switch paid := out.balances[c.currency].Paid; {
		case c.field == paidField && paid != 0 && !p.catalog.Currencies[c.currency].EndsAt.IsZero():
			return bad(name, errors.New("this currency has endsAt, and paid coins must never expire; import them as free"))
		case c.field == paidValueField && valued && out.valueCurrency == "":
			return bad(name, errors.New("it needs a valueCurrency, such as JPY"))
		case c.field == paidValueField && out.values[c.currency] > 0 && paid <= 0:
			return bad(name, errors.New("it is the value of the paid coins that are left, and there are none; write 0"))
		}
	}
	return out, nil
}

func (p *player) set(c column, text string, pointIsDecimal bool) (err error) {
	switch c.field {
	case uidField:
		if p.uid = text; footer.MatchString(text) {
			return errors.New("this looks like a row of totals or a note; remove it")
		} else if text != "" && callable.CheckUID("uid", text) != nil {
			return errors.New(`a uid has up to 128 characters, and no "/"`)
		}
		return checkText(text)
	case paidField, freeField:
		b := p.balances[c.currency]
		part := map[string]*int64{paidField: &b.Paid, freeField: &b.Free}[c.field]
		*part, err = parseNumber(text, 1, pointIsDecimal)
		p.balances[c.currency] = b
	case paidValueField:
		micros, err := parseNumber(text, microsPerUnit, pointIsDecimal)
		if micros < 0 {
			return errors.New("it can't be negative; leave it empty for a debt")
		} else if text != "" {
			p.values[c.currency] = micros
		}
		return err
	case valueCurrencyField:
		if _, err := currency.ParseISO(text); err != nil && text != "" {
			return errors.New("write an ISO 4217 code, such as JPY")
		}
		p.valueCurrency = strings.ToUpper(text)
	case entitlementsField:
		p.entitlements, err = parseEntitlements(text)
	case accountTokenField:
		const most = 10
		if scientific.MatchString(text) { // with a decimal comma it would pass as two ids
			return checkText(text)
		}
		for _, id := range splitList(text) {
			p.tokens, err = append(p.tokens, purchase.ParseAccountToken(id)), cmp.Or(err, checkText(id))
		}
		if p.tokens = slices.Compact(slices.Sorted(slices.Values(p.tokens))); len(p.tokens) > most {
			return fmt.Errorf("a player can have at most %d", most)
		}
	}
	return err
}
