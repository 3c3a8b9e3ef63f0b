package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/coinledger/coinledger/internal/check/bench"
)

func benchCommand() *cobra.Command {
	o := bench.Defaults()
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Prove exactly-once under contention, and measure cost and speed",
		Long: `Run sandboxes on Google's Firestore emulator, load them over HTTP, judge the
outcome from Firestore, and print each figure beside its target. Run it in the
repository. The parts:

  race     20 requests at once on each number of instances: identical spends,
           distinct spends, copies of a receipt, a promo code; and the spends
           again on RunTransaction, queued per uid
  history  what a spend costs in a long wallet and in a short one
  node     CPU, start time and memory of spendCoins against a Node function;
           first run "npm ci" in internal/check/bench/node
  memory   many uids through one instance
  outage   what a pass of reconciliation costs while Play is down, and how many
           purchases it credits afterwards, on a fast clock
  junk     the Play calls that made-up tokens cause, and what real buyers notice
  audit    what the auditor reads for a wallet that has been through transfers
  bodies   each function's peak memory under 80 of its worst requests at once
  catalog  a spend's RPCs, CPU, memory and cold start with a large published
           catalog
  books    the memory and CPU of import and report, and a report's reads
  calls    each call's CPU on a large wallet against a small one
  prices   the CPU and the bytes of getWallet with 20,000 prices
  orders   the peak memory under six of the largest orders at once

All but race, history, outage, junk and audit need Linux. Times mean something only on a
quiet machine. The exit status is 0 only if every target is met.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			o.Progress = cmd.ErrOrStderr()
			report, err := bench.Run(cmd.Context(), o)
			if len(report.Figures) > 0 {
				_, unwritten := fmt.Fprint(cmd.OutOrStdout(), report)
				err = errors.Join(err, unwritten)
			}
			if err == nil && report.Missed() > 0 {
				return fmt.Errorf("%d of %d targets were missed", report.Missed(), len(report.Figures))
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Program, "program", "", "the coinledger `executable` to measure (default: build it from this repository)")
	flags.StringSliceVar(&o.Parts, "parts", o.Parts, "the parts to run")
	flags.IntSliceVar(&o.Instances, "instances", o.Instances, "race: the numbers of sandbox processes")
	flags.IntVar(&o.Accounts, "accounts", o.Accounts, "race: accounts per scenario")
	flags.IntVar(&o.Rounds, "rounds", o.Rounds, "race: rounds per account, for each of two items")
	flags.DurationVar(&o.RPCDelay, "rpc-delay", o.RPCDelay, "added to every call of the database (race, outage) or the store (race)")
	flags.IntVar(&o.Entries, "entries", o.Entries, "history: entries in the long wallet; calls: twice those of the large one")
	flags.IntVar(&o.Spends, "spends", o.Spends, "node, catalog: spends measured, after as many to warm up")
	flags.IntVar(&o.Starts, "starts", o.Starts, "node, catalog: starts, of which the median counts")
	flags.IntVar(&o.UIDs, "uids", o.UIDs, "memory, books: distinct players")
	flags.IntVar(&o.Items, "items", o.Items, "catalog: items, in 20 currencies")
	flags.IntVar(&o.Purchases, "purchases", o.Purchases, "outage: purchases while Play is down")
	flags.IntVar(&o.Guests, "guests", o.Guests, "junk: guests, who send 30 tokens each")
	flags.IntVar(&o.ClockSpeed, "clock-speed", o.ClockSpeed, "outage, junk: how many times faster than real time the clock runs")
	return cmd
}
