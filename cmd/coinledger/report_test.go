package main

import (
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/db"
)

func TestAPeriodIsCutInTheCatalogsZone(t *testing.T) {
	t.Run("memory", func(t *testing.T) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(memdb.New().Serve(listener))
		testCatalogsZone(t, listener.Addr().String())
	})
	t.Run("firestore", func(t *testing.T) { testCatalogsZone(t, dbtest.EmulatorHost(t)) })
}

func testCatalogsZone(t *testing.T, databaseHost string) {
	t.Setenv("FIRESTORE_EMULATOR_HOST", databaseHost)
	t.Setenv("GCE_METADATA_HOST", "127.0.0.1:9")
	o := newOffice(t)
	o.Setenv("COINLEDGER_GOOGLE_TOKEN", "google")
	settings, err := os.ReadFile("coinledger.yaml")
	o.must(err)
	project := dbtest.Project()
	o.write("books.yaml", strings.ReplaceAll(string(settings), officeProject, project)+"timeZone: Asia/Tokyo\n")
	database, err := db.OpenFirestore(t.Context(), project, o.Config.Database)
	o.must(err)
	defer func() { o.must(database.Close()) }()

	now := time.Date(2026, time.March, 31, 18, 0, 0, 0, time.UTC) // 03:00 on 1 April in Tokyo
	instance, err := backend.New(backend.Options{Config: o.Config, DB: database, Now: func() time.Time { return now }})
	o.must(err)
	o.hosts[officeFunctions] = instance
	bought, err := instance.Simulators.Play.Buy(playsim.BuyOptions{App: officeApp, Product: "coins_100"})
	o.must(err)
	client := call.Client{BaseURL: "https://" + officeFunctions, HTTP: &http.Client{Transport: o.transport}}
	o.must(client.Call(t.Context(), "verifyReceipt", backend.IDToken(officeProject, auth.Caller{UID: "ada"}, now),
		map[string]any{"store": "google_play", "receipt": bought.Receipt, "productId": "coins_100"}, nil))

	const config, purchased = " --config books.yaml", "movements,coins,purchased,paid,100"
	o.run("", "report --csv --month 2026-03"+config).succeeds("2026-04-01T00:00:00+09:00", project).hides(purchased)
	o.run("", "report --csv --month 2026-04"+config).succeeds(purchased)
	o.run("", "report --csv --month 2026-03 --zone UTC"+config).succeeds(purchased)
	o.run("", "export balances --until 2026-04-01"+config).succeeds().hides("ada")
	o.run("", "export balances --csv --month 2026-04"+config).succeeds("ada,false,2026-04-30T15:00:00Z,coins,100,0")
	o.run("", "export balances"+config).succeeds(`"uid":"ada"`)
	o.run("", "export entries --until 2026-04-01"+config).fails("both --from and --until")

	o.write("shop.yaml", "timeZone: America/New_York\nproducts: {coins_100: {paid: 100}}\n")
	o.run("", "catalog publish --yes shop.yaml").succeeds()
	o.run("", "report --csv --month 2026-03"+config).succeeds("2026-04-01T00:00:00-04:00", purchased)
}
