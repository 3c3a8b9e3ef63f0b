package checkout

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	stripego "github.com/stripe/stripe-go/v85"

	"github.com/coinledger/coinledger/internal/fake/stripesim"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

func TestStripesUnits(t *testing.T) {
	for currency, micros := range map[stripego.Currency]int64{"usd": 5_000_000, "jpy": 500_000_000, "kwd": 500_000, "isk": 5_000_000, "huf": 5_000_000} {
		if got := price(500, currency); got.Micros != micros {
			t.Errorf("500 of %s is %d micros, want %d", currency, got.Micros, micros)
		}
	}
}

type transport func(*http.Request) *http.Response

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) { return t(r), nil }

func TestCheckNamesWhatIsWrong(t *testing.T) {
	for _, c := range []struct {
		key, forbidden, price, want string
	}{
		{"\ufeff" + stripesim.Key + "\r\n", "", "price_good", ""},
		{"rk_live_wrong", "", "price_good", "HTTP 401"},
		{"rk_test_right", "", "price_good", "a test key"},
		{stripesim.Key, "/v1/disputes", "price_good", "can't read Disputes"},
		{stripesim.Key, "", "price_missing", "of pack is not in the key's account"},
		{stripesim.Key, "", "price_archived", "of pack is archived or recurring"},
		{stripesim.Key, "", "price_monthly", "of pack is archived or recurring"},
	} {
		sim := stripesim.New(stripesim.Options{Now: time.Now})
		sim.SetPrice("price_missing", stripesim.Price{Missing: true})
		sim.SetPrice("price_archived", stripesim.Price{Archived: true})
		sim.SetPrice("price_monthly", stripesim.Price{Recurring: true})
		client, err := New(store.Access{
			Config: &config.Config{Catalog: &catalog.Catalog{Products: map[string]catalog.Product{"pack": {StripePrice: c.price}}}},
			Secret: func(setup.Secret) redact.Secret { return redact.Secret(c.key) },
			HTTP: &http.Client{Transport: transport(func(r *http.Request) *http.Response {
				w := httptest.NewRecorder()
				r.Header.Set("Authorization", strings.Replace(r.Header.Get("Authorization"), "rk_test_right", stripesim.Key, 1))
				if r.URL.Path == c.forbidden {
					http.Error(w, `{"error": {"type": "invalid_request_error"}}`, http.StatusForbidden)
				} else {
					sim.ServeHTTP(w, r)
				}
				return w.Result()
			})},
		})
		if err == nil {
			err = client.Check(t.Context())
		}
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestNoClientWithoutItsSecrets(t *testing.T) {
	if _, err := New(store.Access{Secret: func(setup.Secret) redact.Secret { return " \n" }}); err == nil {
		t.Error("anyone could sign with an empty secret")
	}
}
