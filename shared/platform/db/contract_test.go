package db_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

type object = map[string]any

type number struct {
	N int64 `firestore:"n"`
}

type holder[T any] struct {
	V T `firestore:"v"`
}

type everything struct {
	number
	Text    string            `firestore:"text,omitempty"`
	Secret  redact.Secret     `firestore:"secret,omitempty"`
	Flag    bool              `firestore:"flag,omitempty"`
	At      time.Time         `firestore:"at,omitempty"`
	Always  time.Time         `firestore:"always"`
	Until   *time.Time        `firestore:"until"`
	Pointer *number           `firestore:"pointer,omitempty"`
	List    []number          `firestore:"list,omitempty"`
	Map     map[string]number `firestore:"map,omitempty"`
	Dotted  string            `firestore:"a.b,omitempty"`
	Skipped string            `firestore:"-"`
}

var noon = time.Date(2026, 3, 1, 12, 0, 0, 123456000, time.UTC)

func mustCommit(t *testing.T, d db.DB, writes ...doc.Write) {
	t.Helper()
	if err := d.Commit(t.Context(), writes); err != nil {
		t.Fatal(err)
	}
}

func mustGet(t *testing.T, d db.DB, path doc.Path) doc.Snapshot {
	t.Helper()
	snapshots, err := d.Get(t.Context(), []doc.Path{path})
	if err != nil {
		t.Fatal(err)
	}
	return snapshots[0]
}

func replace(t *testing.T, d db.DB, path doc.Path, value any) {
	t.Helper()
	mustCommit(t, d, doc.Write{Path: path, Value: value, UpdateTime: mustGet(t, d, path).UpdateTime})
}

func wantDecoded[T any](t *testing.T, s doc.Snapshot, want T) T {
	t.Helper()
	var got T
	if err := s.Decode(&got); err != nil {
		t.Fatal(err)
	}
	exactTimes := cmp.Comparer(func(a, b time.Time) bool { return a.Equal(b) && a.Location() == b.Location() })
	if diff := cmp.Diff(want, got, exactTimes, cmp.AllowUnexported(everything{})); diff != "" {
		t.Errorf("%s (-want +got):\n%s", s.Path, diff)
	}
	return got
}

// wantRefusal requires an error that no caller would retry.
func wantRefusal(t *testing.T, what string, err error) {
	t.Helper()
	if err == nil || errors.Is(err, db.ErrConflict) || fault.Is(err, fault.Busy) {
		t.Errorf("%s: got %v, want a plain error", what, err)
	}
}

func TestEveryFieldTypeIsStoredAndRemoved(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d db.DB) {
		full := everything{
			number: number{math.MinInt64}, Text: "동전\x00", Secret: "token", Flag: true, Skipped: "x", Dotted: "flat",
			At: noon.Add(999).In(time.FixedZone("", 3600)), Always: noon, Until: &noon, Pointer: &number{},
			List: []number{{1}, {2}}, Map: map[string]number{"com.example.`a`": {3}, "b/c": {4}},
		}
		want := full
		want.At, want.Skipped = noon, ""
		for range 2 { // by creation, then by update
			replace(t, d, "c/d", &full)
			wantDecoded(t, mustGet(t, d, "c/d"), want)
			wantDecoded(t, mustGet(t, d, "c/d"), object{
				"n": int64(math.MinInt64), "text": "동전\x00", "secret": "token", "flag": true, "a.b": "flat",
				"at": noon, "always": noon, "until": noon, "pointer": object{"n": int64(0)},
				"list": []any{object{"n": int64(1)}, object{"n": int64(2)}},
				"map":  object{"com.example.`a`": object{"n": int64(3)}, "b/c": object{"n": int64(4)}},
			})

			replace(t, d, "c/d", &everything{At: time.Time{}.Local(), List: []number{}, Map: map[string]number{}})
			wantDecoded(t, mustGet(t, d, "c/d"), everything{})
			wantDecoded(t, mustGet(t, d, "c/d"), object{"n": int64(0), "always": time.Time{}, "until": nil})
		}
	})
}

