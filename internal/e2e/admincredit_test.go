package e2e

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

func byOrder(r Receipt) Fields { return Fields{"store": r.Store, "orderId": r.OrderID} }

// byRecord names the one purchase in a status.
func byRecord(w *World, status string) Fields {
	w.T.Helper()
	for id, record := range w.Collection("coinReceipts") {
		if record.Text("status") == status {
			return Fields{"receiptId": id}
		}
	}
	w.T.Fatalf("no purchase is %s", status)
	return nil
}

func TestAnOperatorCreditsALostAccountsPurchase(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		lost, b := w.Player("lost"), w.Player("b")
		for _, name := range []func(Receipt) Fields{Receipt.Fields, byOrder, func(Receipt) Fields { return byRecord(w, "held") }} {
			r := lost.Buy(store, "coins_500")
			b.Verify(r).Want("ownership_mismatch")
			subject, lookups := name(r), w.Lookups()
			credit(w, b, subject.With("ticket", "T-1")).WantCredit(550, false)
			same(t, "the store was asked", w.Lookups() > lookups, true)
			if store == Play {
				same(t, "consumed", w.AtPlay(r).Consumed, true)
			}
			credit(w, b, subject).WantCredit(550, true)
			credit(w, w.Player("c"), subject).Want("already_claimed")
			b.Verify(r).WantCredit(550, true)
			lost.Verify(r).Want("already_claimed")
		}
		lost.Wallet().OK()
		lost.WantBalance(0, 0)
		b.WantBalance(1500, 150)
		var audited int64
		for _, row := range w.WantCount("coinAudit", 9) {
			if audited += row.Int("coins"); row.Text("ticket") != "" {
				same(t, "the audit row", []string{row.Text("operator"), row.Text("uid"), row.Text("reason"), row.Text("outcome")},
					[]string{"op", "b", "showed the store's email", "ok"})
				same(t, "its purchase's owner", w.Doc("coinReceipts/"+row.Text("receiptId")).Text("owner"), "b")
			}
		}
		same(t, "coins in the audit", audited, 1650)
	})
}

func TestADryRunAsksTheStoreAndWritesNothing(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		r := w.Player("lost").Buy(store, "coins_100")
		wantNoWrites(w, func() { credit(w, w.Player("b"), byOrder(r).With("dryRun", true)).WantCredit(100, false) })
		same(t, "consumes", w.Play.Calls(playsim.Finishes), 0)
		refund(w, r, 0)
		credit(w, w.Player("b"), byOrder(r).With("dryRun", true)).Want("refunded")
		w.WantCount("coinWallets", 0)
	})
}

func TestTheAuditRowSharesTheCreditsCommit(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		b := w.Player("b")
		w.WrapDB(func(d db.DB) db.DB {
			return Hooks{DB: d, OnCommit: func(ctx context.Context, writes []doc.Write) error {
				if writesUnder(writes, b.Path("ledger")) != writesUnder(writes, "coinAudit/") {
					t.Error("a commit has only one of the entry and the audit row")
				}
				return d.Commit(ctx, writes)
			}}
		})
		credit(w, b, w.Player("lost").Buy(Play, "coins_100").Fields()).WantCredit(100, false)
		transfer(w, w.Player("lost"), b, "k").OK()
		w.WantCount("coinAudit", 2)
	})
}

func TestOnlyOperatorsMayCall(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, b, guest := w.Player("a"), w.Player("b"), w.Operator("guest")
		guest.Anonymous = true
		buy(a, Play, "coins_100")
		for function, data := range map[string]Fields{
			"adminCredit":   a.Buy(Play, "coins_100").Fields().With("uid", "b").With("reason", "asked"),
			"adminLookup":   {"uid": "a"},
			"adminTransfer": transferData(a, b, "k"),
		} {
			calls := w.StoreCalls()
			wantNoWrites(w, func() {
				w.Nobody().Call(function, data).Want("unauthenticated")
				w.Player("c").Call(function, data).Want("not_operator")
				guest.Call(function, data).Want("not_operator")
			})
			same(t, "store calls", w.StoreCalls(), calls)
			w.Configure("appCheck: enforce") // which doesn't apply to operators
			w.Operator("op").Call(function, data).OK()
		}
	})
}

