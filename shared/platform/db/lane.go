package db

import (
	"context"
	"sync"
	"time"

	"github.com/googleapis/gax-go/v2"
	"golang.org/x/sync/errgroup"

	"github.com/coinledger/coinledger/shared/platform/db/codec"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

const (
	maxBatch = 100
	maxQueue = 1000
)

// Loop runs decisions against a database. Decisions in one lane (a wallet's,
// as a rule) never conflict with each other: the lane's next read and commit
// take all that are waiting. Lanes are only for speed; preconditions keep the
// data right between lanes and between instances.
type Loop struct {
	DB    DB
	Now   func() time.Time
	Pause func(context.Context, time.Duration) // between retries
	// Serial has a function do one thing at a time, in a fixed order, so that a simulation can be replayed.
	Serial bool

	mu      sync.Mutex
	waiting map[string][]*job // a lane has a key here while its goroutine runs
}

// NewLoop returns a Loop that pauses in real time.
func NewLoop(d DB, now func() time.Time) *Loop {
	pause := func(ctx context.Context, wait time.Duration) { _ = gax.Sleep(ctx, wait) }
	return &Loop{DB: d, Now: now, Pause: pause, waiting: map[string][]*job{}}
}

// Together runs reads that don't depend on each other at the same time, and returns the first failure.
func (l *Loop) Together(reads ...func() error) error {
	var group errgroup.Group
	if l.Serial {
		group.SetLimit(1)
	}
	for _, read := range reads {
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			return read()
		})
	}
	return group.Wait()
}

// Run commits what decide changes, and returns its answer. decide must be
// pure: it runs several times, and only the last run counts. Its changes are
// committed even if it returns an error, since a refusal can be worth storing.
func Run[T any](ctx context.Context, l *Loop, lane string, decide func(*doc.Tx) (T, error)) (T, error) {
	return await(ctx, decide, func(j *job) { l.enqueue(lane, j) })
}

// Preview returns what Run would, and commits nothing.
func Preview[T any](ctx context.Context, l *Loop, decide func(*doc.Tx) (T, error)) (T, error) {
	return await(ctx, decide, func(j *job) {
		alone := batch{loop: l, jobs: []*job{j}, newcomers: func(int) []*job { return nil }, preview: true}
		go alone.run()
	})
}

func await[T any](ctx context.Context, decide func(*doc.Tx) (T, error), start func(*job)) (T, error) {
	var answer, none T
	var refusal error
	j := &job{caller: ctx, done: make(chan struct{}), decide: func(tx *doc.Tx) { answer, refusal = decide(tx) }}
	last, remembers := ctx.Value(lastCommitKey{}).(*[]doc.Write)
	if remembers {
		j.known = asSnapshots(*last)
	}
	start(j)
	select {
	case <-ctx.Done():
		return none, outOfTime(ctx)
	case <-j.done:
		if j.err != nil {
			return none, j.err
		}
		if remembers {
			*last = j.written
		}
		return answer, refusal
	}
}

type lastCommitKey struct{}

// RememberCommits returns a context for one goroutine's series of decisions. One
// that only changes what the one before it wrote then needs no read.
func RememberCommits(ctx context.Context) context.Context {
	return context.WithValue(ctx, lastCommitKey{}, new([]doc.Write))
}

func asSnapshots(writes []doc.Write) (snapshots []doc.Snapshot) {
	for _, w := range writes {
		if w.Value != nil && !w.Committed.IsZero() {
			snapshots = append(snapshots, doc.Snapshot{Path: w.Path, UpdateTime: w.Committed, Decode: func(into any) error {
				encoded, err := codec.Writes([]doc.Write{w})
				if err != nil {
					return err
				}
				return codec.Decode(encoded[0].Fields, into)
			}})
		}
	}
	return snapshots
}

func outOfTime(ctx context.Context) error {
	return fault.New(fault.Busy, "the request ran out of time; try again").Because(ctx.Err())
}

func (l *Loop) enqueue(lane string, j *job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	queue, running := l.waiting[lane]
	if len(queue) >= maxQueue {
		j.err = fault.New(fault.Busy, "too many requests are waiting for this wallet; try again")
		close(j.done)
		return
	}
	l.waiting[lane] = append(queue, j)
	if !running {
		go l.serve(lane)
	}
}

func (l *Loop) serve(lane string) {
	for !l.closeIfIdle(lane) {
		b := batch{loop: l, newcomers: func(room int) []*job { return l.take(lane, room) }}
		b.run()
	}
}

func (l *Loop) closeIfIdle(lane string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	idle := len(l.waiting[lane]) == 0
	if idle {
		delete(l.waiting, lane)
	}
	return idle
}

// take removes up to room jobs from the lane, dropping those whose callers left.
func (l *Loop) take(lane string, room int) (taken []*job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	queue := l.waiting[lane]
	for ; len(queue) > 0 && len(taken) < room; queue = queue[1:] {
		if queue[0].caller.Err() == nil {
			taken = append(taken, queue[0])
		}
	}
	l.waiting[lane] = queue
	return taken
}
