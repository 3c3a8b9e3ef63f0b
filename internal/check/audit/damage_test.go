package audit_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/coinledger/coinledger/internal/check/audit"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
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
		b := w.populate()
		for _, parent := range []string{"", "shops/s1/", "games/g1/coinWallets/ann/"} {
			for _, name := range []string{"ledger", "purchases", "entitlements"} {
				w.set(parent+name+"/x", object{"productId": "the app's own", "receiptId": b.moved})
			}
		}
		s, err := audit.Run(t.Context(), d, audit.Options{Found: func(f audit.Finding) { t.Error(f) }})
		want := audit.Summary{Wallets: 9, Entries: 22, Purchases: 6, Copies: 6, Entitlements: 6, Licenses: 3, AuditRows: 3}
		if err != nil || s != want {
			t.Errorf("got %#v, %v; want %#v", s, err, want)
		}
	})
}

// wantFinding wants none if check is empty.
func wantFinding(t *testing.T, found []string, check, detail string) {
	t.Helper()
	if check == "" && len(found) > 0 {
		t.Errorf("want no finding, got:\n%s", strings.Join(found, "\n"))
	}
	if check != "" && !slices.ContainsFunc(found, func(f string) bool { return strings.HasPrefix(f, check+": ") && strings.Contains(f, detail) }) {
		t.Errorf("want a %s finding with %q, got:\n%s", check, detail, strings.Join(found, "\n"))
	}
}

