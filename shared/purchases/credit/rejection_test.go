package credit_test

import (
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/fake/txtest"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

func TestARejectionBlocksNoMoreThanItProves(t *testing.T) {
	for _, c := range []struct {
		reason                       string
		otherPlayer, otherProductToo bool
	}{
		{"cancelled", true, true},
		{"product_mismatch", true, false},
		{"order_conflict", true, false},
		{"ownership_mismatch", false, false},
		{"unknown_product", false, false},
		{"too_old", false, false},
		{"test_limit_reached", false, false},
		{"app_not_allowed", false, false},
	} {
		t.Run(c.reason, func(t *testing.T) {
			s := newScene(t)
			claim, p := s.claimWith(c.reason)
			s.creditClaim(claim, p)
			carols := claim
			carols.UID = "carol"
			otherProduct := carols
			otherProduct.ProductID = "starter"

			s.now = start.Add(30*day - time.Millisecond)
			Same(t, "blocked", []bool{s.cached(claim) != "", s.cached(carols) != "", s.cached(otherProduct) != ""}, []bool{true, c.otherPlayer, c.otherProductToo})
			s.now = start.Add(30 * day)
			Same(t, "after 30 days", s.cached(claim), "")
		})
	}
}

func TestAReceiptThatTheStoreDoesNotKnow(t *testing.T) {
	for _, c := range []struct {
		store          purchase.Store
		inboxRows      int
		afterThreeDays string
	}{{play, 1, "invalid_receipt"}, {apple, 0, "receipt_not_found"}} {
		s := newScene(t)
		claim := s.claim(alice, s.sale(c.store, "p", "coins_100"))
		miss := func() *fault.Error {
			return decide(s, func(t credit.Tx) *fault.Error { return t.Reject(claim, fault.New(fault.ReceiptNotFound, "unknown")) })
		}
		for _, seconds := range []int{1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 3600, 3600} {
			wait := time.Duration(seconds) * time.Second
			Same(t, "the wait, and a duplicate's", []time.Duration{miss().RetryAfter, miss().RetryAfter}, []time.Duration{wait, wait})
			Same(t, "meanwhile", s.cached(claim), "receipt_not_found")
			s.now = s.now.Add(wait)
			Same(t, "afterwards", s.cached(claim), "")
		}
		Same(t, "inbox rows", len(s.inbox()), c.inboxRows)
		s.now = start.Add(3 * day)
		Same(t, "after three days", string(miss().Reason), c.afterThreeDays)
	}
}
