package reconcilestores

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/service"
)

// priceScan is how far the search for format 1's purchases has got. They have no
// price, and no field to find them by, so every record is read. A second round
// a day later finds those that format 1's functions credited during the upgrade.
type priceScan struct {
	After   string    `firestore:"after,omitempty"`
	Rounds  int64     `firestore:"rounds"`
	EndedAt time.Time `firestore:"endedAt,omitempty"`
}

func (c priceScan) due(now time.Time) bool {
	return c.Rounds == 0 || c.Rounds == 1 && now.Sub(c.EndedAt) >= 24*time.Hour
}

func openPriceScan(t credit.Tx) *priceScan {
	return doc.Open[priceScan](t.Tx.Tx, doc.PathOf("coinCursors", "prices"))
}

// fetchPrices runs after the other steps, so that it takes no quota from coins.
func (s *step) fetchPrices(ctx context.Context, due time.Time) error {
	asked := map[string]bool{} // one that is put off turns up again further down
	for page, err := range db.Pages(ctx, s.env.DB, credit.DuePrices(due)) {
		found, undecodable := db.Decode[credit.Record](page)
		found = slices.DeleteFunc(found, func(r credit.Record) bool { return asked[r.ID] })
		for _, r := range found {
			asked[r.ID] = true
		}
		if err := cmp.Or(err, undecodable); err != nil {
			return err
		}
		if err := s.price(ctx, found); err != nil {
			return err
		}
	}
	return s.fetchOldPrices(ctx)
}

func (s *step) fetchOldPrices(ctx context.Context) error {
	cursor, err := service.Decide(ctx, s.service, "prices", func(t credit.Tx) priceScan { return *openPriceScan(t) })
	for err == nil && cursor.due(s.env.Now()) {
		q := credit.AllRecords(cursor.After)
		page, unread := s.env.DB.Query(ctx, q)
		found, undecodable := db.Decode[credit.Record](page)
		if err := cmp.Or(unread, undecodable); err != nil {
			return err
		}
		found = slices.DeleteFunc(found, func(r credit.Record) bool { return !r.LacksPrice() || !r.PriceDueAt.IsZero() })
		if err := s.price(ctx, found); err != nil {
			return err
		}
		if len(page) < q.Limit {
			cursor = priceScan{Rounds: cursor.Rounds + 1, EndedAt: s.env.Now()}
		} else {
			cursor.After = page[len(page)-1].Path.ID()
		}
		err = service.Apply(ctx, s.service, "prices", func(t credit.Tx) { *openPriceScan(t) = cursor })
	}
	return err
}

// price asks the stores about a page of purchases, and stores the answers in one commit.
func (s *step) price(ctx context.Context, records []credit.Record) error {
	if s.outOfTime(ctx) {
		return errOutOfTime
	}
	byApp := map[string][]purchase.Purchase{}
	for _, r := range records {
		// An app that is no longer configured may refuse every call, which would hold up the rest.
		if r.LacksPrice() && s.service.Stores[r.Store] != nil && slices.ContainsFunc(s.service.Stores[r.Store].Feeds(), func(f purchase.Feed) bool { return f.App == r.App }) {
			byApp[r.App] = append(byApp[r.App], r.Purchase)
		}
	}
	prices := map[string]purchase.Price{}
	for _, app := range slices.Sorted(maps.Keys(byApp)) {
		found, err := s.service.Stores[byApp[app][0].Store].Prices(ctx, byApp[app])
		if err != nil {
			return err
		}
		maps.Copy(prices, found)
	}
	err := service.Apply(ctx, s.service, "prices", func(t credit.Tx) {
		for _, r := range records {
			t.NotePrice(r.ID, prices)
		}
	})
	if err == nil {
		for range prices {
			s.count("")
		}
	}
	return err
}
