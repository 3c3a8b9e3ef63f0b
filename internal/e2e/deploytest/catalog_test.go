package deploytest

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/cli/deploy"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/catalogstore"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/publish"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

func TestDeployingSaysWhenTheFilesCatalogIsNotInForce(t *testing.T) {
	p := newProject(t, playOnly)
	const notInForce, unknown = "IS NOT IN FORCE. Published version 8 is", "Could not ask which catalog"
	expect := func(want string, fingerprints ...string) {
		t.Helper()
		history := catalogstore.History{Versions: []catalogstore.Publication{}}
		for i, fingerprint := range fingerprints {
			history.Versions = append(history.Versions, catalogstore.Publication{Version: int64(8 - i), Fingerprint: fingerprint})
		}
		answer, err := json.Marshal(object{"result": history})
		check(t, err)
		p.published = string(answer)
		out := p.deploy(again)
		for _, message := range []string{notInForce, unknown} {
			equal(t, message, strings.Contains(out, message), message == want)
		}
	}
	own := publish.Fingerprint(parseConfig(t, playOnly).Catalog)
	expect("")
	expect("", own, "abc")
	expect(notInForce, "abc", own)
	p.before = failing("functions call", "UNAVAILABLE")
	expect(unknown)
}

// serving returns the configuration that verifyReceipt was last built with.
func (p *project) serving() *config.Config {
	cfg := new(config.Config)
	check(p.t, json.Unmarshal(p.Functions["verifyReceipt"].files["config.json"], cfg))
	return cfg
}

// worth returns the coins of a purchase that was ordered at a time.
func (p *project) worth(orderedAt time.Time) int64 {
	for sold := range catalog.AsSold(p.serving().Catalog, "coins_100", "", orderedAt) {
		return sold.Paid["coins"] + sold.Bonus["coins"]
	}
	return 0
}

func TestAPurchaseKeepsTheValueThatItWasOrderedAt(t *testing.T) {
	for name, first := range map[string]func(*project){"this version": func(p *project) { p.deploy(firstRun) }, "the last release": (*project).deployRelease} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, both+sale)
			first(p)
			tomorrow := func() time.Time {
				p.now = p.now.Add(24 * time.Hour)
				return p.now.Add(-time.Hour)
			}
			inTheSale := tomorrow()
			p.config = both
			p.deploy(again)
			afterIt := tomorrow()
			p.config = strings.Replace(both, "paid: 100", "paid: 90", 1)
			p.fails("functions deploy verifyReceipt", again)
			p.deploy(deploy.Request{Only: "verifyReceipt"})
			equal(t, "coins", []int64{p.worth(inTheSale), p.worth(afterIt), p.worth(tomorrow())}, []int64{150, 100, 90})
			p.deploy(again)
			equal(t, "functions built again", p.built(), nil)
		})
	}
}

func TestARemovedCurrencyStillEnds(t *testing.T) {
	p := newProject(t, playOnly+"currencies: {candy: {endsAt: 2026-11-01T00:00:00Z}}\n")
	p.deploy(again)
	p.config = playOnly
	p.deploy(again)
	p.deploy(deploy.Request{Force: true})
	equal(t, "candy has ended", p.serving().HasEnded("candy", time.Date(2026, 11, 1, 0, 0, 0, 0, time.UTC)), true)
}

func TestARemovedCurrencyThatHasEndedCannotReturn(t *testing.T) {
	const ended = playOnly + "currencies: {candy: {endsAt: 2026-01-01T00:00:00Z}}\n"
	p := newProject(t, ended)
	p.deploy(again)
	p.config = playOnly
	p.deploy(again)
	live, err := backend.New(backend.Options{Config: p.serving(), Now: func() time.Time { return p.now }})
	check(t, err)
	p.live = live
	for _, candy := range []string{"{}", "{endsAt: 2030-01-01T00:00:00Z}"} {
		p.config = playOnly + "currencies: {candy: " + candy + "}\n"
		p.refuses(again, "can't be brought back")
	}
	p.config = ended
	p.deploy(again)
}

func TestADeploymentEndsNoCoinsThatPlayersMustKeep(t *testing.T) {
	const candy = playOnly + "currencies:\n  candy: "
	p := newProject(t, candy+"{}\n")
	p.deploy(again)
	live, err := backend.New(backend.Options{Config: p.serving(), Now: func() time.Time { return p.now }})
	check(t, err)
	p.live = live
	p.config = candy + "{endsAt: 2026-01-01T00:00:00Z}\n"
	p.refuses(again, "line 8")

	p.config = candy + "{endsAt: 2026-11-01T00:00:00Z}\n  apples: {endsAt: 2026-11-01T00:00:00Z}\n"
	hold := func(paid int64) {
		_, err := db.Run(t.Context(), live.Loop, "ann", func(tx *doc.Tx) (any, error) {
			doc.Open[wallet.Wallet](tx, "coinWallets/ann").Balances = wallet.Balances{"candy": {Paid: paid}}
			return nil, nil
		})
		check(t, err)
	}
	hold(5)
	p.refuses(again, "line 8: currencies.candy.endsAt is on a currency that has been sold")
	hold(0)
	p.deploy(again)
}
