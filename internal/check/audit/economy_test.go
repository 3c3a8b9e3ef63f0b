package audit_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/check/audit"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// economy names the documents that trade leaves.
type economy struct {
	bundle                                          string // a receipt id
	exchange, castle, gift, charge, apology, undone string // the paths of entries
	reversal, transfer                              string
}

// trade uses several currencies in every kind of operation. At the end ivy has
// them all, and coins that have yet to expire.
func (w *world) trade() (e economy) {
	post := func(caller, function string, data object) string {
		var answer struct{ EntryID string }
		if data["idempotencyKey"] = w.key(); function != "spendCoins" {
			data["uid"], data["reason"] = "ivy", "a test"
		}
		must(w.t, w.call(caller, function, data, &answer))
		return "coinWallets/ivy/ledger/" + answer.EntryID
	}
	token, id, err := w.buy("ivy", "chest", playsim.Consumable, 3)
	must(w.t, errors.Join(err, w.refund(token, 1)))
	e.bundle = id
	post("server", "grantCoins", object{"amount": 9, "expiresAt": w.Now().Add(time.Minute)})
	w.ticks.Add(5000) // it expires
	e.gift = post("server", "grantCoins", object{"amount": object{"coins": 500, "gold": 20}, "expiresAt": w.Now().Add(time.Hour), "unlocks": list{"hat"}})
	e.exchange = post("ivy", "spendCoins", object{"itemId": "gold_pack"})
	e.castle = post("ivy", "spendCoins", object{"itemId": "castle"})
	e.charge = post("server", "chargeCoins", object{"amount": 30, "paidOnly": true, "gives": object{"gold": 5}, "unlocks": list{"sword"}})
	e.apology = post("operator", "adminAdjust", object{"amount": object{"coins": 15, "gold": -10}})
	e.undone = post("server", "chargeCoins", object{"amount": object{"coins": 7, "gold": 8}, "unlocks": list{"shield"}})
	e.reversal = post("operator", "adminAdjust", object{"reverse": doc.Path(e.undone).ID()})
	_, _, err = w.buy("jon", "chest", playsim.Consumable, 1)
	must(w.t, errors.Join(err, w.transfer("jon", "ivy")))
	e.transfer = "coinWallets/ivy/ledger/" + doc.Path(w.entry("jon", 3)).ID()
	return e
}

func TestAnEconomyIsSoundAfterEveryCommit(t *testing.T) {
	d := memdb.New()
	w := newWorld(t, &hooked{DB: d, afterCommit: func() { must(t, audit.Check(t.Context(), d)) }})
	w.trade()
	for range 110 { // so that an erasure parts the entries of an operation
		must(t, w.call("server", "grantCoins", object{"uid": "ivy", "idempotencyKey": w.key(), "amount": object{"coins": 1, "gold": 1}, "reason": "gift"}, nil))
	}
	must(t, errors.Join(w.transfer("ivy", "kim"), w.erase("ivy"), w.erase("kim")))
}

