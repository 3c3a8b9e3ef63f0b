package play_test

import (
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

func TestReadNotice(t *testing.T) {
	c, _ := serve(t, nil)
	read := func(text string) (purchase.Notice, error) {
		return c.ReadNotice([]byte(strings.NewReplacer("APP", `"packageName":"`+app+`"`, "TOKEN", `"purchaseToken":"`+token+`"`).Replace(text)))
	}
	void := &purchase.Void{Ref: orderRef(purchase.Unknown), At: time.UnixMilli(5)}
	for text, want := range map[string]purchase.Notice{
		`{APP,"subscriptionNotification":{"notificationType":99,TOKEN}}`:                                    {Type: "subscription_99", Refresh: new(ref(purchase.Subscription))},
		`{APP,"oneTimeProductNotification":{"notificationType":1,TOKEN}}`:                                   {Type: "one_time_1", Refresh: new(ref(purchase.OneTime))},
		`{APP,"voidedPurchaseNotification":{"productType":2,"refundType":2,TOKEN}}`:                         {Type: "voided_2", Refresh: new(ref(purchase.OneTime))},
		`{APP,"eventTimeMillis":"5","voidedPurchaseNotification":{"refundType":1,"orderId":"GPA.1",TOKEN}}`: {Type: "voided_1", Void: void},
		`{APP,"eventTimeMillis":5,"voidedPurchaseNotification":{"refundType":1,"orderId":"GPA.1",TOKEN}}`:   {Type: "voided_1", Void: void},
		`{APP,"pendingRefundReviewNotification":{"orderId":"GPA.1"}}`:                                       {Type: "refund_review"},
		`{APP,"testNotification":{}}`:                                    {Type: "test"},
		`{APP,"futureNotification":{}}`:                                  {Type: "unknown"},
		`{"packageName":"com.other","subscriptionNotification":{TOKEN}}`: {Type: "other_app"},
	} {
		got, err := read(text)
		check(t, err, "")
		got.ID = ""
		same(t, got, want)
	}
	for _, text := range []string{``, `null`, `[TOKEN`, `{APP,"subscriptionNotification":{}}`, `{APP,"voidedPurchaseNotification":{"refundType":1,TOKEN}}`} {
		_, err := read(text)
		check(t, err, fault.InvalidRequest)
	}
}

func TestReadFeed(t *testing.T) {
	row := `{"purchaseToken":"` + token + `","orderId":"GPA.1","voidedTimeMillis":"5"`
	c, s := serve(t, routes{voidedPath: ok(`{"tokenPagination":{"nextPageToken":"p3"},
		"voidedPurchases":[` + row + `,"voidedQuantity":2},null,` + row + `}]}`)})
	feed := purchase.Feed{App: app, Reach: 29 * 24 * time.Hour, MaxPages: 12}
	same(t, c.Feeds(), []purchase.Feed{feed})
	got, next, err := c.ReadFeed(t.Context(), feed, time.UnixMilli(1), now.Add(time.Hour), "p2")
	check(t, err, "")
	same(t, next, "p3")
	if len(got) != 3 || got[0].ID == got[2].ID {
		t.Fatalf("got %v", got)
	}
	void := func(quantity int64) *purchase.Void {
		return &purchase.Void{Ref: orderRef(purchase.OneTime), Quantity: quantity, At: time.UnixMilli(5)}
	}
	same(t, got, []purchase.Notice{
		{ID: got[0].ID, Type: "voided_row", Void: void(2), Refresh: new(ref(purchase.OneTime))},
		{Type: "unreadable_voided_row"},
		{ID: got[2].ID, Type: "voided_row", Void: void(0)},
	})
	for key, want := range map[string]string{"type": "1", "includeQuantityBasedPartialRefund": "true", "token": "p2", "startTime": "1", "endTime": ""} {
		same(t, s.requests()[0].URL.Query().Get(key), want)
	}

	c, _ = serve(t, routes{voidedPath: refuse(400, "invalid")})
	_, _, err = c.ReadFeed(t.Context(), feed, now, now, "stale")
	check(t, err, fault.InvalidRequest)
	_, _, err = c.ReadFeed(t.Context(), feed, now, now, "")
	check(t, err, fault.StoreUnavailable)
}

func orderRef(kind purchase.Kind) purchase.Ref {
	r := ref(kind)
	r.OrderID = "GPA.1"
	return r
}
