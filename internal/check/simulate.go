package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/coinledger/coinledger/internal/check/simulation"
)

func simulateCommand() *cobra.Command {
	var options simulation.Options
	var world int
	command := &cobra.Command{
		Use:   "simulate",
		Short: "Test the guarantees under races, crashes and outages",
		Long: `Runs players, servers, operators and both stores against the real handlers, in memory,
while commits conflict, instances die, stores fail and notifications go astray,
and holds the books against an independent model. The same seed gives the same run.

It fails if a guarantee breaks, or if some kind of operation or fault never
occurred, which takes about ten thousand operations.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("world") {
				return simulate(cmd, options)
			}
			if world < 1 {
				return fmt.Errorf("--world counts from 1, so it can't be %d", world)
			}
			trace, err := simulation.Replay(options, world)
			_, _ = fmt.Fprint(cmd.OutOrStdout(), trace)
			return err
		},
	}
	command.Flags().Uint64Var(&options.Seed, "seed", 1, "decides everything that happens")
	command.Flags().IntVar(&options.Operations, "operations", 20_000, "how many to run, at least")
	command.Flags().IntVar(&world, "world", 0, "replay only this world of the run, and print its trace")
	return command
}

func simulate(cmd *cobra.Command, options simulation.Options) error {
	began := time.Now()
	shown := began
	options.Progress = func(r simulation.Report) {
		if time.Since(shown) > 10*time.Second {
			shown = time.Now()
			cmd.PrintErrf("%d of %d operations\n", r.Operations, options.Operations)
		}
	}
	report, err := simulation.Run(cmd.Context(), options)
	for _, f := range report.Failures {
		cmd.PrintErrf("%s\n  replay: go run ./internal/check simulate --seed %d --world %d\n", f.Reason, options.Seed, f.World)
	}
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	for _, kind := range slices.Sorted(maps.Keys(report.Counts)) {
		_, _ = fmt.Fprintf(out, "%9d  %s\n", report.Counts[kind], kind)
	}
	_, _ = fmt.Fprintf(out, "\nEvery guarantee held over %d operations and %d requests in %d worlds.\nDigest %s\n",
		report.Operations, report.Requests, report.Worlds, report.Digest)
	cmd.PrintErrf("%.0f operations a second\n", float64(report.Operations)/time.Since(began).Seconds())
	if missing := report.Missing(); len(missing) > 0 {
		return fmt.Errorf("raise --operations, since these never occurred: %s", strings.Join(missing, "; "))
	}
	return nil
}
