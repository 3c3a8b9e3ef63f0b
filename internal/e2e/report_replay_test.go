package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/check/simulation"
	"github.com/coinledger/coinledger/internal/cli/books"
	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// replay is a second way to the report's figures. The report works back from
// balances. This goes forward from the first entry, and keeps a queue of lots.
type replay struct {
	entries   map[string][]Fields // by wallet, in order
	records   map[string]Fields
	done      map[string]int
	queues    map[[2]string]*queue // by wallet and currency
	inTransit map[string][]queued  // by entry id
	coins     map[string]int64     // "currency part kind"
	// Paid coins came back to a wallet after a transfer, so their lot is a matter of convention.
	undecided bool
}

type queue struct {
	paid     int64
	lots     []queued // oldest first
	received bool
}

type queued struct {
	receiptID  string
	at         time.Time
	size, left int64
}

func newReplay(t *testing.T, d db.DB) *replay {
	r := &replay{
		entries: map[string][]Fields{}, records: map[string]Fields{}, done: map[string]int{},
		queues: map[[2]string]*queue{}, inTransit: map[string][]queued{}, coins: map[string]int64{},
	}
	read := func(collection string, visit func(doc.Path, Fields)) {
		q := doc.All(collection)
		q.Group = collection == "ledger"
		for page, err := range db.Pages(t.Context(), d, q) {
			docs, undecodable := db.Decode[map[string]any](page)
			if err := cmp.Or(err, undecodable); err != nil {
				t.Fatal(err)
			}
			for i, fields := range docs {
				visit(page[i].Path, Fields(fields).With("id", page[i].Path.ID()))
			}
		}
	}
	erasedAs := map[string]string{}
	read("coinWallets", func(p doc.Path, w Fields) {
		if w.Int("seq") == 0 {
			erasedAs[p.ID()] = w.Text("movingTo")
		}
	})
	read("coinReceipts", func(p doc.Path, record Fields) { r.records[p.ID()] = record })
	read("ledger", func(p doc.Path, e Fields) {
		uid := cmp.Or(erasedAs[p.Parent().ID()], p.Parent().ID())
		r.entries[uid] = append(r.entries[uid], e)
	})
	for _, entries := range r.entries {
		slices.SortFunc(entries, func(a, b Fields) int { return cmp.Compare(a.Int("seq"), b.Int("seq")) })
		// A reservation that ran out counts at its deadline, with the settlements that it caused.
		var due, written any
		for _, e := range entries {
			if e["kind"] != "settlement" || e["at"] != written {
				due, written = nil, e["at"]
			}
			if e["kind"] == "reversal" {
				due = e["dueAt"]
			}
			e["at"] = cmp.Or(due, e["at"])
		}
		slices.SortStableFunc(entries, func(a, b Fields) int { return a.Time("at").Compare(b.Time("at")) })
	}
	return r
}

func (r *replay) runUntil(end time.Time) {
	for uid, entries := range r.entries {
		for r.done[uid] < len(entries) && entries[r.done[uid]].Time("at").Before(end) {
			r.step(uid)
		}
	}
}

