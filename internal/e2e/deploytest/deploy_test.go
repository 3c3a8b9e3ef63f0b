package deploytest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger"
	"github.com/coinledger/coinledger/functions"
	"github.com/coinledger/coinledger/internal/cli/deploy"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/shared/ledger/setup"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func TestFirstAndSecondRun(t *testing.T) {
	p := newProject(t, both)
	p.metricDelay = 3 * time.Minute
	out := p.deploy(firstRun)
	contains(t, out, "The plan for studio-prod in europe-west1", "Create the database coins in europe-west1",
		"Trying 'gcloud iam service-accounts create coinledger-builder' again in 60 s",
		"invite coinledger-stores"+accountTail, "projects/studio-prod/topics/coinledger-play",
		"https://europe-west1-studio-prod.cloudfunctions.net/appStoreNotification", "coinledger doctor --config")

	all := functionNames(t, both)
	equal(t, "functions", keys(p.Functions), all)
	checkFunctions(p)
	checkAccess(p)
	rules, err := fs.ReadFile(coinledger.Source, "firestore.rules")
	check(t, err)
	db := p.Databases["coins"]
	equal(t, "the database", []any{db.Location, db.Protected, db.Recovery, db.Backups, db.Rules}, []any{"europe-west1", true, true, "daily for 14d", string(rules)})
	equal(t, "the subscription's expiry", p.Subscriptions["eventarc-playNotification"]["expiration-period"], "never")
	for name, schedule := range map[string]string{"reconcileStores": "*/15 * * * *", "cleanupExpired": "10 4 * * *"} {
		job, url := p.Jobs["europe-west1/coinledger-"+name], "https://europe-west1-studio-prod.cloudfunctions.net/"+name
		equal(t, name+"'s job", []string{job["schedule"], job["uri"], job["oidc-token-audience"], job["oidc-service-account-email"], job["attempt-deadline"]},
			[]string{schedule, url, url, "coinledger-invoker" + accountTail, "540s"})
	}

	logKey := p.Secrets["coinledger-log-key"].versions[0]
	if !regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString(logKey) {
		t.Errorf("the log key is %q, want 32 bytes in hex", logKey)
	}
	lacks(t, out+p.commands(), logKey, appleKeyBody)

	once := newProject(t, both)
	once.deploy(firstRun)
	if once.Secrets["coinledger-log-key"].versions[0] == logKey {
		t.Error("two projects got the same log key")
	}
	for _, r := range []deploy.Request{firstRun, again} {
		contains(t, p.deploy(r), fmt.Sprintf("0 of %d to build", len(all)))
		equal(t, "functions built again", p.built(), nil)
		p.sameAs("the project after another run", once)
	}
	equal(t, "Apple's key", p.Secrets["coinledger-apple-key"].versions, []string{pem(appleKeyBody)})
	equal(t, "the log key", p.Secrets["coinledger-log-key"].versions, []string{logKey})
}

func checkFunctions(p *project) {
	const logKey, appleKey = "COINLEDGER_LOG_KEY=coinledger-log-key:1", ",COINLEDGER_APPLE_KEY=coinledger-apple-key:1"
	for name, want := range map[string][]string{
		"verifyReceipt":  {"stores", "60s", "10", logKey + appleKey, "GOMEMLIMIT=409MiB"},
		"spendCoins":     {"users", "60s", "10", logKey, "GOMEMLIMIT=409MiB"},
		"eraseWallet":    {"wallets", "540s", "10", logKey, "GOMEMLIMIT=409MiB"},
		"cleanupExpired": {"wallets", "540s", "1", logKey, "GOMEMLIMIT=409MiB"},
		"adminConsole":   {"console", "60s", "10", "", "GOMEMLIMIT=409MiB,COINLEDGER_CONSOLE_API_KEY=AIza-console"},
	} {
		f := p.Functions[name].Flags
		want[0] = "coinledger-" + want[0] + accountTail
		equal(p.t, name, []string{f["service-account"], f["timeout"], f["max-instances"], f["set-secrets"], f["update-env-vars"]}, want)
	}
	for name, f := range p.Functions {
		equal(p.t, name, []string{f.Flags["entry-point"], f.Flags["runtime"], f.Flags["cpu"], f.Flags["concurrency"], f.Flags["memory"], f.Labels["firebase-functions-codebase"]},
			[]string{name, "go126", "1", "80", "512Mi", "coinledger"})
	}
	equal(p.t, "playNotification is retried", p.Functions["playNotification"].Flags.has("retry"), true)
}

