package sandbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"

	firebase "firebase.google.com/go/v4"
	firebaseauth "firebase.google.com/go/v4/auth"

	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

type tokenRequest struct {
	UID       string          `json:"uid"`
	Guest     bool            `json:"guest"`
	Operator  bool            `json:"operator"`
	Catalog   bool            `json:"catalog,omitempty"`
	Allowance catalog.Amounts `json:"allowance,omitempty"`
}

func (s *Server) token(ctx context.Context, r tokenRequest) (map[string]string, error) {
	if err := checkUID(r.UID); err != nil {
		return nil, err
	}
	caller := auth.Caller{UID: r.UID, Anonymous: r.Guest, Operator: r.Operator, MayPublish: r.Catalog}
	for currency, n := range r.Allowance {
		if n < 0 || !r.Operator {
			return nil, invalid("an allowance of %q needs operator: true, and can't be negative", currency)
		}
	}
	if len(r.Allowance) > 0 {
		caller.Allowance = auth.ClaimText(r.Allowance)
	}
	if s.enroll != nil {
		if err := s.enroll(ctx, caller); err != nil {
			return nil, refuse(http.StatusBadGateway, "the Auth emulator did not create the account: %v", err)
		}
	}
	return map[string]string{"idToken": backend.IDToken(s.Backend.Config.Project, caller, s.clock.real())}, nil
}

func checkUID(uid string) error {
	if err := callable.CheckUID("uid", uid); err != nil {
		return invalid("%s", fault.From(err).Message)
	}
	return nil
}

// enroller makes sure that an account exists.
type enroller func(context.Context, auth.Caller) error

// emulatorEnroller creates accounts in the Auth emulator, where a token counts
// only if its account exists. FIREBASE_AUTH_EMULATOR_HOST must be set.
func emulatorEnroller(ctx context.Context, project string, users auth.Users) (enroller, error) {
	app, err := firebase.NewApp(ctx, &firebase.Config{ProjectID: project})
	if err != nil {
		return nil, err
	}
	client, err := app.Auth(ctx)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, caller auth.Caller) error {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		if account, err := users.Find(ctx, caller.UID); err != nil || account.Exists {
			return err
		}
		user := (&firebaseauth.UserToCreate{}).UID(caller.UID)
		if !caller.Anonymous { // an account with no way to sign in is a guest's
			user.Email(fmt.Sprintf("%.8x@example.com", sha256.Sum256([]byte(caller.UID))))
		}
		_, err := client.CreateUser(ctx, user)
		if firebaseauth.IsUIDAlreadyExists(err) || firebaseauth.IsEmailAlreadyExists(err) { // a simultaneous request won
			return nil
		}
		return err
	}, nil
}