func TestUpdateReplacesKnownFieldsAndKeepsOthers(t *testing.T) {
	type counts = holder[map[string]int64]
	dbtest.Each(t, func(t *testing.T, d db.DB) {
		replace(t, d, "c/d", &number{7})
		for _, m := range []map[string]int64{{"a": 1, "b": 2}, {"b": 3}, {}, nil} {
			replace(t, d, "c/d", &counts{m})
			wantDecoded(t, mustGet(t, d, "c/d"), counts{m})
		}
		wantDecoded(t, mustGet(t, d, "c/d"), object{"n": int64(7), "v": nil})
	})
}

func TestNothingSharesMemoryWithTheDatabase(t *testing.T) {
	type list = holder[[]string]
	dbtest.Each(t, func(t *testing.T, d db.DB) {
		written := &list{[]string{"a"}}
		replace(t, d, "c/d", written)
		written.V[0] = "changed"
		s := mustGet(t, d, "c/d")
		replace(t, d, "c/d", &list{[]string{"later"}})
		for range 2 {
			wantDecoded(t, s, list{[]string{"a"}}).V[0] = "changed"
			wantDecoded(t, s, object{"v": []any{"a"}})["v"].([]any)[0] = "changed"
		}
		used := number{5}
		if err := s.Decode(&used); err != nil || used.N != 0 {
			t.Errorf("decoding over an old value left %v, %v", used, err)
		}
		wantRefusal(t, "decoding a list as a number", s.Decode(new(holder[int64])))
		wantRefusal(t, "decoding into no pointer", s.Decode(number{}))
	})
}

func TestGetKeepsOrderAndTimes(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d db.DB) {
		paths := []doc.Path{"c/z", "c/missing", "c/documents/documents/한 %2F?#"}
		mustCommit(t, d, doc.Write{Path: paths[2], Value: &number{}}, doc.Write{Path: paths[0], Value: &number{}})
		got, err := d.Get(t.Context(), paths)
		if err != nil || len(got) != len(paths) {
			t.Fatal(got, err)
		}
		for i, s := range got {
			if s.Path != paths[i] || s.Exists() != (i != 1) || s.UpdateTime.IsZero() == s.Exists() ||
				s.ReadTime.IsZero() || s.ReadTime.Before(s.UpdateTime) || !s.ReadTime.Equal(got[0].ReadTime) {
				t.Errorf("snapshot %d is %+v", i, s)
			}
		}
		if !got[0].UpdateTime.Equal(got[2].UpdateTime) {
			t.Error("one commit gave two update times")
		}
		replace(t, d, "c/z", &number{})
		if !mustGet(t, d, "c/z").UpdateTime.Equal(got[0].UpdateTime) {
			t.Error("a write that changed nothing moved the update time")
		}
		replace(t, d, "c/z", &number{1})
		if !mustGet(t, d, "c/z").UpdateTime.After(got[0].UpdateTime) {
			t.Error("a change didn't advance the update time")
		}
	})
}

