package deploy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/coinledger/coinledger/functions"
	"github.com/coinledger/coinledger/shared/ledger/setup"
)

const invokerRole = "roles/run.invoker"

func (d *deployment) triggerFlags(t setup.Trigger) []string {
	var flags []string
	switch t.Kind {
	case setup.OnMessage:
		flags = []string{"--trigger-topic=" + t.Topic}
	case setup.OnCreate:
		flags = []string{
			"--trigger-event-filters=type=google.cloud.firestore.document.v1.created,database=" + d.Config.Database,
			"--trigger-event-filters-path-pattern=document=" + t.Collection + "/{id}", "--trigger-location=" + d.databaseLocation(),
		}
	default:
		flags = []string{"--trigger-http"}
	}
	if t.Eventarc() {
		flags = append(flags, "--retry", "--trigger-service-account="+invoker.Email(d.Config))
	}
	if t.Public() {
		return append(flags, "--allow-unauthenticated")
	}
	return append(flags, "--no-allow-unauthenticated")
}

// connect sets who may call a function, and what calls it.
func (d *deployment) connect(g *session, f functions.Function) {
	policy := ask[iamPolicy](g, "run", "services", "get-iam-policy", f.Lower(), d.regionFlag())
	allow := func(member string) {
		if !policy.grants(invokerRole, member) {
			g.do("functions", "add-invoker-policy-binding", f.Name, d.regionFlag(), "--member="+member)
		}
	}
	if f.Trigger.Public() {
		allow("allUsers")
		return
	}
	d.keepPrivate(g, f, policy)
	switch {
	case f.Trigger.Kind == setup.OnSchedule:
		allow(d.member(invoker))
		d.scheduleJob(g, f)
	case f.Trigger.Eventarc():
		allow(d.member(invoker))
		d.keepUndelivered(g, f)
	}
}

// keepPrivate closes the three ways in: a binding for everyone, one for everyone
// with a Google account, and Cloud Run's switch that skips IAM.
func (d *deployment) keepPrivate(g *session, f functions.Function, policy iamPolicy) {
	for _, everyone := range []string{"allUsers", "allAuthenticatedUsers"} {
		if policy.grants(invokerRole, everyone) {
			g.do("functions", "remove-invoker-policy-binding", f.Name, d.regionFlag(), "--member="+everyone)
		}
	}
	service := ask[struct {
		Metadata struct{ Annotations map[string]string }
	}](g, "run", "services", "describe", f.Lower(), d.regionFlag())
	if strings.EqualFold(service.Metadata.Annotations["run.googleapis.com/invoker-iam-disabled"], "true") {
		g.do("run", "services", "update", f.Lower(), d.regionFlag(), "--invoker-iam-check")
	}
}

// keepUndelivered has the trigger's subscription keep its messages for a week.
func (d *deployment) keepUndelivered(g *session, f functions.Function) {
	trigger := ask[deployedFunction](g, "functions", "describe", f.Name, d.regionFlag()).EventTrigger.Trigger
	trigger = cmp.Or(trigger, "projects/"+d.Config.Project+"/locations/"+d.Config.Region+"/triggers/TRIGGER")
	subscription := ask[struct {
		Transport struct{ Pubsub struct{ Subscription string } }
	}](g, "eventarc", "triggers", "describe", trigger, "--location="+locationOf(trigger)).Transport.Pubsub.Subscription
	g.do("pubsub", "subscriptions", "update", cmp.Or(subscription, "SUBSCRIPTION"), "--expiration-period=never", "--message-retention-duration=7d")
}

// surveyScheduler chooses the region of the jobs, since Cloud Scheduler is in fewer
// regions than the functions are. An earlier choice is kept, or the jobs would be
// created a second time when Cloud Scheduler comes to a new region.
func (d *deployment) surveyScheduler(g *session) {
	region := d.Config.Region
	var offered, preferred []string
	for _, location := range ask[[]struct{ LocationID string }](g, "scheduler", "locations", "list") {
		offered = append(offered, location.LocationID)
	}
	if slices.Sort(offered); d.DryRun {
		offered = []string{region}
	}
	for _, f := range d.configured {
		preferred = append(preferred, d.current(f.Name).Labels[schedulerLabelKey])
	}
	continent, _, _ := strings.Cut(region, "-")
	nearby := slices.DeleteFunc(slices.Clone(offered), func(r string) bool { return !strings.HasPrefix(r, continent+"-") })
	for _, candidate := range slices.Concat(preferred, []string{region}, nearby, []string{"us-central1"}, offered) {
		if slices.Contains(offered, candidate) {
			if d.jobsRegion = candidate; candidate != region {
				d.Say("  The scheduled jobs go to %s, and call the functions in %s from there.", candidate, region)
			}
			return
		}
	}
	g.refuse("Cloud Scheduler offers %s no region, so nothing would reconcile purchases. Check 'gcloud scheduler locations list'.", d.Config.Project)
}

func (d *deployment) scheduleJob(g *session, f functions.Function) {
	job, location, url := "coinledger-"+f.Name, "--location="+d.jobsRegion, setup.URL(d.Config, f.Name)
	g.do("scheduler", "jobs", createOrUpdate(g.lists(job, "scheduler", "jobs", "list", location)), "http", job, location,
		"--schedule="+f.Trigger.Schedule, "--time-zone=Etc/UTC", "--uri="+url, "--http-method=POST", "--attempt-deadline="+seconds(f),
		"--oidc-service-account-email="+invoker.Email(d.Config), "--oidc-token-audience="+url)
}
