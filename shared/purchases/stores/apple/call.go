package apple

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

const (
	callTimeout    = 10 * time.Second
	bearerLifetime = 5 * time.Minute
	maxAnswerBytes = 8 << 20
)

// Apple's error codes.
var (
	codesNotFound  = []int{4040001, 4040005, 4040010}
	codesBadID     = []int{4000006, 4000008, 4000048}
	codesRetryable = []int{4040002, 4040004, 4040006} // though their status is 404
	codesBadApp    = []int{4000002, 4040003}
	codesBadPage   = []int{4000014, 4000017}
)

// failure is all that is kept of a failed call: no URL, body or key.
type failure struct {
	status     int // 0 without an HTTP error status
	code       int
	what       string
	retryAfter time.Duration
}

// quota says which of Apple's limits a call counts against. Each app has its
// own for each endpoint, and the sandbox's are a tenth of production's.
func quota(bundleID, environment, path string) purchase.Quota {
	endpoint, perSecond := strings.Split(path, "/")[2], 50 // after "/v1/"
	if endpoint == "lookup" {
		perSecond = 10
	}
	if environment == Sandbox {
		perSecond /= 10
	}
	return purchase.Quota{Name: "App Store " + bundleID + " " + environment + " " + endpoint, PerMinute: 60 * perSecond}
}

// call makes one request under /inApps: a POST if there is a body.
func (c *Client) call(ctx context.Context, bundleID, environment, path string, body []byte, into any) *failure {
	purchase.Pace(ctx, quota(bundleID, environment, path))
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	bearer, err := c.bearer(bundleID)
	if err != nil {
		return &failure{what: "the key can't sign"}
	}
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, c.hosts[environment]+"/inApps"+path, bytes.NewReader(body))
	if err != nil {
		return &failure{what: "the store's address is no URL"}
	}
	request.Header.Set("Authorization", "Bearer "+bearer)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.http.Do(request)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return &failure{what: "no answer in time"}
	case errors.Is(err, context.Canceled):
		return &failure{what: "the call was cancelled"}
	case err != nil:
		return &failure{what: fmt.Sprintf("no connection (%T)", errors.Unwrap(err))}
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if response.StatusCode != http.StatusOK {
		return c.refusal(response, answer)
	}
	if err != nil || json.Unmarshal(answer, into) != nil {
		return &failure{what: "an unreadable answer"}
	}
	return nil
}

func (c *Client) bearer(bundleID string) (string, error) {
	now := c.now()
	// A map, because Apple wants aud as a string and RegisteredClaims writes a list.
	token := jwt.NewWithClaims(jwt.SigningMethodES256, jwt.MapClaims{
		"iss": c.cfg.IssuerID, "aud": "appstoreconnect-v1", "bid": bundleID,
		"iat": now.Unix(), "exp": now.Add(bearerLifetime).Unix(),
	})
	token.Header["kid"] = c.cfg.KeyID
	return token.SignedString(c.key)
}

func (c *Client) refusal(response *http.Response, answer []byte) *failure {
	var detail struct {
		Code int `json:"errorCode"`
	}
	_ = json.Unmarshal(answer, &detail) // a 401 or a 5xx may have no body
	f := &failure{status: response.StatusCode, code: detail.Code}
	// Apple's Retry-After is a Unix time in milliseconds, not HTTP's seconds.
	if at, err := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 64); err == nil {
		f.retryAfter = max(time.UnixMilli(at).Sub(c.now()), 0)
	}
	return f
}

func (f *failure) Error() string {
	switch {
	case f.status == 0:
		return f.what
	case f.code == 0:
		return fmt.Sprintf("HTTP %d", f.status)
	}
	return fmt.Sprintf("HTTP %d, error %d", f.status, f.code)
}

func (f *failure) notFound() bool { return slices.Contains(codesNotFound, f.code) }

func (f *failure) badID() bool { return slices.Contains(codesBadID, f.code) }

// lasting reports whether the same request would only be refused again.
func (f *failure) lasting() bool {
	return f.status/100 == 4 && f.status != http.StatusUnauthorized && f.status != http.StatusTooManyRequests &&
		!slices.Contains(codesRetryable, f.code)
}

// mend says what an operator can do about the failure.
func (f *failure) mend() string {
	switch {
	case f.status == http.StatusUnauthorized:
		return "check appStore.issuerId, appStore.keyId, the bundle id, and that the key is that In-App Purchase key"
	case slices.Contains(codesBadApp, f.code):
		return "correct the bundleId in appStore.apps"
	}
	return "check the network, and try again"
}

// aboutTransaction is the fault for a failed call that named a transaction.
func (f *failure) aboutTransaction() error {
	switch {
	case f.notFound():
		return fault.New(fault.ReceiptNotFound, "the App Store doesn't know this transaction yet").Because(f)
	case f.badID():
		return fault.New(fault.InvalidReceipt, "the App Store refuses this transaction id").Because(f)
	}
	return f.outage()
}

// outage is the fault for a failure that says nothing about the receipt.
func (f *failure) outage() error {
	return fault.New(fault.StoreUnavailable, "the App Store can't be asked now").Because(f).After(f.retryAfter)
}

// senseless is the fault for an answer that can't be trusted either way.
func senseless(cause error) error {
	return fault.New(fault.StoreUnavailable, "the App Store gave an answer that makes no sense").Because(cause)
}
