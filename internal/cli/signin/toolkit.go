package signin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/coinledger/coinledger/shared/platform/redact"
)

// Toolkit is Identity Toolkit, the API of Firebase Auth.
type Toolkit struct {
	HTTP     *http.Client
	Emulator string // the Auth emulator's host and port; empty for Google
}

// Call calls a method, such as "accounts:signInWithPassword". Without a body it is a GET. answer may be nil.
func (t Toolkit) Call(ctx context.Context, method string, header http.Header, body, answer any) error {
	address := "https://identitytoolkit.googleapis.com/v1/" + method
	if t.Emulator != "" {
		address = "http://" + t.Emulator + "/identitytoolkit.googleapis.com/v1/" + method
	}
	verb, data := http.MethodGet, new(bytes.Buffer)
	if body != nil {
		verb = http.MethodPost
		if err := json.NewEncoder(data).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, verb, address, data)
	if err != nil {
		return err
	}
	request.Header = header.Clone()
	request.Header.Set("Content-Type", "application/json")
	response, err := t.HTTP.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		var refusal struct{ Error struct{ Message string } }
		_ = json.NewDecoder(response.Body).Decode(&refusal) // a proxy's page has no message
		return fmt.Errorf("HTTP %d from Firebase Auth: %s", response.StatusCode, refusal.Error.Message)
	}
	if answer == nil {
		return nil
	}
	return json.NewDecoder(response.Body).Decode(answer)
}

// SignIn returns the ID token of a Firebase account. apiKey is the project's web API key.
func (t Toolkit) SignIn(ctx context.Context, apiKey, email string, password redact.Secret) (redact.Secret, error) {
	var answer struct{ IDToken, MFAPendingCredential redact.Secret }
	err := t.Call(ctx, "accounts:signInWithPassword", http.Header{"X-Goog-Api-Key": {apiKey}},
		map[string]any{"email": email, "password": string(password), "returnSecureToken": true}, &answer)
	switch {
	case err != nil:
		return "", err
	case answer.MFAPendingCredential != "":
		return "", errors.New("the account needs a second factor; sign in elsewhere, and set COINLEDGER_ID_TOKEN")
	case answer.IDToken == "":
		return "", errors.New("the answer has no ID token")
	}
	return answer.IDToken, nil
}
