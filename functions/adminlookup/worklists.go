package adminlookup

import (
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/purchases/credit"
)

// Each work list is a query on one field, so that it needs no composite index.

// WalletRow is a wallet in a work list.
type WalletRow struct {
	ID        string                 `json:"id"`
	Balances  map[string]api.Balance `json:"balances"`
	DebtSince time.Time              `json:"debtSince,omitzero"`
	Refunds   int64                  `json:"refunds,omitzero"`
}

func heldPurchases(p *pager) Page[Purchase] {
	return newPage(p, list[Purchase](p, "held", credit.HeldRecords()))
}

func recentActions(p *pager) Page[Action] {
	q := doc.All(operator.Collection)
	q.OrderBy, q.Descending = "at", true
	return newPage(p, list[Action](p, "actions", q))
}

func repeatRefunders(p *pager) Page[WalletRow] {
	q := doc.Where(wallet.Collection, "refunds", doc.Above, int64(1))
	q.Descending = true
	return newPage(p, listWallets(p, "refunders", q))
}

func walletsInDebt(p *pager) Page[WalletRow] {
	q := doc.Where(wallet.Collection, "debtSince", doc.Above, time.Unix(0, 0).UTC())
	q.Descending = true
	rows := listWallets(p, "debts", q)

	// A debt that format 1 left has no date until the wallet's next entry. Either
	// part can hold it, and the other may be large enough to cover it.
	for _, part := range []string{"paid", "free"} {
		for _, w := range listWallets(p, part, doc.Where(wallet.Collection, "balances.coins."+part, doc.Below, int64(0))) {
			coins := w.Balances[catalog.Coins]
			if listed := !w.DebtSince.IsZero() || part == "free" && coins.Paid < 0; !listed && coins.Paid+coins.Free < 0 {
				rows = append(rows, w)
			}
		}
	}
	return newPage(p, rows)
}

// listWallets leaves out erased wallets, about which nothing can be done.
func listWallets(p *pager, name string, q doc.Query) []WalletRow {
	return slices.DeleteFunc(list[WalletRow](p, name, q), func(w WalletRow) bool { return wallet.IsErased(w.ID) })
}
