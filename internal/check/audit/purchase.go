package audit

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// number returns n for a purchase's nth operation, whose id is "{receiptId}-{n}",
// or 0 if the id is not like that.
func (e entry) number() int64 {
	digits, ok := strings.CutPrefix(e.operationID(), e.ReceiptID+"-")
	if n, _ := strconv.ParseInt(digits, 10, 64); ok && digits == strconv.FormatInt(n, 10) {
		return n
	}
	return 0
}

// postings returns a purchase's entries in every wallet, by number.
func postings(v *view, receiptID string) (found []entry) {
	for _, s := range v.ask(request{receiptID: receiptID}) {
		if e, ok := asEntry(s); ok && !e.takesBackImport() {
			found, v.read[s.Path] = append(found, e), s
		}
	}
	slices.SortStableFunc(found, func(a, b entry) int { return cmp.Compare(a.number(), b.number()) })
	return found
}

// postingsOf is postings for less, if the owner has all the entries that r counts.
func postingsOf(v *view, r *record) (found []entry) {
	var paths []doc.Path
	for n := range min(r.Entries, pageSize) {
		paths = append(paths, pathOf(wallets, r.Owner, entries, fmt.Sprint(r.ID, "-", n+1)))
	}
	v.load(paths...)
	for _, path := range paths {
		if e, ok := asEntry(v.read[path]); ok && e.ReceiptID == r.ID {
			found = append(found, e)
		}
	}
	if int64(len(found)) < r.Entries {
		return postings(v, r.ID)
	}
	return withOthers(v, found...)
}

// current takes r's entries, and returns the number of the first entry of its
// present payment, and the entries from there on. Earlier ones belong to payments
// that were refunded in full before the product was bought again, perhaps by someone else.
func current(r *record, found []entry) (int64, []entry) {
	if worth, _ := r.Credit.amounts(); len(worth) == 0 {
		return r.Entries + 1, nil
	}
	for _, e := range slices.Backward(found) {
		if r.Rebuys > 0 && e.Kind == "purchase" {
			return e.number(), slices.DeleteFunc(slices.Clone(found), func(other entry) bool { return other.number() < e.number() })
		}
	}
	return 1, found
}

// checkRecord checks a purchase's record against its entries.
func checkRecord(v *view, path doc.Path) {
	r := get[record](v, path)
	if r == nil {
		return
	}
	if r.ID != path.ID() {
		v.report("malformed", path, "its receiptId is %q", r.ID)
		return
	}
	refunded := r.Refunded.Parts > 0 && r.Refunded.Parts >= r.Refunded.Of
	known := slices.Contains([]string{"pending", "held", "credited", "refunded", "cancelled"}, r.Status)
	if !known || refunded != (r.Status == "refunded") || (r.Credit != nil && !refunded) != (r.Status == "credited") {
		v.report("status", path, "the status %q doesn't follow from its credit and refund", r.Status)
	}
	if r.Owner != "" || r.Credit != nil {
		if c := get[playerCopy](v, pathOf(wallets, r.Owner, copies, r.ID)); c == nil || c.Status != r.Status {
			v.report("copy", path, "its owner %q has no copy with the status %q", r.Owner, r.Status)
		}
	}
	waiting := r.Owner != "" && (r.Status == "held" || r.Status == "pending")
	if waiting && strings.TrimSuffix(r.WaitsFor, "/blocked") != r.Owner {
		v.report("status", path, "it belongs to %q, who won't find it, because it waits for %q", r.Owner, r.WaitsFor)
	}

	checkPrevious(v, path, r)
	first, found := current(r, postingsOf(v, r))
	if first != 1 && r.Rebuys == 0 {
		v.report("purchase", path, "it gave no coins, and counts %d entries", r.Entries)
	}
	if r.Credit == nil {
		return
	}
	if _, net := r.Credit.amounts(); !maps.Equal(sum(found), net) {
		v.report("purchase", path, "it records %v, and its entries add up to %v", net, sum(found))
	}
	found = slices.DeleteFunc(found, func(e entry) bool { return !e.isFirst() })
	inOrder := int64(len(found)) == r.Entries-first+1
	for i, e := range found {
		inOrder = inOrder && e.number() == first+int64(i) && (e.Kind == "purchase") == (i == 0)
	}
	if !inOrder {
		v.report("purchase", path, "it needs one credit and then its corrections, numbered %d to %d; %d entries were found", first, r.Entries, len(found))
	}
	checkWorth(v, path, r)
	checkPasses(v, path, r)
	if r.Store == "google_play" && r.Kind == "one_time" && r.OrderID != "" {
		key := sha256.Sum256(fmt.Appendf(nil, "11:google_play5:order%d:%s", len(r.OrderID), r.OrderID))
		if o := get[order](v, pathOf(orders, fmt.Sprintf("%x", key))); o == nil || o.Credited != r.ID {
			v.report("double-credit", path, "it is credited, and doesn't hold the lock on its order")
		}
	}
}

