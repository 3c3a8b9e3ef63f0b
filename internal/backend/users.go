package backend

import (
	"context"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/coinledger/coinledger/shared/callable"
	"github.com/coinledger/coinledger/shared/fault"
	"github.com/coinledger/coinledger/shared/redact"
)

// Users stands in for Firebase Auth. It accepts the unsigned ID tokens that
// the Auth emulator issues. Every uid exists, and is a guest if its latest
// token was anonymous.
type Users struct {
	project string
	parser  *jwt.Parser

	mu     sync.Mutex
	guests map[string]bool // only guests, so that other players cost no memory
}

// NewUsers returns a project's Users.
func NewUsers(project string, now func() time.Time) *Users {
	return &Users{project: project, guests: map[string]bool{}, parser: jwt.NewParser(
		jwt.WithValidMethods([]string{"none"}), jwt.WithAudience(project), jwt.WithIssuer(issuer+project),
		jwt.WithExpirationRequired(), jwt.WithTimeFunc(now), jwt.WithLeeway(5*time.Minute),
	)}
}

const issuer = "https://securetoken.google.com/"

type claims struct {
	jwt.RegisteredClaims
	Operator any `json:"coinOperator"`
	Firebase struct {
		Provider string `json:"sign_in_provider"`
	} `json:"firebase"`
}

// Verify implements callable.Users.
func (u *Users) Verify(_ context.Context, idToken redact.Secret, _ bool) (callable.Caller, error) {
	var c claims
	unsigned := func(*jwt.Token) (any, error) { return jwt.UnsafeAllowNoneSignatureType, nil }
	if _, err := u.parser.ParseWithClaims(string(idToken), &c, unsigned); err != nil || c.Subject == "" {
		return callable.Caller{}, fault.New(fault.Unauthenticated, "the sandbox takes an unsigned, unexpired ID token for the project %s", u.project)
	}
	caller := callable.Caller{UID: c.Subject, Anonymous: c.Firebase.Provider == "anonymous", Operator: c.Operator == true}
	u.mu.Lock()
	defer u.mu.Unlock()
	if caller.Anonymous {
		u.guests[caller.UID] = true
	} else {
		delete(u.guests, caller.UID)
	}
	return caller, nil
}

// Find implements callable.Users.
func (u *Users) Find(_ context.Context, uid string) (callable.Account, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return callable.Account{Exists: true, Guest: u.guests[uid]}, nil
}

// IDToken returns a token that Users accepts for an hour.
func IDToken(project string, caller callable.Caller, now time.Time) string {
	provider := "password"
	if caller.Anonymous {
		provider = "anonymous"
	}
	c := jwt.MapClaims{
		"iss": issuer + project, "aud": project, "sub": caller.UID, "user_id": caller.UID,
		"iat": now.Unix(), "auth_time": now.Unix(), "exp": now.Add(time.Hour).Unix(),
		"firebase": map[string]any{"sign_in_provider": provider},
	}
	if caller.Operator {
		c["coinOperator"] = true
	}
	token, _ := jwt.NewWithClaims(jwt.SigningMethodNone, c).SignedString(jwt.UnsafeAllowNoneSignatureType) // nothing here can fail
	return token
}
