package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/coinledger/coinledger/functions"
	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/cli/signin"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

// Fixes that more than one check gives.
const (
	fixNotDeployed = "the function is not there: check the project and the region, and run 'coinledger deploy'"
	fixNotStarting = "the function can't start, or crashes: its log says why (docs/runbook.md#start-failed)"
	fixOverloaded  = "every instance is busy (docs/runbook.md#overloaded)"
	fixTimedOut    = "the function ran into its time limit (docs/runbook.md#overloaded)"
)

// functions calls without signing in. Only a function that has started, and
// that IAM lets apps reach, answers that with its own refusal.
func (e *exam) functions(ctx context.Context) (string, error) {
	names := e.triggeredBy(setup.Callable)
	var problems []error
	for _, name := range names {
		err := e.call(ctx, name, "", nil, nil, "IAM keeps apps out: run 'coinledger deploy', which opens the function to allUsers")
		if answer := call.Reason(err); answer != string(fault.Unauthenticated) {
			problems = append(problems, fmt.Errorf("%s: %s", name, answer))
		}
	}
	return fmt.Sprintf("the %d functions for apps and operators answer at %s", len(names), e.BaseURL), errors.Join(problems...)
}

// triggeredBy names the configured functions that have one kind of trigger.
func (e *exam) triggeredBy(kind setup.TriggerKind) (names []string) {
	for _, f := range functions.For(e.Config) {
		if f.Trigger.Kind == kind {
			names = append(names, f.Name)
		}
	}
	return names
}

// callPrivate calls a function that IAM guards, as the user.
func (e *exam) callPrivate(ctx context.Context, name string, data, result any) error {
	token, err := e.Identity(ctx)
	if err != nil {
		return err
	}
	return e.call(ctx, name, token, data, result, "your Google account may not call it: run 'gcloud auth login', and get roles/run.invoker on it")
}

// call returns nil, the function's own refusal, or an error that says why the function was not reached.
func (e *exam) call(ctx context.Context, name string, token redact.Secret, data, result any, fixForbidden string) error {
	status := 0
	client := call.Client{BaseURL: e.BaseURL, HTTP: signin.Client(transportFunc(func(r *http.Request) (*http.Response, error) {
		response, err := e.Transport.RoundTrip(r)
		if err == nil {
			status = response.StatusCode
		}
		return response, err
	}))}
	err := client.Call(ctx, name, string(token), data, result)
	if _, refused := errors.AsType[*call.Refusal](err); refused || err == nil {
		return err
	}
	fix := fixNotDeployed
	switch {
	case e.Sandbox:
		fix = "start 'coinledger sandbox', and give its address"
	case status == 0:
		fix = "check your network, and the project and the region"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		fix = fixForbidden
	case status == http.StatusTooManyRequests:
		fix = fixOverloaded
	case status == http.StatusGatewayTimeout:
		fix = fixTimedOut
	case status >= http.StatusInternalServerError:
		fix = fixNotStarting
	}
	return fmt.Errorf("%w: %s", err, fix)
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
