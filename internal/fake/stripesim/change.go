package stripesim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrImpossible is the cause of every step that Stripe wouldn't allow.
var ErrImpossible = errors.New("not possible at Stripe")

func impossible(why string) error { return fmt.Errorf("%w: %s", ErrImpossible, why) }

// Checkout is a session as its buyer and the Dashboard see it.
type Checkout struct {
	ID            string `json:"id"`
	PaymentIntent string `json:"paymentIntent,omitempty"`
	// State is open, expired, processing, failed or paid.
	State    string `json:"state"`
	Price    string `json:"price"`
	Quantity int64  `json:"quantity"`
	Total    int64  `json:"total"`
	Currency string `json:"currency"`
	Refunded int64  `json:"refunded"`
	Dispute  string `json:"dispute,omitempty"` // the latest one's status
	Test     bool   `json:"test"`

	PromotionCodes        bool   `json:"-"`
	SuccessURL, CancelURL string `json:"-"`
}

// Find returns a session.
func (s *Sim) Find(id string) (found Checkout, err error) {
	err = s.change(id, func(c *session) error {
		text := func(name string) string {
			value, _ := c.fields[name].(string)
			return value
		}
		found = Checkout{
			ID: id, PaymentIntent: text("payment_intent"), State: c.state(), Price: c.price, Quantity: c.quantity, Total: c.total(),
			Currency: text("currency"), Refunded: c.refunded(), Test: c.fields["livemode"] == false, PromotionCodes: c.fields["allow_promotion_codes"] == true,
			SuccessURL: strings.ReplaceAll(text("success_url"), "{CHECKOUT_SESSION_ID}", id), CancelURL: text("cancel_url"),
		}
		if len(c.disputes) > 0 {
			found.Dispute = c.disputes[len(c.disputes)-1]["status"].(string)
		}
		return nil
	})
	return found, err
}

func (s *Sim) change(id string, step func(*session) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.byID[id]
	if c == nil {
		return impossible("there is no such Checkout Session")
	}
	if c.fields["status"] == "open" && s.options.Now().Unix() >= c.fields["expires_at"].(int64) {
		c.fields["status"], c.fields["url"] = "expired", nil
		s.announce("checkout.session.expired", c.fields)
	}
	return step(c)
}

func (c *session) state() string {
	switch {
	case c.fields["status"] != "complete":
		return c.fields["status"].(string)
	case c.fields["payment_status"] != "unpaid":
		return "paid"
	case c.intent["status"] == "processing":
		return "processing"
	}
	return "failed"
}

func (c *session) total() int64 { return c.fields["amount_total"].(int64) }

func (c *session) refunded() (sum int64) {
	for _, r := range c.refunds {
		if r["status"] != "failed" {
			sum += r["amount"].(int64)
		}
	}
	return sum
}

// OpenOther starts a sale of something else in the same account, and returns its id.
func (s *Sim) OpenOther(metadata map[string]string) (id string) {
	s.locked(func() { id = s.open("price_other", 1, metadata).id() })
	return id
}

// Payment is how a buyer fills in the checkout page.
type Payment struct {
	Delayed    bool   // by a method such as a bank debit, which Settle or Fail ends
	PercentOff int64  // by a promotion code
	Country    string // default US
}

// Pay completes a session.
func (s *Sim) Pay(id string, p Payment) error {
	return s.change(id, func(c *session) error {
		if c.state() != "open" {
			return impossible("the session is no longer open")
		}
		if p.PercentOff != 0 && c.fields["allow_promotion_codes"] != true {
			return impossible("the session takes no promotion codes")
		}
		c.fields["amount_total"] = c.total() * (100 - p.PercentOff) / 100
		c.fields["status"], c.fields["payment_status"], c.fields["url"] = "complete", "no_payment_required", nil
		c.fields["customer_details"] = object{"email": "buyer@example.com", "address": object{"country": cmp.Or(p.Country, "US")}}
		if c.total() > 0 {
			c.intent = s.newObject("payment_intent", "pi", object{"status": "succeeded", "amount": c.total(), "currency": c.fields["currency"]})
			c.fields["payment_intent"], c.fields["payment_status"] = c.intent["id"], "paid"
			if p.Delayed {
				c.intent["status"], c.fields["payment_status"] = "processing", "unpaid"
			}
			s.announce("payment_intent."+c.intent["status"].(string), c.intent)
		}
		s.announce("checkout.session.completed", c.fields)
		return nil
	})
}

// Settle lets a delayed payment succeed.
func (s *Sim) Settle(id string) error {
	return s.endDelay(id, "succeeded", "paid", "checkout.session.async_payment_succeeded")
}

