package audit

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/coinledger/coinledger/shared/doc"
)

// number returns n for a purchase's nth entry, whose id is "{receiptId}-{n}",
// or 0 if the id is not like that.
func (e entry) number() int64 {
	digits, ok := strings.CutPrefix(e.path.ID(), e.ReceiptID+"-")
	if n, _ := strconv.ParseInt(digits, 10, 64); ok && digits == strconv.FormatInt(n, 10) {
		return n
	}
	return 0
}

// postings returns a purchase's entries in some wallets, by number.
func postings(v *view, receiptID string, uids ...string) (found []entry) {
	for _, uid := range uids {
		get[wallet](v, walletPath(uid))
		found = slices.AppendSeq(found, v.entries(uid, doc.Query{Field: "receiptId", Op: doc.Equal, Value: receiptID}))
	}
	slices.SortStableFunc(found, func(a, b entry) int { return cmp.Compare(a.number(), b.number()) })
	return found
}

// current returns the number of the first entry of r's present payment, and
// the entries from there on. Earlier ones belong to payments that were refunded
// in full before the product was bought again, perhaps by someone else.
func current(v *view, r *record) (first int64, found []entry) {
	if r.Credit == nil || r.Credit.Worth == (coins{}) {
		return r.Entries + 1, nil
	}
	if found = postings(v, r.ID, r.Owner); int64(len(found)) < r.Entries {
		found = postings(v, r.ID, family(v, r.Owner)...)
	}
	for i, e := range slices.Backward(found) {
		if r.Rebuys > 0 && e.Kind == "purchase" {
			return e.number(), found[i:]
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

	first, found := current(v, r)
	if first != 1 && r.Rebuys == 0 {
		v.report("purchase", path, "it gave no coins, and counts %d entries", r.Entries)
	}
	if r.Credit == nil {
		return
	}
	var sum coins
	inOrder := int64(len(found)) == r.Entries-first+1
	for i, e := range found {
		sum = sum.plus(e.coins())
		inOrder = inOrder && e.number() == first+int64(i) && (e.Kind == "purchase") == (i == 0)
	}
	if !inOrder {
		v.report("purchase", path, "it needs one credit and then its corrections, numbered %d to %d; %d entries were found", first, r.Entries, len(found))
	}
	if sum != r.Credit.Net {
		v.report("purchase", path, "it records %v, and its entries add up to %v", r.Credit.Net, sum)
	}
	if due := (coins{r.kept(r.Credit.Worth.Paid), r.kept(r.Credit.Worth.Free)}); due != r.Credit.Net {
		v.report("refund", path, "it gave %v, and after refunds is worth %v", r.Credit.Net, due)
	}
	if r.Store == "google_play" && r.Kind == "one_time" && r.OrderID != "" {
		key := sha256.Sum256(fmt.Appendf(nil, "11:google_play5:order%d:%s", len(r.OrderID), r.OrderID))
		if o := get[order](v, pathOf(orders, fmt.Sprintf("%x", key))); o == nil || o.Credited != r.ID {
			v.report("double-credit", path, "it is credited, and doesn't hold the lock on its order")
		}
	}
}

// kept returns what the refunded share leaves of an amount, rounded up.
func (r *record) kept(amount int64) int64 {
	if r.Refunded.Parts <= 0 {
		return amount
	}
	if r.Refunded.Parts >= r.Refunded.Of {
		return 0
	}
	n := big.NewInt(amount)
	n.Mul(n, big.NewInt(r.Refunded.Parts-r.Refunded.Of))
	return -n.Div(n, big.NewInt(r.Refunded.Of)).Int64()
}

// checkPurchaseEntry checks that a record accounts for an entry.
func checkPurchaseEntry(v *view, e entry) {
	uid, n := e.path.Parent().ID(), e.number()
	r := get[record](v, pathOf(receipts, e.ReceiptID))
	switch {
	case r == nil:
		v.report("orphan", e.path, "its purchase has no record")
		return
	case n < 1 || n > r.Entries:
		v.report("double-credit", e.path, "it is not one of the %d entries that its purchase's record counts", r.Entries)
		return
	case r.Rebuys == 0 && r.Owner == uid:
		return // checkRecord sees it
	}

	relatives := family(v, uid)
	first, _ := current(v, r)
	var earlier coins
	for _, other := range postings(v, e.ReceiptID, relatives...) {
		if other.number() == n && other.path != e.path {
			v.report("double-credit", e.path, "%q is the same entry", other.path)
		}
		if other.number() < first {
			earlier = earlier.plus(other.coins())
		}
	}
	if n >= first && !slices.Contains(relatives, r.Owner) {
		v.report("double-credit", e.path, "its purchase belongs to %q, and no transfer joins the two wallets", r.Owner)
	} else if n < first && earlier != (coins{}) {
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
