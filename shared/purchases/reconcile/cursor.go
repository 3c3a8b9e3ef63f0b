package reconcile

import (
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

const (
	// A store can list an event some time after it happened, so windows overlap.
	feedOverlap = time.Hour
	maxSeen     = 2000
)

// feedCursor is how far a store's feed has been read.
type feedCursor struct {
	Through time.Time `firestore:"through,omitempty"` // the end of the last whole window

	// The window being read, if one was left unfinished.
	From time.Time `firestore:"from,omitempty"`
	To   time.Time `firestore:"to,omitempty"`
	Page string    `firestore:"page,omitempty"`

	Seen     []string `firestore:"seen,omitempty"` // the latest notices, so that the overlap costs no reads
	Revision int64    `firestore:"revision"`
}

func openCursor(t wallet.Tx, store purchase.Store, feed purchase.Feed) *feedCursor {
	return doc.Open[feedCursor](t.Tx, doc.PathOf("coinCursors", doc.Key(string(store), feed.App, feed.Environment)))
}

// nextWindow returns the window of a feed to read next.
func nextWindow(t wallet.Tx, store purchase.Store, feed purchase.Feed) feedCursor {
	c := *openCursor(t, store, feed)
	if c.Page == "" {
		c.From, c.To = c.Through.Add(-feedOverlap), t.Now
		if oldest := t.Now.Add(-feed.Reach); c.From.Before(oldest) {
			c.From = oldest
		}
	}
	return c
}

// afterNotices returns c after these notices were dealt with.
func (c feedCursor) afterNotices(noticeIDs []string) feedCursor {
	c.Seen = slices.Concat(c.Seen, noticeIDs)
	c.Seen = c.Seen[max(len(c.Seen)-maxSeen, 0):]
	return c
}

// afterPage returns c after a whole page was dealt with.
func (c feedCursor) afterPage(nextPage string) feedCursor {
	c.Page = nextPage
	if nextPage == "" {
		c.Through = c.To
	}
	return c
}

// saveCursor stores c as the next revision. It reports false if another pass
// got there first.
func saveCursor(t wallet.Tx, store purchase.Store, feed purchase.Feed, c feedCursor) bool {
	stored := openCursor(t, store, feed)
	if stored.Revision != c.Revision {
		return false
	}
	*stored = c
	stored.Revision++
	return true
}

// storePause is a store's Retry-After, kept for the passes that follow.
type storePause struct {
	Until time.Time `firestore:"until"`
}

// pauseStore leaves an API alone for wait, if that is positive, and returns
// when it may next be called.
func pauseStore(t wallet.Tx, api string, wait time.Duration) time.Time {
	const longest = 24 * time.Hour
	p := doc.Open[storePause](t.Tx, doc.PathOf("coinCursors", "pause-"+api))
	if until := t.Now.Add(min(wait, longest)).Truncate(time.Millisecond); wait > 0 && until.After(p.Until) {
		p.Until = until
	}
	return p.Until
}
