package play

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	publisher "google.golang.org/api/androidpublisher/v3"

	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/jsonlimit"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

const fullRefund = 1

var voidedKinds = map[int]purchase.Kind{1: purchase.Subscription, 2: purchase.OneTime}

// notification is a real-time developer notification.
type notification struct {
	PackageName  string      `json:"packageName"`
	EventTime    json.Number `json:"eventTimeMillis"` // quoted or not
	Subscription *event      `json:"subscriptionNotification"`
	OneTime      *event      `json:"oneTimeProductNotification"`
	Voided       *event      `json:"voidedPurchaseNotification"`
	RefundReview *struct{}   `json:"pendingRefundReviewNotification"`
	Test         *struct{}   `json:"testNotification"`
}

type event struct {
	Type        int           `json:"notificationType"`
	Token       redact.Secret `json:"purchaseToken"`
	OrderID     string        `json:"orderId"`
	ProductType int           `json:"productType"`
	RefundType  int           `json:"refundType"`
}

// ReadNotice implements store.NoticeReader.
func (c *Client) ReadNotice(payload []byte) (purchase.Notice, error) {
	if err := jsonlimit.Check("the message", payload); err != nil {
		return purchase.Notice{}, fault.New(fault.InvalidRequest, "%v", err)
	}
	var n notification
	if json.Unmarshal(payload, &n) != nil || n.PackageName == "" {
		return purchase.Notice{}, fault.New(fault.InvalidRequest, "the message is not a Google Play notification: JSON with a packageName")
	}
	notice := purchase.Notice{ID: doc.Key("play notification", string(payload))}
	var about *event
	var kind purchase.Kind
	switch {
	case !slices.Contains(c.packages, n.PackageName):
		notice.Type = "other_app"
	case n.Voided != nil:
		about, kind, notice.Type = n.Voided, voidedKinds[n.Voided.ProductType], fmt.Sprintf("voided_%d", n.Voided.RefundType)
	case n.Subscription != nil:
		about, kind, notice.Type = n.Subscription, purchase.Subscription, fmt.Sprintf("subscription_%d", n.Subscription.Type)
	case n.OneTime != nil:
		about, kind, notice.Type = n.OneTime, purchase.OneTime, fmt.Sprintf("one_time_%d", n.OneTime.Type)
	case n.RefundReview != nil:
		notice.Type = "refund_review"
	case n.Test != nil:
		notice.Type = "test"
	default:
		notice.Type = "unknown"
	}
	if about == nil {
		return notice, nil
	}
	if !validToken(about.Token) {
		return purchase.Notice{}, fault.New(fault.InvalidRequest, "the notification has no usable purchaseToken")
	}
	ref := tokenRef(n.PackageName, about.Token, kind)
	if n.Voided == nil || about.RefundType != fullRefund {
		notice.Refresh = &ref // a partial refund doesn't say how much
		return notice, nil
	}
	millis, err := n.EventTime.Int64()
	if err != nil {
		return purchase.Notice{}, fault.New(fault.InvalidRequest, "the notification has no usable eventTimeMillis")
	}
	ref.OrderID = about.OrderID
	notice.Void = &purchase.Void{Ref: ref, At: time.UnixMilli(millis).UTC()}
	return notice, nil
}

// voidedNotice never fails, so that one bad row can't hold up the list.
func voidedNotice(app string, row *publisher.VoidedPurchase) purchase.Notice {
	if row == nil || !validToken(redact.Secret(row.PurchaseToken)) || row.VoidedQuantity < 0 || row.VoidedQuantity > purchase.MaxQuantity {
		return purchase.Notice{Type: "unreadable_voided_row"}
	}
	ref := tokenRef(app, redact.Secret(row.PurchaseToken), purchase.OneTime)
	notice := purchase.Notice{
		ID:   doc.Key("play void", ref.ID, row.OrderId, strconv.FormatInt(row.VoidedTimeMillis, 10), strconv.FormatInt(row.VoidedQuantity, 10)),
		Type: "voided_row",
		Void: &purchase.Void{Ref: ref, Quantity: row.VoidedQuantity, At: time.UnixMilli(row.VoidedTimeMillis).UTC()},
	}
	notice.Void.OrderID = row.OrderId
	if row.VoidedQuantity > 0 {
		notice.Refresh = &ref
	}
	return notice
}
