package deploytest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/coinledger/coinledger/functions"
	"github.com/coinledger/coinledger/internal/cli/deploy"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

const elsewhere = `
stripe: {successUrl: "https://studio.test/thanks", cancelUrl: "https://studio.test/shop"}
externalStores: [xsolla]
`

func TestSellingElsewhereIsDeployedOnlyIfItIsConfigured(t *testing.T) {
	p := newProject(t, playOnly+elsewhere)
	p.refuses(again, "--stripe-key FILE")
	p.refuses(deploy.Request{Secrets: map[string]redact.Secret{"stripe-key": "pk_live_1", "stripe-webhook-secret": "whsec_1"}}, "not a Stripe key")
	contains(t, p.deploy(deploy.Request{Secrets: map[string]redact.Secret{"stripe-key": "rk_live_1\r\n", "stripe-webhook-secret": "whsec_1\n"}}), "/stripeNotification")
	for name, want := range map[string][]string{"startCheckout": {"allUsers run.invoker"}, "stripeNotification": {"allUsers run.invoker"}, "recordOrder": nil} {
		equal(t, "grants on "+name, keys(p.IAM[name]), want)
		equal(t, name+" has Stripe's key", strings.Contains(p.Functions[name].Flags["set-secrets"], "COINLEDGER_STRIPE_KEY"), name != "recordOrder")
	}
	for _, name := range []string{"startCheckout", "stripeNotification", "recordOrder", "adReward"} {
		equal(t, name+" is deployed without its setting", slices.Contains(functionNames(t, both), name), false)
	}
}

// A function that connects to Stripe without its driver would not start.
func TestStripesDriverGoesToTheFunctionsThatConnectToEveryStore(t *testing.T) {
	for settings, sells := range map[string]bool{both: false, both + elsewhere: true} {
		out := t.TempDir()
		names, err := deploy.Stage(deploy.Coinledger, parseConfig(t, settings), "", out)
		check(t, err)
		for _, name := range names {
			folder := functions.Named(name).Lower()
			root, err := os.ReadFile(filepath.Join(out, name, "function.go"))
			check(t, err)
			entry, err := os.ReadFile(filepath.Join(out, name, "functions", folder, folder+".go"))
			check(t, err)
			equal(t, name+" has the driver", strings.Contains(string(root), "/stripe/checkout\""), sells && strings.Contains(string(entry), "stores.All"))
		}
	}
}

// everything switches on each setting that brings a function of its own.
var everything = strings.Replace(both, "items: {", "items: {ad: {price: 0, gives: 5, repeatable: true, serverOnly: true, limit: {count: 10, per: day}}, ", 1) +
	elsewhere + "admob: {rewards: {\"4815162342\": ad}}\nevents: {bigQuery: coins}\n"

var everySecret = deploy.Request{Secrets: map[string]redact.Secret{
	"apple-key": firstRun.Secrets["apple-key"], "stripe-key": "rk_live_1", "stripe-webhook-secret": "whsec_1",
}}

func TestEveryFeatureDeploysAtOnce(t *testing.T) {
	p := newProject(t, everything)
	contains(t, p.deploy(everySecret), "cloudfunctions.net/adReward", "cloudfunctions.net/stripeNotification")
	equal(t, "functions", len(p.Functions), len(functions.All))
	for name, want := range map[string][]string{"adReward": {"allUsers run.invoker"}, "adminCatalog": {"allUsers run.invoker"}, "settleCharge": nil, "readWallet": nil} {
		equal(t, "grants on "+name, keys(p.IAM[name]), want)
	}
	p.deploy(again)
	equal(t, "functions built again", p.built(), nil)
}
