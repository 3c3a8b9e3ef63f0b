//go:build deploy

package deploytest

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/pstest"
	"golang.org/x/sync/errgroup"

	"github.com/coinledger/coinledger/internal/check/staged"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/event"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

const stagedLogKey = "COINLEDGER_LOG_KEY=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

// deployment is every staged function in one binary, with a stand-in for Google.
type deployment struct {
	project, binary string
	google          string // host and port
	pubsub          *pstest.Server
	env             []string
}

func TestSlowStagedFunctions(t *testing.T) {
	d := &deployment{project: dbtest.Project()}
	config, out := filepath.Join(t.TempDir(), "config.yaml"), t.TempDir()
	check(t, os.WriteFile(config, []byte(strings.Replace(everything, "studio-prod", d.project, 1)), 0o600))
	var err error
	d.binary, err = staged.BuildAll(t.Context(), config, out)
	check(t, err)

	// It plays the Auth emulator. It is also the metadata server and the proxy,
	// and refuses as both, so that no call can reach a real store.
	google := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var asked struct{ LocalID []string }
		if !strings.HasSuffix(r.URL.Path, "/accounts:lookup") || json.NewDecoder(r.Body).Decode(&asked) != nil {
			http.NotFound(w, r)
			return
		}
		_, _ = fmt.Fprintf(w, `{"users": [{"localId": %q}]}`, asked.LocalID[0])
	}))
	defer google.Close()
	d.google = google.Listener.Addr().String()
	d.pubsub = pstest.NewServerWithAddress("127.0.0.1:0")
	defer func() { check(t, d.pubsub.Close()) }()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	d.env = []string{
		"HOME=" + t.TempDir(), "GCE_METADATA_HOST=" + d.google, "HTTPS_PROXY=" + google.URL,
		"COINLEDGER_STRIPE_KEY=rk_live_1", "COINLEDGER_STRIPE_WEBHOOK_SECRET=whsec_1",
		"COINLEDGER_APPLE_KEY=" + pem(base64.StdEncoding.EncodeToString(der)),
	}

	t.Run("refuse an unsafe start", d.testUnsafeStarts)
	t.Run("answer their triggers", d.testTriggers)
	t.Run("publish their events", d.testEvents)
	t.Run("playNotification never hangs", d.testManyNotifications)
}

func (d *deployment) testUnsafeStarts(t *testing.T) {
	for variable, env := range map[string][]string{
		"FIRESTORE_EMULATOR_HOST":     {stagedLogKey, "FIRESTORE_EMULATOR_HOST=" + d.google},
		"FIREBASE_AUTH_EMULATOR_HOST": {stagedLogKey, "FIREBASE_AUTH_EMULATOR_HOST=" + d.google},
		"PUBSUB_EMULATOR_HOST":        {stagedLogKey, "PUBSUB_EMULATOR_HOST=" + d.pubsub.Addr},
		"COINLEDGER_LOG_KEY":          nil,
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		out, err := d.command(ctx, "spendCoins", append(env, "K_SERVICE=spendcoins", "PORT=0")...).CombinedOutput()
		if err == nil || ctx.Err() != nil {
			t.Errorf("it didn't refuse to start over %s: %v", variable, err)
		}
		cancel()
		contains(t, string(out), variable)
	}
}

// trigger is a request as it reaches a deployed function, and its right answer.
// Without a header it is a browser's GET.
type trigger struct {
	header http.Header
	body   []byte
	status int
	says   string
}

func playTrigger(notification string) trigger {
	data := `{"version": "1.0", "packageName": "com.studio.game", "eventTimeMillis": "1780315200000", ` + notification + `}`
	body := fmt.Appendf(nil, `{"message": {"data": %q, "messageId": "1"}, "subscription": "projects/p/subscriptions/s"}`,
		base64.StdEncoding.EncodeToString([]byte(data)))
	return trigger{playsim.Notification{ID: "1", Time: time.Now()}.EventarcHeader(), body, http.StatusOK, ""} // Pub/Sub reads only the status
}