func (r *replay) step(uid string) {
	e := r.entries[uid][r.done[uid]]
	r.done[uid]++
	currency, kind, paid := e.Text("currency"), e.Text("kind"), e.Int("paid")
	if e.Text("source") == "test" {
		kind = "test"
	}
	original := e
	if kind == "reversal" {
		original = r.entries[uid][slices.IndexFunc(r.entries[uid], func(o Fields) bool { return o["id"] == e["reverses"] })]
		if strings.HasPrefix(e.Text("id"), "reversal-") { // a charge's own server gave it back, or it ran out
			kind = original.Text("kind")
			for _, o := range r.entries[uid] { // with what it gave
				if cmp.Or(o.Text("operation"), o.Text("id")) == e.Text("reverses") && o.Text("currency") == currency {
					e = e.With("given", -o.Int("given"))
				}
			}
		}
	}
	if original["kind"] == "spend" || original["kind"] == "charge" {
		r.coins[currency+" on items"] += paid
	}
	r.coins[currency+" paid "+kind] += paid
	r.coins[currency+" free "+kind] += e.Int("free") - e.Int("given")
	r.coins[currency+" free given"] += e.Int("given")

	key := [2]string{uid, currency}
	r.queues[key] = cmp.Or(r.queues[key], &queue{})
	q := r.queues[key]
	q.paid += paid
	switch {
	case paid == 0:
	case kind == "purchase":
		q.lots = append(q.lots, queued{e.Text("receiptId"), e.Time("at"), paid, paid})
	case kind == "import":
		r.undecided = true // TestImportedCoinsAreSpentFirst covers their value
	case kind == "transfer" && paid < 0:
		r.inTransit[e.Text("id")] = slices.Clone(q.lots)
	case kind == "transfer" && q.paid > 0:
		for other, entries := range r.entries {
			for i := slices.IndexFunc(entries, func(o Fields) bool { return o["id"] == e["id"] }); other != uid && r.done[other] <= i; {
				r.step(other)
			}
		}
		q.lots, q.received = append(q.lots, r.inTransit[e.Text("id")]...), true
		slices.SortStableFunc(q.lots, func(a, b queued) int { return a.at.Compare(b.at) })
	default:
		r.undecided = r.undecided || paid > 0 && q.paid > 0 && q.received
		for i := len(q.lots) - 1; i >= 0; i-- {
			if lot := &q.lots[i]; lot.receiptID == e.Text("receiptId") {
				lot.size += paid
				lot.left = min(lot.left, lot.size)
				break
			}
		}
		if paid > 0 { // what comes back is spent oldest first again
			for i := range q.lots {
				q.lots[i].left = q.lots[i].size
			}
		}
	}
	toSpend := -max(q.paid, 0)
	for _, lot := range q.lots {
		toSpend += lot.left
	}
	for i := range q.lots {
		taken := min(q.lots[i].left, max(toSpend, 0))
		q.lots[i].left, toSpend = q.lots[i].left-taken, toSpend-taken
	}
}

// value returns the exact worth of the queues in micros, and the number of lots behind it.
func (r *replay) value() (map[string]*big.Rat, int64) {
	value, count := map[string]*big.Rat{}, int64(0)
	for key, q := range r.queues {
		for _, lot := range q.lots {
			record := r.records[lot.receiptID]
			worth := map[string]int64{"coins": record.Int("credit.worth.paid")}
			for currency := range record.Map("credit.others") {
				worth[currency] = record.Int("credit.others." + currency + ".worth.paid")
			}
			maps.DeleteFunc(worth, func(_ string, n int64) bool { return n == 0 })
			if code := record.Text("price.currency"); code != "" && lot.left > 0 && worth[key[1]] > 0 {
				share := big.NewRat(record.Int("price.micros"), int64(len(worth)))
				value[code] = share.Add(share.Mul(share, big.NewRat(lot.left, worth[key[1]])), cmp.Or(value[code], new(big.Rat)))
				count++
			}
		}
	}
	return value, count
}

var kindOfFlow = map[string]string{
	"purchased": "purchase", "granted": "grant", "imported": "import", "received": "given", "spent": "spend", "charged": "charge",
	"refunded": "refund", "refundsReversed": "refund_reversal", "expired": "expiry", "adjusted": "adjustment", "reversed": "reversal",
	"refilled": "refill", "settled": "settlement", "transferred": "transfer", "test": "test",
}

