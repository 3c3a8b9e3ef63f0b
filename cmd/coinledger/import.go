package main

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/time/rate"

	"github.com/coinledger/coinledger/internal/cli/books"
	"github.com/coinledger/coinledger/internal/cli/console"
	"github.com/coinledger/coinledger/internal/cli/importer"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/platform/db"
)

func init() { root.AddCommand(importCommand()) }

func importCommand() *cobra.Command {
	var configFile string
	var dryRun bool
	var writesPerSecond int
	out := &console.Console{}
	cmd := &cobra.Command{
		Use:   "import PLAYERS",
		Short: "Move players' balances and entitlements in from another backend",
		Long: `Move players in from a CSV or JSON Lines file, with the columns uid, paid, free
(or gold.paid, gold.free), entitlements, accountToken, paidValue, valueCurrency
and country.

It checks the whole file, shows its totals, and asks. It can be stopped and run
again, and players may be playing. A later import posts only the difference from
the one before. docs/moving-in.md is the guide.

` + databaseHelp,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			out.In, out.Out, out.Err = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
			if writesPerSecond < 1 {
				return fmt.Errorf("--writes-per-second must be at least 1, not %d", writesPerSecond)
			}
			return withDatabase(cmd, configFile, func(cfg *config.Config, database db.DB) error {
				return runImport(cmd.Context(), out, boot.New(cfg, slog.New(slog.DiscardHandler), nil, database, nil, time.Now), args[0], dryRun, writesPerSecond)
			})
		},
	}
	cmd.Flags().StringVar(&configFile, "config", "coinledger.yaml", "the configuration `file`, for its project and database")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what would be posted, and write nothing")
	cmd.Flags().IntVar(&writesPerSecond, "writes-per-second", importer.FirstWritesPerSecond, "the `rate` to start at, which grows by half every five minutes")
	cmd.Flags().BoolVar(&out.Yes, "yes", false, "don't ask")
	cmd.Flags().BoolVar(&out.JSON, "json", false, "print the result as JSON")
	return cmd
}

func runImport(ctx context.Context, out *console.Console, env *boot.Env, path string, dryRun bool, writesPerSecond int) error {
	source, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	latest, err := env.LatestCatalog(ctx)
	if err != nil {
		return err
	}
	file, err := importer.Check(source, latest)
	if err != nil {
		return fmt.Errorf("nothing was imported from %s:\n%w", path, err)
	}
	if err := out.Show(totalsTable(path, file.Totals)); err != nil {
		return err
	}
	if !dryRun {
		if err := out.Confirm(ctx, fmt.Sprintf("Import into database %s of project %s?", env.Config.Database, env.Config.Project)); err != nil {
			return err
		}
	}
	file.WritesPerSecond = writesPerSecond
	progress := rate.Sometimes{Interval: 2 * time.Second}
	result, err := file.Run(ctx, env, dryRun, func(done int) { progress.Do(func() { out.Say("%d of %d players", done, file.Players) }) })
	if err != nil {
		return fmt.Errorf("stopped after %d of %d players; run it again to go on: %w", result.Done(), file.Players, err)
	}

	t := console.Table{Title: "Imported"}
	if dryRun {
		t.Title = "Dry run: would import"
	}
	t.Add("players changed", result.Changed)
	t.Add("players unchanged", result.Unchanged)
	if result.Erased > 0 {
		t.Add("players left out, as they were erased", result.Erased)
	}
	addSums(&t, result.Posted)
	if result.Revoked > 0 {
		t.Add("entitlements taken away", result.Revoked)
	}
	err = out.Result(struct {
		File importer.Totals `json:"file"`
		importer.Result
		DryRun bool `json:"dryRun"`
	}{file.Totals, result, dryRun}, t)
	if err != nil {
		return err
	}
	return result.Unfinished()
}

func totalsTable(path string, totals importer.Totals) console.Table {
	t := console.Table{Title: "In " + path}
	t.Add("players", totals.Players)
	addSums(&t, totals.Balances)
	for _, currency := range slices.Sorted(maps.Keys(totals.ValueMicros)) {
		t.Add("value of paid coins", books.Decimal(totals.ValueMicros[currency], currency)+" "+currency)
	}
	t.Add("players in debt", totals.InDebt)
	t.Add("entitlements", totals.Entitlements)
	if totals.NotInCatalog > 0 {
		t.Add("of those, not in the catalog", totals.NotInCatalog)
	}
	t.Add("account tokens", totals.AccountTokens)
	return t
}

func addSums(t *console.Table, sums importer.Sums) {
	for _, currency := range slices.Sorted(maps.Keys(sums)) {
		t.Add(currency, fmt.Sprintf("%v paid, %v free", &sums[currency].Paid, &sums[currency].Free))
	}
}
