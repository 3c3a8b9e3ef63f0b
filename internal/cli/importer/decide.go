package importer

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/purchases/credit"
)

// imported is what has been imported for a player so far. A later import posts
// the difference from it, which leaves play since then alone. It names no uid,
// and outlives an erasure so that the wallet isn't brought back.
type imported struct {
	Revision     int64                   `firestore:"revision"`
	Balances     wallet.Balances         `firestore:"balances,omitempty"`
	Values       map[string]wallet.Money `firestore:"values,omitempty"`
	Entitlements map[string]wallet.Cause `firestore:"entitlements,omitempty"`
	Tokens       []string                `firestore:"tokens,omitempty"` // hashes, since one may be a uid
	Country      string                  `firestore:"country,omitempty"`
	// EntryID is an entry that an import wrote in the player's own wallet. A wallet
	// without it has been erased since, even if the same uid has opened another.
	EntryID string `firestore:"entryId,omitempty"`
	// At is when format 2 first imported the player. It ignored the transfers before that, so later imports do too.
	At time.Time `firestore:"at,omitempty"`
}

func openImported(t wallet.Tx, uid string) *imported {
	return doc.Open[imported](t.Tx, doc.PathOf("coinImports", doc.Key("import", uid)))
}

// outcome is what became of one player's row.
type outcome struct {
	status  status
	changes wallet.Balances
	revoked int // entitlements that are gone from the row
	writes  int // about how many documents it changed

	// For elsewhere.
	since time.Time // the transfers before this don't count
	gone  bool      // the wallet was erased
}

type status int

const (
	unchanged status = iota
	changed
	erased
	elsewhere // a transfer may have taken the wallet to another, which then needs the row
	moving
	paidTwice // the row has a subscription's period whose coins were given here
)

// task is a row, and the wallet that it goes to.
type task struct {
	player
	wallet   string
	followed bool // any transfers have been followed already
}

// decide brings one player's wallet in line with their row. has says which
// columns the file has. It is pure.
func decide(t credit.Tx, p task, has func(currency, field string) bool, attempt string) (outcome, error) {
	w, before := t.Wallet(p.wallet), openImported(t.Tx, p.uid)
	after, err := before.updated(p.player, has)
	if err != nil {
		return outcome{}, err
	}
	changes := after.Balances.Plus(before.Balances.Negated())
	for currency := range changes {
		sameCountry := after.Country == before.Country || after.Balances[currency].Paid <= 0
		if changes[currency] == (wallet.Balance{}) && after.Values[currency] == before.Values[currency] && sameCountry {
			delete(changes, currency)
		}
	}
	gained, lost := changedIDs(after.Entitlements, before.Entitlements), changedIDs(before.Entitlements, after.Entitlements)
	needsEntry := len(changes)+len(gained)+len(lost) > 0

	// Even a row of zeros creates a wallet. Only that lets a later import see that it was erased.
	if before.Revision > 0 && !needsEntry && slices.Equal(after.Tokens, before.Tokens) && after.Country == before.Country {
		return outcome{status: unchanged}, nil
	}
	gone := wallet.IsErased(p.wallet) || wallet.IsErased(w.MovingTo) || before.Revision > 0 && !w.Exists() ||
		p.wallet == p.uid && before.EntryID != "" && t.Entry(p.uid, before.EntryID).Seq == 0
	switch {
	case w.MovingTo != "" && !gone:
		return outcome{status: moving}, nil
	case (gone || w.Transfers > 0) && !p.followed:
		return outcome{status: elsewhere, since: before.At, gone: gone}, nil
	case gone:
		return outcome{status: erased}, nil
	case w.Exists() && slices.ContainsFunc(gained, func(id string) bool { return t.PaidHereAlready(p.wallet, id, after.Entitlements[id].ExpiresAt) }):
		return outcome{status: paidTwice}, nil
	}

	after.Revision = before.Revision + 1
	if needsEntry {
		key := doc.Key(p.uid, strconv.FormatInt(after.Revision, 10))
		request := wallet.Request{UID: p.wallet, Kind: wallet.Import, Key: key, Attempt: attempt, MayCreate: true}
		change := wallet.Change{Exact: changes, Imported: map[string]*wallet.Imported{}}
		for currency, b := range changes.Plus(wallet.Balances{catalog.Coins: {}}) {
			if paid := after.Balances[currency].Paid; paid != 0 || b.Paid != 0 {
				change.Imported[currency] = &wallet.Imported{
					ID: doc.Key("import", p.uid)[:16], Paid: paid, Value: after.Values[currency], ValueBefore: before.Values[currency],
					Country: after.Country,
				}
			}
		}
		for _, id := range gained {
			change.Unlock = append(change.Unlock, wallet.Unlock{ID: id, Until: after.Entitlements[id].ExpiresAt})
		}
		posted, err := t.Post(request, wallet.Content(key), func() (wallet.Change, error) { return change, nil })
		if err != nil {
			return outcome{}, err
		}
		if p.wallet == p.uid {
			after.EntryID = posted.EntryID
		}
		for _, id := range lost {
			t.Entitlement(p.wallet, id).Remove(before.Entitlements[id])
		}
		for _, unlock := range change.Unlock {
			after.Entitlements[unlock.ID] = wallet.Cause{EntryID: posted.EntryID, ExpiresAt: unlock.Until}
		}
	}
	if has("", accountTokenField) {
		w.Tokens = slices.DeleteFunc(w.Tokens, func(token string) bool {
			return slices.Contains(before.Tokens, doc.Key(token)) || slices.Contains(p.tokens, token)
		})
		w.Tokens = append(w.Tokens, p.tokens...)
	}
	for _, b := range after.Balances {
		w.Purchased = w.Purchased || b.Paid > 0
	}
	t.Touch(wallet.Path(p.wallet)) // so that an erasure can't slip in between
	*before = after
	writes := 2 + len(changes) + len(gained) + len(lost)
	revoked := slices.DeleteFunc(lost, func(id string) bool { _, kept := after.Entitlements[id]; return kept })
	return outcome{status: changed, changes: changes, revoked: len(revoked), writes: writes}, nil
}

