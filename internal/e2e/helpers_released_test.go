package e2e

import (
	"bufio"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/internal/fake/emulator"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
)

// The example's settings, in keys that the last release reads.
const releasedConfig = `
project: %s
database: coins
accountNamespace: 6f1c2a0e-8b7d-4c3a-9e55-0d2b7a4c1f90
creditFrom: 2026-01-01T00:00:00Z
googlePlay: {packageNames: [com.example.sleuth]}
appStore: {issuerId: 00000000-0000-0000-0000-000000000000, keyId: ABC123DEFG, apps: [{bundleId: com.example.sleuth, appAppleId: 1234567890}]}
currencies: {gold: {}}
products:
  coins_100: {paid: 100}
  coins_500: {paid: 500, bonus: 50}
  monthly_pass: {kind: subscription, paid: 300, entitlement: pass}
  gold_pass: {kind: subscription, paid: 1000, entitlement: gold}
items:
  hint: {price: 10, repeatable: true}
  gold_pack: {price: 50, gives: {gold: 1000}, repeatable: true, limit: {count: 3, per: day}}
limits: {requestsPerMinute: 10000, storeLookupsPerMinute: 10000}
`

// sideBySide returns a World that shares its database and its stores with a
// sandbox of the last release. Calls made inside released go to that sandbox.
func sideBySide(t *testing.T) (w *World, released func(calls func())) {
	binary := os.Getenv("COINLEDGER_RELEASED")
	if binary == "" {
		t.Skip("this test needs the last release's binary; internal/e2e/check.sh builds it and runs the test")
	}
	t.Parallel()
	project := dbtest.Project()
	settings := fmt.Sprintf(releasedConfig, project)
	w = New(t, dbtest.Open(t, project, dbtest.Database))
	w.UseRealTime()
	w.Configure(settings)
	var stores *httptest.Server
	w.Change(func(o *backend.Options) {
		o.Users, stores = backend.NewUsers(project, w.Now), httptest.NewServer(o.Stores)
	})
	t.Cleanup(stores.Close)

	configFile, rootFile := filepath.Join(t.TempDir(), "coinledger.yaml"), filepath.Join(t.TempDir(), "root.pem")
	w.Must(os.WriteFile(configFile, []byte(settings), 0o600))
	w.Must(os.WriteFile(rootFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: w.Apple.Root().Raw}), 0o600))
	sandbox := exec.CommandContext(t.Context(), binary, "sandbox", "--listen", "127.0.0.1:0", "--config", configFile, "--apple-root", rootFile,
		"--play-url", stores.URL+backend.PlayPath, "--apple-url", stores.URL+backend.ApplePath, "--apple-sandbox-url", stores.URL+backend.AppleSandboxPath)
	sandbox.Env = []string{emulator.HostVariable + "=" + dbtest.EmulatorHost(t)}
	address := startSandbox(w, sandbox)

	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(address) }}
	return w, func(calls func()) {
		w.Elsewhere = proxy
		defer func() { w.Elsewhere = nil }()
		calls()
	}
}

// startSandbox returns the URL from the sandbox's first log line.
func startSandbox(w *World, sandbox *exec.Cmd) *url.URL {
	pipe, err := sandbox.StderrPipe()
	w.Must(err)
	w.Must(sandbox.Start())
	w.T.Cleanup(func() { _ = sandbox.Wait() })
	logs := bufio.NewReader(pipe)
	line, _ := logs.ReadBytes('\n')
	go func() { _, _ = io.Copy(io.Discard, logs) }()

	var first Fields
	if json.Unmarshal(line, &first) != nil || first.Text("url") == "" {
		w.T.Fatalf("the released sandbox didn't start: %s", line)
	}
	address, err := url.Parse(first.Text("url"))
	w.Must(err)
	return address
}
