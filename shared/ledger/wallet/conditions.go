package wallet

import (
	"cmp"
	"encoding/json"
	"maps"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// Conditions are what a caller expects of a change. Each of its lines has
// conditions too: what it requires is live, what it unlocks isn't owned yet, and its
// limit has room.
type Conditions struct {
	ExpectedTake catalog.Amounts // unless it is nil
	ExpectedGive catalog.Amounts // unless it is nil
}

// maxPasses bounds an entitlement's document, which lists each pass that has yet to end.
const maxPasses = 1000

// check refuses a change whose conditions don't hold. It opens every document
// that the change will need before it answers, so that one read fetches them all.
func (t Tx) check(uid string, c Change) error {
	for _, unlock := range c.Unlock {
		t.Entitlement(uid, unlock.ID)
	}
	var missing, owned, overLimit error
	unlocking, counting := map[string]bool{}, map[string]int64{} // by the lines so far
	for _, line := range c.Lines {
		if line.Requires != "" && !t.Entitlement(uid, line.Requires).Live(t.Now) {
			missing = cmp.Or[error](missing, fault.New(fault.RequirementMissing, "%s requires %s", line.ItemID, line.Requires).
				With(map[string]any{"itemId": line.ItemID, "requires": line.Requires}))
		}
		if u := line.unlock(); line.Unlocks {
			// A renter may buy for good or add a pass, but not rent again.
			e := t.Entitlement(uid, u.ID)
			if e.Live(t.Now) && (e.ExpiresAt == nil || !u.Until.IsZero() || u.Millis == 0 && t.subscribed(e, u.ID)) || unlocking[u.ID] && u.Millis == 0 {
				owned = cmp.Or(owned, itemFault(fault.AlreadyOwned, "%s is already owned", line.ItemID))
			} else if u.Millis > 0 && e.running(t.Now) >= maxPasses {
				overLimit = cmp.Or(overLimit, limitReached(line.ItemID, 0, time.Time{}))
			}
			unlocking[u.ID] = unlocking[u.ID] || u.Millis == 0
		}
		if id := UsageID(line.ItemID, line.Group); line.Limit.Count > 0 {
			remaining, resetsAt := t.Usage(uid, id).Remaining(t.Catalog, line.Limit, t.Now)
			if counting[id] += line.Quantity; counting[id] > remaining {
				overLimit = cmp.Or(overLimit, limitReached(line.ItemID, remaining, resetsAt))
			}
		}
	}
	return cmp.Or(missing, owned, overLimit,
		expect("costs", "total", c.Take, "expectedTotal", c.ExpectedTake),
		expect("gives", "gives", c.Give, "expectedGives", c.ExpectedGive))
}

func expect(verb, name string, amounts catalog.Amounts, expectedName string, expected catalog.Amounts) error {
	if expected == nil || maps.Equal(amounts, expected) {
		return nil
	}
	text, _ := json.Marshal(amounts.Brief())
	return fault.New(fault.PriceChanged, "the order %s %s, which is not its %s", verb, text, expectedName).
		With(map[string]any{name: amounts.Brief(), expectedName: expected.Brief()})
}
