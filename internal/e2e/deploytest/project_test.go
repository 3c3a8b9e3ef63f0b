//go:build deploy

package deploytest

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/coinledger/coinledger/functions"
)

const (
	script = "../../../deploy.sh"

	head     = "project: studio-prod\nregion: europe-west1\naccountNamespace: 0b0e7f3c-52a1-4d7e-8c55-3f1a9d6e2b44\n"
	catalog  = "products: {coins_100: {paid: 100}}\nitems: {hint: {price: 10, repeatable: true}}\n"
	play     = "googlePlay: {packageNames: [com.studio.game]}\n"
	apple    = "appStore:\n  issuerId: 57246542-96fe-1a63-e053-0824d011072a\n  keyId: 2X9R4HXF34\n  apps: [{bundleId: com.studio.game, appAppleId: 42}]\n"
	playOnly = head + catalog + play
	both     = playOnly + apple

	appleKeyBody = "bm90IGEgcmVhbCBrZXk"
	accountTail  = "@studio-prod.iam.gserviceaccount.com"
)

var allFunctions = func() (names []string) {
	for _, f := range functions.All {
		names = append(names, f.Name)
	}
	return slices.Sorted(slices.Values(names))
}()

// A project is a Google Cloud project as testdata/standin keeps it.
type project struct {
	t      *testing.T
	dir    string
	env    []string
	script string
}

func newProject(t *testing.T, config string) *project {
	t.Helper()
	need(t, "bash")
	// The space catches a missing pair of quotes.
	p := &project{t: t, script: script, dir: filepath.Join(t.TempDir(), "my game")}
	for _, sub := range []string{"bin", "cloud", "tmp"} {
		check(t, os.MkdirAll(p.path(sub), 0o750))
	}
	standin, err := filepath.Abs("testdata/standin")
	check(t, err)
	for _, name := range []string{"gcloud", "firebase", "sleep"} {
		check(t, os.Symlink(standin, p.path("bin/"+name)))
	}
	p.write("cloud/scheduler-regions", "asia-east1\neurope-west2\neurope-west1\nus-central1\n")
	p.write("config.yaml", config)
	p.write("key.p8", pem(appleKeyBody))
	return p
}

func pem(body string) string {
	return "-----BEGIN PRIVATE KEY-----\n" + body + "\n-----END PRIVATE KEY-----\n"
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) write(name, text string) {
	p.t.Helper()
	check(p.t, os.MkdirAll(filepath.Dir(p.path(name)), 0o750))
	check(p.t, os.WriteFile(p.path(name), []byte(text), 0o600))
}

func (p *project) read(name string) string {
	p.t.Helper()
	text, err := os.ReadFile(p.path(name))
	check(p.t, err)
	return strings.TrimSuffix(string(text), "\n")
}

// names lists the resources of one kind.
func (p *project) names(kind string) []string {
	p.t.Helper()
	entries, err := os.ReadDir(p.path("cloud/" + kind))
	if !errors.Is(err, fs.ErrNotExist) {
		check(p.t, err)
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// versions matches what differs between two deployments of the same function.
var versions = regexp.MustCompile(`(time|revision)-[0-9]+|=[0-9a-f]{40}$`)

// state is every file of the project, by its path, without the functions' versions.
func (p *project) state() map[string]string {
	p.t.Helper()
	files := map[string]string{}
	check(p.t, fs.WalkDir(os.DirFS(p.path("cloud")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = versions.ReplaceAllString(p.read("cloud/"+name), "")
		}
		return err
	}))
	return files
}

// command prepares a run of deploy.sh from the project's folder.
func (p *project) command(args ...string) *exec.Cmd {
	p.t.Helper()
	p.write("calls", "")
	check(p.t, os.RemoveAll(p.path("begun")))
	path, err := filepath.Abs(p.script)
	check(p.t, err)
	cmd := exec.CommandContext(p.t.Context(), "bash", append([]string{path, "--config", "config.yaml"}, args...)...)
	cmd.Dir = p.dir
	cmd.Env = append(cmd.Environ(), "BASH_COMPAT=32", "CLOUD="+p.path("cloud"), "TMPDIR="+p.path("tmp"),
		"PATH="+p.path("bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	cmd.Env = append(cmd.Env, p.env...)
	return cmd
}

// try runs deploy.sh, and returns all that it printed.
func (p *project) try(args ...string) (string, error) {
	p.t.Helper()
	out, err := p.command(args...).CombinedOutput()
	if left, _ := os.ReadDir(p.path("tmp")); len(left) > 0 {
		p.t.Errorf("deploy.sh left temporary files: %v", left)
	}
	return string(out), err
}

func (p *project) deploy(args ...string) string {
	p.t.Helper()
	out, err := p.try(args...)
	if err != nil {
		p.t.Fatalf("deploy.sh %v: %v\n%s", args, err, out)
	}
	return out
}

// fails runs deploy.sh with one of the stand-in's failures set, and requires that it fails.
func (p *project) fails(failure string, args ...string) string {
	p.t.Helper()
	p.env = []string{failure}
	out, err := p.try(args...)
	p.env = nil
	if err == nil {
		p.t.Fatalf("deploy.sh succeeded despite %s:\n%s", failure, out)
	}
	return out
}

// built lists the functions that the last run asked gcloud to deploy.
func (p *project) built() []string {
	p.t.Helper()
	var names []string
	for _, call := range p.calls("gcloud functions deploy") {
		names = append(names, call[3])
	}
	slices.Sort(names)
	return names
}

// edit replaces text in one of the project's files.
func (p *project) edit(name, old, replacement string) {
	p.t.Helper()
	contains(p.t, p.read(name), old)
	p.write(name, strings.Replace(p.read(name), old, replacement, 1))
}

// calls returns the last run's commands that begin with the given words.
func (p *project) calls(words string) [][]string {
	p.t.Helper()
	var calls [][]string
	for line := range strings.Lines(p.read("calls")) {
		if strings.HasPrefix(line, strings.ReplaceAll(words, " ", "\t")) {
			calls = append(calls, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
		}
	}
	return calls
}

// wantCall requires one command that begins with the given words, and has the given arguments.
func (p *project) wantCall(words string, args ...string) {
	p.t.Helper()
	calls := p.calls(words)
	if len(calls) != 1 {
		p.t.Fatalf("%q was run %d times, want once", words, len(calls))
	}
	for _, arg := range args {
		if !slices.Contains(calls[0], arg) {
			p.t.Errorf("%q lacks %s", calls[0], arg)
		}
	}
}

func need(t *testing.T, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		t.Skipf("%s is not installed", program)
	}
	return path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("want %q in:\n%s", want, text)
	}
}
