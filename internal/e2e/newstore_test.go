package e2e

import (
	"context"
	"regexp"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

// This file is a whole store, made by the steps in CONTRIBUTING.md.

// kiosk is the client of a made-up store that has receipts and no feed.
type kiosk struct {
	now    func() time.Time
	orders map[string]*purchase.Purchase
	down   bool
}

func describeKiosk(client store.Client) store.Store {
	return store.Store{
		Name: "kiosk", Label: "Corner Kiosk",
		OrderNumber: regexp.MustCompile(`^KIOSK\d+$`), // which could also be one of Apple's
		Sells:       func(*config.Config) bool { return true },
		Connect:     func(store.Access) (store.Client, error) { return client, nil },
	}
}

// plugIn is the wiring, which for a real store is its place in stores.All.
func plugIn(w *World, s store.Store) {
	w.Change(func(o *backend.Options) { o.More = store.List{s} })
}

func orderRef(name purchase.Store, orderID string) purchase.Ref {
	key := doc.Key(string(name), orderID)
	return purchase.Ref{ID: key, LicenseID: key, Store: name, Kind: purchase.OneTime, OrderID: orderID}
}

func (k *kiosk) Lookup(_ context.Context, ref purchase.Ref, _ purchase.Known) (none purchase.Report, _ error) {
	if k.down {
		return none, fault.New(fault.StoreUnavailable, "the kiosk is shut")
	}
	if k.orders[ref.OrderID] == nil {
		return none, fault.New(fault.ReceiptNotFound, "the kiosk has no such order")
	}
	p := *k.orders[ref.OrderID]
	p.AsOf = k.now()
	return purchase.Report{Purchases: []purchase.Purchase{p}}, nil
}

func (k *kiosk) Identify(receipt redact.Secret, _ string, _ purchase.Kind) (purchase.Ref, error) {
	return orderRef("kiosk", string(receipt)), nil
}

func (k *kiosk) FindOrder(_ context.Context, orderID string) ([]purchase.Ref, error) {
	if k.orders[orderID] == nil {
		return nil, fault.New(fault.UnknownOrder, "the kiosk has no such order")
	}
	return []purchase.Ref{orderRef("kiosk", orderID)}, nil
}

// kioskWithFeed also lists the orders that have changed.
type kioskWithFeed struct{ *kiosk }

func (kioskWithFeed) Feeds() []purchase.Feed { return []purchase.Feed{{Reach: Day}} }

func (k kioskWithFeed) ReadFeed(context.Context, purchase.Feed, time.Time, time.Time, string) (notices []purchase.Notice, _ string, _ error) {
	for _, p := range k.orders {
		notices = append(notices, purchase.Notice{Refresh: &p.Ref})
	}
	return notices, "", nil
}

// The rest is the test.

func openKiosk(w *World) *kiosk {
	k := &kiosk{now: w.Now, orders: map[string]*purchase.Purchase{}}
	plugIn(w, describeKiosk(k))
	return k
}

func paidOrder(w *World, name purchase.Store, orderID string, buyer User) *purchase.Purchase {
	return &purchase.Purchase{
		Ref: orderRef(name, orderID), State: purchase.Paid, Source: purchase.Sale, Lines: []purchase.Line{{ProductID: "coins_100", Quantity: 1}},
		Buyer: buyer.UID, PurchasedAt: w.Now(), AsOf: w.Now(), Price: &purchase.Price{Micros: 2e6, Currency: "USD"},
	}
}

func (k *kiosk) sell(w *World, orderID string, buyer User) *purchase.Purchase {
	k.orders[orderID] = paidOrder(w, "kiosk", orderID, buyer)
	return k.orders[orderID]
}

// notify does what a store's notification function does.
func notify(w *World, n purchase.Notice) error { return w.Instance().Notify(w.T.Context(), n) }

func showReceipt(u User, orderID string) Answer {
	return u.Call("verifyReceipt", Fields{"store": "kiosk", "receipt": orderID, "productId": "coins_100"})
}

func TestANewStoresPurchaseIsCreditedFoundReportedAndRefunded(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		k, a := openKiosk(w), w.Player("a")
		p := k.sell(w, "KIOSK0001", a)
		search := func() []string {
			match := lookUp(w, Fields{"view": "search", "query": "KIOSK0001"}).OK().Result.List("matches")[0]
			return []string{match.Text("store"), match.Text("orderId")}
		}
		same(t, "the order, before it has a record", search(), []string{"kiosk", "KIOSK0001"})

		for range 2 {
			w.Must(notify(w, purchase.Notice{Refresh: &p.Ref}))
			a.WantBalance(100, 0) // with no call from the app
		}
		showReceipt(a, "KIOSK0001").WantCredit(100, true)
		showReceipt(w.Player("b"), "KIOSK0001").Want("already_claimed")
		same(t, "the order", search(), []string{"kiosk", "KIOSK0001"})
		same(t, "the label", lookUp(w, Fields{"view": "operator"}).OK().Result.Text("stores.kiosk"), "Corner Kiosk")
		w.Advance(time.Minute)
		wantFigures(w, report(w, monthOf(w, 0)), map[string]any{"currencies.coins.unspentBy.store.kiosk.value.USD": "2.00"})

		for _, percent := range []int64{30, 100, 0} {
			w.Advance(time.Minute)
			p.Refund = &purchase.Refund{Parts: percent, Of: 100, At: w.Now()}
			w.Must(notify(w, purchase.Notice{Refresh: &p.Ref}))
			a.WantBalance(100-percent, 0)
		}
	})
}

