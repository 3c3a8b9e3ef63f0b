package configfile_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/google/uuid"

	"github.com/coinledger/coinledger"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
)

const (
	namespace = "6f1c2a0e-8b7d-4c3a-9e55-0d2b7a4c1f90"
	minimal   = "project: demo-coinledger\naccountNamespace: " + namespace + "\n"
	apple     = "appStore: {issuerId: " + namespace + ", apps: [{bundleId: a.b, appAppleId: 1}], keyId: "
)

func parse(t *testing.T, text string) *config.Config {
	t.Helper()
	c, err := configfile.Parse([]byte(text), time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func coins(n int64) catalog.Amounts { return catalog.Amounts{catalog.Coins: n} }

func TestValues(t *testing.T) {
	type c = config.Config
	for text, change := range map[string]func(*c){
		minimal: func(*c) {},
		string(coinledger.ExampleConfig): func(c *c) {
			c.CreditFrom = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
			c.GooglePlay = &config.GooglePlay{PackageNames: []string{"com.example.sleuth"}}
			c.AppStore = &config.AppStore{IssuerID: uuid.Nil.String(), KeyID: "ABC123DEFG",
				Apps: []config.App{{BundleID: "com.example.sleuth", AppAppleID: 1234567890}}}
			c.Products = map[string]catalog.Product{
				"coins_100":    {Kind: catalog.Consumable, Terms: catalog.Terms{Paid: coins(100)}},
				"coins_500":    {Kind: catalog.Consumable, Terms: catalog.Terms{Paid: coins(500), Bonus: coins(50)}},
				"monthly_pass": {Kind: catalog.Subscription, Terms: catalog.Terms{Paid: coins(300), Trial: catalog.Amounts{}}, Entitlement: "pass"},
				"remove_ads":   {Kind: catalog.Permanent, Entitlement: "no_ads"},
			}
			c.Items = map[string]catalog.Item{"theme_noir": {Price: coins(100)}, "story_manor": {Price: coins(280)}, "hint": {Price: coins(10), Repeatable: true}}
		},
		minimal + "region: asia-northeast3\ndatabase: (default)\nunbound: codes-only\nappCheck: enforce": func(c *c) {
			c.Region, c.Database, c.CodesOnly, c.EnforceAppCheck = "asia-northeast3", "(default)", true, true
		},
		minimal + "limits: {requestsPerMinute: 5, storeLookupsPerMinute: '6'}": func(c *c) {
			c.Limits = config.Limits{RequestsPerMinute: 5, StoreLookupsPerMinute: 6}
		},
		minimal + "testPurchases: {perProduct: 0, unlimited: [0123, 1e3], only: yes}": func(c *c) {
			c.TestPurchases = config.TestPurchases{Unlimited: []string{"0123", "1e3"}, Only: true}
		},
		minimal + "testPurchases: {only: no}\nappCheck: false\n---\n": func(*c) {},
		minimal + "creditFrom: 2026-01-01 09:00:00+09:00": func(c *c) {
			c.CreditFrom = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		},
		minimal + apple + "0123456701}": func(c *c) {
			c.AppStore = &config.AppStore{IssuerID: namespace, KeyID: "0123456701", Apps: []config.App{{BundleID: "a.b", AppAppleID: 1}}}
		},
		minimal + "products: {p: {paid: 5, bonus: 1, plans: {small: {}, P6M: {paid: 30}}}}": func(c *c) {
			c.Products["p"] = catalog.Product{Kind: catalog.Consumable, Terms: catalog.Terms{Paid: coins(5), Bonus: coins(1)},
				Plans: map[string]catalog.Terms{"small": {}, "P6M": {Paid: coins(30)}}}
		},
		minimal + "products: {010: &p {paid: 5}, 1.10: *p}": func(c *c) {
			c.Products = map[string]catalog.Product{"010": {Kind: catalog.Consumable, Terms: catalog.Terms{Paid: coins(5)}}, "1.10": {Kind: catalog.Consumable, Terms: catalog.Terms{Paid: coins(5)}}}
		},
		minimal + "products: {p: {kind: subscription, trial: 7, entitlement: 'no'}}\nitems: {'no': {price: 0}}": func(c *c) {
			c.Products["p"] = catalog.Product{Kind: catalog.Subscription, Terms: catalog.Terms{Trial: coins(7)}, Entitlement: "no"}
			c.Items["no"] = catalog.Item{}
		},
	} {
		got := parse(t, text)
		want := &c{
			Project: "demo-coinledger", Region: "us-central1", Database: "coins", AccountNamespace: uuid.MustParse(namespace),
			Catalog:       &catalog.Catalog{Products: map[string]catalog.Product{}, Items: map[string]catalog.Item{}},
			TestPurchases: config.TestPurchases{PerProduct: 3},
			Limits:        config.Limits{RequestsPerMinute: 300, StoreLookupsPerMinute: 30},
			Fingerprint:   got.Fingerprint,
		}
		change(want)
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(catalog.Catalog{})); diff != "" {
			t.Errorf("%s\n(-want +got)\n%s", text, diff)
		}
	}
}

func TestMistakesNameTheirLineAndFix(t *testing.T) {
	bomb := "items:\n  a0: &a0 [x, x]\n"
	for i := range 60 {
		bomb += fmt.Sprintf("  a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
	}
	// Each text starts on line 3.
	mistakes := map[string]string{
		"prodcuts: {}": `^line 3: .*did you mean products\?`,
		"items:\n  a:\n    price: 1\n    Repeat: x":         `^line 6: items.a .*did you mean repeatable\?`,
		"items: {a: {zzz: 1}}":                              `^line 3: .*one of name, price, gives, repeatable`,
		"items: {a: {price:1}}":                             `^line 3: .*space after the colon`,
		"items: {a: {price: 1,000}}":                        `^line 3: .*without commas`,
		"items: {a: {}}":                                    `^line 3: items.a lacks the key price`,
		"items:":                                            `^line 3: items has no value`,
		"items: [a]":                                        `^line 3: items can't be a list`,
		"project: other-project":                            `^line 3: .*twice, first on line 1`,
		"items:\n  1: {price: 1}\n  '1': {price: 2}":        `^line 5: .*twice, first on line 4`,
		"---\nregion: us-east1":                             `^line 3: a second document`,
		"items:\n\ta: {price: 1}":                           `^line 4: .*use spaces`,
		"items:\n  a: &a {price: 1}\n  b: {<<: *a}":         `^line 5: .*write the keys out`,
		"items: &a {b: *a}":                                 `^line 3: .*unknown key "b"`,
		"region:\u00a0us-east1\nitems: {}":                  `^line 3: .*no-break`,
		"```":                                               `^line 3: .*Markdown fence`,
		"items: *nowhere":                                   `^line 3: .*define it above`,
		"items: {~: {price: 1}}":                            `^line 3: .*a key that has no value`,
		"# caf\xe9\nitems: {}":                              `^line 3: .*UTF-8`,
		"region: 'us-east1":                                 `^line 3: .*quotes`,
		bomb:                                                `^line 4: items.a0 can't be a list`,
		"creditFrom: 2026-01-01":                            `^line 3: .*with its zone`,
		"creditFrom: 2026-01-01T00:00:00":                   `^line 3: .*with its zone`,
		"appCheck: on":                                      `^line 3: .*off or enforce`,
		"unbound: no":                                       `^line 3: .*first-caller or codes-only`,
		"database: a/b":                                     `^line 3: database`,
		"testPurchases: {only: 1}":                          `^line 3: .*true or false`,
		"testPurchases: {unlimited: [a b]}":                 `^line 3: .*one id`,
		"limits: {requestsPerMinute: 0}":                    `^line 3: .*from 1 to`,
		"googlePlay: {packageNames: []}":                    `^line 3: .*is empty`,
		"googlePlay: {packageNames: a.b}":                   `^line 3: .*write a list`,
		"googlePlay: {packageNames: [a.b, a.b]}":            `^line 3: .*repeats`,
		apple + "123}":                                      `^line 3: appStore.keyId .*10 capital`,
		"products: {a: {paid: 0}}":                          `^line 3: .*gives the buyer nothing`,
		"products: {a: {paid: 1, trial: 1}}":                `^line 3: .*only for subscriptions`,
		"products: {a: {entitlement: e}}":                   `^line 3: .*not for consumables`,
		"products: {a: {paid: 1000000000, bonus: 1}}":       `^line 3: .*too many coins`,
		"products: {a: {kind: permanent, entitlement: no}}": `^line 3: .*in quotes`,
		"products: {a: {kind: permanent, entitlement: e}}\nitems: {e: {price: 1, repeatable: true}}": `^line 4: .*remove repeatable`,
	}
	for _, n := range []string{"010", "1,000", "1e3", "100.5", "100.0", "1_000", "0x10", "-1", "1000000001", "1:30", "no", "", "~", "''", "[1]"} {
		mistakes["items:\n  a:\n    price: "+n] = `^line 5: items.a.price.coins .*plain digits`
	}
	mistakes["items: {a: {price: !!binary 1234}}"] = `^line 3: .*remove the tag`
	for _, id := range []string{"a/b", "..", "__x__", `""`, `"a\nb"`, "a\u200b", strings.Repeat("x", 129)} {
		for _, text := range []string{"items: {%s: {price: 1}}", "products: {%s: {paid: 1}}", "products: {a: {kind: permanent, entitlement: %s}}"} {
			mistakes[fmt.Sprintf(text, id)] = `^line 3: .*one id`
		}
	}
	for text, want := range mistakes {
		wantError(t, minimal+text, want)
	}

	wantError(t, "# nothing\n", `^line 1: .*lacks the key project`)
	wantError(t, "project: demo-coinledger", `^line 1: .*lacks the key accountNamespace`)
	wantError(t, "accountNamespace: "+namespace, `^line 1: .*lacks the key project`)
	wantError(t, strings.Replace(minimal, namespace, uuid.Nil.String(), 1), `^line 2: .*a random UUID`)
	wantError(t, minimal+strings.Repeat("#", 1<<20), `larger than 1 MiB`)
}

func wantError(t *testing.T, text, pattern string) {
	t.Helper()
	if c, err := configfile.Parse([]byte(text), time.Time{}); c != nil || err == nil || !regexp.MustCompile(pattern).MatchString(err.Error()) {
		t.Errorf("%.300s\ngot %v, want %s", text, err, pattern)
	}
}

func TestFingerprintFollowsTheSettingsThatCanHoldAPurchase(t *testing.T) {
	example := string(coinledger.ExampleConfig)
	want := parse(t, example).Fingerprint
	for name, same := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(example, "\n", "\r\n"),
		"no comments":  regexp.MustCompile(`#.*`).ReplaceAllString(example, ""),
		"a default":    strings.Replace(example, "database: coins\n", "", 1),
		"another zone": strings.Replace(example, "T00:00:00Z", "T09:00:00+0900", 1),
		"a product":    strings.Replace(example, "bonus: 50", "bonus: 51", 1),
		"a price":      strings.Replace(example, "price: 280", "price: 281", 1),
		"a limit":      strings.Replace(example, "Minute: 300", "Minute: 301", 1),
		"order":        strings.Replace(example, "project: demo-coinledger\n", "", 1) + "project: demo-coinledger",
	} {
		if parse(t, same).Fingerprint != want {
			t.Errorf("%s changed the fingerprint", name)
		}
	}
	for old, changed := range map[string]string{"first-caller\n": "codes-only\n", "[com.example.sleuth]": "[a.b]", "perProduct: 3": "perProduct: 4", "2026-": "2025-", "6f1c": "7f1c"} {
		if parse(t, strings.Replace(example, old, changed, 1)).Fingerprint == want {
			t.Errorf("%s left the fingerprint alone", changed)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(coinledger.ExampleConfig)
	f.Add([]byte(minimal + "items: {a: &a {price: 1}, b: *a}\n---\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := configfile.Parse(data, time.Time{}); err != nil && len(data) <= 1<<20 && !strings.HasPrefix(err.Error(), "line ") {
			t.Errorf("no line in %q", err)
		}
	})
}
