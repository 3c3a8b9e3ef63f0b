// Command coinledger runs the sandbox, and operates a deployed backend.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

const repository = "https://github.com/coinledger/coinledger"

// Each command's file adds it to root.
var root = &cobra.Command{
	Use:           "coinledger",
	Short:         "The coin backend for Firebase apps",
	Long:          "The coin backend for Firebase apps.\n\nThe manual (docs/) is in " + repository,
	SilenceUsage:  true,
	SilenceErrors: true,
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := root.ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "coinledger:", err)
		os.Exit(1)
	}
}
