package audit_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/check/audit"
	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

const withLives = "lives: {refill: {amount: 1, every: 30m, upTo: 5}}"

func (w *world) wait(d time.Duration) { w.ticks.Add(int64(d / (20 * time.Millisecond))) }

// timeline names the documents that live leaves: a receipt id, and the paths of entries.
type timeline struct{ season, open, settled, lapsed, rental, trial, day string }

// live has tim use all that goes by time. His first entry is a refill, and his lives are below the top.
func (w *world) live() (l timeline) {
	post := func(caller, function, key string, data object) string {
		var answer struct{ EntryID string }
		if data["idempotencyKey"] = key; function != "spendCoins" {
			data["uid"] = "tim"
		}
		if function == "chargeCoins" || function == "grantCoins" {
			data["reason"] = "a test"
		}
		must(w.t, w.call(caller, function, data, &answer))
		return "coinWallets/tim/ledger/" + answer.EntryID
	}
	token, id, err := w.buy("tim", "season", playsim.Consumable, 2)
	must(w.t, errors.Join(err, w.refund(token, 1), w.grant("tim", 10)))
	l.season = id
	l.lapsed = post("server", "chargeCoins", "lapsed", object{"amount": 3, "reserveSeconds": 1})
	w.wait(time.Minute)
	l.settled = post("server", "chargeCoins", "settled", object{"amount": 30, "reserveSeconds": 60})
	post("server", "settleCharge", "settled", object{"amount": 15})
	l.open = post("server", "chargeCoins", "open", object{"amount": object{"lives": 2}, "reserveSeconds": 86400})
	l.rental = post("tim", "spendCoins", "rental", object{"itemId": "rent"})
	l.day = post("tim", "spendCoins", "day", object{"itemId": "vip_day"})
	l.trial = post("server", "grantCoins", "trial", object{"unlocks": list{"trial"}, "unlocksUntil": w.Now().Add(time.Hour)})
	return l
}

func TestTimeIsSoundAfterEveryCommit(t *testing.T) {
	d := memdb.New()
	w := newWorldWith(t, &hooked{DB: d, afterCommit: func() { must(t, audit.Check(t.Context(), d)) }}, withLives)
	w.live()
	w.wait(2 * time.Hour)
	must(t, errors.Join(w.grant("tim", 1), w.transfer("tim", "una")))
	w.wait(40 * 24 * time.Hour)
	for range 25 { // so that the causes which have ended are dropped
		must(t, errors.Join(w.spend("una", "vip_moment"), w.spend("una", "rent")))
		w.wait(2 * time.Hour)
	}
	must(t, errors.Join(w.erase("tim"), w.erase("una")))
}

