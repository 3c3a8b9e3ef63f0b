package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// buy is a Play purchase by an account that its owner has lost.
func (o *office) buy(pending bool) playsim.Purchase {
	p, err := o.Simulators.Play.Buy(playsim.BuyOptions{App: officeApp, Product: "coins_500", Pending: pending,
		AccountToken: purchase.AccountToken(o.Config.AccountNamespace, "lost")})
	o.must(err)
	return p
}

func TestCreditCommandActsOnlyOnYes(t *testing.T) {
	o := newOffice(t)
	line := "credit --uid ann --reason checked --ticket T-1 --store google_play --order " + o.buy(false).OrderID
	for _, answer := range []string{"", "\n", "n\n", "yesterday\n"} {
		o.run(answer, line).fails("would credit", "coins 550", "nothing was changed")
	}
	o.run("y\n", line+" --dry-run --yes").succeeds("would credit")
	o.holds("ann", 0)

	o.run("Y\r\n", line).succeeds("Credit this in sleuth-prod?", "Credited")
	o.run("y\n", line).succeeds("Already credited")
	o.holds("ann", 550)
	if rows := o.auditOf("ann"); len(rows) != 1 || rows[0].Operator != "olga" || rows[0].Reason != "checked" || rows[0].Ticket != "T-1" {
		t.Errorf("the audit has %+v", rows)
	}
}

func TestCreditCommandReadsReceipts(t *testing.T) {
	o := newOffice(t)
	apple, err := o.Simulators.Apple.Buy(applesim.BuyOptions{App: officeApp, Product: "coins_100"})
	o.must(err)
	o.write("receipt", apple.Receipt+"\r\n")
	var result api.Credited
	o.run("", "credit --uid ann --reason r --store app_store --receipt-file receipt --yes --json").succeeds().hides(apple.Receipt).decode(&result)
	if result.Credited["coins"] != 100 {
		t.Errorf("the result is %+v", result)
	}
	o.run("", "lookup --receipt-id "+result.ReceiptID).succeeds("coins_100 credited - 100 100 ann app_store")

	// With the receipt on standard input, only the terminal can say yes.
	token, line := o.buy(false).Receipt, "credit --uid ann --reason r --store google_play --receipt-file -"
	o.run(token+"\n", line).fails("nothing was changed")
	o.holds("ann", 100)
	o.write("terminal", "y\n")
	o.terminal = func() (*os.File, error) { return os.Open("terminal") }
	o.run(token+"\n", line).succeeds().hides(token)
	o.holds("ann", 650)
}

func TestCreditCommandReportsRefusalsAndNeverRepeats(t *testing.T) {
	o := newOffice(t)
	var answer struct{ Error call.Refusal }
	o.run(o.buy(true).Receipt, "credit --uid ann --reason r --store google_play --receipt-file - --yes --json").fails().decode(&answer)
	if answer.Error.Details.Reason != "pending" {
		t.Errorf("the error is %+v", answer.Error)
	}
	o.holds("ann", 0)

	o.loseAnswers(1)
	o.run("", "credit --uid ann --reason r --yes --store google_play --order "+o.buy(false).OrderID).fails("lookup --receipt-id")
	if len(o.requests) != 3 {
		t.Errorf("%d calls, want two dry runs and one credit", len(o.requests))
	}
	o.holds("ann", 550)
}

func TestTransferCommandKeepsItsKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOffice(t)
		const line = "transfer --from ann --to bob --reason lost"
		o.grant("ann", "1", 70, "welcome")
		o.run("", line).fails("would move", "coins 70", "nothing was changed")
		o.run("", line+" --dry-run --yes").succeeds()
		o.holds("ann", 70)

		o.loseAnswers(3)
		o.run("y\n", line).succeeds("trying again", "Transferred from ann to bob coins 70")
		if rows := o.auditOf("ann"); len(rows) != 1 {
			t.Errorf("one transfer left %d audit rows", len(rows))
		}

		o.grant("ann", "2", 5, "daily")
		o.loseAnswers(1000)
		said := o.run("", line+" --yes").fails("to resume").said
		key := regexp.MustCompile(`--key "(\w+)"`).FindStringSubmatch(said)[1]
		o.loseAnswers(0)
		o.grant("ann", "3", 1, "earned since")
		var result struct {
			Replayed       bool
			IdempotencyKey string
		}
		o.run("", line+" --yes --json --key "+key).succeeds().decode(&result)
		if !result.Replayed || result.IdempotencyKey != key {
			t.Errorf("the result is %+v", result)
		}
		o.holds("ann", 1)
		o.holds("bob", 75)
		o.run("", "transfer --from bob --to olga --reason mine --yes").fails("not_operator")
	})
}

