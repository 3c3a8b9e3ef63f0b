package importer

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coinledger/coinledger"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// These tests run on synctest's clock, so they take no real time.

func TestTheRateGrowsByHalfAfterEachFiveMinutesOfWriting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pace := newRamp(FirstWritesPerSecond)
		for _, perSecond := range []int{500, 750, 1125} {
			time.Sleep(time.Hour)
			began := time.Now()
			if err := pace.wait(t.Context(), perSecond*300); err != nil || (time.Since(began)-5*time.Minute).Abs() > time.Second {
				t.Errorf("five minutes of %d writes a second took %v: %v", perSecond, time.Since(began), err)
			}
		}
	})
}

type watchedDB struct {
	db.DB
	beforeCommit func(writes int)
}

func (d watchedDB) Commit(ctx context.Context, writes []doc.Write) error {
	d.beforeCommit(len(writes))
	return d.DB.Commit(ctx, writes)
}

func TestAnImportStartsAt500WritesASecondAndSkipsUnchangedRowsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg, err := configfile.Parse(coinledger.ExampleConfig, time.Time{})
		if err != nil {
			t.Fatal(err)
		}
		rows := []string{"uid,paid,entitlements"}
		for i := range 1000 {
			rows = append(rows, fmt.Sprintf("p%d,100,cape", i))
		}
		file, err := Check(strings.NewReader(strings.Join(rows, "\n")), cfg.Catalog)
		if err != nil {
			t.Fatal(err)
		}
		var written atomic.Int64
		began := time.Now()
		database := watchedDB{memdb.New(), func(writes int) {
			if total := written.Add(int64(writes)); float64(total) > 500*(time.Since(began).Seconds()+1) {
				t.Errorf("%d writes after %v", total, time.Since(began))
			}
		}}
		for _, longest := range []time.Duration{9 * time.Second, 3 * time.Second} {
			start := time.Now()
			_, err := file.Run(t.Context(), boot.New(cfg, slog.New(slog.DiscardHandler), nil, database, nil, time.Now), false, func(int) {})
			if err != nil || written.Load() != 4000 || time.Since(start) > longest {
				t.Errorf("got %v and %d writes in %v, want 4000 within %v", err, written.Load(), time.Since(start), longest)
			}
		}
	})
}
