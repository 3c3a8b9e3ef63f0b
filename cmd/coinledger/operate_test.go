package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/oauth2"

	"github.com/coinledger/coinledger"
	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/sandbox"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

const (
	officeApp       = "org.studio.sleuth"
	officeProject   = "sleuth-prod"
	officeFunctions = "us-central1-sleuth-prod.cloudfunctions.net"
)

// office is an operator's machine with a configuration in its folder. Every
// host that it can reach is a handler in this process.
type office struct {
	*testing.T
	*backend.Instance
	hosts     map[string]http.Handler
	transport http.RoundTripper
	terminal  func() (*os.File, error)
	requests  []*http.Request
}

func newOffice(t *testing.T) *office {
	t.Chdir(t.TempDir())
	for _, name := range []string{"FIREBASE_AUTH_EMULATOR_HOST", "COINLEDGER_EMAIL", "COINLEDGER_API_KEY",
		"COINLEDGER_GOOGLE_TOKEN", "COINLEDGER_LOG_KEY", "COINLEDGER_APPLE_KEY", "PATH"} {
		t.Setenv(name, "")
	}
	o := &office{T: t}
	text := strings.NewReplacer("demo-coinledger", officeProject, "com.example.sleuth", officeApp, "6f1c2a0e", "11111111",
		"issuerId: 0", "issuerId: 1", "ABC123DEFG", "KEY456HIJK", "1234567890", "6448311069",
		"creditFrom:", "#", "PerMinute: 300", "PerMinute: 9000").Replace(string(coinledger.ExampleConfig))
	text += "currencies: {gold: {}}\n"
	o.write("coinledger.yaml", text)
	cfg, err := configfile.Parse([]byte(text), time.Time{})
	o.must(err)
	o.Instance, err = backend.New(backend.Options{Config: cfg})
	o.must(err)
	o.hosts = map[string]http.Handler{officeFunctions: o.Instance}
	o.transport = backend.InProcess{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o.requests = append(o.requests, r)
		if host := o.hosts[r.URL.Host]; host != nil {
			host.ServeHTTP(w, r)
		} else {
			t.Errorf("a request went to %s", r.URL.Host)
		}
	})}
	t.Setenv("COINLEDGER_ID_TOKEN", o.token("olga", true))
	return o
}

// startSandbox leaves the folder without a configuration, and serves the example on loopback.
func (o *office) startSandbox() (url string) {
	o.must(os.Remove("coinledger.yaml"))
	cfg, err := loadConfig("")
	o.must(err)
	server, err := sandbox.Start(sandbox.Options{Options: backend.Options{Config: cfg}})
	o.must(err)
	o.Cleanup(func() { o.must(server.Close()) })
	o.Instance, o.transport = server.Backend, &http.Transport{}
	return server.URL
}

func (o *office) must(err error) {
	o.Helper()
	if err != nil {
		o.Fatal(err)
	}
}

func (o *office) write(name, text string) { o.must(os.WriteFile(name, []byte(text), 0o700)) }

func (o *office) token(uid string, operator bool) string {
	return backend.IDToken(o.Config.Project, auth.Caller{UID: uid, Operator: operator}, time.Now())
}

// transcript is what a command printed, and how it ended.
type transcript struct {
	*testing.T
	out, said string
	err       error
}

func (o *office) run(stdin, line string, more ...string) transcript {
	return o.runWith(o.Context(), strings.NewReader(stdin), append(strings.Fields(line), more...))
}

func (o *office) runWith(ctx context.Context, stdin io.Reader, args []string) transcript {
	w := outsideWorld{o.transport, func(context.Context) oauth2.TokenSource {
		return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "the-user"})
	}, o.terminal}
	cmd := &cobra.Command{SilenceUsage: true, SilenceErrors: true}
	cmd.AddCommand(initCommand(), deployCommand(), lookupCommand(w), refundsCommand(w), creditCommand(w), transferCommand(w), eraseCommand(w), operatorsCommand(w), doctorCommand(w), catalogCommand(w))
	cmd.AddCommand(adjustCommand(w), reverseCommand(w), grantCommand(w), importCommand(), reportCommand(), exportCommand())
	var out, said bytes.Buffer
	cmd.SetArgs(args)
	cmd.SetIn(stdin)
	cmd.SetOut(&out)
	cmd.SetErr(&said)
	err := cmd.ExecuteContext(ctx)
	if err != nil {
		said.WriteString(err.Error())
	}
	return transcript{o.T, out.String(), said.String(), err}
}

func (r transcript) succeeds(words ...string) transcript {
	r.Helper()
	if r.err != nil {
		r.Fatalf("failed:\n%s%s", r.out, r.said)
	}
	return r.shows(words...)
}

func (r transcript) fails(words ...string) transcript {
	r.Helper()
	if r.err == nil {
		r.Fatalf("succeeded:\n%s%s", r.out, r.said)
	}
	return r.shows(words...)
}

func (r transcript) shows(words ...string) transcript {
	r.Helper()
	for _, word := range words {
		if !strings.Contains(strings.Join(strings.Fields(r.out+r.said), " "), word) {
			r.Errorf("no %q in:\n%s%s", word, r.out, r.said)
		}
	}
	return r
}

func (r transcript) hides(words ...string) transcript {
	r.Helper()
	for _, word := range words {
		if strings.Contains(r.out+r.said, word) {
			r.Errorf("%q is in:\n%s%s", word, r.out, r.said)
		}
	}
	return r
}

func (r transcript) decode(into any) {
	r.Helper()
	if err := json.Unmarshal([]byte(r.out), into); err != nil {
		r.Fatalf("%v in:\n%s", err, r.out)
	}
}

