package deploytest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/fake/emulator"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/db"
)

// Each log entry is held against the filters that a deployment installed. The
// functions' entries are written by the real handlers and clients.
func TestWhichAlertsFire(t *testing.T) {
	p := newProject(t, playOnly)
	p.deploy(again)
	runbook, err := os.ReadFile("../../../docs/runbook.md")
	check(t, err)
	for _, name := range keys(p.Policies) {
		equal(t, name+" has a playbook", strings.Contains(string(runbook), "\n### "+name+"\n"), true)
	}

	const timedOut = "The request has been terminated because it has reached the maximum request timeout."
	for _, test := range []struct{ name, entry, want string }{
		{"no Auth role", logOf(t, "grantCoins", failingAuth(t, 400, "INSUFFICIENT_PERMISSION")), "access-denied"},
		{"no Auth role, and the player is let in", logOf(t, "getWallet", failingAuth(t, 400, "INSUFFICIENT_PERMISSION")), "access-denied"},
		{"Auth is not set up", logOf(t, "grantCoins", failingAuth(t, 400, "CONFIGURATION_NOT_FOUND")), "access-denied"},
		{"Auth answers 429", logOf(t, "grantCoins", failingAuth(t, 429, "")), "firebase-unavailable"},
		{"Auth answers 504, and the player is let in", logOf(t, "getWallet", failingAuth(t, 504, "")), "firebase-unavailable"},
		{"no Firestore role", logOf(t, "getWallet", failingFirestore(t, codes.PermissionDenied)), "access-denied"},
		{"Firestore is over quota", logOf(t, "getWallet", failingFirestore(t, codes.ResourceExhausted)), "firebase-unavailable"},
		{"no database", logOf(t, "getWallet", failingFirestore(t, codes.NotFound)), "internal-errors"},
		{"all is well", logOf(t, "getWallet", backend.Options{}), ""},
		{"a refusal", logOf(t, "spendCoins", backend.Options{}), ""},
		{"a refusal that quotes the caller", `{"jsonPayload": {"outcome": "invalid_request", "error": "access to Firestore was denied, is out of reach"}}`, ""},
		{"the caller has gone", `{"jsonPayload": {"outcome": "busy", "error": "busy: the database is out of reach: context canceled"}}`, ""},
		{"a pass runs out of time", `{"jsonPayload": {"function": "reconcileStores/inbox", "outcome": "busy", "error": "ran out of time"}}`, ""},
		{"an event is late", `{"jsonPayload": {"function": "reconcileStores", "outcome": "ok", "oldestEventSeconds": 1200}}`, "events-overdue"},
		{"an event is on its way", `{"jsonPayload": {"function": "reconcileStores", "outcome": "ok", "oldestEventSeconds": 2}}`, ""},
		{"a bad key at the start", `{"jsonPayload": {"message": "cannot start: COINLEDGER_LOG_KEY: too short"}}`, "start-failed"},

		// These are Cloud Run's own entries.
		{"no start", `{"httpRequest": {"status": 500}, "textPayload": "The request failed because the instance could not start successfully."}`, "start-failed"},
		{"no port", `{"textPayload": "Default STARTUP TCP probe failed 1 time consecutively for container \"worker\" on port 8080."}`, "start-failed"},
		{"no instance", `{"httpRequest": {"status": 429}, "textPayload": "The request was aborted because there was no available instance."}`, "overloaded"},
		{"timed out", `{"httpRequest": {"status": 504}, "textPayload": "` + timedOut + `"}`, "overloaded"},
		{"out of memory", `{"textPayload": "Memory limit of 512 MiB exceeded with 530 MiB used."}`, "overloaded"},
		{"our own rate limit", `{"httpRequest": {"status": 429}}`, ""},
		{"our own 503, as for a pending purchase", `{"httpRequest": {"status": 503}}`, ""},
		{"the app's function", `{"httpRequest": {"status": 504}, "resource": {"labels": {"service_name": "chat"}}}`, ""},
	} {
		var entry map[string]any
		check(t, json.Unmarshal([]byte(test.entry), &entry))
		if entry["resource"] == nil {
			entry["resource"] = map[string]any{"labels": map[string]any{"service_name": "getwallet"}}
		}
		entry["resource"].(map[string]any)["type"] = "cloud_run_revision"
		var fired []string
		for _, name := range keys(p.Policies) {
			if log, ok := p.condition(name)["conditionMatchedLog"].(object); ok && matches(t, log["filter"].(string), entry) {
				fired = append(fired, name)
			}
		}
		equal(t, test.name+": "+test.entry, strings.Join(fired, " "), test.want)
	}
}

