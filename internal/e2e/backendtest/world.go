// Package backendtest runs the whole backend inside a test, on either database.
//
// A World has a clock that moves only when told, both stores' simulators, and
// the example configuration. When the test ends it checks that the books add up
// and that no secret leaked, and it checks that each query has an index.
package backendtest

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/coinledger/coinledger"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/internal/fake/meter"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// App is the example configuration's package name and bundle id.
const App = "com.example.sleuth"

// Day is for Advance.
const Day = 24 * time.Hour

var start = time.Date(2026, time.June, 1, 12, 0, 0, 0, time.UTC)

// World is one deployment. Calls may be made at once; anything that restarts it may not.
type World struct {
	T      *testing.T
	Config *config.Config
	Play   *playsim.Sim
	Apple  *applesim.Sim
	Meter  *meter.DB // counts what reaches the database, below any WrapDB
	Raw    db.DB     // the database itself: not counted, not wrapped

	// SkipBooks turns off the closing check of the books, for a test that damages them.
	SkipBooks bool
	// Elsewhere, while it is set, takes the calls in place of the World's own instances.
	Elsewhere http.Handler

	settings  map[string]any
	options   backend.Options
	instances []*backend.Instance
	turn      atomic.Int64
	elapsed   atomic.Int64
	realTime  atomic.Bool
	logs      transcript
	answers   transcript
	secrets   sync.Map
}

// Each runs test in a new World on each database. The package's TestMain must
// call dbtest.Main.
func Each(t *testing.T, test func(t *testing.T, w *World)) {
	t.Helper()
	dbtest.Each(t, func(t *testing.T, d db.DB) { test(t, New(t, d)) })
}

// New returns a World of one instance on d.
func New(t *testing.T, d db.DB) *World {
	t.Helper()
	indexes := dbtest.ReadIndexes(t)
	indexed := Hooks{DB: d, OnQuery: func(ctx context.Context, q doc.Query) ([]doc.Snapshot, error) {
		if err := indexes.Serve(q); err != nil {
			t.Error(err)
		}
		return d.Query(ctx, q)
	}}
	w := &World{T: t, Raw: d, Meter: meter.New(indexed, 0), instances: make([]*backend.Instance, 1)}
	w.Must(yaml.Unmarshal(coinledger.ExampleConfig, &w.settings))
	w.parseSettings()
	stores := backend.NewStores(w.Config, w.Now, 1)
	w.Play, w.Apple = stores.Play, stores.Apple
	w.options = backend.Options{DB: w.Meter, Users: backend.NewUsers(w.Config.Project, w.Now), Stores: stores, Log: &w.logs, Now: w.Now}
	w.Restart()
	t.Cleanup(w.check)
	return w
}

// Must ends the test if err isn't nil.
func (w *World) Must(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatal(err)
	}
}

// Now is the time for the functions and the stores.
func (w *World) Now() time.Time {
	if w.realTime.Load() {
		return time.Now().UTC()
	}
	return start.Add(time.Duration(w.elapsed.Load()))
}

// UseRealTime makes the clock the system's, to agree with another process. Advance then does nothing.
func (w *World) UseRealTime() { w.realTime.Store(true) }

// Advance moves the clock.
func (w *World) Advance(d time.Duration) { w.elapsed.Add(int64(d)) }

// Configure merges YAML into the configuration and restarts. Maps are merged
// key by key, and null removes a key: "products: {coins_100: null}".
func (w *World) Configure(changes string) {
	w.T.Helper()
	var patch map[string]any
	w.Must(yaml.Unmarshal([]byte(changes), &patch))
	merge(w.settings, patch)
	w.parseSettings()
	w.Restart()
}

func merge(into, patch map[string]any) {
	for key, value := range patch {
		old, wasMap := into[key].(map[string]any)
		if inner, isMap := value.(map[string]any); wasMap && isMap {
			merge(old, inner)
		} else if into[key] = value; value == nil {
			delete(into, key)
		}
	}
}

func (w *World) parseSettings() {
	w.T.Helper()
	text, err := yaml.Marshal(w.settings)
	w.Must(err)
	w.Config, err = configfile.Parse(text, w.Now())
	w.Must(err)
}

// Restart replaces every instance, which forgets rate limits and lanes.
func (w *World) Restart() { w.Scale(len(w.instances)) }

// Scale restarts with n instances, which take calls in turn.
func (w *World) Scale(n int) {
	w.T.Helper()
	w.options.Config = w.Config
	w.instances = make([]*backend.Instance, n)
	for i := range w.instances {
		var err error
		w.instances[i], err = backend.New(w.options)
		w.Must(err)
	}
}

// Instance returns one of the instances, for a test that calls its service directly.
func (w *World) Instance() *backend.Instance { return w.instances[0] }

// Change restarts with other surroundings, such as an Outside.Transport.
func (w *World) Change(change func(*backend.Options)) {
	change(&w.options)
	w.Restart()
}

// WrapDB restarts with the database wrapped; see Hooks. A later call replaces the wrapper.
func (w *World) WrapDB(wrap func(db.DB) db.DB) {
	w.Change(func(o *backend.Options) { o.DB = wrap(w.Meter) })
}

// WrapUsers restarts with Auth wrapped.
func (w *World) WrapUsers(wrap func(auth.Users) auth.Users) {
	w.Change(func(o *backend.Options) { o.Users = wrap(o.Users) })
}

// Together runs do(0) to do(n-1) at once, and returns their answers in that order.
func Together(n int, do func(i int) Answer) []Answer {
	answers, gate := make([]Answer, n), make(chan struct{})
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() {
			<-gate
			answers[i] = do(i)
		})
	}
	close(gate)
	all.Wait()
	return answers
}
