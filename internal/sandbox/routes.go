package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/coinledger/coinledger/functions"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/internal/fake/stripesim"
	"github.com/coinledger/coinledger/shared/ledger/setup"
)

const maxControlBody = 16 << 10

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, map[string]bool{"ready": true}, nil)
	})
	mux.HandleFunc("GET /{$}", servePage)
	mux.HandleFunc("GET /page/{file}", servePage)
	mux.Handle("/adminConsole/", s.console)
	mux.Handle("/stores/", s.Backend.Simulators)
	mux.HandleFunc("GET /stores/apple-root.pem", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/x-pem-file")
		_, _ = w.Write(s.Backend.Simulators.Apple.RootPEM())
	})

	mux.Handle("POST /sandbox/token", control(s.token))
	mux.Handle("POST /sandbox/clock", control(s.setClock))
	mux.Handle("POST /sandbox/buy", control(s.buy))
	for name, act := range actions {
		mux.Handle("POST /sandbox/"+name, control(s.perform(act)))
	}
	mux.Handle("POST /sandbox/checkout", control(s.stepCheckout))
	mux.HandleFunc("GET "+checkoutPath+"{id}", s.showCheckout)
	mux.HandleFunc("POST "+checkoutPath+"{id}", s.submitCheckout)
	mux.Handle("POST /sandbox/ad", control(s.watchAd))
	mux.Handle("POST /sandbox/down", control(s.setDown(true)))
	mux.Handle("POST /sandbox/recover", control(s.setDown(false)))
	mux.Handle("POST /sandbox/notifications", control(s.setNotifications))
	mux.Handle("POST /sandbox/stats/reset", control(func(context.Context, struct{}) (Stats, error) { return s.ResetStats(), nil }))
	mux.Handle("GET /sandbox/stats", view(func(url.Values) any { return s.Stats() }))
	mux.Handle("GET /sandbox/purchases", view(func(q url.Values) any { return s.list(q.Get("device"), false) }))
	mux.Handle("GET /sandbox/queue", view(func(q url.Values) any { return s.list(q.Get("device"), true) }))
	mux.HandleFunc("GET /sandbox/state", func(w http.ResponseWriter, r *http.Request) {
		state, err := s.state(r.Context(), r.URL.Query().Has("brief"))
		reply(w, state, err)
	})
	mux.HandleFunc("GET /sandbox/events", func(w http.ResponseWriter, r *http.Request) {
		events, err := s.listEvents(r.URL.Query())
		reply(w, events, err)
	})
	mux.HandleFunc("GET /sandbox/wallet", func(w http.ResponseWriter, r *http.Request) {
		wallet, err := s.walletPage(r.Context(), r.URL.Query())
		reply(w, wallet, err)
	})

	backend := s.crowd.watch(s.Backend)
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		function := s.Backend.Function(r.URL.Path)
		switch {
		case rebound(r):
			reply(w, nil, refuse(http.StatusForbidden, "on loopback the sandbox answers to localhost or an IP address, not to %q", r.Host))
		// Callables answer any origin, as they do when deployed.
		case functions.Named(function).Trigger.Kind != setup.Callable && origins.Check(r) != nil:
			reply(w, nil, refuse(http.StatusForbidden, "pages of other origins may use only the callable functions"))
		case function != "":
			backend.ServeHTTP(w, r)
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

// rebound reports whether a request reached loopback under a name that a
// stranger's DNS could have pointed there, which would make their page
// same-origin. Any IP address is safe; Android's emulator sends 10.0.2.2.
func rebound(r *http.Request) bool {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if local == nil || !local.IP.IsLoopback() {
		return false
	}
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	_, notAnAddress := netip.ParseAddr(host)
	reserved := host == "" || host == "localhost" || strings.HasSuffix(host, ".localhost") || host == "host.docker.internal"
	return notAnAddress != nil && !reserved
}

// control serves a function over JSON. An empty body is an empty object, and
// the Content-Type doesn't matter, so that plain curl works.
func control[In, Out any](fn func(context.Context, In) (Out, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in In
		decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxControlBody))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&in); err != nil && !errors.Is(err, io.EOF) {
			reply(w, nil, invalid("the body must be a JSON object of at most %d KiB: %v", maxControlBody>>10, err))
			return
		}
		if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
			reply(w, nil, invalid("the body must hold one JSON object and nothing more"))
			return
		}
		out, err := fn(r.Context(), in)
		reply(w, out, err)
	})
}

func view(fn func(url.Values) any) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { reply(w, fn(r.URL.Query()), nil) })
}

func reply(w http.ResponseWriter, out any, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	if err != nil {
		w.WriteHeader(statusOf(err))
		out = map[string]any{"error": map[string]string{"message": err.Error()}}
	}
	_ = json.NewEncoder(w).Encode(out) // fails only when the client has left
}

// refusal is a control's error, with its HTTP status.
type refusal struct {
	error
	status int
}

func refuse(status int, format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), status}
}

func invalid(format string, args ...any) error {
	return refuse(http.StatusBadRequest, format, args...)
}

func impossible(format string, args ...any) error {
	return refuse(http.StatusConflict, format, args...)
}

func statusOf(err error) int {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.status
	}
	if errors.Is(err, playsim.ErrImpossible) || errors.Is(err, applesim.ErrImpossible) || errors.Is(err, stripesim.ErrImpossible) {
		return http.StatusConflict
	}
	return http.StatusInternalServerError
}
