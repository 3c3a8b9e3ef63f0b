package importer

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/big"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/sheet"
)

const maxProblems = 20

// Sum is an exact total, which no number of rows can overflow.
type Sum struct {
	Paid big.Int `json:"paid"`
	Free big.Int `json:"free"`
}

// Sums is a Sum for each currency.
type Sums map[string]*Sum

func (s Sums) add(balances wallet.Balances) {
	for currency, b := range balances.NonZero() {
		if s[currency] == nil {
			s[currency] = &Sum{}
		}
		s[currency].Paid.Add(&s[currency].Paid, big.NewInt(b.Paid))
		s[currency].Free.Add(&s[currency].Free, big.NewInt(b.Free))
	}
}

// Totals describes a file, to be compared with the previous backend's own figures.
type Totals struct {
	Players       int                 `json:"players"`
	Balances      Sums                `json:"balances"`
	InDebt        int                 `json:"inDebt"`
	ValueMicros   map[string]*big.Int `json:"valueMicros"` // by ISO 4217 currency
	Entitlements  int                 `json:"entitlements"`
	NotInCatalog  int                 `json:"entitlementsNotInCatalog"`
	AccountTokens int                 `json:"accountTokens"`
}

// File is a file whose every row is good.
type File struct {
	Totals
	WritesPerSecond int // at the start of a run; see ramp

	source io.ReadSeeker
	parser rowParser
}

// Check reads a file to its end. Its error names the line, column and value of
// each of the first bad rows.
func Check(source io.ReadSeeker, c *catalog.Catalog) (*File, error) {
	f := &File{
		Totals:          Totals{Balances: Sums{}, ValueMicros: map[string]*big.Int{}},
		WritesPerSecond: FirstWritesPerSecond, source: source, parser: rowParser{c, map[string]column{}},
	}
	soldByProducts := map[string]bool{}
	for _, product := range c.Products {
		soldByProducts[product.Entitlement] = true
	}
	firstLines := map[[16]byte]int{} // by a hash, so that memory doesn't follow the length of the ids
	once := func(r sheet.Row, field, value, shown string) error {
		hash := sha256.Sum256([]byte(field + value))
		if first, twice := firstLines[[16]byte(hash[:])]; twice {
			return fmt.Errorf("line %d, column %s: %.60q: it is on line %d too; each may stand only once", r.Line, field, shown, first)
		}
		firstLines[[16]byte(hash[:])] = r.Line
		return nil
	}

	var problems []error
	err := readRows(source, func(r sheet.Row) error {
		p, err := f.parser.parse(r)
		if err == nil {
			err = once(r, uidField, p.uid, p.uid)
		}
		for i := 0; err == nil && i < len(p.tokens); i++ {
			err = once(r, accountTokenField, p.tokens[i], f.parser.cell(r, accountTokenField))
		}
		switch {
		case err == nil:
			f.add(p, func(id string) bool { _, isItem := c.Item(id); return isItem || soldByProducts[id] })
		case errors.Is(err, errBadColumn):
			return err
		case len(problems) == maxProblems:
			return errors.New("there are more bad rows after these")
		default:
			problems = append(problems, err)
		}
		return nil
	})
	if err == nil && len(problems) == 0 && f.Players == 0 {
		err = errors.New("the file has no players")
	}
	return f, errors.Join(append(problems, err)...)
}

func (t *Totals) add(p player, inCatalog func(entitlement string) bool) {
	t.Players, t.Entitlements, t.AccountTokens = t.Players+1, t.Entitlements+len(p.entitlements), t.AccountTokens+len(p.tokens)
	t.Balances.add(p.balances)
	for _, b := range p.balances {
		if b.Total() < 0 {
			t.InDebt++
			break
		}
	}
	for _, micros := range p.values {
		if t.ValueMicros[p.valueCurrency] == nil {
			t.ValueMicros[p.valueCurrency] = new(big.Int)
		}
		t.ValueMicros[p.valueCurrency].Add(t.ValueMicros[p.valueCurrency], big.NewInt(micros))
	}
	for id := range p.entitlements {
		if !inCatalog(id) {
			t.NotInCatalog++
		}
	}
}
