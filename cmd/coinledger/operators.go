package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"golang.org/x/oauth2"

	"github.com/coinledger/coinledger/internal/cli/console"
	"github.com/coinledger/coinledger/internal/cli/desk"
	"github.com/coinledger/coinledger/internal/cli/operators"
	"github.com/coinledger/coinledger/internal/cli/signin"
)

func init() { root.AddCommand(operatorsCommand(realWorld)) }

func operatorsCommand(w outsideWorld) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "operators",
		Short: "Choose who may use the support console and its commands",
		Long:  "Sets the claims coinOperator, coinAllowance and coinCatalog on a Firebase account, using your Application Default Credentials.",
		// Runnable, or a misspelt "remove" would print the help and succeed.
		RunE: func(*cobra.Command, []string) error { return errors.New("operators takes list, add or remove") },
	}
	cmd.AddCommand(addOperatorCommand(w), removeOperatorCommand(w), listOperatorsCommand(w))
	return cmd
}

func addOperatorCommand(w outsideWorld) *cobra.Command {
	o := operation{outsideWorld: w}
	var rights operators.Rights
	cmd := &cobra.Command{Use: "add UID|EMAIL", Short: "Make an account an operator, or change what it may do", Args: cobra.ExactArgs(1)}
	cmd.Flags().Var(amountFlag{amounts: &rights.Allowance}, "allowance", "what they may give or take in a UTC day: 1000, or coins=1000,gold=50, or 0 for nothing")
	publishes := cmd.Flags().Bool("catalog", false, "let them publish the catalog from the console; --catalog=false takes that away")
	return o.accountsCommand(cmd, func(ctx context.Context, accounts operators.Accounts, where string, args []string) error {
		if cmd.Flags().Changed("catalog") {
			rights.Catalog = publishes
		}
		status, err := accounts.Add(ctx, args[0], rights)
		if err != nil {
			return err
		}
		t := console.Sentence("%s is an operator in %s from their next sign-in.", status.Name(), where)
		t.Add("Daily allowance: " + describeAllowance(status))
		if status.Catalog {
			t.Add("They may publish the catalog.")
		}
		if rights.Changes() {
			t.Add("Their tokens are revoked, so earlier rights no longer work.")
		}
		return o.console.Result(status, t)
	})
}

func removeOperatorCommand(w outsideWorld) *cobra.Command {
	o := operation{outsideWorld: w}
	cmd := &cobra.Command{Use: "remove UID|EMAIL", Short: "Take the claims away, and revoke the account's tokens", Args: cobra.ExactArgs(1)}
	return o.accountsCommand(cmd, func(ctx context.Context, accounts operators.Accounts, where string, args []string) error {
		status, err := accounts.Remove(ctx, args[0])
		if err != nil {
			return err
		}
		return o.console.Result(status, console.Sentence("%s is no operator in %s, and their tokens are revoked.", status.Name(), where))
	})
}

func listOperatorsCommand(w outsideWorld) *cobra.Command {
	const progressEvery = 50_000
	o := operation{outsideWorld: w}
	cmd := &cobra.Command{Use: "list", Short: "List the operators and what they may do", Args: cobra.NoArgs}
	return o.accountsCommand(cmd, func(ctx context.Context, accounts operators.Accounts, where string, _ []string) error {
		said := 0
		found, err := accounts.List(ctx, func(read int) {
			if read >= said+progressEvery {
				said = read
				o.console.Say("Read %d accounts.", read)
			}
		})
		if err != nil {
			return err
		}
		t := console.Table{Header: []string{"UID", "EMAIL", "DAILY ALLOWANCE", "PUBLISHES", "DISABLED"}}
		for _, status := range found {
			t.Add(status.UID, status.Email, describeAllowance(status), status.Catalog, status.Disabled)
		}
		if len(found) == 0 {
			t = console.Sentence("There are no operators in %s.", where)
		}
		return o.console.Result(map[string]any{"operators": found}, t)
	})
}

func describeAllowance(s operators.Status) string {
	if len(s.Allowance) == 0 {
		return "none"
	}
	return desk.Describe(s.Allowance)
}

// accountsCommand is backendCommand for a command that administers Firebase Auth. where names that for a person.
func (o *operation) accountsCommand(cmd *cobra.Command, run func(ctx context.Context, accounts operators.Accounts, where string, args []string) error) *cobra.Command {
	return o.backendCommand(cmd, func(ctx context.Context, args []string) error {
		emulator := authEmulatorHost()
		switch {
		case o.sandbox == "" && emulator != "":
			// Or a removal could seem done while the real account kept its claim.
			return errors.New("FIREBASE_AUTH_EMULATOR_HOST is set; unset it to use the deployed project, or pass --sandbox URL to use the emulator")
		case o.sandbox != "" && emulator == "":
			return errors.New("without FIREBASE_AUTH_EMULATOR_HOST the sandbox keeps no accounts; with --sandbox you are an operator already")
		}
		project, _, err := o.project(ctx)
		if err != nil {
			return err
		}
		where, tokens := project, o.credentials(ctx)
		if emulator != "" {
			where, tokens = "the Auth emulator", oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "owner"})
		}
		toolkit := signin.Toolkit{HTTP: signin.Authorized(o.transport, tokens), Emulator: emulator}
		return run(ctx, operators.Accounts{Toolkit: toolkit, Project: project}, where, args)
	})
}
