// Package operators gives and takes the claims that make a Firebase account an operator, and say what it may do.
//
// It calls Identity Toolkit itself, because the Admin SDK rounds the large
// numbers in an account's other claims, and can't tell a custom-token account
// from a guest.
package operators

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/coinledger/coinledger/internal/cli/signin"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/platform/auth"
)

const (
	operatorClaim  = "coinOperator"
	catalogClaim   = "coinCatalog"
	allowanceClaim = "coinAllowance"
)

// Accounts is a project's Firebase Auth, reached as an administrator.
type Accounts struct {
	Toolkit signin.Toolkit
	Project string
}

// Status is what an account may do.
type Status struct {
	UID       string          `json:"uid"`
	Email     string          `json:"email,omitempty"`
	Operator  bool            `json:"operator"`
	Allowance catalog.Amounts `json:"allowance,omitempty"`
	Catalog   bool            `json:"catalog,omitempty"` // it may publish the catalog
	Disabled  bool            `json:"disabled,omitempty"`
}

// Name returns the uid, with the email address if there is one.
func (s Status) Name() string {
	if s.Email == "" {
		return s.UID
	}
	return s.UID + " (" + s.Email + ")"
}

type account struct {
	LocalID, Email, PhoneNumber, CustomAttributes string
	EmailVerified, CustomAuth, Disabled           bool
	ProviderUserInfo                              []struct{}
}

func (u account) claims() (map[string]json.RawMessage, error) {
	claims := map[string]json.RawMessage{}
	if u.CustomAttributes != "" && u.CustomAttributes != "null" {
		if err := json.Unmarshal([]byte(u.CustomAttributes), &claims); err != nil {
			return nil, fmt.Errorf("reading the claims of %s: %w", u.LocalID, err)
		}
	}
	return claims, nil
}

func (u account) status(claims map[string]json.RawMessage) Status {
	return Status{
		UID: u.LocalID, Email: u.Email, Disabled: u.Disabled, Operator: string(claims[operatorClaim]) == "true",
		Allowance: operator.ParseAllowance(string(claims[allowanceClaim])), Catalog: string(claims[catalogClaim]) == "true",
	}
}

// Rights are what an operator may do besides looking, crediting and transferring. Nil keeps what the account has.
type Rights struct {
	Allowance catalog.Amounts
	Catalog   *bool
}

// Changes reports whether any right is given or taken.
func (r Rights) Changes() bool { return r.Allowance != nil || r.Catalog != nil }

// Add makes an account an operator. who is its uid or its email address. Naming a right
// revokes the account's tokens, even if it is the same, so that a second run completes a failed one.
func (a Accounts) Add(ctx context.Context, who string, rights Rights) (none Status, err error) {
	user, err := a.find(ctx, who)
	switch {
	case err != nil:
		return none, err
	case user.Email == "" && user.PhoneNumber == "" && !user.CustomAuth && len(user.ProviderUserInfo) == 0:
		return none, fmt.Errorf("%s is an anonymous account, which can't be an operator", who)
	case user.Disabled:
		return none, fmt.Errorf("%s is disabled; enable it in the Firebase console first", who)
	case who != user.LocalID && !user.EmailVerified:
		return none, fmt.Errorf("%s is not verified, and any player can sign up with any address; "+
			"if you know that the account %s is your colleague's, give that uid", who, user.LocalID)
	}
	claims, err := user.claims()
	if err != nil {
		return none, err
	}
	isNew := !user.status(claims).Operator // a new operator inherits no leftover claim
	if rights.Allowance != nil || isNew {
		delete(claims, allowanceClaim)
	}
	if rights.Catalog != nil || isNew {
		delete(claims, catalogClaim)
	}
	if claims[operatorClaim] = json.RawMessage("true"); len(rights.Allowance) > 0 {
		claims[allowanceClaim] = json.RawMessage(auth.ClaimText(rights.Allowance))
	}
	if rights.Catalog != nil && *rights.Catalog {
		claims[catalogClaim] = json.RawMessage("true")
	}
	if err = a.setClaims(ctx, user, claims); err == nil && rights.Changes() {
		err = a.revoke(ctx, user)
	}
	return user.status(claims), err
}

// Remove takes the claims away, and revokes the tokens that still carry them. It
// revokes even without the claims, so that a second run completes a failed one.
func (a Accounts) Remove(ctx context.Context, who string) (none Status, err error) {
	user, err := a.find(ctx, who)
	if err != nil {
		return none, err
	}
	claims, err := user.claims()
	if err != nil {
		return none, err
	}
	delete(claims, operatorClaim)
	delete(claims, catalogClaim)
	delete(claims, allowanceClaim)
	if err := a.setClaims(ctx, user, claims); err != nil {
		return none, err
	}
	return user.status(claims), a.revoke(ctx, user)
}

func (a Accounts) find(ctx context.Context, who string) (none account, err error) {
	query := map[string][]string{"localId": {who}}
	if strings.Contains(who, "@") {
		query["email"] = []string{who}
	}
	var answer struct{ Users []account }
	switch err := a.call(ctx, "lookup", query, &answer); {
	case err != nil:
		return none, err
	case len(answer.Users) == 0:
		return none, fmt.Errorf("%s has no account with the uid or email %q", a.Project, who)
	}
	for _, other := range answer.Users {
		if other.LocalID != answer.Users[0].LocalID {
			return none, fmt.Errorf("several accounts match %s; give the uid", who)
		}
	}
	return answer.Users[0], nil
}

func (a Accounts) setClaims(ctx context.Context, user account, claims map[string]json.RawMessage) error {
	text, err := json.Marshal(claims)
	if err != nil {
		return err
	}
	return a.call(ctx, "update", map[string]string{"localId": user.LocalID, "customAttributes": string(text)}, nil)
}

// revoke ends the ID tokens that carry the old claims. The operators' functions check for that on every call.
func (a Accounts) revoke(ctx context.Context, user account) error {
	// Tokens are dated in whole seconds, and one of this second may have the old claims.
	since := time.Now().Truncate(time.Second).Add(time.Second)
	time.Sleep(time.Until(since))
	revocation := map[string]string{"localId": user.LocalID, "validSince": strconv.FormatInt(since.Unix(), 10)}
	if err := a.call(ctx, "update", revocation, nil); err != nil {
		return fmt.Errorf("the claims are changed, but tokens with the old ones work for up to an hour; run this again: %w", err)
	}
	return nil
}

func (a Accounts) call(ctx context.Context, method string, body, answer any) error {
	// A person's credentials are refused unless they name the project to bill.
	header := http.Header{"X-Goog-User-Project": {a.Project}}
	return a.Toolkit.Call(ctx, "projects/"+a.Project+"/accounts:"+method, header, body, answer)
}
