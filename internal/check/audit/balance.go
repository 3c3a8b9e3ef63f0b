package audit

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// running is one currency's balance during a replay.
type running struct {
	coins
	last entry // the entry that left it so
	// mayExpire is the most coins that can be waiting to expire: those granted
	// with an expiry or received by a transfer, less those that have expired.
	mayExpire int64
	standing  standing
	refilled  bool
}

// replay checks the entries up to the wallet's seq, and returns the next.
func replay(v *view, path doc.Path, w *wallet, stream iter.Seq[entry]) (beyond entry) {
	balances := map[string]running{}
	reversed := map[string]bool{}
	var seq, format int64
	var transferred bool
	var moved string // the latest reservation that a transfer brought
	for e := range stream {
		if e.Seq > w.Seq {
			beyond = e
			break
		}
		if e.Seq > seq+1 {
			v.report("seq", path, "entries %d to %d are missing", seq+1, e.Seq-1)
		} else if e.Seq == seq && seq > 0 {
			v.report("seq", e.path, "another entry has seq %d too", seq)
		}
		if e.Format < min(format, settledFormat) || e.Format > newestFormat || e.Format >= settledFormat && w.Format < settledFormat {
			v.report("malformed", e.path, "its format is older than an earlier entry's, or newer than its wallet's")
		}
		before := balances[e.Currency]
		// A transfer also brings the past debts of currencies for which it has no entry.
		transferred = transferred || e.Kind == "transfer"
		before.standing.transferred = transferred
		checkSigns(v, e, before)
		if e.PaidBefore != nil && *e.PaidBefore != before.Paid {
			v.report("balance", e.path, "its paidBefore is %d, and the entries before it add up to %d", *e.PaidBefore, before.Paid)
		}
		switch e.Kind {
		case "spend", "charge", "adjustment":
			if e.Origin != nil {
				moved = e.path.ID()
			}
			if e.operationID() != moved { // otherwise it was covered where it was first made
				checkDraw(v, e, before.coins)
			}
		case "expiry":
			checkExpiry(v, e, before)
		case "refill":
			checkRefill(v, e, before.coins)
		case "reversal":
			// A server's settlement may give part of a charge back, and an operator the rest.
			by, _, _ := strings.Cut(e.path.ID(), "-")
			if e.isFirst() && reversed[by+e.Reverses] {
				v.report("reversal", e.path, "an earlier entry has reversed %q already", e.Reverses)
			}
			reversed[by+e.Reverses] = true
		}
		seq, format = max(seq, e.Seq), e.Format
		balances[e.Currency] = running{before.plus(e.coins()), e, before.mayExpireAfter(e), before.standing.after(e), before.refilled || e.Kind == "refill"}
	}
	if seq < w.Seq {
		v.report("seq", path, "entries %d to %d are missing", seq+1, w.Seq)
	}

	checkExpiring(v, path, w, balances)
	checkTimers(v, path, w, balances)
	checkDebtSince(v, path, w, format)
	for _, currency := range slices.Sorted(maps.Keys(balances)) {
		checkNoTrace(v, path, currency, balances[currency].standing)
	}
	for currency := range w.Balances {
		balances[currency] = running{coins: balances[currency].coins}
	}
	for _, currency := range slices.Sorted(maps.Keys(balances)) {
		stored := w.Balances[currency]
		// The difference, unlike the balance, reads the same while the wallet is in use.
		if excess := stored.plus(balances[currency].negated()); excess != (coins{}) {
			v.report("balance", path, "the balance of %q less the sum of its entries is %v", currency, excess)
		}
		if w.Format >= settledFormat && stored.opposite() {
			v.report("settlement", path, "the paid and free parts of %q have opposite signs", currency)
		}
	}
	return beyond
}

// checkSigns checks that a debt in one part never stands beside coins in the
// other, and that a settlement does nothing but cancel them. Format 1 had no
// such rule, so its entries may leave the parts in any state.
func checkSigns(v *view, e entry, before running) {
	settles := e.Kind == "settlement"
	// An undoing takes several entries, and may move coins back between the parts.
	undoing := e.Format >= undoingFormat && before.standing.undoing && e.At.Equal(before.last.At)
	switch {
	case !before.opposite(), undoing:
	case before.last.Format >= settledFormat && (!settles || !e.At.Equal(before.last.At)):
		v.report("settlement", before.last.path, "it leaves %v, and its commit has no settlement", before.coins)
	case e.Format >= settledFormat && !settles:
		v.report("settlement", e.path, "it was posted to %v, which needed a settlement first", before.coins)
	}
	if !settles {
		return
	}
	after := before.plus(e.coins())
	if e.coins().total() != 0 {
		v.report("settlement", e.path, "it changes the total by %d", e.coins().total())
	} else if !undoing && (!before.opposite() || after.opposite() || !towardsZero(before.Paid, after.Paid) || !towardsZero(before.Free, after.Free)) {
		v.report("settlement", e.path, "it turns %v into %v, and may only cancel opposite signs", before.coins, after)
	}
}

func towardsZero(from, to int64) bool { return min(from, 0) <= to && to <= max(from, 0) }

// checkDraw checks what a spend, a charge or an adjustment takes from the wallet.
func checkDraw(v *view, e entry, before coins) {
	drawn := e.taken()
	left := before.plus(drawn.negated())
	// An entry doesn't say whether its order took only paid coins. Format 1 had no such orders.
	freeFirst := e.Format < settledFormat || e.Kind == "adjustment"
	switch {
	case drawn.total() > 0 && left.total() < 0:
		v.report("overdraft", e.path, "it spends %d coins of %d", drawn.total(), before.total())
	case drawn.Paid > 0 && left.Paid < 0, drawn.Free > 0 && left.Free < 0:
		v.report("overdraft", e.path, "it draws %v from %v", drawn, before)
	case freeFirst && drawn.Paid > 0 && left.Free > 0:
		v.report("spend", e.path, "it draws %v from %v, and free coins go first", drawn, before)
	}
}

// checkDebtSince checks the field by which support finds wallets in debt. It is
// kept by entries of format 2, and an erasure doesn't carry it.
func checkDebtSince(v *view, path doc.Path, w *wallet, lastFormat int64) {
	inDebt := slices.ContainsFunc(slices.Collect(maps.Values(w.Balances)), func(c coins) bool { return c.total() < 0 })
	switch marked := !w.DebtSince.IsZero(); {
	case marked && !inDebt:
		v.report("debt", path, "it has debtSince, and no balance is negative")
	case inDebt && !marked && lastFormat >= settledFormat && !nameless(path.ID()):
		v.report("debt", path, "a balance is negative, and it has no debtSince")
	}
}
