package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/coinledger/coinledger/internal/cli/desk"
	"github.com/coinledger/coinledger/shared/platform/callable"
)

func init() { root.AddCommand(grantCommand(realWorld)) }

func grantCommand(w outsideWorld) *cobra.Command {
	o := newDeskOperation(w)
	var r desk.Grant
	cmd := &cobra.Command{
		Use:   "grant",
		Short: "Give free coins or unlock items, as your servers do",
		Long: "Shows the grant, asks, and calls grantCoins as gcloud's Google account, which IAM must allow to invoke it.\n" +
			"No allowance limits it. Support staff use 'coinledger adjust'.",
		Example: `  coinledger grant --uid UID --amount coins=500,gold=100 --reason "tournament prize" --key tournament-7`,
		Args:    flagsOnly,
	}
	flags := cmd.Flags()
	flags.StringVar(&r.UID, "uid", "", "the player's `UID`")
	flags.Var(amountFlag{amounts: &r.Amount}, "amount", "what to give: 500, or coins=500,gold=100")
	flags.StringSliceVar(&r.Unlocks, "unlock", nil, "the `IDS` of entitlements to give, with commas between them")
	flags.TimeVar(&r.UnlocksUntil, "unlock-until", time.Time{}, []string{time.RFC3339}, "the `TIME` at which those entitlements end; by default they never do")
	flags.TimeVar(&r.ExpiresAt, "expires", time.Time{}, []string{time.RFC3339}, "the `TIME` at which the coins expire, such as 2030-01-31T00:00:00+09:00")
	flags.StringVar(&r.Reason, "reason", "", "`TEXT` for the entry, which the player can read")
	flags.BoolVar(&r.DryRun, "dry-run", false, "show the grant, and stop")
	keyFlag(cmd, &r.Key)
	o.confirmFlags(cmd, "uid", "reason")
	return o.backendCommand(cmd, func(ctx context.Context, _ []string) error {
		if err := callable.CheckUID("--uid", r.UID); err != nil {
			return err
		} else if len(r.Amount)+len(r.Unlocks) == 0 {
			return errors.New("pass --unlock, or an --amount above 0")
		}
		d, err := o.open(ctx, o.asGoogleUser)
		if err != nil {
			return err
		}
		return d.Grant(ctx, r)
	})
}
