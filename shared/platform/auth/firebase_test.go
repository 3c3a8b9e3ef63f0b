package auth_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"firebase.google.com/go/v4/appcheck"
	"github.com/golang-jwt/jwt/v5"

	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

const project = "demo-coinledger"

type claims = jwt.MapClaims

func newKey(t *testing.T) *rsa.PrivateKey {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

// sign makes a token that is valid for an hour, unless the claims say otherwise.
func sign(t *testing.T, key *rsa.PrivateKey, layers ...claims) redact.Secret {
	t.Helper()
	all := claims{"sub": "alice", "iat": time.Now().Unix(), "exp": time.Now().Add(time.Hour).Unix()}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	token := jwt.NewWithClaims(jwt.SigningMethodRS256, all)
	token.Header["kid"] = "k1"
	text, err := token.SignedString(key)
	if err != nil {
		t.Fatal(err)
	}
	return redact.Secret(text)
}

var idClaims = claims{"aud": project, "iss": "https://securetoken.google.com/" + project}

func reasonOf(err error) fault.Reason {
	if err == nil {
		return ""
	}
	return fault.From(err).Reason
}

// refusals are uids whose lookup fails, and what the caller should then be told.
var refusals = map[string]struct {
	status  int
	message string
	reason  fault.Reason
	want    string
}{
	"no role":      {400, "INSUFFICIENT_PERMISSION", fault.Internal, auth.AuthDenied},
	"API disabled": {403, "Identity Toolkit API has not been used in project 1", fault.Internal, auth.AuthDenied},
	"no account":   {401, "Request had invalid authentication credentials.", fault.Internal, auth.AuthDenied},
	"not set up":   {400, "CONFIGURATION_NOT_FOUND", fault.Internal, auth.AuthNotSetUp},
	"over quota":   {400, "QUOTA_EXCEEDED : Exceeded quota for account lookups.", fault.Busy, "out of reach"},
	"too many":     {429, "", fault.Busy, "out of reach"},
	"timed out":    {504, "", fault.Busy, "out of reach"},
}

// accountsLookup answers for a few uids that are named after their accounts.
func accountsLookup(authorization string) http.HandlerFunc {
	accounts := map[string]string{
		"guest": `"lastLoginAt":"1"`, "alice": `"providerUserInfo":[{"providerId":"apple.com"}]`, "custom": `"customAuth":true`,
		"email": `"email":"a@example.com"`, "phone": `"phoneNumber":"+15550100"`, "revoked": `"validSince":"9999999999"`, "disabled": `"disabled":true`,
	}
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct{ LocalID []string }
		if json.NewDecoder(r.Body).Decode(&request) != nil || r.Header.Get("Authorization") != authorization {
			http.Error(w, "{}", http.StatusForbidden)
		} else if refusal, ok := refusals[request.LocalID[0]]; ok {
			http.Error(w, `{"error":{"message":"`+refusal.message+`"}}`, refusal.status)
		} else if fields, ok := accounts[request.LocalID[0]]; ok {
			_, _ = fmt.Fprintf(w, `{"users":[{"localId":%q,%s}]}`, request.LocalID[0], fields)
		} else {
			_, _ = io.WriteString(w, "{}")
		}
	}
}

// serve starts a loopback server, which also stands in for the metadata server.
func serve(t *testing.T, mux *http.ServeMux) *httptest.Server {
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Setenv("GCE_METADATA_HOST", server.Listener.Addr().String())
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", t.TempDir()+"/credentials.json")
	return server
}

func emulatedUsers(t *testing.T) auth.Users {
	mux := http.NewServeMux()
	mux.Handle("POST /identitytoolkit.googleapis.com/v1/projects/"+project+"/accounts:lookup", accountsLookup("Bearer owner"))
	t.Setenv("FIREBASE_AUTH_EMULATOR_HOST", serve(t, mux).Listener.Addr().String())
	return auth.NewFirebaseUsers(project)
}

