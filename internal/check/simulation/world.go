package simulation

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/platform/db"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
	// Play lists refunds for 30 days, and the inbox keeps a claim as long. A
	// world ends sooner, since its reconciliation may fail every time.
	longestLife = 24 * day
	maxDepth    = 3 // of requests in flight
)

var epoch = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// world is one deployment, its stores and its people. Handlers run on several
// goroutines, but never two at once, so only the clock needs to be atomic.
type world struct {
	dice
	number, size int
	sabotage     func(db.DB) db.DB
	elapsed      atomic.Int64

	policy
	calendar   *calendar
	catalog    catalog
	config     *config.Config
	memory     *memdb.DB
	stores     *backend.Stores
	instances  [maxDepth]*instance // one for each depth
	publishers [maxDepth]*instance
	inFlight   []*request
	weather
	ids int

	phones    []*phone
	focus     *phone // whose affairs the running operation is about
	accounts  []*account
	purchases []*purchase
	orders    []*order
	mail      []*letter
	forger    *applesim.Sim // an App Store with another root
	model
	listener

	operations, requests int
	counts               map[string]int
	digest               hash.Hash
	transcript           *strings.Builder // only in a replay
	failure, lastLog     string
}

type operation struct {
	name   string
	weight int
	run    func(*world) bool // false if there was nothing to do it to
}

var operations []operation

// An operation can start others, so the table can't be its own initializer.
func init() {
	operations = []operation{
		{"buy", 130, (*world).buy},
		{"settle or cancel a pending purchase", 35, (*world).settlePending},
		{"change plan", 45, (*world).changePlan},
		{"turn renewal off", 6, (*world).stopRenewing},
		{"buy again", 20, (*world).buyAgain},
		{"refund", 40, (*world).refund},
		{"revoke or refund a part", 20, (*world).refundPart},
		{"reverse a refund", 15, (*world).reverse},
		{"deliver a notification", 190, (*world).deliver},
		{"launch", 100, (*world).launch},
		{"switch account", 35, (*world).switchAccount},
		{"sign up", 5, (*world).signUp},
		{"resend a receipt", 70, (*world).resend},
		{"present a forgery", 8, (*world).presentForgery},
		{"restore", 30, (*world).restore},
		{"spend", 130, (*world).spend},
		{"charge", 30, (*world).charge},
		{"spend lives, rent or claim", 110, (*world).spendOnTime},
		{"reserve", 55, (*world).reserve},
		{"settle a charge", 55, (*world).settleSome},
		{"read a wallet", 20, (*world).readWallet},
		{"grant", 40, (*world).grant},
		{"adjust", 25, (*world).adjust},
		{"reverse an order", 35, (*world).reverseOrder},
		{"repeat an order", 60, (*world).repeatOrder},
		{"operator credit", 45, (*world).vouch},
		{"transfer", 18, (*world).transfer},
		{"erase", 10, (*world).erase},
		{"reconcile", 30, (*world).reconcile},
		{"clean up", 10, (*world).cleanUp},
		{"deploy", 4, (*world).redeploy},
		{"publish", 25, (*world).publish},
		{"time passes", 100, (*world).wait},
	}
}

func newWorld(o Options, number int) *world {
	w := &world{
		dice:   dice{rand.New(rand.NewPCG(o.Seed, uint64(number)))}, //nolint:gosec // everything must follow from the seed
		number: number, sabotage: o.Sabotage, counts: map[string]int{}, digest: sha256.New(),
	}
	w.listener = newListener()
	w.size = 200 + w.IntN(300)
	return w
}

func (w *world) run() {
	w.memory, w.model, w.policy = memdb.New(), newModel(), policy{testCap: pick[int64](w.dice, 1, 3), codesOnly: w.percent(30), publishes: w.percent(60)}
	w.calendar = newCalendar(w.dice)
	if w.percent(35) {
		w.creditFrom = epoch
		w.advance(-pastLength)
	}
	w.countIf(w.codesOnly, "world: codes-only")
	w.countIf(w.inThePast(), "world: creditFrom")
	w.trace("the test cap is %d; codes only: %t; a previous backend: %t", w.testCap, w.codesOnly, w.inThePast())
	w.trace("candy ends at %v; days are those of %v; sales start and end at %v", w.calendar.candyEnds, w.calendar.zone, w.calendar.saleEdges)
	w.deploy(edition{calendar: w.calendar, hasSales: w.percent(80)})
	w.stores = backend.NewStores(w.config, w.now, w.Uint64())
	w.stores.Play.SetPageSize(3)
	w.stores.Apple.SetPageSize(5)
	for range 2 + w.IntN(3) {
		p := &phone{store: pick(w.dice, googlePlay, appStore), consumesEarly: w.percent(40)}
		w.phones = append(w.phones, p)
		w.signIn(p, w.newAccount(p))
	}
	if w.inThePast() {
		w.livePast()
	}
	w.weather = forecast(w.dice)
	for w.operations < w.size && w.failure == "" {
		w.focus = pick(w.dice, w.phones...)
		w.operate()
	}
	for _, stage := range []func(){w.quietPeriod, w.judgeDelivery, w.verdict, w.sellElsewhere} {
		if w.failure == "" {
			stage()
		}
	}
}

// operate runs one operation, chosen by weight.
func (w *world) operate() {
	total := 0
	for _, op := range operations {
		total += op.weight
	}
	w.advance(time.Duration(1+w.IntN(3000)) * time.Millisecond)
	if len(w.inFlight) > 0 && w.percent(60) && w.raceReservation() {
		w.operations++
		return
	}
	for {
		n, i := w.IntN(total), 0
		for ; n >= operations[i].weight; i++ {
			n -= operations[i].weight
		}
		if operations[i].run(w) {
			w.operations++
			w.count("operation: " + operations[i].name)
			return
		}
	}
}

func (w *world) now() time.Time { return epoch.Add(time.Duration(w.elapsed.Load())) }

func (w *world) advance(d time.Duration) { w.elapsed.Add(int64(d)) }

func (w *world) newID(prefix string) string {
	w.ids++
	return fmt.Sprintf("%s%05d", prefix, w.ids)
}

func (w *world) count(kind string) { w.counts[kind]++ }

func (w *world) countIf(happened bool, kind string) {
	if happened {
		w.count(kind)
	}
}

func (w *world) trace(format string, args ...any) {
	if w.failure != "" {
		return
	}
	line := fmt.Sprintf("%s %s%s\n", w.now().Format("Jan _2 15:04:05.000"), strings.Repeat("|   ", len(w.inFlight)), fmt.Sprintf(format, args...))
	w.digest.Write([]byte(line))
	if w.transcript != nil {
		w.transcript.WriteString(line)
	}
}

// fail records the first broken promise. What follows it proves nothing.
func (w *world) fail(format string, args ...any) {
	if w.failure == "" {
		w.trace("FAILED: "+format, args...)
		w.failure = fmt.Sprintf(format, args...)
	}
}

// must is for the simulation's own steps, which have no reason to fail.
func (w *world) must(err error) {
	if err != nil {
		w.fail("the simulation itself failed: %v", err)
	}
}
