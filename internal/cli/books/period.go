package books

import (
	"errors"
	"fmt"
	"time"
)

// Period is the time from From up to, but not including, Until.
type Period struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
	Zone  string    `json:"zone"`
}

func parseZone(zone string) (*time.Location, error) {
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "Local" {
		return nil, fmt.Errorf("--zone %q is not a time zone such as Asia/Tokyo or UTC", zone)
	}
	return location, nil
}

// ParseEnd is ParsePeriod for a caller that needs only the end, so until may stand alone. Without any, the end is now.
func ParseEnd(month, from, until, zone string, now time.Time) (p Period, err error) {
	location, err := parseZone(zone)
	switch {
	case err != nil || month != "" || from != "":
		return ParsePeriod(month, from, until, zone)
	case until != "":
		now, err = parseInstant("--until", until, location)
	default:
		now = now.Add(time.Millisecond) // a period leaves its end out, and what has accrued by now counts
	}
	return Period{From: now, Until: now, Zone: location.String()}, err
}

// ParsePeriod reads a month, or two dates or times. A date means its first instant in the zone.
func ParsePeriod(month, from, until, zone string) (p Period, err error) {
	location, err := parseZone(zone)
	if err != nil {
		return p, err
	}
	p.Zone = location.String()
	switch {
	case month != "" && from == "" && until == "":
		first, err := time.Parse("2006-01", month)
		if err != nil {
			return p, fmt.Errorf("--month %q is not a month such as 2026-12", month)
		}
		p.From, p.Until = startOf(first, location), startOf(first.AddDate(0, 1, 0), location)
		return p, nil
	case month != "" || from == "" || until == "":
		return p, errors.New("name the period with --month, or with both --from and --until")
	}
	if p.From, err = parseInstant("--from", from, location); err != nil {
		return p, err
	}
	if p.Until, err = parseInstant("--until", until, location); err == nil && !p.Until.After(p.From) {
		err = errors.New("--until must be after --from; the period ends just before it")
	}
	return p, err
}

func parseInstant(flag, text string, location *time.Location) (time.Time, error) {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return startOf(day, location), nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return at, fmt.Errorf("%s %q is not a date such as 2026-12-01, or a time such as 2026-12-01T09:00:00Z", flag, text)
	}
	return at.In(location), nil
}

// startOf returns the first instant of a day in a zone.
func startOf(day time.Time, location *time.Location) time.Time {
	at := time.Date(day.Year(), day.Month(), day.Day(), 0, 0, 0, 0, location)
	if at.Day() != day.Day() { // summer time skipped midnight
		_, at = at.ZoneBounds()
	}
	return at
}

func (p Period) String() string {
	const layout = "2006-01-02 15:04:05"
	return fmt.Sprintf("%s until %s (%s)", p.From.Format(layout), p.Until.Format(layout), p.Zone)
}
