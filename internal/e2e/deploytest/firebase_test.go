package deploytest

import (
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

func TestTheFirstHookRefuses(t *testing.T) {
	for want, harm := range map[string]func(*project){
		"is deploying to studio-staging": func(p *project) { p.env["GCLOUD_PROJECT"] = "studio-staging" },
		`"location":"europe-west1"`:      func(p *project) { edit(p.t, "firebase.json", `"location": "europe-west1",`, "") },
		`"location":"asia-east1"`: func(p *project) {
			p.region, p.config = "asia-east1", strings.Replace(playOnly, "europe-west1", "asia-east1", 1)
		},
		`"database":"other"`:     func(p *project) { p.config += "database: other\n" },
		"creates only the first": func(p *project) { edit(p.t, "firebase.json", "[", `[{"database": "(default)"},`) },
		"no firebase*.json":      func(p *project) { edit(p.t, "firebase.json", "studio.yaml", "old-studio.yaml") },
		"--apple-key FILE":       func(p *project) { p.config = both },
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
	check(t, os.WriteFile("firebase.json", []byte(`{"hosting": {}, "firestore": {"rules": "mine.rules",
		"predeploy": ["npm test", "coinledger deploy --config studio.yaml --hook before"]}}`), 0o600))
	p.deploy(beforeFirebase)
}
