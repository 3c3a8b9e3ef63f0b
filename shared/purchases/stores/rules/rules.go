// Package rules has the purchase.Rules of the stores that aren't plain.
//
// They are apart from the stores' folders because a decision on a stored purchase
// needs them even in a function that links no store's client, such as eraseWallet.
package rules

import (
	"cmp"

	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// Of gives each store's rules. A store that isn't listed is a plain one.
var Of = map[purchase.Store]purchase.Rules{
	"google_play": {RefundsUnfinished: true, RefundsByOrder: true, OneReceiptPerSubscription: true, AlwaysNamesPlan: true, Keep: keepOrigin},
	"app_store":   {SignsReceipts: true, AnyRefundEndsAccess: true, Keep: keepAccess},
}

// keepOrigin is needed because Play drops what it says of an earlier subscription once the new one is acknowledged.
func keepOrigin(newer *purchase.Purchase, older purchase.Purchase) {
	newer.AccountToken, newer.Replaces = cmp.Or(newer.AccountToken, older.AccountToken), cmp.Or(newer.Replaces, older.Replaces)
}

// keepAccess keeps a grace period or an end, which only some of Apple's reports show.
// What is kept of an older report keeps its date, so that a late one can still win.
func keepAccess(newer *purchase.Purchase, older purchase.Purchase) {
	newer.Upgraded = newer.Upgraded || older.Upgraded
	if older.PaidFor.Until.After(newer.PaidFor.Until) {
		newer.PaidFor = older.PaidFor // what was paid for never shrinks
	}
	switch {
	case newer.Ended:
	case older.Ended && !newer.ExpiresAt.After(older.ExpiresAt):
		newer.Ended, newer.AsOf = true, older.AsOf
	case older.ExpiresAt.After(newer.ExpiresAt):
		newer.ExpiresAt, newer.AsOf = older.ExpiresAt, older.AsOf
	}
}
