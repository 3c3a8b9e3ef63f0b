package scenarios

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/fake/txtest"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// scenario is the form of those that call balancesAt: one wallet, and then pairs of a call and what it returns.
type scenario struct {
	Name  string
	Each  []struct{ Wallet wallet.Wallet }
	Steps []struct {
		BalancesAt struct{ Time time.Time }
		Expect     struct {
			Result struct {
				Balances  catalog.Amounts
				ChangesAt struct{ Contains string }
			}
		}
	}
}

// The clients must show what the server would find if it opened the wallet at that time.
func TestTheServerFindsTheBalancesThatClientsShow(t *testing.T) {
	text, err := os.ReadFile("scenarios.json")
	var all []json.RawMessage
	if err = errors.Join(err, json.Unmarshal(text, &all)); err != nil {
		t.Fatal(err)
	}
	all = slices.DeleteFunc(all, func(text json.RawMessage) bool { return !bytes.Contains(text, []byte(`"balancesAt"`)) })
	if len(all) == 0 {
		t.Fatal("no scenario calls balancesAt")
	}
	for _, text := range all {
		var s scenario
		if err := json.Unmarshal(text, &s); err != nil {
			t.Fatal(err)
		}
		t.Run(s.Name, func(t *testing.T) {
			for pair := range slices.Chunk(s.Steps, 2) {
				at, want := pair[0].BalancesAt.Time, pair[1].Expect.Result
				want.Balances = want.Balances.NonZero()
				open := func(at time.Time) catalog.Amounts { return balancesOnOpening(t, s.Each[0].Wallet, at) }
				txtest.Same(t, fmt.Sprint("the balances at ", at), open(at), want.Balances)
				changesAt := at.AddDate(100, 0, 0)
				if text := want.ChangesAt.Contains; text != "" {
					if changesAt, err = time.Parse(time.RFC3339, text+"Z"); err != nil {
						t.Fatal(err)
					}
					txtest.Same(t, "whether they are the same at "+text, maps.Equal(open(changesAt), want.Balances), false)
				}
				txtest.Same(t, fmt.Sprint("the balances just before ", changesAt), open(changesAt.Add(-time.Millisecond)), want.Balances)
			}
		})
	}
}

// balancesOnOpening stores a wallet, and returns the totals that an answer would show, without zeros.
func balancesOnOpening(t *testing.T, w wallet.Wallet, at time.Time) (totals catalog.Amounts) {
	c := &catalog.Catalog{TimeZone: "America/New_York", Currencies: map[string]catalog.Currency{}}
	for currency, end := range w.Ends {
		c.Currencies[currency] = catalog.Currency{EndsAt: end}
	}
	for currency, clock := range w.Refills {
		c.Currencies[currency] = catalog.Currency{EndsAt: w.Ends[currency], Refill: clock.Refill}
	}
	if w.Format, w.Seq = wallet.Format, 100; len(w.Expiring) > 0 {
		w.ExpiresAt = w.Expiring[0].ExpiresAt
	}
	docs := txtest.Docs{}
	if err := errors.Join(
		docs.Decide(at, func(tx *doc.Tx) {
			for _, r := range w.Reservations {
				wallet.Tx{Tx: tx, Catalog: &catalog.Catalog{}}.Append("a", r.EntryID, chargeOf(r))
			}
		}),
		docs.Decide(at, func(tx *doc.Tx) { *doc.Open[wallet.Wallet](tx, wallet.Path("a")) = w }),
		docs.Decide(at, func(tx *doc.Tx) { totals = wallet.Tx{Tx: tx, Catalog: c}.Shown("a").Totals() }),
	); err != nil {
		t.Fatal(err)
	}
	return totals.NonZero()
}

// chargeOf returns the entries behind a reservation, which the server reads to undo it.
func chargeOf(r wallet.Reservation) []wallet.Entry {
	changes := wallet.Balances{}
	for currency, change := range r.Given.Plus(r.Amounts, -1) {
		changes[currency] = wallet.Balance{Free: change}
	}
	entries := wallet.Entry{Kind: wallet.Charge, Drawn: r.Drawn}.PerCurrency(changes)
	for i, e := range entries {
		entries[i].Given = r.Given[e.Currency]
	}
	return entries
}