func TestTransferCommandSaysThatTheSourceHasNoWallet(t *testing.T) {
	o := newOffice(t)
	said := o.run("", "transfer --from anm --to bob --reason lost").fails().said
	if before, _, asked := strings.Cut(said, "Transfer this"); !asked || !strings.Contains(before, `"anm" has no wallet`) {
		t.Errorf("it said %s", said)
	}
	o.grant("ann", "1", 10, "welcome")
	o.must(o.call("spendCoins", "ann", map[string]any{"idempotencyKey": "k", "itemId": "hint"}))
	o.run("", "transfer --from ann --to bob --reason lost --dry-run").succeeds("coins 0").hides("no wallet")
}

func TestLookupCommandShowsWhatItTakes(t *testing.T) {
	o := newOffice(t)
	order := o.buy(false).OrderID
	var result api.Credited
	o.run("", "credit --uid ann --reason checked --yes --json --store google_play --order "+strings.ToLower(order)).succeeds().decode(&result)
	out := o.run("", "lookup --store google_play --order "+strings.ToLower(order)).succeeds("PLAY ORDER/APPLE TRANSACTION", order).out
	out += o.run("", "lookup --uid ann").succeeds().out
	if whole, begun := strings.Count(out, result.ReceiptID), strings.Count(out, result.ReceiptID[:12]); whole < 4 || whole != begun {
		t.Errorf("%d of %d receipt ids are whole in:\n%s", whole, begun, out)
	}
}

func TestRefundsCommandShowsEveryPage(t *testing.T) {
	o := newOffice(t)
	o.run("", "refunds").succeeds("No refund is unmatched")
	rows := map[doc.Path]map[string]any{}
	for i := range 201 {
		rows[doc.PathOf("coinUnmatchedRefunds", doc.Key(fmt.Sprint(i)))] = map[string]any{
			"store": "google_play", "orderId": fmt.Sprintf("GPA.%03d", i), "why": "no_player", "at": time.Unix(int64(1e9+i), 0),
		}
	}
	dbtest.Put(t, o.DB, rows)
	o.run("", "refunds").succeeds("GPA.000", "GPA.200", "no_player")
}

func TestEraseCommandInsistsOnlyWhereThatHelps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOffice(t)
		t.Setenv("COINLEDGER_GOOGLE_TOKEN", "google-identity")
		o.grant("ann", "1", 70, "welcome")
		o.run("", "erase --uid ann").fails("lost for good", "nothing was changed")

		o.hosts[officeFunctions] = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<html>", http.StatusForbidden) })
		o.run("", "erase --uid ann --yes").fails("IAM")
		if len(o.requests) != 1 {
			t.Fatalf("%d requests, want 1", len(o.requests))
		}
		o.holds("ann", 70)

		o.hosts[officeFunctions] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if len(o.requests) < 5 {
				callable.WriteError(w, fault.New(fault.Busy, "later").After(time.Minute))
			} else if r.Header.Get("Authorization") == "Bearer google-identity" {
				o.ServeHTTP(w, r)
			}
		})
		start := time.Now()
		o.run("y\n", "erase --uid ann").succeeds("Erased").hides("google-identity")
		if waited := time.Since(start); waited != 3*time.Minute {
			t.Errorf("waited %v of the clock's time, want what the function asked for", waited)
		}
		o.holds("ann", 0)
	})
}

func TestEraseCommandAsksGcloudForTheToken(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in is a shell script")
	}
	o := newOffice(t)
	folder := t.TempDir()
	t.Setenv("PATH", folder)
	o.write(folder+"/gcloud", "#!/bin/sh\necho \"$1/$2\"\n")
	o.run("", "erase --uid ann --yes").succeeds()
	if got := o.requests[0].Header.Get("Authorization"); got != "Bearer auth/print-identity-token" {
		t.Errorf("sent %q", got)
	}
}

func TestEraseCommandStopsAtCtrlC(t *testing.T) {
	o := newOffice(t)
	t.Setenv("COINLEDGER_GOOGLE_TOKEN", "google-identity")
	silent, keyboard := io.Pipe()
	defer func() { _ = keyboard.Close() }()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	o.runWith(ctx, silent, []string{"erase", "--uid", "ann"}).fails("canceled")
	if len(o.requests) > 0 {
		t.Error("the function was called")
	}
}

func TestLookupCommandShowsEveryPage(t *testing.T) {
	o := newOffice(t)
	const entries = 450
	for i := range entries {
		o.grant("ann", strconv.Itoa(i), 1, "daily")
	}
	var story struct {
		Entries       []wallet.Entry
		NextPageToken string
	}
	o.run("", "lookup --uid ann --json").succeeds(`"inbox": []`, `"id":`).decode(&story)
	if len(story.Entries) != entries || story.NextPageToken != "" {
		t.Fatalf("%d entries, and the token %q", len(story.Entries), story.NextPageToken)
	}
	for i, e := range story.Entries {
		if e.Seq != int64(entries-i) {
			t.Fatalf("entry %d has seq %d", i, e.Seq)
		}
	}
}

