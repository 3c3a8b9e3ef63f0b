package auth

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/coinledger/coinledger/shared/platform/fault"
)

// lazy builds a client at its first use. Unlike sync.OnceValues it tries again
// after a failure, and a caller can stop waiting.
type lazy[T any] struct {
	// build gets a context that never ends, since clients keep it to refresh keys.
	build func(context.Context) (*T, error)

	built  atomic.Pointer[T]
	flight singleflight.Group
}

func (l *lazy[T]) get(ctx context.Context) (*T, error) {
	if client := l.built.Load(); client != nil {
		return client, nil
	}
	done := l.flight.DoChan("", func() (_ any, err error) {
		defer fault.Recover(&err) // on this goroutine a panic would end the process
		if l.built.Load() != nil {
			return nil, nil
		}
		client, err := l.build(context.Background())
		if err == nil {
			l.built.Store(client)
		}
		return nil, err
	})
	select {
	case result := <-done:
		return l.built.Load(), result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