func TestDamageToAnEconomyIsFound(t *testing.T) {
	const ivy, records = "coinWallets/ivy", "coinReceipts/"
	id := func(path string) string { return doc.Path(path).ID() }
	row := func(w *world, entry string) string { return fmt.Sprint("coinAudit/", w.read(entry)["attempt"]) }
	imported := func(w *world, id string, unlocks list) {
		w.forge("ivy", id, object{"kind": "import", "paid": 5, "free": 2, "unlocks": unlocks})
	}
	for _, c := range []struct {
		name, check, detail string
		damage              func(w *world, e economy)
	}{
		{"a currency's entry lost", "operation", "1 other currencies, and 0", func(w *world, e economy) { w.remove(e.castle + "-gold") }},
		{"a currency added to an operation", "operation", "no part of", func(w *world, e economy) {
			w.forge("ivy", id(e.gift)+"-gems", object{"kind": "grant", "currency": "gems", "free": 5, "operation": id(e.gift)})
		}},
		{"an operation in two commits", "operation", "not written with", func(w *world, e economy) { w.set(e.castle+"-gold", object{"at": w.Now()}) }},
		{"one currency undercharged", "spend", "cost 800", func(w *world, e economy) { w.set(e.castle+"-gold", object{"lines.0.quantity": 2}) }},
		{"an exchange gives more than it says", "spend", "gives 1000", func(w *world, e economy) { w.add(e.exchange+"-gold", "free", 1) }},
		{"a charge gives paid coins", "spend", "takes -5 paid", func(w *world, e economy) { w.set(e.charge+"-gold", object{"paid": 5, "free": 0}) }},
		{"paid gold for a test", "purchase", `paid "gold"`, func(w *world, e economy) { w.set(records+e.bundle, object{"test": true}) }},
		{"gold not recorded", "purchase", "add up to", func(w *world, e economy) { w.set(records+e.bundle, object{"credit.others": nil}) }},
		{"gold not refunded", "refund", `of "gold"`, func(w *world, e economy) { w.add(records+e.bundle, "credit.others.gold.worth.free", -30) }},
		{"gold credited to a stranger too", "double-credit", "same entry", func(w *world, e economy) {
			w.forge("zed", e.bundle+"-1-gold", w.read(w.entry("ivy", 2)))
		}},
		{"gold grew in a transfer", "transfer", "arrived", func(w *world, e economy) { w.add(e.transfer+"-gold", "free", 1) }},
		{"gold misreported in a transfer", "transfer", "records", func(w *world, e economy) { w.add("coinAudit/"+id(e.transfer), "amounts.gold", 1) }},

		{"a grant's entitlement lost", "entitlement", `unlocked "hat"`, func(w *world, _ economy) { w.remove(ivy + "/entitlements/hat") }},
		{"a charge's entitlement lost", "entitlement", `unlocked "sword"`, func(w *world, _ economy) { w.remove(ivy + "/entitlements/sword") }},
		{"a grant unlocks more", "entitlement", "didn't buy it", func(w *world, _ economy) { w.set(ivy+"/entitlements/crown", w.read(ivy+"/entitlements/hat")) }},
		{"a repeatable item is owned", "entitlement", "didn't buy it", func(w *world, e economy) {
			w.set(ivy+"/entitlements/gold_pack", object{"causes": list{object{"entryId": id(e.exchange)}}})
		}},
		{"none: an import gives access for a time", "", "", func(w *world, _ economy) {
			imported(w, "import-1", list{"vip"})
			until := w.Now()
			w.set(ivy+"/entitlements/vip", object{"expiresAt": until, "causes": list{object{"entryId": "import-1", "expiresAt": until}}})
		}},
		{"an import's entitlement lost", "entitlement", `unlocked "vip"`, func(w *world, _ economy) { imported(w, "import-1", list{"vip"}) }},
		{"none: a later import takes it away", "", "", func(w *world, _ economy) {
			imported(w, "import-1", list{"vip"})
			imported(w, "import-2", nil)
		}},

		{"expired when granted", "grant", "had expired", func(w *world, e economy) { w.set(e.gift, object{"expiresAt": w.read(e.gift)["at"]}) }},
		{"paid coins are to expire", "expiry", "than its free part", func(w *world, _ economy) { w.add(ivy, "expiring.0.amount", 1000) }},
		{"lasting coins are to expire", "expiry", "than was given", func(w *world, e economy) { w.set(e.gift, object{"expiresAt": nil}) }},
		{"cleanup can't find the wallet", "expiry", "its expiresAt", func(w *world, _ economy) { w.set(ivy, object{"expiresAt": nil}) }},
		{"nothing is to expire", "expiry", "lack an amount", func(w *world, _ economy) { w.set(ivy, object{"expiring.0.amount": 0}) }},
		{"more drawn than taken", "expiry", "draws 51", func(w *world, e economy) { w.add(e.exchange, "drawn.0.amount", 1) }},
		{"a negative count", "limit", "negative", func(w *world, _ economy) { w.set(ivy+"/limits/gold_pack", object{"count": -1}) }},
		{"a count without a wallet", "orphan", "no wallet", func(w *world, _ economy) {
			w.set("coinWallets/zed/limits/gold_pack", w.read(ivy+"/limits/gold_pack"))
		}},
		{"listed as in debt", "debt", "no balance is negative", func(w *world, _ economy) { w.set(ivy, object{"debtSince": w.Now()}) }},
		{"a debt is hidden", "debt", "no debtSince", func(w *world, _ economy) {
			w.forge("zed", "import-1", object{"kind": "import", "currency": "gold", "paid": -5})
			w.set("coinWallets/zed", object{"debtSince": nil})
		}},

		{"an operator gives paid coins", "adjustment", "give free ones", func(w *world, e economy) { w.set(e.apology, object{"paid": 15, "free": 0}) }},
		{"an adjustment's row lost", "adjustment", "no audit row", func(w *world, e economy) { w.remove(row(w, e.apology)) }},
		{"a reversal's row lost", "adjustment", "no audit row", func(w *world, e economy) { w.remove(row(w, e.reversal)) }},
		{"an adjustment's row is about another", "adjustment", "no audit row", func(w *world, e economy) { w.set(row(w, e.apology), object{"uid": "jon"}) }},
		{"an adjustment misreported", "adjustment", "other amounts", func(w *world, e economy) { w.add(row(w, e.apology), "amounts.gold", 1) }},
		{"an operator's own wallet", "adjustment", "their own", func(w *world, e economy) { w.set(row(w, e.apology), object{"operator": "ivy"}) }},
		{"an adjustment recorded twice", "adjustment", "has no entry", func(w *world, e economy) { w.set("coinAudit/x", w.read(row(w, e.apology))) }},
		{"a reversal makes free coins paid", "reversal", "to undo", func(w *world, e economy) { w.set(e.reversal, object{"paid": 7, "free": 0}) }},
		{"a reversal leaves a currency out", "reversal", "to undo", func(w *world, e economy) { w.set(e.reversal, object{"others": nil}) }},
		{"a purchase reversed", "reversal", "no earlier spend", func(w *world, e economy) { w.set(e.reversal, object{"reverses": e.bundle + "-1"}) }},
		{"reversed twice", "reversal", "already", func(w *world, e economy) {
			w.forge("ivy", "adjustment-x", object{"kind": "reversal", "reverses": id(e.undone), "free": 7})
		}},
		{"a marker lost", "reversal", "not marked", func(w *world, e economy) { w.remove(ivy + "/reversals/" + id(e.undone)) }},
		{"a marker without a reversal", "reversal", "doesn't reverse it", func(w *world, e economy) {
			w.set(ivy+"/reversals/"+id(e.castle), object{"by": id(e.reversal)})
		}},
		{"a reversal leaves the entitlement", "reversal", `still gives "shield"`, func(w *world, e economy) {
			w.set(ivy+"/entitlements/shield", object{"causes": list{object{"entryId": id(e.undone)}}})
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, memdb.New())
			c.damage(w, w.trade())
			wantFinding(t, findings(t, w.DB), c.check, c.detail)
		})
	}
}
