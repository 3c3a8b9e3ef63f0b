package apple

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// Each a day short of Apple's window.
const (
	productionReach = 179 * 24 * time.Hour
	sandboxReach    = 29 * 24 * time.Hour
)

const pagesPerPass = 500 // of 20 notifications each

// notification is the payload of an App Store Server Notification V2.
type notification struct {
	Type    string `json:"notificationType"`
	Subtype string `json:"subtype"`
	UUID    string `json:"notificationUUID"`
	Signed  millis `json:"signedDate"`
	Data    struct {
		status
		AppAppleID  int64  `json:"appAppleId"`
		BundleID    string `json:"bundleId"`
		Environment string `json:"environment"`
	} `json:"data"`
}

// ReadNotice implements store.NoticeReader. A bad signature is invalid_receipt;
// what Apple did sign but we can't use is invalid_request; and one of our bundle
// ids with another appAppleId, which is a slip in the configuration, app_not_allowed.
func (c *Client) ReadNotice(payload []byte) (purchase.Notice, error) {
	var n notification
	if err := c.verifier.read(redact.Secret(payload), &n); err != nil {
		return purchase.Notice{}, unreadable("the notification", err)
	}
	if n.Type == "" {
		return purchase.Notice{}, fault.New(fault.InvalidRequest, "the signedPayload has no notificationType")
	}
	notice := purchase.Notice{ID: n.UUID, Type: n.Type}
	if n.Subtype != "" {
		notice.Type += "/" + n.Subtype
	}
	if n.Data.Transaction == "" {
		return notice, nil
	}
	app, listed := c.app(n.Data.BundleID)
	if !listed {
		notice.Type += " for another bundleId"
		return notice, nil
	}
	if n.Data.Environment == Production && n.Data.AppAppleID != app.AppAppleID { // the sandbox leaves it out
		return purchase.Notice{}, fault.New(fault.AppNotAllowed, "Apple gives %s the appAppleId %d, and the configuration another", app.BundleID, n.Data.AppAppleID)
	}
	p, err := c.notified(n)
	if err != nil {
		return purchase.Notice{}, err
	}
	notice.Signed = &p
	return notice, nil
}

// notified reads the JWS inside a notification, which its signature doesn't vouch for.
func (c *Client) notified(n notification) (purchase.Purchase, error) {
	var t transaction
	if err := c.verifier.read(n.Data.Transaction, &t); err != nil {
		return purchase.Purchase{}, unreadable("the notification's transaction", err)
	}
	p, err := t.purchase()
	switch {
	case err != nil:
		return purchase.Purchase{}, fault.New(fault.InvalidRequest, "the notification's transaction is refused: %v", err)
	case p.App != n.Data.BundleID || p.Environment != n.Data.Environment:
		return purchase.Purchase{}, fault.New(fault.InvalidRequest, "the notification's transaction is of another app or environment")
	case n.Signed <= 0:
		return purchase.Purchase{}, fault.New(fault.InvalidRequest, "the notification has no signedDate")
	}
	if p.Kind == purchase.Subscription {
		r, err := c.renewalOf(p, n.Data.Renewal)
		if err != nil {
			return purchase.Purchase{}, unreadable("the notification's renewal information", err)
		}
		p = withStatus(p, n.Data.Status, r)
	}
	return asNotified(p, n.Type, n.Signed.time()), nil
}

func unreadable(what string, err error) error {
	reason := fault.InvalidReceipt
	if errors.Is(err, errPayload) || errors.Is(err, errOtherRenewal) {
		reason = fault.InvalidRequest
	}
	return fault.New(reason, "%s is refused: %v", what, err)
}

// Feeds implements store.FeedReader.
func (c *Client) Feeds() []purchase.Feed {
	var feeds []purchase.Feed
	for _, app := range c.cfg.Apps {
		feeds = append(feeds,
			purchase.Feed{App: app.BundleID, Environment: Production, Reach: productionReach, MaxPages: pagesPerPass},
			purchase.Feed{App: app.BundleID, Environment: Sandbox, Reach: sandboxReach, MaxPages: pagesPerPass})
	}
	return feeds
}

// ReadFeed implements store.FeedReader, with the notifications that Apple could
// not deliver. Every page needs the first one's times. A refused page token is
// invalid_request.
func (c *Client) ReadFeed(ctx context.Context, feed purchase.Feed, from, to time.Time, page string) ([]purchase.Notice, string, error) {
	if err := c.admit(feed.App, feed.Environment); err != nil {
		return nil, "", err
	}
	if from.UnixMilli() >= to.UnixMilli() {
		return nil, "", nil // Apple refuses an empty span
	}
	path := "/v1/notifications/history"
	if page != "" {
		path += "?paginationToken=" + url.QueryEscape(page)
	}
	var answer struct {
		Next    string `json:"paginationToken"`
		HasMore *bool  `json:"hasMore"`
		Items   []struct {
			Payload redact.Secret `json:"signedPayload"`
		} `json:"notificationHistory"`
	}
	body := fmt.Appendf(nil, `{"startDate":%d,"endDate":%d,"onlyFailures":true}`, from.UnixMilli(), to.UnixMilli())
	if failed := c.call(ctx, feed.App, feed.Environment, path, body, &answer); failed != nil {
		if page != "" && slices.Contains(codesBadPage, failed.code) {
			return nil, "", fault.New(fault.InvalidRequest, "the App Store no longer accepts this page token").Because(failed)
		}
		return nil, "", failed.outage()
	}
	more := answer.HasMore != nil && *answer.HasMore
	// Taking either for the last page would move the caller's cursor past unread refunds.
	if answer.HasMore == nil && answer.Items == nil || more && answer.Next == "" {
		return nil, "", senseless(errors.New("a page that neither ends the history nor continues it"))
	}
	var notices []purchase.Notice
	for _, item := range answer.Items {
		notice, err := c.ReadNotice([]byte(item.Payload))
		if fault.Is(err, fault.AppNotAllowed) {
			return nil, "", senseless(err) // to be read again once the configuration is mended
		}
		if err != nil {
			notice = purchase.Notice{ID: doc.Key("apple notification", string(item.Payload)), Type: "unreadable: " + fault.From(err).Message}
		}
		notices = append(notices, notice)
	}
	if !more {
		return notices, "", nil
	}
	return notices, answer.Next, nil
}
