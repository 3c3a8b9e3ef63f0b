package db

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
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

	known   []doc.Snapshot // see RememberCommits
	written []doc.Write
}

// batch is the jobs that share a read and a commit. Each decides on the state
// that the one before it left, so duplicates see each other as replays.
type batch struct {
	loop      *Loop
	jobs      []*job
	newcomers func(room int) []*job
	preview   bool
	written   []doc.Write
}

// run answers every job, and none before the commit.
func (b *batch) run() {
	// No caller's context: one that gives up must not fail the others.
	ctx, cancel := context.WithTimeout(context.Background(), batchTimeout)
	defer cancel()
	err := b.commit(ctx)
	for _, j := range b.jobs {
		j.err, j.written = err, b.written
		close(j.done)
	}
}

func (b *batch) commit(ctx context.Context) error {
	var (
		snapshots  []doc.Snapshot
		steady     int
		setback    error
		backoff    = gax.Backoff{Initial: 20 * time.Millisecond, Max: 160 * time.Millisecond}
		retried    bool
		conflicted bool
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
		if snapshots == nil && b.commitWithoutReading(ctx) {
			return nil
		}
		// A rehearsal on the last snapshots, or on none, shows what to read.
		rehearsal, _ := b.decide(snapshots)
		paths := rehearsal.Paths(conflicted)
		if len(paths) == 0 {
			return rehearsal.Err()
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

		tx, failed := b.decide(snapshots)
		trusted := func() bool { return !tx.MaybeTorn() || steady >= steadyReads }
		// A failure counts only on a complete, untorn read. That job is answered
		// alone, and the rest start again without its half-made changes.
		for ; failed >= 0 && tx.Complete() && trusted(); tx, failed = b.decide(snapshots) {
			b.jobs[failed].err = tx.Err()
			close(b.jobs[failed].done)
			b.jobs = slices.Delete(b.jobs, failed, failed+1)
		}
		if !tx.Complete() {
			continue
		}
		if !trusted() {
			retry(errors.New("a read showed part of a commit"))
			continue
		}
		if b.written = tx.Writes(); len(b.written) == 0 || b.preview {
			return nil
		}
		err = b.loop.DB.Commit(ctx, b.written)
		if !errors.Is(err, ErrConflict) && !fault.Is(err, fault.Busy) {
			return err
		}
		// The commit may have landed all the same; the next read tells.
		conflicted = true
		retry(err)
	}
	return fault.New(fault.Busy, "too many changes at once; try again").Because(setback)
}

// commitWithoutReading tries a lone job on what its caller has just committed.
// That is safe if it writes all that it opens, since the preconditions then
// prove that nothing has changed.
func (b *batch) commitWithoutReading(ctx context.Context) bool {
	if len(b.jobs) != 1 || len(b.jobs[0].known) == 0 || b.preview {
		return false
	}
	tx, failed := b.decide(b.jobs[0].known)
	if failed >= 0 || !tx.Complete() {
		return false
	}
	b.written = tx.Writes()
	return len(b.written) == len(tx.Paths(true)) && b.loop.DB.Commit(ctx, b.written) == nil
}

func sameVersion(a, b doc.Snapshot) bool { return a.Path == b.Path && a.UpdateTime.Equal(b.UpdateTime) }

// decide runs the jobs in order, and returns the index of the first that failed, or -1.
func (b *batch) decide(snapshots []doc.Snapshot) (tx *doc.Tx, failed int) {
	tx, failed = doc.NewTx(snapshots, b.loop.Now()), -1
	for i, j := range b.jobs {
		if !j.try(tx) && failed < 0 {
			failed = i
		}
	}
	return tx, failed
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
