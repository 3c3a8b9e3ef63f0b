package wallet_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/fake/txtest"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
)

type call func(p *player) (wallet.Posted, error)

func spendOf(o wallet.Order) call {
	return func(p *player) (wallet.Posted, error) { return p.order(wallet.Spend, "k", o) }
}

func chargeOf(o wallet.Order) call {
	return func(p *player) (wallet.Posted, error) { return p.order(wallet.Charge, "k", o) }
}

func grantOf(g wallet.Gift) call {
	return func(p *player) (wallet.Posted, error) { return p.grant("k", g) }
}

func outcome(posted wallet.Posted, err error) string {
	if posted.Replayed {
		return "replayed"
	}
	return Reason(err)
}

func TestASecondRequestWithTheSameKey(t *testing.T) {
	hint, five := items("hint", 1), wallet.Order{Amount: coins(5)}
	gift := wallet.Gift{Amount: coins(5)}
	for _, c := range []struct {
		name          string
		first, second call
		want          string
	}{
		{"the same spend", spendOf(items("theme", 1)), spendOf(items("theme", 1)), "replayed"},
		{"the same spend in two currencies", spendOf(items("gold_pack", 1)), spendOf(items("gold_pack", 1)), "replayed"},
		{"the last units of a limit", spendOf(items("daily", 3)), spendOf(items("daily", 3)), "replayed"},
		{"another expected total and expiry", spendOf(hint), spendOf(wallet.Order{Lines: hint.Lines, ExpectedTotal: coins(1), ExpiresAt: start}), "replayed"},
		{"another item", spendOf(hint), spendOf(items("daily", 1)), "key_reused"},
		{"another quantity", spendOf(hint), spendOf(items("hint", 2)), "key_reused"},
		{"the same charge", chargeOf(five), chargeOf(five), "replayed"},
		{"another amount", chargeOf(five), chargeOf(wallet.Order{Amount: coins(6)}), "key_reused"},
		{"a charge that also gives", chargeOf(five), chargeOf(wallet.Order{Amount: coins(5), Gives: amounts{"gold": 1}}), "key_reused"},
		{"or unlocks", chargeOf(five), chargeOf(wallet.Order{Amount: coins(5), Unlocks: []string{"hero"}}), "key_reused"},
		{"or is paid only", chargeOf(five), chargeOf(wallet.Order{Amount: coins(5), PaidOnly: true}), "key_reused"},
		{"the same grant", grantOf(gift), grantOf(gift), "replayed"},
		{"a grant of another currency", grantOf(gift), grantOf(wallet.Gift{Amount: amounts{"gold": 5}}), "key_reused"},
		{"a grant that expires", grantOf(gift), grantOf(wallet.Gift{Amount: coins(5), ExpiresAt: start.Add(day)}), "key_reused"},
		{"a grant that unlocks", grantOf(gift), grantOf(wallet.Gift{Amount: coins(5), Unlocks: []string{"hero"}}), "key_reused"},
		{"a grant's key is not a spend's", grantOf(gift), spendOf(hint), "ok"},
		{"a spend's key is not a charge's", spendOf(hint), chargeOf(hint), "ok"},
		{"a refusal doesn't use a key up", spendOf(items("hint", 11)), spendOf(hint), "ok"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newPlayer(t, 100, 0)
			first, _ := c.first(p)
			before := p.stored()
			second, err := c.second(p)
			Same(t, "the answer", outcome(second, err), c.want)
			Same(t, "the wallet was written", p.stored().Version > before.Version, c.want == "ok")
			if first.Replayed = true; c.want == "replayed" {
				Same(t, "the replay", second, first)
			}
		})
	}
}

func TestAReplayHasTheFirstMetadataAndAnAttemptIsNotItsOwnReplay(t *testing.T) {
	p := newPlayer(t, 100, 0)
	for _, c := range []struct{ attempt, metadata, want string }{{"a", "1", "ok"}, {"a", "1", "ok"}, {"b", "2", "replayed"}} {
		var posted wallet.Posted
		var err error
		p.do(func(tx wallet.Tx) {
			posted, err = tx.Spend(wallet.Request{UID: uid, Kind: wallet.Charge, Key: "k", Attempt: c.attempt, Metadata: c.metadata}, items("hint", 1))
		})
		Same(t, "the answer", []string{outcome(posted, err), posted.Metadata}, []string{c.want, "1"})
	}
	p.wantNewEntries("charge coins -10 0")
}

// Format 1's entries have no hash of their content.
func TestKeysOfFormat1AreReplayed(t *testing.T) {
	oldSpend := wallet.Entry{Seq: 1, Kind: "spend", Currency: "coins", Balance: wallet.Balance{Paid: -14}, Lines: []wallet.Line{{ItemID: "hint", Quantity: 2, Price: 7}}}
	oldGrant := wallet.Entry{Seq: 1, Kind: "grant", Currency: "coins", Balance: wallet.Balance{Free: 5}}
	for _, c := range []struct {
		stored wallet.Entry
		again  call
		want   string
	}{
		{oldSpend, spendOf(items("hint", 2)), "replayed"},
		{oldSpend, spendOf(items("hint", 3)), "key_reused"},
		{oldGrant, grantOf(wallet.Gift{Amount: coins(5)}), "replayed"},
		{oldGrant, grantOf(wallet.Gift{Amount: coins(6)}), "key_reused"},
	} {
		p := newPlayer(t, 100, 0)
		id, _ := wallet.EntryID(c.stored.Kind, "k")
		p.do(func(tx wallet.Tx) { *tx.Entry(uid, id) = c.stored })
		Same(t, string(c.stored.Kind), outcome(c.again(p)), c.want)
	}
}

