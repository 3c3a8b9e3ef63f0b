package wallet

import (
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

// Usage opens uid's usage of an item.
func (t Tx) Usage(uid, itemID string) *Usage {
	t.Wallet(uid)
	return doc.Open[Usage](t.Tx, doc.PathOf(Under(uid, Limits), itemID))
}

// Remaining returns how many more units may be bought now, and when the count
// starts again. That is zero for a limit that never does.
func (u Usage) Remaining(c *catalog.Catalog, limit catalog.Limit, now time.Time) (units int64, resetsAt time.Time) {
	start, end := c.Window(limit.Per, u.notBefore(now))
	return max(limit.Count-since(u.days(), start).Count, 0), end
}

// notBefore keeps an instance whose clock is behind from counting in a window that is over.
func (u Usage) notBefore(now time.Time) time.Time {
	if u.At.After(now) {
		return u.At
	}
	return now
}

func (u *Usage) count(c *catalog.Catalog, limit catalog.Limit, now time.Time, units int64) {
	u.Add(c, limit, Usage{Units: Units{units, now, u.notBefore(now)}})
}

// Add counts what another usage has counted.
func (u *Usage) Add(c *catalog.Catalog, limit catalog.Limit, more Usage) {
	all := append(u.days(), more.days()...)
	slices.SortStableFunc(all, func(a, b Units) int { return a.At.Compare(b.At) })
	var days []Units
	for _, units := range all {
		if midnight, _ := c.Window(catalog.Day, units.At); len(days) > 0 && !days[len(days)-1].From.Before(midnight) {
			days[len(days)-1] = days[len(days)-1].plus(units)
		} else {
			days = append(days, units)
		}
	}
	for ; len(days) > maxDays; days = days[1:] {
		days[1] = days[1].plus(days[0])
	}
	if len(days) > 0 {
		start, _ := c.Window(limit.Per, days[len(days)-1].At)
		u.set(days, start)
	}
}

// takeBack uncounts units that were bought at a time, if they were counted.
func (u *Usage) takeBack(at time.Time, units int64) {
	days := u.days()
	if i := slices.IndexFunc(days, func(day Units) bool { return !at.Before(day.From) && !at.After(day.At) }); i >= 0 {
		days[i].Count -= units
		u.set(slices.DeleteFunc(days, func(day Units) bool { return day.Count <= 0 }), u.From)
	}
}

func (u *Usage) set(days []Units, windowStart time.Time) {
	*u = Usage{since(days, windowStart), days}
	if len(days) == 0 || len(days) == 1 && u.Count > 0 {
		u.Days = nil
	}
}

func limitReached(itemID string, remaining int64, resetsAt time.Time) error {
	details := map[string]any{"itemId": itemID, "remaining": remaining}
	if !resetsAt.IsZero() {
		details["resetsAt"] = resetsAt
	}
	return fault.New(fault.LimitReached, "the limit on %s allows %d more", itemID, remaining).With(details)
}