// updated returns a copy with what the row says. A column that the file lacks
// changes nothing, and an empty cell is zero. Paid coins that the row gives no
// value keep the price per coin that they had.
func (i imported) updated(p player, has func(currency, field string) bool) (imported, error) {
	before := i
	i.Balances, i.Values = wallet.Balances{}, map[string]wallet.Money{}
	for currency := range before.Balances.Plus(p.balances) {
		b := before.Balances[currency]
		if has(currency, paidField) {
			b.Paid = p.balances[currency].Paid
		}
		if has(currency, freeField) {
			b.Free = p.balances[currency].Free
		}
		i.Balances[currency] = b
		if micros, valued := p.values[currency]; valued {
			i.Values[currency] = wallet.Money{Micros: micros, Currency: p.valueCurrency}
		} else if old, valued := before.Values[currency]; valued && b.Paid > 0 {
			micros := new(big.Int).Mul(big.NewInt(old.Micros), big.NewInt(b.Paid))
			if !micros.Quo(micros, big.NewInt(before.Balances[currency].Paid)).IsInt64() {
				return i, fmt.Errorf("its paid %s would be worth too much at their earlier price; give the row a paidValue", currency)
			}
			i.Values[currency] = wallet.Money{Micros: micros.Int64(), Currency: old.Currency}
		}
	}
	if has("", countryField) {
		i.Country = p.country
	}
	i.Balances = i.Balances.NonZero()
	if has("", entitlementsField) {
		causes := map[string]wallet.Cause{}
		for id, end := range p.entitlements {
			causes[id] = wallet.Cause{EntryID: i.Entitlements[id].EntryID, ExpiresAt: end}
		}
		i.Entitlements = causes
	}
	if has("", accountTokenField) {
		i.Tokens = nil
		for _, token := range p.tokens {
			i.Tokens = append(i.Tokens, doc.Key(token))
		}
	}
	return i, nil
}

// changedIDs lists the entitlements of a that b lacks, or has with another end.
func changedIDs(a, b map[string]wallet.Cause) (ids []string) {
	for _, id := range slices.Sorted(maps.Keys(a)) {
		if other, ok := b[id]; !ok || !other.ExpiresAt.Equal(a[id].ExpiresAt) {
			ids = append(ids, id)
		}
	}
	return ids
}
