// Package configfile reads and checks coinledger.yaml, and a catalog that is to be published.
package configfile

import (
	"cmp"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/config"
)

// MaxCatalogSize is the longest text that ParseCatalog reads, in bytes.
const MaxCatalogSize = 8 << 20

const (
	maxCount    = 1_000_000_000
	noApps      = "is empty; add an app, or remove the whole store"
	uuidPattern = `[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`
)

// file adds the keys that Config holds in another form.
type file struct {
	config.Config
	Namespace string  `json:"accountNamespace" required:"true"`
	Unbound   keyword `json:"unbound"`
	AppCheck  keyword `json:"appCheck"`
}

type keyword string

// Parse checks the text of a coinledger.yaml and fills in the defaults. An
// error names the line of a mistake and says how to fix it.
func Parse(text []byte) (*config.Config, error) { return ParseAt(text, time.Now()) }

// ParseAt is Parse at a given time, which says what sales are over.
func ParseAt(text []byte, now time.Time) (*config.Config, error) {
	if len(text) > 1<<20 {
		return nil, errors.New("the file is larger than 1 MiB; check that it is the configuration, and shorten it")
	}
	f := file{Unbound: "first-caller", AppCheck: "off", Config: config.Config{
		Region: "us-central1", Database: "coins", Catalog: &catalog.Catalog{},
		TestPurchases: config.TestPurchases{PerProduct: 3}, Limits: config.Limits{RequestsPerMinute: 300, StoreLookupsPerMinute: 30},
	}}
	if err := read(text, &f, nil, func() *catalog.Mistake {
		return cmp.Or(f.check(), checkCatalog(f.Catalog, now), checkAdMob(f.AdMob, f.Catalog).In("admob"))
	}); err != nil {
		return nil, err
	}
	c := &f.Config
	c.AccountNamespace, c.CodesOnly, c.EnforceAppCheck = uuid.MustParse(f.Namespace), f.Unbound == "codes-only", f.AppCheck == "enforce"
	c.Fingerprint = catalog.Fingerprint([]any{c.AccountNamespace, c.CreditFrom, c.GooglePlay, c.AppStore, c.CodesOnly, c.TestPurchases})
	return c, nil
}

// ParseCatalog is ParseAt for the catalog alone, in YAML or JSON. It ignores the
// file's other settings, but not an unknown key, which may be a mistyped "items".
func ParseCatalog(text []byte, now time.Time) (*catalog.Catalog, error) {
	if len(text) > MaxCatalogSize {
		return nil, errors.New("the catalog is larger than 8 MiB; remove past sales and items that are no longer sold")
	}
	c := &catalog.Catalog{}
	settings, _ := keysOf(reflect.TypeFor[file]())
	own, _ := keysOf(reflect.TypeFor[catalog.Catalog]())
	settings = slices.DeleteFunc(settings, func(key string) bool { return slices.Contains(own, key) })
	if err := read(text, c, settings, func() *catalog.Mistake {
		return cmp.Or(catalog.MistakeIf(c.Products == nil && c.Items == nil && c.Currencies == nil, "has no catalog; add products or items"), checkCatalog(c, now))
	}); err != nil {
		return nil, err
	}
	return c, nil
}

// checkCatalog fills in the catalog's defaults and validates it.
func checkCatalog(c *catalog.Catalog, now time.Time) *catalog.Mistake {
	for id, product := range c.Products {
		product.Kind = cmp.Or(product.Kind, catalog.Consumable)
		c.Products[id] = product
	}
	return catalog.Check(c, now)
}

func (f *file) check() *catalog.Mistake {
	return cmp.Or(
		match(f.Project, `[a-z][a-z0-9-]{4,28}[a-z0-9]`, "the Firebase project's id: 6 to 30 lower-case letters, digits and hyphens").In("project"),
		match(f.Region, `[a-z]+-[a-z]+[0-9]+`, "a Cloud Functions region, such as us-central1").In("region"),
		match(f.Database, `\(default\)|[a-z][a-z0-9-]{2,61}[a-z0-9]`, "(default), or 4 to 63 lower-case letters, digits and hyphens").In("database"),
		match(f.Namespace, uuidPattern, "a random UUID, such as uuidgen prints").In("accountNamespace"),
		match(f.Namespace, `.*[^0-].*`, "a random UUID, such as uuidgen prints").In("accountNamespace"),
		checkGooglePlay(f.GooglePlay).In("googlePlay"),
		checkAppStore(f.AppStore).In("appStore"),
		checkStripe(f.Stripe).In("stripe"),
		checkExternalStores(f.ExternalStores).In("externalStores"),
		checkEvents(f.Events).In("events"),
		match(string(f.Unbound), `first-caller|codes-only`, "first-caller or codes-only").In("unbound"),
		match(string(f.AppCheck), `off|false|enforce`, "off or enforce").In("appCheck"), // YAML 1.1 tools rewrite off as false
		catalog.CheckRange(f.TestPurchases.PerProduct, 0, maxCount).In("testPurchases", "perProduct"),
		checkList(f.TestPurchases.Unlimited, func(uid string) (string, *catalog.Mistake) { return uid, catalog.CheckID(uid) }).In("testPurchases", "unlimited"),
		catalog.CheckRange(int64(f.Limits.RequestsPerMinute), 1, maxCount).In("limits", "requestsPerMinute"),
		catalog.CheckRange(int64(f.Limits.StoreLookupsPerMinute), 1, maxCount).In("limits", "storeLookupsPerMinute"))
}

func checkGooglePlay(p *config.GooglePlay) *catalog.Mistake {
	if p == nil {
		return nil
	}
	return cmp.Or(catalog.MistakeIf(len(p.PackageNames) == 0, noApps), checkList(p.PackageNames, func(name string) (string, *catalog.Mistake) {
		return name, match(name, `[A-Za-z]\w*(\.[A-Za-z]\w*)+`, "one Android package name, such as com.example.game")
	})).In("packageNames")
}

func checkAppStore(s *config.AppStore) *catalog.Mistake {
	if s == nil {
		return nil
	}
	return cmp.Or(
		match(s.IssuerID, uuidPattern, "the issuer id from App Store Connect, which is a UUID").In("issuerId"),
		match(s.KeyID, `[A-Z0-9]{10}`, "the In-App Purchase key's id: 10 capital letters and digits").In("keyId"),
		catalog.MistakeIf(len(s.Apps) == 0, noApps).In("apps"),
		checkList(s.Apps, func(app config.App) (string, *catalog.Mistake) {
			return app.BundleID, cmp.Or(
				match(app.BundleID, `[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*`, "one bundle id, such as com.example.game").In("bundleId"),
				catalog.CheckRange(app.AppAppleID, 1, 1<<53-1).In("appAppleId"))
		}).In("apps"))
}

func match(text, pattern, expected string) *catalog.Mistake {
	return catalog.MistakeIf(!regexp.MustCompile(`^(`+pattern+`)$`).MatchString(text), "can't be %.48q; write %s", text, expected)
}

// checkList checks each element, and that no two have the same name.
func checkList[T any](list []T, check func(T) (name string, _ *catalog.Mistake)) *catalog.Mistake {
	seen := map[string]bool{}
	for i, element := range list {
		name, mistake := check(element)
		if m := cmp.Or(mistake, catalog.MistakeIf(seen[name], "repeats %.48q; remove one", name)); m != nil {
			return m.In(strconv.Itoa(i))
		}
		seen[name] = true
	}
	return nil
}
