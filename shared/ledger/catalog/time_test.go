package catalog_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
)

// wantMistakes takes a pattern for each catalog's mistake, or "" if it has none.
func wantMistakes(t *testing.T, prefix string, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		_, err := configfile.ParseCatalog([]byte(prefix+text), day(1))
		if (err == nil) != (want == "") || !regexp.MustCompile(want).MatchString(fmt.Sprint(err)) {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}

func TestMistakesAboutTime(t *testing.T) {
	wantMistakes(t, "currencies:\n  lives:\n    refill: ", map[string]string{
		"{amount: 1, every: 1d12h, upTo: 5}": "",
		"{amount: 9, every: month, upTo: 5}": "",
		"{amount: 0, every: 30m, upTo: 5}":   `refill.amount `,
		"{amount: 1, every: 30m, upTo: -1}":  `refill.upTo `,
		"{amount: 1, every: 30m}":            `upTo`,
		"{amount: 1, every: ever, upTo: 5}":  `refill.every .* day, week, month, or a length`,
		"{amount: 1, every: 30, upTo: 5}":    `refill.every `,
		"{amount: 1, every: 0s, upTo: 5}":    `refill.every .* from 1s`,
		"{amount: 1, every: 1.5h, upTo: 5}":  `refill.every .* 1h30m`,
		"{amount: 1, every: 500ms, upTo: 5}": `refill.every `,
		"{amount: 1, every: -5m, upTo: 5}":   `refill.every `,
		"{amount: 1, every: 3651d, upTo: 5}": `refill.every .* to 3650d`,
	})
	wantMistakes(t, "products:\n  p: ", map[string]string{
		"{entitlement: vip, lasts: 30d}":                     "",
		"{paid: 1, lasts: 30d}":                              `p.lasts .* add entitlement`,
		"{paid: 1, entitlement: vip}":                        `p.entitlement .* add lasts`,
		"{kind: subscription, entitlement: vip, lasts: 30d}": `p.lasts is only for consumables`,
		"{entitlement: vip, lasts: month}":                   `p.lasts .* such as 30d`,
		`{paid: 1, name: "two\nlines"}`:                      `p.name .* one line`,
	})
	wantMistakes(t, "items:\n  a: {price: 0, lasts: 1h, limit: {count: 1, per: 23h, group: g}}\n  b: ", map[string]string{
		"{price: 1, limit: {count: 1, per: 23h, group: g}}":                        "",
		"{price: 1, limit: {count: 2, per: 23h, group: g}}":                        `b.limit differs from that of a`,
		"{price: 1, limit: {count: 1, per: day, group: g}}":                        `b.limit differs .* per: 23h`,
		"{price: 1, limit: {count: 1, per: 23h}}":                                  `b.limit .* only once`,
		"{price: 1, repeatable: true, limit: {count: 1, per: daily}}":              `b.limit.per .* day, week, month, ever, or a length`,
		"{price: 1, limit: {count: 1, per: 23h, group: a/b}}":                      `b.limit.group `,
		"{price: 1, repeatable: true, entitlement: vip}":                           `b.entitlement .* add lasts`,
		"{price: 1, lasts: forever}":                                               `b.lasts `,
		"{price: 1, requires: a/b}":                                                `b.requires `,
		"{price: 1, from: 2027-01-02T00:00:00Z, until: 2027-01-02T00:00:00Z}":      `b.until is not after from`,
		"{price: 1, from: 2027-01-02T08:00:00+09:00, until: 2027-01-02T00:00:00Z}": "",
	})
}

func TestTheCheckForGainsKnowsTime(t *testing.T) {
	const gains = `items.(buy|sell) gives more than it costs`
	wantMistakes(t, `currencies: {gold: {refill: {amount: 1, every: 1s, upTo: 5000}}}
items:
  buy: {price: 100, gives: {gold: 1000}, repeatable: true, from: 2027-01-03T00:00:00Z, until: 2027-01-05T00:00:00Z}
  sell: {price: {gold: 1000}, gives: 101, `, map[string]string{
		"repeatable: true}":                                          gains,
		"repeatable: true, from: 2027-01-05T00:00:00Z}":              "",
		"repeatable: true, from: 2027-01-04T23:59:59Z}":              gains,
		"repeatable: true, until: 2027-01-03T00:00:00Z}":             "",
		"repeatable: true, until: 2027-01-03T00:00:01Z}":             gains,
		"repeatable: true, requires: vip}":                           gains,
		"repeatable: true, lasts: 1d}":                               gains,
		"lasts: 1d}":                                                 "",
		"repeatable: true, limit: {count: 1, per: 23h}}":             "",
		"repeatable: true, limit: {count: 1, per: day, group: all}}": "",
	})
}

func TestLengths(t *testing.T) {
	for per, want := range map[catalog.Per]time.Duration{"45s": 45 * time.Second, "90m": 90 * time.Minute, "1d12h": 36 * time.Hour, "30d": 720 * time.Hour, catalog.Day: 0} {
		if got := per.Length(); got != want {
			t.Errorf("%s is %v, want %v", per, got, want)
		}
	}
}
