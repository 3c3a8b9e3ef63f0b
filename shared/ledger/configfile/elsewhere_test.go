package configfile_test

import (
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/configfile"
)

func TestMistakesInSellingElsewhere(t *testing.T) {
	const head = "project: demo-shop\naccountNamespace: 0b6f5d52-7c1e-4a39-8d44-2f9e6c0a7b13\n"
	const items = "\nitems: {ad: {price: 0, gives: 5, repeatable: true, serverOnly: true, limit: {count: 1, per: day}}, " +
		"endless: {price: 0, gives: 5, repeatable: true, serverOnly: true}, open: {price: 0, gives: 5, repeatable: true, limit: {count: 1, per: day}}}"
	for text, want := range map[string]string{
		`admob: {rewards: {4815162342: ad}}`: "",
		`stripe: {successUrl: "https://a.test/?s={CHECKOUT_SESSION_ID}", cancelUrl: "http://localhost:3000"}`: "",
		`stripe: {successUrl: a.test/thanks, cancelUrl: "https://a.test"}`:                                    "stripe.successUrl can't be",
		`stripe: {successUrl: "https://a.test"}`:                                                              "lacks the key cancelUrl",
		`externalStores: [stripe]`:                                                                            "reserved",
		`externalStores: [google_play]`:                                                                       "reserved",
		`externalStores: [app_store]`:                                                                         "reserved",
		`externalStores: [ONE store]`:                                                                         "such as one_store",
		`externalStores: [steam, steam]`:                                                                      "repeats",
		`admob: {rewards: {ca-app-pub-1/4815162342: ad}}`:                                                     "after the slash",
		`admob: {rewards: {"1234567890": ad}}`:                                                                "anyone can send",
		`admob: {rewards: {"1": add}}`:                                                                        "the catalog lacks",
		`admob: {rewards: {"1": endless}}`:                                                                    "serverOnly: true and a limit",
		`admob: {rewards: {"1": open}}`:                                                                       "serverOnly: true and a limit",
		`products: {a: {paid: 1, stripePrice: prod_123}}`:                                                     "starts with price_",
		`products: {a: {kind: subscription, paid: 1, stripePrice: price_1}}`:                                  "one-time products",
	} {
		if _, err := configfile.Parse([]byte(head+text+items), time.Time{}); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