func TestAnOperatorsRequestIsChecked(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		deleteAccount(w, "typo")
		b, r := w.Player("b"), w.Player("lost").Buy(Play, "coins_100")
		w.Operator("op").Call("adminCredit", r.Fields().With("uid", "b").With("reason", " ")).Want("invalid_request")
		credit(w, w.Player("op"), r.Fields()).Want("not_operator")
		credit(w, w.Player("typo"), r.Fields()).Want("unknown_user")
		credit(w, b, r.Fields().With("amount", 9999)).Want("invalid_request")
		credit(w, b, Fields{}).Want("invalid_request")
		credit(w, b, r.Fields().With("orderId", r.OrderID)).Want("invalid_request")
		credit(w, b, Fields{"receiptId": "../coinWallets/b"}).Want("invalid_request")
		credit(w, b, Fields{"receiptId": strings.Repeat("0", 64)}).Want("unknown_order")
		credit(w, b, Fields{"store": Play, "orderId": "GPA.0000-0000-0000-00000"}).Want("unknown_order")
		credit(w, b, Fields{"store": Apple, "orderId": "MABCDEFGHI"}).Want("unknown_order")
		same(t, "audited", column(w, "coinAudit", "outcome"), []string{"not_operator", "unknown_order", "unknown_order", "unknown_order", "unknown_user"})
		w.WantCount("coinWallets", 0)
	})
}

func TestAnOperatorSkipsOnlyTheOwnershipCheck(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		lost, b := w.Player("lost"), w.Player("b")
		pending, cancelled := w.BuyPlay(playsim.BuyOptions{Pending: true}), w.BuyPlay(playsim.BuyOptions{Pending: true})
		w.Must(w.Play.Cancel(cancelled.ID))
		refunded, forged, hidden := lost.Buy(Apple, "coins_100"), lost.Buy(Apple, "coins_100"), lost.Buy(Apple, "coins_100")
		refund(w, refunded, 0)
		forged.Receipt = sign(w, applesim.NewAuthority(99), claimsOf(w, forged.Receipt))
		w.Must(w.Apple.Hide(hidden.ID, true))

		var reasons []string
		for _, c := range []struct {
			reason  string
			receipt Receipt
		}{
			{"cancelled", cancelled},
			{"invalid_receipt", forged},
			{"pending", pending},
			{"product_mismatch", lost.Buy(Play, "coins_100").As("coins_500")},
			{"receipt_not_found", hidden},
			{"refunded", refunded},
			{"too_old", w.BuyPlay(playsim.BuyOptions{Time: w.Config.CreditFrom.Add(-Day)})},
			{"unknown_product", lost.Buy(Apple, "coins_900")},
		} {
			credit(w, b, c.receipt.Fields()).Want(c.reason)
			reasons = append(reasons, c.reason)
		}
		same(t, "audited", column(w, "coinAudit", "outcome"), reasons)

		// A refused word gives no claim on the purchase later.
		w.FromPlay(w.Play.Settle(pending.ID))
		w.Configure("products: {coins_900: {paid: 900}}")
		nextPass(w)
		b.Wallet().OK()
		wantEntries(w, b)
	})
}

func TestARecordIsNoProofWithoutTheStore(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		b, r := w.Player("b"), w.Player("lost").Buy(store, "coins_100")
		w.Deliver()
		record := byRecord(w, "held")
		storeDown(w, store)
		credit(w, b, record).Want("store_unavailable")
		w.StoresUp()
		refund(w, r, 0)
		credit(w, b, record).Want("refunded")
		nextPass(w)
		wantEntries(w, b)
	})
}

