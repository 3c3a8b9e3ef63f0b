package desk

import (
	"context"

	"github.com/coinledger/coinledger/functions/adminlookup"
	"github.com/coinledger/coinledger/internal/cli/console"
	"github.com/coinledger/coinledger/shared/purchases/credit"
)

// UnmatchedRefunds shows the refunds of a previous backend's purchases for which nothing was taken back.
func (d *Desk) UnmatchedRefunds(ctx context.Context) error {
	request := struct {
		View      string `json:"view"`
		PageSize  int    `json:"pageSize"`
		PageToken string `json:"pageToken,omitempty"`
	}{View: "unmatchedRefunds", PageSize: pageSize}
	var all adminlookup.Page[credit.UnmatchedRefund]
	if _, err := d.try(ctx, "adminLookup", request, &all); err != nil {
		return err
	}
	for all.NextPageToken != "" {
		var page adminlookup.Page[credit.UnmatchedRefund]
		request.PageToken = all.NextPageToken
		if err := d.insist(ctx, "adminLookup", request, &page); err != nil {
			return err
		}
		all.Rows, all.NextPageToken = append(all.Rows, page.Rows...), page.NextPageToken
	}
	if len(all.Rows) == 0 {
		return d.Result(all, console.Sentence("No refund is unmatched."))
	}
	t := table("Unmatched refunds", "AT,STORE,PLAY ORDER/APPLE TRANSACTION,PRODUCT,WHY,RECEIPT ID")
	for _, r := range all.Rows {
		t.Add(moment(r.At), string(r.Store), r.OrderID, r.ProductID, r.Why, r.ReceiptID)
	}
	return d.Result(all, t)
}
