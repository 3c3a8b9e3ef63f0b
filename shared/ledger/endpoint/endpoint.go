// Package endpoint serves the functions that aren't callables: scheduled jobs and the stores' notifications.
package endpoint

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
)

// JobTime is how long a scheduled function works. What is left waits for the next run.
const JobTime = 8 * time.Minute

// Job serves a scheduled function: a POST runs one pass, and is answered with
// its report. IAM decides who may call it.
func Job[Report any](env *boot.Env, name string, pass func(context.Context, *http.Request) (Report, error)) http.Handler {
	return Post(env, name, func(ctx context.Context, r *http.Request) (any, error) {
		ctx, cancel := context.WithTimeout(ctx, JobTime)
		defer cancel()
		return pass(ctx, r)
	})
}

// Post serves a function whose request isn't a callable's, with one log line.
func Post(env *boot.Env, name string, serve func(context.Context, *http.Request) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var result any
		err := Logged(r.Context(), env, name, r.Header, func(ctx context.Context) (err error) {
			if r.Method != http.MethodPost {
				return fault.New(fault.InvalidRequest, "the method must be POST")
			}
			result, err = serve(ctx, r)
			return err
		})
		if err != nil {
			callable.WriteError(w, err)
			return
		}
		callable.WriteResult(w, result)
	})
}

// Logged runs one request's work, and logs its outcome. A panic is an internal
// failure; the Functions Framework would print it raw.
func Logged(ctx context.Context, env *boot.Env, name string, header http.Header, work func(context.Context) error) (err error) {
	ctx, end := logs.Begin(ctx, env.Log, env.Config.Project, name, header)
	defer func() { end(err) }()
	defer fault.Recover(&err)
	return work(ctx)
}

// ReadJSON decodes the body of a request that has no callable envelope.
func ReadJSON(r *http.Request, into any) error {
	body, err := callable.ReadBody(r, callable.MaxBody)
	if err == nil && json.Unmarshal(body, into) != nil { // its error can quote the body
		return fault.New(fault.InvalidRequest, "the body is not the JSON expected")
	}
	return err
}
