package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/coinledger/coinledger/internal/check/staged"
	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/platform/db"
)

// largeOrders sends the staged spendCoins six of the largest orders at once, and small spends
// on the same wallet meanwhile. The database is the in-memory one, served from this process.
func largeOrders(ctx context.Context, l *lab) error {
	const orders, lines, currencies, uid = 6, 200, 100, "player"
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	database := memdb.New()
	defer database.Serve(listener)()
	l.emulatorHost, l.loop = listener.Addr().String(), db.NewLoop(database, l.loop.Now)

	names, price, funds := []string{}, []string{"coins: 1"}, data{"coins": 1_000_000}
	for i := range currencies - 1 {
		names, price = append(names, fmt.Sprintf("c%d: {}", i)), append(price, fmt.Sprintf("c%d: 1", i))
		funds[fmt.Sprint("c", i)] = orders * lines
	}
	text := fmt.Appendf(nil, "currencies: {%s}\nproducts: {coins_100: {paid: 100}}\nitems:\n  hint: {price: %d, repeatable: true}\n", strings.Join(names, ", "), hintPrice)
	var items []data
	for i := range lines {
		text = fmt.Appendf(text, "  bundle_%d: {repeatable: true, price: {%s}}\n", i, strings.Join(price, ", "))
		items = append(items, data{"itemId": fmt.Sprint("bundle_", i)})
	}
	instance, err := backend.New(backend.Options{Config: l.cfg, DB: database})
	if err != nil {
		return err
	}
	server := call.Client{BaseURL: "http://in-process.invalid", HTTP: &http.Client{Transport: backend.InProcess{Handler: instance}}}
	if err := server.Call(ctx, "publishCatalog", "", data{"catalog": string(text)}, nil); err != nil {
		return err
	}
	if err := server.Call(ctx, "grantCoins", "", data{"uid": uid, "idempotencyKey": "k", "reason": "benchmark", "amount": funds}, nil); err != nil {
		return err
	}

	l.say("orders: staging spendCoins")
	binary, err := staged.Build(ctx, "spendCoins", l.configFile, filepath.Join(l.dir, l.cfg.Project))
	if err != nil {
		return err
	}
	c, err := l.startRival(ctx, &rival{command: []string{binary}, env: []string{"COINLEDGER_LOG_KEY=" + rand.Text() + rand.Text()}})
	if err != nil {
		return err
	}
	defer c.stop()
	var done, hints atomic.Int64
	err = each(ctx, orders+1, orders+1, func(ctx context.Context, i int) (err error) {
		if i < orders {
			defer done.Add(1)
			return l.client(c.url).Call(ctx, "spendCoins", l.token(uid), data{"idempotencyKey": l.name(), "items": items}, nil)
		}
		for ; err == nil && done.Load() < orders; hints.Add(1) {
			err = l.buyHint(ctx, c.url, uid)
		}
		return err
	})
	if err != nil {
		return err
	}
	_, peak, err := c.usage()
	if err != nil {
		return err
	}
	l.timed("Six orders of 200 lines in 100 currencies at once: peak memory", peak < 128*mebibyte, "under 128 MiB", "%d MiB", peak/mebibyte)
	return l.expect(ctx, 1_000_000-orders*lines-int(hints.Load())*hintPrice, (1+orders)*currencies+int(hints.Load()), uid)
}
