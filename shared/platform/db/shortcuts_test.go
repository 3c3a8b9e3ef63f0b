package db_test

import (
	"context"
	"testing"

	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/internal/fake/meter"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// These tests are about the two ways in which the loop saves a read.

func wantRPCs(t *testing.T, m *meter.DB, gets, commits int) {
	t.Helper()
	if cost := m.Reset(); cost.Gets != gets || cost.Commits != commits {
		t.Errorf("took %+v, want %d gets and %d commits", cost, gets, commits)
	}
}

// addToNew adds 1 to a document that it expects to create.
func addToNew(tx *doc.Tx) (int64, error) {
	doc.Open[purse](tx, purseDoc)
	row := doc.OpenNew[number](tx, underPurse("new"))
	row.N++
	return row.N, nil
}

func TestANewDocumentIsCreatedWithoutBeingRead(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d db.DB) {
		m := meter.New(d, 0)
		wantRun(t, m, addToNew, 1)
		if cost := m.Reset(); cost != (meter.Counts{Gets: 1, Reads: 1, Commits: 1, Writes: 2}) {
			t.Errorf("took %+v, want only the purse read", cost)
		}
		wantDecoded(t, mustGet(t, d, underPurse("new")), number{N: 1})
	})
}

func TestANewDocumentThatExistsIsReadAndNotOverwritten(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d db.DB) {
		mustCommit(t, d, doc.Write{Path: underPurse("new"), Value: &number{N: 41}}, doc.Write{Path: purseDoc, Value: &purse{Version: 1}})
		m := meter.New(d, 0)
		wantRun(t, m, addToNew, 42)
		wantRPCs(t, m, 2, 2)
		wantDecoded(t, mustGet(t, d, underPurse("new")), number{N: 42})
	})
}

func TestADocumentThatIsAlsoOpenedAsUsualIsRead(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d db.DB) {
		mustCommit(t, d, doc.Write{Path: "rows/a", Value: &number{N: 7}})
		wantRun(t, d, func(tx *doc.Tx) (int64, error) {
			doc.OpenNew[number](tx, "rows/a")
			return doc.Open[number](tx, "rows/a").N, nil
		}, 7)
		wantRun(t, d, func(tx *doc.Tx) (int64, error) {
			doc.Open[number](tx, "rows/a")
			return doc.OpenNew[number](tx, "rows/a").N, nil
		}, 7)
	})
}

func addOne(tx *doc.Tx) (int64, error) {
	p := doc.Open[purse](tx, purseDoc)
	p.Spent++
	return p.Spent, nil
}

// series runs decisions that remember their commits.
type series struct {
	*meter.DB
	run func(decide func(*doc.Tx) (int64, error), want int64)
}

func newSeries(t *testing.T, d db.DB) series {
	m := meter.New(d, 0)
	ctx, loop := db.RememberCommits(t.Context()), newLoop(m)
	return series{m, func(decide func(*doc.Tx) (int64, error), want int64) {
		t.Helper()
		if got, err := db.Run(ctx, loop, "a", decide); got != want || err != nil {
			t.Fatalf("got %d, %v; want %d", got, err, want)
		}
	}}
}

func TestChangingWhatWasJustCommittedNeedsNoRead(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d db.DB) {
		s := newSeries(t, d)
		for total := range int64(3) {
			s.run(addOne, total+1)
		}
		wantRPCs(t, s.DB, 1, 3)
		wantSpent(t, d, 3)
	})
}

func TestARememberedCommitIsNotTrustedAfterARivals(t *testing.T) {
	onlyReads := func(tx *doc.Tx) (int64, error) { return doc.Open[purse](tx, purseDoc).Spent, nil }
	for name, c := range map[string]struct {
		decide        func(*doc.Tx) (int64, error)
		want          int64
		gets, commits int
	}{
		"a change conflicts, and is decided again": {addOne, 3, 1, 2},
		"a decision that writes nothing reads":     {onlyReads, 2, 1, 0},
		"so does one that writes only a part of what it opens": {func(tx *doc.Tx) (int64, error) {
			doc.Open[number](tx, "copies/a").N += doc.Open[purse](tx, purseDoc).Spent
			return doc.Open[number](tx, "copies/a").N, nil
		}, 3, 1, 1},
		"so does one that fails on what is remembered": {func(tx *doc.Tx) (int64, error) {
			if doc.Open[purse](tx, purseDoc).Spent == 1 {
				tx.Fail(errInvariant)
			}
			return addOne(tx)
		}, 3, 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			dbtest.Each(t, func(t *testing.T, d db.DB) {
				s := newSeries(t, d)
				s.run(func(tx *doc.Tx) (int64, error) {
					doc.Open[number](tx, "copies/a").N = 1
					return addOne(tx)
				}, 1)
				wantRun(t, d, addOne, 2)
				s.Reset()
				s.run(c.decide, c.want)
				wantRPCs(t, s.DB, c.gets, c.commits)
			})
		})
	}
}

func TestAPreviewIsNotRememberedAsACommit(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d db.DB) {
		ctx, loop := db.RememberCommits(t.Context()), newLoop(d)
		run := func(ctx context.Context, l *db.Loop, decide func(*doc.Tx) (int64, error)) (int64, error) {
			return db.Run(ctx, l, "a", decide)
		}
		for _, step := range []func(context.Context, *db.Loop, func(*doc.Tx) (int64, error)) (int64, error){run, db.Preview[int64], run} {
			if _, err := step(ctx, loop, addOne); err != nil {
				t.Fatal(err)
			}
		}
		wantSpent(t, d, 2)
	})
}