func TestVerifyReadsTheCaller(t *testing.T) {
	users, key := emulatedUsers(t), newKey(t)
	for _, row := range []struct {
		claims claims
		want   auth.Caller
		reason fault.Reason
	}{
		{claims{"coinOperator": true}, auth.Caller{UID: "alice", Operator: true}, ""},
		{claims{"coinOperator": "true"}, auth.Caller{UID: "alice"}, ""},
		{claims{"coinOperator": []bool{true}}, auth.Caller{UID: "alice"}, ""},
		{claims{"sub": "guest", "firebase": claims{"sign_in_provider": "anonymous"}}, auth.Caller{UID: "guest", Anonymous: true}, ""},
		{claims: claims{"firebase": claims{"tenant": "t"}}, reason: fault.Unauthenticated},
		{claims: claims{"aud": "another-project"}, reason: fault.Unauthenticated},
		{claims: claims{"exp": 1}, reason: fault.Unauthenticated},
		{claims: claims{"sub": "revoked"}, reason: fault.Unauthenticated},
		{claims: claims{"sub": "disabled"}, reason: fault.Unauthenticated},
		{claims: claims{"sub": "deleted"}, reason: fault.Unauthenticated},
	} {
		if got, err := users.Verify(t.Context(), sign(t, key, idClaims, row.claims), true); got != row.want || reasonOf(err) != row.reason {
			t.Errorf("%v: got %+v, %v", row.claims, got, err)
		}
	}
}

func TestOnlyAnonymousAccountsAreGuests(t *testing.T) {
	users := emulatedUsers(t)
	for uid, want := range map[string]auth.Account{
		"guest": {Exists: true, Guest: true}, "deleted": {},
		"alice": {Exists: true}, "custom": {Exists: true}, "email": {Exists: true}, "phone": {Exists: true},
	} {
		if got, err := users.Find(t.Context(), uid); got.Exists != want.Exists || got.Guest != want.Guest || err != nil {
			t.Errorf("%s: got %+v, %v", uid, got, err)
		}
	}
}

func TestAMissingRoleIsToldFromAnOutage(t *testing.T) {
	users, key := emulatedUsers(t), newKey(t)
	for uid, row := range refusals {
		_, finding := users.Find(t.Context(), uid)
		_, verifying := users.Verify(t.Context(), sign(t, key, idClaims, claims{"sub": uid}), true)
		for _, err := range []error{finding, verifying} {
			if reasonOf(err) != row.reason || !strings.Contains(fault.From(err).Message, row.want) {
				t.Errorf("%s: got %v, want %s: %s", uid, err, row.reason, row.want)
			}
		}
	}
}

func TestAppCheck(t *testing.T) {
	key, mux := newKey(t), http.NewServeMux()
	var fetches atomic.Int64
	release := make(chan struct{})
	mux.HandleFunc("/jwks", func(w http.ResponseWriter, _ *http.Request) {
		if fetches.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		<-release
		_, _ = fmt.Fprintf(w, `{"keys":[{"kty":"RSA","kid":"k1","alg":"RS256","e":"AQAB","n":%q}]}`, base64.RawURLEncoding.EncodeToString(key.N.Bytes()))
	})
	usual := appcheck.JWKSUrl
	t.Cleanup(func() { appcheck.JWKSUrl = usual })
	appcheck.JWKSUrl = serve(t, mux).URL + "/jwks"
	good := claims{"aud": []string{"projects/" + project}, "iss": "https://firebaseappcheck.googleapis.com/1"}

	check := auth.NewAppCheck(project)
	if err := check(t.Context(), sign(t, key, good)); !fault.Is(err, fault.Busy) {
		t.Errorf("during an outage: %v", err)
	}
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	if err := check(gone, sign(t, key, good)); !fault.Is(err, fault.Busy) {
		t.Errorf("a caller that stops waiting: %v", err)
	}
	close(release)
	if err := check(t.Context(), sign(t, key, good)); err != nil {
		t.Errorf("after the outage: %v", err)
	}
	for name, token := range map[string]redact.Secret{
		"junk":            "junk",
		"forged":          sign(t, newKey(t), good),
		"expired":         sign(t, key, good, claims{"exp": 1}),
		"another project": sign(t, key, good, claims{"aud": []string{"projects/other"}}),
		"aud as text":     sign(t, key, good, claims{"aud": "projects/" + project}),
		"no issuer":       sign(t, key, good, claims{"iss": nil}),
	} {
		if err := check(t.Context(), token); !fault.Is(err, fault.Unauthenticated) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if fetches.Load() != 2 {
		t.Errorf("%d key fetches, want 2", fetches.Load())
	}
}
