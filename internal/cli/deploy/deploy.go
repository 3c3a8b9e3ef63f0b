// Package deploy puts the functions into a Firebase project, by running gcloud.
//
// It knows no function and no store by name. It reads the table of functions and
// the stores' descriptions, and provides what they need.
//
// A deployment first surveys the project, and makes every refusal. Only then does
// it change anything. Each step can be repeated, so after a failure the fix is
// always to remove the cause and deploy again.
package deploy

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/functions"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

// Product is what there is to deploy. Tests pass made-up ones.
type Product struct {
	Source    fs.FS // laid out like the repository
	Functions []functions.Function
	Stores    []store.Store
}

// Request is what the user asked for. docs/deploy.md describes the options.
type Request struct {
	Config     *config.Config
	ConfigPath string
	ConfigText []byte                   // so that a refusal can name its line
	Secrets    map[string]redact.Secret // by setup.Secret's Name
	AlertEmail string
	Only       string
	Parallel   int
	Force      bool
	Adopt      bool
	DryRun     bool
	Hook       Hook // empty unless the Firebase CLI started this run
}

// World is everything outside the program that a deployment reaches, apart from files.
type World struct {
	// Run returns a program's standard output. A failure's text is its standard error.
	Run    func(context.Context, Command) ([]byte, error)
	Find   func(program string) (string, error)
	Getenv func(string) string
	Now    func() time.Time
	Sleep  func(context.Context, time.Duration) error
	// Say shows a line of progress. Several goroutines may call it at once.
	Say func(format string, args ...any)
	// AskSecret is nil if there is nobody to ask.
	AskSecret func(context.Context, setup.Secret) (redact.Secret, error)
}

// Result is what a deployment did, and what it leaves to people.
type Result struct {
	Commands []string `json:"commands,omitempty"` // of a dry run
	Built    []string `json:"built"`
	ToDo     []ToDo   `json:"toDo"`
}

// ToDo is the steps that remain in one place.
type ToDo struct {
	Where string   `json:"where"`
	Steps []string `json:"steps"`
}

// deployment is one run. The survey fills in its last fields, and the steps keep them up to date.
type deployment struct {
	Product
	Request
	World
	result Result
	temp   string

	configured []functions.Function // that the configuration has
	chosen     []functions.Function // that this run covers
	selling    []store.Store

	deployer   string            // gcloud's account
	accountIDs map[string]string // each service account's number, by its address
	deployed   []deployedFunction
	ready      map[string]bool // the Cloud Run revisions that are their service's newest, and serve
	runtime    string
	jobsRegion string
	database   database
	secrets    map[string]*storedSecret // by id
	record     map[string]string        // the labels of recordSecret
	alerts     alerts
	consoleKey string
	configJSON []byte // as the functions embed it
}

// step is a part of a deployment, under the title that the plan, the progress and errors give it.
type step struct {
	title string
	run   func(*session)
}

// Run deploys. A failure in a step is a *Failure.
func Run(ctx context.Context, p Product, r Request, w World) (_ Result, err error) {
	d := &deployment{Product: p, Request: r, World: w, result: Result{Built: []string{}, ToDo: []ToDo{}}}
	if err := d.checkRequest(); err != nil {
		return d.result, err
	}
	if d.temp, err = os.MkdirTemp("", "coinledger-"); err != nil {
		return d.result, err
	}
	defer func() { _ = os.RemoveAll(d.temp) }()

	first := []step{{"Switch on the APIs", d.enableAPIs}, {"Look at what " + r.Config.Project + " holds", d.survey}}
	if _, noted := d.databaseWasMissingAt(); noted && !r.DryRun {
		first = slices.Insert(first, 0, step{"Protect the database, if the Firebase CLI has created it", d.protectFirebasesDatabase})
	}
	for _, s := range first {
		if err := d.take(ctx, s, ""); err != nil {
			return d.result, err
		}
	}
	steps := d.plan()
	if r.Hook != AfterFirebase { // the other hook has shown it
		d.Say("The plan for %s in %s:", r.Config.Project, r.Config.Region)
		for _, s := range steps {
			d.Say("  - %s", s.title)
		}
	}
	if r.Hook == BeforeFirebase {
		return d.result, d.readyForFirebase()
	}
	for i, s := range steps {
		if err := d.take(ctx, s, fmt.Sprintf("Step %d of %d: ", i+1, len(steps))); err != nil {
			return d.result, err
		}
	}
	if !r.DryRun {
		d.result.ToDo = d.leftToDo(ctx)
	}
	return d.result, nil
}

