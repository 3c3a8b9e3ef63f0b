package doc_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

type guard struct{ Version, N int64 }

func (g *guard) Bump() { g.Version++ }

type plain struct{ N int64 }

func at(second int64) time.Time { return time.Unix(second, 0) }

func stored[T any](path doc.Path, updated int64, value T) doc.Snapshot {
	return doc.Snapshot{Path: path, UpdateTime: at(updated), ReadTime: at(100), Decode: func(into any) error {
		*into.(*T) = value
		return nil
	}}
}

func absent(path doc.Path) doc.Snapshot { return doc.Snapshot{Path: path, ReadTime: at(100)} }

// open opens a guard, a document under it and one at the top level.
func open(snapshots ...doc.Snapshot) (tx *doc.Tx, under, top *plain) {
	tx = doc.NewTx(snapshots, at(100))
	doc.Open[guard](tx, "w/a")
	return tx, doc.Open[plain](tx, "w/a/e/1"), doc.Open[plain](tx, "r/1")
}

func TestWrites(t *testing.T) {
	bumped := doc.Write{Path: "w/a", Value: &guard{Version: 8}, UpdateTime: at(5)}
	for name, c := range map[string]struct {
		change func(tx *doc.Tx, under, top *plain)
		want   []doc.Write
	}{
		"no change writes nothing": {func(_ *doc.Tx, under, _ *plain) { under.N = 1 }, nil},
		"a change bumps its guard, which goes last": {
			func(_ *doc.Tx, under, top *plain) { top.N, under.N = 3, 2 },
			[]doc.Write{{Path: "w/a/e/1", Value: &plain{2}, UpdateTime: at(4)}, {Path: "r/1", Value: &plain{3}}, bumped},
		},
		"so does a deletion": {
			func(_ *doc.Tx, under, _ *plain) { *under = plain{} },
			[]doc.Write{{Path: "w/a/e/1", UpdateTime: at(4)}, bumped},
		},
		"a touch is never a no-op":    {func(tx *doc.Tx, _, _ *plain) { tx.Touch("w/a") }, []doc.Write{bumped}},
		"the top level isn't guarded": {func(_ *doc.Tx, _, top *plain) { top.N = 3 }, []doc.Write{{Path: "r/1", Value: &plain{3}}}},
	} {
		tx, under, top := open(stored("w/a", 5, guard{Version: 7}), stored("w/a/e/1", 4, plain{1}), absent("r/1"))
		c.change(tx, under, top)
		if got := tx.Writes(); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestMissingGuardIsCreated(t *testing.T) {
	tx, under, _ := open(absent("w/a"), absent("w/a/e/1"), absent("r/1"))
	under.N = 1
	want := []doc.Write{{Path: "w/a/e/1", Value: &plain{1}}, {Path: "w/a", Value: &guard{Version: 1}}}
	if got := tx.Writes(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestUnfetchedDocumentsAreListedGuardFirst(t *testing.T) {
	tx, _, _ := open(absent("w/a"))
	if want := []doc.Path{"w/a", "r/1", "w/a/e/1"}; tx.Complete() || !slices.Equal(tx.Paths(true), want) {
		t.Errorf("complete %t with paths %v, want incomplete with %v", tx.Complete(), tx.Paths(true), want)
	}
}

func TestMaybeTorn(t *testing.T) {
	wallet, late := stored("w/a", 5, guard{Version: 1}), absent("r/1")
	late.ReadTime = at(101)
	for name, c := range map[string]struct {
		read []doc.Snapshot
		want bool
	}{
		"one commit":                {[]doc.Snapshot{wallet, stored("w/a/e/1", 5, plain{1}), absent("r/1")}, false},
		"older than its guard":      {[]doc.Snapshot{wallet, stored("w/a/e/1", 4, plain{1}), absent("r/1")}, false},
		"newer, but not guarded":    {[]doc.Snapshot{wallet, absent("w/a/e/1"), stored("r/1", 6, plain{1})}, false},
		"newer than its guard":      {[]doc.Snapshot{wallet, stored("w/a/e/1", 6, plain{1}), absent("r/1")}, true},
		"there before its guard is": {[]doc.Snapshot{absent("w/a"), stored("w/a/e/1", 6, plain{1}), absent("r/1")}, true},
		"read at different times":   {[]doc.Snapshot{wallet, absent("w/a/e/1"), late}, true},
	} {
		if tx, _, _ := open(c.read...); tx.MaybeTorn() != c.want {
			t.Errorf("%s: should be %t", name, c.want)
		}
	}
}

func TestUnreadableDocumentVoidsTheDecision(t *testing.T) {
	bad, cause := absent("r/1"), errors.New("a string where a number belongs")
	bad.Decode = func(any) error { return cause }
	if tx, _, _ := open(bad); !errors.Is(tx.Err(), cause) || !strings.Contains(tx.Err().Error(), "r/1") {
		t.Errorf("got %v, want the cause and the path", tx.Err())
	}
}
