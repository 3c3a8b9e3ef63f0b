package wallet

import (
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// Usage is how many units of an item with a limit a wallet has bought, in the
// latest window in which it bought any.
type Usage struct {
	Count int64     `firestore:"count"`
	From  time.Time `firestore:"from"` // the first of those purchases
	At    time.Time `firestore:"at"`   // and the last
}

// Usage opens uid's usage of an item.
func (t Tx) Usage(uid, itemID string) *Usage {
	t.Wallet(uid)
	return doc.Open[Usage](t.Tx, doc.PathOf(Under(uid, Limits), itemID))
}

// Remaining returns how many more units may be bought now, and when the count
// starts again. That is zero for a limit that never does.
func (u Usage) Remaining(c *catalog.Catalog, limit catalog.Limit, now time.Time) (units int64, resetsAt time.Time) {
	start, end := c.Window(limit.Per, now)
	if u.At.Before(start) {
		return limit.Count, end
	}
	return max(limit.Count-u.Count, 0), end
}

// Add counts more units. Of two different windows, only the later one is kept.
// Units dated earlier count in it too, since an instance's clock may be behind.
func (u *Usage) Add(c *catalog.Catalog, limit catalog.Limit, more Usage) {
	if start, _ := c.Window(limit.Per, more.At); u.Count == 0 || u.At.Before(start) {
		*u = more
		return
	}
	u.Count += more.Count
	if more.At.After(u.At) {
		u.At = more.At
	}
}

func limitReached(itemID string, remaining int64, resetsAt time.Time) error {
	details := map[string]any{"itemId": itemID, "remaining": remaining}
	if !resetsAt.IsZero() {
		details["resetsAt"] = resetsAt
	}
	return fault.New(fault.LimitReached, "the limit on %s allows %d more", itemID, remaining).With(details)
}
