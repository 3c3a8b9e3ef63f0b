package backend

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/api/option"

	"github.com/coinledger/coinledger/functions/adreward"
	"github.com/coinledger/coinledger/internal/fake/admobsim"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/internal/fake/stripesim"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/stores"
	"github.com/coinledger/coinledger/shared/purchases/stores/apple"
	"github.com/coinledger/coinledger/shared/purchases/stores/play"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
	"github.com/coinledger/coinledger/shared/purchases/stores/stripe"
	"github.com/coinledger/coinledger/shared/purchases/stores/stripe/checkout"
)

// Where Stores serves each API.
const (
	PlayPath         = "/stores/play"
	ApplePath        = "/stores/apple"
	AppleSandboxPath = "/stores/apple-sandbox"
	StripePath       = "/stores/stripe"
	AdMobKeysPath    = "/stores/admob/verifier-keys.json"
)

const inProcess = "http://simulator.invalid"

// Stores is a simulator of each store, and a handler for their APIs.
type Stores struct {
	Play   *playsim.Sim
	Apple  *applesim.Sim
	Stripe *stripesim.Sim
	AdMob  *admobsim.Sim
	*http.ServeMux
}

// NewStores returns simulators that know the configured apps.
func NewStores(cfg *config.Config, now func() time.Time, seed uint64) *Stores {
	appleIDs := map[string]int64{}
	if cfg.AppStore != nil {
		for _, app := range cfg.AppStore.Apps {
			appleIDs[app.BundleID] = app.AppAppleID
		}
	}
	s := &Stores{
		Play:     playsim.New(playsim.Options{Now: now, Seed: seed}),
		Apple:    applesim.New(applesim.Options{Now: now, Seed: seed, Apps: appleIDs}),
		Stripe:   stripesim.New(stripesim.Options{Now: now, Seed: seed, Test: cfg.TestPurchases.Only}),
		AdMob:    admobsim.New(now),
		ServeMux: http.NewServeMux(),
	}
	s.Handle(PlayPath+"/", http.StripPrefix(PlayPath, s.Play))
	s.Handle(ApplePath+"/", http.StripPrefix(ApplePath, s.Apple.Handler(applesim.Production)))
	s.Handle(AppleSandboxPath+"/", http.StripPrefix(AppleSandboxPath, s.Apple.Handler(applesim.Sandbox)))
	s.Handle(StripePath+"/", http.StripPrefix(StripePath, s.Stripe))
	s.Handle(AdMobKeysPath, s.AdMob)
	return s
}

// Outside names stores that run elsewhere, by their base URLs.
type Outside struct {
	PlayURL string
	// Either of Apple's stands in for the other, so that no request goes to an
	// address that wasn't given.
	AppleURL, AppleSandboxURL      string
	AppleRoot                      *x509.Certificate // default for an outside Apple: the real root
	StripeURL                      string
	StripeKey, StripeWebhookSecret redact.Secret // for an outside Stripe
	AdMobKeysURL                   string        // of the list itself
	// Transport carries the calls to every store, the simulators too. It is for
	// tests that watch or break them.
	Transport func(http.RoundTripper) http.RoundTripper
}