// gives reports whether a purchase gives access: it is credited, or only its coins are held.
func (r *record) gives(entitlement string) bool {
	return r.Status == "credited" && r.Credit != nil && slices.Contains(r.Credit.Entitlements, entitlement) ||
		r.Status == "held" && r.Kind == "subscription" && slices.Contains(r.HeldAccess, entitlement)
}

// checkWorth checks what a credited purchase gave against what was paid for it.
func checkWorth(v *view, path doc.Path, r *record) {
	worth, net := r.Credit.amounts()
	switch {
	case r.State != "paid":
		v.report("purchase", path, "it is credited, and the store calls it %q", r.State)
	case r.Shared && r.Credit.Format >= settledFormat && len(worth) > 0:
		v.report("purchase", path, "it gave %v, and a shared purchase gives only access", worth)
	}
	if r.CutShort.Parts != 0 && (r.Store != "app_store" || r.Kind != "subscription") {
		v.report("refund", path, "it is cut short, and is no period of an Apple subscription")
	}
	unrefunded := slices.MinFunc([]*big.Rat{r.Refunded.rest(), r.CutShort.rest()}, (*big.Rat).Cmp)
	for _, currency := range append(slices.Sorted(maps.Keys(r.Credit.Others)), "coins") {
		worth, net := worth[currency], net[currency]
		if worth.Paid != 0 && (r.Test || r.Credit.Source != "sale") {
			v.report("purchase", path, "it gave %d paid %q, and nobody paid for it", worth.Paid, currency)
		}
		if !withinRounding(net.Paid, worth.Paid, unrefunded) || !withinRounding(net.Free, worth.Free, unrefunded) {
			v.report("refund", path, "it keeps %v of %q, and refunds leave %s of %v", net, currency, unrefunded.RatString(), worth)
		}
	}
}

// rest returns the fraction that wasn't given back.
func (s share) rest() *big.Rat {
	if s.Parts <= 0 {
		return big.NewRat(1, 1)
	}
	return big.NewRat(max(s.Of, s.Parts)-s.Parts, max(s.Of, 1))
}

// withinRounding reports whether kept is that fraction of amount, or more by
// less than one coin: rounding never goes against the player.
func withinRounding(kept, amount int64, fraction *big.Rat) bool {
	excess := new(big.Rat).Mul(big.NewRat(amount, 1), fraction)
	excess.Sub(big.NewRat(kept, 1), excess)
	return excess.Sign() >= 0 && excess.Cmp(big.NewRat(1, 1)) < 0
}

// checkPurchaseEntry checks that a record accounts for an entry.
func checkPurchaseEntry(v *view, e entry) {
	uid, n := e.uid(), e.number()
	r := get[record](v, pathOf(receipts, e.ReceiptID))
	switch {
	case r == nil:
		v.report("orphan", e.path, "its purchase has no record")
		return
	case e.takesBackImport():
		checkPreviousEntry(v, e, r)
		return
	case n < 1 || n > r.Entries:
		v.report("double-credit", e.path, "it is not one of the %d entries that its purchase's record counts", r.Entries)
		return
	case r.Rebuys == 0 && r.Owner == uid:
		return // checkRecord sees it
	}

	all := postings(v, e.ReceiptID)
	first, _ := current(r, all)
	earlier := amounts{}
	for _, other := range all {
		if other.number() == n && other.Currency == e.Currency && other.path != e.path {
			v.report("double-credit", e.path, "%q is the same entry", other.path)
		}
		if other.number() < first {
			earlier.add(other.Currency, other.coins())
		}
	}
	owns := func(s stop) bool { return slices.Contains(s.holders, r.Owner) }
	if n >= first && !slices.ContainsFunc(route(v, e), owns) {
		v.report("double-credit", e.path, "its purchase belongs to %q, and no transfer took it there", r.Owner)
	} else if n < first && len(earlier) > 0 {
		v.report("double-credit", e.path, "its payment no longer counts, and has left %v", earlier)
	}
}

// checkCopy checks that a player's copy is of a record that they own.
func checkCopy(v *view, path doc.Path) {
	if get[playerCopy](v, path) == nil {
		return
	}
	if r := get[record](v, pathOf(receipts, path.ID())); r == nil || r.Owner != path.Parent().ID() {
		v.report("copy", path, "the wallet owns no such purchase")
	}
}
