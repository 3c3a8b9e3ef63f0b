package play_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/option"

	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/play"
)

const marked = `,"orderId":"GPA.1","obfuscatedExternalAccountId":"6F1C2A0E-8B7D-4C3A-9E55-0D2B7A4C1F90"`

func product(state, offer, more string) reply {
	return ok(fmt.Sprintf(`{"purchaseStateContext":{"purchaseState":%q},"regionCode":"KR",
		"purchaseCompletionTime":"2026-05-01T09:00:00.123456+09:00",
		"productLineItem":[{"productId":"coins","productOfferDetails":{%s}}]%s}`, state, offer, more))
}

func v1(more string) reply { return ok(`{"kind":"androidpublisher#productPurchase"` + more + `}`) }

func TestIdentify(t *testing.T) {
	one, _ := serve(t, nil)
	got, err := one.Identify(token, "", purchase.OneTime)
	check(t, err, "")
	same(t, got, ref(purchase.OneTime))
	for _, bad := range []string{"", ".", "..", "a b", token + "\n", "토큰", strings.Repeat("a", 4097)} {
		_, err = one.Identify(redact.Secret(bad), "", purchase.OneTime)
		check(t, err, fault.InvalidReceipt)
	}
	_, err = one.Identify(token, "com.other", purchase.OneTime)
	check(t, err, fault.AppNotAllowed)
	two, _ := serve(t, nil, "com.other")
	_, err = two.Identify(token, "", purchase.OneTime)
	check(t, err, fault.InvalidRequest)
}

func TestTokenStaysOnePathSegment(t *testing.T) {
	c, _ := serve(t, routes{"purchases/productsv2/tokens/..%2Fa%3Fb%23c%3Aconsume": product("PENDING", "", "")})
	r, err := c.Identify("../a?b#c:consume", "", purchase.OneTime)
	check(t, err, "")
	_, err = c.Lookup(t.Context(), r, purchase.Known{})
	check(t, err, "")
}

func TestProductFields(t *testing.T) {
	c, s := serve(t, routes{v2Path: product("PURCHASED", `"quantity":3,"consumptionState":"CONSUMPTION_STATE_CONSUMED"`,
		marked+`,"acknowledgementState":"ACKNOWLEDGEMENT_STATE_ACKNOWLEDGED"`)})
	got, err := c.Lookup(t.Context(), ref(purchase.Unknown), purchase.Known{})
	check(t, err, "")
	want := purchase.Purchase{
		Ref: ref(purchase.OneTime), State: purchase.Paid, Source: purchase.Sale, Lines: []purchase.Line{{ProductID: "coins", Quantity: 3}},
		AccountToken: mark, PurchasedAt: time.Date(2026, 5, 1, 0, 0, 0, 123e6, time.UTC), Country: "KR",
		Consumed: true, Acknowledged: true, AsOf: now,
	}
	want.OrderID = "GPA.1"
	same(t, got.Purchases, []purchase.Purchase{want})
	same(t, len(s.requests()), 1)
}