func TestLookupCommandTables(t *testing.T) {
	o := newOffice(t)
	held := o.buy(false)
	present := func(p playsim.Purchase) error {
		return o.call("verifyReceipt", "ann", map[string]any{"store": "google_play", "receipt": p.Receipt, "productId": p.Product})
	}
	if reason := call.Reason(present(held)); reason != "ownership_mismatch" {
		t.Fatal(reason)
	}
	pass, err := o.Simulators.Play.Buy(playsim.BuyOptions{App: officeApp, Product: "monthly_pass", Kind: playsim.Subscription})
	o.must(err)
	o.must(present(pass))
	o.Simulators.Play.Down(playsim.Fault{})
	if reason := call.Reason(present(o.buy(false))); reason != "store_unavailable" {
		t.Fatal(reason)
	}
	o.grant("ann", "1", 5, "a\x1b[2J\nforged\trow\u202e\u009b 한글")

	t.Log(o.run("", "lookup --uid ann").
		succeeds("305 (300 paid, 5 free)", "Entitlements ID EXPIRES pass", "monthly_pass ann 1", "ownership_mismatch ann",
			"google_play coins_500 ann", `a\x1b[2J\nforged\trow\u202e\u009b 한글`).
		hides("\x1b", "\nforged", "\u202e", "\u009b", pass.Receipt).out)
	o.run("", "lookup --store google_play --order "+held.OrderID).succeeds("no owner", "coins_500 held ownership_mismatch").hides(held.Receipt)
	o.run("", "lookup --uid nobody").succeeds("nobody has no wallet")
	t.Setenv("COINLEDGER_ID_TOKEN", o.token("ann", false))
	o.run("", "lookup --uid ann").fails("not_operator")
}

func TestSignInWithAPassword(t *testing.T) {
	o := newOffice(t)
	const password = " correct horse "
	toolkit := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body map[string]any
		_ = json.NewDecoder(r.Body).Decode(&body)
		switch {
		case body["email"] == "moved@studio.invalid":
			http.Redirect(w, r, "https://elsewhere.invalid/", http.StatusTemporaryRedirect)
		case body["email"] == "mfa@studio.invalid":
			_, _ = fmt.Fprint(w, `{"mfaPendingCredential": "x"}`)
		case !strings.HasSuffix(r.URL.Path, "/v1/accounts:signInWithPassword") || r.Header.Get("X-Goog-Api-Key") != "web" ||
			body["password"] != password || body["returnSecureToken"] != true:
			http.Error(w, `{"error": {"message": "INVALID_LOGIN_CREDENTIALS\u001b"}}`, http.StatusBadRequest)
		default:
			_, _ = fmt.Fprintf(w, `{"idToken": %q}`, o.token("pat", true))
		}
	})
	o.hosts["identitytoolkit.googleapis.com"] = toolkit
	o.grant("ann", "1", 70, "welcome")
	const line = "transfer --from ann --to bob --reason r --api-key web --email "
	o.run("wrong\n", line+"pat@studio.invalid").fails("INVALID_LOGIN_CREDENTIALS").hides("wrong", "\x1b")
	o.run("", line+"pat@studio.invalid").fails("no password")
	o.run(password+"\n", line+"mfa@studio.invalid").fails("second factor")
	o.run(password+"\n", line+"moved@studio.invalid").fails("HTTP 307")
	o.run(password+"\ny\n", line+"pat@studio.invalid").succeeds().hides("horse")
	if rows := o.auditOf("ann"); len(rows) != 1 || rows[0].Operator != "pat" {
		t.Errorf("the audit has %+v", rows)
	}

	t.Setenv("FIREBASE_AUTH_EMULATOR_HOST", "emulator.invalid:9099")
	o.run(password+"\n", line+"pat@studio.invalid").fails("only over https")

	emulator := httptest.NewServer(http.StripPrefix("/identitytoolkit.googleapis.com", toolkit))
	defer emulator.Close()
	t.Setenv("FIREBASE_AUTH_EMULATOR_HOST", emulator.Listener.Addr().String())
	at := o.startSandbox()
	o.run(password+"\ny\n", line+"pat@studio.invalid --sandbox "+at).succeeds("Auth emulator")
	if rows := o.auditOf("ann"); len(rows) != 1 || rows[0].Operator != "pat" {
		t.Errorf("the sandbox's audit has %+v", rows)
	}
}
