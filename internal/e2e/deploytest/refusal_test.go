package deploytest

import (
	"strings"
	"testing"

	"github.com/coinledger/coinledger"
	"github.com/coinledger/coinledger/internal/cli/deploy"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

func ourFunction(database string) *function {
	return &function{Labels: map[string]string{"managed-by": "coinledger", "coinledger-database": database}}
}

func TestRefusalsChangeNothing(t *testing.T) {
	example := parseConfig(t, string(coinledger.ExampleConfig))
	adopt := deploy.Request{Adopt: true}
	withDatabase := func(p *project) { p.addDatabase("coins", "eur3") }
	deployed := func(p *project) { p.deploy(again) }
	unreadable := func(words string) func(*project) {
		return func(p *project) { deployed(p); p.before = failing(words, "UNAVAILABLE") }
	}
	for name, test := range map[string]struct {
		config  string
		request deploy.Request
		prepare func(*project)
		want    string
	}{
		"example's project":    {config: strings.Replace(playOnly, "studio-prod", example.Project, 1), want: "is an example"},
		"example in a dry run": {config: string(coinledger.ExampleConfig), request: deploy.Request{DryRun: true}, want: "is an example"},
		"example's namespace": {
			config: "project: studio-prod\naccountNamespace: " + strings.ToUpper(example.AccountNamespace.String()) + "\n" + shop + play,
			want:   "accountNamespace is the example's",
		},
		"no store":           {config: head + shop, want: "no store is configured"},
		"example's package":  {config: strings.Replace(playOnly, "com.studio.", "com.example.", 1), want: "packageNames has an example"},
		"example's bundle":   {config: playOnly + strings.Replace(apple, "com.studio.", "com.example.", 1), want: "example's bundleId"},
		"example's Apple ID": {config: strings.Replace(both, "Id: 42", "Id: 1234567890", 1), want: "or appAppleId"},
		"example's key id":   {config: strings.Replace(both, "2X9R4HXF34", example.AppStore.KeyID, 1), want: "or keyId"},
		"example's issuer":   {config: strings.Replace(both, "57246542-96fe-1a63-e053-0824d011072a", example.AppStore.IssuerID, 1), want: "example's issuerId"},

		"unknown function":     {request: deploy.Request{Only: "spendcoins"}, want: "no function named spendcoins"},
		"function of no store": {request: deploy.Request{Only: "appStoreNotification"}, want: "needs appStore"},
		"two addresses":        {request: deploy.Request{AlertEmail: "a@example.com,b@example.com"}, want: "one email address"},
		"too many builds":      {request: deploy.Request{Parallel: 100}, want: "from 1 to 99"},
		"no Apple key":         {config: both, want: "--apple-key FILE"},
		"not an Apple key":     {config: both, request: deploy.Request{Secrets: map[string]redact.Secret{"apple-key": "x"}}, want: "not a .p8 key"},
		"empty Apple key":      {config: both, request: deploy.Request{Secrets: map[string]redact.Secret{"apple-key": ""}}, want: "is empty"},
		"needless Apple key":   {request: firstRun, want: "uses it"},

		"the studio's function": {prepare: func(p *project) { p.Functions["cleanupexpired"] = &function{} }, want: "cleanupexpired in europe-west1 that coinledger didn't create"},
		"the studio's database": {prepare: withDatabase, want: "would replace all its rules"},
		"a like-named database": {want: "would replace all its rules", prepare: func(p *project) {
			withDatabase(p)
			p.grant("project", "user:a", "r", "title=coinledger database coins2")
		}},
		"Datastore mode":     {request: adopt, prepare: func(p *project) { p.addDatabase("coins", "eur3").Type = "DATASTORE_MODE" }, want: "native mode"},
		"Enterprise edition": {config: playOnly + shared, prepare: func(p *project) { p.addDatabase("(default)", "eur3").Edition = "ENTERPRISE" }, want: "Enterprise edition"},
		"no Cloud Scheduler": {prepare: func(p *project) { p.schedulerRegions = nil }, want: "Cloud Scheduler offers studio-prod no region"},
		"no runtime":         {prepare: func(p *project) { p.runtimes = []string{"go125 GA", "go126 DECOMMISSIONED"} }, want: "no runtime for Go 1.26"},

		"another database":          {prepare: func(p *project) { p.Functions["getWallet"] = ourFunction("old") }, want: "can be credited again"},
		"another region's database": {prepare: func(p *project) { p.Functions["asia-east1/getWallet"] = ourFunction("old") }, want: "asia-east1/functions/getWallet uses database old"},
		"two databases at once": {
			request: deploy.Request{Adopt: true, Only: "spendCoins"}, want: "leave out --only",
			prepare: func(p *project) { p.Functions["getWallet"] = ourFunction("old") },
		},
		"a lost database":                {prepare: func(p *project) { deployed(p); clear(p.Databases) }, want: "Restore a backup"},
		"a lost database, and functions": {prepare: func(p *project) { deployed(p); clear(p.Databases); clear(p.Functions) }, want: "Restore a backup"},
		"the last release's lost one":    {prepare: func(p *project) { p.deployRelease(); clear(p.Databases) }, want: "Restore a backup"},
		"adopting a misspelt database":   {request: adopt, prepare: func(p *project) { deployed(p); p.config += "database: restord\n" }, want: "restord doesn't exist"},
		"a database made again":          {prepare: func(p *project) { deployed(p); clear(p.Databases); withDatabase(p) }, want: "deleted and created again"},
		"--only with other settings": {
			request: deploy.Request{Only: "spendCoins"}, want: "Leave out --only",
			prepare: func(p *project) { deployed(p); p.config += "limits: {requestsPerMinute: 7}\n" },
		},

		"Scheduler unreadable": {prepare: unreadable("locations list"), want: "UNAVAILABLE"},
		"functions unreadable": {prepare: unreadable("functions list"), want: "UNAVAILABLE"},
		"databases unreadable": {prepare: unreadable("databases list"), want: "UNAVAILABLE"},
		"log key unreadable":   {prepare: unreadable("versions list"), want: "UNAVAILABLE"},
		"alerts unreadable":    {prepare: unreadable("policies list"), want: "UNAVAILABLE"},
		"catalog unreadable":   {prepare: unreadable("storage cat"), want: "pass --force"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, playOnly)
			if test.config != "" {
				p.config = test.config
			}
			if test.prepare != nil {
				test.prepare(p)
			}
			p.refuses(test.request, test.want)
		})
	}
}
