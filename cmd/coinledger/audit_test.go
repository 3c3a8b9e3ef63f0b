package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

func TestAuditOutput(t *testing.T) {
	const counts = "Checked wallets 1, entries 0, purchases 0, entitlements 0, licenses 0, audit rows 0; findings "
	for name, c := range map[string]struct {
		paid   int64
		asJSON bool
		want   string
	}{
		"sound":   {0, false, counts + "0\n"},
		"damaged": {7, false, `balance: "coinWallets/a\u202eb": the balance of "coins" less the sum of its entries is 7 paid and 0 free` + "\n" + counts + "1\n"},
		"json": {7, true, `{"finding":{"check":"balance","path":"coinWallets/a` + "\u202e" + `b","detail":"the balance of \"coins\" less the sum of its entries is 7 paid and 0 free"}}
{"summary":{"wallets":1,"entries":0,"purchases":0,"playerCopies":0,"entitlements":0,"limits":0,"reversals":0,"licenses":0,"auditRows":0,"findings":1,"unsettled":0}}
`},
	} {
		database := memdb.New()
		dbtest.Put(t, database, map[doc.Path]map[string]any{
			"coinWallets/a\u202eb": {"format": int64(1), "balances": map[string]any{"coins": map[string]any{"paid": c.paid}}},
		})
		var out, progress strings.Builder
		cmd := new(cobra.Command)
		cmd.SetContext(t.Context())
		cmd.SetOut(&out)
		cmd.SetErr(&progress)
		err := runAudit(cmd, database, c.asJSON)
		if out.String() != c.want || (err != nil) != (c.paid != 0) || !strings.HasPrefix(progress.String(), "So far: wallets 1") {
			t.Errorf("%s: error %v, progress %q, output:\n%s", name, err, &progress, &out)
		}
	}
}
