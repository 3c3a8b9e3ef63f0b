package lots

import (
	"math"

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
}

func (l *Ledger) walkFrom(currency string, seq int64) *walk {
	return &walk{ledger: l, currency: currency, seq: seq, later: map[string]int64{}}
}

// next returns the next older lot. The last stands for coins whose origin isn't found, and has no limit.
func (w *walk) next() *supply {
	for len(w.found) == 0 && w.seq > 0 {
		w.step()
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
		w.imported = w.imported[1:]
		return supplyOf(Lot{Imported: i, Net: w.later[i.ID], Unspent: w.later[i.ID]})
	}
	return supplyOf(Lot{Net: math.MaxInt64, Unspent: math.MaxInt64})
}

func (w *walk) step() {
	e := w.ledger.sourceUpTo(w.seq)
	w.seq = e.Seq - 1
	switch {
	case e.Currency != w.currency:
	case bringsLots(e):
		w.seq = 0 // afterTransfer knows all that the wallet held at that moment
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
