package e2e

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/ledger/livecatalog"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// publishElsewhere publishes as a deployed publishCatalog does: on an instance of its own.
func publishElsewhere(w *World, text string) Answer {
	w.T.Helper()
	w.Advance(time.Second)
	defer w.Advance(time.Second)
	return w.SendToNewInstance(w.Nobody().Request("publishCatalog", Fields{"catalog": text}))
}

func shopWith(coins, hint int) string {
	return fmt.Sprintf("products: {coins_100: {paid: %d}}\nitems: {hint: {price: %d, repeatable: true}}\n", coins, hint)
}

func TestInstancesFollowAPublicationWithoutExtraRoundTrips(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, left := w.Player("a"), int64(1000)
		w.Grant("a", "k", left).OK()
		spend := func(what string, price int64, rpcs, reads int) {
			t.Helper()
			w.Meter.Reset()
			a.Spend(what, "hint").OK()
			cost := w.Meter.Reset()
			same(t, "RPCs and reads "+what, []int{cost.RPCs(), cost.Reads}, []int{rpcs, reads})
			left -= price
			a.WantBalance(0, left)
		}
		publishElsewhere(w, shopWith(100, 12)).OK()
		spend("just after the publication", 10, 2, 2)
		w.Advance(29 * time.Second)
		spend("that loads it", 12, 4, 6)
		spend("that follows", 12, 2, 2)
		w.Advance(time.Hour)
		spend("that checks it", 12, 2, 3)
		w.Configure("items: {hint: {price: 1}}")
		spend("after a deploy", 12, 4, 6)
	})
}

func TestWhatWasJustPublishedIsNotRefused(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		w.Grant("a", "k", 100).OK()
		publishElsewhere(w, shopWith(100, 12)).OK()
		a.Call("spendCoins", Fields{"idempotencyKey": "price", "itemId": "hint", "expectedTotal": 12}).OK()
		publishElsewhere(w, "items: {lantern: {price: 30}}").OK()
		a.Spend("item", "lantern").OK()
		a.WantBalance(0, 58)
		publishElsewhere(w, "currencies: {gold: {}}").OK()
		w.Nobody().Call("grantCoins", Fields{"uid": "a", "idempotencyKey": "currency", "amount": Fields{"gold": 5}, "reason": "event"}).OK()
		same(t, "gold", w.Doc("coinWallets/a").Int("balances.gold.free"), 5)
	})
}

func TestAPublishedItemWorksAsADeployedOneDoes(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		text := fmt.Sprintf(`items: {pack: {price: 9, gives: 2, repeatable: true, limit: {count: 1, per: ever}}, free: {price: 0}, roll: {price: 1, serverOnly: true}}
sales: [{from: 2026-01-01T00:00:00Z, until: %s, items: {pack: {price: 5}}}]`, w.Now().Add(Day).Format(time.RFC3339))
		w.Configure("items: {hint: null, theme_noir: null, story_manor: null}")
		w.Configure(text)
		play := func(uid string) Fields {
			u := w.Player(uid)
			w.Grant(uid, "k", 10)
			u.Spend("1", "pack").OK()
			u.Spend("2", "pack").Want("limit_reached")
			u.Spend("3", "free").OK()
			u.Spend("4", "roll").Want("server_only")
			u.WantBalance(0, 7)
			return u.Wallet("prices").OK().Result.With("accountToken", "").With("now", "")
		}
		deployed := play("a")
		publishElsewhere(w, text).OK()
		w.Configure("items: null\nsales: null")
		same(t, "the shop", play("b"), deployed)
	})
}

func TestAPurchaseGetsTheCoinsOfWhenItWasBought(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		owed := map[User]int64{}
		receipts := map[User]Receipt{}
		buy := func(when string, coins int64) {
			for _, store := range []string{"google_play", "app_store"} {
				u := w.Player(when + "-" + store)
				u.Wallet().OK()
				owed[u], receipts[u] = coins, u.Buy(store, "coins_100")
			}
		}
		creditAll := func() {
			for u, r := range receipts {
				u.Verify(r).OK()
				u.WantBalance(owed[u], 0)
			}
			clear(receipts)
		}
		buy("deployed", 100)
		from := w.Now().Add(time.Hour)
		publishElsewhere(w, shopWith(110, 10)+fmt.Sprintf("sales: [{from: %s, until: %s, products: {coins_100: {paid: 150}}}]",
			from.Format(time.RFC3339), from.Add(time.Hour).Format(time.RFC3339))).OK()
		buy("published", 110)
		creditAll() // by an instance that last checked the catalog two seconds ago

		buy("before-the-sale", 110)
		w.Advance(time.Hour)
		creditAll()

		buy("in-the-sale", 150)
		w.Advance(time.Hour)
		buy("after-the-sale", 110)
		publishElsewhere(w, shopWith(120, 10)).OK()
		publishElsewhere(w, "products: {}").OK()
		w.Restart()
		creditAll()
	})
}

