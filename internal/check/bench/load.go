package bench

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/coinledger/coinledger/internal/check/audit"
	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/meter"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

const (
	playLatency    = 200 * time.Millisecond
	betweenPasses  = 15 * time.Minute
	tokensPerGuest = 30
)

// deployment is a backend in this process, with the default limits, on the
// in-memory database.
type deployment struct {
	*lab
	data   *memdb.DB
	stores *backend.Stores
	now    func() time.Time
	// A pass takes minutes, so the clock runs this much faster than real time.
	// The processor's own work then counts this many times over.
	speed   time.Duration
	skipped atomic.Int64 // time that passed at once
}

func (l *lab) newDeployment() *deployment {
	began := time.Now()
	d := &deployment{lab: l, data: memdb.New(), speed: time.Duration(l.ClockSpeed)}
	d.now = func() time.Time {
		return began.Add(time.Since(began)*time.Duration(l.ClockSpeed) + time.Duration(d.skipped.Load()))
	}
	d.stores = backend.NewStores(l.cfg, d.now, 1)
	return d
}

type delayed struct {
	next  http.RoundTripper
	delay time.Duration
}

func (d delayed) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := gax.Sleep(r.Context(), d.delay); err != nil {
		return nil, err
	}
	return d.next.RoundTrip(r)
}

// start returns a client of a new instance, and the count of its database calls.
// The delays are in the deployment's time.
func (d *deployment) start(storeDelay, databaseDelay time.Duration) (call.Client, *meter.DB, error) {
	cfg, counted := *d.cfg, meter.New(d.data, databaseDelay/d.speed)
	cfg.Limits.StoreLookupsPerMinute = 30
	instance, err := backend.New(backend.Options{
		Config: &cfg, DB: counted, Stores: d.stores, Now: d.now, Users: backend.NewUsers(cfg.Project, time.Now),
		Sleep:   func(ctx context.Context, wait time.Duration) { _ = gax.Sleep(ctx, wait/d.speed) },
		Outside: backend.Outside{Transport: func(next http.RoundTripper) http.RoundTripper { return delayed{next, storeDelay / d.speed} }},
	})
	return call.Client{BaseURL: "http://in-process.invalid", HTTP: &http.Client{Transport: backend.InProcess{Handler: instance}}}, counted, err
}

// verify presents a Play token, and fails unless the refusal is a retryable one.
func (d *deployment) verify(ctx context.Context, c call.Client, uid, token, productID string) error {
	err := c.Call(ctx, "verifyReceipt", d.token(uid), map[string]any{"store": "google_play", "receipt": token, "productId": productID}, nil)
	if refusal, refused := errors.AsType[*call.Refusal](err); refused && !refusal.Details.Terminal {
		return nil
	}
	return err
}

func (d *deployment) buy(ctx context.Context, c call.Client, uid string) error {
	p, err := d.stores.Play.Buy(playsim.BuyOptions{App: app, Product: "coins_100", AccountToken: purchase.AccountToken(d.cfg.AccountNamespace, uid)})
	if err != nil {
		return err
	}
	return d.verify(ctx, c, uid, p.Receipt, p.Product)
}

// credited counts the purchases of 100 coins that are in wallets.
func (d *deployment) credited(ctx context.Context) (n int, err error) {
	err = db.Each(ctx, d.data, doc.Query{Collection: "coinWallets", Limit: 10_000}, func(_ string, w wallet.Wallet) { n += int(w.Balances["coins"].Paid / 100) })
	return n, err
}

