package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/check/audit"
	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// oldID is the id that the previous backend put on a's purchases.
const oldID = "0b0e7c1e-5d54-4f0a-8a51-3f6c9d2e7b14"

func cutOverIn(w *World, d time.Duration) {
	w.Configure("creditFrom: " + w.Now().Add(d).Format(time.RFC3339))
}

// buyEarlier is a purchase that the previous backend delivered.
func buyEarlier(w *World, store string, o sale) Receipt {
	r := buyAt(w, store, o)
	if store == Play {
		w.Must(w.Play.Finish(r.ID))
	}
	w.TakeNotifications()
	return r
}

func importA(w *World, paid int, entitlements string) {
	importPlayers(w, fmt.Sprintf("uid,paid,entitlements,accountToken\na,%d,%s,%s\n", paid, entitlements, oldID))
}

func passUntil(end time.Time) string { return "pass=" + end.Format(time.RFC3339) }

func wantUnmatched(w *World, why ...string) []Fields {
	w.T.Helper()
	rows := w.WantCount("coinUnmatchedRefunds", len(why))
	for i := range why {
		same(w.T, "why", rows[i]["why"], any(why[i]))
	}
	return rows
}

func TestTheRefundOfAnImportedPurchaseIsTakenBack(t *testing.T) {
	for _, how := range []string{"notified", "presented first", "from the feed", "imported later", "transferred"} {
		t.Run(how, func(t *testing.T) {
			eachStore(t, func(_ *testing.T, w *World, store string) {
				a := w.Player("a")
				cutOverIn(w, time.Hour)
				r := buyEarlier(w, store, sale{token: oldID, quantity: 2})
				w.Advance(2 * time.Hour)
				if how != "imported later" {
					importA(w, 150, "")
				}
				switch how {
				case "presented first":
					a.Verify(r).Want("too_old")
				case "transferred":
					transfer(w, a, w.Player("b"), "k").OK()
					a = w.Player("b")
				}
				refund(w, r, 0)
				if how == "from the feed" {
					w.Advance(time.Minute)
					w.Reconcile().OK()
				} else {
					notifyAll(w, w.Deliver())
				}
				if how == "imported later" {
					wantUnmatched(w, "no_player")
					importA(w, 150, "")
					a.Wallet().OK()
				}
				a.WantBalance(-50, 0)

				nextPass(w)
				a.Verify(r).Want("refunded")
				importA(w, 150, "")
				a.WantBalance(-50, 0)
				wantUnmatched(w)
			})
		})
	}
}

func TestTheRefundOfAnImportedProductEndsItsAccess(t *testing.T) {
	eachStore(t, func(_ *testing.T, w *World, store string) {
		a := w.Player("a")
		cutOverIn(w, time.Hour)
		ads := buyEarlier(w, store, sale{product: "remove_ads", token: oldID})
		pass := buyEarlier(w, store, sale{product: "monthly_pass", token: oldID})
		end := w.Now().Add(month)
		importA(w, 300, "no_ads theme_noir "+passUntil(end))
		w.Advance(2 * Day)
		refund(w, ads, 0)
		refund(w, pass, 0)
		w.Deliver()
		a.WantBalance(0, 0)
		wantAccess(w, a, access{"theme_noir": forGood})

		if store == Apple {
			w.Advance(time.Hour)
			reverse(w, ads)
			reverse(w, pass)
			w.Deliver()
			a.WantBalance(300, 0)
			wantAccess(w, a, access{"theme_noir": forGood, "no_ads": forGood, "pass": end})
		}
	})
}

func TestAnUpgradeTakesBackWhatWasLeftOfAnImportedPeriod(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		a := w.Player("a")
		w.Configure("products: {yearly: {kind: subscription, paid: 1000, entitlement: yearly}}")
		cutOverIn(w, time.Hour)
		r := buyEarlier(w, Apple, sale{product: "monthly_pass", token: oldID})
		importA(w, 300, passUntil(w.Now().Add(month)))
		w.Advance(10 * Day)
		a.Verify(r).WantCredit(0, false)
		a.Verify(w.FromApple(w.Apple.ChangePlan(r.ID, applesim.PlanChange{Product: "yearly"}))).OK()
		a.WantBalance(1100, 0)
		wantAccess(w, a, access{"yearly": w.Now().Add(month)})
	})
}

