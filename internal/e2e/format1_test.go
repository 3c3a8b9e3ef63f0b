package e2e

import (
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
)

// These tests are about what only format 1 could store.

func TestFormat1OppositeSignsAreSettled(t *testing.T) {
	withFormat1(t, func(t *testing.T, f *fixture) {
		owesFree, owesPaid, debtor := f.Player("owes-free"), f.Player("owes-paid"), f.Player("debtor")
		same(t, "the balance shown", owesFree.Wallet().OK().Result.Int("balances.coins"), 100)
		owesFree.Spend("new", "hint").OK() // from 150 paid and -50 free
		owesFree.WantBalance(90, 0)
		f.expect("owes-free", -10, nil)

		buy(owesPaid, Play, "coins_100") // to -100 paid and 130 free
		owesPaid.WantBalance(100, 30)
		f.expect("owes-paid", 100, nil)

		debtor.Spend("new", "hint").Want("insufficient_funds")
		f.Grant("debtor", "new", 80) // to -230 paid and -50 free
		debtor.WantBalance(-200, 0)
		f.hear("full refund reversed")
		debtor.WantBalance(270, 80) // the granted coins are free again
		f.expect("debtor", 80+550, nil)
	})
}

func TestFormat1AppleUpgradesKeepWhatTheyGave(t *testing.T) {
	t.Parallel()
	for name, before := range map[string]func(f *fixture) (suffix string){
		"at once":         func(*fixture) string { return "" },
		"after a refresh": func(f *fixture) string { f.catchUp(); return "" },
		"after a transfer": func(f *fixture) string {
			for _, uid := range []string{"upgraded", "returned", "running"} {
				transfer(f.World, f.Player(uid), f.Player(uid+"-2"), uid).OK()
				f.expectMove(uid, uid+"-2")
			}
			f.verify()
			return "-2"
		},
	} {
		t.Run(name, func(t *testing.T) {
			withFormat1(t, func(_ *testing.T, f *fixture) {
				suffix := before(f)
				// On July 19, each is upgraded again. Only the period that was running is cut short.
				f.hear("running is upgraded") // 12 days of 30 were left of 300 coins
				f.expect("running"+suffix, 900-120, access{"pass": ended, "gold": noon(time.August, 18)})
				f.hear("upgraded is upgraded") // 15 days, of 900 coins
				f.expect("upgraded"+suffix, 2000-450, access{"gold": ended, "royal": noon(time.August, 18)})
				// 18 days, of the 60 coins that format 1 gave. Apple's history is read as well.
				r, _ := f.happen("returned is upgraded")
				f.Player("returned" + suffix).Verify(r).OK()
				f.expect("returned"+suffix, 2000-36, access{"pass": ended, "royal": noon(time.August, 18)})
				f.verify()
				if name != "after a refresh" {
					f.catchUp()
				}
			})
		})
	}
}
