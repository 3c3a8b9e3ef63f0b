package simulation_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/check/simulation"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Any change to the backend changes which events a seed leads to, so the run goes
// on until every kind has occurred.
func TestPromisesHold(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	inspected := 0
	report, err := simulation.Run(ctx, simulation.Options{
		Seed: 3, Operations: 50_000,
		Progress: func(r simulation.Report) {
			if r.Operations >= 8000 && len(r.Missing()) == 0 {
				stop()
			}
		},
		Inspect: func(f simulation.Finished) {
			found, err := f.DB.Query(t.Context(), doc.All("coinWallets"))
			if inspected++; f.Number < inspected || err != nil || len(found) == 0 || !f.Now.After(f.Began) {
				t.Errorf("world %d is %+v, with %d wallets: %v", inspected, f, len(found), err)
			}
		},
	})
	if err != nil && !errors.Is(err, context.Canceled) || inspected != report.Worlds {
		t.Fatalf("%d of %d worlds were inspected: %v", inspected, report.Worlds, err)
	}
	if missing := report.Missing(); len(missing) > 0 {
		t.Errorf("these never occurred: %q", missing)
	}
}

func TestSeedDecidesEverything(t *testing.T) {
	digest := func(seed uint64) string {
		report, err := simulation.Run(t.Context(), simulation.Options{Seed: seed, Operations: 600})
		if err != nil {
			t.Fatal(err)
		}
		return report.Digest
	}
	first := digest(2)
	if again := digest(2); again != first {
		t.Errorf("one seed gave %s and then %s", first, again)
	}
	if digest(3) == first {
		t.Error("two seeds gave one digest")
	}
}

// sabotaged changes each commit on its way to the database.
type sabotaged struct {
	db.DB
	change func(context.Context, db.DB, []doc.Write) []doc.Write
}

func (s sabotaged) Commit(ctx context.Context, writes []doc.Write) error {
	return s.DB.Commit(ctx, s.change(ctx, s.DB, slices.Clone(writes)))
}

func updateTime(ctx context.Context, d db.DB, path doc.Path) time.Time {
	snapshots, err := d.Get(ctx, []doc.Path{path})
	if err != nil {
		panic(err)
	}
	return snapshots[0].UpdateTime
}

func inCollection(path doc.Path, collection string) bool {
	return path == doc.Path(collection+"/"+path.ID())
}

// unguardWallets writes a wallet whether or not it changed since it was read.
func unguardWallets(ctx context.Context, d db.DB, writes []doc.Write) []doc.Write {
	for i, w := range writes {
		if w.Value != nil && inCollection(w.Path, "coinWallets") {
			writes[i].UpdateTime = updateTime(ctx, d, w.Path)
		}
	}
	return writes
}

// stored returns the fields that a write would store.
func stored(ctx context.Context, w doc.Write) (fields map[string]any) {
	scratch := memdb.New()
	if err := scratch.Commit(ctx, []doc.Write{{Path: w.Path, Value: w.Value}}); err != nil {
		panic(err)
	}
	return scratch.Dump()[w.Path]
}

// rejectPending stores a pending purchase as a rejection too.
func rejectPending(ctx context.Context, d db.DB, writes []doc.Write) []doc.Write {
	type rejection struct {
		Reason    string    `firestore:"reason"`
		ReceiptID string    `firestore:"receiptId"`
		ExpireAt  time.Time `firestore:"expireAt"`
	}
	for _, w := range writes {
		if w.Value != nil && inCollection(w.Path, "coinReceipts") && stored(ctx, w)["status"] == "pending" {
			path := doc.Path("coinRejections/" + w.Path.ID())
			value := &rejection{"pending", w.Path.ID(), time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)}
			writes = append(writes, doc.Write{Path: path, Value: value, UpdateTime: updateTime(ctx, d, path)})
		}
	}
	return writes
}

// forget drops every write to collections with a name.
func forget(collection string) func(context.Context, db.DB, []doc.Write) []doc.Write {
	return func(_ context.Context, _ db.DB, writes []doc.Write) []doc.Write {
		return slices.DeleteFunc(writes, func(w doc.Write) bool { return strings.HasSuffix(w.Path.Collection(), collection) })
	}
}

// edit changes a copy of each document of a type that is written.
func edit[T any](change func(*T)) func(context.Context, db.DB, []doc.Write) []doc.Write {
	return func(_ context.Context, _ db.DB, writes []doc.Write) []doc.Write {
		for i, w := range writes {
			if value, ok := w.Value.(*T); ok {
				changed := *value
				change(&changed)
				writes[i].Value = &changed
			}
		}
		return writes
	}
}

func hurryRefills(w *wallet.Wallet) {
	if lives := w.Refills["lives"]; !lives.NextAt.IsZero() {
		lives.NextAt = lives.NextAt.Add(-time.Second)
		w.Refills = map[string]wallet.Refill{"lives": lives}
	}
}

func dropReservations(w *wallet.Wallet) { w.Reservations = nil }

func prolongPasses(e *wallet.Entitlement) {
	e.Causes = slices.Clone(e.Causes)
	for i, c := range e.Causes {
		if c.Millis > 0 {
			e.Causes[i].Millis += time.Hour.Milliseconds()
		}
	}
}

func TestDefectsAreCaught(t *testing.T) {
	for name, c := range map[string]struct {
		change func(context.Context, db.DB, []doc.Write) []doc.Write
		want   string
	}{
		"a removed precondition":                   {unguardWallets, "promise 5"},
		"a pending purchase stored as a rejection": {rejectPending, "was answered pending, which is not so"},
		"a limit that isn't counted":               {forget("limits"), "should be refused as limit_reached"},
		"an allowance that isn't counted":          {forget("coinAllowances"), "should be refused as over_allowance"},
		"a reversal that isn't marked":             {forget("reversals"), "should be refused as already_reversed"},
		"a life that comes a second early":         {edit(hurryRefills), "its timer gives"},
		"a reservation that never runs out":        {edit(dropReservations), "that are open"},
		"a pass that grows when it is stored":      {edit(prolongPasses), "its causes until"},
	} {
		t.Run(name, func(t *testing.T) {
			options := simulation.Options{Operations: 600, Sabotage: func(d db.DB) db.DB { return sabotaged{d, c.change} }}
			var report simulation.Report
			i := -1
			for i < 0 { // which seed first meets the defect changes with the backend
				if options.Seed++; options.Seed > 50 {
					t.Fatalf("no failure says %q", c.want)
				}
				report, _ = simulation.Run(t.Context(), options)
				i = slices.IndexFunc(report.Failures, func(f simulation.Failure) bool { return strings.Contains(f.Reason, c.want) })
			}
			failure := report.Failures[i]
			if trace, err := simulation.Replay(options, failure.World); err == nil || !strings.HasSuffix(trace, "FAILED: "+failure.Reason+"\n") {
				t.Errorf("the replay of %v ended otherwise: %v", failure, err)
			}
		})
	}
}
