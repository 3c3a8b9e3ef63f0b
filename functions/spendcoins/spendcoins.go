// Package spendcoins is the spendCoins function: it charges an order once.
package spendcoins

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"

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
	IdempotencyKey string `json:"idempotencyKey"`
	api.Item
	Items         []api.Item `json:"items"`
	ExpectedTotal api.Amount `json:"expectedTotal"`
	ExpectedGives api.Amount `json:"expectedGives"`
	ExpiresAt     api.Time   `json:"expiresAt"`
	// UID is whose order this is. An SDK fetches its ID token inside the call,
	// by when another account may have signed in.
	UID string `json:"uid"`
}

func (r request) order() (wallet.Order, error) {
	if (r.ItemID == "") == (r.Items == nil) || r.Items != nil && r.Quantity != nil {
		return wallet.Order{}, fault.New(fault.InvalidRequest, "give either itemId, with an optional quantity, or items")
	}
	if r.Items == nil {
		r.Items = []api.Item{r.Item}
	}
	lines, err := api.OrderLines(r.Items)
	order := wallet.Order{Lines: lines, ExpectedTotal: catalog.Amounts(r.ExpectedTotal), ExpectedGives: catalog.Amounts(r.ExpectedGives), ExpiresAt: r.ExpiresAt.Time}
	return order, cmp.Or(err, r.ExpectedTotal.RefuseNegative("expectedTotal"), r.ExpectedGives.RefuseNegative("expectedGives"))
}

// New returns the handler.
func New(env *boot.Env) http.Handler {
	return callable.Handle(env.Gate, "spendCoins", callable.Player, func(ctx context.Context, caller auth.Caller, r request) (spent api.Spent, err error) {
		if r.UID != "" && r.UID != caller.UID {
			return spent, fault.New(fault.Unauthenticated, "uid names another account than the one signed in")
		}
		order, err := r.order()
		if err != nil {
			return spent, err
		}
		attempt := env.NewID()
		spend := func(mayCreate bool) (wallet.Posted, error) {
			request := wallet.Request{UID: caller.UID, Kind: wallet.Spend, Key: r.IdempotencyKey, Attempt: attempt, MayCreate: mayCreate}
			return boot.WithRoomFor(ctx, env, order, func(spend boot.Spender) (wallet.Posted, error) {
				return boot.Decide(ctx, env, caller.UID, func(t wallet.Tx) (wallet.Posted, error) { return spend(t, request) })
			})
		}
		posted, err := spend(false)
		if errors.Is(err, wallet.ErrNoWallet) { // the order is free
			if err = auth.RefuseDeleted(ctx, env.Users, caller.UID); err == nil {
				posted, err = spend(true)
			}
		}
		spent = api.NewSpent(posted)
		if err == nil {
			logs.Add(ctx, slog.String("entryId", spent.EntryID), slog.Int64("coins", spent.Charged[catalog.Coins]), slog.Bool("replayed", spent.Replayed))
		}
		return spent, err
	})
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc { return New(boot.Must(configJSON)).ServeHTTP }
