package operator

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// Used is how much an operator has given or taken on one UTC day.
type Used struct {
	Day     time.Time       `firestore:"day"`
	Amounts catalog.Amounts `firestore:"amounts"`
}

// UsedPath names an operator's count. The id is a hash, so that it names nobody after an erasure.
func UsedPath(uid string) doc.Path { return doc.PathOf("coinAllowances", doc.Key("operator", uid)) }

// OpenUsed opens an operator's count.
func OpenUsed(tx *doc.Tx, uid string) *Used { return doc.Open[Used](tx, UsedPath(uid)) }

// Today returns what has been used today. A later day counts too, since this
// instance's clock may be behind.
func (u *Used) Today(now time.Time) catalog.Amounts {
	if u.Day.Before(dayOf(now)) {
		return nil
	}
	return u.Amounts
}

func dayOf(now time.Time) time.Time { return now.UTC().Truncate(24 * time.Hour) }

// Check refuses amounts that would pass an allowance. An operator without one may do nothing.
func (u *Used) Check(allowance, amounts catalog.Amounts, now time.Time) error {
	if len(allowance) == 0 {
		return fault.New(fault.OverAllowance, "this operator has no allowance; give them one with 'coinledger operators add --allowance'")
	}
	for _, currency := range slices.Sorted(maps.Keys(amounts)) {
		if left := max(allowance[currency]-u.Today(now)[currency], 0); amounts[currency] > left {
			return fault.New(fault.OverAllowance, "this needs %d %s, and %d are left of today's allowance", amounts[currency], currency, left).
				With(map[string]any{"currency": currency, "remaining": left})
		}
	}
	return nil
}

// Add counts amounts against today.
func (u *Used) Add(amounts catalog.Amounts, now time.Time) {
	if len(amounts) == 0 {
		return
	}
	if u.Amounts = u.Today(now).Plus(amounts, 1); u.Day.Before(dayOf(now)) {
		u.Day = dayOf(now)
	}
}

// ParseAllowance reads the claim coinAllowance. What isn't an amount allows nothing.
func ParseAllowance(claim string) (allowance catalog.Amounts) {
	if json.Unmarshal([]byte(claim), &allowance) != nil {
		return nil
	}
	maps.DeleteFunc(allowance, func(_ string, n int64) bool { return n < 0 })
	return allowance
}
