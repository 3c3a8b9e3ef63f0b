package deploytest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/coinledger/coinledger"
	"github.com/coinledger/coinledger/functions"
	"github.com/coinledger/coinledger/internal/cli/deploy"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

const (
	head     = "project: studio-prod\nregion: europe-west1\naccountNamespace: 0b0e7f3c-52a1-4d7e-8c55-3f1a9d6e2b44\n"
	shop     = "products: {coins_100: {paid: 100}}\nitems: {hint: {price: 10, repeatable: true}}\n"
	play     = "googlePlay: {packageNames: [com.studio.game]}\n"
	apple    = "appStore:\n  issuerId: 57246542-96fe-1a63-e053-0824d011072a\n  keyId: 2X9R4HXF34\n  apps: [{bundleId: com.studio.game, appAppleId: 42}]\n"
	playOnly = head + shop + play
	both     = playOnly + apple
	shared   = "database: (default)\n"

	appleKeyBody = "bm90IGEgcmVhbCBrZXk"
	accountTail  = "@studio-prod.iam.gserviceaccount.com"
)

// A project is a studio that deploys to a stand-in.
type project struct {
	*cloud
	t       *testing.T
	config  string
	folder  string
	product deploy.Product
	source  fstest.MapFS
	env     map[string]string
	answer  redact.Secret // that a person gives when asked for a secret; empty: nobody is there
	result  deploy.Result
}

// newProject gives the product a tiny source, so that a deployment takes milliseconds.
func newProject(t *testing.T, config string) *project {
	p := &project{cloud: newCloud(), t: t, config: config, folder: t.TempDir(), product: deploy.Coinledger, env: map[string]string{}}
	p.source = fstest.MapFS{"shared/a.go": {}}
	for _, name := range []string{"go.mod", "firestore.rules", "firestore.indexes.json"} {
		text, err := fs.ReadFile(coinledger.Source, name)
		check(t, err)
		p.source[name] = &fstest.MapFile{Data: text}
	}
	p.product.Source, p.product.Functions = p.source, nil
	p.addFunctions(functions.All...)
	return p
}

func (p *project) addFunctions(rows ...functions.Function) {
	for _, f := range rows {
		p.product.Functions = append(p.product.Functions, f)
		p.source["functions/"+f.Lower()+"/a.go"] = &fstest.MapFile{}
	}
}

func parseConfig(t *testing.T, text string) *config.Config {
	t.Helper()
	cfg, err := configfile.Parse([]byte(text), time.Time{})
	check(t, err)
	return cfg
}

// functionNames lists, in order, the functions that a configuration has.
func functionNames(t *testing.T, config string) (names []string) {
	for _, f := range functions.For(parseConfig(t, config)) {
		names = append(names, f.Name)
	}
	return slices.Sorted(slices.Values(names))
}

func pem(body string) string {
	return "-----BEGIN PRIVATE KEY-----\n" + body + "\n-----END PRIVATE KEY-----"
}

func withKey(body string) deploy.Request {
	return deploy.Request{Secrets: map[string]redact.Secret{"apple-key": redact.Secret(pem(body))}}
}

var (
	firstRun = withKey(appleKeyBody)
	again    deploy.Request
)

func member(account string) string { return "serviceAccount:coinledger-" + account + accountTail }

// try deploys, and returns all that a person would have read.
func (p *project) try(r deploy.Request) (string, error) { return p.tryWith(p.t.Context(), r) }

func (p *project) tryWith(ctx context.Context, r deploy.Request) (_ string, err error) {
	var out strings.Builder
	var saying sync.Mutex
	world := deploy.World{
		Run: p.Run, Now: p.Now, Sleep: p.Sleep,
		Getenv: func(name string) string { return p.env[name] },
		Find:   func(program string) (string, error) { return program, nil },
		Say: func(format string, args ...any) {
			saying.Lock()
			defer saying.Unlock()
			_, _ = fmt.Fprintf(&out, format+"\n", args...)
		},
	}
	if p.answer != "" {
		world.AskSecret = func(context.Context, setup.Secret) (redact.Secret, error) { return p.answer, nil }
	}
	r.Config, r.Parallel = parseConfig(p.t, p.config), cmp.Or(r.Parallel, 4)
	r.ConfigText = []byte(p.config)
	r.ConfigPath = cmp.Or(r.ConfigPath, filepath.Join(p.folder, "studio.yaml"))
	p.calls = nil
	p.result, err = deploy.Run(ctx, p.product, r, world)
	return fmt.Sprint(out.String(), p.result.ToDo, err), err
}

func (p *project) deploy(r deploy.Request) string {
	p.t.Helper()
	out, err := p.try(r)
	if err != nil {
		p.t.Fatalf("the deployment failed:\n%s", out)
	}
	return out
}

// failing makes the commands that contain some words fail.
func failing(words, message string) func(string) error {
	return func(line string) error {
		if strings.Contains(line, words) {
			return errors.New("ERROR: " + message)
		}
		return nil
	}
}

// fails requires that a deployment fails when the commands that contain some words do.
func (p *project) fails(words string, r deploy.Request) string {
	p.t.Helper()
	p.before = failing(words, "UNAVAILABLE")
	out, err := p.try(r)
	if p.before = nil; err == nil {
		p.t.Fatalf("the deployment succeeded although %q failed:\n%s", words, out)
	}
	return out
}

// refuses requires that a deployment fails with some words, and changes nothing.
func (p *project) refuses(r deploy.Request, words string) {
	p.t.Helper()
	out, err := p.try(r)
	if err == nil {
		p.t.Fatalf("the deployment succeeded:\n%s", out)
	}
	contains(p.t, err.Error(), words)
	equal(p.t, "changes", p.changes(), nil)
}

// changes lists the last run's commands that could have changed more than which APIs are on.
func (p *project) changes() (lines []string) {
	reads := []string{"list", "describe", "get", "get-iam-policy", "access", "call", "cat", "enable"}
	for _, c := range p.calls {
		if !c.flags.has("version") && !slices.ContainsFunc(c.words, func(word string) bool { return slices.Contains(reads, word) }) {
			lines = append(lines, c.String())
		}
	}
	return lines
}

// built lists the functions that the last run asked gcloud to deploy.
func (p *project) built() (names []string) {
	for _, c := range p.calls {
		if c.is("functions deploy") {
			names = append(names, c.last())
		}
	}
	return slices.Sorted(slices.Values(names))
}

func (p *project) commands() (all string) {
	for _, c := range p.calls {
		all += c.String() + "\n"
	}
	return all
}

func (p *project) sameAs(what string, other *project) {
	p.t.Helper()
	if diff := gocmp.Diff(other.holdings, p.holdings, cmpopts.IgnoreUnexported(database{}, secret{}, function{})); diff != "" {
		p.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func keys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, text string, want ...string) {
	t.Helper()
	for _, words := range want {
		if !strings.Contains(text, words) {
			t.Errorf("want %q in:\n%s", words, text)
		}
	}
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, words := range unwanted {
		if strings.Contains(text, words) {
			t.Errorf("found %q in:\n%s", words, text)
		}
	}
}
