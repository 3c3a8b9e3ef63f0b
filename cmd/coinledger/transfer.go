package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/coinledger/coinledger/internal/cli/desk"
)

func init() { root.AddCommand(transferCommand(realWorld)) }

func transferCommand(w outsideWorld) *cobra.Command {
	o := newDeskOperation(w)
	var r desk.Transfer
	cmd := &cobra.Command{
		Use:     "transfer",
		Short:   "Move all of a lost account's wallet into the player's new one",
		Long:    "Shows a dry run, asks, and transfers. docs/support.md#lost-accounts says how to prove that both accounts are one person's.",
		Example: `  coinledger transfer --from OLD_UID --to NEW_UID --reason "lost guest account; two orders checked"`,
		Args:    flagsOnly,
	}
	cmd.Flags().StringVar(&r.From, "from", "", "the `UID` whose wallet is emptied")
	cmd.Flags().StringVar(&r.To, "to", "", "the `UID` that receives it")
	keyFlag(cmd, &r.Key)
	requireFlags(cmd, "from", "to")
	o.groundsFlags(cmd, &r.Justification)
	o.signInFlags(cmd)
	return o.backendCommand(cmd, func(ctx context.Context, _ []string) error {
		d, err := o.open(ctx, o.asOperator)
		if err != nil {
			return err
		}
		return d.Transfer(ctx, r)
	})
}