func TestProduct(t *testing.T) {
	unmarked, ordered := product("PURCHASED", "", ""), product("PURCHASED", "", `,"orderId":"GPA.1"`)
	for name, tc := range map[string]struct {
		v2, v1 reply
		want   string // empty: store_unavailable
	}{
		"pending":            {v2: product("PENDING", "", ""), want: "pending sale [{coins 1}]"},
		"cancelled":          {v2: ok(`{"purchaseStateContext":{"purchaseState":"CANCELLED"}}`), want: "cancelled sale []"},
		"tester":             {v2: product("PURCHASED", "", marked+`,"testPurchaseContext":{}`), want: "paid sale [{coins 1}] test"},
		"partly refunded":    {v2: product("PURCHASED", `"quantity":3,"refundableQuantity":2`, marked), want: "paid sale [{coins 3}] refund 1/3"},
		"all refundable":     {v2: product("PURCHASED", `"quantity":3,"refundableQuantity":3`, marked), want: "paid sale [{coins 3}]"},
		"promo code":         {unmarked, v1(`,"purchaseType":1`), "paid promo [{coins 1}] code"},
		"rewarded":           {unmarked, v1(`,"purchaseType":2`), "paid promo [{coins 1}]"},
		"tester in v1":       {unmarked, v1(`,"purchaseType":0`), "paid sale [{coins 1}] test"},
		"no order, no promo": {unmarked, v1(""), "paid sale [{coins 1}]"},
		"v1 refuses a sale":  {ordered, refuse(400, "purchaseTokenDoesNotMatchProductId"), "paid sale [{coins 1}]"},
		"v1 refuses a maybe": {v2: unmarked, v1: refuse(400, "invalid")},
		"v1 is down":         {v2: ordered, v1: refuse(503, "backendError")},
		"v1 is empty":        {v2: unmarked, v1: ok(`{}`)},
		"empty":              {v2: ok(`{}`)},
		"null":               {v2: ok(`null`)},
		"no content":         {v2: reply{status: 204}},
		"not JSON":           {v2: ok(token)},
		"future state":       {v2: product("ON_LOAN", "", marked)},
		"huge quantity":      {v2: product("PURCHASED", `"quantity":10001`, marked)},
		"no items":           {v2: ok(`{"purchaseStateContext":{"purchaseState":"PURCHASED"}}`)},
		"null item":          {v2: ok(`{"purchaseStateContext":{"purchaseState":"PURCHASED"},"productLineItem":[null]}`)},
		"no time":            {v2: ok(`{"purchaseStateContext":{"purchaseState":"PURCHASED"},"productLineItem":[{"productId":"a"}]}`)},
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := serve(t, routes{v2Path: tc.v2, v1Path: tc.v1})
			got, err := c.Lookup(t.Context(), ref(purchase.OneTime), purchase.Known{})
			if tc.want == "" {
				check(t, err, fault.StoreUnavailable)
				return
			}
			check(t, err, "")
			same(t, digest(got), tc.want)
		})
	}
}

func TestErrors(t *testing.T) {
	invalid, missing, down := refuse(400, "invalid"), refuse(404, "purchaseTokenNotFound"), refuse(503, "backendError")
	for _, tc := range []struct {
		product, subscription reply
		want                  fault.Reason
		wait                  time.Duration
	}{
		{refuse(400, "invalidValue"), refuse(410, "subscriptionNoLongerAvailable"), fault.InvalidReceipt, 0},
		{refuse(400, "purchaseTokenMismatch"), invalid, fault.InvalidReceipt, 0},
		{invalid, missing, fault.ReceiptNotFound, 0},
		{missing, invalid, fault.ReceiptNotFound, 0},
		{invalid, down, fault.StoreUnavailable, 0},
		{down, invalid, fault.StoreUnavailable, 0},
		{refuse(400, "somethingNew"), invalid, fault.StoreUnavailable, 0},
		{refuse(400, token), invalid, fault.StoreUnavailable, 0},
		{refuse(404, "applicationNotFound"), invalid, fault.StoreUnavailable, 0},
		{refuse(401, "permissionDenied"), invalid, fault.StoreUnavailable, 0},
		{refuse(403, "rateLimitExceeded"), invalid, fault.StoreUnavailable, 0},
		{reply{status: 404, body: "<html>" + token}, invalid, fault.StoreUnavailable, 0},
		{reply{status: 429, retryAfter: "7"}, invalid, fault.StoreUnavailable, 7 * time.Second},
		{reply{status: 503, retryAfter: "Mon, 01 Jun 2026 00:01:00 GMT"}, invalid, fault.StoreUnavailable, time.Minute},
	} {
		c, _ := serve(t, routes{v2Path: tc.product, subPath: tc.subscription})
		_, err := c.Lookup(t.Context(), ref(purchase.Unknown), purchase.Known{})
		check(t, err, tc.want)
		same(t, fault.From(err).RetryAfter, tc.wait)
	}
}

