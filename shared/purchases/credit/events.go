package credit

import (
	"cmp"
	"slices"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/event"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
)

// watchRefunds comes before a record changes, so that its event can say how much was refunded this time.
func (t Tx) watchRefunds(id string, r *Record) {
	if log := event.LogOf(t.Tx); log != nil {
		log.Watch(id, r.returnedShare())
	}
}

// announce makes an event of what a purchase has just done to its owner's wallet, if anything.
func (t Tx) announce(r *Record, kind wallet.Kind, posted bool) {
	if log := event.LogOf(t.Tx); log != nil {
		p := t.payment(r)
		p.Kind, p.Posted = kind, posted
		log.Purchased(p)
	}
}

func (t Tx) announcePrice(r *Record) {
	if log := event.LogOf(t.Tx); log != nil {
		log.Priced(t.payment(r))
	}
}

func (r *Record) returnedShare() float64 {
	returned := r.Returned()
	return min(float64(returned.Parts)/float64(max(returned.Of, 1)), 1)
}

// payment names the fields that a listener may see. The store's token is not among them.
func (t Tx) payment(r *Record) event.Payment {
	uid := t.currentWallet(r.Owner)
	p := event.Payment{UID: uid, Wallet: t.Wallet(uid), Returned: r.returnedShare(), Purchase: event.Purchase{
		ReceiptID: r.ID, Store: string(r.Store), ProductID: r.ProductID(), OrderID: cmp.Or(r.OrderID, r.TransactionID),
		Source: string(r.Source), Test: r.Test, PurchasedAt: r.PurchasedAt, Country: r.Country,
	}}
	for _, line := range r.Lines {
		p.Products = append(p.Products, api.Line{ProductID: line.ProductID, Quantity: line.Quantity})
	}
	if r.Price != nil {
		p.Price = event.NewMoney(r.Price.Micros, r.Price.Currency)
	}
	if r.Credit != nil {
		p.Entitlements = slices.Clone(r.Credit.Entitlements)
		for _, pass := range r.Credit.Passes {
			p.Entitlements = append(p.Entitlements, pass.Entitlement)
		}
	}
	return p
}