// plan lists the steps that change the project.
func (d *deployment) plan() (steps []step) {
	add := func(needed bool, title string, run func(*session)) {
		if needed {
			steps = append(steps, step{title, run})
		}
	}
	name := d.Config.Database
	// This comes first because the Firebase CLI creates a database without protection.
	add(d.database.exists(), "Protect the database "+name+" from deletion", d.protectDatabase)
	add(d.Hook != "", "Get any secret that is not stored yet", d.findSecrets)
	add(true, "Set up the service accounts and their roles", d.deployAccounts)
	add(!d.database.exists(), "Create the database "+name+" in "+d.Config.Region+", which can never be changed", d.createDatabase)
	add(true, "Schedule daily backups", d.scheduleBackups)
	add(name == sharedDatabase, "Add the missing indexes, and leave your rules as they are", d.addIndexes)
	add(name != sharedDatabase && (d.Hook == "" || !d.database.exists()), "Deploy the rules and indexes of "+name, d.deployRules)
	add(true, "Store the secrets", d.deploySecrets)
	add(d.hasConsole(), "Set up the support console's API key", d.deployConsoleKey)
	add(d.usesPubSub(), "Set up Pub/Sub", d.deployPubSub)
	// Alerts come before the functions, so that none is live without them if a build fails.
	add(true, "Set up the alerts"+d.alerts.audience(), d.deployAlerts)
	add(true, d.describeBuilds(), d.deployFunctions)
	// Cloud Monitoring takes minutes to learn of a new metric, and the builds have given it those.
	add(true, "Set up the alert for a silent job", d.deploySilenceAlert)
	return steps
}

func (d *deployment) take(ctx context.Context, s step, number string) error {
	if !d.DryRun {
		d.Say("%s%s", number, s.title)
	}
	g := d.newSession(ctx)
	s.run(g)
	if g.err == nil {
		return nil
	}
	return &Failure{Step: s.title, Cause: g.err}
}

func (d *deployment) survey(g *session) {
	d.deployer = strings.TrimSpace(string(g.output(nil, "config", "get", "account")))
	if d.DryRun {
		d.deployer = "you@example.com"
	}
	d.surveyAccounts(g)
	d.surveyFunctions(g)
	d.surveySecrets(g)
	d.surveyDatabase(g)
	d.surveyRuntime(g)
	d.surveyScheduler(g)
	d.surveyAlerts(g)
	d.carryCatalogHistory(g)
	d.checkSettingsAgree(g)
	// This is last, so that nobody answers a question and is then refused. The
	// second hook asks later still, so that the database isn't unprotected meanwhile.
	if d.Hook != AfterFirebase {
		d.findSecrets(g)
	}
}

// needs lists what the configured stores and functions need.
func (d *deployment) needs() (all []setup.Needs) {
	for _, s := range d.selling {
		all = append(all, s.Needs)
	}
	for _, f := range d.configured {
		all = append(all, f.Needs)
	}
	return all
}

// needsOf lists what one function needs: its own, and the stores' if it calls them.
func (d *deployment) needsOf(f functions.Function) []setup.Needs {
	all := []setup.Needs{f.Needs}
	if f.Account == setup.Stores {
		for _, s := range d.selling {
			all = append(all, s.Needs)
		}
	}
	return all
}
