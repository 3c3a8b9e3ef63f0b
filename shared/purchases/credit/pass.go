package credit

import "github.com/coinledger/coinledger/shared/ledger/wallet"

// Pass is the time that a consumable adds to an entitlement, in milliseconds.
type Pass struct {
	Entitlement string `firestore:"entitlement"`
	Worth       int64  `firestore:"worth"` // before any refund
	Net         int64  `firestore:"net"`
}

// givePasses adds a new credit's time to its owner's entitlements.
func (t Tx) givePasses(r *Record) {
	for i, pass := range r.Credit.Passes {
		r.Credit.Passes[i].Net = pass.Worth
		t.Entitlement(r.Owner, pass.Entitlement).Give(wallet.Cause{ReceiptID: r.ID, From: t.Now, Millis: pass.Worth}, t.Now)
	}
}

// refundPasses takes the refunded share of their time away, or gives it back.
func (t Tx) refundPasses(r *Record) {
	for i, pass := range r.Credit.Passes {
		if kept := r.kept(wallet.Balance{Paid: pass.Worth}).Paid; kept != pass.Net {
			r.Credit.Passes[i].Net = kept
			t.Entitlement(r.Owner, pass.Entitlement).ChangePass(wallet.Cause{ReceiptID: r.ID, From: r.Credit.At, Millis: kept}, kept-pass.Net)
		}
	}
}
