// Package boot assembles what every function needs. A deployed function gets
// it from Must; the sandbox passes other clients to New, and runs the same handlers.
package boot

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/event"
	"github.com/coinledger/coinledger/shared/ledger/livecatalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

// Env is one instance's configuration, clients and memory.
type Env struct {
	*callable.Gate
	*db.Loop
	Config   *config.Config
	Redactor *redact.Redactor
	NewID    func() string // unguessable, and never repeated

	catalogs *livecatalog.Cache
	orders   *semaphore.Weighted // see WithRoomFor
}

// New returns an Env over the given clients.
func New(cfg *config.Config, log *slog.Logger, redactor *redact.Redactor, d db.DB, users auth.Users, now func() time.Time) *Env {
	loop := db.NewLoop(db.WithDeadlines(d), now)
	return &Env{
		Gate: &callable.Gate{
			Project:         cfg.Project,
			EnforceAppCheck: cfg.EnforceAppCheck,
			Log:             log,
			Users:           users,
			AppCheck:        auth.NewAppCheck(cfg.Project),
			Requests:        callable.NewLimiter(cfg.Limits.RequestsPerMinute, now),
		},
		Config:   cfg,
		Loop:     loop,
		Redactor: redactor,
		NewID:    rand.Text,
		catalogs: livecatalog.NewCache(loop, cfg.Catalog),
		orders:   semaphore.NewWeighted(roomForOrders),
	}
}

// Catalog returns the catalog that this instance last saw. It reads nothing, so
// before the instance's first decision that is the deployed file's.
func (env *Env) Catalog() *catalog.Catalog { return env.catalogs.Last() }

// LatestCatalog returns the catalog in force.
func (env *Env) LatestCatalog(ctx context.Context) (*catalog.Catalog, error) {
	return Preview(ctx, env, func(t wallet.Tx) (*catalog.Catalog, error) { return t.Catalog, nil })
}

// Decide runs a decision through the commit loop, on a catalog that was in force within the last minute.
func Decide[T any](ctx context.Context, env *Env, lane string, decide func(wallet.Tx) (T, error)) (T, error) {
	return withCatalog(ctx, env, false, withEvents(env, decide), func(d func(*doc.Tx) (T, error)) (T, error) { return db.Run(ctx, env.Loop, lane, d) })
}

// DecideOnLatest is Decide for a decision that values a purchase, and so must not use an old catalog.
func DecideOnLatest[T any](ctx context.Context, env *Env, lane string, decide func(wallet.Tx) (T, error)) (T, error) {
	return withCatalog(ctx, env, true, withEvents(env, decide), func(d func(*doc.Tx) (T, error)) (T, error) { return db.Run(ctx, env.Loop, lane, d) })
}

// Apply is Decide for a decision with no answer.
func Apply(ctx context.Context, env *Env, lane string, decide func(wallet.Tx)) error {
	_, err := Decide(ctx, env, lane, func(t wallet.Tx) (struct{}, error) {
		decide(t)
		return struct{}{}, nil
	})
	return err
}

// Preview is DecideOnLatest without the commit.
func Preview[T any](ctx context.Context, env *Env, decide func(wallet.Tx) (T, error)) (T, error) {
	return withCatalog(ctx, env, true, decide, func(d func(*doc.Tx) (T, error)) (T, error) { return db.Preview(ctx, env.Loop, d) })
}

// Read is Decide without the commit.
func Read[T any](ctx context.Context, env *Env, decide func(wallet.Tx) (T, error)) (T, error) {
	return withCatalog(ctx, env, false, decide, func(d func(*doc.Tx) (T, error)) (T, error) { return db.Preview(ctx, env.Loop, d) })
}

// withEvents has a decision write its events too, if they are on.
func withEvents[T any](env *Env, decide func(wallet.Tx) (T, error)) func(wallet.Tx) (T, error) {
	if !env.Config.HasEvents() {
		return decide
	}
	nonce := env.NewID()
	return func(t wallet.Tx) (T, error) { return event.Record(t, env.Config.Events, nonce, decide) }
}

func withCatalog[T any](ctx context.Context, env *Env, latest bool, decide func(wallet.Tx) (T, error), run func(func(*doc.Tx) (T, error)) (T, error)) (answer T, err error) {
	err = env.catalogs.Use(ctx, latest, func(open livecatalog.Open) (err error) {
		answer, err = run(func(tx *doc.Tx) (none T, err error) {
			c, err := open(tx)
			if err != nil {
				return none, err
			}
			return decide(wallet.Tx{Tx: tx, Catalog: c})
		})
		return err
	})
	return answer, err
}
