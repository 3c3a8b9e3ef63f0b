package play_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/option"

	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/play"
)

const (
	app   = "com.example.sleuth"
	token = "abcdefghijklmnopqrstuvwx.AO-J1OsecretSECRET"
	mark  = "6f1c2a0e-8b7d-4c3a-9e55-0d2b7a4c1f90"

	v2Path     = "purchases/productsv2/tokens/" + token
	v1Path     = "purchases/products/coins/tokens/" + token
	subPath    = "purchases/subscriptionsv2/tokens/" + token
	voidedPath = "purchases/voidedpurchases"
)

var now = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)

type reply struct {
	status           int
	body, retryAfter string
}

func ok(body string) reply { return reply{status: http.StatusOK, body: body} }

// refuse quotes the token, as Google's messages may.
func refuse(status int, reason string) reply {
	return reply{status: status, body: fmt.Sprintf(`{"error":{"code":%d,"message":%q,"errors":[{"reason":%q}]}}`, status, token, reason)}
}

// routes are replies by path under the app. Any other path is unknown to Play.
type routes map[string]reply

type server struct {
	routes routes
	mu     sync.Mutex
	asked  []*http.Request
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asked = append(s.asked, r)
	answer, found := s.routes[strings.TrimPrefix(r.URL.EscapedPath(), "/androidpublisher/v3/applications/"+app+"/")]
	if !found {
		answer = refuse(http.StatusNotFound, "notFound")
	}
	w.Header().Set("Retry-After", answer.retryAfter)
	w.WriteHeader(answer.status)
	_, _ = io.WriteString(w, answer.body)
}

func (s *server) requests() []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.asked
}

func connect(t *testing.T, h http.Handler, clock func() time.Time, apps ...string) *play.Client {
	t.Helper()
	web := httptest.NewServer(h)
	t.Cleanup(web.Close)
	c, err := play.New(t.Context(), &config.GooglePlay{PackageNames: append(apps, app)}, clock,
		option.WithEndpoint(web.URL+"/"), option.WithoutAuthentication())
	check(t, err, "")
	return c
}

func serve(t *testing.T, r routes, otherApps ...string) (*play.Client, *server) {
	t.Helper()
	s := &server{routes: r}
	return connect(t, s, func() time.Time { return now }, otherApps...), s
}

func ref(kind purchase.Kind) purchase.Ref {
	key := play.Key(token)
	return purchase.Ref{ID: key, LicenseID: key, Store: play.Name, App: app, Kind: kind, Token: token}
}

// check demands a reason, or success for "", and that no error shows the token.
func check(t *testing.T, err error, want fault.Reason) {
	t.Helper()
	if (want == "") != (err == nil) || err != nil && !fault.Is(err, want) {
		t.Fatalf("got error %v, want %q", err, want)
	}
	if err == nil {
		return
	}
	if text := fmt.Sprintf("%v %#v", err, fault.From(err).Cause); strings.Contains(text, "secretSECRET") || strings.Contains(text, "http://") {
		t.Fatalf("the error leaks: %s", text)
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// digest puts what decides money on one line for each purchase.
func digest(report purchase.Report) string {
	var lines []string
	for _, p := range report.Purchases {
		var products []string
		for _, l := range p.Lines {
			products = append(products, fmt.Sprintf("{%s %d}", l.ProductID, l.Quantity))
		}
		line := fmt.Sprint(p.State, " ", p.Source, " ", products)
		for _, flag := range []struct {
			name string
			on   bool
		}{{"test", p.Test}, {"code", p.PromoCode}, {"ended", p.Ended}, {"past", p.Past}} {
			if flag.on {
				line += " " + flag.name
			}
		}
		if p.Refund != nil {
			line += fmt.Sprintf(" refund %d/%d", p.Refund.Parts, p.Refund.Of)
		}
		lines = append(lines, line)
	}
	if report.Upcoming != nil {
		lines = append(lines, fmt.Sprint("then ", report.Upcoming))
	}
	return strings.Join(lines, "; ")
}
