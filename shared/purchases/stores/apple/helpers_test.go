package apple

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

const (
	bundle = "com.example.sleuth"
	mark   = "6f1c2a0e-8b7d-4c3a-9e55-0d2b7a4c1f90"

	consumable = `{"transactionId":"11","originalTransactionId":"10","bundleId":"com.example.sleuth","environment":"Production",
		"productId":"coins","type":"Consumable","purchaseDate":1000,"signedDate":9000}`
	period = `{"type":"Auto-Renewable Subscription","webOrderLineItemId":"w1","expiresDate":5000}`
)

var (
	now      = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	apple    = applesim.NewAuthority(1)
	stranger = applesim.NewAuthority(2)
	apiKey   = must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	p8       = redact.Secret(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(apiKey))}))
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// signBy signs JSON objects laid over each other.
func signBy(a *applesim.Authority, layers ...string) string {
	payload := map[string]json.RawMessage{}
	for _, layer := range layers {
		if err := json.Unmarshal([]byte(layer), &payload); err != nil {
			panic(err)
		}
	}
	return must(a.Sign(payload))
}

// sign signs a consumable with changes.
func sign(changes ...string) string {
	return signBy(apple, append([]string{consumable}, changes...)...)
}

func settings(bundleID string) *config.AppStore {
	return &config.AppStore{IssuerID: "issuer", KeyID: "KEY", Apps: []config.App{{BundleID: bundleID, AppAppleID: 42}}}
}

func listen(t testing.TB, h http.Handler) string {
	web := httptest.NewServer(h)
	t.Cleanup(web.Close)
	return web.URL
}

type reply struct {
	status           int
	body, retryAfter string
}

func ok(format string, args ...any) reply {
	return reply{status: 200, body: fmt.Sprintf(format, args...)}
}

func refuse(code int) reply {
	return reply{status: code / 10000, body: fmt.Sprintf(`{"errorCode":%d,"errorMessage":"eyJ"}`, code)}
}

// routes are production's replies by path under /inApps, followed by any page token.
type routes map[string]reply

func (r routes) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	query := request.URL.Query()
	answer, found := r[strings.TrimPrefix(request.URL.Path, "/inApps")+query.Get("revision")+query.Get("paginationToken")]
	if !found {
		answer.status = http.StatusInternalServerError
	}
	w.Header().Set("Retry-After", answer.retryAfter)
	w.WriteHeader(answer.status)
	_, _ = io.WriteString(w, answer.body)
}

func serve(t testing.TB, r routes) *Client {
	return must(New(settings(bundle), Options{
		Key: p8, Now: func() time.Time { return now }, Roots: []string{Pin(apple.Root())},
		ProductionURL: listen(t, r), SandboxURL: listen(t, routes{"/v1/transactions/1": refuse(4040010)}),
	}))
}

// check demands a reason, or success for "", and that no error shows a JWS or a URL.
func check(t *testing.T, err error, want fault.Reason) {
	t.Helper()
	if (want == "") != (err == nil) || err != nil && !fault.Is(err, want) {
		t.Fatalf("got error %v, want %q", err, want)
	}
	if text := fmt.Sprint(err); strings.Contains(text, "eyJ") || strings.Contains(text, "http://") {
		t.Fatalf("the error leaks: %s", text)
	}
}

func mentions(t *testing.T, err error, words string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), words) {
		t.Errorf("got error %v, want one that says %q", err, words)
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}
