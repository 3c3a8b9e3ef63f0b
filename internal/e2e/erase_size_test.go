package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Firestore counts deleted documents and index entries towards a commit's 10 MiB, and the emulator
// doesn't. In a shared database every field is indexed. A commit that is too large would fail at each retry.
func TestAnErasuresCommitsFitWithEveryFieldIndexed(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		liftLimits(w)
		var items []string
		var lines []Fields
		for i := range 9 {
			id := fmt.Sprint("a_crafting_material_", i)
			items, lines = append(items, id+": {price: 1, repeatable: true}"), append(lines, Fields{"itemId": id})
		}
		w.Configure("items: {" + strings.Join(items, ", ") + "}")
		u := w.Player(strings.Repeat("u", 128)) // the longest that Firebase allows
		w.Grant(u.UID, "k", 5000)
		answers := Together(500, func(i int) Answer {
			return w.Nobody().Call("chargeCoins", Fields{
				"uid": u.UID, "idempotencyKey": fmt.Sprint(i), "reason": "crafting", "items": lines, "metadata": object{"note": strings.Repeat("n", 1000)},
			})
		})
		same(t, "answers", Tally(answers), map[string]int{"ok": 500})

		var commits [][]doc.Write
		w.WrapDB(func(d db.DB) db.DB {
			return Hooks{DB: d, OnCommit: func(ctx context.Context, writes []doc.Write) error {
				commits = append(commits, writes)
				return d.Commit(ctx, writes)
			}}
		})
		before := w.Dump()
		erase(w, u).OK()
		after := w.Dump()
		w.WantCount(u.Path("ledger"), 0)
		for _, writes := range commits {
			size := 0
			for _, write := range writes {
				for _, fields := range []map[string]any{before[write.Path], after[write.Path]} {
					if fields != nil {
						document, indexes := dbtest.Indexes{}.Size(write.Path, fields)
						size += document + indexes
					}
				}
			}
			t.Logf("%d writes: %d bytes", len(writes), size)
			atMost(t, "bytes of a commit", size, 10<<20)
		}
	})
}
