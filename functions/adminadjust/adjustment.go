package adminadjust

import (
	"cmp"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
)

// adjustment is a checked request. Everything in this file is a pure decision.
type adjustment struct {
	action    operator.Action
	key       string
	amount    catalog.Amounts // nil for a reversal
	allowance catalog.Amounts
	past
}

// past is what a reversal must know of a wallet, and its document doesn't say.
type past struct {
	transfers   []string // the ids of the transfers out of it
	settlements []wallet.Entry
	entries     map[string]wallet.Entry // read only if a gift is taken back
}

// post makes the change, counts it against the allowance and writes the audit
// row, all in one commit.
func (a adjustment) post(t wallet.Tx) (wallet.Posted, error) {
	// The operator's reason stays in the audit row: a player can read their entries.
	request := wallet.Request{UID: a.action.UID, Kind: wallet.Adjustment, Key: a.key, Attempt: a.action.ID, MayCreate: true}
	used, recorded := operator.OpenUsed(t.Tx, a.action.Operator), operator.Open(t.Tx, a.action.ID).Name != ""
	var counted catalog.Amounts
	posted, err := t.Post(request, wallet.Content(a.amount, a.action.Reverses), func() (c wallet.Change, err error) {
		if recorded {
			// A commit that reported failure had landed, and an erasure has taken its entry since.
			return c, wallet.ErrMoving()
		}
		if a.amount == nil {
			c, counted, err = reversal(t, a.action.UID, a.action.Reverses, a.past)
		} else {
			c, counted, err = giftOrTakeBack(t, a.amount)
		}
		return c, cmp.Or(err, used.Check(a.allowance, counted, t.Now))
	})
	if err != nil {
		return posted, err
	}
	used.Add(counted, t.Now) // nothing for a replay
	// A replay writes only its row. Without this, that could land after an erasure has taken its entry.
	t.Touch(wallet.Path(a.action.UID))
	row := a.action
	if row.EntryID = posted.EntryID; !posted.Replayed {
		row.SetAmounts(posted.Changes.Totals())
	}
	operator.Record(t.Tx, row, nil)
	return posted, nil
}

// giftOrTakeBack gives free coins, and takes coins as a spend would. Both count.
func giftOrTakeBack(t wallet.Tx, amount catalog.Amounts) (c wallet.Change, counted catalog.Amounts, err error) {
	c = wallet.Change{Give: catalog.Amounts{}, Take: catalog.Amounts{}}
	for currency, n := range amount {
		if n > 0 {
			c.Give[currency] = n
		} else {
			c.Take[currency] = -n
		}
	}
	return c, c.Give.Plus(c.Take, 1), t.CheckCurrencies(amount)
}

// reversal undoes an operation exactly. Only the coins that it gives count, so a
// mistaken grant of any size can be undone.
func reversal(t wallet.Tx, uid, id string, p past) (c wallet.Change, counted catalog.Amounts, err error) {
	undo, err := t.Reverse(uid, id)
	for _, transfer := range p.transfers {
		if seq := t.Entry(uid, transfer).Seq; err == nil && undo.Seq() <= seq {
			err = wallet.ErrTransferred()
		}
	}
	if err != nil {
		return c, nil, err
	}
	t.Wallet(uid).Recall(p.settlements)
	return wallet.Change{Undo: undo}, undo.Returned, t.Replay(uid, undo, p.entries)
}
