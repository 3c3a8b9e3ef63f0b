package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/time/rate"

	"github.com/coinledger/coinledger/internal/check/audit"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

func init() { root.AddCommand(auditCommand()) }

func auditCommand() *cobra.Command {
	var configFile string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Check every wallet and purchase in the database",
		Long: `Check from stored state alone that every balance equals its entries, no spend
overdrew, each purchase is credited once, transfers cancel, and each entitlement
has a cause. It only reads, and the database may be in use.

It reads the emulator if FIRESTORE_EMULATOR_HOST is set, and otherwise the
configured project with Application Default Credentials. Findings go to standard
output and progress to standard error. The exit status is 0 only if all is sound.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withDatabase(cmd, configFile, func(cfg *config.Config, database db.DB) error {
				cmd.PrintErrf("Auditing database %s of project %s\n", cfg.Database, cfg.Project)
				return runAudit(cmd, database, asJSON)
			})
		},
	}
	cmd.Flags().StringVar(&configFile, "config", "coinledger.yaml", "the configuration `file`, for its project and database")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object a line: each finding, and then the summary")
	return cmd
}

func runAudit(cmd *cobra.Command, database db.DB, asJSON bool) error {
	var unwritten error
	emit := func(key string, value any, text string) {
		var err error
		if asJSON {
			err = json.NewEncoder(cmd.OutOrStdout()).Encode(map[string]any{key: value})
		} else {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), text)
		}
		if err != nil {
			unwritten = err
		}
	}
	progress := rate.Sometimes{Interval: 2 * time.Second}
	summary, err := audit.Run(cmd.Context(), database, audit.Options{
		Workers:   32,
		Found:     func(f audit.Finding) { emit("finding", f, f.String()) },
		Unsettled: func(path doc.Path) { emit("unsettled", path, fmt.Sprintf("kept changing: %q", path)) },
		Progress:  func(s audit.Summary) { progress.Do(func() { cmd.PrintErrf("So far: %v\n", s) }) },
	})
	if err != nil {
		return fmt.Errorf("the audit is incomplete: %w", err)
	}
	emit("summary", summary, fmt.Sprintf("Checked %v", summary))
	switch {
	case summary.Findings > 0:
		return fmt.Errorf("the audit failed; findings: %d", summary.Findings)
	case summary.Unsettled > 0:
		return errors.New("some documents kept changing and could not be checked; run the audit again")
	}
	return unwritten
}
