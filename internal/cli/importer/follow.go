package importer

import (
	"context"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// follow sends a task to the wallet that now has what its player's held at a time.
func follow(ctx context.Context, env *boot.Env, t task, since time.Time, gone bool) (task, error) {
	var err error
	if t.followed = true; !gone {
		if t.wallet, err = followTransfers(ctx, env.DB, t.uid, since); err != nil || !wallet.IsErased(t.wallet) {
			return t, err
		}
	}
	// An account is often erased after it was transferred, which takes its uid out
	// of the audit rows. But its account token has gone along with every transfer.
	var first time.Time
	token := purchase.AccountToken(env.Config.AccountNamespace, t.uid)
	err = db.Each(ctx, env.DB, wallet.TokenHolders(token), func(uid string, w wallet.Wallet) {
		if at, inherited := w.Inherited[token]; inherited && !at.Before(since) && (first.IsZero() || at.Before(first)) {
			t.wallet, first = uid, at
		}
	})
	return t, err
}

// followTransfers returns the wallet at which the audit rows' trail from uid ends.
func followTransfers(ctx context.Context, d db.DB, uid string, since time.Time) (string, error) {
	for followed := map[string]bool{}; ; {
		var next operator.Action
		err := db.Each(ctx, d, operator.Involving(uid), func(id string, a operator.Action) {
			if a.From == uid && a.Outcome == "ok" && !a.At.Before(since) && !followed[id] && (next.UID == "" || a.At.Before(next.At)) {
				next, next.ID = a, id
			}
		})
		if err != nil || next.UID == "" {
			return uid, err
		}
		uid, since, followed[next.ID] = next.UID, next.At, true
	}
}
