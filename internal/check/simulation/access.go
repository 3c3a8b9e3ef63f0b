package simulation

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// timedNames are the entitlements that passes, rentals and grants give for a time.
var timedNames = []string{"episode", "sequel", "vip"}

// A transfer carries a pass at some moment of a request, which the model knows only this well.
const carrySlack = time.Minute

// cause is one reason for timed access. A pass has a start and a length, and anything else an end.
type cause struct {
	name   string
	order  *order
	until  time.Time
	from   time.Time
	length time.Duration
}

// ends returns when each cause of an entitlement ends. Passes run one after another, in the order of purchase.
func (w *wallet) ends(name string) (each map[*cause]time.Time, last time.Time) {
	each = map[*cause]time.Time{}
	var passesEnd time.Time
	for _, c := range slices.SortedStableFunc(slices.Values(w.causes), func(a, b *cause) int { return a.from.Compare(b.from) }) {
		if c.name != name {
			continue
		}
		if each[c] = c.until; !c.from.IsZero() {
			passesEnd = latest(passesEnd, c.from).Add(max(c.length, 0))
			each[c] = passesEnd
		}
		last = latest(last, each[c])
	}
	return each, last
}

func (w *wallet) accessUntil(name string) time.Time {
	_, last := w.ends(name)
	return last
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// owns reports whether a wallet has no use for a cause: it has the access for good, or would rent it twice.
func (w *wallet) owns(c cause, at time.Time) bool {
	until := w.accessUntil(c.name)
	return until.Equal(forGood) || c.from.IsZero() && !c.until.Equal(forGood) && until.After(at)
}

// carryCauses moves some causes to another wallet. A transfer takes only what is left of a pass.
func (w *world) carryCauses(from *wallet, toID string, moves func(*cause) bool) {
	var kept, moved []*cause
	ends := map[*cause]time.Time{}
	for _, c := range from.causes {
		each, _ := from.ends(c.name)
		if ends[c] = each[c]; moves(c) {
			moved = append(moved, c)
		} else {
			kept = append(kept, c)
		}
	}
	for _, c := range moved {
		if !c.from.IsZero() && !nameless(toID) {
			w.countIf(ends[c].After(w.now()), "books: pass transferred")
			c.from, c.length = w.now(), min(c.length, max(ends[c].Sub(w.now()), 0))
		}
	}
	from.causes, w.wallet(toID).causes = kept, append(w.wallet(toID).causes, moved...)
}

// carryAccess takes in the timed entitlements that a commit removed from wallets that are moving.
func (w *world) carryAccess(c commit) {
	for _, d := range c["entitlements"] {
		if from := w.wallet(d.wallet); from.movingTo != "" && !d.Exists() {
			w.carryCauses(from, from.movingTo, func(c *cause) bool { return c.name == d.Path.ID() })
		}
	}
}

// followPass takes in a payment's record. Its pass keeps the share of its time that it keeps of its coins.
func (w *world) followPass(pay *payment, record recordDoc) {
	p := fullShop.products[pay.products[0]]
	if p.lasts == 0 || record.Credit == nil {
		return
	}
	var net time.Duration
	for _, pass := range record.Credit.Passes {
		net += time.Duration(pass.Net) * time.Millisecond
	}
	if pay.pass == nil {
		w.countIf(w.wallet(pay.owner).accessUntil(p.entitlement).After(w.now()), "books: pass added to running access")
		pay.pass = &cause{name: p.entitlement, from: record.Credit.At}
		w.wallet(pay.owner).causes = append(w.wallet(pay.owner).causes, pay.pass)
	}
	w.countIf(net < pay.passNet, "books: pass refunded")
	pay.pass.length, pay.passNet = pay.pass.length+net-pay.passNet, net
	if inCoins := float64(net) / float64(p.lasts) * float64(p.paid[coin]); math.Abs(inCoins-float64(pay.net[coin].total())) > 1.01 {
		w.fail("%s keeps %v of its pass, and %v of its coins", pay.name, net, pay.net)
	}
}

// judgeAccess holds a wallet's timed entitlements against the causes that still stand.
func (w *world) judgeAccess(ctx context.Context, id string) {
	var paths []doc.Path
	for _, name := range timedNames {
		paths = append(paths, doc.Path("coinWallets/"+id+"/entitlements/"+name))
	}
	snapshots, err := w.memory.Get(ctx, paths)
	w.must(err)
	for _, s := range snapshots {
		got, want := w.storedAccess(s), w.wallet(id).accessUntil(s.Path.ID())
		if latest(got, w.now()).Sub(latest(want, w.now())).Abs() > carrySlack {
			w.fail("%s lasts until %v, and its causes until %v", s.Path, got, want)
		}
	}
}

func (w *world) storedAccess(s doc.Snapshot) time.Time {
	until := decode[struct {
		ExpiresAt time.Time `firestore:"expiresAt"`
	}](w, s).ExpiresAt
	if s.Exists() && until.IsZero() {
		return forGood
	}
	return until
}

func (w *world) someTimedItem() map[string]int64 {
	id := pick(w.dice, "play", "play", "play", "play", "heart", "daily", "daily", "vip_day", "vip_day", "episode", "episode_rent", "episode_wait", "sequel_wait", "apology")
	if id == "play" || id == "vip_day" {
		return map[string]int64{id: 1 + w.Int64N(3)}
	}
	return map[string]int64{id: 1}
}

func (w *world) spendOnTime() bool {
	o := &order{function: "spendCoins", key: w.newKey(), uid: w.focus.user.uid, items: w.someTimedItem()}
	if w.wallet(o.uid).accessUntil("episode").After(w.now()) && w.percent(15) {
		o.items = map[string]int64{"episode": 1}
	}
	return w.place(o)
}
