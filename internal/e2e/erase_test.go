package e2e

import (
	"testing"

	"github.com/coinledger/coinledger/internal/check/audit"
	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/playsim"
)

// A uid that turns up in nothing by chance.
const leaver = "Leaver_Zq7"

// entangle leaves u's uid in every kind of document, with 300 paid coins and 25 free ones.
func entangle(w *World, u User) (coins, pass Receipt) {
	coins, pass, _ = furnish(w, u)
	other := w.Player("other")
	w.Grant("other", "k", 5)
	w.Operator("op").Call("adminTransfer", transferData(other, u, "in").With("ticket", "from "+u.UID)).OK()
	w.Operator("op").Call("adminCredit", w.Player("lost").Buy(Play, "coins_100").Fields().With("uid", u.UID).With("reason", u.UID+" wrote in")).OK()
	transfer(w, u, w.Player("op"), "out").Want("not_operator")
	w.Operator(u.UID).Call("adminTransfer", transferData(other, w.Player("third"), "as operator")).OK()

	u.Verify(w.BuyPlay(playsim.BuyOptions{AccountToken: u.Token(), Pending: true})).Want("pending")
	u.Verify(u.Buy(Apple, "coins_900")).Want("unknown_product")
	u.Verify(w.Player("lost").Buy(Apple, "coins_100")).Want("ownership_mismatch")
	storeDown(w, Play)
	u.Verify(u.Buy(Play, "coins_500")).Want("store_unavailable")
	w.StoresUp()
	return coins, pass
}

// wantErased checks that nothing names u, what all wallets add up to, and the audit.
func wantErased(w *World, u User, total int64) {
	w.T.Helper()
	same(w.T, "documents that name "+u.UID, mentions(w, u.UID), nil)
	var sum int64
	for _, wallet := range w.Collection("coinWallets") {
		sum += wallet.Int("balances.coins.paid") + wallet.Int("balances.coins.free")
	}
	same(w.T, "coins in all wallets", sum, total)
	w.Must(audit.Check(w.T.Context(), w.Raw))
}

func TestAnErasedWalletStaysGoneAndItsReceiptsLocked(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		u, b := w.Player(leaver), w.Player("b")
		coins, pass := entangle(w, u)
		records := len(w.Collection("coinReceipts"))
		erase(w, u).OK()
		wantErased(w, u, 325)
		w.WantCount("coinReceipts", records)
		w.WantCount("coinAudit", 4)

		before := w.Dump()
		erase(w, u).OK()
		erase(w, w.Player("never played")).OK()
		same(t, "what is stored after erasing again", w.Dump(), before)

		b.Verify(coins).Want("already_claimed")
		u.Verify(coins).Want("already_claimed")
		credit(w, b, coins.Fields()).Want("already_claimed")

		refund(w, coins, 0)
		renew(w, pass)
		for _, p := range w.Play.List() {
			if p.State == playsim.Pending {
				w.FromPlay(w.Play.Settle(p.ID))
			}
		}
		w.Configure("products: {coins_900: {paid: 900}}")
		w.Deliver()
		nextPass(w)
		wantErased(w, u, 225)
	})
}

func TestAReceiptInTheInboxOutlivesItsErasedCaller(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		u := w.Player(leaver)
		storeDown(w, Play)
		u.Verify(u.Buy(Play, "coins_100")).Want("store_unavailable")
		w.StoresUp()
		erase(w, u).OK()
		nextPass(w)
		wantErased(w, u, 0)
		same(t, "status", w.Only("coinReceipts").Text("status"), "held")
	})
}

// persist repeats a call that dies after its first commit, until it has nothing left to commit.
func persist(w *World, call func() Answer) {
	w.T.Helper()
	defer mend(w)
	for range 20 {
		if dieAfter(w, 1); call().Reason == "ok" {
			return
		}
	}
	w.T.Fatal("20 commits were not enough")
}