// wantReportsToMatchReplay reports on the periods between the cuts, and counts what it compared.
func wantReportsToMatchReplay(t *testing.T, d db.DB, compared map[string]int, cuts ...time.Time) {
	t.Helper()
	source := books.Source{DB: d, Catalog: &catalog.Catalog{}, Now: cuts[len(cuts)-1]}
	r := newReplay(t, d)
	r.runUntil(cuts[0])
	var last *books.Report
	early := map[string]int64{} // by currency and part: expiries that have counted, and whose entries come later
	for i, from := range cuts[:len(cuts)-1] {
		report, err := books.Build(t.Context(), source, books.Period{From: from, Until: cuts[i+1]}, func(int64) {})
		if err != nil {
			t.Fatal(err)
		}
		before, earned := maps.Clone(r.coins), map[string]int64{}
		r.runUntil(cuts[i+1])
		for currency, c := range report.Currencies {
			for part, lines := range map[string]books.Sums{"paid": c.Paid, "free": c.Free} {
				var opening, closing int64
				for flow, kind := range kindOfFlow {
					key := currency + " " + part + " " + kind
					if flow != "expired" { // TestCoinsExpireInTheirOwnPeriodWheneverTheReportRuns checks their dates
						same(t, key, lines[flow].Int64(), r.coins[key]-before[key])
					}
					opening, closing = opening+before[key], closing+r.coins[key]
					compared[flow] += lines[flow].Sign() * lines[flow].Sign()
				}
				key := currency + " " + part
				same(t, key+" opening", lines["opening"].Int64(), opening+early[key])
				early[key] += lines["expired"].Int64() - r.coins[key+" expiry"] + before[key+" expiry"]
				same(t, key+" closing", lines["closing"].Int64(), closing+early[key])
			}
			same(t, "unspent less debt", c.Unspent.Coins.Int64()+c.Debt["paid"].Int64(), c.Paid["closing"].Int64())
			var onItems int64
			for _, item := range c.Items {
				onItems += item.Paid.Int64()
				for code, micros := range item.Value {
					earned[code] -= micros.Int64()
				}
			}
			same(t, "paid coins by item", onItems, before[currency+" on items"]-r.coins[currency+" on items"])
		}
		for code, micros := range report.Revenue["recognised"] {
			earned[code] -= micros.Int64()
		}
		for _, cause := range []string{"adjustments", "imports", "refundsAndDebts"} {
			for code, micros := range report.Recognised[cause] {
				earned[code] -= micros.Int64()
			}
		}
		for code, micros := range earned {
			same(t, "revenue in "+code+" that has no cause", micros, 0)
		}
		if last != nil {
			same(t, "the opening value", nonZero(report.Revenue["opening"]), nonZero(last.UnspentValue))
		}
		last = report
		compared["transfers"] += len(r.inTransit)
		value, lots := r.value()
		for code := range report.UnspentValue {
			value[code] = cmp.Or(value[code], new(big.Rat))
		}
		for code, exact := range value {
			// Each lot, and each currency's share of a price, is rounded to a micro.
			off := exact.Sub(exact, new(big.Rat).SetInt(books.Sums(report.UnspentValue).Get(code)))
			if !r.undecided && off.Abs(off).Cmp(big.NewRat(2*lots, 1)) > 0 {
				t.Errorf("at %v the value in %s is off by %s micros", cuts[i+1], code, off.FloatString(0))
			}
			compared[fmt.Sprint("value, undecided: ", r.undecided)]++
		}
	}
}

func nonZero(v books.Value) map[string]int64 {
	micros := map[string]int64{}
	for code, n := range v {
		if n.Sign() != 0 {
			micros[code] = n.Int64()
		}
	}
	return micros
}

func TestReportsMatchAReplayOfSimulatedWorlds(t *testing.T) {
	t.Parallel()
	compared := map[string]int{}
	_, err := simulation.Run(t.Context(), simulation.Options{Seed: 15, Operations: 2000, Inspect: func(world simulation.Finished) {
		var cuts []time.Time
		for i := range 7 {
			cuts = append(cuts, world.Began.Add((world.Now.Sub(world.Began)+time.Hour)/36*time.Duration(i*i)))
		}
		wantReportsToMatchReplay(t, world.DB, compared, cuts...)
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Log(compared)
	for _, what := range []string{"purchased", "spent", "refunded", "settled", "transfers", "test", "value, undecided: false"} {
		if compared[what] == 0 {
			t.Errorf("%q never occurred", what)
		}
	}
}

func TestReportsMatchAReplayOfFormat1(t *testing.T) {
	withFormat1(t, func(t *testing.T, f *fixture) {
		compared := map[string]int{}
		cuts := []time.Time{noon(time.May, 1), noon(time.July, 1), noon(time.July, 2), noon(time.July, 11), noon(time.August, 1)}
		wantReportsToMatchReplay(t, f.Meter, compared, cuts...) // an erasure and a transfer are half done
		f.catchUp()
		wantReportsToMatchReplay(t, f.Meter, compared, cuts...)
		same(t, "values were compared", compared["value, undecided: false"] > 0, true)
	})
}