func TestDamageIsFound(t *testing.T) {
	const (
		ann, theme, pass = "coinWallets/ann", "coinWallets/ann/entitlements/theme_noir", "coinWallets/ann/entitlements/pass"
		records          = "coinReceipts/"
	)
	transferRow := func(w *world) string { return "coinAudit/" + doc.Path(w.entry("dan", 1)).ID() }
	copyEntry := func(w *world, from, to string) {
		path := w.entry(from, 1)
		w.forge(to, doc.Path(path).ID(), w.read(path))
	}
	for _, c := range []struct {
		name, check, detail string
		damage              func(w *world, b books)
	}{
		{"balance raised", "balance", "1 paid and 0 free", func(w *world, _ books) { w.add(ann, "balances.coins.paid", 1) }},
		{"free coins made paid", "balance", "5 paid and -5 free", func(w *world, _ books) {
			w.add(ann, "balances.coins.paid", 5)
			w.add(ann, "balances.coins.free", -5)
		}},
		{"currency without entries", "balance", `"gold"`, func(w *world, _ books) { w.add(ann, "balances.gold.free", 5) }},
		{"entry in another currency", "balance", `"gold"`, func(w *world, _ books) { w.set(w.entry("ann", 3), object{"currency": "gold"}) }},
		{"entry lost", "seq", "entries 3 to 3 are missing", func(w *world, _ books) { w.remove(w.entry("ann", 3)) }},
		{"last entry lost", "seq", "entries 6 to 6 are missing", func(w *world, _ books) { w.add(ann, "seq", 1) }},
		{"seq repeated", "seq", "has seq 3 too", func(w *world, _ books) { w.set(w.entry("ann", 4), object{"seq": 3}) }},
		{"entry past the wallet", "seq", "past the wallet's last", func(w *world, _ books) {
			w.set(ann+"/ledger/grant-x", w.read(w.entry("ann", 3)))
			w.set(ann+"/ledger/grant-x", object{"seq": 6})
		}},
		{"entry without seq", "malformed", "lacks a seq", func(w *world, _ books) { w.set(w.entry("ann", 3), object{"seq": 0}) }},
		{"unknown kind", "malformed", `"gift"`, func(w *world, _ books) { w.set(w.entry("ann", 3), object{"kind": "gift"}) }},
		{"text for a number", "malformed", "seq", func(w *world, _ books) { w.set("coinWallets/zed", object{"seq": "5"}) }},
		{"newer format", "malformed", "format is 4", func(w *world, _ books) { w.set(ann, object{"format": 4}) }},
		{"undercharged", "spend", "cost 20", func(w *world, _ books) { w.set(w.entry("ann", 4), object{"lines.0.quantity": 2}) }},
		{"paid grant", "grant", "free coins only", func(w *world, _ books) { w.forge("ann", "grant-x", object{"kind": "grant", "paid": 9}) }},
		{"wallet lost", "orphan", "no wallet", func(w *world, _ books) { w.remove(ann) }},
		{"record lost", "orphan", "no record", func(w *world, b books) { w.remove(records + b.coins) }},
		{"credit lost", "purchase", "0 entries were found", func(w *world, _ books) { w.remove(w.entry("ann", 1)) }},
		{"credit lost from a former wallet", "purchase", "1 entries were found", func(w *world, _ books) { w.remove(w.entry("bob", 1)) }},
		{"credit raised", "purchase", "add up to 501 paid", func(w *world, _ books) { w.add(w.entry("ann", 1), "paid", 1) }},
		{"credit in another currency", "purchase", `"gold"`, func(w *world, _ books) { w.set(w.entry("ann", 1), object{"currency": "gold"}) }},
		{"refund that gives", "purchase", "a refund can't", func(w *world, _ books) { w.set(w.entry("dan", 2), object{"free": 50}) }},
		{"entries without a credit", "purchase", "gave no coins", func(w *world, b books) {
			w.set(records+b.coins, object{"credit": nil, "status": "held"})
		}},
		{"credited unpaid", "purchase", `calls it "pending"`, func(w *world, b books) { w.set(records+b.coins, object{"state": "pending"}) }},
		{"paid coins for a test", "purchase", "nobody paid", func(w *world, b books) { w.set(records+b.coins, object{"test": true}) }},
		{"paid coins for a code", "purchase", "nobody paid", func(w *world, b books) { w.set(records+b.coins, object{"credit.source": "promo"}) }},
		{"coins for a shared purchase", "purchase", "only access", func(w *world, b books) {
			w.set(records+b.pass, object{"shared": true, "credit.format": 2})
		}},
		{"none: format 1 gave coins for a shared purchase", "", "", func(w *world, b books) {
			w.set(records+b.pass, object{"shared": true, "credit.format": nil})
		}},
		{"credited twice, uncounted", "double-credit", "not one of the 1 entries", func(w *world, b books) {
			w.forge("ann", b.coins+"-2", w.read(w.entry("ann", 1)))
		}},
		{"credited twice, counted", "purchase", "needs one credit", func(w *world, b books) {
			w.forge("ann", b.coins+"-2", w.read(w.entry("ann", 1)))
			w.add(records+b.coins, "entries", 1)
		}},
		{"credited to a stranger too", "double-credit", "no transfer took", func(w *world, _ books) { copyEntry(w, "ann", "zed") }},
		{"credited again along a transfer", "double-credit", "same entry", func(w *world, _ books) { copyEntry(w, "bob", "cat") }},
		{"credited after the transfer left", "double-credit", "no transfer took", func(w *world, _ books) { copyEntry(w, "bob", "cat") }},
		{"record taken by a stranger", "double-credit", "no transfer took", func(w *world, b books) { w.set(records+b.moved, object{"owner": "ann"}) }},
		{"refunded payment credited again", "double-credit", "has left 70 paid", func(w *world, _ books) { copyEntry(w, "gil", "zed") }},
		{"rebuy credited twice", "double-credit", "no transfer took", func(w *world, _ books) { copyEntry(w, "hal", "gil") }},
		{"order credited twice", "double-credit", "lock on its order", func(w *world, b books) {
			w.set(records+b.coins, object{"orderId": w.read(records + b.moved)["orderId"]})
		}},
		{"refund not taken", "refund", "leave 2/3 of", func(w *world, b books) { w.set(records+b.coins, object{"refunded.parts": 1, "refunded.of": 3}) }},
		{"refund taken twice", "refund", "leave 5/6 of", func(w *world, b books) { w.set(records+b.moved, object{"refunded.of": 6}) }},
		{"none: less than a coin is not taken", "", "", func(w *world, b books) {
			w.set(records+b.coins, object{"refunded.parts": 1, "refunded.of": 501})
		}},
		{"one coin is not taken", "refund", "499/500", func(w *world, b books) { w.set(records+b.coins, object{"refunded.parts": 1, "refunded.of": 500}) }},
		{"cut not taken", "refund", "leave 1/4 of", func(w *world, b books) { w.set(records+b.pass, object{"cutShort.parts": 3, "cutShort.of": 4}) }},
		{"none: a cut is taken, and hides a smaller refund", "", "", func(w *world, b books) {
			w.set(records+b.pass, object{
				"store": "app_store", "cutShort.parts": 3, "cutShort.of": 4, "refunded.parts": 1, "refunded.of": 2, "credit.net.paid": 75, "entries": 2,
			})
			w.forge("ann", b.pass+"-2", object{"kind": "refund", "paid": -225, "receiptId": b.pass})
		}},
		{"cut on Play", "refund", "no period of an Apple", func(w *world, b books) { w.set(records+b.moved, object{"cutShort.parts": 1, "cutShort.of": 4}) }},
		{"lock opened", "status", `"held"`, func(w *world, b books) { w.set(records+b.coins, object{"status": "held"}) }},
		{"held for nobody", "status", "won't find it", func(w *world, b books) { w.hold(b.coins, "bob/blocked") }},
		{"none: held by the configuration", "", "", func(w *world, b books) { w.hold(b.coins, "ann/blocked") }},
		{"record under another id", "malformed", "receiptId", func(w *world, b books) { w.set(records+b.coins, object{"receiptId": b.pass}) }},
		{"owner is no uid", "copy", `"a/b"`, func(w *world, b books) { w.set(records+b.coins, object{"owner": "a/b"}) }},
		{"copy lost", "copy", "has no copy", func(w *world, b books) { w.remove(ann + "/purchases/" + b.coins) }},
		{"copy left behind", "copy", "owns no such", func(w *world, b books) { w.set("coinWallets/bob/purchases/"+b.moved, object{"status": "credited"}) }},
		{"transfer's row lost", "transfer", "no audit row", func(w *world, _ books) { w.remove(transferRow(w)) }},
		{"transfer's debit lost", "transfer", `source "cat"`, func(w *world, _ books) { w.remove(w.entry("cat", 2)) }},
		{"transfer's credit lost", "transfer", `receiver "dan"`, func(w *world, _ books) { w.remove(w.entry("dan", 1)) }},
		{"transfer grew", "transfer", "arrived", func(w *world, _ books) { w.add(w.entry("dan", 1), "free", 1) }},
		{"transfer changed currency", "transfer", `"gold" arrived`, func(w *world, _ books) { w.set(w.entry("dan", 1), object{"currency": "gold"}) }},
		{"transfer misreported", "transfer", "records 1 coins", func(w *world, _ books) { w.set(transferRow(w), object{"coins": 1}) }},
		{"transfer received twice", "transfer", "other wallets", func(w *world, _ books) { copyEntry(w, "dan", "ann") }},
		{"transfers in a circle", "double-credit", "no transfer took", func(w *world, _ books) { w.set(transferRow(w), object{"uid": "bob"}) }},
		{"move unannounced", "move", "does not await", func(w *world, _ books) { w.set("coinWallets/bob", object{"movingTo": "ann"}) }},
		{"erasure lost its books", "move", "does not await", func(w *world, _ books) {
			w.set(ann, object{"movingTo": "erased:x", "seq": 0, "balances": nil})
		}},
		{"move left coins", "move", "still holds", func(w *world, _ books) { w.set(ann, object{"movingTo": "bob"}) }},
		{"move never came", "move", "not moving to it", func(w *world, _ books) { w.set(ann, object{"incoming": list{"bob"}}) }},
		{"entitlement without cause", "entitlement", "no cause", func(w *world, _ books) { w.set(theme, object{"causes": list{}}) }},
		{"entitlement to another item", "entitlement", "didn't buy it", func(w *world, _ books) { w.set(ann+"/entitlements/story_manor", w.read(theme)) }},
		{"item lost", "entitlement", `unlocked "theme_noir"`, func(w *world, _ books) {
			w.set(w.entry("ann", 2), object{"lines.0.unlocks": true})
			w.remove(theme)
		}},
		{"item lost after two transfers", "entitlement", `unlocked "story_manor"`, func(w *world, _ books) {
			w.set(w.entry("bob", 2), object{"lines.0.unlocks": true})
			w.remove("coinWallets/dan/entitlements/story_manor")
		}},
		{"none: an item went there and back", "", "", func(w *world, _ books) {
			w.set(w.entry("bob", 2), object{"lines.0.unlocks": true})
			must(w.t, errors.Join(w.transfer("dan", "bob"), w.transfer("bob", "ann"), w.erase("cat"), w.erase("ann")))
		}},
		{"entitlement prolonged", "entitlement", "latest of its causes", func(w *world, _ books) { w.set(pass, object{"expiresAt": nil}) }},
		{"cause prolonged", "entitlement", "not for so long", func(w *world, _ books) { w.set(pass, object{"expiresAt": nil, "causes.0.expiresAt": nil}) }},
		{"access outlasts a move into a bundle", "entitlement", "not for so long", func(w *world, b books) {
			w.set(w.licenseOf(b.pass), object{"supersededAt.bundle": w.Now()})
		}},
		{"none: a bundle came before the period", "", "", func(w *world, b books) {
			w.set(w.licenseOf(b.pass), object{"supersededAt.bundle": w.Now().AddDate(0, 0, -1)})
		}},
		{"license shared", "entitlement", "to this wallet", func(w *world, _ books) {
			w.set("coinWallets/gil/entitlements/badge", w.read("coinWallets/hal/entitlements/badge"))
		}},
		{"entitlement lost", "license", `doesn't have "pass"`, func(w *world, _ books) { w.remove(pass) }},
		{"license unpaid", "license", `it gives "pass"`, func(w *world, b books) { w.remove(records + b.pass) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, memdb.New())
			c.damage(w, w.populate())
			wantFinding(t, findings(t, w.DB), c.check, c.detail)
		})
	}
}

func (w *world) licenseOf(receiptID string) string {
	return fmt.Sprint("coinLicenses/", w.read("coinReceipts/" + receiptID)["licenseId"])
}

// hold adds a held purchase of ann's, modelled on another.
func (w *world) hold(like, waitsFor string) {
	w.set("coinReceipts/x", w.read("coinReceipts/"+like))
	w.set("coinReceipts/x", object{"receiptId": "x", "status": "held", "credit": nil, "entries": nil, "waitsFor": waitsFor})
	w.set("coinWallets/ann/purchases/x", object{"status": "held"})
}
