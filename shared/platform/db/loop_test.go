package db_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	bt "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/meter"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

const purseDoc doc.Path = "purses/a"

type purse struct {
	Version int64 `firestore:"version"`
	Spent   int64 `firestore:"spent"`
}

func (p *purse) Bump() { p.Version++ }

func underPurse(id string) doc.Path { return purseDoc + "/rows/" + doc.Path(id) }

// charge adds 1 to the purse once per key, and returns the total.
func charge(key string) func(*doc.Tx) (int64, error) {
	return func(tx *doc.Tx) (int64, error) {
		p, row := doc.Open[purse](tx, purseDoc), doc.Open[number](tx, underPurse(key))
		if row.N == 0 {
			row.N = 1
			p.Spent++
		}
		return p.Spent, nil
	}
}

func newLoop(d db.DB) *db.Loop {
	l := db.NewLoop(d, time.Now)
	l.Pause = func(context.Context, time.Duration) {}
	return l
}

func wantRun(t *testing.T, d db.DB, decide func(*doc.Tx) (int64, error), want int64) {
	t.Helper()
	if got, err := db.Run(t.Context(), newLoop(d), "a", decide); got != want || err != nil {
		t.Errorf("got %d, %v; want %d", got, err, want)
	}
}

func wantSpent(t *testing.T, d db.DB, want int64) {
	t.Helper()
	var p purse
	if s := mustGet(t, d, purseDoc); s.Exists() {
		if err := s.Decode(&p); err != nil {
			t.Fatal(err)
		}
	}
	if p.Spent != want {
		t.Errorf("the stored total is %d, want %d", p.Spent, want)
	}
}

// rivalled lets a rival act between the first read and its commit.
func rivalled(d db.DB, rival func()) db.DB {
	once := sync.OnceFunc(rival)
	return bt.Hooks{DB: d, OnCommit: func(ctx context.Context, writes []doc.Write) error {
		once()
		return d.Commit(ctx, writes)
	}}
}

func TestTornReadIsReadAgain(t *testing.T) {
	for tornReads := 1; tornReads <= 2; tornReads++ {
		d := memdb.New()
		wantRun(t, d, charge("first"), 1)
		wantRun(t, d, charge("second"), 2)
		left := tornReads
		d.Tear(func([]doc.Path) int {
			left--
			return min(max(left+1, 0), 1)
		})
		wantRun(t, d, charge("second"), 2)
	}
}

// When its stream breaks, Google's client fetches the rest at a later time.
func TestReadAtTwoTimesIsReadAgain(t *testing.T) {
	d := memdb.New()
	move := func(tx *doc.Tx) (int64, error) {
		doc.Open[number](tx, "sides/a").N--
		doc.Open[number](tx, "sides/b").N++
		return 0, nil
	}
	broken := false
	wantRun(t, bt.Hooks{DB: d, OnGet: func(ctx context.Context, paths []doc.Path) ([]doc.Snapshot, error) {
		if broken {
			return d.Get(ctx, paths)
		}
		broken = true
		head, headErr := d.Get(ctx, paths[:1])
		wantRun(t, d, move, 0)
		tail, tailErr := d.Get(ctx, paths[1:])
		return append(head, tail...), errors.Join(headErr, tailErr)
	}}, func(tx *doc.Tx) (int64, error) {
		return doc.Open[number](tx, "sides/a").N + doc.Open[number](tx, "sides/b").N, nil
	}, 0)
}

func TestConsoleEditDoesNotLockTheWallet(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d db.DB) {
		wantRun(t, d, charge("k"), 1)
		replace(t, d, underPurse("k"), &number{N: 2})
		m := meter.New(d, 0)
		wantRun(t, m, charge("k"), 1)
		if cost := m.Reset(); cost.RPCs() != 3 {
			t.Errorf("took %+v, want 3 reads", cost)
		}
		wantRun(t, d, charge("next"), 2)
		wantRun(t, m, charge("k"), 2)
		if cost := m.Reset(); cost.RPCs() != 1 {
			t.Errorf("after the guard's next write it took %+v, want 1 read", cost)
		}
	})
}

// Each side writes its own row only if the other's is absent, and neither
// changes the guard's value: write skew, and a no-op write, but for the bump.
func TestWriteSkewIsAConflict(t *testing.T) {
	claim := func(mine, theirs string) func(*doc.Tx) (int64, error) {
		return func(tx *doc.Tx) (int64, error) {
			doc.Open[purse](tx, purseDoc)
			row := doc.Open[number](tx, underPurse(mine))
			if doc.Open[number](tx, underPurse(theirs)).N == 0 {
				row.N = 1
			}
			return row.N, nil
		}
	}
	dbtest.Each(t, func(t *testing.T, d db.DB) {
		wantRun(t, d, charge("k"), 1)
		wantRun(t, rivalled(d, func() { wantRun(t, d, claim("y", "x"), 1) }), claim("x", "y"), 0)
		if mustGet(t, d, underPurse("x")).Exists() {
			t.Error("both rows were written")
		}
	})
}

