package wallet_test

import (
	"fmt"
	"maps"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/fake/txtest"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
)

const (
	halfHourly = "currencies: {lives: {refill: {amount: 1, every: 30m, upTo: 5}}}\n"
	daily      = "currencies: {lives: {refill: {amount: 10, every: day, upTo: 10}}}\n"
	noRefill   = "currencies: {lives: {}}\n"
	timedItems = `
items:
  pass: {price: 0, repeatable: true, entitlement: vip, lasts: 1d}
  reward: {price: 0, gives: 20, repeatable: true, requires: vip, limit: {count: 1, per: day}}
  episode: {price: 0, from: 2027-01-06T13:00:00Z, until: 2027-01-20T00:00:00Z}
  rent: {price: 0, entitlement: episode, lasts: 3h}
  wait_a: {price: 0, entitlement: a, lasts: 1h, limit: {count: 1, per: 23h, group: series}}
  wait_b: {price: 0, entitlement: b, lasts: 1h, limit: {count: 1, per: 23h, group: series}}
`
)

func lives(n int64) amounts { return amounts{"lives": n}.NonZero() }

func newTimedPlayer(t *testing.T, settings string) *player {
	p := &player{t: t, docs: Docs{}, catalog: Config(t, settings).Catalog, now: start}
	p.append(wallet.Purchase, 1, 0)
	return p
}

func (p *player) wait(d time.Duration) { p.now = p.now.Add(d) }

func (p *player) want(reason string, err error) {
	p.t.Helper()
	Same(p.t, "the answer", Reason(err), reason)
}

func (p *player) charge(key string, o wallet.Order) error {
	_, err := p.order(wallet.Charge, key, o)
	return err
}

func (p *player) takeLives(n int64) {
	p.t.Helper()
	p.want("ok", p.charge("", wallet.Order{Amount: lives(n)}))
}

func (p *player) reserveLives(key string, n int64) {
	p.t.Helper()
	p.want("ok", p.charge(key, wallet.Order{Amount: lives(n), Reserve: 2 * day}))
}

func (p *player) settle(key string, amount amounts) (err error) {
	id, _ := wallet.EntryID(wallet.Charge, key)
	p.do(func(t wallet.Tx) { _, err = t.Settle(p.request(wallet.Charge, ""), id, amount) })
	return err
}

// lives looks at a copy of the documents, so that looking doesn't bring them up to date.
func (p *player) lives() (n int64) {
	stored := p.docs
	p.docs = maps.Clone(stored)
	p.do(func(t wallet.Tx) { n = t.Shown(uid)["lives"].Total() })
	p.docs = stored
	return n
}

func (p *player) accessUntil(owner, id string) time.Time {
	if e := All[wallet.Entitlement](p.docs, wallet.Under(owner, wallet.Entitlements))[id]; e.ExpiresAt != nil {
		return *e.ExpiresAt
	}
	return time.Time{}
}

func TestAReservationAcrossMidnightEndsAsIfOnlyItsFinalAmountHadBeenCharged(t *testing.T) {
	for _, spentBefore := range []int64{0, 6} {
		for final := range int64(3) {
			p := newTimedPlayer(t, daily)
			if spentBefore > 0 {
				p.takeLives(spentBefore)
			}
			p.reserveLives("overnight", 2)
			p.wait(13 * time.Hour)
			p.takeLives(5)
			p.reserveLives("today", 3)
			p.want("ok", p.settle("today", nil))
			Same(t, "lives while it is open", p.lives(), 0)
			p.want("ok", p.settle("overnight", lives(final)))
			Same(t, fmt.Sprint("lives after settling for ", final), p.stored().Balances["lives"].Free, 2)
		}
	}
}

func TestReservationsThatAreOpenTogetherShareWhatWasWithheld(t *testing.T) {
	for _, c := range []struct{ first, second, want int64 }{{2, 2, 3}, {0, 2, 5}, {2, 0, 5}, {1, 2, 4}, {0, 0, 5}} {
		p := newTimedPlayer(t, halfHourly)
		p.reserveLives("first", 2)
		p.reserveLives("second", 2)
		p.wait(time.Hour)
		p.want("ok", p.settle("first", lives(c.first)))
		p.want("ok", p.settle("second", lives(c.second)))
		Same(t, fmt.Sprint("lives in ", c), p.lives(), c.want)
	}
}

func TestLivesRefillAfterAReservationRanOutAndItsCoinsExpired(t *testing.T) {
	p := newTimedPlayer(t, halfHourly)
	p.takeLives(5)
	_, err := p.grant("", wallet.Gift{Amount: lives(5), ExpiresAt: start.Add(3 * day)})
	p.want("ok", err)
	p.reserveLives("forgotten", 5)
	p.skipEntries()
	p.wait(3*day + time.Hour)
	p.takeLives(1)
	p.wantNewEntries("reversal lives 0 5", "expiry lives 0 -5", "refill lives 0 2", "charge lives 0 -1")
}

// During a deployment, instances with and without the rule take turns.
func TestAWalletStartsFullOnlyOnce(t *testing.T) {
	p := newTimedPlayer(t, halfHourly)
	with, without := p.catalog, Config(t, noRefill).Catalog
	for range 5 {
		p.catalog = without
		p.takeLives(1)
		p.catalog = with
		p.do(func(t wallet.Tx) { t.PublishRefills(uid) })
	}
	Same(t, "lives", p.lives(), 0)
	p.wait(time.Hour)
	Same(t, "lives an hour later", p.lives(), 2)
}