func TestARefundThatCannotBeMatchedIsListed(t *testing.T) {
	for _, c := range []struct {
		why     string
		sale    sale
		refunds time.Duration // after the cut-over
	}{
		{"no_player", sale{}, time.Hour},
		{"unknown_product", sale{product: "retired", token: oldID}, time.Hour},
		{"before_cut_over", sale{token: oldID}, -time.Hour},
		{"", sale{token: oldID}, -2 * Day}, // the previous backend dealt with it
	} {
		t.Run(c.why, func(t *testing.T) {
			eachStore(t, func(t *testing.T, w *World, store string) {
				cutOverIn(w, 3*Day)
				r := buyEarlier(w, store, c.sale)
				importA(w, 100, "")
				w.Advance(3*Day + c.refunds)
				refund(w, r, 0)
				w.Deliver()
				w.Advance(3 * Day)
				w.Reconcile().OK()
				w.Player("a").Wallet().OK()
				w.Player("a").WantBalance(100, 0)
				if c.why == "" {
					wantUnmatched(w)
					return
				}
				order := map[string]string{Play: r.OrderID, Apple: r.ID}[store]
				same(t, "the order", wantUnmatched(w, c.why)[0]["orderId"], any(order))
				shown := w.Operator("op").Call("adminLookup", Fields{"view": "unmatchedRefunds"}).OK()
				same(t, "the order that support sees", shown.Result.List("rows")[0].Text("orderId"), order)
			})
		})
	}
}

func TestAPlayPurchaseThatNobodyDeliveredIsNotTakenBack(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		cutOverIn(w, time.Hour)
		w.BuyPlay(playsim.BuyOptions{AccountToken: oldID})
		importA(w, 100, "")
		w.Advance(4 * Day)
		w.TakeNotifications()
		w.Play.AutoRefund()
		w.Deliver()
		w.Player("a").WantBalance(100, 0)
		wantUnmatched(w, "not_delivered")
	})
}

// Play's notification comes before the previous backend's acknowledgement, so the record lacks that.
func TestARefundIsTakenBackThoughItsPurchaseWasRecordedBeforeItsDelivery(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		cutOverIn(w, time.Hour)
		r := buyAt(w, Play, sale{token: oldID})
		w.Deliver()
		w.Must(w.Play.Finish(r.ID))
		w.Advance(2 * time.Hour)
		importA(w, 150, "")
		refund(w, r, 0)
		notifyAll(w, w.Deliver())
		w.Player("a").WantBalance(50, 0)
		wantUnmatched(w)
	})
}

func TestUnitsThatWereRefundedBeforeTheCutOverAreNotTakenAgain(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		cutOverIn(w, 3*Day)
		r := buyEarlier(w, Play, sale{token: oldID, quantity: 3})
		w.Must(w.Play.Refund(r.ID, playsim.RefundOptions{Quantity: 1}))
		w.TakeNotifications()
		w.Advance(4 * Day)
		importA(w, 200, "")
		w.Reconcile().OK()
		refund(w, r, 0)
		w.Deliver()
		w.Player("a").WantBalance(0, 0)
	})
}

func TestAnAcknowledgedPackIsConsumedThoughItIsHeld(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		old := w.BuyPlay(playsim.BuyOptions{AccountToken: a.Token(), Time: beforeCreditFrom, Acknowledged: true})
		foreign := w.BuyPlay(playsim.BuyOptions{AccountToken: oldID, Time: beforeCreditFrom, Acknowledged: true})
		refundable := w.BuyPlay(playsim.BuyOptions{AccountToken: a.Token(), Time: beforeCreditFrom})
		a.Verify(old).Want("too_old")
		a.Verify(foreign).Want("ownership_mismatch")
		a.Verify(refundable).Want("too_old")
		same(t, "consumed", []bool{w.AtPlay(old).Consumed, w.AtPlay(foreign).Consumed, w.AtPlay(refundable).Consumed}, []bool{true, true, false})
		a.WantBalance(0, 0)

		// Google acknowledges a Play Points purchase itself, and only the device can bring it to its owner.
		w.TakeNotifications()
		points := w.BuyPlay(playsim.BuyOptions{Acknowledged: true})
		w.Deliver()
		nextPass(w)
		same(t, "consumed before it had an owner", w.AtPlay(points).Consumed, false)
		a.Verify(points).WantCredit(100, false)

		unknown := w.BuyPlay(playsim.BuyOptions{Product: "coins_900", AccountToken: a.Token(), Acknowledged: true})
		same(t, "finish", a.Verify(unknown).Want("unknown_product").Finish, true)
	})
}

