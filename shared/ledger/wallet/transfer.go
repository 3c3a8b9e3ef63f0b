package wallet

import "github.com/coinledger/coinledger/shared/ledger/catalog"

// Transfer moves all of one wallet's coins and debts into another, as entries
// with the id. It returns what moved.
func (t Tx) Transfer(fromUID, toUID, id string) (Balances, error) {
	from, to := t.Wallet(fromUID), t.Wallet(toUID)
	moved, expiring := from.Balances.NonZero().Plus(Balances{catalog.Coins: {}}), from.Expiring
	if err := to.CheckRoom(moved); err != nil {
		return nil, err
	}
	to.ReceivedSeq = to.Seq + 1
	for _, d := range from.Debts {
		d.Seq, d.Inherited = to.ReceivedSeq, true
		to.Debts = append(to.Debts, d)
	}
	to.setDebts(to.Debts)
	from.Debts = nil
	from.setExpiring(nil)

	entry := Entry{Kind: Transfer}
	t.Append(fromUID, id, entry.PerCurrency(moved.Negated()))
	t.Append(toUID, id, entry.PerCurrency(moved), expiring...)
	from.EmptiedSeq = from.Seq
	from.Transfers++
	to.Transfers++
	return moved, nil
}
