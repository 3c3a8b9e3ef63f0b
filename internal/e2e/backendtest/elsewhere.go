package backendtest

import (
	"net/http"
	"net/http/httptest"
	"path"
	"time"

	"github.com/coinledger/coinledger/internal/fake/admobsim"
	"github.com/coinledger/coinledger/internal/fake/stripesim"
)

// Stripe returns Stripe's simulator.
func (w *World) Stripe() *stripesim.Sim { return w.options.Stores.Stripe }

// AdMob returns AdMob's simulator.
func (w *World) AdMob() *admobsim.Sim { return w.options.Stores.AdMob }

// Checkout calls startCheckout, and returns the session's id.
func (u User) Checkout(productID string, quantity int) string {
	u.w.T.Helper()
	return path.Base(u.Call("startCheckout", Fields{"productId": productID, "quantity": quantity}).OK().Result.Text("url"))
}

// NotifyStripe sends a body with a right signature.
func (w *World) NotifyStripe(body []byte) Answer {
	w.T.Helper()
	return w.SendStripe(body, stripesim.Signature(body, stripesim.WebhookSecret, time.Now()))
}

// SendStripe sends a body with any signature.
func (w *World) SendStripe(body []byte, signature string) Answer {
	w.T.Helper()
	w.Secret(stripesim.Key)
	w.Secret(stripesim.WebhookSecret)
	r := post("stripeNotification", body)
	r.Header.Set("Stripe-Signature", signature)
	return w.Send(r)
}

// AtStripe takes the result of a step at Stripe, and delivers the events so far.
func (w *World) AtStripe(err error) {
	w.T.Helper()
	w.Must(err)
	for _, e := range w.Stripe().TakeEvents() {
		w.NotifyStripe(e.Body).OK()
	}
}

// AdCallback sends a query to adReward.
func (w *World) AdCallback(query string) Answer {
	w.T.Helper()
	return w.Send(httptest.NewRequest(http.MethodGet, "/adReward?"+query, nil))
}
