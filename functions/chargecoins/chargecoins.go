// Package chargecoins is the chargeCoins function: the studio's own servers
// charge a player once per key. IAM alone guards it.
package chargecoins

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
)

type request struct {
	api.ServerRequest
	Items          []api.Item `json:"items"`
	Gives          api.Amount `json:"gives"`
	PaidOnly       bool       `json:"paidOnly"`
	ReserveSeconds *api.Int   `json:"reserveSeconds"`
}

const maxReserveSeconds = 7 * 24 * 60 * 60

func (r request) order() (o wallet.Order, err error) {
	o = wallet.Order{Amount: catalog.Amounts(r.Amount), Gives: catalog.Amounts(r.Gives), Unlocks: r.Unlocks, PaidOnly: r.PaidOnly}
	switch {
	case (r.Amount == nil) == (r.Items == nil):
		err = fault.New(fault.InvalidRequest, "give either amount or items")
	case r.Items != nil:
		o.Lines, err = api.OrderLines(r.Items)
	case len(r.Amount) == 0:
		err = fault.New(fault.InvalidRequest, "amount must be 1 to %d", wallet.MaxAmount)
	}
	if seconds := r.ReserveSeconds; seconds != nil {
		if o.Reserve = time.Duration(*seconds) * time.Second; *seconds < 1 || *seconds > maxReserveSeconds {
			err = fault.New(fault.InvalidRequest, "reserveSeconds must be 1 to %d", maxReserveSeconds)
		}
	}
	return o, cmp.Or(err, r.Gives.RefuseNegative("gives"))
}

// New returns the handler.
func New(env *boot.Env) http.Handler {
	return callable.Handle(env.Gate, "chargeCoins", callable.Server, func(ctx context.Context, _ auth.Caller, r request) (none api.Spent, err error) {
		charge, err := r.Check(wallet.Charge, env.NewID())
		order, badOrder := r.order()
		if err := cmp.Or(callable.CheckUID("uid", r.UID), err, badOrder); err != nil {
			return none, err
		}
		logs.Add(ctx, slog.String("uid", r.UID))
		posted, err := boot.WithRoomFor(ctx, env, order, func(spend boot.Spender) (wallet.Posted, error) { return boot.ForServer(ctx, env, charge, spend) })
		spent := api.NewSpent(posted)
		logs.Add(ctx, slog.String("entryId", spent.EntryID), slog.Int64("coins", spent.Charged[catalog.Coins]), slog.Bool("replayed", spent.Replayed))
		return spent, err
	})
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc { return New(boot.Must(configJSON)).ServeHTTP }
