package deploytest

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/firestore"

	"github.com/coinledger/coinledger"
	"github.com/coinledger/coinledger/internal/dbtest"
	"github.com/coinledger/coinledger/internal/staged"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func TestEveryStagedFolderBuildsAlone(t *testing.T) {
	t.Parallel()
	p := newProject(t, string(coinledger.ExampleConfig))
	p.env = []string{"GOPROXY=off"}
	p.deploy("--stage", "cloud/out")
	equal(t, "commands run", p.calls(""), nil)
	equal(t, "folders", p.names("out"), allFunctions)
	packages, err := os.ReadDir("../../functions")
	check(t, err)
	for _, entry := range packages {
		if entry.IsDir() {
			contains(t, strings.ToLower(strings.Join(allFunctions, " ")), entry.Name())
		}
	}

	// The build cache is keyed by path, so in one place shared/ compiles only once.
	folder := p.path("cloud/building")
	goTool := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir = folder
		cmd.Env = append(cmd.Environ(), "GOWORK=off", "GOPROXY=off")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	for _, name := range allFunctions {
		check(t, os.RemoveAll(folder))
		check(t, os.Rename(p.path("cloud/out/"+name), folder))
		equal(t, name, p.names("building"), []string{".gcloudignore", "coinledger.yaml", "function.go", "functions", "go.mod", "go.sum", "shared"})
		equal(t, name+"'s functions", p.names("building/functions"), []string{strings.ToLower(name)})
		contains(t, p.read("cloud/building/function.go"), `("`+name+`", `)
		check(t, fs.WalkDir(os.DirFS(folder), ".", func(file string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(file, "_test.go") || strings.HasSuffix(file, "testdata") {
				t.Errorf("%s: %s was staged", name, file)
			}
			return err
		}))
		goTool("build", "-buildvcs=false", "./...")

		if name != "spendCoins" && name != "verifyReceipt" {
			continue
		}
		linked := goTool("list", "-buildvcs=false", "-deps", ".")
		for _, client := range []string{"/shared/playstore\n", "/shared/appstore\n", "/androidpublisher/v3\n"} {
			equal(t, name+" links "+client, strings.Contains(linked, client), name == "verifyReceipt")
		}
	}
}

func TestStagedSpendCoins(t *testing.T) {
	id := dbtest.Project()
	p := newProject(t, strings.Replace(playOnly, "studio-prod", id, 1))
	binary, err := staged.Build(t.Context(), "spendCoins", p.path("config.yaml"), p.path("out"))
	check(t, err)

	// It plays the Auth emulator, and keeps Google's clients from looking for a metadata server.
	google := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/accounts:lookup") {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, `{"users": [{"localId": "ada"}]}`)
	}))
	defer google.Close()
	fake := google.Listener.Addr().String()
	const logKey = "COINLEDGER_LOG_KEY=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	command := func(ctx context.Context, env ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, binary)
		cmd.Env = append([]string{"FUNCTION_TARGET=spendCoins", "PORT=0", "GCE_METADATA_HOST=" + fake}, env...)
		return cmd
	}

	for variable, env := range map[string][]string{
		"FIRESTORE_EMULATOR_HOST":     {logKey, "K_SERVICE=spendcoins", "FIRESTORE_EMULATOR_HOST=" + fake},
		"FIREBASE_AUTH_EMULATOR_HOST": {logKey, "K_SERVICE=spendcoins", "FIREBASE_AUTH_EMULATOR_HOST=" + fake},
		"COINLEDGER_LOG_KEY":          {"K_SERVICE=spendcoins"},
	} {
		t.Run("refuses to start over "+variable, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			out, err := command(ctx, env...).CombinedOutput()
			if err == nil || ctx.Err() != nil {
				t.Errorf("it didn't refuse: %v", err)
			}
			contains(t, string(out), variable)
		})
	}

	t.Run("serves a spend", func(t *testing.T) {
		emulator := dbtest.EmulatorHost(t)
		t.Setenv("FIRESTORE_EMULATOR_HOST", emulator)
		t.Setenv("GCE_METADATA_HOST", fake)
		client, err := firestore.NewClientWithDatabase(t.Context(), id, "coins")
		check(t, err)
		defer func() { _ = client.Close() }()
		wallet := client.Doc("coinWallets/ada")
		coins := func(paid int64) map[string]any {
			return map[string]any{"coins": map[string]any{"paid": paid, "free": int64(0)}}
		}
		_, err = wallet.Create(t.Context(), map[string]any{"format": 1, "version": 1, "balances": coins(100)})
		check(t, err)

		address := start(t, command(t.Context(), logKey, "FIRESTORE_EMULATOR_HOST="+emulator, "FIREBASE_AUTH_EMULATOR_HOST="+fake))
		for range 2 {
			contains(t, spend(t, address, id), `"charged":{"coins":10}`)
		}

		stored, err := wallet.Get(t.Context())
		check(t, err)
		equal[any](t, "balances", stored.Data()["balances"], coins(90))
		entries, err := wallet.Collection("ledger").Documents(t.Context()).GetAll()
		check(t, err)
		equal(t, "entries", len(entries), 1)
	})
}

// start runs a function on a free port until the test ends, and returns its address.
func start(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	address := listener.Addr().String()
	check(t, listener.Close())
	cmd.Env = append(cmd.Env, "PORT="+strings.TrimPrefix(address, "127.0.0.1:"))
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	for range 600 {
		if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address); err == nil {
			check(t, conn.Close())
			return address
		}
		time.Sleep(50 * time.Millisecond)
	}
	t.Fatal("the function never listened")
	return ""
}

// spend buys a hint as ada, with the Auth emulator's kind of ID token.
func spend(t *testing.T, address, project string) string {
	t.Helper()
	now := time.Now().Unix()
	claims, err := json.Marshal(map[string]any{
		"iss": "https://securetoken.google.com/" + project, "aud": project, "sub": "ada",
		"iat": now, "auth_time": now, "exp": now + 3600,
	})
	check(t, err)
	encode := base64.RawURLEncoding.EncodeToString
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address,
		strings.NewReader(`{"data": {"idempotencyKey": "first", "itemId": "hint"}}`))
	check(t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", fmt.Sprintf("Bearer %s.%s.", encode([]byte(`{"alg":"none","typ":"JWT"}`)), encode(claims)))
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	return string(body)
}
