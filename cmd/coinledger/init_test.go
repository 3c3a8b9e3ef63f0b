package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/configfile"
)

func TestInitCommand(t *testing.T) {
	o := newOffice(t)
	start := time.Now().Truncate(time.Second)
	o.run("my-game\r\n europe-west1 ", "init --config a.yaml").succeeds("firebase deploy").hides("--project")
	o.run("", "init --project my-game --region us-east1 --config", "Al's $game.yaml").succeeds(`sandbox --config 'Al'\''s $game.yaml'`, "coinledger deploy --config")
	o.run("", "init --config b.yaml --project my-game --region us-east1").succeeds("firebase deploy --config firebase.b.json --project my-game").hides("Region")
	a, err := loadConfig("a.yaml")
	o.must(err)
	b, err := loadConfig("b.yaml")
	o.must(err)
	if a.Project != "my-game" || a.Region != "europe-west1" || b.Region != "us-east1" ||
		a.AccountNamespace == b.AccountNamespace || a.CreditFrom.Before(start) || a.CreditFrom.After(time.Now()) {
		t.Errorf("wrote %+v and %+v", a, b)
	}

	text, err := os.ReadFile("a.yaml")
	o.must(err)
	filled, err := configfile.Parse(regexp.MustCompile(`(?m)^#(\w|  )`).ReplaceAll(text, []byte("$1")), time.Time{})
	if err != nil || filled.GooglePlay == nil || filled.AppStore == nil {
		t.Errorf("with the stores uncommented: %+v, %v", filled, err)
	}
}

func TestInitCommandWritesNothingFromBadAnswers(t *testing.T) {
	o := newOffice(t)
	o.run("my-game\n", "init --config new.yaml").fails("--region")
	o.run("My Game\nus-east1\n", "init --config new.yaml").fails("lower-case")
	o.run("", "init --config new.yaml --region us-east1 --project", "my-game\ndatabase: other").fails("project")
	if _, err := os.Stat("new.yaml"); err == nil {
		t.Error("a file was written")
	}
}

// latecomer creates a file while init waits for an answer.
type latecomer struct {
	*office
	*strings.Reader
}

func (l latecomer) Read(p []byte) (int, error) {
	l.write("late.yaml", "mine")
	return l.Reader.Read(p)
}

func TestInitCommandNeverOverwrites(t *testing.T) {
	o := newOffice(t)
	o.write("coinledger.yaml", "mine")
	o.run("", "init").fails("coinledger init --config studio.yaml").hides("project id")
	o.runWith(t.Context(), latecomer{o, strings.NewReader("my-game\nus-east1\n")}, []string{"init", "--config", "late.yaml"}).fails("never overwrites")
	own := []string{"firebase.json", ".firebaserc", "firestore.rules", "firestore.indexes.json", "firebase.taken.json"}
	for _, name := range own {
		o.write(name, "mine")
	}
	o.run("", "init --config taken.yaml --project my-game --region us-east1").succeeds("firebase.taken.json", "coinledger deploy --config taken.yaml")
	o.run("", "init --config taken.yaml --firebase-only").fails("firebase.taken.json")
	for _, name := range append(own, "coinledger.yaml", "late.yaml") {
		if text, _ := os.ReadFile(name); string(text) != "mine" {
			t.Errorf("%s holds %q", name, text)
		}
	}
}

func TestAPathIsQuotedForWindows(t *testing.T) {
	if got, want := shellWord("windows", `C:\Al's game\coins.yaml`), `"C:\Al's game\coins.yaml"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
