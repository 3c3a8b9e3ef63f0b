package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/coinledger/coinledger/shared/platform/callable"
)

func init() { root.AddCommand(eraseCommand(realWorld)) }

func eraseCommand(w outsideWorld) *cobra.Command {
	o := newDeskOperation(w)
	var uid string
	cmd := &cobra.Command{
		Use:     "erase",
		Short:   "Erase a deleted account's wallet, for good",
		Long:    "Asks, and calls eraseWallet as gcloud's Google account, which IAM must allow to invoke it.",
		Example: "  coinledger erase --uid UID",
		Args:    flagsOnly,
	}
	cmd.Flags().StringVar(&uid, "uid", "", "the player's `UID`")
	o.confirmFlags(cmd, "uid")
	return o.backendCommand(cmd, func(ctx context.Context, _ []string) error {
		if err := callable.CheckUID("--uid", uid); err != nil {
			return err
		}
		d, err := o.open(ctx, o.asGoogleUser)
		if err != nil {
			return err
		}
		return d.Erase(ctx, uid)
	})
}
