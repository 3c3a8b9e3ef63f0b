package backendtest

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// Answer is what a function said.
type Answer struct {
	HTTP   int
	Reason string // "ok" for a result
	Result Fields

	Status, Message string
	Terminal        bool
	Details         Fields

	// From the result or the details, whichever came.
	Finish, Replayed bool

	t    *testing.T
	body string
}

// Want fails the test unless the reason is this one.
func (a Answer) Want(reason string) Answer {
	a.t.Helper()
	if a.Reason != reason {
		a.t.Fatalf("want %s, got HTTP %d %s", reason, a.HTTP, a.body)
	}
	return a
}

// OK fails the test unless the call succeeded.
func (a Answer) OK() Answer {
	a.t.Helper()
	return a.Want("ok")
}

// WantCredit fails the test unless the call succeeded with this credit.
func (a Answer) WantCredit(coins int64, replayed bool) Answer {
	a.t.Helper()
	if a.OK().Result.Get("credited.coins") == nil || a.Result.Int("credited.coins") != coins || a.Replayed != replayed {
		a.t.Fatalf("want %d coins credited and replayed %t, got %s", coins, replayed, a.body)
	}
	return a
}

// Tally counts answers by reason, and replays as "replayed".
func Tally(answers []Answer) map[string]int {
	counts := map[string]int{}
	for _, a := range answers {
		if a.Replayed {
			a.Reason = "replayed"
		}
		counts[a.Reason]++
	}
	return counts
}

// SendToNewInstance gives a request to an instance that serves no other.
func (w *World) SendToNewInstance(r *http.Request) Answer {
	w.T.Helper()
	instance, err := backend.New(w.options)
	w.Must(err)
	w.Elsewhere = instance
	defer func() { w.Elsewhere = nil }()
	return w.Send(r)
}

// Send gives a request to the next instance.
func (w *World) Send(r *http.Request) Answer {
	w.T.Helper()
	recorder := httptest.NewRecorder()
	if w.Elsewhere != nil {
		w.Elsewhere.ServeHTTP(recorder, r)
	} else {
		w.instances[int(w.turn.Add(1))%len(w.instances)].ServeHTTP(recorder, r)
	}
	_, _ = w.answers.Write(recorder.Body.Bytes())

	var body struct{ Result, Error Fields }
	if err := json.Unmarshal(recorder.Body.Bytes(), &body); err != nil {
		w.T.Errorf("%s answered HTTP %d %s", r.URL, recorder.Code, recorder.Body)
		return Answer{HTTP: recorder.Code, t: w.T}
	}
	a := Answer{HTTP: recorder.Code, Reason: "ok", Result: body.Result, t: w.T, body: recorder.Body.String()}
	a.Finish, a.Replayed = a.Result.Bool("finish"), a.Result.Bool("replayed")
	if e := body.Error; e != nil {
		a.Status, a.Message, a.Details = e.Text("status"), e.Text("message"), e.Map("details")
		a.Reason, a.Terminal, a.Finish = a.Details.Text("reason"), a.Details.Bool("terminal"), a.Details.Bool("finish")
		if a.Details["terminal"] == nil || a.Details["finish"] == nil || e["terminal"] != a.Terminal {
			w.T.Errorf("a refusal's flags are missing or disagree: %s", a.body)
		}
	}
	return a
}

// Post sends a body as it is, with no ID token. function may end in a query.
func (w *World) Post(function string, body []byte) Answer {
	w.T.Helper()
	return w.Send(post(function, body))
}

func post(function string, body []byte) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/"+function, bytes.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	return r
}

// User is a caller.
type User struct {
	auth.Caller
	w *World
}

// Player returns a player who has signed up.
func (w *World) Player(uid string) User { return User{auth.Caller{UID: uid}, w} }

// Guest returns an anonymous player. Auth takes the uid for a guest's from its
// first call, until it calls as a Player.
func (w *World) Guest(uid string) User { return User{auth.Caller{UID: uid, Anonymous: true}, w} }

// Operator returns a caller with the operator's claim.
func (w *World) Operator(uid string) User { return User{auth.Caller{UID: uid, Operator: true}, w} }

// Nobody returns a caller without an ID token: a server, or an app before sign-in.
func (w *World) Nobody() User { return User{w: w} }

// Request returns the request that Call would send.
func (u User) Request(function string, data any) *http.Request {
	body, err := json.Marshal(Fields{"data": data})
	if err != nil {
		panic(err)
	}
	if fields, ok := data.(Fields); ok {
		u.w.Secret(fields.Text("receipt"))
	}
	r := post(function, body)
	if u.UID != "" {
		token := backend.IDToken(u.w.Config.Project, u.Caller, u.w.Now())
		u.w.Secret(token)
		r.Header.Set("Authorization", "Bearer "+token)
	}
	return r
}

// Call calls a function with data, as a rule Fields.
func (u User) Call(function string, data any) Answer {
	u.w.T.Helper()
	return u.w.Send(u.Request(function, data))
}

// Token is the user's account token. Working it out calls nothing.
func (u User) Token() string { return purchase.AccountToken(u.w.Config.AccountNamespace, u.UID) }

// Verify calls verifyReceipt.
func (u User) Verify(r Receipt) Answer { return u.Call("verifyReceipt", r.Fields()) }

// Wallet calls getWallet.
func (u User) Wallet(include ...string) Answer {
	if include == nil {
		return u.Call("getWallet", nil)
	}
	return u.Call("getWallet", Fields{"include": include})
}

// Spend calls spendCoins for one item.
func (u User) Spend(key, itemID string) Answer {
	return u.Call("spendCoins", Fields{"idempotencyKey": key, "itemId": itemID})
}

// Grant gives uid free coins, and fails the test if it can't.
func (w *World) Grant(uid, key string, amount int64) Answer {
	w.T.Helper()
	return w.Nobody().Call("grantCoins", Fields{"uid": uid, "idempotencyKey": key, "amount": amount, "reason": "test"}).OK()
}

// Reconcile runs one pass over what is due.
func (w *World) Reconcile() Answer { return w.Post("reconcileStores", nil) }

// ReconcileNow also takes what is still backing off.
func (w *World) ReconcileNow() Answer { return w.Post("reconcileStores?now=1", nil) }
