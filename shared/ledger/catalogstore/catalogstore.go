// Package catalogstore publishes catalogs and shows their versions. It does the
// reading and writing around the pure rules of package publish, for every
// function that may change the catalog. Those functions decide who may.
package catalogstore

import (
	"context"
	"errors"
	"net/http"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// Request is a call's data.
type Request struct {
	Action          string   `json:"action,omitempty"` // publish (the default), show or history
	Catalog         string   `json:"catalog,omitempty"`
	Version         *api.Int `json:"version,omitempty"`
	ExpectedVersion *api.Int `json:"expectedVersion,omitempty"`
	Reason          string   `json:"reason,omitempty"`
	DryRun          bool     `json:"dryRun,omitempty"`
}

// Publishes reports whether the request asks for a publication, or for a dry run of one.
func (r Request) Publishes() bool { return r.Action == "" || r.Action == "publish" }

// Answer does what a request asks, and returns a Published, a Shown or a History.
// The history and the audit name the caller as by.
func Answer(ctx context.Context, env *boot.Env, r Request, by string) (any, error) {
	s := store{env}
	switch {
	case r.Publishes():
		return s.publish(ctx, r, by)
	case r != Request{Action: r.Action, Version: r.Version}:
		return nil, invalid("only version goes with the actions show and history")
	case r.Action == "show":
		return s.show(ctx, r.Version)
	case r.Action == "history":
		return s.history(ctx, r.Version)
	}
	return nil, invalid("action must be publish, show or history")
}

// OneAtATime makes a handler's calls take turns, because the largest catalog
// takes most of an instance's memory to parse.
func OneAtATime(handler http.Handler) http.Handler {
	turn := make(chan struct{}, 1)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
			handler.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	})
}

// invalid refuses a request. If it quotes a mistake in the catalog, its details
// say where that is, so that the console can show it beside its field.
func invalid(format string, args ...any) error {
	refusal := fault.New(fault.InvalidRequest, format, args...)
	for _, arg := range args {
		quoted, _ := arg.(error)
		if m, ok := errors.AsType[*catalog.Mistake](quoted); ok {
			refusal = refusal.With(map[string]any{"path": m.Path, "problem": m.Text})
		}
	}
	return refusal
}
