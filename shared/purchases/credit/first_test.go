package credit_test

import (
	"testing"

	. "github.com/coinledger/coinledger/internal/fake/txtest"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// A product that came by a code can be bought again, and its record then describes that sale.
func TestOnlyACreditThatWasASaleUsesUpTheFirstBonus(t *testing.T) {
	for source, want := range map[string][]string{"sale": {"starter"}, "promo": nil, "test": nil} {
		r := credit.Record{Credit: &credit.Credit{Source: source, Given: credit.Given{Worth: wallet.Balance{Free: 10}}}}
		r.Source, r.Lines = purchase.Sale, []purchase.Line{{ProductID: "starter", Quantity: 1}}
		var h credit.History
		h.Add(&r)
		Same(t, "what a "+source+" has used up", h.Products, want)
	}
}
