package reconcile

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
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

// priceScan is how far the search for format 1's purchases has got. They have no
// price, and no field to find them by, so every record is read.
type priceScan struct {
	After  string `firestore:"after,omitempty"`
	Rounds int64  `firestore:"rounds"` // that are complete; one is enough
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
	for err == nil && cursor.Rounds == 0 {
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
			cursor = priceScan{Rounds: 1}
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
	prices, priceless := map[string]purchase.Price{}, map[purchase.Store]bool{}
	for _, seller := range s.stores {
		client, ok := seller.Client.(store.Pricer)
		priceless[seller.Name] = !ok && seller.Sells(s.env.Config)
		byApp := map[string][]purchase.Purchase{}
		for _, r := range records {
			if ok && r.Store == seller.Name && r.LacksPrice() {
				byApp[r.App] = append(byApp[r.App], r.Purchase)
			}
		}
		for _, app := range slices.Sorted(maps.Keys(byApp)) {
			if err := s.service.Call(ctx, service.CallAbout(byApp[app][0].Ref, service.PriceCall), func() error {
				found, err := client.Prices(ctx, byApp[app])
				maps.Copy(prices, found)
				return err
			}); err != nil {
				return err
			}
		}
	}
	err := service.Apply(ctx, s.service, "prices", func(t credit.Tx) {
		for _, r := range records {
			t.NotePrice(r.ID, prices, !priceless[r.Store])
		}
	})
	if err == nil {
		for range prices {
			s.count("")
		}
	}
	return err
}
