// Package settlecharge is the settleCharge function: the studio's own servers say
// what a charge finally costs, and the rest of it is undone. IAM alone guards it.
package settlecharge

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"net/http"
	"slices"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
)

type request struct {
	UID            string     `json:"uid"`
	IdempotencyKey string     `json:"idempotencyKey"`
	Amount         api.Amount `json:"amount"` // nil keeps all
}

type result struct {
	Charged  api.Amounts `json:"charged"`
	Returned api.Amounts `json:"returned"`
	Balances api.Amounts `json:"balances"`
	Replayed bool        `json:"replayed"`
}

// New returns the handler.
func New(env *boot.Env) http.Handler {
	return callable.Handle(env.Gate, "settleCharge", callable.Server, func(ctx context.Context, _ auth.Caller, r request) (out result, err error) {
		id, err := wallet.EntryID(wallet.Charge, r.IdempotencyKey)
		if err := cmp.Or(callable.CheckUID("uid", r.UID), err, r.Amount.RefuseNegative("amount")); err != nil {
			return out, err
		}
		logs.Add(ctx, slog.String("uid", r.UID), slog.String("entryId", id))
		out, err = boot.ForServer(ctx, env, wallet.Request{UID: r.UID, Attempt: env.NewID()}, func(t wallet.Tx, request wallet.Request) (result, error) {
			s, err := settle(t, request, id, catalog.Amounts(r.Amount))
			return result{s.Charged.WithCoins(), s.Returned.WithCoins(), t.Shown(r.UID).Totals(), s.Replayed}, err
		})
		if err == nil {
			logs.Add(ctx, slog.Int64("coins", out.Charged[catalog.Coins]), slog.Bool("replayed", out.Replayed))
		}
		return out, err
	})
}

// settle follows a reservation to the wallet that transfers took it to, and settles it there.
func settle(t wallet.Tx, r wallet.Request, id string, amount catalog.Amounts) (wallet.Settled, error) {
	// The charge comes in the same read as its outcome, as far as amount tells which entries it has.
	t.Entry(r.UID, id)
	for _, currency := range slices.Sorted(maps.Keys(amount)) {
		if len(amount) > 1 && currency != catalog.Coins && t.Catalog.HasCurrency(currency) {
			t.Entry(r.UID, id+"-"+currency)
		}
	}
	transfer := t.Outcome(r.UID, id).MovedBy
	if transfer == "" {
		return t.Settle(r, id, amount)
	}
	// Only the audit row names the receiver, so that an erasure leaves no link to them.
	r.UID, r.MayCreate = operator.Open(t.Tx, transfer).UID, false
	if r.UID == "" || wallet.IsErased(r.UID) || !t.Wallet(r.UID).Exists() {
		return wallet.Settled{}, fault.New(fault.UnknownUser, "the reservation went to a wallet that has been erased; it is undone by its settleBy at the latest")
	}
	return settle(t, r, wallet.MovedID(transfer, id), amount)
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc { return New(boot.Must(configJSON)).ServeHTTP }
