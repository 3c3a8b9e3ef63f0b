package books

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
)

// balanceRow is one currency of one wallet. Paid coins that were bought in several money currencies have a row for each.
type balanceRow struct {
	uid, currency string
	at            time.Time
	wallet.Balance
	valueCurrency, value string
}

var balanceColumns = []column[balanceRow]{
	{"uid", "STRING", "The wallet. An erased player's begins with erased:", func(b balanceRow) any { return b.uid }},
	{"erased", "BOOLEAN", "The player has been erased, as of the export", func(b balanceRow) any { return wallet.IsErased(b.uid) }},
	{"asOf", "TIMESTAMP", "The balance is the one just before this time", func(b balanceRow) any { return b.at }},
	{"currency", "STRING", "The game's currency", func(b balanceRow) any { return b.currency }},
	{"paid", "INTEGER", "The paid coins that were bought in valueCurrency; negative for a debt", func(b balanceRow) any { return b.Paid }},
	{"free", "INTEGER", "The free coins, in the first row of each wallet and currency", func(b balanceRow) any { return b.Free }},
	{"value", "NUMERIC", "What the paid coins cost, if that is known; an estimate", func(b balanceRow) any { return b.value }},
	{"valueCurrency", "STRING", "ISO 4217", func(b balanceRow) any { return b.valueCurrency }},
}

func writeBalances(ctx context.Context, s Source, p Period, to io.Writer, asCSV bool) error {
	p.From = p.Until // an empty period needs no earlier entries
	return writeRows(to, asCSV, balanceColumns, func(emit func(balanceRow) error) error {
		return eachAccount(ctx, s, p, statements, func(all []statement) error {
			slices.SortFunc(all, func(a, b statement) int { return strings.Compare(a.currency, b.currency) })
			for _, one := range all {
				for _, row := range one.balanceRows(p.Until) {
					if err := emit(row); err != nil {
						return err
					}
				}
			}
			return nil
		})
	})
}

func (s statement) balanceRows(at time.Time) (rows []balanceRow) {
	paid := map[string]int64{}
	for _, lot := range s.unspent {
		paid[lot.cost.Currency] += lot.Unspent
	}
	if len(paid) == 0 {
		paid[""] = s.closing.Paid
	}
	for _, code := range keys(paid) {
		row := balanceRow{uid: s.uid, currency: s.currency, at: at, Balance: wallet.Balance{Paid: paid[code]}, valueCurrency: code}
		if code != "" {
			row.value = Decimal(s.revenue["closing"][code], code)
		}
		rows = append(rows, row)
	}
	rows[0].Free = s.closing.Free
	return rows
}
