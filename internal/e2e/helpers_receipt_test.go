package e2e

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// sale is a purchase in words that fit both stores.
type sale struct {
	product, token string
	quantity       int
	test           bool
	at             time.Time
}

// buyAt buys in either store, and presents nothing.
func buyAt(w *World, store string, o sale) Receipt {
	if store == Apple {
		return w.BuyApple(applesim.BuyOptions{Product: o.product, AccountToken: o.token, Quantity: o.quantity, Test: o.test, Time: o.at})
	}
	return w.BuyPlay(playsim.BuyOptions{Product: o.product, AccountToken: o.token, Quantity: o.quantity, Test: o.test, Time: o.at})
}

var beforeCreditFrom = time.Date(2025, time.December, 31, 23, 59, 59, 0, time.UTC)

func hide(w *World, r Receipt, hidden bool) {
	if r.Store == Apple {
		w.Must(w.Apple.Hide(r.ID, hidden))
	} else {
		w.Must(w.Play.Hide(r.ID, hidden))
	}
}

func storesDown(w *World) {
	w.Play.Down(playsim.Fault{})
	w.Apple.Down(applesim.Fault{})
}

// asked counts how often a store was asked about a one-time purchase. Play's
// second call, which tells a promo from a sale, is part of the same question.
func asked(w *World) int {
	return w.Play.Calls(playsim.ProductV2) + w.Apple.Calls(applesim.TransactionInfo)
}

// remembered presents r, and requires an answer from one read and nothing else.
// What is remembered of one player is read only once the purchase is found to be recorded.
func remembered(w *World, u User, r Receipt) Answer {
	w.T.Helper()
	calls := w.StoreCalls()
	w.Meter.Reset()
	answer := u.Verify(r)
	reads := 1
	if slices.Contains([]string{"ownership_mismatch", "unknown_product", "too_old", "test_limit_reached", "app_not_allowed"}, answer.Reason) {
		reads = 2
	}
	if cost := w.Meter.Reset(); cost.Gets != reads || cost.RPCs() != reads || w.StoreCalls() != calls {
		w.T.Errorf("%s took %+v and %d store calls, want %d reads", answer.Reason, cost, w.StoreCalls()-calls, reads)
	}
	return answer
}

// fresh presents r, and requires that the store is asked once.
func fresh(w *World, u User, r Receipt) Answer {
	w.T.Helper()
	before := asked(w)
	answer := u.Verify(r)
	same(w.T, "lookups for "+answer.Reason, asked(w)-before, 1)
	return answer
}

// resign returns an Apple receipt with one field changed, under a's signature.
func resign(w *World, a *applesim.Authority, r Receipt, field string, value any) Receipt {
	r.Receipt = sign(w, a, claimsOf(w, r.Receipt).With(field, value))
	return r
}

// twin returns a second token for which Play gives r's answer, order id and all.
func twin(w *World, r Receipt) Receipt {
	const token = "second-token-for-the-same-order"
	original := r.Receipt
	w.Intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		request = request.Clone(request.Context())
		request.URL.Path, request.URL.RawPath = strings.Replace(request.URL.Path, token, original, 1), ""
		return next.RoundTrip(request)
	})
	r.Receipt = token
	return r
}

func failCommits(w *World, err error) {
	w.WrapDB(func(d db.DB) db.DB {
		return Hooks{DB: d, OnCommit: func(context.Context, []doc.Write) error { return err }}
	})
}

func failReads(w *World, err error) {
	w.WrapDB(func(d db.DB) db.DB {
		return Hooks{DB: d, OnGet: func(context.Context, []doc.Path) ([]doc.Snapshot, error) { return nil, err }}
	})
}
