package bench

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/coinledger/coinledger/internal/check/audit"
	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/meter"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/platform/auth"
)

// A transferPattern names the two wallets of the ith transfer. Wallet 0 has the purchases.
type transferPattern struct {
	name    string
	wallets func(i int) (from, to int)
}

var transferPatterns = []transferPattern{
	{"onward", func(i int) (int, int) { return i, i + 1 }},
	{"back and forth", func(i int) (int, int) { return i % 2, 1 - i%2 }},
	{"inward", func(i int) (int, int) { return i + 1, 0 }},
}

// auditCost counts what the auditor reads, on the in-memory database.
func auditCost(ctx context.Context, l *lab) error {
	const purchases, transfers, larger = 50, 20, 3
	for _, pattern := range transferPatterns {
		l.say("audit: transfers %s", pattern.name)
		small, smallDocs, err := l.measureAudit(ctx, purchases, transfers, pattern)
		if err != nil {
			return err
		}
		large, largeDocs, err := l.measureAudit(ctx, larger*purchases, larger*transfers, pattern)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("Auditing %d purchases and %d transfers %s", purchases, transfers, pattern.name)
		l.count(name, small.RPCs() < 300, "under 300 RPCs", "%d RPCs", small.RPCs())
		perDoc := []float64{float64(small.Reads) / float64(smallDocs), float64(large.Reads) / float64(largeDocs)}
		l.count(fmt.Sprintf("%s, and %d times as many", name, larger), max(perDoc[0], perDoc[1]) < 5, "under 5 reads a document",
			"%.1f and %.1f", perDoc[0], perDoc[1])
	}
	return nil
}

// measureAudit fills a new database through the functions, and audits it.
func (l *lab) measureAudit(ctx context.Context, purchases, transfers int, pattern transferPattern) (cost meter.Counts, documents int, err error) {
	database := memdb.New()
	instance, err := backend.New(backend.Options{Config: l.cfg, DB: database})
	if err != nil {
		return cost, 0, err
	}
	client := call.Client{BaseURL: "http://in-process.invalid", HTTP: &http.Client{Transport: backend.InProcess{Handler: instance}}}
	uid := func(n int) string { return fmt.Sprint("player", n) }
	for range purchases {
		p, err := instance.Simulators.Play.Buy(playsim.BuyOptions{App: app, Product: "coins_100"})
		receipt := map[string]any{"store": "google_play", "receipt": p.Receipt, "productId": "coins_100"}
		if err := errors.Join(err, client.Call(ctx, "verifyReceipt", l.token(uid(0)), receipt, nil)); err != nil {
			return cost, 0, err
		}
	}
	if err := client.Call(ctx, "spendCoins", l.token(uid(0)), order(l.name(), "theme_1"), nil); err != nil {
		return cost, 0, err
	}
	operator := backend.IDToken(l.cfg.Project, auth.Caller{UID: "operator", Operator: true}, instance.Now())
	for i := range transfers {
		from, to := pattern.wallets(i)
		transfer := map[string]any{"from": uid(from), "to": uid(to), "idempotencyKey": l.name(), "reason": "benchmark"}
		if err := client.Call(ctx, "adminTransfer", operator, transfer, nil); err != nil {
			return cost, 0, err
		}
	}

	counted := meter.New(database, 0)
	err = audit.Check(ctx, counted)
	return counted.Snapshot(), len(database.Dump()), err
}
