package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

func TestSharedStores(t *testing.T) {
	o := example(t)
	o.DB = memdb.New()
	first := start(t, o)
	file := filepath.Join(t.TempDir(), "root.pem")
	if err := os.WriteFile(file, []byte(first.raw("GET /stores/apple-root.pem", "").body), 0o600); err != nil {
		t.Fatal(err)
	}
	o.Outside = backend.Outside{
		PlayURL: first.URL + backend.PlayPath, AppleURL: first.URL + backend.ApplePath, AppleSandboxURL: first.URL + backend.AppleSandboxPath,
	}
	distrustful := start(t, o)
	var err error
	if o.Outside.AppleRoot, err = ReadRoot(file); err != nil {
		t.Fatal(err)
	}
	second := start(t, o)

	distrustful.verify("alice", first.buy(Order{Store: apple, ProductID: "coins_500"}), "invalid_receipt")
	for _, order := range []Order{{Store: play}, {Store: apple}, {Store: apple, Test: true}} {
		order.ProductID = "coins_100"
		second.verify("alice", first.buy(order), "ok")
	}
	first.holds("alice", 200, 100)
	equal(t, "buying where no store runs", second.raw("POST /sandbox/buy", `{"store": "app_store", "productId": "coins_100"}`).status, http.StatusConflict)
}

func TestFirestoreEmulator(t *testing.T) {
	t.Setenv("FIRESTORE_EMULATOR_HOST", dbtest.EmulatorHost(t))
	t.Setenv("FIREBASE_AUTH_EMULATOR_HOST", "")
	o := example(t)
	o.Config.Project = dbtest.Project()
	release, err := o.UseEmulators(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = release() })
	r := start(t, o)
	r.holds("alice", 0, 0)
	r.verify("alice", r.buy(Order{Store: play, ProductID: "coins_500", UID: "alice"}), "ok")
	r.holds("alice", 500, 50)
	entries, err := db.All[wallet.Entry](t.Context(), dbtest.Open(t, o.Config.Project, o.Config.Database), wallet.History("alice"))
	if err != nil || len(entries) != 1 {
		t.Errorf("the emulator has the entries %v (error %v), want one", entries, err)
	}
}

// accounts imitates the Auth emulator's sign-up and lookup.
func accounts(t *testing.T) (host string) {
	var users sync.Map
	mux := http.NewServeMux()
	const path = "POST /identitytoolkit.googleapis.com/v1/projects/demo-coinledger/accounts"
	mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		var user map[string]string
		_ = json.NewDecoder(r.Body).Decode(&user)
		users.Store(user["localId"], user)
		_ = json.NewEncoder(w).Encode(user)
	})
	mux.HandleFunc(path+":lookup", func(w http.ResponseWriter, r *http.Request) {
		var query struct{ LocalID [1]string }
		_ = json.NewDecoder(r.Body).Decode(&query)
		found := []any{}
		if user, ok := users.Load(query.LocalID[0]); ok {
			found = append(found, user)
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"users": found})
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestTokens(t *testing.T) {
	for name, host := range map[string]string{"built in": "", "Auth emulator": accounts(t)} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("FIRESTORE_EMULATOR_HOST", "")
			t.Setenv("FIREBASE_AUTH_EMULATOR_HOST", host)
			o := example(t)
			if _, err := o.UseEmulators(t.Context()); err != nil {
				t.Fatal(err)
			}
			r := start(t, o)
			for who, reason := range map[*tokenRequest]string{
				{UID: "alice"}: "not_operator", {UID: "support", Operator: true}: "ok", {UID: "guest", Guest: true}: "not_operator",
			} {
				equal(t, who.UID, r.call("adminLookup", r.signIn(*who), map[string]string{"uid": "alice"}), reason)
				account, err := r.Backend.Users.Find(t.Context(), who.UID)
				equal(t, who.UID+" is a guest", err == nil && account.Guest, who.Guest)
			}
			account, _ := r.Backend.Users.Find(t.Context(), "stranger")
			equal(t, "a stranger exists", account.Exists, host == "")
		})
	}
}

// gate stops every query until it is opened.
type gate struct {
	db.DB
	arrived chan struct{}
	open    chan struct{}
}

func gated(t *testing.T) (rig, gate) {
	o, g := example(t), gate{memdb.New(), make(chan struct{}, 1000), make(chan struct{})}
	o.DB = g
	return start(t, o), g
}

func (g gate) Query(ctx context.Context, q doc.Query) ([]doc.Snapshot, error) {
	g.arrived <- struct{}{}
	<-g.open
	return g.DB.Query(ctx, q)
}

func TestPeakPerUID(t *testing.T) {
	r, g := gated(t)
	var calls sync.WaitGroup
	for uid, n := range map[string]int{"support": 3, "other": 2} {
		token := r.signIn(tokenRequest{UID: uid, Operator: true}) // checked twice, counted once
		for range n {
			calls.Go(func() {
				equal(t, "the answer", r.call("adminLookup", token, map[string]string{"view": "actions"}), "ok")
			})
			<-g.arrived
		}
	}
	close(g.open)
	calls.Wait()
	equal(t, "the peak", r.ResetStats().PeakPerUID, 3)
	equal(t, "the peak after a reset", r.Stats().PeakPerUID, 0)

	for i := range 20 {
		r.call("getWallet", r.signIn(tokenRequest{UID: fmt.Sprint(i % 10)}), nil)
	}
	r.call("getWallet", "not a token", nil)
	equal(t, "the peak of calls in turn", r.Stats().PeakPerUID, 1)
	equal(t, "uids remembered", len(r.crowd.inside), 0)
}

func TestCounts(t *testing.T) {
	r := start(t, example(t))
	r.notifications(drop)
	r.verify("alice", r.buy(Order{Store: play, ProductID: "coins_100", UID: "alice"}), "ok")
	r.verify("alice", r.buy(Order{Store: apple, ProductID: "coins_100"}), "ok")
	var before, after Stats
	r.control("stats/reset", nil, &before)
	equal(t, "store calls", before.StoreCalls, StoreCalls{Total: 3, GooglePlay: 2, AppStore: 1})

	r.call("spendCoins", r.signIn(tokenRequest{UID: "alice"}), map[string]string{"itemId": "hint", "idempotencyKey": "k"})
	r.holds("alice", 190, 0) // which isn't counted
	if err := json.Unmarshal([]byte(r.raw("GET /sandbox/stats", "").body), &after); err != nil {
		t.Fatal(err)
	}
	equal(t, "RPCs", after.Database.RPCs, 2)
	equal(t, "writes", after.Database.Writes, 2)
	equal(t, "store calls", after.StoreCalls, StoreCalls{})
}

func TestCloseFinishesRequestsAndDropsUnusedConnections(t *testing.T) {
	r, g := gated(t)
	unused, err := net.Dial("tcp", strings.TrimPrefix(r.URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unused.Close() }()
	token := r.signIn(tokenRequest{UID: "alice"})
	var work sync.WaitGroup
	work.Go(func() { equal(t, "the request under way", r.call("getWallet", token, nil), "ok") })
	<-g.arrived
	work.Go(func() { equal(t, "closing", r.Close(), nil) })
	_, err = unused.Read(make([]byte, 1))
	equal(t, "the unused connection", err, io.EOF)
	close(g.open)
	work.Wait()
}
