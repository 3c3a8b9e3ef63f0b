package credit

import (
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Queries find what a decision should be about. They are never evidence for
// one, since a commit can't make sure that their results still hold.

const inboxPageSize = 50 // during an outage, a pass reads one page of each queue

// RecordPath names a purchase's record.
func RecordPath(receiptID string) doc.Path { return doc.PathOf(records, receiptID) }

// LicensePath names a license.
func LicensePath(licenseID string) doc.Path { return doc.PathOf(licenses, licenseID) }

// Waiting finds the pending and held purchases that wait for any of the names
// that Register returns.
func Waiting(names ...string) (queries []doc.Query) {
	for chunk := range slices.Chunk(names, doc.MaxIn) {
		queries = append(queries, doc.Where(records, "waitsFor", doc.In, chunk))
	}
	return queries
}

// AllRecords finds every purchase after the one with an id, which may be empty.
func AllRecords(afterID string) doc.Query {
	q := doc.All(records)
	if afterID != "" {
		q.After = RecordPath(afterID)
	}
	return q
}

// PurchasedSince finds the paid purchases from a time on, oldest first.
func PurchasedSince(from time.Time) doc.Query {
	return doc.Where(records, "purchasedAt", doc.AtLeast, from)
}

// HeldRecords finds the purchases that are paid and not credited.
func HeldRecords() doc.Query { return doc.Where(records, "status", doc.Equal, string(Held)) }

// UnmatchedRefunds finds the refunds that support has to look at, newest first.
func UnmatchedRefunds() doc.Query {
	q := doc.All(unmatchedRefunds)
	q.OrderBy, q.Descending = "at", true
	return q
}

// DueRecords finds owed consumes, and pending and held purchases to ask about.
func DueRecords(by time.Time) doc.Query { return doc.Where(records, "dueAt", doc.AtMost, by) }

// NextBlocked finds one record of the next group that the configuration holds.
// The records of a group have the same Basis.
func NextBlocked(after string) doc.Query {
	q := doc.Where(records, "blockedBy", doc.Above, after)
	q.Limit = 1
	return q
}

// BlockedBy finds the records of a group.
func BlockedBy(basis string) doc.Query { return doc.Where(records, "blockedBy", doc.Equal, basis) }

// OldestOwed finds the consume that has been owed longest.
func OldestOwed(now time.Time) doc.Query {
	q := doc.Where(records, "owedSince", doc.AtMost, now)
	q.Limit = 1
	return q
}

// DueLicenses finds subscriptions to ask about.
func DueLicenses(by time.Time) doc.Query { return doc.Where(licenses, "dueAt", doc.AtMost, by) }

// DueInbox finds the claims to try in one queue of a store's API, in the order to try them.
func DueInbox(api string, queue InboxQueue, by time.Time) doc.Query {
	q := doc.Where(inbox, "position", doc.AtMost, inboxPosition(api, queue, triedTurn, by))
	q.After, q.AfterValue = doc.PathOf(inbox, "0"), inboxPosition(api, queue, 0, time.Time{})
	q.Limit = inboxPageSize
	return q
}

// DueFormat1Inbox finds the claims to try that format 1 left.
func DueFormat1Inbox(by time.Time) doc.Query {
	q := doc.Where(inbox, "dueAt", doc.AtMost, by)
	q.Limit = inboxPageSize
	return q
}

// Expired finds the rejections and the inbox rows to delete.
func Expired(now time.Time) []doc.Query {
	return []doc.Query{doc.Where(rejections, "expireAt", doc.AtMost, now), doc.Where(inbox, "expireAt", doc.AtMost, now)}
}

// Related finds this package's documents about one player or some purchases.
type Related struct {
	Purchases, Licenses, Rejections, Inbox, Actions doc.Query
}

// OfPlayer finds what names uid.
func OfPlayer(uid string) Related {
	return Related{
		Purchases:  doc.Where(records, "owner", doc.Equal, uid),
		Licenses:   doc.Where(licenses, "owner", doc.Equal, uid),
		Rejections: doc.Where(rejections, "uid", doc.Equal, uid),
		Inbox:      doc.Where(inbox, "uid", doc.Equal, uid),
		Actions:    operator.Involving(uid),
	}
}

// LatestPaid finds uid's paid purchases, newest first.
func LatestPaid(uid string) doc.Query {
	q := OfPlayer(uid).Purchases
	q.OrderBy, q.Descending = "purchasedAt", true
	return q
}

// WithRefunds finds uid's purchases that were refunded in full or in part.
func WithRefunds(uid string) doc.Query {
	q := OfPlayer(uid).Purchases
	q.OrderBy, q.After, q.AfterValue = "refunded.parts", RecordPath("0"), int64(1) // "0" sorts before every id
	return q
}

// Unpaid finds the summaries of uid's purchases that may never have been paid. They have their records' ids.
func Unpaid(uid string) doc.Query {
	return doc.Where(wallet.Under(uid, summaries), "status", doc.In, []string{string(Pending), string(Cancelled)})
}

// OfLicenses finds what is about any of at most doc.MaxIn purchases or
// subscriptions, by LicenseID. Licenses is left out: those are the ids.
func OfLicenses(ids []string) Related {
	about := func(collection string) doc.Query { return doc.Where(collection, "licenseId", doc.In, ids) }
	return Related{Purchases: about(records), Rejections: about(rejections), Inbox: about(inbox), Actions: about(operator.Collection)}
}

// EntriesFor finds a wallet's entries for any of at most doc.MaxIn purchases.
func EntriesFor(uid string, receiptIDs []string) doc.Query {
	return doc.Where(wallet.Under(uid, wallet.Entries), "receiptId", doc.In, receiptIDs)
}

// RecordsOfTransaction finds the records that have a store's transaction id.
func RecordsOfTransaction(id string) doc.Query {
	return doc.Where(records, "transactionId", doc.Equal, id)
}

// RecordsOfOrder finds the records of a store's order.
func RecordsOfOrder(orderID string) doc.Query {
	return doc.Where(records, "orderId", doc.Equal, orderID)
}
