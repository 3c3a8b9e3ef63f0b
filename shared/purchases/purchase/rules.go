package purchase

import "cmp"

// Rules says how a store departs from a plain one. A plain store has the zero
// Rules: a lookup tells all about a purchase, refunds included, and the store
// expects nothing afterwards.
type Rules struct {
	// SignsReceipts is set if nobody can make a receipt up. Otherwise lookups of
	// unknown receipts are limited, and given up after a while.
	SignsReceipts bool
	// RefundsUnfinished is set if the store refunds a purchase that isn't consumed
	// or acknowledged. Such a purchase must have a Token.
	RefundsUnfinished bool
	// RefundsByOrder is set if its refunds name an order, as a Void, and not a purchase.
	RefundsByOrder bool
	// OneReceiptPerSubscription is set if one receipt stands for every period, and
	// a change of plan replaces it for good. Otherwise a subscription goes on
	// through its changes of plan, and each new product ends the one before.
	OneReceiptPerSubscription bool
	// AnyRefundEndsAccess is set if a partial refund ends access too.
	AnyRefundEndsAccess bool
	// AlwaysNamesPlan is set if the store names a plan for every sale, and not only
	// for one that differs from the product's usual terms.
	AlwaysNamesPlan bool
	// Keep adds to the newer of two reports what only the older one shows. It may be nil.
	Keep func(newer *Purchase, older Purchase)
}

// Merge returns the newer of two reports of a purchase, with what only the older one shows.
func (r Rules) Merge(newer, older Purchase) Purchase {
	newer.Price = cmp.Or(newer.Price, older.Price) // it may be fetched apart
	newer.Consumed, newer.Acknowledged = newer.Consumed || older.Consumed, newer.Acknowledged || older.Acknowledged
	if !older.OrderedAt.IsZero() && older.OrderedAt.Before(cmp.Or(newer.OrderedAt, newer.PurchasedAt)) {
		newer.OrderedAt = older.OrderedAt
	}
	if r.Keep != nil {
		r.Keep(&newer, older)
	}
	return newer
}
