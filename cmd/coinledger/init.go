package main

import (
	"context"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/coinledger/coinledger/internal/cli/console"
	"github.com/coinledger/coinledger/internal/cli/deploy"
	"github.com/coinledger/coinledger/internal/cli/starter"
	"github.com/coinledger/coinledger/shared/ledger/config"
)

func init() { root.AddCommand(initCommand()) }

func initCommand() *cobra.Command {
	var o operation
	var path, project, region string
	var firebaseOnly bool
	cmd := &cobra.Command{
		Use:     "init",
		Short:   "Write a new configuration, and what 'firebase deploy' needs beside it",
		Long:    "Writes a configuration and a firebase.json. It never overwrites a file of yours.",
		Example: "  coinledger init --project my-game --region us-central1",
		Args:    flagsOnly,
	}
	cmd.Flags().StringVar(&path, "config", defaultConfigPath, "the `FILE` to write")
	cmd.Flags().StringVar(&project, "project", "", "the Firebase project's `ID` (default: ask)")
	cmd.Flags().StringVar(&region, "region", "", "the `REGION` of the functions and the database, which is permanent (default: ask)")
	cmd.Flags().BoolVar(&firebaseOnly, "firebase-only", false, "only write what 'firebase deploy' needs, for a configuration that exists")
	cmd.MarkFlagsMutuallyExclusive("firebase-only", "project")
	cmd.MarkFlagsMutuallyExclusive("firebase-only", "region")
	return o.command(cmd, func(ctx context.Context, _ []string) (err error) {
		var cfg *config.Config
		var steps console.Table
		if firebaseOnly {
			cfg, err = loadConfig(path)
		} else {
			cfg, err = starter.Write(ctx, &o.console, path, project, region)
			steps.Add("Wrote " + path + ". Fill in your apps, products and items. Then try it:")
			steps.Add("  coinledger sandbox --config " + shellWord(runtime.GOOS, path))
		}
		if err != nil {
			return err
		}
		command, err := deploy.PrepareFirebase(deploy.Coinledger, cfg, path)
		switch folder := filepath.Dir(path); {
		case err != nil && firebaseOnly:
			return err
		case err != nil:
			command = "coinledger deploy --config " + shellWord(runtime.GOOS, path)
			steps.Add("Nothing was set up for 'firebase deploy' (" + err.Error() + "). To deploy:")
		case folder != ".":
			steps.Add("To deploy, run this in " + folder + ":")
		default:
			steps.Add("To deploy:")
		}
		steps.Add("  " + command)
		if _, notFound := exec.LookPath("coinledger"); notFound != nil && err == nil {
			steps.Add("That runs coinledger, so first put this program in a folder on your PATH.")
		}
		return o.console.Result(map[string]string{"config": path, "project": cfg.Project, "region": cfg.Region, "deploy": command}, steps)
	})
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

// shellWord quotes text so that it can be pasted into that system's shell as one argument.
func shellWord(system, text string) string {
	if plainWord.MatchString(text) {
		return text
	} else if system == "windows" { // cmd.exe knows no single quotes, and a path there holds no double ones
		return `"` + text + `"`
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
