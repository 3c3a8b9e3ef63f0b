package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"time"

	"github.com/coinledger/coinledger/internal/check/staged"
	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

const catalogCurrencies = 20

// largeCatalog gives every item amounts of its own. No two editions have a price
// in common, apart from the hint's.
func largeCatalog(items, edition int) string {
	var text strings.Builder
	text.WriteString("currencies:\n")
	for i := range catalogCurrencies {
		fmt.Fprintf(&text, "  c%d: {}\n", i)
	}
	fmt.Fprintf(&text, "products: {coins_100: {paid: 100}}\nitems:\n  hint: {price: %d, repeatable: true}\n", hintPrice)
	for i := range items - 1 {
		fmt.Fprintf(&text, "  episode_%d: {price: {c%d: %d}, gives: {c%d: %[3]d}}\n", i, i%catalogCurrencies, edition*items+i, (i+1)%catalogCurrencies)
	}
	return text.String()
}

// publish calls a publishCatalog in this process, so that no server's figures include it.
func (l *lab) publish(ctx context.Context, edition int) error {
	instance, err := backend.New(backend.Options{Config: l.cfg, DB: l.loop.DB})
	if err != nil {
		return err
	}
	server := httptest.NewServer(instance)
	defer server.Close()
	l.say("catalog: publishing %d items", l.Items)
	return l.client(server.URL).Call(ctx, "publishCatalog", "", map[string]any{"catalog": largeCatalog(l.Items, edition)}, nil)
}

// catalogSize compares the staged spendCoins under a large published catalog and under the deployed one.
func catalogSize(ctx context.Context, l *lab) error {
	l.say("catalog: staging spendCoins")
	binary, err := staged.Build(ctx, "spendCoins", l.configFile, filepath.Join(l.dir, l.cfg.Project))
	if err != nil {
		return err
	}
	env := []string{"GOMAXPROCS=1", "COINLEDGER_LOG_KEY=" + rand.Text() + rand.Text()}
	small, large := &rival{command: []string{binary}, env: env}, &rival{command: []string{binary}, env: env}
	for _, r := range []*rival{small, large} {
		if r == large {
			if err := l.publish(ctx, 1); err != nil {
				return err
			}
		}
		if err := l.load(ctx, r); err != nil {
			return err
		}
		for range l.Starts {
			if err := l.coldStart(ctx, r); err != nil {
				return err
			}
		}
	}
	name := fmt.Sprintf("%d items: ", l.Items)
	cpu := ratio(large.cpuPerSpend, small.cpuPerSpend)
	l.timed(name+"CPU per spend against a small catalog's", cpu <= 1.1, "at most 1.1", "%.2f (%d µs, %d µs)", cpu, large.cpuPerSpend.Microseconds(), small.cpuPerSpend.Microseconds())
	l.timed(name+"start to first answer, and with a small catalog", true, "none", "%s, %s", ms(percentile(large.starts, 50)), ms(percentile(small.starts, 50)))
	l.timed(name+"peak memory", large.peakBytes < 128*mebibyte, "under 128 MiB", "%d MiB", large.peakBytes/mebibyte)

	peak, err := l.peakWhileReloading(ctx, large)
	if err != nil {
		return err
	}
	l.timed(name+"peak memory when every price changes", peak < 128*mebibyte, "under 128 MiB", "%d MiB", peak/mebibyte)
	return l.countCatalogRPCs(ctx)
}

// peakWhileReloading keeps an instance spending until it has followed a publication, and for a while after.
func (l *lab) peakWhileReloading(ctx context.Context, r *rival) (int64, error) {
	c, err := l.startRival(ctx, r)
	if err != nil {
		return 0, err
	}
	defer c.stop()
	spend := func(ctx context.Context, _ int) error {
		uid := l.name()
		if err := l.fund(ctx, uid, 100*hintPrice); err != nil {
			return err
		}
		return each(ctx, 100, 1, func(ctx context.Context, _ int) error { return l.buyHint(ctx, c.url, uid) })
	}
	if err := spend(ctx, 0); err != nil {
		return 0, err
	}
	if err := l.publish(ctx, 2); err != nil {
		return 0, err
	}
	for published := time.Now(); time.Since(published) < 35*time.Second; {
		if err := each(ctx, workers, workers, spend); err != nil {
			return 0, err
		}
	}
	// Only the new edition has this price, and nobody can pay it.
	request := order(l.name(), "episode_0")
	request["expectedTotal"] = map[string]int{"c0": 2 * l.Items}
	if err := l.client(c.url).Call(ctx, "spendCoins", l.token(l.name()), request, nil); call.Reason(err) != string(fault.InsufficientFunds) {
		return 0, fmt.Errorf("the instance has not followed the publication: %s", call.Reason(err))
	}
	_, peak, err := c.usage()
	return peak, err
}

// countCatalogRPCs counts a spend's RPCs once an instance has loaded the published catalog.
func (l *lab) countCatalogRPCs(ctx context.Context) error {
	const spends = 20
	s, err := l.startSandboxes(ctx, 1, 0)
	if err != nil {
		return err
	}
	defer s.stop()
	uid := l.name()
	if err := l.fund(ctx, uid, (1+spends)*hintPrice); err != nil {
		return err
	}
	var rpcs [2]int
	for i, n := range []int{1, spends} {
		if err := each(ctx, n, 1, func(ctx context.Context, _ int) error { return l.buyHint(ctx, s.urls[0], uid) }); err != nil {
			return err
		}
		stats, err := s.take(ctx)
		if err != nil {
			return err
		}
		rpcs[i] = stats.Database.RPCs
	}
	l.count(fmt.Sprintf("%d items: RPCs of an instance's first spend, and of the others", l.Items), rpcs == [2]int{4, 2 * spends}, "4 and 2", "%d and %g", rpcs[0], float64(rpcs[1])/spends)
	return l.expect(ctx, 0, 2+spends, uid)
}
