package wallet_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/fake/txtest"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

func TestWhatAnOrderTakesAndGives(t *testing.T) {
	gachaAndHints := wallet.Order{Lines: []wallet.Line{{ItemID: "gacha", Quantity: 1}, {ItemID: "hint", Quantity: 2}}}
	for _, c := range []struct {
		name       string
		paid, free int64 // and 10 free gold
		order      wallet.Order
		want       []string // none: insufficient_funds
	}{
		{"free coins go first", 100, 30, items("hint", 2), []string{"charge coins 0 -20"}},
		{"and then paid ones", 100, 30, items("hint", 5), []string{"charge coins -20 -30"}},
		{"the whole balance", 70, 30, items("theme", 1), []string{"charge coins -70 -30"}},
		{"one coin short", 70, 29, items("theme", 1), nil},
		{"in debt", -5, 0, items("hint", 1), nil},
		{"a free item still has an entry", 0, 0, items("sticker", 1), []string{"charge coins 0 0"}},
		{"a paid-only item leaves free coins", 30, 500, items("gacha", 1), []string{"charge coins -30 0"}},
		{"free coins can't buy it", 29, 500, items("gacha", 1), nil},
		{"beside it, another item takes free coins", 35, 15, gachaAndHints, []string{"charge coins -35 -15"}},
		{"a paid-only amount", 50, 50, wallet.Order{Amount: coins(40), PaidOnly: true}, []string{"charge coins -40 0"}},
		{"two currencies", 20, 0, items("sword", 1), []string{"charge coins -20 0", "charge gold 0 -7"}},
		{"the second currency is short", 40, 0, items("sword", 2), nil},
		{"what paid coins buy is free", 100, 0, items("gold_pack", 2), []string{"charge coins -100 0", "charge gold 0 2000"}},
		{"in the same currency too", 50, 0, items("cashback", 1), []string{"charge coins -50 20"}},
		{"what it gives can't pay for it", 30, 0, items("cashback", 1), nil},
		{"only gold", -5, 0, wallet.Order{Amount: amounts{"gold": 4}}, []string{"charge gold 0 -4"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newPlayer(t, c.paid, c.free)
			_, _ = p.grant("", wallet.Gift{Amount: amounts{"gold": 10}})
			p.skipEntries()
			_, err := p.order(wallet.Charge, "k", c.order)
			Same(t, "the answer", Reason(err), map[bool]string{true: "ok", false: "insufficient_funds"}[c.want != nil])
			p.wantNewEntries(c.want...)
		})
	}
}

// An order has two things wrong with it, and the earlier in the list is the answer.
func TestPrecedenceOfAnOrdersRefusals(t *testing.T) {
	type attempt struct {
		wallet.Order
		key string
	}
	add := func(itemID string, quantity int64) func(*attempt) {
		return func(a *attempt) { a.Lines = append(a.Lines, wallet.Line{ItemID: itemID, Quantity: quantity}) }
	}
	refusals := []struct {
		reason string
		cause  func(*attempt)
	}{
		{"key_reused", func(a *attempt) { a.key = "used" }},
		{"expired", func(a *attempt) { a.ExpiresAt = start.Add(-time.Second) }},
		{"unknown_item", add("zither", 1)},
		{"server_only", add("loot", 1)},
		{"already_owned", add("theme", 1)},
		{"limit_reached", add("daily", 4)},
		{"price_changed", func(a *attempt) { a.ExpectedTotal = coins(1) }},
		{"insufficient_funds", add("hint", 1000)},
	}
	for i, first := range refusals {
		for _, second := range refusals[i:] {
			t.Run(first.reason+" before "+second.reason, func(t *testing.T) {
				p := newPlayer(t, 500, 0)
				_, _ = p.order(wallet.Spend, "used", items("theme", 1))
				p.skipEntries()
				a := attempt{items("sticker", 1), "k"}
				if first.cause(&a); second.reason != first.reason {
					second.cause(&a)
				}
				a.Lines, _ = wallet.MergeLines(a.Lines)
				_, err := p.order(wallet.Spend, a.key, a.Order)
				Same(t, "the answer", Reason(err), first.reason)
				p.wantNewEntries()
				Same(t, "entitlements", p.entitlements(), []string{"theme"})
				Same(t, "counts of limits", len(All[wallet.Usage](p.docs, wallet.Under(uid, wallet.Limits))), 0)
			})
		}
	}
}

