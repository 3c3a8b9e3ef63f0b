package audit

import (
	"maps"
	"slices"
	"strings"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// checkEntry checks that an entry is what its kind says, and has its cause.
func checkEntry(v *view, path doc.Path) {
	fields := get[entryFields](v, path)
	if fields == nil {
		return
	}
	e := entry{*fields, path}
	if e.Seq < 1 || e.Currency == "" || e.At.IsZero() {
		v.report("malformed", path, "it lacks a seq, a currency or a time")
	}
	first := checkOperation(v, e)
	gives, takes := e.Paid > 0 || e.Free > 0, e.Paid < 0 || e.Free < 0
	switch e.Kind {
	case "spend", "charge":
		checkPrice(v, e, first)
		checkReserved(v, e)
	case "settlement", "expiry", "refill": // replay judges these by the balance that they met
	case "import": // the previous backend's word, which may be anything
	case "grant":
		if e.Paid != 0 || takes || !gives && len(e.Unlocks) == 0 {
			v.report("grant", path, "it gives %v, and a grant gives free coins only", e.coins())
		}
		if !e.ExpiresAt.IsZero() && !e.ExpiresAt.After(e.At) {
			v.report("grant", path, "its coins had expired when they were given")
		}
		if !e.UnlocksUntil.IsZero() && !e.UnlocksUntil.After(e.At) {
			v.report("grant", path, "its access had ended when it was given")
		}
	case "adjustment":
		if e.Paid > 0 || gives == takes {
			v.report("adjustment", path, "it changes the balance by %v, and may only take coins or give free ones", e.coins())
		}
		checkHasRow(v, e, "adjust")
	case "reversal":
		if strings.HasPrefix(e.operationID(), "adjustment-") {
			checkHasRow(v, e, "reverse")
		}
		checkReversal(v, e)
	case "transfer":
		row := get[auditRow](v, pathOf(auditRows, e.operationID()))
		if !row.did("transfer") {
			v.report("transfer", path, "no audit row records this transfer")
		} else if own := holders(v, e.uid()); !slices.Contains(own, row.From) && !slices.Contains(own, row.To) {
			v.report("transfer", path, "its audit row is about other wallets")
		}
	case "purchase", "refund", "refund_reversal":
		if refund := e.Kind == "refund"; gives == refund || takes != refund {
			v.report("purchase", path, "a %s can't change the balance by %v", e.Kind, e.coins())
		}
		checkPurchaseEntry(v, e)
	default:
		v.report("malformed", path, "its kind is %q", e.Kind)
	}
	checkUnlocked(v, e)
}

// checkOperation checks that the entries of an operation in several currencies
// were all written, and together. It returns the first.
func checkOperation(v *view, e entry) (first entry) {
	if e.isFirst() {
		if found := len(withOthers(v, e)) - 1; found != len(e.Others) {
			v.report("operation", e.path, "it names %d other currencies, and %d have an entry", len(e.Others), found)
		}
		return e
	}
	first, _ = findEntry(v, e.uid(), e.Operation)
	i := slices.Index(first.Others, e.Currency)
	if i < 0 || e.path.ID() != e.Operation+"-"+e.Currency {
		v.report("operation", e.path, "it is no part of the operation %q", e.Operation)
	} else if e.Seq != first.Seq+1+int64(i) || e.Kind != first.Kind || !e.At.Equal(first.At) {
		v.report("operation", e.path, "it was not written with the operation's first entry")
	}
	return first
}

// checkPrice checks what a spend or a charge took in one currency. Only a charge may have no items.
func checkPrice(v *view, e, first entry) {
	var price, expiring int64
	for _, l := range e.Lines {
		price += l.Price * l.Quantity
	}
	for _, drawn := range e.Drawn {
		expiring += drawn.Amount
	}
	switch taken, hasItems := e.taken(), len(first.Lines) > 0; {
	case min(taken.Paid, taken.Free, e.Given) < 0, hasItems && price != taken.total(), !hasItems && e.Kind == "spend":
		v.report("spend", e.path, "it takes %v and gives %d, for items that cost %d", taken, e.Given, price)
	case expiring > taken.Free:
		v.report("expiry", e.path, "it draws %d expiring coins, and takes only %d free ones", expiring, taken.Free)
	}
}

// checkTransfer checks that a transfer's audit row has entries that cancel.
func checkTransfer(v *view, path doc.Path) {
	row := get[auditRow](v, path)
	if !row.did("transfer") {
		return
	}
	out, in := findOperation(v, row.From, path.ID()), findOperation(v, row.To, path.ID())
	switch left, arrived := sum(out).negated(), sum(in); {
	case out == nil || out[0].Kind != "transfer":
		v.report("transfer", path, "the source %q has no entry for it", row.From)
	case in == nil || in[0].Kind != "transfer":
		v.report("transfer", path, "the receiver %q has no entry for it", row.To)
	case !maps.Equal(left, arrived):
		v.report("transfer", path, "%v left, and %v arrived", left, arrived)
	case !row.records(arrived):
		v.report("transfer", path, "it records %d coins and the amounts %v, and %v moved", row.Coins, row.Amounts, arrived)
	}
}

// checkUsage checks a count of units. Its limit isn't known: the catalog may have changed since.
func checkUsage(v *view, path doc.Path) {
	damaged := func(u usage) bool { return u.Count < 0 || u.Count > 0 && u.From.IsZero() || u.At.Before(u.From) }
	if u := get[usage](v, path); u != nil && (damaged(*u) || slices.ContainsFunc(u.Days, damaged)) {
		v.report("limit", path, "its count is negative, or its times are out of order")
	}
}
