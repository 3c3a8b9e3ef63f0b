package credit

import (
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/rules"
)

// A bare transaction tells of neither a grace period nor the end, so it must
// not lend its date to either.
func TestApplesLatestStatusWinsInAnyOrder(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2027, 1, n, 0, 0, 0, 0, time.UTC) }
	account := func(signed, expires int, ended bool) purchase.Purchase {
		return purchase.Purchase{
			Ref: purchase.Ref{ID: "period", Store: "app_store"}, State: purchase.Paid,
			AsOf: day(signed), ExpiresAt: day(expires), Ended: ended,
		}
	}
	bare := account(13, 10, false)
	for name, accounts := range map[string][3]purchase.Purchase{
		"grace after an expiry":        {account(11, 10, true), account(12, 17, false), bare},
		"an end that cuts grace short": {account(11, 17, false), account(12, 10, true), bare},
	} {
		want := accounts[1]
		for _, order := range [][3]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
			var r Record
			for _, i := range order {
				r.Purchase = r.latestFacts(accounts[i], rules.Of["app_store"])
			}
			if r.Ended != want.Ended || !r.ExpiresAt.Equal(want.ExpiresAt) {
				t.Errorf("%s, in the order %v: ended %t, expires %v", name, order, r.Ended, r.ExpiresAt)
			}
		}
	}
}
