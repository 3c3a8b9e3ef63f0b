package audit_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/audit"
	"github.com/coinledger/coinledger/internal/dbtest"
	"github.com/coinledger/coinledger/internal/memdb"
	"github.com/coinledger/coinledger/shared/db"
	"github.com/coinledger/coinledger/shared/doc"
	"github.com/coinledger/coinledger/shared/ledger"
)

func findings(t *testing.T, d db.DB) (found []string) {
	s, err := audit.Run(t.Context(), d, audit.Options{Workers: 4, Found: func(f audit.Finding) { found = append(found, f.String()) }})
	if err != nil || s.Findings != len(found) || s.Unsettled != 0 {
		t.Fatalf("summary %+v with %d findings, error %v", s, len(found), err)
	}
	return found
}

func TestSoundBooksPass(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d db.DB) {
		w := newWorld(t, d)
		w.populate()
		for _, parent := range []string{"", "shops/s1/", "games/g1/coinWallets/ann/"} {
			for _, name := range []string{"ledger", "purchases", "entitlements"} {
				edit(w, doc.Path(parent+name+"/x"), func(s *ledger.Summary) { s.ProductID = "the app's own" })
			}
		}
		s, err := audit.Run(t.Context(), d, audit.Options{Found: func(f audit.Finding) { t.Error(f) }})
		want := audit.Summary{Wallets: 9, Entries: 21, Purchases: 6, Copies: 6, Entitlements: 6, Licenses: 3, AuditRows: 3}
		if err != nil || s != want {
			t.Errorf("got %#v, %v; want %#v", s, err, want)
		}
	})
}

