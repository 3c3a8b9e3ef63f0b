package books

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"math/big"
	"strings"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/lots"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// Export is a table that can be streamed out.
type Export struct {
	Schema any // as 'bq load' takes it
	Write  func(ctx context.Context, s Source, p Period, to io.Writer, asCSV bool) error
}

// Exports has them by name.
var Exports = map[string]Export{
	"entries": {entryColumns, writeEntries}, "purchases": {purchaseColumns, writePurchases}, "balances": {balanceColumns, writeBalances},
}

type entryRow struct {
	lots.Entry
	uid   string
	after wallet.Balance
}

var entryColumns = []column[entryRow]{
	{"uid", "STRING", "The wallet. An erased player's begins with erased:", func(e entryRow) any { return e.uid }},
	{"entryId", "STRING", "Unique within the wallet; empty if it is not written yet", func(e entryRow) any { return e.ID }},
	{"seq", "INTEGER", "The entry's number in its wallet, or 0 if it is not written yet", func(e entryRow) any { return e.Seq }},
	{"postedAt", "TIMESTAMP", "When it was written", func(e entryRow) any { return e.At }},
	{"kind", "STRING", "Why the balance changed", func(e entryRow) any { return string(e.Kind) }},
	{"currency", "STRING", "The game's currency", func(e entryRow) any { return e.Currency }},
	{"paid", "INTEGER", "The change to the paid part", func(e entryRow) any { return e.Paid }},
	{"free", "INTEGER", "The change to the free part", func(e entryRow) any { return e.Free }},
	{"paidAfter", "INTEGER", "The paid part after it", func(e entryRow) any { return e.after.Paid }},
	{"freeAfter", "INTEGER", "The free part after it", func(e entryRow) any { return e.after.Free }},
	{"given", "INTEGER", "What a spend's items gave; free includes it", func(e entryRow) any { return e.Given }},
	{"operation", "STRING", "The same for one operation's entries in all currencies", func(e entryRow) any { return cmp.Or(e.Operation, e.ID) }},
	{"receiptId", "STRING", "The purchase, for it and its refunds", func(e entryRow) any { return e.ReceiptID }},
	{"store", "STRING", "The purchase's store", func(e entryRow) any { return e.Store }},
	{"source", "STRING", "sale, promo, trial, plan_change or test", func(e entryRow) any { return e.Source }},
	{"lines", "STRING", "A JSON list of the items or products, with quantity, price, and a rental's entitlement and end", func(e entryRow) any { return linesJSON(e.Lines) }},
	{"reverses", "STRING", "The entry that a reversal undoes", func(e entryRow) any { return e.Reverses }},
	{"expiresAt", "TIMESTAMP", "When the coins that it gave expire", func(e entryRow) any { return e.ExpiresAt }},
	{"reason", "STRING", "The reason that your server gave", func(e entryRow) any { return e.Reason }},
	{"metadata", "STRING", "The JSON that the caller attached", func(e entryRow) any { return e.Metadata }},
	{"dueAt", "TIMESTAMP", "When it counts, if that is before it was written, as for an expiry", func(e entryRow) any { return e.Due }},
}

func linesJSON(lines []wallet.Line) string {
	list := []api.Line{}
	for _, line := range lines {
		list = append(list, api.Line{
			ItemID: line.ItemID, ProductID: line.ProductID, Quantity: line.Quantity, Price: line.Price, Entitlement: line.Entitlement, Until: line.Until,
		})
	}
	text, _ := json.Marshal(list) // plain values can't fail
	return string(text)
}

