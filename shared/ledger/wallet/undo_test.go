package wallet_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/fake/txtest"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

var plainCatalog = new(catalog.Catalog)

func (p *player) reverse(id string) (err error) {
	p.t.Helper()
	p.do(func(t wallet.Tx) {
		_, err = t.Post(p.request(wallet.Adjustment, ""), id, func() (wallet.Change, error) {
			undo, err := t.Reverse(uid, id)
			if err == nil {
				err = t.Replay(uid, undo, p.entries())
			}
			return wallet.Change{Undo: undo}, err
		})
	})
	return err
}

func (p *player) reverseRefund(at wallet.Position, paid int64) {
	p.do(func(t wallet.Tx) {
		t.AppendUndoing(uid, fmt.Sprint("entry", p.calls), wallet.Entry{Kind: wallet.RefundReversal}.PerCurrency(wallet.Balances{"coins": {Paid: paid}}), at)
	})
}

func TestUndoingAGrantThatPaidADebtBringsTheSameDebtBack(t *testing.T) {
	p := newPlayer(t, -100, 0)
	posted, _ := p.grant("", wallet.Gift{Amount: coins(150), ExpiresAt: start.Add(day)})
	Same(t, "the reversal", Reason(p.reverse(posted.EntryID)), "ok")
	p.wantNewEntries("grant coins 0 150", "settlement coins 100 -100", "reversal coins 0 -150", "settlement coins -100 100")
	p.wantExpiring(nil)
}

func TestUndoingASpendLeavesAnEarlierSettlementAlone(t *testing.T) {
	p := newPlayer(t, -100, 0)
	p.grantExpiring(100, day)
	p.append(wallet.Purchase, 500, 0)
	p.skipEntries()
	posted, _ := p.order(wallet.Spend, "", items("hint", 20))
	Same(t, "the reversal", Reason(p.reverse(posted.EntryID)), "ok")
	p.wantNewEntries("spend coins -200 0", "reversal coins 200 0")
}

func TestFreeCoinsThatPaidForARefundComeBackWithTheirDate(t *testing.T) {
	for _, c := range []struct {
		after time.Duration
		want  []string
	}{
		{0, []string{"refund_reversal coins 100 0", "settlement coins -60 60"}},
		{day, []string{"refund_reversal coins 100 0", "settlement coins -60 60", "expiry coins 0 -60"}},
	} {
		p := newPlayer(t, 40, 0)
		p.append(wallet.Refund, -100, 0)
		p.grantExpiring(60, day)
		p.append(wallet.Purchase, 5, 0)
		p.skipEntries()
		p.now = start.Add(c.after)
		p.reverseRefund(wallet.Position{Seq: 2, At: start}, 100)
		p.wantNewEntries(c.want...)
		Same(t, "debts that are remembered", len(p.stored().Debts), 0)
	}
}

func TestALongDebtKeepsTheWalletSmallAndFreeCoinsFree(t *testing.T) {
	p := newPlayer(t, 0, 0)
	p.append(wallet.Refund, -10_000, 0)
	for i := range 260 {
		p.grantExpiring(10, day+time.Duration(i)*time.Minute)
	}
	parts := 0
	for _, d := range p.stored().Debts {
		parts += len(d.Parts)
	}
	Same(t, "the debts have at most 400 parts", parts <= 400, true)
	p.reverseRefund(wallet.Position{Seq: 2, At: start}, 10_000)
	Same(t, "the balance", p.stored().Balances["coins"], wallet.Balance{Free: 2600})
}

func TestAPrizeGrantedManyTimesIsOwnedUntilTheLastIsReversed(t *testing.T) {
	p := newPlayer(t, 0, 0)
	var ids []string
	for range 50 {
		posted, _ := p.grant("", wallet.Gift{Unlocks: []string{"hat"}})
		ids = append(ids, posted.EntryID)
	}
	hat := Get[wallet.Entitlement](p.docs, doc.PathOf(wallet.Under(uid, wallet.Entitlements), "hat"))
	Same(t, "at most 20 causes are listed", len(hat.Causes) <= 20, true)
	for _, id := range ids {
		Same(t, "before a reversal", p.entitlements(), []string{"hat"})
		Same(t, "the reversal", Reason(p.reverse(id)), "ok")
	}
	Same(t, "after the last", len(p.entitlements()), 0)
}

func TestALimitCountsUnderAnyWindow(t *testing.T) {
	limited := func(limit string) *catalog.Catalog {
		return Config(t, "items: {pack: {price: 0, repeatable: true, limit: "+limit+"}}").Catalog
	}
	for _, c := range []struct {
		bought, then string
		left         int64
	}{
		{"{count: 10, per: ever}", "{count: 3, per: day}", 2},
		{"{count: 3, per: day}", "{count: 10, per: ever}", 3},
		{"{count: 3, per: day}", "{count: 10, per: week}", 6}, // the week began yesterday
	} {
		p := newPlayer(t, 0, 0)
		p.catalog = limited(c.bought)
		for i, units := range []int64{3, 3, 1} {
			p.now = start.Add(time.Duration(4+i) * day) // Sunday, Monday and Tuesday
			Same(t, "a purchase", Reason(p.spend("pack", units)), "ok")
		}
		p.catalog = limited(c.then)
		Same(t, c.bought+" becomes "+c.then, []string{Reason(p.spend("pack", c.left+1)), Reason(p.spend("pack", c.left))}, []string{"limit_reached", "ok"})
	}
}

func TestPassesKeepTheirOrderInATransfer(t *testing.T) {
	p, millis := newPlayer(t, 0, 0), (10 * day).Milliseconds()
	p.do(func(tx wallet.Tx) {
		tx.Entitlement(uid, "vip").Give(wallet.Cause{ReceiptID: "z, bought first", From: start, Millis: millis}, start)
		tx.Entitlement(uid, "vip").Give(wallet.Cause{ReceiptID: "a, bought next", From: start.Add(time.Hour), Millis: millis}, start)
		tx.Wallet(uid).Move = wallet.Move{MovingTo: "bob", MoveID: "transfer-1"}
	})
	p.now = start.Add(day)
	p.do(func(tx wallet.Tx) { tx.CarryEntitlement(uid, "vip") })
	ends := map[string]time.Time{}
	for _, c := range Get[wallet.Entitlement](p.docs, doc.PathOf(wallet.Under("bob", wallet.Entitlements), "vip")).Causes {
		ends[c.ReceiptID] = c.ExpiresAt
	}
	Same(t, "their ends", ends, map[string]time.Time{"z, bought first": start.Add(10 * day), "a, bought next": start.Add(20 * day)})
}
