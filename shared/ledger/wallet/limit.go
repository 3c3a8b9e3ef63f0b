package wallet

import (
	"cmp"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// maxDays is enough for the longest window but Ever. Older days are joined.
const maxDays = 33

// Usage is how many units of an item with a limit a wallet has bought.
type Usage struct {
	// Units are those of the latest window in which it bought any.
	Units
	// Days has all that it ever bought, by day and oldest first, since a publication
	// may change the window. It is left out while it would only repeat Units.
	Days []Units `firestore:"days,omitempty"`
	// Per is the window of a group, for a transfer, which has no item to look it up by.
	Per catalog.Per `firestore:"per,omitempty"`
}

// Units is so many units that were bought between two times.
type Units struct {
	Count int64     `firestore:"count"`
	From  time.Time `firestore:"from"` // the first of those purchases
	At    time.Time `firestore:"at"`   // and the last
}

func (u Units) plus(more Units) Units {
	if u.Count == 0 {
		return more
	}
	u.Count += more.Count
	if more.From.Before(u.From) {
		u.From = more.From
	}
	if more.At.After(u.At) {
		u.At = more.At
	}
	return u
}

// since adds up the days that reach a time.
func since(days []Units, start time.Time) (sum Units) {
	for _, day := range days {
		if !day.At.Before(start) {
			sum = sum.plus(day)
		}
	}
	return sum
}

// days returns a copy of Days, with the units that only Units has.
func (u Usage) days() []Units {
	days := slices.Clone(u.Days)
	if rest := u.Count - since(days, u.From).Count; rest > 0 {
		days = append(days, Units{rest, u.From, u.At})
	}
	return days
}

// UsageID names the count of an item, or of its group if it has one. No item's id has a comma.
func UsageID(itemID, group string) string {
	if group != "" {
		return "group," + group
	}
	return itemID
}

// Usage opens one of uid's counts.
func (t Tx) Usage(uid, id string) *Usage {
	t.Wallet(uid)
	return doc.Open[Usage](t.Tx, doc.PathOf(Under(uid, Limits), id))
}

// window returns the window that counts now. A length of time has no end until a purchase starts it.
func (u Usage) window(c *catalog.Catalog, per catalog.Per, now time.Time) (start, end time.Time) {
	if u.At.After(now) {
		now = u.At // this instance's clock is behind, and must not count in a window that is over
	}
	length := per.Length()
	if length == 0 {
		return c.Window(per, now)
	}
	// Purchases lie past the end of the first one's window only if the limit was another then.
	start = u.From
	for _, day := range u.days() {
		if end := start.Add(length); !day.From.Before(end) {
			start = day.From
		} else if !day.At.Before(end) {
			start = day.At
		}
	}
	if u.Count == 0 || !now.Before(start.Add(length)) {
		return now, time.Time{}
	}
	return start, start.Add(length)
}

// Remaining returns how many more units may be bought now, and when the count
// starts again. That is zero for a limit that never does, or whose window hasn't started.
func (u Usage) Remaining(c *catalog.Catalog, limit catalog.Limit, now time.Time) (units int64, resetsAt time.Time) {
	start, end := u.window(c, limit.Per, now)
	return max(limit.Count-since(u.days(), start).Count, 0), end
}

func (u *Usage) count(c *catalog.Catalog, limit catalog.Limit, now time.Time, units int64) {
	bought := Units{units, now, slices.MaxFunc([]time.Time{now, u.At}, time.Time.Compare)}
	if u.add(c, limit.Per, Usage{Units: bought}, now); limit.Group != "" {
		u.Per = limit.Per
	}
}

// add counts what another usage has counted. Of two windows that are running, the earlier goes on.
func (u *Usage) add(c *catalog.Catalog, per catalog.Per, more Usage, now time.Time) {
	start, _ := u.window(c, per, now)
	if other, _ := more.window(c, per, now); per.Length() > 0 && other.Before(start) {
		start = other
	}
	all := append(u.days(), more.days()...)
	slices.SortStableFunc(all, func(a, b Units) int { return a.At.Compare(b.At) })
	var days []Units
	for _, units := range all {
		midnight, _ := c.Window(catalog.Day, units.At)
		if last := len(days) - 1; last >= 0 && !days[last].From.Before(midnight) && days[last].At.Before(start) == units.At.Before(start) {
			days[last] = days[last].plus(units)
		} else {
			days = append(days, units)
		}
	}
	for ; len(days) > maxDays; days = days[1:] {
		days[1] = days[1].plus(days[0])
	}
	u.Per = cmp.Or(u.Per, more.Per)
	u.set(days, start)
}

// takeBack uncounts units that were bought at a time, if they were counted.
func (u *Usage) takeBack(at time.Time, units int64) {
	days := u.days()
	if i := slices.IndexFunc(days, func(day Units) bool { return !at.Before(day.From) && !at.After(day.At) }); i >= 0 {
		// With no units in the latest window, that starts after all of the days.
		start := cmp.Or(u.From, catalog.Later(days[len(days)-1].At, 1))
		days[i].Count -= units
		u.set(slices.DeleteFunc(days, func(day Units) bool { return day.Count <= 0 }), start)
	}
}

func (u *Usage) set(days []Units, windowStart time.Time) {
	u.Units, u.Days = since(days, windowStart), days
	if len(days) == 0 {
		*u = Usage{}
	} else if len(days) == 1 && u.Count > 0 {
		u.Days = nil
	}
}

// CarryUsage adds one of a moving wallet's counts to the receiver's. An erasure deletes it.
func (t Tx) CarryUsage(uid, id string) { t.carryUsage(uid, t.Wallet(uid).MovingTo, id) }

func (t Tx) carryUsage(uid, receiver, id string) {
	from := t.Usage(uid, id)
	if item, _ := t.Catalog.Item(id); !IsErased(receiver) {
		t.Usage(receiver, id).add(t.Catalog, cmp.Or(item.Limit.Per, from.Per), *from, t.Now)
	}
	*from = Usage{}
}

func limitReached(itemID string, remaining int64, resetsAt time.Time) error {
	details := map[string]any{"itemId": itemID, "remaining": remaining}
	if !resetsAt.IsZero() {
		details["resetsAt"] = resetsAt
	}
	return fault.New(fault.LimitReached, "the limit on %s allows %d more", itemID, remaining).With(details)
}
