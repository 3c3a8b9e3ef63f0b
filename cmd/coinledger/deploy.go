package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/googleapis/gax-go/v2"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/coinledger/coinledger/internal/cli/console"
	"github.com/coinledger/coinledger/internal/cli/deploy"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

// maxSecret is Secret Manager's own limit.
const maxSecret = 64 << 10

func init() { root.AddCommand(deployCommand()) }

func deployCommand() *cobra.Command {
	var o operation
	var r deploy.Request
	var only []string
	var stage string
	cmd := &cobra.Command{
		Use:   "deploy",
		Short: "Deploy the functions, and all that they need, to your Firebase project",
		Long: "Runs gcloud and the Firebase CLI. Every step can be repeated, so after a failure, fix the cause and run it again.\n" +
			"'firebase deploy' does the same, in the folder that 'coinledger init' has prepared.",
		Example: "  coinledger deploy --dry-run\n  coinledger deploy --alert-email oncall@example.com",
		Args:    flagsOnly,
	}
	flags := cmd.Flags()
	flags.StringVar(&r.ConfigPath, "config", defaultConfigPath, "the configuration `FILE`")
	flags.StringVar(&r.AlertEmail, "alert-email", "", "send alerts to this `ADDRESS` from now on (default at first: your own)")
	flags.StringArrayVar(&only, "only", nil, "build the function `NAME`, even if it is unchanged, and no other")
	flags.BoolVar(&r.Force, "force", false, "build every function, even those that are unchanged")
	flags.IntVar(&r.Parallel, "parallel", 4, "build `N` functions at a time")
	flags.BoolVar(&r.Adopt, "adopt-database", false, "use a database that coinledger did not set up, such as a restored backup")
	flags.BoolVar(&r.DryRun, "dry-run", false, "print every command of a first run, and run none; needs no account")
	flags.StringVar(&stage, "stage", "", "only write each function's source to `DIR`/NAME; needs no account")
	flags.StringVar((*string)(&r.Hook), "hook", "", "")
	_ = flags.MarkHidden("hook") // only firebase.json uses it
	valued := []string{"config", "alert-email", "stage", "hook"}
	for _, s := range deploy.Coinledger.Secrets() {
		flags.String(s.Name, "", "a `FILE` that holds "+s.About+"; needed once, and to replace it")
		valued = append(valued, s.Name)
	}

	return o.command(cmd, func(ctx context.Context, _ []string) (err error) {
		// An unset shell variable must not change what is deployed, or swallow a --dry-run.
		missing := func(value string) bool { return value == "" || strings.HasPrefix(value, "--") }
		for _, name := range valued {
			if flag := flags.Lookup(name); flag.Changed && missing(flag.Value.String()) {
				return fmt.Errorf("--%s needs a value; see --help", name)
			}
		}
		switch {
		case len(only) > 1 || slices.ContainsFunc(only, missing):
			return errors.New("--only takes one function")
		case stage != "" && r.DryRun:
			return errors.New("--stage and --dry-run don't go together")
		case r.Hook != "" && r.Hook != deploy.BeforeFirebase && r.Hook != deploy.AfterFirebase:
			return errors.New("--hook takes before or after")
		}
		r.Only = strings.Join(only, "")
		if r.ConfigText, err = os.ReadFile(r.ConfigPath); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("there is no configuration at %s; 'coinledger init' writes one", r.ConfigPath)
		} else if err != nil {
			return err
		}
		if r.Config, err = configfile.Parse(r.ConfigText, time.Now()); err != nil {
			return fmt.Errorf("%s: %w", r.ConfigPath, err)
		}
		if stage != "" {
			names, err := deploy.Stage(deploy.Coinledger, r.Config, r.Only, stage)
			if err != nil {
				return err
			}
			return o.console.Result(map[string]any{"staged": names}, console.Sentence("Staged in %s: %s", stage, strings.Join(names, " ")))
		}
		r.Secrets = map[string]redact.Secret{}
		for _, s := range deploy.Coinledger.Secrets() {
			if flag := flags.Lookup(s.Name); flag.Changed {
				if r.Secrets[s.Name], err = readSecret(ctx, &o.console, s, flag.Value.String()); err != nil {
					return err
				}
			}
		}
		return runDeployment(ctx, &o.console, r)
	})
}

// readSecret doesn't repeat the path in its error, since that may be the secret itself.
func readSecret(ctx context.Context, c *console.Console, s setup.Secret, path string) (redact.Secret, error) {
	text, err := c.ReadFile(ctx, path, maxSecret)
	if err != nil {
		return "", fmt.Errorf("the file of --%s can't be read: %w", s.Name, err)
	}
	return deploy.CleanSecret(text), nil
}

// typedPath does what a shell would do to a path that was typed, or dragged to the terminal.
func typedPath(typed string) string {
	if _, err := os.Stat(typed); err == nil {
		return typed
	}
	path := strings.ReplaceAll(strings.Trim(typed, `"'`), `\ `, " ")
	if home, err := os.UserHomeDir(); err == nil && (strings.HasPrefix(path, "~/") || strings.HasPrefix(path, `~\`)) {
		return home + path[1:]
	}
	return path
}

func runDeployment(ctx context.Context, c *console.Console, r deploy.Request) error {
	var saying sync.Mutex
	world := deploy.World{Run: deploy.Execute, Find: exec.LookPath, Getenv: os.Getenv, Now: time.Now, Sleep: gax.Sleep}
	world.Say = func(format string, args ...any) {
		saying.Lock()
		defer saying.Unlock()
		c.Say(format, args...)
	}
	if in, ok := c.In.(*os.File); ok && term.IsTerminal(int(in.Fd())) {
		world.AskSecret = func(ctx context.Context, s setup.Secret) (redact.Secret, error) {
			path, err := c.Ask(ctx, "Which file holds "+s.About+"?")
			if err != nil {
				return "", err
			}
			return readSecret(ctx, c, s, typedPath(path))
		}
	}

	result, err := deploy.Run(ctx, deploy.Coinledger, r, world)
	if failure, ok := errors.AsType[*deploy.Failure](err); ok && !c.JSON {
		// The cause has several lines, and main prints an error as one.
		summary, cause, _ := strings.Cut(failure.Error(), "\n")
		for line := range strings.Lines(cause) {
			c.Say("%s", strings.TrimRight(line, "\r\n"))
		}
		return errors.New(summary)
	} else if err != nil || r.Hook == deploy.BeforeFirebase {
		return err
	}
	return c.Result(result, deploymentTables(r, result)...)
}

func deploymentTables(r deploy.Request, result deploy.Result) []console.Table {
	if r.DryRun {
		commands := console.Table{}
		for _, command := range result.Commands {
			commands.Add(command)
		}
		return []console.Table{commands, console.Sentence("Nothing was run. A real run skips what already exists.")}
	}
	tables := []console.Table{console.Sentence("Deployed to %s. Functions built: %d. Unless you have done so already, take these steps.",
		r.Config.Project, len(result.Built))}
	for _, todo := range result.ToDo {
		table := console.Table{Title: todo.Where}
		for i, step := range todo.Steps {
			table.Add(fmt.Sprintf("  %d. %s", i+1, step))
		}
		tables = append(tables, table)
	}
	return tables
}
