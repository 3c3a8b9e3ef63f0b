// Package signin gets the credentials that the command line acts with, and
// keeps them off plain HTTP.
package signin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/coinledger/coinledger/shared/platform/redact"
)

// The longest that a function runs is nine minutes.
const requestTimeout = 10 * time.Minute

// CheckURL refuses an address to which a credential would travel in the clear.
func CheckURL(u *url.URL) error {
	ip, _ := netip.ParseAddr(u.Hostname())
	if u.Scheme == "https" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost") {
		return nil
	}
	return fmt.Errorf("credentials go only over https, or over http to loopback, so not to %s://%s", u.Scheme, u.Host)
}

type guard struct{ next http.RoundTripper }

func (g guard) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := CheckURL(r.URL); err != nil {
		if r.Body != nil {
			_ = r.Body.Close()
		}
		return nil, err
	}
	return g.next.RoundTrip(r)
}

// Client returns a client that holds every request to CheckURL. It follows no
// redirect, which would send a password or a receipt on to another host.
func Client(transport http.RoundTripper) *http.Client {
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: guard{transport}, CheckRedirect: stay, Timeout: requestTimeout}
}

// Authorized is Client with an access token on every request.
func Authorized(transport http.RoundTripper, tokens oauth2.TokenSource) *http.Client {
	return Client(&oauth2.Transport{Source: tokens, Base: transport})
}

// DefaultCredentials returns Application Default Credentials, which are looked
// for at the first use.
func DefaultCredentials(ctx context.Context) oauth2.TokenSource {
	return lazyTokens(sync.OnceValues(func() (oauth2.TokenSource, error) {
		return google.DefaultTokenSource(ctx, "https://www.googleapis.com/auth/cloud-platform")
	}))
}

type lazyTokens func() (oauth2.TokenSource, error)

func (find lazyTokens) Token() (token *oauth2.Token, err error) {
	source, err := find()
	if err == nil {
		token, err = source.Token()
	}
	if err != nil {
		return nil, fmt.Errorf("no Application Default Credentials; run 'gcloud auth application-default login' (%w)", err)
	}
	return token, nil
}

// GoogleIdentity returns the identity token of gcloud's account, which is the
// kind that Cloud Run's IAM takes from a person.
func GoogleIdentity(ctx context.Context) (redact.Secret, error) {
	out, err := exec.CommandContext(ctx, "gcloud", "auth", "print-identity-token").Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(strings.Join(strings.Fields(string(exit.Stderr)), " "))
	}
	if err != nil {
		return "", fmt.Errorf("gcloud gave no identity token; install it and run 'gcloud auth login' (%w)", err)
	}
	return redact.Secret(bytes.TrimSpace(out)), nil
}
