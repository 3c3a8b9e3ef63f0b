package callable_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

// namedUsers takes a token for its uid, and its words for the account's traits.
type namedUsers struct {
	auth.Users
	revocationChecks int
}

func (u *namedUsers) Verify(_ context.Context, token redact.Secret, checkRevoked bool) (auth.Caller, error) {
	has := func(word string) bool { return strings.Contains(string(token), word) }
	if checkRevoked {
		u.revocationChecks++
	}
	if has("bad") || checkRevoked && has("revoked") {
		return auth.Caller{}, fault.New(fault.Unauthenticated, "bad token")
	}
	return auth.Caller{UID: string(token), Anonymous: has("guest"), Operator: has("operator")}, nil
}

func newGate(log io.Writer) *callable.Gate {
	return &callable.Gate{
		Project: project, Log: logs.New(log), Users: &namedUsers{},
		Requests: callable.NewLimiter(1e9, time.Now),
		AppCheck: func(_ context.Context, token redact.Secret) error {
			if token != "good" {
				return fault.New(fault.Unauthenticated, "bad app")
			}
			return nil
		},
	}
}

type answer struct {
	Result json.RawMessage
	Error  struct {
		Message string
		Details struct{ Reason fault.Reason }
	}
}

// post calls h as the player alice. The header's pairs replace the usual ones.
func post(h http.Handler, body string, header ...string) *httptest.ResponseRecorder {
	return send(h, http.MethodPost, strings.NewReader(body), header...)
}

func send(h http.Handler, method string, body io.Reader, header ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, "/", body), httptest.NewRecorder()
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Authorization", "Bearer alice")
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	h.ServeHTTP(w, r)
	return w
}

func read(t *testing.T, w *httptest.ResponseRecorder) (a answer) {
	t.Helper()
	if err := json.Unmarshal(w.Body.Bytes(), &a); err != nil {
		t.Fatalf("%v: %s", err, w.Body)
	}
	return a
}

func whoAmI(_ context.Context, caller auth.Caller, _ struct{}) (string, error) {
	return caller.UID, nil
}

const project = "demo-coinledger"

func TestAccess(t *testing.T) {
	for _, row := range []struct {
		access        callable.Access
		authorization string
		appCheck      string
		want          string // the caller's uid in quotes, or a reason
		checks        int
	}{
		{callable.Player, "bEaReR alice", "good", `"alice"`, 0},
		{callable.Player, "Bearer guest", "good", `"guest"`, 0},
		{callable.Player, "", "good", "unauthenticated", 0},
		{callable.Player, "Basic alice", "good", "unauthenticated", 0},
		{callable.Player, "Bearer bad", "good", "unauthenticated", 0},
		{callable.Player, "Bearer alice", "", "unauthenticated", 0},
		{callable.Player, "Bearer alice", "forged", "unauthenticated", 0},
		{callable.Player, "Bearer alice/ledger/1", "good", "invalid_request", 0},
		{callable.Player, "Bearer erased:1", "good", "invalid_request", 0},
		{callable.Operator, "Bearer operator", "", `"operator"`, 1},
		{callable.Operator, "Bearer alice", "good", "not_operator", 0},
		{callable.Operator, "Bearer guest-operator", "", "not_operator", 0},
		{callable.Operator, "Bearer revoked-operator", "", "unauthenticated", 1},
		{callable.Server, "Bearer bad", "", `""`, 0},
	} {
		users, g := &namedUsers{}, newGate(io.Discard)
		g.Users, g.EnforceAppCheck = users, true
		a := read(t, post(callable.Handle(g, "f", row.access, whoAmI), `{"data":null}`,
			"Authorization", row.authorization, "X-Firebase-AppCheck", row.appCheck))
		if got := string(a.Result) + string(a.Error.Details.Reason); got != row.want || users.revocationChecks != row.checks {
			t.Errorf("%v: got %s after %d revocation checks", row, got, users.revocationChecks)
		}
	}
}

func TestOversizedTokensAreNeverVerified(t *testing.T) {
	manyClaims := "e30." + base64.RawURLEncoding.EncodeToString([]byte("["+strings.Repeat("0,", 3000)+"0]")) + "."
	g := newGate(io.Discard)
	g.EnforceAppCheck = true
	h := callable.Handle(g, "f", callable.Player, whoAmI)
	for token, want := range map[string]string{manyClaims: "has more than 2048", strings.Repeat("a", 32<<10+1): "is longer than 32 KiB"} {
		for name, header := range map[string][]string{
			"the ID token ":        {"Authorization", "Bearer " + token},
			"the App Check token ": {"X-Firebase-AppCheck", token},
		} {
			if e := read(t, post(h, `{"data":null}`, header...)).Error; e.Details.Reason != fault.Unauthenticated || !strings.HasPrefix(e.Message, name+want) {
				t.Errorf("got %v, want %s", e, name+want)
			}
		}
	}
}