// outage fills the inbox while Play is down, and runs one pass before it recovers and one after.
func outage(ctx context.Context, l *lab) error {
	d := l.newDeployment()
	play := d.stores.Play
	l.say("outage: %d purchases while Play is down", l.Purchases)
	play.Down(playsim.Fault{})
	live, _, err := d.start(0, 0)
	if err != nil {
		return err
	}
	if err := each(ctx, l.Purchases, workers, func(ctx context.Context, _ int) error { return d.buy(ctx, live, l.name()) }); err != nil {
		return err
	}
	for _, n := range play.TakeNotifications() {
		if err := live.Post(ctx, "playNotification", "", n.Body(), nil); err != nil {
			return err
		}
	}
	rows := len(d.data.Dump())

	reconciler, counted, err := d.start(playLatency, l.RPCDelay)
	if err != nil {
		return err
	}
	if err := reconciler.Post(ctx, "reconcileStores", "", nil, nil); err != nil {
		return err
	}
	cost := counted.Reset()
	l.count(fmt.Sprintf("A pass while Play is down, with %d inbox rows", rows), cost.Reads < 500 && cost.Writes < 500, "under 500 of each",
		"%d reads, %d writes", cost.Reads, cost.Writes)

	l.say("outage: catching up")
	play.Recover()
	d.skipped.Add(int64(betweenPasses))
	const oneTime = playsim.ProductV2 | playsim.ProductV1 | playsim.Finishes
	began, calls := d.now(), -play.Calls(oneTime)
	if err := reconciler.Post(ctx, "reconcileStores", "", nil, nil); err != nil {
		return err
	}
	took, calls := d.now().Sub(began), calls+play.Calls(oneTime)
	credited, err := d.credited(ctx)
	if err != nil {
		return err
	}
	const name = "The first pass after the outage: "
	l.count(name+"credited", credited == l.Purchases, "all", "%d of %d, in %.0f s", credited, l.Purchases, took.Seconds())
	l.count(name+"Play calls", calls <= 2*credited, "a lookup and a consume each", "%d", calls)
	perMinute := float64(calls) / took.Minutes()
	l.count(name+"Play calls a minute", perMinute <= 1500, "at most 1500", "%.0f", perMinute)
	return audit.Check(ctx, d.data)
}

// junk has guests send made-up tokens to one instance within a minute, with
// an earlier buyer and a new one right behind them.
func junk(ctx context.Context, l *lab) error {
	const atOnce = 80 // a deployed instance's concurrency
	d, frozen := l.newDeployment(), time.Now()
	d.now = func() time.Time { return frozen } // so that it is one minute on any machine
	instance, _, err := d.start(playLatency, 0)
	if err != nil {
		return err
	}
	if err := d.buy(ctx, instance, "earlier"); err != nil {
		return err
	}
	tokens, before := l.Guests*tokensPerGuest, d.stores.Play.Calls(playsim.All)
	l.say("junk: %d tokens", tokens)
	err = each(ctx, tokens, atOnce, func(ctx context.Context, i int) error {
		productID := []string{"coins_100", "not_in_the_catalog"}[i%2] // the second costs two calls
		return d.verify(ctx, instance, fmt.Sprint("guest", i/tokensPerGuest), fmt.Sprint("made-up-", i), productID)
	})
	if err != nil {
		return err
	}
	calls := d.stores.Play.Calls(playsim.All) - before
	l.count(fmt.Sprintf("%d junk tokens in a minute: Play calls", tokens), calls <= 150, "at most 150", "%d", calls)

	if err := errors.Join(d.buy(ctx, instance, "earlier"), d.buy(ctx, instance, "new")); err != nil {
		return err
	}
	atFirst, err := d.credited(ctx)
	if err != nil {
		return err
	}
	// A pass on a frozen clock would wait ever longer for its quota.
	d.now = l.newDeployment().now
	if instance, _, err = d.start(playLatency, 0); err != nil {
		return err
	}
	if err := instance.Post(ctx, "reconcileStores", "", nil, nil); err != nil {
		return err
	}
	atLast, err := d.credited(ctx)
	l.count("Behind that junk, an earlier buyer and a new one: credited", atFirst >= 2 && atLast == 3, "the first at once, both after a pass",
		"%d at once, %d after a pass", atFirst-1, atLast-1)
	return err
}
