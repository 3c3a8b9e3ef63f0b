package adminlookup

import (
	"cmp"
	"maps"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/lots"
)

// addUnused says how many of each purchase's paid coins its owner has not spent.
// It says nothing while the index for that is being built, so that lookups work meanwhile.
func addUnused(p *pager, purchases []Purchase) {
	unused := map[string]map[string]api.Amounts{} // by owner and receiptId
	for i, r := range purchases {
		if r.Credit == nil || r.Owner == "" {
			continue
		}
		bought := api.Amounts{}
		if r.Credit.Worth.Paid > 0 {
			bought[catalog.Coins] = 0
		}
		for currency, given := range r.Credit.Others {
			if given.Worth.Paid > 0 {
				bought[currency] = 0
			}
		}
		if len(bought) == 0 {
			continue
		}
		if unused[r.Owner] == nil {
			var err error
			if unused[r.Owner], err = unusedOf(p, r.Owner, r.Credit.Worth.Paid); err != nil {
				if fault.From(err).Message != db.NoIndex {
					p.err = cmp.Or(p.err, err)
				}
				return
			}
		}
		maps.Copy(bought, unused[r.Owner][r.ID])
		purchases[i].Unused = bought
	}
}

// unusedOf takes the paid coins of one purchase as a guess at the size of the others.
func unusedOf(p *pager, uid string, typical int64) (map[string]api.Amounts, error) {
	unused := map[string]api.Amounts{}
	w := get[wallet.Wallet](p, wallet.Path(uid))
	// While a transfer is under way, some purchases still name the wallet that is empty.
	if w != nil && w.MovingTo != "" {
		uid, w = w.MovingTo, get[wallet.Wallet](p, wallet.Path(w.MovingTo))
	}
	if w == nil {
		return unused, nil
	}
	ledger := lots.Open(p.ctx, p.loop.DB, uid, *w)
	ledger.ExpectLots(w.Balances[catalog.Coins].Paid / max(typical, 1))
	for currency, balance := range w.Balances {
		for _, lot := range ledger.Unspent(currency, balance.Paid, w.Seq) {
			if unused[lot.ReceiptID] == nil {
				unused[lot.ReceiptID] = api.Amounts{}
			}
			unused[lot.ReceiptID][currency] += lot.Unspent
		}
	}
	return unused, ledger.Err()
}
