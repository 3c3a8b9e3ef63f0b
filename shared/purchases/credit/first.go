package credit

import (
	"slices"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// A first bonus is for the first purchase of a product, whether or not the
// product had a bonus then. So a wallet lists every product that it has bought.
// Before format 3 it listed only those that gave a bonus, and such a list is
// completed from the wallet's records when a bonus first depends on it.

// History is what a wallet from before format 3 doesn't remember, and only a query finds.
type History struct {
	UID       string
	Transfers int64    // the wallet's before the records were read, since a transfer brings more of them
	Products  []string // that its records show it to have bought

	Settlements []wallet.Entry
}

// Add takes in one of the wallet's records.
func (h *History) Add(r *Record) {
	if r.usedFirstPurchase() {
		for _, line := range r.Lines {
			h.Products = with(h.Products, line.ProductID)
		}
	}
}

// HistoryNeededError is the failure of a decision that must be run again with a wallet's History in its Tx.
type HistoryNeededError struct {
	UID    string
	Wallet wallet.Wallet
}

func (*HistoryNeededError) Error() string { return "a wallet's earlier purchases have not been read" }

// history returns uid's history, or fails the decision so that it is read.
func (t Tx) history(uid string) History {
	w := t.Wallet(uid)
	i := slices.IndexFunc(t.Histories, func(h History) bool { return h.UID == uid && h.Transfers == w.Transfers })
	if i < 0 {
		t.Fail(&HistoryNeededError{uid, *w})
		return History{}
	}
	return t.Histories[i]
}

// CompleteBought completes the list of products that uid has bought, or fails the decision.
func (t Tx) CompleteBought(uid string) {
	w := t.Wallet(uid)
	if !w.KnowsBought() {
		for _, productID := range t.history(uid).Products {
			w.Bought = with(w.Bought, productID)
		}
		w.BoughtComplete = true
	}
}

// usedFirstPurchase reports whether r is a credit after which its products have no first bonus.
func (r *Record) usedFirstPurchase() bool {
	return r.Credit != nil && r.Credit.Source == string(purchase.Sale) && !r.Shared && // r.Source may be a later payment's
		(r.Kind == purchase.Subscription || len(r.Credit.worth()) > 0)
}

// isFirstPurchase reports whether a product is new both to uid and to r's subscription.
func (t Tx) isFirstPurchase(r *Record, l *License, productID, uid string) bool {
	if slices.Contains(t.Wallet(uid).Bought, productID) || t.renewsUnseen(r, l) || t.paidEarlier(r, l, productID) {
		return false
	}
	t.CompleteBought(uid)
	return !slices.Contains(t.Wallet(uid).Bought, productID)
}

// renewsUnseen reports whether r renews a subscription whose earlier periods only the previous backend saw.
func (t Tx) renewsUnseen(r *Record, l *License) bool {
	return r.Kind == purchase.Subscription && !r.TakesOver && !r.StartedAt.IsZero() && r.StartedAt.Before(t.Config.CreditFrom) &&
		r.StartedAt.Before(r.PurchasedAt.Add(-clockSkew)) &&
		!slices.ContainsFunc(l.Periods, func(p Period) bool { return p.From.Before(r.PurchasedAt) && p.ReceiptID != r.ID })
}

// paidEarlier reports whether another period of r's subscription, or of one that
// it follows, was the product's first purchase. Any wallet may have had it.
func (t Tx) paidEarlier(r *Record, l *License, productID string) bool {
	const mostLicenses = 4 // each takes two rounds of reads
	replaces := r.Replaces
	for range mostLicenses {
		paid := false
		for i, p := range l.Periods {
			// The first period is read whatever its product, because it names the subscription that this one replaced.
			if p.ReceiptID == r.ID || p.ProductID != productID && i > 0 {
				continue
			}
			other := t.Record(p.ReceiptID)
			paid = paid || p.ProductID == productID && other.usedFirstPurchase()
			if replaces == "" {
				replaces = other.Replaces
			}
		}
		if paid || replaces == "" {
			return paid
		}
		l, replaces = t.license(replaces), ""
	}
	return false
}
