// Package cleanupexpired is the cleanupExpired function. It deletes expired
// rejections and inbox rows that the TTL policies haven't, and nothing else.
package cleanupexpired

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/coinledger/coinledger/shared/boot"
	"github.com/coinledger/coinledger/shared/db"
	"github.com/coinledger/coinledger/shared/ledger"
	"github.com/coinledger/coinledger/shared/logs"
)

type report struct {
	Deleted int  `json:"deleted"`
	More    bool `json:"more"` // time ran out; the next run goes on from the oldest that is left
}

// New returns the handler.
func New(env *boot.Env) http.Handler {
	return boot.Job(env, "cleanupExpired", func(ctx context.Context, _ *http.Request) (r report, err error) {
		if r.Deleted, err = clean(ctx, env); err != nil && ctx.Err() != nil {
			r.More, err = true, nil
		}
		logs.Add(ctx, slog.Int("deleted", r.Deleted), slog.Bool("more", r.More))
		return r, err
	})
}

func clean(ctx context.Context, env *boot.Env) (deleted int, err error) {
	for _, query := range ledger.Expired(env.Now()) {
		for page, err := range db.Pages(ctx, env.DB, query) {
			if err != nil {
				return deleted, err
			}
			n, err := boot.Decide(ctx, env, query.Collection, func(b ledger.Books) (int, error) { return b.Expire(db.Paths(page)), nil })
			if deleted += n; err != nil {
				return deleted, err
			}
		}
	}
	return deleted, nil
}

// Entry returns the deployed function.
func Entry(configYAML []byte) http.HandlerFunc { return New(boot.Must(configYAML)).ServeHTTP }
