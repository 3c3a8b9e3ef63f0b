package main

import (
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

func (o *office) signInWithAllowance(uid, allowance string) {
	o.Setenv("COINLEDGER_ID_TOKEN", backend.IDToken(o.Config.Project, auth.Caller{UID: uid, Operator: true, Allowance: allowance}, time.Now()))
}

func (o *office) storedWallet(uid string) wallet.Wallet {
	read, err := o.DB.Get(o.Context(), []doc.Path{wallet.Path(uid)})
	o.must(err)
	wallets, err := db.Decode[wallet.Wallet](read)
	o.must(err)
	return wallets[0]
}

func TestAdjustCommandActsOnceAndOnlyOnYes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOffice(t)
		const line = "adjust --uid ann --amount coins=50,gold=5 --reason sorry --ticket T-1"
		o.run("y\n", line).fails("over_allowance")
		o.signInWithAllowance("olga", `{"coins": 130, "gold": 10}`)
		o.run("", line).fails("would adjust", "coins 50 balance after 50 gold 5 gold after 5", "nothing was changed")
		o.run("", line+" --dry-run --yes").succeeds()
		o.holds("ann", 0)

		o.loseAnswers(3)
		o.run("y\n", line).succeeds("trying again", "Adjusted")
		o.holds("ann", 50)
		o.loseAnswers(1000)
		key := regexp.MustCompile(`--key "(\w+)"`).FindStringSubmatch(o.run("", line+" --yes").fails().said)[1]
		o.loseAnswers(0)
		o.run("", line+" --key "+key).succeeds("Already done")
		o.run("", "adjust --uid ann --amount -30 --reason mistake --yes").succeeds()
		o.run("", "adjust --uid ann --amount 1 --reason more --yes").fails("over_allowance")
		if got := o.storedWallet("ann").Balances; got["coins"].Free != 70 || got["gold"].Free != 10 {
			t.Errorf("ann holds %v", got)
		}
		o.run("", "lookup --uid ann").succeeds("coins 70 (0 paid, 70 free) gold 10 (0 paid, 10 free)", "ann coins=50,gold=5", "adjustment gold 0 5", "T-1 sorry")
		o.run("", "transfer --from ann --to bob --reason lost --yes").succeeds("gold 10 gold after 10")
	})
}

func TestReverseCommandTakesTheIDThatLookupShows(t *testing.T) {
	o := newOffice(t)
	o.signInWithAllowance("olga", `{"coins": 1}`)
	o.grant("ann", "1", 5_000_000_000, "a slip")
	id := regexp.MustCompile(`grant-\w+`).FindString(o.run("", "lookup --uid ann").succeeds().out)
	line := "reverse --uid ann --reason mistake --entry " + id
	o.run("n\n", line).fails("would undo", "coins -5000000000")
	o.holds("ann", 5_000_000_000)
	o.run("y\n", line).succeeds("Reversed")
	o.run("y\n", line).fails("already_reversed")
	o.holds("ann", 0)
	o.run("", "lookup --uid ann").succeeds("undoes " + id)
}

func TestGrantCommandActsOnceAndOnlyOnYes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOffice(t)
		t.Setenv("COINLEDGER_GOOGLE_TOKEN", "google")
		expiry := time.Now().Add(time.Hour).UTC()
		line := "grant --uid ann --amount coins=40,gold=2 --unlock hat --reason prize --expires " + expiry.Format(time.RFC3339)
		o.run("", line).fails("Would grant", "gold 2", "unlocks hat", "nothing was changed")
		o.run("", line+" --dry-run --yes").succeeds()
		o.holds("ann", 0)

		o.loseAnswers(2)
		var first api.Granted
		o.run("", line+" --yes --json --key k").succeeds("trying again").decode(&first)
		o.run("y\n", line+" --key k").succeeds("Granted once", first.EntryID)
		o.run("y\n", "grant --uid ann --amount 1 --reason prize --key k").fails("key_reused").hides("try again")
		if w := o.storedWallet("ann"); w.Balances["coins"].Free != 40 || w.Balances["gold"].Free != 2 || !w.ExpiresAt.Equal(expiry) {
			t.Errorf("ann's wallet is %+v", w)
		}
		if got := o.requests[0].Header.Get("Authorization"); got != "Bearer google" {
			t.Errorf("grantCoins got %q", got)
		}
		o.run("", "lookup --uid ann").succeeds("hat never", "expiring 2 gold")
	})
}

func TestASandboxGetsOnlyItsOwnTokens(t *testing.T) {
	o := newOffice(t)
	at := "--sandbox=" + o.startSandbox()
	const line = "adjust --amount 5 --reason r --yes --uid "
	actedOn := func(uid, operator string) {
		t.Helper()
		o.holds(uid, 5)
		if rows := o.auditOf(uid); len(rows) != 1 || rows[0].Operator != operator {
			t.Errorf("the audit has %+v", rows)
		}
	}
	o.run("", line+"ann", at).succeeds()
	actedOn("ann", "sandbox-operator")

	t.Setenv("FIREBASE_AUTH_EMULATOR_HOST", "127.0.0.1:9")
	o.signInWithAllowance("pat", `{"coins": 5}`)
	o.run("", line+"bob", at).succeeds()
	actedOn("bob", "pat")

	t.Setenv("COINLEDGER_ID_TOKEN", o.token("pat", true)+"c2lnbmF0dXJl")
	o.run("", line+"bob", at).fails("not sent to the sandbox")
	o.run("", "grant --uid cy --amount 7 --reason r --yes", at).succeeds()
	o.holds("cy", 7)
}
