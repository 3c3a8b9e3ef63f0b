// Package bench measures the backend over HTTP, in processes of its own on
// Google's Firestore emulator, and holds each figure against its target.
// What happened to the money is read from Firestore, never from the answers.
// The parts that only count calls run in this process, on the in-memory database.
//
// Counts of RPCs, reads and writes carry over to production. Times don't: they
// mean something only as ratios within one run, on a quiet machine.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/internal/fake/emulator"
)

// Options size a run. Defaults gives the sizes that the targets are set for.
type Options struct {
	Program  string    // the coinledger executable; if it is empty, Run builds one
	Progress io.Writer // may be nil
	Parts    []string

	// race
	Instances []int
	Accounts  int
	Rounds    int // per account and item
	RPCDelay  time.Duration

	Entries int // history: in the long wallet; calls: twice those of the large one
	Spends  int // node: measured, after as many to warm up
	Starts  int // node
	UIDs    int // memory and books
	Items   int // catalog, which also uses Spends and Starts

	Purchases  int // outage
	Guests     int // junk
	ClockSpeed int // outage and junk: how many times faster than real time
}

// Defaults returns the full run.
func Defaults() Options {
	return Options{
		Parts:     []string{"race", "history", "node", "memory", "outage", "junk", "audit", "bodies", "catalog", "books", "calls", "prices", "orders"},
		Instances: []int{1, 2, 4}, Accounts: 10, Rounds: 3, RPCDelay: 10 * time.Millisecond,
		Entries: 10_000, Spends: 5_000, Starts: 9, UIDs: 100_000, Items: 50_000, Purchases: 5_000, Guests: 100, ClockSpeed: 5,
	}
}

var parts = map[string]func(context.Context, *lab) error{
	"race": races, "history": history, "node": againstNode, "memory": memory,
	"outage": outage, "junk": junk, "audit": auditCost, "bodies": bodies, "catalog": catalogSize, "books": importAndReport,
	"calls": calls, "prices": prices, "orders": largeOrders,
}

func needsProgram(part string) bool {
	return slices.Contains([]string{"race", "history", "memory", "bodies", "catalog", "books"}, part)
}

// build compiles one of this repository's commands.
func build(ctx context.Context, folder, executable string) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", executable, "github.com/coinledger/coinledger/"+folder)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", folder, err, out)
	}
	return nil
}

func (o Options) check() error {
	for _, part := range o.Parts {
		if parts[part] == nil {
			return fmt.Errorf("there is no part %q; choose among %s", part, strings.Join(slices.Sorted(maps.Keys(parts)), ", "))
		}
	}
	if len(o.Parts) == 0 || len(o.Instances) == 0 {
		return errors.New("parts and instances can't be empty")
	}
	if o.RPCDelay < 0 || o.RPCDelay > time.Second {
		return fmt.Errorf("the RPC delay must be 0 to 1s, not %v", o.RPCDelay)
	}
	within := func(name string, n, least, most int) error {
		if n < least || n > most {
			return fmt.Errorf("%s must be %d to %d, not %d", name, least, most, n)
		}
		return nil
	}
	return errors.Join(
		// With more instances than this, none would get two requests of a burst.
		cmp.Or(within("instances", slices.Min(o.Instances), 1, burst/2), within("instances", slices.Max(o.Instances), 1, burst/2)),
		within("accounts", o.Accounts, 1, 1000), within("rounds", o.Rounds, 1, 100),
		within("entries", o.Entries, shortHistory, 1_000_000), within("spends", o.Spends, workers, 1_000_000),
		within("starts", o.Starts, 1, 100), within("uids", o.UIDs, memorySamples, 1_000_000), within("items", o.Items, 2, 50_000),
		within("purchases", o.Purchases, 1, 100_000), within("guests", o.Guests, 1, 10_000), within("clock speed", o.ClockSpeed, 1, 100),
	)
}

// Run runs the chosen parts. A missed target is not an error. After an error
// the report holds what was measured until then.
func Run(ctx context.Context, o Options) (*Report, error) {
	report := new(Report)
	if err := o.check(); err != nil {
		return report, err
	}
	if o.Progress == nil {
		o.Progress = io.Discard
	}
	dir, err := os.MkdirTemp("", "coinledger-bench-")
	if err != nil {
		return report, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if o.Program == "" && slices.ContainsFunc(o.Parts, needsProgram) {
		o.Program = filepath.Join(dir, "coinledger")
		if err := build(ctx, "cmd/coinledger", o.Program); err != nil {
			return report, err
		}
	}
	firestore, err := emulator.Start(ctx)
	if err != nil {
		return report, err
	}
	defer firestore.Stop()

	for _, name := range o.Parts {
		l, err := newLab(ctx, o, report, firestore, dir)
		if err == nil {
			err = parts[name](ctx, l)
			l.close()
		}
		if err != nil {
			return report, fmt.Errorf("%s: %w", name, err)
		}
	}
	return report, nil
}
