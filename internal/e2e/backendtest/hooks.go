package backendtest

import (
	"context"

	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Hooks is a database with faults. A hook that is set stands in for the call,
// and may make it itself through DB.
type Hooks struct {
	db.DB
	OnGet    func(ctx context.Context, paths []doc.Path) ([]doc.Snapshot, error)
	OnCommit func(ctx context.Context, writes []doc.Write) error
	OnQuery  func(ctx context.Context, q doc.Query) ([]doc.Snapshot, error)
}

// Get implements db.DB.
func (h Hooks) Get(ctx context.Context, paths []doc.Path) ([]doc.Snapshot, error) {
	if h.OnGet != nil {
		return h.OnGet(ctx, paths)
	}
	return h.DB.Get(ctx, paths)
}

// Commit implements db.DB.
func (h Hooks) Commit(ctx context.Context, writes []doc.Write) error {
	if h.OnCommit != nil {
		return h.OnCommit(ctx, writes)
	}
	return h.DB.Commit(ctx, writes)
}

// Query implements db.DB.
func (h Hooks) Query(ctx context.Context, q doc.Query) ([]doc.Snapshot, error) {
	if h.OnQuery != nil {
		return h.OnQuery(ctx, q)
	}
	return h.DB.Query(ctx, q)
}
