// Package cleanupexpired is the cleanupExpired function. It writes off coins that
// have expired, and deletes the expired rejections and inbox rows that the TTL
// policies haven't. It reads only what is due.
package cleanupexpired

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/endpoint"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/service"
)

type report struct {
	Wallets int  `json:"wallets"` // whose expired coins were written off
	Deleted int  `json:"deleted"`
	More    bool `json:"more"` // time ran out; the next run takes what is left
}

// New returns the handler.
func New(s *service.Service) http.Handler {
	return endpoint.Job(s.Env, "cleanupExpired", func(ctx context.Context, _ *http.Request) (r report, err error) {
		c, err := s.LatestCatalog(ctx)
		if err != nil {
			return r, err
		}
		err = errors.Join(
			eachPage(ctx, s, withExpired(c, s.Now()), &r.Wallets, expireCoins),
			eachPage(ctx, s, credit.Expired(s.Now()), &r.Deleted, credit.Tx.DeleteExpired))
		if err != nil && ctx.Err() != nil {
			r.More, err = true, nil
		}
		logs.Add(ctx, slog.Int("wallets", r.Wallets), slog.Int("deleted", r.Deleted), slog.Bool("more", r.More))
		return r, err
	})
}

func expireCoins(t credit.Tx, wallets []doc.Path) (changed int) {
	for _, path := range wallets {
		seq := doc.Open[wallet.Wallet](t.Tx.Tx, path).Seq
		if t.Wallet(path.ID()).Seq > seq { // opening a wallet brings it up to the present
			changed++
		}
	}
	return changed
}

// eachPage makes one commit for each page, and adds its count to total. A page
// that fails doesn't stop the others.
func eachPage(ctx context.Context, s *service.Service, queries []doc.Query, total *int, decide func(credit.Tx, []doc.Path) int) (failure error) {
	for _, query := range queries {
		for page, err := range db.Pages(ctx, s.DB, query) {
			var n int
			if err == nil {
				n, err = service.Decide(ctx, s, "/"+query.Collection, func(t credit.Tx) int { return decide(t, db.Paths(page)) })
			}
			*total, failure = *total+n, cmp.Or(failure, err)
		}
	}
	return failure
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc {
	return New(service.New(boot.Must(configJSON), nil)).ServeHTTP
}

// withExpired finds the wallets that hold coins which have expired, or reservations which may have run out.
func withExpired(c *catalog.Catalog, now time.Time) []doc.Query {
	queries := []doc.Query{doc.Where(wallet.Collection, "expiresAt", doc.AtMost, now), doc.Where(wallet.Collection, "reserving", doc.Equal, true)}
	for _, currency := range append(c.CurrencyIDs(), slices.Sorted(maps.Keys(c.Removed))...) {
		if c.HasEnded(currency, now) {
			queries = append(queries, doc.Where(wallet.Collection, "balances."+currency+".free", doc.Above, int64(0)))
		}
	}
	return queries
}
