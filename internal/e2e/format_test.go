package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
)

// These tests go on with the databases that earlier releases wrote. The story of
// each player is in testdata/story_test.go. They were saved on July 11 at 12:40,
// and most of their subscriptions began on July 1 at noon.

func noon(month time.Month, day int) time.Time {
	return time.Date(2026, month, day, 12, 0, 0, 0, time.UTC)
}

// ended is the expiry of an entitlement that a test expects to be over.
var ended = noon(time.July, 1)

func TestOldFormatsAreSoundAndHaveEveryKindOfDocument(t *testing.T) {
	eachFormat(t, func(t *testing.T, f *fixture) {
		same(t, "the loaded documents", f.Dump(), f.loaded)
		collections, kinds := map[string]bool{}, map[string]bool{}
		for path, fields := range f.loaded {
			ids := strings.Split(string(path), "/")
			if collections[ids[len(ids)-2]] = true; ids[len(ids)-2] == "ledger" {
				kinds[Fields(fields).Text("kind")] = true
			}
			if format := Fields(fields).Int("format"); format > int64(f.format) {
				t.Errorf("%s has format %d", path, format)
			}
		}
		same(t, "collections", strings.Join(slices.Sorted(maps.Keys(collections)), " "), map[int]string{
			1: "coinAudit coinCursors coinInbox coinLicenses coinOrders coinReceipts coinRejections coinWallets entitlements ledger purchases",
			2: "coinAllowances coinAudit coinCatalog coinCatalogChunks coinCatalogVersions coinCursors coinImports coinInbox coinLicenses " +
				"coinOrders coinPlans coinReceipts coinRejections coinWallets entitlements ledger limits purchases reversals",
		}[f.format])
		same(t, "kinds of entry", strings.Join(slices.Sorted(maps.Keys(kinds)), " "), map[int]string{
			1: "grant purchase refund refund_reversal spend transfer",
			2: "adjustment charge expiry grant import purchase refund refund_reversal reversal settlement spend transfer",
		}[f.format])
		same(t, "statuses", strings.Join(slices.Compact(column(f.World, "coinReceipts", "status")), " "), "cancelled credited held pending refunded")
		same(t, "holds", slices.Compact(column(f.World, "coinReceipts", "heldFor")),
			[]string{"", "app_not_allowed", "order_conflict", "ownership_mismatch", "test_limit_reached", "too_old", "unknown_product"})
	})
}

// catchUp reconciles everything, which also refreshes every subscription.
func (f *fixture) catchUp() {
	f.T.Helper()
	f.Advance(15 * time.Minute)
	f.ReconcileNow().OK()
	f.expect("outage", 100+550, nil)
	f.expect("staging", 100, nil)
	f.expect("unconfirmed", 100, nil)
	// Upgraded with 20 days less 40 minutes left of 30, which takes back 199 of 300.
	f.expect("unheard", 900-199, access{"pass": ended, "gold": f.stores.Time("at").Add(month)})
	f.expectMove("half-moved", "half-receiver")
	f.expectMove("half-erased", f.destination("half-erased"))
	f.verify()
}

func TestOldFormatsUnfinishedWorkIsDone(t *testing.T) {
	eachFormat(t, func(t *testing.T, f *fixture) {
		f.catchUp()
		_, consumed := f.finished.Load("/androidpublisher/v3/applications/" + App + "/purchases/products/coins_100/tokens/" + f.receipt("owed").Receipt + ":consume")
		same(t, "the owed consume was made", consumed, true)
		same(t, "who is left in the inbox", column(f.World, "coinInbox", "uid"), []string{"thief"})
		same(t, "wallets that are moving", slices.Compact(column(f.World, "coinWallets", "movingTo")), []string{""})
		same(t, "what names the erased player", mentions(f.World, "half-erased"), nil)
		f.Player("half-receiver").WantBalance(300, 0)
		f.Player(f.destination("half-erased")).WantBalance(300, 0)

		f.Advance(31 * Day)
		f.Post("cleanupExpired", nil).OK()
		f.WantCount("coinRejections", 0)
		f.WantCount("coinInbox", 0)
	})
}

