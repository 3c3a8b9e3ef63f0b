package books

import (
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/purchases/lots"
)

// statement is one currency of one wallet over the period.
type statement struct {
	uid, currency string
	paid, free    Sums
	revenue       map[string]Value // by line of revenueFlows
	recognised    map[string]Value // by one of causes
	closing       wallet.Balance
	unspent       []costedLot // at the end
	sales         []sale
}

type costedLot struct {
	lots.Lot
	cost lots.Cost
}

// statements returns one for each currency that the wallet held or used.
func statements(a account) (all []statement) {
	byCurrency := map[string][]lots.Entry{}
	for _, e := range a.entries {
		byCurrency[e.Currency] = append(byCurrency[e.Currency], e)
	}
	for currency, opening := range a.opening {
		if opening != (wallet.Balance{}) || len(byCurrency[currency]) > 0 {
			all = append(all, a.statement(currency, byCurrency[currency]))
		}
	}
	return all
}

// statement replays the period. What an entry takes from the value of the unspent
// coins is revenue, except for the money that came in or went back with it.
func (a account) statement(currency string, entries []lots.Entry) statement {
	s := statement{
		uid: a.ID, currency: currency, paid: Sums{}, free: Sums{}, closing: a.opening[currency],
		revenue: newValues(revenueFlows), recognised: newValues(causes),
	}
	change := Value{}
	queue := a.Queue(currency, s.closing.Paid, a.openingSeq, func(lot lots.Lot, before int64) {
		cost := a.Cost(lot, currency)
		change.add(valueOf(cost, lot.Unspent).minus(valueOf(cost, before)))
	})
	s.note("opening", s.closing)
	s.revenue["opening"].add(change)

	for _, m := range a.movements(entries) {
		s.closing = s.closing.Plus(m.Balance)
		s.note(m.flow(), m.Minus(wallet.Balance{Free: m.received()}))
		s.free.addInt("received", m.received())

		clear(change)
		queue.Apply(m.final)
		money, cause := Value{}, m.cause()
		switch {
		case m.Imported != nil:
			money = amountOf(m.Imported.Value).minus(amountOf(m.Imported.ValueBefore))
			s.revenue["imported"].add(money)
		case m.ReceiptID != "" && m.Paid != 0:
			money = valueOf(a.Cost(a.LotOf(m.Entry), currency), m.Paid)
			if m.Kind == wallet.Purchase {
				s.revenue["sold"].add(money)
			} else {
				s.revenue["refunded"].add(money)
			}
		}
		earned := money.minus(change)
		s.recognised[cause].add(earned)
		s.revenue["recognised"].add(Value{}.minus(earned))
		if cause == "spentOn" {
			s.sales = append(s.sales, m.sales(earned)...)
		}
	}

	s.note("closing", s.closing)
	for _, lot := range queue.Unspent() {
		cost := a.Cost(lot, currency)
		s.unspent = append(s.unspent, costedLot{lot, cost})
		s.revenue["closing"].add(valueOf(cost, lot.Unspent))
	}
	return s
}

func (s statement) note(flow string, amount wallet.Balance) {
	s.paid.addInt(flow, amount.Paid)
	s.free.addInt(flow, amount.Free)
}

func valueOf(cost lots.Cost, coins int64) Value {
	if cost.Currency == "" {
		return Value{}
	}
	return Value{cost.Currency: cost.Of(coins)}
}

func amountOf(m wallet.Money) Value { return valueOf(lots.Cost{Money: m, Coins: 1}, 1) }