// Nobody hears of the order until it is paid, and then an instance hears of it before it hears of the publication.
func TestASlowPaymentGetsTheCoinsOfWhenItWasOrdered(t *testing.T) {
	for _, by := range []string{"app", "notification"} {
		t.Run(by, func(t *testing.T) {
			each(t, func(t *testing.T, w *World) {
				a := w.Player("a")
				r := w.BuyPlay(playsim.BuyOptions{Product: "coins_100", AccountToken: a.Token(), Pending: true})
				w.TakeNotifications()
				w.Advance(time.Hour)
				a.Wallet().OK()
				publishElsewhere(w, shopWith(500, 10)).OK()
				w.FromPlay(w.Play.Settle(r.ID))
				if by == "app" {
					a.Verify(r).OK()
				} else {
					w.Deliver()
					a.Wallet().OK()
				}
				a.WantBalance(100, 0)
			})
		})
	}
}

// The instance learns of the publication only after its lookup, and so asks Play again for the order's time.
func TestAClaimIsKeptIfItsSecondLookupFails(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		a := w.Player("a")
		a.Wallet().OK()
		publishElsewhere(w, shopWith(500, 10)).OK()
		w.Advance(time.Second)
		r := w.BuyPlay(playsim.BuyOptions{Product: "coins_100", AccountToken: a.Token()})
		w.Play.FailNext(1, playsim.Fault{Endpoints: playsim.Orders})
		a.Verify(r).Want("store_unavailable")
		nextPass(w)
		a.WantBalance(500, 0)
	})
}

func TestAPublicationReleasesHeldPurchases(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		a.Verify(w.BuyPlay(playsim.BuyOptions{Product: "new", AccountToken: a.Token()})).Want("unknown_product")
		publishElsewhere(w, shopWith(1, 1)).OK()
		lookups := w.Lookups()
		w.Reconcile().OK()
		same(t, "lookups after a change that doesn't concern it", w.Lookups(), lookups)

		publishElsewhere(w, "products: {new: {kind: subscription, paid: 5}}").OK()
		publishElsewhere(w, "products: {new: {paid: 7}}").OK()
		publishElsewhere(w, "products: {new: {paid: 9}}").OK()
		w.Reconcile().OK()
		a.WantBalance(7, 0)
	})
}

func TestANewInstanceAsksTheStoreByThePublishedKind(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		publishElsewhere(w, "products: {coins_100: {kind: subscription, paid: 30}}").OK()
		a := w.Player("a")
		a.Verify(w.BuyPlay(playsim.BuyOptions{Product: "coins_100", Kind: "subscription", AccountToken: a.Token()})).OK()
		a.WantBalance(30, 0)
	})
}

func TestAnInstanceThatCannotLoadTheCatalog(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		var broken atomic.Bool
		w.WrapDB(func(d db.DB) db.DB {
			return Hooks{DB: d, OnGet: func(ctx context.Context, paths []doc.Path) ([]doc.Snapshot, error) {
				if broken.Load() && strings.HasPrefix(string(paths[0]), "coinCatalogChunks/") {
					return nil, fault.New(fault.Busy, "out of reach")
				}
				return d.Get(ctx, paths)
			}}
		})
		a := w.Player("a")
		publishElsewhere(w, shopWith(100, 20)).OK()
		w.Grant("a", "k", 100).OK()
		publishElsewhere(w, shopWith(200, 30)).OK()
		broken.Store(true)
		w.Advance(time.Minute)

		a.Spend("warm", "hint").OK()
		same(t, "logged", w.LastLog().Text("catalogError") != "", true)
		r := a.Buy("google_play", "coins_100")
		a.Verify(r).Want("busy")
		w.Restart()
		a.Spend("cold", "hint").Want("busy")
		a.WantBalance(0, 80)

		broken.Store(false)
		a.Spend("cold", "hint").OK()
		a.Verify(r).OK()
		a.WantBalance(200, 50)
	})
}

func TestAPublicationReplacesADamagedVersion(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		publishElsewhere(w, shopWith(100, 20)).OK()
		publishElsewhere(w, shopWith(100, 30)).OK()
		chunk, err := w.Raw.Get(t.Context(), []doc.Path{doc.Path(w.Doc("coinCatalog/head").Get("chunks").([]any)[0].(string))})
		w.Must(err)
		data := w.Doc(string(chunk[0].Path)).Text("data")
		cutShort := &livecatalog.Chunk{Data: data[:len(data)-8]}
		w.Must(w.Raw.Commit(t.Context(), []doc.Write{{Path: chunk[0].Path, Value: cutShort, UpdateTime: chunk[0].UpdateTime}}))
		w.Player("a").Spend("k", "hint").Want("busy")

		same(t, "the version", publishElsewhere(w, shopWith(100, 30)).OK().Result.Int("version"), 3)
		w.Grant("a", "k", 100).OK()
		w.Player("a").Spend("k", "hint").OK()
		w.Player("a").WantBalance(0, 70)
	})
}

