package apple

import (
	"cmp"
	"errors"
	"time"

	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

const (
	whole = 100_000 // all of a purchase, in the parts that Apple counts refunds in

	offerIntroductory = 1
	offerCode         = 3

	// The reasons for which a customer asks for a refund. StoreKit names one more
	// reason for a revocation, which is a move into a bundle.
	refundForOtherReason = 0
	refundForProblem     = 1

	statusExpired = 2
	statusInGrace = 4
	statusRevoked = 5
)

// millis is a time as Apple writes it. 0 is absent.
type millis int64

func (m millis) time() time.Time { return time.UnixMilli(int64(m)).UTC() }

// transaction is the payload of a signed transaction.
type transaction struct {
	ID          string `json:"transactionId"`
	OriginalID  string `json:"originalTransactionId"`
	PreviousID  string `json:"previousOriginalTransactionId"` // after a move into or out of a bundle
	PeriodID    string `json:"webOrderLineItemId"`
	BundleID    string `json:"bundleId"`
	Environment string `json:"environment"`
	ProductID   string `json:"productId"`
	Type        string `json:"type"`
	Quantity    int64  `json:"quantity"`

	AccountToken string `json:"appAccountToken"`
	Ownership    string `json:"inAppOwnershipType"`
	Reason       string `json:"transactionReason"`
	Upgraded     bool   `json:"isUpgraded"`
	OfferType    int    `json:"offerType"`
	Discount     string `json:"offerDiscountType"`
	OfferPeriod  string `json:"offerPeriod"`
	Price        *int64 `json:"price"` // milliunits
	Currency     string `json:"currency"`
	Storefront   string `json:"storefront"`

	BillingPlan string `json:"billingPlanType"`
	Commitment  struct {
		Payment  int64 `json:"billingPeriodNumber"`
		Payments int64 `json:"totalBillingPeriods"`
	} `json:"commitmentInfo"`

	Purchased      millis `json:"purchaseDate"`
	FirstPurchased millis `json:"originalPurchaseDate"`
	Expires        millis `json:"expiresDate"`
	Signed         millis `json:"signedDate"`

	Revoked          millis `json:"revocationDate"`
	RevocationType   string `json:"revocationType"`
	RevocationReason int    `json:"revocationReason"`
	RevokedShare     *int64 `json:"revocationPercentage"`
}

// renewal is the payload of signed renewal information.
type renewal struct {
	OriginalID  string `json:"originalTransactionId"`
	Environment string `json:"environment"`
	GraceEnds   millis `json:"gracePeriodExpiresDate"`
	AutoRenews  *int   `json:"autoRenewStatus"`
}

// purchase translates a verified transaction. Apple signs other payloads with
// the same key, so the fields that make it a transaction are all demanded.
func (t transaction) purchase() (purchase.Purchase, error) {
	switch {
	case t.ID == "" || t.OriginalID == "" || t.BundleID == "" || t.ProductID == "":
		return purchase.Purchase{}, errors.New("it lacks a transaction, bundle or product id")
	case t.Signed <= 0 || t.Purchased <= 0:
		return purchase.Purchase{}, errors.New("it lacks its signedDate or purchaseDate")
	case t.Environment != Production && t.Environment != Sandbox:
		return purchase.Purchase{}, errors.New("its environment is neither Production nor Sandbox")
	}
	license := Key(t.Environment, t.OriginalID)
	p := purchase.Purchase{
		Ref: purchase.Ref{
			ID: license, LicenseID: license, Store: Name, App: t.BundleID, Kind: purchase.OneTime,
			Environment: t.Environment, TransactionID: t.ID, OriginalID: t.OriginalID,
		},
		State:        purchase.Paid,
		Lines:        []purchase.Line{{ProductID: t.ProductID, Quantity: 1}},
		Source:       t.source(),
		Test:         t.Environment == Sandbox,
		AccountToken: purchase.ParseAccountToken(t.AccountToken),
		Shared:       t.shared(),
		OfferCode:    t.OfferType == offerCode && t.Reason != "RENEWAL",
		PurchasedAt:  t.Purchased.time(),
		Country:      purchase.CountryCode(t.Storefront),
		AsOf:         t.Signed.time(),
		Refund:       t.refund(),
	}
	if t.Price != nil {
		p.Price = &purchase.Price{Micros: *t.Price * 1000, Currency: t.Currency}
	}
	switch t.Type {
	case "Consumable":
		if t.Quantity < 0 || t.Quantity > purchase.MaxQuantity {
			return purchase.Purchase{}, errors.New("its quantity is out of range")
		}
		p.ID = Key(t.Environment, t.ID)
		p.LicenseID = p.ID
		p.Lines[0].Quantity = max(t.Quantity, 1) // for any other type it counts seats
	case "Non-Consumable":
		if t.ID != t.OriginalID && t.Revoked == 0 {
			p.ReissuedAt = p.PurchasedAt
		}
		if t.FirstPurchased > 0 { // a restore may be dated today
			p.PurchasedAt = t.FirstPurchased.time()
		}
	case "Non-Renewing Subscription":
	case "Auto-Renewable Subscription":
		// One period can have several transaction ids, so those are no substitute.
		if t.PeriodID == "" || t.Expires <= 0 {
			return purchase.Purchase{}, errors.New("it lacks its webOrderLineItemId or expiresDate")
		}
		p.Kind, p.ExpiresAt = purchase.Subscription, t.Expires.time()
		p.ID = Key(t.Environment, t.OriginalID, t.PeriodID)
		p.PaidFor = purchase.Span{From: p.PurchasedAt, Until: p.ExpiresAt}
		p.TakesOver, p.Upgraded = t.Reason != "RENEWAL", t.Upgraded
		if t.FirstPurchased > 0 {
			p.StartedAt = t.FirstPurchased.time()
		}
		if t.PreviousID != "" && t.PreviousID != t.OriginalID {
			p.Replaces = Key(t.Environment, t.PreviousID)
		}
		if t.Discount == "PAY_UP_FRONT" {
			p.Lines[0].Plan = t.OfferPeriod
		}
		if t.BillingPlan == "MONTHLY" {
			p.Portion = t.commitmentPortion()
		}
	default:
		return purchase.Purchase{}, errors.New("its type of product is unknown")
	}
	return p, nil
}

// commitmentPortion is one monthly payment's part of a yearly product.
func (t transaction) commitmentPortion() purchase.Portion {
	const monthsInAYear = 12
	payments := cmp.Or(max(t.Commitment.Payments, 0), monthsInAYear)
	payment := min(max(t.Commitment.Payment, 1), payments)
	return purchase.Portion{From: payment - 1, To: payment, Of: payments}
}

// shared is true for a future kind of ownership too: that holder didn't pay.
func (t transaction) shared() bool { return t.Ownership != "" && t.Ownership != "PURCHASED" }

func (t transaction) source() purchase.Source {
	zeroPrice, trial := t.Price != nil && *t.Price == 0, t.Discount == "FREE_TRIAL"
	switch {
	case t.OfferType == offerCode && (zeroPrice || trial || t.Price == nil && t.Discount == "ONE_TIME"):
		return purchase.Promo
	case trial, t.OfferType == offerIntroductory && zeroPrice:
		return purchase.Trial
	case zeroPrice, t.shared():
		return purchase.Promo
	}
	return purchase.Sale
}

func (t transaction) refund() *purchase.Refund {
	if t.Revoked <= 0 {
		return nil
	}
	refund := &purchase.Refund{Parts: whole, Of: whole, At: min(t.Revoked, t.Signed).time(), RevokedAt: t.Revoked.time()}
	refund.PlanChange = t.RevocationReason != refundForOtherReason && t.RevocationReason != refundForProblem
	if t.RevokedShare != nil && t.RevocationType != "REFUND_FULL" && t.RevocationType != "FAMILY_REVOKE" {
		refund.Parts = min(max(*t.RevokedShare, 0), whole)
	}
	return refund
}

// withStatus adds what Apple says of a whole subscription to one of its periods.
func withStatus(p purchase.Purchase, status int, r renewal) purchase.Purchase {
	p.Ended = status == statusExpired || status == statusRevoked
	p.InGrace, p.RenewalOff = status == statusInGrace, r.AutoRenews != nil && *r.AutoRenews == 0
	if grace := r.GraceEnds.time(); grace.After(p.ExpiresAt) {
		p.ExpiresAt = grace
	}
	return p
}

// asNotified dates a purchase and its refund by the notification, whose
// signedDate is the one order that a refund and its reversal share.
func asNotified(p purchase.Purchase, notificationType string, signed time.Time) purchase.Purchase {
	p.AsOf = signed
	switch {
	case notificationType == "REFUND_REVERSED":
		p.Refund = &purchase.Refund{Parts: 0, Of: 1, At: signed}
	case p.Refund != nil:
		refund := *p.Refund
		refund.At, p.Refund = signed, &refund
	}
	return p
}
