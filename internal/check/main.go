// Command check runs the simulation and the benchmark. It is for contributors:
//
//	go run ./internal/check simulate
//	go run ./internal/check bench
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	root := &cobra.Command{Use: "check", Short: "Test and measure coinledger", SilenceUsage: true, SilenceErrors: true}
	root.AddCommand(benchCommand(), simulateCommand())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := root.ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "check:", err)
		os.Exit(1)
	}
}
