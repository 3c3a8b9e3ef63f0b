package simulation

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/platform/auth"
)

// order is a request with an idempotency key: a spend, charge, grant, adjustment, reversal or transfer.
type order struct {
	function, key string
	uid, from     string

	items      map[string]int64
	take, give amount // besides what the items do
	paidOnly   bool
	unlocks    []string
	expiresAt  time.Time // of a grant's coins
	vipUntil   time.Time // a grant's unlocksUntil
	undoes     *order
	entryNamed string // one of the entries of undoes

	// These are no part of the content.
	expectedTotal  *amount
	deadline       time.Time // a spend's expiresAt
	operator       string
	allowance      amount
	dryRun         bool
	reserveSeconds int

	closed bool // it was refused because its deadline had passed
	landing
	fate
}

// landing is what an order did.
type landing struct {
	landedAt, decidedAt time.Time
	entryID             string // empty for a transfer
	metadata            string
	quote               quote
	changed             balances
	drawn               []lot
	movement            *movement
	reversed            bool
	reversedAt          time.Time
	formerHolders       []string // the wallets through which a settlement finds it
	firstAnswers        int      // successes that weren't replays
}

// slot is what a key is unique within.
func (o *order) slot() string {
	if o.function == "adminTransfer" {
		return o.key
	}
	return o.uid + "/" + o.function + "/" + o.key
}

// kind is that of the order's entries.
func (o *order) kind() string {
	if o.undoes != nil {
		return "reversal"
	}
	return map[string]string{"spendCoins": "spend", "chargeCoins": "charge", "grantCoins": "grant", "adminAdjust": "adjustment"}[o.function]
}

func (o *order) same(other *order) bool {
	return o.uid == other.uid && o.from == other.from && maps.Equal(o.items, other.items) && o.take == other.take && o.give == other.give &&
		o.paidOnly == other.paidOnly && slices.Equal(o.unlocks, other.unlocks) && o.expiresAt.Equal(other.expiresAt) && o.entryNamed == other.entryNamed &&
		o.vipUntil.Equal(other.vipUntil)
}

// newKey sometimes repeats one, which the kinds of order must keep apart.
func (w *world) newKey() string {
	if w.percent(20) {
		return pick(w.dice, "a/b/c", "..", "열쇠")
	}
	return w.newID("key")
}

// someAmount is up to so many coins, and sometimes other currencies.
func (w *world) someAmount(most int64) (a amount) {
	for a == (amount{}) {
		for c, percent := range [...]int{coin: 80, gold: 30, candy: 20} {
			if w.percent(percent) {
				a[c] = 1 + w.Int64N(most)
			}
		}
		if w.percent(15) {
			a[life] = 1 + w.Int64N(4)
		}
	}
	return a
}

func (w *world) someItems() map[string]int64 {
	items := map[string]int64{}
	for range pick(w.dice, 1, 1, 2) {
		switch id := pick(w.dice, "hint", "hint", "hint", "hint", "gold_pack", "gold_pack", "gold_pack", "booster", "booster", "candy_bag", "candy_bag",
			"mask", "ticket", "gacha", newItem, "theme", "theme", "story", "finale", "castle"); {
		case id == "hint":
			items[id] += 1 + w.Int64N(8)
		case fullShop.items[id].repeatable:
			items[id] += 1 + w.Int64N(2)
		default:
			items[id] = 1
		}
	}
	return items
}

// someUnlocks may name an item that coins buy too.
func (w *world) someUnlocks() []string {
	return pick(w.dice, nil, nil, nil, nil, []string{"hat"}, []string{"hat", "theme"})
}

func (w *world) spend() bool {
	o := &order{function: "spendCoins", key: w.newKey(), uid: w.focus.user.uid, items: w.someItems()}
	if w.percent(25) { // as the app saw it a while ago
		o.expectedTotal = new(w.quote(o, w.catalog.latest().edition, w.now().Add(-pick(w.dice, 0, day))).take)
	}
	if w.percent(25) { // often so near that it passes during the request
		o.deadline = w.now().Add(time.Duration(pick(w.dice, 3, 4, 5, 6, 1500, 20_000)) * time.Millisecond)
	}
	return w.place(o)
}

func (w *world) charge() bool {
	o := &order{function: "chargeCoins", key: w.newKey(), uid: w.focus.user.uid, paidOnly: w.percent(20), unlocks: w.someUnlocks()}
	switch w.IntN(3) {
	case 0:
		o.take = w.someAmount(80)
	case 1:
		o.items = w.someItems()
	default:
		o.items = map[string]int64{"gacha": 1}
	}
	if w.percent(30) {
		o.give = w.someAmount(50)
	}
	return w.place(o)
}

