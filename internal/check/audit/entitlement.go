package audit

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// counted stands for the entries of the causes that an entitlement only counts.
const counted = "more"

// end returns when access ends, given an expiry whose zero means never.
func end(expiry time.Time) time.Time {
	if expiry.IsZero() {
		return time.Date(10_000, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return expiry
}

// checkEntitlement checks that an entry or a license is behind each cause.
func checkEntitlement(v *view, path doc.Path) {
	e := get[entitlement](v, path)
	if e == nil {
		return
	}
	if len(e.Causes) == 0 {
		v.report("entitlement", path, "it has no cause")
		return
	}
	uid, name := path.Parent().ID(), path.ID()
	for _, c := range e.Causes {
		switch {
		case c.LicenseID != "":
			if !licensed(v, uid, c, name) {
				v.report("entitlement", path, "the license %q doesn't give it to this wallet, or not for so long", c.LicenseID)
			}
		case c.ReceiptID != "":
			checkPassCause(v, path, c)
		case strings.HasPrefix(c.EntryID, counted):
		case !bought(v, uid, c.EntryID, name):
			v.report("entitlement", path, "the entry %q didn't buy it or bring it", c.EntryID)
		default:
			checkTimedCause(v, path, c)
		}
	}
	checkQueue(v, path, e.Causes)
	latest := slices.MaxFunc(e.Causes, func(a, b cause) int { return end(a.ExpiresAt).Compare(end(b.ExpiresAt)) })
	if !e.ExpiresAt.Equal(latest.ExpiresAt) {
		v.report("entitlement", path, "its expiry is not the latest of its causes'")
	}
}

func bought(v *view, uid, entryID, name string) bool {
	e, found := findEntry(v, uid, entryID)
	if !found && strings.HasPrefix(entryID, "import-") { // its cause keeps its id in a transfer
		return len(historyOf(v, uid).arrived) > 0
	}
	// Format 1's lines don't say which of them unlocked an item.
	return e.Kind == "transfer" || slices.Contains(e.unlocked(), name) ||
		e.Kind == "spend" && slices.ContainsFunc(e.Lines, func(l line) bool { return l.ItemID == name && e.Format < settledFormat })
}

// unlocked lists the entitlements that an operation gave. Its first entry has them all.
func (e entry) unlocked() []string {
	if !e.isFirst() {
		return nil
	}
	names := slices.Clone(e.Unlocks)
	for _, l := range e.Lines {
		if l.Unlocks {
			names = append(names, cmp.Or(l.Entitlement, l.ItemID))
		}
	}
	return names
}

// loadEntitlements reads some of uid's entitlements in one round.
func loadEntitlements(v *view, uid string, names []string) {
	var paths []doc.Path
	for _, name := range names {
		paths = append(paths, pathOf(wallets, uid, entitlements, name))
	}
	v.load(paths...)
}

// owns reports whether the stop's entry is a cause of an entitlement there.
func (s stop) owns(v *view, name string) bool {
	return slices.ContainsFunc(s.holders, func(uid string) bool {
		found := get[entitlement](v, pathOf(wallets, uid, entitlements, name))
		return found != nil && slices.ContainsFunc(found.Causes, func(c cause) bool { return c.EntryID == s.entryID })
	})
}

// mayOwn is owns, but also true if the entry may be among the causes that are only counted.
func (s stop) mayOwn(v *view, name string) bool {
	return s.owns(v, name) || stop{s.holders, counted}.owns(v, name) || stop{s.holders, counted + "-until"}.owns(v, name)
}

// checkUnlocked checks that what an entry unlocked is still owned, by this wallet
// or by the one that transfers took it to. Only a reversal or a later import takes it away,
// and access that has ended may be forgotten.
func checkUnlocked(v *view, e entry) {
	names, here := e.unlocked(), stop{[]string{e.uid()}, e.path.ID()}
	loadEntitlements(v, e.uid(), names)
	if names = slices.DeleteFunc(names, func(name string) bool { return here.mayOwn(v, name) }); len(names) == 0 {
		return
	}
	stops := route(v, e)
	for _, s := range slices.Backward(stops[max(len(stops)-2, 0):]) { // only the last transfer can be unfinished
		loadEntitlements(v, s.holders[0], names)
		names = slices.DeleteFunc(names, func(name string) bool {
			return s.mayOwn(v, name) || e.Kind == "import" && stop{s.holders, here.entryID}.owns(v, name)
		})
	}
	importedLater := func(s stop) bool {
		arrived, ok := historyOf(v, s.holders[0]).arrived[s.entryID]
		if !ok {
			arrived = e.Seq
		}
		return correctionsOf(v, s.holders[0]).lastImport > arrived
	}
	for _, name := range names {
		if mayHaveEnded(v, stops[len(stops)-1].holders, name, e.endOf(name)) {
			continue
		}
		if !correctionsOf(v, e.uid()).reversed[e.path.ID()] && (e.Kind != "import" || !slices.ContainsFunc(stops, importedLater)) {
			v.report("entitlement", e.path, "it unlocked %q, and the entitlement is gone", name)
		}
	}
}

func licensed(v *view, uid string, c cause, name string) bool {
	l := get[license](v, pathOf(licenses, c.LicenseID))
	if l == nil || l.Owner != uid || l.Replaced {
		return false
	}
	return slices.ContainsFunc(l.Periods, func(p period) bool {
		for _, at := range l.SupersededAt {
			if p.From.Before(at) && at.Before(end(c.ExpiresAt)) {
				return false
			}
		}
		return slices.Contains(p.Entitlements, name) && !end(p.Until).Before(end(c.ExpiresAt))
	})
}

// checkLicense checks that what a license gives was credited, and has reached its owner.
func checkLicense(v *view, path doc.Path) {
	l := get[license](v, path)
	if l == nil || l.Owner == "" || l.Replaced {
		return
	}
	var needed []doc.Path
	for _, p := range l.Periods {
		for _, name := range p.Entitlements {
			needed = append(needed, pathOf(receipts, p.ReceiptID), pathOf(wallets, l.Owner, entitlements, name))
		}
	}
	v.load(needed...)
	for _, p := range l.Periods {
		for _, name := range p.Entitlements {
			r := get[record](v, pathOf(receipts, p.ReceiptID))
			if r == nil || !r.gives(name) {
				v.report("license", path, "it gives %q, and the purchase %q doesn't", name, p.ReceiptID)
			}
			e := get[entitlement](v, pathOf(wallets, l.Owner, entitlements, name))
			if e == nil || !slices.ContainsFunc(e.Causes, func(c cause) bool { return c.LicenseID == path.ID() }) {
				v.report("license", path, "its owner %q doesn't have %q from it", l.Owner, name)
			}
		}
	}
}
