package audit

import (
	"slices"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// checkHasRow checks that an audit row says which operator wrote an operation.
func checkHasRow(v *view, e entry, action string) {
	if !e.isFirst() {
		return
	}
	switch row := get[auditRow](v, pathOf(auditRows, e.Attempt)); {
	case !row.did(action) || row.EntryID != e.path.ID() || row.To != e.uid() && !slices.Contains(holders(v, e.uid()), row.To):
		v.report("adjustment", e.path, "no audit row records it")
	case row.Operator == row.To:
		v.report("adjustment", e.path, "an operator changed their own wallet")
	case !row.records(sum(withOthers(v, e))):
		v.report("adjustment", e.path, "its audit row records other amounts")
	}
}

// checkAdjustmentRow checks that an operator's change reached the wallet. A
// replay has a row too, without amounts.
func checkAdjustmentRow(v *view, path doc.Path) {
	row := get[auditRow](v, path)
	if !row.did("adjust") && !row.did("reverse") {
		return
	}
	if e, found := findEntry(v, row.To, row.EntryID); !found || e.Attempt != path.ID() && !row.records(nil) {
		v.report("adjustment", path, "the wallet %q has no entry for it", row.To)
	}
}