func (w *world) grant() bool {
	o := &order{function: "grantCoins", key: w.newKey(), uid: w.someone().uid, give: w.someAmount(200), unlocks: w.someUnlocks()}
	if o.unlocks == nil && w.percent(20) {
		o.vipUntil = w.now().Add(pick(w.dice, 4*time.Millisecond, time.Hour, 3*day))
	}
	if w.percent(55) { // some share a date
		o.expiresAt = pick(w.dice, w.now().Add(4*time.Second), w.now().Add(time.Hour), w.now().Add(3*day), w.now().Truncate(day).Add(2*day))
	} else if len(o.unlocks) > 0 && w.percent(30) {
		o.give = amount{}
	}
	return w.place(o)
}

func (w *world) transfer() bool { return w.transferFrom(w.someone().uid) }

func (w *world) transferFrom(uid string) bool {
	o := &order{function: "adminTransfer", key: w.newID("key"), from: uid, uid: w.someone().uid}
	return o.from != o.uid && w.place(o)
}

func (w *world) place(o *order) bool {
	w.orders = append(w.orders, o)
	if a := w.submit(o); !a.settled() && w.percent(50) {
		w.submit(o)
	}
	return true
}

func (w *world) repeatOrder() bool {
	o := pick(w.dice, w.orders[max(len(w.orders)-10, 0):]...)
	if o == nil || !w.canSubmit(o) {
		return false
	}
	w.submit(o)
	return true
}

// Nobody names an account after deleting it, which would store its uid again.
func (w *world) canSubmit(o *order) bool { return w.alive(o.uid) && (o.from == "" || w.alive(o.from)) }

// fields returns what the kinds of order have in common.
func (w *world) fields(o *order) object {
	var lines []object
	for _, id := range sorted(o.items) {
		lines = append(lines, object{"itemId": id, "quantity": o.items[id]})
	}
	w.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	data := object{"idempotencyKey": o.key}
	set := func(present bool, name string, value any) {
		if present {
			data[name] = value
		}
	}
	set(lines != nil, "items", lines)
	set(o.unlocks != nil, "unlocks", o.unlocks)
	set(!o.vipUntil.IsZero(), "unlocks", []string{"vip"})
	set(!o.vipUntil.IsZero(), "unlocksUntil", o.vipUntil)
	set(o.reserveSeconds > 0, "reserveSeconds", o.reserveSeconds)
	set(o.paidOnly, "paidOnly", true)
	set(o.dryRun, "dryRun", true)
	set(o.expectedTotal != nil, "expectedTotal", o.expectedTotal)
	set(!o.deadline.IsZero(), "expiresAt", o.deadline)
	set(!o.expiresAt.IsZero(), "expiresAt", o.expiresAt)
	set(o.undoes != nil, "reverse", o.entryNamed)
	if o.function == "chargeCoins" {
		set(o.take != amount{}, "amount", o.take)
		set(o.give != amount{}, "gives", o.give)
	} else {
		set(o.give != o.take, "amount", o.give.plus(o.take, -1))
	}
	return data
}

func (w *world) submit(o *order) answer {
	if !w.canSubmit(o) {
		return answer{reason: "lost"}
	}
	r := &request{function: o.function, uid: o.uid, order: o, dryRun: o.dryRun, again: func() { w.submit(o) }}
	data := w.fields(o)
	about := fmt.Sprintf("for %s: %s%s %s", o.uid, o.from, o.operator, w.encode(data))
	switch o.function {
	case "spendCoins":
		r.caller = w.account(o.uid).caller()
	case "grantCoins", "chargeCoins":
		r.metadata = w.newID(o.uid + " rolled ") // a retry rolls again
		data["uid"], data["reason"], data["metadata"] = o.uid, "a prize for "+o.uid, object{"roll": r.metadata}
	case "adminAdjust":
		r.caller = auth.Caller{UID: o.operator, Operator: true}
		if o.allowance != (amount{}) {
			r.caller.Allowance = o.allowance.String()
		}
		data["uid"], data["reason"] = o.uid, o.uid+" wrote to support"
	default:
		r.caller = operator
		data["from"], data["to"], data["reason"] = o.from, o.uid, o.uid+" lost "+o.from
	}
	landedBefore := w.landed[o.slot()] != nil
	a := w.call(r, about, data)
	w.judgeOrder(r, a, landedBefore)
	return a
}
