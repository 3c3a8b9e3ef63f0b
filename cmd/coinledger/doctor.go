package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/coinledger/coinledger/internal/doctor"
)

func init() { root.AddCommand(doctorCommand(realWorld)) }

func doctorCommand(w outsideWorld) *cobra.Command {
	o := operation{outsideWorld: w}
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check the configuration, the secrets and the stores' credentials",
		Long:    "Changes nothing, and names the mend for each failure. Uses your Application Default Credentials.",
		Example: "  coinledger doctor --config studio.yaml",
		Args:    flagsOnly,
	}
	return o.backendCommand(cmd, func(ctx context.Context, _ []string) error {
		p := doctor.Patient{Sandbox: o.sandbox != "", Transport: o.transport, Credentials: o.credentials(ctx), Getenv: os.Getenv}
		p.Config, p.BaseURL, p.ConfigError = o.backend()
		report := doctor.Examine(ctx, p)
		if err := o.console.Result(report, report.Table()); err != nil || report.OK {
			return err
		}
		return reported{errors.New("some checks failed")}
	})
}
