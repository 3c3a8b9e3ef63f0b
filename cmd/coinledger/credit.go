package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/coinledger/coinledger/internal/cli/desk"
)

func init() { root.AddCommand(creditCommand(realWorld)) }

func creditCommand(w outsideWorld) *cobra.Command {
	o := newDeskOperation(w)
	var r desk.Credit
	cmd := &cobra.Command{
		Use:     "credit",
		Short:   "Credit a purchase that the store confirms to the player you vouch for",
		Long:    "Shows a dry run, asks, and credits. docs/support.md#when-you-may-credit says when you may.",
		Example: `  coinledger credit --uid UID --store app_store --order MT0ABC1234 --reason "paid as a guest; receipt email checked"`,
		Args:    flagsOnly,
	}
	cmd.Flags().StringVar(&r.UID, "uid", "", "the `UID` of the player to credit")
	cmd.Flags().StringVar(&r.ProductID, "product", "", "the product's `ID`; needed if the order holds several")
	requireFlags(cmd, "uid")
	o.purchaseFlags(cmd, &r.Subject)
	o.groundsFlags(cmd, &r.Justification)
	o.signInFlags(cmd)
	return o.backendCommand(cmd, func(ctx context.Context, _ []string) error {
		if err := o.readPurchase(ctx, &r.Subject); err != nil {
			return err
		}
		d, err := o.open(ctx, o.asOperator)
		if err != nil {
			return err
		}
		return d.Credit(ctx, r)
	})
}
