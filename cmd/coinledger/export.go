package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/coinledger/coinledger/internal/cli/books"
	"github.com/coinledger/coinledger/internal/cli/console"
)

func init() { root.AddCommand(exportCommand()) }

func exportCommand() *cobra.Command {
	var asCSV, schema bool
	cmd := &cobra.Command{
		Use:   "export [entries|purchases|balances]",
		Short: "Stream a period's entries, purchases or balances, for BigQuery or a spreadsheet",
		Long: `Print a period's entries (the default) or purchases, as JSON Lines or CSV.
balances prints each wallet's coins and their value at the period's end. For that
--until is enough, and without a period it prints them as they are now.
docs/reports.md shows how to load them into BigQuery.

` + databaseHelp,
		Example:   "  coinledger export purchases --month 2026-12 > purchases.jsonl\n  coinledger export purchases --schema > purchases.schema.json",
		ValidArgs: []string{"entries", "purchases", "balances"},
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
	}
	flags := addPeriodFlags(cmd)
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print CSV and not JSON Lines")
	cmd.Flags().BoolVar(&schema, "schema", false, "print the BigQuery schema and no rows")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := append(args, "entries")[0]
		export := books.Exports[name]
		flags.endOnly = name == "balances"
		if schema {
			return (&console.Console{Out: cmd.OutOrStdout(), JSON: true}).Result(export.Schema)
		}
		return flags.read(cmd, func(source books.Source, period books.Period) error {
			if err := export.Write(cmd.Context(), source, period, cmd.OutOrStdout(), asCSV); err != nil {
				return fmt.Errorf("the export is incomplete: %w", err)
			}
			return nil
		})
	}
	return cmd
}
