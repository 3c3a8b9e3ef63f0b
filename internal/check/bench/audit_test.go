package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/configfile"
)

func TestAuditCost(t *testing.T) {
	cfg, err := configfile.Parse(fmt.Appendf(nil, configFormat+"  theme_1: {price: 100}\n", "demo-bench", app, hintPrice), time.Time{})
	must(t, err)
	l := &lab{Options: Options{Progress: t.Output()}, Report: new(Report), cfg: cfg}
	must(t, auditCost(t.Context(), l))
	wantCountsMet(t, l.Report, 2*len(transferPatterns))
	t.Log(l.Report)
}
