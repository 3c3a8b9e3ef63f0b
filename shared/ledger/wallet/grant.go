package wallet

import (
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// Gift is free coins and entitlements from the studio's servers.
type Gift struct {
	Amount       catalog.Amounts
	ExpiresAt    time.Time // of the coins, unless it is zero
	Unlocks      []string
	UnlocksUntil time.Time // zero is forever
}

func (g Gift) content() string {
	parts := []any{g.Amount, g.ExpiresAt, g.Unlocks}
	if !g.UnlocksUntil.IsZero() { // earlier grants' hashes lack it
		parts = append(parts, g.UnlocksUntil)
	}
	return Content(parts...)
}

// Grant gives a gift once per key.
func (t Tx) Grant(r Request, g Gift) (Posted, error) {
	return t.Post(r, g.content(), func() (Change, error) {
		if !g.ExpiresAt.IsZero() && !g.ExpiresAt.After(t.Now) {
			return Change{}, fault.New(fault.Expired, "expiresAt has passed")
		}
		if !g.UnlocksUntil.IsZero() && !g.UnlocksUntil.After(t.Now) {
			return Change{}, fault.New(fault.Expired, "unlocksUntil has passed")
		}
		return Change{Give: g.Amount, ExpiresAt: g.ExpiresAt, Unlock: Unlocks(g.Unlocks, g.UnlocksUntil)}, t.CheckCurrencies(g.Amount)
	})
}
