package importer

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/sheet"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

func check(t *testing.T, text string) (*File, []player, error) {
	t.Helper()
	c, err := configfile.ParseCatalog([]byte("currencies: {gold: {}, candy: {endsAt: 2030-01-01T00:00:00Z}}"), time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	f, err := Check(strings.NewReader(text), c)
	var players []player
	_ = readRows(strings.NewReader(text), func(r sheet.Row) error {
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
		"quotes":           strings.Replace(clean, "007,1200", ` "007", "1,200"`, 1),
		"a list in JSON":   strings.Replace(clean, "ep_1 pass=2027-02-01T00:00:00Z", `"[""ep_1"",{""id"":""pass"",""expiresAt"":""2027-02-01T00:00:00Z""}]"`, 1),
		"a list in Python": strings.Replace(clean, "ep_1 pass=2027-02-01T00:00:00Z", `"['ep_1', 'pass=2027-02-01 00:00:00 UTC']"`, 1),
		"a list in SQL":    strings.Replace(clean, "ep_1 pass=2027-02-01T00:00:00Z", `"{ep_1,pass=2027-02-01 09:00:00+09}"`, 1),
		"BigQuery's CSV, in two parts": strings.Repeat("uid,paid,free,gold_free,entitlements,paid_value,value_currency,account_token,country\n", 2) +
			"007,1200.0,-5,3,pass=2027-02-01 00:00:00.000000 UTC ep_1,12.499999999999998,EUR,NULL,\\N\n",
		"BigQuery's JSON": `{"uid":"007","paid":"1200","free":"-5","gold":{"free":"3"},"paidValue":12.500000000000002,"valueCurrency":"EUR","accountToken":[],` +
			`"entitlements":[{"id":"ep_1"},{"id":"pass","expiresAt":"2027-02-01 00:00:00 UTC"}]}`,
		"JSON Lines": "\n" + `{"uid": "007", "paid": 1200, "free": "-5", "gold": {"free": 3}, "paidValue": 12.5, "valueCurrency": "EUR",` +
			`"entitlements": ["ep_1", {"id": "pass", "expiresAt": "2027-02-01T00:00:00Z"}]}`,
	} {
		_, got, err := check(t, text)
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(player{})); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestAValueIsReadToAMillionth(t *testing.T) {
	for cells, want := range map[string]int64{
		"0.32670000000000005,USD": 326_700, "0.0000005,USD": 1, "1.4210854715202004e-14,USD": 0, "6.7E-4,USD": 670, "1.2345678E7,IDR": 12_345_678e6,
		"1.200,USD": 1_200_000, "1.200,KWD": 1_200_000, `"1,200",KRW`: 1200e6, "1200.125,KRW": 1200_125_000, "333.33,JPY": 333_330_000, "0.125,JPY": 125_000,
	} {
		if _, players, err := check(t, "uid,paid,paidValue,valueCurrency\na,5,"+cells); err != nil || players[0].values["coins"] != want {
			t.Errorf("%s: got %v and %v, want %d", cells, players, err, want)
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
		"uid\n" + strings.Repeat("a", 1<<20):              "line 2 is longer",
		"player,coins\na,5":                               "no header row",
		"uid,paid,paid \na,1,2":                           "stands twice",
		"uid,paid\n1.2E15,1":                              "a spreadsheet",
		"uid;accountToken\na;1,23457E+15":                 "a spreadsheet",
		"uid,paid\na,12 50":                               "write a whole number",
		"ada,5\nuid,paid\nzoe,6":                          "line 1 looks like a player",
		"ready{\"uid\": \"a\"}\n{\"uid\": \"b\"}":         "line 1 is not one whole JSON object",
		`{"uid": "a", "entitlements": {"pass": {"expiresAt": "2027-02-01T00:00:00Z"}}}`:        "an end",
		`{"uid": "a", "entitlements": [{"id": "pass", "expires_at": "2027-02-01T00:00:00Z"}]}`: "an end",
		`{"uid": "a", "entitlements": [{"expiresAt": "2027-02-01T00:00:00Z"}]}`:                `needs an "id"`,
		`{"uid": "a", "entitlements": {"expiresAt": null}}`:                                    `needs an "id"`,
		`{"uid": ["a"]}`:                                    "bracket",
		"[{\n  \"uid\": \"a\"\n}]":                          "line 1 starts a JSON array",
		"uid,entitlements\na,['Pro Access']":                "without spaces",
		"uid,entitlements\na,['pass']=2027-02-01T00:00:00Z": "bracket",
		"uid,entitlements\na,'pass'":                        "quote",
		"uid,entitlements\na,pass=2027-02-01 08:27:06":      "time and zone",
		"uid,entitlements\na,pass 2027-02-01 00:00:00 UTC":  "time and zone",
		"uid,entitlements\na,[object Object]":               "missing value",
		"uid,accountToken\na,undefined":                     "missing value",
		"uid,paid\nNULL,5":                                  `"NULL": it stands for a missing value`,
		"uid,paid\n#N/A,5":                                  "missing value",
		"uid,paid\n$RCAnonymousID:ab12,5":                   "RevenueCat's anonymous id",
		"uid,paid,paidValue,valueCurrency\na,5,1.200,KRW":   `column paidValue: "1.200": its mark could`,
		"uid,paid,paidValue,valueCurrency\na,5,25.000,IDR":  "its mark could",
		"uid,country\na,Japan":                              "ISO 3166",
		"uid,country\na,EU":                                 "ISO 3166",
		"uid,paid\n":                                        "no players",
		"uid,paid,free\na,1,2\nb,12":                        "line 3 ends the file before the column free",
	} {
		if _, _, err := check(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}
