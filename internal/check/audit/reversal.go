package audit

import (
	"maps"
	"slices"
	"strings"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

func markerOf(v *view, uid, entryID string) *marker {
	return get[marker](v, pathOf(wallets, uid, reversals, entryID))
}

// erased reports whether a wallet's erasure has begun. That deletes the markers, since nothing of it can be undone any more.
func erased(v *view, uid string) bool { return slices.ContainsFunc(holders(v, uid), nameless) }

// returnOf finds the reversal that a charge's settlement, its deadline or a transfer wrote.
func returnOf(v *view, uid, chargeID string) []entry {
	if hash, isCharge := strings.CutPrefix(chargeID, "charge-"); isCharge {
		return findOperation(v, uid, "reversal-"+hash)
	}
	return nil
}

// checkReversal checks that the reversals of one earlier operation are together its
// exact opposite, or that a settlement gave back no more than its charge took.
func checkReversal(v *view, e entry) {
	if !e.isFirst() {
		return
	}
	changed := sum(withOthers(v, e))
	if e.Reverses == e.path.ID() && len(changed) == 0 {
		return // it closes the key of a charge that never came
	}
	undone := findOperation(v, e.uid(), e.Reverses)
	if undone == nil || !undone[0].isFirst() || undone[0].Seq >= e.Seq || !slices.Contains([]string{"spend", "charge", "grant", "adjustment"}, undone[0].Kind) {
		v.report("reversal", e.path, "%q is no earlier spend, charge, grant or adjustment", e.Reverses)
		return
	}
	m, returned := markerOf(v, e.uid(), e.Reverses), returnOf(v, e.uid(), e.Reverses)
	isReturn := returned != nil && returned[0].path.ID() == e.path.ID()
	if !e.Due.IsZero() && (!e.Due.Equal(undone[0].SettleBy) || e.Due.After(e.At)) {
		v.report("reservation", e.path, "it ends a reservation at another time than its deadline")
	}
	if isReturn && !maps.Equal(changed, sum(undone).negated()) {
		checkPartialReturn(v, e, undone, m)
		return
	} else if !isReturn {
		undone = append(undone, returned...)
	}
	if !maps.Equal(changed, sum(undone).negated()) {
		v.report("reversal", e.path, "it posts %v to undo %v", changed, sum(undone))
	}
	if (m == nil || m.By != e.path.ID()) && !erased(v, e.uid()) {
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

// checkPartialReturn checks that what is left of a settled charge is what a charge of its final amount would have taken.
func checkPartialReturn(v *view, e entry, charge []entry, m *marker) {
	back := sum(withOthers(v, e))
	for _, c := range charge {
		returned := back[c.Currency]
		kept := c.taken().plus(returned.negated())
		delete(back, c.Currency)
		switch {
		case min(returned.Paid, returned.Free, kept.Paid, kept.Free) < 0 || c.Given > 0 || len(c.Lines)+len(c.Unlocks) > 0:
			v.report("reservation", e.path, "it gives %v back of a charge that took %v, or that can't be undone in part", returned, c.taken())
		case returned.Free > 0 && kept.Paid > 0:
			v.report("reservation", e.path, "it gives free coins back and keeps paid ones, and free coins go first")
		case (m == nil || m.Final == nil || m.Final.Cost[c.Currency] != kept.total()) && !erased(v, e.uid()):
			v.report("reservation", e.path, "it leaves %d of %q charged, and the charge was not settled for that", kept.total(), c.Currency)
		}
	}
	if len(back) > 0 {
		v.report("reservation", e.path, "it gives %v, which its charge didn't take", back)
	}
}

// checkMarker checks that an entry which is marked as reversed, or as settled for less, has been.
func checkMarker(v *view, path doc.Path) {
	m, uid := get[marker](v, path), path.Parent().ID()
	if m == nil {
		return
	}
	if e, _ := findEntry(v, uid, m.By); (m.By != "" || m.Final == nil) && (e.Kind != "reversal" || e.Reverses != path.ID()) {
		v.report("reversal", path, "the entry %q doesn't reverse it", m.By)
	}
	if m.Final == nil || m.By != "" {
		return
	}
	returned := sum(returnOf(v, uid, path.ID()))
	for _, c := range findOperation(v, uid, path.ID()) {
		if cost := c.taken().total() - returned[c.Currency].total(); cost != m.Final.Cost[c.Currency] {
			v.report("reservation", path, "it was settled for %d of %q, and its entries take %d", m.Final.Cost[c.Currency], c.Currency, cost)
		}
	}
}

// checkReserved checks that a reservation is either open or ended. One that is neither would keep the player's coins for ever.
func checkReserved(v *view, e entry) {
	if e.SettleBy.IsZero() || erased(v, e.uid()) {
		return
	}
	w, ended := get[wallet](v, walletPath(e.uid())), markerOf(v, e.uid(), e.path.ID()) != nil
	if w != nil && ended == slices.ContainsFunc(w.Reservations, func(r reservation) bool { return r.EntryID == e.path.ID() }) {
		v.report("reservation", e.path, "it must be either open in its wallet, or marked as settled or reversed")
	}
}

// checkReservations checks that a wallet's open reservations say what their charges do.
func checkReservations(v *view, path doc.Path) {
	w := get[wallet](v, path)
	if w == nil {
		v.findings = nil // checkLedger reports one that is malformed
		return
	}
	if w.Reserving != (len(w.Reservations) > 0) {
		v.report("reservation", path, "its reserving doesn't say whether it has reservations")
	}
	for _, r := range w.Reservations {
		charge := findOperation(v, path.ID(), r.EntryID)
		if charge == nil || !charge[0].SettleBy.Equal(r.SettleBy) || slices.ContainsFunc(charge, func(e entry) bool { return e.taken().total() != r.Amounts[e.Currency] }) {
			v.report("reservation", path, "it has no charge %q with that deadline and those amounts", r.EntryID)
		}
	}
}
