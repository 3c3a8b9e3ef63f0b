// Package adminadjust is the adminAdjust function: an operator gives or takes
// back coins, or undoes an entry, within their daily allowance.
package adminadjust

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/purchases/service"
)

// maxReplays is how often a reversal catches up with a wallet that is in use.
const maxReplays = 8

type request struct {
	UID            string     `json:"uid"`
	IdempotencyKey string     `json:"idempotencyKey"`
	Amount         api.Amount `json:"amount"` // signed
	Reverse        string     `json:"reverse"`
	api.Justification
}

func (r request) check() error {
	_, err := wallet.EntryID(wallet.Adjustment, r.IdempotencyKey)
	switch {
	case (r.Amount == nil) == (r.Reverse == ""):
		err = fault.New(fault.InvalidRequest, "give either amount or reverse")
	case r.Amount != nil && len(r.Amount) == 0:
		err = fault.New(fault.InvalidRequest, "amount can't be 0")
	case r.Reverse != "" && !doc.ValidID(r.Reverse):
		err = fault.New(fault.InvalidRequest, "reverse must be the id of an entry")
	}
	return cmp.Or(callable.CheckUID("uid", r.UID), err)
}

// New returns the handler.
func New(s *service.Service) http.Handler {
	return callable.Handle(s.Gate, "adminAdjust", callable.Operator, func(ctx context.Context, caller auth.Caller, r request) (api.Adjusted, error) {
		if err := r.check(); err != nil {
			return api.Adjusted{}, err
		}
		action := operator.Action{Name: "adjust", Operator: caller.UID, UID: r.UID, Reverses: r.Reverse}
		if r.Reverse != "" {
			action.Name = "reverse"
		}
		posted, effect, err := service.Act(ctx, s, action, r.Justification, func(a *service.Attempt) (wallet.Posted, error) {
			change := adjustment{action: a.Action, key: r.IdempotencyKey, amount: catalog.Amounts(r.Amount), allowance: operator.ParseAllowance(caller.Allowance)}
			if r.Reverse != "" {
				var err error
				if change.past, err = readPast(ctx, s.Loop, r.UID); err != nil {
					return wallet.Posted{}, err
				}
			}
			for range maxReplays {
				// The operator's lane, since all of their adjustments change one count.
				posted, err := service.Perform(ctx, s, a, caller.UID, func(t wallet.Tx) (wallet.Posted, bool, error) {
					posted, err := change.post(t)
					return posted, posted.Replayed, err
				})
				if !errors.Is(err, wallet.ErrNeedsEntries) {
					return posted, err
				}
				if change.entries, err = readNewEntries(ctx, s.DB, r.UID, change.entries); err != nil {
					return posted, err
				}
			}
			return wallet.Posted{}, fault.New(fault.Busy, "the wallet keeps changing; try again")
		})
		answer := api.Adjusted{Changed: posted.Changes.Totals(), Balances: posted.Balances.Totals(), Replayed: posted.Replayed, EntryID: posted.EntryID}
		answer.Rehearsal = api.Rehearsal{DryRun: r.DryRun, Effect: effect}
		if err == nil {
			logs.Add(ctx, slog.String("entryId", answer.EntryID), slog.Any("changed", answer.Changed), slog.Bool("replayed", answer.Replayed))
		}
		return answer, err
	})
}

func readPast(ctx context.Context, l *db.Loop, uid string) (p past, err error) {
	err = l.Together(func() (err error) {
		p.settlements, err = db.All[wallet.Entry](ctx, l.DB, wallet.Settlements(uid))
		return err
	}, func() error {
		return db.Each(ctx, l.DB, operator.TransfersFrom(uid), func(id string, row operator.Action) {
			if row.Outcome == "ok" {
				p.transfers = append(p.transfers, id)
			}
		})
	})
	return p, err
}

// readNewEntries returns the known entries, and those that have been written since.
func readNewEntries(ctx context.Context, d db.DB, uid string, known map[string]wallet.Entry) (map[string]wallet.Entry, error) {
	all := maps.Collect(maps.All(known))
	q := wallet.History(uid)
	if known == nil {
		q.Limit = 500 // all of them are needed; afterwards only a few are new
	}
	for page, err := range db.Pages(ctx, d, q) {
		entries, undecodable := db.Decode[wallet.Entry](page)
		if err := cmp.Or(err, undecodable); err != nil {
			return nil, err
		}
		for i, e := range entries {
			if _, seen := known[page[i].Path.ID()]; seen || len(all) > wallet.MaxReplayed {
				return all, nil
			}
			e.Lines, e.Reason, e.Metadata = nil, "", "" // they are large, and move no coins
			all[page[i].Path.ID()] = e
		}
	}
	return all, nil
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc {
	return New(service.New(boot.Must(configJSON), nil)).ServeHTTP
}
