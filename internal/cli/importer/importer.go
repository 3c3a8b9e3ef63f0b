// Package importer moves a previous backend's players into wallets.
//
// Check reads the whole file and writes nothing. Run then reads it again, and
// commits a batch of players at a time through the same loop as the functions,
// so it can be killed, repeated, and run while players play.
package importer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

const (
	maxProblems   = 20
	workers       = 4
	documentsEach = 300 // in one commit, unless one player has more
)

// Sum is an exact total, which no number of rows can overflow.
type Sum struct {
	Paid big.Int `json:"paid"`
	Free big.Int `json:"free"`
}

// Sums is a Sum for each currency.
type Sums map[string]*Sum

func (s Sums) add(balances wallet.Balances) {
	for currency, b := range balances.NonZero() {
		if s[currency] == nil {
			s[currency] = &Sum{}
		}
		s[currency].Paid.Add(&s[currency].Paid, big.NewInt(b.Paid))
		s[currency].Free.Add(&s[currency].Free, big.NewInt(b.Free))
	}
}

// Totals describes a file, to be compared with the previous backend's own figures.
type Totals struct {
	Players       int                 `json:"players"`
	Balances      Sums                `json:"balances"`
	InDebt        int                 `json:"inDebt"`
	ValueMicros   map[string]*big.Int `json:"valueMicros"` // by ISO 4217 currency
	Entitlements  int                 `json:"entitlements"`
	NotInCatalog  int                 `json:"entitlementsNotInCatalog"`
	AccountTokens int                 `json:"accountTokens"`
}

// File is a file whose every row is good.
type File struct {
	Totals
	source io.ReadSeeker
	parser rowParser
}

// Check reads a file to its end. Its error names the line, column and value of
// each of the first bad rows.
func Check(source io.ReadSeeker, c *catalog.Catalog) (*File, error) {
	f := &File{Totals: Totals{Balances: Sums{}, ValueMicros: map[string]*big.Int{}}, source: source, parser: rowParser{c, map[string]column{}}}
	soldByProducts := map[string]bool{}
	for _, product := range c.Products {
		soldByProducts[product.Entitlement] = true
	}
	firstLines := map[[16]byte]int{} // by a hash, so that memory doesn't follow the length of the ids
	once := func(r row, field, value, shown string) error {
		hash := sha256.Sum256([]byte(field + value))
		if first, twice := firstLines[[16]byte(hash[:])]; twice {
			return fmt.Errorf("line %d, column %s: %.60q: it is on line %d too; each may stand only once", r.line, field, shown, first)
		}
		firstLines[[16]byte(hash[:])] = r.line
		return nil
	}

	var problems []error
	err := readRows(source, func(r row) error {
		p, err := f.parser.parse(r)
		if err == nil {
			err = once(r, uidField, p.uid, p.uid)
		}
		for i := 0; err == nil && i < len(p.tokens); i++ {
			err = once(r, accountTokenField, p.tokens[i], f.parser.cell(r, accountTokenField))
		}
		switch {
		case err == nil:
			f.add(p, func(id string) bool { _, isItem := c.Item(id); return isItem || soldByProducts[id] })
		case errors.Is(err, errBadColumn):
			return err
		case len(problems) == maxProblems:
			return errors.New("there are more bad rows after these")
		default:
			problems = append(problems, err)
		}
		return nil
	})
	if err == nil && len(problems) == 0 && f.Players == 0 {
		err = errors.New("the file has no players")
	}
	return f, errors.Join(append(problems, err)...)
}

func (t *Totals) add(p player, inCatalog func(entitlement string) bool) {
	t.Players, t.Entitlements, t.AccountTokens = t.Players+1, t.Entitlements+len(p.entitlements), t.AccountTokens+len(p.tokens)
	t.Balances.add(p.balances)
	for _, b := range p.balances {
		if b.Total() < 0 {
			t.InDebt++
			break
		}
	}
	for _, micros := range p.values {
		if t.ValueMicros[p.valueCurrency] == nil {
			t.ValueMicros[p.valueCurrency] = new(big.Int)
		}
		t.ValueMicros[p.valueCurrency].Add(t.ValueMicros[p.valueCurrency], big.NewInt(micros))
	}
	for id := range p.entitlements {
		if !inCatalog(id) {
			t.NotInCatalog++
		}
	}
}