func TestDamageToTimeIsFound(t *testing.T) {
	const tim, vip = "coinWallets/tim", "coinWallets/tim/entitlements/vip"
	marker := func(entry string) string { return tim + "/reversals/" + doc.Path(entry).ID() }
	reversal := func(entry string) string { return tim + "/ledger/reversal" + doc.Path(entry).ID()[len("charge"):] }
	// The causes of vip are the purchase's, and then the item's.
	shift := func(w *world, path string, by time.Duration, names ...string) {
		for _, name := range names {
			holder, field := locate(w.read(path), name)
			w.set(path, object{name: holder[field].(time.Time).Add(by)})
		}
	}
	for _, c := range []struct {
		name, check, detail string
		damage              func(w *world, l timeline)
	}{
		{"none", "", "", func(*world, timeline) {}},

		{"a reservation forgotten", "reservation", "either open", func(w *world, _ timeline) { w.set(tim, object{"reservations": nil, "reserving": nil}) }},
		{"a reservation open and ended", "reservation", "either open", func(w *world, l timeline) { w.set(marker(l.open), object{"final.cost.lives": 2}) }},
		{"a settlement forgotten", "reservation", "either open", func(w *world, l timeline) { w.remove(marker(l.settled)) }},
		{"cleanup can't find a reservation", "reservation", "its reserving", func(w *world, _ timeline) { w.set(tim, object{"reserving": nil}) }},
		{"more is reserved than was charged", "reservation", "those amounts", func(w *world, _ timeline) { w.add(tim, "reservations.0.amounts.lives", 1) }},
		{"a deadline moved", "reservation", "that deadline", func(w *world, _ timeline) { shift(w, tim, time.Hour, "reservations.0.settleBy") }},
		{"a reservation ran out early", "reservation", "another time", func(w *world, l timeline) { shift(w, l.lapsed, time.Hour, "settleBy") }},
		{"settled for another amount", "reservation", "settled for 14", func(w *world, l timeline) { w.add(marker(l.settled), "final.cost.coins", -1) }},
		{"more came back than was taken", "reservation", "of a charge that took", func(w *world, l timeline) { w.add(reversal(l.settled), "paid", 20) }},
		{"free coins came back first", "reservation", "free coins go first", func(w *world, l timeline) { w.set(reversal(l.settled), object{"paid": 5, "free": 10}) }},

		{"an undone refund leaves free coins paid", "settlement", "became paid ones", func(w *world, _ timeline) {
			w.forgeAll(object{"kind": "import", "paid": 10}, object{"kind": "spend", "paid": -10}, object{"kind": "refund", "paid": -10},
				object{"kind": "grant", "free": 10}, object{"kind": "settlement", "paid": 10, "free": -10}, object{"kind": "refund_reversal", "paid": 10})
		}},
		{"an undone spend leaves paid coins free", "settlement", "became free ones", func(w *world, _ timeline) {
			w.forgeAll(object{"kind": "import", "paid": 10}, object{"kind": "grant", "free": 10}, object{"kind": "spend", "free": -10},
				object{"kind": "reversal", "free": -10}, object{"kind": "settlement", "paid": -10, "free": 10}, object{"kind": "reversal", "free": 10})
		}},

		{"a refill of paid coins", "refill", "free coins only", func(w *world, _ timeline) { w.set(w.entry("tim", 1), object{"paid": 5, "free": 0}) }},
		{"a refill had twice", "refill", "past its top", func(w *world, _ timeline) { w.forge("tim", "refill-x", w.read(w.entry("tim", 1))) }},
		{"a timer lost", "refill", "start full again", func(w *world, _ timeline) { w.set(tim, object{"refills": nil}) }},
		{"a timer stopped", "refill", "stands still", func(w *world, _ timeline) { w.set(tim, object{"refills.lives.nextAt": nil}) }},
		{"a timer runs when full", "refill", "nothing to refill", func(w *world, _ timeline) { w.set(tim, object{"refills.lives.upTo": 3}) }},
		{"a timer put back", "refill", "given already", func(w *world, _ timeline) { shift(w, tim, -time.Hour, "refills.lives.nextAt") }},
		{"a timer put off", "refill", "an interval away", func(w *world, _ timeline) { shift(w, tim, time.Hour, "refills.lives.nextAt") }},

		{"a rental prolonged", "entitlement", "another time", func(w *world, _ timeline) {
			shift(w, tim+"/entitlements/episode", time.Hour, "expiresAt", "causes.0.expiresAt")
		}},
		{"a trial for good", "entitlement", "another time", func(w *world, _ timeline) {
			w.set(tim+"/entitlements/trial", object{"expiresAt": nil, "causes.0.expiresAt": nil})
		}},
		{"a trial that had ended", "grant", "had ended", func(w *world, l timeline) { shift(w, l.trial, -2*time.Hour, "unlocksUntil") }},
		{"a rental lost", "entitlement", `unlocked "episode"`, func(w *world, _ timeline) { w.remove(tim + "/entitlements/episode") }},
		{"none: a rental lost after its end", "", "", func(w *world, _ timeline) {
			w.wait(2 * time.Hour)
			must(w.t, w.grant("tim", 1))
			w.remove(tim + "/entitlements/episode")
		}},

		{"an item's pass prolonged", "entitlement", "another time", func(w *world, _ timeline) { w.add(vip, "causes.1.millis", 1) }},
		{"an item's pass lost", "entitlement", `unlocked "vip"`, func(w *world, _ timeline) { w.remove(vip) }},
		{"a bought pass lost", "pass", `doesn't have "vip"`, func(w *world, _ timeline) { w.remove(vip) }},
		{"a bought pass prolonged", "pass", "which gives", func(w *world, _ timeline) { w.add(vip, "causes.0.millis", 1) }},
		{"a bought pass shortened", "pass", "which gives", func(w *world, _ timeline) { w.add(vip, "causes.0.millis", -1) }},
		{"a pass shared", "pass", "to this wallet", func(w *world, _ timeline) {
			must(w.t, w.grant("una", 1))
			w.set("coinWallets/una/entitlements/vip", w.read(vip))
		}},
		{"a pass to something else", "pass", "to this wallet", func(w *world, _ timeline) { w.set(tim+"/entitlements/crown", w.read(vip)) }},
		{"passes overlap", "pass", "overlap", func(w *world, _ timeline) { shift(w, vip, -time.Hour, "expiresAt", "causes.1.expiresAt") }},
		{"a gap between passes", "pass", "as soon as it can", func(w *world, _ timeline) { shift(w, vip, time.Hour, "expiresAt", "causes.1.expiresAt") }},
		{"a refund leaves the time", "refund", "its pass's", func(w *world, l timeline) {
			w.add("coinReceipts/"+l.season, "credit.passes.0.net", (30 * 24 * time.Hour).Milliseconds())
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorldWith(t, memdb.New(), withLives)
			c.damage(w, w.live())
			wantFinding(t, findings(t, w.DB), c.check, c.detail)
		})
	}
}

