// Package configfile reads and checks coinledger.yaml, and a catalog that is to be published.
package configfile

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/config"
)

// MaxCatalogSize is the longest text that ParseCatalog reads, in bytes.
const MaxCatalogSize = 8 << 20

const maxCount = 1_000_000_000

// file adds the keys that Config holds in another form.
type file struct {
	config.Config
	Namespace string  `json:"accountNamespace" required:"true"`
	Unbound   keyword `json:"unbound"`
	AppCheck  keyword `json:"appCheck"`
}

type keyword string

// Parse checks the text of a coinledger.yaml and fills in the defaults. An
// error names the line of a mistake and says how to fix it. now says which sales are over.
func Parse(text []byte, now time.Time) (*config.Config, error) {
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
	c.Fingerprint = catalog.Fingerprint(slices.Concat([]any{c.AccountNamespace, c.CreditFrom}, c.MobileSettings(), []any{c.CodesOnly, c.TestPurchases}))
	return c, nil
}

// ParseCatalog is Parse for the catalog alone, in YAML or JSON. It ignores the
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
		catalog.CheckPattern(f.Project, `[a-z][a-z0-9-]{4,28}[a-z0-9]`, "the Firebase project's id: 6 to 30 lower-case letters, digits and hyphens").In("project"),
		catalog.CheckPattern(f.Region, `[a-z]+-[a-z]+[0-9]+`, "a Cloud Functions region, such as us-central1").In("region"),
		catalog.CheckPattern(f.Database, `\(default\)|[a-z][a-z0-9-]{2,61}[a-z0-9]`, "(default), or 4 to 63 lower-case letters, digits and hyphens").In("database"),
		catalog.CheckPattern(f.Namespace, config.UUIDPattern, "a random UUID, such as uuidgen prints").In("accountNamespace"),
		catalog.CheckPattern(f.Namespace, `.*[^0-].*`, "a random UUID, such as uuidgen prints").In("accountNamespace"),
		f.CheckMobileStores(),
		checkStripe(f.Stripe).In("stripe"),
		checkExternalStores(f.ExternalStores).In("externalStores"),
		checkEvents(f.Events).In("events"),
		catalog.CheckPattern(string(f.Unbound), `first-caller|codes-only`, "first-caller or codes-only").In("unbound"),
		catalog.CheckPattern(string(f.AppCheck), `off|false|enforce`, "off or enforce").In("appCheck"), // YAML 1.1 tools rewrite off as false
		catalog.CheckRange(f.TestPurchases.PerProduct, 0, maxCount).In("testPurchases", "perProduct"),
		catalog.CheckList(f.TestPurchases.Unlimited, func(uid string) (string, *catalog.Mistake) { return uid, catalog.CheckID(uid) }).In("testPurchases", "unlimited"),
		catalog.CheckRange(int64(f.Limits.RequestsPerMinute), 1, maxCount).In("limits", "requestsPerMinute"),
		catalog.CheckRange(int64(f.Limits.StoreLookupsPerMinute), 1, maxCount).In("limits", "storeLookupsPerMinute"))
}
