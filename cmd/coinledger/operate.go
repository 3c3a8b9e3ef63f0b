package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/oauth2"

	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/cli/console"
	"github.com/coinledger/coinledger/internal/cli/signin"
	"github.com/coinledger/coinledger/shared/ledger/config"
)

const defaultConfigPath = "coinledger.yaml"

// outsideWorld is what the operator's commands reach, apart from files and the
// environment. Tests pass their own.
type outsideWorld struct {
	transport   http.RoundTripper
	credentials func(context.Context) oauth2.TokenSource
	terminal    func() (*os.File, error)
}

var realWorld = outsideWorld{http.DefaultTransport, signin.DefaultCredentials, openTerminal}

func openTerminal() (*os.File, error) {
	if runtime.GOOS == "windows" {
		return os.OpenFile("CONIN$", os.O_RDWR, 0) // hiding a password takes the right to write
	}
	return os.Open("/dev/tty")
}

// operation is what the operator's commands share: the backend that they act
// on, and how they answer.
type operation struct {
	outsideWorld
	console             console.Console
	configPath, sandbox string
	sandboxState        struct { // filled in by project
		Project    string
		Currencies map[string]struct{}
	}
}

// reported is a failure that the command's result has described already.
type reported struct{ error }

// command completes cmd with --json and a body.
func (o *operation) command(cmd *cobra.Command, run func(ctx context.Context, args []string) error) *cobra.Command {
	c := &o.console
	cmd.Flags().BoolVar(&c.JSON, "json", false, "print the result as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c.In, c.Out, c.Err, c.Terminal = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr(), o.terminal
		err := run(cmd.Context(), args)
		if err == nil {
			return nil
		}
		if _, described := errors.AsType[reported](err); !described {
			var answer any = map[string]string{"message": err.Error()}
			if refusal, ok := errors.AsType[*call.Refusal](err); ok {
				answer = call.Refusal{Status: refusal.Status, Message: err.Error(), Details: refusal.Details}
			}
			_ = c.Result(map[string]any{"error": answer}) // a person gets it from main
		}
		return errors.New(console.Plain(err.Error()))
	}
	return cmd
}

// backendCommand is command with the flags that choose a backend.
func (o *operation) backendCommand(cmd *cobra.Command, run func(ctx context.Context, args []string) error) *cobra.Command {
	cmd.Flags().StringVar(&o.configPath, "config", "", "the configuration `FILE` (default ./"+defaultConfigPath+")")
	cmd.Flags().StringVar(&o.sandbox, "sandbox", "", "act on the sandbox at this `URL`, not on the deployed project")
	return o.command(cmd, func(ctx context.Context, args []string) error {
		// An unset shell variable must not turn a rehearsal into the real thing, or a retry into a second action.
		for _, name := range []string{"sandbox", "config", "key"} {
			if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed && flag.Value.String() == "" {
				return fmt.Errorf("--%s is empty", name)
			}
		}
		return run(ctx, args)
	})
}

func (o *operation) config() (*config.Config, error) {
	cfg, err := loadConfig(cmp.Or(o.configPath, defaultConfigPath))
	if !errors.Is(err, fs.ErrNotExist) {
		return cfg, err
	}
	if o.sandbox != "" && o.configPath == "" {
		return loadConfig("")
	}
	return nil, fmt.Errorf("%w; name your configuration with --config, or write one with 'coinledger init'", err)
}

// backend returns the configuration, and the base URL of its functions.
func (o *operation) backend() (cfg *config.Config, baseURL string, err error) {
	if cfg, err = o.config(); err != nil {
		return nil, "", err
	}
	if o.sandbox == "" {
		if strings.HasPrefix(cfg.Project, "demo-") {
			return nil, "", fmt.Errorf("%s is an example, and is never deployed; pass --config with your own configuration, or --sandbox URL", cfg.Project)
		}
		return cfg, "https://" + cfg.Region + "-" + cfg.Project + ".cloudfunctions.net", nil
	}
	if baseURL, err = o.sandboxURL(); err != nil {
		return nil, "", err
	}
	return cfg, baseURL, nil
}

func (o *operation) sandboxURL() (string, error) {
	address, err := url.Parse(o.sandbox)
	if err != nil || address.Host == "" {
		return "", errors.New("--sandbox takes a URL, such as http://127.0.0.1:5055")
	}
	return strings.TrimSuffix(o.sandbox, "/"), signin.CheckURL(address)
}

// project is backend for a command that needs only the project's id. A sandbox
// names its own, whatever configuration is at hand.
func (o *operation) project(ctx context.Context) (project, baseURL string, err error) {
	if o.sandbox == "" {
		cfg, baseURL, err := o.backend()
		if err != nil {
			return "", "", err
		}
		return cfg.Project, baseURL, nil
	}
	if baseURL, err = o.sandboxURL(); err != nil {
		return "", "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, baseURL+"/sandbox/state", nil)
	if err != nil {
		return "", "", err
	}
	response, err := signin.Client(o.transport).Do(request)
	if err != nil {
		return "", "", fmt.Errorf("%w; is 'coinledger sandbox' running there?", err)
	}
	defer func() { _ = response.Body.Close() }()
	state := &o.sandboxState
	if json.NewDecoder(response.Body).Decode(state) != nil || state.Project == "" {
		return "", "", fmt.Errorf("%s is not a sandbox: /sandbox/state names no project (HTTP %d)", baseURL, response.StatusCode)
	}
	return state.Project, baseURL, nil
}

func authEmulatorHost() string { return os.Getenv("FIREBASE_AUTH_EMULATOR_HOST") }