func (d *deployment) testTriggers(t *testing.T) {
	database := dbtest.Open(t, d.project, dbtest.Database)
	call := func(caller auth.Caller, data string, status int, says string) trigger {
		header := http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + backend.IDToken(d.project, caller, time.Now())}}
		return trigger{header, []byte(`{"data": ` + data + `}`), status, says}
	}
	ada, operator, server := auth.Caller{UID: "ada"}, auth.Caller{UID: "support", Operator: true}, auth.Caller{}
	schedule := http.Header{"User-Agent": {"Google-Cloud-Scheduler"}, "X-Cloudscheduler": {"true"}}
	// Only Apple can sign a notification that a deployed function accepts.
	notFromApple, err := applesim.New(applesim.Options{}).Sign(map[string]any{"notificationType": "TEST"})
	check(t, err)

	served := []string{"publishEvent"} // by testEvents
	for _, step := range []struct {
		function string
		trigger
	}{
		{"grantCoins", call(server, `{"uid": "ada", "idempotencyKey": "k", "amount": 100, "reason": "test"}`, 200, `"credited":{"coins":100}`)},
		{"spendCoins", call(ada, `{"idempotencyKey": "k", "itemId": "hint"}`, 200, `"charged":{"coins":10}`)},
		{"getWallet", call(ada, `null`, 200, `"balances":{"coins":90}`)},
		{"verifyReceipt", call(auth.Caller{UID: "cy"}, `{"store": "google_play", "receipt": "token", "productId": "coins_100"}`, 503, "store_unavailable")},
		{"adminLookup", call(operator, `{"uid": "ada"}`, 200, `"kind":"spend"`)},
		{"adminCredit", call(operator, `{"uid": "ada", "receiptId": "`+strings.Repeat("0", 64)+`", "reason": "test"}`, 404, "unknown_order")},
		{"adminTransfer", call(operator, `{"from": "ada", "to": "bob", "idempotencyKey": "k", "reason": "test"}`, 200, `"moved":{"coins":90}`)},
		{"adminCatalog", call(operator, `{"action": "show"}`, 200, `"fields"`)},
		{"adminAdjust", call(operator, `{"uid": "bob", "idempotencyKey": "k", "amount": 1, "reason": "test"}`, 403, "over_allowance")},
		{"chargeCoins", call(server, `{"uid": "bob", "idempotencyKey": "k", "amount": 1, "gives": 1, "reason": "test"}`, 200, `"charged":{"coins":1}`)},
		{"settleCharge", call(server, `{"uid": "bob", "idempotencyKey": "k"}`, 200, `"returned":{"coins":0}`)},
		{"readWallet", call(server, `{"uid": "bob"}`, 200, `"paidBalances"`)},
		{"eraseWallet", call(server, `{"uid": "ada"}`, 200, `"erased":true`)},
		{"playNotification", playTrigger(`"voidedPurchaseNotification": {"purchaseToken": "t", "orderId": "GPA.1", "productType": 2, "refundType": 1}`)},
		{"appStoreNotification", trigger{http.Header{"Content-Type": {"application/json"}}, []byte(`{"signedPayload": "` + notFromApple + `"}`), 400, "certificates"}},
		{"startCheckout", call(ada, `{"productId": "coins_100"}`, 400, "stripePrice")},
		{"stripeNotification", trigger{http.Header{"Stripe-Signature": {"t=1,v1=00"}}, []byte(`{}`), 400, "invalid_receipt"}},
		{"recordOrder", call(server, `{"store": "stripe"}`, 400, "xsolla")},
		{"adReward", trigger{status: 400, says: "AdMob's signature"}}, // only Google can sign a callback
		{"publishCatalog", call(server, `{"catalog": "products: {coins_100: {paid: 100}}"}`, 200, `"version":1`)},
		{"adminConsole", trigger{says: "europe-west1-" + d.project + ".cloudfunctions.net", status: 200}},
		{"cleanupExpired", trigger{schedule, nil, 200, `"deleted":0`}},
		{"reconcileStores", trigger{schedule, nil, 200, `"storeFailures"`}},
	} {
		served = append(served, step.function)
		t.Run(step.function, func(t *testing.T) {
			check(t, step.send(t.Context(), d.start(t, step.function, dbtest.EmulatorHost(t), t.Output()), 1))
		})
	}
	for _, name := range functionNames(t, everything) {
		contains(t, strings.Join(served, " "), name)
	}

	// Four copies of the grant, the spend, the transfer and the refund each counted once.
	balances := map[string]int64{}
	check(t, db.Each(t.Context(), database, doc.Query{Collection: "coinWallets", Limit: 10}, func(uid string, w wallet.Wallet) {
		if coins := w.Balances["coins"].Total(); coins != 0 {
			balances[uid] = coins
		}
	}))
	equal(t, "balances", balances, map[string]int64{"bob": 90})
	type order struct {
		Voided bool `firestore:"voided"`
	}
	orders, err := db.All[order](t.Context(), database, doc.Query{Collection: "coinOrders", Limit: 10})
	check(t, err)
	equal(t, "orders", orders, []order{{Voided: true}})
}

