package simulation

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/platform/auth"
)

// request is one call to a function, and what it is entitled to change.
type request struct {
	function   string
	caller     auth.Caller
	uid        string   // whose wallet it is about
	receipt    *receipt // what is presented or vouched for
	order      *order
	settlement *settlement
	metadata   string
	edition    edition // to publish
	dryRun     bool
	again      func() // sends a copy, as an impatient client does

	began       time.Time
	instance    *instance
	catalog     catalog // as it was then
	published   bool
	storeCalls  int
	overtaken   bool // other operations ran meanwhile
	inboxFull   bool // its caller had no room there, at some moment
	storeFailed bool
	dbFailed    bool
	dead        bool // its instance was killed
}

// answer is what the client learns. The reason is "ok", "lost" or a refusal's.
type answer struct {
	reason           string
	terminal, finish bool

	Credited, Charged, Given, Changed, Moved amount
	Returned, Reserved                       amount
	Balances, PaidBalances                   amount
	Prices                                   map[string]amount
	Replayed                                 bool
	AccountToken, EntryID                    string
	Metadata                                 struct{ Roll string }
	Version                                  int
}

func (a answer) ok() bool { return a.reason == "ok" }

// settled reports whether the client has no reason to ask again.
func (a answer) settled() bool { return a.ok() || a.terminal }

type object = map[string]any

func (w *world) call(r *request, about string, data any) answer {
	return w.post(r, about, w.encode(object{"data": data}))
}

func (w *world) encode(value any) []byte {
	text, err := json.Marshal(value)
	w.must(err)
	return text
}

// post runs a request to its end, on an instance that nothing in flight uses.
func (w *world) post(r *request, about string, body []byte) answer {
	w.advance(time.Millisecond)
	w.requests++
	w.trace("%s %s", r.function, about)
	depth := len(w.inFlight)
	slot := &w.instances[depth]
	if r.function == "publishCatalog" {
		slot = &w.publishers[depth] // so that no other function hears of it at once
	}
	if r.instance = w.start(slot); r.instance == nil {
		return answer{reason: "lost"}
	}
	httpRequest := httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/"+r.function, bytes.NewReader(body))
	httpRequest.Header.Set("Content-Type", "application/json")
	if r.caller.UID != "" {
		httpRequest.Header.Set("Authorization", "Bearer "+backend.IDToken(project, r.caller, w.now()))
	}
	response := httptest.NewRecorder()

	r.began, r.catalog, w.inFlight = w.now(), w.catalog, append(w.inFlight, r)
	r.instance.ServeHTTP(response, httpRequest)
	w.keepSecret("a response", response.Body.Bytes())
	a := answer{reason: "lost"}
	if r.dead {
		*slot = nil
	} else {
		a = w.read(r, response.Body.Bytes())
	}
	w.trace("= %s", a.reason)
	w.inFlight = w.inFlight[:depth]
	w.count(r.function + ": " + a.reason)
	return a
}

func (w *world) read(r *request, body []byte) answer {
	var envelope struct {
		Result answer
		Error  *call.Refusal
	}
	w.must(json.Unmarshal(body, &envelope))
	if envelope.Error == nil {
		envelope.Result.reason, envelope.Result.finish = "ok", true
		return envelope.Result
	}
	details := envelope.Error.Details
	outdatedOrder := r.function == "adminCredit" && r.receipt.of != nil && r.receipt.of.replaced
	irreversible := r.order != nil && r.order.undoes != nil && w.irreversible(r.order.undoes)
	if details.Reason == "internal" || details.Reason == "invalid_request" && !outdatedOrder && !irreversible && r.settlement == nil {
		w.fail("%s answered %v, and logged %s", r.function, envelope.Error, w.lastLog)
	}
	return answer{reason: details.Reason, terminal: details.Terminal, finish: details.Finish}
}

type instance struct {
	*backend.Instance
	loadFailedAt time.Time // when it last failed to read a published catalog
}

// start returns the instance in a slot, or a new one if that has died or a deploy has replaced it.
func (w *world) start(slot **instance) *instance {
	if in := *slot; in != nil && in.Config == w.config {
		return in
	}
	in, err := backend.New(backend.Options{
		Config: w.config, DB: w.database(), Users: accounts{w, backend.NewUsers(project, w.now)}, Stores: w.stores, Log: logReader{w}, Now: w.now, Serial: true,
		Topic:   topic{w},
		Outside: backend.Outside{Transport: func(next http.RoundTripper) http.RoundTripper { return network{w, next} }},
	})
	if w.must(err); err == nil {
		in.NewID = func() string { return w.newID("id") }
		in.Pause = func(context.Context, time.Duration) { w.advance(20 * time.Millisecond) }
		*slot = &instance{Instance: in}
	}
	return *slot
}

// current is the request whose code is running.
func (w *world) current() *request { return w.inFlight[len(w.inFlight)-1] }

// What every Play token, every JWS or ID token, and a key contain.
var secretMarks = [][]byte{[]byte("AO-J1O"), []byte("eyJhbGci"), []byte("PRIVATE KEY")}

func (w *world) keepSecret(where string, text []byte) {
	for _, mark := range secretMarks {
		if bytes.Contains(text, mark) {
			w.fail("promise 7: %s holds a secret: %.300s", where, text)
		}
	}
}

type logReader struct{ *world }

func (l logReader) Write(line []byte) (int, error) {
	l.keepSecret("the log", line)
	l.lastLog = string(bytes.TrimSpace(line))
	return len(line), nil
}
