package apple

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

const infoPath = "/v1/transactions/11"

func info(jws string) reply { return ok(`{"signedTransactionInfo":%q}`, jws) }

func lookUp(t *testing.T, c *Client, receipt string, known purchase.Known) (purchase.Report, error) {
	t.Helper()
	ref, err := c.Identify(redact.Secret(receipt), "", purchase.Unknown)
	check(t, err, "")
	return c.Lookup(t.Context(), ref, known)
}

func TestTranslate(t *testing.T) {
	type p = purchase.Purchase
	ms, original := time.UnixMilli, Key(Production, "10")
	refund := func(parts, at, revoked int64) *purchase.Refund {
		return &purchase.Refund{Parts: parts, Of: 100_000, At: ms(at), RevokedAt: ms(revoked)}
	}
	free := &purchase.Price{}
	for changes, change := range map[string]func(*p){
		`{"quantity":3,"price":2970,"currency":"USD","storefront":"USA","inAppOwnershipType":"PURCHASED"}`: func(w *p) {
			w.Lines[0].Quantity, w.Price, w.Country = 3, &purchase.Price{Micros: 2_970_000, Currency: "USD"}, "US"
		},
		`{"appAccountToken":"` + strings.ToUpper(mark) + `"}`: func(w *p) { w.AccountToken = mark },
		`{"type":"Non-Consumable"}`:                           func(w *p) { w.ID, w.LicenseID, w.ReissuedAt = original, original, ms(1000) },
		`{"type":"Non-Consumable","revocationDate":2000}`:     func(w *p) { w.ID, w.LicenseID, w.Refund = original, original, refund(100_000, 2000, 2000) },
		`{"type":"Non-Renewing Subscription","quantity":5}`:   func(w *p) { w.ID, w.LicenseID = original, original },
		period: func(w *p) {
			w.ID, w.LicenseID, w.Kind, w.ExpiresAt = Key(Production, "10", "w1"), original, purchase.Subscription, ms(5000)
			w.PaidFor, w.TakesOver = purchase.Span{From: ms(1000), Until: ms(5000)}, true
		},
		`{"inAppOwnershipType":"FAMILY_SHARED"}`:               func(w *p) { w.Source, w.Shared = purchase.Promo, true },
		`{"inAppOwnershipType":"ASSIGNED"}`:                    func(w *p) { w.Source, w.Shared = purchase.Promo, true },
		`{"offerType":3,"price":0}`:                            func(w *p) { w.Source, w.OfferCode, w.Price = purchase.Promo, true, free },
		`{"offerType":3,"offerDiscountType":"FREE_TRIAL"}`:     func(w *p) { w.Source, w.OfferCode = purchase.Promo, true },
		`{"offerType":3,"offerDiscountType":"ONE_TIME"}`:       func(w *p) { w.Source, w.OfferCode = purchase.Promo, true },
		`{"offerType":3,"offerDiscountType":"PAY_UP_FRONT"}`:   func(w *p) { w.OfferCode = true },
		`{"offerType":3,"transactionReason":"RENEWAL"}`:        func(*p) {},
		`{"offerType":2,"offerDiscountType":"FREE_TRIAL"}`:     func(w *p) { w.Source = purchase.Trial },
		`{"offerType":1,"price":0}`:                            func(w *p) { w.Source, w.Price = purchase.Trial, free },
		`{"price":0}`:                                          func(w *p) { w.Source, w.Price = purchase.Promo, free },
		`{"revocationDate":9500,"revocationPercentage":25000}`: func(w *p) { w.Refund = refund(25_000, 9000, 9500) },
	} {
		t.Run(changes, func(t *testing.T) {
			key := Key(Production, "11")
			want := p{
				Ref: purchase.Ref{
					ID: key, LicenseID: key, Store: Name, App: bundle, Kind: purchase.OneTime,
					Environment: Production, TransactionID: "11", OriginalID: "10",
				},
				State: purchase.Paid, Source: purchase.Sale, Lines: []purchase.Line{{ProductID: "coins", Quantity: 1}},
				PurchasedAt: ms(1000), AsOf: ms(9000),
			}
			change(&want)
			got, err := lookUp(t, serve(t, routes{infoPath: info(sign(changes))}), sign(changes), purchase.Known{})
			check(t, err, "")
			same(t, got.Purchases, []p{want})
		})
	}
}

func TestLookupErrors(t *testing.T) {
	limited := refuse(4290000)
	limited.retryAfter = fmt.Sprint(now.Add(time.Minute).UnixMilli())
	for want, replies := range map[fault.Reason][]reply{
		fault.ReceiptNotFound: {refuse(4040010), refuse(4040005)},
		fault.InvalidReceipt:  {refuse(4000006)},
		fault.StoreUnavailable: {
			{status: 401}, {status: 404}, {status: 503}, limited, refuse(4040002), refuse(4040003), refuse(4000002),
			ok(`null`), ok(`<html>`), info(signBy(stranger, consumable)),
			info(sign(`{"transactionId":"12"}`)), info(sign(`{"environment":"Sandbox"}`)), info(sign(`{"bundleId":"com.other"}`)),
		},
	} {
		for _, r := range replies {
			_, err := lookUp(t, serve(t, routes{infoPath: r}), sign(), purchase.Known{})
			check(t, err, want)
			same(t, fault.From(err).RetryAfter == time.Minute, r == limited)
		}
	}
}

