package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/config"
	"github.com/coinledger/coinledger/shared/fault"
	"github.com/coinledger/coinledger/shared/purchase"
)

// appraise says what a record would give uid now, or what stands in the way.
// A bundle's lines are credited together or held together.
func (b Books) appraise(r *Receipt, l *License, uid string) (Credit, *fault.Error) {
	if r.State == purchase.Pending {
		return Credit{}, fault.New(fault.Pending, "the store has not been paid yet")
	}
	if r.locksOrder() && b.order(r.OrderID, r.LicenseID).Credited != "" {
		return Credit{}, fault.New(fault.OrderConflict, "this order was credited under another purchase token")
	}

	credit := Credit{Source: string(r.Source), At: b.now}
	for _, line := range r.Lines {
		product, known := b.cfg.Products[line.ProductID]
		if !known {
			return Credit{}, fault.New(fault.UnknownProduct, "the catalog has no product %q", line.ProductID)
		}
		if (product.Kind == config.Subscription) != (r.Kind == purchase.Subscription) {
			return Credit{}, fault.New(fault.UnknownProduct, "the catalog has %q as %s, and the store sold it as %s", line.ProductID, product.Kind, r.Kind)
		}
		each := worth(product, r.Source, l.TrialUsed)
		credit.Worth = credit.Worth.plus(Coins{each.Paid * line.Quantity, each.Free * line.Quantity})
		if product.Entitlement != "" {
			credit.Entitlements = union(credit.Entitlements, product.Entitlement)
		}
		if product.Kind == config.Consumable {
			credit.Consumables = append(credit.Consumables, line.ProductID)
		}
		credit.Permanent = credit.Permanent || product.Kind == config.Permanent
	}
	credit.Worth = credit.Worth.share(l.portion(r), purchase.Whole)
	if r.Test {
		credit.Source, credit.Worth = "test", Coins{Free: credit.Worth.Total()}
	}

	// The limits stop coins, never an entitlement.
	if limit := b.limit(r, uid); limit != nil && credit.Worth.Total() > 0 {
		if len(credit.Entitlements) == 0 {
			return Credit{}, limit
		}
		credit.Worth = Coins{}
	}
	return credit, b.wallet(uid).refuseOverflow(credit.Worth)
}

func worth(product config.Product, source purchase.Source, trialUsed bool) Coins {
	switch {
	case source == purchase.Sale:
		return Coins{Paid: product.Paid, Free: product.Bonus}
	case source == purchase.Promo:
		return Coins{Free: product.Paid + product.Bonus}
	case source == purchase.Trial && !trialUsed:
		return Coins{Free: product.Trial}
	}
	return Coins{}
}

// portion is how much of Whole a period adds to what was paid for already.
//
// Apple charges in full for each switch between plans, and silently refunds the
// rest of the old one. So a plan gives coins once for any stretch of time,
// or switching to and fro would mint them.
func (l *License) portion(r *Receipt) int64 {
	length := r.PaidFor.Until.Sub(r.PaidFor.From).Milliseconds()
	if length <= 0 || r.Refunded.Parts > 0 {
		return cmp.Or(r.Portion, purchase.Whole)
	}
	next, added := r.PaidFor.From, time.Duration(0) // next is the first moment not yet counted
	for _, p := range slices.SortedFunc(slices.Values(l.Periods), func(a, b Period) int { return a.CoinsFor.From.Compare(b.CoinsFor.From) }) {
		if p.ProductID == r.ProductID() && p.CoinsFor.Until.After(next) && p.CoinsFor.Until.After(p.CoinsFor.From) {
			added += max(earlier(p.CoinsFor.From, r.PaidFor.Until).Sub(next), 0)
			next = p.CoinsFor.Until
		}
	}
	added += max(r.PaidFor.Until.Sub(next), 0)
	return added.Milliseconds() * purchase.Whole / length
}

func (b Books) limit(r *Receipt, uid string) *fault.Error {
	boughtAt := r.PurchasedAt
	if r.Rebuys > 0 {
		boughtAt = r.ReissuedAt
	}
	if boughtAt.Before(b.cfg.CreditFrom) {
		return fault.New(fault.TooOld, "the purchase was made before creditFrom")
	}
	tests := b.cfg.TestPurchases
	if r.Test && !slices.Contains(tests.Unlimited, uid) {
		for _, line := range r.Lines {
			if b.wallet(uid).TestCredits[line.ProductID] >= tests.PerProduct {
				return fault.New(fault.TestLimitReached, "a wallet gets coins for %d test purchases of %s", tests.PerProduct, line.ProductID)
			}
		}
	}
	return nil
}

func (r *Receipt) locksOrder() bool {
	return r.Store == purchase.GooglePlay && r.Kind == purchase.OneTime && r.OrderID != ""
}

// credit gives uid what appraise found, less any refund so far.
func (b Books) credit(r *Receipt, l *License, uid string, credit Credit) {
	net := credit.Worth.less(r.Refunded)
	credit.First = net.Total()
	r.Owner, r.Credit = uid, &credit
	b.postFor(r, PurchaseEntry, net)

	if r.locksOrder() {
		b.order(r.OrderID, r.LicenseID).Credited = r.ID
	}
	if r.Kind == purchase.Subscription || credit.Permanent {
		l.Give(r.Purchase, uid)
		l.TrialUsed = l.TrialUsed || r.Source == purchase.Trial
	}
	if r.Test && credit.Worth.Total() > 0 {
		for _, line := range r.Lines {
			b.wallet(uid).countTests(line.ProductID, 1)
		}
	}
}

func (w *Wallet) countTests(productID string, n int64) {
	if w.TestCredits == nil {
		w.TestCredits = map[string]int64{}
	}
	w.TestCredits[productID] += n
}
