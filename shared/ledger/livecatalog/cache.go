package livecatalog

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
)

const checkEvery = 30 * time.Second

// Cache is one instance's catalog. Nothing runs between requests, when the CPU
// is throttled: a decision checks the head as part of the read that it makes anyway.
type Cache struct {
	loop     *db.Loop
	deployed *catalog.Catalog
	current  atomic.Pointer[cached]
	loading  singleflight.Group
}

type cached struct {
	*catalog.Catalog
	head      Head
	checkedAt atomic.Int64 // in Unix milliseconds; 0: never known to be in force
}

// outdated ends a decision that found another version in force.
type outdated struct{ head Head }

func (outdated) Error() string { return "the catalog is out of date" }

// NewCache starts with the deployed catalog, which serves until one is published.
func NewCache(loop *db.Loop, deployed *catalog.Catalog) *Cache {
	c := &Cache{loop: loop, deployed: deployed}
	c.current.Store(&cached{Catalog: deployed})
	return c
}

// Last returns the catalog without checking it.
func (c *Cache) Last() *catalog.Catalog { return c.current.Load().Catalog }

// Open gives a decision its catalog. On an error, the decision must return it at once.
type Open func(*doc.Tx) (*catalog.Catalog, error)

// Use calls run, which runs one decision, and calls it again after loading a
// newer catalog. With latest, only the version in force will do.
func (c *Cache) Use(ctx context.Context, latest bool, run func(Open) error) error {
	doubted := false
	for range 6 {
		known, now := c.current.Load(), c.loop.Now()
		check := latest || doubted || now.Sub(time.UnixMilli(known.checkedAt.Load())).Abs() > checkEvery
		err := run(func(tx *doc.Tx) (*catalog.Catalog, error) {
			if !check {
				return known.Catalog, nil
			}
			// A rehearsal goes on with any catalog, to show what else to read.
			if head := doc.Open[Head](tx, HeadPath); tx.WasRead(HeadPath) {
				if head.Version != known.head.Version || !head.PublishedAt.Equal(known.head.PublishedAt) {
					return nil, outdated{*head}
				}
				known.checkedAt.Store(now.UnixMilli())
			}
			return known.Catalog, nil
		})
		if !check && mayBeDueToAnOldCatalog(err) {
			doubted = true
			continue
		}
		found, ok := errors.AsType[outdated](err)
		if !ok {
			return err
		}
		if _, err, _ = c.loading.Do("", func() (any, error) { return nil, c.replace(ctx, known, found.head) }); err != nil {
			logs.Add(ctx, slog.String("catalogError", "loading the catalog: "+err.Error()))
			if latest || doubted || known.checkedAt.Load() == 0 {
				return fault.New(fault.Busy, "version %d of the catalog could not be loaded; try again", found.head.Version).Because(err)
			}
			known.checkedAt.Store(c.loop.Now().UnixMilli()) // keep it until the next check
		}
	}
	return fault.New(fault.Busy, "the catalog keeps changing; try again")
}

// mayBeDueToAnOldCatalog reports a refusal of an item, a price or a currency that another
// instance may already have shown to the caller. It is final, so only the version in force may give it.
func mayBeDueToAnOldCatalog(err error) bool {
	return fault.Is(err, fault.UnknownItem, fault.PriceChanged) || errors.Is(err, catalog.ErrUnknownCurrency)
}

func (c *Cache) replace(ctx context.Context, old *cached, head Head) (err error) {
	if c.current.Load() != old {
		return nil // another request has just done it
	}
	next := &cached{Catalog: c.deployed, head: head}
	if head.Version != 0 { // other requests wait for this, so one that gives up must not cancel it
		if next.Catalog, err = Load(context.WithoutCancel(ctx), c.loop.DB, head); err != nil {
			return err
		}
	}
	next.checkedAt.Store(c.loop.Now().UnixMilli())
	c.current.Store(next)
	return nil
}
