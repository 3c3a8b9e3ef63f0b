package deploy

import (
	"cmp"
	"embed"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Each file in alerts/ is a log filter. Its name is its playbook's anchor in the
// runbook, its first line says what it means, and @FUNCTIONS@ in it stands for the
// logs of our functions. A .filter raises its alert when a line matches, and an
// .absent when none has matched for an hour.
//
//go:embed alerts
var alertFiles embed.FS

// notifyEvery keeps an alert under Google's limit of 20 notifications a day for
// each log filter. With a shorter period, a long outage would silence the alert
// for the rest of the day.
const notifyEvery = "4500s"

const channelName = "coinledger"

type object = map[string]any

// alerts is what Cloud Monitoring holds.
type alerts struct {
	policies []alertPolicy
	channel  channel
	email    string // where our channel is to send; empty: as it is
	unheard  bool   // some policy has no channel
}

type alertPolicy struct {
	resource
	DisplayName string   `json:"displayName"`
	Channels    []string `json:"notificationChannels"`
}

type channel struct {
	resource
	DisplayName string            `json:"displayName"`
	Labels      map[string]string `json:"labels"`
}

func (c channel) email() string { return c.Labels["email_address"] }

func (a alerts) audience() string {
	if email := cmp.Or(a.email, a.channel.email()); email != "" {
		return ", which go to " + email
	}
	return ""
}

func (d *deployment) surveyAlerts(g *session) {
	a := &d.alerts
	a.policies = slices.DeleteFunc(ask[[]alertPolicy](g, "alpha", "monitoring", "policies", "list"), func(p alertPolicy) bool {
		return !strings.HasPrefix(p.DisplayName, "coinledger ")
	})
	for _, c := range ask[[]channel](g, "alpha", "monitoring", "channels", "list") {
		if c.DisplayName == channelName {
			a.channel = c
		}
	}
	a.email = d.AlertEmail
	heard := a.channel.Name != "" || slices.ContainsFunc(a.policies, func(p alertPolicy) bool { return len(p.Channels) > 0 })
	if a.email == "" && !heard && strings.HasPrefix(memberOf(d.deployer), "user:") {
		a.email = d.deployer
	}
}

// alert is one file of alerts/.
type alert struct{ name, meaning, filter string }

func (a alert) metric() string { return "coinledger-" + a.name }

func (d *deployment) readAlerts(g *session, extension string) (all []alert) {
	var services []string
	for _, f := range d.Functions {
		services = append(services, strconv.Quote(f.Lower()))
	}
	ours := `resource.type="cloud_run_revision" AND resource.labels.service_name=(` + strings.Join(services, " OR ") + ")"
	files, err := fs.Glob(alertFiles, "alerts/*"+extension)
	g.check(err)
	for _, file := range files {
		text, err := alertFiles.ReadFile(file)
		g.check(err)
		meaning, filter, _ := strings.Cut(string(text), "\n")
		all = append(all, alert{
			name:    strings.TrimSuffix(path.Base(file), extension),
			meaning: strings.TrimSpace(strings.TrimPrefix(meaning, "--")),
			filter:  strings.ReplaceAll(strings.TrimSpace(filter), "@FUNCTIONS@", ours),
		})
	}
	return all
}

func (d *deployment) deployAlerts(g *session) {
	switch a := &d.alerts; {
	case a.email == "" || a.email == a.channel.email():
	case a.channel.Name == "":
		a.channel = ask[channel](g, "alpha", "monitoring", "channels", "create", "--display-name="+channelName, "--type=email",
			"--channel-labels=email_address="+a.email)
	default:
		g.do("alpha", "monitoring", "channels", "update", a.channel.Name, "--update-channel-labels=email_address="+a.email)
	}
	for _, a := range d.readAlerts(g, ".absent") {
		verb := createOrUpdate(g.lists(a.metric(), "logging", "metrics", "list"))
		g.do("logging", "metrics", verb, a.metric(), "--description=Counts the log lines whose absence raises an alert.", "--log-filter="+a.filter)
	}
	for _, a := range d.readAlerts(g, ".filter") {
		d.deployPolicy(g, a,
			object{"conditionMatchedLog": object{"filter": a.filter}},
			object{"notificationRateLimit": object{"period": notifyEvery}, "autoClose": "1800s"})
	}
}

func (d *deployment) deploySilenceAlert(g *session) {
	for _, a := range d.readAlerts(g, ".absent") {
		d.deployPolicy(g, a, object{"conditionAbsent": object{
			"filter":   `resource.type="cloud_run_revision" AND metric.type="logging.googleapis.com/user/` + a.metric() + `"`,
			"duration": "3600s",
			// Each revision has a series of its own, which ends at the next deployment. Only their sum matters.
			"aggregations": []object{{"alignmentPeriod": "300s", "perSeriesAligner": "ALIGN_SUM", "crossSeriesReducer": "REDUCE_SUM"}},
		}}, object{"autoClose": "604800s"})
	}
}

func (d *deployment) deployPolicy(g *session, a alert, condition, strategy object) {
	existing := alertPolicy{DisplayName: "coinledger " + a.name}
	for _, p := range d.alerts.policies {
		if p.DisplayName == existing.DisplayName {
			existing = p
		}
	}
	// An update replaces the whole policy, so channels that were added in the console are carried over.
	channels := append([]string{}, existing.Channels...)
	if ours := d.alerts.channel.Name; ours != "" && !slices.Contains(channels, ours) {
		channels = append(channels, ours)
	}
	d.alerts.unheard = d.alerts.unheard || len(channels) == 0

	condition["displayName"] = a.name
	text, err := json.Marshal(object{
		"displayName": existing.DisplayName, "userLabels": object{"managed-by": "coinledger"},
		"combiner": "OR", "conditions": []object{condition}, "alertStrategy": strategy, "notificationChannels": channels,
		"documentation": object{"mimeType": "text/markdown", "content": a.meaning + "\nThe playbook is at " + manual("runbook.md#"+a.name)},
	})
	file := filepath.Join(d.temp, a.name+".json")
	g.check(cmp.Or(err, os.WriteFile(file, text, 0o600)))
	if existing.Name == "" {
		g.do("alpha", "monitoring", "policies", "create", "--policy-from-file="+file)
	} else {
		g.do("alpha", "monitoring", "policies", "update", existing.Name, "--policy-from-file="+file)
	}
}
