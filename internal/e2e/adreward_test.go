package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/admobsim"
)

const adUnit = "4815162342"

func withAds(t *testing.T, test func(t *testing.T, w *World, a User)) {
	each(t, func(t *testing.T, w *World) {
		w.Configure(`{admob: {rewards: {"4815162342": ad_coins}}, items: {ad_coins: {price: 0, gives: 5, repeatable: true, serverOnly: true, limit: {count: 3, per: day}}}}`)
		a := w.Player("ada")
		a.Wallet().OK()
		test(t, w, a)
	})
}

func watchAd(w *World, u User) Answer {
	return w.AdCallback(w.AdMob().Callback(admobsim.View{AdUnit: adUnit, UserID: u.Token()}))
}

func TestAnAdIsWorthWhatTheCatalogSaysWithinItsLimit(t *testing.T) {
	withAds(t, func(t *testing.T, w *World, a User) {
		w.Scale(4)
		query := w.AdMob().Callback(admobsim.View{AdUnit: adUnit, UserID: a.Token(), RewardAmount: 1_000_000, CustomData: "레벨 3+1 & 100%"})
		same(t, "answers", Tally(Together(20, func(int) Answer { return w.AdCallback(query) })), map[string]int{"ok": 1, "replayed": 19})
		a.WantBalance(0, 5)
		watchAd(w, a).OK()
		watchAd(w, a).OK()
		same(t, "reason", watchAd(w, a).OK().Result.Text("reason"), "limit_reached")
		a.WantBalance(0, 15)
		a.Spend("k", "ad_coins").Want("server_only")

		w.Advance(Day)
		w.AdCallback(query).OK()
		watchAd(w, a).OK()
		a.WantBalance(0, 20)

		b := w.Player("bob")
		transfer(w, a, b, "k").OK()
		w.AdCallback(query).OK()
		a.Wallet().OK()
		w.AdCallback(query).OK()
		a.WantBalance(0, 0)
		b.WantBalance(0, 20)
	})
}

func TestAfterATransferAnAdRewardsTheAccountThatWatchedIt(t *testing.T) {
	withAds(t, func(t *testing.T, w *World, a User) {
		b, c := w.Player("bob"), w.Player("cy")
		c.Wallet().OK()
		watchAd(w, a).OK()
		transfer(w, a, b, "first").OK()
		transfer(w, b, c, "second").OK()

		query := w.AdMob().Callback(admobsim.View{AdUnit: adUnit, UserID: a.Token()})
		w.AdCallback(query).OK()
		a.WantBalance(0, 5)
		a.Wallet().OK()
		w.AdCallback(query).OK()
		watchAd(w, c).OK()
		a.WantBalance(0, 5)
		b.WantBalance(0, 0)
		c.WantBalance(0, 10)

		erase(w, a).OK()
		same(t, "reason", watchAd(w, a).OK().Result.Text("reason"), "unknown_user")
		same(t, "the erased wallet", w.Doc("coinWallets/ada"), nil)
	})
}

func TestOnlyOurAdsRewardOurPlayers(t *testing.T) {
	withAds(t, func(t *testing.T, w *World, a User) {
		signed := w.AdMob().Callback
		good := signed(admobsim.View{AdUnit: adUnit, UserID: a.Token()})
		wantNoWrites(w, func() {
			for view, reason := range map[admobsim.View]string{
				{AdUnit: "999", UserID: a.Token()}:                   "unknown_item",
				{AdUnit: "1234567890", UserID: a.Token()}:            "unknown_item", // the console's test
				{AdUnit: adUnit}:                                     "unknown_user",
				{AdUnit: adUnit, UserID: a.UID}:                      "unknown_user",
				{AdUnit: adUnit, UserID: w.Player("nobody").Token()}: "unknown_user",
			} {
				same(t, "reason", w.AdCallback(signed(view)).OK().Result.Text("reason"), reason)
			}
			for query, reason := range map[string]string{
				"":                                     "invalid_request",
				good + "&user_id=x":                    "invalid_request",
				strings.Repeat("a=b&", 5000) + good:    "invalid_request",
				"x=y&" + good:                          "invalid_receipt",
				strings.Replace(good, "=1&", "=2&", 1): "invalid_receipt",
				admobsim.New(w.Now).Callback(admobsim.View{AdUnit: adUnit, UserID: a.Token()}):            "invalid_receipt",
				signed(admobsim.View{AdUnit: "999", UserID: a.Token(), CustomData: "&ad_unit=" + adUnit}): "invalid_request",
			} {
				same(t, "status", w.AdCallback(query).Want(reason).HTTP, http.StatusBadRequest)
			}
			w.Post("adReward?"+good, nil).Want("invalid_request")
		})
	})
}

func TestAPublishedCatalogCannotMakeAdsEndless(t *testing.T) {
	withAds(t, func(t *testing.T, w *World, a User) {
		w.Nobody().Call("publishCatalog", Fields{"catalog": "{products: {coins_100: {paid: 100}, coins_500: {paid: 500}}, items: {ad_coins: {price: 1, repeatable: true}}}"}).OK()
		w.Grant(a.UID, "k", 1)
		w.Advance(2 * time.Minute)
		same(t, "reason", watchAd(w, a).OK().Result.Text("reason"), "unknown_item")
		same(t, "an alert", w.LastLog().Bool("dropped"), true)
		a.WantBalance(0, 1)
	})
}

func TestAdMobsKeysAreKeptForADayAndRotate(t *testing.T) {
	withAds(t, func(t *testing.T, w *World, a User) {
		sim := w.AdMob()
		watchAd(w, a).OK()
		watchAd(w, a).OK()
		same(t, "fetches", sim.Fetches(), 1)
		sim.RotateKey()
		watchAd(w, a).OK()
		a.WantBalance(0, 15)

		for range 50 {
			w.AdCallback("a=b&signature=AAAA&key_id=1").Want("invalid_receipt")
		}
		same(t, "fetches", sim.Fetches(), 5)

		w.Advance(Day)
		sim.SetDown(true)
		same(t, "status", watchAd(w, a).HTTP, http.StatusServiceUnavailable)
		sim.SetDown(false)
		watchAd(w, a).OK()
		a.WantBalance(0, 20)
	})
}
