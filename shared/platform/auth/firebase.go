package auth

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	firebase "firebase.google.com/go/v4"
	firebaseauth "firebase.google.com/go/v4/auth"
	"google.golang.org/api/option"
	htransport "google.golang.org/api/transport/http"

	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

// authTimeout leaves a request time to answer busy before the platform cuts it off.
const authTimeout = 10 * time.Second

type firebaseUsers struct {
	tokens   lazy[firebaseauth.Client]
	accounts lazy[accountsAPI]
}

// NewFirebaseUsers returns a project's Firebase Auth, or the emulator at
// FIREBASE_AUTH_EMULATOR_HOST, which checks no signature. Nothing is contacted
// before the first call.
func NewFirebaseUsers(project string) Users {
	users := &firebaseUsers{}
	users.tokens.build = func(ctx context.Context) (*firebaseauth.Client, error) {
		app, err := firebase.NewApp(ctx, &firebase.Config{ProjectID: project})
		if err != nil {
			return nil, err
		}
		return app.Auth(ctx)
	}
	users.accounts.build = func(ctx context.Context) (*accountsAPI, error) { return newAccountsAPI(ctx, project) }
	return users
}

func (u *firebaseUsers) Verify(ctx context.Context, idToken redact.Secret, checkRevoked bool) (Caller, error) {
	ctx, cancel := context.WithTimeout(ctx, authTimeout)
	defer cancel()
	client, err := u.tokens.get(ctx)
	if err != nil {
		return Caller{}, authFailure(ctx, err)
	}
	verify := client.VerifyIDToken
	if checkRevoked {
		verify = client.VerifyIDTokenAndCheckRevoked
	}
	token, err := verify(ctx, string(idToken))
	switch {
	case firebaseauth.IsIDTokenInvalid(err) || firebaseauth.IsUserNotFound(err):
		// The library quotes the token's claims, at any length.
		return Caller{}, fault.New(fault.Unauthenticated, "the ID token is invalid, expired or revoked; sign in again").
			Because(fmt.Errorf("%.200s", err.Error()))
	case err != nil:
		return Caller{}, authFailure(ctx, err)
	case token.Firebase.Tenant != "":
		// A uid is unique only within its tenant, so it could name another's wallet.
		return Caller{}, fault.New(fault.Unauthenticated, "accounts of Identity Platform tenants are not supported")
	}
	return Caller{
		UID:        token.UID,
		Anonymous:  token.Firebase.SignInProvider == "anonymous",
		Operator:   token.Claims["coinOperator"] == true,
		MayPublish: token.Claims["coinCatalog"] == true,
		Allowance:  ClaimText(token.Claims["coinAllowance"]),
	}, nil
}

func (u *firebaseUsers) Find(ctx context.Context, uid string) (Account, error) {
	users, err := u.lookup(ctx, "localId", uid)
	if len(users) == 0 {
		return Account{}, err
	}
	user := users[0]
	account := Account{Exists: true, Email: user.Email, EmailVerified: user.EmailVerified}
	account.Guest = user.Email == "" && user.Phone == "" && !user.CustomAuth && len(user.Providers) == 0
	if millis, err := user.LastLoginAt.Int64(); err == nil {
		account.LastSignIn = time.UnixMilli(millis).UTC()
	}
	return account, nil
}

func (u *firebaseUsers) FindByEmail(ctx context.Context, email string) (uids []string, err error) {
	users, err := u.lookup(ctx, "email", strings.ToLower(email))
	for _, user := range users {
		uids = append(uids, user.UID)
	}
	return uids, err
}

func (u *firebaseUsers) lookup(ctx context.Context, field, value string) ([]user, error) {
	ctx, cancel := context.WithTimeout(ctx, authTimeout)
	defer cancel()
	api, err := u.accounts.get(ctx)
	if err != nil {
		return nil, authFailure(ctx, err)
	}
	users, err := api.lookup(ctx, field, value)
	if answer, _ := errors.AsType[authError](err); err != nil && !strings.HasPrefix(answer.message, "INVALID_EMAIL") {
		return nil, authFailure(ctx, err)
	}
	return users, nil
}

// user is an account as accounts:lookup describes it.
type user struct {
	UID           string      `json:"localId"`
	Email         string      `json:"email"`
	EmailVerified bool        `json:"emailVerified"`
	Phone         string      `json:"phoneNumber"`
	CustomAuth    bool        `json:"customAuth"`
	Providers     []struct{}  `json:"providerUserInfo"`
	LastLoginAt   json.Number `json:"lastLoginAt"`
}

// accountsAPI calls accounts:lookup directly. The library's GetUser drops
// customAuth, the only thing that tells a custom-token account from a guest.
type accountsAPI struct {
	client   *http.Client
	url      string
	emulated bool
}

func newAccountsAPI(ctx context.Context, project string) (*accountsAPI, error) {
	address := "identitytoolkit.googleapis.com/v1/projects/" + project + "/accounts:lookup"
	if host := os.Getenv("FIREBASE_AUTH_EMULATOR_HOST"); host != "" {
		return &accountsAPI{client: &http.Client{}, url: "http://" + host + "/" + address, emulated: true}, nil
	}
	client, _, err := htransport.NewClient(ctx, option.WithScopes("https://www.googleapis.com/auth/cloud-platform"))
	if err != nil {
		return nil, err
	}
	return &accountsAPI{client: client, url: "https://" + address}, nil
}

func (a *accountsAPI) lookup(ctx context.Context, field, value string) ([]user, error) {
	body, err := json.Marshal(map[string][]string{field: {value}})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if a.emulated {
		request.Header.Set("Authorization", "Bearer owner")
	}
	response, err := a.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, readAuthError(response)
	}

	var answer struct{ Users []user }
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return nil, fmt.Errorf("reading the answer of accounts:lookup: %w", err)
	}
	return answer.Users, nil
}
