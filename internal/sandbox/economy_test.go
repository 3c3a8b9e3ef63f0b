package sandbox

import (
	"encoding/json"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// economy starts a sandbox of the browser tests' game, a day before its sale.
func economy(t *testing.T) rig {
	t.Helper()
	text, err := os.ReadFile("testdata/economy.yaml")
	if err != nil {
		t.Fatal(err)
	}
	sale := time.Now().Add(day)
	dates := strings.NewReplacer("FROM", sale.Format(time.RFC3339), "UNTIL", sale.Add(2*day).Format(time.RFC3339))
	var o Options
	if o.Config, err = configfile.Parse([]byte(dates.Replace(string(text))), time.Now()); err != nil {
		t.Fatal(err)
	}
	return start(t, o)
}

func TestFunctionsAndStoresFollowTheClock(t *testing.T) {
	for _, store := range []string{play, apple} {
		r := economy(t)
		early := r.signIn(tokenRequest{UID: "alice"})
		r.notifications(drop)
		before := r.buy(Order{Store: store, ProductID: "coins_100", UID: "alice"})
		r.control("clock", clockRequest{Advance: "36h"}, nil)
		during := r.buy(Order{Store: store, ProductID: "coins_100", UID: "bob"})
		r.verify("alice", before, "ok")
		r.holds("alice", 100, 100)
		r.control("clock", clockRequest{Advance: "48h"}, nil)
		r.verify("bob", during, "ok")
		at := r.holds("bob", 100, 150).Entries[0].At
		equal(t, "the entry is dated by the clock", time.Until(at).Round(time.Hour), 84*time.Hour)

		r.control("clock", clockRequest{To: time.Now().Add(maxLead - time.Hour)}, nil)
		r.verify("carol", r.buy(Order{Store: store, ProductID: "coins_100", UID: "carol"}), "ok")
		equal(t, "an ID token from before", r.call("getWallet", early, struct{}{}), "ok")
	}
}

func TestBadEconomyControlsAreRefused(t *testing.T) {
	r := economy(t)
	const order = `{"store": "google_play", "productId": "coins_100", `
	for _, c := range []struct{ control, body, says string }{
		{"clock", `{}`, "either advance"},
		{"clock", `{"advance": "3 days"}`, "must be a duration"},
		{"clock", `{"advance": "-1h"}`, "only moves forward"},
		{"clock", `{"to": "2001-01-01T00:00:00Z"}`, "only moves forward"},
		{"clock", `{"to": "9999-01-01T00:00:00Z"}`, "at most 5 years"},
		{"buy", order + `"country": "Korea"}`, "ISO 3166"},
		{"buy", order + `"currency": "coins"}`, "ISO 4217"},
		{"buy", order + `"price": 0}`, "above 0"},
		{"buy", order + `"price": 1e999999999}`, "above 0"},
		{"buy", order + `"days": 1000}`, "days must be"},
		{"token", `{"uid": "sam", "allowance": 5}`, "needs operator"},
	} {
		if got := r.raw("POST /sandbox/"+c.control, c.body); got.status/100 != 4 || !strings.Contains(got.body, c.says) {
			t.Errorf("%s %s: got %d %s", c.control, c.body, got.status, got.body)
		}
	}
	equal(t, "the clock's lead", r.clock.lead.Load(), 0)
}

func TestCountryPriceAndPlanAreStored(t *testing.T) {
	for store, want := range map[string][]string{play: {"yearly", `"KR"`}, apple: {"P1Y", `"KR"`}} {
		r := economy(t)
		r.verify("alice", r.buy(Order{Store: store, ProductID: "monthly_pass", UID: "alice", Plan: want[0], Country: "KR", Price: "12000"}), "ok")
		id := r.holds("alice", 3600, 0).Entries[0].ReceiptID
		found, err := r.observer.DB.Get(t.Context(), []doc.Path{doc.PathOf("coinReceipts", id)})
		var record map[string]any
		if err != nil || found[0].Decode(&record) != nil {
			t.Fatal("the purchase can't be read:", err)
		}
		text, _ := json.Marshal(record)
		for _, part := range []string{want[1], `"KRW"`, "12000000000"} {
			equal(t, store+" stores "+part, strings.Contains(string(text), part), true)
		}
	}
}

func TestAnAllowanceComesWithTheToken(t *testing.T) {
	r := economy(t)
	r.verify("alice", r.buy(Order{Store: play, ProductID: "monthly_pass", UID: "alice"}), "ok")
	gift := map[string]any{"uid": "alice", "idempotencyKey": "k", "reason": "an apology", "amount": 30}
	equal(t, "without one", r.call("adminAdjust", r.signIn(tokenRequest{UID: "sam", Operator: true}), gift), "over_allowance")
	equal(t, "with one", r.call("adminAdjust", r.signIn(tokenRequest{UID: "sam", Operator: true, Allowance: catalog.Amounts{"coins": 30}}), gift), "ok")
	r.holds("alice", 300, 30)
}

func TestWalletPagesAndShowsWhatHasExpired(t *testing.T) {
	r := economy(t)
	for i := range entriesPerPage + 2 {
		grant := map[string]any{"uid": "alice", "idempotencyKey": strconv.Itoa(i), "reason": "event", "amount": map[string]int{"candy": 1}}
		equal(t, "the grant", r.call("grantCoins", "", grant), "ok")
	}
	r.control("clock", clockRequest{Advance: "96h"}, nil)
	r.ResetStats()
	var last Wallet
	if err := json.Unmarshal([]byte(r.raw("GET /sandbox/wallet?uid=alice&before=3", "").body), &last); err != nil {
		t.Fatal(err)
	}
	equal(t, "entries on the last page", len(last.Entries), 2)
	equal(t, "currencies", len(last.Balances), 4)
	equal(t, "stored candy", last.Balances["candy"].Free, entriesPerPage+2)
	equal(t, "expired candy", last.Expired["candy"], entriesPerPage+2)
	equal(t, "counted calls", r.Stats().Database.RPCs, 0)
}

func TestAStoreSellsAPermanentProductOnce(t *testing.T) {
	eachStore(t, func(t *testing.T, r rig, store string) {
		order := Order{Store: store, ProductID: "remove_ads", UID: "alice", Device: "phone"}
		first := r.buy(order)
		body, _ := json.Marshal(order)
		equal(t, "a second purchase", r.raw("POST /sandbox/buy", string(body)).status, http.StatusConflict)
		r.act("refund", first)
		r.buy(order)
	})
}
