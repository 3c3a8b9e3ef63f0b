package event

import (
	"math/big"
	"strings"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
)

// Payment is a change to a purchase, as the code that credits it sees it.
type Payment struct {
	Purchase
	UID          string
	Wallet       *wallet.Wallet
	Kind         wallet.Kind
	Posted       bool    // its entries have just been written
	Returned     float64 // the share that the store has given back by now
	Entitlements []string
}

// Watch remembers the share of a purchase that had been given back before this decision changed it.
func (l *Log) Watch(receiptID string, returned float64) {
	if _, seen := l.returned[receiptID]; !seen {
		l.returned[receiptID] = returned
	}
}

// Purchased describes a credit, a refund or a refund's reversal. Even one that
// moves no coins is an event, provided that something has changed.
func (l *Log) Purchased(p Payment) {
	p.Share, p.RefundedPercent = l.returned[p.ReceiptID]-p.Returned, 100*p.Returned
	l.returned[p.ReceiptID] = p.Returned
	switch {
	case p.Kind == wallet.Purchase:
		p.Share = 1 - p.Returned
	case p.Posted:
	case p.Share == 0:
		return
	case p.Share < 0:
		p.Kind = wallet.Refund
	default:
		p.Kind = wallet.RefundReversal
	}
	var d *draft
	// An expiry can follow the entries, if their currency has ended.
	for i := len(l.drafts) - 1; p.Posted && d == nil && i >= 0; i-- {
		if l.drafts[i].UID == p.UID && l.drafts[i].Type == string(p.Kind) {
			d = l.drafts[i]
		}
	}
	if d == nil {
		d = l.begin(p.UID, string(p.Kind), p.Wallet.Seq, p.Wallet.Balances)
	}
	d.Purchase, d.entitlements = &p.Purchase, p.Entitlements
}

// Priced notes that the store has told a purchase's price after its credit.
func (l *Log) Priced(p Payment) {
	p.RefundedPercent = 100 * p.Returned
	l.begin(p.UID, Price, p.Wallet.Seq, p.Wallet.Balances).Purchase = &p.Purchase
}

// NewMoney returns an amount that is given in millionths.
func NewMoney(micros int64, currency string) *Money {
	amount := strings.TrimRight(big.NewRat(micros, 1e6).FloatString(6), "0")
	return &Money{strings.TrimSuffix(amount, "."), currency}
}
