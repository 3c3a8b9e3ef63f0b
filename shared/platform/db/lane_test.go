package db_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	bt "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/meter"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// heldLane is a lane whose commits wait for release, so that a test can line
// jobs up behind one. It needs a synctest bubble.
type heldLane struct {
	*meter.DB
	loop      *db.Loop
	release   func()
	commitErr error
}

func holdLane() *heldLane {
	open := make(chan struct{})
	l := &heldLane{DB: meter.New(memdb.New(), 0), release: func() {
		close(open)
		synctest.Wait()
	}}
	l.loop = newLoop(bt.Hooks{DB: l.DB, OnCommit: func(ctx context.Context, writes []doc.Write) error {
		if <-open; l.commitErr != nil {
			return l.commitErr
		}
		return l.Commit(ctx, writes)
	}})
	return l
}

type ticket struct {
	answered bool
	total    int64
	err      error
}

// join starts a job, and returns once it is answered or waiting.
func (l *heldLane) join(ctx context.Context, decide func(*doc.Tx) (int64, error)) *ticket {
	job := &ticket{}
	go func() {
		job.total, job.err = db.Run(ctx, l.loop, "a", decide)
		job.answered = true
	}()
	synctest.Wait()
	return job
}

func (l *heldLane) joinMany(ctx context.Context, n int) (jobs []*ticket) {
	for i := range n {
		jobs = append(jobs, l.join(ctx, charge(fmt.Sprint(i))))
	}
	return jobs
}

func (job *ticket) want(t *testing.T, total int64) {
	t.Helper()
	if *job != (ticket{answered: true, total: total}) {
		t.Errorf("got %+v, want a total of %d", *job, total)
	}
}

func TestWaitingJobsShareOneReadAndCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := holdLane()
		jobs := l.joinMany(t.Context(), 20)
		l.release()
		for i, job := range jobs {
			job.want(t, int64(i+1))
		}
		if cost := l.Snapshot(); cost.Gets != 2 || cost.Commits != 2 {
			t.Errorf("20 jobs took %+v, want 2 reads and 2 commits", cost)
		}
		wantSpent(t, l, 20)
	})
}

func TestNobodyIsAnsweredBeforeTheCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := holdLane()
		jobs := []*ticket{l.join(t.Context(), charge("k")), l.join(t.Context(), charge("k")), l.join(t.Context(), charge("k"))}
		l.commitErr = errors.New("refused")
		l.release()
		for _, job := range jobs {
			if !errors.Is(job.err, l.commitErr) || job.total != 0 {
				t.Errorf("got %+v, want the commit's failure, for duplicates too", *job)
			}
		}
		wantSpent(t, l, 0)
	})
}

func TestLeaderThatLeavesFailsNobodyElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := holdLane()
		ctx, leave := context.WithCancel(t.Context())
		defer leave()
		var leader, follower *ticket
		// The second batch's leader leaves once it shares a commit with the follower.
		l.loop.DB = bt.Hooks{DB: l.loop.DB, OnGet: func(ctx context.Context, paths []doc.Path) ([]doc.Snapshot, error) {
			if slices.Contains(paths, underPurse("leader")) {
				leave()
				time.Sleep(time.Second)
			}
			return l.Get(ctx, paths)
		}}
		l.join(t.Context(), charge("first"))
		leader, follower = l.join(ctx, charge("leader")), l.join(t.Context(), charge("follower"))
		l.release()
		if !fault.Is(leader.err, fault.Busy) {
			t.Errorf("the leader got %+v, want busy at once", *leader)
		}
		time.Sleep(time.Minute)
		synctest.Wait()
		follower.want(t, 3)
		wantSpent(t, l, 3)
	})
}

func TestJobWhoseCallerLeftTheQueueIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := holdLane()
		ctx, leave := context.WithCancel(t.Context())
		l.join(t.Context(), charge("first"))
		l.join(ctx, charge("gone"))
		leave()
		l.release()
		wantSpent(t, l, 1)
	})
}

func TestPanickingJobFailsAloneAndLeavesNoTrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := holdLane()
		before := l.joinMany(t.Context(), 2)
		broken := l.join(t.Context(), func(tx *doc.Tx) (int64, error) {
			// Only on what is stored, so that it passes the rehearsal.
			if p := doc.Open[purse](tx, purseDoc); p.Version > 0 {
				p.Spent += 1000
				panic("half done")
			}
			return 0, nil
		})
		after := l.join(t.Context(), charge("after"))
		l.release()
		if !fault.Is(broken.err, fault.Internal) {
			t.Errorf("got %+v, want internal", *broken)
		}
		before[1].want(t, 2)
		after.want(t, 3)
		wantSpent(t, l, 3)
	})
}

func TestQueueAndBatchAreCapped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := holdLane()
		l.joinMany(t.Context(), 1+1000)
		if extra := l.join(t.Context(), charge("extra")); !fault.Is(extra.err, fault.Busy) {
			t.Errorf("got %+v, want busy at once", *extra)
		}
		l.release()
		if commits := l.Snapshot().Commits; commits != 1+10 {
			t.Errorf("took %d commits, want batches of 100", commits)
		}
		wantSpent(t, l, 1001)
		l.join(t.Context(), charge("extra")).want(t, 1002)
	})
}

func TestHungDatabaseFreesItsLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, hung := memdb.New(), false
		loop := newLoop(bt.Hooks{DB: d, OnGet: func(ctx context.Context, paths []doc.Path) ([]doc.Snapshot, error) {
			if !hung {
				hung = true
				<-ctx.Done()
			}
			return d.Get(ctx, paths)
		}})
		if _, err := db.Run(t.Context(), loop, "a", charge("k")); !fault.Is(err, fault.Busy) {
			t.Errorf("got %v, want busy", err)
		}
		if got, err := db.Run(t.Context(), loop, "a", charge("k")); got != 1 || err != nil {
			t.Errorf("afterwards got %d, %v", got, err)
		}
	})
}