func TestStatuses(t *testing.T) {
	grace := `{"environment":"Production","originalTransactionId":"10","gracePeriodExpiresDate":7000}`
	ask := func(status int, renewal string) (purchase.Report, error) {
		c := serve(t, routes{"/v1/subscriptions/10": ok(`{"data":[{"lastTransactions":[{"originalTransactionId":"9"}]},{"lastTransactions":
			[{"originalTransactionId":"10","status":%d,"signedTransactionInfo":%q,"signedRenewalInfo":%q}]}]}`, status, sign(period), renewal)})
		return c.Lookup(t.Context(), purchase.Ref{App: bundle, Environment: Production, OriginalID: "10"}, purchase.Known{})
	}
	for status, ended := range map[int]bool{1: false, 2: true, 3: false, 4: false, 5: true} {
		got, err := ask(status, signBy(apple, grace))
		check(t, err, "")
		same(t, got.Purchases[0].Ended, ended)
		same(t, got.Purchases[0].ExpiresAt, time.UnixMilli(7000))
	}
	for _, renewal := range []string{signBy(stranger, grace), signBy(apple, grace, `{"originalTransactionId":"9"}`)} {
		_, err := ask(4, renewal)
		check(t, err, fault.StoreUnavailable)
	}
}

func TestMissedPeriods(t *testing.T) {
	hour := func(n int64) time.Time { return time.UnixMilli(n * 3600_000) }
	nth := func(n int64, changes ...string) string {
		dates := fmt.Sprintf(`{"webOrderLineItemId":"w%d","purchaseDate":%d,"expiresDate":%d}`, n, hour(n).UnixMilli(), hour(n+1).UnixMilli())
		return sign(append([]string{period, dates}, changes...)...)
	}
	first := ok(`{"hasMore":true,"revision":"+2","signedTransactions":[%q,%q,%q]}`, nth(1), nth(2), nth(2, `{"transactionId":"12"}`))
	last := ok(`{"signedTransactions":[%q,%q,%q]}`, nth(3, `{"originalTransactionId":"9"}`), nth(4), nth(5))
	for name, tc := range map[string]struct {
		until  time.Time
		second reply
		want   []int // each period's hour; nil is store_unavailable
	}{
		"new":         {time.Time{}, last, []int{5}},
		"no gap":      {hour(5).Add(-time.Minute), refuse(5000000), []int{5}},
		"gap":         {hour(2), last, []int{2, 4, 5}},
		"after grace": {hour(2).Add(time.Minute), last, []int{2, 4, 5}},
		"endless":     {hour(2), first, []int{2, 5}},
		"refused":     {hour(2), refuse(4000005), []int{2, 5}},
		"retryable":   {hour(2), refuse(4040002), nil},
		"quota":       {hour(2), refuse(4290000), nil},
		"forged":      {hour(2), ok(`{"signedTransactions":[%q]}`, signBy(stranger, consumable)), nil},
	} {
		t.Run(name, func(t *testing.T) {
			c := serve(t, routes{infoPath: info(nth(5)), "/v2/history/10": first, "/v2/history/10+2": tc.second})
			report, err := lookUp(t, c, nth(5), purchase.Known{Until: tc.until})
			same(t, fault.Is(err, fault.StoreUnavailable), tc.want == nil)
			var got []int
			for _, p := range report.Purchases {
				got = append(got, p.PurchasedAt.Hour())
			}
			same(t, got, tc.want)
		})
	}
}

func TestFindOrder(t *testing.T) {
	c := serve(t, routes{
		"/v1/lookup/A": ok(`{"status":0,"signedTransactions":[%q,%q,%q]}`, sign(), sign(period), sign(`{"bundleId":"com.other"}`)),
		"/v1/lookup/B": ok(`{"status":1}`),
		"/v1/lookup/C": ok(`{}`),
		"/v1/lookup/D": ok(`{"status":0,"signedTransactions":[%q]}`, signBy(stranger, consumable)),
	})
	refs, err := c.FindOrder(t.Context(), "A")
	check(t, err, "")
	same(t, len(refs), 2)
	for id, want := range map[string]fault.Reason{"B": fault.UnknownOrder, "../A": fault.UnknownOrder, "C": fault.StoreUnavailable, "D": fault.StoreUnavailable} {
		_, err = c.FindOrder(t.Context(), id)
		check(t, err, want)
	}
}

func TestCheckNamesTheAppAndTheMend(t *testing.T) {
	refusing := listen(t, routes{"/v1/transactions/1": {status: 401}})
	err := must(New(settings(bundle), Options{Key: p8, ProductionURL: refusing, SandboxURL: refusing})).Check(t.Context())
	check(t, err, fault.StoreUnavailable)
	mentions(t, err, bundle+" (Sandbox): HTTP 401: check appStore.issuerId")
}

func TestCheckPassesAGoodKeyBeforeTheFirstRelease(t *testing.T) {
	check(t, serve(t, routes{"/v1/transactions/1": {status: 401}}).Check(t.Context()), "")
	check(t, serve(t, routes{"/v1/transactions/1": {status: 503}}).Check(t.Context()), fault.StoreUnavailable)
}
