// Package simulation tests the backend's promises under faults, from a seed.
//
// A run is many short, independent worlds. In each, players, operators and the
// stores act through the real HTTP handlers, on the in-memory database and the
// store simulators. One request runs at a time, which makes a world exactly
// replayable. Races come from the hook at every call to the database, a store
// or Auth: it may run other operations to their end on other instances, fail
// the call, or kill the instance.
//
// The model shares no code with the ledger. It knows what the stores sold and
// what was asked and answered, and from the database it takes only the order in
// which things happened: every entry and every change of owner must be one that
// it can justify. After a quiet period, nothing may be left undone either.
package simulation

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/platform/db"
)

// Worlds run side by side in batches of this many, and are summed up in order.
const batchSize = 16

// Options describes a run.
type Options struct {
	Seed       uint64
	Operations int // at least this many: worlds are never cut short
	// Sabotage, if set, wraps each world's database below the model's sight,
	// to show that a defect is caught.
	Sabotage func(db.DB) db.DB
	Progress func(Report) // called after each batch of worlds
	// Inspect, if set, is called with each finished world, one at a time and in order.
	Inspect func(Finished)
}

// Finished is a world in which every promise held, and nothing is left to do.
type Finished struct {
	Number     int
	DB         db.DB
	Config     *config.Config // as deployed; a published catalog is in DB
	Began, Now time.Time      // by the world's clock
}

// Report says what really happened.
type Report struct {
	Worlds, Operations, Requests int
	Counts                       map[string]int // by kind of operation, fault and outcome
	Digest                       string         // of every trace and every final database
	Failures                     []Failure
}

// Failure is a broken promise in one world.
type Failure struct {
	World  int
	Reason string
}

// Run simulates worlds until it has done enough operations, or a batch fails.
func Run(ctx context.Context, o Options) (Report, error) {
	if o.Operations < 1 {
		return Report{}, errors.New("the number of operations must be at least 1")
	}
	report, digest := Report{Counts: map[string]int{}}, sha256.New()
	for report.Operations < o.Operations && len(report.Failures) == 0 {
		if err := ctx.Err(); err != nil {
			return report, err
		}
		var batch []*world
		for planned := report.Operations; planned < o.Operations && len(batch) < batchSize; {
			w := newWorld(o, report.Worlds+len(batch)+1)
			batch, planned = append(batch, w), planned+w.size
		}
		runAll(batch)
		for _, w := range batch {
			report.add(w)
			digest.Write(w.digest.Sum(nil))
			if o.Inspect != nil && w.failure == "" {
				o.Inspect(w.finished())
			}
		}
		report.Digest = hex.EncodeToString(digest.Sum(nil)[:16])
		if o.Progress != nil {
			o.Progress(report)
		}
	}
	if len(report.Failures) > 0 {
		first := report.Failures[0]
		return report, fmt.Errorf("world %d of seed %d: %s", first.World, o.Seed, first.Reason)
	}
	return report, nil
}

// Replay runs one world of a run, counted from 1, and returns its trace.
func Replay(o Options, number int) (trace string, err error) {
	w := newWorld(o, number)
	w.transcript = &strings.Builder{}
	if w.run(); w.failure != "" {
		err = fmt.Errorf("world %d of seed %d: %s", number, o.Seed, w.failure)
	}
	return w.transcript.String(), err
}

func runAll(worlds []*world) {
	var running sync.WaitGroup
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	for _, w := range worlds {
		slots <- struct{}{}
		running.Go(func() {
			w.run()
			<-slots
		})
	}
	running.Wait()
}

func (w *world) finished() Finished {
	f := Finished{Number: w.number, DB: w.memory, Config: w.config, Began: epoch, Now: w.now()}
	if !w.creditFrom.IsZero() {
		f.Began = epoch.Add(-pastLength)
	}
	return f
}

func (r *Report) add(w *world) {
	r.Worlds++
	r.Operations += w.operations
	r.Requests += w.requests
	for kind, n := range w.counts {
		r.Counts[kind] += n
	}
	if w.failure != "" {
		r.Failures = append(r.Failures, Failure{w.number, w.failure})
	}
}

// Missing lists the kinds of operation, fault and outcome that never occurred.
// A run that misses one has proved nothing about it.
func (r Report) Missing() []string {
	kinds := slices.Concat(expected, webExpected)
	for _, op := range operations {
		kinds = append(kinds, "operation: "+op.name)
	}
	return slices.DeleteFunc(kinds, func(kind string) bool { return r.Counts[kind] > 0 })
}

