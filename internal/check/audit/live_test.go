package audit_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/check/audit"
	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// A function may die after any commit, such as in the middle of a move.
func TestSoundAfterEveryCommit(t *testing.T) {
	d, audits := memdb.New(), 0
	w := newWorld(t, &hooked{DB: d, afterCommit: func() {
		audits++
		if err := audit.Check(t.Context(), d); err != nil {
			t.Errorf("after commit %d: %v", audits, err)
		}
	}})
	w.populate()
	for range 110 { // more than an erasure carries at once
		must(t, w.grant("dan", 1))
	}
	must(t, errors.Join(w.erase("dan"), w.erase("bob")))
	if audits < 150 {
		t.Errorf("only %d commits were audited", audits)
	}
}

// play does one random thing to a few wallets. Refusals are part of the game.
func (w *world) play(random *rand.Rand, bought *[]string) {
	uid := func() string { return fmt.Sprint("u", random.IntN(4)) }
	var err error
	switch n := random.IntN(14); {
	case n >= 12:
		var given struct{ EntryID string }
		request := object{"uid": uid(), "idempotencyKey": w.key(), "reason": "a mistake"}
		gift := object{"amount": object{"coins": 3, "gold": 4}, "unlocks": list{"hat"}}
		maps.Copy(gift, request)
		if err = w.call("server", "grantCoins", gift, &given); err == nil && n == 13 {
			request["reverse"] = given.EntryID
			err = w.call("operator", "adminAdjust", request, nil)
		}
	case n < 3:
		var token string
		token, _, err = w.buy(uid(), "coins_500", playsim.Consumable, 1)
		*bought = append(*bought, token)
	case n < 4:
		_, _, err = w.buy(uid(), "monthly_pass", playsim.Subscription, 1)
	case n < 6 && len(*bought) > 0:
		err = errors.Join(w.Simulators.Play.Refund((*bought)[0], playsim.RefundOptions{}), w.notify())
		*bought = (*bought)[1:]
	case n < 8:
		err = w.spend(uid(), []string{"hint", "theme_noir"}[n%2])
	case n < 9:
		err = w.grant(uid(), 7)
	case n < 11:
		err = w.transfer(uid(), uid())
	default:
		err = w.erase(uid())
	}
	if _, refused := errors.AsType[*call.Refusal](err); err != nil && !refused {
		w.t.Error(err)
	}
}

// The audit's every read may come after any number of the ledger's commits.
func TestNoFalseFindingWhenTrafficComesBetweenReads(t *testing.T) {
	for seed := range uint64(60) {
		d, random := memdb.New(), rand.New(rand.NewPCG(seed, 0))
		w := newWorld(t, d)
		var bought []string
		for range 15 {
			w.play(random, &bought)
		}
		left := 60
		busy := &hooked{DB: d, beforeRead: func() {
			for ; left > 0 && random.IntN(2) == 0; left-- {
				w.play(random, &bought)
			}
		}}
		_, err := audit.Run(t.Context(), busy, audit.Options{Found: func(f audit.Finding) { t.Errorf("seed %d: %v", seed, f) }})
		must(t, err)
	}
}

func TestNoFalseFindingUnderLoad(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d db.DB) {
		w := newWorld(t, d)
		var players sync.WaitGroup
		for seed := range uint64(2) {
			players.Go(func() {
				var bought []string
				for random, i := rand.New(rand.NewPCG(seed, 1)), 0; i < 40; i++ {
					w.play(random, &bought)
				}
			})
		}
		playing, stop := context.WithCancel(t.Context())
		go func() { players.Wait(); stop() }()
		for playing.Err() == nil {
			if _, err := audit.Run(t.Context(), d, audit.Options{Workers: 4, Found: func(f audit.Finding) { t.Error(f) }}); err != nil {
				t.Error(err)
			}
		}
		must(t, audit.Check(t.Context(), d))
	})
}

func TestDamageIsFoundInAWalletThatNeverRests(t *testing.T) {
	d := memdb.New()
	w := newWorld(t, d)
	must(t, w.grant("ann", 10))
	w.set("coinWallets/ann", object{"balances.coins.paid": 7})
	err := audit.Check(t.Context(), &hooked{DB: d, beforeRead: func() { must(t, w.grant("ann", 1)) }})
	if want := `balance: "coinWallets/ann"`; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestWhatKeepsChangingIsNotPassed(t *testing.T) {
	d := memdb.New()
	w := newWorld(t, d)
	w.set("coinWallets/ann", object{"format": 1, "incoming": list{"bob"}})
	s, err := audit.Run(t.Context(), &hooked{DB: d, beforeRead: func() { w.add("coinWallets/ann", "version", 1) }}, audit.Options{})
	if err != nil || s.Unsettled != 1 || s.Findings != 0 {
		t.Errorf("got %#v, %v; want one unsettled document", s, err)
	}
}

func TestAFailedReadIsAnErrorAndNoFinding(t *testing.T) {
	d := memdb.New()
	newWorld(t, d).populate()
	for failAt := 1; ; failAt++ {
		ctx, cancel := context.WithCancel(t.Context())
		reads := 0
		s, err := audit.Run(ctx, &hooked{DB: d, beforeRead: func() {
			if reads++; reads == failAt {
				cancel()
			}
		}}, audit.Options{})
		cancel()
		if (err != nil) != (reads >= failAt) || s.Findings != 0 {
			t.Fatalf("read %d of %d failed: got %#v, %v", failAt, reads, s, err)
		}
		if err == nil {
			break
		}
	}
}

// BenchmarkOneWallet shows that the audit keeps nothing per entry.
func BenchmarkOneWallet(b *testing.B) {
	for _, size := range []int64{2_000, 20_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			d := memdb.New()
			docs := map[doc.Path]object{"coinWallets/ann": {"format": int64(1), "seq": size, "balances": object{"coins": object{"free": size}}}}
			for seq := range size {
				docs[doc.Path(fmt.Sprint("coinWallets/ann/ledger/grant-", seq))] = object{
					"seq": seq + 1, "kind": "grant", "currency": "coins", "free": int64(1), "at": time.Now(),
				}
				dbtest.Put(b, d, docs)
				clear(docs)
			}
			live := func() int64 {
				var m runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&m)
				return int64(m.HeapAlloc)
			}
			if err := audit.Check(b.Context(), d); err != nil { // memdb builds its indexes
				b.Fatal(err)
			}
			before, most, reads := live(), int64(0), int64(0)
			watched := &hooked{DB: d, beforeRead: func() {
				if reads++; reads%(size/1000) == 0 {
					most = max(most, live()-before)
				}
			}}
			for b.Loop() {
				if err := audit.Check(b.Context(), watched); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(most)/1024, "KiB-held")
		})
	}
}

// The emulator serves any query, and production only those that have an index.
func TestEveryQueryHasAnIndex(t *testing.T) {
	d, indexes := memdb.New(), dbtest.ReadIndexes(t)
	w := newWorld(t, d)
	w.populate()
	w.trade()
	must(t, audit.Check(t.Context(), backendtest.Hooks{DB: d, OnQuery: func(ctx context.Context, q doc.Query) ([]doc.Snapshot, error) {
		found, err := d.Query(ctx, q)
		return found, errors.Join(err, indexes.Serve(q))
	}}))
}
