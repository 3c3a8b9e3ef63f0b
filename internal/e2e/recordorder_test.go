package e2e

import (
	"strings"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
)

func order(u User, id string) Fields {
	return Fields{"store": "xsolla", "orderId": id, "uid": u.UID, "productId": "web_500"}
}

func recordOrder(w *World, data Fields) Answer { return w.Nobody().Call("recordOrder", data) }

func TestAnOrderIsCreditedOnce(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		w.Scale(4)
		data := order(a, "1").With("quantity", 2).With("country", "kor").With("price", Fields{"amount": "010.50", "currency": "usd"})
		same(t, "answers", Tally(Together(20, func(int) Answer { return recordOrder(w, data) })), map[string]int{"ok": 1, "replayed": 19})
		a.WantBalance(1000, 200)
		wantFigures(w, w.Only("coinReceipts"), map[string]any{"store": "xsolla", "orderId": "1", "country": "KR", "price.micros": 10_500_000, "price.currency": "USD"})

		w.Advance(time.Hour)
		wantNoWrites(w, func() {
			recordOrder(w, order(a, "1")).WantCredit(1200, true)
			recordOrder(w, order(w.Player("bob"), "1").With("refundedPercent", 100)).Want("already_claimed")
			recordOrder(w, order(a, "1").With("quantity", 3)).Want("product_mismatch")
			recordOrder(w, order(a, "1").With("productId", "coins_100")).Want("product_mismatch")
		})
		recordOrder(w, order(a, "1").With("store", "one_store")).WantCredit(600, false)
		recordOrder(w, order(a, "2").With("test", true)).OK()
		recordOrder(w, order(a, "3").With("price", Fields{"amount": "0", "currency": "USD"})).OK()
		a.WantBalance(1500, 1500)
	})
}

func TestAnOrdersRefundsGoUpAndDown(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		refunded := func(percent float64) Answer { return recordOrder(w, order(a, "1").With("refundedPercent", percent)) }
		refunded(12.5).OK() // before the order itself
		a.WantBalance(438, 88)
		recordOrder(w, order(a, "1").With("price", Fields{"amount": "5", "currency": "EUR"})).OK()
		a.WantBalance(438, 88)
		same(t, "price", w.Only("coinReceipts").Int("price.micros"), 5_000_000)
		refunded(100).Want("refunded")
		recordOrder(w, order(a, "1")).Want("refunded")
		a.WantBalance(0, 0)
		refunded(50).OK()
		a.WantBalance(250, 50)
		refunded(0).OK()
		a.WantBalance(500, 100)

		b := w.Player("bob")
		transfer(w, a, b, "k").OK()
		recordOrder(w, order(b, "1")).OK()
		refunded(50).OK() // the server still knows the order as ada's
		b.WantBalance(250, 50)
		erase(w, a).OK()
		erase(w, b).OK()
		deleteAccount(w, "ada")
		refunded(100).Want("refunded")
		same(t, "status", w.Only("coinReceipts").Text("status"), "refunded")
		same(t, "ada's wallet", w.Doc("coinWallets/ada"), nil)
	})
}

func TestAnOrderOfAnUnknownProductIsHeldWithTheAlert(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		recordOrder(w, order(a, "1").With("productId", "web_900")).Want("unknown_product")
		same(t, "held", w.LastLog().Text("held"), "unknown_product")
		recordOrder(w, order(w.Player("bob"), "1")).Want("already_claimed")
		recordOrder(w, order(a, "2").With("productId", "wbe_500")).Want("unknown_product")
		recordOrder(w, order(a, "3").With("productId", "monthly_pass")).Want("unknown_product")
		a.WantBalance(0, 0)

		recordOrder(w, order(a, "2")).WantCredit(600, false)
		w.Configure("products: {web_900: {paid: 900}}")
		w.Reconcile().OK()
		a.WantBalance(1400, 100)
	})
}

func TestRecordOrderRefusesBadInput(t *testing.T) {
	withWebShop(t, func(t *testing.T, w *World, a User) {
		deleteAccount(w, "typo")
		wantNoWrites(w, func() {
			recordOrder(w, order(w.Player("typo"), "1")).Want("unknown_user")
			for field, values := range map[string][]any{
				"store":           {"", "google_play", "app_store", "stripe", "steam"},
				"orderId":         {"", " 1", "a\nb", strings.Repeat("1", 256), 1},
				"uid":             {"", "a/b", "erased:1"},
				"productId":       {""},
				"quantity":        {0, -1, 10_001, 1.5},
				"country":         {"Korea", "ZZ", "419"},
				"purchasedAt":     {"2026-06-01", "2026-06-02T00:00:00Z"},
				"refundedPercent": {-1, 100.5, "50"},
				"price": {
					Fields{"amount": "4,99", "currency": "EUR"}, Fields{"amount": "-1", "currency": "EUR"}, Fields{"amount": 4.99, "currency": "EUR"},
					Fields{"amount": "1e9", "currency": "EUR"}, Fields{"amount": "1", "currency": "euro"}, Fields{"amount": "1"},
				},
			} {
				for _, value := range values {
					if message := recordOrder(w, order(a, "1").With(field, value)).Want("invalid_request").Message; !strings.Contains(message, field) {
						t.Errorf("%s: %v gave the message %q", field, value, message)
					}
				}
			}
		})
	})
}
