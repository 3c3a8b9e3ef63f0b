package main

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalogstore"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/ledger/publish"
)

func (o *office) wantVersions(n int) {
	o.Helper()
	var history catalogstore.History
	o.run("", "catalog history --json").succeeds().decode(&history)
	if len(history.Versions) != n {
		o.Fatalf("got %+v, want %d versions", history, n)
	}
}

func TestCatalogCommands(t *testing.T) {
	o := newOffice(t)
	o.Setenv("COINLEDGER_GOOGLE_TOKEN", "google")
	const shop = `
currencies: {gold: {}, "no": {endsAt: 2099-01-01T00:00:00+09:00}}
products: {coins_100: {paid: 100, bonus: {gold: 5}, plans: {a: {bonus: 0}}}, "007": {paid: 7}, "null": {paid: 1}}
items: {hint: {price: 12, repeatable: true}, "yes": {price: 0}}
sales: [{from: 2099-01-01T00:00:00Z, until: 2099-01-02T00:00:00Z, items: {hint: {price: {"no": 1}}}}]`
	o.write("shop.yaml", shop)
	o.write("bad.yaml", "items:\n  hint: {prise: 1}")

	o.run("", "catalog history").succeeds("Nothing has been published")
	o.run("", "catalog publish --yes bad.yaml").fails("bad.yaml: line 2", "did you mean price?")
	o.run("", "catalog publish --dry-run shop.yaml").succeeds("Warning: product coins_500 disappears", "to {price: {coins: 12}")
	o.run("no\n", "catalog publish shop.yaml").fails("deploying no longer changes the catalog")
	o.wantVersions(0)

	o.run("yes\n", "catalog publish shop.yaml --reason spring").succeeds("Version 1 is in force")
	o.run("", "catalog publish shop.yaml").succeeds("None.")
	o.run("", "catalog history").succeeds("spring")

	shown := o.run("", "catalog show").succeeds("# Version 1", "hint: {price: {coins: 12}, repeatable: true}").out
	got, err := configfile.ParseCatalog([]byte(shown), time.Time{})
	o.must(err)
	want, err := configfile.ParseCatalog([]byte(shop), time.Time{})
	o.must(err)
	if publish.Fingerprint(got) != publish.Fingerprint(want) {
		t.Errorf("show printed another catalog:\n%s", shown)
	}

	o.run("", "catalog publish --yes").succeeds("Adds product coins_500", "Version 2")
	o.run("", "catalog publish --yes --version 1").succeeds("Version 3")
	o.run("", "catalog show --version 2").succeeds("coins_500")
	o.run("", "catalog publish --yes --version 4").fails("the newest is 3")
	o.wantVersions(3)

	// Somebody else publishes while the question is on the screen.
	answer := io.MultiReader(readerFunc(func() { o.run("items: {a: {price: 1}}", "catalog publish --yes -").succeeds("Version 4") }), strings.NewReader("yes\n"))
	o.runWith(t.Context(), answer, []string{"catalog", "publish"}).fails("version 4 is in force, not 3")
	o.wantVersions(4)
}

// readerFunc is an empty input that calls its function when it is read.
type readerFunc func()

func (f readerFunc) Read([]byte) (int, error) {
	f()
	return 0, io.EOF
}

func TestDoctorNamesTheCatalogInForce(t *testing.T) {
	o := newOffice(t)
	at := " --sandbox " + o.startSandbox()
	o.run("", "doctor"+at).succeeds("the deployed file's catalog is in force").hides("differs")
	o.run("products: {p: {paid: 1}}", "catalog publish --yes -"+at).succeeds()
	o.run("", "doctor"+at).succeeds("published version 1 is in force", "your file differs", "run coinledger catalog publish")
	o.run("products: {}", "catalog publish --yes -"+at).succeeds()
	o.run("", "doctor"+at).fails("every purchase would be held")
}

func TestPublishingASpreadsheetChangesOnlyItsItems(t *testing.T) {
	o := newOffice(t)
	o.Setenv("COINLEDGER_GOOGLE_TOKEN", "google")
	o.write("items.CSV", "\ufeffid;price;name\r\nhint;12\r\n'=1+1;1.200;<b>\r\n")
	o.write("typo.csv", "id,price\nhint,twelve\n")
	o.write("wrong.csv", "id,price\nhint,-1\n")

	o.run("", "catalog publish --yes typo.csv").fails("typo.csv: line 2: price can't be")
	o.run("", "catalog publish --yes wrong.csv").fails("items.hint.price.coins can't be -1").hides("line 1")
	o.wantVersions(0)
	o.run("", "catalog publish --yes items.CSV").succeeds("Adds item =1+1: {name: <b>,", "Version 1 is in force").hides("Removes")
	o.run("", "catalog show").succeeds("hint: {price: {coins: 12}, repeatable: true}", "=1+1: {name: <b>, price: {coins: 1200}}", "coins_500:", "story_manor:")
}
