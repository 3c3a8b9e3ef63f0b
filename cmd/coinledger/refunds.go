package main

import (
	"context"

	"github.com/spf13/cobra"
)

func init() { root.AddCommand(refundsCommand(realWorld)) }

func refundsCommand(w outsideWorld) *cobra.Command {
	o := newDeskOperation(w)
	cmd := &cobra.Command{
		Use:   "refunds",
		Short: "List refunds of your previous backend's purchases for which nothing was taken back",
		Args:  flagsOnly,
	}
	o.signInFlags(cmd)
	return o.backendCommand(cmd, func(ctx context.Context, _ []string) error {
		d, err := o.open(ctx, o.asOperator)
		if err != nil {
			return err
		}
		return d.UnmatchedRefunds(ctx)
	})
}
