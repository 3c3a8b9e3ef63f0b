package e2e

import (
	"context"
	"slices"
	"testing"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// The emulator enforces no indexes, so every World holds its queries against them.

func TestAQueryWithoutAnIndexIsNoticed(t *testing.T) {
	if dbtest.ReadIndexes(t).Serve(doc.Where("coinReceipts", "createdAt", doc.AtMost, 1)) == nil {
		t.Error("a query on an exempt field passed")
	}
}

func TestOnlyRejectionsAndTheInboxExpire(t *testing.T) {
	var expiring []string
	for _, o := range dbtest.ReadIndexes(t).FieldOverrides {
		if o.TTL {
			expiring = append(expiring, o.CollectionGroup+"."+o.FieldPath)
		}
	}
	if want := []string{"coinRejections.expireAt", "coinInbox.expireAt"}; !slices.Equal(expiring, want) {
		t.Errorf("TTL policies = %v, want %v", expiring, want)
	}
}

func TestLookupAnswersWhileTheIndexesAreBuilt(t *testing.T) {
	withEconomy(t, func(t *testing.T, w *World, a User) {
		payFor(w, a, 1)
		var failure error
		w.WrapDB(func(d db.DB) db.DB {
			return Hooks{DB: d, OnQuery: func(ctx context.Context, q doc.Query) ([]doc.Snapshot, error) {
				if composite := q.Field != "" && q.OrderBy != "" && q.OrderBy != q.Field; composite && failure != nil {
					return nil, failure
				}
				return d.Query(ctx, q)
			}}
		})
		operator, request := w.Operator("op"), Fields{"uid": a.UID}

		failure = fault.New(fault.Internal, db.NoIndex)
		purchases := operator.Call("adminLookup", request).OK().Result.List("purchases")
		if len(purchases) != 1 || purchases[0].Get("unused") != nil {
			t.Errorf("got %v, want one purchase without unused", purchases)
		}

		failure = fault.New(fault.Busy, "the database is out of reach")
		operator.Call("adminLookup", request).Want("busy")
		failure = nil
	})
}
