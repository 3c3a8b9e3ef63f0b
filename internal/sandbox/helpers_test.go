package sandbox

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger"
	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
)

const play, apple = "google_play", "app_store"

func TestMain(m *testing.M) { dbtest.Main(m) }

// rig is a sandbox, used over HTTP.
type rig struct {
	*Server
	t *testing.T
}

func example(t *testing.T) (o Options) {
	t.Helper()
	var err error
	if o.Config, err = configfile.Parse(coinledger.ExampleConfig, time.Time{}); err != nil {
		t.Fatal(err)
	}
	return o
}

func start(t *testing.T, o Options) rig {
	t.Helper()
	server, err := Start(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	})
	return rig{server, t}
}

func (r rig) control(name string, in, out any) {
	r.t.Helper()
	if err := Control(r.t.Context(), http.DefaultClient, r.URL, name, in, out); err != nil {
		r.t.Fatal(err)
	}
}

func (r rig) buy(o Order) (p Purchase) {
	r.t.Helper()
	r.control("buy", o, &p)
	return p
}

func (r rig) act(name string, p Purchase) (after Purchase) {
	r.t.Helper()
	r.control(name, target{p.ID}, &after)
	return after
}

func (r rig) notifications(mode string) (result modeResult) {
	r.t.Helper()
	r.control("notifications", modeRequest{mode}, &result)
	return result
}

func (r rig) signIn(who tokenRequest) string {
	r.t.Helper()
	var answer struct{ IDToken string }
	r.control("token", who, &answer)
	return answer.IDToken
}

// call returns a function's reason, or "ok".
func (r rig) call(function, token string, data any) string {
	return call.Reason(call.Client{BaseURL: r.URL}.Call(r.t.Context(), function, token, data, nil))
}

func (r rig) verify(uid string, p Purchase, want string) {
	r.t.Helper()
	data := map[string]string{"store": p.Store, "productId": p.ProductID, "receipt": p.Receipt}
	if got := r.call("verifyReceipt", r.signIn(tokenRequest{UID: uid}), data); got != want {
		r.t.Fatalf("verifyReceipt answered %s, want %s", got, want)
	}
}

// holds checks a stored balance.
func (r rig) holds(uid string, paid, free int64) Wallet {
	r.t.Helper()
	wallet, err := r.Wallet(r.t.Context(), uid)
	if got := wallet.Balances["coins"]; err != nil || got.Paid != paid || got.Free != free {
		r.t.Fatalf("%s has %+v (error %v), want %d paid and %d free", uid, got, err, paid, free)
	}
	return wallet
}

type answer struct {
	status int
	header http.Header
	body   string
}

// raw sends "METHOD /path" with only the headers given, as names and values.
func (r rig) raw(line, body string, headers ...string) answer {
	r.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.URL+path, strings.NewReader(body))
	if err != nil {
		r.t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		r.t.Fatal(err)
	}
	return answer{response.StatusCode, response.Header, string(text)}
}

func (r rig) queued(device string) int {
	r.t.Helper()
	return strings.Count(r.raw("GET /sandbox/queue?device="+device, "").body, `"id":`)
}

func eachStore(t *testing.T, test func(t *testing.T, r rig, store string)) {
	for _, store := range []string{play, apple} {
		t.Run(store, func(t *testing.T) { test(t, start(t, example(t)), store) })
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
