package boot

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

// Must returns the Env of a deployed function, or ends the process, so that a
// broken deployment never takes traffic.
func Must(configJSON []byte) *Env {
	ReserveHeap()
	// On a function's one CPU, Go would run two threads, which would spend much of it waking each other.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
	log := logs.New(os.Stderr)
	env, err := production(configJSON, log)
	if err != nil {
		Fatal(log, err)
	}
	return env
}

var ballast []byte //nolint:unused // It only has to stay reachable.

// ReserveHeap allocates a block that counts as heap, but is never touched and so
// takes no memory. Without it, the heap is so small that it is collected every few
// dozen requests. A higher GOGC would also multiply the heap when it is large.
func ReserveHeap() { ballast = make([]byte, 16<<20) }

// Fatal logs why the function can't start, and exits.
func Fatal(log *slog.Logger, err error) {
	log.Error("cannot start: " + err.Error())
	os.Exit(1)
}

func production(configJSON []byte, log *slog.Logger) (*Env, error) {
	if os.Getenv("K_SERVICE") != "" {
		for _, variable := range os.Environ() {
			// With Auth's, no ID token's signature would be checked.
			if name, _, _ := strings.Cut(variable, "="); strings.HasSuffix(name, "_EMULATOR_HOST") {
				return nil, fmt.Errorf("%s is set on Cloud Run; remove it", name)
			}
		}
	}
	cfg := new(config.Config)
	if err := json.Unmarshal(configJSON, cfg); err != nil {
		return nil, fmt.Errorf("config.json is not as the deployment wrote it: %w", err)
	}
	redactor, err := redact.New(redact.Secret(os.Getenv(setup.LogKey.Variable)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", setup.LogKey.Variable, err)
	}
	firestore, err := db.OpenFirestore(context.Background(), cfg.Project, cfg.Database)
	if err != nil {
		return nil, fmt.Errorf("opening Firestore: %w", err)
	}
	return New(cfg, log, redactor, firestore, auth.NewFirebaseUsers(cfg.Project), time.Now), nil
}
