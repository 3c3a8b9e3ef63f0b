package importer

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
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
	At           time.Time               `firestore:"at"`               // of the first import
}

func openImported(t wallet.Tx, uid string) *imported {
	return doc.Open[imported](t.Tx, doc.PathOf("coinImports", doc.Key("import", uid)))
}

// outcome is what became of one player's row.
type outcome struct {
	status  status
	changes wallet.Balances
	since   time.Time // for transferred: when the player was first imported
}

type status int

const (
	unchanged status = iota
	changed
	erased
	transferred // the row needs the wallet that received this one
	moving
)

// task is a row, and the wallet that it goes to.
type task struct {
	player
	wallet   string
	followed bool // any transfers have been followed already
}

// decide brings one player's wallet in line with their row. has says which
// columns the file has. It is pure.
func decide(t wallet.Tx, p task, has func(currency, field string) bool, attempt string) (outcome, error) {
	w, before := t.Wallet(p.wallet), openImported(t, p.uid)
	after := before.updated(p.player, has)
	changes := after.Balances.Plus(before.Balances.Negated())
	for currency := range changes {
		if changes[currency] == (wallet.Balance{}) && after.Values[currency] == before.Values[currency] {
			delete(changes, currency)
		}
	}
	gained, lost := changedIDs(after.Entitlements, before.Entitlements), changedIDs(before.Entitlements, after.Entitlements)
	needsEntry := len(changes)+len(gained)+len(lost) > 0

	switch {
	case !needsEntry && slices.Equal(after.Tokens, before.Tokens):
		return outcome{status: unchanged}, nil
	case wallet.IsErased(p.wallet) || wallet.IsErased(w.MovingTo) || before.Revision > 0 && !w.Exists():
		return outcome{status: erased}, nil
	case w.MovingTo != "":
		return outcome{status: moving}, nil
	case w.Transfers > 0 && before.Revision > 0 && !p.followed:
		return outcome{status: transferred, since: before.At}, nil
	}

	after.Revision, after.At = before.Revision+1, cmp.Or(before.At, t.Now)
	if needsEntry {
		key := doc.Key(p.uid, strconv.FormatInt(after.Revision, 10))
		request := wallet.Request{UID: p.wallet, Kind: wallet.Import, Key: key, Attempt: attempt, MayCreate: true}
		_, err := t.Post(request, wallet.Content(key), func() (wallet.Change, error) {
			return wallet.Change{Exact: changes, Also: func(entryID string, entries []wallet.Entry) {
				for i, e := range entries {
					if paid := after.Balances[e.Currency].Paid; paid != 0 || e.Paid != 0 {
						entries[i].Imported = &wallet.Imported{
							ID: doc.Key("import", p.uid)[:16], Paid: paid, Value: after.Values[e.Currency], ValueBefore: before.Values[e.Currency],
						}
					}
				}
				entries[0].Unlocks = gained
				for _, id := range lost {
					t.Entitlement(p.wallet, id).Remove(before.Entitlements[id])
				}
				for _, id := range gained {
					after.Entitlements[id] = wallet.Cause{EntryID: entryID, ExpiresAt: after.Entitlements[id].ExpiresAt}
					t.Entitlement(p.wallet, id).Add(after.Entitlements[id])
				}
			}}, nil
		})
		if err != nil {
			return outcome{}, err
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
	return outcome{status: changed, changes: changes}, nil
}

// updated returns a copy with what the row says. A column that the file lacks
// changes nothing, and an empty cell is zero.
func (i imported) updated(p player, has func(currency, field string) bool) imported {
	i.Balances, i.Values = i.Balances.Plus(nil), maps.Collect(maps.All(i.Values))
	for currency := range i.Balances.Plus(p.balances) {
		b := i.Balances[currency]
		if has(currency, paidField) {
			if b.Paid != p.balances[currency].Paid {
				delete(i.Values, currency) // it was the value of another amount
			}
			b.Paid = p.balances[currency].Paid
		}
		if has(currency, freeField) {
			b.Free = p.balances[currency].Free
		}
		if micros, valued := p.values[currency]; valued && b.Paid > 0 {
			i.Values[currency] = wallet.Money{Micros: micros, Currency: p.valueCurrency}
		} else if has(currency, paidValueField) {
			delete(i.Values, currency)
		}
		i.Balances[currency] = b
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
	return i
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
