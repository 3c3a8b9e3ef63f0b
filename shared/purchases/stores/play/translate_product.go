package play

import (
	"errors"
	"slices"
	"time"

	publisher "google.golang.org/api/androidpublisher/v3"

	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

const (
	acknowledged = "ACKNOWLEDGEMENT_STATE_ACKNOWLEDGED"
	consumed     = "CONSUMPTION_STATE_CONSUMED"
)

// v1's purchaseType.
const (
	typeTest = iota
	typePromo
	typeRewarded
)

var productStates = map[string]purchase.State{
	"PURCHASED": purchase.Paid,
	"PENDING":   purchase.Pending,
	"CANCELLED": purchase.Cancelled,
}

// senseless is the fault for an answer that can't be trusted either way.
func senseless(what string) error {
	return fault.New(fault.StoreUnavailable, "Google Play gave an answer that makes no sense").Because(errors.New(what))
}

func tidy(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

// firstTime is the first of the texts that is a time, or zero.
func firstTime(texts ...string) time.Time {
	for _, text := range texts {
		if t, err := time.Parse(time.RFC3339, text); err == nil {
			return tidy(t)
		}
	}
	return time.Time{}
}

// productState is empty for a state that we don't know.
func productState(answer *publisher.ProductPurchaseV2) purchase.State {
	if answer.PurchaseStateContext == nil {
		return ""
	}
	return productStates[answer.PurchaseStateContext.PurchaseState]
}

func translateProduct(ref purchase.Ref, answer *publisher.ProductPurchaseV2, asOf time.Time) (purchase.Purchase, error) {
	p := purchase.Purchase{
		Ref:          tokenRef(ref.App, ref.Token, purchase.OneTime),
		State:        productState(answer),
		Source:       purchase.Sale,
		Test:         answer.TestPurchaseContext != nil,
		AccountToken: purchase.ParseAccountToken(answer.ObfuscatedExternalAccountId),
		Country:      answer.RegionCode,
		Acknowledged: answer.AcknowledgementState == acknowledged,
		AsOf:         asOf,
	}
	p.OrderID = answer.OrderId
	if p.State == "" {
		return purchase.Purchase{}, senseless("a purchase in an unknown state")
	}
	for _, item := range answer.ProductLineItem {
		if item == nil || item.ProductId == "" {
			return purchase.Purchase{}, senseless("a line item without a product")
		}
		var offer publisher.ProductOfferDetails
		if item.ProductOfferDetails != nil {
			offer = *item.ProductOfferDetails
		}
		if offer.Quantity < 0 || offer.Quantity > purchase.MaxQuantity {
			return purchase.Purchase{}, senseless("a quantity out of range")
		}
		quantity := max(offer.Quantity, 1)
		p.Lines = append(p.Lines, purchase.Line{ProductID: item.ProductId, Quantity: quantity, Plan: offer.PurchaseOptionId, Rental: offer.RentOfferDetails != nil})
		p.Consumed = (p.Consumed || len(p.Lines) == 1) && offer.ConsumptionState == consumed
		// 0 may only mean that the field is absent, and a bundle is refunded whole.
		if left := offer.RefundableQuantity; 0 < left && left < quantity && len(answer.ProductLineItem) == 1 {
			p.Refund = &purchase.Refund{Parts: quantity - left, Of: quantity}
		}
	}
	if len(p.Lines) == 0 && p.State != purchase.Cancelled {
		return purchase.Purchase{}, senseless("a purchase without line items")
	}
	if p.State == purchase.Pending {
		p.OrderedAt = asOf // at the latest
	}
	if p.State != purchase.Pending { // a revoked purchase may read as cancelled
		p.PurchasedAt = firstTime(answer.PurchaseCompletionTime)
	}
	if p.State == purchase.Paid && p.PurchasedAt.IsZero() {
		return purchase.Purchase{}, senseless("a paid purchase without a time")
	}
	return p, nil
}

// withPurchaseType adds the one thing that only v1 knows.
func withPurchaseType(p purchase.Purchase, old *publisher.ProductPurchase) (purchase.Purchase, error) {
	if old.Kind != "androidpublisher#productPurchase" && old.PurchaseTimeMillis == 0 {
		return purchase.Purchase{}, senseless("an empty v1 purchase")
	}
	if old.PurchaseType == nil {
		return p, nil
	}
	switch *old.PurchaseType {
	case typeTest:
		p.Test = true
	case typePromo:
		p.Source, p.PromoCode = purchase.Promo, true
	case typeRewarded:
		p.Source = purchase.Promo
	}
	return p, nil
}

// productFinished reports whether a product needs no consume or, if none is
// named, the purchase no acknowledgement.
func productFinished(answer *publisher.ProductPurchaseV2, product string) bool {
	if productState(answer) == purchase.Cancelled {
		return true
	}
	if product == "" {
		return answer.AcknowledgementState == acknowledged
	}
	return slices.ContainsFunc(answer.ProductLineItem, func(item *publisher.ProductLineItem) bool {
		return item != nil && item.ProductId == product &&
			item.ProductOfferDetails != nil && item.ProductOfferDetails.ConsumptionState == consumed
	})
}
