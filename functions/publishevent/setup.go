package publishevent

import (
	"cmp"
	_ "embed"
	"strings"

	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/event"
	"github.com/coinledger/coinledger/shared/ledger/outbox"
	"github.com/coinledger/coinledger/shared/ledger/setup"
)

// Trigger is what calls the function.
var Trigger = setup.Trigger{Kind: setup.OnCreate, Collection: event.Collection}

// Needs is what a function that publishes events needs from the deployment.
var Needs = setup.Needs{Topics: topics}

var (
	//go:embed views/events.sql
	eventsView string
	//go:embed views/revenue.sql
	revenueView string
	//go:embed views/flows.sql
	flowsView string
)

func topics(cfg *config.Config) []setup.Topic {
	if !cfg.HasEvents() {
		return nil
	}
	topic := setup.Topic{Name: outbox.TopicName}
	if dataset := cfg.Events.BigQuery; dataset != "" {
		// The checks of the configuration leave no quote in any of these.
		fill := strings.NewReplacer("@DATASET@", cfg.Project+"."+dataset, "@ZONE@", cmp.Or(cfg.TimeZone, "UTC")).Replace
		topic.BigQuery = &setup.Export{Dataset: dataset, Table: "coin_messages", Views: []setup.View{
			{Name: "coin_events", Query: fill(eventsView)},
			{Name: "coin_revenue_by_day", Query: fill(revenueView)},
			{Name: "coin_sources_and_sinks_by_day", Query: fill(flowsView)},
		}}
	}
	return []setup.Topic{topic}
}
