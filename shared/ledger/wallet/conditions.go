package wallet

import (
	"cmp"
	"encoding/json"
	"maps"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// Conditions are what a caller expects of a change. Each of its lines has
// conditions too: what it unlocks isn't owned yet, and its limit has room.
type Conditions struct {
	ExpectedTake catalog.Amounts // unless it is nil
	ExpectedGive catalog.Amounts // unless it is nil
}

// check refuses a change whose conditions don't hold. It opens every document
// that the change will need before it answers, so that one read fetches them all.
func (t Tx) check(uid string, c Change) error {
	for _, unlock := range c.Unlock {
		t.Entitlement(uid, unlock.ID)
	}
	var owned, overLimit error
	for _, line := range c.Lines {
		if line.Unlocks && t.Entitlement(uid, line.ItemID).Live(t.Now) {
			owned = cmp.Or(owned, itemFault(fault.AlreadyOwned, "%s is already owned", line.ItemID))
		}
		if line.Limit.Count > 0 {
			if remaining, resetsAt := t.Usage(uid, line.ItemID).Remaining(t.Catalog, line.Limit, t.Now); line.Quantity > remaining {
				overLimit = cmp.Or(overLimit, limitReached(line.ItemID, remaining, resetsAt))
			}
		}
	}
	return cmp.Or(owned, overLimit,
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
