package wallet_test

import (
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/fake/txtest"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
)

func TestOppositeSignsAreSettled(t *testing.T) {
	type parts = wallet.Balance
	for _, c := range []struct {
		name           string
		before, change parts
		want           []string // after the change's own entry
		inDebt         bool
	}{
		{"both parts stay positive", parts{100, 50}, parts{-40, -10}, nil, false},
		{"free coins pay all of a refund", parts{20, 200}, parts{-100, 0}, []string{"settlement coins 80 -80"}, false},
		{"or some of it", parts{20, 30}, parts{-100, 0}, []string{"settlement coins 30 -30"}, true},
		{"paid coins pay for a refunded bonus", parts{600, 0}, parts{-500, -50}, []string{"settlement coins -50 50"}, false},
		{"a purchase pays some of a debt of free coins", parts{0, -50}, parts{20, 0}, []string{"settlement coins -20 20"}, true},
		{"a grant pays a debt of paid coins exactly", parts{-100, 0}, parts{0, 100}, []string{"settlement coins 100 -100"}, false},
		{"both parts are owed", parts{0, 0}, parts{-500, -50}, nil, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newPlayer(t, c.before.Paid, c.before.Free)
			p.append(wallet.Transfer, c.change.Paid, c.change.Free)
			p.seen++
			p.wantNewEntries(c.want...)
			Same(t, "debtSince is set", !p.stored().DebtSince.IsZero(), c.inDebt)
		})
	}
}

func TestADebtKeepsItsFirstDate(t *testing.T) {
	p := newPlayer(t, -10, 0)
	p.now = start.Add(day)
	p.append(wallet.Refund, -10, 0)
	Same(t, "debtSince", p.stored().DebtSince, start)
}

func TestOpeningAWalletOfAnotherFormat(t *testing.T) {
	for _, c := range []struct {
		name               string
		format, paid, free int64
		reason             string
		wantFormat         int64
		want               wallet.Balance
	}{
		{"format 1 is left alone by a read", 1, 50, 10, "ok", 1, wallet.Balance{Paid: 50, Free: 10}},
		{"unless it has opposite signs", 1, 50, -10, "ok", 2, wallet.Balance{Paid: 40}},
		{"a newer format is refused", 4, 50, -10, "internal", 4, wallet.Balance{Paid: 50, Free: -10}},
	} {
		p := newPlayer(t, 0, 0)
		p.docs[wallet.Path(uid)] = map[string]any{"format": c.format, "seq": int64(1), "balances": map[string]any{"coins": map[string]any{"paid": c.paid, "free": c.free}}}
		err := p.try(func(tx wallet.Tx) { tx.Wallet(uid) })
		Same(t, c.name, []any{Reason(err), p.stored().Format, p.stored().Balances["coins"]}, []any{c.reason, c.wantFormat, c.want})
	}
}

func TestAnEntitlementLastsAsLongAsItsLatestCause(t *testing.T) {
	license := func(id string, days int) wallet.Cause {
		return wallet.Cause{LicenseID: id, ExpiresAt: start.AddDate(0, 0, days)}
	}
	spend := wallet.Cause{EntryID: "spend"}
	type causes = []wallet.Cause
	const forever = 9999
	for _, c := range []struct {
		name        string
		add, remove causes
		days        int
	}{
		{"the later of two", causes{license("a", 9), license("b", 3)}, nil, 9},
		{"a cause is extended", causes{license("a", 3), license("a", 9)}, nil, 9},
		{"and not shortened", causes{license("a", 9), license("a", 3)}, nil, 9},
		{"a spend never expires", causes{license("a", 3), spend}, nil, forever},
		{"the other cause is left", causes{license("a", 3), spend}, causes{spend}, 3},
		{"no cause is left", causes{license("a", 3)}, causes{{LicenseID: "a"}}, 0},
	} {
		var e wallet.Entitlement
		for _, cause := range c.add {
			e.Add(cause)
		}
		for _, cause := range c.remove {
			e.Remove(cause)
		}
		end := start.AddDate(0, 0, c.days)
		Same(t, c.name, []bool{e.Live(end.Add(-time.Millisecond)), e.Live(end)}, []bool{c.days > 0, c.days == forever})
	}
}
