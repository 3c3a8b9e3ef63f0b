package e2e

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/cli/books"
	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// writeOffUndated writes off u's expired coins as format 2 did: in one entry, which doesn't say when they expired.
func writeOffUndated(w *World, u User) {
	w.SkipBooks = true // the auditor may expect a date in a wallet that today's code has written
	path := "coinWallets/" + u.UID
	wallet := w.Doc(path)
	var due int64
	kept := []any{}
	for _, coins := range wallet.List("expiring") {
		if coins.Time("expiresAt").After(w.Now()) {
			kept = append(kept, map[string]any(coins))
		} else {
			due += coins.Int("amount")
		}
	}
	if due == 0 {
		return
	}
	seq := wallet.Int("seq") + 1
	wallet.Map("balances.coins")["free"] = wallet.Int("balances.coins.free") - due
	wallet["seq"], wallet["expiring"] = seq, kept
	if delete(wallet, "expiresAt"); len(kept) > 0 {
		wallet["expiresAt"] = kept[0].(map[string]any)["expiresAt"]
	}
	dbtest.Put(w.T, w.Raw, map[doc.Path]map[string]any{
		doc.Path(path): wallet,
		doc.PathOf(u.Path("ledger"), fmt.Sprint("expiry-", seq)): {
			"format": int64(2), "seq": seq, "kind": "expiry", "currency": "coins", "paid": int64(0), "free": -due, "at": w.Now(),
		},
	})
}

func TestCoinsThatExpireJustBeforeAPeriodEndsAreNotInItsClosingBalance(t *testing.T) {
	t.Parallel()
	for name, writeOff := range map[string]func(*World, User){
		"cleanup":  func(w *World, _ User) { w.Post("cleanupExpired", nil).OK() },
		"format 2": writeOffUndated,
	} {
		t.Run(name, func(t *testing.T) {
			withEconomy(t, func(t *testing.T, w *World, a User) {
				june, july := monthOf(w, 0), monthOf(w, 1)
				give(w, a, "before", Fields{"amount": 100, "expiresAt": june.Until.Add(-time.Minute)}).OK()
				give(w, a, "at the end", Fields{"amount": 9, "expiresAt": june.Until}).OK()
				w.Grant("a", "lasting", 5)
				spendHints(a, "k", 30)
				w.Advance(june.Until.Sub(w.Now()) + time.Hour)
				for range 2 {
					wantFigures(w, report(w, june), map[string]any{"currencies.coins.free.expired": -70, "currencies.coins.free.closing": 14})
					wantFigures(w, report(w, july), map[string]any{"currencies.coins.free.opening": 14, "currencies.coins.free.expired": -9})
					same(t, "the exported entries", sumOf(exported(w, "entries", june), "free"), 14)
					same(t, "the exported balances", sumOf(exported(w, "balances", june), "free"), 14)
					writeOff(w, a)
					a.WantBalance(0, 5)
				}
			})
		})
	}
}

func TestACurrencyExpiresInThePeriodOfItsEnd(t *testing.T) {
	withEconomy(t, func(_ *testing.T, w *World, a User) {
		w.Configure("currencies: {candy: {endsAt: 2026-06-30T23:00:00Z}}")
		june := monthOf(w, 0)
		give(w, a, "lasting", Fields{"amount": Fields{"candy": 40}}).OK()
		give(w, a, "outlasting", Fields{"amount": Fields{"candy": 2}, "expiresAt": june.Until.Add(time.Hour)}).OK()
		w.Advance(31 * Day)
		check := func() {
			wantFigures(w, report(w, june), map[string]any{"currencies.candy.free.expired": -42, "currencies.candy.free.closing": 0})
			wantFigures(w, report(w, monthOf(w, 0)), map[string]any{"currencies.candy": nil})
		}
		check()
		w.Post("cleanupExpired", nil).OK()
		check()

		path := doc.PathOf(a.Path("ledger"), "expiry-3")
		undated := w.Doc(string(path))
		delete(undated, "dueAt")
		undated["format"], w.SkipBooks = int64(2), true
		dbtest.Put(w.T, w.Raw, map[doc.Path]map[string]any{path: undated})
		check()
	})
}

func TestExpiredCoinsThatAReversalGivesBackLeaveAClosedPeriodAlone(t *testing.T) {
	withEconomy(t, func(t *testing.T, w *World, a User) {
		june := monthOf(w, 0)
		give(w, a, "k", Fields{"amount": 70, "expiresAt": w.Now().Add(Day)}).OK()
		spend := a.Spend("k", "hint").OK().Result.Text("entryId")
		w.Advance(31 * Day)
		before := report(w, june)
		adjust(w, thousand, a, "undo", Fields{"reverse": spend}).OK()
		a.WantBalance(0, 0)
		same(t, "June", report(w, june), before)
		wantFigures(w, report(w, monthOf(w, 0)), map[string]any{"currencies.coins.free.opening": 0, "currencies.coins.free.expired": -10})
	})
}

// usableFreeCoins adds up the stored free coins that can be spent now.
func usableFreeCoins(w *World) (sum int64) {
	for _, wallet := range w.Collection("coinWallets") {
		sum += wallet.Int("balances.coins.free")
		for _, coins := range wallet.List("expiring") {
			if !coins.Time("expiresAt").After(w.Now()) {
				sum -= coins.Int("amount")
			}
		}
	}
	return sum
}

func TestCoinsExpireInTheirOwnPeriodWheneverTheReportRuns(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			inMemory(t, func(t *testing.T, w *World) {
				liftLimits(w)
				random, undated := rand.New(rand.NewPCG(seed, 0)), seed%2 == 0
				players, spends := []User{w.Player("a"), w.Player("b"), w.Player("c")}, map[string]string{}
				cuts, usable := []time.Time{w.Now()}, []int64{0}
				for step := range 120 {
					key, i := fmt.Sprint(step), random.IntN(3)
					u, other := players[i], players[(i+1)%3]
					if undated {
						writeOffUndated(w, u)
					}
					switch n := random.IntN(12); {
					case n < 6:
						expiresAt := w.Now().Add(time.Duration(1+random.IntN(12))*time.Hour + time.Minute)
						give(w, u, key, Fields{"amount": 1 + random.IntN(40), "expiresAt": expiresAt}).OK()
					case n < 7:
						w.Grant(u.UID, key, 7)
					case n < 10:
						spends[u.UID] = u.Spend(key, "hint").Result.Text("entryId")
					case n < 11:
						adjust(w, thousand, u, key, Fields{"reverse": spends[u.UID]}) // it may be refused
					case w.Doc("coinWallets/"+u.UID) != nil:
						if undated {
							writeOffUndated(w, other)
						}
						transfer(w, u, other, key).OK()
					}
					w.Advance(time.Hour / 2)
					if step%3 == 2 {
						cuts, usable = append(cuts, w.Now()), append(usable, usableFreeCoins(w))
					}
					w.Advance(time.Hour / 2)
				}
				for i := 1; i < len(cuts); i++ {
					free := buildReport(w, w.Meter, books.Period{From: cuts[i-1], Until: cuts[i]}).Currencies["coins"].Free
					same(t, fmt.Sprint("the period until ", cuts[i]), []int64{free["opening"].Int64(), free["closing"].Int64()}, usable[i-1:i+1])
				}
			})
		})
	}
}
