package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/coinledger/coinledger/internal/sandbox"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/stores/stripe"
)

func init() {
	var (
		o                    sandbox.Options
		configPath, rootPath string
	)
	cmd := &cobra.Command{
		Use:   "sandbox",
		Short: "Serve every function locally, with simulated stores and a page to click",
		Long: `Serve every function locally, with simulated stores and a page to click.

Data is kept in memory unless FIRESTORE_EMULATOR_HOST is set. Unsigned ID tokens
are accepted, or checked with the emulator at FIREBASE_AUTH_EMULATOR_HOST.
Events also go to the emulator at PUBSUB_EMULATOR_HOST, if that is set.
Logs are JSON lines on standard error; the first has the sandbox's url.`,
		Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			boot.ReserveHeap() // as a deployed function does, since the benchmark measures memory here
			// Programs read standard error, so libraries' lines and the last error are JSON too.
			o.Log = cmd.ErrOrStderr()
			slog.SetDefault(logs.New(o.Log))
			if err := serveSandbox(cmd.Context(), cmd.OutOrStdout(), o, configPath, rootPath); err != nil {
				slog.Error(err.Error())
				os.Exit(1)
			}
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Listen, "listen", "127.0.0.1:5055", "the `address` to serve on; port 0 picks a free one")
	flags.StringVar(&configPath, "config", "", "the configuration `file` (default: the built-in example)")
	flags.StringVar(&o.Outside.PlayURL, "play-url", "", "the base `URL` of a Google Play API to use instead of the simulator")
	flags.StringVar(&o.Outside.AppleURL, "apple-url", "", "the base `URL` of an App Store API to use instead of the simulator")
	flags.StringVar(&o.Outside.AppleSandboxURL, "apple-sandbox-url", "", "the base `URL` for Apple's test purchases (default: --apple-url)")
	flags.StringVar(&o.Outside.StripeURL, "stripe-url", "", "the base `URL` of a Stripe API to use instead of the simulator, with "+stripe.KeySecret.Variable+" and "+stripe.WebhookSecret.Variable)
	flags.StringVar(&o.Outside.AdMobKeysURL, "admob-keys-url", "", "the `URL` of a list of AdMob's keys to use instead of the simulator's")
	flags.StringVar(&rootPath, "apple-root", "", "a PEM `file` with the root certificate to trust for Apple's signatures")
	flags.DurationVar(&o.RPCDelay, "rpc-delay", 0, "a delay for every database call, such as 10ms")
	root.AddCommand(cmd)
}

func serveSandbox(ctx context.Context, out io.Writer, o sandbox.Options, configPath, rootPath string) (err error) {
	if err := errors.Join(
		sandbox.CheckStoreURL("--play-url", o.Outside.PlayURL),
		sandbox.CheckStoreURL("--apple-url", o.Outside.AppleURL),
		sandbox.CheckStoreURL("--apple-sandbox-url", o.Outside.AppleSandboxURL),
		sandbox.CheckStoreURL("--stripe-url", o.Outside.StripeURL),
		sandbox.CheckStoreURL("--admob-keys-url", o.Outside.AdMobKeysURL),
	); err != nil {
		return err
	}
	o.Outside.StripeKey = redact.Secret(os.Getenv(stripe.KeySecret.Variable))
	o.Outside.StripeWebhookSecret = redact.Secret(os.Getenv(stripe.WebhookSecret.Variable))
	if o.Config, err = loadConfig(configPath); err != nil {
		return err
	}
	if rootPath != "" {
		if o.Outside.AppleRoot, err = sandbox.ReadRoot(rootPath); err != nil {
			return err
		}
	}
	release, err := o.UseEmulators(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, release()) }()
	server, err := sandbox.Start(o)
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(out, "Open %s in a browser. Ctrl-C stops the sandbox.\n", server.URL)
	return server.Wait(ctx)
}
