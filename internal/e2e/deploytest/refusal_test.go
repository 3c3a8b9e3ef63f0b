//go:build deploy

package deploytest

import (
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/coinledger/coinledger"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
)

func TestRefusalsChangeNothing(t *testing.T) {
	t.Parallel()
	example, err := configfile.Parse(coinledger.ExampleConfig)
	check(t, err)
	const native = "coins\tFIRESTORE_NATIVE"
	type files = map[string]string
	for name, test := range map[string]struct {
		config string
		args   string
		cloud  files
		failOn string
		want   string
	}{
		"example's project":    {config: strings.Replace(playOnly, "studio-prod", example.Project, 1), want: "is an example"},
		"example in a dry run": {config: string(coinledger.ExampleConfig), args: "--dry-run", want: "is an example"},
		"example's namespace": {
			config: "project: studio-prod\naccountNamespace: " + strings.ToUpper(example.AccountNamespace.String()) + "\n" + catalog + play,
			want:   "accountNamespace is the example's",
		},
		"no store":                  {config: head + catalog, want: "no store is configured"},
		"example's package":         {config: strings.Replace(playOnly, "com.studio.", "com.example.", 1), want: "packageNames has an example"},
		"example's bundle":          {config: playOnly + strings.Replace(apple, "com.studio.", "com.example.", 1), args: "--apple-key key.p8", want: "example's bundleId"},
		"example's Apple ID":        {config: strings.Replace(both, "Id: 42", "Id: 1234567890", 1), args: "--apple-key key.p8", want: "or appAppleId"},
		"example's key id":          {config: strings.Replace(both, "2X9R4HXF34", example.AppStore.KeyID, 1), args: "--apple-key key.p8", want: "or keyId"},
		"example's issuer":          {config: strings.Replace(both, "57246542-96fe-1a63-e053-0824d011072a", example.AppStore.IssuerID, 1), args: "--apple-key key.p8", want: "example's issuerId"},
		"another region's database": {cloud: files{"other-regions/f": "locations/asia-east1/functions/getWallet\tcoinledger\told"}, want: "asia-east1/functions/getWallet uses database old"},
		"bad configuration":         {config: playOnly + "regoin: x\n", want: "regoin"},
		"shell in a setting":        {config: strings.Replace(playOnly, "europe-west1", `"$(touch cloud/run)"`, 1), want: "config.yaml: "},
		"missing configuration":     {args: "--config nowhere.yaml", want: "no configuration at nowhere.yaml"},
		"unknown option":            {args: "--dryrun", want: "unknown option --dryrun"},
		"missing value":             {args: "--only --dry-run", want: "--only needs a value"},
		"empty value":               {args: "--stage=", want: "--stage needs a value"},
		"two functions":             {args: "--only getWallet --only spendCoins", want: "takes one function"},
		"unknown function":          {args: "--only spendcoins", want: "no function named spendcoins"},
		"function of no store":      {args: "--only appStoreNotification", want: "needs appStore"},
		"two addresses":             {args: "--alert-email a@example.com,b@example.com", want: "one email address"},
		"no Apple key":              {config: both, want: "needs --apple-key"},
		"missing Apple key":         {config: both, args: "--apple-key nowhere.p8", want: "names no file"},
		"not an Apple key":          {config: both, args: "--apple-key config.yaml", want: "not a .p8 key"},
		"needless Apple key":        {args: "--apple-key key.p8", want: "has no appStore"},
		"the app's function":        {cloud: files{"functions/cleanupExpired": "cleanupExpired\t\t"}, want: "cleanupExpired in europe-west1 that coinledger didn't create"},
		"the app's database":        {cloud: files{"databases/coins": native}, want: "would replace all its rules"},
		"a like-named database":     {cloud: files{"databases/coins": native, "conditions/c": "coinledger database coins2"}, want: "would replace all its rules"},
		"Datastore mode":            {cloud: files{"databases/coins": "coins\tDATASTORE_MODE"}, args: "--adopt-database", want: "native mode"},
		"Enterprise edition":        {cloud: files{"databases/coins": native + "\tENTERPRISE"}, args: "--adopt-database", want: "Enterprise edition"},
		"Enterprise (default)":      {config: playOnly + "database: (default)\n", cloud: files{"databases/(default)": "(default)\tFIRESTORE_NATIVE\tENTERPRISE"}, want: "Enterprise edition"},
		"no Cloud Scheduler":        {cloud: files{"scheduler-regions": ""}, want: "Cloud Scheduler offers studio-prod no region"},
		"Scheduler unreadable":      {failOn: "locations list", want: "UNAVAILABLE"},
		"no builds at a time":       {args: "--parallel 0", want: "from 1 to 99"},
		"another database":          {cloud: files{"functions/getWallet": "getWallet\tcoinledger\told"}, want: "can be credited again"},
		"two databases at once":     {cloud: files{"functions/getWallet": "getWallet\tcoinledger\told"}, args: "--adopt-database --only spendCoins", want: "leave out --only"},
		"functions unreadable":      {failOn: "functions list", want: "UNAVAILABLE"},
		"databases unreadable":      {failOn: "databases list", want: "UNAVAILABLE"},
		"log key unreadable":        {cloud: files{"secrets/coinledger-log-key": "coinledger-log-key"}, failOn: "versions list", want: "UNAVAILABLE"},
		"alerts unreadable":         {failOn: "policies list", want: "UNAVAILABLE"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, playOnly)
			if test.config != "" {
				p.write("config.yaml", test.config)
			}
			for file, row := range test.cloud {
				p.write("cloud/"+file, row)
			}
			p.env = []string{"FAIL_ON=" + test.failOn}
			before := p.state()
			out, err := p.try(strings.Fields(test.args)...)
			if err == nil {
				t.Error("deploy.sh succeeded")
			}
			contains(t, out, test.want)
			after := p.state()
			// The project can't be looked at until its APIs are on.
			maps.DeleteFunc(after, func(file, _ string) bool { return strings.HasPrefix(file, "apis/") })
			equal(t, "the project", after, before)
		})
	}
}

func TestStageReplacesOnlyItsOwnFolders(t *testing.T) {
	t.Parallel()
	p := newProject(t, playOnly)
	p.deploy("--stage", "out", "--only", "spendCoins")
	p.write("out/spendCoins/shared/stale.go", "package stale")
	p.deploy("--stage", "out", "--only", "spendCoins")
	if _, err := os.Stat(p.path("out/spendCoins/shared/stale.go")); err == nil {
		t.Error("a file of an earlier staging is still there")
	}

	p.write("out/getWallet/index.js", "mine")
	out, err := p.try("--stage", "out")
	if err == nil {
		t.Error("deploy.sh succeeded")
	}
	contains(t, out, "was not staged by this script")
	equal(t, "the user's file", p.read("out/getWallet/index.js"), "mine")
}
