package desk

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/coinledger/coinledger/internal/cli/console"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
)

// currencies lists the currencies of an amount that aren't zero, coins first. With none, it lists coins.
func currencies(a catalog.Amounts) []string {
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(a)), func(id string) bool { return id == catalog.Coins || a[id] == 0 })
	if a[catalog.Coins] != 0 || len(ids) == 0 {
		return append([]string{catalog.Coins}, ids...)
	}
	return ids
}

func isZero(a catalog.Amounts) bool { return len(a.NonZero()) == 0 }

// Describe writes an amount as the commands' flags take it: "100" for coins alone, or else "coins=100,gold=5".
func Describe(a catalog.Amounts) string {
	var parts []string
	for _, id := range currencies(a) {
		parts = append(parts, fmt.Sprintf("%s=%d", id, a[id]))
	}
	if len(parts) == 1 {
		return strings.TrimPrefix(parts[0], catalog.Coins+"=")
	}
	return strings.Join(parts, ",")
}

// addChanges adds each currency's change, and the balance after it unless balances is nil.
func addChanges(t *console.Table, changes, balances catalog.Amounts) {
	for _, id := range currencies(changes) {
		if t.Add(id, changes[id]); balances == nil {
			continue
		}
		if id == catalog.Coins {
			t.Add("balance after", balances[id])
		} else {
			t.Add(id+" after", balances[id])
		}
	}
}