// testEvents follows testTriggers, whose events had no trigger and were left to reconcileStores.
func (d *deployment) testEvents(t *testing.T) {
	database := dbtest.Open(t, d.project, dbtest.Database)
	waiting := func() (ids []string) {
		check(t, db.Each(t.Context(), database, doc.All(event.Collection), func(id string, _ event.Waiting) { ids = append(ids, id) }))
		return ids
	}
	published := func() []string {
		byID := map[string]string{}
		for _, m := range d.pubsub.Messages() {
			var e event.Event
			check(t, json.Unmarshal(m.Data, &e))
			byID[m.Attributes["ce-id"]] = e.Type + " " + e.UID
		}
		d.pubsub.ClearMessages()
		return slices.Sorted(maps.Values(byID))
	}
	equal(t, "what reconcileStores published", published(),
		[]string{"charge bob", "erasure ada", "grant ada", "spend ada", "transfer ada", "transfer bob"})

	grant := trigger{http.Header{"Content-Type": {"application/json"}},
		[]byte(`{"data": {"uid": "cy", "idempotencyKey": "k", "amount": 5, "reason": "test"}}`), 200, `"credited":{"coins":5}`}
	check(t, grant.send(t.Context(), d.start(t, "grantCoins", dbtest.EmulatorHost(t), t.Output()), 1))
	ids := waiting()
	if len(ids) != 1 {
		t.Fatalf("the events %q wait, want the grant's alone", ids)
	}
	// Eventarc sends the document as a protocol buffer, which the function doesn't read.
	created := trigger{http.Header{
		"Content-Type": {"application/protobuf"}, "Ce-Specversion": {"1.0"}, "Ce-Id": {"1"},
		"Ce-Type":    {"google.cloud.firestore.document.v1.created"},
		"Ce-Source":  {"//firestore.googleapis.com/projects/" + d.project + "/databases/" + dbtest.Database},
		"Ce-Subject": {"documents/coinEvents/" + ids[0]},
	}, []byte("\n\x00"), 200, `"published"`}
	check(t, created.send(t.Context(), d.start(t, "publishEvent", dbtest.EmulatorHost(t), t.Output()), 1))
	equal(t, "what publishEvent published", published(), []string{"grant cy"})
	equal(t, "events that still wait", len(waiting()), 0)
}

// Registered with functions.CloudEvent, the function hangs. That takes a race,
// so TestSlowEveryStagedFolderBuildsAlone checks the registration itself too.
func (d *deployment) testManyNotifications(t *testing.T) {
	var log bytes.Buffer
	if !t.Run("answers", func(t *testing.T) { // a test notification needs no database
		check(t, playTrigger(`"testNotification": {"version": "1.0"}`).send(t.Context(), d.start(t, "playNotification", d.google, &log), 2500))
	}) {
		return
	}
	equal(t, "notifications logged", strings.Count(log.String(), `"playNotification: ok"`), 10_000)
	equal(t, "notifications dropped", strings.Count(log.String(), `"dropped"`), 0)
}

// send has four clients at once each send the request so many times.
func (tr trigger) send(ctx context.Context, url string, times int) error {
	const clients = 4
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}, Timeout: time.Minute}
	defer client.CloseIdleConnections()
	once := func() error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(tr.body))
		if err != nil {
			return err
		}
		if tr.header == nil {
			request.Method = http.MethodGet
		} else {
			request.Header = tr.header.Clone()
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		answer, err := io.ReadAll(response.Body)
		if err == nil && (response.StatusCode != tr.status || !strings.Contains(string(answer), tr.says)) {
			return fmt.Errorf("got %d %s, want %d with %s", response.StatusCode, answer, tr.status, tr.says)
		}
		return err
	}
	var all errgroup.Group
	for range clients {
		all.Go(func() error {
			for i := range times {
				if err := once(); err != nil {
					return fmt.Errorf("a client's request %d: %w", i+1, err)
				}
			}
			return nil
		})
	}
	return all.Wait()
}

func (d *deployment) command(ctx context.Context, function string, env ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, d.binary)
	cmd.Env = append(append(env, "FUNCTION_TARGET="+function), d.env...)
	return cmd
}

// start runs a function on a free port until the test ends, and returns its URL.
func (d *deployment) start(t *testing.T, function, firestore string, log io.Writer) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	address := listener.Addr().String()
	check(t, listener.Close())
	cmd := d.command(t.Context(), function, stagedLogKey, "PORT="+strings.TrimPrefix(address, "127.0.0.1:"),
		"FIRESTORE_EMULATOR_HOST="+firestore, "FIREBASE_AUTH_EMULATOR_HOST="+d.google, "PUBSUB_EMULATOR_HOST="+d.pubsub.Addr)
	cmd.Stdout, cmd.Stderr = log, log
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	for range 3000 {
		if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address); err == nil {
			check(t, conn.Close())
			return "http://" + address
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Fatal("the function never listened")
	return ""
}
