package service

import (
	"context"
	"log/slog"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/purchases/credit"
)

// Attempt is an operator's action while its request is served.
type Attempt struct {
	operator.Action
	expected string             // the fingerprint of the effect that the operator confirmed, if any
	later    []api.AccessChange // see operator.EffectOf
	effect   *api.Effect        // what a dry run found
}

// Act runs an operator's action in favour of a.UID, who must exist. An operator
// is never a party to their own action. act makes its change with Perform, and
// writes the audit row in that commit; a failure is audited here, with whatever
// act added to the row. Only a dry run has an effect to return.
func Act[T any](ctx context.Context, s *Service, action operator.Action, why api.Justification, act func(*Attempt) (T, error)) (result T, _ *api.Effect, err error) {
	a := Attempt{Action: action, expected: why.ExpectedEffect}
	a.ID, a.Reason, a.Ticket, a.DryRun = s.NewID(), why.Reason, why.Ticket, why.DryRun
	if err := a.Check(); err != nil {
		return result, nil, err
	}
	logs.Add(ctx, slog.String("target", a.UID), slog.Bool("dryRun", a.DryRun))

	if a.UID == a.Operator || a.From == a.Operator {
		err = fault.New(fault.NotOperator, "an operator can't act on their own account")
	} else if err = auth.CheckExists(ctx, s.Users, a.UID); err == nil {
		result, err = act(&a)
	}
	if err != nil {
		// An operator who hangs up is audited all the same.
		if failure := Apply(context.WithoutCancel(ctx), s, a.ID, func(t credit.Tx) { operator.Record(t.Tx.Tx, a.Action, err) }); failure != nil {
			return result, nil, failure
		}
	}
	return result, a.effect, err
}

// Perform rehearses or commits the decision of an operator's action. If the
// operator confirmed a dry run, the commit has that effect or doesn't happen.
// A replay does nothing a second time, so it is never refused for that.
func Perform[T any](ctx context.Context, s *Service, a *Attempt, lane string, decide func(wallet.Tx) (result T, replayed bool, err error)) (T, error) {
	expected, later := a.expected, a.later // copies, since a decision can outlive a caller who hangs up
	if a.DryRun {
		type rehearsal struct {
			result T
			effect *api.Effect
		}
		r, err := boot.Preview(ctx, s.Env, func(t wallet.Tx) (rehearsal, error) {
			result, _, err := decide(t)
			return rehearsal{result, new(operator.EffectOf(t, later))}, err
		})
		a.effect = r.effect
		return r.result, err
	}
	if expected != "" {
		lane = a.ID // alone in its commit, so that every change in that is its own
	}
	return boot.DecideOnLatest(ctx, s.Env, lane, func(t wallet.Tx) (T, error) {
		result, replayed, err := decide(t)
		if expected != "" && !replayed && err == nil {
			operator.Confirm(t, expected, later)
		}
		return result, err
	})
}
