package desk

import (
	"fmt"
	"strings"

	"github.com/coinledger/coinledger/internal/cli/console"
	"github.com/coinledger/coinledger/shared/ledger/api"
)

// addEffect adds what a dry run changes besides the totals: paid coins, debts, entitlements and owners.
func addEffect(t *console.Table, e *api.Effect) {
	if e == nil {
		return
	}
	for _, c := range e.Coins {
		if c.Paid < 0 {
			t.Add("takes paid", fmt.Sprintf("%d %s from %s", -c.Paid, c.Currency, c.UID))
		}
		if c.Debt > 0 {
			t.Add("adds debt", fmt.Sprintf("%d %s for %s", c.Debt, c.Currency, c.UID))
		}
	}
	var headings []string
	ids := map[string][]string{}
	for _, c := range e.Access {
		heading := c.Change + " for " + c.UID
		if ids[heading] == nil {
			headings = append(headings, heading)
		}
		ids[heading] = append(ids[heading], c.ID)
	}
	for _, heading := range headings {
		t.Add("access", heading+": "+strings.Join(ids[heading], ", "))
	}
	for _, c := range e.Owners {
		t.Add("owner", "from "+c.From+" to "+c.To)
	}
}
