package adminadjust

import (
	"cmp"
	"slices"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// adjustment is a checked request. Everything in this file is a pure decision.
type adjustment struct {
	action    operator.Action
	key       string
	amount    catalog.Amounts // nil for a reversal
	allowance catalog.Amounts
	transfers []string // for a reversal: the ids of the transfers out of the wallet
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
			c, counted, err = reversal(t, a.action.UID, a.action.Reverses, a.transfers)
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
func reversal(t wallet.Tx, uid, id string, transfers []string) (c wallet.Change, counted catalog.Amounts, err error) {
	id = cmp.Or(t.Entry(uid, id).Operation, id)
	w, entries := t.Wallet(uid), t.Operation(uid, id)
	first, mark := entries[0], doc.Open[operator.Reversed](t.Tx, doc.PathOf(wallet.Under(uid, wallet.Reversals), id))
	emptiedSeq := w.EmptiedSeq
	for _, transfer := range transfers {
		emptiedSeq = max(emptiedSeq, t.Entry(uid, transfer).Seq)
	}
	switch {
	case first.Seq == 0:
		return c, nil, fault.New(fault.UnknownOrder, "this player has no entry %.200q", id)
	case !slices.Contains([]wallet.Kind{wallet.Spend, wallet.Charge, wallet.Grant, wallet.Adjustment}, first.Kind):
		return c, nil, fault.New(fault.InvalidRequest, "only a spend, a charge, a grant or an adjustment can be reversed, and this is a %s", first.Kind)
	case mark.By != "":
		return c, nil, fault.New(fault.AlreadyReversed, "this entry has been reversed already").With(map[string]any{"entryId": mark.By})
	case first.Seq <= emptiedSeq:
		return c, nil, fault.New(fault.InvalidRequest, "the wallet has been transferred since this entry; adjust the wallet that received it")
	case !first.ExpiresAt.IsZero() && !first.ExpiresAt.After(t.Now):
		return c, nil, fault.New(fault.Expired, "what was left of this grant has expired already")
	}

	c = wallet.Change{Exact: wallet.Balances{}, Reverses: id}
	var expiring []wallet.Expiring
	for _, e := range entries {
		c.Exact[e.Currency] = wallet.Balance{}.Minus(e.Balance)
		counted = counted.Plus(catalog.Amounts{e.Currency: max(e.Given-e.Total(), 0)}, 1)
		if expiring = append(expiring, e.Drawn...); !e.ExpiresAt.IsZero() {
			expiring = append(expiring, wallet.Expiring{Currency: e.Currency, Amount: -e.Free, ExpiresAt: e.ExpiresAt})
		}
	}
	c.Also = func(reversalID string, reversals []wallet.Entry) {
		mark.By = reversalID
		for i := range reversals {
			reversals[i].Kind = wallet.Reversal
		}
		for _, name := range first.Unlocks {
			t.Entitlement(uid, name).Remove(wallet.Cause{EntryID: id})
		}
		for _, line := range first.Lines {
			t.Entitlement(uid, line.ItemID).Remove(wallet.Cause{EntryID: id})
			if usage := t.Usage(uid, line.ItemID); !usage.From.After(first.At) {
				usage.Count = max(usage.Count-line.Quantity, 0)
			}
		}
	}
	c.Expiring = expiring
	return c, counted, nil
}
