package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/coinledger/coinledger/internal/cli/doctor"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

func init() { root.AddCommand(doctorCommand(realWorld)) }

func doctorCommand(w outsideWorld) *cobra.Command {
	o := newDeskOperation(w)
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the configuration, the deployed functions, the secrets and the stores' credentials",
		Long: "Says how to fix each failure. Changes no setting, and runs the two scheduled jobs once.\n" +
			"Uses your Application Default Credentials, and gcloud's Google account.",
		Example: "  coinledger doctor --config studio.yaml",
		Args:    flagsOnly,
	}
	return o.backendCommand(cmd, func(ctx context.Context, _ []string) error {
		p := doctor.Patient{Sandbox: o.sandbox != "", Transport: o.transport, Credentials: o.credentials(ctx), Getenv: os.Getenv}
		p.Identity = func(ctx context.Context) (redact.Secret, error) { return o.asGoogleUser(ctx, "") }
		p.Config, p.BaseURL, p.ConfigError = o.backend()
		report := doctor.Examine(ctx, p)
		if err := o.console.Result(report, report.Table()); err != nil || report.OK {
			return err
		}
		return reported{errors.New("some checks failed")}
	})
}
