package ledger

import "github.com/coinledger/coinledger/shared/fault"

// Grant is a checked gift of free coins.
type Grant struct {
	uid, entryID, attempt, reason string
	amount                        int64
}

// NewGrant checks the shape of a grant.
func NewGrant(uid, key, attempt, reason string, amount int64) (Grant, error) {
	id, err := entryID(GrantEntry, key)
	if err != nil {
		return Grant{}, err
	}
	if amount < 1 || amount > MaxAmount {
		return Grant{}, fault.New(fault.InvalidRequest, "amount must be 1 to %d", MaxAmount)
	}
	return Grant{uid, id, attempt, reason, amount}, checkNote("reason", reason, true)
}

// Granted is the answer to a grant.
type Granted struct {
	Credited Amounts `json:"credited"`
	Balances Amounts `json:"balances"`
	Replayed bool    `json:"replayed"`
}

// Grant gives free coins once per key.
func (b Books) Grant(g Grant) (Granted, error) {
	w, entry := b.wallet(g.uid), b.entry(g.uid, g.entryID)
	if entry.Seq == 0 {
		if w.MovingTo != "" {
			return Granted{}, moving()
		}
		gift := Coins{Free: g.amount}
		if err := w.refuseOverflow(gift); err != nil {
			return Granted{}, err
		}
		b.post(g.uid, g.entryID, Entry{Kind: GrantEntry, Coins: gift, Reason: g.reason, Attempt: g.attempt})
	}
	if entry.Free != g.amount {
		return Granted{}, fault.New(fault.KeyReused, "this idempotencyKey was used for another amount")
	}
	return Granted{Amounts{entry.Free}, w.amounts(), entry.Attempt != g.attempt}, nil
}
