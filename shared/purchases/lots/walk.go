package lots

import (
	"maps"
	"math"
	"slices"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
)

// supply is a lot, with what limits the coins that can be left of it.
type supply struct {
	Lot
	arrived int64 // the coins with which it came into the wallet
	changed int64 // the sum of its refunds and their reversals since then
}

func supplyOf(lot Lot) *supply {
	s := &supply{Lot: lot, arrived: lot.Unspent}
	s.Unspent = 0
	return s
}

func (s *supply) change(coins int64) { s.Net, s.changed = s.Net+coins, s.changed+coins }

// most is the most that can be left. A refund takes spent coins first.
func (s *supply) most() int64 { return max(min(s.arrived+max(s.changed, 0), s.Net), 0) }

// walk goes back through a wallet's history, and finds the lots of one currency, newest first.
type walk struct {
	ledger   *Ledger
	currency string
	seq      int64 // the entries up to this number are still to be searched

	found    []Lot
	later    map[string]int64   // what later entries did to each lot that isn't found yet, by its id
	imported []*wallet.Imported // these coins were bought before any other, so they come last

	// A transfer ends the search. Coins that come back after it are looked for in the wallet as it was before.
	transfer       Entry
	beforeTransfer *Queue // nil until then
}

func (l *Ledger) walkFrom(currency string, seq int64) *walk {
	return &walk{ledger: l, currency: currency, seq: seq, later: map[string]int64{}}
}

// next returns the next older lot. The last stands for coins whose origin isn't found, and has no limit.
func (w *walk) next() *supply {
	for len(w.found) == 0 && w.seq > 0 {
		w.step()
	}
	if len(w.found) == 0 && len(w.imported) == 0 && w.transfer.Seq != 0 {
		w.findGivenBack()
	}
	switch {
	case len(w.found) > 0:
		s := supplyOf(w.found[0])
		w.found = w.found[1:]
		s.change(w.later[s.ReceiptID])
		delete(w.later, s.ReceiptID) // a product that is bought again has the same id
		return s
	case len(w.imported) > 0:
		i := w.imported[0]
		coins := w.later[i.ID]
		w.imported = w.imported[1:]
		delete(w.later, i.ID)
		return supplyOf(Lot{Imported: i, Net: coins, Unspent: coins})
	}
	return supplyOf(Lot{Net: math.MaxInt64, Unspent: math.MaxInt64})
}

func (w *walk) step() {
	e := w.ledger.sourceUpTo(w.seq)
	w.seq = e.Seq - 1
	switch {
	case e.Currency != w.currency:
	case bringsLots(e):
		w.seq, w.transfer = 0, e // afterTransfer knows all that the wallet held at that moment
		for _, lot := range w.ledger.afterTransfer(e) {
			if lot.Imported != nil {
				w.noteImport(lot.Imported, lot.Unspent)
			} else {
				w.found = append(w.found, lot)
			}
		}
	case e.Kind == wallet.Purchase:
		w.found = append(w.found, purchased(e))
	case e.Imported != nil:
		w.noteImport(e.Imported, e.Paid)
	case e.ReceiptID != "":
		w.later[e.ReceiptID] += e.Paid
	}
}

// findGivenBack finds lots that neither wallet had left at the transfer: first the purchases whose
// refunds were reversed since, and then what this wallet had spent, which a reversal can give back.
func (w *walk) findGivenBack() {
	if w.beforeTransfer == nil {
		w.beforeTransfer = w.ledger.queueBefore(w.transfer)
		for _, id := range slices.Sorted(maps.Keys(w.later)) {
			if w.later[id] > 0 {
				w.found = append(w.found, Lot{ReceiptID: id})
			}
		}
	}
	if len(w.found) == 0 {
		w.found = append(w.found, w.beforeTransfer.takeSpent())
	}
}

func (w *walk) noteImport(i *wallet.Imported, coins int64) {
	if _, seen := w.later[i.ID]; !seen {
		w.imported = append(w.imported, i) // the latest says what they all cost
	}
	w.later[i.ID] += coins
}

func purchased(e Entry) Lot {
	return Lot{ReceiptID: e.ReceiptID, At: e.At, Net: e.Paid, Unspent: e.Paid}
}

// LotOf returns the lot that the entry of a purchase or a refund is about. The coins of a
// purchase from before the studio moved in came with an import, so its refund is about those.
func (l *Ledger) LotOf(e Entry) Lot {
	if e.Source != string(wallet.Import) {
		return Lot{ReceiptID: e.ReceiptID}
	}
	w := l.walkFrom(e.Currency, e.Seq)
	for len(w.imported) == 0 && w.seq > 0 {
		w.step()
	}
	if len(w.imported) == 0 {
		return Lot{}
	}
	return Lot{Imported: w.imported[0]}
}
