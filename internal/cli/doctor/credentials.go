package doctor

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path"
	"strconv"

	"golang.org/x/oauth2"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iamcredentials/v1"
	"google.golang.org/api/option"
	"google.golang.org/api/secretmanager/v1"

	"github.com/coinledger/coinledger/internal/cli/signin"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

func (e *exam) logKey(ctx context.Context) (string, error) {
	key, source, err := e.secret(ctx, setup.LogKey, "run 'coinledger deploy', which generates it")
	if err != nil {
		return "", err
	}
	if _, err := redact.New(key); err != nil {
		return "", fmt.Errorf("%s: %w: replace it (docs/runbook.md#rotating-keys)", source, err)
	}
	return source, nil
}

func (e *exam) accountEmail(account string) string {
	return setup.Account(account).Email(e.Config)
}

// impersonate returns a client that acts as one of the functions' accounts.
func (e *exam) impersonate(ctx context.Context, account, scope string) (*http.Client, error) {
	iam, err := iamcredentials.NewService(ctx, e.asUser(e.Transport)...)
	if err != nil {
		return nil, err
	}
	email := e.accountEmail(account)
	request := &iamcredentials.GenerateAccessTokenRequest{Scope: []string{scope}, Lifetime: "300s"}
	token, err := iam.Projects.ServiceAccounts.GenerateAccessToken("projects/-/serviceAccounts/"+email, request).Context(ctx).Do()
	if err != nil {
		return nil, explain(err, "acting as "+email, "roles/iam.serviceAccountTokenCreator", "run 'coinledger deploy', which creates it")
	}
	return signin.Authorized(e.Transport, oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token.AccessToken})), nil
}

// secret reads a variable if it is set, and otherwise the version that
// a deployment would choose: the newest that is enabled.
func (e *exam) secret(ctx context.Context, s setup.Secret, create string) (value redact.Secret, source string, err error) {
	variable, name := s.Variable, s.ID()
	if e.Sandbox {
		return "", "", skip("the sandbox makes its own")
	}
	if value := e.Getenv(variable); value != "" {
		return redact.Secret(value), variable + " (Secret Manager was not read)", nil
	}
	const role = "roles/secretmanager.viewer and roles/secretmanager.secretAccessor"
	manager, err := secretmanager.NewService(ctx, e.asUser(e.Transport)...)
	if err != nil {
		return "", "", err
	}
	versions, secret, newest := manager.Projects.Secrets.Versions, "projects/"+e.Config.Project+"/secrets/"+name, 0
	if err := versions.List(secret).Pages(ctx, func(page *secretmanager.ListSecretVersionsResponse) error {
		for _, version := range page.Versions {
			if n, _ := strconv.Atoi(path.Base(version.Name)); version.State == "ENABLED" {
				newest = max(newest, n)
			}
		}
		return nil
	}); err != nil {
		return "", "", explain(err, "reading "+name, role, create)
	}
	if newest == 0 {
		return "", "", fmt.Errorf("%s has no enabled version: %s", name, create)
	}
	answer, err := versions.Access(secret + "/versions/" + strconv.Itoa(newest)).Context(ctx).Do()
	if err != nil {
		return "", "", explain(err, "reading "+name, role, create)
	}
	var data []byte
	if answer.Payload != nil {
		data, err = base64.StdEncoding.DecodeString(answer.Payload.Data)
	}
	return redact.Secret(data), fmt.Sprintf("%s, version %d", name, newest), err
}

// asUser silences the clients' debug log, which would print keys and tokens.
func (e *exam) asUser(transport http.RoundTripper) []option.ClientOption {
	return []option.ClientOption{option.WithHTTPClient(signin.Authorized(transport, e.Credentials)), option.WithLogger(slog.New(slog.DiscardHandler))}
}

// billedToProject names the studio's project in each request. With a person's
// credentials, Google otherwise checks that the API is enabled in gcloud's own project.
func (e *exam) billedToProject() http.RoundTripper {
	return transportFunc(func(r *http.Request) (*http.Response, error) {
		r = r.Clone(r.Context())
		r.Header.Set("X-Goog-User-Project", e.Config.Project)
		return e.Transport.RoundTrip(r)
	})
}

// explain says how to fix a failure of Google Cloud's.
func explain(err error, doing, role, create string) error {
	api, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return fmt.Errorf("%s: %w", doing, err)
	}
	fix := "try again"
	switch api.Code {
	case http.StatusNotFound:
		fix = create
	case http.StatusUnauthorized:
		fix = "run 'gcloud auth application-default login'"
	case http.StatusForbidden:
		fix = "you need " + role + " on it; if nothing is deployed yet, " + create
	}
	return fmt.Errorf("%s: HTTP %d (%s): %s", doing, api.Code, api.Message, fix)
}
