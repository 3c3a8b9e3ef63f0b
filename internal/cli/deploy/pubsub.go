package deploy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/coinledger/coinledger/functions"
	"github.com/coinledger/coinledger/shared/ledger/setup"
)

// topic is a Pub/Sub topic, and the IAM members that publish to it.
type topic struct {
	setup.Topic
	publishers []string
}

// topics lists those that trigger a function, and those that a function publishes to.
func (d *deployment) topics() (topics []topic) {
	add := func(t setup.Topic, publisher string) {
		i := slices.IndexFunc(topics, func(other topic) bool { return other.Name == t.Name })
		if i < 0 {
			i, topics = len(topics), append(topics, topic{Topic: t})
		}
		topics[i].BigQuery = cmp.Or(topics[i].BigQuery, t.BigQuery)
		if publisher != "" && !slices.Contains(topics[i].publishers, memberOf(publisher)) {
			topics[i].publishers = append(topics[i].publishers, memberOf(publisher))
		}
	}
	for _, f := range d.configured {
		if f.Trigger.Kind == setup.OnMessage {
			add(setup.Topic{Name: f.Trigger.Topic}, f.Trigger.Publisher)
		}
		for _, needs := range d.needsOf(f) {
			if needs.Topics != nil {
				for _, t := range needs.Topics(d.Config) {
					add(t, f.Account.Email(d.Config))
				}
			}
		}
	}
	return topics
}

func (d *deployment) usesEventarc() bool {
	return slices.ContainsFunc(d.configured, func(f functions.Function) bool { return f.Trigger.Eventarc() })
}

// usesPubSub counts Eventarc, which delivers through Pub/Sub.
func (d *deployment) usesPubSub() bool { return d.usesEventarc() || len(d.topics()) > 0 }

func (d *deployment) pubSubAPIs() (apis []string) {
	if d.usesPubSub() {
		apis = append(apis, "pubsub.googleapis.com")
	}
	if d.usesEventarc() {
		apis = append(apis, "eventarc.googleapis.com")
	}
	for _, t := range d.topics() {
		if t.BigQuery != nil {
			apis = append(apis, "bigquery.googleapis.com")
		}
	}
	return apis
}

func (d *deployment) deployPubSub(g *session) {
	// Switching an API on may not create its service agent, and IAM refuses a role for one that doesn't exist.
	g.do("alpha", "services", "identity", "create", "--service=pubsub.googleapis.com")
	number := ask[struct{ ProjectNumber string }](g, "projects", "describe", d.Config.Project).ProjectNumber
	agent := "serviceAccount:service-" + cmp.Or(number, "NUMBER") + "@gcp-sa-pubsub.iam.gserviceaccount.com"
	if d.usesEventarc() {
		g.do("alpha", "services", "identity", "create", "--service=eventarc.googleapis.com")
		d.grantOnProject(g, invoker, "roles/eventarc.eventReceiver", "None")
		d.allowActingAs(g, invoker, agent) // in older projects, Pub/Sub can't sign its deliveries without this
	}
	for _, t := range d.topics() {
		if !g.lists(t.Name, "pubsub", "topics", "list") {
			g.do("pubsub", "topics", "create", t.Name, "--labels="+managedBy)
		}
		for _, publisher := range t.publishers {
			g.do("pubsub", "topics", "add-iam-policy-binding", t.Name, "--role=roles/pubsub.publisher", "--member="+publisher)
		}
		if t.BigQuery != nil {
			d.deployExport(g, t.Name, t.BigQuery, agent)
		}
	}
}

// deployExport uses bq for the dataset, because gcloud can create one only in the US.
func (d *deployment) deployExport(g *session, topic string, e *setup.Export, agent string) {
	location := d.Config.Region
	for _, existing := range ask[[]struct {
		DatasetReference struct{ DatasetID string }
		Location         string
	}](g, "alpha", "bq", "datasets", "list") {
		if existing.DatasetReference.DatasetID == e.Dataset {
			location = existing.Location
		}
	}
	dataset := d.Config.Project + "." + e.Dataset
	table := dataset + "." + e.Table
	statements := []string{
		fmt.Sprintf("CREATE SCHEMA IF NOT EXISTS `%s`", dataset),
		fmt.Sprintf("CREATE TABLE IF NOT EXISTS `%s` (subscription_name STRING, message_id STRING, publish_time TIMESTAMP, "+
			"data JSON, attributes JSON) PARTITION BY DATE(publish_time)", table),
		fmt.Sprintf("GRANT `roles/bigquery.dataEditor` ON TABLE `%s` TO %q", table, agent),
	}
	for _, view := range e.Views {
		statements = append(statements, fmt.Sprintf("CREATE OR REPLACE VIEW `%s.%s` AS\n%s", dataset, view.Name, view.Query))
	}
	g.run(Command{
		Program: "bq", Args: []string{"--project_id=" + d.Config.Project, "--location=" + location, "--headless", "query", "--use_legacy_sql=false"},
		Stdin: []byte(strings.Join(statements, "\n;\n")),
	})

	subscription := topic + "-bigquery"
	flags := []string{subscription, "--bigquery-table=" + table, "--write-metadata", "--expiration-period=never"}
	if g.lists(subscription, "pubsub", "subscriptions", "list") {
		g.do(append([]string{"pubsub", "subscriptions", "update"}, flags...)...)
	} else {
		g.do(append([]string{"pubsub", "subscriptions", "create"}, append(flags, "--topic="+topic, "--labels="+managedBy)...)...)
	}
}