func TestANewRuleForgivesNoDebt(t *testing.T) {
	p := newPlayer(t, 0, 0)
	p.append(wallet.Refund, -500, 0)
	p.catalog = Config(t, "currencies: {coins: {refill: {amount: 1, every: 1h, upTo: 5}}}").Catalog
	p.do(func(t wallet.Tx) { t.PublishRefills(uid) })
	Same(t, "coins", p.stored().Balances["coins"], wallet.Balance{Paid: -495})
}

func TestARefundTakesItsTimeAwayFromAnyNumberOfPasses(t *testing.T) {
	for _, bought := range []int{3, 30} {
		var e wallet.Entitlement
		for i := range bought { // twice as fast as they run out
			now := start.Add(time.Duration(i) * day / 2)
			e.Give(wallet.Cause{ReceiptID: fmt.Sprint(i), From: now, Millis: day.Milliseconds()}, now)
		}
		Same(t, "the end", *e.ExpiresAt, start.Add(time.Duration(bought)*day))
		e.ChangePass(wallet.Cause{ReceiptID: fmt.Sprint(bought - 2), From: start}, -day.Milliseconds())
		Same(t, "the end after a refund", *e.ExpiresAt, start.Add(time.Duration(bought-1)*day))
	}
}

func TestAReversedRefundBringsBackAPassThatWasDropped(t *testing.T) {
	var e wallet.Entitlement
	month := wallet.Cause{ReceiptID: "month", From: start, Millis: (30 * day).Milliseconds()}
	e.Give(month, start)
	e.ChangePass(month, -month.Millis)
	for i := range 21 {
		now := start.Add(time.Duration(i+1) * time.Hour)
		e.Give(wallet.Cause{EntryID: fmt.Sprint("spend-", i), ExpiresAt: now.Add(time.Minute)}, now)
	}
	e.ChangePass(month, month.Millis)
	Same(t, "the end", *e.ExpiresAt, start.Add(30*day))
}

func TestATransferTakesAReservationAlongAsItStands(t *testing.T) {
	p := newTimedPlayer(t, timedItems)
	order := wallet.Order{Lines: []wallet.Line{{ItemID: "pass", Quantity: 1}, {ItemID: "wait_a", Quantity: 1}}, Reserve: 20 * time.Hour}
	p.want("ok", p.charge("k", order))
	p.wait(10 * time.Hour)
	p.do(func(tx wallet.Tx) {
		_, err := tx.Transfer(uid, "bob", "transfer-1")
		p.want("ok", err)
	})
	Same(t, "the end of the pass", p.accessUntil("bob", "vip"), start.Add(day))
	p.wait(10 * time.Hour)
	p.do(func(tx wallet.Tx) { tx.Wallet("bob") })
	for _, owner := range []string{uid, "bob"} {
		Same(t, "entitlements once it has run out", len(All[wallet.Entitlement](p.docs, wallet.Under(owner, wallet.Entitlements))), 0)
		Same(t, "counts", len(All[wallet.Usage](p.docs, wallet.Under(owner, wallet.Limits))), 0)
	}
}

func TestConditionsOnItems(t *testing.T) {
	p := newTimedPlayer(t, timedItems)
	for _, step := range []struct {
		after      time.Duration
		item, want string
	}{
		{0, "reward", "requirement_missing"}, {0, "pass", "ok"}, {0, "reward", "ok"}, {0, "reward", "limit_reached"},
		{0, "rent", "ok"}, {0, "wait_a", "ok"}, {0, "wait_b", "limit_reached"},
		{time.Hour - time.Second, "episode", "not_available"}, {3*time.Hour - time.Second, "rent", "already_owned"}, {3 * time.Hour, "rent", "ok"},
		{4 * time.Hour, "episode", "ok"}, {9 * time.Hour, "rent", "already_owned"},
		{23*time.Hour - time.Second, "wait_b", "limit_reached"}, {23 * time.Hour, "wait_b", "ok"}, {day, "reward", "requirement_missing"},
		{46*time.Hour - time.Second, "wait_a", "limit_reached"}, {14 * day, "episode", "not_available"},
	} {
		p.now = start.Add(step.after)
		Same(t, fmt.Sprint(step.item, " after ", step.after), Reason(p.spend(step.item, 1)), step.want)
	}
}

func TestSettlingOnce(t *testing.T) {
	p := newPlayer(t, 100, 10)
	p.want("ok", p.charge("k", wallet.Order{Amount: coins(30), Reserve: time.Minute}))
	p.want("invalid_request", p.settle("k", coins(31)))
	p.want("ok", p.settle("k", coins(4)))
	p.want("ok", p.settle("k", coins(4)))
	p.want("already_settled", p.settle("k", nil))
	p.want("unknown_order", p.settle("early", coins(1)))
	p.want("ok", p.settle("early", amounts{}))
	p.want("already_reversed", p.charge("early", wallet.Order{Amount: coins(1)}))
	p.want("ok", p.charge("late", wallet.Order{Amount: coins(7), Reserve: time.Minute}))
	p.wait(time.Minute)
	p.want("expired", p.settle("late", nil))
	p.want("ok", p.settle("late", amounts{}))
	p.wantNewEntries("charge coins -20 -10", "reversal coins 20 6", "reversal coins 0 0", "charge coins -1 -6", "reversal coins 1 6")
}

func TestACatalogWithoutTimeStoresNothingOfIt(t *testing.T) {
	p := newPlayer(t, 500, 0)
	p.want("ok", p.spend("theme", 1))
	p.want("ok", p.spend("daily", 1))
	p.wait(365 * day)
	p.do(func(t wallet.Tx) { t.PublishRefills(uid) })
	p.wantNewEntries("spend coins -100 0", "spend coins -1 0")
	Same(t, "the wallet's format and writes", []int64{p.stored().Format, p.stored().Version}, []int64{2, 3})
	Same(t, "its clocks", p.docs[wallet.Path(uid)]["refills"], nil)
}
