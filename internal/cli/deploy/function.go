package deploy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/coinledger/coinledger/functions"
	"github.com/coinledger/coinledger/shared/ledger/setup"
)

// The labels of a function. managedBy is on the other resources too.
const (
	managedBy         = "managed-by=coinledger"
	databaseLabelKey  = "coinledger-database"
	settingsLabelKey  = "coinledger-settings"
	schedulerLabelKey = "coinledger-scheduler"
	// The Firebase CLI takes a function without a codebase for one of the studio's own,
	// and then leaves out the IAM grants that the studio's first event function needs.
	ownCodebase = "firebase-functions-codebase=coinledger"
)

// A function gets at least this much. If a studio has given it more, it keeps that.
const (
	leastInstances = 10
	leastMemoryMiB = 512
	mostMemoryMiB  = 4096 // that one CPU may have
)

// deployedFunction is a function as Cloud Functions describes it.
type deployedFunction struct {
	resource
	Labels        map[string]string
	State         string
	UpdateTime    string
	StateMessages []struct{ Severity string }
	BuildConfig   struct {
		Source struct {
			StorageSource struct {
				Bucket, Object string
				Generation     json.Number
			}
		}
	}
	ServiceConfig struct {
		Revision                   string
		AllTrafficOnLatestRevision bool
		MaxInstanceCount           int
		AvailableMemory            string
	}
	EventTrigger struct{ Trigger string }
}

func (f deployedFunction) ours() bool { return f.Labels["managed-by"] == "coinledger" }

func (f deployedFunction) healthy() bool {
	return f.State == "ACTIVE" && !slices.Contains(f.StateMessages, struct{ Severity string }{"ERROR"})
}

// locationOf takes a name such as projects/P/locations/L/functions/F.
func locationOf(name string) string { return path.Base(path.Dir(path.Dir(name))) }

// current returns the function as it is deployed in the configured region. If it isn't, the result is empty.
func (d *deployment) current(name string) deployedFunction {
	for _, f := range d.deployed {
		// Names that differ only in case would share a Cloud Run service.
		if strings.EqualFold(f.id(), name) && locationOf(f.Name) == d.Config.Region {
			return f
		}
	}
	return deployedFunction{}
}

func (d *deployment) regionFlag() string { return "--region=" + d.Config.Region }

func (d *deployment) surveyFunctions(g *session) {
	d.deployed = ask[[]deployedFunction](g, "functions", "list")
	for _, f := range d.chosen {
		if other := d.current(f.Name); other.Name != "" && !other.ours() {
			g.refuse("%s already has a function %s in %s that coinledger didn't create. Remove it, or choose another region in %s.",
				d.Config.Project, other.id(), d.Config.Region, d.ConfigPath)
		}
	}
	type condition struct{ Type, Status string }
	d.ready = map[string]bool{}
	for _, service := range ask[[]struct {
		Status struct {
			LatestCreatedRevisionName string
			Conditions                []condition
		}
	}](g, "run", "services", "list", d.regionFlag()) {
		d.ready[service.Status.LatestCreatedRevisionName] = slices.Contains(service.Status.Conditions, condition{"Ready", "True"})
	}
}

// checkSettingsAgree refuses --only if it would leave the functions with different configurations.
func (d *deployment) checkSettingsAgree(g *session) {
	if d.Only == "" {
		return
	}
	for _, f := range d.configured {
		if other := d.current(f.Name); f.Name != d.Only && other.ours() && other.Labels[settingsLabelKey] != hash(string(d.configJSON)) {
			g.refuse("%s was deployed with another configuration or by an earlier coinledger, and the functions must agree. Leave out --only.", f.Name)
		}
	}
}

// surveyRuntime chooses the oldest Go that can build the source, from those that
// Google fully supports in the region. Failing that, it takes any that can.
func (d *deployment) surveyRuntime(g *session) {
	_, needed, err := readModule(d.Source)
	g.check(err)
	type runtime struct{ Name, Stage string }
	offered := ask[[]runtime](g, "functions", "runtimes", "list", d.regionFlag())
	if d.DryRun {
		offered = []runtime{{fmt.Sprint("go1", needed), "GA"}}
	}
	minor := func(r runtime) int {
		digits, isGo := strings.CutPrefix(r.Name, "go1")
		if n, err := strconv.Atoi(digits); isGo && err == nil {
			return n
		}
		return 0
	}
	stage := func(r runtime) int { return slices.Index([]string{"GA", "DEPRECATED", "BETA"}, r.Stage) }
	offered = slices.DeleteFunc(offered, func(r runtime) bool { return minor(r) < needed || stage(r) < 0 })
	if len(offered) == 0 {
		g.refuse("Cloud Functions offers no runtime for Go 1.%d or later in %s. Check the region, and 'gcloud functions runtimes list %s'.",
			needed, d.Config.Region, d.regionFlag())
		return
	}
	best := slices.MinFunc(offered, func(a, b runtime) int { return cmp.Or(stage(a)-stage(b), minor(a)-minor(b)) })
	d.runtime = best.Name
	if best.Stage != "GA" {
		d.Say("  The runtime %s is at the stage %s, and %s offers no better one.", best.Name, best.Stage, d.Config.Region)
	}
}

// flags returns all that gcloud is told about a function, apart from where its source is.
func (d *deployment) flags(f functions.Function) []string {
	service := d.current(f.Name).ServiceConfig
	instances, memory := max(service.MaxInstanceCount, leastInstances), min(max(mebibytes(service.AvailableMemory), leastMemoryMiB), mostMemoryMiB)
	labels := []string{managedBy, ownCodebase, databaseLabelKey + "=" + d.databaseLabel(), settingsLabelKey + "=" + hash(string(d.configJSON))}
	if f.Trigger.Kind == setup.OnSchedule {
		instances, labels = 1, append(labels, schedulerLabelKey+"="+d.jobsRegion)
	}
	// The rest of the memory is for the binary, and for whatever else Go doesn't count.
	variables := fmt.Sprintf("GOMEMLIMIT=%dMiB", memory*80/100)
	if f.Account == setup.Console && d.consoleKey != "" {
		variables += ",COINLEDGER_CONSOLE_API_KEY=" + d.consoleKey
	}
	return append(d.triggerFlags(f.Trigger),
		"--gen2", d.regionFlag(), "--runtime="+d.runtime, "--entry-point="+f.Name,
		// At the default concurrency of 1, a burst is refused and no requests share a commit.
		"--cpu=1", "--concurrency=80", fmt.Sprintf("--memory=%dMi", memory), fmt.Sprint("--max-instances=", instances),
		"--timeout="+seconds(f), "--serve-all-traffic-latest-revision",
		"--update-env-vars="+variables, d.secretsFlag(f), "--update-labels="+strings.Join(labels, ","),
		"--service-account="+f.Account.Email(d.Config),
		"--build-service-account=projects/"+d.Config.Project+"/serviceAccounts/"+builder.Email(d.Config),
		"--set-build-env-vars=GOOGLE_GOLDFLAGS=-s -w")
}

func seconds(f functions.Function) string { return fmt.Sprintf("%.0fs", f.Timeout().Seconds()) }

var memorySize = regexp.MustCompile(`^(\d+)([MG])i?$`)

// mebibytes reads a size such as 512Mi or 1Gi, and returns 0 for anything else.
func mebibytes(size string) int {
	parts := memorySize.FindStringSubmatch(size)
	if parts == nil {
		return 0
	}
	n, _ := strconv.Atoi(parts[1])
	if parts[2] == "G" {
		n *= 1024
	}
	return n
}
