package lots

import (
	"cmp"
	"slices"

	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

func bringsLots(e Entry) bool { return e.Kind == wallet.Transfer && e.Paid > 0 }

// afterTransfer returns what both wallets had left when one was moved into this
// one, newest first. What either had spent by then stays spent.
func (l *Ledger) afterTransfer(e Entry) []Lot {
	if known, ok := l.transfers[e.Seq]; ok {
		return known
	}
	brought := []Lot{{Net: e.Paid, Unspent: e.Paid}}
	if from, out := l.Sender(e); from != nil {
		brought = from.Unspent(e.Currency, e.Paid, out.Seq-1)
	}
	merged := slices.Concat(l.queueBefore(e).Unspent(), brought)
	slices.SortStableFunc(merged, func(a, b Lot) int { return b.At.Compare(a.At) })
	l.transfers[e.Seq] = merged
	return merged
}

func (l *Ledger) queueBefore(e Entry) *Queue {
	paid := e.PaidBefore
	if paid == nil { // before format 3
		paid = new(l.numbered(e.Seq).after.Paid - e.Paid)
	}
	return l.Queue(e.Currency, *paid, e.Seq-1, func(Lot, int64) {})
}

// Sender returns the wallet that a transfer came from, and the transfer's entry
// there, which has the same id. It returns nil if that isn't found.
func (l *Ledger) Sender(in Entry) (*Ledger, Entry) {
	id := get[operator.Action](l.reader, doc.PathOf(operator.Collection, cmp.Or(in.Operation, in.ID))).From
	if id == "" {
		return nil, Entry{}
	}
	from := l.ledgerOf(id)
	if erased := from.Wallet.MovingTo; wallet.IsErased(erased) {
		from = l.ledgerOf(erased)
	}
	if out := from.Entry(in.ID); out.Seq != 0 && out.Plus(in.Balance) == (wallet.Balance{}) {
		return from, out
	}
	return nil, Entry{}
}

// ledgerOf opens each wallet once, however often coins went back and forth.
func (r *reader) ledgerOf(id string) *Ledger {
	if known := r.ledgers[id]; known != nil {
		return known
	}
	return r.open(id, get[wallet.Wallet](r, wallet.Path(id)))
}
