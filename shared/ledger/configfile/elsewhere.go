package configfile

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/config"
)

// sharedAdUnit is in the test callbacks of AdMob's console, which anyone can have signed.
const sharedAdUnit = "1234567890"

// reservedStores confirm their own purchases, so no server may vouch for one. The
// names are without underscores. Reports use the last two for coins from no store.
var reservedStores = []string{"googleplay", "google", "play", "playstore", "appstore", "apple", "stripe", "import", "unknown"}

func checkStripe(s *config.Stripe) *catalog.Mistake {
	if s == nil {
		return nil
	}
	return cmp.Or(checkPage(s.SuccessURL).In("successUrl"), checkPage(s.CancelURL).In("cancelUrl"))
}

func checkPage(address string) *catalog.Mistake {
	u, err := url.Parse(address)
	valid := err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != "" && !strings.ContainsAny(address, " \u00a0")
	return catalog.MistakeIf(!valid, "can't be %.48q; write a page's whole address without spaces, such as https://game.example/shop", address)
}

func checkExternalStores(names []string) *catalog.Mistake {
	return catalog.CheckList(names, func(name string) (string, *catalog.Mistake) {
		return name, cmp.Or(
			catalog.CheckPattern(name, `[a-z][a-z0-9_]{0,31}`, "up to 32 lower-case letters, digits and underscores, starting with a letter, such as one_store"),
			catalog.MistakeIf(slices.Contains(reservedStores, strings.ReplaceAll(name, "_", "")),
				"can't be %q, which is reserved; Google Play, the App Store and Stripe have settings of their own", name))
	})
}

func checkAdMob(a *config.AdMob, c *catalog.Catalog) *catalog.Mistake {
	if a == nil {
		return nil
	}
	m := catalog.MistakeIf(len(a.Rewards) == 0, "is empty; add an ad unit, or remove admob")
	for _, unit := range slices.Sorted(maps.Keys(a.Rewards)) {
		item, known := c.Items[a.Rewards[unit]]
		m = cmp.Or(m, cmp.Or(
			catalog.CheckPattern(unit, `[0-9]{1,20}`, "only the digits after the slash in the ad unit's id"),
			catalog.MistakeIf(unit == sharedAdUnit, "is the ad unit of AdMob's test callbacks, which anyone can send; write your own"),
			catalog.MistakeIf(!known, "names the item %.48q, which the catalog lacks; check its spelling, or add it to items", a.Rewards[unit]),
			catalog.MistakeIf(!item.CanReward(), "names the item %.48q, which players could get without end; give it serverOnly: true and a limit", a.Rewards[unit]),
		).In(unit))
	}
	return m.In("rewards")
}
