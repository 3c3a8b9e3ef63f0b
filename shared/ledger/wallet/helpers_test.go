package wallet_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/fake/txtest"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

const (
	uid = "alice"
	day = 24 * time.Hour
)

// A Wednesday, and 21:00 in Seoul.
var start = time.Date(2027, time.January, 6, 12, 0, 0, 0, time.UTC)

const shop = `
timeZone: Asia/Seoul
currencies:
  gold: {}
  candy: {endsAt: 2027-01-16T12:00:00Z}
items:
  hint: {price: 10, repeatable: true}
  theme: {price: 100}
  sticker: {price: 0}
  gacha: {price: 30, repeatable: true, paidOnly: true}
  loot: {price: 5, repeatable: true, serverOnly: true}
  sword: {price: {coins: 20, gold: 7}, repeatable: true}
  gold_pack: {price: 50, gives: {gold: 1000}, repeatable: true}
  cashback: {price: 50, gives: 20, repeatable: true}
  candy_pack: {price: 1, gives: {candy: 5}, repeatable: true}
  daily: {price: 1, repeatable: true, limit: {count: 3, per: day}}
  weekly: {price: 1, repeatable: true, limit: {count: 3, per: week}}
  monthly: {price: 1, repeatable: true, limit: {count: 3, per: month}}
  ever: {price: 1, repeatable: true, limit: {count: 3, per: ever}}
sales:
  - {from: 2027-01-09T12:00:00Z, until: 2027-01-10T12:00:00Z, items: {gold_pack: {price: 25}}}
`

type amounts = catalog.Amounts

func coins(n int64) amounts { return amounts{"coins": n} }

// player is one wallet's documents and a clock.
type player struct {
	t       *testing.T
	docs    Docs
	catalog *catalog.Catalog
	now     time.Time
	calls   int
	seen    int64 // the last entry that wantNewEntries has seen
}

// newPlayer has coins from a purchase.
func newPlayer(t *testing.T, paid, free int64) *player {
	p := &player{t: t, docs: Docs{}, catalog: Config(t, shop).Catalog, now: start}
	p.append(wallet.Purchase, paid, free)
	p.skipEntries()
	return p
}

func (p *player) try(decide func(wallet.Tx)) error {
	p.calls++
	return p.docs.Decide(p.now, func(tx *doc.Tx) { decide(wallet.Tx{Tx: tx, Catalog: p.catalog}) })
}

func (p *player) do(decide func(wallet.Tx)) {
	p.t.Helper()
	if err := p.try(decide); err != nil {
		p.t.Fatal(err)
	}
}

// append changes the coins without a request, as a purchase or a refund does.
func (p *player) append(kind wallet.Kind, paid, free int64) {
	p.t.Helper()
	p.do(func(t wallet.Tx) {
		t.Append(uid, fmt.Sprint("entry", p.calls), wallet.Entry{Kind: kind}.PerCurrency(wallet.Balances{"coins": {Paid: paid, Free: free}}))
	})
}

func (p *player) request(kind wallet.Kind, key string) wallet.Request {
	call := fmt.Sprint("call", p.calls)
	return wallet.Request{UID: uid, Kind: kind, Key: cmp.Or(key, call), Attempt: call}
}

// order makes a spend or a charge. An empty key stands for a new one.
func (p *player) order(kind wallet.Kind, key string, o wallet.Order) (posted wallet.Posted, err error) {
	p.t.Helper()
	p.do(func(t wallet.Tx) { posted, err = t.Spend(p.request(kind, key), o) })
	return posted, err
}

func (p *player) spend(itemID string, quantity int64) error {
	p.t.Helper()
	_, err := p.order(wallet.Spend, "", items(itemID, quantity))
	return err
}

func (p *player) grant(key string, g wallet.Gift) (posted wallet.Posted, err error) {
	p.t.Helper()
	p.do(func(t wallet.Tx) { posted, err = t.Grant(p.request(wallet.Grant, key), g) })
	return posted, err
}

// grantExpiring gives coins that expire some time after the start.
func (p *player) grantExpiring(amount int64, after time.Duration) {
	p.t.Helper()
	if _, err := p.grant("", wallet.Gift{Amount: coins(amount), ExpiresAt: start.Add(after)}); err != nil {
		p.t.Fatal(err)
	}
}

func items(itemID string, quantity int64) wallet.Order {
	return wallet.Order{Lines: []wallet.Line{{ItemID: itemID, Quantity: quantity}}}
}

func (p *player) stored() wallet.Wallet { return Get[wallet.Wallet](p.docs, wallet.Path(uid)) }

func (p *player) entries() map[string]wallet.Entry {
	return All[wallet.Entry](p.docs, wallet.Under(uid, wallet.Entries))
}

func (p *player) entitlements() []string {
	return slices.Sorted(maps.Keys(All[wallet.Entitlement](p.docs, wallet.Under(uid, wallet.Entitlements))))
}

func (p *player) skipEntries() { p.seen = p.stored().Seq }

// wantNewEntries compares the entries since its last call with lines of kind,
// currency, paid and free. It also checks that all entries add up to the balances.
func (p *player) wantNewEntries(want ...string) {
	p.t.Helper()
	var got []string
	sums := wallet.Balances{}
	for i, e := range slices.SortedFunc(maps.Values(p.entries()), func(a, b wallet.Entry) int { return cmp.Compare(a.Seq, b.Seq) }) {
		Same(p.t, "an entry's number", e.Seq, int64(i+1))
		sums[e.Currency] = wallet.Balance{Paid: sums[e.Currency].Paid + e.Paid, Free: sums[e.Currency].Free + e.Free}
		if e.Seq > p.seen {
			got = append(got, fmt.Sprintf("%s %s %d %d", e.Kind, e.Currency, e.Paid, e.Free))
		}
	}
	Same(p.t, "new entries", got, want)
	Same(p.t, "balances, against the sums of the entries", p.stored().Balances, sums)
	p.skipEntries()
}

// wantExpiring compares the expiring coins with amounts by time after the start.
func (p *player) wantExpiring(want map[time.Duration]int64) {
	p.t.Helper()
	got, w := map[time.Duration]int64{}, p.stored()
	for _, e := range w.Expiring {
		got[e.ExpiresAt.Sub(start)] = e.Amount
	}
	var soonest time.Time
	if len(want) == 0 {
		want = map[time.Duration]int64{}
	} else {
		soonest = start.Add(slices.Min(slices.Collect(maps.Keys(want))))
	}
	Same(p.t, "expiring coins", got, want)
	Same(p.t, "the wallet's expiresAt", w.ExpiresAt, soonest)
}