func (o *office) call(function, uid string, data map[string]any) error {
	client := call.Client{BaseURL: "http://functions.invalid", HTTP: &http.Client{Transport: backend.InProcess{Handler: o.Instance}}}
	return client.Call(o.Context(), function, o.token(uid, false), data, nil)
}

func (o *office) grant(uid, key string, amount int, reason string) {
	o.must(o.call("grantCoins", uid, map[string]any{"uid": uid, "idempotencyKey": key, "amount": amount, "reason": reason}))
}

// holds checks a stored balance.
func (o *office) holds(uid string, want int64) {
	o.Helper()
	read, err := o.DB.Get(o.Context(), []doc.Path{wallet.Path(uid)})
	o.must(err)
	var wallet wallet.Wallet
	if read[0].Exists() {
		o.must(read[0].Decode(&wallet))
	}
	if got := wallet.Balances["coins"].Total(); got != want {
		o.Errorf("%s holds %d coins, want %d", uid, got, want)
	}
}

func (o *office) auditOf(uid string) []operator.Action {
	page, err := o.DB.Query(o.Context(), operator.Involving(uid))
	o.must(err)
	rows, err := db.Decode[operator.Action](page)
	o.must(err)
	return rows
}

// loseAnswers lets the next n calls that aren't dry runs take effect, and
// answers them with a gateway's error.
func (o *office) loseAnswers(n int) {
	o.hosts[officeFunctions] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if n > 0 && !bytes.Contains(body, []byte(`"dryRun":true`)) {
			n--
			http.Error(w, "upstream timed out", http.StatusGatewayTimeout)
			w = httptest.NewRecorder()
		}
		o.ServeHTTP(w, r)
	})
}

func TestOperatorCommandsRefuseBadInputBeforeAnyRequest(t *testing.T) {
	o := newOffice(t)
	o.write("example.yaml", string(coinledger.ExampleConfig))
	o.write("broken.yaml", "project: sleuth-prod\nregoin: x\n")
	o.write("huge", strings.Repeat("x", maxReceiptBytes+1))
	for line, want := range map[string]string{
		"lookup":                                           "at least one of",
		"lookup --uid a --order b":                         "none of the others",
		"lookup --order b":                                 "--store",
		"lookup --uid a --config example.yaml":             "is an example",
		"lookup --uid a --config broken.yaml":              "line 2",
		"lookup --uid a --config absent.yaml":              "absent.yaml",
		"lookup --uid a --sandbox 127.0.0.1:5055":          "takes a URL",
		"lookup --uid a --sandbox http://box.invalid":      "only over https",
		"lookup --uid a --email a@b.invalid":               "--api-key",
		"lookup --store app_store --receipt-file huge":     "over 128 KiB",
		"lookup --store app_store --receipt-file -":        "empty",
		"lookup --store app_store --receipt-file TOKEN":    "--receipt-file",
		"lookup --uid a TOKEN":                             "only flags",
		"credit --uid a --receipt-id b":                    "reason",
		"erase --uid a --yes --sandbox=":                   "--sandbox is empty",
		"erase --uid a --yes --config=":                    "--config is empty",
		"erase --uid a/b --yes":                            "--uid must",
		"erase --uid a --yes":                              "gcloud auth login",
		"adjust --uid a --reason r --amount 1,000":         "whole number",
		"adjust --uid a --reason r --amount gold=1,000":    "whole number",
		"adjust --uid a --reason r --amount 1.5":           "whole number",
		"adjust --uid a --reason r --amount 0":             "can't be 0",
		"adjust --uid a --reason r --amount a=1,a=2":       "given twice",
		"adjust --uid a --reason r --amount 1 --amount 2":  "give it once",
		"adjust --uid a --reason r --amount 1 --key=":      "--key is empty",
		"reverse --uid a --reason r --entry=":              "--entry is empty",
		"grant --uid a --reason r --amount -5":             "can't be negative",
		"grant --uid a --reason r":                         "--unlock",
		"grant --uid a --reason r --amount 5 --expires 3d": "--expires",
		"operators add a --allowance=":                     "whole number",
		"operators add a --allowance =5":                   "a currency",
		"operators remvoe a":                               "add or remove",
		"operators add a --sandbox http://127.0.0.1:1":     "keeps no accounts",
	} {
		o.run("", line).fails(want).hides("TOKEN")
		if len(o.requests) > 0 {
			t.Fatalf("%q made a request", line)
		}
	}
}

func TestOperatorCommandsAgainstASandboxWithNoConfiguration(t *testing.T) {
	o := newOffice(t)
	at := "--sandbox=" + o.startSandbox()
	o.grant("ann", "k", 70, "welcome")
	o.run("y\n", "transfer --from ann --to bob --reason lost", at).succeeds("in the sandbox?")
	o.holds("bob", 70)
	o.run("", "lookup --uid bob", at).succeeds("70 (0 paid, 70 free)", "sandbox-operator")
	o.run("", "doctor", at).succeeds("ok functions", "skipped log key", "ok Google Play", "ok App Store")
	o.run("yes\n", "erase --uid bob", at).succeeds("Erased")
	o.holds("bob", 0)
}

func TestASandboxNamesItsOwnProject(t *testing.T) {
	o := newOffice(t)
	studio, err := os.ReadFile("coinledger.yaml")
	o.must(err)
	at := o.startSandbox()
	o.write("coinledger.yaml", string(studio))
	o.grant("ann", "1", 70, "welcome")
	o.run("", "lookup --uid ann --sandbox "+at).succeeds("70 (0 paid, 70 free)")
	o.run("", "lookup --uid ann --sandbox "+at+"/elsewhere").fails("is not a sandbox")
}
