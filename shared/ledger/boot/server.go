package boot

import (
	"context"
	"errors"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/auth"
)

// ForServer is Decide for a server's request about a player. A wallet shows that
// the account exists, so only a player without one costs a call to Firebase Auth.
func ForServer[T any](ctx context.Context, env *Env, r wallet.Request, decide func(wallet.Tx, wallet.Request) (T, error)) (T, error) {
	attempt := func(t wallet.Tx) (T, error) {
		answer, err := decide(t, r)
		if w := t.Wallet(r.UID); !r.MayCreate && (!w.Exists() && w.Seq == 0 || wallet.IsErased(w.MovingTo)) {
			err = wallet.ErrNoWallet
		}
		return answer, err
	}
	answer, err := Decide(ctx, env, r.UID, attempt)
	if errors.Is(err, wallet.ErrNoWallet) {
		if err = auth.CheckExists(ctx, env.Users, r.UID); err == nil {
			r.MayCreate = true
			answer, err = Decide(ctx, env, r.UID, attempt)
		}
	}
	return answer, err
}
