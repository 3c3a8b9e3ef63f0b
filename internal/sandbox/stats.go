package sandbox

import (
	"context"
	"net/http"
	"sync"

	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/meter"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

// Stats is the work done since the start, or since the last reset.
type Stats struct {
	Database   DatabaseCounts `json:"database"`
	StoreCalls StoreCalls     `json:"storeCalls"`
	// PeakPerUID is the most requests of one uid that were in the server at
	// once, each from the check of its ID token until its answer.
	PeakPerUID int `json:"peakPerUid"`
}

// DatabaseCounts are meter.Counts, and the sum of the calls.
type DatabaseCounts struct {
	RPCs      int `json:"rpcs"`
	Gets      int `json:"gets"`
	Commits   int `json:"commits"`
	Queries   int `json:"queries"`
	Reads     int `json:"reads"`
	Writes    int `json:"writes"`
	Conflicts int `json:"conflicts"`
}

// StoreCalls counts the requests to the built-in simulators, failed ones too.
type StoreCalls struct {
	Total      int `json:"total"`
	GooglePlay int `json:"google_play"`
	AppStore   int `json:"app_store"`
}

type gauges struct {
	database *meter.DB
	crowd    *crowd
	stores   *backend.Stores

	mu          sync.Mutex
	play, apple int // the simulators' counts at the last reset
}

// Stats returns the counts so far.
func (g *gauges) Stats() Stats { return g.read(false) }

// ResetStats starts again from zero, and returns the counts until then.
func (g *gauges) ResetStats() Stats { return g.read(true) }

func (g *gauges) read(reset bool) Stats {
	g.mu.Lock()
	defer g.mu.Unlock()
	play, apple := g.stores.Play.Calls(playsim.All)-g.play, g.stores.Apple.Calls(applesim.All)-g.apple
	count := g.database.Snapshot
	if reset {
		count, g.play, g.apple = g.database.Reset, g.play+play, g.apple+apple
	}
	c := count()
	return Stats{
		Database:   DatabaseCounts{c.RPCs(), c.Gets, c.Commits, c.Queries, c.Reads, c.Writes, c.Conflicts},
		StoreCalls: StoreCalls{play + apple, play, apple},
		PeakPerUID: g.crowd.readPeak(reset),
	}
}

// crowd counts each uid's requests under way. It learns the uid by standing in
// front of Auth, so that no token is parsed twice.
type crowd struct {
	auth.Users

	mu     sync.Mutex
	inside map[string]int // only uids with a request under way
	peak   int
}

// visit is one request. Its uid is empty until a token has passed.
type visit struct{ uid string }

type visitKey struct{}

func newCrowd(users auth.Users) *crowd {
	return &crowd{Users: users, inside: map[string]int{}}
}

func (c *crowd) watch(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{}
		defer c.leave(v)
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), visitKey{}, v)))
	})
}

// Verify implements auth.Users.
func (c *crowd) Verify(ctx context.Context, idToken redact.Secret, checkRevoked bool) (auth.Caller, error) {
	caller, err := c.Users.Verify(ctx, idToken, checkRevoked)
	// An operator's token is checked twice.
	if v, _ := ctx.Value(visitKey{}).(*visit); err == nil && v != nil && v.uid == "" {
		c.mu.Lock()
		defer c.mu.Unlock()
		v.uid = caller.UID
		c.inside[v.uid]++
		c.peak = max(c.peak, c.inside[v.uid])
	}
	return caller, err
}

func (c *crowd) leave(v *visit) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.inside[v.uid]--; c.inside[v.uid] <= 0 {
		delete(c.inside, v.uid)
	}
}

func (c *crowd) readPeak(reset bool) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	peak := c.peak
	if reset {
		c.peak = 0
	}
	return peak
}