func TestAPeriodAtTheCutOverIsPaidByOneBackend(t *testing.T) {
	for _, c := range []struct {
		name    string
		cutOver time.Duration // after the first period's end
		periods int           // that the previous backend credited
	}{
		{"dated after, and imported", -6 * time.Hour, 2},
		{"dated after, and not imported", -6 * time.Hour, 1},
		{"dated before, and imported", time.Hour, 2},
		{"dated before, and not imported", time.Hour, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			eachStore(t, func(t *testing.T, w *World, store string) {
				a, began := w.Player("a"), w.Now()
				cutOverIn(w, month+c.cutOver)
				r := buyEarlier(w, store, sale{product: "monthly_pass", token: oldID})
				importA(w, 300, passUntil(began.Add(month)))
				if store == Apple {
					w.Advance(month - 8*time.Hour)
				} else {
					w.Advance(month)
				}
				r = renewNow(w, r)
				w.Deliver()
				w.Advance(10 * time.Hour)
				importA(w, 300*c.periods, passUntil(began.Add(time.Duration(c.periods)*month)))
				a.Wallet().OK()
				a.Verify(r).OK()
				a.WantBalance(600, 0)
				wantAccess(w, a, access{"pass": began.Add(2 * month)})

				refund(w, r, 2)
				w.Deliver()
				a.WantBalance(300, 0)
				wantUnmatched(w)
			})
		})
	}
}

func TestALateImportCannotPayAPeriodAgain(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		a, began := w.Player("a"), w.Now()
		cutOverIn(w, month-time.Hour)
		r := buyEarlier(w, store, sale{product: "monthly_pass", token: oldID})
		importA(w, 300, passUntil(began.Add(month)))
		w.Advance(month)
		a.Verify(renewNow(w, r)).WantCredit(300, false)

		late := importPlayers(w, "uid,paid,entitlements\na,650,"+passUntil(began.Add(2*month))+"\nb,5,\n")
		same(t, "left out", late.PaidHere, []string{"a"})
		same(t, "the command fails", late.Unfinished() != nil, true)
		a.WantBalance(600, 0)
		w.Player("b").WantBalance(5, 0)

		importA(w, 350, passUntil(began.Add(month+time.Hour))) // an end that covers no further period may change
		a.WantBalance(650, 0)
	})
}

func TestAnImportedEndWithholdsNoLaterPeriod(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		a := w.Player("a")
		cutOverIn(w, time.Hour)
		r := w.BuyApple(applesim.BuyOptions{Product: "monthly_pass", AccountToken: oldID})
		importA(w, 300, passUntil(w.Now().Add(12*month))) // support gave a year
		a.Verify(renew(w, r)).WantCredit(300, false)
		a.WantBalance(600, 0)
	})
}

func TestTheAuditFindsTooMuchTakenOfAnImport(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		cutOverIn(w, time.Hour)
		r := buyEarlier(w, Apple, sale{token: oldID})
		importA(w, 100, "")
		w.Advance(Day)
		refund(w, r, 0)
		w.Deliver()
		w.Must(audit.Check(t.Context(), w.Raw))

		w.SkipBooks = true
		record := w.Only("coinReceipts")
		record["status"], record.Map("refunded")["parts"] = "held", record.Int("refunded.of")/2
		dbtest.Put(t, w.Raw, map[doc.Path]map[string]any{doc.PathOf("coinReceipts", record.Text("receiptId")): record})
		if err := audit.Check(t.Context(), w.Raw); err == nil || !strings.Contains(err.Error(), `it changed imported "coins"`) {
			t.Errorf("the audit says %v", err)
		}
	})
}

func TestAGiftOfAccessThatWasTransferredIsNotTakenForAnImport(t *testing.T) {
	each(t, func(_ *testing.T, w *World) {
		a, guest := w.Player("a"), w.Player("guest")
		cutOverIn(w, month-time.Hour)
		r := buyEarlier(w, Apple, sale{product: "monthly_pass", token: oldID})
		importA(w, 300, passUntil(w.Now().Add(month)))
		give(w, guest, "trial", Fields{"unlocks": []string{"pass"}, "unlocksUntil": w.Now().Add(2 * month)}).OK()
		transfer(w, guest, a, "k").OK()
		a.Verify(renew(w, r)).OK()
		a.WantBalance(600, 0)
	})
}

func TestATokenThatCameByATransferIsNotTakenForAnImportedOne(t *testing.T) {
	eachStore(t, func(_ *testing.T, w *World, store string) {
		a, b := w.Player("a"), w.Player("b")
		cutOverIn(w, time.Hour)
		r := buyEarlier(w, store, sale{token: a.Token()})
		w.Advance(2 * time.Hour)
		a.Wallet().OK()
		w.Grant("a", "gift", 500).OK()
		transfer(w, a, b, "k").OK()
		refund(w, r, 0)
		w.Deliver()
		b.Wallet().OK()
		b.WantBalance(0, 500)
		wantUnmatched(w, "no_player")
	})
}
