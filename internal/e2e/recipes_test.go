package e2e

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
)

// parts is the paid and the free part of each currency that isn't zero.
type parts map[string][2]int64

func wantBalances(w *World, u User, want parts) {
	w.T.Helper()
	got, balances := parts{}, w.Doc("coinWallets/"+u.UID).Map("balances")
	for currency := range balances {
		if both := [2]int64{balances.Int(currency + ".paid"), balances.Int(currency + ".free")}; both != [2]int64{} {
			got[currency] = both
		}
	}
	same(w.T, u.UID+"'s balances", got, want)
}

func advanceTo(w *World, instant string) {
	at, err := time.Parse(time.RFC3339, instant)
	w.Must(err)
	w.Advance(at.Sub(w.Now()))
}

// recipes plays each section of docs/economy.md, with that section's requests.
var recipes = map[string]func(t *testing.T, w *World, a User, requests []Fields){
	"Starter pack": func(t *testing.T, w *World, a User, _ []Fields) {
		same(t, "the first bonus", a.Wallet("prices").OK().Result.Int("products.coins_100.firstBonus"), 100)
		pack, first := buy(a, Apple, "starter"), buy(a, Play, "coins_100")
		wantBalances(w, a, parts{"coins": {400, 100}, "gold": {0, 5000}, "booster": {0, 3}})
		same(t, "a replay", a.Verify(pack).OK().Result.Map("credited"), Fields{"coins": 300.0, "gold": 5000.0, "booster": 3.0})
		refund(w, pack, 0)
		refund(w, first, 0)
		w.Deliver()
		buy(a, Play, "coins_100")
		wantBalances(w, a, parts{"coins": {100, 0}})
		same(t, "products", a.Wallet("prices").OK().Result.Get("products"), nil)
	},
	"Weekend sale": func(t *testing.T, w *World, a User, _ []Fields) {
		advanceTo(w, "2027-01-10T23:59:59+09:00")
		shop := a.Wallet("prices").OK().Result
		same(t, "the price", shop.Int("prices.theme_noir"), 60)
		same(t, "the offer", shop.Map("offers.theme_noir"), Fields{"regularPrice": 100.0, "saleEndsAt": "2027-01-10T15:00:00Z"})
		late := a.Buy(Apple, "coins_100")
		w.Advance(time.Second)
		a.Verify(late).OK()
		a.Call("spendCoins", Fields{"idempotencyKey": "k", "itemId": "theme_noir", "expectedTotal": 60}).Want("price_changed")
		buy(a, Apple, "coins_100")
		a.WantBalance(200, 50)
	},
	"Boosters": func(t *testing.T, w *World, a User, _ []Fields) {
		buy(a, Play, "coins_500")
		a.Spend("none yet", "use_booster").Want("insufficient_funds")
		a.Call("spendCoins", Fields{"idempotencyKey": "1", "itemId": "booster_pack", "quantity": 2}).OK()
		a.Call("spendCoins", Fields{"idempotencyKey": "2", "itemId": "booster_pack", "quantity": 2}).Want("limit_reached")
		same(t, "the offer", a.Wallet("prices").OK().Result.Map("offers.booster_pack"), Fields{"remaining": 1.0, "resetsAt": "2026-06-01T15:00:00Z"})
		advanceTo(w, "2026-06-01T15:00:00Z")
		for range 2 {
			answer := a.Call("spendCoins", Fields{"idempotencyKey": "2", "itemId": "booster_pack", "quantity": 2}).OK().Result
			same(t, "charged and given", []any{answer.Map("charged"), answer.Map("given")}, []any{Fields{"coins": 100.0}, Fields{"booster": 10.0}})
		}
		a.Spend("use", "use_booster").OK()
		wantBalances(w, a, parts{"coins": {350, 0}, "booster": {0, 19}})
	},
	"Gacha": func(t *testing.T, w *World, a User, requests []Fields) {
		charge, prize := requests[0], requests[1]
		w.Grant(a.UID, "gift", 1000)
		w.Nobody().Call("chargeCoins", charge).Want("insufficient_funds")
		buy(a, Play, "coins_500")
		a.Spend("k", "gacha").Want("server_only")
		w.Nobody().Call("chargeCoins", charge).OK()
		retry := w.Nobody().Call("chargeCoins", charge.With("metadata", Fields{"prize": "stick"})).OK()
		same(t, "the prize after a retry", retry.Result.Text("metadata.prize"), "ruby_sword")
		w.Nobody().Call("grantCoins", prize).OK()
		a.WantBalance(200, 1050)
		wantAccess(w, a, access{"ruby_sword": forGood})
	},
	"Escalating continues": func(_ *testing.T, w *World, a User, requests []Fields) {
		w.Grant(a.UID, "gift", 100)
		advanceTo(w, "2027-01-09T12:00:29Z")
		a.Call("spendCoins", requests[0]).OK()
		w.Advance(time.Second)
		a.Call("spendCoins", requests[0]).OK()
		a.Call("spendCoins", requests[0].With("idempotencyKey", "was offline")).Want("expired")
		a.WantBalance(0, 80)
	},
	"Event currency": func(t *testing.T, w *World, a User, requests []Fields) {
		advanceTo(w, "2027-01-14T00:00:00Z")
		w.Nobody().Call("grantCoins", requests[0]).OK()
		a.Spend("k", "pumpkin_hat").OK()
		same(t, "expiring", a.Wallet().OK().Result.List("expiring"), []Fields{
			{"currency": "candy", "amount": 10.0, "expiresAt": "2027-01-14T15:00:00Z"}, {"currency": "coins", "amount": 20.0, "expiresAt": "2027-01-20T00:00:00Z"}})
		w.Advance(15 * time.Hour)
		w.Post("cleanupExpired", nil).OK()
		wantBalances(w, a, parts{"coins": {0, 20}})
		w.Nobody().Call("grantCoins", requests[0].With("idempotencyKey", "late")).Want("expired")
		advanceTo(w, "2027-01-20T00:00:00Z")
		a.Spend("late", "hint").Want("insufficient_funds")
		wantBalances(w, a, parts{})
	},
	"Lives": func(t *testing.T, w *World, a User, _ []Fields) {
		began, b := w.Now(), buyer{User: a}
		b.order("play_level", 1).OK()
		w.Advance(20 * time.Minute)
		b.order("play_level", 4).OK()
		b.order("play_level", 1).Want("insufficient_funds")
		timer := a.Wallet().OK().Result.Map("refills.lives")
		same(t, "the timer", []time.Time{timer.Time("nextAt"), timer.Time("fullAt")}, []time.Time{began.Add(30 * time.Minute), began.Add(150 * time.Minute)})
		w.Advance(Day)
		w.Grant(a.UID, "gift", 20)
		b.order("more_lives", 1).OK()
		wantBalances(w, a, parts{"lives": {0, 10}})
	},
	"Daily allowance of messages": func(t *testing.T, w *World, a User, requests []Fields) {
		server, reserve, settle := w.Nobody(), requests[0], requests[1]
		server.Call("chargeCoins", reserve).OK()
		server.Call("settleCharge", settle).OK()
		server.Call("chargeCoins", reserve.With("idempotencyKey", "the server dies")).OK()
		w.Advance(2 * time.Minute)
		same(t, "messages left", a.Wallet().OK().Result.Int("balances.chats"), 9)
		advanceTo(w, "2026-06-01T23:59:59+09:00")
		all := reserve.With("idempotencyKey", "all").With("amount", Fields{"chats": 10})
		server.Call("chargeCoins", all).Want("insufficient_funds")
		w.Advance(time.Second)
		server.Call("chargeCoins", all).OK()
		wantBalances(w, a, parts{})
	},
	"Monthly pass with a daily reward": func(_ *testing.T, w *World, a User, _ []Fields) {
		b := buyer{User: a}
		b.order("daily", 1).Want("requirement_missing")
		buy(a, Play, "pass_30")
		for range 31 {
			b.order("daily", 1).OK()
			b.order("daily", 1).Want("limit_reached")
			_, midnight := w.Config.Window("day", w.Now())
			w.Advance(midnight.Sub(w.Now()))
		}
		b.order("daily", 1).Want("requirement_missing")
		buy(a, Play, "pass_30")
		second := buy(a, Apple, "pass_30")
		ends := w.Now().Add(30 * Day)
		wantAccess(w, a, access{"vip": ends.Add(30 * Day)})
		refund(w, second, 0)
		w.Deliver()
		wantAccess(w, a, access{"vip": ends})
		a.WantBalance(600, 620)
	},
	"Rent or buy": func(t *testing.T, w *World, a User, _ []Fields) {
		b := buyer{User: a}
		give(w, a, "gift", Fields{"amount": Fields{"coins": 10, "ticket": 2}}).OK()
		b.order("ep12_rent", 1).Want("not_available")
		same(t, "its price", a.Wallet("prices").OK().Result.Get("prices.ep12"), nil)
		advanceTo(w, "2027-02-01T00:00:00+09:00")
		b.order("ep12_ticket", 1).OK()
		b.order("ep12_rent", 1).Want("already_owned")
		w.Advance(3 * Day)
		wantAccess(w, a, access{})
		b.order("ep12_rent", 1).OK()
		b.order("ep12", 1).OK()
		wantAccess(w, a, access{"ep12": forGood})
		wantBalances(w, a, parts{"coins": {0, 6}, "ticket": {0, 1}})
	},
	"Wait until free": func(t *testing.T, w *World, a User, _ []Fields) {
		b := buyer{User: a}
		b.order("ep12_wait", 1).OK()
		w.Configure("items: {ep14_wait: {price: 0, entitlement: ep14, lasts: 72h, limit: {count: 1, per: 23h, group: series_7}}}")
		same(t, "the end of the wait", a.Wallet("prices").OK().Result.Time("offers.ep14_wait.resetsAt"), w.Now().Add(23*time.Hour))
		b.order("ep13_wait", 1).Want("limit_reached")
		w.Advance(5 * Day)
		b.order("ep13_wait", 1).OK()
		b.order("ep14_wait", 1).Want("limit_reached")
		wantAccess(w, a, access{"ep13": w.Now().Add(3 * Day)})
	},
	"An apology for every player": func(t *testing.T, w *World, a User, _ []Fields) {
		advanceTo(w, "2027-01-07T23:59:59Z")
		same(t, "the offer", a.Wallet("prices").OK().Result.Map("offers.apology"), Fields{"name": "Sorry for the outage", "remaining": 1.0, "until": "2027-01-08T00:00:00Z"})
		a.Spend("first", "apology").OK()
		a.Spend("again", "apology").Want("limit_reached")
		w.Advance(time.Second)
		w.Player("late").Spend("k", "apology").Want("not_available")
		same(t, "the offer at its end", a.Wallet("prices").OK().Result.Get("offers.apology"), nil)
		a.WantBalance(0, 100)
	},
}

func TestEveryRecipeInTheDocsWorks(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("../../docs/economy.md")
	if err != nil {
		t.Fatal(err)
	}
	sections := strings.Split(string(text), "\n## ")[1:]
	same(t, "the number of recipes", len(sections), len(recipes))
	for _, section := range sections {
		title, _, _ := strings.Cut(section, "\n")
		t.Run(title, func(t *testing.T) {
			each(t, func(t *testing.T, w *World) {
				var requests []Fields
				for _, block := range regexp.MustCompile("(?s)```(yaml|json)\n(.*?)```").FindAllStringSubmatch(section, -1) {
					if block[1] == "yaml" {
						w.Configure(block[2])
						continue
					}
					var request Fields
					w.Must(json.Unmarshal([]byte(block[2]), &request))
					requests = append(requests, request)
				}
				recipes[title](t, w, w.Player("ada"), requests)
			})
		})
	}
}
