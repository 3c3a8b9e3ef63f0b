// Package db is the document interface, Firestore behind it, and the one loop
// through which everything is written: read once, decide purely, commit once
// with preconditions, and on a conflict read and decide again.
package db

import (
	"context"
	"errors"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// ErrConflict means that a precondition failed. It doesn't prove that nothing
// was written: the client may have resent a commit that had succeeded.
var ErrConflict = errors.New("a document changed after it was read")

// DB is a document database. Each call is one RPC.
type DB interface {
	// Get reads distinct documents in the order given. The result may be torn:
	// it can show part of a commit.
	Get(ctx context.Context, paths []doc.Path) ([]doc.Snapshot, error)
	// Commit applies all of the writes or none, and sets their Committed. After any error the outcome is
	// unknown until the documents are read again.
	Commit(ctx context.Context, writes []doc.Write) error
	// Query finds documents. Decisions use it to find their subjects, never as evidence.
	Query(ctx context.Context, q doc.Query) ([]doc.Snapshot, error)
}