// Result says what a run did, or with a dry run would do.
type Result struct {
	Changed   int      `json:"changed"`
	Unchanged int      `json:"unchanged"`
	Erased    int      `json:"erased"` // since an earlier import, and so left out
	Posted    Sums     `json:"posted"`
	Moving    []string `json:"moving,omitempty"` // uids to try again, since their wallets are being transferred
}

// Done is how many rows have been dealt with.
func (r Result) Done() int { return r.Changed + r.Unchanged + r.Erased + len(r.Moving) }

// run is one pass over a checked file.
type run struct {
	*File
	env      *boot.Env
	dryRun   bool
	progress func(done int)

	mu     sync.Mutex
	result Result
}

// Run imports the file. After an error, running it again takes up what is left.
func (f *File) Run(ctx context.Context, env *boot.Env, dryRun bool, progress func(done int)) (Result, error) {
	r := &run{File: f, env: env, dryRun: dryRun, progress: progress, result: Result{Posted: Sums{}}}
	if _, err := f.source.Seek(0, io.SeekStart); err != nil {
		return r.result, fmt.Errorf("the file must be read twice, so it can't be a pipe: %w", err)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	var batch []task
	documents, rows := 0, 0
	flush := func() {
		tasks, lane := batch, "/import/"+strconv.Itoa(rows)
		group.Go(func() error { return r.commit(ctx, lane, tasks) })
		batch, documents = nil, 0
	}
	parser := rowParser{f.parser.catalog, map[string]column{}} // the workers are reading f's
	err := readRows(f.source, func(row row) error {
		p, err := parser.parse(row)
		if err != nil {
			return fmt.Errorf("the file has changed since it was checked: %w", err)
		}
		batch, rows = append(batch, task{player: p, wallet: p.uid}), rows+1
		if documents += 2 + len(p.balances) + len(p.entitlements); documents >= documentsEach {
			flush()
		}
		return ctx.Err()
	})
	if err == nil && len(batch) > 0 {
		flush()
	}
	if failure := group.Wait(); failure != nil {
		err = failure
	} else if err == nil && rows != f.Players {
		err = errors.New("the file has changed since it was checked; run the import again")
	}
	return r.result, err
}

func (r *run) commit(ctx context.Context, lane string, tasks []task) error {
	attempt := r.env.NewID()
	type decided struct {
		outcome
		err error
	}
	decideAll := func(t wallet.Tx) ([]decided, error) {
		all := make([]decided, len(tasks))
		for i, task := range tasks {
			all[i].outcome, all[i].err = decide(t, task, r.parser.has, attempt)
		}
		return all, nil
	}
	var outcomes []decided
	var err error
	if r.dryRun {
		outcomes, err = boot.Preview(ctx, r.env, decideAll)
	} else {
		outcomes, err = boot.Decide(ctx, r.env, lane, decideAll)
	}
	if fault.Is(err, fault.Busy) && len(tasks) > 1 && ctx.Err() == nil { // a smaller batch meets fewer players at play
		return errors.Join(r.commit(ctx, lane, tasks[:len(tasks)/2]), r.commit(ctx, lane, tasks[len(tasks)/2:]))
	}
	for i := 0; err == nil && i < len(outcomes); i++ {
		switch t, o := tasks[i], outcomes[i]; {
		case o.err != nil:
			err = fmt.Errorf("the uid %q: %w", t.uid, o.err)
		case o.status == transferred:
			if t.wallet, err = followTransfers(ctx, r.env.DB, t.uid, o.since); err == nil {
				t.followed = true
				err = r.commit(ctx, lane, []task{t})
			}
		default:
			r.count(t.uid, o.outcome)
		}
	}
	return err
}

// followTransfers returns the wallet that now has what uid's held at a time.
func followTransfers(ctx context.Context, d db.DB, uid string, since time.Time) (string, error) {
	for followed := map[string]bool{}; ; {
		var next operator.Action
		err := db.Each(ctx, d, operator.Involving(uid), func(id string, a operator.Action) {
			if a.From == uid && a.Outcome == "ok" && !a.At.Before(since) && !followed[id] && (next.UID == "" || a.At.Before(next.At)) {
				next, next.ID = a, id
			}
		})
		if err != nil || next.UID == "" {
			return uid, err
		}
		uid, since, followed[next.ID] = next.UID, next.At, true
	}
}

func (r *run) count(uid string, o outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch o.status {
	case changed:
		r.result.Changed++
		r.result.Posted.add(o.changes)
	case erased:
		r.result.Erased++
	case moving:
		r.result.Moving = append(r.result.Moving, uid)
	default:
		r.result.Unchanged++
	}
	r.progress(r.result.Done())
}
