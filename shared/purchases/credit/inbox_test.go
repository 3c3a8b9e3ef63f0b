package credit_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/fake/txtest"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

func inboxPath(id string) doc.Path { return doc.PathOf("coinInbox", id) }

func (s *scene) inbox() map[string]credit.InboxRow { return All[credit.InboxRow](s.docs, "coinInbox") }

func (s *scene) onlyInboxRow() (id string) {
	s.t.Helper()
	ids := slices.Collect(maps.Keys(s.inbox()))
	if len(ids) != 1 {
		s.t.Fatalf("the inbox has %d rows, want 1", len(ids))
	}
	return ids[0]
}

// keep puts a player's claim in the inbox, or with no uid a notification.
func (s *scene) keep(uid string, p purchase.Purchase) bool {
	return decide(s, func(t credit.Tx) bool {
		if uid == "" {
			t.KeepNotification(s.claim("", p).Ref)
			return true
		}
		return t.KeepPlayerClaim(s.claim(uid, p))
	})
}

func (s *scene) take(id string, early bool) credit.InboxTicket {
	return decide(s, func(t credit.Tx) credit.InboxTicket { return t.TakeFromInbox(id, early) })
}

func TestTheInboxKeepsTwentyClaimsOfAPlayerForThirtyDays(t *testing.T) {
	s := newScene(t)
	keep := func(uid string, n int) bool { return s.keep(uid, s.sale(play, fmt.Sprint(n), "coins_100")) }
	for n := range 20 {
		keep(alice, n)
	}
	Same(t, "one more, one again, and another player's", []bool{keep(alice, 20), keep(alice, 3), keep(bob, 20)}, []bool{false, true, true})
	Same(t, "rows", len(s.inbox()), 21)

	s.now = start.Add(30 * day)
	Same(t, "room after 30 days", keep(alice, 20), true)
	paths := slices.Collect(maps.Keys(s.docs))
	Same(t, "expired rows deleted", decide(s, func(t credit.Tx) int { return t.DeleteExpired(paths) }), 20)
	Same(t, "the row that is left", s.inbox()[s.onlyInboxRow()].ID, "20")
}

func TestASlotThatIsFilledAgainDuringAMoveLosesNoClaim(t *testing.T) {
	s := newScene(t)
	s.do(func(t credit.Tx) {
		t.Wallet(alice).Move = wallet.Move{MovingTo: bob, MoveID: "move", MovingSince: t.Now}
	})
	for _, id := range []string{"first", "second"} {
		s.keep(alice, s.sale(play, id, "coins_100"))
		for row := range s.inbox() {
			s.do(func(t credit.Tx) { t.FollowMove(alice, inboxPath(row)) })
		}
	}
	claimants := map[string]string{}
	for _, row := range s.inbox() {
		claimants[row.ID] = row.UID
	}
	Same(t, "whose claims are kept", claimants, map[string]string{"first": bob, "second": bob})
}

func TestWhatComesFirstInTheInbox(t *testing.T) {
	for _, c := range []struct {
		name, uid string
		store     purchase.Store
		before    func(*scene)
		priority  bool
	}{
		{"a stranger's token", bob, play, func(*scene) {}, false},
		{"a tester's", alice, play, func(s *scene) { s.present(alice, with(s.sale(play, "earlier", "coins_100"), asTest)) }, false},
		{"an earlier buyer's", alice, play, func(s *scene) { s.present(alice, s.sale(play, "earlier", "coins_100")) }, true},
		{"a token with a record", bob, play, func(s *scene) { s.lookUp(s.sale(play, "p", "coins_100")) }, true},
		{"a signed receipt", bob, apple, func(*scene) {}, true},
		{"a notification", "", play, func(*scene) {}, true},
	} {
		s := newScene(t)
		c.before(s)
		p := s.sale(c.store, "p", "coins_100")
		s.keep(c.uid, p)
		Same(t, c.name, s.inbox()[s.onlyInboxRow()].Priority, c.priority)
		Same(t, c.name+": notified", decide(s, func(t credit.Tx) bool { return t.NotificationWaits(s.claim(bob, p).Ref) }), c.uid == "")
	}
}

func TestARowLeavesTheInboxOnlyWithAnAnswerNewerThanItself(t *testing.T) {
	for renewed, want := range map[bool][]any{false: {"ownership_mismatch", 0}, true: {"busy", 1}} {
		s := newScene(t)
		p := s.sale(play, "p", "coins_100")
		s.keep("", p)
		id := s.onlyInboxRow()
		ticket := s.take(id, false)
		Same(t, "taken again before it is due", s.take(id, false).ID, "")
		if s.now = start.Add(time.Second); renewed {
			s.keep("", p)
		}
		out := decide(s, func(t credit.Tx) credit.Outcome { return t.CreditToOwner(p.Ref, ticket, report(p)) })
		Same(t, "the answer, and the rows left", []any{answer(out), len(s.inbox())}, want)
	}
}

func TestWhenAnUnknownReceiptIsGivenUp(t *testing.T) {
	for _, c := range []struct {
		name, uid string
		store     purchase.Store
		keptFor   time.Duration
		rowsAfter int
	}{
		{"a player's token", alice, play, 2 * time.Hour, 0},
		{"a notification's", "", play, 3 * day, 0},
		{"a signed receipt", alice, apple, 20 * day, 1},
	} {
		s := newScene(t)
		s.keep(c.uid, s.sale(c.store, "p", "coins_100"))
		id, firstMiss := s.onlyInboxRow(), start.Add(day) // the store was down until then
		var rows []int
		for _, after := range []time.Duration{0, c.keptFor, c.keptFor + time.Millisecond} {
			s.now = firstMiss.Add(after)
			ticket := s.take(id, true)
			s.do(func(t credit.Tx) { t.NoteUnknown(ticket) })
			rows = append(rows, len(s.inbox()))
		}
		Same(t, c.name, rows, []int{1, 1, c.rowsAfter})
	}
}
