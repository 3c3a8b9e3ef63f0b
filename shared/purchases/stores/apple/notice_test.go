package apple

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// announce is a notification's payload. A field in more overrides the data's own.
func announce(kind, transaction, more string) string {
	return fmt.Sprintf(`{"notificationType":%q,"notificationUUID":"u","signedDate":9900,"data":
		{"bundleId":%q,"appAppleId":42,"environment":"Production","signedTransactionInfo":%q%s}}`, kind, bundle, transaction, more)
}

func TestReadNotice(t *testing.T) {
	c, at, revoked := serve(t, nil), time.UnixMilli(9900), sign(`{"revocationDate":2000}`)
	read := func(kind, transaction, more string) (purchase.Notice, error) {
		return c.ReadNotice([]byte(signBy(apple, announce(kind, transaction, more))))
	}
	signed := func(kind, transaction, more string) *purchase.Purchase {
		t.Helper()
		notice, err := read(kind, transaction, more)
		check(t, err, "")
		same(t, notice.ID, "u")
		return notice.Signed
	}
	same(t, signed("ONE_TIME_CHARGE", sign(), "").AsOf, at)
	same(t, signed("REFUND", revoked, "").Refund, &purchase.Refund{Parts: 100_000, Of: 100_000, At: at, RevokedAt: time.UnixMilli(2000)})
	same(t, signed("REFUND_REVERSED", revoked, "").Refund, &purchase.Refund{Of: 1, At: at})
	same(t, signed("REFUND", sign(), "").Refund, nil) // seats
	same(t, signed("EXPIRED", sign(period), `,"status":2`).Ended, true)
	same(t, signed("NEW_TYPE", sign(`{"environment":"Sandbox"}`), `,"environment":"Sandbox","appAppleId":0`).Test, true)
	grace := `{"environment":"Production","gracePeriodExpiresDate":7000}`
	renewal := func(jws string) string { return fmt.Sprintf(`,"signedRenewalInfo":%q`, jws) }
	same(t, signed("DID_FAIL_TO_RENEW", sign(period), renewal(signBy(apple, grace))).ExpiresAt, time.UnixMilli(7000))

	same(t, signed("TEST", "", ""), nil)
	same(t, signed("REFUND", revoked, `,"bundleId":"com.other"`), nil)

	_, err := c.ReadNotice([]byte(signBy(stranger, announce("REFUND", revoked, ""))))
	check(t, err, fault.InvalidReceipt)
	_, err = read("DID_RENEW", sign(period), renewal(signBy(stranger, grace)))
	check(t, err, fault.InvalidReceipt)
	for transaction, want := range map[string]fault.Reason{
		signBy(stranger, consumable):      fault.InvalidReceipt,
		sign(`{"type":"Rental"}`):         fault.InvalidRequest,
		sign(`{"quantity":"many"}`):       fault.InvalidRequest,
		sign(`{"bundleId":"com.other"}`):  fault.InvalidRequest,
		sign(`{"environment":"Sandbox"}`): fault.InvalidRequest,
	} {
		_, err = read("ONE_TIME_CHARGE", transaction, "")
		check(t, err, want)
	}
}

func TestReadFeed(t *testing.T) {
	const path, day = "/v1/notifications/history", 24 * time.Hour
	c := serve(t, routes{
		path: ok(`{"hasMore":true,"paginationToken":"a+&b","notificationHistory":[{"signedPayload":"junk"},{"signedPayload":%q}]}`,
			signBy(apple, announce("ONE_TIME_CHARGE", sign(), ""))),
		path + "a+&b":  ok(`{"hasMore":false,"paginationToken":"unused"}`),
		path + "stale": refuse(4000017),
		path + "cut":   ok(`{"hasMore":true}`),
		path + "empty": ok(`{}`),
	})
	feeds := c.Feeds()
	same(t, feeds, []purchase.Feed{{App: bundle, Environment: Production, Reach: 179 * day, MaxPages: 500}, {App: bundle, Environment: Sandbox, Reach: 29 * day, MaxPages: 500}})
	got, next, err := c.ReadFeed(t.Context(), feeds[0], now.Add(-day), now, "")
	check(t, err, "")
	if len(got) != 2 || got[0].Signed != nil || !strings.Contains(got[0].Type, "not a JWS") || got[1].Signed == nil {
		t.Fatalf("got %v", got)
	}
	for page, want := range map[string]fault.Reason{next: "", "stale": fault.InvalidRequest, "cut": fault.StoreUnavailable, "empty": fault.StoreUnavailable} {
		_, after, err := c.ReadFeed(t.Context(), feeds[0], now.Add(-day), now, page)
		check(t, err, want)
		same(t, after, "")
	}
}
