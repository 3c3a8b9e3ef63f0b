// Package spendcoins is the spendCoins function: it charges an order once.
package spendcoins

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/coinledger/coinledger/shared/boot"
	"github.com/coinledger/coinledger/shared/callable"
	"github.com/coinledger/coinledger/shared/fault"
	"github.com/coinledger/coinledger/shared/ledger"
	"github.com/coinledger/coinledger/shared/logs"
)

type line struct {
	ItemID   string        `json:"itemId"`
	Quantity *callable.Int `json:"quantity"`
}

type request struct {
	IdempotencyKey string        `json:"idempotencyKey"`
	ItemID         string        `json:"itemId"`
	Quantity       *callable.Int `json:"quantity"`
	Items          []line        `json:"items"`
	ExpectedTotal  *callable.Int `json:"expectedTotal"`
	// UID is whose order this is. An SDK fetches its ID token inside the call,
	// by when another account may have signed in.
	UID string `json:"uid"`
}

func (r request) lines() ([]ledger.EntryLine, error) {
	if (r.ItemID == "") == (r.Items == nil) || r.Items != nil && r.Quantity != nil {
		return nil, fault.New(fault.InvalidRequest, "give either itemId, with an optional quantity, or items")
	}
	if r.Items == nil {
		r.Items = []line{{r.ItemID, r.Quantity}}
	}
	lines := make([]ledger.EntryLine, len(r.Items))
	for i, l := range r.Items {
		if lines[i] = (ledger.EntryLine{ItemID: l.ItemID, Quantity: 1}); l.Quantity != nil {
			lines[i].Quantity = int64(*l.Quantity)
		}
	}
	return lines, nil
}

// New returns the handler.
func New(env *boot.Env) http.Handler {
	return callable.Handle(env.Gate, "spendCoins", callable.Player, func(ctx context.Context, caller callable.Caller, r request) (spent ledger.Spent, err error) {
		if r.UID != "" && r.UID != caller.UID {
			return spent, fault.New(fault.Unauthenticated, "uid names another account than the one signed in")
		}
		lines, err := r.lines()
		if err != nil {
			return spent, err
		}
		spend, err := ledger.NewSpend(caller.UID, r.IdempotencyKey, env.NewID(), lines, (*int64)(r.ExpectedTotal))
		if err != nil {
			return spent, err
		}
		spent, err = boot.Decide(ctx, env, caller.UID, func(b ledger.Books) (ledger.Spent, error) { return b.Spend(spend) })
		if err == nil {
			logs.Add(ctx, slog.String("entryId", spent.EntryID), slog.Int64("coins", spent.Charged.Coins), slog.Bool("replayed", spent.Replayed))
		}
		return spent, err
	})
}

// Entry returns the deployed function.
func Entry(configYAML []byte) http.HandlerFunc { return New(boot.Must(configYAML)).ServeHTTP }
