package boot

import (
	"context"
	"errors"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// An order's entries repeat its lines in each currency, and a commit takes about 2 KB
// of memory for each of those. These two sizes count lines times currencies.
const (
	smallOrder    = 200 // never waits
	roomForOrders = 10_000
)

var errOrderGrew = errors.New("the order is larger under this catalog")

// Spender is wallet.Tx.Spend for one order.
type Spender func(wallet.Tx, wallet.Request) (wallet.Posted, error)

// WithRoomFor calls run when the instance has memory for the order. Large orders
// take turns, so that they can't exhaust it, or fill a commit that small ones share.
func WithRoomFor(ctx context.Context, env *Env, o wallet.Order, run func(Spender) (wallet.Posted, error)) (wallet.Posted, error) {
	sizeIn := func(c *catalog.Catalog) int64 { return min(int64(len(o.Lines)*(len(c.Currencies)+1)), roomForOrders) }
	attempt := func(size int64) (wallet.Posted, error) {
		if size > smallOrder {
			if err := env.orders.Acquire(ctx, size); err != nil {
				return wallet.Posted{}, fault.New(fault.Busy, "too many large orders are waiting; try again").Because(err)
			}
			defer env.orders.Release(size)
		}
		return run(func(t wallet.Tx, r wallet.Request) (wallet.Posted, error) {
			if sizeIn(t.Catalog) > max(size, smallOrder) { // a new instance has only now seen the published one
				return wallet.Posted{}, errOrderGrew
			}
			return t.Spend(r, o)
		})
	}
	for {
		if posted, err := attempt(sizeIn(env.Catalog())); !errors.Is(err, errOrderGrew) {
			return posted, err
		}
	}
}
