package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/coinledger/coinledger/internal/cli/desk"
	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/catalogstore"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
)

func init() { root.AddCommand(catalogCommand(realWorld)) }

func catalogCommand(w outsideWorld) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "catalog",
		Short: "Change the catalog without a deploy, and see its versions",
		Long:  "These commands call publishCatalog as gcloud's Google account, which IAM must allow to invoke it.",
	}
	cmd.AddCommand(publishCommand(w),
		readCatalogCommand(w, "show", "Print the catalog in force, as a file that can be published", "print version `N` instead", (*desk.Desk).ShowCatalog),
		readCatalogCommand(w, "history", "List the published versions, newest first", "start the list at version `N`", (*desk.Desk).CatalogHistory))
	return cmd
}

// versionFlag adds --version. The function that it returns gives nil if the flag wasn't passed.
func versionFlag(cmd *cobra.Command, usage string) func() *api.Int {
	number := cmd.Flags().Int64("version", 0, usage)
	return func() *api.Int {
		if !cmd.Flags().Changed("version") {
			return nil
		}
		return new(api.Int(*number))
	}
}

func publishCommand(w outsideWorld) *cobra.Command {
	o := newDeskOperation(w)
	var r catalogstore.Request
	cmd := &cobra.Command{
		Use:   "publish [FILE]",
		Short: "Show what a catalog would change, ask, and put it in force",
		Long: "FILE is YAML or JSON, or - for standard input. The default is the configuration file, whose other settings are ignored.\n" +
			"A FILE that ends in .csv or .tsv is a spreadsheet, whose rows add or change items in the catalog in force.",
		Example: "  coinledger catalog publish --config studio.yaml\n  coinledger catalog publish --config studio.yaml shop.json\n" +
			"  coinledger catalog publish --config studio.yaml items.csv\n" +
			"  coinledger catalog publish --config studio.yaml --version 7",
		Args: cobra.MaximumNArgs(1),
	}
	version := versionFlag(cmd, "go back to version `N`, by publishing it again; 0 is the deployed file's catalog")
	cmd.Flags().StringVar(&r.Reason, "reason", "", "`TEXT` for the history and the audit")
	cmd.Flags().BoolVar(&r.DryRun, "dry-run", false, "show the changes, and stop")
	o.confirmFlags(cmd)
	return o.backendCommand(cmd, func(ctx context.Context, args []string) error {
		if r.Version = version(); r.Version != nil && len(args) > 0 {
			return errors.New("pass either a file or --version")
		}
		path := append(args, cmp.Or(o.configPath, defaultConfigPath))[0]
		isSheet := slices.Contains([]string{".csv", ".tsv"}, strings.ToLower(filepath.Ext(path)))
		var text []byte
		if r.Version == nil {
			var err error
			if text, err = o.console.ReadFile(ctx, path, configfile.MaxCatalogSize); err == nil && !isSheet {
				r.Catalog = string(text)
				_, err = configfile.ParseCatalog(text, time.Now())
			}
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
		d, err := o.open(ctx, o.asGoogleUser)
		if err != nil {
			return err
		}
		if isSheet {
			return d.PublishItems(ctx, r, path, text)
		}
		return d.PublishCatalog(ctx, r)
	})
}

func readCatalogCommand(w outsideWorld, name, short, versionUsage string, run func(*desk.Desk, context.Context, *api.Int) error) *cobra.Command {
	o := newDeskOperation(w)
	cmd := &cobra.Command{Use: name, Short: short, Args: flagsOnly}
	version := versionFlag(cmd, versionUsage)
	return o.backendCommand(cmd, func(ctx context.Context, _ []string) error {
		d, err := o.open(ctx, o.asGoogleUser)
		if err != nil {
			return err
		}
		return run(d, ctx, version())
	})
}
