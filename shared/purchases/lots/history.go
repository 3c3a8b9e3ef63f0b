package lots

import (
	"cmp"
	"iter"
	"slices"

	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Unspent returns the lots of a currency just after the entry with a number, when the paid balance was paid.
func (l *Ledger) Unspent(currency string, paid, seq int64) []Lot {
	return Unspent(paid, newestFirst(l.sourcesUpTo(seq), currency, l.afterTransfer))
}

// newestFirst turns entries, newest first, into lots. Imported coins were bought
// before any other, so they come last. A transfer that brings paid coins ends the
// walk, since afterTransfer knows all that the wallet held at that moment.
func newestFirst(entries iter.Seq[Entry], currency string, afterTransfer func(Entry) []Lot) iter.Seq[Lot] {
	return func(yield func(Lot) bool) {
		later := map[string]int64{} // what later entries did to each lot
		var imports []*wallet.Imported
		noteImport := func(i *wallet.Imported, coins int64) {
			if _, seen := later[i.ID]; !seen {
				imports = append(imports, i) // the latest says what they all cost
			}
			later[i.ID] += coins
		}
		for e := range entries {
			if e.Currency != currency {
				continue
			}
			var found []Lot
			transferIn := e.Kind == wallet.Transfer && e.Paid > 0
			switch {
			case transferIn:
				found = afterTransfer(e)
			case e.Kind == wallet.Purchase:
				found = []Lot{{ReceiptID: e.ReceiptID, At: e.At, Net: e.Paid, Unspent: e.Paid}}
			case e.Imported != nil:
				noteImport(e.Imported, e.Paid)
			case e.ReceiptID != "":
				later[e.ReceiptID] += e.Paid
			}
			for _, lot := range found {
				if lot.Imported != nil {
					noteImport(lot.Imported, lot.Unspent)
					continue
				}
				change := later[lot.ReceiptID]
				delete(later, lot.ReceiptID) // a product that is bought again has the same id
				lot.Net += change
				if lot.Unspent = min(lot.Unspent+max(change, 0), lot.Net); !yield(lot) {
					return
				}
			}
			if transferIn {
				break
			}
		}
		for _, i := range imports {
			if !yield(Lot{Imported: i, Net: later[i.ID], Unspent: later[i.ID]}) {
				return
			}
		}
	}
}

// afterTransfer returns what both wallets had left when one was moved into this
// one. What either had spent by then stays spent.
func (l *Ledger) afterTransfer(e Entry) []Lot {
	if known, ok := l.transfers[e.Seq]; ok {
		return known
	}
	paidBefore := l.Wallet.Balances[e.Currency].Paid
	for _, since := range l.after(e.Seq - 1) {
		if since.Currency == e.Currency {
			paidBefore -= since.Paid
		}
	}
	merged := slices.Concat(l.Unspent(e.Currency, paidBefore, e.Seq-1), l.broughtBy(e))
	slices.SortStableFunc(merged, func(a, b Lot) int { return b.At.Compare(a.At) })
	l.transfers[e.Seq] = merged
	return merged
}

// broughtBy returns the lots that a transfer took from the other wallet, where its entries have the same ids.
func (l *Ledger) broughtBy(e Entry) []Lot {
	id := get[operator.Action](l.reader, doc.PathOf(operator.Collection, cmp.Or(e.Operation, e.ID))).From
	if id != "" {
		from := l.open(id, get[wallet.Wallet](l.reader, wallet.Path(id)))
		if erased := from.Wallet.MovingTo; wallet.IsErased(erased) {
			from = l.open(erased, get[wallet.Wallet](l.reader, wallet.Path(erased)))
		}
		for _, place := range from.places() {
			if out := get[wallet.Entry](l.reader, doc.PathOf(wallet.Under(place, wallet.Entries), e.ID)); out.Paid == -e.Paid {
				return from.Unspent(e.Currency, e.Paid, out.Seq-1)
			}
		}
	}
	return []Lot{{Net: e.Paid, Unspent: e.Paid}}
}
