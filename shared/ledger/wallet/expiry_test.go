package wallet_test

import (
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/fake/txtest"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
)

func TestExpiringCoins(t *testing.T) {
	type byTime = map[time.Duration]int64
	hints := func(n int64) func(*player) { return func(p *player) { _ = p.spend("hint", n) } }
	refund := func(paid, free int64) func(*player) { return func(p *player) { p.append(wallet.Refund, paid, free) } }
	// The player has 100 paid coins and 90 free ones: 20 for a day, 30 for two, and 40 that last.
	for _, c := range []struct {
		name    string
		after   time.Duration
		do      func(*player)
		entries []string
		left    byTime
	}{
		{"a spend draws the soonest first", 0, hints(1), []string{"spend coins 0 -10"}, byTime{day: 10, 2 * day: 30}},
		{"then the next", 0, hints(3), []string{"spend coins 0 -30"}, byTime{2 * day: 20}},
		{"then other free coins, then paid", 0, hints(10), []string{"spend coins -10 -90"}, nil},
		{"a paid-only item draws none", 0, func(p *player) { _ = p.spend("gacha", 1) }, []string{"spend coins -30 0"}, byTime{day: 20, 2 * day: 30}},
		{"they can be spent until the last moment", day - time.Millisecond, hints(19), []string{"spend coins -100 -90"}, nil},
		{"and not at the instant of expiry", day, hints(18), []string{"expiry coins 0 -20"}, byTime{2 * day: 30}},
		{"the expiry is written first", day, hints(1), []string{"expiry coins 0 -20", "spend coins 0 -10"}, byTime{2 * day: 20}},
		{"each date has its own entry", 3 * day, func(p *player) { p.do(func(tx wallet.Tx) { tx.Wallet(uid) }) }, []string{"expiry coins 0 -20", "expiry coins 0 -30"}, nil},
		{"a grant adds to its date", 0, func(p *player) { p.grantExpiring(5, day) }, []string{"grant coins 0 5"}, byTime{day: 25, 2 * day: 30}},
		{"a refund takes lasting coins first", 0, refund(0, -40), []string{"refund coins 0 -40"}, byTime{day: 20, 2 * day: 30}},
		{"and then the soonest", 0, refund(-150, 0), []string{"refund coins -150 0", "settlement coins 50 -50"}, byTime{day: 10, 2 * day: 30}},
		{"nothing is left to expire in a debt", 0, refund(-100, -100), []string{"refund coins -100 -100"}, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newPlayer(t, 100, 40)
			p.grantExpiring(30, 2*day)
			p.grantExpiring(20, day)
			p.skipEntries()
			p.now = start.Add(c.after)
			c.do(p)
			p.wantNewEntries(c.entries...)
			p.wantExpiring(c.left)
		})
	}
}

func TestCoinsThatPaidADebtDoNotExpireAgain(t *testing.T) {
	p := newPlayer(t, -100, 0)
	p.grantExpiring(130, day)
	p.now = start.Add(day)
	_ = p.spend("hint", 1)
	p.wantNewEntries("grant coins 0 130", "settlement coins 100 -100", "expiry coins 0 -30")
}

func TestACurrencyThatHasEndedIsWrittenOff(t *testing.T) {
	p := newPlayer(t, 10, 0)
	p.now = start.Add(10*day - time.Millisecond)
	Same(t, "just before the end", Reason(p.spend("candy_pack", 2)), "ok")
	p.wantNewEntries("spend coins -2 0", "spend candy 0 10")

	p.now = start.Add(10 * day)
	_, err := p.order(wallet.Charge, "", wallet.Order{Amount: amounts{"candy": 1}})
	Same(t, "spending it, and buying it", []string{Reason(err), Reason(p.spend("candy_pack", 1))}, []string{"insufficient_funds", "expired"})
	p.wantNewEntries("expiry candy 0 -10")

	p.do(func(tx wallet.Tx) {
		tx.Append(uid, "late refund", wallet.Entry{Kind: wallet.Refund}.PerCurrency(wallet.Balances{"candy": {Free: -4}}))
	})
	p.wantNewEntries("refund candy 0 -4", "expiry candy 0 4")
	Same(t, "debtSince", p.stored().DebtSince, time.Time{})
}

func TestPast400DatesTheClosestTwoBecomeTheLater(t *testing.T) {
	p, want := newPlayer(t, 0, 0), map[time.Duration]int64{}
	var expiring []wallet.Expiring
	for after := day; after <= 400*day; after += day {
		want[after] = 1
		expiring = append(expiring, wallet.Expiring{Currency: "coins", Amount: 1, ExpiresAt: start.Add(after)})
	}
	p.do(func(tx wallet.Tx) {
		tx.Append(uid, "many", wallet.Entry{Kind: wallet.Transfer}.PerCurrency(wallet.Balances{"coins": {Free: 400}}), expiring...)
	})
	p.wantExpiring(want)

	p.grantExpiring(5, 7*day+time.Hour)
	delete(want, 7*day)
	want[7*day+time.Hour] = 6
	p.wantExpiring(want)
}
