package memdb_test

import (
	"fmt"
	"testing"

	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// What this database shares with Firestore is tested in shared/platform/db.

type number struct {
	N int64 `firestore:"n"`
}

func set(t testing.TB, d *memdb.DB, n int64, paths ...doc.Path) {
	snapshots, err := d.Get(t.Context(), paths)
	if err != nil {
		t.Fatal(err)
	}
	var writes []doc.Write
	for _, s := range snapshots {
		writes = append(writes, doc.Write{Path: s.Path, Value: &number{n}, UpdateTime: s.UpdateTime})
	}
	if err := d.Commit(t.Context(), writes); err != nil {
		t.Fatal(err)
	}
}

func TestTearShowsPartOfTheLatestCommit(t *testing.T) {
	d := memdb.New()
	set(t, d, 1, "c/a", "c/b", "c/c")
	set(t, d, 2, "c/a", "c/new", "c/c")
	for index, want := range []string{"2212", "1212", "1-12", "1-12", "1-11"} {
		d.Tear(func([]doc.Path) int { return index })
		snapshots, err := d.Get(t.Context(), []doc.Path{"c/a", "c/new", "c/b", "c/c"})
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, s := range snapshots {
			var v number
			if !s.Exists() {
				got += "-"
			} else if s.Decode(&v) == nil {
				got += fmt.Sprint(v.N)
			}
			if !s.ReadTime.Equal(snapshots[0].ReadTime) {
				t.Error("read times differ")
			}
		}
		if got != want {
			t.Errorf("torn at %d: got %s, want %s", index, got, want)
		}
	}
}

func BenchmarkReadAndCommit(b *testing.B) {
	d := memdb.New()
	for n := int64(0); b.Loop(); n++ {
		set(b, d, n, "wallets/a", doc.Path(fmt.Sprint("wallets/a/ledger/", n)))
	}
}
