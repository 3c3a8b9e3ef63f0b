package books

import (
	"math/big"
	"strings"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/purchases/lots"
)

// movement is an entry, with what the books need to know about its reversal.
type movement struct {
	lots.Entry
	original lots.Entry // the entry that it reverses, or else itself

	// final is the entry as revenue sees it. A reversal in the period of its original is
	// taken off that entry, so that later spends draw on the lots as if it had never happened.
	final     lots.Entry
	finalGave int64 // the free coins that items gave, which final includes
}

// movements pairs the reversals among one currency's entries with their originals.
func (a account) movements(entries []lots.Entry) []movement {
	all, inPeriod := make([]movement, len(entries)), map[string]*movement{}
	for i, e := range entries {
		m := &all[i]
		m.Entry, m.original = e, e
		var first *movement
		if e.Kind == wallet.Reversal {
			if first = inPeriod[e.Reverses]; first != nil {
				m.original = first.Entry
			} else if m.original = a.Entry(e.Reverses); m.original.Currency != e.Currency {
				m.original = a.Entry(e.Reverses + "-" + e.Currency)
			}
		}
		m.final, m.finalGave = e, m.gave()
		if first != nil {
			first.final.Balance, first.finalGave = first.final.Plus(e.Balance), first.finalGave+m.finalGave
			m.final.Balance, m.finalGave = wallet.Balance{}, 0
		}
		inPeriod[e.ID], inPeriod[e.Operation] = m, m
	}
	return all
}

// gave returns the free coins that an order's items gave, or the opposite for its
// reversal. An order that gave coins can only be undone in full.
func (m movement) gave() int64 {
	switch {
	case m.Kind != wallet.Reversal:
		return m.Given
	case m.Plus(m.original.Balance) == wallet.Balance{}:
		return -m.original.Given
	}
	return 0
}

// isOperatorsReversal tells it from the unused part of a charge, which lowers what was charged.
func (m movement) isOperatorsReversal() bool {
	return m.Kind == wallet.Reversal && strings.HasPrefix(m.ID, string(wallet.Adjustment)+"-")
}

var flowOf = map[wallet.Kind]string{
	wallet.Purchase: "purchased", wallet.Grant: "granted", wallet.Import: "imported", wallet.Spend: "spent", wallet.Charge: "charged",
	wallet.Refund: "refunded", wallet.RefundReversal: "refundsReversed", wallet.Expiry: "expired", wallet.Adjustment: "adjusted",
	wallet.Reversal: "reversed", wallet.Settlement: "settled", wallet.Transfer: "transferred", wallet.Refilled: "refilled",
}

// flow returns its line of flows.
func (m movement) flow() string {
	switch {
	case m.Source == "test":
		return "test"
	case m.isOperatorsReversal() || m.original.Kind == "":
		return flowOf[m.Kind]
	}
	return flowOf[m.original.Kind]
}

// received returns the part that belongs in the line of that name, and not in its own.
func (m movement) received() int64 {
	if m.isOperatorsReversal() {
		return 0
	}
	return m.gave()
}

// cause returns the one of causes that its revenue belongs to.
func (m movement) cause() string {
	switch m.original.Kind {
	case wallet.Spend, wallet.Charge:
		return "spentOn"
	case wallet.Adjustment:
		return "adjustments"
	case wallet.Import:
		return "imports"
	}
	return "refundsAndDebts"
}

type sale struct {
	itemID string
	Item
}

// noItem stands for a charge that names only an amount. No item's id has a space.
const noItem = "(no item)"

// sales divides what an order finally took, or what a later reversal gave back, among
// its lines in proportion to their prices. The shares add up exactly.
func (m movement) sales(value Value) (all []sale) {
	taken, price := wallet.Balance{Free: m.finalGave}.Minus(m.final.Balance), m.original.Given-m.original.Total()
	if taken == (wallet.Balance{}) || price <= 0 {
		return nil
	}
	orders := int64(1)
	if m.Kind == wallet.Reversal {
		orders = taken.Total() / price // -1 if all was given back, and otherwise 0
	}
	var start int64
	add := func(itemID string, quantity, coins int64) {
		share := func(whole *big.Int) *big.Int {
			upTo := func(n int64) *big.Int {
				part := new(big.Int).Mul(whole, big.NewInt(n))
				return part.Quo(part, big.NewInt(price))
			}
			return new(big.Int).Sub(upTo(start+coins), upTo(start))
		}
		paid, total := share(big.NewInt(taken.Paid)), share(big.NewInt(taken.Total()))
		item := Item{big.NewInt(quantity * orders), paid, total.Sub(total, paid), Value{}}
		for code, micros := range value {
			item.Value[code] = share(micros)
		}
		all, start = append(all, sale{itemID, item}), start+coins
	}
	for _, line := range m.original.Lines {
		if line.Price > 0 {
			add(line.ItemID, line.Quantity, line.Price*line.Quantity)
		}
	}
	if start < price {
		add(noItem, 1, price-start)
	}
	return all
}