func TestDamageIsFound(t *testing.T) {
	type (
		wallet      = ledger.Wallet
		entry       = ledger.Entry
		receipt     = ledger.Receipt
		entitlement = ledger.Entitlement
	)
	const ann, theme, pass = "coinWallets/ann", "coinWallets/ann/entitlements/theme_noir", "coinWallets/ann/entitlements/pass"
	transferRow := func(w *world) doc.Path { return doc.Path("coinAudit/" + w.entryPath("dan", 1).ID()) }
	copyEntry := func(w *world, from, to string) {
		path, e := w.entry(from, 1)
		w.forge(to, path.ID(), e)
	}
	for _, c := range []struct {
		name, check, detail string
		damage              func(w *world, b books)
	}{
		{"balance raised", "balance", "1 paid and 0 free", func(w *world, _ books) {
			edit(w, ann, func(x *wallet) { x.Balances.Coins.Paid++ })
		}},
		{"free coins made paid", "balance", "5 paid and -5 free", func(w *world, _ books) {
			edit(w, ann, func(x *wallet) { x.Balances.Coins.Paid += 5; x.Balances.Coins.Free -= 5 })
		}},
		{"entry lost", "seq", "entries 3 to 3 are missing", func(w *world, _ books) { w.remove(w.entryPath("ann", 3)) }},
		{"last entry lost", "seq", "entries 6 to 6 are missing", func(w *world, _ books) { edit(w, ann, func(x *wallet) { x.Seq++ }) }},
		{"seq repeated", "seq", "has seq 3 too", func(w *world, _ books) { edit(w, w.entryPath("ann", 4), func(e *entry) { e.Seq = 3 }) }},
		{"entry past the wallet", "seq", "past the wallet's last", func(w *world, _ books) {
			_, e := w.entry("ann", 3)
			e.Seq = 6
			edit(w, ann+"/ledger/grant-x", func(slot *entry) { *slot = e })
		}},
		{"entry without seq", "malformed", "lacks a seq", func(w *world, _ books) { edit(w, w.entryPath("ann", 3), func(e *entry) { e.Seq = 0 }) }},
		{"unknown kind", "malformed", `"gift"`, func(w *world, _ books) { edit(w, w.entryPath("ann", 3), func(e *entry) { e.Kind = "gift" }) }},
		{"text for a number", "malformed", "seq", func(w *world, _ books) {
			type bad struct {
				Seq string `firestore:"seq"`
			}
			edit(w, "coinWallets/zed", func(x *bad) { x.Seq = "5" })
		}},
		{"newer format", "malformed", "format is 2", func(w *world, _ books) { edit(w, ann, func(x *wallet) { x.Format = 2 }) }},
		{"overdraft", "overdraft", "6 coins of 5", func(w *world, _ books) {
			w.forge("eve", "spend-x", entry{Kind: "spend", Coins: ledger.Coins{Paid: -1, Free: -5}, Lines: []ledger.EntryLine{{ItemID: "hint", Quantity: 2, Price: 3}}})
		}},
		{"paid coins drawn first", "spend", "free coins go first", func(w *world, _ books) {
			w.forge("ann", "spend-x", entry{Kind: "spend", Coins: ledger.Coins{Paid: -10}, Lines: []ledger.EntryLine{{ItemID: "hint", Quantity: 1, Price: 10}}})
		}},
		{"undercharged", "spend", "cost 20", func(w *world, _ books) {
			edit(w, w.entryPath("ann", 4), func(e *entry) { e.Lines[0].Quantity = 2 })
		}},
		{"paid grant", "grant", "free coins only", func(w *world, _ books) {
			w.forge("ann", "grant-x", entry{Kind: "grant", Coins: ledger.Coins{Paid: 9}})
		}},
		{"wallet lost", "orphan", "no wallet", func(w *world, _ books) { w.remove(ann) }},
		{"record lost", "orphan", "no record", func(w *world, b books) { w.remove(ledger.ReceiptPath(b.coins)) }},
		{"credit lost", "purchase", "0 entries were found", func(w *world, _ books) { w.remove(w.entryPath("ann", 1)) }},
		{"credit lost from a former wallet", "purchase", "1 entries were found", func(w *world, _ books) { w.remove(w.entryPath("bob", 1)) }},
		{"credit raised", "purchase", "add up to 501 paid", func(w *world, _ books) { edit(w, w.entryPath("ann", 1), func(e *entry) { e.Paid++ }) }},
		{"refund that gives", "purchase", "a refund can't", func(w *world, _ books) {
			edit(w, w.entryPath("dan", 2), func(e *entry) { e.Free = -e.Free })
		}},
		{"entries without a credit", "purchase", "gave no coins", func(w *world, b books) {
			edit(w, ledger.ReceiptPath(b.coins), func(r *receipt) { r.Credit, r.Status = nil, ledger.Held })
		}},
		{"credited twice, uncounted", "double-credit", "not one of the 1 entries", func(w *world, b books) {
			_, e := w.entry("ann", 1)
			w.forge("ann", b.coins+"-2", e)
		}},
		{"credited twice, counted", "purchase", "needs one credit", func(w *world, b books) {
			_, e := w.entry("ann", 1)
			w.forge("ann", b.coins+"-2", e)
			edit(w, ledger.ReceiptPath(b.coins), func(r *receipt) { r.Entries++ })
		}},
		{"credited to a stranger too", "double-credit", "no transfer joins", func(w *world, _ books) { copyEntry(w, "ann", "zed") }},
		{"credited again along a transfer", "double-credit", "same entry", func(w *world, _ books) { copyEntry(w, "bob", "cat") }},
		{"refunded payment credited again", "double-credit", "has left 70 paid", func(w *world, _ books) { copyEntry(w, "gil", "zed") }},
		{"rebuy credited twice", "double-credit", "no transfer joins", func(w *world, _ books) { copyEntry(w, "hal", "gil") }},
		{"order credited twice", "double-credit", "lock on its order", func(w *world, b books) {
			var other string
			edit(w, ledger.ReceiptPath(b.moved), func(r *receipt) { other = r.OrderID })
			edit(w, ledger.ReceiptPath(b.coins), func(r *receipt) { r.OrderID = other })
		}},
		{"refund not taken", "refund", "worth 334 paid and 34 free", func(w *world, b books) {
			edit(w, ledger.ReceiptPath(b.coins), func(r *receipt) { r.Refunded.Parts, r.Refunded.Of = 1, 3 })
		}},
		{"lock opened", "status", `"held"`, func(w *world, b books) {
			edit(w, ledger.ReceiptPath(b.coins), func(r *receipt) { r.Status = ledger.Held })
		}},
		{"record under another id", "malformed", "receiptId", func(w *world, b books) {
			edit(w, ledger.ReceiptPath(b.coins), func(r *receipt) { r.ID = b.pass })
		}},
		{"owner is no uid", "copy", `"a/b"`, func(w *world, b books) {
			edit(w, ledger.ReceiptPath(b.coins), func(r *receipt) { r.Owner = "a/b" })
		}},
		{"copy lost", "copy", "has no copy", func(w *world, b books) { w.remove(doc.Path(ann + "/purchases/" + b.coins)) }},
		{"copy left behind", "copy", "owns no such", func(w *world, b books) {
			edit(w, doc.Path("coinWallets/bob/purchases/"+b.moved), func(s *ledger.Summary) { s.Status = ledger.Credited })
		}},
		{"transfer's row lost", "transfer", "no audit row", func(w *world, _ books) { w.remove(transferRow(w)) }},
		{"transfer's debit lost", "transfer", `source "cat"`, func(w *world, _ books) { w.remove(w.entryPath("cat", 2)) }},
		{"transfer's credit lost", "transfer", `receiver "dan"`, func(w *world, _ books) { w.remove(w.entryPath("dan", 1)) }},
		{"transfer grew", "transfer", "arrived", func(w *world, _ books) { edit(w, w.entryPath("dan", 1), func(e *entry) { e.Free++ }) }},
		{"transfer misreported", "transfer", "records 1 coins", func(w *world, _ books) {
			edit(w, transferRow(w), func(a *ledger.Audit) { a.Coins = 1 })
		}},
		{"transfer received twice", "transfer", "other wallets", func(w *world, _ books) { copyEntry(w, "dan", "ann") }},
		{"move unannounced", "move", "does not await", func(w *world, _ books) { edit(w, "coinWallets/bob", func(x *wallet) { x.MovingTo = "ann" }) }},
		{"erasure lost its books", "move", "does not await", func(w *world, _ books) {
			edit(w, ann, func(x *wallet) { *x = wallet{Format: 1, Move: ledger.Move{MovingTo: "erased:x"}} })
		}},
		{"move left coins", "move", "still holds", func(w *world, _ books) { edit(w, ann, func(x *wallet) { x.MovingTo = "bob" }) }},
		{"move never came", "move", "not moving to it", func(w *world, _ books) { edit(w, ann, func(x *wallet) { x.Incoming = []string{"bob"} }) }},
		{"entitlement without cause", "entitlement", "no cause", func(w *world, _ books) {
			edit(w, theme, func(e *entitlement) { e.Causes = []ledger.Cause{} })
		}},
		{"entitlement to another item", "entitlement", "didn't buy it", func(w *world, _ books) {
			edit(w, ann+"/entitlements/story_manor", func(e *entitlement) { e.Causes = []ledger.Cause{{EntryID: w.entryPath("ann", 2).ID()}} })
		}},
		{"entitlement prolonged", "entitlement", "latest of its causes", func(w *world, _ books) { edit(w, pass, func(e *entitlement) { e.ExpiresAt = nil }) }},
		{"cause prolonged", "entitlement", "not for so long", func(w *world, _ books) {
			edit(w, pass, func(e *entitlement) { e.ExpiresAt, e.Causes[0].ExpiresAt = nil, time.Time{} })
		}},
		{"license shared", "entitlement", "to this wallet", func(w *world, b books) {
			edit(w, "coinWallets/gil/entitlements/badge", func(e *entitlement) { e.Causes = []ledger.Cause{{LicenseID: b.rebought}} })
		}},
		{"entitlement lost", "license", `doesn't have "pass"`, func(w *world, _ books) { w.remove(pass) }},
		{"license unpaid", "license", `it gives "pass"`, func(w *world, b books) { w.remove(ledger.ReceiptPath(b.pass)) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, memdb.New())
			c.damage(w, w.populate())
			found := findings(t, w.DB)
			if !slices.ContainsFunc(found, func(f string) bool { return strings.HasPrefix(f, c.check+": ") && strings.Contains(f, c.detail) }) {
				t.Errorf("want a %s finding with %q, got:\n%s", c.check, c.detail, strings.Join(found, "\n"))
			}
		})
	}
}
