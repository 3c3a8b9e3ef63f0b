package e2e

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/coinledger/coinledger/internal/check/audit"
	"github.com/coinledger/coinledger/internal/cli/books"
	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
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

func TestEveryIndexInTheFileIsUsed(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		var used sync.Map
		watched := Hooks{DB: w.Meter, OnQuery: func(ctx context.Context, q doc.Query) ([]doc.Snapshot, error) {
			used.Store(dbtest.Needed(q), true)
			return w.Meter.Query(ctx, q)
		}}
		w.WrapDB(func(db.DB) db.DB { return watched })
		a, b := w.Player("a"), w.Player("b")
		r := buy(a, Play, "coins_100")
		transfer(w, a, b, "k").OK()
		b.Spend("k", "hint").OK()
		for _, request := range []Fields{{"store": Play, "orderId": r.OrderID}, {"view": "timeline", "uid": "b"}, {"view": "actions"}} {
			w.Operator("op").Call("adminLookup", request).OK()
		}
		w.Post("cleanupExpired", nil).OK()
		buildReport(w, watched, monthOf(w, 0))
		w.Must(books.Exports["purchases"].Write(t.Context(), booksOf(w, watched), monthOf(w, 0), io.Discard, false))
		w.Must(audit.Check(t.Context(), watched))
		for _, index := range dbtest.ReadIndexes(t).Declared() {
			if _, ok := used.Load(index); !ok {
				t.Errorf("no query uses the index %s", index)
			}
		}
	})
}

// These documents are written by spends and charges, so an index that nobody chose adds up.
func TestNoFieldOfASpendIsIndexedByDefault(t *testing.T) {
	indexes := dbtest.ReadIndexes(t)
	for group, value := range map[string]any{wallet.Entries: wallet.Entry{}, wallet.Limits: wallet.Usage{}, wallet.Reversals: wallet.Outcome{}} {
		for _, field := range reflect.VisibleFields(reflect.TypeOf(value)) {
			if name, _, _ := strings.Cut(field.Tag.Get("firestore"), ","); name != "" && indexes.IsAutomatic(group, name) {
				t.Errorf("list %s.%s in firestore.indexes.json, with no indexes unless a query needs one", group, name)
			}
		}
	}
}

func TestAnAppsHistoryScreenHasItsIndexes(t *testing.T) {
	for _, q := range []doc.Query{
		{OrderBy: "seq"}, {OrderBy: "seq", Descending: true}, {OrderBy: "at", Descending: true},
		{Field: "kind", Op: doc.Equal, OrderBy: "seq", Descending: true},
	} {
		q.Collection = "coinWallets/a/ledger"
		if err := dbtest.ReadIndexes(t).Serve(q); err != nil {
			t.Error(err)
		}
	}
}

func TestTheBytesThatASpendStores(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		u := w.Player(strings.Repeat("u", 28)) // as long as Firebase's
		w.Grant(u.UID, "k", 1000)
		stored := func(indexes dbtest.Indexes, item string) (total int) {
			before := w.Dump()
			u.Spend(fmt.Sprint(len(before)), item).OK()
			for path, fields := range w.Dump() {
				if document, indexed := indexes.Size(path, fields); before[path] == nil {
					total += document + indexed
				}
			}
			t.Logf("%s: %d bytes", item, total)
			return total
		}
		atMost(t, "bytes of a spend", stored(dbtest.ReadIndexes(t), "hint"), 1500)
		atMost(t, "bytes of a spend that unlocks an item", stored(dbtest.ReadIndexes(t), "theme_noir"), 2200)
		if all := stored(dbtest.Indexes{}, "hint"); all < 4500 {
			t.Errorf("with automatic indexes a spend stores only %d bytes, so they aren't all counted", all)
		}
	})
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
