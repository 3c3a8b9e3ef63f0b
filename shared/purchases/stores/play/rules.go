package play

import (
	"cmp"

	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// Rules says how Google Play differs from other stores.
var Rules = purchase.Rules{
	RefundsUnfinished:         true,
	RefundsByOrder:            true,
	OneReceiptPerSubscription: true,
	AlwaysNamesPlan:           true,
	Merge: func(newer, older purchase.Purchase) purchase.Purchase {
		// Play drops what it says of an earlier subscription once the new one is acknowledged.
		newer.AccountToken, newer.Replaces = cmp.Or(newer.AccountToken, older.AccountToken), cmp.Or(newer.Replaces, older.Replaces)
		newer.Consumed, newer.Acknowledged = newer.Consumed || older.Consumed, newer.Acknowledged || older.Acknowledged
		newer.Price = cmp.Or(newer.Price, older.Price) // it is fetched apart
		if !older.OrderedAt.IsZero() && older.OrderedAt.Before(cmp.Or(newer.OrderedAt, newer.PurchasedAt)) {
			newer.OrderedAt = older.OrderedAt
		}
		return newer
	},
}
