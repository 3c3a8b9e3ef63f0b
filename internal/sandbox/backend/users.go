package backend

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

// Users stands in for Firebase Auth. It accepts the unsigned ID tokens that
// the Auth emulator issues. Every uid exists, and is a guest if its latest
// token was anonymous. Any other has the address UID@example.com.
type Users struct {
	project string
	parser  *jwt.Parser

	guests *lru.Cache[string, struct{}] // only guests, so that other players cost no memory
}

// NewUsers returns a project's Users.
func NewUsers(project string, now func() time.Time) *Users {
	const remembered = 50_000
	guests, _ := lru.New[string, struct{}](remembered) // fails only for a size below 1
	return &Users{project: project, guests: guests, parser: jwt.NewParser(
		jwt.WithValidMethods([]string{"none"}), jwt.WithAudience(project), jwt.WithIssuer(issuer+project),
		jwt.WithExpirationRequired(), jwt.WithTimeFunc(now), jwt.WithLeeway(5*time.Minute),
	)}
}

const (
	issuer      = "https://securetoken.google.com/"
	emailDomain = "@example.com"
)

type claims struct {
	jwt.RegisteredClaims
	Operator  any `json:"coinOperator"`
	Catalog   any `json:"coinCatalog"`
	Allowance any `json:"coinAllowance"`
	Firebase  struct {
		Provider string `json:"sign_in_provider"`
	} `json:"firebase"`
}

// Verify implements auth.Users.
func (u *Users) Verify(_ context.Context, idToken redact.Secret, _ bool) (auth.Caller, error) {
	var c claims
	unsigned := func(*jwt.Token) (any, error) { return jwt.UnsafeAllowNoneSignatureType, nil }
	if _, err := u.parser.ParseWithClaims(string(idToken), &c, unsigned); err != nil || c.Subject == "" {
		return auth.Caller{}, fault.New(fault.Unauthenticated, "the sandbox takes an unsigned, unexpired ID token for the project %s", u.project)
	}
	caller := auth.Caller{UID: c.Subject, Anonymous: c.Firebase.Provider == "anonymous", Operator: c.Operator == true, MayPublish: c.Catalog == true, Allowance: auth.ClaimText(c.Allowance)}
	if caller.Anonymous {
		u.guests.Add(caller.UID, struct{}{})
	} else {
		u.guests.Remove(caller.UID)
	}
	return caller, nil
}

// Find implements auth.Users.
func (u *Users) Find(_ context.Context, uid string) (auth.Account, error) {
	if u.guests.Contains(uid) {
		return auth.Account{Exists: true, Guest: true}, nil
	}
	return auth.Account{Exists: true, Email: uid + emailDomain, EmailVerified: true}, nil
}

// FindByEmail implements auth.Users.
func (u *Users) FindByEmail(_ context.Context, email string) ([]string, error) {
	if uid, ok := strings.CutSuffix(email, emailDomain); ok && !u.guests.Contains(uid) {
		return []string{uid}, nil
	}
	return nil, nil
}

// IDToken returns a token that Users accepts for an hour.
func IDToken(project string, caller auth.Caller, now time.Time) string {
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
	if caller.MayPublish {
		c["coinCatalog"] = true
	}
	if caller.Allowance != "" {
		c["coinAllowance"] = json.RawMessage(caller.Allowance)
	}
	token, _ := jwt.NewWithClaims(jwt.SigningMethodNone, c).SignedString(jwt.UnsafeAllowNoneSignatureType) // nothing here can fail
	return token
}
