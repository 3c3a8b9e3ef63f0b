// Package auth asks Firebase who a caller is: ID tokens, accounts and App Check.
package auth

import (
	"context"
	"encoding/json"
	"time"

	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

// Caller is whoever an ID token names.
type Caller struct {
	UID        string
	Anonymous  bool
	Operator   bool   // has the claim coinOperator: true
	MayPublish bool   // has the claim coinCatalog: true
	Allowance  string // the claim coinAllowance as JSON, if there is one
}

// ClaimText returns a claim as JSON, or "" if it is absent.
func ClaimText(claim any) string {
	if claim == nil {
		return ""
	}
	text, _ := json.Marshal(claim) // it was decoded from JSON
	return string(text)
}

// Account is what Firebase Auth knows of a uid now.
type Account struct {
	Exists bool
	Guest  bool // an anonymous sign-in that hasn't signed up since

	Email         string
	EmailVerified bool
	LastSignIn    time.Time
}

// Users is Firebase Auth. Its errors are faults: unauthenticated for a bad
// token, busy when Auth is out of reach.
type Users interface {
	Verify(ctx context.Context, idToken redact.Secret, checkRevoked bool) (Caller, error)
	Find(ctx context.Context, uid string) (Account, error)
	// FindByEmail returns the uids with an address. A project may allow several.
	FindByEmail(ctx context.Context, email string) ([]string, error)
}

// CheckExists refuses a uid that Auth doesn't know, so that a slip of the
// keyboard sends no coins to a wallet that nobody can open.
func CheckExists(ctx context.Context, users Users, uid string) error {
	account, err := users.Find(ctx, uid)
	if err == nil && !account.Exists {
		return fault.New(fault.UnknownUser, "no account has the uid %q", uid)
	}
	return err
}

// RefuseDeleted is for a caller who is about to get a wallet. An ID token
// outlives its account by up to an hour, and must not bring an erased wallet
// back. If Auth can't be asked the caller is let in: they may be paying.
func RefuseDeleted(ctx context.Context, users Users, uid string) error {
	if account, err := users.Find(ctx, uid); err == nil && !account.Exists {
		return fault.New(fault.Unauthenticated, "the account was deleted")
	}
	return nil
}
