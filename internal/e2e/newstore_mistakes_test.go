package e2e

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

// carrier is a made-up store that puts one subscription on a phone bill. It has no
// receipts and no feed, and tells of the first payment only.
type carrier struct {
	now     func() time.Time
	began   time.Time
	mark    string
	mistake func(*purchase.Purchase)
}

var contract = purchase.Ref{
	ID: doc.Key("carrier", "C1"), LicenseID: doc.Key("carrier", "C1"), Store: "carrier", Kind: purchase.Subscription, OriginalID: "C1",
}

func (c *carrier) Lookup(_ context.Context, ref purchase.Ref, _ purchase.Known) (report purchase.Report, _ error) {
	if ref.OriginalID != contract.OriginalID {
		return report, fault.New(fault.ReceiptNotFound, "the carrier has no such contract")
	}
	for from := c.began; !from.After(c.now()); from = from.Add(30 * Day) {
		p := purchase.Purchase{
			Ref: contract, State: purchase.Paid, Source: purchase.Sale, Lines: []purchase.Line{{ProductID: "monthly_pass", Quantity: 1}},
			AccountToken: purchase.ParseAccountToken(c.mark), PurchasedAt: from, ExpiresAt: from.Add(30 * Day), AsOf: c.now(),
		}
		p.ID = doc.Key("carrier", "C1", strconv.Itoa(len(report.Purchases)))
		c.mistake(&p)
		report.Purchases = append(report.Purchases, p)
	}
	return report, nil
}

func describeCarrier(client store.Client) store.Store {
	return store.Store{
		Name: "carrier", Label: "Phone bill",
		Sells:   func(*config.Config) bool { return true },
		Connect: func(store.Access) (store.Client, error) { return client, nil },
	}
}

func subscribeAtCarrier(w *World, buyer User, mistake func(*purchase.Purchase)) *carrier {
	c := &carrier{now: w.Now, began: w.Now(), mark: strings.ToUpper(buyer.Token()), mistake: mistake}
	plugIn(w, describeCarrier(c))
	w.Must(notify(w, purchase.Notice{Refresh: &contract}))
	return c
}

func TestANewStoresSubscriptionIsCollectedRenewedAndRefunded(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		c := subscribeAtCarrier(w, a, func(*purchase.Purchase) {})
		a.Wallet().OK()
		a.WantBalance(300, 0)

		w.Advance(61 * Day)
		w.Reconcile().OK()
		a.WantBalance(900, 0)
		same(t, "the end of access", a.Entitlements()["pass"].Time("expiresAt"), c.began.Add(90*Day))

		c.mistake = func(p *purchase.Purchase) {
			if p.PurchasedAt.Equal(c.began) {
				p.Refund = &purchase.Refund{Parts: 1, Of: 3}
			}
		}
		w.Must(notify(w, purchase.Notice{Refresh: &contract}))
		a.WantBalance(800, 0)
	})
}

func TestAMistakeInANewStoresReportIsNamedAndLosesNothing(t *testing.T) {
	for field, mistake := range map[string]func(*purchase.Purchase){
		"State":        func(p *purchase.Purchase) { p.State = "declined" },
		"Kind":         func(p *purchase.Purchase) { p.Kind = "monthly" },
		"Source":       func(p *purchase.Purchase) { p.Source = "gift" },
		"Store":        func(p *purchase.Purchase) { p.Store = "kiosk" },
		"doc.Key":      func(p *purchase.Purchase) { p.ID = "C1-0" },
		"LicenseID":    func(p *purchase.Purchase) { p.ID = p.LicenseID },
		"OriginalID":   func(p *purchase.Purchase) { p.OriginalID, p.OrderID = "", "C1" },
		"ExpiresAt":    func(p *purchase.Purchase) { p.ExpiresAt = time.Time{} },
		"AsOf":         func(p *purchase.Purchase) { p.AsOf = time.Time{} },
		"AccountToken": func(p *purchase.Purchase) { p.AccountToken = strings.ToUpper(p.AccountToken) },
		"Portion":      func(p *purchase.Purchase) { p.Portion.To = 50 },
		"Parts":        func(p *purchase.Purchase) { p.Refund = &purchase.Refund{Parts: 30} },
		"reversal":     func(p *purchase.Purchase) { p.Refund = &purchase.Refund{Of: 100} },
	} {
		t.Run(field, func(t *testing.T) {
			inMemory(t, func(t *testing.T, w *World) {
				a := w.Player("a")
				c := subscribeAtCarrier(w, a, mistake)
				w.Reconcile()
				w.WantCount("coinReceipts", 0)
				if logs := fmt.Sprint(w.Logs()); !strings.Contains(logs, "a purchase from carrier") || !strings.Contains(logs, field) {
					t.Errorf("the log doesn't name the mistake: %s", logs)
				}

				c.mistake = func(*purchase.Purchase) {}
				w.ReconcileNow().OK()
				a.Wallet().OK()
				a.WantBalance(300, 0)
			})
		})
	}
}

type carrierWithFeeds struct {
	store.Client
	store.FeedReader
	feeds []purchase.Feed
}

func (c carrierWithFeeds) Feeds() []purchase.Feed { return c.feeds }

func TestANewStoresFeedThatWouldMissNoticesIsRefused(t *testing.T) {
	for name, feeds := range map[string][]purchase.Feed{"no reach": {{}}, "one cursor for two": {{Reach: Day}, {Reach: 2 * Day}}} {
		if _, err := (store.List{describeCarrier(carrierWithFeeds{feeds: feeds})}).Connect(store.Access{}); err == nil {
			t.Errorf("%s: the store was connected", name)
		}
	}
}
