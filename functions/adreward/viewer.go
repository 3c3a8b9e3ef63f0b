package adreward

import (
	"context"
	"slices"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// viewer returns the uid whose own account token this is, or "" if there is none.
//
// A wallet that got the token by a transfer is never the one. The old account may
// still be in use, and only its entries tell which callbacks were rewarded already.
func viewer(ctx context.Context, env *boot.Env, token string) (uid string, err error) {
	var trail []string
	err = db.Each(ctx, env.DB, wallet.TokenHolders(token), func(holder string, b wallet.Buyer) {
		if _, inherited := b.Inherited[token]; inherited {
			trail = append(trail, holder)
		} else {
			uid = holder
		}
	})
	// The old wallet lacks its token until its next getWallet, while its app goes on
	// using a copy. The audit rows of the transfers lead back to it.
	for i := 0; err == nil && uid == "" && i < len(trail); i++ {
		err = db.Each(ctx, env.DB, operator.Involving(trail[i]), func(_ string, a operator.Action) {
			if a.From == "" || a.Outcome != "ok" || slices.Contains(trail, a.From) {
				return
			}
			trail = append(trail, a.From)
			if purchase.AccountToken(env.Config.AccountNamespace, a.From) == token {
				uid = a.From
			}
		})
	}
	return uid, err
}
