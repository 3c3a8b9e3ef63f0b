package checkout

import (
	"cmp"
	"slices"
	"strings"
	"time"

	stripego "github.com/stripe/stripe-go/v85"

	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// translate describes a session that is no longer open, apart from its refunds.
func translate(s *stripego.CheckoutSession) purchase.Purchase {
	payment := cmp.Or(s.PaymentIntent, &stripego.PaymentIntent{}) // an order that costs nothing has none
	p := purchase.Purchase{
		Ref: RefOf(s.ID), State: purchase.Pending, Source: purchase.Sale, Test: !s.Livemode,
		OrderedAt: time.Unix(s.Created, 0).UTC(), Price: price(s.AmountTotal, s.Currency),
	}
	p.OrderID = payment.ID
	if uid := s.Metadata[uidKey]; callable.CheckUID("uid", uid) == nil { // the studio can edit metadata
		p.Buyer = uid
	}
	if s.LineItems != nil && len(s.LineItems.Data) == 1 { // Start makes one; any other number fails the report's check
		p.Lines = []purchase.Line{{ProductID: s.Metadata[productKey], Quantity: s.LineItems.Data[0].Quantity}}
	}
	if s.AmountTotal == 0 {
		p.Source = purchase.Promo
	}
	if s.CustomerDetails != nil && s.CustomerDetails.Address != nil {
		p.Country = s.CustomerDetails.Address.Country
	}
	switch {
	case s.Status != stripego.CheckoutSessionStatusComplete:
		p.State = purchase.Cancelled
	case s.PaymentStatus == stripego.CheckoutSessionPaymentStatusPaid, s.PaymentStatus == stripego.CheckoutSessionPaymentStatusNoPaymentRequired:
		p.State, p.PurchasedAt = purchase.Paid, time.Unix(max(s.Created, payment.Created), 0).UTC()
	// After a delayed payment has failed, the session reads just as it did before.
	case payment.Status == stripego.PaymentIntentStatusRequiresPaymentMethod, payment.Status == stripego.PaymentIntentStatusCanceled:
		p.State = purchase.Cancelled
	}
	return p
}

// Stripe's units are not always ISO's: it counts ISK and UGX in hundredths.
var (
	noDecimals    = strings.Fields("BIF CLP DJF GNF JPY KMF KRW MGA PYG RWF VND VUV XAF XOF XPF")
	threeDecimals = strings.Fields("BHD JOD KWD OMR TND")
)

func price(amount int64, currency stripego.Currency) *purchase.Price {
	code, microsEach := strings.ToUpper(string(currency)), int64(10_000)
	if slices.Contains(noDecimals, code) {
		microsEach = 1_000_000
	} else if slices.Contains(threeDecimals, code) {
		microsEach = 1000
	}
	return &purchase.Price{Micros: amount * microsEach, Currency: code}
}

// disputeStages orders the statuses in which a dispute has moved money. An inquiry moves
// none, and a dispute that was prevented shows as a refund. A lost one can still be won.
var disputeStages = map[stripego.DisputeStatus]int{
	stripego.DisputeStatusNeedsResponse: 1, stripego.DisputeStatusUnderReview: 1, "prevented": 2, stripego.DisputeStatusLost: 2, stripego.DisputeStatusWon: 3,
}

// returned is the share of a payment that has gone back to the buyer, or nil if none ever did.
//
// The share can fall again, and two instances may commit their readings in the wrong
// order. Stripe doesn't date the changes, and the instances' clocks differ. But refunds
// and disputes move forward as a rule, so the number of their steps orders the readings.
// For the exceptions, see purchase.Report.RefundUndated.
func returned(total int64, refunds []*stripego.Refund, disputes []*stripego.Dispute) *purchase.Refund {
	var amount, latest int64
	steps := 0
	for _, r := range refunds {
		if r.Status == stripego.RefundStatusFailed || r.Status == stripego.RefundStatusCanceled {
			steps++
		} else {
			amount += r.Amount
		}
		steps, latest = steps+1, max(latest, r.Created)
	}
	for _, d := range disputes {
		stage := disputeStages[d.Status]
		if stage > 0 && d.Status != stripego.DisputeStatusWon && d.Status != "prevented" {
			amount += d.Amount
		}
		steps, latest = steps+stage, max(latest, d.Created)
	}
	if steps == 0 {
		return nil
	}
	// A dispute can be for the whole amount even after a partial refund.
	return &purchase.Refund{Parts: min(amount, total), Of: total, At: time.Unix(latest, 0).UTC().Add(time.Duration(steps) * time.Millisecond)}
}
