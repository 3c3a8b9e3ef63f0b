package deploytest

import "testing"

func TestEventsAreDeployedOnlyIfTheyAreOn(t *testing.T) {
	off := newProject(t, playOnly)
	lacks(t, off.deploy(again)+off.commands(), "deploy publishEvent", "coinledger-events")

	p := newProject(t, playOnly+"\nevents: {bigQuery: coins}\ntimeZone: Asia/Seoul\n")
	p.deploy(again)
	equal(t, "the trigger", p.Functions["publishEvent"].Flags["trigger-event-filters-path-pattern"], "document=coinEvents/{id}")
	equal(t, "who may call it", keys(p.IAM["publishEvent"]), []string{member("invoker") + " run.invoker"})
	equal(t, "who may publish", keys(p.IAM["coinledger-events"]), []string{member("stores") + " pubsub.publisher", member("wallets") + " pubsub.publisher"})
	equal(t, "the subscription's table", p.Subscriptions["coinledger-events-bigquery"]["bigquery-table"], "studio-prod.coins.coin_messages")
	contains(t, p.SQL, "VIEW `studio-prod.coins.coin_events`", "FROM `studio-prod.coins.coin_messages`", "'Asia/Seoul'",
		"VIEW `studio-prod.coins.coin_revenue_by_day`", "VIEW `studio-prod.coins.coin_sources_and_sinks_by_day`")
	lacks(t, p.SQL, "@DATASET@", "@ZONE@")
}