func TestGrants(t *testing.T) {
	for _, c := range []struct {
		name    string
		after   time.Duration
		gift    wallet.Gift
		reason  string
		entries []string
	}{
		{"coins come first", 0, wallet.Gift{Amount: amounts{"candy": 2, "coins": 3, "gold": 4}}, "ok", []string{"grant coins 0 3", "grant candy 0 2", "grant gold 0 4"}},
		{"only an entitlement", 0, wallet.Gift{Unlocks: []string{"hero"}}, "ok", []string{"grant coins 0 0"}},
		{"up to the largest balance", 0, wallet.Gift{Amount: coins(1<<53 - 101)}, "ok", []string{"grant coins 0 9007199254740891"}},
		{"past it", 0, wallet.Gift{Amount: coins(1<<53 - 100)}, "invalid_request", nil},
		{"an unknown currency", 0, wallet.Gift{Amount: amounts{"coins": 1, "gems": 1}, Unlocks: []string{"hero"}}, "invalid_request", nil},
		{"coins that expire at once", 0, wallet.Gift{Amount: coins(1), ExpiresAt: start}, "expired", nil},
		{"a currency that has ended", 10 * day, wallet.Gift{Amount: amounts{"candy": 1}}, "expired", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newPlayer(t, 100, 0)
			p.now = start.Add(c.after)
			_, err := p.grant("k", c.gift)
			Same(t, "the answer", Reason(err), c.reason)
			p.wantNewEntries(c.entries...)
			Same(t, "unlocked", len(p.entitlements()) > 0, err == nil && c.gift.Unlocks != nil)
		})
	}
}

func TestOnlyARequestThatMayCreatesAWallet(t *testing.T) {
	p := newPlayer(t, 0, 0)
	clear(p.docs)
	if err := p.spend("sticker", 1); !errors.Is(err, wallet.ErrNoWallet) || len(p.docs) > 0 {
		t.Errorf("got %v, and stored %v", err, p.docs)
	}
	p.do(func(tx wallet.Tx) {
		_, _ = tx.Grant(wallet.Request{UID: uid, Kind: wallet.Grant, Key: "k", MayCreate: true}, wallet.Gift{Amount: amounts{"gold": 5}})
	})
	Same(t, "the wallet", p.stored(), wallet.Wallet{Buyer: wallet.Buyer{BoughtComplete: true}, Format: 2, Version: 1, Seq: 1, Balances: wallet.Balances{"coins": {}, "gold": {Free: 5}}})
}

func TestAWalletThatIsMovingTakesNothingNew(t *testing.T) {
	p := newPlayer(t, 0, 0)
	gift := grantOf(wallet.Gift{Amount: coins(5)})
	_, _ = gift(p)
	p.do(func(tx wallet.Tx) { tx.Wallet(uid).MovingTo = "bob" })
	Same(t, "answers", []string{outcome(gift(p)), outcome(p.grant("new", wallet.Gift{Amount: coins(1)})), Reason(p.spend("sticker", 1))}, []string{"replayed", "busy", "busy"})
	p.wantNewEntries("grant coins 0 5")
}

func TestATakenEntryIDIsAnError(t *testing.T) {
	p := newPlayer(t, 0, 0)
	appendAs := func(id string) error {
		return p.try(func(tx wallet.Tx) {
			tx.Append(uid, id, wallet.Entry{Kind: wallet.Purchase}.PerCurrency(wallet.Balances{"coins": {Paid: 100}}))
		})
	}
	Same(t, "answers", []string{Reason(appendAs("a")), Reason(appendAs("a")), Reason(appendAs("b"))}, []string{"ok", "internal", "ok"})
	p.wantNewEntries("purchase coins 100 0", "purchase coins 100 0")
}

func TestLimitsOfKeysAndNotes(t *testing.T) {
	key := func(text string) error {
		_, err := wallet.EntryID(wallet.Spend, text)
		return err
	}
	for _, c := range []struct {
		name string
		err  error
		want string
	}{
		{"the longest key", key(strings.Repeat("한", 255)), "ok"},
		{"a longer one", key(strings.Repeat("k", 256)), "invalid_request"},
		{"no key", key(""), "invalid_request"},
		{"the longest note", wallet.CheckNote("reason", strings.Repeat("한", 1000), true), "ok"},
		{"a longer one", wallet.CheckNote("ticket", strings.Repeat("k", 1001), false), "invalid_request"},
		{"a blank note that is required", wallet.CheckNote("reason", " \n", true), "invalid_request"},
		{"and one that isn't", wallet.CheckNote("ticket", "", false), "ok"},
	} {
		Same(t, c.name, Reason(c.err), c.want)
	}
}
