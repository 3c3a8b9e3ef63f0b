package credit

import (
	"cmp"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// Vouched is a purchase that the studio's own server has verified, because its store can't be asked.
type Vouched struct {
	purchase.Purchase      // with its Buyer
	NamesQuantity     bool // if not, a repeat means whatever quantity was recorded
	Attempt           string
}

// CreditVouched records a purchase on a server's word. The first call's facts
// stand. A later one can add a price, and say how much is refunded by now.
func (t Tx) CreditVouched(v Vouched) Outcome {
	p, r := v.Purchase, t.Record(v.ID)
	t.Wallet(v.Buyer) // to be read together with the record
	if r.ID == "" {
		if owner := t.walletOfBuyer(v.Buyer); owner == "" || wallet.IsErased(owner) {
			return refuse(fault.UnknownUser, "no account has the uid %q", v.Buyer)
		}
	} else {
		// After a transfer or an erasure, the server still names the buyer, whom the token stands for.
		if r.Owner != v.Buyer && r.AccountToken != t.AccountToken(v.Buyer) {
			return refuse(fault.AlreadyClaimed, "the order was recorded for another account")
		}
		recorded, named := r.Lines[0], v.Lines[0]
		corrected := r.HeldFor == fault.UnknownProduct && named.ProductID != recorded.ProductID
		if !corrected && (named.ProductID != recorded.ProductID || v.NamesQuantity && named.Quantity != recorded.Quantity) {
			return refuse(fault.ProductMismatch, "the order was recorded for %d of %q", recorded.Quantity, recorded.ProductID)
		}
		if v.Price != nil && r.LacksPrice() {
			t.NotePrice(r.ID, map[string]purchase.Price{r.ID: *v.Price}, false)
		}
		p = r.Purchase
		if p.Price = cmp.Or(p.Price, v.Price); corrected {
			p.Lines = v.Lines
		}
	}
	p.Refund = nil
	if v.Refund != nil && (v.Refund.Exceeds(r.Refunded) || r.Refunded.Exceeds(*v.Refund)) {
		p.Refund = &purchase.Refund{Parts: v.Refund.Parts, Of: v.Refund.Of, At: t.Now}
		if !t.Now.After(r.Refunded.At) { // the latest call wins, whatever its instance's clock says
			p.Refund.At = r.Refunded.At.Add(time.Millisecond)
		}
	}
	out := t.decide(claimant{attempt: v.Attempt}, p, confirmed)
	out.Balances = t.Shown(v.Buyer)
	return out
}
