package credit_test

import (
	"fmt"
	"testing"

	. "github.com/coinledger/coinledger/internal/fake/txtest"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// order is Alice's order of coins_500 at a store that can't be asked.
func order(changes ...change) purchase.Purchase {
	return with(purchase.Purchase{
		Ref:   purchase.Ref{ID: "order", LicenseID: "order", Store: "xsolla", Kind: purchase.OneTime, OrderID: "1"},
		State: purchase.Paid, Source: purchase.Sale, Buyer: alice, Lines: []purchase.Line{{ProductID: "coins_500", Quantity: 1}},
		PurchasedAt: start, AsOf: start,
	}, changes...)
}

// vouch is a server's call. Only Alice and Bob have accounts.
func (s *scene) vouch(p purchase.Purchase) credit.Outcome {
	s.t.Helper()
	return decide(s, func(t credit.Tx) credit.Outcome {
		t.Accounts = map[string]bool{alice: true, bob: true, "nobody": false}
		return t.CreditVouched(credit.Vouched{Purchase: p, NamesQuantity: p.Lines[0].Quantity > 1, Attempt: fmt.Sprint("call", s.calls)})
	})
}

func TestWhatAServersCallsAboutOneOrderGive(t *testing.T) {
	buyer := func(uid string) change { return func(p *purchase.Purchase) { p.Buyer = uid } }
	product := func(id string) change { return func(p *purchase.Purchase) { p.Lines[0].ProductID = id } }
	refund := func(percent int64) purchase.Purchase {
		return order(func(p *purchase.Purchase) { p.Refund = &purchase.Refund{Parts: percent, Of: 100} })
	}
	type calls = []purchase.Purchase
	const bought = "purchase coins 500 50"
	for _, c := range []struct {
		name    string
		calls   calls // all at one instant
		answer  string
		entries []string
	}{
		{"one call", calls{order()}, "ok", []string{bought}},
		{"a repeat", calls{order(), order()}, "replayed", []string{bought}},
		{"a uid without an account", calls{order(buyer("nobody"))}, "unknown_user", nil},
		{"another buyer", calls{order(), order(buyer(bob))}, "already_claimed", []string{bought}},
		{"another product", calls{order(), order(product("coins_100"))}, "product_mismatch", []string{bought}},
		{"another quantity", calls{order(), order(quantity(2))}, "product_mismatch", []string{bought}},
		{"a repeat that names no quantity", calls{order(quantity(2)), order()}, "replayed", []string{"purchase coins 1000 100"}},
		{"a misspelt product is corrected", calls{order(product("coins500")), order()}, "ok", []string{bought}},
		{"a share is cumulative", calls{order(), refund(20), refund(20), refund(100)}, "refunded", []string{bought, "refund coins -100 -10", "refund coins -400 -40"}},
		{"the latest share stands", calls{order(), refund(100), refund(0)}, "replayed", []string{bought, "refund coins -500 -50", "refund_reversal coins 500 50"}},
		{"even a smaller one at the same instant", calls{order(), refund(50), refund(20)}, "replayed", []string{bought, "refund coins -250 -25", "refund_reversal coins 150 15"}},
		{"a late repeat doesn't undo a refund", calls{order(), refund(100), order()}, "refunded", []string{bought, "refund coins -500 -50"}},
		{"a refund that comes first stops the credit", calls{refund(100), order()}, "refunded", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t)
			var last credit.Outcome
			for _, p := range c.calls {
				last = s.vouch(p)
			}
			Same(t, "the last answer", answer(last), c.answer)
			Same(t, "her entries", s.entries(alice), c.entries)
			Same(t, "other wallets", []bool{s.docs[wallet.Path(bob)] != nil, s.docs[wallet.Path("nobody")] != nil}, []bool{false, false})
		})
	}
}

func TestAnOrderKeepsTheFirstPriceThatItIsGiven(t *testing.T) {
	s := newScene(t)
	s.vouch(order())
	for _, micros := range []int64{4_990_000, 1} {
		s.vouch(order(func(p *purchase.Purchase) { p.Price = &purchase.Price{Micros: micros, Currency: "USD"} }))
		Same(t, "price", s.record(order()).Price, &purchase.Price{Micros: 4_990_000, Currency: "USD"})
	}
	Same(t, "coins", s.coins(alice), 550)
}
