package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/coinledger/coinledger/internal/cli/console"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
)

// release is set by the linker in a release build. See .goreleaser.yaml.
var release string

// version names this build: the release, or else the module's version as Go recorded it.
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func versionLine() string {
	return fmt.Sprintf("coinledger %s (stored format %d, %s, %s/%s)", version(), wallet.Format, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func init() {
	root.Version = versionLine()
	root.SetVersionTemplate("{{.Version}}\n")
	root.AddCommand(versionCommand())
}

func versionCommand() *cobra.Command {
	var o operation
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print this program's version, and the format that it stores data in",
		Args:  flagsOnly,
	}
	return o.command(cmd, func(context.Context, []string) error {
		return o.console.Result(map[string]any{"version": version(), "format": wallet.Format}, console.Sentence("%s", versionLine()))
	})
}
