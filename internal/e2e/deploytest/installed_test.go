//go:build deploy

package deploytest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/cli/deploy"
)

// studio is a machine with only the program, Node, the real Firebase CLI and a stand-in for gcloud.
type studio struct {
	*project
	bin      string
	env      []string
	rulesets map[string]string
	indexes  []string // the databases in which the CLI has created one
}

func install(t *testing.T) (bin string) {
	bin = t.TempDir()
	for program, source := range map[string]string{"coinledger": "../../../cmd/coinledger", "gcloud": "./testdata/relay"} {
		if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", filepath.Join(bin, program), source).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	check(t, os.Symlink("gcloud", filepath.Join(bin, "bq")))
	node, err := exec.LookPath("node")
	check(t, err)
	check(t, os.Symlink(node, filepath.Join(bin, "node")))
	check(t, os.Symlink(os.Getenv("COINLEDGER_FIREBASE"), filepath.Join(bin, "firebase")))
	return bin
}

func newStudio(t *testing.T, bin string) *studio {
	s := &studio{project: newProject(t, ""), bin: bin, rulesets: map[string]string{}}
	s.folder, s.now = filepath.Join(s.folder, "my game"), time.Now()
	temp := filepath.Join(s.folder, "temporary files")
	check(t, os.MkdirAll(temp, 0o750))
	// Google's limit on new accounts would make the program wait for a real minute.
	s.before = func(string) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.accountTimes = nil
		return nil
	}
	server := httptest.NewServer(s.google())
	t.Cleanup(server.Close)
	s.env = append(offline(t), "PATH="+bin, "TMPDIR="+temp, "CLOUD_URL="+server.URL, "FIREBASE_TOKEN=made-up")
	for _, name := range []string{"FIRESTORE", "FIREBASE_RULES", "FIREBASE_RESOURCEMANAGER", "FIREBASE_SERVICE_USAGE", "FIREBASE_API", "FIREBASE_GOOGLE"} {
		s.env = append(s.env, name+"_URL="+server.URL)
	}
	return s
}

// google serves gcloud's stand-in, and the APIs that the Firebase CLI calls.
func (s *studio) google() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /run", func(w http.ResponseWriter, r *http.Request) {
		var command deploy.Command
		_ = json.NewDecoder(r.Body).Decode(&command)
		out, err := s.Run(r.Context(), command)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
		_, _ = w.Write(out)
	})
	api := func(pattern string, answer func(r *http.Request, body object) any) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			var body object
			text, _ := io.ReadAll(r.Body)
			_ = json.Unmarshal(text, &body)
			s.mu.Lock()
			defer s.mu.Unlock()
			out := answer(r, body)
			if w.Header().Set("Content-Type", "application/json"); out == nil {
				w.WriteHeader(http.StatusNotFound)
				out = object{"error": object{"code": 404, "message": "not found"}}
			}
			_ = json.NewEncoder(w).Encode(out)
		})
	}
	always := func(answer any) func(*http.Request, object) any {
		return func(*http.Request, object) any { return answer }
	}
	const databases = "/v1/projects/studio-prod/databases"
	api("POST /oauth2/v3/token", always(object{"access_token": "made-up", "expires_in": 3600}))
	api("POST /v1/projects/{method}", func(_ *http.Request, body object) any { return object{"permissions": body["permissions"]} }) // also checks rules
	api("GET /v1/projects/{project}/services/{api}", always(object{"state": "ENABLED"}))
	api("GET "+databases+"/{id}", func(r *http.Request, _ object) any {
		if db := s.Databases[r.PathValue("id")]; db != nil {
			return describeDatabase(r.PathValue("id"), db)
		}
		return nil
	})
	api("POST "+databases, func(r *http.Request, body object) any {
		id := r.URL.Query().Get("databaseId")
		s.addDatabase(id, body["locationId"].(string))
		return object{"name": "projects/studio-prod/operations/1", "response": describeDatabase(id, s.Databases[id])}
	})
	api("GET /v1/projects/studio-prod/operations/1", always(object{"done": true, "response": object{"name": "a database"}}))
	api(databases+"/{id}/collectionGroups/", func(r *http.Request, _ object) any {
		if r.Method != http.MethodGet {
			s.indexes = append(s.indexes, r.PathValue("id"))
		}
		return object{}
	})
	api("GET /v1/projects/studio-prod", always(object{"projectId": "studio-prod", "projectNumber": "123456"}))
	api("GET /v1/projects/studio-prod/releases", always(object{}))
	api("POST /v1/projects/studio-prod/rulesets", func(_ *http.Request, body object) any {
		name := fmt.Sprint("projects/studio-prod/rulesets/", s.next())
		s.rulesets[name] = body["source"].(object)["files"].([]any)[0].(object)["content"].(string)
		return object{"name": name}
	})
	api("PATCH /v1/projects/studio-prod/releases/cloud.firestore/{id}", func(r *http.Request, body object) any {
		s.Databases[r.PathValue("id")].Rules = s.rulesets[body["release"].(object)["rulesetName"].(string)]
		return object{"name": "a release"}
	})
	return mux
}

