package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/cli/desk"
	"github.com/coinledger/coinledger/internal/cli/signin"
	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/stores"
)

const maxReceiptBytes = 128 << 10

// deskOperation is an operation that calls the functions.
type deskOperation struct {
	operation
	email, apiKey, receiptFile string
}

func newDeskOperation(w outsideWorld) *deskOperation {
	return &deskOperation{operation: operation{outsideWorld: w}}
}

func (o *deskOperation) signInFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.email, "email", "", "your operator account's `ADDRESS` (default $COINLEDGER_EMAIL)")
	cmd.Flags().StringVar(&o.apiKey, "api-key", "", "the project's web API `KEY` (default $COINLEDGER_API_KEY)")
}

// purchaseFlags adds the ways to name a purchase. Exactly one of them, or of
// the flags in others, must be given.
func (o *deskOperation) purchaseFlags(cmd *cobra.Command, sub *desk.Subject, others ...string) {
	flags := cmd.Flags()
	flags.StringVar(&sub.OrderID, "order", "", "the order `NUMBER` in the store's email; needs --store")
	flags.StringVar(&o.receiptFile, "receipt-file", "", "a `FILE` with the Play token or Apple JWS, or - for standard input; needs --store")
	flags.StringVar(&sub.ReceiptID, "receipt-id", "", "the `ID` of a purchase's record")
	flags.StringVar(&sub.Store, "store", "", "the `STORE`: "+storeNames(""))
	flags.StringVar(&sub.PackageName, "package", "", "a Play receipt's package `NAME`, if several are configured")
	ways := append(others, "order", "receipt-file", "receipt-id")
	cmd.MarkFlagsOneRequired(ways...)
	cmd.MarkFlagsMutuallyExclusive(ways...)
}

func (o *deskOperation) groundsFlags(cmd *cobra.Command, g *api.Justification) {
	cmd.Flags().StringVar(&g.Reason, "reason", "", "`TEXT` for the audit: why, and what you checked")
	cmd.Flags().StringVar(&g.Ticket, "ticket", "", "the support ticket's `ID`, for the audit")
	cmd.Flags().BoolVar(&g.DryRun, "dry-run", false, "show what would happen, and stop")
	o.confirmFlags(cmd, "reason")
}

func keyFlag(cmd *cobra.Command, key *string) {
	cmd.Flags().StringVar(key, "key", "", "the idempotency `KEY`: runs with the same one act once (default: a new one)")
}

func (o *deskOperation) confirmFlags(cmd *cobra.Command, required ...string) {
	cmd.Flags().BoolVar(&o.console.Yes, "yes", false, "act without asking")
	requireFlags(cmd, required...)
}

func requireFlags(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}

// storeNames lists the stores whose names are fixed, each after a prefix.
func storeNames(prefix string) string {
	var names []string
	for _, s := range stores.All {
		if s.Names == nil {
			names = append(names, prefix+string(s.Name))
		}
	}
	return strings.Join(names, " or ")
}

// readPurchase completes a subject, before anyone is asked for a password.
func (o *deskOperation) readPurchase(ctx context.Context, sub *desk.Subject) error {
	if sub.Store == "" && (sub.OrderID != "" || o.receiptFile != "") {
		return errors.New("pass " + storeNames("--store "))
	}
	for _, s := range stores.All {
		if string(s.Name) == sub.Store && s.UpperCaseOrders {
			sub.OrderID = strings.ToUpper(sub.OrderID)
		}
	}
	if o.receiptFile == "" {
		return nil
	}
	data, err := o.console.ReadFile(ctx, o.receiptFile, maxReceiptBytes)
	if err != nil {
		return fmt.Errorf("--receipt-file: %w", err)
	}
	if sub.Receipt = strings.TrimSpace(string(data)); sub.Receipt == "" {
		return errors.New("--receipt-file: it is empty")
	}
	return nil
}

// open connects to the backend, with the token that identify gives for its project.
func (o *deskOperation) open(ctx context.Context, identify func(ctx context.Context, project string) (redact.Secret, error)) (*desk.Desk, error) {
	project, baseURL, err := o.project(ctx)
	if err != nil {
		return nil, err
	}
	d := &desk.Desk{Console: &o.console, Functions: call.Client{BaseURL: baseURL, HTTP: signin.Client(o.transport)}, Where: project}
	if o.sandbox != "" {
		d.Where = "the sandbox"
	}
	d.Token, err = identify(ctx, project)
	return d, err
}

// flagsOnly is cobra.NoArgs without the echo: a stray argument may be a receipt.
func flagsOnly(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes only flags; see --help", cmd.Name())
	}
	return nil
}
