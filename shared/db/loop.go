package db

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/coinledger/coinledger/shared/doc"
	"github.com/coinledger/coinledger/shared/fault"
)

const (
	maxReads     = 24 // of one batch: for conflicts, torn reads and documents found on the way
	batchTimeout = 20 * time.Second
	// A console edit leaves a document newer than its guard until the guard is
	// next written. A commit in flight doesn't look the same this many times over.
	steadyReads = 3
)

// job is one caller's decision. Only its lane touches it until done is closed.
type job struct {
	caller context.Context
	decide func(*doc.Tx)
	err    error // the loop's failure, as opposed to the decision's refusal
	done   chan struct{}
}

// batch is the jobs that share a read and a commit. Each decides on the state
// that the one before it left, so duplicates see each other as replays.
type batch struct {
	loop      *Loop
	jobs      []*job
	newcomers func(room int) []*job
	preview   bool
}

// run answers every job, and none before the commit.
func (b *batch) run() {
	// No caller's context: one that gives up must not fail the others.
	ctx, cancel := context.WithTimeout(context.Background(), batchTimeout)
	defer cancel()
	err := b.commit(ctx)
	for _, j := range b.jobs {
		j.err = err
		close(j.done)
	}
}

func (b *batch) commit(ctx context.Context) error {
	var (
		snapshots []doc.Snapshot
		steady    int
		setback   error
		backoff   = gax.Backoff{Initial: 20 * time.Millisecond, Max: 160 * time.Millisecond}
		retried   bool
	)
	retry := func(cause error) {
		setback = cause
		if retried {
			b.loop.Pause(ctx, backoff.Pause())
		}
		retried = true
	}
	for range maxReads {
		b.jobs = append(b.jobs, b.newcomers(maxBatch-len(b.jobs))...)
		// A rehearsal on the last snapshots, or on none, shows what to read.
		paths := b.decide(snapshots).Paths()
		if len(paths) == 0 {
			return nil
		}
		fresh, err := b.loop.DB.Get(ctx, paths)
		if err != nil {
			return err
		}
		steady++
		if !slices.EqualFunc(snapshots, fresh, sameVersion) {
			steady = 1
		}
		snapshots = fresh

		tx := b.decide(snapshots)
		if !tx.Complete() {
			continue
		}
		if tx.MaybeTorn() && steady < steadyReads {
			retry(errors.New("a read showed part of a commit"))
			continue
		}
		writes := tx.Writes()
		if len(writes) == 0 || b.preview {
			return nil
		}
		err = b.loop.DB.Commit(ctx, writes)
		if !errors.Is(err, ErrConflict) && !fault.Is(err, fault.Busy) {
			return err
		}
		// The commit may have landed all the same; the next read tells.
		retry(err)
	}
	return fault.New(fault.Busy, "too many changes at once; try again").Because(setback)
}

func sameVersion(a, b doc.Snapshot) bool { return a.Path == b.Path && a.UpdateTime.Equal(b.UpdateTime) }

// decide runs the jobs in order. One that breaks is answered alone, and the
// rest start again without its half-made changes.
func (b *batch) decide(snapshots []doc.Snapshot) *doc.Tx {
	for {
		tx := doc.NewTx(snapshots, b.loop.Now())
		i := slices.IndexFunc(b.jobs, func(j *job) bool { return !j.try(tx) })
		if i < 0 {
			return tx
		}
		b.jobs[i].err = tx.Err()
		close(b.jobs[i].done)
		b.jobs = slices.Delete(b.jobs, i, i+1)
	}
}

func (j *job) try(tx *doc.Tx) (ok bool) {
	defer func() {
		if p := recover(); p != nil {
			tx.Fail(fmt.Errorf("a decision panicked: %v\n%s", p, debug.Stack()))
		}
	}()
	j.decide(tx)
	return tx.Err() == nil
}
