// Package startcheckout is the startCheckout function: it opens Stripe's checkout
// page for the caller. It stores nothing, since most checkouts are never paid.
package startcheckout

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/service"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
	"github.com/coinledger/coinledger/shared/purchases/stores/stripe"
	"github.com/coinledger/coinledger/shared/purchases/stores/stripe/checkout"
)

// Stripe opens at most 1,500 checkouts a minute, and accounts cost nothing to make.
// So those who have never paid share an allowance on each instance. The guests' is
// apart: on ten instances it leaves more than half of Stripe's limit.
const (
	guestsPerMinute    = 60
	newcomersPerMinute = 300
)

type request struct {
	ProductID string   `json:"productId"`
	Quantity  *api.Int `json:"quantity"`
}

type answer struct {
	URL string `json:"url"`
}

// buyer is what one read says of a caller and their product.
type buyer struct {
	price              string
	hasWallet, hasPaid bool
}

// New returns the handler.
func New(s *service.Service) http.Handler {
	each := callable.NewLimiter(s.Config.Limits.StoreLookupsPerMinute, s.Now)
	unproven := map[bool]*callable.Limiter{true: callable.NewLimiter(guestsPerMinute, s.Now), false: callable.NewLimiter(newcomersPerMinute, s.Now)}

	return callable.Handle(s.Gate, "startCheckout", callable.Player, func(ctx context.Context, caller auth.Caller, r request) (none answer, _ error) {
		order := checkout.Order{UID: caller.UID, ProductID: r.ProductID, Quantity: int64(*cmp.Or(r.Quantity, new(api.Int(1))))}
		switch {
		case order.ProductID == "":
			return none, fault.New(fault.InvalidRequest, "productId is required")
		case order.Quantity < 1 || order.Quantity > purchase.MaxQuantity:
			return none, fault.New(fault.InvalidRequest, "quantity must be 1 to %d", purchase.MaxQuantity)
		case s.Now().Before(s.Config.CreditFrom):
			return none, fault.New(fault.NotAvailable, "nothing is sold before creditFrom")
		}
		client, err := service.Client[*checkout.Client](s, stripe.Name, "checkout")
		if err == nil {
			err = each.Take(caller.UID)
		}
		if err != nil {
			return none, err
		}
		b, err := boot.Preview(ctx, s.Env, func(t wallet.Tx) (buyer, error) { return check(t, order) })
		if err == nil && !b.hasPaid {
			err = unproven[caller.Anonymous].Take("")
		}
		if err == nil && !b.hasWallet {
			err = auth.RefuseDeleted(ctx, s.Users, caller.UID)
		}
		if err != nil {
			return none, err
		}
		order.Price = b.price
		id, url, err := client.Start(ctx, order)
		if err == nil {
			logs.Add(ctx, slog.String("store", string(stripe.Name)), slog.String("receiptId", checkout.RefOf(id).ID))
		}
		return answer{url}, err
	})
}

// check refuses an order for which the buyer would pay and get nothing.
func check(t wallet.Tx, o checkout.Order) (none buyer, _ error) {
	w, product := t.Wallet(o.UID), t.Catalog.Products[o.ProductID]
	lasting := product.Entitlement != ""
	for currency := range product.Paid.Plus(product.Bonus, 1) {
		lasting = lasting || !t.Catalog.HasEnded(currency, t.Now)
	}
	switch {
	case product.StripePrice == "":
		return none, fault.New(fault.UnknownProduct, "the catalog has no product %.100q with a stripePrice", o.ProductID)
	case !lasting:
		return none, fault.New(fault.NotAvailable, "%s gives only currencies that have ended", o.ProductID)
	case product.Kind == catalog.Permanent && o.Quantity > 1:
		return none, fault.New(fault.InvalidRequest, "the quantity of %s must be 1, as it is permanent", o.ProductID)
	case product.Kind == catalog.Permanent && product.Entitlement != "":
		// The stores refuse to sell such a product twice, and Stripe doesn't.
		if e := t.Entitlement(o.UID, product.Entitlement); e.Live(t.Now) && e.ExpiresAt == nil {
			return none, fault.New(fault.AlreadyOwned, "%s is already owned", o.ProductID)
		}
	}
	return buyer{product.StripePrice, w.Exists(), w.Purchased}, nil
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc {
	return New(service.Must(configJSON, store.List{stripe.Store})).ServeHTTP
}