func TestRateLimitComesBeforeTheFunction(t *testing.T) {
	for access, want := range map[callable.Access]int{callable.Player: 429, callable.Operator: 429, callable.Server: 200} {
		g := newGate(io.Discard)
		g.Requests = callable.NewLimiter(1, func() time.Time { return time.Unix(1, 0) })
		h := callable.Handle(g, "f", access, whoAmI)
		for _, code := range []int{200, want} {
			if w := post(h, `{"data":{}}`, "Authorization", "Bearer operator"); w.Code != code {
				t.Errorf("access %d: got %d, want %d", access, w.Code, code)
			}
		}
	}
}

func TestCORS(t *testing.T) {
	const origin = "https://game.example"
	h := callable.Handle(newGate(io.Discard), "f", callable.Player, whoAmI)
	w := send(h, http.MethodOptions, nil, "Authorization", "", "Origin", origin, "Access-Control-Request-Headers", "authorization")
	for name, want := range map[string]string{
		"Access-Control-Allow-Origin": origin, "Access-Control-Allow-Headers": "authorization", "Access-Control-Allow-Methods": "POST",
		"Access-Control-Allow-Credentials": "", "Vary": "Origin, Access-Control-Request-Headers",
	} {
		if got := w.Header().Get(name); got != want || w.Code != http.StatusNoContent {
			t.Errorf("preflight: %d, %s = %q", w.Code, name, got)
		}
	}
	if post(h, "junk", "Origin", origin).Header().Get("Access-Control-Allow-Origin") != origin {
		t.Error("a browser can't read errors")
	}
	w = send(callable.Handle(newGate(io.Discard), "f", callable.Server, whoAmI), http.MethodOptions, nil, "Origin", origin)
	if w.Code != http.StatusBadRequest || w.Header().Get("Access-Control-Allow-Origin") != "" {
		t.Errorf("a server function answers browsers: %d %v", w.Code, w.Header())
	}
}

func TestErrorsOnTheWire(t *testing.T) {
	const internal = `{"details":{"finish":false,"reason":"internal","terminal":false},"message":"something went wrong on the server","status":"INTERNAL","terminal":false}`
	for _, row := range []struct {
		err  error
		want string
	}{
		{fault.New(fault.Refunded, "m").With(map[string]any{"amount": 5, "finish": false}).Because(errors.New("private")),
			`{"details":{"amount":5,"finish":true,"reason":"refunded","terminal":true},"message":"m","status":"FAILED_PRECONDITION","terminal":true}`},
		{fault.New(fault.Busy, "m").After(1001 * time.Microsecond),
			`{"details":{"finish":false,"reason":"busy","retryAfterMs":2,"terminal":false},"message":"m","status":"UNAVAILABLE","terminal":false}`},
		{errors.New("private"), internal},
		{fault.New(fault.Refunded, "m").With(map[string]any{"unencodable": func() {}}), internal},
	} {
		w := httptest.NewRecorder()
		callable.WriteError(w, row.err)
		if got := w.Body.String(); got != `{"error":`+row.want+"}\n" {
			t.Errorf("%v: %s", row.err, got)
		}
	}
	for reason, want := range map[fault.Reason]int{fault.InvalidRequest: 400, fault.Refunded: 400, fault.Unauthenticated: 401, fault.NotOperator: 403,
		fault.UnknownItem: 404, fault.KeyReused: 409, fault.RateLimited: 429, fault.Internal: 500, fault.Pending: 503} {
		w := httptest.NewRecorder()
		if callable.WriteError(w, fault.New(reason, "m")); w.Code != want {
			t.Errorf("%s: got %d, want %d", reason, w.Code, want)
		}
	}
	w := httptest.NewRecorder()
	if callable.WriteResult(w, nil); w.Code != http.StatusOK || w.Body.String() != `{"result":null}`+"\n" {
		t.Errorf("WriteResult: %d %s", w.Code, w.Body)
	}
}

func TestPanicIsInternalAndPrintsNoData(t *testing.T) {
	var log bytes.Buffer
	w := post(callable.Handle(newGate(&log), "f", callable.Player, func(_ context.Context, _ auth.Caller, in string) (any, error) {
		panic(errors.New(in))
	}), `{"data":"hunter2"}`)
	if read(t, w).Error.Details.Reason != fault.Internal || strings.Contains(log.String()+w.Body.String(), "hunter2") {
		t.Errorf("answer %s, log %s", w.Body, &log)
	}
	for _, want := range []string{`"severity":"ERROR"`, `"uid":"alice"`, `"function":"f"`, "callable_test.go"} {
		if strings.Count(log.String(), "\n") != 1 || !strings.Contains(log.String(), want) {
			t.Errorf("want one line with %s: %s", want, &log)
		}
	}
}

func TestCheckUID(t *testing.T) {
	for uid, valid := range map[string]bool{"a": true, "auth0|1 x": true, strings.Repeat("한", 128): true, strings.Repeat("a", 129): false,
		"": false, "..": false, "a/b": false, "__a__": false, "a\n": false, "\xff": false, "erased:a": false} {
		err := callable.CheckUID("from", uid)
		if valid != (err == nil) || !valid && !strings.HasPrefix(err.Error(), "invalid_request: from ") {
			t.Errorf("%q: %v", uid, err)
		}
	}
}