func TestRacingFirstWritesBothCount(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d db.DB) {
		wantRun(t, rivalled(d, func() { wantRun(t, d, charge("theirs"), 1) }), charge("mine"), 2)
		wantSpent(t, d, 2)
	})
}

func TestUnknownOutcomeIsReadAgain(t *testing.T) {
	for _, failure := range []error{db.ErrConflict, fault.New(fault.Busy, "deadline")} {
		for _, lands := range []bool{true, false} {
			d, failed := memdb.New(), false
			wantRun(t, bt.Hooks{DB: d, OnCommit: func(ctx context.Context, writes []doc.Write) error {
				if failed {
					return d.Commit(ctx, writes)
				}
				if failed = true; lands {
					return cmp.Or(d.Commit(ctx, writes), failure)
				}
				return failure
			}}, charge("k"), 1)
			wantSpent(t, d, 1)
		}
	}
}

func TestEndlessConflictsEndAsBusy(t *testing.T) {
	d := bt.Hooks{DB: memdb.New(), OnCommit: func(context.Context, []doc.Write) error { return db.ErrConflict }}
	if got, err := db.Run(t.Context(), newLoop(d), "a", charge("k")); got != 0 || !fault.Is(err, fault.Busy) {
		t.Errorf("got %d, %v; want busy", got, err)
	}
}

func TestDocumentFoundOnTheWayIsFetchedBeforeDeciding(t *testing.T) {
	d := memdb.New()
	mustCommit(t, d, doc.Write{Path: "links/0", Value: &number{N: 1}}, doc.Write{Path: "links/1", Value: &number{N: 42}})
	wantRun(t, d, func(tx *doc.Tx) (int64, error) {
		next := doc.Open[number](tx, "links/0").N
		return doc.Open[number](tx, doc.Path(fmt.Sprint("links/", next))).N, nil
	}, 42)
}

func TestPreviewCommitsNothing(t *testing.T) {
	d := memdb.New()
	if got, err := db.Preview(t.Context(), newLoop(d), charge("k")); got != 1 || err != nil || len(d.Dump()) > 0 {
		t.Errorf("got %d, %v, and stored %v", got, err, d.Dump())
	}
}

var errInvariant = errors.New("an invariant is broken")

// assertCounted fails unless the purse has counted exactly the rows that exist.
func assertCounted(keys ...string) func(*doc.Tx) (int64, error) {
	return func(tx *doc.Tx) (int64, error) {
		p, rows := doc.Open[purse](tx, purseDoc), int64(0)
		for _, key := range keys {
			rows += doc.Open[number](tx, underPurse(key)).N
		}
		if rows != p.Spent {
			tx.Fail(errInvariant)
		}
		return rows, nil
	}
}

func TestAFailureOnAnIncompleteReadIsNotFinal(t *testing.T) {
	d := memdb.New()
	mustCommit(t, d, doc.Write{Path: "links/0", Value: &number{N: 1}}, doc.Write{Path: "links/1", Value: &number{N: 42}})
	for name, fail := range map[string]func(*doc.Tx){
		"an error": func(tx *doc.Tx) { tx.Fail(errInvariant) },
		"a panic":  func(*doc.Tx) { panic(errInvariant) },
	} {
		t.Run(name, func(t *testing.T) {
			// It fails in the rehearsal, and again when only the first link has been read.
			wantRun(t, d, func(tx *doc.Tx) (n int64, _ error) {
				for range 2 {
					if n = doc.Open[number](tx, doc.Path(fmt.Sprint("links/", n))).N; n == 0 {
						fail(tx)
					}
				}
				return n, nil
			}, 42)
		})
	}
}

func TestAFailureOnATornReadIsNotFinal(t *testing.T) {
	d := memdb.New()
	wantRun(t, d, charge("first"), 1)
	wantRun(t, d, charge("second"), 2)
	d.Tear(func([]doc.Path) int {
		d.Tear(nil)
		return 1 // the purse from before the second charge, with both rows
	})
	wantRun(t, d, assertCounted("first", "second"), 2)
}

func TestAFailureOnAWholeReadIsFinalAndStoresNothing(t *testing.T) {
	d := memdb.New()
	wantRun(t, d, charge("uncounted"), 1)
	m := meter.New(d, 0)
	_, err := db.Run(t.Context(), newLoop(m), "a", func(tx *doc.Tx) (int64, error) {
		_, _ = charge("k")(tx)
		return assertCounted("k")(tx)
	})
	if !errors.Is(err, errInvariant) {
		t.Errorf("got %v, want the decision's failure", err)
	}
	wantRPCs(t, m, 1, 0)
}