func writeEntries(ctx context.Context, s Source, p Period, to io.Writer, asCSV bool) error {
	return writeRows(to, asCSV, entryColumns, func(emit func(entryRow) error) error {
		return eachAccount(ctx, s, p, func(a account) account { return a }, func(a account) error {
			balances := a.opening
			for _, e := range a.entries {
				balances[e.Currency] = balances[e.Currency].Plus(e.Balance)
				if err := emit(entryRow{e, a.ID, balances[e.Currency]}); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

var purchaseColumns = []column[credit.Record]{
	{"receiptId", "STRING", "Unique; entries refer to it", func(r credit.Record) any { return r.ID }},
	{"uid", "STRING", "The owner now, if it has one", func(r credit.Record) any { return r.Owner }},
	{"purchasedAt", "TIMESTAMP", "When the store says that it was paid", func(r credit.Record) any { return r.PurchasedAt }},
	{"creditedAt", "TIMESTAMP", "When it reached a wallet", func(r credit.Record) any { return credited(r).At }},
	{"status", "STRING", "held, credited, refunded or cancelled, as of the export", func(r credit.Record) any { return string(r.Status) }},
	{"store", "STRING", "The store that sold it", func(r credit.Record) any { return string(r.Store) }},
	{"app", "STRING", "The package name or bundle id", func(r credit.Record) any { return r.App }},
	{"orderId", "STRING", "Play's order id or Apple's transaction id", func(r credit.Record) any { return cmp.Or(r.OrderID, r.TransactionID) }},
	{"kind", "STRING", "one_time or subscription", func(r credit.Record) any { return string(r.Kind) }},
	{"productId", "STRING", "The product, or a bundle's products with spaces between", func(r credit.Record) any { return productIDs(r) }},
	{"quantity", "INTEGER", "The units of all its products", func(r credit.Record) any { return quantity(r) }},
	{"source", "STRING", "sale, promo, trial or plan_change", func(r credit.Record) any { return string(r.Source) }},
	{"test", "BOOLEAN", "No money was paid", func(r credit.Record) any { return r.Test }},
	{"country", "STRING", "ISO 3166, two letters", func(r credit.Record) any { return purchase.CountryCode(r.Country) }},
	{"price", "NUMERIC", "What the store says was paid; an estimate", func(r credit.Record) any { return price(r) }},
	{"priceCurrency", "STRING", "ISO 4217", func(r credit.Record) any { return cmp.Or(r.Price, &purchase.Price{}).Currency }},
	{"refundedShare", "NUMERIC", "From 0 to 1, by a refund or an Apple upgrade, as of the export", func(r credit.Record) any { return refundedShare(r) }},
	{"paidCoins", "INTEGER", "The paid part of the currency coins that it bought, before refunds", func(r credit.Record) any { return credited(r).Worth.Paid }},
	{"freeCoins", "INTEGER", "The same for the free part", func(r credit.Record) any { return credited(r).Worth.Free }},
}

func credited(r credit.Record) *credit.Credit { return cmp.Or(r.Credit, &credit.Credit{}) }

func productIDs(r credit.Record) string {
	var ids []string
	for _, line := range r.Lines {
		ids = append(ids, line.ProductID)
	}
	return strings.Join(ids, " ")
}

func quantity(r credit.Record) (units int64) {
	for _, line := range r.Lines {
		units += line.Quantity
	}
	return units
}

func price(r credit.Record) string {
	if r.Price == nil {
		return ""
	}
	return Decimal(big.NewInt(r.Price.Micros), r.Price.Currency)
}

func refundedShare(r credit.Record) string {
	returned := r.Returned()
	of := max(returned.Of, 1)
	return big.NewRat(min(returned.Parts, of), of).FloatString(5)
}

func writePurchases(ctx context.Context, s Source, p Period, to io.Writer, asCSV bool) error {
	return writeRows(to, asCSV, purchaseColumns, func(emit func(credit.Record) error) error {
		for page, err := range db.Pages(ctx, s.DB, credit.PurchasedSince(p.From)) {
			records, undecodable := db.Decode[credit.Record](page)
			if err := cmp.Or(err, undecodable); err != nil {
				return err
			}
			for _, r := range records {
				if !r.PurchasedAt.Before(p.Until) {
					return nil
				}
				if err := emit(r); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
