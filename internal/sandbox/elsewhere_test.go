package sandbox

import (
	"net/http"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
)

func elsewhere(t *testing.T) (o Options) {
	t.Helper()
	var err error
	if o.Config, err = configfile.Parse([]byte(`
project: demo-shop
accountNamespace: 0b6f5d52-7c1e-4a39-8d44-2f9e6c0a7b13
stripe: {successUrl: "https://shop.test/thanks", cancelUrl: "https://shop.test/"}
admob: {rewards: {"42": ad}}
products: {web_500: {paid: 500, stripePrice: price_1}}
items: {ad: {price: 0, gives: 5, repeatable: true, serverOnly: true, limit: {count: 9, per: day}}}
`), time.Time{}); err != nil {
		t.Fatal(err)
	}
	return o
}

func (r rig) callAsAlice(function string, data, result any) {
	r.t.Helper()
	var token map[string]string
	r.control("token", tokenRequest{UID: "alice"}, &token)
	if err := (call.Client{HTTP: http.DefaultClient, BaseURL: r.URL}).Call(r.t.Context(), function, token["idToken"], data, result); err != nil {
		r.t.Fatal(err)
	}
}

func (r rig) wantCoins(want int64) {
	r.t.Helper()
	var wallet struct{ Balances struct{ Coins int64 } }
	if r.callAsAlice("getWallet", nil, &wallet); wallet.Balances.Coins != want {
		r.t.Fatalf("alice has %d coins, want %d", wallet.Balances.Coins, want)
	}
}

func TestCheckoutAndAdControls(t *testing.T) {
	r := start(t, elsewhere(t))
	var started struct{ URL string }
	r.callAsAlice("startCheckout", map[string]string{"productId": "web_500"}, &started)
	r.control("clock", clockRequest{Advance: "1h"}, nil)
	r.control("notifications", modeRequest{hold}, nil)
	r.control("checkout", checkoutStep{URL: started.URL, Action: "pay"}, nil)
	r.wantCoins(0)
	r.control("notifications", modeRequest{deliver}, nil)
	r.wantCoins(500)
	for _, step := range []struct {
		action string
		coins  int64
	}{{"refund", 0}, {"failRefund", 500}, {"dispute", 0}, {"lose", 0}, {"win", 500}} {
		r.control("checkout", checkoutStep{URL: started.URL, Action: step.action}, nil)
		r.wantCoins(step.coins)
	}
	r.control("ad", adView{AdUnit: "42", UID: "alice"}, nil)
	r.wantCoins(505)
}

func TestAnOutsideStripeAndAdMob(t *testing.T) {
	other, o := start(t, elsewhere(t)), elsewhere(t)
	o.Outside = backend.Outside{StripeURL: other.URL + backend.StripePath}
	if _, err := Start(o); err == nil {
		t.Fatal("it started without Stripe's secrets")
	}
	o.Outside = backend.At(other.URL)
	o.Outside.AdMobKeysURL = other.URL + backend.AdMobKeysPath
	r := start(t, o)
	var started struct{ URL string }
	r.callAsAlice("startCheckout", map[string]string{"productId": "web_500"}, &started)
	other.control("checkout", checkoutStep{URL: started.URL, Action: "pay"}, nil)
	r.wantCoins(0)

	var ad adResult
	other.control("ad", adView{AdUnit: "42", UID: "alice"}, &ad)
	for path, method := range map[string]string{"/reconcileStores": http.MethodPost, "/adReward?" + ad.Query: http.MethodGet} {
		request, _ := http.NewRequestWithContext(t.Context(), method, r.URL+path, nil)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
	}
	r.wantCoins(505)
}
