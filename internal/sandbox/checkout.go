package sandbox

import (
	"context"
	_ "embed"
	"html/template"
	"net/http"
	"path"

	"github.com/coinledger/coinledger/internal/fake/stripesim"
	"github.com/coinledger/coinledger/shared/purchases/stores/stripe"
)

// checkoutPath is where the stand-in for Stripe's page is, before a session's id.
const checkoutPath = "/checkout/"

//go:embed checkout.html
var checkoutHTML string

var checkoutPage = template.Must(template.New("checkout").Parse(checkoutHTML))

// checkoutStep is something that a buyer, their bank or the studio does at Stripe.
type checkoutStep struct {
	URL     string `json:"url"` // from startCheckout, or only the session's id
	Action  string `json:"action"`
	Percent int64  `json:"percent"` // of a discount or a refund
	Country string `json:"country"`
}

type checkoutResult struct {
	stripesim.Checkout
	Notifications []Delivery `json:"notifications"`
}

func (s *shop) checkStripe() error {
	if s.backend.Config.Stripe == nil || s.outside.StripeURL != "" {
		return impossible("Stripe is not simulated here: it is left out of the configuration, or runs at another address")
	}
	return nil
}

func (step checkoutStep) take(sim *stripesim.Sim, c stripesim.Checkout) error {
	if step.Percent < 0 || step.Percent > 100 {
		return invalid("percent must be from 0 to 100")
	}
	switch step.Action {
	case "pay", "delay":
		return sim.Pay(c.ID, stripesim.Payment{Delayed: step.Action == "delay", PercentOff: step.Percent, Country: step.Country})
	case "settle":
		return sim.Settle(c.ID)
	case "fail":
		return sim.Fail(c.ID)
	case "refund":
		return sim.Refund(c.ID, (c.Total*step.Percent+99)/100)
	case "failRefund":
		return sim.FailRefund(c.ID)
	case "dispute":
		return sim.Dispute(c.ID, "needs_response")
	case "win":
		return sim.Dispute(c.ID, "won")
	case "lose":
		return sim.Dispute(c.ID, "lost")
	}
	return invalid("action must be pay, delay, settle, fail, refund, failRefund, dispute, win or lose")
}

// stepCheckout takes a step, and deals with the events that it causes.
func (s *shop) stepCheckout(ctx context.Context, step checkoutStep) (checkoutResult, error) {
	if err := s.checkStripe(); err != nil {
		return checkoutResult{}, err
	}
	sim, id := s.backend.Simulators.Stripe, path.Base(step.URL)
	s.mu.Lock()
	c, err := sim.Find(id)
	if err == nil {
		err = step.take(sim, c)
	}
	var fresh []notification
	for _, e := range sim.TakeEvents() {
		// Stripe's library checks a signature's age by the real time.
		sign := func(h http.Header) {
			h.Set("Stripe-Signature", stripesim.Signature(e.Body, stripesim.WebhookSecret, s.clock.real()))
		}
		fresh = append(fresh, notification{function: stripe.Store.Notifications.Function, kind: e.Type, body: func() []byte { return e.Body }, sign: sign})
	}
	due := s.route(fresh)
	s.mu.Unlock()
	deliveries := s.send(ctx, due)
	if err == nil {
		c, err = sim.Find(id)
	}
	return checkoutResult{c, deliveries}, err
}

func (s *shop) showCheckout(w http.ResponseWriter, r *http.Request) {
	c, err := s.backend.Simulators.Stripe.Find(r.PathValue("id"))
	if err != nil {
		http.Error(w, "There is no such checkout. The sandbox forgets them when it stops.", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; frame-ancestors 'none'")
	w.Header().Set("Cache-Control", "no-store")
	_ = checkoutPage.Execute(w, struct {
		stripesim.Checkout
		Dollars, RefundedDollars float64 // the sandbox's prices are all in dollars
	}{c, float64(c.Total) / 100, float64(c.Refunded) / 100})
}

// submitCheckout sends a buyer on after the webhook has answered, as Stripe does.
func (s *shop) submitCheckout(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxControlBody)
	step := checkoutStep{URL: r.PathValue("id"), Action: r.PostFormValue("action")}
	switch step.Action {
	case "free":
		step.Action, step.Percent = "pay", 100
	case "refundHalf":
		step.Action, step.Percent = "refund", 50
	}
	result, err := s.stepCheckout(r.Context(), step)
	switch {
	case err != nil:
		http.Error(w, err.Error(), statusOf(err))
	case step.Action == "pay" || step.Action == "delay":
		http.Redirect(w, r, result.SuccessURL, http.StatusSeeOther)
	default:
		http.Redirect(w, r, checkoutPath+result.ID, http.StatusSeeOther)
	}
}
