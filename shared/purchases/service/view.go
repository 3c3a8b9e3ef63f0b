package service

import (
	"context"

	"github.com/coinledger/coinledger/shared/ledger/walletview"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// WalletView is the answer of getWallet and readWallet: the ledger's view, and what is about the stores.
type WalletView struct {
	AccountToken string   `json:"accountToken"`
	Pending      []unpaid `json:"pending"`
	walletview.View
}

type unpaid struct {
	ProductID string `json:"productId"`
}

// View shows uid's wallet, given the records that wait for it.
func (s *Service) View(ctx context.Context, uid string, a walletview.Account, waiting []credit.Record, r walletview.Request) (v WalletView, err error) {
	v.AccountToken, v.Pending = purchase.AccountToken(s.Config.AccountNamespace, uid), []unpaid{}
	for _, record := range waiting {
		if record.Status == credit.Pending && record.Owner == uid {
			v.Pending = append(v.Pending, unpaid{record.ProductID()})
		}
	}
	if r.Includes("prices") {
		if a.Bought, err = s.Bought(ctx, uid, a.Wallet); err != nil {
			return v, err
		}
	}
	v.View, err = a.View(ctx, s.Env, &s.priceLists, r)
	return v, err
}
