package boot

import (
	"context"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
)

// TokenHolder returns the uid of the wallet that an account token stands for, or
// "" if there is none. After a transfer, that is the receiver until the old
// account is used again.
func TokenHolder(ctx context.Context, env *Env, token string) (holder string, err error) {
	var latest time.Time
	err = db.Each(ctx, env.DB, wallet.TokenHolders(token), func(uid string, b wallet.Buyer) {
		since, inherited := b.Inherited[token]
		if !inherited {
			since = env.Now().AddDate(1, 0, 0) // later than any transfer
		}
		if since.After(latest) {
			holder, latest = uid, since
		}
	})
	return holder, err
}
