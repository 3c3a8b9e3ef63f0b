package purchase_test

import (
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

func TestOwnerOfASubscriptionsPeriod(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2026, time.June, n, 0, 0, 0, 0, time.UTC) }
	period := func(n int, token string) purchase.Purchase {
		return purchase.Purchase{Ref: purchase.Ref{Kind: purchase.Subscription}, PurchasedAt: day(n), AccountToken: token}
	}
	bob := purchase.Caller{UID: "bob", Tokens: []string{"bob's"}, Presenting: true}
	alice := purchase.Caller{UID: "alice", Tokens: []string{"alice's"}} // opening her wallet
	background := purchase.Caller{}

	var hers purchase.Ownership
	hers.Give(period(1, "alice's"), "alice")
	offer := period(10, "alice's")
	offer.OfferCode = true
	redeemed := hers
	redeemed.NoteRedemption(offer)
	his := redeemed
	his.Give(offer, "bob")
	his.Give(period(2, "alice's"), "alice") // a late arrival changes nothing
	his.NoteRedemption(offer)               // nor does a repeat

	for _, c := range []struct {
		name     string
		period   purchase.Purchase
		tenure   purchase.Ownership
		claimant purchase.Caller
		want     string
	}{
		{"an unmarked renewal", period(2, ""), hers, bob, "alice"},
		{"a renewal with the owner's token", period(2, "alice's"), hers, background, "alice"},
		{"a period with the caller's token", period(2, "bob's"), hers, bob, "bob"},
		{"a period with a new token, unclaimed", period(2, "bob's"), hers, background, ""},
		{"an unmarked first period, not presented", period(1, ""), purchase.Ownership{}, alice, ""},
		{"an offer code, presented", offer, redeemed, bob, "bob"},
		{"an offer code, for the holder of its token", offer, redeemed, alice, ""},
		{"a renewal before the redeemer shows up", period(20, "alice's"), redeemed, alice, ""},
		{"a renewal after he did", period(20, "alice's"), his, alice, "bob"},
		{"a period from before the code", period(2, "alice's"), his, alice, "alice"},
	} {
		if got := c.period.Owner(c.claimant, "", c.tenure, false); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
