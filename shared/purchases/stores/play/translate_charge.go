package play

import (
	"cmp"

	publisher "google.golang.org/api/androidpublisher/v3"

	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// basePlan prefers the order's, since the line item's is that of today.
func basePlan(item *publisher.SubscriptionPurchaseLineItem, line *publisher.LineItem) (plan string) {
	if item.OfferDetails != nil {
		plan = item.OfferDetails.BasePlanId
	}
	if line != nil && line.SubscriptionDetails != nil {
		plan = cmp.Or(line.SubscriptionDetails.BasePlanId, plan)
	}
	return plan
}

// chargeWasProrated reports whether a charge paid for only part of a period. A
// proration phase alone doesn't prove it: a full charge shows one too, when
// the old plan's remaining time is added to its period.
func chargeWasProrated(item *publisher.SubscriptionPurchaseLineItem, line *publisher.LineItem, switched bool) bool {
	mode := replacementMode(item)
	if item.PrepaidPlan != nil || switched && mode == chargeFull {
		return false
	}
	if switched && mode == chargeProrated {
		return true
	}
	// Play forgets the mode after 60 days. Only a full charge merges an introductory price.
	_, prorated := phase(item, line)
	return prorated && (!switched || mergedPhase(item, line) != "INTRODUCTORY")
}

// mergedPhase names the phase that a proration phase took the place of, if any.
func mergedPhase(item *publisher.SubscriptionPurchaseLineItem, line *publisher.LineItem) string {
	if details := phaseDetails(line); details != nil && details.ProrationPeriodDetails != nil {
		return details.ProrationPeriodDetails.OriginalOfferPhase
	}
	if item.OfferPhase != nil && item.OfferPhase.ProrationPeriod != nil {
		return item.OfferPhase.ProrationPeriod.OriginalOfferPhaseType
	}
	return ""
}

// portionPaid is a charge's part of the plan's price, or zero if that is unknown.
func portionPaid(charge int64, item *publisher.SubscriptionPurchaseLineItem) purchase.Portion {
	if item.AutoRenewingPlan == nil || micros(item.AutoRenewingPlan.RecurringPrice) <= 0 {
		return purchase.Portion{}
	}
	price := micros(item.AutoRenewingPlan.RecurringPrice)
	return purchase.Portion{To: min(max(charge, 0), price), Of: price}
}

func phaseDetails(line *publisher.LineItem) *publisher.OfferPhaseDetails {
	if line == nil || line.SubscriptionDetails == nil {
		return nil
	}
	return line.SubscriptionDetails.OfferPhaseDetails
}

// phase tells a period's pricing phase from its order, or else from the line item.
func phase(item *publisher.SubscriptionPurchaseLineItem, line *publisher.LineItem) (trial, prorated bool) {
	if details := phaseDetails(line); details != nil {
		return details.FreeTrialDetails != nil, details.ProrationPeriodDetails != nil
	}
	if item.OfferPhase != nil {
		return item.OfferPhase.FreeTrial != nil, item.OfferPhase.ProrationPeriod != nil
	}
	return false, false
}

func replacementMode(item *publisher.SubscriptionPurchaseLineItem) string {
	if item.ItemReplacement == nil {
		return ""
	}
	return item.ItemReplacement.ReplacementMode
}

// unpricedSource explains a period that cost nothing, or a test's, whose total
// proves nothing. switched marks the first order of a linked token.
func unpricedSource(item *publisher.SubscriptionPurchaseLineItem, line *publisher.LineItem, switched, test bool) (source purchase.Source, promoCode bool) {
	trial, prorated := phase(item, line)
	partial := chargeWasProrated(item, line, switched)
	switch {
	case partial && prorated, (partial || prorated) && !test, switched && (trial || !chargesAtOnce(item)):
		return purchase.PlanChange, false
	case trial && item.SignupPromotion != nil:
		return purchase.Promo, true
	case trial:
		return purchase.Trial, false
	case test:
		return purchase.Sale, false
	}
	return purchase.Promo, false
}

// chargesAtOnce reports whether a linked token starts with a payment. With no
// replacement it is a prepaid top-up, which does, or a new signup to the
// running plan, which doesn't and could be repeated at will.
func chargesAtOnce(item *publisher.SubscriptionPurchaseLineItem) bool {
	if item.ItemReplacement == nil {
		return item.PrepaidPlan != nil
	}
	return replacementMode(item) == chargeFull || replacementMode(item) == chargeProrated
}
