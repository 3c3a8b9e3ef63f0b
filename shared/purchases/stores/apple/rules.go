package apple

import (
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// Rules says how the App Store differs from other stores.
var Rules = purchase.Rules{
	OneProductAtATime:   true,
	AnyRefundEndsAccess: true,
	Merge:               merge,
}

// merge keeps a grace period or an end, which only some of Apple's reports show.
// What is kept of an older report keeps its date, so that a late one can still win.
func merge(newer, older purchase.Purchase) purchase.Purchase {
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
	return newer
}