func TestAnOrdersRefusalsAndTheirDetails(t *testing.T) {
	type details = map[string]any
	expecting := func(o wallet.Order, total amounts) wallet.Order {
		o.ExpectedTotal = total
		return o
	}
	for _, c := range []struct {
		name    string
		order   wallet.Order
		reason  string
		details details
	}{
		{"the first currency that is short", items("sword", 1), "insufficient_funds", details{"currency": "gold", "total": int64(7), "balance": int64(0)}},
		{"too few paid coins", items("gacha", 2), "insufficient_funds", details{"currency": "coins", "total": int64(60), "balance": int64(40)}},
		{"a total in coins", expecting(items("hint", 2), coins(10)), "price_changed", details{"total": int64(20), "expectedTotal": int64(10)}},
		{"a total of nothing", expecting(items("hint", 1), amounts{}), "price_changed", details{"total": int64(10), "expectedTotal": int64(0)}},
		{"a total that lacks a currency", expecting(items("sword", 1), coins(20)), "price_changed", details{"total": amounts{"coins": 20, "gold": 7}, "expectedTotal": int64(20)}},
		{"a limit that resets", items("daily", 4), "limit_reached", details{"itemId": "daily", "remaining": int64(3), "resetsAt": start.Add(3 * time.Hour)}},
		{"a limit that doesn't", items("ever", 4), "limit_reached", details{"itemId": "ever", "remaining": int64(3)}},
		{"two of an item that isn't repeatable", items("sticker", 2), "invalid_request", nil},
		{"taking an unknown currency", wallet.Order{Amount: amounts{"gems": 1}}, "invalid_request", nil},
		{"giving one", wallet.Order{Amount: coins(1), Gives: amounts{"gems": 1}}, "invalid_request", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newPlayer(t, 40, 100)
			_, err := p.order(wallet.Spend, "k", c.order)
			if Same(t, "the answer", Reason(err), c.reason); err != nil {
				Same(t, "details", fault.From(err).Details, c.details)
			}
			p.wantNewEntries()
		})
	}
}

func TestAChargeStoresItsDetailsInTheFirstEntry(t *testing.T) {
	p := newPlayer(t, 500, 0)
	order := wallet.Order{Lines: []wallet.Line{{ItemID: "gold_pack", Quantity: 2}, {ItemID: "loot", Quantity: 1}, {ItemID: "theme", Quantity: 1}}, Unlocks: []string{"hero"}}
	var posted wallet.Posted
	p.do(func(tx wallet.Tx) {
		posted, _ = tx.Spend(wallet.Request{UID: uid, Kind: wallet.Charge, Key: "k", Reason: "a roll", Metadata: `{"roll":7}`, Attempt: "first"}, order)
	})
	id := posted.EntryID
	first, gold := p.entries()[id], p.entries()[id+"-gold"]
	first.Content = ""
	Same(t, "the first entry", first, wallet.Entry{
		Format: wallet.Format, Seq: 2, Kind: "charge", Currency: "coins", Balance: wallet.Balance{Paid: -205}, At: start, Operation: id, Others: []string{"gold"},
		Lines:  []wallet.Line{{ItemID: "gold_pack", Quantity: 2, Price: 50}, {ItemID: "loot", Quantity: 1, Price: 5}, {ItemID: "theme", Quantity: 1, Price: 100, Unlocks: true}},
		Reason: "a roll", Unlocks: []string{"hero"}, Metadata: `{"roll":7}`, Attempt: "first",
	})
	Same(t, "the second", gold, wallet.Entry{
		Format: wallet.Format, Seq: 3, Kind: "charge", Currency: "gold", Balance: wallet.Balance{Free: 2000}, At: start, Operation: id, Reason: "a roll", Given: 2000,
	})
	Same(t, "given", posted.Given, amounts{"gold": 2000})
	Same(t, "balances", posted.Balances.Totals(), amounts{"coins": 295, "gold": 2000, "candy": 0})
	Same(t, "entitlements", p.entitlements(), []string{"hero", "theme"})
}

func TestASaleRunsFromItsStartUntilJustBeforeItsEnd(t *testing.T) {
	for after, price := range map[time.Duration]string{3*day - time.Millisecond: "50", 3 * day: "25", 4*day - time.Millisecond: "25", 4 * day: "50"} {
		p := newPlayer(t, 50, 0)
		p.now = start.Add(after)
		_ = p.spend("gold_pack", 1)
		p.wantNewEntries("spend coins -"+price+" 0", "spend gold 0 1000")
	}
}