func (p *project) condition(policy string) object {
	return p.Policies[policy]["conditions"].([]any)[0].(object)
}

// Google sends at most 20 notifications a day for a policy on a log filter.
func TestNoAlertUsesUpItsNotifications(t *testing.T) {
	p := newProject(t, playOnly)
	p.deploy(again)
	for name, policy := range p.Policies {
		if p.condition(name)["conditionMatchedLog"] != nil {
			period, err := time.ParseDuration(policy["alertStrategy"].(object)["notificationRateLimit"].(object)["period"].(string))
			check(t, err)
			equal(t, name+" lasts the day", 20*period > 24*time.Hour, true)
		}
	}
}

func TestOnlyAGoodPassKeepsTheSilenceAlertQuiet(t *testing.T) {
	p := newProject(t, playOnly)
	p.deploy(again)
	contains(t, fmt.Sprint(p.condition("reconcile-silent")["conditionAbsent"]), "user/coinledger-reconcile-silent", "3600s")
	for line, want := range map[string]bool{
		logOf(t, "reconcileStores", backend.Options{}):                   true,
		logOf(t, "reconcileStores", failingFirestore(t, codes.NotFound)): false,
		logOf(t, "cleanupExpired", backend.Options{}):                    false,
	} {
		var entry object
		check(t, json.Unmarshal([]byte(line), &entry))
		entry["resource"] = object{"type": "cloud_run_revision", "labels": object{"service_name": "reconcilestores"}}
		equal(t, line, matches(t, p.Metrics["coinledger-reconcile-silent"], entry), want)
	}
}

func TestAlertsGoToWhoeverDeploysUnlessSomebodyElseGetsThem(t *testing.T) {
	p := newProject(t, playOnly)
	contains(t, p.deploy(again), "which go to owner@example.com")
	p.account = "colleague@example.com"
	p.deploy(again)
	equal(t, "the address", p.Email, "owner@example.com")
	for name, policy := range p.Policies {
		equal[any](t, name+"'s channels", policy["notificationChannels"], []any{channelName})
	}

	p = newProject(t, playOnly)
	p.account = "ci" + accountTail
	contains(t, p.deploy(again), "Some alerts reach nobody")
}

// logOf calls a function, and returns its last line as a log entry.
func logOf(t *testing.T, function string, o backend.Options) string {
	t.Helper()
	cfg, err := configfile.Parse([]byte(playOnly), time.Time{})
	check(t, err)
	var log bytes.Buffer
	o.Config, o.Log = cfg, &log
	instance, err := backend.New(o)
	check(t, err)
	data := map[string]any{}
	if function == "grantCoins" {
		data = map[string]any{"uid": "ann", "idempotencyKey": "k", "amount": 1, "reason": "a gift"}
	}
	client := call.Client{BaseURL: "http://functions.invalid", HTTP: &http.Client{Transport: backend.InProcess{Handler: instance}}}
	_ = client.Call(t.Context(), function, backend.IDToken(cfg.Project, auth.Caller{UID: "ann"}, time.Now()), data, nil)
	lines := strings.Split(strings.TrimSpace(log.String()), "\n")
	return `{"jsonPayload": ` + lines[len(lines)-1] + `}`
}

// splitUsers takes the sandbox's tokens, and looks accounts up with the real client.
type splitUsers struct {
	auth.Users
	real auth.Users
}

func (u splitUsers) Find(ctx context.Context, uid string) (auth.Account, error) {
	return u.real.Find(ctx, uid)
}

func failingAuth(t *testing.T, code int, message string) backend.Options {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, fmt.Sprintf(`{"error": {"message": %q}}`, message), code)
	}))
	t.Cleanup(server.Close)
	t.Setenv("FIREBASE_AUTH_EMULATOR_HOST", server.Listener.Addr().String())
	return backend.Options{Users: splitUsers{backend.NewUsers("studio-prod", time.Now), auth.NewFirebaseUsers("studio-prod")}}
}

func failingFirestore(t *testing.T, code codes.Code) backend.Options {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error { return status.Error(code, "no") }))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	t.Setenv(emulator.HostVariable, listener.Addr().String())
	database, err := db.OpenFirestore(t.Context(), "studio-prod", "coins")
	check(t, err)
	t.Cleanup(func() { _ = database.Close() })
	return backend.Options{DB: database}
}
