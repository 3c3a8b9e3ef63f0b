package e2e

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
)

// withSkew has four instances take calls in turn, with clocks up to five seconds apart.
func withSkew(t *testing.T, test func(t *testing.T, w *World, a User)) {
	withTime(t, func(t *testing.T, w *World, a *buyer) {
		var options backend.Options
		w.Change(func(o *backend.Options) { options = *o })
		var instances []*backend.Instance
		for _, skew := range []time.Duration{3 * time.Second, -2 * time.Second, time.Second, -time.Second} {
			options.Now = func() time.Time { return w.Now().Add(skew) }
			instance, err := backend.New(options)
			w.Must(err)
			instances = append(instances, instance)
		}
		var turn atomic.Int64
		w.Elsewhere = http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) { instances[turn.Add(1)%4].ServeHTTP(out, r) })
		test(t, w, a.User)
	})
}

// grab has every instance try to sell some items, in every second from before a moment until after it.
func grab(w *World, u User, around time.Time, itemIDs ...string) {
	w.Advance(around.Add(-4 * time.Second).Sub(w.Now()))
	for range 7 {
		Together(4, func(i int) Answer {
			return u.Call("spendCoins", Fields{"idempotencyKey": fmt.Sprint(w.Now(), itemIDs, i), "itemId": itemIDs[i%len(itemIDs)]})
		})
		w.Advance(time.Second)
	}
}

func storedEntries(u User, kind, currency string) (count, free int64) {
	for _, e := range u.Entries() {
		if e.Get("kind") == kind && e.Get("currency") == currency {
			count, free = count+1, free+e.Int("free")
		}
	}
	return count, free
}

func TestClocksThatDifferGiveNoRefillTwice(t *testing.T) {
	withSkew(t, func(t *testing.T, w *World, a User) {
		began := w.Now()
		for tick := range 3 {
			grab(w, a, began.Add(time.Duration(tick)*30*time.Minute), "play")
		}
		_, spent := storedEntries(a, "spend", "lives")
		same(t, "lives spent: a full start and two ticks", -spent, 7)

		grab(w, a, began.Add(2*time.Hour), "chat")
		grab(w, a, began.Add(3*time.Hour), "chat")
		_, spent = storedEntries(a, "spend", "chats")
		same(t, "chats spent in two days", -spent+storedFree(w, a, "chats"), 20)
	})
}

func TestClocksThatDifferGiveNoRewardOrTicketTwice(t *testing.T) {
	withSkew(t, func(t *testing.T, w *World, a User) {
		began := w.Now()
		give(w, a, "trial", Fields{"unlocks": []string{"vip"}}).OK()
		grab(w, a, began.Add(3*time.Hour), "daily") // midnight
		_, given := storedEntries(a, "spend", "coins")
		same(t, "the rewards of two days", given, 40)

		grab(w, a, began.Add(4*time.Hour), "ep12_wait", "ep13_wait")
		tickets, _ := storedEntries(a, "spend", "coins")
		same(t, "rewards and one ticket", tickets, 3)
		grab(w, a, began.Add(27*time.Hour), "ep12_wait", "ep13_wait")
		tickets, _ = storedEntries(a, "spend", "coins")
		same(t, "rewards and two tickets", tickets, 4)
	})
}

func TestTransfersBackAndForthMakeNoLivesOrRewards(t *testing.T) {
	withSkew(t, func(t *testing.T, w *World, a User) {
		b, began := w.Player("b"), w.Now()
		give(w, a, "trial", Fields{"unlocks": []string{"vip"}}).OK()
		for _, u := range []User{a, b} {
			u.Call("spendCoins", Fields{"idempotencyKey": "all", "itemId": "play", "quantity": 5}).OK()
		}
		w.Advance(began.Add(30*time.Minute - 4*time.Second).Sub(w.Now()))
		from, to := a, b
		for i := range 10 {
			from.Call("spendCoins", Fields{"idempotencyKey": fmt.Sprint(i), "itemId": "daily"})
			transfer(w, from, to, fmt.Sprint(i)).OK()
			from, to = to, from
			w.Advance(time.Second)
		}
		same(t, "one life for each wallet's tick, and one reward",
			[]int64{storedFree(w, a, "lives"), storedFree(w, b, "lives"), storedFree(w, a, "coins")}, []int64{2, 0, 20})
	})
}
