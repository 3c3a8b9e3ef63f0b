// Package importer moves a previous backend's players into wallets.
//
// Check reads the whole file and writes nothing. Run then reads it again, and
// commits a batch of players at a time through the same loop as the functions,
// so it can be killed, repeated, and run while players play.
package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/sheet"
	"github.com/coinledger/coinledger/shared/purchases/credit"
)

const (
	workers       = 4
	documentsEach = 300 // in one commit, unless one player has more
)

// Result says what a run did, or with a dry run would do.
type Result struct {
	Changed   int      `json:"changed"`
	Unchanged int      `json:"unchanged"`
	Erased    int      `json:"erased"` // since an earlier import, and so left out
	Posted    Sums     `json:"posted"`
	Revoked   int      `json:"entitlementsTakenAway"`
	Moving    []string `json:"moving,omitempty"` // uids to try again, since their wallets are being transferred
	// PaidHere are the uids that were left out, since their rows have a period whose coins coinledger has given.
	PaidHere []string `json:"paidHere,omitempty"`
}

// Done is how many rows have been dealt with.
func (r Result) Done() int {
	return r.Changed + r.Unchanged + r.Erased + len(r.Moving) + len(r.PaidHere)
}

// Unfinished says which rows need another run, or returns nil.
func (r Result) Unfinished() (err error) {
	if len(r.Moving) > 0 {
		err = fmt.Errorf("the wallets of %q are being transferred; run the import again for them", r.Moving)
	}
	if len(r.PaidHere) > 0 {
		err = errors.Join(err, fmt.Errorf("the rows of %q were left out, because coinledger has already given the coins of their subscription's "+
			"latest period; take that period's coins out of each row, give the entitlement the end of the period before, and run the import again", r.PaidHere))
	}
	return err
}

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
	// A worker that is free says how much it last wrote, and the next batch waits
	// for that. So rows that change nothing, and a dry run, go at full speed.
	pace, free := newRamp(f.WritesPerSecond), make(chan int, workers)
	for range workers {
		free <- documentsEach
	}
	group, ctx := errgroup.WithContext(ctx)
	var batch []task
	documents, rows := 0, 0
	flush := func() error {
		tasks, lane := batch, "/import/"+strconv.Itoa(rows)
		batch, documents = nil, 0
		if err := pace.wait(ctx, <-free); err != nil {
			return err
		}
		group.Go(func() error {
			writes, err := r.commit(ctx, lane, tasks)
			free <- writes
			return err
		})
		return nil
	}
	parser := rowParser{f.parser.catalog, map[string]column{}} // the workers are reading f's
	err := readRows(f.source, func(row sheet.Row) error {
		p, err := parser.parse(row)
		if err != nil {
			return fmt.Errorf("the file has changed since it was checked: %w", err)
		}
		batch, rows = append(batch, task{player: p, wallet: p.uid}), rows+1
		if documents += 2 + len(p.balances) + len(p.entitlements); documents >= documentsEach {
			return flush()
		}
		return ctx.Err()
	})
	if err == nil && len(batch) > 0 {
		err = flush()
	}
	if failure := group.Wait(); failure != nil {
		err = failure
	} else if err == nil && rows != f.Players {
		err = errors.New("the file has changed since it was checked; run the import again")
	}
	return r.result, err
}

// commit imports a batch, and returns about how many documents it wrote.
func (r *run) commit(ctx context.Context, lane string, tasks []task) (writes int, err error) {
	attempt := r.env.NewID()
	type decided struct {
		outcome
		err error
	}
	decideAll := func(t wallet.Tx) ([]decided, error) {
		all := make([]decided, len(tasks))
		for i, task := range tasks {
			all[i].outcome, all[i].err = decide(credit.Tx{Tx: t, Config: r.env.Config}, task, r.parser.has, attempt)
		}
		return all, nil
	}
	var outcomes []decided
	if r.dryRun {
		outcomes, err = boot.Preview(ctx, r.env, decideAll)
	} else {
		outcomes, err = boot.Decide(ctx, r.env, lane, decideAll)
	}
	again := func(tasks ...task) error {
		more, err := r.commit(ctx, lane, tasks)
		writes += more
		return err
	}
	if fault.Is(err, fault.Busy) && len(tasks) > 1 && ctx.Err() == nil { // a smaller batch meets fewer players at play
		err = errors.Join(again(tasks[:len(tasks)/2]...), again(tasks[len(tasks)/2:]...))
		return writes, err
	}
	for i := 0; err == nil && i < len(outcomes); i++ {
		switch t, o := tasks[i], outcomes[i]; {
		case o.err != nil:
			err = fmt.Errorf("the uid %q: %w", t.uid, o.err)
		case o.status == elsewhere:
			if t, err = follow(ctx, r.env, t, o.since, o.gone); err == nil {
				err = again(t)
			}
		default:
			r.count(t.uid, o.outcome)
			if !r.dryRun {
				writes += o.writes
			}
		}
	}
	return writes, err
}

func (r *run) count(uid string, o outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch o.status {
	case changed:
		r.result.Changed++
		r.result.Revoked += o.revoked
		r.result.Posted.add(o.changes)
	case erased:
		r.result.Erased++
	case moving:
		r.result.Moving = append(r.result.Moving, uid)
	case paidTwice:
		r.result.PaidHere = append(r.result.PaidHere, uid)
	default:
		r.result.Unchanged++
	}
	r.progress(r.result.Done())
}
