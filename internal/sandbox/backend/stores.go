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
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/api/option"

	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/stores"
	"github.com/coinledger/coinledger/shared/purchases/stores/apple"
	"github.com/coinledger/coinledger/shared/purchases/stores/play"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

// Where Stores serves each API.
const (
	PlayPath         = "/stores/play"
	ApplePath        = "/stores/apple"
	AppleSandboxPath = "/stores/apple-sandbox"
)

// Stores is a simulator of each store, and a handler for their APIs.
type Stores struct {
	Play  *playsim.Sim
	Apple *applesim.Sim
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
		ServeMux: http.NewServeMux(),
	}
	s.Handle(PlayPath+"/", http.StripPrefix(PlayPath, s.Play))
	s.Handle(ApplePath+"/", http.StripPrefix(ApplePath, s.Apple.Handler(applesim.Production)))
	s.Handle(AppleSandboxPath+"/", http.StripPrefix(AppleSandboxPath, s.Apple.Handler(applesim.Sandbox)))
	return s
}

// Outside names stores that run elsewhere, by their base URLs.
type Outside struct {
	PlayURL string
	// Either of Apple's stands in for the other, so that no request goes to an
	// address that wasn't given.
	AppleURL, AppleSandboxURL string
	AppleRoot                 *x509.Certificate // default for an outside Apple: the real root
	// Transport carries the calls to every store, the simulators too. It is for
	// tests that watch or break them.
	Transport func(http.RoundTripper) http.RoundTripper
}

// connect points each store's client at its simulator, or at the address that was given for it.
// A store that is not named here sends its calls to the simulators' handler, and never to the network.
func (options Options) connect() ([]store.Connected, error) {
	s, o := options.Stores, options.Outside
	const inProcess = "http://simulator.invalid"
	client := func(baseURL string) *http.Client {
		var transport http.RoundTripper = InProcess{s}
		if baseURL != "" {
			transport = &http.Transport{MaxIdleConnsPerHost: 100} // and no proxy
		}
		if o.Transport != nil {
			transport = o.Transport(transport)
		}
		stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		return &http.Client{Transport: transport, CheckRedirect: stay}
	}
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
		}
	}
	noSecret := func(setup.Secret) redact.Secret { return "" }
	return all.Connect(store.Access{Config: options.Config, Now: options.Now, Secret: noSecret, HTTP: client("")})
}

// At returns the addresses of the simulators of a sandbox that runs elsewhere.
func At(baseURL string) Outside {
	return Outside{PlayURL: baseURL + PlayPath, AppleURL: baseURL + ApplePath, AppleSandboxURL: baseURL + AppleSandboxPath}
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