func TestFinish(t *testing.T) {
	const subAck = "purchases/subscriptions/coins/tokens/" + token + ":acknowledge"
	const acked = `,"acknowledgementState":"ACKNOWLEDGEMENT_STATE_ACKNOWLEDGED"`
	consume, ack, notOwned := v1Path+":consume", v1Path+":acknowledge", refuse(400, "productNotOwnedByUser")
	for name, tc := range map[string]struct {
		routes routes
		want   fault.Reason
	}{
		"consume":                   {routes{consume: {status: 204}}, ""},
		"consume again":             {routes{consume: notOwned, v2Path: product("PURCHASED", `"consumptionState":"CONSUMPTION_STATE_CONSUMED"`, "")}, ""},
		"consume after a refund":    {routes{consume: notOwned, v2Path: product("CANCELLED", "", "")}, ""},
		"consume still owed":        {routes{consume: notOwned, v2Path: product("PURCHASED", "", acked)}, fault.StoreUnavailable},
		"consume in contention":     {routes{consume: refuse(409, "concurrentUpdate")}, fault.StoreUnavailable},
		"acknowledge":               {routes{ack: ok("")}, ""},
		"acknowledge again":         {routes{ack: notOwned, v2Path: product("PURCHASED", "", acked)}, ""},
		"acknowledge still owed":    {routes{ack: notOwned, v2Path: product("PURCHASED", "", "")}, fault.StoreUnavailable},
		"subscription":              {routes{subAck: {status: 204}}, ""},
		"subscription again":        {routes{subAck: notOwned, subPath: plan("ACTIVE", "", acked)}, ""},
		"subscription revoked":      {routes{subAck: notOwned, subPath: plan("EXPIRED", "", "")}, ""},
		"subscription not renewing": {routes{subAck: notOwned, subPath: plan("CANCELED", "", "")}, fault.StoreUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			p := purchase.Purchase{Ref: ref(purchase.OneTime), Lines: []purchase.Line{{ProductID: "coins", Quantity: 1}}}
			var products []string
			if strings.HasPrefix(name, "consume") {
				products = []string{"coins"}
			} else if strings.HasPrefix(name, "subscription") {
				p.Kind = purchase.Subscription
			}
			c, s := serve(t, tc.routes)
			check(t, c.Finish(t.Context(), p, products), tc.want)
			same(t, len(s.requests()), len(tc.routes))
		})
	}
}

func TestCheckNamesTheAppAndTheMend(t *testing.T) {
	c, _ := serve(t, routes{voidedPath: refuse(401, "permissionDenied")})
	err := c.Check(t.Context())
	check(t, err, fault.StoreUnavailable)
	if !strings.Contains(err.Error(), app) || !strings.Contains(err.Error(), "Users and permissions") {
		t.Error(err)
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestCallsHaveADeadlineAndTransportErrorsAreScrubbed(t *testing.T) {
	transport := roundTripper(func(r *http.Request) (*http.Response, error) {
		if _, set := r.Context().Deadline(); !set {
			t.Error("no deadline")
		}
		return nil, fmt.Errorf("a proxy refused %s", r.URL)
	})
	c, err := play.New(t.Context(), &config.GooglePlay{PackageNames: []string{app}}, nil,
		option.WithEndpoint("http://127.0.0.1/"), option.WithHTTPClient(&http.Client{Transport: transport}))
	check(t, err, "")
	_, err = c.Lookup(t.Context(), ref(purchase.Unknown), purchase.Known{})
	check(t, err, fault.StoreUnavailable)
	check(t, c.Finish(t.Context(), purchase.Purchase{Ref: ref(purchase.OneTime)}, []string{"coins"}), fault.StoreUnavailable)
}

// Google's client reads the variable once and writes to standard error, so this runs itself again.
func TestDebugLogHoldsNoToken(t *testing.T) {
	const variable = "GOOGLE_SDK_GO_LOGGING_LEVEL"
	if os.Getenv(variable) == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
		child.Env = append(os.Environ(), variable+"=debug")
		out, err := child.CombinedOutput()
		if err != nil || bytes.Contains(out, []byte("secretSECRET")) || !bytes.Contains(out, []byte("PASS: "+t.Name())) {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	c, _ := serve(t, routes{v2Path: product("PURCHASED", "", marked)})
	_, err := c.Lookup(t.Context(), ref(purchase.OneTime), purchase.Known{})
	check(t, err, "")
}

func TestACallersLoggerIsOverruled(t *testing.T) {
	web := httptest.NewServer(&server{})
	defer web.Close()
	var log bytes.Buffer
	c, err := play.New(context.Background(), &config.GooglePlay{PackageNames: []string{app}}, nil,
		option.WithEndpoint(web.URL+"/"), option.WithoutAuthentication(),
		option.WithLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))))
	check(t, err, "")
	_, err = c.Lookup(t.Context(), ref(purchase.OneTime), purchase.Known{})
	check(t, err, fault.ReceiptNotFound)
	same(t, log.String(), "")
}
