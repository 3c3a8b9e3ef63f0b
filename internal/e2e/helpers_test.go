package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

const month = 30 * Day

func TestMain(m *testing.M) {
	// Defaults, which the command line overrides.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "120", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	// In a run this short, Java's optimizing compiler costs the emulator more than it saves.
	if err := os.Setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmn256m "+os.Getenv("JAVA_TOOL_OPTIONS")); err != nil {
		panic(err)
	}
	dbtest.Main(m)
}

// each runs test on both databases, beside other tests.
func each(t *testing.T, test func(t *testing.T, w *World)) {
	t.Parallel()
	Each(t, test)
}

// inMemory is for a test with so many documents that the emulator would take a minute.
func inMemory(t *testing.T, test func(t *testing.T, w *World)) {
	t.Parallel()
	test(t, New(t, memdb.New()))
}

// eachStore is each, once for either store.
func eachStore(t *testing.T, test func(t *testing.T, w *World, store string)) {
	t.Parallel()
	for _, store := range []string{Play, Apple} {
		t.Run(store, func(t *testing.T) { each(t, func(t *testing.T, w *World) { test(t, w, store) }) })
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// buy has u buy a product and present it.
func buy(u User, store, productID string) Receipt {
	r := u.Buy(store, productID)
	u.Verify(r).OK()
	return r
}

// renew waits out a month, and pays for the next.
func renew(w *World, r Receipt) Receipt {
	w.T.Helper()
	w.Advance(month)
	return renewNow(w, r)
}

func renewNow(w *World, r Receipt) Receipt {
	w.T.Helper()
	if r.Store == Apple {
		return w.FromApple(w.Apple.Renew(r.ID))
	}
	return w.FromPlay(w.Play.Renew(r.ID))
}

func grace(w *World, r Receipt, d time.Duration) {
	w.T.Helper()
	if r.Store == Apple {
		w.Must(w.Apple.Grace(r.ID, d))
	} else {
		w.Must(w.Play.Grace(r.ID, d))
	}
}

func lapse(w *World, r Receipt) {
	w.T.Helper()
	if r.Store == Apple {
		w.Must(w.Apple.Lapse(r.ID))
	} else {
		w.Must(w.Play.Lapse(r.ID))
	}
}

// refund gives back, a minute from now, all of one period: 0 is the latest.
func refund(w *World, r Receipt, period int) {
	w.T.Helper()
	w.Advance(time.Minute)
	if r.Store == Apple {
		w.Must(w.Apple.Refund(r.ID, applesim.RefundOptions{Period: period}))
	} else {
		w.Must(w.Play.Refund(r.ID, playsim.RefundOptions{Period: period}))
	}
}

func reverse(w *World, r Receipt) {
	w.T.Helper()
	w.Advance(time.Minute)
	w.Must(w.Apple.Reverse(r.ID, 0))
}

func storeDown(w *World, store string) {
	if store == Apple {
		w.Apple.Down(applesim.Fault{})
	} else {
		w.Play.Down(playsim.Fault{})
	}
}

// nextPass drops waiting notifications, and reconciles as the schedule would.
func nextPass(w *World) Fields {
	w.T.Helper()
	w.TakeNotifications()
	w.Advance(15 * time.Minute)
	return w.Reconcile().OK().Result
}

func notifyAll(w *World, lists ...[]Notification) {
	w.T.Helper()
	for _, n := range slices.Concat(lists...) {
		w.Notify(n).OK()
	}
}

// access is entitlements with their expiries.
type access map[string]time.Time

var forGood time.Time

// liveAccess reads u's stored entitlements, and leaves out the expired.
func liveAccess(w *World, u User) access {
	live := access{}
	for id, e := range u.Entitlements() {
		if e["expiresAt"] == nil || e.Time("expiresAt").After(w.Now()) {
			live[id] = e.Time("expiresAt")
		}
	}
	return live
}

func wantAccess(w *World, u User, want access) {
	w.T.Helper()
	same(w.T, u.UID+"'s entitlements", liveAccess(w, u), want)
}

// wantEntries compares u's ledger with lines such as "refund -500 -50".
func wantEntries(w *World, u User, want ...string) {
	w.T.Helper()
	var got []string
	for _, e := range u.Entries() {
		got = append(got, fmt.Sprint(e.Text("kind"), " ", e.Int("paid"), " ", e.Int("free")))
	}
	same(w.T, u.UID+"'s entries", got, want)
}

// column returns one field of every document in a collection, sorted.
func column(w *World, collection, field string) []string {
	values := []string{}
	for d := range maps.Values(w.Collection(collection)) {
		values = append(values, d.Text(field))
	}
	slices.Sort(values)
	return values
}

// mentions lists the documents that hold text in a path, a key or a value.
func mentions(w *World, text string) (paths []doc.Path) {
	for path, fields := range w.Dump() {
		if strings.Contains(fmt.Sprint(path, fields), text) {
			paths = append(paths, path)
		}
	}
	return paths
}

func wantNoWrites(w *World, do func()) {
	w.T.Helper()
	w.Meter.Reset()
	do()
	same(w.T, "documents written", w.Meter.Reset().Writes, 0)
}

var errBroken = errors.New("the database is out of reach")

// dieAfter lets n commits land, and fails the last one's answer and every
// later commit, until mend.
func dieAfter(w *World, n int64) { w.WrapDB(func(d db.DB) db.DB { return dying(d, n) }) }

func dying(d db.DB, n int64) db.DB {
	var commits atomic.Int64
	return Hooks{DB: d, OnCommit: func(ctx context.Context, writes []doc.Write) error {
		switch nth := commits.Add(1); {
		case nth < n:
			return d.Commit(ctx, writes)
		case nth == n:
			return errors.Join(errBroken, d.Commit(ctx, writes))
		}
		return errBroken
	}}
}

func mend(w *World) { w.WrapDB(func(d db.DB) db.DB { return d }) }

// beforeCommit runs do just before the next commit that writes under a path.
// The calls that do makes go to another instance.
func beforeCommit(w *World, prefix string, do func()) {
	var done atomic.Bool
	w.WrapDB(func(d db.DB) db.DB {
		return Hooks{DB: d, OnCommit: func(ctx context.Context, writes []doc.Write) error {
			if writesUnder(writes, prefix) && !done.Swap(true) {
				w.Restart()
				do()
			}
			return d.Commit(ctx, writes)
		}}
	})
	w.T.Cleanup(func() {
		if !done.Load() {
			w.T.Errorf("nothing was written under %s", prefix)
		}
	})
}

func writesUnder(writes []doc.Write, prefix string) bool {
	return slices.ContainsFunc(writes, func(write doc.Write) bool { return strings.HasPrefix(string(write.Path), prefix) })
}

// withoutAccount is an Auth that doesn't know one uid, once that is deleted.
type withoutAccount struct {
	auth.Users
	uid     string
	deleted func() bool
}

func (a withoutAccount) Find(ctx context.Context, uid string) (auth.Account, error) {
	if uid == a.uid && a.deleted() {
		return auth.Account{}, nil
	}
	return a.Users.Find(ctx, uid)
}

func deleteAccountWhen(w *World, uid string, deleted func() bool) {
	w.WrapUsers(func(users auth.Users) auth.Users { return withoutAccount{users, uid, deleted} })
}

func deleteAccount(w *World, uid string) { deleteAccountWhen(w, uid, func() bool { return true }) }

func credit(w *World, to User, subject Fields) Answer {
	return w.Operator("op").Call("adminCredit", subject.With("uid", to.UID).With("reason", "showed the store's email"))
}

func transferData(from, to User, key string) Fields {
	return Fields{"from": from.UID, "to": to.UID, "idempotencyKey": key, "reason": "lost phone"}
}

func transfer(w *World, from, to User, key string) Answer {
	return w.Operator("op").Call("adminTransfer", transferData(from, to, key))
}

func erase(w *World, u User) Answer { return w.Nobody().Call("eraseWallet", Fields{"uid": u.UID}) }

// overAPage is more documents than one of the functions' queries returns.
const overAPage = 110

func liftLimits(w *World) {
	w.Configure("limits: {requestsPerMinute: 10000, storeLookupsPerMinute: 10000}")
}

// buyMany credits u with n purchases of 100 coins.
func buyMany(w *World, u User, n int) []Receipt {
	w.T.Helper()
	liftLimits(w)
	receipts := make([]Receipt, n)
	for i := range receipts {
		receipts[i] = w.BuyPlay(playsim.BuyOptions{AccountToken: u.Token(), Consumed: true})
	}
	w.TakeNotifications()
	same(w.T, "answers", Tally(Together(n, func(i int) Answer { return u.Verify(receipts[i]) })), map[string]int{"ok": n})
	return receipts
}