// checkAccess lists every grant, so that one too many fails too.
func checkAccess(p *project) {
	const reads, signs = " secretmanager.secretAccessor", " iam.serviceAccountTokenCreator"
	const data = ` datastore.user title=coinledger database coins,expression=resource.name=="projects/studio-prod/databases/coins"`
	want := map[string][]string{
		"coinledger-log-key":   {member("stores") + reads, member("users") + reads, member("wallets") + reads},
		"coinledger-apple-key": {member("stores") + reads},
		"coinledger-play":      {"serviceAccount:google-play-developer-notifications@system.gserviceaccount.com pubsub.publisher"},
		"coinledger-stores":    {"user:owner@example.com" + signs},
		"coinledger-users":     {"user:owner@example.com" + signs},
		"coinledger-invoker":   {"serviceAccount:service-123456@gcp-sa-pubsub.iam.gserviceaccount.com" + signs},
		"project": {
			member("builder") + " cloudbuild.builds.builder", member("invoker") + " eventarc.eventReceiver",
			member("stores") + data, member("stores") + " firebaseauth.viewer",
			member("users") + data, member("users") + " firebaseauth.viewer", member("wallets") + data,
		},
	}
	for _, name := range []string{"playNotification", "reconcileStores", "cleanupExpired"} {
		want[name] = []string{member("invoker") + " run.invoker"}
	}
	// This list is apart from the table, so that a slip there can't open a function that gives coins away.
	public := []string{"getWallet", "verifyReceipt", "spendCoins", "appStoreNotification"}
	for name := range p.Functions {
		if slices.Contains(public, name) || strings.HasPrefix(name, "admin") {
			want[name] = []string{"allUsers run.invoker"}
		}
	}
	got := map[string][]string{}
	for resource, grants := range p.IAM {
		got[resource] = keys(grants)
	}
	equal(p.t, "grants", got, want)
}

// Each command of a first run fails in turn, both before and after it takes effect.
func TestAFailureOfAnyCommandIsMendedByAnotherRun(t *testing.T) {
	// One function of each trigger runs every command that there is.
	start := func() *project {
		p := newProject(t, both+"database: coins\n")
		seen := map[setup.TriggerKind]bool{}
		p.product.Functions = slices.DeleteFunc(p.product.Functions, func(f functions.Function) bool {
			repeat := seen[f.Trigger.Kind]
			seen[f.Trigger.Kind] = true
			return repeat
		})
		return p
	}
	request := firstRun
	request.Parallel = 1
	clean := start()
	clean.deploy(request)
	for n := range clean.calls {
		for _, when := range []string{"before", "after"} {
			p := start()
			outage := func(string) error {
				if len(p.calls) > n {
					return errors.New("ERROR: UNAVAILABLE")
				}
				return nil
			}
			if p.after = outage; when == "before" {
				p.before = outage
			}
			out, err := p.try(request)
			if err == nil {
				t.Fatalf("the deployment succeeded despite an outage from %s on", clean.calls[n])
			}
			contains(t, out, `the step "`, "Command: ", "UNAVAILABLE", "Fix: ")
			p.before, p.after = nil, nil
			p.deploy(request)
			p.sameAs(fmt.Sprintf("the project after a failure %s %s", when, clean.calls[n]), clean)
			equal(t, "versions of the log key", len(p.Secrets["coinledger-log-key"].versions), 1)
		}
	}
}

func TestAFailureNamesItsFix(t *testing.T) {
	for _, test := range []struct{ command, says, fix string }{
		{"services enable", "You do not currently have an active account selected.", "gcloud auth login"},
		{"services enable", "FAILED_PRECONDITION: Billing account for project '1' is not found.", "Blaze plan"},
		{"policies list", "You do not currently have this command group installed. Run: gcloud components install alpha", "alpha component"},
		{"topics add-iam", "One or more users named in the policy do not belong to a permitted customer.", "restricts sharing by domain"},
		{"firebase deploy", "Failed to authenticate, have you run firebase login?", "Run 'firebase login'"},
		{"functions deploy", "Quota exceeded for total allowable CPU per project per region.", "Total CPU allocation"},
	} {
		p := newProject(t, playOnly)
		p.before = failing(test.command, test.says)
		out, _ := p.try(again)
		_, fix, _ := strings.Cut(out, "Fix: ")
		contains(t, fix, test.fix)
	}
}

// An organization may forbid API keys, which must not keep the other functions out.
func TestTheConsolesKeyStopsNothing(t *testing.T) {
	p := newProject(t, both)
	p.before = failing("api-keys create", "forbidden by policy")
	contains(t, p.deploy(firstRun), "forbidden by policy", "coinledger-console could not be set up")
	equal(t, "functions", keys(p.Functions), functionNames(t, both))
	p.before = nil
	p.deploy(again)
	equal(t, "functions built again", p.built(), []string{"adminConsole"})
}