var expected = []string{
	"fault: Auth fails", "fault: commit conflicts", "fault: commit lands but reports failure", "fault: database fails",
	"fault: instance dies", "fault: notification is reordered", "fault: notification repeats", "fault: notification vanishes",
	"fault: read tears", "fault: request is overtaken", "fault: store fails", "fault: store lags", "fault: store's answer is lost",

	"store: bundle", "store: early consume", "store: family sharing", "store: grace", "store: lapse", "store: offer code",
	"store: pending", "store: permanent", "store: promo code", "store: quantity", "store: renewal", "store: subscription",
	"store: test", "store: trial", "store: unacknowledged refund", "store: unmarked",
	"store: add-on", "store: introductory price", "store: prepaid plan", "store: rental", "store: top-up",
	"store: change CHARGE_FULL_PRICE showing a proration", "store: change CHARGE_PRORATED_PRICE",
	"store: item revoked", "store: prorated revocation", "store: refund without revocation",
	"store: commitment", "store: downgrade", "store: early renewal", "store: move to a bundle", "store: pay-up-front offer",
	"store: renewal charged ahead", "store: return to a plan", "store: upgrade", "store: purchase before creditFrom",

	"world: codes-only", "world: creditFrom", "world: catalog rolled back", "world: deploy after a publication",

	"books: credit", "books: credit by an operator", "books: credit in the background", "books: erasure", "books: grant",
	"books: held at the end", "books: refund", "books: refund_reversal", "books: restore", "books: spend", "books: transfer",
	"books: access for a family member", "books: access from before creditFrom", "books: commitment's payment",
	"books: credit once listed", "books: held as unlisted", "books: held for an operator", "books: period cut short",
	"books: prorated credit", "books: previous backend's purchase claimed", "books: restore of an undelivered purchase", "books: settlement",
	"books: test purchase credited in part", "books: whole commitment",

	"books: credit in several currencies", "books: first bonus", "books: first bonus not repeated", "books: credit during a sale",
	"books: credit after its sale", "books: credit by a replaced version", "books: slow payment across a sale's start", "books: slow payment across a sale's end",
	"books: charge", "books: exchange", "books: price in several currencies", "books: paid coins only", "books: item with a limit", "books: item on sale",
	"books: spend before its deadline", "books: order closed by its deadline", "books: publication",
	"books: expiring grant", "books: expiring coins spent", "books: expiring coins transferred", "books: expiry of a grant", "books: expiry of a currency",
	"books: expiry by cleanup", "books: debt in an ended currency written off",
	"books: adjustment", "books: reversal of spend", "books: reversal of charge", "books: reversal of grant", "books: reversal of adjustment",
	"books: reservation", "books: reservation ran out", "books: reservation transferred", "books: reservation ended by an erasure",
	"books: settled whole", "books: settled for less", "books: settled for nothing", "books: settled before its charge", "books: settled after a transfer",
	"race: a settlement is overtaken",
	"books: refill", "books: refill's rule changed by a deploy", "books: refill's rule changed by a publication",
	"books: pass added to running access", "books: pass refunded", "books: pass transferred", "books: rental", "books: renter buys for good",
	"books: access granted for a time", "books: item with a requirement",

	"settleCharge: already_reversed", "settleCharge: already_settled", "settleCharge: expired", "settleCharge: invalid_request", "settleCharge: unknown_order",
	"chargeCoins: already_reversed", "spendCoins: not_available", "spendCoins: requirement_missing",
	"verifyReceipt: already_claimed", "verifyReceipt: cancelled", "verifyReceipt: invalid_receipt",
	"verifyReceipt: ownership_mismatch", "verifyReceipt: pending", "verifyReceipt: product_mismatch",
	"verifyReceipt: receipt_not_found", "verifyReceipt: refunded", "verifyReceipt: store_unavailable",
	"verifyReceipt: test_limit_reached", "verifyReceipt: too_old", "verifyReceipt: unknown_product",
	"spendCoins: already_owned", "spendCoins: insufficient_funds", "spendCoins: key_reused",
	"spendCoins: expired", "spendCoins: limit_reached", "spendCoins: price_changed", "spendCoins: server_only", "spendCoins: unknown_item",
	"adminAdjust: already_reversed", "adminAdjust: insufficient_funds", "adminAdjust: over_allowance",
	"adminCredit: cancelled", "adminCredit: invalid_receipt", "adminCredit: not_operator", "adminCredit: pending", "adminCredit: refunded",
}

// dice is a world's only source of chance.
type dice struct{ *rand.Rand }

func (d dice) percent(n int) bool { return d.IntN(100) < n }

// pick returns one of the values, or the zero value if there are none.
func pick[T any](d dice, values ...T) (none T) {
	if len(values) == 0 {
		return none
	}
	return values[d.IntN(len(values))]
}
