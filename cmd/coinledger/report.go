package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/time/rate"

	"github.com/coinledger/coinledger/internal/cli/books"
	"github.com/coinledger/coinledger/internal/cli/console"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/platform/db"
)

func init() { root.AddCommand(reportCommand()) }

// periodFlags are the flags that report and export share.
type periodFlags struct {
	configFile, month, from, until, zone string
	endOnly                              bool // the command needs no start
}

func addPeriodFlags(cmd *cobra.Command) *periodFlags {
	f := &periodFlags{}
	cmd.Flags().StringVar(&f.configFile, "config", "coinledger.yaml", "the configuration `file`, for its project and database")
	cmd.Flags().StringVar(&f.month, "month", "", "the period, such as 2026-12")
	cmd.Flags().StringVar(&f.from, "from", "", "the period's first day, or an RFC 3339 time")
	cmd.Flags().StringVar(&f.until, "until", "", "the day after the period's last, or an RFC 3339 time")
	cmd.Flags().StringVar(&f.zone, "zone", "", "the time zone in which days begin, such as Asia/Tokyo (default: the catalog's timeZone)")
	return f
}

func (f *periodFlags) period(zone string) (books.Period, error) {
	if f.endOnly {
		return books.ParseEnd(f.month, f.from, f.until, zone, time.Now())
	}
	return books.ParsePeriod(f.month, f.from, f.until, zone)
}

func (f *periodFlags) read(cmd *cobra.Command, read func(books.Source, books.Period) error) error {
	// Mistakes in the flags are named before the database is asked for the zone.
	if _, err := f.period(f.zone); err != nil {
		return err
	}
	return withDatabase(cmd, f.configFile, func(cfg *config.Config, d db.DB) error {
		latest, err := boot.New(cfg, slog.New(slog.DiscardHandler), nil, d, nil, time.Now).LatestCatalog(cmd.Context())
		if err != nil {
			return err
		}
		period, err := f.period(cmp.Or(f.zone, latest.TimeZone))
		if err != nil {
			return err
		}
		return read(books.Source{Project: cfg.Project, DB: d, Catalog: latest, Now: time.Now()}, period)
	})
}

func reportCommand() *cobra.Command {
	var asCSV, asHTML bool
	out := &console.Console{}
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Close a period's books",
		Long: `Report a period: how each currency's paid and free balances moved, the unspent
paid coins and their value, deferred and recognised revenue, spends by item, and
debt. It only reads, and players may be playing. docs/reports.md explains each figure.

` + databaseHelp,
		Example: "  coinledger report --month 2026-12 --html > december.html",
		Args:    cobra.NoArgs,
	}
	flags := addPeriodFlags(cmd)
	cmd.Flags().BoolVar(&out.JSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print CSV, with one figure a row")
	cmd.Flags().BoolVar(&asHTML, "html", false, "print one HTML page, with charts")
	cmd.MarkFlagsMutuallyExclusive("json", "csv", "html")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		out.Out, out.Err = cmd.OutOrStdout(), cmd.ErrOrStderr()
		return flags.read(cmd, func(source books.Source, period books.Period) error {
			progress := rate.Sometimes{Interval: 2 * time.Second}
			progress.Do(func() {}) // a quick report shows none
			report, err := books.Build(cmd.Context(), source, period, func(wallets int64) {
				progress.Do(func() { out.Say("%d wallets so far", wallets) })
			})
			switch {
			case err != nil:
				return fmt.Errorf("no report was made: %w", err)
			case asCSV:
				return report.WriteCSV(out.Out)
			case asHTML:
				return report.WriteHTML(out.Out)
			}
			return out.Result(report, report.Tables()...)
		})
	}
	return cmd
}
