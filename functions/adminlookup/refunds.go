package adminlookup

import "github.com/coinledger/coinledger/shared/purchases/credit"

func unmatchedRefunds(p *pager) Page[credit.UnmatchedRefund] {
	return newPage(p, list[credit.UnmatchedRefund](p, "unmatchedRefunds", credit.UnmatchedRefunds()))
}
