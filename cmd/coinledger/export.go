package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/coinledger/coinledger/internal/cli/books"
	"github.com/coinledger/coinledger/internal/cli/console"
	"github.com/coinledger/coinledger/shared/platform/db"
)

func init() { root.AddCommand(exportCommand()) }

func exportCommand() *cobra.Command {
	var asCSV, schema bool
	cmd := &cobra.Command{
		Use:   "export [entries|purchases]",
		Short: "Stream a period's entries or purchases, for BigQuery or a spreadsheet",
		Long: `Print a period's entries (the default) or purchases, as JSON Lines or CSV.
docs/reports.md shows how to load them into BigQuery.

` + databaseHelp,
		Example:   "  coinledger export purchases --month 2026-12 > purchases.jsonl\n  coinledger export purchases --schema > purchases.schema.json",
		ValidArgs: []string{"entries", "purchases"},
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
	}
	flags := addPeriodFlags(cmd)
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print CSV and not JSON Lines")
	cmd.Flags().BoolVar(&schema, "schema", false, "print the BigQuery schema and no rows")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		export := books.Exports[append(args, "entries")[0]]
		if schema {
			return (&console.Console{Out: cmd.OutOrStdout(), JSON: true}).Result(export.Schema)
		}
		return flags.read(cmd, func(d db.DB, period books.Period) error {
			if err := export.Write(cmd.Context(), d, period, cmd.OutOrStdout(), asCSV); err != nil {
				return fmt.Errorf("the export is incomplete: %w", err)
			}
			return nil
		})
	}
	return cmd
}
