package importer

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

func check(t *testing.T, text string) (*File, []player, error) {
	t.Helper()
	c, err := configfile.ParseCatalog([]byte("currencies: {gold: {}, candy: {endsAt: 2030-01-01T00:00:00Z}}"))
	if err != nil {
		t.Fatal(err)
	}
	f, err := Check(strings.NewReader(text), c)
	var players []player
	_ = readRows(strings.NewReader(text), func(r row) error {
		p, err := f.parser.parse(r)
		players = append(players, p)
		return err
	})
	return f, players, err
}

func TestFilesAsPeopleSaveThemReadTheSame(t *testing.T) {
	const clean = "uid,paid,free,gold.free,entitlements,paidValue,valueCurrency\n007,1200,-5,3,ep_1 pass=2027-02-01T00:00:00Z,12.5,EUR\n"
	want := []player{{
		uid: "007", balances: wallet.Balances{"coins": {Paid: 1200, Free: -5}, "gold": {Free: 3}}, values: map[string]int64{"coins": 12_500_000}, valueCurrency: "EUR",
		entitlements: map[string]time.Time{"ep_1": {}, "pass": time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC)},
	}}
	var utf16 strings.Builder
	for _, b := range []byte(clean) {
		utf16.Write([]byte{b, 0})
	}
	for name, text := range map[string]string{
		"a byte-order mark and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"clean":                      clean,
		"carriage returns":           strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":                     "\xff\xfe" + utf16.String(),
		"semicolons and a title": "Players, all of them;;\n;;\nUID;Paid;FREE;Gold.Free;Entitlements;Paid Value;value_currency;\n;;;\n" +
			`007;1.200;−5;3,00;"ep_1;pass=2027-02-01T09:00:00+09:00";12,50;eur;` + "\n\n",
		"no last line break":   strings.TrimSpace(strings.Replace(clean, "valueCurrency", "valueCurrency,", 1)),
		"empty cells left out": strings.Replace(clean, "valueCurrency", "valueCurrency,accountToken", 1),
		"tabs":                 strings.ReplaceAll(clean, ",", "\t"),
		"spaces in a number, and a title with one": "Players exported:,1,,,,,\n" + strings.Replace(clean, "1200", "1\u202f200", 1),
		"quotes": strings.Replace(clean, "007,1200", ` "007", "1,200"`, 1),
		"JSON Lines": "\n" + `{"uid": "007", "paid": 1200, "free": "-5", "gold": {"free": 3}, "paidValue": 12.5, "valueCurrency": "EUR",` +
			`"entitlements": ["ep_1", {"id": "pass", "expiresAt": "2027-02-01T00:00:00Z"}]}`,
	} {
		_, got, err := check(t, text)
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(player{})); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestAnAccountIDWithABarIsOneID(t *testing.T) {
	_, players, err := check(t, "uid,accountToken\na,auth0|17\nb,auth0|18\n")
	if want := []string{purchase.ParseAccountToken("auth0|17")}; err != nil || !cmp.Equal(players[0].tokens, want) {
		t.Errorf("got %v and %v, want %v", players, err, want)
	}
}

func TestABadFileIsRefusedWithItsLineColumnAndValue(t *testing.T) {
	for text, want := range map[string]string{
		"uid,paid\na,1\n\na,2":                            `line 4, column uid: "a": it is on line 2 too`,
		"title\nuid,paid\n1.2E+15,1":                      `line 3, column uid: "1.2E+15": a spreadsheet`,
		"uid;paid\na;1,2E+15":                             `line 2, column paid: "1,2E+15": a spreadsheet`,
		"uid,paid\na,1.5":                                 `column paid: "1.5": write a whole number`,
		"uid,paid\na,1.200":                               `column paid: "1.200": write a whole number`,
		"uid,paid\na,1.000":                               `"1.000": its mark could`,
		"uid;paid\na;1,000":                               `"1,000": its mark could`,
		"uid,paid\na,1,200":                               `line 2: the value "200" is in column 3`,
		"uid,paid\na,99999999999999999999":                "too large",
		"uid,paid\na,5\n(1 row)\n":                        "row of totals",
		"uid,paid\n,5":                                    "line 2, column uid",
		"uid,paid\nTotal,5":                               "row of totals",
		"uid,paid\na/b,5":                                 `"a/b"`,
		"uid,paid\ncaf\xe9,5":                             "UTF-8",
		"uid,piad\na,5":                                   `the column "piad"`,
		"uid,paid,coins.paid\na,1,2":                      "means the same",
		"uid,paid,paid\na,1,2":                            "stands twice",
		"uid,gems.paid\na,5":                              `no currency "gems"`,
		"uid,candy.paid\na,5":                             "never expire",
		"uid,paid,paidValue\na,5,1":                       "needs a valueCurrency",
		"uid,paid,paidValue,valueCurrency\na,5,1,YEN":     "ISO 4217",
		"uid,paid,paidValue,valueCurrency\na,0,1,JPY":     "there are none",
		"uid;paid;paidValue;valueCurrency\na;5;1.200;JPY": "its mark could",
		"uid,entitlements\na,pass=2027-02-01":             "time and zone",
		"uid,accountToken\na,x\nb,x":                      `line 3, column accountToken: "x"`,
		"uid,paid\n\"a,5\nb,6":                            "line 2",
		`{"uid": "a"},`:                                   "line 1 is not one whole JSON object",
		"uid\n" + strings.Repeat("a", maxLineBytes):       "line 2 is longer",
		"player,coins\na,5":                               "no header row",
		"uid,paid,paid \na,1,2":                           "stands twice",
		"uid,paid\n1.2E15,1":                              "a spreadsheet",
		"uid;accountToken\na;1,23457E+15":                 "a spreadsheet",
		"uid,paid\na,12 50":                               "write a whole number",
		"ada,5\nuid,paid\nzoe,6":                          "line 1 looks like a player",
		"ready{\"uid\": \"a\"}\n{\"uid\": \"b\"}":         "line 1 is not one whole JSON object",
		`{"uid": "a", "entitlements": {"pass": {"expiresAt": "2027-02-01T00:00:00Z"}}}`:        "an end",
		`{"uid": "a", "entitlements": [{"id": "pass", "expires_at": "2027-02-01T00:00:00Z"}]}`: "an end",
		"uid,paid\n":                 "no players",
		"uid,paid,free\na,1,2\nb,12": "line 3 ends the file before the column free",
	} {
		if _, _, err := check(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}