// forgeAll gives a new wallet entries of the present format, all at one time.
func (w *world) forgeAll(entries ...object) {
	at := w.Now()
	for i, e := range entries {
		e["format"], e["at"] = 3, at
		w.forge("zed", fmt.Sprint(e["kind"], "-", i), e)
	}
}

// playWithTime is play for reservations, refills, passes and rentals.
func (w *world) playWithTime(random *rand.Rand, bought *[]string) {
	uid, key := fmt.Sprint("u", random.IntN(4)), fmt.Sprint("key", random.IntN(3))
	var err error
	switch random.IntN(10) {
	case 0, 1:
		err = w.call("server", "chargeCoins", object{"uid": uid, "idempotencyKey": key, "reason": "a test", "amount": object{"lives": 2}, "reserveSeconds": 5000}, nil)
	case 2:
		err = w.call("server", "settleCharge", object{"uid": uid, "idempotencyKey": key, "amount": object{"lives": random.IntN(3)}}, nil)
	case 3:
		var token string
		token, _, err = w.buy(uid, "season", playsim.Consumable, 1)
		*bought = append(*bought, token)
	case 4:
		err = w.call("server", "chargeCoins", object{"uid": uid, "idempotencyKey": w.key(), "reason": "a test", "items": list{object{"itemId": []string{"rent", "vip_day"}[random.IntN(2)], "quantity": 1}}, "reserveSeconds": 5000}, nil)
	case 5:
		w.wait(45 * time.Minute)
	default:
		w.play(random, bought)
	}
	if _, refused := errors.AsType[*call.Refusal](err); err != nil && !refused {
		w.t.Error(err)
	}
}

func TestNoFalseFindingAboutTimeWhenTrafficComesBetweenReads(t *testing.T) {
	for seed := range uint64(30) {
		d, random := memdb.New(), rand.New(rand.NewPCG(seed, 0))
		w := newWorldWith(t, d, withLives)
		var bought []string
		for range 25 {
			w.playWithTime(random, &bought)
		}
		left := 80
		busy := &hooked{DB: d, beforeRead: func() {
			for ; left > 0 && random.IntN(2) == 0; left-- {
				w.playWithTime(random, &bought)
			}
		}}
		_, err := audit.Run(t.Context(), busy, audit.Options{Found: func(f audit.Finding) { t.Errorf("seed %d: %v", seed, f) }})
		must(t, errors.Join(err, audit.Check(t.Context(), d)))
	}
}
