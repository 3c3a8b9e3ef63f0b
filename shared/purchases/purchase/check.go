package purchase

import (
	"errors"
	"fmt"
	"slices"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Check refuses a store's report if a mistake in it would silently give or take the wrong thing.
func (r Report) Check(store Store, rules Rules) error {
	if len(r.Purchases) == 0 {
		return errors.New("the report has no purchase")
	}
	for _, p := range r.Purchases {
		if mistake := p.mistake(store, rules); mistake != "" {
			return fmt.Errorf("a purchase from %s %s", store, mistake)
		}
	}
	return nil
}

func (p Purchase) mistake(store Store, rules Rules) string {
	badLine := func(l Line) bool { return l.ProductID == "" || l.Quantity < 1 || l.Quantity > MaxQuantity }
	paidPeriod := p.State == Paid && p.Kind == Subscription
	switch {
	case !doc.IsKey(p.ID) || !doc.IsKey(p.LicenseID):
		return "has an ID or a LicenseID that is no doc.Key"
	case p.Store != store:
		return "has another Store"
	case p.Refund != nil && (p.Refund.Parts < 0 || p.Refund.Parts > p.Refund.Of):
		return "has a Refund whose Parts is not between 0 and Of"
	case p.Refund != nil && p.Refund.Parts == 0 && p.Refund.At.IsZero():
		return "has a Refund of 0 Parts, which is a reversal, without its At"
	case p.State == Cancelled:
		return ""
	case p.State != Paid && p.State != Pending:
		return "has an unknown State"
	case p.Kind != OneTime && p.Kind != Subscription:
		return "has an unknown Kind"
	case !slices.Contains([]Source{Sale, Promo, Trial, PlanChange}, p.Source):
		return "has an unknown Source"
	case len(p.Lines) == 0 || slices.ContainsFunc(p.Lines, badLine):
		return "lacks its Lines, a ProductID, or a Quantity in range"
	case !slices.IsSorted([]int64{0, p.Portion.From, p.Portion.To, p.Portion.Of}):
		return "has a Portion that is not between 0 and Of"
	case p.AccountToken != ParseAccountToken(p.AccountToken) && !doc.IsKey(p.AccountToken):
		return "has an AccountToken that is not from ParseAccountToken"
	case p.AsOf.IsZero() || p.State == Paid && p.PurchasedAt.IsZero():
		return "lacks its AsOf or PurchasedAt"
	case rules.RefundsUnfinished && p.Token == "":
		return "lacks its Token, so it would never be finished"
	case paidPeriod && p.ExpiresAt.IsZero():
		return "lacks its ExpiresAt, so its access would never end"
	case paidPeriod && p.ID == p.LicenseID:
		return "has its LicenseID as its ID, so a renewal would pass for a replay"
	case paidPeriod && p.Token == "" && p.OriginalID == "":
		return "lacks a Token or an OriginalID, by which to ask about its renewals"
	}
	return ""
}
