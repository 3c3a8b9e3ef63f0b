package deploytest

import (
	"slices"
	"testing"

	"github.com/coinledger/coinledger/internal/cli/deploy"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
)

func TestTheSharedDatabaseKeepsItsRulesAndIndexes(t *testing.T) {
	p := newProject(t, playOnly+shared)
	db := p.addDatabase("(default)", "eur3")
	db.Rules = "the studio's"
	// The studio's index differs from one of ours only in its collection.
	db.Indexes["the studio's"] = object{"name": "collectionGroups/scores/indexes/1", "queryScope": "COLLECTION", "fields": []object{
		{"fieldPath": "kind", "order": "ASCENDING"}, {"fieldPath": "seq", "order": "DESCENDING"}, {"fieldPath": "__name__", "order": "DESCENDING"},
	}}
	contains(t, p.deploy(again), "Rules were not deployed")
	equal(t, "fields whose indexes were replaced", keys(db.Overrides), nil)

	file := dbtest.ReadIndexes(t)
	policies, indexes := []string{}, []string{"the studio's"}
	for _, field := range file.FieldOverrides {
		if field.TTL {
			policies = append(policies, field.CollectionGroup+"."+field.FieldPath)
		}
		// Firestore indexes every field by itself, but only within a collection, and gcloud can't widen that.
		for _, index := range field.Indexes {
			equal(t, "the scope of the index on "+field.CollectionGroup+"."+field.FieldPath, index.QueryScope, "COLLECTION")
		}
	}
	for _, index := range file.Indexes {
		key := index.CollectionGroup + " " + index.QueryScope
		for _, field := range index.Fields {
			key += " " + field.FieldPath + ":" + field.Order
		}
		indexes = append(indexes, key)
	}
	equal(t, "TTL policies", keys(db.TTLs), slices.Sorted(slices.Values(policies)))
	equal(t, "composite indexes", keys(db.Indexes), slices.Sorted(slices.Values(indexes)))

	// The stand-in refuses to create an index twice. The first version's file exempted these fields.
	db.Overrides["coinAudit.at"], db.Overrides["coinReceipts.purchasedAt"] = nil, nil
	db.Overrides["ledger.at"] = []string{"ASCENDING"} // for a collection of the studio's
	p.deploy(deploy.Request{Adopt: true})
	equal(t, "overrides", db.Overrides, map[string][]string{"ledger.at": {"ASCENDING", "DESCENDING"}, "coinAudit.at": {"DESCENDING"}, "coinReceipts.purchasedAt": {"ASCENDING"}})
	equal(t, "the database", []any{db.Rules, db.Protected, db.Recovery, db.Backups}, []any{"the studio's", true, false, "daily for 14d"})
}

func TestAMoveToAnotherRegionKeepsTheDatabase(t *testing.T) {
	p := newProject(t, playOnly)
	p.deploy(again)
	p.Functions = map[string]*function{"asia-east1/getWallet": p.Functions["getWallet"], "asia-east1/spendCoins": {}}
	out := p.deploy(again)
	contains(t, out, "gcloud functions delete getWallet --region=asia-east1")
	lacks(t, out, "delete spendCoins")
}

func TestARestoredBackupIsAdopted(t *testing.T) {
	for _, name := range []string{"coins", "restored"} {
		p := newProject(t, playOnly)
		p.deploy(again)
		clear(p.Databases)
		db := p.addDatabase(name, "europe-west1")
		p.config += "database: " + name + "\n"
		p.refuses(again, "--adopt-database")
		p.deploy(deploy.Request{Adopt: true})
		equal(t, name, []any{db.Protected, db.Recovery, db.Backups, db.Rules != ""}, []any{true, true, "daily for 14d", true})
		equal(t, "getWallet's database", p.Functions["getWallet"].Labels["coinledger-database"], name)
		p.deploy(again)
	}
}
