package move

import (
	"cmp"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/purchases/credit"
)

func moveBuyer(t credit.Tx, fromUID, toUID string) {
	from, to, held := t.Wallet(fromUID), t.Wallet(toUID), t.Tokens(toUID)
	if to.Inherited == nil {
		to.Inherited = map[string]time.Time{}
	}
	for _, token := range t.Tokens(fromUID) {
		since := cmp.Or(from.Inherited[token], t.Now)
		if earlier, inherited := to.Inherited[token]; inherited && since.After(earlier) || !slices.Contains(held, token) {
			to.Inherited[token] = since
		}
		if !slices.Contains(to.Tokens, token) {
			to.Tokens = append(to.Tokens, token)
		}
	}
	for productID, units := range from.TestCredits {
		t.CountTestUnits(toUID, productID, units)
	}
	to.BoughtComplete = to.BoughtComplete && from.BoughtComplete
	to.Purchased, to.Refunds = to.Purchased || from.Purchased, to.Refunds+from.Refunds
	to.Bought = slices.Compact(slices.Sorted(slices.Values(slices.Concat(to.Bought, from.Bought))))
	from.Buyer = wallet.Buyer{Bought: from.Bought} // neither wallet gets a first bonus again
}
