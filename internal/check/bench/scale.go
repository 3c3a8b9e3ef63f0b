package bench

import (
	"context"
	"fmt"
	"strings"

	"github.com/coinledger/coinledger/internal/sandbox"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

const (
	shortHistory  = 10
	memorySamples = 10
	mebibyte      = 1 << 20
)

// history compares what a spend costs in a long wallet and in a short one.
func history(ctx context.Context, l *lab) error {
	const spends = 20
	s, err := l.startSandboxes(ctx, 1, 0)
	if err != nil {
		return err
	}
	defer s.stop()
	var cost [2]sandbox.DatabaseCounts
	for i, entries := range []int{l.Entries, shortHistory} {
		l.say("history: a wallet with %d entries", entries)
		uid := l.name()
		if err := each(ctx, entries, 100, func(ctx context.Context, _ int) error { return l.fund(ctx, uid, spends*hintPrice) }); err != nil {
			return err
		}
		if err := each(ctx, spends, 1, func(ctx context.Context, _ int) error { return l.buyHint(ctx, s.urls[0], uid) }); err != nil {
			return err
		}
		stats, err := s.take(ctx)
		if err != nil {
			return err
		}
		if err := l.expect(ctx, (entries-1)*spends*hintPrice, entries+spends, uid); err != nil {
			return err
		}
		cost[i] = stats.Database
	}
	long, short := cost[0], cost[1]
	// Now and then a spend also reads the catalog's version.
	same := long.RPCs == short.RPCs && long.Reads/spends == short.Reads/spends
	l.count(fmt.Sprintf("A spend after %d entries, and after %d", l.Entries, shortHistory), same, "the same RPCs and reads",
		"%g and %g RPCs, %g and %g reads", float64(long.RPCs)/spends, float64(short.RPCs)/spends, float64(long.Reads)/spends, float64(short.Reads)/spends)
	return nil
}

// memory has many players each get coins and spend them through one instance,
// whose data is in the emulator.
func memory(ctx context.Context, l *lab) error {
	const atOnce = 80 // a deployed instance's concurrency
	c, err := l.startSandbox(ctx, 0)
	if err != nil {
		return err
	}
	defer c.stop()
	visit := func(ctx context.Context, _ int) error {
		uid := l.name()
		grant := map[string]any{"uid": uid, "idempotencyKey": "welcome", "amount": hintPrice, "reason": "benchmark"}
		if err := l.client(c.url).Call(ctx, "grantCoins", "", grant, nil); err != nil {
			return err
		}
		return l.buyHint(ctx, c.url, uid)
	}
	var peaks [memorySamples]int64
	var curve []string
	for i := range peaks {
		from, to := l.UIDs*i/memorySamples, l.UIDs*(i+1)/memorySamples
		if err := each(ctx, to-from, atOnce, visit); err != nil {
			return err
		}
		if _, peaks[i], err = c.usage(); err != nil {
			return err
		}
		curve = append(curve, fmt.Sprint(peaks[i]/mebibyte))
		l.say("memory: %d uids, %s MiB", to, curve[i])
	}

	charged := 0
	err = db.Each(ctx, l.loop.DB, doc.Query{Collection: "coinWallets", Limit: 10_000}, func(_ string, w wallet.Wallet) {
		if w.Seq == 2 && w.Balances["coins"] == (wallet.Balance{}) {
			charged++
		}
	})
	if err != nil {
		return err
	}
	name := fmt.Sprint(l.UIDs, " uids")
	l.count(name+": charged once", charged == l.UIDs, "all", "%d", charged)
	last := peaks[memorySamples-1]
	l.timed(name+": peak memory by tenths", last < 100*mebibyte, "under 100 MiB", "%s MiB", strings.Join(curve, " "))
	growth := 100 * (ratio(last, peaks[memorySamples-4]) - 1)
	l.timed(name+": growth over the last three tenths", growth <= 5, "at most 5%", "%.1f%%", growth)
	return nil
}
