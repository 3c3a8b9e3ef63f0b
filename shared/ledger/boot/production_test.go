package boot_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
)

const childVariable = "COINLEDGER_TEST_BOOT"

// Must ends its process, so each case runs in a copy of this one.
func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		os.Exit(m.Run())
	}
	configJSON, _ := io.ReadAll(os.Stdin)
	fmt.Print(boot.Must(configJSON).Config.Project)
}

func TestStart(t *testing.T) {
	// Every case names an emulator or lacks a key, so none looks for credentials.
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	host := server.Listener.Addr().String()
	firestore, cloudRun := "FIRESTORE_EMULATOR_HOST="+host, "K_SERVICE=spendcoins"
	secret := strings.Repeat("s", 31)
	shortKey, key := "COINLEDGER_LOG_KEY="+secret, "COINLEDGER_LOG_KEY="+secret+"s"

	cfg, err := configfile.Parse(coinledger.ExampleConfig, time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	configJSON, err := json.Marshal(cfg)
	if err != nil {
		t.Fatal(err)
	}

	for _, c := range []struct {
		name, extraConfig, complaint string
		env                          []string
	}{
		{"all is well", "", "", []string{firestore, key}},
		{"no key", "", "COINLEDGER_LOG_KEY", []string{firestore}},
		{"a short key", "", "at least 32", []string{firestore, shortKey}},
		{"a bad configuration", "colour: red", "config.json", []string{firestore, key}},
		{"Firestore's emulator on Cloud Run", "", "FIRESTORE_EMULATOR_HOST", []string{cloudRun, firestore, key}},
		{"Auth's emulator on Cloud Run", "", "FIREBASE_AUTH_EMULATOR_HOST", []string{cloudRun, "FIREBASE_AUTH_EMULATOR_HOST=" + host}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var stderr bytes.Buffer
			child := exec.CommandContext(t.Context(), os.Args[0])
			child.Env, child.Stderr = append(c.env, childVariable+"=1", "GOCOVERDIR="+t.TempDir()), &stderr
			child.Stdin = strings.NewReader(string(configJSON) + c.extraConfig)
			stdout, err := child.Output()
			if c.complaint == "" {
				if err != nil || string(stdout) != "demo-coinledger" {
					t.Fatalf("got %q, %v: %s", stdout, err, &stderr)
				}
				return
			}
			var line struct{ Severity, Message string }
			if child.ProcessState.ExitCode() != 1 || json.Unmarshal(stderr.Bytes(), &line) != nil ||
				line.Severity != "ERROR" || !strings.Contains(line.Message, c.complaint) || strings.Contains(stderr.String(), secret) {
				t.Errorf("want exit 1 and one error line about %s, without the key; got %v: %s", c.complaint, err, &stderr)
			}
		})
	}
}
