package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"firebase.google.com/go/v4/errorutils"

	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
)

// The messages of failures that last until somebody fixes the deployment.
// The doctor command and the alerts recognise them.
const (
	AuthDenied   = "access to Firebase Auth was denied"
	AuthNotSetUp = "Firebase Auth is not set up in this project"
)

// authError is an answer of Firebase Auth's other than 200.
type authError struct {
	status  int
	message string // begins with a code, such as QUOTA_EXCEEDED
}

func (e authError) Error() string {
	return fmt.Sprintf("Firebase Auth answered %d: %.200s", e.status, e.message)
}

func readAuthError(response *http.Response) error {
	var body struct{ Error struct{ Message string } }
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&body) // the status is enough
	return authError{response.StatusCode, body.Error.Message}
}

// authFailure tells a broken deployment from an outage. It also logs the failure,
// because a caller who may be paying is let in without Auth's answer.
func authFailure(ctx context.Context, cause error) error {
	if response := errorutils.HTTPResponse(cause); response != nil {
		cause = readAuthError(response)
		_ = response.Body.Close()
	}
	failure := fault.New(fault.Busy, "Firebase Auth is out of reach; try again")
	switch answer, _ := errors.AsType[authError](cause); {
	// A missing role is answered with 400, as a used-up quota is.
	case answer.status == http.StatusUnauthorized, answer.status == http.StatusForbidden, strings.HasPrefix(answer.message, "INSUFFICIENT_PERMISSION"):
		failure = fault.New(fault.Internal, AuthDenied)
	case strings.HasPrefix(answer.message, "CONFIGURATION_NOT_FOUND"):
		failure = fault.New(fault.Internal, AuthNotSetUp)
	}
	logs.Add(ctx, slog.String("authError", failure.Because(cause).Error()))
	return failure
}