func TestRejectionsDoNotBlockAnOperator(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		b := w.Player("b")
		r := b.Buy(Play, "coins_100")
		w.Must(w.Play.Hide(r.ID, true))
		b.Verify(r).Want("receipt_not_found")
		w.Advance(4 * Day)
		b.Verify(r).Want("invalid_receipt")
		w.Must(w.Play.Hide(r.ID, false))
		b.Verify(r).Want("invalid_receipt")
		credit(w, b, r.Fields()).WantCredit(100, false)
		b.Verify(r).WantCredit(100, true)
		b.WantBalance(100, 0)
	})
}

func TestAnOperatorRacingTheOwnerCreditsOnce(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a, b := w.Player("a"), w.Player("b")
		r := a.Buy(Play, "coins_100")
		beforeCommit(w, b.Path("ledger"), func() { a.Verify(r).WantCredit(100, false) })
		credit(w, b, r.Fields()).Want("already_claimed")
		b.WantBalance(0, 0)
		same(t, "audited", column(w, "coinAudit", "outcome"), []string{"already_claimed"})
	})
}

func TestAnOperatorMovesASubscription(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		lost, b, c := w.Player("lost"), w.Player("b"), w.Player("c")
		r := buy(lost, store, "monthly_pass")
		b.Verify(r).Want("already_claimed")
		credit(w, b, byOrder(r)).WantCredit(0, false)
		wantAccess(w, lost, access{})
		wantAccess(w, b, access{"pass": w.Now().Add(month)})

		r = renew(w, r)
		lost.Verify(r)
		w.Deliver()
		lost.WantBalance(300, 0)
		b.WantBalance(300, 0)

		credit(w, c, renew(w, r).Fields()).WantCredit(300, false)
		renew(w, r)
		w.Deliver()
		b.WantBalance(300, 0)
		c.WantBalance(600, 0)
		wantAccess(w, b, access{})
		wantAccess(w, c, access{"pass": w.Now().Add(month)})

		refund(w, r, 1)
		w.Deliver()
		lost.WantBalance(0, 0)
		c.WantBalance(600, 0)
	})
}

func TestAnOperatorRescuesASubscriptionThatWasNeverCredited(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		lost, b := w.Player("lost"), w.Player("b")
		r := lost.Buy(store, "monthly_pass")
		w.Deliver()
		r = renew(w, r)
		w.Deliver()
		credit(w, b, byOrder(r)).OK()
		lost.Wallet().OK()
		b.WantBalance(600, 0)
		lost.WantBalance(0, 0)
	})
}

func TestAnOperatorMovesAPermanentProduct(t *testing.T) {
	eachStore(t, func(t *testing.T, w *World, store string) {
		lost, b := w.Player("lost"), w.Player("b")
		r := buy(lost, store, "remove_ads")
		credit(w, b, byRecord(w, "credited")).WantCredit(0, false)
		lost.Verify(r)
		wantAccess(w, lost, access{})
		wantAccess(w, b, access{"no_ads": forGood})
		refund(w, r, 0)
		w.Deliver()
		wantAccess(w, b, access{})
	})
}

func TestACreditThatOutlivesItsRequestIsAuditedAsDone(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		subject := Fields{"store": Play, "orderId": w.Player("lost").Buy(Play, "coins_100").OrderID}
		ctx, hangUp := context.WithCancel(t.Context())
		defer hangUp()
		var started atomic.Bool
		answered := make(chan struct{})
		w.WrapDB(func(d db.DB) db.DB {
			return Hooks{DB: d, OnCommit: func(ctx context.Context, writes []doc.Write) error {
				if !started.Swap(true) {
					hangUp()
					<-answered
				}
				return d.Commit(ctx, writes)
			}}
		})
		request := w.Operator("op").Request("adminCredit", subject.With("uid", a.UID).With("reason", "checked"))
		w.Send(request.WithContext(ctx)).Want("busy")
		close(answered)
		credit(w, a, subject).WantCredit(100, true) // it waits for the first, in the player's lane

		a.WantBalance(100, 0)
		var audited int64
		for _, row := range w.WantCount("coinAudit", 2) {
			audited += row.Int("coins")
		}
		same(t, "the coins in the audit", audited, 100)
	})
}