func TestFailedPreconditionWritesNothing(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d db.DB) {
		stale := map[doc.Path]time.Time{}
		for _, path := range []doc.Path{"c/changed", "c/deleted", "c/reborn"} {
			replace(t, d, path, &number{1})
			stale[path] = mustGet(t, d, path).UpdateTime
		}
		replace(t, d, "c/changed", &number{2})
		replace(t, d, "c/deleted", nil)
		replace(t, d, "c/reborn", nil)
		replace(t, d, "c/reborn", &number{1})
		replace(t, d, "c/absent/sub/d", &number{3})
		losers := []doc.Write{{Path: "c/changed", Value: &number{2}}}
		for path, at := range stale {
			losers = append(losers, doc.Write{Path: path, Value: &number{9}, UpdateTime: at}, doc.Write{Path: path, UpdateTime: at})
		}
		for _, w := range losers {
			err := d.Commit(t.Context(), []doc.Write{{Path: "c/first", Value: &number{}}, w, {Path: "c/last", Value: &number{}}})
			if !errors.Is(err, db.ErrConflict) {
				t.Errorf("%+v: got %v, want a conflict", w, err)
			}
		}
		want := map[doc.Path]object{"c/changed": {"n": int64(2)}, "c/reborn": {"n": int64(1)}, "c/absent/sub/d": {"n": int64(3)}}
		if diff := cmp.Diff(want, dbtest.Dump(t, d)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestOneRacerWins(t *testing.T) {
	const racers = 10
	dbtest.Each(t, func(t *testing.T, d db.DB) {
		want := map[doc.Path]object{}
		for round := range 4 { // the first creates, the others update
			read := mustGet(t, d, "c/prize")
			var wg sync.WaitGroup
			var errs [racers]error
			name := func(i int) doc.Path { return doc.Path(fmt.Sprintf("proofs/%d-%d", round, i)) }
			for i := range racers {
				wg.Go(func() {
					value := &number{int64(round*racers + i)}
					errs[i] = d.Commit(t.Context(), []doc.Write{
						{Path: name(i), Value: value}, {Path: "c/prize", Value: value, UpdateTime: read.UpdateTime},
					})
				})
			}
			wg.Wait()
			winners := 0
			for i, err := range errs {
				if err == nil {
					winners++
					want[name(i)] = object{"n": int64(round*racers + i)}
					want["c/prize"] = want[name(i)]
				} else if !errors.Is(err, db.ErrConflict) {
					t.Error(err)
				}
			}
			if diff := cmp.Diff(want, dbtest.Dump(t, d)); diff != "" || winners != 1 {
				t.Fatalf("round %d had %d winners\n%s", round, winners, diff)
			}
		}
	})
}

func TestBadRequestsAreRefusedWhole(t *testing.T) {
	type shadowed struct {
		number
		Other int64 `firestore:"n"`
	}
	type chain struct{ Next *chain }
	loop := &chain{}
	loop.Next = loop
	dbtest.Each(t, func(t *testing.T, d db.DB) {
		good := doc.Write{Path: "c/good", Value: &number{}}
		for _, path := range []doc.Path{"", "c", "c/", "c/a/b", "c/..", "c/__x__", "c/\x00", "c/\xff", doc.Path("c/" + strings.Repeat("x", 1501)), good.Path} {
			_, err := d.Get(t.Context(), []doc.Path{good.Path, path})
			wantRefusal(t, fmt.Sprintf("reading %.20q", path), err)
			wantRefusal(t, fmt.Sprintf("writing %.20q", path), d.Commit(t.Context(), []doc.Write{good, {Path: path, Value: &number{}}}))
		}
		for name, value := range map[string]any{
			"blind deletion": nil,
			"nil pointer":    (*number)(nil),
			"map":            object{"n": 1},
			"no fields":      &struct{}{},
			"shadowed field": &shadowed{},
			"cycle":          loop,
			"float":          &holder[float64]{1},
			"not UTF-8":      &holder[string]{"\xff"},
			"too large":      &holder[string]{strings.Repeat("x", 1<<20)},
			"year 10000":     &holder[time.Time]{noon.AddDate(8000, 0, 0)},
			"nested list":    &holder[[][]string]{[][]string{{"a"}}},
			"empty key":      &holder[map[string]bool]{map[string]bool{"": true}},
			"reserved key":   &holder[map[string]bool]{map[string]bool{"__x__": true}},
		} {
			wantRefusal(t, name, d.Commit(t.Context(), []doc.Write{good, {Path: "c/bad", Value: value}}))
		}
		mustCommit(t, d)
		if left := dbtest.Dump(t, d); len(left) != 0 {
			t.Errorf("stored %v", left)
		}
	})
}

func TestEndedContextIsBusy(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d db.DB) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, getErr := d.Get(ctx, []doc.Path{"c/d"})
		_, queryErr := d.Query(ctx, doc.Query{Collection: "c", Limit: 1})
		for _, err := range []error{getErr, queryErr, d.Commit(ctx, []doc.Write{{Path: "c/d", Value: &number{}}})} {
			if !fault.Is(err, fault.Busy) {
				t.Errorf("got %v, want busy", err)
			}
		}
	})
}