func TestPublicationsAtOnceDoNotMix(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		w.Scale(4)
		answers := Together(4, func(i int) Answer {
			return w.Nobody().Call("publishCatalog", Fields{"catalog": shopWith(i+1, i+1)})
		})
		for i, answer := range answers {
			shown := w.Nobody().Call("publishCatalog", Fields{"action": "show", "version": answer.OK().Result.Int("version")}).OK()
			same(t, "a version's product and item", []int64{shown.Result.Int("catalog.products.coins_100.paid.coins"), shown.Result.Int("catalog.items.hint.price.coins")}, []int64{int64(i + 1), int64(i + 1)})
		}
		same(t, "the head", w.Doc("coinCatalog/head").Int("version"), 4)
		w.WantCount("coinCatalogVersions", 4)
		w.WantCount("coinAudit", 4)
	})
}

func TestAPublicationLandsWholeAndOnce(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		large := strings.Replace(shopWith(100, 3), "items: {", "items: {"+randomItems(10_000), 1)
		fail := "the second chunk"
		w.WrapDB(func(d db.DB) db.DB {
			chunks := 0
			return Hooks{DB: d, OnCommit: func(ctx context.Context, writes []doc.Write) error {
				isHead := slices.ContainsFunc(writes, func(write doc.Write) bool { return write.Path == "coinCatalog/head" })
				if chunks++; fail == "the second chunk" && chunks == 2 {
					return fault.New(fault.Internal, "the instance crashed")
				}
				if err := d.Commit(ctx, writes); err != nil || !isHead {
					return err
				}
				return db.ErrConflict // the answer was lost, and the client sent the commit again
			}}
		})
		publishElsewhere(w, large).Want("internal")
		w.WantCount("coinCatalogChunks", 1)
		w.WantCount("coinCatalog", 0)

		fail = ""
		request := w.Nobody().Request("publishCatalog", Fields{"catalog": large, "reason": "spring"})
		request.Header.Set("Authorization", "Bearer e30."+base64.RawURLEncoding.EncodeToString([]byte(`{"email":"cms@example.com"}`))+".")
		first, again := w.SendToNewInstance(request).OK(), publishElsewhere(w, large).OK()
		same(t, "versions", []int64{first.Result.Int("version"), again.Result.Int("version"), w.Only("coinCatalogVersions").Int("version")}, []int64{1, 1, 1})
		same(t, "changes", []int{len(first.Result.Get("changes").([]any)), len(again.Result.Get("changes").([]any))}, []int{504, 0})
		row := w.Only("coinAudit")
		same(t, "the audit row", []string{row.Text("action"), row.Text("operator"), row.Text("reason")}, []string{"publishCatalog", "cms@example.com", "spring"})
		same(t, "prices", len(w.Player("a").Wallet("prices").OK().Result.Map("prices")), 10_001)
	})
}

// randomItems can't be compressed into one chunk.
func randomItems(n int) string {
	var text strings.Builder
	for range n {
		fmt.Fprintf(&text, "%s: {price: 1}, ", (rand.Text() + rand.Text() + rand.Text() + rand.Text() + rand.Text())[:128])
	}
	return text.String()
}

func TestRefusedPublicationsStoreNothing(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		for want, data := range map[string]Fields{
			"line 2: items.hint has the unknown key": {"catalog": "items:\n  hint: {prise: 1}"},
			"either catalog":                         {},
			"or version":                             {"catalog": shopWith(1, 1), "version": 0},
			"no version 1":                           {"version": 1},
			"version 0 is in force, not 3":           {"catalog": shopWith(1, 1), "expectedVersion": 3},
			"only version goes with":                 {"action": "show", "catalog": shopWith(1, 1)},
			"action must be":                         {"action": "delete"},
		} {
			if message := w.Nobody().Call("publishCatalog", data).Want("invalid_request").Message; !strings.Contains(message, want) {
				t.Errorf("got %q, want %q", message, want)
			}
		}
		w.Nobody().Call("publishCatalog", Fields{"catalog": shopWith(1, 1), "dryRun": true}).OK()
		same(t, "documents", len(w.Dump()), 0)
	})
}

func TestAnEndedCurrencyStaysEnded(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		publishElsewhere(w, "currencies: {candy: {}}").OK()
		publishElsewhere(w, "currencies: {candy: {endsAt: "+w.Now().Add(time.Hour).Format(time.RFC3339)+"}}").OK()
		w.Nobody().Call("grantCoins", Fields{"uid": "a", "idempotencyKey": "k", "amount": Fields{"candy": 5}, "reason": "event"}).OK()
		publishElsewhere(w, shopWith(1, 1)).OK()
		publishElsewhere(w, shopWith(2, 2)).OK()
		w.Advance(time.Hour)

		w.Nobody().Call("publishCatalog", Fields{"version": 1}).Want("invalid_request")
		same(t, "candy before the cleanup", w.Doc("coinWallets/a").Int("balances.candy.free"), 5)
		w.Post("cleanupExpired", nil).OK()
		same(t, "candy after it", w.Doc("coinWallets/a").Int("balances.candy.free"), 0)
	})
}
