package catalogform

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/sheet"
)

const shop = `{"timeZone": "Asia/Tokyo", "currencies": {"gold": {}}, "items": {
	"hint": {"price": {"coins": 10}, "repeatable": true, "limit": {"count": 3, "per": "day"}, "later": ["kept"]},
	"free": {"price": {}}, "007": {"price": {"gold": 7}}}}`

func TestASpreadsheetChangesOnlyWhatItNames(t *testing.T) {
	const hint = `"hint":{"later":["kept"],`
	for name, c := range map[string]struct{ file, want string }{
		"a price":           {"id,price\nhint,12\n", `{` + hint + `"limit":{"count":3,"per":"day"},"price":{"coins":12},"repeatable":true}}`},
		"empty cells clear": {"id,repeatable,limit.count,limit.per\nhint,,,\n", `{` + hint + `"price":{"coins":10}}}`},
		"nothing new":       {"id,price,price.gold,gives,repeatable\nhint,10,,0,TRUE\nfree,0,,,FALSE\n007,,7,,no\n", `{}`},
		"a German Excel":    {"\ufeffOur shop;;;\r\n\r\nID;Price (gold);Paid only;Notes\r\nep1;1.200;x;new\r\n;;;\r\n", `{"ep1":{"paidOnly":true,"price":{"gold":1200}}}`},
		"a guarded formula": {"id,price\n'=1+1,3\n<b>,0\n", `{"<b>":{"price":{}},"=1+1":{"price":{"coins":3}}}`},
		"wide digits":       {"id,name,price\nep1,第１話,１２\n", `{"ep1":{"name":"第１話","price":{"coins":12}}}`},
		"grouped thousands": {"id,price\nep1,\"1,200\"\n", `{"ep1":{"price":{"coins":1200}}}`},
	} {
		whole, changed, err := ReadItems([]byte(shop), []byte(c.file))
		var want Object
		if err := json.Unmarshal([]byte(c.want), &want); err != nil {
			t.Fatal(err)
		}
		if err != nil || !reflect.DeepEqual(changed, want) {
			t.Fatalf("%s: got %v, %v; want %v", name, changed, err, want)
		}
		if items := whole["items"].(Object); items["007"] == nil || len(items) < len(want) {
			t.Errorf("%s: the catalog has the items %v", name, items)
		}
	}
}

func TestANameThatLooksLikeAMissingValueSurvivesADownload(t *testing.T) {
	items := `{"items": {"a": {"name": "Null", "price": {}}, "b": {"name": "#WIN!", "price": {}}}}`
	if _, changed, err := ReadItems([]byte(items), []byte("id,name,price\na,Null,0\nb,#WIN!,0\n")); err != nil || len(changed) > 0 {
		t.Errorf("got %v, %v; want no change", changed, err)
	}
}

func TestADoubtfulSpreadsheetIsRefusedWithItsCause(t *testing.T) {
	for file, want := range map[string]string{
		"id,prise\nep1,3\n":               `the column "prise" is unknown`,
		"id,price.silver\nep1,3\n":        `the column "price.silver" is unknown`,
		"id,price,price.coins\nep1,3,4\n": "mean the same",
		"id,price\nep1,\n":                "line 2: ep1 has no price",
		"id,price\nhint,\n":               "line 2: hint has no price",
		"id,price\nep1,3\nep1,4\n":        "line 3: the item ep1 is also on line 2",
		"id,price\n,3\n":                  "line 2: the row has no id",
		"id,price\n7,3\n":                 "probably 007",
		"id,price\nep1,3\nTotal,3\n":      "row of totals",
		"id,price\nep 1,3\n":              "without spaces",
		"id,price\nep1,2.5\n":             `line 2: price can't be "2.5"`,
		"id,price\nep1,#REF!\n":           "a formula has failed",
		"id,price,paidOnly\nep1,3,WAHR\n": "write yes or no",
		"id,price,name\nep1,3,\"a\nb\"\n": "a line break",
		"id,price\n":                      "no items",
		"item,price\nep1,3\n":             "no header row with the column id",
	} {
		if _, _, err := ReadItems([]byte(shop), []byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}

func TestATimeWithoutAZoneIsInTheCatalogs(t *testing.T) {
	berlin, _ := time.LoadLocation("Europe/Berlin")
	for text, want := range map[string]string{
		"2027-02-01 09:00": "2027-02-01T08:00:00Z", "2027/7/1 9:00": "2027-07-01T07:00:00Z", "2027-02-01": "2027-01-31T23:00:00Z",
		"2027-02-01T00:00:00+09:00": "2027-01-31T15:00:00Z", "1/2/2027 9:00": "year first", "46419": "year first", "2027-03-28 02:30": "skip",
	} {
		got, err := column{kind: Time}.read(sheet.Row{}, text, berlin)
		if err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, %v; want %s", text, got, err, want)
		}
	}
}

// A field that isn't listed is kept by the editors, but a designer couldn't set it.
func TestEveryKeyOfTheCatalogIsListed(t *testing.T) {
	var check func(reflect.Type, []Field)
	check = func(of reflect.Type, fields []Field) {
		for of.Kind() != reflect.Struct {
			of = of.Elem()
		}
		for _, f := range reflect.VisibleFields(of) {
			key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			switch {
			case key == "" || key == "-":
				continue
			case len(fields) == 0 || fields[0].Key != key:
				t.Fatalf("%s.%s has no field", of, key)
			case fields[0].Fields != nil:
				check(f.Type, fields[0].Fields)
			}
			fields = fields[1:]
		}
	}
	for _, f := range reflect.VisibleFields(reflect.TypeFor[catalog.Catalog]()) {
		if key, _, _ := strings.Cut(f.Tag.Get("json"), ","); key != "" && key != "-" && key != "timeZone" {
			check(f.Type, Fields()[key])
		}
	}
}
