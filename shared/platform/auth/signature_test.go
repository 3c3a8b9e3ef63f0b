package auth_test

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"testing"

	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// Outside the emulator the library's addresses are constants, so this test
// sends every connection to a loopback server instead.
func TestWithoutTheEmulator(t *testing.T) {
	key, mux := newKey(t), http.NewServeMux()
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	var keysUp atomic.Bool
	mux.HandleFunc("GET www.googleapis.com/robot/", func(w http.ResponseWriter, _ *http.Request) {
		if !keysUp.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Cache-Control", "max-age=3600")
		_ = json.NewEncoder(w).Encode(map[string]string{"k1": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))})
	})
	mux.HandleFunc("POST oauth2.googleapis.com/token", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"access_token":"ours","token_type":"Bearer","expires_in":3600}`)
	})
	mux.Handle("POST identitytoolkit.googleapis.com/v1/projects/"+project+"/accounts:lookup", accountsLookup("Bearer ours"))
	address := serve(t, mux).Listener.Addr().String()
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	usual := http.DefaultTransport
	t.Cleanup(func() { http.DefaultTransport = usual })
	http.DefaultTransport = &http.Transport{DialContext: dial, DialTLSContext: dial}
	t.Setenv("FIREBASE_AUTH_EMULATOR_HOST", "")

	users, token := auth.NewFirebaseUsers(project), sign(t, key, idClaims, claims{"sub": "revoked"})
	want := func(when string, checkRevoked bool, reason fault.Reason) {
		t.Helper()
		if _, err := users.Verify(t.Context(), token, checkRevoked); reasonOf(err) != reason {
			t.Errorf("%s: got %v, want %q", when, err, reason)
		}
	}
	want("without credentials", false, fault.Busy)
	const credentials = `{"type":"authorized_user","client_id":"x","client_secret":"x","refresh_token":"x"}`
	if err := os.WriteFile(os.Getenv("GOOGLE_APPLICATION_CREDENTIALS"), []byte(credentials), 0o600); err != nil {
		t.Fatal(err)
	}
	want("without keys", false, fault.Busy)
	keysUp.Store(true)
	want("with keys", false, "")
	want("asking about revocation", true, fault.Unauthenticated)
	token = sign(t, newKey(t), idClaims)
	want("forged", false, fault.Unauthenticated)

	if got, err := users.Find(t.Context(), "guest"); !got.Guest || err != nil {
		t.Errorf("Find = %+v, %v", got, err)
	}
}
