// Package stripemock has Stripe's own stripe-mock check our requests against Stripe's
// OpenAPI description. The mock keeps no state, so the simulator gives the answers,
// and the mock gets a copy of each request. check.sh installs it.
package stripemock

import (
	"bytes"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/stripesim"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/purchases/service"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
	"github.com/coinledger/coinledger/shared/purchases/stores/stripe"
)

func TestStripeMockAcceptsEveryRequest(t *testing.T) {
	w := backendtest.New(t, memdb.New())
	mock := start(w)
	if status, _ := mock.ask(http.MethodGet, "/v1/refunds?paymentintent=pi_1", nil, nil); status != http.StatusBadRequest {
		t.Fatalf("the mock answered a misspelt parameter with %d, so it checks nothing", status)
	}
	w.Configure(`{stripe: {successUrl: "https://shop.test/?s={CHECKOUT_SESSION_ID}", cancelUrl: "https://shop.test/", promotionCodes: true},
		googlePlay: null, appStore: null, products: {web_500: {paid: 500, stripePrice: price_500}}}`)
	routes, ids := map[string]bool{}, regexp.MustCompile(`(cs|price)_\w+$`)
	var options backend.Options
	w.Intercept(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		var body []byte
		if r.Body != nil {
			body, _ = io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
		}
		uri := strings.TrimPrefix(r.URL.RequestURI(), backend.StripePath)
		if status, answer := mock.ask(r.Method, uri, r.Header, body); status != http.StatusOK {
			t.Errorf("%s %s %s: %d %s", r.Method, uri, body, status, answer)
		}
		route := r.Method + " " + ids.ReplaceAllString(strings.TrimPrefix(r.URL.Path, backend.StripePath), "ID")
		if r.URL.Query().Has("starting_after") {
			route += ", next page"
		}
		routes[route] = true
		return next.RoundTrip(r)
	})
	w.Change(func(o *backend.Options) { o.Serial, options = true, *o })

	ada, sim := w.Player("ada"), w.Stripe()
	session := ada.Checkout("web_500", 2)
	w.AtStripe(sim.Pay(session, stripesim.Payment{}))
	for range 10 { // with the next one, more refunds than come with the charge
		w.Must(sim.Refund(session, 1))
	}
	w.AtStripe(sim.Refund(session, 489))
	w.AtStripe(sim.Dispute(session, "warning_needs_response"))
	for range 100 {
		w.Must(sim.Pay(sim.OpenOther(map[string]string{}), stripesim.Payment{}))
	}
	w.Reconcile().OK()
	ada.WantBalance(500, 0)
	instance, err := backend.New(options)
	w.Must(err)
	checker, err := service.Client[store.Checker](instance.Service, stripe.Name, "check")
	w.Must(err)
	w.Must(checker.Check(t.Context()))

	want := []string{
		"GET /v1/checkout/sessions", "GET /v1/checkout/sessions/ID", "GET /v1/disputes", "GET /v1/events", "GET /v1/events, next page",
		"GET /v1/prices/ID", "GET /v1/refunds", "POST /v1/checkout/sessions",
	}
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(routes))); diff != "" {
		t.Errorf("-expected +sent:\n%s", diff)
	}
}

// mock is the address of a running stripe-mock.
type mock string

func start(w *backendtest.World) mock {
	program := os.Getenv("COINLEDGER_STRIPE_MOCK")
	if program == "" {
		w.T.Skip("check.sh runs this test")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.Must(err)
	m := mock(listener.Addr().String())
	w.Must(listener.Close())
	// Without both addresses it listens on every interface.
	cmd := exec.CommandContext(w.T.Context(), program, "-http-addr", string(m), "-https-addr", "127.0.0.1:0")
	w.Must(cmd.Start())
	w.T.Cleanup(func() { _ = cmd.Wait() })
	for range 600 {
		if status, _ := m.ask(http.MethodGet, "/v1/refunds", nil, nil); status != 0 {
			return m
		}
		time.Sleep(100 * time.Millisecond)
	}
	w.T.Fatal("stripe-mock never answered")
	return ""
}

// ask returns the status 0 if there is no answer.
func (m mock) ask(method, uri string, header http.Header, body []byte) (status int, answer string) {
	r, err := http.NewRequest(method, "http://"+string(m)+uri, bytes.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	maps.Copy(r.Header, header)
	r.Header.Set("Authorization", "Bearer sk_test_123") // it refuses live keys
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}
