package wallet

import (
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Transfer moves all of one wallet's coins, debts and open reservations into
// another, as entries with the id. It returns what moved, reserved coins included.
//
// A reservation is reversed in the old wallet and charged again in the new one,
// so that it is settled or undone there like any other.
func (t Tx) Transfer(fromUID, toUID, id string) (Balances, error) {
	from, to := t.Wallet(fromUID), t.Wallet(toUID)
	// A wallet without a clock doesn't start full here, so that a transfer makes no coins.
	t.refill(fromUID, from, t.Now, false)
	t.refill(toUID, to, t.Now, false)
	arriving, moved := from.Balances.NonZero(), from.Balances
	var charges [][]Entry
	for _, r := range from.Reservations {
		charge := t.reservedBy(fromUID, r)
		charges, moved = append(charges, charge), moved.Plus(changesOf(charge).Negated())
	}
	moved = moved.NonZero().Plus(Balances{catalog.Coins: {}})
	if err := to.CheckRoom(moved); err != nil || t.Err() != nil {
		return nil, err
	}
	open := from.Reservations
	from.setReservations(nil)
	for i, r := range open {
		t.Outcome(fromUID, r.EntryID).By, t.Outcome(fromUID, r.EntryID).MovedBy = reversalOf(r.EntryID), id
		for _, unlock := range charges[i][0].unlocked() {
			source, cause := t.Entitlement(fromUID, unlock.ID), unlock.cause(r.EntryID, t.Now)
			carried := source.leftOf(cause, t.Now)
			carried.EntryID = MovedID(id, r.EntryID)
			source.takeBack(cause, t.Now)
			t.Entitlement(toUID, unlock.ID).Give(carried, t.Now)
		}
		for _, line := range charges[i][0].Lines { // it may be undone before the rest of the wallet has followed
			t.carryUsage(fromUID, toUID, UsageID(line.ItemID, line.Group))
		}
	}

	// From here on neither wallet is opened, which would act on the half-moved coins.
	to.ReceivedSeq = to.Seq + 1
	for _, d := range from.Debts {
		d.Seq, d.Inherited = to.ReceivedSeq, true
		to.Debts = append(to.Debts, d)
	}
	to.setDebts(to.Debts)
	to.addExpiring(from.Expiring)
	from.setDebts(nil)
	from.setExpiring(nil)
	for i, r := range open {
		t.writeOperation(fromUID, from, reversalOf(r.EntryID), Entry{Kind: Reversal, Reverses: r.EntryID}.PerCurrency(changesOf(charges[i]).Negated()))
	}
	t.writeOperation(fromUID, from, id, Entry{Kind: Transfer}.PerCurrency(moved.Negated()))
	received := Entry{Kind: Transfer}.PerCurrency(moved)
	for i, e := range received {
		received[i].PaidBefore = new(to.Balances[e.Currency].Paid)
	}
	t.writeOperation(toUID, to, id, received)
	for i, r := range open {
		charges[i][0].Origin = &Position{to.ReceivedSeq, charges[i][0].position().At}
		for j := range charges[i] { // free text may name the player, and erasing the old wallet wouldn't reach it here
			e := &charges[i][j]
			e.Reason, e.Metadata, e.Content, e.Attempt = "", "", "", ""
		}
		t.writeOperation(toUID, to, MovedID(id, r.EntryID), charges[i])
		to.reserve(MovedID(id, r.EntryID), charges[i], r.Withheld)
	}
	t.tidy(toUID, to, Entry{}.PerCurrency(arriving), nil, nil)

	from.windClocks(t.Catalog)
	from.EmptiedSeq = from.Seq
	from.Transfers++
	to.Transfers++
	return moved, nil
}

// MovedID is the id that a reserved charge has in the wallet that a transfer took it to.
func MovedID(transferID, chargeID string) string {
	return string(Charge) + "-" + doc.Key(transferID, chargeID)
}

func changesOf(entries []Entry) Balances {
	changes := Balances{}
	for _, e := range entries {
		changes[e.Currency] = e.Balance
	}
	return changes
}