func TestOldFormatsKeysAndReceiptsAreReplayed(t *testing.T) {
	eachFormat(t, func(t *testing.T, f *fixture) {
		regular := f.Player("regular")
		hints := Fields{"idempotencyKey": "hints", "items": []Fields{{"itemId": "hint", "quantity": 3}}}
		answers := []Answer{
			regular.Spend("theme", "theme_noir"), regular.Call("spendCoins", hints), f.Grant("regular", "welcome", 25),
			transfer(f.World, f.Player("moved"), f.Player("receiver"), "done"),
		}
		same(t, "answers", Tally(answers), map[string]int{"replayed": 4})
		same(t, "the replayed charge", answers[1].Result.Int("charged.coins"), 30)
		regular.Spend("theme", "hint").Want("key_reused")
		regular.Spend("again", "theme_noir").Want("already_owned")
		f.Player("receiver").Spend("again", "theme_noir").Want("already_owned")

		for _, c := range []struct {
			uid, receipt string
			coins        int64
		}{
			{"regular", "play coins", 550}, {"regular", "apple coins", 100}, {"regular", "play permanent", 0}, {"regular", "promo", 100},
			{"vouched", "vouched", 100}, {"rebuyer", "bought again", 70}, {"receiver", "moved's coins", 550}, {"partial", "apple partial", 550},
			{"play-subscriber", "play subscription", 300}, {"plan-changer", "plan change", 359},
		} {
			f.Player(c.uid).Verify(f.receipt(c.receipt)).WantCredit(c.coins, true)
		}
		thief := f.Player("thief")
		thief.Verify(f.receipt("play coins")).Want("already_claimed")
		thief.Verify(f.receipt("erased's coins")).Want("already_claimed")
		thief.Verify(f.receipt("cancelled")).Want("cancelled")
		f.Player("debtor").Verify(f.receipt("debtor's refunded")).Want("refunded")
		same(t, "regular's entries", len(regular.Entries()), 6)
	})
}

func TestOldFormatsPurchasesAreRefunded(t *testing.T) {
	eachFormat(t, func(_ *testing.T, f *fixture) {
		f.happen("second unit refunded")
		f.hear("partial refund reversed")
		f.expect("partial", 220, nil)
		f.hear("moved's coins refunded")
		f.expect("receiver", -550, nil)
		f.hear("erased's coins refunded")
		for uid := range f.expected {
			if strings.HasPrefix(uid, "erased:") && f.expected[uid].Coins == 550-100+300 { // its purchases, less its theme
				f.expect(uid, -550, nil)
			}
		}
		// These two are refunded while their wallets are still moving.
		f.hear("half-moved's second refunded")
		f.expect("half-receiver", -100, nil)
		f.hear("half-erased's second refunded")
		f.expect(f.destination("half-erased"), -100, nil)
		f.verify()
		f.catchUp()
	})
}

func TestOldFormatsHeldPurchasesReachTheirOwners(t *testing.T) {
	eachFormat(t, func(t *testing.T, f *fixture) {
		present := func(uid, receipt string) Answer { return f.Player(uid).Verify(f.receipt(receipt)) }
		present("thief", "absent's").Want("ownership_mismatch")
		present("thief", "absent's coins").Want("ownership_mismatch")
		present("twin", "order conflict").Want("order_conflict")
		present("veteran", "too old").Want("too_old")
		present("tester", "over the cap").Want("test_limit_reached")
		present("early", "unknown product").Want("unknown_product")
		present("pending", "pending").Want("pending")
		f.verify()

		if f.format == 1 { // It held these for nobody, and its refusals are remembered.
			present("relative", "shared").WantCredit(0, false)
			f.expect("relative", 0, access{"no_ads": forGood})
			present("migrant", "previous backend's").WantCredit(300, false)
			f.expect("migrant", 300, access{"pass": time.Date(2026, time.July, 18, 0, 0, 0, 0, time.UTC)})
		}
		f.Guest("guest").Spend("k", "hint").Want("insufficient_funds") // by which Auth learns that it is a guest
		f.Guest("new-guest").Verify(f.receipt("guest's")).OK()
		f.expect("new-guest", 0, access{"no_ads": forGood})
		f.verify()

		f.Configure("{products: {coins_900: {paid: 900}}, creditFrom: 2025-01-01T00:00:00Z, testPurchases: {perProduct: 4}}")
		if f.format > 1 {
			publishElsewhere(f.World, strings.Replace(string(f.read("catalog.yaml")), "products:\n", "products:\n  coins_900: {paid: 900}\n", 1)).OK()
			f.Restart()
		}
		for uid, coins := range map[string]int64{"absent": 100, "early": 900, "veteran": 100, "tester": 100, "staging": 100, "unconfirmed": 100, "twin": 0} {
			f.Player(uid).Wallet().OK()
			f.expect(uid, coins, nil)
		}
		f.expect("absent", 0, access{"no_ads": forGood})
		f.hear("payment")
		f.hear("subscription's payment")
		f.expect("pending", 100+300, access{"pass": f.Now().Add(month)})
		same(t, "the pending player's purchases", column(f.World, f.Player("pending").Path("purchases"), "status"), []string{"cancelled", "credited", "credited"})
	})
}

func TestOldFormatsSubscriptionsRenew(t *testing.T) {
	eachFormat(t, func(_ *testing.T, f *fixture) {
		f.hear("play renewal")
		f.expect("play-subscriber", 300, access{"pass": noon(time.August, 30)})
		f.happen("apple renewal")
		f.expect("apple-subscriber", 300, access{"pass": noon(time.August, 30)})
		f.expect("plan-changer", 0, access{"gold": noon(time.August, 1)}) // Play has yet to renew it, and calls it active
		f.catchUp()
	})
}
