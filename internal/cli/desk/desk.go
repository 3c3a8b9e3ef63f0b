// Package desk is the support desk's work: looking a player up, crediting a
// purchase, and adjusting, moving or erasing a wallet. It only calls the functions,
// so the rules and the audit are theirs, and it needs no database or store credentials.
package desk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/cli/console"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

// Each try keeps the progress of those before it.
const maxTries = 30

// Desk is one person's connection to one backend.
type Desk struct {
	*console.Console
	Functions call.Client // with its HTTP set
	Token     redact.Secret
	Where     string // names the backend in questions
}

// Subject names a player or a purchase.
type Subject struct {
	UID         string `json:"uid,omitempty"`
	Store       string `json:"store,omitempty"`
	Receipt     string `json:"receipt,omitempty"`
	OrderID     string `json:"orderId,omitempty"`
	ReceiptID   string `json:"receiptId,omitempty"`
	ProductID   string `json:"productId,omitempty"`
	PackageName string `json:"packageName,omitempty"`
}

// watcher notes the HTTP status, which tells the platform's refusals from its outages.
type watcher struct {
	next   http.RoundTripper
	status int
}

func (w *watcher) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := w.next.RoundTrip(r)
	if err == nil {
		w.status = response.StatusCode
	}
	return response, err
}

// try makes one call. again reports whether a failure may pass by itself, and
// so also whether the call may have taken effect.
func (d *Desk) try(ctx context.Context, function string, data, result any) (again bool, err error) {
	client := *d.Functions.HTTP
	w := &watcher{next: client.Transport}
	client.Transport = w
	err = call.Client{BaseURL: d.Functions.BaseURL, HTTP: &client}.Call(ctx, function, string(d.Token), data, result)
	if refusal, ok := errors.AsType[*call.Refusal](err); ok {
		return !refusal.Details.Terminal && refusal.Details.Reason != string(fault.Unauthenticated), err
	}
	switch w.status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return false, fmt.Errorf("%w; IAM keeps you from invoking %s (docs/servers.md#let-your-servers-call-the-functions)", err, function)
	case http.StatusNotFound:
		return false, fmt.Errorf("%w; check the project and the region, and that %s is deployed", err, function)
	case 0, http.StatusOK, http.StatusRequestTimeout, http.StatusTooManyRequests: // 0 and 200: no answer, or half of one
		return err != nil, err
	}
	return w.status >= http.StatusInternalServerError, err
}

// insist repeats a call that is safe to repeat, until it succeeds or can't.
func (d *Desk) insist(ctx context.Context, function string, data, result any) error {
	backoff := gax.Backoff{Initial: 250 * time.Millisecond, Max: 20 * time.Second, Multiplier: 2}
	for tries := 1; ; tries++ {
		again, err := d.try(ctx, function, data, result)
		network, _ := errors.AsType[*net.OpError](err)
		nobodyThere := tries == 1 && network != nil && network.Op == "dial"
		if !again || nobodyThere || tries == maxTries || ctx.Err() != nil {
			return err
		}
		wait := backoff.Pause()
		if refusal, ok := errors.AsType[*call.Refusal](err); ok {
			wait = max(wait, time.Duration(refusal.Details.RetryAfterMs)*time.Millisecond)
		}
		d.Say("%v; trying again in %v", err, wait.Round(time.Millisecond))
		if gax.Sleep(ctx, wait) != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
}
