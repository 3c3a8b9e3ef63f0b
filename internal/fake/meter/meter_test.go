package meter_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/meter"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

func TestCountsAndDelays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, began := meter.New(memdb.New(), time.Second), time.Now()
		value := &struct{ N int64 }{}
		writes := []doc.Write{{Path: "c/a", Value: value}, {Path: "c/b", Value: value}}
		_ = m.Commit(t.Context(), writes)
		_ = m.Commit(t.Context(), writes)
		_, _ = m.Get(t.Context(), []doc.Path{"c/a", "c/missing"})
		_, _ = m.Query(t.Context(), doc.Query{Collection: "c", Limit: 9})
		_, _ = m.Query(t.Context(), doc.Query{Collection: "empty", Limit: 9})

		want := meter.Counts{Gets: 1, Commits: 2, Queries: 2, Reads: 5, Writes: 2, Conflicts: 1}
		if got := m.Reset(); got != want || got.RPCs() != 5 || m.Snapshot() != (meter.Counts{}) {
			t.Errorf("counted %+v and then %+v, want %+v and then nothing", got, m.Snapshot(), want)
		}
		if took := time.Since(began); took != 5*time.Second {
			t.Errorf("five calls took %v on the fake clock", took)
		}
	})
}
