// Package demo tells a short story through the real functions, over HTTP, and
// checks each step against what is stored and what the stores were asked.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/sandbox"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
)

// Run plays the story in a sandbox of its own, in memory, and stops with an
// error at the first thing that is off.
func Run(ctx context.Context, out io.Writer) error {
	return run(ctx, out, backend.Options{})
}

func run(ctx context.Context, out io.Writer, o backend.Options) (err error) {
	if o.Config, err = configfile.Parse([]byte(catalog), time.Now()); err != nil {
		return err
	}
	server, err := sandbox.Start(sandbox.Options{Options: o})
	if err != nil {
		return err
	}
	client := &http.Client{Transport: &http.Transport{}, Timeout: 30 * time.Second} // and no proxy
	defer func() {
		client.CloseIdleConnections()
		err = errors.Join(err, server.Close())
	}()
	s := &stage{ctx: ctx, out: out, server: server, client: call.Client{BaseURL: server.URL, HTTP: client}}
	s.printf("The real functions are running at %s, with simulated stores.\n", server.URL)
	story(s)
	s.audit("alice")
	s.printf("\nEach step was checked against the stored ledger and the stores' own counts.\n")
	s.printf("To try it by hand: coinledger sandbox\n")
	if s.err != nil {
		return fmt.Errorf("the demo went wrong at %q: %w", s.doing, s.err)
	}
	return nil
}