func TestRedeploy(t *testing.T) {
	p := newProject(t, both)
	p.deploy(firstRun)
	private := []string{"grantCoins", "chargeCoins", "eraseWallet", "publishCatalog"}
	for _, name := range private {
		p.IAM[name] = set{"allUsers run.invoker": true, "allAuthenticatedUsers run.invoker": true, "serviceAccount:rewards run.invoker": true}
		p.Functions[name].skipIAM = true
	}
	p.Policies["internal-errors"]["notificationChannels"] = []string{"theirs"}
	p.Databases["coins"].Backups, p.Databases["coins"].Recovery = "weekly for 14w", false
	p.Functions["spendCoins"].Flags["max-instances"], p.Functions["spendCoins"].Flags["memory"] = "50", "1Gi"
	r := withKey("YW5vdGhlciBrZXk")
	r.AlertEmail = "oncall@example.com"
	p.deploy(r)

	for _, name := range private {
		equal(t, "who may call "+name, keys(p.IAM[name]), []string{"serviceAccount:rewards run.invoker"})
		equal(t, name+" skips IAM", p.Functions[name].skipIAM, false)
	}
	contains(t, p.Functions["verifyReceipt"].Flags["set-secrets"], "coinledger-log-key:1", "coinledger-apple-key:2")
	equal(t, "the address", p.Email, "oncall@example.com")
	equal[any](t, "channels", p.Policies["internal-errors"]["notificationChannels"], []any{"theirs", channelName})
	equal(t, "the studio's choices", []any{p.Databases["coins"].Backups, p.Databases["coins"].Recovery}, []any{"weekly for 14w", false})
	raised := p.Functions["spendCoins"].Flags
	equal(t, "spendCoins", []string{raised["max-instances"], raised["memory"], raised["update-env-vars"]}, []string{"50", "1024Mi", "GOMEMLIMIT=819MiB"})

	p.config = playOnly
	contains(t, p.deploy(again), "gcloud functions delete appStoreNotification --region=europe-west1 --project=studio-prod")
	equal(t, "the address after a run without one", p.Email, "oncall@example.com")
}

func TestAStoreThatIsNotConfiguredCostsNothing(t *testing.T) {
	p := newProject(t, playOnly)
	lacks(t, p.deploy(again)+p.commands(), "apple-key", "deploy appStoreNotification", "App Store", "bigquery")
	p = newProject(t, head+shop+apple)
	lacks(t, p.deploy(firstRun)+p.commands(), "pubsub", "eventarc", "androidpublisher", "Play")
}

func TestAMissingSecretIsAskedForOrTakenFromItsVariable(t *testing.T) {
	p := newProject(t, both)
	p.answer = "hunter2"
	p.refuses(again, "not a .p8 key")
	p.answer = withKey("dHlwZWQ").Secrets["apple-key"]
	p.deploy(again)
	p.env["COINLEDGER_APPLE_KEY"] = pem("bGVmdCBvdmVy") + "\r\n"
	p.deploy(again)
	equal(t, "the stored keys", p.Secrets["coinledger-apple-key"].versions, []string{pem("dHlwZWQ")})

	p.Secrets["coinledger-apple-key"].versions[0] = "" // disabled
	p.deploy(again)
	equal(t, "the stored keys", p.Secrets["coinledger-apple-key"].versions, []string{"", pem("bGVmdCBvdmVy")})
}

func TestASecretIsTheSameHoweverItWasSaved(t *testing.T) {
	for _, saved := range []string{"a\nb", "a\nb\n", "\xef\xbb\xbfa\r\nb\r\n", "\xff\xfea\x00\r\x00\n\x00b\x00\r\x00\n\x00"} {
		equal(t, fmt.Sprintf("%q", saved), string(deploy.CleanSecret([]byte(saved))), "a\nb")
	}
}

func TestTheRuntimeIsOneThatTheRegionOffers(t *testing.T) {
	for want, offered := range map[string][]string{
		"go127": {"go125 GA", "go126 DEPRECATED", "go128 GA", "go127 GA"},
		"go126": {"go127 BETA", "go126 DEPRECATED"},
		"go128": {"go126 DECOMMISSIONED", "go128 BETA"},
	} {
		p := newProject(t, playOnly)
		p.runtimes = offered
		p.deploy(deploy.Request{Only: "spendCoins"})
		equal(t, fmt.Sprint("the runtime among ", offered), p.Functions["spendCoins"].Flags["runtime"], want)
	}
}