// connect points each store's client at its simulator, or at the address that was given for it.
// A store that is not named here sends its calls to the simulators' handler, and never to the network.
func (options Options) connect() ([]store.Connected, error) {
	s, o := options.Stores, options.Outside
	client := options.client
	base := func(urls ...string) string { return strings.TrimSuffix(cmp.Or(urls...), "/") }

	outsideApple := base(o.AppleURL, o.AppleSandboxURL)
	appleOptions := apple.Options{
		Now:           options.Now,
		Key:           throwawayKey(),
		HTTP:          client(outsideApple),
		ProductionURL: base(outsideApple, inProcess+ApplePath),
		SandboxURL:    base(o.AppleSandboxURL, outsideApple, inProcess+AppleSandboxPath),
	}
	if o.AppleRoot != nil {
		appleOptions.Roots = append(appleOptions.Roots, apple.Pin(o.AppleRoot))
	}
	if outsideApple == "" {
		appleOptions.Roots = append(appleOptions.Roots, apple.Pin(s.Apple.Root()))
	}
	all := slices.Concat(stores.All, options.More)
	for i := range all {
		switch all[i].Name {
		case play.Name:
			all[i].Connect = func(a store.Access) (store.Client, error) {
				return play.New(context.Background(), a.Config.GooglePlay, a.Now,
					option.WithEndpoint(base(o.PlayURL, inProcess+PlayPath)+"/"), option.WithHTTPClient(client(o.PlayURL)))
			}
		case apple.Name:
			all[i].Connect = func(a store.Access) (store.Client, error) { return apple.New(a.Config.AppStore, appleOptions) }
		case stripe.Name:
			all[i].Connect = func(a store.Access) (store.Client, error) {
				a.HTTP, a.Secret = client(o.StripeURL), o.stripeSecret
				a.HTTP.Transport = rebased{base(o.StripeURL, inProcess+StripePath), a.HTTP.Transport}
				return checkout.New(a)
			}
		}
	}
	noSecret := func(setup.Secret) redact.Secret { return "" }
	return all.Connect(store.Access{Config: options.Config, Now: options.Now, Secret: noSecret, HTTP: client("")})
}

// client returns the way to an outside address, or with none to the simulators.
func (options Options) client(outsideURL string) *http.Client {
	var transport http.RoundTripper = InProcess{options.Stores}
	if outsideURL != "" {
		transport = &http.Transport{MaxIdleConnsPerHost: 100} // and no proxy
	}
	if wrap := options.Outside.Transport; wrap != nil {
		transport = wrap(transport)
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: transport, CheckRedirect: stay}
}

// rebased sends every request to a base URL. Stripe's library can't be given one that has a path.
type rebased struct {
	baseURL string
	next    http.RoundTripper
}

func (t rebased) RoundTrip(r *http.Request) (_ *http.Response, err error) {
	r = r.Clone(r.Context())
	if r.URL, err = url.Parse(t.baseURL + r.URL.RequestURI()); err != nil {
		return nil, err
	}
	r.Host = r.URL.Host
	return t.next.RoundTrip(r)
}

// stripeSecret never gives the simulator's secrets for an outside Stripe, since everyone knows them.
func (o Outside) stripeSecret(s setup.Secret) redact.Secret {
	if o.StripeURL == "" {
		o.StripeKey, o.StripeWebhookSecret = stripesim.Key, stripesim.WebhookSecret
	}
	if s.Name == stripe.KeySecret.Name {
		return o.StripeKey
	}
	return o.StripeWebhookSecret
}

func (options Options) adMobKeys() adreward.KeySource {
	outside := options.Outside.AdMobKeysURL
	return adreward.KeySource{URL: cmp.Or(outside, inProcess+AdMobKeysPath), HTTP: options.client(outside)}
}

// At returns the addresses of the simulators of a sandbox that runs elsewhere.
func At(baseURL string) Outside {
	return Outside{
		PlayURL: baseURL + PlayPath, AppleURL: baseURL + ApplePath, AppleSandboxURL: baseURL + AppleSandboxPath,
		StripeURL: baseURL + StripePath, StripeKey: stripesim.Key, StripeWebhookSecret: stripesim.WebhookSecret,
	}
}

// throwawayKey stands in for the In-App Purchase key.
var throwawayKey = sync.OnceValue(func() redact.Secret {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		panic(err)
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		panic(err)
	}
	return redact.Secret(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
})

// InProcess carries HTTP requests to a handler without a socket.
type InProcess struct{ Handler http.Handler }

// RoundTrip implements http.RoundTripper.
func (t InProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	if r = r.Clone(r.Context()); r.Body == nil {
		r.Body = http.NoBody
	}
	defer func() { _ = r.Body.Close() }()
	recorder := httptest.NewRecorder()
	t.Handler.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}
