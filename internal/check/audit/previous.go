package audit

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// previous is what refunds took back of a purchase whose coins were imported.
type previous struct {
	Worth   amounts `firestore:"worth"`
	Net     amounts `firestore:"net"`
	Entries int64   `firestore:"entries"`
	Rebuys  int64   `firestore:"rebuys"`
}

// takesBackImport reports whether an entry is about a previous backend's purchase.
func (e entry) takesBackImport() bool {
	return strings.HasPrefix(e.operationID(), e.ReceiptID+"-import-")
}

// checkPrevious checks that a payment's coins came from one backend, and that no
// more of imported ones was taken than the store gave back.
func checkPrevious(v *view, path doc.Path, r *record) {
	p := r.Previous
	if p == nil {
		return
	}
	var found []entry
	for _, s := range v.ask(request{receiptID: r.ID}) {
		if e, ok := asEntry(s); ok && e.takesBackImport() {
			found, v.read[s.Path] = append(found, e), s
		}
	}
	if !maps.Equal(sum(found), p.Net) {
		v.report("purchase", path, "it records %v of imported coins, and its entries add up to %v", p.Net, sum(found))
	}
	refunded := big.NewRat(1, 1) // or it would not have been bought again
	if p.Rebuys == r.Rebuys {
		refunded.Sub(refunded, slices.MinFunc([]*big.Rat{r.Refunded.rest(), r.CutShort.rest()}, (*big.Rat).Cmp))
		if worth, _ := r.Credit.amounts(); len(worth) > 0 {
			v.report("double-credit", path, "it gave %v, and its coins were imported too", worth)
		}
	}
	within := func(net, worth int64) bool {
		return net <= 0 && big.NewRat(-net, 1).Cmp(new(big.Rat).Mul(big.NewRat(worth, 1), refunded)) <= 0
	}
	for _, currency := range slices.Sorted(maps.Keys(p.Net)) {
		if net, worth := p.Net[currency], p.Worth[currency]; !within(net.Paid, worth.Paid) || !within(net.Free, worth.Free) {
			v.report("refund", path, "it changed imported %q by %v, and refunds gave back %s of %v", currency, net, refunded.RatString(), worth)
		}
	}
}

// checkPreviousEntry checks that a record counts an entry that takes back imported coins.
func checkPreviousEntry(v *view, e entry, r *record) {
	n, _ := strconv.ParseInt(strings.TrimPrefix(e.operationID(), fmt.Sprint(e.ReceiptID, "-import-")), 10, 64)
	if e.Kind == "purchase" || r.Previous == nil || n < 1 || n > r.Previous.Entries {
		v.report("double-credit", e.path, "it is no refund of imported coins that its purchase's record counts")
	}
}
