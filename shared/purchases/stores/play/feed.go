package play

import (
	"context"
	"net/http"
	"time"

	publisher "google.golang.org/api/androidpublisher/v3"

	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

const (
	feedReach         = 29 * 24 * time.Hour // a day short of Play's window
	pagesPerPass      = 12                  // Play allows 30 in 30 seconds, and 6,000 a day
	withSubscriptions = 1
)

// Feeds implements store.FeedReader.
func (c *Client) Feeds() []purchase.Feed {
	var feeds []purchase.Feed
	for _, app := range c.packages {
		feeds = append(feeds, purchase.Feed{App: app, Reach: feedReach, MaxPages: pagesPerPass})
	}
	return feeds
}

// ReadFeed implements store.FeedReader. A refused page token is invalid_request.
func (c *Client) ReadFeed(ctx context.Context, feed purchase.Feed, from, to time.Time, page string) ([]purchase.Notice, string, error) {
	if err := c.admitApp(feed.App); err != nil {
		return nil, "", err
	}
	call := c.voided(feed.App).StartTime(from.UnixMilli())
	// Play refuses an end that is in its future, and our clock may be ahead. Its default is now.
	if to.Before(c.now().Add(-time.Minute)) {
		call.EndTime(to.UnixMilli())
	}
	if page != "" {
		call.Token(page)
	}
	answer, failed := get(ctx, call)
	if failed != nil {
		if page != "" && failed.status == http.StatusBadRequest {
			return nil, "", fault.New(fault.InvalidRequest, "Google Play no longer accepts this page token").Because(failed)
		}
		return nil, "", c.outage(failed)
	}
	var notices []purchase.Notice
	for _, row := range answer.VoidedPurchases {
		notices = append(notices, voidedNotice(feed.App, row))
	}
	if answer.TokenPagination == nil {
		return notices, "", nil
	}
	return notices, answer.TokenPagination.NextPageToken, nil
}

// voided leaves out a row's source and reason: Google documents them both as
// text and as numbers, and text would make the whole page unreadable.
func (c *Client) voided(app string) *publisher.PurchasesVoidedpurchasesListCall {
	return c.api.Purchases.Voidedpurchases.List(app).Type(withSubscriptions).IncludeQuantityBasedPartialRefund(true).
		Fields("tokenPagination", "voidedPurchases(purchaseToken,orderId,voidedTimeMillis,voidedQuantity)")
}
