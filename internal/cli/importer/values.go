package importer

import (
	"errors"
	"math/big"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
)

var (
	// What a spreadsheet makes of a long number, such as 1.2E+15.
	scientific = regexp.MustCompile(`^-?\d([.,]\d+[eE][+-]?|[eE][+-])\d+$`)
	footer     = regexp.MustCompile(`(?i)^((grand |sub)?totals?|sum|summe|合計|합계):?$|^\(\d+ rows?\)$|^\x60{3}|^#\s`)

	withPoint = regexp.MustCompile(`^[+-]?(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?$`)
	withComma = regexp.MustCompile(`^[+-]?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?$`)
	// Marks that only ever group digits.
	groupMark = regexp.MustCompile(`[ \x{a0}\x{202f}'’](\d{3})\b`)

	entitlementWithEnd = regexp.MustCompile(`^(.+?)[=@:](\d{1,4}[-/.]\d.*)$`)
)

// parseNumber reads a number as a spreadsheet may have saved it, times scale. It
// is an error if the result isn't whole, or depends on which mark is the decimal one.
func parseNumber(text string, scale int64, pointIsDecimal bool) (int64, error) {
	if text == "" {
		return 0, nil
	}
	if scientific.MatchString(text) {
		return 0, errors.New("a spreadsheet has shortened this number; format the column as plain digits, and export it again")
	}
	text = groupMark.ReplaceAllString(strings.ReplaceAll(text, "−", "-"), "$1")
	var readings []*big.Rat
	read := func(pattern *regexp.Regexp, marks *strings.Replacer) {
		if len(text) > 40 || !pattern.MatchString(text) {
			return
		}
		n, _ := new(big.Rat).SetString(marks.Replace(text)) // the pattern has checked it
		if n.Mul(n, big.NewRat(scale, 1)); n.IsInt() {
			readings = append(readings, n)
		}
	}
	read(withPoint, strings.NewReplacer(",", ""))
	// Where the point is the decimal mark, "1.000" coins is still too likely to mean a thousand.
	if !pointIsDecimal || scale == 1 && !strings.Contains(text, ",") && len(readings) > 0 || len(readings) == 0 && scale > 1 {
		read(withComma, strings.NewReplacer(".", "", ",", "."))
	}
	switch {
	case len(readings) == 0 && scale == 1:
		return 0, errors.New("write a whole number in plain digits")
	case len(readings) == 0:
		return 0, errors.New("write a number such as 12.99, with no currency sign and at most six decimals")
	case readings[0].Cmp(readings[len(readings)-1]) != 0:
		return 0, errors.New("its mark could group thousands or start decimals; write it without a thousands mark, and with other than three decimals")
	case readings[0].Num().CmpAbs(big.NewInt(wallet.MaxAmount/2)) > 0:
		return 0, errors.New("it is too large")
	}
	return readings[0].Num().Int64(), nil
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == ',' || r == ';' })
}

// parseEntitlements reads "episode_1 pass=2027-02-01T00:00:00Z". The zero time is forever.
func parseEntitlements(text string) (map[string]time.Time, error) {
	const most = 5000 // in one commit and one document
	ends := map[string]time.Time{}
	for _, id := range splitList(strings.ReplaceAll(text, "|", " ")) { // only here, since account ids such as auth0|17 have bars
		var end time.Time
		if match := entitlementWithEnd.FindStringSubmatch(id); match != nil || strings.Contains(id, "=") {
			if match == nil || strings.Contains(match[1], "=") || end.UnmarshalText([]byte(match[2])) != nil || end.UTC().Year() < 1970 || end.UTC().Year() > 9999 {
				return nil, errors.New("write an end with its time and zone, as in pass=2027-02-01T00:00:00Z")
			}
			id, end = match[1], end.UTC().Truncate(time.Millisecond)
		}
		if mistake := catalog.CheckID(id); mistake != nil {
			return nil, mistake.In("an entitlement")
		}
		if earlier, twice := ends[id]; !twice || end.IsZero() || !earlier.IsZero() && end.After(earlier) {
			ends[id] = end
		}
	}
	if len(ends) > most {
		return nil, errors.New("a player can have at most 5,000")
	}
	return ends, nil
}

// checkText refuses an id that was damaged on its way through a spreadsheet or an editor.
func checkText(id string) error {
	switch {
	case scientific.MatchString(id):
		return errors.New("a spreadsheet has turned it into a number and lost digits; format the column as text, and export it again from the source")
	case strings.ContainsRune(id, unicode.ReplacementChar):
		return errors.New("it is not UTF-8; save the file as CSV UTF-8")
	case strings.ContainsFunc(id, func(r rune) bool { return !unicode.IsGraphic(r) }):
		return errors.New("it holds an invisible character; remove that")
	}
	return nil
}

// simplify makes "Account Token", "account_token" and "accountToken" the same.
func simplify(name string) string {
	return strings.NewReplacer(" ", "", "_", "", "-", "").Replace(strings.ToLower(strings.TrimSpace(name)))
}
