package catalog

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a function's image may have no zone files
)

// Per is a window of the calendar, or a length of time such as 30m, 23h or 1d12h.
// The d of a length is 24 hours.
type Per string

// The windows of the calendar, in the catalog's time zone.
const (
	Day   Per = "day"
	Week  Per = "week"
	Month Per = "month"
	Ever  Per = "ever"
)

const maxLength = 3650 * 24 * time.Hour

var lengthForm = regexp.MustCompile(`^([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$`)

// Length is zero for a window of the calendar.
func (p Per) Length() time.Duration {
	if p == "" || p[0] > '9' {
		return 0
	}
	days, rest, hasDays := strings.Cut(string(p), "d")
	if !hasDays {
		days, rest = "0", days
	}
	n, _ := strconv.Atoi(days) // check has refused what doesn't parse
	length, _ := time.ParseDuration(rest)
	return time.Duration(n)*24*time.Hour + length
}

// check refuses all but a length of time and the given windows.
func (p Per) check(windows ...Per) *Mistake {
	choices := ""
	for _, window := range windows {
		choices += string(window) + ", "
	}
	if choices != "" {
		choices += "or "
	}
	isLength := lengthForm.MatchString(string(p)) && p.Length() > 0 && p.Length() <= maxLength
	return MistakeIf(!isLength && !slices.Contains(windows, p),
		"can't be %.48q; write %sa length from 1s to 3650d in days, hours, minutes or seconds, such as 30d, 23h or 1h30m", p, choices)
}

// Window returns, in UTC, the calendar day, week or month of the catalog's time
// zone that contains now. Weeks start on Monday. For any other Per, both times are zero.
func (c *Catalog) Window(per Per, now time.Time) (start, end time.Time) {
	now = now.In(c.indexed().zone)
	year, month, day := now.Date()
	midnight := func(month time.Month, day int) time.Time {
		t := time.Date(year, month, day, 0, 0, 0, 0, now.Location())
		if t.Hour() == 23 { // daylight saving time skipped this midnight
			_, t = t.ZoneBounds()
		}
		return t.UTC()
	}
	switch per {
	case Day:
		return midnight(month, day), midnight(month, day+1)
	case Week:
		monday := day - int(now.Weekday()+6)%7
		return midnight(month, monday), midnight(month, monday+7)
	case Month:
		return midnight(month, 1), midnight(month+1, 1)
	}
	return time.Time{}, time.Time{}
}

// After returns when a clock that starts at a time has ticked n times.
func (c *Catalog) After(every Per, start time.Time, n int64) time.Time {
	if length := every.Length(); length > 0 {
		return Later(start, min(n, maxMillis/length.Milliseconds())*length.Milliseconds())
	}
	// Only a vast debt needs more ticks, and they are centuries away.
	for range min(n, 10_000) {
		_, start = c.Window(every, start)
	}
	return start
}

// Ticks counts the ticks of a clock from its next one up to a time.
func (c *Catalog) Ticks(every Per, next, until time.Time) (n int64) {
	if length := every.Length(); length > 0 && !next.After(until) {
		return int64(until.Sub(next)/length) + 1
	}
	for ; !next.After(until); n++ {
		_, next = c.Window(every, next)
	}
	return n
}

// maxMillis is the last moment of the year 9999, past which no time can be stored.
const maxMillis = 253_402_300_799_000

// Later adds milliseconds to a time. They may be more than a Duration holds.
func Later(t time.Time, millis int64) time.Time {
	return time.UnixMilli(min(t.UnixMilli()+millis, maxMillis)).UTC()
}

// Refill gives free coins as time passes, while a balance is below UpTo.
type Refill struct {
	Amount int64 `json:"amount" firestore:"amount" required:"true"`
	Every  Per   `json:"every" firestore:"every" required:"true"`
	UpTo   int64 `json:"upTo" firestore:"upTo" required:"true"`
}

// PastRefill is a currency's refill as it was until a publication changed it.
type PastRefill struct {
	Currency string    `json:"currency"`
	Until    time.Time `json:"until"`
	Refill   Refill    `json:"refill,omitzero"`
}

func (r Refill) check() *Mistake {
	if r == (Refill{}) {
		return nil
	}
	return cmp.Or(CheckRange(r.Amount, 1, MaxAmount).In("amount"), r.Every.check(Day, Week, Month).In("every"), CheckRange(r.UpTo, 1, MaxAmount).In("upTo"))
}

// Refilling returns the currencies that have a refill, in order. Don't change the list.
func (c *Catalog) Refilling() []string { return c.indexed().refilling }
