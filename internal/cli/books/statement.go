package books

import (
	"math/big"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/purchases/lots"
)

// statement is one currency of one wallet over the period.
type statement struct {
	currency   string
	paid, free Sums
	revenue    map[string]Value
	closing    wallet.Balance
	unspent    []costedLot // at the end
	sales      []sale
}

type costedLot struct {
	lots.Lot
	cost lots.Cost
}

type sale struct {
	itemID string
	Item
}

var flowOf = map[wallet.Kind]string{
	wallet.Purchase: "purchased", wallet.Grant: "granted", wallet.Import: "imported", wallet.Spend: "spent", wallet.Charge: "charged",
	wallet.Refund: "refunded", wallet.RefundReversal: "refundsReversed", wallet.Expiry: "expired", wallet.Adjustment: "adjusted",
	wallet.Reversal: "reversed", wallet.Settlement: "settled", wallet.Transfer: "transferred",
}

// noItem stands for a charge that names only an amount. No item's id has a space.
const noItem = "(no item)"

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

// statement replays the period. What an entry does to the value of the unspent
// coins is revenue, except for the money that came in or went back with it.
func (a account) statement(currency string, entries []lots.Entry) statement {
	s := statement{currency: currency, paid: Sums{}, free: Sums{}, revenue: map[string]Value{}, closing: a.opening[currency]}
	for _, name := range revenueFlows {
		s.revenue[name] = Value{}
	}
	valueAfter := func(seq int64) Value {
		total := Value{}
		s.unspent = nil
		for _, lot := range a.Unspent(currency, s.closing.Paid, seq) {
			cost := a.Cost(lot, currency)
			s.unspent = append(s.unspent, costedLot{lot, cost})
			total.add(valueOf(cost, lot.Unspent))
		}
		return total
	}
	value := valueAfter(a.openingSeq)
	s.note("opening", s.closing)
	s.revenue["opening"] = value

	for _, e := range entries {
		s.closing = s.closing.Plus(e.Balance)
		before := value
		if e.Paid != 0 || e.Imported != nil {
			value = valueAfter(e.Seq)
		}
		change := value.minus(before)
		switch {
		case e.Imported != nil:
			money := amountOf(e.Imported.Value).minus(amountOf(e.Imported.ValueBefore))
			s.revenue["imported"].add(money)
			s.revenue["recognised"].add(change.minus(money))
		case e.ReceiptID != "" && e.Paid != 0:
			money, flow := valueOf(a.Cost(lots.Lot{ReceiptID: e.ReceiptID}, currency), e.Paid), "refunded"
			if e.Kind == wallet.Purchase {
				flow = "sold"
			}
			s.revenue[flow].add(money)
			s.revenue["recognised"].add(change.minus(money))
		default:
			s.revenue["recognised"].add(change)
		}

		flow, amount := flowOf[e.Kind], e.Minus(wallet.Balance{Free: e.Given})
		if e.Source == "test" {
			flow = "test"
		}
		s.note(flow, amount)
		s.free.addInt("received", e.Given)
		if e.Kind == wallet.Spend || e.Kind == wallet.Charge {
			s.sales = append(s.sales, sales(e.Lines, wallet.Balance{}.Minus(amount), before.minus(value))...)
		}
	}
	s.note("closing", s.closing)
	s.revenue["closing"] = value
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

// sales divides what a spend took among its lines, in proportion to their
// prices. The shares add up exactly, and those of a line add up to its price.
func sales(lines []wallet.Line, taken wallet.Balance, value Value) (all []sale) {
	if taken.Total() == 0 {
		return nil
	}
	var start int64
	add := func(itemID string, quantity, coins int64) {
		share := func(whole *big.Int) *big.Int {
			upTo := func(n int64) *big.Int {
				part := new(big.Int).Mul(whole, big.NewInt(n))
				return part.Div(part, big.NewInt(taken.Total()))
			}
			return new(big.Int).Sub(upTo(start+coins), upTo(start))
		}
		paid := share(big.NewInt(taken.Paid))
		item := Item{big.NewInt(quantity), paid, big.NewInt(coins - paid.Int64()), Value{}}
		for code, micros := range value {
			item.Value[code] = share(micros)
		}
		all, start = append(all, sale{itemID, item}), start+coins
	}
	for _, line := range lines {
		if line.Price > 0 {
			add(line.ItemID, line.Quantity, line.Price*line.Quantity)
		}
	}
	if start < taken.Total() {
		add(noItem, 1, taken.Total()-start)
	}
	return all
}
