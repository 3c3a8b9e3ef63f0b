package books

import (
	"fmt"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// saver returns the books of one player who buys 100 coins for 100 yen and spends 10, so many times.
func saver(b *testing.B, times int64) Source {
	s := Source{DB: memdb.New(), Catalog: &catalog.Catalog{}, Now: time.Date(2026, time.June, 15, 0, 0, 0, 0, time.UTC)}
	put := func(path doc.Path, value any) {
		if err := s.DB.Commit(b.Context(), []doc.Write{{Path: path, Value: value}}); err != nil {
			b.Fatal(err)
		}
	}
	entries := wallet.Under("a", wallet.Entries)
	for i := range times {
		id := fmt.Sprint("receipt", i)
		record := &credit.Record{Credit: &credit.Credit{}}
		record.Credit.Worth.Paid, record.Price = 100, &purchase.Price{Micros: 100e6, Currency: "JPY"}
		put(credit.RecordPath(id), record)
		entry := wallet.Entry{Currency: catalog.Coins, At: s.Now.Add(time.Duration(i-times) * time.Second)}
		bought, spent := entry, entry
		bought.Seq, bought.Kind, bought.Paid, bought.ReceiptID = 2*i+1, wallet.Purchase, 100, id
		spent.Seq, spent.Kind, spent.Paid = 2*i+2, wallet.Spend, -10
		put(doc.PathOf(entries, id), &bought)
		put(doc.PathOf(entries, fmt.Sprint("spend", i)), &spent)
	}
	put(wallet.Path("a"), &wallet.Wallet{Format: wallet.Format, Seq: 2 * times, Balances: wallet.Balances{catalog.Coins: {Paid: 90 * times}}})
	return s
}

// BenchmarkOneWalletWithTenTimesTheHistory reports the ratio of the two times, which should be near 10.
func BenchmarkOneWalletWithTenTimesTheHistory(b *testing.B) {
	sizes := []int64{100, 1000}
	sources, took := []Source{saver(b, sizes[0]), saver(b, sizes[1])}, make([]time.Duration, 2)
	for b.Loop() {
		for i, s := range sources {
			began := time.Now()
			r, err := Build(b.Context(), s, Period{From: s.Now.AddDate(0, 0, -1), Until: s.Now}, func(int64) {})
			took[i] += time.Since(began)
			if want := fmt.Sprint(90*sizes[i], " JPY"); err != nil || r.UnspentValue.String() != want {
				b.Fatalf("got %v and %v, want %s", r.UnspentValue, err, want)
			}
		}
	}
	b.ReportMetric(took[1].Seconds()/took[0].Seconds(), "times")
}