func TestAnErasureThatDiesAfterEveryCommitGetsThere(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		u := w.Player(leaver)
		entangle(w, u)
		for tries := 1; len(mentions(w, leaver)) > 0; tries++ {
			same(t, "tries are few", tries < 20, true)
			dieAfter(w, 1)
			erase(w, u).Want("internal")
		}
		mend(w)
		erase(w, u).OK()
		wantErased(w, u, 325)
	})
}

func TestAWalletOfSeveralPagesIsTransferredAndErased(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		u, b := w.Player(leaver), w.Player("b")
		const overAPage = 510 // of a move
		buyMany(w, u, overAPage)
		persist(w, func() Answer { return transfer(w, u, b, "k") })
		wantEmptied(w, u)
		b.WantBalance(100*overAPage, 0)
		w.WantCount(b.Path("purchases"), overAPage)

		erase(w, u).OK() // its entries stayed behind
		wantErased(w, u, 100*overAPage)
	})
}

func TestReconciliationFinishesAnErasureThatRefundsInterrupt(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		u := w.Player(leaver)
		coins, pass := entangle(w, u)
		dieAfter(w, 1)
		erase(w, u).Want("internal")
		mend(w)
		refund(w, coins, 0)
		renewNow(w, pass)
		w.Deliver()
		nextPass(w)
		wantErased(w, u, 225)
	})
}

func TestWorkDecidedBeforeAnErasureDoesNotBringTheWalletBack(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		start func(w *World, u User, pass Receipt)
		total int64
	}{
		"refund":  {func(w *World, _ User, pass Receipt) { refund(w, pass, 0) }, 0},
		"renewal": {func(w *World, _ User, pass Receipt) { renew(w, pass) }, 300},
		"inbox": {func(w *World, u User, pass Receipt) {
			storeDown(w, pass.Store)
			u.Verify(u.Buy(pass.Store, "coins_100")).Want("store_unavailable")
			w.StoresUp()
		}, 300},
	} {
		t.Run(name, func(t *testing.T) {
			eachStore(t, func(t *testing.T, w *World, store string) {
				u := w.Player(leaver)
				pass := buy(u, store, "monthly_pass")
				w.Deliver()
				c.start(w, u, pass)
				beforeCommit(w, u.Path("ledger"), func() { erase(w, u).OK() })
				nextPass(w)
				wantErased(w, u, c.total)
			})
		})
	}
}

func TestErasingEitherSideOfAnUnfinishedTransfer(t *testing.T) {
	t.Parallel()
	for _, side := range []string{"source", "receiver"} {
		t.Run(side, func(t *testing.T) {
			each(t, func(t *testing.T, w *World) {
				u, other := w.Player(leaver), w.Player("other")
				from, to := u, other
				if side == "receiver" {
					from, to = other, u
				}
				coins, _, has := furnish(w, from)
				dieAfter(w, 1)
				transfer(w, from, to, "k").Want("internal")
				mend(w)
				erase(w, u).OK()
				refund(w, coins, 0)
				w.Deliver()
				wantErased(w, u, 120)
				if side == "source" {
					other.WantBalance(100, 20)
					wantAccess(w, other, has)
				} else {
					wantEmptied(w, other)
				}
			})
		})
	}
}

func TestAnIDTokenThatOutlivesItsAccountMakesNoWallet(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		u := w.Player(leaver)
		u.Wallet().OK()
		late := u.Buy(Play, "coins_100")
		deleteAccount(w, u.UID)
		erase(w, u).OK()

		u.Wallet().Want("unauthenticated")
		u.Verify(late).Want("unauthenticated")
		same(t, "documents that name the uid", len(mentions(w, u.UID)), 0)
	})
}

func TestAWalletThatIsErasedWhileItCollectsReadsAsEmpty(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		a := w.Player("a")
		a.Wallet().OK()
		a.Buy(Apple, "coins_100")
		w.Deliver()
		beforeCommit(w, "coinReceipts/", func() { erase(w, a).OK() })
		a.Wallet().OK()
		same(t, "documents that name the player", len(mentions(w, "coinWallets/a")), 0)
	})
}
