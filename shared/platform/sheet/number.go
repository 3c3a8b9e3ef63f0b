package sheet

import (
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/currency"
)

var (
	// What a spreadsheet makes of a long number, such as 1.2E+15.
	scientific   = regexp.MustCompile(`^-?\d([.,]\d+[eE][+-]?|[eE][+-])\d+$`)
	withExponent = regexp.MustCompile(`^-?\d(?:\.(\d+))?[eE]([+-]?\d{1,3})$`)

	withPoint = regexp.MustCompile(`^[+-]?(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?$`)
	withComma = regexp.MustCompile(`^[+-]?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?$`)
	// Marks that only ever group digits.
	groupMark = regexp.MustCompile(`[ \x{a0}\x{202f}'’](\d{3})\b`)

	withoutCommas = strings.NewReplacer(",", "")
	commaToPoint  = strings.NewReplacer(".", "", ",", ".")
)

// Whole reads a cell as a whole number. An empty cell is zero.
func (r Row) Whole(text string) (int64, error) {
	point, comma, err := readings(text)
	if err != nil {
		return 0, err
	}
	if point != nil && !point.IsInt() {
		point = nil
	}
	// Where the point is the decimal mark, "1.000" is still too likely to mean a thousand.
	if comma != nil && !comma.IsInt() || r.pointIsDecimal && (point == nil || strings.Contains(text, ",")) {
		comma = nil
	}
	return only(point, comma, 1, "write a whole number in plain digits")
}

// Micros reads a cell as an amount of money, and rounds it to millionths. An empty cell is zero.
func (r Row) Micros(text string, unit currency.Unit) (int64, error) {
	point, comma, err := readings(text)
	if err != nil {
		return 0, err
	}
	// Prices in yen or won have no decimals, so "1.200" is too likely to mean 1,200 in any file.
	decimals, _ := currency.Cash.Rounding(unit)
	if r.pointIsDecimal && point != nil && (decimals > 0 || strings.Contains(text, ",")) {
		comma = nil
	}
	return only(point, comma, 1_000_000, "write a number such as 12.99, with no currency sign")
}

// readings returns the number with a point as its decimal mark, and with a comma.
// Each is nil if the text can't be read in that way.
func readings(text string) (point, comma *big.Rat, err error) {
	const longest = 100
	text = groupMark.ReplaceAllString(strings.ReplaceAll(text, "−", "-"), "$1")
	switch {
	case text == "":
		return new(big.Rat), nil, nil
	case len(text) > longest:
		return nil, nil, nil
	case showsEveryUnit(text):
		point, _ = new(big.Rat).SetString(text)
		return point, nil, nil
	case scientific.MatchString(text):
		return nil, nil, errors.New("a spreadsheet or a database has shortened this number; export the column as plain digits")
	}
	// The patterns have checked what SetString reads.
	if withPoint.MatchString(text) {
		point, _ = new(big.Rat).SetString(withoutCommas.Replace(text))
	}
	if withComma.MatchString(text) {
		comma, _ = new(big.Rat).SetString(commaToPoint.Replace(text))
	}
	return point, comma, nil
}

// showsEveryUnit reports whether a number with an exponent has all its digits down
// to the units. 1.2345678E7 and 1.4e-14 do, while 1.2E7 may have been rounded.
func showsEveryUnit(text string) bool {
	parts := withExponent.FindStringSubmatch(text)
	if parts == nil {
		return false
	}
	exponent, err := strconv.Atoi(parts[2])
	return err == nil && exponent <= len(parts[1])
}

// only returns the reading that is left, times scale and rounded.
func only(point, comma *big.Rat, scale int64, advice string) (int64, error) {
	switch {
	case point == nil && comma == nil:
		return 0, errors.New(advice)
	case point == nil:
		point = comma
	case comma != nil && point.Cmp(comma) != 0:
		return 0, errors.New("its mark could group thousands or start decimals; write it without a thousands mark, and with other than three decimals")
	}
	n, _ := new(big.Int).SetString(point.Mul(point, big.NewRat(scale, 1)).FloatString(0), 10)
	// The sum or the difference of two such numbers is still exact in JavaScript.
	const mostBits = 52
	if n.BitLen() > mostBits {
		return 0, errors.New("it is too large")
	}
	return n.Int64(), nil
}
