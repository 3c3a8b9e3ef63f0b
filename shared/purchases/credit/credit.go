// Package credit takes a store's purchases into wallets. It keeps a record of
// each purchase, finds its owner, credits it once, and follows its refunds.
//
// Everything here is a pure decision, as in package wallet. No code tests which
// store a purchase is from: what differs is in purchase.Rules.
//
// Start with claim.go, which has the ways in, and then decide.go, where they all
// lead. A record changes only in updateRecord and a license only in
// updateLicense, which keep the wallet and its entitlements in step.
package credit

import (
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// The collections. docs/data.md describes them.
const (
	records    = "coinReceipts"
	licenses   = "coinLicenses"
	orders     = "coinOrders"
	firstPlans = "coinPlans"
	rejections = "coinRejections"
	inbox      = "coinInbox"

	unmatchedRefunds = "coinUnmatchedRefunds"

	summaries = "purchases" // under a wallet
)

// clockSkew is how far apart two systems may date one event.
const clockSkew = time.Minute

// Tx is the stored state and the settings, as one decision sees them.
type Tx struct {
	wallet.Tx
	Config *config.Config
	Rules  map[purchase.Store]purchase.Rules
	// Histories are those that earlier runs of the decision asked for.
	Histories []History
	// Accounts says, of the buyers that earlier runs asked about, whether their accounts exist.
	Accounts map[string]bool
}

func open[T any](t Tx, collection, id string) *T {
	return doc.Open[T](t.Tx.Tx, doc.PathOf(collection, id))
}

// nextTry is when to try again something that has waited since a time. The wait
// is half of its age, so that no counter is needed.
func (t Tx) nextTry(since time.Time) time.Time {
	const week = 7 * 24 * time.Hour
	age, longest := t.Now.Sub(since), time.Hour
	if age > week {
		longest = 24 * time.Hour
	}
	return t.Now.Add(min(max(age/2, time.Second), longest)).Truncate(time.Millisecond)
}

// earlier returns the earlier of two times, unless limit is zero.
func earlier(t, limit time.Time) time.Time {
	if !limit.IsZero() && limit.Before(t) {
		return limit
	}
	return t
}

// with returns a new list that has value, at its end if list lacks it.
func with(list []string, value string) []string {
	if slices.Contains(list, value) {
		return slices.Clone(list)
	}
	return append(slices.Clip(list), value)
}
