package audit

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// This file checks access that lasts for a time: rentals, grants with an end, and passes.

// Instances' clocks differ by less than this.
const clockSlack = time.Minute

func after(t time.Time, millis int64) time.Time { return time.UnixMilli(t.UnixMilli() + millis) }

// gave returns what an operation gave of an entitlement: access until a time, and a pass's milliseconds.
func (e entry) gave(name string) (until time.Time, millis int64) {
	ends := []time.Time{{}}
	if slices.Contains(e.Unlocks, name) {
		ends = append(ends, end(e.UnlocksUntil))
	}
	for _, l := range e.Lines {
		if !l.Unlocks || cmp.Or(l.Entitlement, l.ItemID) != name {
			continue
		}
		if millis += l.Millis; l.Millis == 0 {
			ends = append(ends, end(l.Until))
		}
	}
	return slices.MaxFunc(ends, time.Time.Compare), millis
}

// endOf is the earliest time at which the access that an operation gave can end.
func (e entry) endOf(name string) time.Time {
	until, millis := e.gave(name)
	if e.Origin != nil {
		e.At = e.Origin.At
	}
	return slices.MaxFunc([]time.Time{until, after(e.At, millis)}, time.Time.Compare)
}

// mayHaveEnded reports whether a player has lost nothing by a cause that isn't listed. The audit has
// no clock, so either the access lasts as long anyway, or the wallet has an entry from after its end.
func mayHaveEnded(v *view, holders []string, name string, ends time.Time) bool {
	if ends.Equal(end(time.Time{})) {
		return false
	}
	for _, uid := range holders {
		if e := get[entitlement](v, pathOf(wallets, uid, entitlements, name)); e != nil && !end(e.ExpiresAt).Before(ends) {
			return true
		}
		for last := range v.entries(uid, doc.Query{OrderBy: "seq", Descending: true, Limit: 1}) {
			if last.At.Add(clockSlack).After(ends) {
				return true
			}
			break
		}
	}
	return false
}

// checkTimedCause checks that a cause lasts as long as its entry says. A transfer may shorten a pass.
func checkTimedCause(v *view, path doc.Path, c cause) {
	e, _ := findEntry(v, path.Parent().ID(), c.EntryID)
	if e.Format < undoingFormat || e.Kind == "transfer" || e.Kind == "import" {
		return // the entry doesn't say
	}
	until, millis := e.gave(path.ID())
	if c.From.IsZero() && !end(c.ExpiresAt).Equal(until) || !c.From.IsZero() && (c.Millis > millis || c.Millis < millis && e.Origin == nil) {
		v.report("entitlement", path, "the entry %q gave it for another time", c.EntryID)
	}
}

// checkQueue checks that passes run one after another, with no gap but before one was bought.
func checkQueue(v *view, path doc.Path, causes []cause) {
	passes := slices.DeleteFunc(slices.Clone(causes), func(c cause) bool { return c.From.IsZero() })
	start := func(c cause) time.Time { return after(c.ExpiresAt, -max(c.Millis, 0)) }
	slices.SortFunc(passes, func(a, b cause) int { return cmp.Or(a.ExpiresAt.Compare(b.ExpiresAt), start(a).Compare(start(b))) })
	var free time.Time
	for _, c := range causes { // imported time runs first
		if strings.HasPrefix(c.EntryID, "import-") && c.ExpiresAt.After(free) {
			free = c.ExpiresAt
		}
	}
	for _, c := range passes {
		cutOff := c.ExpiresAt.Year() == 9999      // no later time can be stored
		from := c.From.Truncate(time.Millisecond) // the rest only orders the passes of one transfer
		if begins := start(c); !cutOff && (begins.Before(free) || begins.Before(from) || begins.After(free) && begins.After(from)) {
			v.report("pass", path, "its passes overlap, or one doesn't run for its own time as soon as it can")
		}
		free = c.ExpiresAt
	}
}

// passTime adds up what refunds have left of a purchase's passes to an entitlement.
func (r *record) passTime(name string) (millis int64, gives bool) {
	if r == nil || r.Credit == nil {
		return 0, false
	}
	for _, p := range r.Credit.Passes {
		if p.Entitlement == name {
			millis, gives = millis+p.Net, true
		}
	}
	return millis, gives
}

// neighbours returns uid, and the wallets that it is moving to or awaits. A purchase and its pass may cross in different commits.
func neighbours(v *view, uid string) []string {
	w := get[wallet](v, walletPath(uid))
	if w == nil {
		return []string{uid}
	}
	return slices.DeleteFunc(append([]string{uid, w.MovingTo}, w.Incoming...), func(id string) bool { return id == "" })
}

// checkPassCause checks that a pass was bought by this wallet, and has the time that its refunds left.
func checkPassCause(v *view, path doc.Path, c cause) {
	uid, r := path.Parent().ID(), get[record](v, pathOf(receipts, c.ReceiptID))
	switch millis, gives := r.passTime(path.ID()); {
	case !gives || c.From.IsZero() || r.Owner != uid && !slices.Contains(neighbours(v, uid), r.Owner):
		v.report("pass", path, "the purchase %q doesn't give it to this wallet as a pass", c.ReceiptID)
	case c.Millis > millis, c.Millis < millis && len(historyOf(v, uid).arrived) == 0: // a transfer brings only what is left
		v.report("pass", path, "it has %d ms from the purchase %q, which gives %d", c.Millis, c.ReceiptID, millis)
	}
}

// checkPasses checks that a purchase's passes keep the share that wasn't refunded, and have reached its owner.
func checkPasses(v *view, path doc.Path, r *record) {
	kept := 1.0
	if r.Refunded.Of > 0 {
		kept = max(1-float64(r.Refunded.Parts)/float64(r.Refunded.Of), 0)
	}
	for _, p := range r.Credit.Passes {
		if math.Abs(float64(p.Net)-kept*float64(p.Worth)) > 1.5 {
			v.report("refund", path, "it keeps %d of its pass's %d ms, and that is not the share that wasn't refunded", p.Net, p.Worth)
		}
		lists := func(uid string) bool {
			e := get[entitlement](v, pathOf(wallets, uid, entitlements, p.Entitlement))
			return e != nil && slices.ContainsFunc(e.Causes, func(c cause) bool { return c.ReceiptID == r.ID })
		}
		if p.Net == 0 || lists(r.Owner) {
			continue
		}
		if near := neighbours(v, r.Owner); !slices.ContainsFunc(near, lists) && !mayHaveEnded(v, near, p.Entitlement, after(r.Credit.At, p.Net)) {
			v.report("pass", path, "its owner %q doesn't have %q from it", r.Owner, p.Entitlement)
		}
	}
}