func TestRegionWithoutScheduler(t *testing.T) {
	for region, want := range map[string]string{"europe-north1": "europe-west1", "africa-south1": "us-central1"} {
		p := newProject(t, strings.Replace(playOnly, "europe-west1", region, 1))
		p.region = region
		beforeAnyChange, _, _ := strings.Cut(p.deploy(deploy.Request{Only: "reconcileStores"}), "Step 1 ")
		contains(t, beforeAnyChange, "The scheduled jobs go to "+want)

		// The jobs stay where they are when Cloud Scheduler comes to the region.
		p.schedulerRegions = []string{region, want}
		p.deploy(deploy.Request{Only: "cleanupExpired"})
		equal(t, "jobs", keys(p.Jobs), []string{want + "/coinledger-cleanupExpired", want + "/coinledger-reconcileStores"})
		contains(t, p.Jobs[want+"/coinledger-cleanupExpired"]["uri"], "https://"+region+"-studio-prod.")
	}
}

func TestDryRunPrintsEveryCommandAndRunsNone(t *testing.T) {
	p := newProject(t, both)
	p.deploy(deploy.Request{DryRun: true})
	equal(t, "commands run", len(p.calls), 0)

	// The first words say what a command is; later ones hold the project's answers.
	kind := func(line string) string { return strings.Join(strings.Fields(line)[:3], " ") }
	printed, run := map[string]int{}, map[string]int{}
	for _, line := range p.result.Commands {
		printed[kind(line)]++
	}
	p.deploy(firstRun)
	for _, c := range p.calls {
		run[kind(c.Command.String())]++
	}
	run["gcloud iam service-accounts"]-- // one is tried twice
	delete(run, "gcloud functions call") // it only asks, for the closing notes
	// A dry run can't see that deploying a public function has opened it.
	printed["gcloud functions add-invoker-policy-binding"] = run["gcloud functions add-invoker-policy-binding"]
	equal(t, "commands", printed, run)
}

const sale = "sales: [{from: 2026-05-01T00:00:00Z, until: 2026-07-01T00:00:00Z, products: {coins_100: {bonus: 50}}}]\n"

// deployRelease repeats the commands that the last release's deploy.sh ran, in a first run with both+sale.
func (p *project) deployRelease() {
	commands, err := os.ReadFile("testdata/released/commands.tsv")
	check(p.t, err)
	temp := p.t.TempDir()
	check(p.t, os.CopyFS(temp, os.DirFS("testdata/released")))
	p.Agents["service-123456@gcp-sa-pubsub.iam.gserviceaccount.com"] = true
	for line := range strings.Lines(string(commands)) {
		args := strings.Split(strings.ReplaceAll(strings.TrimSpace(line), "@TEMP@", temp), "\t")
		if file, ok := strings.CutPrefix(args[4], "--policy-from-file="); ok {
			policy := "{displayName: coinledger " + strings.TrimSuffix(filepath.Base(file), ".yaml") + ", notificationChannels: [" + channelName + "]}"
			check(p.t, os.WriteFile(file, []byte(policy), 0o600))
		}
		c, err := parse(deploy.Command{Program: "gcloud", Args: args, Stdin: []byte(pem(appleKeyBody) + "\n")})
		check(p.t, err)
		_, err = p.apply(c)
		check(p.t, err)
		p.accountTimes = nil
	}
}

func TestUpgradeFromTheLastRelease(t *testing.T) {
	p := newProject(t, both+sale)
	p.deployRelease()
	database := p.Databases["coins"].uid
	p.refuses(deploy.Request{Only: "spendCoins"}, "Leave out --only")
	p.deploy(firstRun)
	equal(t, "functions built", p.built(), functionNames(t, both))
	equal(t, "the database", p.Databases["coins"].uid, database)
	for id, s := range p.Secrets {
		equal(t, "later versions of "+id, s.versions[min(1, len(s.versions)):], nil)
	}

	fresh := newProject(t, both+sale)
	r := firstRun
	r.AlertEmail = "ops@example.com"
	fresh.deploy(r)
	p.sameAs("the project, against a new one", fresh)
	p.deploy(again)
	equal(t, "functions built again", p.built(), nil)
}

func TestGuideQuotesTheRules(t *testing.T) {
	words := func(file string) string {
		text, err := os.ReadFile(file)
		check(t, err)
		return strings.Join(strings.Fields(regexp.MustCompile(`(?m)^\s*//.*`).ReplaceAllString(string(text), "")), " ")
	}
	_, block, _ := strings.Cut(words("../../../firestore.rules"), "/documents { ")
	contains(t, words("../../../docs/deploy.md"), "``` "+strings.TrimSuffix(block, " } }")+" ```")
}