func TestANewStoreWithoutAFeedHasItsInboxDrained(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		k, a := openKiosk(w), w.Player("a")
		k.down = true
		w.Must(notify(w, purchase.Notice{Refresh: &k.sell(w, "KIOSK0001", a).Ref}))
		k.sell(w, "KIOSK0002", a)
		showReceipt(a, "KIOSK0002").Want("store_unavailable")
		k.down = false
		w.Reconcile().OK()
		a.WantBalance(200, 0)
		w.WantCount("coinInbox", 0)
	})
}

func TestANewStoresFeedIsRead(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		k, a := openKiosk(w), w.Player("a")
		plugIn(w, describeKiosk(kioskWithFeed{k}))
		p := k.sell(w, "KIOSK0001", a)
		p.Price = nil
		w.Reconcile().OK()
		a.WantBalance(100, 0)
		p.Refund = &purchase.Refund{Parts: 1, Of: 1}
		w.Reconcile().OK()
		a.WantBalance(0, 0)
		same(t, "a price that can't come is not waited for", w.Only("coinReceipts").Get("priceDueAt"), nil)
	})
}

func TestAReceiptWithoutATokenIsNotTakenForASignedOne(t *testing.T) {
	inMemory(t, func(_ *testing.T, w *World) {
		openKiosk(w)
		w.Configure("limits: {storeLookupsPerMinute: 1}")
		showReceipt(w.Player("a"), "KIOSK0001").Want("receipt_not_found")
		showReceipt(w.Player("a"), "KIOSK0002").Want("rate_limited")
	})
}

func TestAnIncompleteReportIsKeptForAnotherTry(t *testing.T) {
	inMemory(t, func(_ *testing.T, w *World) {
		k, a := openKiosk(w), w.Player("a")
		p := k.sell(w, "KIOSK0001", a)
		p.Source = ""
		showReceipt(a, "KIOSK0001").Want("store_unavailable")
		p.Source = purchase.Sale
		w.Reconcile().OK()
		a.WantBalance(100, 0)
	})
}

func TestANamedBuyerWhoWasDeletedGetsNoWalletAndNobodyElseGetsTheCoins(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		k := openKiosk(w)
		deleteAccount(w, "gone")
		w.Must(notify(w, purchase.Notice{Refresh: &k.sell(w, "KIOSK0001", w.Player("gone")).Ref}))
		w.WantCount("coinWallets", 0)
		same(t, "the status", w.Only("coinReceipts").Text("status"), "held")
		showReceipt(w.Player("b"), "KIOSK0001").Want("ownership_mismatch")
	})
}

func TestStoresOfOneKindAreNamedByTheConfigurationAndNeedNoClient(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		plugIn(w, store.Store{
			Sells: func(*config.Config) bool { return true },
			Names: func(*config.Config) []purchase.Store { return []purchase.Store{"north", "south"} },
		})
		a := w.Player("a")
		north, south := paidOrder(w, "north", "1", a), paidOrder(w, "south", "1", a)
		south.Lines[0].ProductID = "coins_7"
		w.Must(notify(w, purchase.Notice{Signed: north}))
		w.Must(notify(w, purchase.Notice{Signed: south}))
		a.WantBalance(100, 0)

		w.Configure("products: {coins_7: {paid: 7}}")
		w.Reconcile().OK()
		a.WantBalance(107, 0)
		same(t, "the label", lookUp(w, Fields{"view": "operator"}).OK().Result.Text("stores.south"), "south")
		credit(w, a, Fields{"store": "north", "orderId": "1"}).WantCredit(100, true)
	})
}
