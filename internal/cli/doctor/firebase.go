package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"google.golang.org/api/googleapi"

	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

const cloudScope = "https://www.googleapis.com/auth/cloud-platform"

// unusedUID names no account and no wallet, so a call about it affects no player.
func unusedUID() string { return "coinledger-doctor-" + rand.Text() }

// firestore erases a wallet that doesn't exist, which reads, writes and queries,
// and leaves nothing behind. The functions of the other two accounts need a real
// player to reach the database, so those accounts are tried directly.
func (e *exam) firestore(ctx context.Context) (string, error) {
	err := e.callPrivate(ctx, "eraseWallet", map[string]any{"uid": unusedUID()}, nil)
	problems := []error{e.diagnose("eraseWallet", "wallets", err)}
	if !e.Sandbox {
		url := "https://firestore.googleapis.com/v1/projects/" + e.Config.Project + "/databases/" + e.Config.Database + "/documents:runQuery"
		const query = `{"structuredQuery": {"from": [{"collectionId": "coinDoctor"}], "limit": 1}}` // an empty collection
		for _, account := range []string{"users", "stores"} {
			problems = append(problems, e.tryAs(ctx, account, url, query, e.fixFirestoreRole(account)))
		}
	}
	return "eraseWallet reads and writes the database", errors.Join(problems...)
}

// auth offers a coin to an account that doesn't exist, which only Firebase Auth can tell.
func (e *exam) auth(ctx context.Context) (string, error) {
	if e.Sandbox {
		return "", skip("the sandbox has its own accounts")
	}
	uid := unusedUID()
	err := e.callPrivate(ctx, "grantCoins", map[string]any{"uid": uid, "idempotencyKey": uid, "amount": 1, "reason": "coinledger doctor"}, nil)
	if err == nil {
		err = fmt.Errorf("it accepted the uid %s, which has no account: run 'coinledger deploy --force'", uid)
	} else if call.Reason(err) == string(fault.UnknownUser) {
		err = nil
	}
	url := "https://identitytoolkit.googleapis.com/v1/projects/" + e.Config.Project + "/accounts:lookup"
	return "grantCoins looks up accounts", errors.Join(
		e.diagnose("grantCoins", "users", err),
		e.tryAs(ctx, "stores", url, `{"localId": ["`+uid+`"]}`, e.fixAuthRole("stores")))
}

func (e *exam) fixFirestoreRole(account string) string {
	return fmt.Sprintf("coinledger-%s needs roles/datastore.user on database %s: run 'coinledger deploy', and allow a few minutes", account, e.Config.Database)
}

func (e *exam) fixAuthRole(account string) string {
	return fmt.Sprintf("coinledger-%s needs roles/firebaseauth.viewer: run 'coinledger deploy', and allow a few minutes", account)
}

const fixAuthNotSetUp = "open Authentication in the Firebase console, and choose Get started"

// diagnose adds the fix to a failure of a function that runs as account.
func (e *exam) diagnose(function, account string, err error) error {
	if err == nil {
		return nil
	}
	refusal, ok := errors.AsType[*call.Refusal](err)
	if !ok {
		return fmt.Errorf("%s: %w", function, err)
	}
	fix := "the function's log has the cause (docs/runbook.md#internal-errors)"
	switch {
	case refusal.Message == db.AccessDenied:
		fix = e.fixFirestoreRole(account)
	case refusal.Message == db.NoDatabase:
		fix = "if it was deleted, restore it from a backup (docs/backups.md); otherwise run 'coinledger deploy', which creates it"
	case refusal.Message == auth.AuthDenied:
		fix = e.fixAuthRole(account)
	case refusal.Message == auth.AuthNotSetUp:
		fix = fixAuthNotSetUp
	case refusal.Details.Reason == string(fault.Busy):
		fix = "if this lasts, see docs/runbook.md#firebase-unavailable"
	}
	return fmt.Errorf("%s: %s: %s", function, refusal.Message, fix)
}

// tryAs posts a request that only reads, as one of the functions' accounts.
func (e *exam) tryAs(ctx context.Context, account, url, body, fixDenied string) error {
	client, err := e.impersonate(ctx, account, cloudScope)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("as coinledger-%s: %w", account, err)
	}
	defer func() { _ = response.Body.Close() }()
	refusal, refused := errors.AsType[*googleapi.Error](googleapi.CheckResponse(response))
	if !refused {
		return nil
	}
	fix := fixDenied
	switch {
	case refusal.Code == http.StatusTooManyRequests, refusal.Code >= http.StatusInternalServerError, strings.HasPrefix(refusal.Message, "QUOTA_EXCEEDED"):
		fix = "try again"
	case refusal.Code == http.StatusNotFound:
		fix = "check the project and the database in the configuration"
	case strings.HasPrefix(refusal.Message, "CONFIGURATION_NOT_FOUND"):
		fix = fixAuthNotSetUp
	}
	return fmt.Errorf("as coinledger-%s: HTTP %d (%s): %s", account, refusal.Code, refusal.Message, fix)
}