func TestALimitStartsAgainWithTheCalendarOfTheTimeZone(t *testing.T) {
	const toMidnight = 3 * time.Hour
	for item, resetsAfter := range map[string]time.Duration{"daily": toMidnight, "weekly": toMidnight + 4*day, "monthly": toMidnight + 25*day, "ever": 4000 * day} {
		t.Run(item, func(t *testing.T) {
			p := newPlayer(t, 100, 0)
			buy := func(quantity int64) string { return Reason(p.spend(item, quantity)) }
			Same(t, "at first", []string{buy(2), buy(2), buy(1)}, []string{"ok", "limit_reached", "ok"})
			p.now = start.Add(resetsAfter - time.Millisecond)
			Same(t, "just before the reset", buy(1), "limit_reached")
			p.now = start.Add(resetsAfter)
			if item == "ever" {
				Same(t, "years later", buy(1), "limit_reached")
				return
			}
			Same(t, "from the reset", buy(2), "ok")
			p.now = p.now.Add(-time.Second)
			Same(t, "on an instance whose clock is behind", []string{buy(2), buy(1)}, []string{"limit_reached", "ok"})
			p.now = p.now.Add(time.Minute)
			Same(t, "afterwards", buy(1), "limit_reached")
		})
	}
}

func TestAnOrdersExpiry(t *testing.T) {
	order := items("hint", 1)
	order.ExpiresAt = start.Add(time.Minute)
	for _, c := range []struct {
		name    string
		sentAt  []time.Duration
		answers []string
		left    int64
	}{
		{"charged in time, and replayed later", []time.Duration{time.Minute - time.Millisecond, day}, []string{"ok", "ok"}, 90},
		{"refused from the instant of expiry", []time.Duration{time.Minute}, []string{"expired"}, 100},
		{"once refused, not charged by a slower clock", []time.Duration{time.Minute, 0}, []string{"expired", "expired"}, 100},
	} {
		p := newPlayer(t, 100, 0)
		var answers []string
		for _, after := range c.sentAt {
			p.now = start.Add(after)
			_, err := p.order(wallet.Spend, "k", order)
			answers = append(answers, Reason(err))
		}
		Same(t, c.name, answers, c.answers)
		Same(t, c.name+": coins", p.stored().Balances["coins"].Paid, c.left)
	}

	p := newPlayer(t, 0, 0)
	clear(p.docs)
	p.now = order.ExpiresAt
	_, _ = p.order(wallet.Spend, "k", order)
	Same(t, "what an expired order stores for a player with no wallet", slices.Collect(maps.Keys(p.docs)), nil)
}

func TestMergeLines(t *testing.T) {
	type lines = []wallet.Line
	line := func(itemID string, quantity int64) wallet.Line {
		return wallet.Line{ItemID: itemID, Quantity: quantity}
	}
	for _, c := range []struct {
		name     string
		in, want lines
		reason   string
	}{
		{"sorted and added up", lines{line("b", 1), line("a", 2), line("b", 3)}, lines{line("a", 2), line("b", 4)}, "ok"},
		{"the most lines and units", slices.Repeat(lines{line("a", 50)}, 200), lines{line("a", 10_000)}, "ok"},
		{"no lines", nil, nil, "invalid_request"},
		{"too many lines", slices.Repeat(lines{line("a", 1)}, 201), nil, "invalid_request"},
		{"too many units in all", lines{line("a", 10_000), line("a", 1)}, nil, "invalid_request"},
		{"units that would overflow", lines{line("a", 1), line("a", 1<<63-1)}, nil, "invalid_request"},
		{"no units", lines{line("a", 0)}, nil, "invalid_request"},
		{"a negative line that another covers", lines{line("a", 5), line("a", -1)}, nil, "invalid_request"},
		{"no id", lines{line("", 1)}, nil, "invalid_request"},
		{"an id that no catalog can have", lines{line(strings.Repeat("a", 513), 1)}, nil, "unknown_item"},
	} {
		got, err := wallet.MergeLines(c.in)
		Same(t, c.name, got, c.want)
		Same(t, c.name, Reason(err), c.reason)
	}
}
