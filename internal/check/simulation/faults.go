package simulation

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// weather is how often each fault strikes, in thousandths. Worlds differ, since
// a fault that is always frequent hides what only its absence reaches. The zero
// value is the quiet period's.
type weather struct {
	overtake, death, databaseFailure, falseFailure, storeFailure, lostNotice int

	outage int // store calls that are yet to fail
}

func forecast(d dice) weather {
	return weather{
		overtake:        pick(d, 30, 60, 120),
		death:           pick(d, 0, 5, 20),
		databaseFailure: pick(d, 0, 5, 20),
		falseFailure:    pick(d, 0, 30, 150),
		storeFailure:    pick(d, 0, 30, 150),
		lostNotice:      pick(d, 0, 200, 200, 1000),
	}
}

func (w *world) strikes(thousandths int, name string) bool {
	if w.IntN(1000) >= thousandths {
		return false
	}
	w.note(name)
	return true
}

func (w *world) note(faultName string) {
	w.count("fault: " + faultName)
	w.trace("! %s", faultName)
}

var errDead = errors.New("the instance is dead")

// step stands between any two steps of a request. It may run other operations
// or kill the instance, and reports whether the request is still alive.
func (w *world) step() bool {
	r := w.current()
	if r.dead {
		return false
	}
	w.advance(time.Millisecond)
	odds := w.overtake / len(w.inFlight)
	if r.function == "reconcileStores" {
		odds /= 3 // it has many steps, and would swallow the world
	}
	for len(w.inFlight) < maxDepth && w.failure == "" && w.operations < w.size && w.strikes(odds, "request is overtaken") {
		r.overtaken = true
		if r.again != nil && w.percent(30) {
			r.again()
			continue
		}
		for range 1 + w.IntN(3) {
			w.operate()
		}
	}
	r.dead = w.strikes(w.death, "instance dies")
	return !r.dead
}

// database is an instance's connection: faults above, and the model's eye on
// whatever lands.
type database struct {
	*world
	next db.DB
}

func (w *world) database() db.DB {
	if w.sabotage != nil {
		return database{w, w.sabotage(w.memory)}
	}
	return database{w, w.memory}
}

func unreachable() error { return fault.New(fault.Busy, "the database is out of reach") }

func (d database) reach() error {
	if !d.step() {
		return errDead
	}
	if d.strikes(d.databaseFailure, "database fails") {
		d.current().dbFailed = true
		return unreachable()
	}
	return nil
}

func (d database) Get(ctx context.Context, paths []doc.Path) ([]doc.Snapshot, error) {
	before := d.commits
	if err := d.reach(); err != nil {
		if len(paths) > 0 && paths[0].Collection() == "coinCatalogChunks" {
			d.note("catalog fails to load")
			d.current().instance.loadFailedAt = d.now()
		}
		return nil, err
	}
	whole, err := d.next.Get(ctx, paths)
	if inboxFull(whole) {
		d.current().inboxFull = true
	}
	// Only a commit that lands during a read can tear it.
	if err != nil || d.commits == before || len(paths) < 2 {
		return whole, err
	}
	stale := 1 + d.IntN(len(paths)-1)
	d.memory.Tear(func([]doc.Path) int { return stale })
	defer d.memory.Tear(nil)
	torn, err := d.next.Get(ctx, paths)
	if !slices.EqualFunc(whole, torn, func(a, b doc.Snapshot) bool { return a.UpdateTime.Equal(b.UpdateTime) }) {
		d.note("read tears")
	}
	return torn, err
}

func (d database) Query(ctx context.Context, q doc.Query) ([]doc.Snapshot, error) {
	if err := d.reach(); err != nil {
		return nil, err
	}
	return d.next.Query(ctx, q)
}

func (d database) Commit(ctx context.Context, writes []doc.Write) error {
	if err := d.reach(); err != nil {
		return err
	}
	if err := d.next.Commit(ctx, writes); err != nil {
		if errors.Is(err, db.ErrConflict) {
			d.note("commit conflicts")
		}
		return err
	}
	d.commits++
	d.judgeCommit(ctx, writes)
	if d.strikes(d.falseFailure, "commit lands but reports failure") {
		return pick(d.dice, db.ErrConflict, unreachable())
	}
	return nil
}

// network is an instance's way to the stores.
type network struct {
	*world
	next http.RoundTripper
}

func (n network) RoundTrip(r *http.Request) (*http.Response, error) {
	if !n.step() {
		return nil, errDead
	}
	n.current().storeCalls++
	// As a real transport's may, the error quotes the URL and so the token.
	reset := fmt.Errorf("connection reset during %s", r.URL)
	if n.outage == 0 && n.IntN(1000) < n.storeFailure {
		n.outage = pick(n.dice, 1, 1, 1, 2, 8)
	}
	if n.outage > 0 {
		n.outage--
		n.note("store fails")
		n.current().storeFailed = true
		status := pick(n.dice, 0, http.StatusUnauthorized, http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusServiceUnavailable)
		if status == 0 {
			return nil, reset
		}
		failure := httptest.NewRecorder()
		failure.Header().Set("Retry-After", pick(n.dice, "", "30"))
		http.Error(failure, "no answer for "+r.URL.String(), status)
		return failure.Result(), nil
	}
	response, err := n.next.RoundTrip(r)
	if err == nil && n.strikes(n.storeFailure/5, "store's answer is lost") {
		n.current().storeFailed = true
		_ = response.Body.Close()
		return nil, reset
	}
	return response, err
}

// accounts is Firebase Auth, which knows the world's accounts.
type accounts struct {
	*world
	auth.Users
}

func (a accounts) Find(_ context.Context, uid string) (auth.Account, error) {
	if !a.step() {
		return auth.Account{}, errDead
	}
	if a.strikes(a.storeFailure/3, "Auth fails") {
		return auth.Account{}, fault.New(fault.Busy, "Auth is out of reach")
	}
	found := a.account(uid)
	if found == nil || found.deleted {
		return auth.Account{}, nil
	}
	return auth.Account{Exists: true, Guest: found.guest}, nil
}
