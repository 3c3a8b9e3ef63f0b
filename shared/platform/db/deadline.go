package db

import (
	"context"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// WithDeadlines gives each call as long as the commit loop gives a batch.
// Without a deadline, Firestore's client waits for as long as a stall lasts.
func WithDeadlines(d DB) DB { return deadlines{d} }

type deadlines struct{ inner DB }

func (d deadlines) Get(ctx context.Context, paths []doc.Path) ([]doc.Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, batchTimeout)
	defer cancel()
	return d.inner.Get(ctx, paths)
}

func (d deadlines) Commit(ctx context.Context, writes []doc.Write) error {
	ctx, cancel := context.WithTimeout(ctx, batchTimeout)
	defer cancel()
	return d.inner.Commit(ctx, writes)
}

func (d deadlines) Query(ctx context.Context, q doc.Query) ([]doc.Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, batchTimeout)
	defer cancel()
	return d.inner.Query(ctx, q)
}