func (s *studio) tryRunning(program string, args ...string) (string, error) {
	s.calls = nil
	cmd := exec.CommandContext(s.t.Context(), filepath.Join(s.bin, program), args...)
	cmd.Dir, cmd.Env = s.folder, s.env
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (s *studio) run(program string, args ...string) string {
	s.t.Helper()
	out, err := s.tryRunning(program, args...)
	if err != nil {
		log, _ := os.ReadFile(filepath.Join(s.folder, "firebase-debug.log"))
		s.t.Fatalf("%s %v: %v\n%s\n%s", program, args, err, out, log[max(0, len(log)-3000):])
	}
	return out
}

func (s *studio) write(name, text string) {
	check(s.t, os.WriteFile(filepath.Join(s.folder, name), []byte(text), 0o600))
}

func (s *studio) checkDeployed(config string) {
	s.t.Helper()
	equal(s.t, "databases", keys(s.Databases), []string{"coins"})
	db := s.Databases["coins"]
	equal(s.t, "the database", []any{db.Location, db.Protected, db.Recovery, db.Backups, db.Rules},
		[]any{"europe-west1", true, true, "daily for 14d", string(s.source["firestore.rules"].Data)})
	contains(s.t, strings.Join(s.indexes, " "), "coins")
	equal(s.t, "functions", keys(s.Functions), functionNames(s.t, config))
	contains(s.t, strings.Join(keys(s.Functions["adminConsole"].files), " "), "shared/ledger/wallet/wallet.go", "functions/adminconsole/page/index.html")
}

func TestSlowTheInstalledProgram(t *testing.T) {
	t.Parallel()
	bin := install(t)

	t.Run("firebase deploy", func(t *testing.T) {
		s := newStudio(t, bin)
		contains(t, s.run("coinledger", "init", "--project", "studio-prod", "--region", "europe-west1"), "\n  firebase deploy\n")
		s.write("coinledger.yaml", everything)
		s.env = append(s.env, "COINLEDGER_APPLE_KEY="+pem(appleKeyBody), "COINLEDGER_STRIPE_KEY=rk_live_1", "COINLEDGER_STRIPE_WEBHOOK_SECRET=whsec_1")

		check(t, os.RemoveAll(filepath.Join(s.folder, ".coinledger"))) // as in a new checkout

		out, _ := s.tryRunning("firebase", "deploy", "--project", "studio-staging")
		contains(t, out, "is deploying to studio-staging")
		contains(t, s.run("firebase", "deploy", "--dry-run"), "The plan for studio-prod")
		equal(t, "changes in a dry run", s.changes(), nil)
		equal(t, "databases", keys(s.Databases), nil)

		s.after = failing("service-accounts create", "UNAVAILABLE")
		out, err := s.tryRunning("firebase", "deploy")
		equal(t, "the CLI fails with its hook", err != nil, true)
		contains(t, out, "Command: gcloud iam service-accounts create", "\nFix: ", `the step "Set up the service accounts and their roles" failed`)
		equal(t, "the database is protected", s.Databases["coins"].Protected, true)

		s.after = nil
		s.run("firebase", "deploy")
		s.checkDeployed(everything)
		s.run("firebase", "deploy")
		equal(t, "functions built again", s.built(), nil)
	})

	t.Run("an upgrade beside the studio's own files", func(t *testing.T) {
		s := newStudio(t, bin)
		s.deployRelease()
		s.write("my game.yaml", both+sale)
		const own = `{"firestore": {"rules": "mine.rules"}, "functions": {"source": "functions"}}`
		s.write("firebase.json", own)
		contains(t, s.run("coinledger", "init", "--config", "my game.yaml", "--firebase-only"), `firebase deploy --config "firebase.my game.json" --project studio-prod`)
		s.run("firebase", "deploy", "--config", "firebase.my game.json", "--project", "studio-prod")
		s.checkDeployed(both)
		equal(t, "functions built", s.built(), functionNames(t, both))
		text, err := os.ReadFile(filepath.Join(s.folder, "firebase.json"))
		check(t, err)
		equal(t, "the studio's firebase.json", string(text), own)
	})

	t.Run("the shared database", func(t *testing.T) {
		s := newStudio(t, bin)
		db := s.addDatabase("(default)", "nam5")
		s.write("coinledger.yaml", playOnly+shared)
		s.run("coinledger", "init", "--firebase-only")
		s.run("firebase", "deploy")
		equal(t, "functions", keys(s.Functions), functionNames(t, playOnly))
		equal(t, "what the CLI deployed", []any{len(s.rulesets), len(s.indexes), db.Protected}, []any{0, 0, true})
	})

	t.Run("coinledger deploy", func(t *testing.T) {
		s := newStudio(t, bin)
		s.write("coinledger.yaml", both)
		s.write("key.p8", pem(appleKeyBody)+"\n")
		contains(t, s.run("coinledger", "deploy", "--apple-key", "key.p8"), "Google Play\n  1. In Play Console")
		s.checkDeployed(both)
		left, err := os.ReadDir(filepath.Join(s.folder, "temporary files"))
		check(t, err)
		equal(t, "temporary files", len(left), 0)
	})
}
