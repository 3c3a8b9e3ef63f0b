package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/coinledger/coinledger/internal/check/audit"
	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/fake/emulator"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

const (
	app                               = "com.example.sleuth"
	hintPrice, themePrice, storyPrice = 10, 100, 280
)

// The limits are out of the way, and each round gets items of its own, since a
// theme or a story can be bought only once.
const configFormat = `project: %s
accountNamespace: 6f1c2a0e-8b7d-4c3a-9e55-0d2b7a4c1f90
googlePlay: {packageNames: [%s]}
limits: {requestsPerMinute: 1000000, storeLookupsPerMinute: 1000000}
products:
  coins_100: {paid: 100}
items:
  hint: {price: %d, repeatable: true}
`

// lab is one part's surroundings: an empty project, and Google's other services.
type lab struct {
	Options
	*Report
	dir, configFile string
	cfg             *config.Config
	emulatorHost    string
	database        *db.Firestore
	loop            *db.Loop
	google          *google
	http            *http.Client
	serial          atomic.Int64
}

func newLab(ctx context.Context, o Options, r *Report, e *emulator.Emulator, dir string) (*lab, error) {
	project := "demo-bench-" + strings.ToLower(rand.Text()[:10])
	text := fmt.Appendf(nil, configFormat, project, app, hintPrice)
	for round := range o.Rounds {
		text = fmt.Appendf(text, "  theme_%d: {price: %d}\n  story_%[1]d: {price: %[3]d}\n", round+1, themePrice, storyPrice)
	}
	l := &lab{
		Options: o, Report: r, dir: dir, configFile: filepath.Join(dir, project+".yaml"), emulatorHost: e.Host,
		http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}, Timeout: 2 * time.Minute},
	}
	var err error
	if l.cfg, err = configfile.Parse(text, time.Now()); err != nil {
		return nil, err
	}
	if err := os.WriteFile(l.configFile, text, 0o600); err != nil {
		return nil, err
	}
	if l.database, err = db.OpenFirestoreAt(ctx, e.Host, project, l.cfg.Database); err != nil {
		return nil, err
	}
	l.loop, l.google = db.NewLoop(l.database, time.Now), newGoogle(o.RPCDelay)
	return l, nil
}

func (l *lab) close() {
	l.http.CloseIdleConnections()
	l.google.Close()
	_ = l.database.Close()
}

func (l *lab) say(format string, args ...any) { _, _ = fmt.Fprintf(l.Progress, format+"\n", args...) }

// name returns a new uid or idempotency key.
func (l *lab) name() string { return fmt.Sprint("n", l.serial.Add(1)) }

func (l *lab) token(uid string) string {
	return backend.IDToken(l.cfg.Project, auth.Caller{UID: uid}, time.Now())
}

func (l *lab) client(url string) call.Client { return call.Client{BaseURL: url, HTTP: l.http} }

func order(key, item string) map[string]any {
	return map[string]any{"idempotencyKey": key, "itemId": item}
}

func (l *lab) buyHint(ctx context.Context, url, uid string) error {
	return l.client(url).Call(ctx, "spendCoins", l.token(uid), order(l.name(), "hint"), nil)
}

// fund grants coins from this process, so that no server's counts include it.
func (l *lab) fund(ctx context.Context, uid string, coins int) error {
	key := l.name()
	grant := wallet.Request{UID: uid, Kind: wallet.Grant, Key: key, Attempt: key, Reason: "benchmark", MayCreate: true}
	_, err := db.Run(ctx, l.loop, uid, func(tx *doc.Tx) (wallet.Posted, error) {
		return wallet.Tx{Tx: tx, Catalog: l.cfg.Catalog}.Grant(grant, wallet.Gift{Amount: catalog.Amounts{catalog.Coins: int64(coins)}})
	})
	return err
}

// holdings is what Firestore has for some wallets together.
type holdings struct{ coins, entries, entitlements int64 }

func (l *lab) holdings(ctx context.Context, uids ...string) (h holdings, err error) {
	paths := make([]doc.Path, len(uids))
	for i, uid := range uids {
		paths[i] = wallet.Path(uid)
		if err := db.Each(ctx, l.loop.DB, wallet.History(uid), func(string, struct{}) { h.entries++ }); err != nil {
			return h, err
		}
	}
	wallets, err := l.loop.DB.Get(ctx, paths)
	for _, s := range wallets {
		if !s.Exists() {
			continue
		}
		var w wallet.Wallet
		if err := s.Decode(&w); err != nil {
			return h, err
		}
		h.coins += w.Balances["coins"].Total()
		if err := db.Each(ctx, l.loop.DB, wallet.AllEntitlements(s.Path.ID()), func(string, struct{}) { h.entitlements++ }); err != nil {
			return h, err
		}
	}
	return h, err
}

// expect fails unless the wallets hold so many coins and entries.
func (l *lab) expect(ctx context.Context, coins, entries int, uids ...string) error {
	got, err := l.holdings(ctx, uids...)
	if want := (holdings{coins: int64(coins), entries: int64(entries)}); err == nil && got != want {
		return fmt.Errorf("the wallets hold %+v, and should hold %+v", got, want)
	}
	return err
}

// audit checks the whole project, and reports the outcome as a figure.
func (l *lab) audit(ctx context.Context, name string) error {
	s, err := audit.Run(ctx, l.loop.DB, audit.Options{Workers: workers, Found: func(f audit.Finding) { l.say("%v", f) }})
	if err == nil {
		l.count(name, s.Findings+s.Unsettled == 0, "no findings", "%d findings in %d entries", s.Findings+s.Unsettled, s.Entries)
	}
	return err
}

// each calls do(0) to do(n-1), so many at once, until one fails.
func each(ctx context.Context, n, atOnce int, do func(ctx context.Context, i int) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := 0; i < n && running.Err() == nil; i++ {
		group.Go(func() error { return do(running, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
