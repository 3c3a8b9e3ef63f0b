// Package external is the stores whose orders a studio's own server verifies, such
// as Xsolla or Steam. The configuration names them. There is nobody to ask about
// an order, so what the server says of it is the last word.
package external

import (
	"cmp"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/currency"
	"golang.org/x/text/language"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

// Store stands for each name in externalStores.
var Store = store.Store{
	Setting: "externalStores",
	Sells:   func(cfg *config.Config) bool { return len(cfg.ExternalStores) > 0 },
	Names: func(cfg *config.Config) (names []purchase.Store) {
		for _, name := range cfg.ExternalStores {
			names = append(names, purchase.Store(name))
		}
		return names
	},
}

const (
	maxOrderIDBytes = 255
	clockAllowance  = time.Hour // how far ahead of ours a server's clock may be
	percentParts    = 1_000_000 // the parts of one percent that are kept
)

var decimal = regexp.MustCompile(`^[0-9]{1,12}(\.[0-9]{1,6})?$`)

// Order is what a server says of one order.
type Order struct {
	Store           string   `json:"store"`
	OrderID         string   `json:"orderId"`
	UID             string   `json:"uid"`
	ProductID       string   `json:"productId"`
	Quantity        *api.Int `json:"quantity"`
	Price           *Price   `json:"price"`
	Country         string   `json:"country"`
	PurchasedAt     api.Time `json:"purchasedAt"`
	Test            bool     `json:"test"`
	RefundedPercent *Percent `json:"refundedPercent"`
}

// Price is what the buyer paid for the whole order.
type Price struct {
	Amount   string `json:"amount"`
	Currency string `json:"currency"`
}

// Percent is a number from 0 to 100.
type Percent float64

// Expected describes the type to a caller who sent something else.
func (Percent) Expected() string { return "a number from 0 to 100" }

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidRequest, format, args...)
}

// Purchase checks the order, and describes it as any store would.
func (o Order) Purchase(cfg *config.Config, now time.Time) (none purchase.Purchase, _ error) {
	quantity := int64(*cmp.Or(o.Quantity, new(api.Int(1))))
	region, badCountry := language.ParseRegion(o.Country)
	switch {
	case !slices.Contains(cfg.ExternalStores, o.Store):
		return none, invalid("store must be one of externalStores: %s", strings.Join(cfg.ExternalStores, ", "))
	case o.OrderID == "" || len(o.OrderID) > maxOrderIDBytes || o.OrderID != strings.TrimSpace(o.OrderID) || strings.ContainsFunc(o.OrderID, unicode.IsControl):
		return none, invalid("orderId must have 1 to %d bytes, without control characters or spaces at its ends", maxOrderIDBytes)
	case catalog.CheckID(o.ProductID) != nil:
		return none, invalid("productId must be a product's id")
	case quantity < 1 || quantity > purchase.MaxQuantity:
		return none, invalid("quantity must be 1 to %d", purchase.MaxQuantity)
	case o.Country != "" && (badCountry != nil || !region.IsCountry()):
		return none, invalid("country must be an ISO 3166 code, such as KR")
	case o.PurchasedAt.After(now.Add(clockAllowance)):
		return none, invalid("purchasedAt is in the future; check its zone")
	case o.RefundedPercent != nil && (*o.RefundedPercent < 0 || *o.RefundedPercent > 100):
		return none, invalid("refundedPercent must be a number from 0 to 100")
	}
	price, badPrice := o.Price.read()
	if err := cmp.Or(callable.CheckUID("uid", o.UID), badPrice); err != nil {
		return none, err
	}

	id := doc.Key(o.Store, o.OrderID)
	p := purchase.Purchase{
		Ref:   purchase.Ref{ID: id, LicenseID: id, Store: purchase.Store(o.Store), Kind: purchase.OneTime, OrderID: o.OrderID},
		State: purchase.Paid, Source: purchase.Sale, Test: o.Test, Buyer: o.UID, Price: price,
		Lines:       []purchase.Line{{ProductID: o.ProductID, Quantity: quantity}},
		PurchasedAt: cmp.Or(o.PurchasedAt.Time, now), AsOf: now,
	}
	if o.Country != "" {
		p.Country = region.Canonicalize().String()
	}
	if price != nil && price.Micros == 0 {
		p.Source = purchase.Promo
	}
	if o.RefundedPercent != nil {
		p.Refund = &purchase.Refund{Parts: int64(math.Round(float64(*o.RefundedPercent) * percentParts)), Of: 100 * percentParts}
	}
	return p, nil
}

func (p *Price) read() (*purchase.Price, error) {
	if p == nil {
		return nil, nil
	}
	unit, err := currency.ParseISO(p.Currency)
	if err != nil || unit == currency.XXX {
		return nil, invalid("price.currency must be an ISO 4217 code, such as USD")
	}
	if !decimal.MatchString(p.Amount) {
		return nil, invalid(`price.amount must be in whole units with a decimal point and no separators, such as "4.99"`)
	}
	amount, _ := new(big.Rat).SetString(p.Amount)
	return &purchase.Price{Micros: amount.Mul(amount, big.NewRat(1_000_000, 1)).Num().Int64(), Currency: unit.String()}, nil
}
