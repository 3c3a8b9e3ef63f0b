package deploytest

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/cli/deploy"
)

var (
	beforeFirebase = deploy.Request{Hook: deploy.BeforeFirebase, ConfigPath: "studio.yaml"}
	afterFirebase  = deploy.Request{Hook: deploy.AfterFirebase, ConfigPath: "studio.yaml"}
)

// inFolder is a project in the folder that "coinledger init" has prepared, as the hooks see it.
func inFolder(t *testing.T, config string) *project {
	p := newProject(t, config)
	t.Chdir(p.folder)
	_, err := deploy.PrepareFirebase(p.product, parseConfig(t, config), "studio.yaml")
	check(t, err)
	p.env["GCLOUD_PROJECT"] = "studio-prod"
	return p
}

func edit(t *testing.T, file, old, replacement string) {
	t.Helper()
	text, err := os.ReadFile(file)
	check(t, err)
	contains(t, string(text), old)
	check(t, os.WriteFile(file, []byte(strings.Replace(string(text), old, replacement, 1)), 0o600))
}

func TestTheDatabaseThatTheFirebaseCLICreatesIsProtectedFirst(t *testing.T) {
	p := inFolder(t, both)
	p.answer = "the wrong file"
	check(t, os.RemoveAll(".coinledger")) // as in a new checkout
	p.deploy(beforeFirebase)
	equal(t, "changes by the first hook", p.changes(), nil)
	_, err := os.Stat(".coinledger/firestore.rules")
	check(t, err)

	db := p.addDatabase("coins", "europe-west1")
	out, _ := p.try(afterFirebase)
	contains(t, out, "not a .p8 key")
	equal(t, "protection", []bool{db.Protected, db.Recovery}, []bool{true, true})
	p.now, p.answer = p.now.Add(48*time.Hour), firstRun.Secrets["apple-key"]
	p.deploy(beforeFirebase)
	p.deploy(afterFirebase)
	equal(t, "functions", keys(p.Functions), functionNames(t, both))
	lacks(t, p.commands(), "firebase deploy")
}

func TestAnyRunProtectsTheFirebaseCLIsDatabaseBeforeItCanFail(t *testing.T) {
	for _, next := range []deploy.Request{afterFirebase, beforeFirebase, {ConfigPath: "studio.yaml"}} {
		p := inFolder(t, playOnly)
		p.deploy(beforeFirebase)
		db := p.addDatabase("coins", "europe-west1")
		p.now = p.now.Add(48 * time.Hour)
		p.fails("services enable", next)
		equal(t, "protected by the hook "+string(next.Hook), db.Protected, true)

		p.deploy(afterFirebase)
		equal(t, "point-in-time recovery", db.Recovery, true)
		p.deploy(beforeFirebase)
		equal(t, "changes by a later dry run", p.changes(), nil)
	}
}

func TestAnOutdatedFirebaseFileIsNotOverwritten(t *testing.T) {
	p := inFolder(t, playOnly)
	check(t, os.WriteFile("firebase.studio.json", []byte("{}"), 0o600))
	_, err := deploy.PrepareFirebase(p.product, parseConfig(t, playOnly+shared), "studio.yaml")
	contains(t, fmt.Sprint(err), "firebase.studio.json exists and differs")
}

func TestTheFirstHookRefuses(t *testing.T) {
	for want, harm := range map[string]func(*project){
		"is deploying to studio-staging": func(p *project) { p.env["GCLOUD_PROJECT"] = "studio-staging" },
		`"location":"europe-west1"`:      func(p *project) { edit(p.t, "firebase.json", `"location": "europe-west1",`, "") },
		`"location":"asia-east1"`: func(p *project) {
			p.region, p.config = "asia-east1", strings.Replace(playOnly, "europe-west1", "asia-east1", 1)
		},
		`"database":"other"`:             func(p *project) { p.config += "database: other\n" },
		"creates only the first":         func(p *project) { edit(p.t, "firebase.json", "[", `[{"database": "(default)"},`) },
		"no firebase*.json":              func(p *project) { edit(p.t, "firebase.json", "studio.yaml", "old-studio.yaml") },
		"lacks coinledger's second hook": func(p *project) { edit(p.t, "firebase.json", "postdeploy", "postDeployment") },
		`says "15.9.0"`:                  func(p *project) { p.firebaseVersion = "15.9.0" },
		"or later on your PATH":          func(p *project) { p.before = failing("--version", "not found") },
		"--apple-key FILE":               func(p *project) { p.config = both },
		// Our rules would replace the studio's.
		`"database":"(default)"`: func(p *project) { p.config += shared; edit(p.t, "firebase.json", `"coins"`, `"(default)"`) },
		// The CLI would create an empty one.
		"Restore a backup": func(p *project) { p.deploy(again); clear(p.Databases) },
		"would replace all its rules": func(p *project) {
			p.deploy(beforeFirebase) // a dry run
			p.now = p.now.Add(24 * time.Hour)
			p.addDatabase("coins", "europe-west1")
		},
	} {
		t.Run(want, func(t *testing.T) {
			p := inFolder(t, playOnly)
			harm(p)
			p.refuses(beforeFirebase, want)
		})
	}
}

func TestTheHooksMayJoinTheStudiosOwnEntry(t *testing.T) {
	p := inFolder(t, playOnly+shared)
	p.addDatabase("(default)", "nam5")
	check(t, os.WriteFile("firebase.json", []byte("\uFEFF"+`{"hosting": {"ignore": ["**/*.map", "a\"//b", "**/x"]}, // the CLI allows "comments"
		"firestore": {"rules": "mine.rules", /* and
		these */ "predeploy": ["npm test", "coinledger deploy --config studio.yaml --hook before"],
		"postdeploy": "coinledger deploy --config studio.yaml --hook after"}}`), 0o600))
	p.firebaseVersion = "13.0.0" // it has no database to create
	p.deploy(beforeFirebase)
}