// Fail lets a delayed payment fail. The session stays complete and unpaid.
func (s *Sim) Fail(id string) error {
	return s.endDelay(id, "requires_payment_method", "unpaid", "checkout.session.async_payment_failed")
}

func (s *Sim) endDelay(id, intentStatus, paymentStatus, eventType string) error {
	return s.change(id, func(c *session) error {
		if c.state() != "processing" {
			return impossible("no payment is under way")
		}
		c.intent["status"], c.fields["payment_status"] = intentStatus, paymentStatus
		s.announce(eventType, c.fields)
		return nil
	})
}

func (s *Sim) ofPayment(c *session, kind, prefix string, amount int64, status string) object {
	return s.newObject(kind, prefix, object{
		"amount": amount, "currency": c.fields["currency"], "status": status, "payment_intent": c.intent["id"], "charge": "ch_" + c.id(),
	})
}

// Refund gives an amount back, or with 0 all that is left.
func (s *Sim) Refund(id string, amount int64) error {
	return s.change(id, func(c *session) error {
		left := c.total() - c.refunded()
		if amount = cmp.Or(amount, left); c.state() != "paid" || amount < 1 || amount > left {
			return impossible("that much is not left to refund")
		}
		if slices.ContainsFunc(c.disputes, func(d object) bool { return chargedBack(d["status"]) }) {
			return impossible("a payment that is charged back can't be refunded")
		}
		refund := s.ofPayment(c, "refund", "re", amount, "succeeded")
		c.refunds = append(c.refunds, refund)
		s.announce("refund.created", refund)
		s.announce("charge.refunded", object{
			"id": refund["charge"], "object": "charge", "payment_intent": c.intent["id"], "amount": c.total(), "amount_refunded": c.refunded(), "refunded": amount == left,
		})
		return nil
	})
}

// FailRefund has the buyer's bank return the latest refund that still stands.
func (s *Sim) FailRefund(id string) error {
	return s.change(id, func(c *session) error {
		for _, refund := range slices.Backward(c.refunds) {
			if refund["status"] != "failed" {
				refund["status"], refund["failure_reason"] = "failed", "expired_or_canceled_card"
				s.announce("refund.updated", refund)
				s.announce("refund.failed", refund)
				return nil
			}
		}
		return impossible("there is no refund")
	})
}

// disputeSteps has the statuses that can follow each one. The empty one is that of no dispute.
var disputeSteps = map[string][]string{
	"":                       {"warning_needs_response", "needs_response", "lost"},
	"warning_needs_response": {"warning_closed", "needs_response"},
	"needs_response":         {"under_review", "won", "lost"},
	"under_review":           {"won", "lost"},
	"lost":                   {"won"},
}

func chargedBack(status any) bool {
	return status == "needs_response" || status == "under_review" || status == "lost"
}

// Overturn gives the payment's latest dispute any status, even one
// that Stripe's docs don't list as a next step.
func (s *Sim) Overturn(id, status string) error {
	return s.change(id, func(c *session) error {
		if len(c.disputes) == 0 {
			return impossible("there is no dispute")
		}
		dispute := c.disputes[len(c.disputes)-1]
		dispute["status"] = status
		s.announce("charge.dispute.updated", dispute)
		return nil
	})
}

// Dispute takes the payment's dispute to a status. If none can go on, it opens one for the whole amount.
func (s *Sim) Dispute(id, status string) error {
	return s.change(id, func(c *session) error {
		var dispute object
		var before string
		if n := len(c.disputes); n > 0 && disputeSteps[c.disputes[n-1]["status"].(string)] != nil {
			dispute, before = c.disputes[n-1], c.disputes[n-1]["status"].(string)
		}
		if c.state() != "paid" || c.intent == nil || !slices.Contains(disputeSteps[before], status) {
			return impossible(fmt.Sprintf("no dispute can become %q now", status))
		}
		eventType := "updated"
		if dispute == nil {
			dispute, eventType = s.ofPayment(c, "dispute", "du", c.total(), status), "created"
			c.disputes = append(c.disputes, dispute)
		} else if status == "won" || status == "lost" || status == "warning_closed" {
			eventType = "closed"
		}
		dispute["status"] = status
		s.announce("charge.dispute."+eventType, dispute)
		if chargedBack(status) && !chargedBack(before) {
			s.announce("charge.dispute.funds_withdrawn", dispute)
		} else if status == "won" {
			s.announce("charge.dispute.funds_reinstated", dispute)
		}
		return nil
	})
}
