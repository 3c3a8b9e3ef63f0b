package e2e

import (
	"maps"
	"strings"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

func cleanUp(w *World) int64 {
	w.T.Helper()
	return w.Post("cleanupExpired", nil).OK().Result.Int("deleted")
}

func TestCleanupDeletesOnlyExpiredRejectionsAndInboxRows(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, b := w.Player("a"), w.Player("b")
		leaveRows := func() {
			b.Verify(a.Buy(Play, "coins_100")).Want("ownership_mismatch")
			storeDown(w, Apple)
			a.Verify(a.Buy(Apple, "coins_100")).Want("store_unavailable")
			w.StoresUp()
		}
		credit(w, a, a.Buy(Play, "monthly_pass").Fields()).OK()
		leaveRows()
		w.Advance(time.Second)
		leaveRows()
		kept := w.Dump()

		w.Advance(month - 2*time.Second)
		same(t, "deleted early", cleanUp(w), 0)
		w.Advance(1500 * time.Millisecond)
		same(t, "deleted", cleanUp(w), 2)
		same(t, "the rejection left is live", w.Only("coinRejections").Time("expireAt").After(w.Now()), true)
		same(t, "the inbox row left is live", w.Only("coinInbox").Time("expireAt").After(w.Now()), true)

		w.Advance(100 * month)
		same(t, "deleted", cleanUp(w), 2)
		maps.DeleteFunc(kept, func(p doc.Path, _ map[string]any) bool {
			return strings.HasPrefix(string(p), "coinRejections/") || strings.HasPrefix(string(p), "coinInbox/")
		})
		same(t, "what is stored", w.Dump(), kept)
	})
}

func TestCleanupSparesARowRenewedMeanwhile(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		b, r := w.Player("b"), w.Player("a").Buy(Apple, "coins_100")
		b.Verify(r).Want("ownership_mismatch")
		w.Advance(month + Day)
		beforeCommit(w, "coinRejections/", func() { b.Verify(r).Want("ownership_mismatch") })
		same(t, "deleted", cleanUp(w), 0)
		same(t, "expireAt", w.Only("coinRejections").Time("expireAt"), w.Now().Add(month))
	})
}

func TestCleanupIsPagedAndResumes(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		type row struct {
			ExpireAt time.Time `firestore:"expireAt"`
		}
		var writes []doc.Write
		for i := range 3 * overAPage {
			writes = append(writes, doc.Write{Path: doc.Path("coinRejections/" + strings.Repeat("r", i+1)), Value: &row{w.Now()}})
		}
		w.Must(w.Raw.Commit(t.Context(), writes))
		w.Advance(Day)

		dieAfter(w, 1)
		w.Post("cleanupExpired", nil).Want("internal")
		left := len(w.Collection("coinRejections"))
		if left <= overAPage || left == len(writes) {
			t.Fatalf("one commit left %d of %d rows", left, len(writes))
		}
		mend(w)
		same(t, "deleted", cleanUp(w), int64(left))
		w.WantCount("coinRejections", 0)
	})
}
