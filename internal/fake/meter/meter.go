// Package meter counts what a database is asked to do, as Firestore bills it.
package meter

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Counts is the work done since the last Reset.
type Counts struct {
	Gets, Commits, Queries int // RPCs, failed ones too

	Reads     int // documents, missing ones too; a query that finds none counts one
	Writes    int // documents written or deleted by commits that succeeded
	Conflicts int // commits refused with db.ErrConflict
}

// RPCs returns the number of calls of every kind.
func (c Counts) RPCs() int { return c.Gets + c.Commits + c.Queries }

// DB is a db.DB that counts. It is safe for concurrent use.
type DB struct {
	inner db.DB
	delay time.Duration

	mu     sync.Mutex
	counts Counts
}

// New wraps inner. A delay other than zero is added to every RPC, half on the
// way there and half on the way back.
func New(inner db.DB, delay time.Duration) *DB { return &DB{inner: inner, delay: delay} }

// Unwrap returns the database that is counted.
func (m *DB) Unwrap() db.DB { return m.inner }

// Snapshot returns the counts so far.
func (m *DB) Snapshot() Counts {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.counts
}

// Reset starts again from zero, and returns the counts until then.
func (m *DB) Reset() Counts {
	m.mu.Lock()
	defer m.mu.Unlock()
	counts := m.counts
	m.counts = Counts{}
	return counts
}

// Get implements db.DB.
func (m *DB) Get(ctx context.Context, paths []doc.Path) ([]doc.Snapshot, error) {
	m.travel(ctx)
	defer m.travel(ctx)
	snapshots, err := m.inner.Get(ctx, paths)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counts.Gets++
	m.counts.Reads += len(snapshots)
	return snapshots, err
}

// Commit implements db.DB.
func (m *DB) Commit(ctx context.Context, writes []doc.Write) error {
	m.travel(ctx)
	defer m.travel(ctx)
	err := m.inner.Commit(ctx, writes)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counts.Commits++
	if err == nil {
		m.counts.Writes += len(writes)
	} else if errors.Is(err, db.ErrConflict) {
		m.counts.Conflicts++
	}
	return err
}

// Query implements db.DB.
func (m *DB) Query(ctx context.Context, q doc.Query) ([]doc.Snapshot, error) {
	m.travel(ctx)
	defer m.travel(ctx)
	snapshots, err := m.inner.Query(ctx, q)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counts.Queries++
	if err == nil {
		m.counts.Reads += max(len(snapshots), 1)
	}
	return snapshots, err
}

func (m *DB) travel(ctx context.Context) {
	if m.delay <= 0 {
		return
	}
	select {
	case <-time.After(m.delay / 2):
	case <-ctx.Done():
	}
}
