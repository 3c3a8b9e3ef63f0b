package play

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"time"

	publisher "google.golang.org/api/androidpublisher/v3"
	"google.golang.org/api/googleapi"

	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

var reasonPattern = regexp.MustCompile(`^[A-Za-z]{1,48}$`)

// Play's documented and observed words for a token or an id that it refuses.
// Any other refusal may be our fault, and is retried.
var refusals = []string{
	"invalid", "invalidValue", "required", "unsupportedIabType",
	"purchaseTokenMismatch", "purchaseTokenDoesNotMatchPackageName", "purchaseTokenDoesNotMatchProductId",
	"subscriptionNoLongerAvailable", "purchaseTokenNoLongerValid",
}

// failure is all that is kept of a failed call: no URL, body or token.
type failure struct {
	status     int // 0 without an HTTP error status
	reason     string
	fromAPI    bool // Google's JSON error, not some proxy's page
	retryAfter string
}

// quota says which of Play's limits a call counts against.
func quota(call any) purchase.Quota {
	switch call.(type) {
	case *publisher.PurchasesVoidedpurchasesListCall:
		return purchase.Quota{Name: "Play voided purchases", PerMinute: 60}
	case *publisher.OrdersGetCall, *publisher.OrdersBatchgetCall:
		return purchase.Quota{Name: "Play orders", PerMinute: 3000}
	case *publisher.PurchasesSubscriptionsv2GetCall, *publisher.PurchasesSubscriptionsAcknowledgeCall:
		return purchase.Quota{Name: "Play subscriptions", PerMinute: 3000}
	}
	return purchase.Quota{Name: "Play one-time purchases", PerMinute: 3000}
}

// get makes one call that has an answer, under the deadline.
func get[T any, Call interface {
	Context(context.Context) Call
	Do(...googleapi.CallOption) (*T, error)
}](ctx context.Context, call Call) (*T, *failure) {
	purchase.Pace(ctx, quota(call))
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	answer, err := call.Context(ctx).Do()
	if err == nil && answer == nil {
		return nil, &failure{reason: "an empty answer"}
	}
	return answer, scrub(err)
}

// post makes one call that has no answer, under the deadline.
func post[Call interface {
	Context(context.Context) Call
	Do(...googleapi.CallOption) error
}](ctx context.Context, call Call) *failure {
	purchase.Pace(ctx, quota(call))
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return scrub(call.Context(ctx).Do())
}

func scrub(err error) *failure {
	if err == nil {
		return nil
	}
	if api, ok := errors.AsType[*googleapi.Error](err); ok {
		f := &failure{status: api.Code, fromAPI: api.Message != "" || len(api.Errors) > 0, retryAfter: api.Header.Get("Retry-After")}
		if len(api.Errors) > 0 && reasonPattern.MatchString(api.Errors[0].Reason) {
			f.reason = api.Errors[0].Reason
		}
		return f
	}
	transport, isTransport := errors.AsType[*url.Error](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return &failure{reason: "no answer in time"}
	case errors.Is(err, context.Canceled):
		return &failure{reason: "the call was cancelled"}
	case isTransport:
		return &failure{reason: fmt.Sprintf("no connection or no access token (%T)", transport.Err)}
	}
	return &failure{reason: "an unreadable answer"}
}

func (f *failure) Error() string {
	switch {
	case f.status == 0:
		return f.reason
	case f.reason == "":
		return fmt.Sprintf("HTTP %d", f.status)
	}
	return fmt.Sprintf("HTTP %d %s", f.status, f.reason)
}

func (f *failure) notFound() bool {
	return f.status == http.StatusNotFound && f.fromAPI && f.reason != "applicationNotFound"
}

func (f *failure) refused() bool {
	return (f.status == http.StatusBadRequest || f.status == http.StatusGone) && slices.Contains(refusals, f.reason)
}

// unknown reports whether Play itself says that it has no such token or order.
func (f *failure) unknown() bool { return f.notFound() || f.refused() }

// mend says what an operator can do about the failure.
func (f *failure) mend() string {
	switch {
	case f.reason == "applicationNotFound":
		return "correct googlePlay.packageNames, or upload a build of this app in Play Console"
	case f.reason == "accessNotConfigured":
		return "enable androidpublisher.googleapis.com in the project"
	case f.reason == "insufficientPermissions" || f.reason == "authError":
		return "use credentials that have the androidpublisher scope"
	case f.reason != "rateLimitExceeded" && (f.status == http.StatusUnauthorized || f.status == http.StatusForbidden):
		return "invite the service account in Play Console (Users and permissions) to view financial data and manage orders; " +
			"new rights can take 36 hours"
	}
	return "check the network and the credentials, and try again"
}

// aboutToken is the fault for a failed call that named a token.
func (c *Client) aboutToken(f *failure) error {
	switch {
	case f.notFound():
		return fault.New(fault.ReceiptNotFound, "Google Play doesn't know this purchase yet").Because(f)
	case f.refused():
		return fault.New(fault.InvalidReceipt, "Google Play refuses this token for this app and kind of product").Because(f)
	}
	return c.outage(f)
}

// outage is the fault for a failure that says nothing about the receipt.
func (c *Client) outage(f *failure) error {
	var wait time.Duration
	if seconds, err := strconv.ParseInt(f.retryAfter, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(f.retryAfter); err == nil {
		wait = at.Sub(c.now())
	}
	return fault.New(fault.StoreUnavailable, "Google Play can't be asked now").Because(f).After(max(wait, 0))
}
