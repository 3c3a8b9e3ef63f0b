package operator

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// Owned is a document outside the wallets that belongs to a player.
type Owned interface{ OwnerUID() string }

// EffectOf reads an action's effect from the documents that its decision changed,
// so no action has to describe itself. That decision must be the only one on t.
// What would have happened anyway, such as an expiry or a refill, is left out.
// later is the access that the action changes after this commit.
func EffectOf(t wallet.Tx, later []api.AccessChange) api.Effect {
	before := wallet.Tx{Tx: t.AsRead(), Catalog: t.Catalog}
	e := api.Effect{Access: slices.Clone(later)}
	for _, w := range doc.Versions[*wallet.Wallet](t.Tx) {
		uid := w.Path.ID()
		had, _ := before.Refilled(uid)
		has, _ := t.Refilled(uid)
		e.Coins = append(e.Coins, coinChanges(uid, had, has)...)
	}
	for _, access := range doc.Versions[*wallet.Entitlement](t.Tx) {
		uid, id := access.Path.Parent().ID(), access.Path.ID()
		if change := compareAccess(before.Entitlement(uid, id), access.After, t.Now); change != "" {
			e.Access = append(e.Access, api.AccessChange{UID: uid, ID: id, Change: change, Until: access.After.ExpiresAt})
		}
	}
	for _, owned := range doc.Versions[Owned](t.Tx) {
		if from, to := owned.Before.OwnerUID(), owned.After.OwnerUID(); from != "" && from != to {
			e.Owners = append(e.Owners, api.OwnerChange{From: from, To: to})
		}
	}
	if row := recorded(t.Tx); row != nil {
		e.ReceiptID = row.ReceiptID
	}
	slices.SortStableFunc(e.Coins, func(a, b api.CoinChange) int { return cmp.Compare(a.UID, b.UID) })
	slices.SortFunc(e.Access, func(a, b api.AccessChange) int { return cmp.Or(cmp.Compare(a.UID, b.UID), cmp.Compare(a.ID, b.ID)) })
	e.Fingerprint = fingerprint(e)
	return e
}

func coinChanges(uid string, before, after wallet.Balances) (changes []api.CoinChange) {
	debt := func(b wallet.Balance) int64 { return max(-b.Total(), 0) }
	differences := after.Plus(before.Negated()).NonZero()
	for _, currency := range slices.Sorted(maps.Keys(differences)) {
		d := differences[currency]
		changes = append(changes, api.CoinChange{UID: uid, Currency: currency, Paid: d.Paid, Free: d.Free, Debt: max(debt(after[currency])-debt(before[currency]), 0)})
	}
	return changes
}

func compareAccess(before, after *wallet.Entitlement, now time.Time) string {
	outlasts := func(a, b *wallet.Entitlement) bool {
		return b.ExpiresAt != nil && (a.ExpiresAt == nil || a.ExpiresAt.After(*b.ExpiresAt))
	}
	switch had, has := before.Live(now), after.Live(now); {
	case has && !had:
		return "gained"
	case had && !has:
		return "lost"
	case has && outlasts(after, before):
		return "longer"
	case has && outlasts(before, after):
		return "shorter"
	}
	return ""
}

// fingerprint leaves out when access ends, since that may count from the moment of the commit.
// It starts with the purchase's id, so that a retry can tell which of an order's purchases it is about.
func fingerprint(e api.Effect) string {
	e.Access = slices.Clone(e.Access)
	for i := range e.Access {
		e.Access[i].Until = nil
	}
	return e.ReceiptID + catalog.Fingerprint(e)
}

// recorded returns the audit row of the success that the decision is about to commit, or nil.
func recorded(tx *doc.Tx) *Action {
	for _, row := range doc.Versions[*Action](tx) {
		if row.Before.Outcome != "ok" && row.After.Outcome == "ok" {
			return row.After
		}
	}
	return nil
}

// Confirm voids a decision whose action succeeds with another effect than the one expected.
func Confirm(t wallet.Tx, expected string, later []api.AccessChange) {
	if recorded(t.Tx) != nil && EffectOf(t, later).Fingerprint != expected {
		t.Fail(ErrOutcomeChanged())
	}
}

// ErrOutcomeChanged is the answer to an action that no longer matches its dry run.
func ErrOutcomeChanged() *fault.Error {
	return fault.New(fault.OutcomeChanged, "something has changed since the dry run, so this would now have another effect; look at a new dry run")
}
