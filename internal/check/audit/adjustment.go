package audit

import (
	"maps"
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

// checkReversal checks that a reversal is the exact opposite of one earlier operation.
func checkReversal(v *view, e entry) {
	if !e.isFirst() {
		return
	}
	undone := findOperation(v, e.uid(), e.Reverses)
	if undone == nil || !undone[0].isFirst() || undone[0].Seq >= e.Seq || !slices.Contains([]string{"spend", "charge", "grant", "adjustment"}, undone[0].Kind) {
		v.report("reversal", e.path, "%q is no earlier spend, charge, grant or adjustment", e.Reverses)
		return
	}
	if changed := sum(withOthers(v, e)); !maps.Equal(changed, sum(undone).negated()) {
		v.report("reversal", e.path, "it posts %v to undo %v", changed, sum(undone))
	}
	// An erasure deletes the markers, since nothing of that wallet can be reversed any more.
	m := get[marker](v, pathOf(wallets, e.uid(), reversals, e.Reverses))
	if (m == nil || m.By != e.path.ID()) && !slices.ContainsFunc(holders(v, e.uid()), nameless) {
		v.report("reversal", e.path, "%q is not marked as reversed by it", e.Reverses)
	}
	names := undone[0].unlocked()
	loadEntitlements(v, e.uid(), names)
	for _, name := range names {
		if (stop{[]string{e.uid()}, e.Reverses}).owns(v, name) {
			v.report("reversal", e.path, "the entry that it undoes still gives %q", name)
		}
	}
}

// checkMarker checks that an entry which is marked as reversed has been.
func checkMarker(v *view, path doc.Path) {
	m := get[marker](v, path)
	if m == nil {
		return
	}
	if e, _ := findEntry(v, path.Parent().ID(), m.By); e.Kind != "reversal" || e.Reverses != path.ID() {
		v.report("reversal", path, "the entry %q doesn't reverse it", m.By)
	}
}
